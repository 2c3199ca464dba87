"""The papers' decisions follow from their own tables, and the cepstra agree with librosa's."""

import librosa
import numpy as np
import pytest
from scipy import fft

from enginediag.config import parse_config
from enginediag.features.cepstral.choose_k import settled_k
from enginediag.features.cepstral.mapping import best_modes, mapped_filters
from enginediag.features.cepstral.mel import mel_bank
from enginediag.features.recipe import Recipe
from enginediag.features.scalogram.choose_modes import turning_point
from enginediag.io.recording import Recording
from enginediag.signals.take import Signal
from enginediag.signals.windows import Batch, Spans

# Acoustic paper, Table 4: a row a state, K = 2..9.
LOWEST = [
    [331.07, 207.52, 142.73, 71.69, 57.99, 56.33, 56.00, 55.15],
    [417.30, 228.92, 187.93, 173.81, 173.25, 171.71, 171.85, 168.99],
    [168.34, 106.11, 80.09, 39.18, 29.91, 21.95, 21.64, 19.42],
    [322.32, 243.90, 196.28, 171.97, 160.78, 158.71, 106.02, 105.59],
    [271.20, 177.30, 159.41, 124.57, 116.65, 59.51, 60.33, 59.04],
]
HIGHEST = [
    [1573.24, 1909.52, 2770.87, 2824.72, 2844.75, 3872.80, 5576.86, 5633.21],
    [1717.91, 1845.23, 1886.74, 2952.63, 6372.27, 5787.47, 8087.25, 8109.01],
    [1472.63, 1976.81, 2937.07, 2795.13, 3856.66, 4420.12, 5761.55, 5844.35],
    [1590.73, 2863.08, 4022.57, 5658.60, 4703.65, 6509.39, 6679.96, 6731.02],
    [1522.05, 1993.73, 3328.57, 4247.02, 4462.41, 5511.18, 7033.35, 7154.32],
]
# Acoustic paper, Table 5: APE, VPE and APCC.
INDICATORS = [
    [25.57, 21, 17.75, 15.44, 12.22, 4.81, 1.97, 1.23],
    [0.00252, 0.00119, 0.00057, 0.00066, 0.00193, 0.00109, 0.00010, 0.00001],
    [0.5267, 0.5333, 0.4932, 0.4695, 0.3794, 0.2472, 0.16077, 0.1027],
]
# Vibration paper, Table 4.
ENTROPIES = [
    [3.9627, 3.5992, 3.1888],
    [3.9711, 3.6195, 3.3924, 3.0777],
    [3.8240, 3.9498, 3.6125, 3.3808, 3.0669],
    [3.8330, 3.9653, 3.7180, 3.5933, 3.3597, 3.0567],
    [3.8339, 3.9703, 3.8439, 3.6937, 3.5810, 3.3384, 3.0575],
]


def noise_batch(rate=20000, count=2):
    samples = np.random.default_rng(0).normal(size=round(rate * 0.5) * count)
    return Batch(Signal.of(Recording(samples, rate)), Spans(np.arange(count), round(rate * 0.5)))


def recipe(name, choice=None, **given):
    return Recipe.of(name, parse_config(given), choice)


def test_k_is_8_or_the_least_moving_where_nothing_settles():
    lowest, highest = np.array(LOWEST), np.array(HIGHEST)
    assert settled_k(list(range(2, 10)), lowest, highest, 0.05) == (8, True)
    assert settled_k(list(range(2, 9)), lowest[:1, :-1], highest[:1, :-1], 0.05) == (5, False)


def test_modes_are_1_2_4_5_or_the_best_by_mean_rank():
    assert best_modes(np.array(INDICATORS), 0.625) == [1, 2, 4, 5]
    assert best_modes(np.array([[3, 2, 1], [1, 3, 2], [1, 2, 3]]), 0.3) == [2]


def test_a_mode_gets_the_shortest_run_of_filters():
    assert mapped_filters(np.array([0, 0, 1, 9, 9, 1, 0, 0]), 4, 0.9) == (3, 6)
    assert mapped_filters(np.array([0, 2, 2, 2, 2, 2, 0, 0]), 4, 0.9) == (2, 6)


def test_entropy_turns_at_5_and_keeps_three_modes():
    entropies = {len(row): np.array(row) for row in ENTROPIES}
    assert turning_point(entropies, 0.05) == (5, 2)
    assert turning_point(entropies, 0.5) == (7, 0)
    assert turning_point({2: np.array([1.0, 2.0])}, 0.05) == (2, 1)


@pytest.mark.parametrize("rate", [20000, 20019, 44100])
def test_the_papers_mapping_gives_32_by_17(rate):
    pinned = {"k": 8, "modes": [1, 2, 4, 5], "filter_ranges": [[1, 4], [1, 4], [3, 7], [5, 8]]}
    vmmfcc = recipe("vmmfcc", {"k": 8}, mapping=pinned)
    columns = vmmfcc.extract(noise_batch(rate))
    assert vmmfcc.select(columns, np.arange(2))[0].finish(columns).shape == (2, 32, 17)


@pytest.mark.parametrize("name", ["emmfcc", "eemmfcc", "lmmfcc", "emd-cwt", "eemd-cwt", "ceemd-cwt"])
def test_sifted_features_do_not_depend_on_the_batch(name):
    sifted = recipe(name, {"k": 8, "drop": 2} if "cwt" in name else None, sifting={"trials": 2})
    signal = Signal.of(Recording(np.random.default_rng(1).normal(size=6000), 4000))
    together, alone = (
        sifted.extract(Batch(signal, Spans(np.array(numbers), 2000))) for numbers in ([0, 1, 2], [2])
    )
    for column, values in alone.items():
        assert np.isfinite(values).all() and np.array_equal(values[0], together[column][2])


def test_mfcc_agrees_with_librosa():
    batch = noise_batch()
    bank = librosa.filters.mel(sr=20000, n_fft=500, n_mels=13, htk=True, dtype=float)
    assert np.allclose(mel_bank(20000, 500, 13), bank, atol=1e-12)
    emphasised = librosa.effects.preemphasis(batch.windows, coef=0.97, zi=-0.97 * batch.windows[:, :1])
    spectra = librosa.stft(emphasised, n_fft=500, hop_length=300, window=np.hamming(500), center=False)
    expected = fft.dct(np.log(40 * bank @ abs(spectra)), axis=1, norm="ortho")
    assert np.allclose(recipe("mfcc")(batch), expected.transpose(0, 2, 1), atol=1e-4)
