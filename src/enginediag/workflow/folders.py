"""Where things lie, from the project's folder, and writing there without leaving half a file."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

RESULTS = Path("results")
CACHE = RESULTS / "cache"
SCRATCH = CACHE / "scratch"

PACKAGE = Path(__file__).parents[1]
# A wheel carries the Snakefile inside the package, and a clone has it at its root.
WORKFLOW_HOME = PACKAGE / "snakemake" if (PACKAGE / "snakemake").is_dir() else PACKAGE.parents[1]


@contextmanager
def drafting(path: Path) -> Iterator[Path]:
    """Yields where to write a file or a folder, which then appears at `path` in one step."""
    SCRATCH.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=SCRATCH) as scratch:
        yield (draft := Path(scratch, path.name))
        path.parent.mkdir(parents=True, exist_ok=True)
        if draft.is_dir() and path.is_dir():
            shutil.rmtree(path)
        shutil.move(draft, path)
