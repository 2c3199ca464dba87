"""Copies of intermediates under the plain names that users know.

A ledger says which intermediate each result came from, and which files that put there. Only those are ever
deleted. Any other file that is in the way is kept under results/retired.
"""

import os
import shutil
import time
from collections.abc import Iterable, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from enginediag.io.json_files import read_json, write_json
from enginediag.workflow.digests import FileDigests, content_digest
from enginediag.workflow.folders import CACHE, RESULTS, drafting

LEDGER = CACHE / "published"
RETIRED = RESULTS / "retired"
NOTICE = RESULTS / "OUT_OF_DATE.txt"
_NOTICE_TEXT = """\
These results do not match the present config, manifest, recordings or code. A run is under way, was
stopped, or was asked for other results only. Run the workflow to its end, and this file goes.

"""


def _entry(result: str) -> dict[str, Any]:
    with suppress(OSError, ValueError):
        return read_json(LEDGER / f"{result}.json")
    return {"source": None, "files": {}}


def _written(result: str) -> dict[Path, str]:
    return {RESULTS / name: own for name, own in _entry(result)["files"].items()}


def _keep_aside(files: Iterable[Path]) -> None:
    """Copies them into one folder, named by when the last was written."""
    if present := [file for file in files if file.is_file()]:
        written = time.localtime(max(file.stat().st_mtime for file in present))
        folder = RETIRED / time.strftime("%Y-%m-%d_%H%M%S", written)
        for file in present:
            with drafting(folder / file.relative_to(RESULTS)) as draft:
                shutil.copy2(file, draft)


def publish(source: Path, result: str) -> None:
    """Every file is copied before any is replaced, so that a kill leaves the old result or the new."""
    target, before = RESULTS / result, _written(result)
    inside = sorted(path for path in source.rglob("*") if path.is_file() and not path.name.startswith("."))
    sources = (
        {target / path.relative_to(source): path for path in inside} if source.is_dir() else {target: source}
    )
    after = {file: content_digest(path) for file, path in sources.items()}
    present = {file: content_digest(file) for file in before | after if file.is_file()}
    _keep_aside(file for file, own in present.items() if own not in (before.get(file), after.get(file)))
    with ExitStack() as drafts:
        for file, path in sources.items():
            shutil.copyfile(path, drafts.enter_context(drafting(file)))
    _remove(before.keys() - after.keys())
    with drafting(LEDGER / f"{result}.json") as draft:
        files = {file.relative_to(RESULTS).as_posix(): own for file, own in after.items()}
        write_json(draft, {"source": source.as_posix(), "files": files})


def _remove(files: Iterable[Path]) -> None:
    for file in files:
        file.unlink(missing_ok=True)
        for folder in file.parents[: -len(RESULTS.parts) - 1]:
            with suppress(OSError):  # it holds other files
                folder.rmdir()


class Results:
    """`sources` gives the intermediate behind each result that the project has now."""

    def __init__(self, sources: Mapping[str, str], digests: FileDigests, pipelines: Iterable[str]) -> None:
        """`pipelines` are all that exist: a model that is in no ledger is known by its name."""
        self.sources, self._digests = sources, digests
        self._models = [f"models/{pipeline}" for pipeline in pipelines]

    def is_current(self, result: str) -> bool:
        written = _written(result)
        return _entry(result)["source"] == self.sources[result] and self._digests.of(written) == written

    def trigger(self, result: str, output: str) -> list[str]:
        """For a result that is not current, an input newer than the output that publishes it."""
        if not Path(output).exists() or self.is_current(result):
            return []
        with drafting(trigger := LEDGER / f"{result}.outdated") as draft:
            draft.write_text(str(time.time_ns()))
        if Path(output).stat().st_mtime >= (now := trigger.stat().st_mtime):  # copied from a faster clock
            os.utime(output, (now - 1, now - 1))
        return [str(trigger)]

    def begin(self) -> None:
        """Snakemake deletes a file before it makes it again, so edited ones are kept aside now."""
        for result in self.sources:
            if (file := RESULTS / result).is_file() and self._digests.of([file]) != _written(result):
                _keep_aside([file])
        self._write_notice()

    def end(self, succeeded: bool) -> None:
        if succeeded or all(map(self.is_current, self.sources)):
            for result in self._dropped():
                files = _written(result) or [path for path in (RESULTS / result).iterdir() if path.is_file()]
                _keep_aside(files)
                _remove(
                    [*files, *(LEDGER / f"{result}{suffix}" for suffix in (".done", ".outdated", ".json"))]
                )
        self._write_notice()

    def _dropped(self) -> list[str]:
        """Results of an earlier config or manifest, which the present one does not make."""
        published = [
            path.relative_to(LEDGER).as_posix().removesuffix(".json") for path in LEDGER.rglob("*.json")
        ]
        published += [model for model in self._models if (RESULTS / model / "model.json").is_file()]
        return sorted(set(published) - self.sources.keys())

    def _write_notice(self) -> None:
        outdated = [name for name in self.sources if (RESULTS / name).exists() and not self.is_current(name)]
        if outdated := sorted([*outdated, *self._dropped()]):
            NOTICE.write_text(_NOTICE_TEXT + "".join(f"{name}\n" for name in outdated), encoding="utf-8")
        else:
            NOTICE.unlink(missing_ok=True)
