from functools import cache

import numpy as np
import pytest
from scipy import signal

from enginediag.analyze.views import angle_views
from enginediag.features.orders.names import CRANK_NAMES, FEATURE_NAMES
from enginediag.features.orders.rows import order_features
from enginediag.features.orders.speed import NominalSpeed, speed_of
from enginediag.io.read import read
from enginediag.io.recording import Recording
from enginediag.models.base import TrainingSet
from enginediag.models.heads.linear import Linear
from enginediag.settings.machine import MachineSettings
from enginediag.signals.cycles import cycle_spans
from enginediag.signals.speed import Speed
from enginediag.signals.tacho import tacho_speed
from enginediag.simulate import simulate_take

RATE = 20000
DIESEL, PLAIN = MachineSettings(4, 6), MachineSettings()
STATES = ("normal", "misfire_1", "misfire_3", "misfire_6")


@cache
def take(state, rpm, engine=1, ramp=0.0):
    return simulate_take(state, rpm, 1, duration_s=3, seed=31, engine=engine, ramp=ramp, pulses_per_rev=60)


def encoder_speed(channels):
    return tacho_speed(channels["encoder"], sample_rate=RATE, pulses_per_rev=60, reference=channels["cam"])


def steady(rpm, seconds):
    return Speed(np.array([0, seconds]), np.full(2, float(rpm)))


def rows_of(x, speed, strokes=4, rate=RATE):
    return order_features(x, rate, speed, np.arange(0.25, len(x) / rate - 0.24, 0.5), 0.5, strokes=strokes)


def verdicts(training, testing):
    """`training` holds a state and rows for each take, and `testing` only rows."""
    takes = np.repeat(np.arange(len(training)), [len(rows) for _, rows in training])
    states = np.array([state for state, _ in training])[takes]
    model = Linear.fit(
        TrainingSet(np.vstack([rows for _, rows in training]), states, takes, takes, 0 * takes)
    )
    return [int(model.probabilities(rows).mean(axis=0).argmax()) for rows in testing]


def knocking(order, load_zone=0.0, rate=RATE, rpm=1750):
    """A simulated bearing that rings at an order of its shaft, beside two tones that beat."""
    rng, turns = np.random.default_rng(0), rpm / 60 * np.arange(3 * rate) / rate
    knocks = np.diff(np.floor(order * turns), prepend=0) * np.exp(load_zone * np.cos(2 * np.pi * turns))
    ringing = signal.lfilter(*signal.iirpeak(3000, 10, fs=rate), knocks)
    beating = np.sin(2 * np.pi * 40 * turns) + np.sin(2 * np.pi * 43.6 * turns)
    return ringing / (ringing.std() or 1) + rng.normal(size=len(turns)) + beating


def test_spans_are_whole_cycles_that_stay_inside_their_run():
    time_s = np.linspace(0, 10, 101)
    speed = Speed(time_s, np.where((time_s > 6) & (time_s < 8), np.nan, 600 + 60 * time_s))
    found = {}
    for spans in cycle_spans(speed, np.array([0.1, 3, 5.9, 7, 9.9]), 0.5, 10 * RATE, RATE, strokes=4):
        times = spans.times_s()
        assert np.diff(speed.revolutions_at(times)) == pytest.approx(2, abs=0.002)
        found |= dict(zip(spans.rows.tolist(), times[:, [0, -1]], strict=True))
    assert sorted(found) == [0, 1, 2, 4]
    assert [found[0][0], found[1].mean(), found[2][1], found[4][1]] == pytest.approx([0, 3, 6, 10], abs=0.02)


@pytest.mark.parametrize("strokes", [4, 2, None])
def test_rows_are_named_and_ignore_gain_and_offset(strokes):
    x = take("normal", 800)["microphone"]
    speed = speed_of(x, RATE, MachineSettings(strokes), None)
    rows = rows_of(x, speed, strokes)
    assert rows.shape == (6, len(set(FEATURE_NAMES))) and rows.dtype == np.float32
    assert np.isfinite(rows).all()
    assert not rows[:, -len(CRANK_NAMES) :].any()
    for gain in (1e-25, 1e25):
        np.testing.assert_allclose(rows_of(gain * (x + 3), speed, strokes), rows, atol=0.01)


@pytest.mark.parametrize("strokes", [4, None])
@pytest.mark.parametrize("rate", [500, 200_000])
def test_rows_are_finite_or_all_nan_whatever_the_signal(strokes, rate):
    for x in (np.zeros(rate), np.random.default_rng(0).normal(size=rate)):
        for rpm, known in ((30, False), (250, True), (3000, True), (1e9, False), (np.nan, False)):
            rows = rows_of(x, steady(rpm, 1), strokes, rate)
            assert (np.isfinite(rows) == known).all()


