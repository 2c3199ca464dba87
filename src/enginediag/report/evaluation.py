"""A stored model's score, as lines for a terminal and as one page."""

from pathlib import Path

from enginediag.evaluate.stored import Evaluation
from enginediag.report.tables import MOST_ROWS, Column, Table, percent, tabulate
from enginediag.wording import aligned, listed, rate_text

RATES = {
    "recording_accuracy": "Right",
    "missed_fault_rate": "Missed faults",
    "false_alarm_rate": "False alarms",
    "unknown_rate": "Unknown",
}


def _notes(evaluation: Evaluation) -> list[str]:
    notes = list(evaluation.warnings)
    if evaluation.unseen_states:
        notes.append(
            f"The model never saw {listed(evaluation.unseen_states)}. There 'unknown' counts as right."
        )
    if errors := sum("error" in verdict for verdict in evaluation.verdicts):
        notes.append(
            f"{errors} of {len(evaluation.verdicts)} recordings could not be diagnosed, and are left out."
        )
    return notes


def _confusion(evaluation: Evaluation) -> Table:
    said = list(next(iter(evaluation.confusion.values())))
    rows = [[label, *map(str, counts.values())] for label, counts in evaluation.confusion.items()]
    right = {(row, said.index(own[0]) + 1 if own[0] in said else len(said)) for row, own in enumerate(rows)}
    return Table(
        "Recordings by label and verdict. The right verdict is marked.", ["Label", *said], rows, right
    )


def summary(evaluation: Evaluation) -> str:
    table = _confusion(evaluation)
    matrix = aligned([table.header, *table.rows])
    details = evaluation.details
    rates = [
        f"{title + ':':<15}{rate_text(details[name])}" for name, title in RATES.items() if name in details
    ]
    return "\n".join([evaluation.pipeline, *rates, "", *matrix, *_notes(evaluation)])


def write_page(path: Path, evaluation: Evaluation, validation: str) -> None:
    from enginediag.report.html import render

    rows = [
        {name: str(value) for name, value in own.items() if value is not None} for own in evaluation.verdicts
    ]
    columns: dict[str, Column] = {
        name: (name.capitalize(), str) for name in ("recording", "label", "diagnosis")
    }
    columns |= {"confidence": ("Confidence", percent), "error": ("Error", str)}

    def is_wrong(row: dict[str, str]) -> bool:
        expected = "unknown" if row["label"] in evaluation.unseen_states else row["label"]
        return row.get("diagnosis", "").casefold() != expected.casefold()

    rest = "the --json output" if len(rows) > MOST_ROWS else ""
    page = render(
        "evaluation.html.j2",
        evaluation=evaluation,
        rates={
            title: evaluation.details[name] for name, title in RATES.items() if name in evaluation.details
        },
        notes=_notes(evaluation),
        validation=validation,
        confusion=_confusion(evaluation),
        verdicts=tabulate("Verdicts that differ from the label are marked.", rows, columns, rest, is_wrong),
    )
    path.write_text(page, encoding="utf-8", errors="backslashreplace")
