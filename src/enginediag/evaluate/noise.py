"""Tests a fold's pipeline on its held-out windows with white noise added."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from enginediag.arrays import Floats
from enginediag.evaluate.fitting import Fit, for_all_states
from enginediag.evaluate.folds import Folds
from enginediag.evaluate.trials import Member
from enginediag.signals.take import Signal, Take
from enginediag.signals.windows import Batch, Spans


def with_noise(signal: Signal, spans: Spans, snr_db: float, seed: int) -> Signal:
    """Each window's noise follows from its id, so every pipeline of that window length meets the same."""
    samples = np.array(signal.samples)
    windows = samples[: len(samples) // spans.length * spans.length].reshape(-1, spans.length)
    for number, window_id in zip(spans.numbers, Batch(signal, spans).ids, strict=True):
        noise = np.random.default_rng([seed, window_id]).standard_normal(spans.length)
        windows[number] += noise * windows[number].std() / noise.std() * 10 ** (-snr_db / 20)
    return replace(signal, samples=samples)


def noisy_probabilities(member: Member, folds: Folds, fold: str, fit: Fit, takes: Sequence[Take]) -> Floats:
    """(ratios, held-out windows, states), for the ratios of `study.snr_db`."""
    data, test, sensor, config = folds.data, folds.all[fold].test, member.sensor, member.config
    probabilities = np.full((len(config.study.snr_db), len(test), len(data.states)), np.nan)
    if not (pipeline := fit.pipeline):
        return probabilities
    for recording, own in data.by_recording(test):
        take = takes[recording]
        spans = pipeline.recipe.cut(take, sensor)
        held_out = replace(spans, numbers=data.number[test[own]])
        for place, snr_db in enumerate(config.study.snr_db):
            noisy = replace(
                take, signals={sensor: with_noise(take.signals[sensor], spans, snr_db, config.seed)}
            )
            found = pipeline.probabilities(noisy, sensor, held_out)
            probabilities[place, own] = for_all_states(found, pipeline.states, data.states)
    return probabilities
