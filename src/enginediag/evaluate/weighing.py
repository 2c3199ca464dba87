"""How much each sensor and each part of the features counts, learned inside each training fold."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from enginediag.evaluate.fitting import Tables
from enginediag.evaluate.folds import Folds
from enginediag.io.json_files import read_json
from enginediag.pipeline.fusion import fuse, fusion_weights, inner_probabilities
from enginediag.pipeline.trained import Say

Says = dict[str, dict[str, Say]]  # the weights in the fusion: by fold, then by sensor


def weigh(folds: Folds, extracted: Mapping[str, Sequence[Tables]]) -> Says:
    """`extracted` has each sensor's flat features, part by part."""
    everything = np.arange(len(folds.data.recording))
    features = {
        sensor: [folds.data.gather(tables, everything)["features"] for tables in parts]
        for sensor, parts in extracted.items()
    }
    says = {}
    for name, fold in folds.all.items():
        labels = folds.training_set(name, fold.train)
        of_parts, fused = {}, []
        for sensor, parts in features.items():
            inner = [inner_probabilities(folds.training_set(name, x[fold.train])) for x in parts]
            of_parts[sensor] = fusion_weights(inner, labels.states, labels.takes)
            fused.append(fuse(inner, of_parts[sensor]))
        weights = zip(of_parts.items(), fusion_weights(fused, labels.states, labels.takes), strict=True)
        says[name] = {sensor: Say(float(weight), parts.tolist()) for (sensor, parts), weight in weights}
    return says


def load_says(path: str | Path | None = None) -> Says:
    """A trial with one member has no file, and gets an empty result."""
    stored = read_json(path) if path else {}
    return {fold: {sensor: Say(**say) for sensor, say in own.items()} for fold, own in stored.items()}


def says_in(says: Says, fold: str, sensors: Sequence[str]) -> dict[str, Say]:
    return says.get(fold) or {sensor: Say(1 / len(sensors), [1.0]) for sensor in sensors}
