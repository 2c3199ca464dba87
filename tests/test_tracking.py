import tracemalloc

import numpy as np
import pytest

from enginediag.errors import InputError
from enginediag.io.read import read
from enginediag.signals.envelopes import means_between, running_mean
from enginediag.signals.tracking import track_speed
from enginediag.simulate import simulate_take, true_speed

RATE = 8000


def noise(seconds, slope=0.0, seed=0):
    white = np.fft.rfft(np.random.default_rng(seed).normal(size=round(seconds * RATE)))
    return np.fft.irfft(white * np.arange(1, len(white) + 1) ** (-slope / 2))


def tones(hz, seconds, rate=RATE, count=12):
    turns = hz * np.arange(round(seconds * rate)) / rate
    lines = sum(np.sin(2 * np.pi * h * turns + h**2) / h for h in range(1, count + 1) if h * hz < 0.45 * rate)
    return lines + 0.05 * np.random.default_rng(0).normal(size=len(turns))


def errors(speed, truth):
    return np.abs(speed.rpm / np.interp(speed.time_s, truth.time_s, truth.rpm) - 1)


@pytest.mark.parametrize("ramp", [0, 0.4, -0.25])
@pytest.mark.parametrize(("state", "rpm"), [("normal", 600), ("low_fuel_supply", 800), ("misfire_3", 1800)])
def test_follows_the_simulated_engine_on_both_sensors(state, rpm, ramp):
    options = {"duration_s": 6, "ramp": ramp, "seed": 30}
    for x in simulate_take(state, rpm, 1, **options).values():
        error = errors(track_speed(x, sample_rate=20000, cylinders=6), true_speed(state, rpm, 1, **options))
        assert error[5:-5].max() < 0.01
        assert error.max() < 0.02  # the outer tenth of a second is carried on, not measured
        assert np.median(error) < 0.002


@pytest.mark.parametrize("hints", [{}, {"strokes": None, "near_rpm": 800}])
def test_lost_samples_split_the_speed_only_if_asked(hints):
    x = simulate_take("normal", 800, 1, duration_s=25)["accelerometer"]
    cut = np.delete(x, np.r_[40_000:40_250, 260_250:261_274])
    split = track_speed(cut, sample_rate=20000, split_at_cuts=True, **hints)
    assert split.time_s[np.isnan(split.rpm)] == pytest.approx([2, 13], abs=0.06)
    assert (np.diff(split.time_s) > 0).all()
    assert np.isfinite(track_speed(cut, sample_rate=20000, **hints).rpm).all()
    assert np.isfinite(track_speed(x, sample_rate=20000, split_at_cuts=True, **hints).rpm).all()


@pytest.mark.parametrize("rpm", [1500, 2100])
def test_every_channel_of_the_real_diesel(shared, rpm):
    for channel in "12345":
        x = read(shared / f"data/diesel/{rpm}.csv", channel=channel, sample_rate=10000).samples
        assert np.median(track_speed(x, sample_rate=10000).rpm) == pytest.approx(rpm, rel=0.002)


def test_every_take_of_the_real_petrol_engine(shared):
    paths = sorted(shared.glob("data/engine/*.wav"))
    takes = [read(path) for path in paths]
    found = [np.median(track_speed(take.samples, sample_rate=take.sample_rate).rpm) for take in takes]
    assert len(found) == 16
    assert found == pytest.approx([int(path.stem[-7:-3]) for path in paths], rel=0.002)


@pytest.mark.parametrize(
    "options", [{}, {"near_rpm": 900}, {"strokes": None}, {"strokes": None, "near_rpm": 3e3}]
)
def test_noise_of_any_colour_and_silence_have_no_speed(options):
    signals = [noise(seconds, slope) for seconds in (0.5, 3) for slope in (-2, 0, 1, 2, 4)]
    for x in [*signals, np.zeros(RATE), np.ones(RATE), np.arange(RATE)]:
        assert np.isnan(track_speed(x, sample_rate=RATE, **options).rpm).all()


@pytest.mark.parametrize("mains_hz", [50, 60])
def test_mains_hum_is_no_engine(mains_hz):
    assert np.isnan(track_speed(tones(mains_hz, 3), sample_rate=RATE).rpm).all()


