"""Reads a manifest's columns for what they are: circumstances of a take, or words about its fault.

No statistic can tell `severity` from `day` when each follows the label, so this goes by names and cells.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from typing import Literal

import numpy as np

from enginediag.arrays import Floats

Role = Literal["operation", "equipment", "identifier", "unknown", "harmless"]

_WORDS: dict[Role, str] = {
    # Amounts that change the sound, so that low against high matters.
    "operation": "condition rpm speed load torque throttle gear distance gain day date",
    # Names of things that change the sound. Their numbers mean nothing.
    "equipment": "session operator mic microphone sensor accelerometer recorder device phone daq position "
    "site location room rig stand bench engine machine motor vehicle",
    "identifier": "id uid index idx no nr number serial sn take run trial repeat rep row order name channel "
    "unit batch time timestamp",
    "harmless": "fault faulty defect damage failure severity wear life rul health healthy state status class "
    "label target diagnosis symptom anomaly rms loudness note comment remark description",
}
_ROLES = {
    word + ending: role for role, words in _WORDS.items() for word in words.split() for ending in ("", "s")
}
# What these change is measured from the file itself.
_READING_COLUMNS = ("path", "recording", "sample_rate", "encoding", "start_s", "end_s")
_NOTHING = ("", "0", "00", "none", "na", "nan", "no", "false")
_SHORTEST_LABEL = 3
_NUMBER = re.compile(r"(?:(?<![\w.])-)?\d+(?:[.,]\d+)?(?:e[+-]?\d+)?")
_THOUSANDS = re.compile(r"(?<=\d)[,' ](?=\d{3}(?!\d))")
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_MOST_NUMBERS = 3


def _letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", text.casefold())


def role(name: str, cells: Sequence[str], labels: Sequence[str]) -> Role:
    """
    >>> [role(name, ["1", "2"], ["A", "B"]) for name in ("engine_rpm", "mic_id", "motor_fault_size", "x")]
    ['operation', 'equipment', 'harmless', 'unknown']
    """
    name = name.partition("[")[0].strip().casefold()  # less a sensor or a unit
    if name in _READING_COLUMNS:
        return "harmless"
    roles = [_ROLES[word] for word in re.findall(r"[^\W\d_]+", name) if word in _ROLES]
    # The last telling word says what it is: `fault_day` is a day, and `engine_state` a state.
    named: Role = next(
        (r for r in reversed(roles) if r != "identifier"), "identifier" if roles else "unknown"
    )
    pairs = {(_letters(cell), _letters(label)) for cell, label in set(zip(cells, labels, strict=True))}
    telling = all(len(label) >= _SHORTEST_LABEL for _, label in pairs)
    if telling and all(cell == label for cell, label in pairs):
        return "harmless"
    if named in ("operation", "equipment"):
        return named
    if telling and all(label in cell or (cell and label.startswith(cell)) for cell, label in pairs):
        return "harmless"
    # Only a fault has a size or a place, so such a column is empty or 0 for just one state.
    without = {label for cell, label in pairs if cell in _NOTHING}
    filled = {label for cell, label in pairs if cell not in _NOTHING}
    if len(without) == 1 and len(filled) > 1 and not without & filled:
        return "harmless"
    return named


def category(cell: str) -> str:
    """One spelling for cells that mean the same.

    >>> {category(cell) for cell in ("1500", "1500.0", "1,500 RPM", "1500rpm")}, category("Mic  A")
    ({'1500'}, 'mica')
    """
    text = _THOUSANDS.sub("", cell.casefold().strip())
    if re.fullmatch(rf"{_NUMBER.pattern}\s*(rpm|r/min|1/min)?", text):
        return f"{_numbers(text)[0]:.15g}"
    return "".join(text.split())


def _numbers(cell: str) -> list[float]:
    if _DATE.match(cell):
        with suppress(ValueError):
            return [date.fromisoformat(cell[:10]).toordinal()]
    return [float(text.replace(",", ".")) for text in _NUMBER.findall(_THOUSANDS.sub("", cell.casefold()))]


def amounts(cells: Sequence[str], kind: Role) -> list[Floats]:
    """The column as numbers, NaN where a cell has none: two series for `1800rpm-4000N`, none for text."""
    if kind not in ("operation", "unknown"):
        return []
    read = {cell: _numbers(cell) for cell in set(cells)}
    if kind == "unknown":  # `20 C` is an amount, but `SN20` is a name
        read = {c: found if len(found) == 1 and _NUMBER.match(c) else [] for c, found in read.items()}
    width = min(max(map(len, read.values())), _MOST_NUMBERS)
    series = list(np.array([(read[cell] + [np.nan] * width)[:width] for cell in cells]).T)
    if all(_DATE.match(cell) for cell in read if cell):
        return [days - np.nanmin(days) for days in series]
    return series
