"""Draws how a network separates the states, layer by layer."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.manifold import TSNE

from enginediag.evaluate.fitting import Tables
from enginediag.evaluate.folds import Folds
from enginediag.models.base import Embedding, Layered
from enginediag.pipeline.pipeline import Pipeline
from enginediag.report.album import Album, panel_rows
from enginediag.report.charts import layer_maps, legend_height_in

EMBEDDED_WINDOWS = 180


def embed(values: NDArray[Any]) -> NDArray[np.float32]:
    """Two t-SNE coordinates a row. A random start also works for a layer whose output is constant."""
    perplexity = min(30, max(1, (len(values) - 1) / 3))
    rate = len(values) / 12  # the default has a floor, which flings points off a small map
    tsne = TSNE(
        perplexity=perplexity, learning_rate=rate, max_iter=500, init="random", method="exact", random_state=0
    )
    return tsne.fit_transform(np.nan_to_num(values / (values.std() or 1)))


def draw_layers(album: Album, pipeline: Pipeline, folds: Folds, extracted: Tables) -> None:
    assert isinstance(pipeline.classifier, Layered)
    train, states = folds.final.train, folds.data.window_state
    each = max(2, EMBEDDED_WINDOWS // len(pipeline.states))
    by_state = [train[states[train] == state] for state in range(len(pipeline.states))]
    rows = np.unique(np.concatenate([own[np.arange(each) * len(own) // each] for own in by_state]))
    x = pipeline.recipe.finish(folds.data.gather(extracted, rows))
    points = {layer: embed(values) for layer, values in pipeline.classifier.activations(x).items()}
    name = f"{pipeline.recipe.name}/{pipeline.classifier_name}"
    caption = (
        f"{name}: t-SNE of {len(rows)} windows after each layer of the final network. These are training "
        "windows, so clean clusters show what it fitted, not how it does on new recordings. "
        "The axes have no unit."
    )
    if isinstance(pipeline.classifier, Embedding):
        caption += " The heads (cnn-svm and the others) share this network and take the output of dense 2."
    height = 1.75 * panel_rows(len(points)) + legend_height_in(len(pipeline.states))
    with album.figure(f"layers_{name}", "layers", caption, height) as figure:
        layer_maps(figure, points, states[rows], pipeline.states)
