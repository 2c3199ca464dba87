"""Figures as data inside a page."""

import base64
import tempfile
from collections.abc import Callable
from pathlib import Path

from enginediag.io.tables import read_csv
from enginediag.report.album import CAPTIONS, Album


def embedded_figures(draw: Callable[[Album], None], simulated: bool) -> list[dict[str, str]]:
    """The section, the caption and the base64 `data` of each figure that `draw` adds to an album."""
    with tempfile.TemporaryDirectory() as scratch:
        draw(album := Album(Path(scratch, "figures"), simulated))
        return [
            row | {"data": base64.b64encode((album.folder / row["file"]).read_bytes()).decode()}
            for row in read_csv(album.folder / CAPTIONS)
        ]
