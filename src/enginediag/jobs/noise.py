"""Tests a fold's model on its held-out windows with white noise added."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from enginediag.models.pipeline import Pipeline
from enginediag.signals.take import Batch, Take


def with_noise(batch: Batch, snr_db: float, seed: int) -> Batch:
    """Each window's noise follows from its id, so every pipeline of that window length meets the same."""
    length = batch.windows.shape[1]
    noise = np.array([np.random.default_rng([seed, window]).standard_normal(length) for window in batch.ids])
    noise -= noise.mean(axis=1, keepdims=True)
    gain = batch.windows.std(axis=1) / noise.std(axis=1) * 10 ** (-snr_db / 20)
    return replace(batch, windows=batch.windows + gain[:, None] * noise)


def add_noise(
    output: Path, fit: str, takes: list[str], places: list[list[int]], snrs_db: list[float], seed: int
) -> None:
    """`places` gives the held-out windows of each take, counted among its sounding ones."""
    pipeline = Pipeline.load(Path(fit, "model"))
    window_s = pipeline.recipe.window_s

    def batches(snr_db: float) -> Iterator[Batch]:
        logging.info("testing at %g dB", snr_db)
        for path, held_out in zip(takes, places, strict=True):
            take = Take.load(path)
            for batch in take.batches(window_s, take.outline.sounding_windows(window_s)[held_out]):
                yield with_noise(batch, snr_db, seed)

    np.savez(
        output, allow_pickle=False, **{str(snr): pipeline.probabilities(batches(snr)) for snr in snrs_db}
    )
