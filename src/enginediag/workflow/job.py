"""Runs a script so that its output appears whole or not at all."""

import gc
import logging
import os
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from enginediag.errors import InputError
from enginediag.workflow.folders import drafting

T = TypeVar("T")
PROGRESS_EVERY_S = 10


@contextmanager
def running(snakemake: Any) -> Iterator[None]:
    """Sends all that is printed to the rule's log, and ends the process."""
    gc.set_threshold(500_000)  # collecting while libraries load costs a short job a fifth of its time
    with Path(snakemake.log[0]).open("w") as file:
        os.dup2(file.fileno(), sys.stdout.fileno())
        os.dup2(file.fileno(), sys.stderr.fileno())
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    output = snakemake.output[0]
    try:
        yield
    except InputError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        sys.exit(
            f"Error: could not make {output}: {error}. Check disk space and permissions, then run again."
        )
    logging.info("done in %.2f s of processor time", sum(os.times()[:4]))
    sys.stdout.flush()
    os._exit(0)  # the output is in place, and unloading the libraries takes as long as many jobs do


@contextmanager
def job(snakemake: Any) -> Iterator[Path]:
    """`running`, for a rule with one output. Yields where to write it."""
    with running(snakemake), drafting(Path(snakemake.output[0])) as draft:
        yield draft


def with_progress(items: Iterable[T], what: str) -> Iterator[T]:
    logged = time.monotonic()
    for count, item in enumerate(items):
        if time.monotonic() - logged > PROGRESS_EVERY_S:
            logging.info("%d %s done", count, what)
            logged = time.monotonic()
        yield item
