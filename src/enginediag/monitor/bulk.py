"""Many recordings, diagnosed side by side."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from enginediag.diagnose.rows import error_row, verdict_or_error
from enginediag.errors import InputError
from enginediag.io.finding import find_recordings, is_manifest
from enginediag.io.manifest import Entry, read_manifest
from enginediag.io.names import evident_rpm
from enginediag.io.read import printable
from enginediag.pipeline.trained import Trained

Verdict = dict[str, Any]
_OPTIONS = ("channel", "sample_rate", "scale", "encoding", "start_s", "end_s", "rpm")
_AHEAD = 4  # files queued for each worker
_worker_model: Trained


def file_entry(options: Entry, name: str, path: Path, rpm_from_name: bool) -> Entry:
    named = float(evident_rpm(name) or 0) if rpm_from_name else None
    return replace(options, name=name, path=path, rpm=named or options.rpm)


def entries_of(paths: Sequence[Path], options: Entry, rpm_from_name: bool = False) -> list[Entry]:
    """The recordings in files, folders and manifests. `options` fills a manifest's empty cells."""
    entries = []
    for path in paths:
        if is_manifest(path):
            for row in read_manifest(path):
                given = file_entry(options, row.name, row.path, rpm_from_name)
                empty = [name for name in _OPTIONS if getattr(row, name) is None]
                entries.append(replace(row, **{name: getattr(given, name) for name in empty}))
        else:
            files = find_recordings(path) if os.path.isdir(path) else [path]  # noqa: PTH112
            entries += [file_entry(options, printable(file), file, rpm_from_name) for file in files]
    return entries


def verdict_of(model: Trained, entry: Entry) -> Verdict:
    """Any exception becomes this file's error. Otherwise one odd file would stop a watch at every start."""
    try:
        return verdict_or_error(model, entry)
    except Exception as error:
        return _failure(model, entry, repr(error))


def _failure(model: Trained, entry: Entry, cause: str) -> Verdict:
    message = (
        f"{printable(entry.path)}: It could not be diagnosed ({cause}). Try it with `enginediag inspect`."
    )
    return error_row(model, entry.name, InputError(message))


def _start_worker(model: Trained) -> None:
    global _worker_model
    _worker_model = model
    threadpool_limits(1)
    # Once it has freed a block this large, glibc keeps smaller ones and stops faulting them in for each file.
    np.empty(30 << 20, np.uint8)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """The workers of a killed command would otherwise wait for ever."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _work(entry: Entry) -> Verdict:
    return verdict_of(_worker_model, entry)


class Workers:
    """Processes that start when first needed. A file that crashes one costs only its own verdict."""

    def __init__(self, model: Trained, cores: int | None = None) -> None:
        usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        self._model, self._cores = model, cores or usable or 1
        self._pool: ProcessPoolExecutor | None = None
        self._size = 0

    def verdicts(self, entries: Iterable[Entry]) -> Iterator[Verdict]:
        """In the order of the entries."""
        waiting, running = deque(entries), deque[tuple[Entry, Future[Verdict]]]()
        size = min(self._cores, len(waiting))
        if size > self._size:
            self.close()
            self._size = size
        while waiting or running:
            try:
                while waiting and len(running) < _AHEAD * size:
                    running.append((waiting[0], self._submit(waiting[0])))
                    waiting.popleft()
                verdict = running[0][1].result()
                running.popleft()
            except BrokenProcessPool:
                waiting.extendleft(entry for entry, _ in reversed(running))
                running.clear()
                verdict = self._alone(waiting.popleft())
            yield verdict

    def _submit(self, entry: Entry) -> Future[Verdict]:
        self._pool = self._pool or ProcessPoolExecutor(self._size, None, _start_worker, (self._model,))
        return self._pool.submit(_work, entry)

    def _alone(self, entry: Entry) -> Verdict:
        """After a crash, only running a file by itself shows whether it was the cause."""
        self.close()
        with suppress(BrokenProcessPool):
            return self._submit(entry).result()
        self.close()
        return _failure(self._model, entry, "its process crashed or ran out of memory")

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown(cancel_futures=True)
            self._pool = None
