"""How kernels are compiled.

Give each a single signature: jobs that fill a cold cache together can mix up overloads.
"""

import hashlib
import inspect
import re
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np

_LOADED_AT = time.time()
_ROOT = Path(__file__).parents[1]
_PACKAGE = __name__.partition(".")[0]
# Parsing the files would cost each process ten times as much.
_IMPORT = re.compile(r"\n *(?:from (\.*)([\w.]*) )?import (\([^)]*\)|.*)")


def kernel(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """`numba.njit`, cached on disk until the kernel's file, what that imports, or the compiler changes."""

    def compile_lazily(function: Callable[..., Any]) -> Any:
        jit_options = {"nogil": True, "error_model": "numpy", **options}
        sources = _sources(Path(inspect.getfile(function)))
        # A file edited under a running process may differ from the code that the process holds.
        settled = not any(_edited_since_loading(file) for file in sources)
        # Numba watches only the kernel's own file, but names the cached code after the function.
        function.__qualname__ += f"_{_digest(sources)}"
        try:
            return numba.njit(cache=settled, **jit_options)(function)
        except RuntimeError:  # neither the install nor the home folder is writable
            return numba.njit(**jit_options)(function)

    return compile_lazily


def _edited_since_loading(file: Path) -> bool:
    return _LOADED_AT < file.stat().st_mtime <= time.time()


@cache
def _digest(sources: tuple[Path, ...]) -> str:
    versions = f"{numba.__version__} {llvmlite.__version__} {np.__version__}"
    return hashlib.sha256("\0".join([versions, *map(_text, sources)]).encode()).hexdigest()[:16]


@cache
def _sources(file: Path) -> tuple[Path, ...]:
    """The file, this one, and all of the package's files that they import, however indirectly."""
    found = [file, Path(__file__)]
    for source in found:
        found += [imported for imported in _imports(source) if imported not in found]
    return tuple(found)


@cache
def _imports(file: Path) -> list[Path]:
    modules = []
    for dots, origin, names in _IMPORT.findall("\n" + _text(file)):
        for name in ["", *re.findall(r"[\w.]+", names)]:  # any imported name may be a module
            parts = f"{origin}.{name}".strip(".").split(".")
            if dots or parts[0] == _PACKAGE:
                modules.append((file.parents[len(dots) - 1] if dots else _ROOT).joinpath(*parts))
    candidates = [path for module in modules for path in (module.with_suffix(".py"), module / "__init__.py")]
    return [path for path in dict.fromkeys(candidates) if path.is_file()]


@cache
def _text(file: Path) -> str:
    return file.read_text(encoding="utf-8")
