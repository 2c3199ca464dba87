"""The features by name. A new one is a new file and a line here.

A feature is made in up to five steps, of which only `extract` is required:

    sweep(batch, settings, method) -> columns           per recording, before anything is chosen
    choose(columns, states, settings) -> choice         on training windows; it keys the next step
    extract(batch, settings, method, choice) -> columns per recording
    select(columns, states, settings) -> selection      on training windows
    finish(columns, selection) -> x                     cheap; without it, x is the column `features`
"""

from dataclasses import dataclass

from enginediag.decompose.methods import METHODS


@dataclass(frozen=True)
class Step:
    function: str
    needs: tuple[str, ...] = ()  # the only settings that it can read


@dataclass(frozen=True)
class Feature:
    kind: str  # `cepstra`, `scalogram` or `spectrum`: the section with its window, and who can classify it
    extract: Step
    method: str | None = None
    sweep: Step | None = None
    choose: Step | None = None
    select: Step | None = None
    finish: Step | None = None
    reuses_sweep: bool = False  # `extract` is handed what `sweep` stored


def _mapped_cepstra(method: str) -> Feature:
    needs = METHODS[method].needs
    select = ("mapping.top_share", "mapping.min_filters", "mapping.filter_share")
    k_settings = ("mapping.k_range", "mapping.k")
    swept = method == "vmd"
    return Feature(
        "cepstra",
        Step(
            "features.cepstral.mode_mel:extract", (*needs, "cepstra", *(() if swept else ("sifting.modes",)))
        ),
        method,
        Step("features.cepstral.centroids:sweep", (*needs, *k_settings)) if swept else None,
        Step("features.cepstral.choose_k:choose", (*k_settings, "mapping.settled_share")) if swept else None,
        Step(
            "features.cepstral.mapping:select",
            (*select, *(("mapping.modes", "mapping.filter_ranges") * swept)),
        ),
        Step("features.cepstral.mapping:finish"),
    )


def _denoised_scalogram(method: str) -> Feature:
    swept = method == "vmd"
    needs = (*METHODS[method].needs, *(() if swept else ("sifting.modes",)))
    k_settings = ("denoising.k_range", "denoising.k") * swept
    return Feature(
        "scalogram",
        Step("features.scalogram.pictures:extract_denoised", (*needs, "scalogram")),
        method,
        Step(
            "features.scalogram.entropy_sweep:sweep",
            (*needs, *k_settings, "denoising.m", "denoising.c", "denoising.delay"),
        ),
        Step(
            "features.scalogram.choose_modes:choose",
            ("denoising.turn_margin", *(("denoising.drop",) * swept)),
        ),
        reuses_sweep=not swept,
    )


FEATURES = {
    "mfcc": Feature("cepstra", Step("features.cepstral.mel:extract_mfcc", ("cepstra",))),
    "vmmfcc": _mapped_cepstra("vmd"),
    "emmfcc": _mapped_cepstra("emd"),
    "eemmfcc": _mapped_cepstra("eemd"),
    "lmmfcc": _mapped_cepstra("lmd"),
    "cwt": Feature("scalogram", Step("features.scalogram.pictures:extract_plain", ("scalogram",))),
    "vmd-cwt": _denoised_scalogram("vmd"),
    "emd-cwt": _denoised_scalogram("emd"),
    "eemd-cwt": _denoised_scalogram("eemd"),
    "ceemd-cwt": _denoised_scalogram("ceemd"),
    "spectrum": Feature("spectrum", Step("features.spectral:extract_spectrum")),
}
