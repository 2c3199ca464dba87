"""`enginediag diagnose`."""

import json
import sys
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from enginediag.cli.options import (
    Channel,
    Cores,
    Encoding,
    ModelFolder,
    Rpm,
    RpmFromName,
    SampleRate,
    Scale,
    open_model,
    reading_options,
)
from enginediag.cli.outputs import check_output_path
from enginediag.cli.verdicts import Tally
from enginediag.errors import InputError, exit_on_bad_input

if TYPE_CHECKING:
    from enginediag.io.manifest import Entry
    from enginediag.model import Model

STREAM = Path("-")


def diagnose(
    model_folder: ModelFolder,
    files: Annotated[
        list[Path], typer.Argument(help="Recordings, folders and manifests, or - for a WAV stream.")
    ],
    as_json: Annotated[
        bool, typer.Option("--json", help="Print a JSON list. A stream gets one object a line.")
    ] = False,
    table: Annotated[Path | None, typer.Option("--csv", help="Write the verdicts to this CSV file.")] = None,
    fail_on_fault: Annotated[
        bool, typer.Option("--fail-on-fault", help="Exit with 3 if any verdict is not healthy.")
    ] = False,
    channel: Channel = None,
    sample_rate: SampleRate = None,
    scale: Scale = None,
    encoding: Encoding = None,
    rpm: Rpm = None,
    rpm_from_name: RpmFromName = False,
    start: Annotated[float | None, typer.Option(help="Skip this many seconds of each file.")] = None,
    end: Annotated[float | None, typer.Option(help="Stop at this second of each file.")] = None,
    span: Annotated[
        int, typer.Option(min=1, max=60, help="The seconds behind each verdict on a stream.")
    ] = 1,
    cores: Cores = None,
) -> None:
    """Diagnose recordings. A bad file costs only its own verdict, and makes the exit status 1."""
    from threadpoolctl import threadpool_limits

    from enginediag.io.finding import VERDICTS_HEADER
    from enginediag.monitor.bulk import entries_of

    with exit_on_bad_input():
        options = reading_options(channel, sample_rate, scale, encoding, rpm, start, end)
        if STREAM in files and (len(files) > 1 or start or end):
            raise InputError(
                "A stream is diagnosed alone and whole. Leave out other files, --start and --end."
            )
        model = open_model(model_folder)
        check_output_path(table, VERDICTS_HEADER, "table of verdicts")
        if fail_on_fault and not model.card["healthy"]:
            print("Warning: the model has no healthy state. Set `healthy`, and train again.", file=sys.stderr)
        with threadpool_limits(1):
            if STREAM in files:
                tally = _stream(model, options, span, as_json, table)
            else:
                tally = _files(model, entries_of(files, options, rpm_from_name), cores, as_json, table)
        if not as_json:
            print(tally.summary("second" if STREAM in files else "recording"), model.card["validation"])
    raise typer.Exit(tally.status(fail_on_fault))


def _files(
    model: "Model", entries: list["Entry"], cores: int | None, as_json: bool, table: Path | None
) -> Tally:
    from enginediag.diagnose.rows import VERDICT_COLUMNS, verdict_row
    from enginediag.io.tables import write_csv
    from enginediag.monitor.bulk import Workers, verdict_of

    tally, printed, rows = Tally(quiet=as_json, in_detail=len(entries) == 1), [], []
    with closing(Workers(model, cores)) as workers:
        for verdict in workers.verdicts(entries) if entries[1:] else [verdict_of(model, entries[0])]:
            tally.add(verdict)
            rows.append(verdict_row(verdict))
            printed += [json.dumps(verdict)] if as_json else []
    if table:
        write_csv(table, rows, VERDICT_COLUMNS)
    if as_json:
        print(f"[{', '.join(printed)}]")
    return tally


def _stream(model: "Model", options: "Entry", span_s: int, as_json: bool, table: Path | None) -> Tally:
    from enginediag.diagnose.rows import VERDICT_COLUMNS, verdict_row
    from enginediag.io.tables import csv_line
    from enginediag.monitor.stream import stream_verdicts

    if sys.stdin.isatty():
        raise InputError(
            "Pipe a WAV stream in, as in `arecord -f S16_LE -r 48000 | enginediag diagnose MODEL -`."
        )
    tally = Tally(quiet=as_json)
    with ExitStack() as stack, suppress(KeyboardInterrupt):  # Ctrl-C is how a live stream ends
        # Unbuffered, as Python cannot exit while a thread waits on its own standard input.
        source = open(sys.stdin.fileno(), "rb", buffering=0, closefd=False)  # noqa: SIM115
        verdicts = stack.enter_context(closing(stream_verdicts(model, source, options, span_s)))
        rows = table and stack.enter_context(table.open("w", buffering=1, encoding="utf-8", newline=""))
        if rows:
            rows.write(csv_line(VERDICT_COLUMNS))
        for verdict in verdicts:
            tally.add(verdict)
            if as_json:
                print(json.dumps(verdict), flush=True)
            if rows:
                rows.write(csv_line(map(verdict_row(verdict).get, VERDICT_COLUMNS)))
    return tally
