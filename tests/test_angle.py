import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

from enginediag.errors import InputError
from enginediag.signals.angle import order_spectrum, resample_by_angle
from enginediag.signals.speed import Speed
from enginediag.signals.tacho import ReferencedSpeed

RATE = 8000
TIME = np.arange(4 * RATE) / RATE
TURNS = 10 * TIME + 2.5 * TIME**2
SPEED = Speed(np.array([0.0, 4.0]), np.array([600.0, 1800.0]), RATE)


def order(number):
    return np.sin(2 * np.pi * number * TURNS)


@pytest.mark.parametrize("per_rev", [64, 2048])
def test_an_order_becomes_a_steady_sine(per_rev):
    rows = resample_by_angle(order(25) + 3, SPEED, samples_per_rev=per_rev)
    expected = 3 + np.sin(2 * np.pi * 25 * np.arange(per_rev) / per_rev)
    assert rows.shape == (79, per_rev)
    assert np.abs(rows[1:-1] - expected).max() < 1e-3


@pytest.mark.parametrize("number", [33, 61, 100])
def test_higher_orders_do_not_alias(number):
    assert np.abs(resample_by_angle(order(number), SPEED, samples_per_rev=64)[1:-1]).max() < 1e-3


def test_the_spectrum_gives_each_order_its_amplitude():
    orders, amplitude = order_spectrum(order(0.5) + 0.1 * order(90) + 9, SPEED)
    np.testing.assert_allclose(amplitude[np.isin(orders, [0.5, 90])], [1, 0.1], rtol=1e-3)
    assert amplitude[(np.abs(orders - 0.5) > 0.05) & (np.abs(orders - 90) > 0.05)].max() < 1e-3


def test_stretches_without_a_speed_are_left_out():
    unknown = (TIME > 1) & (TIME < 2)
    speed = Speed(TIME, np.where(unknown, np.nan, 600 + 300 * TIME), RATE)
    x = np.where(np.abs(TIME - 1.5) < 0.4, 100, order(3))
    assert len(resample_by_angle(x, speed)) == 12 + 49
    assert order_spectrum(x, speed).amplitude.max() == pytest.approx(1, rel=1e-3)


def test_rows_start_at_the_reference():
    starts = np.interp(np.arange(0.25, 70, 2), TURNS, TIME)
    speed = ReferencedSpeed(SPEED.time_s, SPEED.rpm, RATE, cycle_starts_s=starts)
    np.testing.assert_allclose(resample_by_angle(order(1), speed)[:, 0], 1, atol=1e-3)


def test_a_given_rate_overrides_the_speeds():
    orders, amplitude = order_spectrum(order(7)[::2], SPEED, sample_rate=RATE / 2)
    assert orders[amplitude.argmax()] == 7


def test_the_spectrum_needs_little_memory_beside_the_signal():
    x, speed = np.zeros(2_000_000), Speed(np.array([0.0, 250.0]), np.array([1200.0, 1200.0]), RATE)
    order_spectrum(x[:RATE], speed)
    tracemalloc.start()
    order_spectrum(x, speed, max_order=20)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.nbytes / 4


@pytest.mark.parametrize("function", [resample_by_angle, order_spectrum])
@pytest.mark.parametrize(
    ("x", "speed", "message"),
    [
        (TIME, 1500, "must be a Speed"),
        (TIME, replace(SPEED, sample_rate=None), "no sample rate"),
        (TIME, replace(SPEED, rpm=np.full(2, np.nan)), "not known"),
        (TIME, replace(SPEED, time_s=np.zeros(2)), "ascending"),
        (TIME, replace(SPEED, rpm=np.full(2, 1e9)), "under two samples"),
        (TIME[:100], SPEED, "one whole revolution"),
        (np.zeros((2, 100)), SPEED, "one channel"),
    ],
)
def test_bad_arguments_are_named(function, x, speed, message):
    with pytest.raises(InputError, match=message):
        function(x, speed)
