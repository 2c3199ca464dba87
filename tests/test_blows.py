"""The blows must show a change of timing or strength, and nothing of the room, sensor or background."""

import numpy as np
import pandas as pd
import pytest
import scipy.signal
import soundfile

import enginediag as ed
from enginediag.features.vitals import BLOWS, vitals
from enginediag.models.checks.patterns import mean_row, turned
from enginediag.signals.disturbances import Disturbance
from enginediag.signals.envelopes import without_path
from enginediag.signals.speed import Speed
from enginediag.signals.take import Signal
from enginediag.signals.windows import Batch, cut_by_time

RATE, CYCLE = 16_000, 2400  # 800 rpm


def ringing(x):
    return scipy.signal.lfilter([1], [1, -1.2, 0.9], x)


def engine(seed, second_at=900, second_strength=0.7):
    """Two bursts of noise in each cycle."""
    angle, rng = np.arange(6 * RATE) % CYCLE, np.random.default_rng(seed)
    bursts = np.exp(-angle / 20) + second_strength * np.exp(-((angle - second_at) % CYCLE) / 20)
    return ringing((bursts + 0.01) * rng.normal(size=len(angle)))


def row(x):
    signal = Signal.of(ed.Recording(x, RATE))
    speed = Speed(np.array([0.0, len(x) / RATE]), np.full(2, 800.0))
    return mean_row(vitals(Batch(signal, cut_by_time(signal.outline, 0.5), speed), 4))


def distance(x):
    """From another take of the same engine, in units of how far a third one lies."""
    usual = row(engine(0))
    own, third = np.linalg.norm((turned([row(x), row(engine(1))], usual) - usual)[:, BLOWS], axis=1)
    return own / third


@pytest.mark.parametrize(
    "change",
    [
        Disturbance(noise_db=15),
        Disturbance(tilt=3),
        Disturbance(echo=0.6, echo_s=0.011),
        Disturbance(gain=1e-6),
    ],
)
def test_a_disturbance_leaves_the_blows_as_they_are(change):
    assert distance(change(np.roll(engine(2), 777), RATE, np.random.default_rng(0))) < 1.4


@pytest.mark.parametrize("fault", [{"second_at": 917}, {"second_strength": 0.4}])
def test_five_degrees_of_timing_or_a_weaker_blow_shows(fault):
    assert distance(engine(2, **fault)) > 2


def test_whitening_turns_a_ringing_and_its_echo_back_into_a_click():
    click = np.eye(1, RATE, RATE // 2)[0]
    heard = ringing(click + 0.5 * np.roll(click, 150))
    found = np.fft.irfft(without_path(np.fft.rfft(heard).astype(np.complex64), 1.0))
    found /= found.max()
    assert found == pytest.approx(click, abs=0.05)
    assert found[: RATE // 2 + 300] == pytest.approx(click[: RATE // 2 + 300], abs=0.005)


def steady(seconds):
    clicks = np.resize(np.kron([1, 0.8, 0.9, 0.7, 1, 0.6, 0.8, 1], np.eye(1, 300)[0]), round(seconds * RATE))
    return ringing(clicks) / 10 + np.random.default_rng(len(clicks)).normal(0, 0.001, len(clicks))


# Takes of one length all share the folding's own small error, which a far longer recording does not.
@pytest.mark.parametrize(("step_s", "longest_s"), [(0.001, 6), (1 / 7, 21)])
def test_a_machine_as_steady_as_a_clock_is_healthy_at_other_lengths(tmp_path, step_s, longest_s):
    paths = [tmp_path / f"{take}.wav" for take in range(4)]
    for take, path in enumerate(paths):
        soundfile.write(path, steady(3 + take * step_s), RATE, "FLOAT")
    model = ed.train(pd.DataFrame({"path": paths, "label": "ok", "rpm": 800}))
    for seconds in (2.55, 3.31, longest_s):
        assert model.diagnose(ed.Recording(steady(seconds), RATE), rpm=800).healthy
    weak = steady(4) * np.where(np.arange(4 * RATE) % CYCLE < 300, 0.7, 1)
    assert not model.diagnose(ed.Recording(weak, RATE), rpm=800).healthy
