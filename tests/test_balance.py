import numpy as np
import pytest

from enginediag.analyze.balance import cylinder_balance
from enginediag.signals.tacho import ReferencedSpeed, tacho_speed
from enginediag.simulate import FAULTS, simulate_take


def crank(shares, revolutions=2, rpm=1200, wheel_error=0.0):
    """A cruder engine than the simulator's: each firing is a half sine of torque, scaled by its share."""
    shares = np.broadcast_to(shares, (30, np.shape(shares)[-1]))
    shares = shares * np.random.default_rng(0).normal(1, 0.03, shares.shape)
    whole = 360 * revolutions
    kicks = np.zeros(30 * whole)
    kicks[:: whole // shares.shape[1]] = shares.ravel()
    torque = np.convolve(kicks, np.sin(np.linspace(0, np.pi, 120)))[: len(kicks)]
    curve = rpm + 0.3 * np.cumsum(torque - torque.mean())
    curve *= 1 + wheel_error * np.sin(np.radians(np.arange(len(curve))))
    time_s = np.cumsum(1 / 6 / curve)
    return ReferencedSpeed(time_s, curve, cycle_starts_s=time_s[whole::whole])


def weakest(shares, revolutions=2, **options):
    return cylinder_balance(
        crank(shares, revolutions, **options), revolutions, np.shape(shares)[-1], None
    ).weak


@pytest.mark.parametrize("state", FAULTS)
@pytest.mark.parametrize(("rpm", "ramp"), [(700, 0), (1800, 0.4)])
def test_a_simulated_fault_names_its_cylinder_and_no_other(state, rpm, ramp):
    take = simulate_take(
        state,
        rpm,
        1,
        duration_s=3,
        sample_rate=10000,
        engine=7,
        ramp=ramp,
        pulses_per_rev=36,
        missing_teeth=1,
    )
    speed = tacho_speed(take["encoder"], sample_rate=10000, pulses_per_rev=36, reference=take["cam"])
    balance = cylinder_balance(speed, 2, 6, (6, 2, 4, 1, 5, 3))
    assert balance.weak_cylinder == (FAULTS[state].cylinder or None)


@pytest.mark.parametrize(("count", "revolutions"), [(2, 2), (3, 2), (4, 2), (5, 2), (8, 2), (12, 2), (3, 1)])
def test_any_evenly_firing_engine(count, revolutions):
    assert weakest(np.ones(count), revolutions) is None
    for firing in range(count):
        assert weakest(1 - 0.7 * np.eye(count)[firing], revolutions) == firing


def test_an_eccentric_wheel_neither_makes_nor_hides_a_weak_cylinder():
    assert weakest(np.ones(6), rpm=3000, wheel_error=0.003) is None
    assert weakest([1, 1, 0.3, 1, 1, 1], rpm=3000, wheel_error=0.001) == 2


def test_a_strong_cylinder_does_not_make_its_partner_weak():
    assert weakest([1, 1.6, 1, 1, 1, 1]) is None


def test_two_dead_cylinders_a_revolution_apart_are_seen():
    assert weakest([1, 0, 1, 1, 0, 1]) in (1, 4)


def test_a_cylinder_that_misses_every_other_cycle_is_weak():
    assert weakest(np.tile([[1, 1, 1, 1], [1, 1, 0, 1]], (15, 1))) == 2
