"""Figures as data inside a page."""

import base64
import tempfile
from collections.abc import Callable
from pathlib import Path

from enginediag.io.tables import read_csv
from enginediag.report.album import CAPTIONS, Album


def read_figures(folder: Path) -> list[dict[str, str]]:
    """The `file`, the `section`, the `caption` and the base64 `data` of each figure in an album's folder."""
    return [
        row | {"data": base64.b64encode((folder / row["file"]).read_bytes()).decode()}
        for row in read_csv(folder / CAPTIONS)
    ]


def embedded_figures(draw: Callable[[Album], None], simulated: bool) -> list[dict[str, str]]:
    """`read_figures` of what `draw` adds to a temporary album."""
    with tempfile.TemporaryDirectory() as scratch:
        draw(album := Album(Path(scratch, "figures"), simulated))
        return read_figures(album.folder)
