"""One run at a time in a project, and pruning of what no result uses."""

import fcntl
import shutil
from contextlib import chdir
from pathlib import Path
from typing import IO

from enginediag.config import load_config
from enginediag.errors import InputError
from enginediag.workflow.plan import Plan
from enginediag.workflow.receipts import CACHE

_LOCK, _IN_USE = Path(CACHE, "lock"), Path(CACHE, "in_use.txt")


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


def record_use(plan: Plan) -> None:
    """The config file alone does not tell what results use: it may be edited, or overridden by --config."""
    if plan.explore():
        _IN_USE.write_text("\n".join(plan.graph.named))


def prune(project: Path) -> tuple[int, int]:
    """Deletes unused intermediates and their logs. Returns how many, and their bytes."""
    config = load_config(project)
    with chdir(project), lock_project():
        plan = Plan(config)
        if not plan.explore() and not _IN_USE.is_file():
            raise InputError(
                f"{project}: no run has finished here, so nothing is known to be unused. Run it first."
            )
        used = {*plan.graph.named, *(_IN_USE.read_text().split() if _IN_USE.is_file() else ())}
        keyed = f"*{'[0-9a-f]' * 20}*"
        found = [
            *Path(CACHE).glob(f"*/{keyed}"),
            *Path(CACHE).glob(f"logs/*/{keyed}"),
            *Path(CACHE).glob("scratch/*"),
        ]
        unused = {path for path in found if path.name.split(".")[0] not in used}
        size = sum(
            file.stat().st_size for path in unused for file in (path, *path.rglob("*")) if file.is_file()
        )
        for path in unused:
            shutil.rmtree(path) if path.is_dir() else path.unlink()
    return len(unused), size
