import numpy as np
import pytest
import soxr
from scipy import linalg, signal

from enginediag.errors import InputError
from enginediag.features import spectrum
from enginediag.features.spectrum import (
    COUPLING,
    FLOOR,
    LEVELS,
    TONALITY,
    band_edges,
    spectrum_features,
    without_tilt,
)

RATE = 20_000


def novelty_features(windows, rate):
    return without_tilt(spectrum_features(windows, rate))


both = pytest.mark.parametrize("extract", [spectrum_features, novelty_features])


def noise(count=2, length=10_000):
    return np.random.default_rng(0).normal(size=(count, length))


def tone(hz, length=10_000):
    return np.sin(2 * np.pi * hz * np.arange(length) / RATE)


def test_levels_and_floor_match_scipys_periodogram():
    x = signal.lfilter([1], [1, -0.8], noise(1, 9973))
    hz, power = signal.periodogram(x[0], RATE, signal.windows.tukey(9973, 0.25), detrend=False)

    def in_bands(values, edges):
        return np.array(
            [values[(hz >= edges[i]) & (hz < edges[i + 1])].mean() for i in range(len(edges) - 1)]
        )

    levels = 10 * np.log10(in_bands(power, band_edges(RATE)))
    floor = in_bands(10 * np.log10(power), np.linspace(10, 8800, 257))
    row = spectrum_features(x, RATE)[0]
    np.testing.assert_allclose(row[LEVELS], levels - levels.mean(), atol=1e-3)
    np.testing.assert_allclose(row[FLOOR], floor - floor.mean(), atol=1e-3)


def test_coupling_matches_a_naive_twin():
    x = noise(1) * (1.2 + tone(30))
    power = (
        signal.spectrogram(x[0], window=np.hanning(256), noverlap=128, detrend=False, mode="magnitude")[2]
        ** 2
    )
    bands = np.array([part.sum(axis=0) for part in np.split(power, spectrum._ENVELOPE_BINS)[1:-1]])
    covariance = np.cov(np.sqrt(bands / bands.mean(axis=1, keepdims=True)), bias=True)
    expected = linalg.logm(covariance + 1e-4 * np.eye(24))[np.triu_indices(24)]
    np.testing.assert_allclose(spectrum_features(x, RATE)[0, COUPLING], expected, atol=1e-3)


def test_a_tone_lifts_its_band_and_the_tonality_but_hardly_the_floor():
    plain, tonal = (spectrum_features(noise(20) + size * tone(3000), RATE).mean(axis=0) for size in (0, 2))
    band = (tonal - plain)[LEVELS].argmax()
    assert band_edges(RATE)[band] < 3000 < band_edges(RATE)[band + 1]
    assert abs(plain[TONALITY]) < 0.05 and tonal[TONALITY] > 0.5
    assert np.median(np.abs(tonal - plain)[FLOOR]) < 0.1


def test_novelty_features_drop_the_tilt_and_keep_a_resonance():
    tilted = signal.lfilter([1], [1, -0.3], noise(40))
    ringing = tilted + 3 * signal.lfilter(*signal.iirpeak(5000, 40, fs=RATE), tilted)
    assert np.ptp(spectrum_features(tilted, RATE)[:, FLOOR].mean(axis=0)) > 5
    assert np.abs(novelty_features(tilted, RATE)[:, FLOOR].mean(axis=0)).max() < 1
    assert novelty_features(ringing, RATE)[:, FLOOR].mean(axis=0).max() > 8


@both
@pytest.mark.parametrize("gain", [1e-200, 0.3, -1, 1e200])
def test_gain_changes_nothing(extract, gain):
    np.testing.assert_allclose(extract(gain * noise(), RATE), extract(noise(), RATE), atol=1e-3)


@both
def test_a_row_depends_on_its_own_window_only(extract):
    x = noise(40) * np.geomspace(1e-6, 1e6, 40)[:, None]
    np.testing.assert_array_equal(extract(x, RATE)[[0, 39]], [extract(x[[i]], RATE)[0] for i in (0, 39)])


@both
@pytest.mark.parametrize("length", [256, 257, 441, 9973, 10_010, 300_000])
def test_any_length_gives_the_same_finite_columns(extract, length):
    x = np.vstack([noise(1, length), np.zeros(length), np.eye(1, length, length // 2), tone(1000, length)])
    rows = extract(x, RATE)
    assert rows.shape == (4, 589) and rows.dtype == np.float32 and np.isfinite(rows).all()
    assert extract(x[:0], RATE).shape == (0, 589)


def test_resampling_leaves_the_features_alone():
    x = noise(1, 30_000)[0]
    resampled = soxr.resample(soxr.resample(x, RATE, 48_000), 48_000, RATE)
    before, after = novelty_features(np.stack([x, resampled])[:, 10_000:20_000], RATE)
    np.testing.assert_allclose(after, before, atol=0.05)


@pytest.mark.parametrize(
    ("x", "message"),
    [(noise(1, 200), "window_s to 0.013"), (noise()[0], "one window a row"), (noise() * np.nan, "NaN")],
)
def test_bad_windows_are_refused(x, message):
    with pytest.raises(InputError, match=message):
        spectrum_features(x, RATE)
