"""Runs one job so that its output appears whole or not at all."""

import gc
import logging
import os
import shutil
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from enginediag.errors import InputError
from enginediag.lookup import load
from enginediag.workflow.receipts import CACHE, receipt_of

SCRATCH = Path(CACHE, "scratch")


def publish(draft: Path, output: Path, key: str) -> None:
    if receipt := receipt_of(str(output)):
        receipt.parent.mkdir(parents=True, exist_ok=True)
        receipt.write_text("")
    if output.is_dir():
        shutil.rmtree(output)
    shutil.move(draft, output)
    if receipt:
        receipt.write_text(key)


def run(job: dict[str, Any], log: str, threads: int) -> None:
    """All that the job prints goes to `log`, which Snakemake shows if the job fails."""
    gc.set_threshold(500_000)  # collecting while libraries load costs a short job a fifth of its time
    os.environ["NUMBA_NUM_THREADS"] = str(threads)
    with Path(log).open("w") as file:
        os.dup2(file.fileno(), sys.stdout.fileno())
        os.dup2(file.fileno(), sys.stderr.fileno())
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    output = Path(job["output"])
    try:
        SCRATCH.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=SCRATCH) as scratch:
            draft = Path(scratch, output.name)
            load(job["function"])(draft, **job["arguments"])
            publish(draft, output, job["key"])
    except InputError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        sys.exit(
            f"Error: could not make {output}: {error}. Check disk space and permissions, then run again."
        )
    logging.info("done in %.2f s of processor time", time.process_time())
    sys.stdout.flush()
    os._exit(0)  # the output is in place, and unloading the libraries takes as long as many jobs do
