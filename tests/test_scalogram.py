import numpy as np
import pytest
import soundfile
import ssqueezepy

from enginediag.errors import InputError
from enginediag.features.scalogram.morse import SIZE, morse_magnitudes, row_frequencies, scalogram

PEAKS = 0.45 * 2 ** (-np.arange(86) / 10)
NOISE = np.random.default_rng(0).standard_normal(25013)


def column_rms(transform):
    """The root of the mean power in each column, sharing the samples that lie on a boundary."""
    n = transform.shape[1]
    totals = np.pad(np.cumsum(np.abs(transform).astype(float) ** 2, axis=1), ((0, 0), (1, 0)))
    at_edges = [np.interp(np.linspace(0, n, SIZE + 1), np.arange(n + 1), row) for row in totals]
    return np.sqrt(np.diff(at_edges) * SIZE / n)


def naive_magnitudes(x, gamma=3, time_bandwidth=60):
    beta, n = time_bandwidth / gamma, len(x)
    ratio = np.arange(n) / (2 * n) / PEAKS[:, None]
    filters = 2 * ratio**beta * np.exp(beta / gamma * (1 - ratio**gamma))
    return column_rms(np.fft.ifft(np.fft.fft(np.concatenate([x, x[::-1]]))[:n] * filters, 2 * n)[:, :n])


def worst_error(found, expected):
    return np.max(np.linalg.norm(found - expected, axis=1) / np.linalg.norm(expected, axis=1))


@pytest.mark.parametrize("n", [1009, 5000, 25013])
@pytest.mark.parametrize("wavelet", [{}, {"gamma": 2, "time_bandwidth": 20}])
def test_matches_the_full_transform(n, wavelet):
    x = NOISE[:n]
    assert worst_error(morse_magnitudes(x, **wavelet), naive_magnitudes(x, **wavelet)) < 0.01


@pytest.mark.parametrize("source", ["noise", "engine"])
def test_matches_ssqueezepy_away_from_the_edges(source, request):
    x = NOISE[:10000]
    if source == "engine":
        x = soundfile.read(request.getfixturevalue("shared") / "data/engine/rich_2000rpm.wav", frames=10000)[
            0
        ]
    wavelet = ssqueezepy.Wavelet(("gmw", {"gamma": 3, "beta": 20, "norm": "bandpass"}))
    scales = (20 / 3) ** (1 / 3) / (2 * np.pi * PEAKS)
    expected = column_rms(ssqueezepy.cwt(x, wavelet, scales=scales)[0])
    np.testing.assert_allclose(morse_magnitudes(x)[:, 50:-50], expected[:, 50:-50], rtol=0.02)


@pytest.mark.parametrize("scale", [0, 7, 33, 60, 85])
def test_a_tone_has_its_row_and_amplitude(scale):
    x = 2.5 * np.sin(2 * np.pi * PEAKS[scale] * np.arange(12007) + 1)
    assert morse_magnitudes(x)[scale, SIZE // 2] == pytest.approx(2.5, rel=2e-3)
    column = scalogram(x, sample_rate=12000, range_db=None)[:, SIZE // 2]
    assert row_frequencies(sample_rate=12000)[column.argmax()] == pytest.approx(
        12000 * PEAKS[scale], rel=0.03
    )


@pytest.mark.parametrize(("range_db", "level"), [(40, 127.5), (80, 191.25), (15, 0), (None, 25.5)])
def test_a_tenth_of_the_peak_is_drawn_at_its_level(range_db, level):
    t = np.arange(10000)
    envelope = 0.55 + 0.45 * np.tanh((5000 - t) / 300)
    picture = scalogram(envelope * np.cos(2 * np.pi * 0.45 * (t + 0.5)), sample_rate=1, range_db=range_db)
    np.testing.assert_allclose(picture[0, [50, 180]], [255, level], atol=1)


def test_every_impact_shows_and_none_wraps_round():
    pictures = scalogram(np.eye(12, 5000, 4900), sample_rate=20000)
    assert (pictures[:, :40, -8:].max(axis=(1, 2)) == 255).all()
    assert not pictures[:, 20:, :100].any()


@pytest.mark.parametrize("n", [2, 3, 50, 226, 227, 401])
def test_short_signals_fill_the_picture(n):
    picture = scalogram(NOISE[:n], sample_rate=100)
    assert (picture.shape, picture.dtype, picture.max()) == ((SIZE, SIZE), np.uint8, 255)


def test_batch_unit_and_silence():
    x = NOISE[:3000]
    pictures = scalogram([[x, 1e-200 * x, 1e200 * x], [0 * x, 0 * x + 0.1, x + 1e6]], sample_rate=1)
    np.testing.assert_array_equal(pictures[0, 0], scalogram(x, sample_rate=1))
    for same in (pictures[0, 1], pictures[0, 2], pictures[1, 2]):
        np.testing.assert_allclose(same, pictures[0, 0], atol=1)
    assert not pictures[1, :2].any()


@pytest.mark.parametrize(
    "option",
    [
        {"sample_rate": 0},
        {"sample_rate": None},
        {"gamma": -1},
        {"time_bandwidth": np.inf},
        {"voices": 2.5},
        {"octaves": 1e9},
        {"top_frequency": 9000},
        {"range_db": 0},
    ],
)
def test_bad_options_are_named(option):
    with pytest.raises(InputError, match=next(iter(option))):
        scalogram(NOISE[:100], **{"sample_rate": 1, **option})
