"""What the detector knows of each window: its spectrum, its level, its speed and its pattern over a cycle."""

from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
import scipy  # its subpackages load on first use
from numpy.typing import NDArray

from enginediag.arrays import Columns, Mask, Singles
from enginediag.features import spectrum
from enginediag.features.base import Feature, Learned, Needs
from enginediag.settings.project import Config
from enginediag.signals.cycles import Excerpt, Spans, cycle_spans
from enginediag.signals.envelopes import without_path
from enginediag.signals.speed import Speed
from enginediag.signals.take import Take
from enginediag.signals.windows import Batch

CYCLE_BANDS = 8
HARMONICS = 24
_EDGES = np.geomspace(
    0.02, 0.44, CYCLE_BANDS + 1
)  # in cycles per sample. Lower bands ring into the next firing
ANGLES = 72
BLOW_BANDS = 4
BLOW_HARMONICS = 96  # a shift of two crank degrees turns the highest by a quarter
BLOW_EDGES = _EDGES[:: CYCLE_BANDS // BLOW_BANDS]
SILENT_DB = -300.0
_REVOLUTIONS = 4  # at least, so that a window's pattern is nearly all its own
_PARTS = 5  # of a window, to find its quietest

# Columns of a row. Those of `features.spectrum` come first.
SPECTRUM = slice(0, spectrum.WIDTH)
COUPLING = slice(spectrum.COUPLING.start, SPECTRUM.stop - 1)
TONALITY = SPECTRUM.stop - 1
LEVEL, DIP, RPM = range(SPECTRUM.stop, SPECTRUM.stop + 3)
PATTERN = slice(RPM + 1, RPM + 1 + 2 * CYCLE_BANDS * HARMONICS)  # real and imaginary parts in turn
UNEVENNESS = slice(PATTERN.stop, PATTERN.stop + CYCLE_BANDS)
BLOWS = slice(UNEVENNESS.stop, UNEVENNESS.stop + 2 * BLOW_BANDS * BLOW_HARMONICS)
WIDTH = BLOWS.stop


class Vitals(Feature):
    """No pipeline's feature. It shares the spectrum's windows."""

    shape, section = "flat", "spectrum"
    needs = Needs(extract=("machine", "speed"))
    uses_speed = True
    seconds = 0.3

    def followed(self, speed: Speed, take: Take, config: Config) -> Speed:
        # With no hint, a revolution stands for the signal's own period, which a pattern must span once.
        return speed if is_hinted(take, config) else replace(speed, rpm=2 * speed.rpm)

    def extract(self, batch: Batch, config: Config, choice: Learned | None) -> Columns:
        return {"features": vitals(batch, config.machine.strokes)}

    def names(self, config: Config, selection: Learned | None, sample_rate: float) -> list[str]:
        def lines(kind: str, bands: int, harmonics: int) -> list[str]:
            places = product(range(1, bands + 1), range(1, harmonics + 1), ("real", "imaginary"))
            return [f"{kind}_{band}_harmonic_{harmonic}_{part}" for band, harmonic, part in places]

        return [
            *spectrum.Spectrum().names(config, None, sample_rate),
            *("level", "dip", "rpm"),
            *lines("band", CYCLE_BANDS, HARMONICS),
            *(f"band_{band}_unevenness" for band in range(1, CYCLE_BANDS + 1)),
            *lines("blows", BLOW_BANDS, BLOW_HARMONICS),
        ]


def is_hinted(take: Take, config: Config) -> bool:
    """Whether anything tells what a revolution is, so that a speed may be stated in rpm."""
    return bool(config.machine.strokes or take.speed or take.nominal_rpm)


def cycle_strokes(strokes: int | None) -> int:
    """A machine of unstated kind may be a four-stroke, and two turns of any other hold its cycle too."""
    return strokes or 4


def vitals(batch: Batch, strokes: int | None) -> Singles:
    """A row a window.

    `LEVEL` is the RMS in dB, and `DIP` that of the window's quietest fifth. `PATTERN` is how deeply each
    band swells at each harmonic of the cycle, and `UNEVENNESS` how much that differs between cycles.
    `BLOWS` is a finer pattern of when blows fall and how hard, which echoes and faint noise leave as it is.
    Without a speed all three are 0, and `RPM` is NaN.
    """
    windows, length, rate, speed = batch.windows, batch.spans.length, batch.sample_rate, batch.speed
    rows = np.zeros((len(windows), WIDTH), np.float32)
    rows[:, SPECTRUM] = spectrum.spectrum_features(windows, rate)
    parts = windows[:, : length // _PARTS * _PARTS].reshape(len(windows), _PARTS, -1)
    power = np.einsum("wps,wps->wp", parts, parts) / parts.shape[2] + 10 ** (SILENT_DB / 10)
    rows[:, LEVEL], rows[:, DIP] = 10 * np.log10([power.mean(axis=1), power.min(axis=1)])
    rows[:, RPM] = np.nan
    if speed is not None and len(speed.time_s):
        samples, centres_s = batch.signal.samples, (batch.spans.numbers + 0.5) * length / rate
        rpm = np.interp(centres_s, speed.time_s, speed.rpm)
        rows[:, RPM] = np.where(rpm > 0, rpm, np.nan)
        for spans in cycle_spans(
            speed,
            centres_s,
            length / rate,
            len(samples),
            rate,
            strokes=cycle_strokes(strokes),
            revolutions=_REVOLUTIONS,
        ):
            excerpt = Excerpt.of(samples, rate, spans)
            swells = _swells(excerpt, spans)
            lines = scipy.fft.rfft(swells / swells.mean(axis=(2, 3), keepdims=True), norm="forward")[
                ..., 1 : HARMONICS + 1
            ]
            rows[spans.rows, PATTERN] = (
                lines.mean(axis=2).astype(np.complex64).reshape(len(lines), -1).view(np.float32)
            )
            rows[spans.rows, UNEVENNESS] = np.sqrt(lines.var(axis=2, ddof=1).mean(axis=2))
            rows[spans.rows, BLOWS] = _blows(excerpt, spans)
    return rows


def _swells(excerpt: Excerpt, spans: Spans) -> Singles:
    """(spans, bands, cycles, angles): the fourth root of power, which gives a cycle's quiet parts a say."""

    def roots(traces: Singles) -> Singles:
        return np.sqrt(np.sqrt(traces[1:].clip(0)))

    return excerpt.by_angle(spans, _EDGES, ANGLES, points_an_angle=1, shaped=roots) + 1e-6


def _blows(excerpt: Excerpt, spans: Spans) -> Singles:
    """Powers add, so steady noise changes only their mean. That is left out, as is each band's gain."""
    power = excerpt.by_angle(
        spans,
        BLOW_EDGES,
        3 * BLOW_HARMONICS,
        without_path,
        points_an_angle=1,
        shaped=lambda traces: traces[1:],
    )
    lines = scipy.fft.rfft(power.mean(axis=2))[..., 1 : BLOW_HARMONICS + 1]
    lines /= np.linalg.norm(lines, axis=2, keepdims=True) + 1e-30
    return lines.reshape(len(lines), -1).view(np.float32)


def without_speed(rows: NDArray[Any]) -> NDArray[Any]:
    rows = rows.copy()
    rows[..., RPM], rows[..., PATTERN.start :] = np.nan, 0
    return rows


def has_cycles(rows: NDArray[Any]) -> Mask:
    return np.asarray(rows[..., UNEVENNESS].any(axis=-1))
