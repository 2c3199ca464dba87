import tracemalloc

import numpy as np
import pytest
import soundfile
import vmdpy
from hypothesis import given
from hypothesis import strategies as st
from scipy import fft, io

from enginediag.decompose.cosine import to_signals, to_spectra
from enginediag.decompose.vmd import sweep_modes, sweep_spectra, vmd
from enginediag.decompose.vmd_kernel import centroid_bins
from enginediag.errors import InputError


def mixture(n, seed=0):
    t = np.arange(n)
    tones = np.sin(0.11 * t) + 0.6 * np.sin(0.9 * t + 1) + 0.3 * np.sin(2.2 * t)
    return 0.4 + tones + 0.2 * np.random.default_rng(seed).standard_normal(n)


def naive_vmd(x, k, alpha=2000.0, tau=0.0, tol=0.0, max_iter=500):
    """The textbook iteration on every bin of the mirrored signal's FFT."""
    n = len(x)
    spectrum = np.fft.rfft(np.concatenate([x, x[::-1]]))[:n]
    frequencies, centers = np.arange(n) / (2 * n), np.arange(k) / (2 * k)
    modes, multiplier = np.zeros((k, n), complex), np.zeros(n, complex)
    count, change = 0, np.inf
    while count < max_iter and change >= tol:
        count, change = count + 1, 0.0
        for i in range(k):
            share = spectrum - modes.sum(axis=0) + modes[i] - multiplier / 2
            mode = share / (1 + alpha * (frequencies - centers[i]) ** 2)
            power = np.abs(mode) ** 2
            change += np.sum(np.abs(mode - modes[i]) ** 2) / power.sum()
            modes[i], centers[i] = mode, frequencies @ power / power.sum()
        multiplier += tau * (modes.sum(axis=0) - spectrum)
    return np.fft.irfft(modes[np.argsort(centers)], 2 * n)[:, :n], np.sort(centers), count


def worst_error(modes, reference):
    return np.max(np.linalg.norm(modes - reference, axis=-1) / np.linalg.norm(reference, axis=-1))


def real_window(shared, name):
    path = shared / "data" / name
    if path.suffix == ".wav":
        return soundfile.read(path, start=20000, frames=1000, always_2d=True)[0][:, 0]
    return next(value for key, value in io.loadmat(path).items() if key[0] != "_").ravel()[:1000]


@pytest.mark.parametrize(
    "name", ["engine/lean_1500rpm.wav", "motor/Bearing/M4/1700.wav", "bearing/IR2_1200.mat"]
)
@pytest.mark.parametrize(
    ("k", "alpha", "tau"), [(2, 20000, 0), (5, 2000, 0.1), (8, 2000, 0), (12, 200, 0), (4, 200, 1)]
)
def test_matches_vmdpy_on_real_windows(shared, name, k, alpha, tau):
    x = real_window(shared, name)
    reference, _, centers = vmdpy.VMD(x, alpha, tau, k, 0, 1, 0)
    order = np.argsort(centers[-1])
    found = vmd(x, k, alpha=alpha, tau=tau, tol=0, max_iter=len(centers) - 1)
    # vmdpy leaves a stray value in the Nyquist bin.
    nyquist = (-1.0) ** np.arange(len(x))
    difference = found.modes - reference[order]
    stray = np.outer(difference @ nyquist / len(x), nyquist)
    assert worst_error(found.modes - stray, reference[order]) < 1e-4
    np.testing.assert_allclose(found.center_frequencies, centers[-1, order], atol=1e-6)


@given(
    n=st.integers(2, 40) | st.integers(41, 3000),
    k=st.integers(1, 9),
    alpha=st.sampled_from([1, 200, 2000, 20000, 1e7]),
    tau=st.sampled_from([0, 0.1]),
)
def test_matches_the_naive_iteration(n, k, alpha, tau):
    x = mixture(n)
    found = vmd(x, k, alpha=alpha, tau=tau, tol=0, max_iter=40)
    assert worst_error(found.modes, naive_vmd(x, k, alpha, tau, max_iter=40)[0]) < 1e-4
    np.testing.assert_allclose(found.modes.sum(axis=0) + found.residual, x, atol=1e-12)
    assert (found.n_iter, found.converged) == (40, False)


@pytest.mark.parametrize(
    "x",
    [
        np.sin(0.3 * np.arange(2003)),
        1e4 + mixture(2003),
        np.cumsum(np.random.default_rng(1).standard_normal(2003)),
        np.eye(1, 2003, 700)[0],
    ],
    ids=["tone", "offset", "drift", "impact"],
)
def test_stays_accurate_where_centres_crowd(x):
    assert worst_error(vmd(x, 6, tol=0, max_iter=200).modes, naive_vmd(x, 6, max_iter=200)[0]) < 1e-4


