"""How kernels are compiled.

Numba's cache notices edits to a kernel's own file only, so kernels call kernels of the same file.
Give each a single signature: jobs that fill a cold cache together can mix up overloads.
"""

from collections.abc import Callable
from typing import Any

import numba


def kernel(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """`numba.njit` with the compiled code cached on disk."""

    def compile_lazily(function: Callable[..., Any]) -> Any:
        jit_options = {"nogil": True, "error_model": "numpy", **options}
        try:
            return numba.njit(cache=True, **jit_options)(function)
        except RuntimeError:  # neither the install nor the home folder is writable
            return numba.njit(**jit_options)(function)

    return compile_lazily
