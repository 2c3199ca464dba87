"""The acoustic method's choice of modes and of the mel filters that each is mapped to."""

import math

import numpy as np

from enginediag.arrays import Columns, Floats, Indices, Singles
from enginediag.features.base import Decision
from enginediag.features.cepstral.mel import cepstrum
from enginediag.grouping import grouped
from enginediag.settings.features import MappingSettings


def best_modes(indicators: Floats, top_share: float) -> list[int]:
    """Modes, from 1, near the top of every row of (indicators, modes); else the best by mean rank."""
    ranks = np.argsort(np.argsort(-indicators, kind="stable"), kind="stable")
    kept = np.flatnonzero((ranks < math.ceil(top_share * ranks.shape[1])).all(axis=0))
    return [int(mode) + 1 for mode in (kept if len(kept) else [ranks.mean(axis=0).argmin()])]


def mapped_filters(output: Floats, min_filters: int, share: float) -> tuple[int, int]:
    """First and last, from 1, of the shortest run of filters that holds the share of a mode's output."""
    for length in range(min_filters, len(output)):
        held = np.convolve(output, np.ones(length), "valid")
        if held.max() >= share * output.sum():
            return int(held.argmax()) + 1, int(held.argmax()) + length
    return 1, len(output)


def select(columns: Columns, states: Indices, mapping: MappingSettings) -> Decision:
    shares = columns["energy_share"]
    ape, vpe, apcc = (
        shares.mean(axis=0),
        grouped(shares, states).means.var(axis=0),
        columns["correlation"].mean(axis=0),
    )
    modes = mapping.modes or best_modes(np.array([ape, vpe, apcc]), mapping.top_share)
    outputs = columns["filter_output"].mean(axis=0)
    ranges = mapping.filter_ranges or [
        mapped_filters(outputs[mode - 1], mapping.min_filters, mapping.filter_share) for mode in modes
    ]
    mapped = dict(zip(modes, ranges, strict=True))
    table = [
        {"mode": mode, "ape": float(a), "vpe": float(v), "apcc": float(p), "kept": mode in mapped}
        | dict(zip(("first_filter", "last_filter"), mapped.get(mode, (None, None)), strict=True))
        for mode, (a, v, p) in enumerate(zip(ape, vpe, apcc, strict=True), start=1)
    ]
    return Decision({"modes": list(modes), "filter_ranges": [list(run) for run in ranges]}, table)


def mapped_cepstra(log_mel: Singles, modes: list[int], filter_ranges: list[list[int]]) -> Singles:
    """(windows, frames, coefficients): each kept mode's cepstrum over its own filters."""
    cepstra = [
        cepstrum(log_mel[:, mode - 1, :, first - 1 : last])
        for mode, (first, last) in zip(modes, filter_ranges, strict=True)
    ]
    return np.concatenate(cepstra, axis=-1)
