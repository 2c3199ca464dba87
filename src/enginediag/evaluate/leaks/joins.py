"""Finds clips of which one begins where another ends.

A linear predictor carries one clip's end into the next one's start. Machines repeat themselves, so unrelated
takes can fit too. How often is measured on decoys: the same starts, taken a little later.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from enginediag.arrays import Floats, Indices
from enginediag.evaluate.leaks.likeness import Sounds
from enginediag.evaluate.leaks.spectra import Signature, mean_power

ORDER = 256
POOLS = (1, 4, 16)  # samples averaged: the first sees the fine waveform, the last the slow tones
LATEST_DECOY = 1024  # samples
MOST_POINTS = 1 << 15  # at each end, for the spectrum
FLOOR = 1e-6  # of the mean power, as the ends are kept in half precision
CANDIDATES = (5, 24)
DECOYS = (1, 16)
TRIALS = 20_000  # small projects get more candidates and decoys, up to so many in all
PAIRS_AT_ONCE = 128
LEAST_MARGIN = 1.0
FADED = 0.03  # of the RMS
CHANCE = 3e-4  # that real starts beat the decoys so often among unrelated clips
FALSE_JOINS, FALSE_SHARE = 0.25, 0.02  # expected among the joins found

# The starts lie end to end in one array, as each pooling needs another length to reach the latest decoy.
_HEAD_EDGES = np.cumsum([0, *(ORDER + LATEST_DECOY // pool for pool in POOLS)])


def ends(samples: Floats) -> Signature:
    """For each pooling: the start, the end, and the cepstrum of a smoothed spectrum."""
    heads = np.zeros(_HEAD_EDGES[-1], np.float16)
    tails, cepstra = np.zeros((2, len(POOLS), ORDER), np.float16)
    mean, scale = samples.mean(), float(np.ptp(samples)) or 1.0
    for level, pool in enumerate(POOLS):
        count = min(len(samples) // pool, MOST_POINTS)
        kept = heads[_HEAD_EDGES[level] : _HEAD_EDGES[level + 1]]
        if count < len(kept):
            continue
        # Pools are counted from the cut, so that those of two clips form one series.
        parts = samples[: count * pool], samples[-count * pool :]
        head, tail = ((part.reshape(-1, pool) @ np.full(pool, 1 / pool) - mean) / scale for part in parts)
        kept[:], tails[level] = head[: len(kept)], tail[-ORDER:]
        series = head if count < MOST_POINTS else np.concatenate([head, tail])
        # More coefficients than this would add more error than they explain.
        order = min(ORDER, 2 * math.isqrt(len(series)))
        power = mean_power(series.astype(np.float32), 4 * order, 4 * ORDER)
        cepstrum = np.fft.irfft(np.log(power + FLOOR * power.mean() + 1e-20))
        cepstra[level, 1:order] = cepstrum[1:order] * np.linspace(1, 0, order)[1:]
    edges = np.array([samples[:ORDER], samples[::-1][:ORDER]])
    faded = abs(edges[:, 0]) <= FADED * edges.std(axis=1)
    return {"heads": heads, "tails": tails, "cepstra": cepstra, "scale": np.array(scale), "faded": faded}


def _energy(x: NDArray[np.floating]) -> Floats:
    return np.einsum("...i,...i", x, x) + np.float32(1e-20)


def _fits(signatures: Sequence[Signature], pairs: Indices, shifts: Indices) -> tuple[Floats, Floats]:
    """(pairs, shifts): the log likelihood ratio of a join against none, and that of a join with silence."""
    heads, tails, cepstra = (
        np.stack([s[name] for s in signatures]) for name in ("heads", "tails", "cepstra")
    )
    scales = np.array([s["scale"] for s in signatures])
    size = 2 * ORDER

    def spectrum(x: NDArray[np.floating]) -> NDArray[np.complexfloating]:
        return np.fft.rfft(x, size, norm="forward") * np.float32(size)

    firsts = _HEAD_EDGES[:-1, None] + shifts // np.array(POOLS)[:, None]
    starts = heads.astype(np.float32).take(firsts[..., None] + np.arange(ORDER), axis=1)
    forwards, backwards = spectrum(starts), spectrum(starts[..., ::-1])
    pasts, cepstra = spectrum(tails.astype(np.float32)), cepstra.astype(np.float32)
    roots = np.exp(-spectrum(cepstra) / 2)
    fits, silent = np.empty((2, pairs.shape[1], len(shifts)))
    for start in range(0, pairs.shape[1], PAIRS_AT_ONCE):
        part = slice(start, start + PAIRS_AT_ONCE)
        first, second = pairs[:, part]
        # The filter that whitens the pair's mean spectrum, and what it lets the past tell about the future.
        whitening = spectrum(np.fft.irfft(roots[first] * roots[second])[..., : ORDER + 1])[:, :, None]
        information = ((cepstra[first] + cepstra[second]) ** 2 @ np.arange(ORDER) / 8)[..., None]
        carried = np.fft.irfft(whitening * pasts[first, :, None])[..., ORDER:]
        carried *= (scales[first] / scales[second]).clip(1e-6, 1e6)[:, None, None, None]
        errors = np.fft.irfft(whitening * forwards[second])[..., :ORDER]
        # Gohberg and Semencul: the start's errors when nothing is known of what came before.
        cold = _energy(errors)
        alone = np.maximum(cold - _energy(np.fft.irfft(whitening * backwards[second])[..., ORDER:]), 1e-20)
        fits[part] = (information - ORDER / 2 * np.log(_energy(errors + carried) / alone)).sum(axis=1)
        quiet = [information - ORDER / 2 * np.log(e / alone) for e in (cold, alone + _energy(carried))]
        silent[part] = np.max(quiet, axis=0).sum(axis=1)
    return fits, silent


def _runner_up(fits: Floats, owners: Indices, count: int) -> Floats:
    """The second best fit of each owner, for each shift."""
    best, second = np.full((2, count, fits.shape[1]), -np.inf)
    np.maximum.at(best, owners, fits)
    np.maximum.at(second, owners, np.where(fits < best[owners], fits, -np.inf))
    return np.where(fits < best[owners], best[owners], second[owners])


def _margins(signatures: Sequence[Signature], sounds: Sounds, total: int) -> tuple[Indices, Floats]:
    """Pairs that sound alike, and by how much each beats its rivals. Column 0 is real, the rest decoys."""
    count = len(sounds.rows)
    decoys = int(np.clip(TRIALS // (total * CANDIDATES[1]), *DECOYS))
    candidates = min(int(np.clip(TRIALS // (total * (decoys + 1)), *CANDIDATES)), count - 1)
    distances = sounds.distances()
    np.fill_diagonal(distances, -np.inf)
    nearest = np.argpartition(distances, candidates)[:, : candidates + 1]
    pairs = np.stack([np.repeat(np.arange(count), candidates + 1), nearest.ravel()])
    # Uneven shifts, so that no tone keeps its phase in them all.
    steps = LATEST_DECOY / POOLS[-1] * (np.arange(decoys + 1) / decoys) ** 0.8
    shifts = POOLS[-1] * steps.astype(np.int64)
    batch = [signatures[row] for row in sounds.rows]
    fits, silent = _fits(batch, pairs, shifts)
    # A file whose end runs on into its own start holds whole periods, and fits any other such file.
    own = pairs[0] == pairs[1]
    looped = 2 * fits[own][pairs].max(axis=0)
    rivals = [silent, looped, *(_runner_up(fits, side, count) for side in pairs)]
    margins = fits - np.max(rivals, axis=0).clip(0)
    faded_in, faded_out = np.transpose([s["faded"] for s in batch])
    margins[faded_out[pairs[0]] & faded_in[pairs[1]], 0] = 0
    return sounds.rows[pairs[:, ~own]], margins[~own]


def joins(signatures: Sequence[Signature], batches: Sequence[Sounds]) -> Indices:
    """(2, pairs): earlier clips and later ones. There are none unless real starts clearly beat decoys."""
    total = sum(len(sounds.rows) for sounds in batches)
    each_pairs, each_margins = zip(*(_margins(signatures, sounds, total) for sounds in batches), strict=True)
    pairs, margins = np.concatenate(each_pairs, axis=1), np.concatenate(each_margins)
    best = margins.max(axis=1)
    order = np.argsort(-best, kind="stable")[: np.sum(best > LEAST_MARGIN)]
    # Between unrelated clips, a real start wins as often as each of its decoys.
    real = margins[order].argmax(axis=1) == 0
    found, fooled, decoys = real.cumsum(), (~real).cumsum(), margins.shape[1] - 1
    log_factorials = np.log(np.arange(len(real) + 1).clip(1)).cumsum()
    log_ways = log_factorials[1:] - log_factorials[found] - log_factorials[fooled]
    clear = log_ways - found * math.log(decoys + 1) <= math.log(CHANCE)
    clean = (fooled + 1) / decoys <= FALSE_JOINS + FALSE_SHARE * found
    last = np.flatnonzero(clean).max(initial=-1) + 1 if np.any(clear & clean) else 0
    return pairs[:, order[:last][real[:last]]]
