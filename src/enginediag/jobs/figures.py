"""Gathers the figures that other jobs drew, and adds those of the scores."""

from pathlib import Path

import numpy as np

from enginediag.io.tables import read_csv
from enginediag.jobs.files import read_json
from enginediag.report import charts
from enginediag.report.album import WIDTH_IN, Album
from enginediag.wording import split_text, trial_name

CURVES = {
    "snr_db": "Accuracy of models trained on clean windows, as white noise is added to the held-out ones",
    "windows_per_state": "Accuracy on held-out and on training windows, as the data grows",
}


def _draw_table(album: Album, table: Path) -> None:
    if not (rows := read_csv(table)):
        return
    name, split = table.stem, split_text(rows[0]["split"], rows[0]["optimistic"] == "True")
    if column := next((column for column in CURVES if column in rows[0]), None):
        with album.figure(name, name, f"{CURVES[column]}; {split}.", 3.2) as figure:
            charts.accuracy_curves(figure, rows, column)
    else:
        with album.figure(name, name, f"Accuracy; {split}.", 0.95 + 0.22 * len(rows)) as figure:
            charts.accuracy_intervals(figure, rows, [trial_name(row) for row in rows])


def figures(output: Path, drawn: list[str], scores: list[str], tables: list[str], simulated: bool) -> None:
    album = Album(output, simulated)
    for folder in drawn:
        album.include(Path(folder))
    for score in (read_json(folder, "score.json") for folder in scores):
        name, states = score["pipeline"], score["states"]
        caption = f"{name}: counts of held-out windows; {split_text(score['split'], score['optimistic'])}."
        side = min(WIDTH_IN, 1.7 + 0.2 * len(states) + 0.045 * min(30, max(map(len, states))))
        with album.figure(f"confusion_{name}", "confusion", caption, side, side + 0.7) as figure:
            charts.confusion_matrix(figure, states, np.array(score["confusion"]))
    for table in tables:
        _draw_table(album, Path(table))
