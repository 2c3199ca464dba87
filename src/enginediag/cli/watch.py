"""`enginediag watch`."""

import signal
import sys
import time
from collections.abc import Callable
from contextlib import closing, suppress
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
from enginediag.cli.outputs import check_output_path, check_report_path
from enginediag.cli.verdicts import Tally
from enginediag.errors import InputError, exit_on_bad_input

if TYPE_CHECKING:
    from enginediag.monitor.watching import Watch

POLL_S = 0.5
REDRAW_S = 10  # while files are queued


def watch(
    model_folder: ModelFolder,
    folder: Annotated[Path, typer.Argument(help="Where recordings arrive, in subfolders too.")],
    log: Annotated[Path, typer.Option(help="The CSV file to append to. What it lists is not done again.")],
    report: Annotated[Path | None, typer.Option(help="Keep this HTML page current.")] = None,
    channel: Channel = None,
    sample_rate: SampleRate = None,
    scale: Scale = None,
    encoding: Encoding = None,
    rpm: Rpm = None,
    rpm_from_name: RpmFromName = False,
    settle: Annotated[float, typer.Option(help="The seconds that a finished file stays unchanged.")] = 2,
    once: Annotated[bool, typer.Option("--once", help="End when no file is left to do.")] = False,
    cores: Cores = None,
) -> None:
    """Diagnose each new file of a folder. It waits until a file is whole, and runs until Ctrl-C."""
    from enginediag.checks import as_number
    from enginediag.io.finding import LOG_HEADER
    from enginediag.monitor.bulk import Workers
    from enginediag.monitor.log import Log
    from enginediag.monitor.watching import Watch

    def draw() -> None:
        if report:
            from enginediag.monitor.page import write_page

            try:
                write_page(report, folder, logged.readings, model.card)
            except OSError as error:  # the log matters more
                print(f"Warning: {report} could not be updated ({error.strerror}).", file=sys.stderr)

    with exit_on_bad_input():
        options = reading_options(channel, sample_rate, scale, encoding, rpm)
        settle = as_number("--settle", settle, 0)
        if not folder.is_dir():
            raise InputError(f"{folder}: It is not a folder. Create it, or correct the path.")
        if report and report.resolve() == log.resolve():
            raise InputError(f"{log}: It cannot be both the log and the report. Name two files.")
        model, tally = open_model(model_folder), Tally()
        check_output_path(log, LOG_HEADER, "log of `enginediag watch`")
        check_report_path(report)
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with closing(Log(log)) as logged, closing(Workers(model, cores)) as workers:
            print(f"Watching {folder}. Rows in {log}: {len(logged.readings)}. Ctrl-C stops.", file=sys.stderr)
            with suppress(KeyboardInterrupt):
                _follow(Watch(folder, logged, workers, options, settle, rpm_from_name), tally, draw, once)
            draw()
    print(tally.summary("recording"), model.card["validation"])
    raise typer.Exit(tally.status(fail_on_fault=False))


def _follow(watched: "Watch", tally: Tally, draw: Callable[[], None], once: bool) -> None:
    is_drawn, is_in_reach = False, True
    while True:
        try:
            files, is_in_reach = watched.ready(), True
        except OSError as error:
            if once:
                raise
            if is_in_reach:
                print(f"Warning: waiting for the folder, which is out of reach. {error}", file=sys.stderr)
            files, is_in_reach = {}, False
        drawn_at = time.monotonic()
        for verdict in watched.diagnose(files):
            tally.add(verdict)
            if is_drawn := time.monotonic() - drawn_at > REDRAW_S:
                draw()
                drawn_at = time.monotonic()
        if once and watched.waiting == watched.held_open:
            return
        if not is_drawn and not once:
            draw()
            is_drawn = True
        time.sleep(max(POLL_S, 4 * watched.look_s))  # a large folder is looked at less often
