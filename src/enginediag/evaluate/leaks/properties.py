"""What a file says about how it was recorded. Loudness is left out: it is a real symptom."""

from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from enginediag.arrays import Floats
from enginediag.evaluate.leaks.spectra import centred, mean_power
from enginediag.io.quality import quality
from enginediag.io.recording import Recording

RATE = "the recorded rate"
FORMAT = "the file format"
SAMPLE_FORMAT = "the sample format"
STEP = "the step between sample values"
BANDWIDTH = "the bandwidth"
LENGTH = "the length"
CLIPPING = "the clipped share"
SILENCE = "the share of digital silence"

MOST_SAMPLES = 1 << 16
NEGLIGIBLE_SHARE = 0.001
COARSE_LEVELS = 260
# Binary and decimal steps, coarsest first. Anything finer is far below a sensor's noise.
STEPS = sorted({*(2.0**-bits for bits in range(21)), *(10.0**-digits for digits in range(7))}, reverse=True)
FRAME = 512
TONE_BINS = 7
CLIFF_DB = 30.0
CLIFF_WIDTH = 1.6  # as a ratio of frequencies


def file_properties(recording: Recording, path: str | Path) -> dict[str, str | float]:
    """By the names that a report can use in a sentence."""
    measured = quality(recording)
    skipped = max(0, len(recording.samples) - MOST_SAMPLES) // 2
    middle = recording.samples[skipped : skipped + MOST_SAMPLES]
    shares = {CLIPPING: measured["clipped_share"], SILENCE: measured["silent_s"] / measured["duration_s"]}
    return {
        RATE: float(recording.sample_rate),
        FORMAT: Path(path).suffix.lower().removeprefix("."),
        SAMPLE_FORMAT: recording.encoding_format,
        STEP: value_step(middle),
        BANDWIDTH: bandwidth(middle) * recording.sample_rate,
        LENGTH: measured["duration_s"],
        **{name: share if share > NEGLIGIBLE_SHARE else 0.0 for name, share in shares.items()},
    }


def value_step(samples: Floats) -> float:
    """The step that the samples were rounded to, or 0. Unlike the bits in use, it does not follow loudness.

    >>> x = np.random.default_rng(0).normal(size=5000)
    >>> value_step(x), value_step(x.round(3)), value_step(np.rint(x * 2**13) / 2**15) == 2**-15
    (0.0, 0.001, True)
    """
    values = np.unique(samples)
    gaps = np.diff(values)
    if not len(gaps):
        return 0.0
    least = float(gaps.min())
    coarse = [least] * bool(values[-1] - values[0] <= COARSE_LEVELS * least)
    gaps = gaps[:: len(gaps) // FRAME + 1]
    for step in (*coarse, *(step for step in STEPS if step < 1.01 * least)):
        counts = gaps / step
        if abs(counts - np.rint(counts)).max() < 0.02:
            # Floating point has its finest step only near zero, and there it follows loudness.
            return step if np.mean(np.rint(counts) % 2) > 0.25 else 0.0
    return 0.0


def bandwidth(samples: Floats) -> float:
    """In cycles a sample: where the spectrum falls off a cliff, as after a low-pass or upsampling."""
    levels = 10 * np.log10(mean_power(centred(samples), min(FRAME, len(samples)), FRAME) + 1e-20)
    # A running median leaves out tones, which have cliffs of their own.
    levels = np.sort(sliding_window_view(np.pad(levels, TONE_BINS, "edge"), 2 * TONE_BINS + 1))[:, TONE_BINS]
    ceiling = np.maximum.accumulate(levels[::-1])[::-1]
    bins = np.arange(FRAME // 32, int(0.45 * FRAME))
    drops = ceiling[bins] - ceiling[np.minimum(bins * CLIFF_WIDTH, 0.48 * FRAME).astype(int)]
    if drops.max() < CLIFF_DB:
        return 0.5
    halfway = ceiling[bins[drops.argmax()]] - drops.max() / 2
    return float(np.argmax(ceiling < halfway) / FRAME)
