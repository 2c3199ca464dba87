"""The VMD iteration, run on a few hundred nodes instead of on every bin.

Each iterate of a mode is the input's cosine spectrum times a real gain that is smooth in frequency, and
the data enters only through power-weighted sums. So the band is cut into panels of Chebyshev nodes, the
power is projected onto them as quadrature weights, and the final gains are interpolated back to the bins.
A panel that proves too coarse is halved and the last few iterations are run again. A panel of at most
NODES bins uses the bins themselves, so refinement ends, at worst, in plain VMD.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from enginediag.arrays import Floats, Indices
from enginediag.jit import kernel
from enginediag.vectors import DOUBLES as LANES
from enginediag.vectors import aligned_zeros, doubles, flipped, load, store, total

NODES = 16
ACCURACY = 3e-5  # the interpolation error allowed in one panel, relative to the whole mode
ACCURACY_WITH_TAU = 1e-11  # the multiplier sums errors that the iteration would otherwise forget
FIRST_PANEL_WIDTH = 3.0  # in half-widths of a mode's filter
CHECK_EVERY = 24  # iterations
CHUNK = 480  # bins, few enough to stay in the first-level cache

# The state has a column for each node. These rows come first, then a row of gains for each mode.
POSITION = 0  # frequency times sqrt(alpha)
WEIGHT = 1
SLACK = 2  # 1 - sum of gains - MULTIPLIER
MULTIPLIER = 3  # half the Lagrange multiplier
GAINS = 4

_BIN_MIDDLES = np.arange(LANES) + 0.5
_ANGLES = np.pi * (np.arange(NODES) + 0.5) / NODES
_POINTS = np.cos(_ANGLES)
_TO_SERIES = np.cos(np.outer(np.arange(NODES), _ANGLES)) * (2 / NODES)
_TO_SERIES[0] /= 2
_TO_SERIES_BY_NODE = _TO_SERIES.T.copy()
_TO_POWERS = np.eye(NODES)
for _degree in range(2, NODES):
    _TO_POWERS[_degree] = 2 * np.roll(_TO_POWERS[_degree - 1], 1) - _TO_POWERS[_degree - 2]

# Sums may be reordered so that they vectorise; NaN and infinity keep their meaning.
_vectorised = kernel(fastmath={"reassoc", "contract", "nsz"})


@_vectorised
def _node_bin(start: int, stop: int, node: int) -> float:
    if stop - start <= NODES:
        return float(min(start + node, stop - 1))
    return (start + stop - 1 + (stop - start) * _POINTS[node]) / 2


@_vectorised
def _project(power: Floats, weights: Floats) -> None:
    """Add the weights with which the nodes sum any polynomial as the panel's bins would."""
    width = len(power)
    if width <= NODES:
        for i in range(width):
            weights[i] = power[i]
        return
    doubled, even, odd = np.empty(CHUNK), np.empty(CHUNK), np.empty(CHUNK)
    sums, differences = np.empty(CHUNK), np.empty(CHUNK)
    half, step = (width + 1) // 2, 2 / width
    for first in range(0, half, CHUNK):
        # Chebyshev polynomials are even or odd, so a bin and its mirror image share one evaluation.
        count = min(CHUNK, half - first)
        for i in range(count):
            left, right = power[np.uint64(first + i)], power[np.uint64(width - 1 - first - i)]
            point = (np.int32(first + i) + 0.5) * step - 1
            doubled[i], even[i], odd[i] = 2 * point, 1, point
            sums[i], differences[i] = left + right, left - right
        if 2 * (first + count) > width:  # the middle bin is its own image
            sums[count - 1] /= 2
        for degree in range(0, NODES, 2):
            even_moment = odd_moment = 0.0
            for i in range(count):
                lower, upper = even[i], odd[i]
                even_moment += lower * sums[i]
                odd_moment += upper * differences[i]
                lower = doubled[i] * upper - lower
                even[i], odd[i] = lower, doubled[i] * lower - upper
            for node in range(NODES):
                weights[node] += even_moment * _TO_SERIES[degree, node]
                weights[node] += odd_moment * _TO_SERIES[degree + 1, node]


@_vectorised
def _lay_panel(state: Floats, panel: int, power: Floats, start: int, stop: int, bin_width: float) -> None:
    for node in range(NODES):
        state[POSITION, panel * NODES + node] = _node_bin(start, stop, node) * bin_width
    _project(power[start:stop], state[WEIGHT, panel * NODES : (panel + 1) * NODES])


@kernel(inline="always")
def _times_matrix(values: Floats, first: int, matrix: Floats, out: Floats) -> None:
    """out = values[first : first + NODES] @ matrix, which may overwrite the values."""
    a = b = c = d = doubles(0)
    for row in range(NODES):
        value, at = values.flat[np.uint64(first + row)], row * NODES
        a, b = a + value * load(matrix, at), b + value * load(matrix, at + LANES)
        c, d = c + value * load(matrix, at + 2 * LANES), d + value * load(matrix, at + 3 * LANES)
    for part, sums in enumerate((a, b, c, d)):
        store(out, part * LANES, sums)


