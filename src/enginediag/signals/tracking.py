"""A machine's speed from its sound or vibration alone."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from enginediag.arrays import Floats, Mask
from enginediag.checks import as_count, as_number, as_signal
from enginediag.errors import InputError
from enginediag.grouping import runs
from enginediag.signals.arguments import check_strokes
from enginediag.signals.comb import Search, rough_rates
from enginediag.signals.cuts import find_cuts_s
from enginediag.signals.envelopes import Summed, Transformed, running_mean
from enginediag.signals.locking import Lock, certainty, evidence, whitened
from enginediag.signals.speed import Speed, revolutions_per_cycle

_STEP_S = 0.02
_BLOCK_FRAMES = 20  # with a margin on either side, so that memory does not grow with the length
_MARGIN_FRAMES = 1.5
_BANDS = np.array([1 / 27, 1 / 9, 1 / 3, 1])  # edges, as shares of the highest frequency used
_HIGHEST_HZ = 20_000
_TRACE_RATE = 2048
_HARMONICS = 24
_SLOWEST_CYCLE_HZ = 2.8
_FASTEST_RPM = {4: 7500, 2: 12_000, None: 12_000}
_SHORTEST_S = 0.4  # in less, a slow engine's firings pass for a fast engine's cycles
_FEWEST_CYCLES = 2.2
_CERTAIN = 6.0  # deviations of noise
_SILENT = 0.1  # of the usual amplitude, below which a cycle counts as silence
_HUNTING = 0.003  # of the speed each second: a gentler slope is not worth carrying on
_SLOWER_SHARE = 0.15  # of the agreement of the known lines, for the lines of a slower cycle
_HALF_ORDERS = 0.15  # their mean agreement, which is about 0 on a plain machine
_SMOOTH = 0.5  # in log amplitude: the most that the harmonics of a single blow bend
_MAINS_HZ = np.array([50, 60])
_CHANGE_COST = 8.0  # in log odds, for a start or a stop


def track_speed(
    x: ArrayLike,
    *,
    sample_rate: float,
    strokes: int | None = 4,
    near_rpm: float | None = None,
    cylinders: int | None = None,
    split_at_cuts: bool = False,
) -> Speed:
    """The speed every 20 ms, which is NaN wherever the signal does not repeat from cycle to cycle.

    `strokes=None` is a plain rotating machine. `near_rpm` is within 20% of the truth. `cylinders` helps
    where they all sound so alike that one firing could pass for a cycle. With `split_at_cuts`, a point of NaN
    marks where the crank angle jumps, as when samples were lost or takes joined.

    >>> from enginediag.simulate import simulate_take
    >>> x = simulate_take("normal", 800, 1)["accelerometer"]
    >>> round(float(np.median(track_speed(x, sample_rate=20000).rpm)), -1)
    810.0
    """
    # An array is checked a block at a time, so that no copy of it is made.
    samples = x if isinstance(x, np.ndarray) and x.size > 1 else as_signal(x)
    if samples.ndim != 1:
        raise InputError(f"The signal has shape {samples.shape}. Pass one channel.")
    sample_rate = as_number("sample_rate", sample_rate, 1)
    check_strokes(strokes)
    if cylinders is not None:
        cylinders = as_count("cylinders", cylinders, 1, 24)
    rpm_per_hz = 60 * revolutions_per_cycle(strokes)
    near_hz = None if near_rpm is None else as_number("near_rpm", near_rpm, 1) / rpm_per_hz

    duration_s = len(samples) / sample_rate
    search = _search(strokes, near_hz, duration_s)
    time_s = np.linspace(0, duration_s, max(round(duration_s / _STEP_S), 1) + 1)
    hz = np.full(len(time_s), np.nan)
    blocks = int(np.ceil(duration_s / (_BLOCK_FRAMES * search.frame_s)))
    cuts_s: list[float] = []
    margin = round(_MARGIN_FRAMES * search.frame_s / _STEP_S)
    for start, stop in pairwise(np.linspace(0, len(time_s), blocks + 1).astype(int)):
        first = max(start - margin, 0)
        times = time_s[first : stop + margin]
        block = as_signal(samples[round(times[0] * sample_rate) : round(times[-1] * sample_rate)])
        found, cuts = _cycle_rates(
            block, sample_rate, times - times[0], search, strokes, cylinders, split_at_cuts
        )
        hz[start:stop] = found[start - first : stop - first]
        cuts_s += [cut for cut in times[0] + np.array(cuts) if start <= np.searchsorted(time_s, cut) < stop]
    return Speed(time_s, hz * rpm_per_hz, sample_rate).split(np.array(cuts_s))


def _search(strokes: int | None, near_hz: float | None, duration_s: float) -> Search:
    harmonic_weights, trace_weights = 1 / np.sqrt(np.arange(1, _HARMONICS + 1)), np.ones(len(_BANDS))
    if near_hz is None:
        lowest, highest = _SLOWEST_CYCLE_HZ, _FASTEST_RPM[strokes] / (60 * revolutions_per_cycle(strokes))
        frame_s = 1.0
    else:
        lowest, highest, frame_s = near_hz / 1.5, near_hz * 1.5, _frame_s(near_hz, 4)
    if near_hz and strokes is None:
        # A shaft shows in its first few harmonics. Higher up, a bearing's lines crowd them out.
        harmonic_weights, trace_weights[0] = 1 / np.arange(1, 9), len(_BANDS) - 1
        lowest, highest, frame_s = near_hz / 1.33, near_hz * 1.33, _frame_s(near_hz, 16)
    lowest = max(lowest, _FEWEST_CYCLES / duration_s)
    return Search(lowest, highest, near_hz, frame_s, harmonic_weights, trace_weights)


def _frame_s(near_hz: float, fewest_cycles: int) -> float:
    """A second, unless that holds too few cycles, or so many that lines fall between the candidates."""
    return max(min(1.0, 100 / near_hz), fewest_cycles / near_hz, 0.25)


def _cycle_rates(
    x: Floats,
    sample_rate: float,
    time_s: Floats,
    search: Search,
    strokes: int | None,
    cylinders: int | None,
    split_at_cuts: bool,
) -> tuple[Floats, list[float]]:
    hz, cuts_s = np.full(len(time_s), np.nan), list[float]()
    search = replace(search, highest_hz=min(search.highest_hz, sample_rate / 4))
    if search.lowest_hz >= search.highest_hz or (search.near_hz is None and time_s[-1] < _SHORTEST_S):
        return hz, cuts_s
    to_rate = 80 * search.near_hz if search.near_hz else _TRACE_RATE
    edges_hz = _BANDS * min(0.45 * sample_rate, _HIGHEST_HZ)
    traces, rate = Transformed.of(x, sample_rate).traces(edges_hz, min(to_rate, sample_rate))
    traces[1:] = np.sqrt(traces[1:])
    stretches = rough_rates(traces, rate, search)
    if not stretches:
        return hz, cuts_s
    usual_hz = float(np.median(np.concatenate([rates for _, rates in stretches])))
    flat, envelopes = Summed(whitened(traces, rate, usual_hz)), Summed(traces[1:])
    for times, rates in stretches:
        # A frame speaks for more than the hop at its centre.
        near = np.flatnonzero(np.abs(time_s - np.clip(time_s, times[0], times[-1])) <= 0.6 * search.frame_s)
        rough = _extended(time_s[near], times, rates, search.frame_s)
        lock = _locked(Lock(flat, rate, time_s[near], rough, len(search.harmonic_weights)), search.frame_s)
        if strokes is None and search.near_hz:
            lock = _on_the_shaft(lock, search.frame_s)
        if lock.cycles < 2:
            continue
        telling = _telling_lines(lock, strokes, search)
        running = _running(lock, envelopes, telling, (near[0] > 0, near[-1] < len(time_s) - 1))
        if running.any() and search.near_hz is None:
            lock = _whole_cycle(lock, envelopes, search.frame_s, cylinders)
        hz[near[running]] = lock.hz[running]
        turns = 2 if strokes is None and search.near_hz else 1  # it may be a four-stroke
        for run in runs(running) if split_at_cuts else ():
            cycle = Lock(flat, rate, lock.time_s[run], lock.hz[run] / turns, _HARMONICS)
            if cuts := find_cuts_s(replace(cycle, traces=envelopes)):
                hz[near[run]] = turns * _locked_in_pieces(cycle, cuts, search.frame_s)
                cuts_s += cuts
    return hz, cuts_s


def _extended(time_s: Floats, times: Floats, hz: Floats, frame_s: float) -> Floats:
    """Linear interpolation that carries on beyond either end at the slope of the frame there."""
    span = min(frame_s, times[-1] - times[0])
    ends = np.interp([times[0], times[0] + span, times[-1] - span, times[-1]], times, hz)
    slopes = np.diff(ends)[::2] / span
    slopes -= slopes.clip(-_HUNTING * hz.mean(), _HUNTING * hz.mean())
    beyond = time_s - np.clip(time_s, times[0], times[-1])
    return np.interp(time_s, times, hz) + beyond * np.where(beyond < 0, *slopes)


def _locked(lock: Lock, frame_s: float) -> Lock:
    """Refines the lock, by low harmonics first: high ones are more exact, but can slip by a whole turn."""
    for harmonics in (lock.harmonics // 3, lock.harmonics, lock.harmonics):
        hz = lock.refined(harmonics, frame_s / 4).hz
        # Phases tell nothing of the outermost cycles' own speed.
        reach = round(max(frame_s / 5, 1 / hz.mean()) / _STEP_S)
        if len(hz) > 3 * reach:
            inner = slice(reach, -reach)
            hz = _extended(lock.time_s, lock.time_s[inner], running_mean(hz, reach // 2)[inner], frame_s)
        lock = replace(lock, hz=hz)
    return lock


def _locked_in_pieces(lock: Lock, cuts_s: list[float], frame_s: float) -> Floats:
    """A lock that spans a cut bends to it, which looks like uneven running."""
    pieces = np.split(np.arange(len(lock.hz)), np.searchsorted(lock.time_s, cuts_s))
    return np.concatenate(
        [_locked(replace(lock, time_s=lock.time_s[own], hz=lock.hz[own]), frame_s).hz for own in pieces]
    )


def _on_the_shaft(lock: Lock, frame_s: float) -> Lock:
    """For a machine of unstated kind. Half orders that repeat show a four-stroke, whose cycle holds best."""
    cycle = replace(lock, hz=lock.hz / 2, harmonics=_HARMONICS)
    if cycle.cycles > 2:
        halves = cycle.agreement[:, ::2]
        if halves.real.mean() > _HALF_ORDERS and certainty(evidence(halves)) > _CERTAIN:
            return replace(lock, hz=2 * _locked(cycle, _frame_s(cycle.hz.mean(), 4)).hz)
    # A bearing's line close to a whole order pulls the lock, but not the shaft's first two.
    return lock.refined(2, frame_s / 2).refined(2, frame_s / 2)


def _whole_cycle(lock: Lock, envelopes: Summed, frame_s: float, cylinders: int | None) -> Lock:
    """The lock on the longest period that repeats, where the one given holds only part of a cycle."""
    for parts in sorted({2, 3, 4, 5, 6, 8, max(cylinders or 2, 2)}, reverse=True):
        if lock.cycles < 2 * parts or lock.hz.mean() / parts < _SLOWEST_CYCLE_HZ / 2:
            continue
        slower = replace(lock, hz=lock.hz / parts)
        shared = np.gcd(np.arange(1, lock.harmonics + 1), parts)
        new, known = slower.agreement[:, shared == 1], slower.agreement[:, shared == parts].real.mean()
        # A few cycles agree by leakage alone, and a clear signal shows faint lines of other shafts too.
        doubt = 0.6 / slower.cycles + known * (0.25 if parts == 2 else 0 if parts == cylinders else 0.1)
        clear = new.real.mean()
        if clear > (_SLOWER_SHARE + doubt) * known and certainty(evidence(new)) > _CERTAIN * (1 - clear):
            return _whole_cycle(_locked(slower, frame_s), envelopes, frame_s, cylinders)
    if cylinders and lock.hz.mean() / cylinders > _SLOWEST_CYCLE_HZ / 2:
        # One blow a period gives harmonics that vary smoothly, as the several firings of a cycle never do.
        first = slice(max(cylinders + 1, 7))
        lines = replace(lock, traces=envelopes).lines[:, first]
        levels = np.log(np.abs(lines.mean(axis=2)).sum(axis=0) + 1e-30)
        if np.abs(np.diff(levels, 2)).max() < _SMOOTH and lock.agreement[1:, first].real.mean() > 0.3:
            return replace(lock, hz=lock.hz / cylinders)
    return lock


def _running(lock: Lock, envelopes: Summed, telling: Mask, stopped_ends: tuple[bool, bool]) -> Mask:
    """Which of the lock's times lie in cycles that repeat beyond doubt."""
    repeats = np.zeros(lock.cycles, bool)
    scores = evidence(lock.agreement)
    proof = evidence(lock.agreement * telling[..., None])
    # The steadiest lines place a stop best, but prove no machine: noise has its steadiest too.
    steadiness = lock.agreement.real.mean(axis=2, keepdims=True).clip(0)
    levels = envelopes.means_between(lock.edges_s * lock.rate).sum(axis=0)
    # In silence, even the filters' ringing repeats.
    sounding = levels > _SILENT * max(np.quantile(levels, 0.75), envelopes.values.sum(axis=0).mean() / 2)
    signs = np.where(sounding, evidence(lock.agreement * steadiness), -_CERTAIN)
    for run in _likeliest_runs(signs, stopped_ends):
        start, stop = run.start, run.stop
        # Two or three stray clicks can fall in step, but they leave the other cycles empty.
        is_even = stop - start > 2 and np.median(levels[run]) > 0.7 * levels[run].mean()
        if is_even and certainty(scores[run]) > _CERTAIN and certainty(proof[run]) > _CERTAIN / 2:
            # The machine may have run for only part of the cycle next to a stop.
            repeats[start + (start > 0) : stop - (stop < lock.cycles)] = True
    return repeats[np.searchsorted(lock.edges_s[1:-1], lock.time_s)]


