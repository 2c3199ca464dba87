"""The report's tables, as text ready for the page."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from enginediag.evaluate.robustness import ALL
from enginediag.io.quality import CLIPPED_SHARE
from enginediag.wording import listed, share

Rows = list[dict[str, str]]
MOST_ROWS = 150


@dataclass(frozen=True)
class Table:
    caption: str
    header: list[str]
    rows: list[list[str]]
    marked: set[tuple[int, int]] = field(default_factory=set)  # row and column of each highlighted cell
    words: frozenset[int] = frozenset({0})  # the columns that hold text, not numbers
    source: str = ""
    left_out: int = 0


def percent(cell: str) -> str:
    return share(float(cell), 1)


def figure(cell: str) -> str:
    value = float(cell)
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def yes_no(cell: str) -> str:
    return "yes" if cell == "True" else "no"


Column = tuple[str, Callable[[str], str]]  # its heading, and what formats a cell


def tabulate(
    caption: str,
    rows: Rows,
    columns: dict[str, Column],
    source: str = "",
    mark: Callable[[dict[str, str]], object] = lambda row: False,
) -> Table:
    """Columns with no value are left out. Where rows must be left out, the marked ones stay."""
    filled = {name: column for name, column in columns.items() if any(row.get(name) for row in rows)}
    shown = rows if len(rows) <= MOST_ROWS else sorted(rows, key=lambda row: not mark(row))[:MOST_ROWS]
    return Table(
        caption,
        [heading for heading, _ in filled.values()],
        [[form(row[name]) if row.get(name) else "" for name, (_, form) in filled.items()] for row in shown],
        {(place, column) for place, row in enumerate(shown) if mark(row) for column in range(len(filled))},
        frozenset(place for place, (_, form) in enumerate(filled.values()) if form in (str, yes_no)),
        source,
        len(rows) - len(shown),
    )


def _words(*names: str) -> dict[str, Column]:
    return {name: (name.replace("_", " ").capitalize(), str) for name in names}


def _interval(row: dict[str, str]) -> str:
    return f"{share(float(row['ci_low']))} to {share(float(row['ci_high']))}"


_VERDICTS: dict[str, Column] = {
    "recording_accuracy": ("By recording", percent),
    "missed_fault_rate": ("Missed faults", percent),
    "false_alarm_rate": ("False alarms", percent),
    "unknown_rate": ("Unknown", percent),
}


def sensors(rows: Rows) -> Table:
    scores: dict[str, Column] = {"accuracy": ("Accuracy", percent), "interval": ("95% interval", str.strip)}
    return tabulate(
        "Each sensor alone, under the same folds. Its weight is its say in the fusion, learned inside each "
        "fold.",
        [row | {"interval": _interval(row)} for row in rows],
        _words("pipeline", "sensor") | scores | _VERDICTS | {"weight": ("Weight", percent)},
        "tables/sensors.csv",
    )


def robustness(rows: Rows) -> Table:
    scores: dict[str, Column] = {
        "accuracy": ("Accuracy", percent),
        "verdict_accuracy": ("Verdicts right", percent),
    }
    return tabulate(
        "Held-out takes under each disturbance. A verdict of 'unknown' is not right. Sure and wrong is a "
        "wrong state at a confidence of 80% or more, among the verdicts that it was calibrated on.",
        rows,
        _words("pipeline", "disturbance")
        | scores
        | _VERDICTS
        | {"sure_and_wrong_rate": ("Sure and wrong", percent)},
        "tables/robustness.csv",
        lambda row: row["disturbance"] == ALL,
    )


def trials(name: str, rows: Rows, best: str = "") -> list[Table]:
    """The scores of the comparison or of a study, and each state's share of them."""
    rows = [
        row
        | {"interval": _interval(row)}
        | {"features_s": str(float(row["sweep_s"]) + float(row["extract_s"]))}
        | ({"snr_db": f"{float(row['snr_db']):g}" if row["snr_db"] else "clean"} if "snr_db" in row else {})
        for row in rows
    ]
    identity = _words("pipeline", "units", "dropout", "windows_per_state") | {"snr_db": ("SNR (dB)", str)}
    scores: dict[str, Column] = {
        "accuracy": ("Accuracy", percent),
        "interval": ("95% interval", str.strip),
        "disturbed": ("Disturbed", percent),
        "repeats": ("Repeats", figure),
        "accuracy_sd": ("SD", percent),
        "balanced_accuracy": ("Balanced", percent),
        **_VERDICTS,
        "train_accuracy": ("On training", percent),
        "parameters": ("Parameters", figure),
        "features_s": ("Features (s)", figure),
        "train_s": ("Training (s)", figure),
    }
    states = {key: (key[len("accuracy[") : -1], percent) for key in rows[0] if key.startswith("accuracy[")}
    caption = (
        f"Held-out windows under the '{rows[0]['split']}' split"
        f"{', which is optimistic' * (rows[0]['optimistic'] == 'True')}; "
        f"chance is {percent(rows[0]['chance'])}. "
        "Times are seconds on one core: features for all recordings, training for one fold."
    )
    source = f"tables/{name}.csv"
    return [
        tabulate(caption, rows, identity | scores, source, lambda row: row["pipeline"] == best),
        tabulate("Accuracy by state.", rows, identity | states, source),
    ]


