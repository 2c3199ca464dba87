"""Diagnoses one unlabelled recording with one model."""

from pathlib import Path
from typing import Any

from enginediag.errors import InputError
from enginediag.jobs.files import write_json
from enginediag.models.model import load_model


def diagnose(output: Path, model: str, name: str, path: str, **options: Any) -> None:
    """A bad file is recorded, not raised, so that the other recordings still get their verdicts."""
    loaded = load_model(model)
    try:
        verdict = vars(loaded.diagnose(path, **options))
    except InputError as error:
        verdict = {"pipeline": loaded.card["pipeline"], "error": str(error)}
    write_json(output, verdict | {"recording": name})
