import numpy as np
import pytest

from enginediag.errors import InputError
from enginediag.io.read import read
from enginediag.signals.tacho import ReferencedSpeed, channel_speed, tacho_speed
from enginediag.simulate import simulate_take, true_speed

RATE = 20000
TIME = np.arange(3 * RATE) / RATE
RUN_UP = 900 + 200 * TIME


def turns(rpm=RUN_UP):
    return np.cumsum(rpm) / 60 / RATE + 0.37


def wheel(teeth, missing=0, shape="square", rpm=RUN_UP, noise=0.03):
    phase = turns(rpm) * teeth
    wave = {
        "square": phase % 1 < 0.5,
        "narrow": phase % 1 < 0.15,
        "dips": -1.0 * (phase % 1 < 0.15),
        "sine": np.sin(2 * np.pi * phase) * (rpm / 1500) ** 2,  # an inductive pickup grows with speed
    }[shape]
    return wave * (phase % teeth < teeth - missing) + np.random.default_rng(0).normal(0, noise, len(TIME))


def marks(every):
    return 1.0 * (turns() % every < 0.03)


def errors(speed, rpm=RUN_UP):
    return np.abs(speed.rpm / np.interp(speed.time_s, TIME, rpm) - 1)


@pytest.mark.parametrize("shape", ["square", "narrow", "dips", "sine"])
@pytest.mark.parametrize(("teeth", "missing", "stated"), [(1, 0, 1), (7, 0, 7), (60, 2, 60), (60, 2, 58)])
def test_any_wheel_gives_its_run_up(shape, teeth, missing, stated):
    drift = 3 * np.sin(TIME)
    speed = tacho_speed(wheel(teeth, missing, shape) + drift, sample_rate=RATE, pulses_per_rev=stated)
    assert np.median(errors(speed)) < 0.004 and errors(speed).max() < 0.03
    assert len(speed.rpm) > 56 * teeth
    assert speed.sample_rate == RATE


def test_noise_spikes_and_lost_pulses_cost_no_angle():
    pulses = wheel(12, noise=0.15)
    pulses[np.random.default_rng(1).integers(len(TIME), size=8)] += 3
    pulses[np.floor(turns() * 12) == 300] = 0
    speed = tacho_speed(pulses, sample_rate=RATE, pulses_per_rev=12)
    counted = np.diff(speed.revolutions_at([0.1, 2.9]))
    assert counted == pytest.approx(np.diff(np.interp([0.1, 2.9], TIME, turns())), abs=0.005)


def test_hard_edges_on_whole_samples_count_true():
    speed = tacho_speed(wheel(200, noise=0), sample_rate=RATE, pulses_per_rev=200)
    assert np.percentile(errors(speed), 95) < 0.01
    assert np.diff(speed.revolutions_at([0.5, 2.5])) == pytest.approx(40, abs=0.002)


@pytest.mark.parametrize(("teeth", "shape"), [(1, "narrow"), (60, "square"), (36, "sine")])
def test_a_stopped_shaft_has_no_speed(teeth, shape):
    rpm = np.where(((TIME > 0.3) & (TIME < 1.2)) | ((TIME > 1.8) & (TIME < 2.7)), 1500.0, 0)
    speed = tacho_speed(wheel(teeth, 0, shape, rpm), sample_rate=RATE, pulses_per_rev=teeth)
    found = np.interp([0.1, 0.7, 1.5, 2.2, 2.9], speed.time_s, speed.rpm)
    np.testing.assert_allclose(found, [np.nan, 1500, np.nan, 1500, np.nan], rtol=0.01)
    assert (np.diff(speed.time_s) > 0).all()


@pytest.mark.parametrize("teeth", [1, 60])
def test_noise_and_silence_have_no_speed(teeth):
    noise = np.random.default_rng(2).normal(size=RATE)
    for x in (noise, np.cumsum(noise), np.zeros(RATE), noise[:2], 1.0 * (TIME > 1)):
        speed = tacho_speed(x, sample_rate=RATE, pulses_per_rev=teeth, reference=x)
        assert len(speed.rpm) and np.isnan(speed.rpm).all()


def test_the_speed_within_a_cycle_is_kept():
    take = simulate_take("misfire_3", 800, 1, duration_s=1, pulses_per_rev=60, missing_teeth=2)
    speed = tacho_speed(take["encoder"], sample_rate=RATE, pulses_per_rev=60)
    truth = true_speed("misfire_3", 800, 1, duration_s=1, within_cycle=True)
    missed = speed.rpm - np.interp(speed.time_s, truth.time_s, truth.rpm)
    assert missed.std() < 0.2 * truth.rpm.std()


@pytest.mark.parametrize("sign", [1, -1])
def test_a_cam_mark_gives_the_cycles(sign):
    speed = tacho_speed(wheel(60, 2), sample_rate=RATE, pulses_per_rev=60, reference=sign * marks(2))
    np.testing.assert_allclose(
        np.interp(speed.cycle_starts_s, TIME, turns()), np.arange(2, 61, 2), atol=0.002
    )


def test_a_mark_each_revolution_gives_the_cycles_of_a_two_stroke_only():
    def found(reference, strokes):
        speed = tacho_speed(
            wheel(60), sample_rate=RATE, pulses_per_rev=60, reference=reference, strokes=strokes
        )
        return isinstance(speed, ReferencedSpeed)

    assert found(marks(1), 2)
    assert not found(marks(1), 4)
    assert not found(np.zeros(len(TIME)), 4)


def test_the_real_encoder(shared):
    path = shared / "daq/encoder_1200rpm.xlsx"
    crank, top = read(path, "Crank position"), read(path, "TDC")
    rate = crank.sample_rate
    speed = tacho_speed(crank.samples, sample_rate=rate, pulses_per_rev=360, reference=top.samples)
    assert not isinstance(speed, ReferencedSpeed)  # its mark comes every revolution
    once = tacho_speed(top.samples, sample_rate=rate, pulses_per_rev=1)
    assert speed.rpm.mean() == pytest.approx(1200, rel=0.003)
    assert once.rpm.mean() == pytest.approx(speed.rpm.mean(), rel=0.001)


def test_an_rpm_channel_is_nan_only_while_stopped():
    rpm = np.where(TIME < 1, 0, RUN_UP) + np.random.default_rng(3).normal(0, 5, len(TIME))
    speed = channel_speed(rpm, sample_rate=RATE)
    assert np.isnan(speed.rpm[speed.time_s < 1]).all()
    assert errors(speed)[speed.time_s > 1].max() < 0.002


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"pulses": np.zeros((2, 100))}, "one channel"),
        ({"pulses": [0, np.nan]}, "NaN"),
        ({"sample_rate": 0}, "sample_rate"),
        ({"pulses_per_rev": 0}, "pulses_per_rev"),
        ({"pulses_per_rev": 36}, "every 60 teeth"),
        ({"strokes": 3}, "strokes"),
        ({"reference": np.zeros(9)}, "Record them together"),
        ({"reference": marks(1.5)}, "every 1.5 revolutions"),
    ],
)
def test_bad_arguments_are_named(change, message):
    with pytest.raises(InputError, match=message):
        tacho_speed(**{"pulses": wheel(60, 2), "sample_rate": RATE, "pulses_per_rev": 60, **change})
