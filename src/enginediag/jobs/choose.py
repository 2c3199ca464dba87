"""Makes a feature's choice from its sweep, once for each set of training windows."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from enginediag.features.table import read_rows, table_notes
from enginediag.jobs.files import write_json
from enginediag.lookup import load
from enginediag.settings.project import as_attributes


def choose(
    output: Path,
    sweeps: list[str],
    step: str,
    settings: dict[str, Any],
    states: NDArray[np.int64],
    training_rows: list[NDArray[np.int64]],
) -> None:
    columns = read_rows(sweeps, np.arange(len(states)), skip=("modes",))
    outcomes = [
        load(step)(
            {name: values[rows] for name, values in columns.items()}, states[rows], as_attributes(settings)
        )
        for rows in training_rows
    ]
    write_json(
        output, {"outcomes": outcomes, "seconds": sum(table_notes(path)["seconds"] for path in sweeps)}
    )