@kernel()
def _fit_polynomial(state: Floats, row: int, panel: int, powers: Floats) -> None:
    """Interpolate a panel. Going through the decaying Chebyshev series keeps the powers accurate."""
    _times_matrix(state, row * state.shape[1] + panel * NODES, _TO_SERIES_BY_NODE, powers)
    _times_matrix(powers, 0, _TO_POWERS, powers)


@kernel(fastmath={"contract"}, inline="always")
def _evaluate(powers: Floats, point: Any) -> tuple[Any, Any]:
    """The polynomial at a vector of points, and at their negatives."""
    square = point * point
    fourth = square * square  # Horner's rule, in four chains that the processor can overlap
    a, b = doubles(powers[NODES - 4]), doubles(powers[NODES - 3])
    c, d = doubles(powers[NODES - 2]), doubles(powers[NODES - 1])
    for step in range(2, NODES // 4 + 1):
        i = NODES - 4 * step
        a, b = a * fourth + powers[i], b * fourth + powers[i + 1]
        c, d = c * fourth + powers[i + 2], d * fourth + powers[i + 3]
    even, odd = a + c * square, b + d * square
    return even + odd * point, even - odd * point


@_vectorised
def _iterate(
    state: Floats, centers: Floats, energies: Floats, tau: float, tol: float, limit: int
) -> tuple[int, bool]:
    """Update the modes in turn, at most `limit` times. Returns the count and whether they converged."""
    position, weight, slack, multiplier = state[POSITION], state[WEIGHT], state[SLACK], state[MULTIPLIER]
    for iteration in range(limit):
        change = 0.0
        for mode in range(len(centers)):
            center, row = centers[mode], np.uint64(GAINS + mode)
            energy = moment = moved = 0.0
            measure = change < tol  # one mode that still moves settles the question
            for i in range(len(slack)):
                offset = position[i] - center
                old = state[row, i]
                share = slack[i] + old
                gain = share / (1 + offset * offset)
                state[row, i], slack[i] = gain, share - gain
                density = weight[i] * gain * gain
                energy += density
                moment += density * offset
                if measure:
                    moved += weight[i] * (gain - old) * (gain - old)
            energies[mode] = energy
            if energy > 0:
                centers[mode] = center + moment / energy
                change += abs(moved) / energy
        if tau > 0:
            for i in range(len(slack)):
                ascent = tau / 2 * (slack[i] + multiplier[i])
                multiplier[i] -= ascent
                slack[i] += ascent
        if change < tol:
            return iteration + 1, True
    return limit, False


@_vectorised
def _mark_coarse(
    state: Floats, edges: Indices, energies: Floats, accuracy: float, coarse: NDArray[np.bool_]
) -> int:
    """Mark and count the panels whose last Chebyshev terms matter, in a mode or in its energy."""
    count, nodes = 0, state.shape[1]
    for panel in range(len(coarse)):
        coarse[panel] = False
        if edges[panel + 1] - edges[panel] <= NODES:
            continue
        power = doubles(0)
        for node in range(0, NODES, LANES):
            power += load(state, WEIGHT * nodes + panel * NODES + node)
        for mode in range(len(energies)):
            odd = even = odd_square = even_square = doubles(0)
            for node in range(0, NODES, LANES):
                gain = load(state, (GAINS + mode) * nodes + panel * NODES + node)
                odd_term = load(_TO_SERIES, (NODES - 1) * NODES + node) * gain
                even_term = load(_TO_SERIES, (NODES - 2) * NODES + node) * gain
                odd, odd_square = odd + odd_term, odd_square + odd_term * gain
                even, even_square = even + even_term, even_square + even_term * gain
            in_mode = (total(odd) ** 2 + total(even) ** 2) / accuracy
            error = max(in_mode, abs(total(odd_square)) + abs(total(even_square)))
            if error * total(power) > accuracy * energies[mode]:
                coarse[panel] = True
        count += coarse[panel]
    return count


@_vectorised
def _split(
    state: Floats, edges: Indices, coarse: NDArray[np.bool_], count: int, power: Floats, bin_width: float
) -> tuple[Floats, Indices]:
    """Halve the `count` coarse panels, and carry the state over to their nodes."""
    finer = np.zeros((len(state), state.shape[1] + count * NODES))
    finer_edges = np.zeros(len(edges) + count, np.int64)
    powers, points = np.empty(NODES), np.empty(NODES)
    target = np.int64(0)  # a literal would compile `_lay_panel` a second time
    for panel in range(len(coarse)):
        start, stop = edges[panel], edges[panel + 1]
        if not coarse[panel]:
            for row in range(len(state)):
                for node in range(0, NODES, LANES):
                    kept = load(state, row * state.shape[1] + panel * NODES + node)
                    store(finer, row * finer.shape[1] + target * NODES + node, kept)
            target += 1
            finer_edges[target] = stop
            continue
        middle = (start + stop) // 2
        for low, high in ((start, middle), (middle, stop)):
            _lay_panel(finer, target, power, low, high, bin_width)
            for node in range(NODES):
                points[node] = (2 * _node_bin(low, high, node) - (start + stop - 1)) / (stop - start)
            for row in range(SLACK, len(state)):
                _fit_polynomial(state, row, panel, powers)
                for node in range(0, NODES, LANES):
                    at = row * finer.shape[1] + target * NODES + node
                    store(finer, at, _evaluate(powers, load(points, node))[0])
            target += 1
            finer_edges[target] = high
    return finer, finer_edges


@kernel(fastmath={"contract"})
def _apply_gains(
    state: Floats, row: int, edges: Indices, spectrum: Floats, scale: float, out: Floats
) -> None:
    powers = np.empty(NODES)
    for panel in range(len(edges) - 1):
        source, target = spectrum[edges[panel] : edges[panel + 1]], out[edges[panel] : edges[panel + 1]]
        if len(source) <= NODES:
            for i in range(len(source)):
                target[i] = state[row, panel * NODES + i] * source[i] * scale
            continue
        _fit_polynomial(state, row, panel, powers)
        half = len(source) / 2
        from_middle = load(_BIN_MIDDLES, 0) - half
        for first in range(0, (len(source) + 1) // 2, LANES):  # from both ends to the middle
            left, right = _evaluate(powers, from_middle * (1 / half))
            from_middle += float(LANES)
            last = len(source) - LANES - first
            store(target, first, left * load(source, first) * scale)
            store(target, last, flipped(right) * load(source, last) * scale)


@_vectorised
def centroid_bins(mode_spectra: Floats) -> Floats:
    """Each row's mean bin, weighted by magnitude. That of a missing mode is 0."""
    centroids = np.zeros(len(mode_spectra))
    for mode in range(len(mode_spectra)):
        mass = moment = 0.0
        for i in range(mode_spectra.shape[1]):
            magnitude = abs(mode_spectra[mode, i])
            mass += magnitude
            moment += magnitude * np.int32(i)
        if mass > 0:
            centroids[mode] = moment / mass
    return centroids


@kernel()
def _aligned_copy(state: Floats) -> Floats:
    copy = aligned_zeros(state.size, np.float64)
    for first in range(0, state.size, LANES):
        store(copy, first, load(state, first))
    return copy.reshape(state.shape)


@kernel()
def solve(
    spectrum: Floats,
    scale: float,
    alpha: float,
    tau: float,
    tol: float,
    max_iter: int,
    mode_spectra: Floats,
    center_frequencies: Floats,
) -> tuple[int, bool]:
    """Split `scale * spectrum`, an orthonormal DCT-II, into the last two arguments, from low to high.

    Returns the number of iterations and whether they converged.
    """
    k, n = mode_spectra.shape
    band = math.sqrt(alpha) / 2
    power = np.empty(n)
    for i in range(n):
        power[i] = spectrum[i] * spectrum[i]
    power[0] *= 2  # the mirrored signal's one-sided spectrum counts its mean in full

    panels = math.ceil(min(band / FIRST_PANEL_WIDTH, n / NODES))
    edges = np.zeros(panels + 1, np.int64)
    state = np.zeros((GAINS + k, panels * NODES))
    state[SLACK] = 1.0
    for panel in range(panels):
        edges[panel + 1] = (panel + 1) * n // panels
        _lay_panel(state, panel, power, edges[panel], edges[panel + 1], band / n)
    centers, energies = np.empty(k), np.empty(k)
    for mode in range(k):
        centers[mode] = band * mode / k

    done, converged = 0, False
    while done < max_iter and not converged:
        trial, trial_centers = _aligned_copy(state), centers.copy()
        limit = min(1 + done // 2, CHECK_EVERY, max_iter - done)  # centres jump furthest at the start
        steps, settled = _iterate(trial, trial_centers, energies, tau, tol, limit)
        coarse = np.empty(len(edges) - 1, np.bool_)
        count = _mark_coarse(trial, edges, energies, ACCURACY_WITH_TAU if tau > 0 else ACCURACY, coarse)
        if count:
            state, edges = _split(state, edges, coarse, count, power, band / n)
        else:
            state, centers, done, converged = trial, trial_centers, done + steps, settled

    for mode in range(k):
        rank = 0
        for other in range(k):
            rank += centers[other] < centers[mode] or (centers[other] == centers[mode] and other < mode)
        center_frequencies[rank] = centers[mode] / (2 * band)
        _apply_gains(state, GAINS + mode, edges, spectrum, scale, mode_spectra[rank])
    return done, converged