def _telling_lines(lock: Lock, strokes: int | None, search: Search) -> Mask:
    """(traces, harmonics): the lines that nothing else is likely to give."""
    harmonics = np.arange(1, lock.harmonics + 1)
    telling = np.ones((len(lock.traces.values), lock.harmonics), bool)
    if strokes:  # mains hum goes on when an engine stops, though not in the top band
        multiples = harmonics * np.median(lock.hz) / _MAINS_HZ[:, None]
        telling[:-1] = (np.abs(multiples - np.rint(multiples)) > 0.004 * multiples).all(axis=0)
    elif search.near_hz:  # a bearing's fault is the third or fourth harmonic of some rate near the shaft's
        telling[:, 2:] = False
    return telling


def _likeliest_runs(scores: Floats, stopped_ends: tuple[bool, bool]) -> list[slice]:
    """The likeliest runs of cycles that score as a running machine's do, among cycles of noise."""
    typical = float(np.clip(np.quantile(scores, 0.6) * 0.8, 0.5, 3))
    # How far the best sequence that ends running leads the best that ends stopped.
    leads, lead = [], -_CHANGE_COST * stopped_ends[0]
    for gain in (typical * (scores - typical / 2)).tolist():
        lead = min(max(lead, -_CHANGE_COST), _CHANGE_COST) + gain
        leads.append(lead)
    states = [leads.pop() > _CHANGE_COST * stopped_ends[1]]
    for lead in reversed(leads):
        states.append(lead > (-_CHANGE_COST if states[-1] else _CHANGE_COST))
    return runs(states[::-1])