def states(coverage: list[dict[str, Any]]) -> Table:
    rows = [
        {name: str(row[name]) for name in ("state", "recordings", "takes")}
        | {column: listed(values) for column, values in row["values"].items()}
        for row in coverage
    ]
    counts = {"recordings": ("Recordings", figure), "takes": ("Takes", figure)}
    caption = "The labelled recordings. Rows that share a file, a group or their sound are one take."
    return tabulate(caption, rows, _words("state") | counts | _words(*coverage[0]["values"]))


def quality(rows: Rows) -> Table:
    numbers = {
        "sample_rate": ("Rate (Hz)", figure),
        "duration_s": ("Length (s)", figure),
        "rms": ("RMS", figure),
        "peak": ("Peak", figure),
        "offset": ("Offset", figure),
        "clipped_share": ("Clipped", percent),
        "silent_s": ("Silence (s)", figure),
        "windows": ("Windows", figure),
        "silent_windows": ("Silent windows", figure),
    }
    return tabulate(
        f"Quality, with windows of {figure(rows[0]['window_s'])} s. Clipping and silence are marked.",
        rows,
        _words("recording", "sensor", "label", "unit") | numbers,
        "tables/quality.csv",
        lambda row: float(row["clipped_share"]) > CLIPPED_SHARE or float(row["silent_s"]),
    )


def unknowns(held_out: Iterable[dict[str, Any]]) -> Table:
    rows = [{name: str(value) for name, value in row.items()} for row in held_out if row["unknown"]]
    columns = _words("recording") | {"fold": ("Fold", figure), "novelty": ("Novelty", figure)}
    return tabulate("The held-out recordings that were above it.", rows, columns, "tables/novelty.csv")


def crosscheck(rows: Rows) -> Table:
    columns = _words("method", "reference", "measure") | {
        "agreement": ("Result", lambda cell: f"{float(cell):.4g}"),
        "agrees": ("Agrees", yes_no),
        "windows": ("Windows", figure),
        "samples": ("Samples", figure),
        "speed_ratio": ("Times faster", figure),
    }
    caption = "This project's windows, analysed by enginediag and by the reference packages."
    return tabulate(caption, rows, columns, "tables/crosscheck.csv", lambda row: row["agrees"] != "True")


def diagnoses(rows: Rows) -> Table:
    columns = _words("recording", "pipeline", "diagnosis") | {
        "confidence": ("Confidence", percent),
        "agreement": ("Windows agreeing", percent),
        "novelty": ("Novelty", figure),
    }
    return tabulate(
        "Marked rows are unlike their nearest state (novelty above 1), or could not be read.",
        rows,
        columns | _words("nearest_state", "warnings", "error"),
        "diagnoses.csv",
        lambda row: row["error"] or float(row["novelty"]) > 1,
    )
