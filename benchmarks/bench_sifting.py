"""EMD, EEMD, CEEMD and LMD against EMD-signal, the emd package and PyLMD, on a simulated engine sound."""

import warnings
from collections.abc import Iterator
from functools import partial

import numpy as np
from emd import sift
from PyEMD import EEMD, EMD
from PyLMD import LMD
from timing import Case, print_table

from enginediag.decompose.emd import ceemd, eemd, emd
from enginediag.decompose.lmd import lmd
from enginediag.settings.features import SiftingSettings

K, SIFTS, NOISE = SiftingSettings.modes, SiftingSettings.sifts, SiftingSettings.noise


def simulated_sound(n: int) -> np.ndarray:
    t = np.arange(n)
    knocks = np.exp(-(t % 800) / 120) * np.sin(0.7 * t)
    return knocks + 0.5 * np.sin(0.016 * t) + 0.2 * np.random.default_rng(0).normal(size=n)


def emd_case(x: np.ndarray) -> Case:
    equal_sifts = {"stop_method": "fixed", "max_iters": SIFTS}
    peers = {
        "EMD-signal": partial(EMD(FIXE=SIFTS).emd, x, max_imf=K),
        "emd": partial(sift.sift, x, max_imfs=K, imf_opts=equal_sifts),
        "emd, its own stopping rule": partial(sift.sift, x, max_imfs=K),
    }
    return Case(f"EMD, {K} modes, {SIFTS} sifts", f"{x.size:,} samples", partial(emd, x, K), peers)


def ensemble_cases(x: np.ndarray, trials: int) -> Iterator[Case]:
    width = NOISE * x.std() / np.ptp(x)  # EMD-signal scales its noise by the range
    reference = EEMD(trials=trials, noise_width=width, ext_EMD=EMD(FIXE=SIFTS), parallel=False)
    peers = {"EMD-signal": partial(reference.eemd, x, max_imf=K)}
    size = f"{x.size:,} samples"
    yield Case(f"EEMD, {trials} trials", size, partial(eemd, x, K, trials=trials), peers)
    yield Case(f"CEEMD, {trials} trials", size, partial(ceemd, x, K, trials=trials))


def lmd_case(x: np.ndarray, with_defaults: bool) -> Case:
    peers = {"PyLMD": partial(LMD(max_envelope_iteration=SIFTS, max_num_pf=K).lmd, x)}
    if with_defaults:
        peers["PyLMD, its defaults"] = partial(LMD(max_num_pf=K).lmd, x)
    return Case(f"LMD, {K} modes, up to {SIFTS} sifts", f"{x.size:,} samples", partial(lmd, x, K), peers)


def cases(quick: bool) -> Iterator[Case]:
    warnings.filterwarnings("ignore", module="emd.sift")
    trials_by_length = {10_000: 4} if quick else {1009: 20, 10_000: 100, 100_003: 4}
    for n, trials in trials_by_length.items():
        x = simulated_sound(n)
        yield emd_case(x)
        yield from ensemble_cases(x, trials)
        yield lmd_case(x, with_defaults=not quick and n <= 10_000)


if __name__ == "__main__":
    print_table(cases(quick=False))
