"""A rough cycle rate over time, from combs of harmonics in short spectra."""

from dataclasses import dataclass

import numpy as np
import scipy  # its subpackages load on first use
from numpy.lib.stride_tricks import sliding_window_view

from enginediag.arrays import Floats, Indices, Singles
from enginediag.signals.envelopes import means_between, running_mean

_STEP = 0.004  # between candidates, in log frequency
_SWEEPS = np.arange(-4, 5) * 0.048  # relative changes of speed within one frame
_FASTEST_SWEEP = 0.25  # of the speed each second
_STEADY_STEPS = 6
_FLOOR_BINS = 32
_LINE = (0.5, 4.0)  # log power over the floor: less is noise, and more is no surer a line
_NEAR_SPREAD = 0.35  # in log frequency: a candidate 20% from the nominal rate keeps 85% of its score

# In deviations of noise, as the scores are.
_NOISE_SCORE = 2.0  # what a frame must score to count for a path
_START_COST = 3.0
_SWEEP_COST = 1.0  # for each frame of the fastest sweep
_SLIP_COSTS = 0.15 * np.abs(np.arange(-6, 7))  # for each step that a path makes beside its sweep


@dataclass(frozen=True)
class Search:
    """Which cycle rates to consider, and how to weigh the evidence for them."""

    lowest_hz: float
    highest_hz: float
    near_hz: float | None
    frame_s: float
    harmonic_weights: Floats
    trace_weights: Floats


def rough_rates(traces: Singles, rate: float, search: Search) -> list[tuple[Floats, Floats]]:
    """Times and cycle rates for each stretch in which the machine seems to run."""
    total = traces.shape[1]
    length = total if total < 1.25 * search.frame_s * rate else round(search.frame_s * rate)
    starts = np.linspace(0, total - length, round(2 * total / length) - 1)
    hop = starts[1] if len(starts) > 1 else length
    candidates = np.exp(np.arange(np.log(search.lowest_hz), np.log(search.highest_hz), _STEP))

    def scores_at(sweep: float) -> Singles:
        lines = _lines(traces, starts, length, sweep, search.trace_weights)
        return _scores(lines, candidates, length / rate, search) - _SWEEP_COST * abs(sweep) / _SWEEPS[-1]

    steady = scores_at(0.0)
    paths = _best_paths(steady[:, None], np.zeros(1, np.int64))
    if not any(len(path) > len(starts) and np.ptp(path) <= _STEADY_STEPS for _, path in paths):
        sweeps = _SWEEPS[np.abs(_SWEEPS) <= _FASTEST_SWEEP * length / rate]
        scores = np.stack([scores_at(sweep) if sweep else steady for sweep in sweeps], axis=1)
        paths = _best_paths(scores, np.rint(sweeps * hop / length / _STEP / 2).astype(np.int64))
    return [
        ((length / 2 + hop * (first - 0.5 + np.arange(len(path)))) / rate, candidates[path])
        for first, path in paths
    ]


def _lines(traces: Singles, starts: Floats, length: int, sweep: float, weights: Floats) -> Singles:
    """(frames, half bins): how clearly the traces show a line, with an even change of speed undone."""
    even = np.linspace(0, 1, length)
    places = (length - 1) * (even + sweep / 2 * even * (1 - even))
    before = np.minimum(places.astype(int), length - 2)
    rows = starts.astype(int)[:, None] + before
    frames = traces.take(rows, axis=1)
    frames += (places - before).astype(np.float32) * (traces.take(rows + 1, axis=1) - frames)
    frames -= frames.mean(axis=2, keepdims=True)
    frames *= np.sin(np.pi * even).astype(np.float32) ** 1.5
    size = scipy.fft.next_fast_len(2 * length, real=True)
    levels = np.log(np.abs(scipy.fft.rfft(frames, size)) ** 2 + 1e-30)
    over_floor = (levels - running_mean(levels, _FLOOR_BINS)).clip(*_LINE)
    lines = np.tensordot(weights.astype(np.float32), over_floor, 1)
    lines -= lines.mean(axis=1, keepdims=True)
    lines /= lines.std(axis=1, keepdims=True) + 1e-6
    return means_between(lines, (np.arange(length + 1) - 0.5) * size / (2 * length))


def _scores(lines: Singles, candidates: Floats, frame_s: float, search: Search) -> Singles:
    """(frames, candidates), in deviations of noise."""
    weights = (search.harmonic_weights / np.linalg.norm(search.harmonic_weights)).astype(np.float32)
    harmonics = np.arange(1, len(weights) + 1, dtype=np.float64)
    # On a logarithmic axis every candidate's comb is the same but for a shift.
    steps = np.arange(len(candidates) + np.log(2 * len(weights)) / _STEP + 2)
    logarithmic = means_between(lines, candidates[0] * frame_s * np.exp((steps - 0.5) * _STEP))
    shifted = sliding_window_view(logarithmic, len(candidates), axis=1)

    def comb(orders: Floats) -> Singles:
        return weights @ shifted[:, np.rint(np.log(2 * orders) / _STEP).astype(int)]

    teeth = comb(harmonics)
    if search.near_hz is None:
        # A candidate at twice the true rate also has lines midway between its teeth, which count against it.
        return np.subtract(teeth, comb(harmonics - 0.5)) / np.sqrt(2)
    return teeth * np.exp(-((np.log(candidates / search.near_hz) / _NEAR_SPREAD) ** 2) / 2)


def _best_paths(scores: Singles, half_shifts: Indices) -> list[tuple[int, Indices]]:
    """Each path's first frame, and its candidate where each frame starts and where the last ends.

    `scores` is (frames, sweeps, candidates). A path may start anywhere, at a cost, after a frame with none.
    """
    frames, _, size = scores.shape
    reach = len(_SLIP_COSTS) // 2
    ends = np.arange(size)
    middles, starts = ((ends - times * half_shifts[:, None]).clip(0, size - 1) for times in (1, 2))
    gains = np.take_along_axis(scores, middles[None], axis=2) - _NOISE_SCORE
    running, stopped = np.full((frames + 1, size + 2 * reach), -np.inf), np.zeros(frames + 1)
    nearby = sliding_window_view(running, size, axis=1)
    sweeps = np.zeros((frames, size), int)
    for frame in range(frames):
        before = np.maximum((nearby[frame] - _SLIP_COSTS[:, None]).max(axis=0), stopped[frame] - _START_COST)
        totals = before[starts] + gains[frame]
        sweeps[frame] = totals.argmax(axis=0)
        running[frame + 1, reach:-reach] = totals.max(axis=0)
        stopped[frame + 1] = max(stopped[frame], running[frame].max())

    paths: list[tuple[int, Indices]] = []
    frame = frames
    while frame > 0:
        if running[frame].max() > stopped[frame]:
            at = int(running[frame].argmax()) - reach
            path = [at]
            while True:
                frame -= 1
                start = starts[sweeps[frame, at], at]
                options = nearby[frame, :, start] - _SLIP_COSTS
                if options.max() < stopped[frame] - _START_COST:
                    break
                at = start + options.argmax() - reach
                path.append(at)
            paths.insert(0, (frame, np.array([*path, start][::-1])))
        frame -= 1
    return paths
