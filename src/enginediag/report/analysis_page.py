"""One analysed recording as an HTML page that needs no other file."""

import base64
import tempfile
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from enginediag.analyze.analysis import Analysis
from enginediag.analyze.summary import summary
from enginediag.errors import InputError
from enginediag.io.tables import read_csv
from enginediag.report import analysis_words as words
from enginediag.report.album import CAPTIONS, Album
from enginediag.report.analysis_figures import draw_analysis

OPENING = b"<!doctype html"


def check_report_path(path: Path) -> None:
    """Only an earlier page is replaced, so no slip of the hand costs a recording."""
    if not path.parent.is_dir():
        raise InputError(f"{path}: Its folder does not exist. Create it, or correct the path.")
    if not path.exists():
        return
    if path.is_file():
        with path.open("rb") as file:
            if OPENING.startswith(file.read(len(OPENING)).lower()):
                return
    raise InputError(
        f"{path}: It exists and is no HTML page, so it is left alone. Give --report another name."
    )


def write_page(path: Path, analysis: Analysis) -> None:
    check_report_path(path)
    with tempfile.TemporaryDirectory() as scratch:
        album = Album(Path(scratch, "figures"), analysis.simulated)
        draw_analysis(album, analysis)
        figures = [
            row | {"data": base64.b64encode((album.folder / row["file"]).read_bytes()).decode()}
            for row in read_csv(album.folder / CAPTIONS)
        ]
    found = summary(analysis)
    pages = Environment(
        loader=PackageLoader("enginediag.report", "."), autoescape=True, undefined=StrictUndefined
    )
    page = pages.get_template("analysis.html.j2").render(
        name=analysis.path.name,
        found=found,
        subject=words.subject(found),
        headline=words.headline(found),
        findings=words.findings(found),
        figures=figures,
    )
    path.write_text(page, encoding="utf-8", errors="replace")  # a file's name need not be valid text
