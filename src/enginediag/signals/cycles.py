"""Spans of whole cycles about given times, and a signal against their angles."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from enginediag.arrays import Floats, Indices, Singles
from enginediag.signals.angle import Run, runs_of
from enginediag.signals.envelopes import Filter, Transformed, means_between
from enginediag.signals.speed import CUT_S, Speed, revolutions_per_cycle
from enginediag.signals.tacho import ReferencedSpeed

_USUAL_REVOLUTIONS = 16  # enough to tell a bearing's lines from whole orders, and to average over firings
_FEWEST_CYCLES = 2
_FEWEST_SAMPLES = 4  # in a revolution
_BATCH_S = 10.0
_BESIDE_A_CUT = 0.25  # cycles that are left out, as its place is known no better
_MARGIN_S = 0.05  # about the spans, for the filters to settle


@dataclass(frozen=True)
class Spans:
    """Spans of equally many cycles, close together in one run."""

    rows: Indices  # which of the centres they belong to
    cycles: int
    run: Run
    first_revolutions: Floats
    revolutions_per_cycle: int

    def times_s(self, per_cycle: int = 1) -> Floats:
        """(spans, cycles * per_cycle + 1): even steps of angle, from each span's start to its end."""
        steps = np.arange(self.cycles * per_cycle + 1) * self.revolutions_per_cycle / per_cycle
        return self.run.time_at(self.first_revolutions[:, None] + steps)


@dataclass(frozen=True)
class Excerpt:
    """The part of a signal that some spans cover."""

    transformed: Transformed
    start_s: float

    @classmethod
    def of(cls, samples: Floats, sample_rate: float, spans: Spans) -> Self:
        times = spans.times_s()
        first = max(int((times.min() - _MARGIN_S) * sample_rate), 0)
        part = np.asarray(samples[first : int((times.max() + _MARGIN_S) * sample_rate) + 1], float)
        return cls(Transformed.of(part, sample_rate), first / sample_rate)

    def by_angle(
        self,
        spans: Spans,
        edges: Floats,
        angles: int,
        through: Filter | None = None,
        *,
        points_an_angle: float = 1.5,
        shaped: Callable[[Singles], Singles] = np.asarray,
    ) -> Singles:
        """The `shaped` traces as (spans, traces, cycles, angles). `edges` are in cycles per sample."""
        times, edges_hz = spans.times_s(angles), edges * self.transformed.sample_rate
        traces, rate = self.transformed.traces(edges_hz, points_an_angle / np.diff(times).mean(), through)
        folded = means_between(shaped(traces), (times - self.start_s) * rate)
        return folded.reshape(len(folded), len(times), spans.cycles, angles).swapaxes(0, 1)


def cycle_spans(
    speed: Speed,
    centres_s: Floats,
    window_s: float,
    n_samples: int,
    sample_rate: float,
    *,
    strokes: int | None,
    revolutions: int = _USUAL_REVOLUTIONS,
) -> Iterator[Spans]:
    """About each centre, the whole cycles that fill a window, or a few more where those are too few.

    A span moves inward at the ends of a run, and is cut to a run that is shorter. With a reference it starts
    at cylinder 1's firing. A centre has no span where the speed is not known, or not for two cycles.

    >>> speed = Speed(np.array([0.0, 2.0]), np.array([1200.0, 1200.0]))
    >>> (spans,) = cycle_spans(speed, np.array([0.1, 1.0]), 0.5, 2000, 1000, strokes=4)
    >>> spans.cycles, spans.times_s()[:, [0, -1]].round(3).tolist()
    (8, [[0.0, 0.8], [0.6, 1.4]])
    """
    if not len(speed.time_s):
        return
    turns = revolutions_per_cycle(strokes)
    waiting = np.interp(centres_s, speed.time_s, speed.rpm) < 60 * sample_rate / _FEWEST_SAMPLES
    runs = runs_of(speed, n_samples / sample_rate)
    gaps_s = np.r_[np.inf, [after.time_s[0] - run.time_s[-1] for run, after in pairwise(runs)], np.inf]
    for run, (before_s, after_s) in zip(runs, pairwise(gaps_s), strict=False):
        start = _BESIDE_A_CUT * (before_s < CUT_S)
        end = run.revolutions[-1] / turns - _BESIDE_A_CUT * (after_s < CUT_S)
        available = int(end - start + 1e-6)
        cycle_s = turns / np.interp(centres_s, run.time_s, run.rev_per_s)
        # A run starts at its first pulse or mark, up to a cycle after the machine was seen to turn.
        inside = waiting & (centres_s > run.time_s[0] - cycle_s)
        inside &= centres_s < run.time_s[-1] + np.minimum(cycle_s, after_s)
        if available < _FEWEST_CYCLES or not inside.any():
            continue
        waiting &= ~inside
        # One count for a steady speed, even where that lies between two.
        filling, usual = window_s / cycle_s, np.median(window_s / cycle_s[inside])
        counts = np.rint(np.where(np.abs(filling - usual) < 0.25, usual, filling))
        counts = np.minimum(np.maximum(counts, revolutions // turns), available)
        firsts = np.interp(centres_s, run.time_s, run.revolutions) / turns - counts / 2
        if isinstance(speed, ReferencedSpeed):
            firsts = np.rint(firsts).clip(0, available - counts)
        else:
            firsts = firsts.clip(start, np.maximum(end - counts, start))
        batches = np.stack([centres_s // _BATCH_S, counts], axis=1)
        for batch in np.unique(batches[inside], axis=0):
            rows = np.flatnonzero(inside & (batches == batch).all(axis=1))
            yield Spans(rows, int(batch[1]), run, turns * firsts[rows], turns)
