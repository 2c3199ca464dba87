"""`enginediag evaluate`."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from enginediag.cli.options import ModelFolder, Report, open_model
from enginediag.cli.outputs import check_report_path
from enginediag.errors import exit_on_bad_input


def evaluate(
    model_folder: ModelFolder,
    manifest: Annotated[Path, typer.Argument(help="Labelled recordings that the model was not trained on.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    report: Report = None,
) -> None:
    """Score a stored model on new recordings. A bad file costs its own row, and makes the exit status 1."""
    from enginediag.report.evaluation import summary, write_page

    with exit_on_bad_input():
        check_report_path(report)
        model = open_model(model_folder)
        evaluation = model.evaluate(manifest)
        if report:
            write_page(report, evaluation, model.card["validation"])
    errors = [verdict["error"] for verdict in evaluation.verdicts if "error" in verdict]
    for error in errors:
        print(f"Error: {error}", file=sys.stderr)
    print(json.dumps(vars(evaluation)) if as_json else summary(evaluation))
    raise typer.Exit(int(bool(errors)))
