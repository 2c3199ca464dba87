"""Jobs, named by all that their result depends on.

An intermediate file's name ends in a hash of its job's inputs, arguments and code. So a changed job is a
missing file, an unchanged one is found whatever else happened, and trials that agree share their fits.
"""

import hashlib
import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from enginediag.jobs.files import read_json
from enginediag.workflow.fingerprint import code_fingerprint
from enginediag.workflow.receipts import CACHE

Inputs = dict[str, "str | list[str] | None"]


class PendingError(Exception):
    """Planning needs the result of a job that has not run yet."""

    def __init__(self, job: "Job") -> None:
        self.job = job


@dataclass(frozen=True, repr=False)
class Job:
    rule: str
    name: str
    output: str
    key: str
    function: str
    inputs: Inputs
    arguments: dict[str, Any]
    size_mb: float  # of the signal that it covers; resources scale with it

    @property
    def files(self) -> list[str]:
        return _files(self.inputs)


def _files(inputs: Inputs) -> list[str]:
    return [
        path for paths in inputs.values() if paths for path in ([paths] if isinstance(paths, str) else paths)
    ]


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return hashlib.sha256(value.tobytes()).hexdigest()
    return vars(value)


@dataclass
class Graph:
    jobs: dict[str, Job] = field(default_factory=dict)  # by output
    named: dict[str, Job] = field(default_factory=dict)
    _read: dict[str, Any] = field(default_factory=dict)

    def add(
        self,
        rule: str,
        function: str,
        inputs: Inputs,
        arguments: dict[str, Any],
        *,
        title: str = "",
        suffix: str = "",
        output: str | None = None,
        code: Iterable[str] = (),
        stamp: Any = None,
        size_mb: float | None = None,
    ) -> str:
        """Returns the job's output: an intermediate, unless `output` names a result.

        `code` lists what the function looks up by name, and `stamp` whatever else it depends on.
        """
        sources = [self.jobs[path] for path in _files(inputs)]
        facts = [function, code_fingerprint(function, *code), [job.key for job in sources], arguments, stamp]
        key = hashlib.sha256(json.dumps(facts, sort_keys=True, default=_plain).encode()).hexdigest()[:20]
        name = "-".join([*re.findall("[A-Za-z0-9]+", title[-48:]), key])
        output = output or f"{CACHE}/{rule}/{name}{suffix}"
        if size_mb is None:
            size_mb = sum(job.size_mb for job in sources)
        self.jobs[output] = self.named[name] = Job(
            rule, name, output, key, function, inputs, arguments, size_mb
        )
        return output

    def result_of(self, output: str) -> Any:
        """The JSON that a checkpoint wrote."""
        if output not in self._read:
            if not Path(output).is_file():
                raise PendingError(self.jobs[output])
            self._read[output] = read_json(output)
        return self._read[output]
