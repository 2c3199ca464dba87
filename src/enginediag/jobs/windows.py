"""Runs a feature's sweep or extraction over one recording."""

import logging
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from enginediag.arrays import Columns
from enginediag.features.table import read_batches, write_table
from enginediag.lookup import load
from enginediag.settings.project import as_attributes
from enginediag.signals.take import Take

PROGRESS_EVERY_S = 10


def over_windows(
    output: Path,
    take: str,
    step: str,
    window_s: float,
    settings: dict[str, Any],
    arguments: list[Any],
    swept: str | None = None,
) -> None:
    signal, function = Take.load(take), load(step)
    total = len(signal.outline.sounding_windows(window_s))
    seconds: list[float] = []

    def batches() -> Iterator[Columns]:
        stored = read_batches(swept) if swept else None
        done, logged = 0, time.monotonic()
        for batch in signal.batches(window_s):
            start = time.process_time()
            columns = function(
                replace(batch, swept=next(stored) if stored else None), as_attributes(settings), *arguments
            )
            seconds.append(time.process_time() - start)
            yield {"start_s": batch.start_s, **columns}
            done += len(batch.start_s)
            if time.monotonic() - logged > PROGRESS_EVERY_S:
                logging.info("%d of %d windows", done, total)
                logged = time.monotonic()

    # The first window also loads compiled code, so it is charged at the others' pace.
    write_table(
        output,
        batches(),
        lambda: {"seconds": sum(seconds[1:]) * total / (total - 1) if total > 1 else seconds[0]},
    )
