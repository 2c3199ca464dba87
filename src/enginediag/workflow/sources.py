"""The project's recordings, and the jobs that run once for each."""

import json
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any

from enginediag.decompose.methods import METHODS
from enginediag.errors import InputError
from enginediag.features.catalog import FEATURES, Step
from enginediag.io.manifest import Entry, read_manifest
from enginediag.settings.project import SIMULATED, Config, pick
from enginediag.signals.take import Outline
from enginediag.workflow.fingerprint import file_stamp
from enginediag.workflow.graph import Graph

MAX_RECORDINGS = 20_000


def feature_code(name: str, *steps: Step | None) -> list[str]:
    method = FEATURES[name].method
    return [*(step.function for step in steps if step), *([METHODS[method].function] if method else [])]


def reading_options(entry: Entry) -> dict[str, Any]:
    """A path inside the project stays relative, so that moving the project reruns nothing."""
    path = entry.path.relative_to(Path.cwd()) if entry.path.is_relative_to(Path.cwd()) else entry.path
    options = ("channel", "sample_rate", "scale", "encoding", "start_s", "end_s")
    return {"path": str(path), **{name: getattr(entry, name) for name in options}}


class Sources:
    def __init__(self, graph: Graph, config: Config, kinds: set[str]) -> None:
        """`kinds` are the kinds of feature in use, whose windows every recording must hold."""
        self.graph, self.config = graph, config
        self.windows_s = sorted({getattr(config, kind).window_s for kind in kinds})
        self.simulated = config.recordings == SIMULATED
        entries = (
            self._simulate()
            if self.simulated
            else read_manifest(Path(config.recordings).expanduser().absolute())
        )
        self.labelled = [entry for entry in entries if entry.label]
        self.unlabelled = [entry for entry in entries if not entry.label]
        self._check(len(entries))
        self.takes = [self._ingest(entry) for entry in self.labelled]
        self.names = [entry.name for entry in self.labelled]
        self._made: dict[str, list[str]] = {}

    def _check(self, count: int) -> None:
        manifest = self.config.recordings
        if not self.labelled:
            raise InputError(
                f"{manifest}: no row has a label. Fill the label column of the rows to train on."
            )
        if count > MAX_RECORDINGS:
            raise InputError(
                f"{manifest}: {count} rows are past the limit of {MAX_RECORDINGS}. Split the project."
            )
        for entry in self.labelled:
            if entry.label.lower() == "unknown":
                raise InputError(
                    f"{manifest}: {entry.name} is labelled '{entry.label}', the diagnosis of unfamiliar "
                    "recordings. Leave the label empty to have it diagnosed, or rename the state."
                )

    def _simulate(self) -> list[Entry]:
        simulation, entries = self.config.simulation, {}
        shared = {
            "duration_s": simulation.duration_s,
            "sample_rate": simulation.sample_rate,
            "seed": self.config.seed,
        }
        for state, speed, take in product(
            simulation.states, simulation.speeds_rpm, range(1, simulation.takes + 1)
        ):
            name = f"simulated_{state}_{speed}rpm_{take}"
            arguments = {"state": state, "speed_rpm": speed, "take": take, **shared}
            size_mb = simulation.duration_s * simulation.sample_rate * 8e-6
            path = self.graph.add(
                "simulate", "simulate:write_export", {}, arguments, title=name, suffix=".txt", size_mb=size_mb
            )
            columns = {"label": state, "condition": f"{speed}rpm"}
            entries[name] = Entry(name, Path.cwd() / path, state, channel=simulation.channel, columns=columns)
        return [entries[name] for name in sorted(entries)]

    def _ingest(self, entry: Entry) -> str:
        arguments = reading_options(entry) | {"to_rate": self.config.sample_rate}
        common: dict[str, Any] = {"title": "" if self.simulated else entry.path.name, "suffix": ".npz"}
        if self.simulated:
            return self.graph.add(
                "ingest", "jobs.ingest:ingest", {"path": str(arguments.pop("path"))}, arguments, **common
            )
        if not (stamp := file_stamp(entry.path)):
            problem = "it is a folder or cannot be read" if entry.path.exists() else "no such file"
            raise InputError(
                f"{entry.path}: {problem}. Correct its path in {self.config.recordings}, or remove the row."
            )
        # 16-bit samples take four times their size in memory.
        return self.graph.add(
            "ingest", "jobs.ingest:ingest", {}, arguments, stamp=stamp, size_mb=stamp[0] * 4e-6, **common
        )

    @cached_property
    def survey(self) -> str:
        arguments = {"names": self.names, "windows_s": self.windows_s}
        return self.graph.add(
            "survey", "jobs.survey:survey", {"takes": self.takes}, arguments, suffix=".json"
        )

    @cached_property
    def outlines(self) -> list[Outline]:
        return [Outline(**note["outline"]) for note in self.graph.result_of(self.survey)["recordings"]]

    @property
    def common(self) -> dict[str, Any]:
        """The rate and unit that all recordings share."""
        return {
            name: self.graph.result_of(self.survey)[name] for name in ("sample_rate", "lowest_rate", "unit")
        }

    def window_s(self, feature: str) -> float:
        return getattr(self.config, FEATURES[feature].kind).window_s

    def _each(
        self, rule: str, name: str, step: Step, arguments: list[Any], swept: list[str] | None = None
    ) -> list[str]:
        job = {
            "step": step.function,
            "window_s": self.window_s(name),
            "settings": pick(self.config, step.needs),
            "arguments": arguments,
        }
        if (memo := json.dumps(job)) not in self._made:
            code = feature_code(name, step)
            self._made[memo] = [
                self.graph.add(
                    rule,
                    "jobs.windows:over_windows",
                    {"take": take, "swept": swept[row] if swept else None},
                    job,
                    title=name,
                    suffix=".parquet",
                    code=code,
                    size_mb=outline.n_samples * 8e-6,
                )
                for row, (take, outline) in enumerate(zip(self.takes, self.outlines, strict=True))
            ]
        return self._made[memo]

    def sweeps(self, name: str) -> list[str]:
        feature = FEATURES[name]
        assert feature.sweep
        return self._each("sweep", name, feature.sweep, [feature.method])

    def tables(self, name: str, choice: dict[str, int] | None) -> list[str]:
        feature = FEATURES[name]
        swept = self.sweeps(name) if feature.reuses_sweep else None
        return self._each("extract", name, feature.extract, [feature.method, choice], swept)
