from dataclasses import replace

import numpy as np
import pytest
import soundfile

from enginediag.decompose import crosscheck as module
from enginediag.settings.features import SiftingSettings, VmdSettings

NOISE = np.random.default_rng(0).normal(size=(2, 301))


def check(windows, k=3):
    return module.crosscheck(windows, k, VmdSettings(), SiftingSettings())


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
