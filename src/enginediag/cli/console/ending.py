"""The last lines of a run: the report's own answer, the verdicts, and where the report is."""

import html
import re
import shutil
import textwrap
from pathlib import Path

from enginediag.cli.options import BEST, is_out_of_date
from enginediag.io.json_files import read_json
from enginediag.io.tables import read_csv
from enginediag.wording import share

MOST_VERDICTS = 10
MOST_ANSWER_LINES = 20
WIDEST = 110


def ending(project: Path) -> list[str]:
    report = project / "results/report.html"
    if not report.is_file() or is_out_of_date(report):
        return ["The report is not up to date. Run the project with no target to make it."]
    return ["", *_answer(report.read_text("utf-8")), *_verdicts(project), "", f"Report: {report}"]


def _answer(page: str) -> list[str]:
    """The headline and the paragraphs under it, then the notices above it."""
    above, _, rest = page.partition('<section id="answer"')
    width, lines = min(shutil.get_terminal_size((WIDEST, 0)).columns, WIDEST), []
    for part in (rest.partition("</section>")[0], above):
        own: list[str] = []
        for _, inner in re.findall(r"<(h2|p)\b[^>]*>(.*?)</\1>", part, re.S):
            text = html.unescape(re.sub(r"<[^>]*>", "", inner))
            wrapped = textwrap.wrap(text, width, break_on_hyphens=False)
            if own and len(own) + len(wrapped) > MOST_ANSWER_LINES:
                break
            own += wrapped
        lines += own
    return lines


def _verdicts(project: Path) -> list[str]:
    table, card = project / "results/diagnoses.csv", project / BEST / "model.json"
    if not table.is_file() or not (rows := read_csv(table)):
        return []
    pipeline = read_json(card)["pipeline"] if card.is_file() else rows[0]["pipeline"]
    rows = [row for row in rows if row["pipeline"] == pipeline and not row["error"]]
    rows.sort(key=lambda row: row["healthy"] == "True")  # faults are the last to be left out
    lines = [
        f"  {row['recording']}: {row['diagnosis']} (confidence {share(float(row['confidence']))})"
        for row in rows[:MOST_VERDICTS]
    ]
    if len(rows) > MOST_VERDICTS:
        lines.append(f"  and {len(rows) - MOST_VERDICTS} more, in {table}")
    return ["", f"Verdicts of {pipeline}:", *lines] if lines else []
