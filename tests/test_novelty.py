"""A faulty machine must never pass as healthy. Every verdict here is on a take that was not trained on."""

import runpy
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import soundfile
from projects import ROOT, record

import enginediag as ed
from enginediag.signals.disturbances import TESTS, Disturbance
from enginediag.simulate import simulate_take

pytestmark = pytest.mark.filterwarnings("ignore:.*No score shows anything")
bench = SimpleNamespace(**runpy.run_path(str(ROOT / "benchmarks/bench_trust.py")))
simulation = SimpleNamespace(**runpy.run_path(str(ROOT / "benchmarks/bench_trust_simulated.py")))
RATE, simulated = simulation.RATE, simulation.simulated


def verdict_on(model, *parts, **options):
    return model.diagnose(ed.Recording(np.concatenate(parts), RATE), **options)


def quiet(seconds):
    return np.random.default_rng(0).normal(0, 0.02, round(seconds * RATE))


def segments(verdict):
    return [tuple(segment.values()) for segment in verdict.segments]


@pytest.fixture(scope="module")
def tutorial():
    """Simulated, with the speeds in an `rpm` column and no word on the machine."""
    takes = [(state, rpm, 1) for state in ("normal", "misfire_1") for rpm in (700, 800, 900)]
    return simulation.train_simulated(takes, column="rpm")


@pytest.fixture(scope="module")
def sound():
    return simulated("normal", 850, 2, seconds=7)


@pytest.fixture(scope="module")
def misfiring():
    return simulated("misfire_1", 850, 2)


def test_trained_states_are_named_between_the_trained_speeds(tutorial, sound, misfiring):
    healthy, faulty = verdict_on(tutorial, sound), verdict_on(tutorial, misfiring, rpm=850)
    assert (healthy.diagnosis, healthy.healthy, healthy.evidence, healthy.warnings) == (
        "normal",
        True,
        [],
        [],
    )
    assert segments(healthy) == [(0, 7, "normal")]
    assert healthy.rms == pytest.approx(sound.std(), rel=0.01) and healthy.rpm == pytest.approx(850, rel=0.05)
    assert (faulty.diagnosis, faulty.healthy) == ("misfire_1", False)
    assert "crank degrees of each cycle" in faulty.evidence[0] and "quieter" in faulty.evidence[0]


@pytest.mark.parametrize("fault", simulation.FAULTS)
def test_an_untrained_fault_is_neither_healthy_nor_surely_another(tutorial, fault):
    verdict = verdict_on(tutorial, simulated(fault, 850, 2))
    assert not verdict.healthy and verdict.evidence
    assert verdict.diagnosis == "unknown" or verdict.confidence < 0.8


def test_a_fault_of_all_cylinders_alike_shows_in_the_blows():
    takes = [(state, rpm, 1) for state in ("normal", "misfire_1") for rpm in range(700, 1200, 100)]
    model = simulation.train_simulated(takes, "microphone", "rpm")
    for take in range(2, 6):
        assert verdict_on(model, simulated("normal", 800, take, "microphone"), rpm=800).healthy
        blocked = verdict_on(model, simulated("blocked_intake", 800, take, "microphone"), rpm=800)
        assert not blocked.healthy and "The blows of each cycle differ" in " ".join(blocked.evidence)


def with_echo(x, echo_s):
    return Disturbance(echo=0.4, echo_s=echo_s)(x, RATE, np.random.default_rng(0))


@pytest.mark.parametrize("echo_s", [0.0025, 0.012])
def test_an_echo_is_allowed_for(tutorial, sound, monkeypatch, echo_s):
    clean, allowed = (verdict_on(tutorial, x).novelty for x in (sound, with_echo(sound, echo_s)))
    monkeypatch.setattr("enginediag.models.checks.closeness.with_echo", lambda expected, rows: expected)
    assert allowed - clean < 0.6 * (verdict_on(tutorial, with_echo(sound, echo_s)).novelty - clean)


@pytest.mark.parametrize("echo_s", [0.0025, 0.012])
def test_an_echo_hides_no_fault(tutorial, echo_s):
    for fault in simulation.FAULTS:
        assert not verdict_on(tutorial, with_echo(simulated(fault, 850, 2), echo_s)).healthy


def test_a_tilted_sensor_leaves_a_healthy_engine_healthy(tutorial, sound):
    assert all(
        verdict_on(tutorial, Disturbance(tilt=tilt)(sound, RATE, np.random.default_rng(0))).healthy
        for tilt in (-1, 1)
    )


def test_a_rise_in_level_counts_and_a_lower_gain_does_not(tutorial, sound):
    loud = verdict_on(tutorial, 10 * sound)
    assert loud.diagnosis == "unknown" and "The level is" in loud.evidence[0]
    assert verdict_on(tutorial, sound / 10).healthy


