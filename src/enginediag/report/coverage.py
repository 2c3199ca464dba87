"""What the labelled recordings cover, and so what no score can show."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from enginediag.evaluate.dataset import Labelled
from enginediag.evaluate.leaks.columns import category
from enginediag.evaluate.survey import Survey
from enginediag.io.manifest import Entry
from enginediag.wording import listed

FEWEST_TAKES = 3
SPEED_COLUMNS = ("condition", "speed", "rpm", "load")
ENGINE_COLUMNS = ("engine", "machine")


class Caution(NamedTuple):
    problem: str
    remedy: str = ""


def _distinct(cells: Iterable[str]) -> list[str]:
    """Shorter first, so that 900 comes before 1000."""
    spellings = {category(cell): cell for cell in cells if cell}
    return sorted(spellings.values(), key=lambda cell: (len(cell), cell))


def coverage(entries: Sequence[Entry], rows: Sequence[Labelled]) -> list[dict[str, Any]]:
    """A row a state: its recordings, its independent takes, and its values in the columns that matter."""
    columns = [
        column
        for column in (*SPEED_COLUMNS, *ENGINE_COLUMNS, "group")
        if any(entry.columns.get(column) for entry in entries)
    ]
    by_state: dict[str, list[tuple[Entry, int]]] = {}
    for entry, row in zip(entries, rows, strict=True):
        by_state.setdefault(entry.label, []).append((entry, row.take))
    return [
        {
            "state": state,
            "recordings": len(own),
            "takes": len({take for _, take in own}),
            "values": {
                column: _distinct(entry.columns.get(column, "") for entry, _ in own) for column in columns
            },
        }
        for state, own in sorted(by_state.items())
    ]


def _subject(rows: list[dict[str, Any]], chosen: list[str]) -> str:
    if len(chosen) == len(rows) > 1:
        return "Every state was"
    return f"{listed(chosen)} {'was' if len(chosen) == 1 else 'were'}"


def _variety(rows: list[dict[str, Any]], columns: tuple[str, ...], what: str, split: str) -> list[Caution]:
    present = [column for column in columns if column in rows[0]["values"]]
    if not present:
        return [
            Caution(
                f"The manifest does not say which {what} each recording comes from, so nothing here shows "
                "that the result holds for another.",
                f"Record each state with more than one {what}, and name it in the manifest's "
                f"'{columns[0]}' column.",
            )
        ]
    # Without a column of its own, the condition is the rpm.
    is_held_out = split in present or (split == "condition" and "rpm" in present)
    cautions = []
    for column in present:
        if single := [row["state"] for row in rows if len(row["values"][column]) == 1]:
            problem = (
                f"{_subject(rows, single)} seen with one {what} only (the '{column}' column), so "
                "the result may not hold with another."
            )
            if len({tuple(row["values"][column]) for row in rows}) > 1:
                problem += f" A model may have learned the {column} and not the state."
            remedy = f"Record {'each state' if len(single) == len(rows) else listed(single)} with another "
            cautions.append(Caution(problem, f"{remedy}{what}."))
        elif not is_held_out and any(row["values"][column] for row in rows):
            cautions.append(
                Caution(
                    f"The '{split}' split does not hold out a whole {column}, so expect less at a new one.",
                    f"Set evaluation.split to '{column}' to test on a new {what}.",
                )
            )
    return cautions


def link_cautions(survey: Survey) -> list[Caution]:
    if not survey.linked:
        return []
    return [
        Caution(
            "Some files are copies or clips of one take, and count as that one take: "
            f"{listed(survey.linked)}.",
            "Not every cut can be found, so give the clips of each take one `group` in the manifest.",
        )
    ]


def coverage_cautions(rows: list[dict[str, Any]], split: str, simulated: bool) -> list[Caution]:
    cautions = _variety(rows, SPEED_COLUMNS, "speed or load", split)
    if simulated:
        remedy = "Record a real engine, and name the manifest of its recordings in config.yaml."
        cautions.insert(0, Caution("The recordings are simulated.", remedy))
    else:
        cautions += _variety(rows, ENGINE_COLUMNS, "engine", split)
    grouped = [row["state"] for row in rows if row["takes"] == 1 and row["values"].get("group")]
    if grouped:
        cautions.append(
            Caution(
                f"{_subject(rows, grouped)} seen in one group only, which counts as one take.",
                "Record those states in another session or on another engine.",
            )
        )
    if few := [row["state"] for row in rows if row["takes"] < FEWEST_TAKES]:
        cautions.append(
            Caution(
                f"{_subject(rows, few)} recorded in fewer than three takes, so the threshold for 'unknown' "
                "is unreliable.",
                "Record at least three separate takes of each state, restarting the engine in between.",
            )
        )
    return cautions
