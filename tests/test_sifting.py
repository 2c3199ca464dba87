"""EMD, EEMD, CEEMD and LMD: the contract that they share, and each against its reference."""

import tracemalloc
from functools import partial
from itertools import groupby

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from PyEMD import EMD
from scipy.ndimage import uniform_filter1d

from enginediag.decompose.emd import ceemd, eemd, emd
from enginediag.decompose.lmd import lmd
from enginediag.decompose.sifting import find_extrema
from enginediag.errors import InputError

T = np.arange(3001)
NOISE = np.random.default_rng(0).normal(size=T.size)
SIMULATED = {
    "noise": NOISE,
    "quantised": np.round(2 * np.sin(T / 50) + 0.3 * NOISE),
    "clipped": np.clip(np.sin(T / 20) + 0.5 * np.sin(T / 3.1), -0.7, 0.9),
    "square": np.sign(np.sin(T / 20)),
    "impacts": np.exp(-(T % 500) / 30) * np.sin(0.9 * T) + 1e-3 * NOISE,
    "dropout": NOISE * (abs(T - 1500) > 400),
    "drift": NOISE.cumsum(),
}
METHODS = {"emd": emd, "eemd": partial(eemd, trials=4), "ceemd": partial(ceemd, trials=4), "lmd": lmd}
every_method = pytest.mark.parametrize("method", METHODS.values(), ids=METHODS)
every_signal = pytest.mark.parametrize("x", SIMULATED.values(), ids=SIMULATED)
ensembles = pytest.mark.parametrize("method", [eemd, ceemd])


@pytest.fixture(scope="module")
def real_windows(shared):
    paths = sorted((shared / "data").rglob("*.wav"))[::4]
    return np.array([soundfile.read(path, 5000, 30_000, always_2d=True)[0][:, 0] for path in paths])


def reference_modes(x, k, sifts=10):
    return EMD(FIXE=sifts).emd(x / x.std(), max_imf=k)[:k] * x.std()


def correlation(one, other):
    return np.corrcoef(one, other)[0, 1]


@given(st.integers(2, 300), st.sampled_from([1, 30, 1e9]), st.integers(0, 1000))
def test_extrema_match_a_naive_search(n, levels, seed):
    x = np.round(np.random.default_rng(seed).normal(size=n) * levels)
    runs = [(value, list(places)) for value, places in groupby(range(n), key=x.__getitem__)]
    expected = [
        (round(np.mean(places)), value)
        for (before, _), (value, places), (after, _) in zip(runs, runs[1:], runs[2:], strict=False)
        if (value - before) * (after - value) < 0
    ]
    times, values = np.empty((2, n))
    count = find_extrema(x, times, values)
    assert list(zip(times[:count], values[:count], strict=True)) == expected


@every_method
@given(st.lists(st.integers(-3, 3), min_size=1, max_size=150))
def test_modes_and_residual_give_back_any_short_signal(method, samples):
    found = method(samples, 5)
    assert found.modes.shape == (5, len(samples))
    assert np.abs(found.modes).max() < 100
    np.testing.assert_allclose(found.modes.sum(axis=0) + found.residual, samples, atol=1e-12)


@every_method
@every_signal
def test_modes_follow_the_unit(method, x):
    modes = method(x, 6).modes
    for unit in (-1, 9.81, -3e-200, 7e200):
        np.testing.assert_allclose(method(unit * x, 6).modes / unit, modes, atol=1e-8)


@every_method
def test_a_window_ignores_its_batch(method):
    batch = np.array([*SIMULATED.values(), 0 * T]).reshape(2, 4, -1)
    together = method(batch, 4)
    for index in np.ndindex(2, 4):
        for name, alone in vars(method(batch[index], 4)).items():
            np.testing.assert_array_equal(getattr(together, name)[index], alone)


@every_method
@pytest.mark.parametrize("level", [0.0, -2.5])
def test_silence_has_no_modes(method, level):
    found = method(np.full(100, level), 3)
    assert not found.modes.any() and not found.center_frequencies.any()
    assert (found.residual == level).all()


@every_method
def test_an_empty_batch_is_allowed(method):
    assert method(np.empty((0, 50)), 3).modes.shape == (0, 3, 50)


@pytest.mark.parametrize("method", [emd, lmd])
def test_missing_modes_are_zero(method):
    tone = np.sin(2 * np.pi * T / 40)
    found = method(tone + 5, 4)
    np.testing.assert_allclose(found.modes[0], tone, atol=1e-9)
    assert not found.modes[1:].any() and found.converged
    assert found.center_frequencies[0] == pytest.approx(1 / 40, rel=1e-3)
    assert not method(T**2, 4).modes.any()


