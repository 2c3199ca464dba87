"""One run at a time in a project, and pruning of what no result uses."""

import fcntl
import re
import shutil
from collections.abc import Iterator
from contextlib import chdir
from pathlib import Path
from typing import IO

from enginediag.config import load_config
from enginediag.errors import InputError
from enginediag.workflow.digests import PATTERN
from enginediag.workflow.folders import CACHE, SCRATCH, WORKFLOW_HOME
from enginediag.workflow.options import has_option
from enginediag.workflow.shards import LISTS
from enginediag.workflow.variants import Variants

_LOCK, _IN_USE = CACHE / "lock", CACHE / "in_use.txt"


def lock_project() -> IO[str]:
    """Held until the file closes. Unlike Snakemake's lock, it does not outlive a killed run."""
    _LOCK.parent.mkdir(parents=True, exist_ok=True)
    file = _LOCK.open("w")
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        file.close()
        raise InputError(f"{Path.cwd()}: the workflow is running here. Wait for it to end.") from None
    except OSError:
        pass  # some cluster file systems have no locks; outputs still appear whole
    return file


def guard_options() -> IO[str] | None:
    """Snakemake calls no hook before it deletes or touches outputs. Returns the lock, if one is needed."""
    if has_option("--touch|(--executor|-e) touch|-[nkpfF]*t[nkpfF]*"):
        raise InputError(
            "--touch has nothing to do here: a result is current by its content, not by its time. "
            "Leave it out, and only what changed runs."
        )
    return lock_project() if has_option(r"--delete-\S+") else None


def _names(variants: Variants) -> set[str]:
    project = variants.project
    keys = [
        key for sensor in project.sensors for name in project.extracted for key in variants.keys(sensor, name)
    ]
    simulated = re.findall(PATTERN, " ".join(variants.simulated))
    return {*variants.subjects, *variants.sources, *variants.unlabelled, *keys, *simulated, variants.survey}


def record_use(variants: Variants) -> None:
    """The config file alone does not tell what results use: it may be edited, or overridden by --config."""
    _IN_USE.write_text("\n".join(sorted(_names(variants))))


def prune(project: Path) -> tuple[int, int]:
    """Deletes unused intermediates and their logs. Returns how many, and their bytes."""
    config = load_config(project)
    with chdir(project), lock_project():
        if not _IN_USE.is_file():
            raise InputError(
                f"{project}: no run has finished here, so nothing is known to be unused. Run it first."
            )
        variants = Variants(config, WORKFLOW_HOME)
        for trial in variants.project.trials:
            for repeat in trial.each_repeat():
                variants.score(repeat)
        for pipeline in variants.project.models:
            variants.model(pipeline)
        used = _names(variants) | set(_IN_USE.read_text().split())
        used |= {
            shard.stem for shard in LISTS.glob("*.txt") if not used.isdisjoint(shard.read_text().split())
        }
        unused = [*SCRATCH.glob("*"), *_unused(CACHE, used)]
        size = sum(
            file.stat().st_size for path in unused for file in (path, *path.rglob("*")) if file.is_file()
        )
        for path in unused:
            shutil.rmtree(path) if path.is_dir() else path.unlink()
    return len(unused), size


def _unused(folder: Path, used: set[str]) -> Iterator[Path]:
    """Whatever has a digest in its name that is not in use. Other files are the user's."""
    for path in folder.iterdir():
        if not used.issuperset(re.findall(PATTERN, path.name)):
            yield path
        elif path.is_dir() and not path.is_symlink() and path != SCRATCH:
            yield from _unused(path, used)
