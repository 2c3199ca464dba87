from itertools import pairwise

import numpy as np
import pytest

from enginediag.errors import InputError
from enginediag.settings.simulation import SimulationSettings
from enginediag.simulate import FAULTS, simulate_take, true_speed, write_export
from enginediag.simulate.crank import FLYWHEEL_INERTIA, HEAT_J


def power_spectrum(x, sample_rate=20000):
    return np.fft.rfftfreq(len(x), 1 / sample_rate), np.abs(np.fft.rfft(x * np.hanning(len(x)))) ** 2


def test_every_state_of_the_settings_has_its_own_fault():
    assert tuple(FAULTS) == SimulationSettings.states
    assert len(set(FAULTS.values())) == 7


def test_a_take_depends_on_its_arguments_only():
    def take(state="normal", speed=800, number=1, seed=0):
        return simulate_take(state, speed, number, duration_s=0.3, seed=seed)["microphone"]

    first = take()
    for other in (take(state="fuel_leak"), take(speed=801), take(number=2), take(seed=1)):
        assert not np.allclose(first, other, atol=0.1)
    np.testing.assert_array_equal(first, take())


@pytest.mark.parametrize("speed", [500, 800, 2000])
def test_the_sound_repeats_three_times_a_revolution(speed):
    hz, power = power_spectrum(simulate_take("normal", speed, 1)["microphone"])
    near = (hz > 0.5 * speed / 20) & (hz < 1.5 * speed / 20)
    assert hz[near][power[near].argmax()] == pytest.approx(speed / 20, rel=0.05)


@pytest.mark.parametrize("state", ["misfire_1", "misfire_3", "misfire_6"])
def test_a_misfire_raises_the_orders_below_firing(state):
    def below_firing(name):
        hz, power = power_spectrum(simulate_take(name, 800, 1)["microphone"])
        return power[(hz > 4) & (hz < 36)].sum() / power[(hz > 37) & (hz < 43)].sum()

    assert below_firing(state) > 2 * below_firing("normal")


@pytest.mark.parametrize(
    ("speed", "duration_s", "rate"), [(200, 0.1, 4000), (4000, 0.1, 102_400), (200, 3, 8000)]
)
def test_the_engine_runs_from_the_first_sample_to_the_last(speed, duration_s, rate):
    cycle = min(round(120 / speed * rate), round(duration_s * rate))
    for take in range(5):
        x = simulate_take("normal", speed, take, duration_s=duration_s, sample_rate=rate)["accelerometer"]
        assert len(x) == round(duration_s * rate)
        assert min(np.ptp(x[:cycle]), np.ptp(x[-cycle:])) > 0.4 * np.ptp(x)


def test_an_export_says_it_is_simulated_and_holds_the_take(tmp_path):
    path = tmp_path / "take.txt"
    write_export(path, "fuel_leak", 800, 2, duration_s=0.2, sample_rate=51200, seed=3)
    lines = path.read_text().splitlines()
    assert "SIMULATED" in lines[0]
    assert lines[4] == "Time[s]\tmicrophone[Pa]\taccelerometer[m/s^2]"
    time, *channels = np.loadtxt(lines[5:], unpack=True)
    take = simulate_take("fuel_leak", 800, 2, duration_s=0.2, sample_rate=51200, seed=3)
    np.testing.assert_allclose(np.diff(time), 1 / 51200)
    np.testing.assert_allclose(channels, list(take.values()), atol=1e-5)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"state": "nromal"}, "Did you mean 'normal'"),
        ({"speed_rpm": 0}, "speed_rpm"),
        ({"duration_s": float("nan")}, "duration_s"),
        ({"sample_rate": 10**9}, "sample_rate"),
        ({"seed": -1}, "seed"),
        ({"engine": 0}, "engine"),
        ({"ramp": -1}, "ramp"),
        ({"missing_teeth": 2}, "missing_teeth"),
        ({"pulses_per_rev": 1024}, "raise sample_rate"),
    ],
)
def test_bad_arguments_are_named(change, message):
    with pytest.raises(InputError, match=message):
        simulate_take(**{"state": "normal", "speed_rpm": 800, "take": 1, **change})


def test_an_encoder_changes_no_other_channel():
    plain = simulate_take("misfire_3", 800, 1, duration_s=0.3)
    fitted = simulate_take("misfire_3", 800, 1, duration_s=0.3, pulses_per_rev=60, missing_teeth=2)
    assert list(plain) == ["microphone", "accelerometer"]
    for name, samples in plain.items():
        np.testing.assert_array_equal(samples, fitted[name])


def test_the_first_engine_keeps_its_samples():
    take = simulate_take("fuel_leak", 800, 1, duration_s=0.2)
    np.testing.assert_allclose([x[1000] for x in take.values()], [-0.0527471082, 0.2606341448], rtol=1e-7)


def test_engines_differ_more_than_takes():
    def shape(take, engine):
        x = simulate_take("normal", 800, take, duration_s=1, engine=engine)["accelerometer"]
        levels = np.log(power_spectrum(x)[1][1:].reshape(100, -1).mean(axis=1))
        return levels - levels.mean()

    assert np.std(shape(1, 2) - shape(1, 3)) > 3 * np.std(shape(1, 2) - shape(2, 2))


@pytest.mark.parametrize("ramp", [-0.5, 0.4, 1])
def test_a_ramp_moves_the_crank_and_the_sound_together(ramp):
    speed = true_speed("normal", 1000, 1, ramp=ramp)
    slope, start = np.polyfit(speed.time_s, speed.rpm, 1)
    assert (start + 4 * slope) / start == pytest.approx(1 + ramp, rel=0.02)
    take = simulate_take("normal", 1000, 1, ramp=ramp, pulses_per_rev=30)
    teeth, marks = (np.flatnonzero(np.diff((take[name] > 2.5) * 1) > 0) for name in ("encoder", "cam"))
    assert len(teeth) == pytest.approx(30 * speed.revolutions_at(4), abs=2)
    # Whatever the speed, the loudest blow of a cycle is a combustion, just after a dead centre.
    loudest = [a + np.abs(take["accelerometer"][a:b]).argmax() for a, b in pairwise(marks)]
    degrees = 360 * (
        speed.revolutions_at(np.divide(loudest, 20000)) - speed.revolutions_at(marks[:-1] / 20000)
    )
    assert np.median(np.abs((degrees + 60) % 120 - 60)) < 15


def test_a_misfire_costs_the_flywheel_the_work_of_one_firing():
    def swing(rpm):
        speed = true_speed("misfire_1", rpm, 1, duration_s=2, within_cycle=True)
        radians = np.pi / 30 * np.convolve(speed.rpm, np.ones(60) / 60, "valid")
        return np.ptp(FLYWHEEL_INERTIA * radians[:360] ** 2 / 2)

    # A diesel turns about half of the heat into work, at any speed.
    for rpm in (700, 1400):
        assert 0.25 * HEAT_J < swing(rpm) < 0.65 * HEAT_J


@pytest.mark.parametrize("rpm", [200, 4000])
def test_the_crank_turns_forwards_at_the_limits(rpm):
    speed = true_speed("misfire_6", rpm, 1, duration_s=0.1, ramp=1, within_cycle=True)
    assert len(speed.rpm) and (speed.rpm > 0).all()
