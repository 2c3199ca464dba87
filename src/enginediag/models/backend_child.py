"""The process that `backend` starts. Each byte on its input announces a task in its working directory."""

import gc
import json
import logging
import os
import pkgutil
import shutil
import signal
import sys
import threading
import traceback
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from enginediag.errors import InputError
from enginediag.models.backend import ARGUMENTS_FILE, ARRAYS_FILE, MARK, MODEL_FILE, RESULT_FILE

# Keras and TensorFlow import these if they are installed, for features that no task uses.
UNUSED_PACKAGES = ("jax", "matplotlib", "pandas", "PIL", "scipy", "sklearn", "torch")


def _send(*message: Any) -> None:
    print(MARK + json.dumps(message), flush=True)


class _ToParent(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        _send("log", record.name, record.levelno, record.getMessage())


def _end(folder: Path) -> NoReturn:
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(1)


def _listen(tasks: threading.Semaphore, folder: Path) -> None:
    while os.read(sys.stdin.fileno(), 1):
        tasks.release()
    _end(folder)


def _require_gpu() -> None:
    """TensorFlow would train on the processor without a word, and the fit would pass for a GPU's."""
    import tensorflow as tf

    if not tf.config.list_physical_devices("GPU"):
        raise InputError(
            "TensorFlow finds no GPU. Install enginediag's `gpu` extra, "
            "and check the driver and CUDA_VISIBLE_DEVICES."
        )


def _run_task(folder: Path) -> None:
    task, on_gpu, arguments = json.loads((folder / ARGUMENTS_FILE).read_bytes())
    try:
        if on_gpu:
            _require_gpu()
        with np.load(folder / ARRAYS_FILE) as arrays:
            result = pkgutil.resolve_name(task)(**arguments, **arrays)
        if isinstance(result, list):
            np.savez(folder / RESULT_FILE, *result)
        else:
            result.save(folder / MODEL_FILE)
    except InputError as error:
        _send("refused", str(error))
    else:
        _send("done")


def _import_keras() -> Any:
    unimportable: dict[str, Any] = dict.fromkeys(UNUSED_PACKAGES)
    sys.modules.update(unimportable)
    gc.disable()  # what the import creates lives until exit
    import keras

    gc.freeze()
    gc.enable()
    return keras


def main() -> None:
    folder, tasks = Path.cwd(), threading.Semaphore(0)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to act on
    threading.Thread(target=_listen, args=(tasks, folder), daemon=True).start()
    logger = logging.getLogger("enginediag")
    logger.addHandler(_ToParent())
    logger.setLevel(logging.INFO)
    logger.propagate = False
    try:
        keras = _import_keras()
        while tasks.acquire():
            _run_task(folder)
            keras.utils.clear_session()
    except Exception:
        traceback.print_exc()
    finally:
        _end(folder)