@pytest.mark.parametrize("floor", [0, 0.1])
def test_a_stop_has_no_speed_and_the_restart_has_its_own(floor):
    first, second = (
        simulate_take("normal", rpm, 1, duration_s=3, sample_rate=RATE)["accelerometer"]
        for rpm in (900, 1400)
    )
    speed = track_speed(np.r_[first, floor * noise(2), second], sample_rate=RATE)
    assert np.isnan(speed.rpm[(speed.time_s > 3.05) & (speed.time_s < 4.95)]).all()
    assert speed.rpm[speed.time_s < 2.6] == pytest.approx(900, rel=0.05)
    assert speed.rpm[speed.time_s > 5.4] == pytest.approx(1400, rel=0.05)


@pytest.mark.parametrize("rate", [500, 200_000])
@pytest.mark.parametrize(("strokes", "rpm"), [(4, 1572), (2, 786), (None, 786)])
def test_a_cycle_is_two_revolutions_only_on_a_four_stroke(rate, strokes, rpm):
    speed = track_speed(tones(13.1, 2, rate), sample_rate=rate, strokes=strokes)
    assert speed.rpm == pytest.approx(rpm, rel=0.003)


@pytest.mark.parametrize(("rpm", "off"), [(90, 0.8), (1770, 1.2), (30_000, 0.8)])
def test_a_nominal_speed_reaches_slow_and_fast_shafts(rpm, off):
    x = tones(rpm / 60, max(2, 1200 / rpm), count=4)
    speed = track_speed(x, sample_rate=RATE, strokes=None, near_rpm=off * rpm)
    assert speed.rpm == pytest.approx(rpm, rel=0.005)


def test_the_cylinder_count_settles_firings_that_are_all_alike():
    firings = 40 * np.arange(4 * RATE) / RATE
    x = noise(4) * (0.05 + np.exp(-8 * (firings % 1)))
    assert np.median(track_speed(x, sample_rate=RATE, cylinders=6).rpm) == pytest.approx(800, rel=0.002)


@pytest.mark.parametrize("near_rpm", [None, 1, 800, 1e9])
def test_a_snapshot_gives_nan(near_rpm):
    x = simulate_take("normal", 800, 1, duration_s=0.1)["accelerometer"]
    for length in (1, 2, 7, len(x)):
        assert np.isnan(track_speed(x[:length], sample_rate=20000, near_rpm=near_rpm).rpm).all()


def test_memory_does_not_grow_with_the_length_and_blocks_join():
    peaks = []
    for seconds in (60, 180):
        x = tones(13.1, seconds, 2000, count=6).astype(np.float32)
        tracemalloc.start()
        speed = track_speed(x, sample_rate=2000, near_rpm=1500)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert np.abs(speed.rpm / 1572 - 1).max() < 0.003
    assert peaks[1] < 1.2 * peaks[0]


@pytest.mark.parametrize(
    ("x", "options", "cause"),
    [
        (np.zeros((2, 99)), {}, "one channel"),
        (np.array([0, np.nan]), {}, "NaN"),
        ([], {}, "samples"),
        (np.zeros(99), {"strokes": 3}, "strokes"),
        (np.zeros(99), {"near_rpm": 0}, "near_rpm"),
        (np.zeros(99), {"cylinders": 0}, "cylinders"),
    ],
)
def test_bad_arguments_are_named(x, options, cause):
    with pytest.raises(InputError, match=cause):
        track_speed(x, sample_rate=RATE, **options)


def test_the_means_match_naive_ones():
    x = np.random.default_rng(0).normal(size=12).astype(np.float32)
    assert running_mean(x, 2) == pytest.approx([x[max(i - 2, 0) : i + 3].mean() for i in range(12)], abs=1e-6)
    halves = np.repeat(x, 2)
    expected = [halves[:3].mean(), halves[3:10].mean()]
    assert means_between(x, np.array([-0.5, 1, 4.5])) == pytest.approx(expected, abs=1e-6)


def test_a_four_stroke_of_unstated_kind_is_followed_as_closely_as_a_stated_one():
    x, truth = (
        simulate_take("normal", 800, 2, duration_s=4)["accelerometer"],
        true_speed("normal", 800, 2, duration_s=4),
    )
    stated, unstated = (
        errors(track_speed(x, sample_rate=20000, strokes=strokes, near_rpm=800), truth)[10:-10].mean()
        for strokes in (4, None)
    )
    assert unstated < 1.3 * stated
