"""Draws the scores: confusion matrices, and the tables of trials."""

import numpy as np

from enginediag.evaluate.scores import Score
from enginediag.report import charts
from enginediag.report.album import WIDTH_IN, Album
from enginediag.wording import split_text, trial_name

CURVES = {
    "snr_db": "Accuracy of models trained on clean windows, as white noise is added to the held-out ones",
    "windows_per_state": "Accuracy on held-out and on training windows, as the data grows",
}


def draw_table(album: Album, name: str, rows: list[dict[str, str]]) -> None:
    if not rows:
        return
    split = split_text(rows[0]["split"], rows[0]["optimistic"] == "True")
    if column := next((column for column in CURVES if column in rows[0]), None):
        with album.figure(name, name, f"{CURVES[column]}; {split}.", 3.2) as figure:
            charts.accuracy_curves(figure, rows, column)
    else:
        with album.figure(name, name, f"Accuracy; {split}.", 0.95 + 0.22 * len(rows)) as figure:
            charts.accuracy_intervals(figure, rows, [trial_name(row) for row in rows])


def draw_confusion(album: Album, score: Score) -> None:
    name, states = score["pipeline"], score["states"]
    caption = f"{name}: counts of held-out windows; {split_text(score['split'], score['optimistic'])}."
    side = min(WIDTH_IN, 1.7 + 0.2 * len(states) + 0.045 * min(30, max(map(len, states))))
    with album.figure(f"confusion_{name}", "confusion", caption, side, side + 0.7) as figure:
        charts.confusion_matrix(figure, states, np.array(score["confusion"]))