@pytest.mark.parametrize("sensor", ["microphone", "accelerometer"])
def test_misfires_are_told_apart_at_an_unseen_speed_and_through_a_run_up(sensor):
    def rows(state, rpm, ramp=0.0):
        x = take(state, rpm, ramp=ramp)[sensor]
        return rows_of(x, speed_of(x, RATE, DIESEL, None))

    training = [(number, rows(state, rpm)) for number, state in enumerate(STATES) for rpm in (600, 800)]
    testing = [rows(state, *run) for run in ((1000,), (800, 0.4)) for state in STATES]
    assert verdicts(training, testing) == [0, 1, 2, 3] * 2


def test_an_encoder_names_the_cylinder_on_another_engine():
    def rows(*arguments):
        return rows_of(take(*arguments)["accelerometer"], encoder_speed(take(*arguments)))

    training = [(number, rows(state, rpm)) for number, state in enumerate(STATES) for rpm in (600, 800)]
    assert verdicts(training, [rows(state, 1000, 2, 0.4) for state in STATES]) == [0, 1, 2, 3]


def test_a_four_stroke_is_seen_by_whole_cycles_though_only_its_rpm_is_given():
    x = take("misfire_3", 800)["accelerometer"]
    column = FEATURE_NAMES.index("timing_uneven_in_6_parts")
    stated, plain = (rows_of(x, speed_of(x, RATE, m, 800), m.strokes)[:, column] for m in (DIESEL, PLAIN))
    assert plain == pytest.approx(stated, abs=0.1)


@pytest.mark.parametrize(
    ("order", "load_zone", "expected"),
    [(0, 0, [0, 0]), (3.05, 0, [1, 0]), (3.58, 0, [1, 0]), (4.95, 1, [0, 1]), (5.42, 1, [0, 1])],
)
def test_a_race_pattern_follows_the_fault_even_with_no_shaft_to_track(order, load_zone, expected):
    x = knocking(order, load_zone)
    rows = rows_of(x, speed_of(x, RATE, PLAIN, 1750), None)
    columns = [FEATURE_NAMES.index(f"{race}_race_pattern") for race in ("outer", "inner")]
    assert np.nanmean(rows[:, columns], axis=0) == pytest.approx(expected, abs=0.2)


def test_the_real_rig_teaches_the_faults_of_a_simulated_one(shared):
    training = []
    for path in sorted(shared.glob("data/bearing/*.mat")):
        x = read(path, sample_rate=51200).samples[: 3 * 51200]
        speed = speed_of(x, 51200, PLAIN, int(path.stem.split("_")[1]))
        training.append(("NOI".index(path.name[0]), rows_of(x, speed, None, 51200)))
    others = [knocking(*fault, rate=51200) for fault in ((0, 0), (3.2, 0), (5.2, 1))]
    assert verdicts(training, [rows_of(x, steady(1750, 3), None, 51200) for x in others]) == [0, 1, 2]


def test_only_a_plain_machine_falls_back_on_its_nominal_speed():
    x = np.random.default_rng(0).normal(size=RATE)
    plain = speed_of(x, RATE, PLAIN, 1750)
    assert isinstance(plain, NominalSpeed) and (plain.rpm == 1750).all()
    assert np.isnan(speed_of(x, RATE, DIESEL, 1750).rpm).all()
    assert np.isnan(speed_of(x, RATE, PLAIN, None).rpm).all()


def views(x, speed):
    return angle_views(Recording(x, RATE), speed, revolutions=2)


def test_views_show_the_firing_order_and_the_missing_blow():
    takes = [take(state, 800) for state in ("normal", "misfire_3")]
    healthy, misfiring = (views(t["accelerometer"], encoder_speed(t)) for t in takes)
    assert healthy.has_reference
    assert healthy.envelope_orders.orders[healthy.envelope_orders.amplitude.argmax()] == 3
    lost = (misfiring.band_db - healthy.band_db).mean(axis=0)
    assert 230 <= healthy.edges_deg[lost.argmin()] <= 330  # cylinder 3 fires third
    assert views(takes[0]["microphone"], steady(np.nan, 3)) is None


def test_views_without_a_reference_are_turned_to_fit():
    x = take("normal", 800)["accelerometer"]
    first, later = (views(y, speed_of(y, RATE, DIESEL, 800)) for y in (x, x[1234:]))
    assert np.corrcoef(later.band_db_aligned_to(first).ravel(), first.band_db.ravel())[0, 1] > 0.9
    assert not first.has_reference
