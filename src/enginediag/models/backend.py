"""Runs what needs Keras in a process of its own.

Keras and TensorFlow take their settings, seeds and devices from the whole process. Kept apart, they
change nothing in the caller, and nothing that the caller has set changes a result.
"""

import json
import logging
import os
import shutil
import subprocess
import sys
import tempfile
import threading
from collections import defaultdict, deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from enginediag.errors import InputError

ARGUMENTS_FILE, ARRAYS_FILE, MODEL_FILE = "arguments.json", "arrays.npz", "model.keras"
MARK = "enginediag message: "  # sets the child's messages apart from what its libraries print
ENVIRONMENT = {
    "KERAS_BACKEND": "tensorflow",
    "CUDA_VISIBLE_DEVICES": "-1",
    "TF_CPP_MIN_LOG_LEVEL": "3",
    # TensorFlow's results change with its thread count, so fits run side by side on one thread each.
    "TF_NUM_INTRAOP_THREADS": "1",
    "TF_NUM_INTEROP_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    # glibc would hand a training step's buffers back to the system after every step.
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
    "MALLOC_TRIM_THRESHOLD_": str(2**28),
}
# The child takes this very package, and the rest of the caller's import path only as a last resort.
_START = """
import sys
sys.path.insert(0, sys.argv[1])
import enginediag
sys.path = sys.path[1:] + sys.argv[2:]
from enginediag.models.backend_child import main
main()
"""


def build_keras_file(task: str, **arguments: Any) -> bytes:
    """The .keras file of the model that `task`, written "module:function", returns in a child process.

    Each argument is an array or fits in JSON. What the task logs is logged here, and its InputError raised.
    """
    with keep_keras_loaded():
        pool = _POOLS[os.getpid()]
        child = pool.take()
        try:
            keras_file = child.run(task, arguments)
        except BaseException:
            child.close()
            raise
        pool.idle.append(child)
        return keras_file


@contextmanager
def keep_keras_loaded() -> Iterator[None]:
    """Inside this block, fits on any thread reuse their child processes, and so import TensorFlow once each.

    No result changes. A waiting child holds about 0.7 GB until the last such block ends.
    """
    pool = _POOLS[os.getpid()]
    with pool.lock:
        pool.users += 1
    try:
        yield
    finally:
        with pool.lock:
            pool.users -= 1
            while pool.idle and not pool.users:
                pool.idle.pop().close()


class _Child:
    """A process and its temporary folder, which is also its Keras home."""

    def __init__(self) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="enginediag-")).resolve()
        kept = {name: value for name, value in os.environ.items() if not name.startswith(("KERAS_", "TF_"))}
        self.process: Any = subprocess.Popen(
            [sys.executable, "-P", "-c", _START, Path(__file__).parents[2].resolve(), *_import_path()],
            cwd=self.folder,
            env=kept | ENVIRONMENT | {"KERAS_HOME": str(self.folder)},
            stdin=subprocess.PIPE,  # the child ends when this closes, as it does when the caller is killed
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
        )

    def run(self, task: str, arguments: dict[str, Any]) -> bytes:
        arrays: dict[str, Any] = {name: x for name, x in arguments.items() if isinstance(x, np.ndarray)}
        plain = {name: value for name, value in arguments.items() if name not in arrays}
        np.savez(self.folder / ARRAYS_FILE, **arrays)
        (self.folder / ARGUMENTS_FILE).write_text(json.dumps([task, plain], default=np.generic.item))
        with suppress(BrokenPipeError):  # what a dead child printed says more
            os.write(self.process.stdin.fileno(), b"\n")
        printed: deque[str] = deque(maxlen=30)
        for line in self.process.stdout:
            match json.loads(line.partition(MARK)[2] or "null"):
                case ["log", logger, level, text]:
                    logging.getLogger(logger).log(level, "%s", text)
                case ["refused", text]:
                    raise InputError(text)
                case ["done"]:
                    return (self.folder / MODEL_FILE).read_bytes()
                case _:
                    printed.append(line)
        cause = "".join(printed) or "It printed nothing, so it may have run out of memory."
        raise RuntimeError(f"The process that runs Keras ended with status {self.process.wait()}.\n{cause}")

    def close(self) -> None:
        with self.process:
            self.process.kill()  # TensorFlow is slow to take itself apart
        shutil.rmtree(self.folder, ignore_errors=True)


class _Pool:
    def __init__(self) -> None:
        self.lock, self.users = threading.Lock(), 0
        self.idle: list[_Child] = []

    def take(self) -> _Child:
        with self.lock:
            while self.idle:
                if (child := self.idle.pop()).process.poll() is None:
                    return child
                child.close()
        return _Child()


# By process id, so that a fork never talks to its parent's children.
_POOLS = defaultdict(_Pool, {os.getpid(): _Pool()})


def _import_path() -> list[Path]:
    """The caller's, less its working directory, where a user's file could pass for a library."""
    entries = [Path(entry).resolve() for entry in sys.path]
    return [entry for entry in entries if entry != Path.cwd()]
