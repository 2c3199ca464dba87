"""A folder of SVG figures with their captions, and the style that they share."""

import io
import math
import re
import shutil
import textwrap
import unicodedata
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from enginediag.io.tables import read_csv, write_csv

CAPTIONS = "captions.csv"
WIDTH_IN = 7.2  # two columns of a journal page
LONGEST_LABEL = 30
PANEL_LETTERS = 18
PANELS_A_ROW = 4
# Okabe and Ito's colours, less yellow. Seven colours and six markers give 42 distinct pairs.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
MARKERS = "os^DvP"
GREY = "#999999"
# Two decimals of a point are finer than print, and six make a waveform's file half as large again.
_LINE_POINT = re.compile(r"^L (\d+\.\d\d)\d* (\d+\.\d\d)\d* $", re.MULTILINE)
STYLE: Any = {
    "svg.fonttype": "none",  # the viewer draws the text, so any script shows without a font here
    "svg.hashsalt": "enginediag",
    "text.parse_math": False,
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "font.size": 7.5,
    "axes.titlesize": 8,
    "axes.titlepad": 3.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "figure.labelsize": 8,
    "lines.linewidth": 0.6,
    "legend.frameon": False,
    "image.aspect": "auto",
    "image.interpolation": "none",
}


def look(number: int) -> dict[str, Any]:
    return {"color": COLOURS[number % len(COLOURS)], "marker": MARKERS[number % len(MARKERS)]}


def _fitting(label: str, room: int) -> int:
    """How many of the label's letters take the room of so many Latin ones."""
    wide = sum(unicodedata.east_asian_width(letter) in "WF" for letter in label)
    return room * len(label) // (len(label) + wide or 1)


def short(label: str) -> str:
    """A label that fits a figure, without the control characters that XML forbids.

    >>> short("misfire of the first cylinder at idle, take 2")
    'misfire of the… at idle, take 2'
    """
    label = "".join(" " if unicodedata.category(letter) == "Cc" else letter for letter in label)
    most = _fitting(label, LONGEST_LABEL)
    half = most // 2
    return label if len(label) <= most else f"{label[: half - 1]}…{label[-half - 1 :]}"


def panel_rows(count: int) -> int:
    return math.ceil(count / PANELS_A_ROW)


def panels(figure: Figure, titles: list[str]) -> list[Axes]:
    columns = math.ceil(len(titles) / panel_rows(len(titles)))
    wrapped = [textwrap.fill(title, _fitting(title, PANEL_LETTERS)) for title in map(short, titles)]
    return [
        figure.add_subplot(panel_rows(len(titles)), columns, place, title=title)
        for place, title in enumerate(wrapped, start=1)
    ]


class Album:
    """File names come from the names of pipelines and studies, never from a user's labels."""

    def __init__(self, folder: Path, simulated: bool) -> None:
        self.folder, self.simulated = folder, simulated
        self._rows: list[dict[str, str]] = []
        folder.mkdir()
        self._list([])

    @contextmanager
    def figure(
        self, name: str, section: str, caption: str, height_in: float, width_in: float = WIDTH_IN
    ) -> Iterator[Figure]:
        file = name.replace("/", "_") + ".svg"
        with style.context(["default", STYLE]), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
            figure = Figure((width_in, height_in), layout="constrained")
            if self.simulated:
                figure.suptitle("Simulated data", x=0.99, ha="right", size=7, color="#555555")
            yield figure
            svg = io.StringIO()
            figure.savefig(svg, format="svg", metadata={"Date": None})
        (self.folder / file).write_text(_LINE_POINT.sub(r"L\1 \2", svg.getvalue()), encoding="utf-8")
        self._list([{"file": file, "section": section, "caption": caption}])

    def include(self, folder: Path) -> None:
        rows = read_csv(folder / CAPTIONS)
        for row in rows:
            shutil.copyfile(folder / row["file"], self.folder / row["file"])
        self._list(rows)

    def _list(self, rows: list[dict[str, str]]) -> None:
        self._rows += rows
        write_csv(self.folder / CAPTIONS, self._rows, ["file", "section", "caption"])
