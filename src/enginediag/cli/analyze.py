"""The `analyze` command."""

import json
from pathlib import Path
from typing import Annotated

import typer

from enginediag.cli.options import Channel, Encoding, Rpm, SampleRate, Scale
from enginediag.cli.outputs import check_report_path
from enginediag.errors import InputError, exit_on_bad_input


def _cylinder_numbers(text: str) -> tuple[int, ...]:
    try:
        return tuple(map(int, text.replace("-", ",").split(",")))
    except ValueError:
        raise InputError(f"--firing-order is '{text}'. Write it as in 1,5,3,6,2,4.") from None


def analyze(
    file: Path,
    channel: Channel = None,
    sample_rate: SampleRate = None,
    scale: Scale = None,
    encoding: Encoding = None,
    strokes: Annotated[int | None, typer.Option(help="4 or 2. It is 4 if the cylinders are given.")] = None,
    cylinders: Annotated[int | None, typer.Option(help="How many the engine has.")] = None,
    firing_order: Annotated[str | None, typer.Option(help="Such as 1,5,3,6,2,4.")] = None,
    rpm: Rpm = None,
    tacho: Annotated[str | None, typer.Option(help="The channel of a tacho or a crank encoder.")] = None,
    pulses_per_rev: Annotated[float | None, typer.Option(help="Of the tacho: 60 for a 60-2 wheel.")] = None,
    reference: Annotated[
        str | None, typer.Option(help="The channel that marks cylinder 1's firing top dead centre.")
    ] = None,
    speed_channel: Annotated[str | None, typer.Option(help="A channel that holds rpm.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    report: Annotated[Path | None, typer.Option(help="Draw it all on this HTML page.")] = None,
) -> None:
    """Show a recording's speed, orders and cylinders. It needs no training."""
    from enginediag.analyze.analysis import analyze_file
    from enginediag.analyze.setup import Setup
    from enginediag.analyze.summary import summary
    from enginediag.report.analysis_words import as_text

    with exit_on_bad_input():
        check_report_path(report)
        order = None if firing_order is None else _cylinder_numbers(firing_order)
        setup = Setup(strokes, cylinders, order, rpm, tacho, pulses_per_rev, reference, speed_channel)
        analysis = analyze_file(file, setup, channel, sample_rate, scale=scale, encoding=encoding)
        if report:
            from enginediag.report.analysis_page import write_page

            write_page(report, analysis)
    found = summary(analysis)
    print(json.dumps(found, allow_nan=False) if as_json else as_text(found))
