"""Figures of what was learned: confusion matrices, layer embeddings and studies."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from enginediag.report.album import COLOURS, GREY, look, panels, short

LEGEND_COLUMNS = 3
Rows = list[dict[str, str]]


def legend(figure: Figure, handles: list[Any], labels: list[str]) -> None:
    """Labels are set afterwards, since matplotlib may drop one that starts with an underscore."""
    drawn = figure.legend(handles, ["label"] * len(labels), loc="outside lower center", ncols=LEGEND_COLUMNS)
    for text, label in zip(drawn.get_texts(), labels, strict=True):
        text.set_text(short(label))


def legend_height_in(count: int) -> float:
    return 0.2 + 0.17 * (count // LEGEND_COLUMNS + 1)


def confusion_matrix(figure: Figure, states: list[str], counts: NDArray[np.int64]) -> None:
    axes = figure.subplots()
    percent = 100 * counts / counts.sum(axis=1, keepdims=True).clip(1)
    edges = np.arange(len(states) + 1) - 0.5
    cells = axes.pcolormesh(edges, edges, percent, cmap="Blues", vmin=0, vmax=100)
    for row, column in np.argwhere(counts):
        colour = "white" if percent[row, column] > 55 else "black"
        size = 7.5 if len(states) < 12 else 5
        axes.text(column, row, str(counts[row, column]), ha="center", va="center", color=colour, size=size)
    labels = [short(state) for state in states]
    axes.set_xticks(range(len(states)), labels, rotation=45, ha="right", rotation_mode="anchor")
    axes.set_yticks(range(len(states)), labels)
    axes.set(xlabel="Predicted state", ylabel="True state", ylim=(edges[-1], edges[0]))
    axes.spines[:].set_visible(True)
    figure.colorbar(cells, label="Share of the row (%)")


def layer_maps(
    figure: Figure, points: dict[str, NDArray[Any]], states: NDArray[np.int64], names: list[str]
) -> None:
    for axes, layer in zip(panels(figure, list(points)), points.values(), strict=True):
        handles = [
            axes.plot(*layer[states == state].T, linestyle="", ms=3.5, mew=0, alpha=0.85, **look(state))[0]
            for state in range(len(names))
        ]
        axes.set(xticks=[], yticks=[])
        axes.spines[:].set(visible=True, color=GREY)
    legend(figure, handles, names)


def _percent(rows: Rows, column: str) -> NDArray[np.float64]:
    return np.array([100 * float(row[column]) for row in rows])


def accuracy_curves(figure: Figure, rows: Rows, column: str) -> None:
    """A line a pipeline, over `snr_db` or `windows_per_state`."""
    axes, noise = figure.subplots(), column == "snr_db"
    # An empty ratio stands for the clean windows, which come first.
    steps = sorted({row[column] for row in rows}, key=lambda step: float(step or "inf"), reverse=noise)
    handles = {}
    for number, pipeline in enumerate(dict.fromkeys(row["pipeline"] for row in rows)):
        by_step = {row[column]: row for row in rows if row["pipeline"] == pipeline}
        own = [by_step[step] for step in steps]
        style: dict[str, Any] = look(number) | {"linewidth": 1.2, "ms": 4}
        handles[pipeline] = axes.plot(_percent(own, "accuracy"), **style)[0]
        if not noise:
            trained = _percent(own, "train_accuracy")
            handles[f"{pipeline}, training"] = axes.plot(trained, linestyle=":", mfc="white", **style)[0]
    handles["chance"] = axes.axhline(_percent(rows, "chance")[0], color=GREY, linestyle="--", linewidth=1)
    axes.set_xticks(range(len(steps)), [f"{float(step):g}" if step else "clean" for step in steps])
    axes.set_xlabel("Signal-to-noise ratio (dB)" if noise else "Most windows a state")
    axes.set(ylabel="Accuracy (%)", ylim=(-3, 103))
    legend(figure, list(handles.values()), list(handles))


def accuracy_intervals(figure: Figure, rows: Rows, labels: list[str]) -> None:
    axes, accuracy = figure.subplots(), _percent(rows, "accuracy")
    places = range(len(rows))
    spans = axes.hlines(places, _percent(rows, "ci_low"), _percent(rows, "ci_high"), COLOURS[5], linewidth=2)
    dots = axes.plot(accuracy, places, "o", color=COLOURS[0], ms=5)[0]
    chance = axes.axvline(_percent(rows, "chance")[0], color=GREY, linestyle="--", linewidth=1)
    axes.set_yticks(places, labels)
    axes.set(xlabel="Held-out windows right (%)", xlim=(-1, 101), ylim=(len(rows) - 0.5, -0.5))
    legend(figure, [dots, spans, chance], ["accuracy", "95% interval", "chance"])
