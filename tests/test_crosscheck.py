from dataclasses import replace

import numpy as np
import pytest
import soundfile

from enginediag.evaluate import crosscheck as module
from enginediag.io.recording import Recording
from enginediag.settings.features import CepstraSettings, SiftingSettings, VmdSettings
from enginediag.signals.take import Signal

NOISE = np.random.default_rng(0).normal(size=(2, 301))


def check(windows, k=3):
    return module.check_decompositions(windows, k, VmdSettings(), SiftingSettings())


def test_real_windows_agree_and_long_ones_are_cropped(shared):
    samples = soundfile.read(shared / "data/engine/normal_1500rpm.wav", 22_001, 50_000)[0]
    vmd_row, emd_row = check(samples[None], k=5)
    assert vmd_row["agrees"] and vmd_row["agreement"] <= 1e-3 and vmd_row["samples"] < 5000
    assert emd_row["agrees"] and emd_row["agreement"] >= 0.99 and emd_row["samples"] == 22_000


def test_rows_describe_what_was_compared():
    rows = check(np.vstack([np.zeros(301), 1e-12 * NOISE]))
    assert [(row["method"], row["reference"]) for row in rows] == [("vmd", "vmdpy"), ("emd", "EMD-signal")]
    for row in rows:
        assert (row["windows"], row["samples"]) == (2, 300) and row["agrees"] is True
        assert row["speed_ratio"] == pytest.approx(row["reference_s"] / row["ours_s"])


@pytest.mark.parametrize("method", ["vmd", "emd"])
def test_a_broken_decomposition_is_noticed(monkeypatch, method):
    sound = getattr(module, method)

    def broken(*args, **options):
        found = sound(*args, **options)
        return replace(found, modes=np.roll(found.modes, 1, axis=-1))

    monkeypatch.setattr(module, method, broken)
    assert [row["method"] for row in check(NOISE) if not row["agrees"]] == [method]


@pytest.mark.parametrize("windows", [np.ones((2, 100)), np.empty((0, 100)), NOISE[:, :5]])
def test_nothing_to_compare_gives_no_rows(windows):
    assert check(windows) == []


def check_mfcc(samples, rate, **given):
    settings, signal = CepstraSettings(**given), Signal.of(Recording(samples, rate))
    return module.check_mfcc(module.first_windows([signal], settings.window_s), settings)


def test_a_real_window_has_librosas_mfcc(shared):
    (row,) = check_mfcc(*soundfile.read(shared / "data/engine/normal_1500rpm.wav", 50_000))
    assert (row["method"], row["reference"], row["samples"]) == ("mfcc", "librosa", 22_000)
    assert row["agrees"] and row["agreement"] <= 1e-4


@pytest.mark.parametrize("rate", [8000, 25_600, 44_100, 48_828.125])
@pytest.mark.parametrize("scale", [1e-9, 1e6])
def test_mfcc_agrees_at_any_rate_and_size_and_over_a_dropout(rate, scale):
    samples = scale * np.random.default_rng(0).normal(size=round(rate))
    samples[1000:3000] = 0
    for given in ({}, {"filters": 40, "pre_emphasis": 0, "frame_s": 0.043, "hop_s": 0.0111}):
        assert [row["agrees"] for row in check_mfcc(samples, rate, **given)] == [True]


@pytest.mark.parametrize("part", ["mel_bank", "cepstrum"])
def test_a_broken_mfcc_is_noticed(monkeypatch, part):
    sound = getattr(module.mel, part)
    monkeypatch.setattr(module.mel, part, lambda *args: 1.001 * sound(*args))
    assert [row["agrees"] for row in check_mfcc(np.tile(NOISE[0], 20), 8000)] == [False]


def test_a_signal_shorter_than_a_window_gives_no_mfcc_row():
    assert check_mfcc(NOISE[0], 8000) == []