@pytest.mark.parametrize("method", [emd, eemd, ceemd, lmd])
@pytest.mark.parametrize(
    "fast", [np.cos(0.4 * T), (1 + 0.5 * np.cos(0.004 * T)) * np.cos(0.4 * T + 2 * np.sin(0.005 * T))]
)
def test_tones_and_modulated_components_separate(method, fast):
    slow = np.sin(0.03 * T)
    found = method(fast + slow, 8)
    is_fast = found.center_frequencies > 0.02  # an ensemble may share a tone between neighbouring modes
    assert correlation(found.modes[is_fast].sum(axis=0), fast) > 0.99
    assert correlation(found.modes[~is_fast].sum(axis=0), slow) > 0.99
    if method in (emd, lmd):
        inner = slice(210, -210)  # mirroring bends the outermost cycle of the slow tone
        assert min(map(correlation, found.modes[:, inner], (fast[inner], slow[inner]))) > 0.99
    if method is emd:
        np.testing.assert_allclose(found.modes[:2], reference_modes(fast + slow, 2), atol=1e-8)


@pytest.mark.parametrize("seed", range(12))
def test_emd_equals_emd_signal(seed):
    rng = np.random.default_rng(seed)
    x, sifts = rng.normal(size=rng.integers(500, 1500)), int(rng.integers(1, 12))
    found = emd(x, 4, sifts=sifts)
    np.testing.assert_allclose(found.modes, reference_modes(x, 4, sifts), atol=1e-8)
    assert found.n_iter == 4 * sifts


def test_emd_follows_emd_signal_on_real_windows(real_windows):
    for x in real_windows:
        assert min(map(correlation, emd(x, 4).modes, reference_modes(x, 4))) >= 0.99


@pytest.mark.parametrize(("method", "signs"), [(eemd, [1]), (ceemd, [1, -1])])
def test_ensembles_average_emd_signal_over_noisy_copies(method, signs):
    x = np.cos(T[:800] / 5) + np.cos(T[:800] / 31)
    noises = np.random.Generator(np.random.SFC64(7)).normal(0, 0.3 * x.std(), (4 // len(signs), x.size))
    expected = np.mean([reference_modes(x + sign * noise, 3) for noise in noises for sign in signs], axis=0)
    np.testing.assert_allclose(method(x, 3, trials=4, noise=0.3, seed=7).modes, expected, atol=1e-8)


def test_complementary_noise_cancels():
    x = np.sin(T / 9)
    left = [np.diff(method(x, 8, trials=4).residual).std() for method in (eemd, ceemd)]
    assert left[1] < left[0] / 20


@ensembles
def test_each_window_can_have_its_own_seed(method):
    seeds = [0, 2**63 - 1, 2**63]
    for given_as in (seeds, np.array(seeds, np.uint64)):
        modes = method(np.tile(NOISE, (3, 1)), 2, trials=2, seed=given_as).modes
        for found, seed in zip(modes, seeds, strict=True):
            np.testing.assert_array_equal(found, method(NOISE, 2, trials=2, seed=seed).modes)
    assert not np.allclose(modes[1], modes[2])


@ensembles
def test_memory_does_not_grow_with_trials(method):
    method(NOISE, 8, trials=2)
    tracemalloc.start()
    method(NOISE, 8, trials=100)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30 * NOISE.nbytes


def test_one_lmd_sift_removes_the_smoothed_half_wave_means():
    x = np.sin(T / 7) + np.sin(T / 90)
    turns = np.flatnonzero(np.diff(np.sign(np.diff(x)))) + 1
    means = (x[turns[:-1]] + x[turns[1:]]) / 2
    local_mean = np.interp(T, np.ravel([turns[:-1] + 0.5, turns[1:] - 0.5], order="F"), means.repeat(2))
    for _ in range(3):
        local_mean = uniform_filter1d(local_mean, round(np.diff(turns).mean()) | 1)
    np.testing.assert_allclose(lmd(x, 1, sifts=1).residual[100:-100], local_mean[100:-100], atol=1e-9)


@every_signal
@pytest.mark.parametrize("sifts", [1, 10, 500])
def test_product_functions_stay_bounded(x, sifts):
    assert np.abs(lmd(x, 8, sifts=sifts).modes).max() < 1.5 * np.abs(x).max()


@pytest.mark.parametrize("sifts", [10, 500])
def test_product_functions_stay_bounded_on_real_windows(real_windows, sifts):
    peaks = np.abs(lmd(real_windows, 8, sifts=sifts).modes).max(axis=(1, 2))
    assert (peaks < 1.5 * np.abs(real_windows).max(axis=1)).all()


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: emd([1, np.nan, 2], 2), "NaN"),
        (lambda: emd(NOISE, 0), "k must"),
        (lambda: lmd(NOISE, 10**9), "k must"),
        (lambda: lmd(NOISE, 2, sifts=0), "sifts must"),
        (lambda: eemd(NOISE, 2, trials=0), "trials must"),
        (lambda: eemd(NOISE, 2, noise=np.nan), "noise must"),
        (lambda: ceemd(NOISE, 2, seed=-1), "seed must"),
        (lambda: ceemd(NOISE, 2, seed=0.5), "seed must"),
        (lambda: eemd(NOISE, 2, seed=[1, 2]), "seed has shape"),
    ],
)
def test_bad_arguments_are_named(call, cause):
    with pytest.raises(InputError, match=cause):
        call()
