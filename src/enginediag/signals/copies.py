"""Disturbed copies of a few windows from the middle of a take."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

import numpy as np

from enginediag.signals.disturbances import TESTS, Disturbance, for_training
from enginediag.signals.speed import Speed
from enginediag.signals.tacho import ReferencedSpeed
from enginediag.signals.take import Signal, Take
from enginediag.signals.windows import Spans

Purpose = Literal["training", "tests"]


def middle(spans: Spans, count: int) -> Spans:
    """`count` consecutive windows from the middle, less silent ones. The ends may hold a start or a stop."""
    first = spans.numbers[max(len(spans.numbers) - count, 0) // 2]
    return replace(spans, numbers=spans.numbers[(spans.numbers >= first) & (spans.numbers < first + count)])


def copies(
    take: Take, sensor: str, spans: Spans, purpose: Purpose, seed: int
) -> Iterator[tuple[Disturbance, Take]]:
    """Each copy starts at the first of the `spans` and ends with the last.

    The draws follow from the signal's content, so every pipeline meets the same ones. The first copy for
    training is undisturbed, and the others share the speed that is tracked in it.
    """
    signal = take.signals[sensor]
    first, last = spans.numbers[0] * spans.length, (spans.numbers[-1] + 1) * spans.length
    samples, rate = np.asarray(signal.samples[first:last]), signal.sample_rate
    speed = take.speed and _from(take.speed, first / rate)
    rng = np.random.default_rng([seed, purpose == "tests", signal.outline.seed])
    drawn = (
        [draw(rng) for draw in TESTS.values()] if purpose == "tests" else [Disturbance(), *for_training(rng)]
    )
    tracked: dict[str, Speed] = {}
    for disturbance in drawn:
        outline = replace(signal.outline, n_samples=len(samples), silences=[])
        copy = Take({sensor: Signal(disturbance(samples, rate, rng), outline)}, speed, take.nominal_rpm)
        copy.tracked.update(tracked)
        yield disturbance, copy
        tracked = copy.tracked if purpose == "training" else {}


def _from(speed: Speed, start_s: float) -> Speed:
    later = replace(speed, time_s=speed.time_s - start_s)
    return (
        replace(later, cycle_starts_s=later.cycle_starts_s - start_s)
        if isinstance(later, ReferencedSpeed)
        else later
    )
