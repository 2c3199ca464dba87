"""One analysed recording as an HTML page that needs no other file."""

from pathlib import Path

from enginediag.analyze.analysis import Analysis
from enginediag.analyze.summary import summary
from enginediag.report import analysis_words as words
from enginediag.report.analysis_figures import draw_analysis
from enginediag.report.embedding import embedded_figures
from enginediag.report.html import render


def write_page(path: Path, analysis: Analysis) -> None:
    found = summary(analysis)
    page = render(
        "analysis.html.j2",
        name=analysis.path.name,
        found=found,
        subject=words.subject(found),
        headline=words.headline(found),
        findings=words.findings(found),
        figures=embedded_figures(lambda album: draw_analysis(album, analysis), analysis.simulated),
    )
    path.write_text(page, encoding="utf-8", errors="replace")  # a file's name need not be valid text