def test_stops_when_the_naive_iteration_does():
    x = mixture(3000)
    found = vmd(x, 4)
    assert found.converged
    assert found.n_iter == naive_vmd(x, 4, tol=1e-7)[2] < 500


@pytest.mark.parametrize("unit", [1e-200, -3.7, 1e200])
def test_the_unit_does_not_matter(unit):
    x = mixture(2000)
    plain, scaled = vmd(x, 5), vmd(unit * x, 5)
    assert scaled.n_iter == plain.n_iter
    assert worst_error(scaled.modes / unit, plain.modes) < 1e-10


@pytest.mark.parametrize("n", [1000, 1501])
def test_a_window_does_not_depend_on_its_batch(n):
    batch = np.array([mixture(n, seed) * 10.0**seed for seed in range(6)]).reshape(2, 3, -1)
    found = vmd(batch, 4)
    for index in np.ndindex(2, 3):
        alone = vmd(batch[index], 4)
        assert worst_error(found.modes[index], alone.modes) < 1e-14
        assert found.n_iter[index] == alone.n_iter
        np.testing.assert_array_equal(found.center_frequencies[index], alone.center_frequencies)


def test_sweeps_equal_single_calls():
    x, ks = np.array([mixture(999), mixture(999, 1)]), [2, 5, 3]
    for k, found, spectra in zip(ks, sweep_modes(x, ks), sweep_spectra(x, ks), strict=True):
        np.testing.assert_array_equal(found.modes, vmd(x, k).modes)
        np.testing.assert_allclose(spectra, fft.dct(found.modes, norm="ortho"), atol=1e-12)


@pytest.mark.parametrize("k", [1, 2, 5])
@pytest.mark.parametrize("n", [1, 999, 1001, 1009, 1024, 1098, 2048, 4 * 3 * 5 * 7 * 11 * 13, 5003, 22000])
def test_cosine_transforms_equal_scipys(n, k):
    x = np.random.default_rng(n).standard_normal((2, k, n))
    np.testing.assert_allclose(to_spectra(x[0].copy()), fft.dct(x[0], norm="ortho"), rtol=0, atol=1e-13)
    np.testing.assert_allclose(to_signals(x.copy()), fft.idct(x, norm="ortho"), rtol=0, atol=1e-13)


@pytest.mark.parametrize("n", [*range(129, 200, 7), 7919, 16001])
def test_panels_of_any_width_count_each_bin_once(n):
    x = mixture(n)
    found = vmd(x, 3, tol=0, max_iter=5)
    modes, centers, _ = naive_vmd(x, 3, max_iter=5)
    assert worst_error(found.modes, modes) < 1e-4
    np.testing.assert_allclose(found.center_frequencies, centers, atol=1e-6)


def test_centroids_weigh_bins_by_magnitude():
    assert centroid_bins(np.array([[0.0, -1, 0, 3], [0, 0, 0, 0]])).tolist() == [2.5, 0]


@pytest.mark.parametrize("n", [1000, 1009])
def test_silence_and_empty_batches_pass_through_the_own_transforms(n):
    assert not vmd(np.zeros(n), 3).modes.any()
    assert vmd(np.empty((0, n)), 3).modes.shape == (0, 3, n)


def test_silence_constants_single_samples_and_empty_batches():
    silent = vmd(np.zeros(500), 3)
    assert silent.converged
    assert not silent.modes.any()
    assert not silent.residual.any()
    np.testing.assert_allclose(vmd(np.full(500, 2.0), 3).modes[0], 2.0)
    np.testing.assert_allclose(vmd([5], 2).modes, [[5], [0]])
    assert vmd(np.empty((0, 50)), 3).modes.shape == (0, 3, 50)


def test_memory_is_little_more_than_the_modes():
    x = mixture(200_000)
    vmd(x[:100], 8)
    tracemalloc.start()
    vmd(x, 8)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 14 * x.nbytes


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"x": [1, np.nan]}, "NaN"),
        ({"x": []}, "samples"),
        ({"k": 0}, "k must"),
        ({"k": 2.5}, "k must"),
        ({"k": 10**9}, "k must"),
        ({"alpha": 0}, "alpha"),
        ({"alpha": "2000"}, "alpha"),
        ({"tau": -1}, "tau"),
        ({"tol": np.nan}, "tol"),
        ({"max_iter": 0}, "max_iter"),
        ({"tau": 5}, "tau"),
    ],
)
def test_bad_input_names_its_cause(arguments, cause):
    with pytest.raises(InputError, match=cause):
        vmd(**{"x": mixture(100), "k": 2, **arguments})
