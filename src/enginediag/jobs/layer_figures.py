"""Draws how a network separates the states, layer by layer."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.manifold import TSNE

from enginediag.features.table import read_rows
from enginediag.models.pipeline import Pipeline
from enginediag.report.album import Album, panel_rows
from enginediag.report.charts import layer_maps, legend_height_in


def embed(values: NDArray[Any]) -> NDArray[np.float32]:
    """Two t-SNE coordinates a row. A random start also works for a layer whose output is constant."""
    perplexity = min(30, max(1, (len(values) - 1) / 3))
    rate = len(values) / 12  # the default has a floor, which flings points off a small map
    tsne = TSNE(
        perplexity=perplexity, learning_rate=rate, max_iter=500, init="random", method="exact", random_state=0
    )
    return tsne.fit_transform(np.nan_to_num(values / (values.std() or 1)))


def draw_layers(
    output: Path,
    fit: str,
    features: str,
    rows: NDArray[np.int64],
    states: NDArray[np.int64],
    simulated: bool,
) -> None:
    pipeline = Pipeline.load(Path(fit, "model"))
    x = read_rows([features], rows, skip=("recording", "label"))["features"]
    points = {layer: embed(values) for layer, values in pipeline.classifier.activations(x).items()}
    name = f"{pipeline.recipe.name}/{pipeline.classifier_name}"
    caption = (
        f"{name}: t-SNE of {len(rows)} windows after each layer of the final network. These are training "
        "windows, so clean clusters show what it fitted, not how it does on new recordings. "
        "The axes have no unit."
    )
    if hasattr(pipeline.classifier, "embed"):
        caption += " The heads (cnn-svm and the others) share this network and take the output of dense 2."
    height = 1.75 * panel_rows(len(points)) + legend_height_in(len(pipeline.states))
    with Album(output, simulated).figure(f"layers_{name}", "layers", caption, height) as figure:
        layer_maps(figure, points, states, pipeline.states)
