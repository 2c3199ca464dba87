"""The studies by name: which trials each one compares."""

from collections.abc import Callable
from dataclasses import replace

from enginediag.evaluate.trials import Trial
from enginediag.settings.project import Config

ACOUSTIC, VIBRATION = "vmmfcc/lstm", "vmd-cwt/cnn-svm"


def _features(config: Config) -> list[Trial]:
    return [Trial(f"{name}/lstm", config) for name in ("mfcc", "lmmfcc", "emmfcc", "eemmfcc", "vmmfcc")]


def _lstm_grid(config: Config) -> list[Trial]:
    grid = [{"units": u, "dropout": d} for u in config.study.lstm_units for d in config.study.lstm_dropouts]
    return [Trial(ACOUSTIC, replace(config, lstm=replace(config.lstm, **cell)), cell) for cell in grid]  # type: ignore[arg-type]


def _classifiers(config: Config) -> list[Trial]:
    return [Trial(f"vmmfcc/{name}", config) for name in ("lstm", "svm", "rnn", "cnn1d")]


def _denoisers(config: Config) -> list[Trial]:
    return [
        Trial(f"{name}/cnn-svm", config) for name in ("vmd-cwt", "emd-cwt", "eemd-cwt", "ceemd-cwt", "cwt")
    ]


def _sample_size(config: Config) -> list[Trial]:
    return [
        Trial(
            pipeline,
            replace(config, evaluation=replace(config.evaluation, holdout=None, windows_per_state=size)),
            {"windows_per_state": size},
        )
        for pipeline in ("vmd-cwt/cnn-softmax", VIBRATION)
        for size in config.study.sample_sizes
    ]


def _heads(config: Config) -> list[Trial]:
    heads = ("svm", "rf", "elm", "lstm", "dbn", "softmax")
    return [Trial(f"vmd-cwt/cnn-{head}", config, repeats=config.study.head_repeats) for head in heads]


def _noise(config: Config) -> list[Trial]:
    """Each VMD pipeline stands beside its twin without VMD, which shows whether the denoising pays."""
    twins = {"vmmfcc": "mfcc", "vmd-cwt": "cwt"}
    pipelines = []
    for pipeline in config.pipelines:
        feature, classifier = pipeline.split("/")
        pipelines += [pipeline, f"{twins.get(feature, feature)}/{classifier}"]
    return [
        Trial(pipeline, config, {"snr_db": snr_db}, snr_db=snr_db)
        for pipeline in dict.fromkeys(pipelines)
        for snr_db in (None, *config.study.snr_db)
    ]


STUDIES: dict[str, Callable[[Config], list[Trial]]] = {
    "features": _features,
    "lstm-grid": _lstm_grid,
    "classifiers": _classifiers,
    "denoisers": _denoisers,
    "sample-size": _sample_size,
    "heads": _heads,
    "noise": _noise,
}
