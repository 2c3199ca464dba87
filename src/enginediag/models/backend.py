"""Runs what needs Keras in a process of its own.

Keras and TensorFlow take their settings, seeds and devices from the whole process. Kept apart, they
change nothing in the caller, and nothing that the caller has set changes a result.
"""

import io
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
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

import numpy as np

from enginediag.arrays import Singles
from enginediag.errors import InputError

ARGUMENTS_FILE, ARRAYS_FILE = "arguments.json", "arrays.npz"
MODEL_FILE, RESULT_FILE = "model.keras", "result.npz"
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
# Without it, the first child would take all of the card's memory.
GPU_ENVIRONMENT = {"TF_FORCE_GPU_ALLOW_GROWTH": "true"}
FITS_A_CARD = 4  # as `gpu_fits` in profiles/default
# The child takes this very package, and the rest of the caller's import path only as a last resort.
_START = """
import sys
sys.path.insert(0, sys.argv[1])
import enginediag
sys.path = sys.path[1:] + sys.argv[2:]
from enginediag.models.backend_child import main
main()
"""


def build_keras_file(task: str, on_gpu: bool = False, **arguments: Any) -> bytes:
    """The .keras file of the model that `task`, written "module:function", returns in a child process.

    Each argument is an array or fits in JSON. What the task logs is logged here, and its InputError raised.
    With `on_gpu` the task runs on a card or not at all.
    """
    return _run(task, on_gpu, arguments, MODEL_FILE)


def compute_arrays(task: str, on_gpu: bool = False, **arguments: Any) -> list[Singles]:
    """`build_keras_file`, for a task that returns a list of arrays."""
    return list(np.load(io.BytesIO(_run(task, on_gpu, arguments, RESULT_FILE))).values())


def _run(task: str, on_gpu: bool, arguments: dict[str, Any], result: str) -> bytes:
    pool = _POOLS[os.getpid()]
    with keep_keras_loaded(), pool.card if on_gpu else nullcontext():
        child = pool.take(on_gpu)
        try:
            child.run(task, arguments)
            content = (child.folder / result).read_bytes()
        except BaseException:
            child.close()
            raise
        pool.idle[on_gpu].append(child)
        return content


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
            for idle in pool.idle.values():
                while idle and not pool.users:
                    idle.pop().close()


def _environment(on_gpu: bool) -> dict[str, str]:
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("KERAS_", "TF_"))}
    if not on_gpu:
        return kept | ENVIRONMENT
    # The user or the cluster says which cards may be used.
    ours = {name: value for name, value in ENVIRONMENT.items() if name != "CUDA_VISIBLE_DEVICES"}
    return kept | ours | GPU_ENVIRONMENT


class _Child:
    """A process and its temporary folder, which is also its Keras home."""

    def __init__(self, on_gpu: bool) -> None:
        self.folder, self.on_gpu = Path(tempfile.mkdtemp(prefix="enginediag-")).resolve(), on_gpu
        self.process: Any = subprocess.Popen(
            [sys.executable, "-P", "-c", _START, Path(__file__).parents[2].resolve(), *_import_path()],
            cwd=self.folder,
            env=_environment(on_gpu) | {"KERAS_HOME": str(self.folder)},
            stdin=subprocess.PIPE,  # the child ends when this closes, as it does when the caller is killed
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
        )

    def run(self, task: str, arguments: dict[str, Any]) -> None:
        arrays: dict[str, Any] = {name: x for name, x in arguments.items() if isinstance(x, np.ndarray)}
        plain = {name: value for name, value in arguments.items() if name not in arrays}
        np.savez(self.folder / ARRAYS_FILE, **arrays)
        (self.folder / ARGUMENTS_FILE).write_text(
            json.dumps([task, self.on_gpu, plain], default=np.generic.item)
        )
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
                    return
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
        self.card = threading.Semaphore(FITS_A_CARD)
        self.idle: dict[bool, list[_Child]] = {False: [], True: []}  # by whether they use the card

    def take(self, on_gpu: bool) -> _Child:
        with self.lock:
            while self.idle[on_gpu]:
                if (child := self.idle[on_gpu].pop()).process.poll() is None:
                    return child
                child.close()
        return _Child(on_gpu)


# By process id, so that a fork never talks to its parent's children.
_POOLS = defaultdict(_Pool, {os.getpid(): _Pool()})


def _import_path() -> list[Path]:
    """The caller's, less its working directory, where a user's file could pass for a library."""
    entries = [Path(entry).resolve() for entry in sys.path]
    return [entry for entry in entries if entry != Path.cwd()]
