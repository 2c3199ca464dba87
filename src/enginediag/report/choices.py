"""What each feature chose from its sweep, in words and tables."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

from enginediag.io.json_files import read_json
from enginediag.io.tables import read_csv
from enginediag.report.coverage import Caution
from enginediag.report.tables import Column, Rows, Table, figure, percent, tabulate, yes_no


@dataclass(frozen=True)
class Choices:
    summary: str
    cautions: list[Caution]
    tables: list[Table]


def describe(learned: dict[str, Any]) -> str:
    """
    >>> describe({"k": 8, "modes": [1, 4], "filter_ranges": [[1, 4], [3, 7]]})
    'K = 8, mode 1 on filters 1-4, mode 4 on filters 3-7'
    """
    parts = [f"K = {learned['k']}"] if "k" in learned else []
    if "drop" in learned:
        parts.append(f"{learned['drop']} of the highest modes dropped")
    mapped = zip(learned.get("modes", []), learned.get("filter_ranges", []), strict=True)
    return ", ".join([*parts, *(f"mode {mode} on filters {first}-{last}" for mode, (first, last) in mapped)])


def _grouped(rows: Rows, outer: str, inner: str, value: str) -> dict[str, dict[str, list[float]]]:
    groups: dict[str, dict[str, list[float]]] = {}
    for row in rows:
        groups.setdefault(row[outer], {}).setdefault(row[inner], []).append(float(row[value]))
    return groups


def _by_mode(caption: str, rows: Rows, value: str, form: str, k: int, drop: int, source: str) -> Table:
    sizes = _grouped(rows, "k", "mode", value)
    modes = [str(mode + 1) for mode in range(max(map(int, sizes)))]
    cells = [
        [size, *(format(fmean(own[mode]), form) if mode in own else "" for mode in modes)]
        for size, own in sizes.items()
    ]
    marked = {(list(sizes).index(str(k)), column) for column in (0, *range(drop + 1, k + 1))}
    return Table(caption, ["K", *(f"Mode {mode}" for mode in modes)], cells, marked, source=source)


def _bounds(rows: Rows, k: int, source: str) -> Table:
    states = _grouped(rows, "state", "k", "centroid_hz")
    sizes = list(dict.fromkeys(row["k"] for row in rows))
    cells = [
        [state, *(f"{min(own[size]):.0f} to {max(own[size]):.0f}" for size in sizes)]
        for state, own in states.items()
    ]
    marked = {(row, sizes.index(str(k)) + 1) for row in range(len(cells))}
    caption = "Lowest and highest centroid (Hz) of each state. K is chosen where both stop moving."
    return Table(caption, ["State", *(f"K = {size}" for size in sizes)], cells, marked, source=source)


def _modes(rows: Rows, source: str) -> Table:
    columns: dict[str, Column] = {
        "mode": ("Mode", figure),
        "ape": ("Energy share (APE)", percent),
        "vpe": ("Its variance over states (VPE)", figure),
        "apcc": ("Correlation (APCC)", figure),
        "kept": ("Kept", yes_no),
        "first_filter": ("First filter", figure),
        "last_filter": ("Last filter", figure),
    }
    caption = "The modes, from low frequency to high. Kept ones are marked, with their mel filters."
    return tabulate(caption, rows, columns, source, lambda row: row["kept"] == "True")


def read_choices(folder: Path, folds: list[dict[str, Any]]) -> Choices:
    """`folder` is one of results/sweeps, and `folds` is what each fold learned, where that is known."""
    made = read_json(folder, "choices.json")
    name, choice, source = made["name"], made["choice"] or {}, f"sweeps/{made['name']}/"
    summary = f"Chosen on all data: {describe(choice | (made['selection'] or {}))}."
    summary += " The config pins this choice." * made.get("pinned", False)
    cautions, tables = [], []
    swept = read_csv(folder / "sweep.csv") if choice else []
    if "drop" in choice:
        kept = f"{made['energy_kept']:.1%} of the energy"
        kept += " (modes are not orthogonal, so it can pass 100%)" * (made["energy_kept"] >= 1.0005)
        summary += f" The denoised windows keep {kept}."
        if not choice["drop"]:
            reason = "as the config asks" if made["pinned"] else "because entropy has no turning point"
            cautions.append(Caution(f"{name}: the denoiser dropped nothing, {reason}. It keeps {kept}."))
        caption = (
            "Mean dispersion entropy (nats), with modes from high frequency to low. Kept ones are marked."
        )
        tables.append(_by_mode(caption, swept, "entropy", ".3f", **choice, source=source + "sweep.csv"))
    elif choice:
        if not made["settled"]:
            problem = f"{name}: K never settled. K = {choice['k']} is the one whose next step moves least."
            cautions.append(Caution(problem))
        caption = "Spectral centroid (Hz) of each mode, averaged over the states. The chosen K is marked."
        tables.append(_by_mode(caption, swept, "centroid_hz", ".0f", choice["k"], 0, source + "sweep.csv"))
        tables.append(_bounds(swept, choice["k"], source + "sweep.csv"))
    if made["selection"]:
        tables.append(_modes(read_csv(folder / "modes.csv"), source + "modes.csv"))
    if folds:
        rows = [[text, str(count)] for text, count in Counter(map(describe, folds)).most_common()]
        tables.append(
            Table("What the folds chose, each from its own training windows.", ["Choice", "Folds"], rows)
        )
    return Choices(summary, cautions, tables)
