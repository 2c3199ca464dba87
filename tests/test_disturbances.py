import numpy as np
import pytest

from enginediag.signals.disturbances import TESTS, Disturbance, for_training

RATE = 16_000
WHITE = np.random.default_rng(0).normal(size=4 * RATE)


def disturbed(x, **options):
    return Disturbance(**options)(x, RATE, np.random.default_rng(1))


def slope(x):
    """In dB an octave, from 200 to 6400 Hz."""
    power = np.abs(np.fft.rfft(x)) ** 2
    levels = [10 * np.log10(power[4 * low : 8 * low].mean()) for low in 200 * 2 ** np.arange(5)]
    return np.polyfit(np.arange(5), levels, 1)[0]


@pytest.mark.parametrize("source", ["noise_db", "neighbour_db"])
def test_what_is_added_lies_so_far_below_the_signal(source):
    added = disturbed(WHITE, **{source: 25}) - WHITE
    assert 20 * np.log10(WHITE.std() / added.std()) == pytest.approx(25, abs=0.01)


def test_pink_noise_falls_by_3_db_an_octave():
    assert slope(disturbed(WHITE, noise_db=20, noise_slope=-3) - WHITE) == pytest.approx(-3, abs=0.15)


def test_a_tilt_changes_the_slope_and_not_the_level():
    tilted = disturbed(WHITE, tilt=1)
    assert slope(tilted) == pytest.approx(1, abs=0.15)
    assert tilted.std() == pytest.approx(WHITE.std())


def test_an_echo_comes_after_its_delay():
    echoed = disturbed(WHITE, echo=0.5, echo_s=0.01)
    assert np.dot(echoed[160:], WHITE[:-160]) / np.dot(echoed, WHITE) == pytest.approx(0.5, abs=0.02)


@pytest.mark.parametrize("x", [np.zeros(300), WHITE[:300]])
def test_silence_and_snapshots_stay_finite(x):
    rng = np.random.default_rng(2)
    for disturbance in (*for_training(rng), *(draw(rng) for draw in TESTS.values())):
        copy = disturbance(x, 500, rng)
        assert copy.shape == x.shape and np.isfinite(copy).all()