@pytest.mark.parametrize(("healthy_s", "faulty_s"), [(7, 3), (5, 1)])
def test_a_fault_at_the_end_becomes_the_verdict(tutorial, sound, misfiring, healthy_s, faulty_s):
    verdict = verdict_on(tutorial, sound[: healthy_s * RATE], misfiring[: faulty_s * RATE])
    assert verdict.diagnosis == "misfire_1"
    onset_s = pytest.approx(healthy_s, abs=0.5)
    assert segments(verdict) == [(0, onset_s, "normal"), (onset_s, healthy_s + faulty_s, "misfire_1")]


@pytest.mark.parametrize("lost", [250, 1024, 4096])
def test_lost_samples_raise_no_alarm(tutorial, sound, lost):
    assert verdict_on(tutorial, sound[:50_000], sound[50_000 + lost :], rpm=850).healthy


def test_a_misfire_now_and_then_is_not_taken_for_lost_samples(tutorial):
    x = simulated("normal", 800, 2, seconds=8)
    cycles = np.arange(len(x)) / RATE * ed.track_speed(x, sample_rate=RATE).rpm.mean() / 120
    missing = x * np.where(cycles % 10 // (1 / 6) == 30, 0.15, 1)
    assert np.isfinite(ed.track_speed(missing, sample_rate=RATE, split_at_cuts=True).rpm).all()
    assert not verdict_on(tutorial, missing, rpm=800).healthy


def test_healthy_takes_joined_end_to_end_raise_no_alarm(tutorial):
    assert verdict_on(tutorial, *(simulated("normal", 800, take) for take in range(2, 6)), rpm=800).healthy


def test_a_second_of_each_of_several_faults_gets_its_own_name(sound):
    states = ("normal", *simulation.FAULTS)
    takes = [(state, rpm, 1) for state in states for rpm in (700, 800, 900)]
    model = simulation.train_simulated(takes, column="rpm")
    for fault in simulation.FAULTS:
        verdict = verdict_on(model, sound[: 5 * RATE], simulated(fault, 850, 2)[:RATE], rpm=850)
        assert segments(verdict) == [(0, 5, "normal"), (5, 6, fault)]


def test_a_stop_does_not_hide_the_fault_before_it(tutorial, misfiring):
    verdict = verdict_on(tutorial, misfiring[: 3 * RATE], quiet(6))
    assert segments(verdict) == [(0, 3, "misfire_1"), (3, 9, "not running")]


@pytest.mark.parametrize("loudness", [0, 1])
def test_quiet_ends_and_a_start_are_left_out(tutorial, sound, loudness):
    fade_in = np.linspace(0, 7, len(sound)).clip(0, 1)
    verdict = verdict_on(tutorial, loudness * quiet(3.2), fade_in * sound, loudness * quiet(3))
    assert verdict.healthy and not verdict.warnings
    assert [state for _, _, state in segments(verdict)] == ["not running", "normal", "not running"]


def test_a_long_healthy_recording_raises_no_alarm(tutorial):
    assert segments(verdict_on(tutorial, simulated("normal", 800, 3, seconds=60))) == [(0, 60, "normal")]


def test_clipping_is_warned_of_and_never_sure(tutorial, sound, misfiring):
    for x in (sound, misfiring):
        verdict = verdict_on(tutorial, x.clip(*np.quantile(x, [0.1, 0.9])))
        assert verdict.confidence < 0.8 and not verdict.healthy and "Clipping" in verdict.warnings[0]


def test_a_dropout_is_warned_of_and_left_out(tutorial, sound):
    verdict = verdict_on(tutorial, sound[:45_000], np.zeros(2000), sound[47_000:])
    assert verdict.healthy and "1 dropout, 0.1 s in all, from 2.25 s" in verdict.warnings[0]


@pytest.mark.parametrize("loudness", [0, 1])
def test_silence_is_no_signal(tutorial, loudness):
    verdict = verdict_on(tutorial, loudness * quiet(3))
    assert verdict.diagnosis == "unknown" and "no signal" in " ".join(verdict.warnings)


def test_a_speed_outside_the_trained_range_is_warned_of(tutorial):
    verdict = verdict_on(tutorial, simulated("normal", 1200, 2), rpm=1200)
    assert "rpm is outside the trained range" in verdict.warnings[0]


def test_a_whine_is_placed_in_its_band(tutorial, sound):
    whine = sound.std() * np.sin(2 * np.pi * 4000 * np.arange(len(sound)) / RATE)
    verdict = verdict_on(tutorial, (sound + whine) / 10)
    first = verdict.changed_bands[0]
    assert not verdict.healthy and first["low_hz"] < 4000 < first["high_hz"]
    assert any(f"from {first['low_hz']:.0f} to" in text and "stronger" in text for text in verdict.evidence)


@pytest.mark.parametrize("channel", ["accelerometer", "microphone"])
def test_healthy_takes_alone_catch_every_dead_cylinder_and_state_no_rpm(channel):
    speeds = (600, 800, 1000)
    model = simulation.train_simulated([("normal", rpm, take) for rpm in speeds for take in (0, 1)], channel)
    for state in ("normal", "misfire_1", "misfire_3", "misfire_6"):
        verdicts = [verdict_on(model, simulated(state, rpm, 9, channel)) for rpm in speeds]
        assert [(one.healthy, one.rpm) for one in verdicts] == [(state == "normal", None)] * 3


def test_with_a_reference_the_evidence_names_the_cylinder(tmp_path):
    def write(state, take):
        channels = simulate_take(state, 800, take, duration_s=3, pulses_per_rev=60)
        columns = [channels[name] for name in ("accelerometer", "encoder", "cam")]
        soundfile.write(path := tmp_path / f"{state}{take}.wav", np.column_stack(columns), RATE, "FLOAT")
        return path

    model = ed.train(
        pd.DataFrame({"path": [write("normal", take) for take in range(3)], "label": "normal", "channel": 1}),
        machine={"strokes": 4, "cylinders": 6, "firing_order": [1, 5, 3, 6, 2, 4]},
        speed={"tacho": "2", "pulses_per_rev": 60, "reference": "3"},
    )
    for cylinder in (1, 3, 6):
        assert (
            f"cylinder {cylinder} fires." in model.diagnose(write(f"misfire_{cylinder}", 5)).evidence[0][-20:]
        )


def test_a_machine_that_sounds_like_noise_is_still_known(tmp_path):
    white = np.random.default_rng(0).normal(0, 0.1, (8, 2 * RATE))
    for take in range(4):
        soundfile.write(tmp_path / f"{take}.wav", white[take], RATE)
    model = ed.train(pd.DataFrame({"path": sorted(tmp_path.glob("*.wav")), "label": "ok"}))
    assert all(verdict_on(model, x).healthy for x in white[4:])
    assert not verdict_on(model, np.convolve(white[7], np.ones(4) / 4, "same")).healthy


def test_too_little_data_is_refused(tmp_path):
    path = tmp_path / record(tmp_path, "healthy", 0, seconds=0.5)["path"]
    with pytest.raises(ed.InputError):
        ed.train(pd.DataFrame({"path": [path], "label": "healthy"}))


@pytest.mark.parametrize(("name", "least_right"), [("bearing", 0.9), ("engine", 0)])
def test_real_takes_under_disturbances(shared, name, least_right):
    table = bench.disturbed(shared / "data" / name, "combined/linear", fold=1)
    assert table[table.case.isin([*TESTS, "quiet ends"])].right.mean() >= least_right
    assert not table[table.case != "ten times the level"].sure_and_wrong.any()
    assert not table.query("case == 'ten times the level'").healthy.any()
    assert table.query("case == 'quiet ends'").right.all()


def test_real_intermittent_faults_are_named(shared):
    found = list(bench.spliced(shared / "data/bearing", fold=1))
    assert len(found) == 24 and not any(verdict.healthy for _, _, verdict in found)
    for case, label, verdict in found:
        assert verdict.diagnosis == label or ("across" in case and verdict.confidence < 0.8)


def test_a_faint_second_of_a_real_engine_at_an_unseen_speed_does_not_pass(shared):
    found = [one for case, _, one in bench.spliced(shared / "data/engine", fold=1) if "5 s healthy" in case]
    assert len(found) == 3 and not any(verdict.healthy for verdict in found)


def test_a_real_machine_knows_no_other(shared):
    found = bench.strangers(shared / "data", "bearing")
    assert {verdict.diagnosis for own in found.values() for verdict in own} == {"unknown"}


def test_worn_bearings_are_caught_as_often_as_by_an_rms_limit(shared):
    shares = bench.wear(shared / "data/wear", "6", folds=2)
    assert shares.detector["worn"] >= shares.rms["worn"] > 0.9 and shares.detector["normal"] <= 0.05


def test_a_weakened_sixth_of_a_real_diesels_cycle_is_caught(shared):
    healthy, weakened = bench.diesel(shared / "data/diesel", "AI1-02")
    assert all(verdict.healthy for verdict in healthy) and not any(verdict.healthy for verdict in weakened)


def test_allowing_for_an_echo_spares_a_real_diesel_false_alarms(shared, monkeypatch):
    def alarms():
        return [
            sum(not one.healthy for one in own) for own in bench.diesel(shared / "data/diesel", "AI1-05", 6)
        ]

    false, true = alarms()
    monkeypatch.setattr("enginediag.models.checks.closeness.with_echo", lambda expected, rows: expected)
    assert true == 12 and false < alarms()[0]
