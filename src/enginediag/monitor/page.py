"""The monitoring page: level, novelty and verdicts over time, and the first alarm that lasts."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import ConciseDateFormatter, date2num
from matplotlib.ticker import FormatStrFormatter, LogLocator, MaxNLocator, NullFormatter

from enginediag.arrays import Floats, Mask
from enginediag.grouping import runs
from enginediag.monitor.log import Reading, Version
from enginediag.report.album import COLOURS, GREY, Album, short
from enginediag.report.embedding import embedded_figures
from enginediag.report.html import render
from enginediag.report.tables import Table

LASTING = 3  # verdicts in a row
LATEST = 20
BAD_FILE = "bad file"
_PLACES = 500  # along the time axis, which keeps the page small however long the log
_HEALTHY, _ALARM = COLOURS[0], COLOURS[1]
Rows = Sequence[tuple[Version, Reading]]


def lasting_alarms(healthy: Sequence[bool]) -> list[range]:
    """
    >>> lasting_alarms([True, False, True, False, False, False, False, True])
    [range(3, 7)]
    """
    alarms = runs(np.logical_not(healthy))
    return [range(run.start, run.stop) for run in alarms if run.stop - run.start >= LASTING]


def _when(moment: datetime) -> str:
    return f"{moment.astimezone():%Y-%m-%d %H:%M:%S}"


def write_page(
    path: Path, folder: Path, readings: Mapping[Version, Reading], card: Mapping[str, Any]
) -> None:
    rows = sorted(readings.items(), key=lambda row: row[0])
    judged = [row for row in rows if row[1].diagnosis]
    alarms = lasting_alarms([reading.healthy for _, reading in judged])
    first = judged[alarms[0].start][0] if alarms else None
    page = render(
        "monitor.html.j2",
        folder=folder,
        card=card,
        now=_when(datetime.now()),
        lasting=LASTING,
        total=len(rows),
        judged=len(judged),
        unhealthy=sum(not reading.healthy for _, reading in judged),
        latest=judged[-1][1] if judged else None,
        alarm=first and {"when": _when(first.modified), "file": first.recording, "reading": readings[first]},
        alarms=alarms,
        figures=embedded_figures(lambda album: _draw(album, rows, first), card["simulated"])
        if judged
        else [],
        table=_latest(rows),
    )
    path = path.resolve()
    draft = path.with_name(f".{path.name}.draft")  # so that a browser never gets half a page
    draft.write_text(page, encoding="utf-8", errors="backslashreplace")
    draft.replace(path)


def _latest(rows: Rows) -> Table:
    shown = rows[: -LATEST - 1 : -1]
    cells = [
        [
            *(_when(version.modified), version.recording, own.diagnosis or BAD_FILE),
            *([f"{own.rms:.3g}", f"{own.novelty:.2f}"] if own.diagnosis else ["", ""]),
            "" if own.healthy else own.remark,
        ]
        for version, own in shown
    ]
    return Table(
        "Newest first. Verdicts that are not healthy are marked.",
        ["Written", "Recording", "Verdict", "RMS", "Novelty", "Why"],
        cells,
        {(place, 2) for place, (_, own) in enumerate(shown) if not own.healthy},
        words=frozenset({0, 1, 2, 5}),
    )


def _draw(album: Album, rows: Rows, alarm: Version | None) -> None:
    days = date2num([version.modified.astimezone().replace(tzinfo=None) for version, _ in rows])
    # Files that were copied in together all have the time of the copy.
    is_timed = len(rows) > 1 and np.median(np.diff(days)) * 86400 >= 0.5
    x = days if is_timed else np.arange(1.0, len(rows) + 1)
    states = np.array([own.diagnosis or BAD_FILE for _, own in rows])
    healthy = np.array([own.healthy for _, own in rows])
    lanes = sorted(
        dict.fromkeys(states), key=lambda state: (state == BAD_FILE, not healthy[states == state].any())
    )
    caption = (
        "A point a file, blue where healthy. Novelty above the dashed line is unlike the training takes."
        + " The upright line marks the first alarm that lasts." * bool(alarm)
    )
    lanes_in = 0.2 + 0.17 * len(lanes)
    with album.figure("trend", "Trend", caption, 3.4 + lanes_in) as figure:
        level, novelty, verdicts = figure.subplots(3, sharex=True, height_ratios=[1.4, 1.4, lanes_in])
        _trend(level, x, np.array([own.rms for _, own in rows]), healthy, "Level (RMS)")
        _trend(novelty, x, np.array([own.novelty for _, own in rows]), healthy, "Novelty", limit=1)
        for lane, state in enumerate(lanes):
            own = np.flatnonzero(states == state)
            own = own[np.unique(_places(x)[own], return_index=True)[1]]
            colour = GREY if state == BAD_FILE else _HEALTHY if healthy[own].all() else _ALARM
            verdicts.plot(x[own], np.full(len(own), lane), "|", ms=7, mew=1.5, color=colour)
        verdicts.set_yticks(range(len(lanes)), [*map(short, lanes)])
        verdicts.set(
            ylim=(-0.6, len(lanes) - 0.4), xlabel="Written" if is_timed else "File, in the order written"
        )
        if is_timed:
            verdicts.xaxis_date()
            verdicts.xaxis.set_major_formatter(ConciseDateFormatter(verdicts.xaxis.get_major_locator()))
        else:
            verdicts.xaxis.set_major_locator(MaxNLocator(integer=True))
        if alarm:
            for axes in (level, novelty, verdicts):
                axes.axvline(x[[version for version, _ in rows].index(alarm)], color=_ALARM, linewidth=1)


def _places(x: Floats) -> Floats:
    return np.rint((x - x.min()) / (np.ptp(x) or 1) * _PLACES)


def _trend(axes: Axes, x: Floats, y: Floats, healthy: Mask, title: str, limit: float = 0) -> None:
    """Where several files fall on one place of the time axis, only the highest value is drawn."""
    known = np.flatnonzero(np.isfinite(y) & (y > 0))
    by_height = known[np.argsort(-y[known])]
    shown = by_height[np.unique(_places(x)[by_height], return_index=True)[1]]
    axes.plot(x[shown], y[shown], color=GREY)
    for own, colour in ((shown[healthy[shown]], _HEALTHY), (shown[~healthy[shown]], _ALARM)):
        axes.plot(x[own], y[own], "o", ms=2.5, color=colour)
    axes.set_ylabel(title)
    if limit:
        axes.axhline(limit, color="black", linestyle="--")
    if len(shown) and (ratio := y[shown].max() / y[shown].min()) > 8:  # or a failure would flatten its onset
        axes.set_yscale("log")
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if ratio < 300 else (1,)))
        axes.yaxis.set(major_formatter=FormatStrFormatter("%g"), minor_formatter=NullFormatter())
    else:
        axes.set_ylim(0, 1.1 * max(y[shown].max(initial=0), limit) or 1)
