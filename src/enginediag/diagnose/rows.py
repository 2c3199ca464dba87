"""Verdicts as rows, where a bad file costs only its own."""

from typing import Any

from enginediag.diagnose.reading import as_take, read_entry
from enginediag.diagnose.verdict import band_text, diagnose_take, segment_text
from enginediag.errors import InputError
from enginediag.io.manifest import Entry
from enginediag.pipeline.trained import Trained

VERDICT_COLUMNS = [
    *("recording", "pipeline", "diagnosis", "confidence", "novelty", "agreement", "nearest_state"),
    *("changed_bands", "false_alarm_rate", "validation", "error", "healthy", "warnings"),
    *("evidence", "segments", "rpm", "rms"),
]


def error_row(trained: Trained, name: str, error: InputError) -> dict[str, Any]:
    empty = dict.fromkeys(("diagnosis", "healthy", "confidence", "novelty"))
    return {"recording": name, "pipeline": trained.card["pipeline"], **empty, "error": str(error)}


def verdict_or_error(trained: Trained, entry: Entry) -> dict[str, Any]:
    try:
        take = as_take(trained, str(entry.path), *read_entry(trained, entry), entry.rpm, entry.start_s)
        return vars(diagnose_take(trained, str(entry.path), take)) | {"recording": entry.name}
    except InputError as error:
        return error_row(trained, entry.name, error)


def verdict_row(verdict: dict[str, Any]) -> dict[str, Any]:
    """With its lists as text, for a CSV file."""
    texts = {
        "changed_bands": band_text(verdict.get("changed_bands", [])),
        "warnings": " ".join(verdict.get("warnings", [])),
        "evidence": " ".join(verdict.get("evidence", [])),
        "segments": segment_text(verdict.get("segments", [])),
    }
    return {name: verdict.get(name) for name in VERDICT_COLUMNS} | texts
