import numpy as np
import pytest

from enginediag.errors import InputError
from enginediag.settings.simulation import SimulationSettings
from enginediag.simulate import FAULTS, simulate_take, write_export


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
    ],
)
def test_bad_arguments_are_named(change, message):
    with pytest.raises(InputError, match=message):
        simulate_take(**{"state": "normal", "speed_rpm": 800, "take": 1, **change})
