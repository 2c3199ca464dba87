"""A recording's verdicts over time, as shapes for the page. Their size does not grow with its length."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

MOST_BARS = 100
MOST_LANES = 4
LOWEST_TOP = 2.0


@dataclass(frozen=True)
class Lane:
    name: str
    path: str  # SVG, in a box 1000 wide and 100 high
    threshold: float | None = None  # its height in that box


@dataclass(frozen=True)
class Timeline:
    start_s: float
    end_s: float
    verdicts: list[tuple[dict[str, Any], list[Lane]]]
    novelty: Lane
    first: dict[str, Any]  # the verdict whose novelty and evidence are shown


def _bars(starts_s: list[float], window_s: float, heights: NDArray[Any], span: tuple[float, float]) -> str:
    """A bar a window, or the mean of a run of windows. Heights run from 0 to 1."""
    scale, shapes = 1000 / (span[1] - span[0]), []
    for run in np.array_split(np.arange(len(starts_s)), min(MOST_BARS, len(starts_s))):
        left, right = ((at - span[0]) * scale for at in (starts_s[run[0]], starts_s[run[-1]] + window_s))
        if height := heights[run].mean():
            shapes.append(f"M{left:.0f} 100v-{100 * height:.0f}H{right:.0f}V100z")
    return "".join(shapes)


def timeline(verdicts: list[dict[str, Any]], windows_s: dict[str, float], best: str = "") -> Timeline:
    """`verdicts` are one recording's. `windows_s` has each pipeline's window, and that of `novelty`."""
    first = next((verdict for verdict in verdicts if verdict["pipeline"] == best), verdicts[0])
    shared = first["timeline"]
    tracks = [(verdict["timeline"]["start_s"], windows_s[verdict["pipeline"]]) for verdict in verdicts]
    novelty_track = (shared["novelty_start_s"], windows_s["novelty"])
    span = (
        min(starts[0] for starts, _ in [*tracks, novelty_track]),
        max(starts[-1] + window_s for starts, window_s in [*tracks, novelty_track]),
    )
    drawn = []
    for verdict, track in zip(verdicts, tracks, strict=True):
        votes = np.array(verdict["timeline"]["state"])
        states, counts = np.unique(votes, return_counts=True)
        commonest = states[np.argsort(-counts, kind="stable")]
        picks = [(str(state), votes == state) for state in commonest[:MOST_LANES]]
        if len(rest := commonest[MOST_LANES:]):
            picks.append((f"({len(rest)} more)", np.isin(votes, rest)))
        lanes = [Lane(name, _bars(*track, picked, span)) for name, picked in picks]
        drawn.append((verdict, lanes if len(verdict["probabilities"]) > 1 else []))
    scores = np.array(shared["novelty"])
    top = max(LOWEST_TOP, scores.max())
    lane = Lane(f"0 to {top:.3g}", _bars(*novelty_track, scores / top, span), round(100 - 100 / top, 1))
    return Timeline(*span, drawn, lane, first)
