"""Runs Snakemake in this process, with a logger plugin in place of its own output."""

import logging
import os
import signal
import sys
import tempfile
from pathlib import Path
from types import FrameType, ModuleType

from snakemake_interface_logger_plugins.base import LogHandlerBase
from snakemake_interface_logger_plugins.registry import LoggerPluginRegistry

from enginediag.cli.console.ending import ending
from enginediag.cli.console.events import Run

INTERRUPTED = 128 + signal.SIGINT
AFTER_ALL_RESULTS = {"all_diagnosed"}  # a failure of these rules leaves the results complete


def _register_plugin(run: Run, screen: int, stray: int) -> None:
    class LogHandler(LogHandlerBase):
        writes_to_file = has_filter = has_formatter = needs_rulegraph = False

        @property
        def writes_to_stream(self) -> bool:
            """False under options that ask for Snakemake's own output, which it then prints as usual."""
            asked = self.common_settings
            return not (asked.dryrun or asked.quiet or asked.printshellcmds or asked.debug_dag)

        def __post_init__(self) -> None:
            os.ftruncate(stray, os.lseek(stray, 0, os.SEEK_SET))  # so far, it only names the profile
            if not self.writes_to_stream:
                os.dup2(screen, sys.stderr.fileno())

        def emit(self, record: logging.LogRecord) -> None:
            if self.writes_to_stream:
                run.hear(record, self.format(record))

    plugin, registry = ModuleType("enginediag"), LoggerPluginRegistry()
    vars(plugin)["LogHandler"] = LogHandler
    registry.register_plugin(f"{registry.module_prefix}enginediag", plugin)


def _snakemake(arguments: list[str]) -> tuple[int | str | None, bool]:
    """What it would exit with, and whether Ctrl-C was pressed."""
    presses = []

    def interrupt(number: int, frame: FrameType | None) -> None:
        presses.append(number)
        raise KeyboardInterrupt

    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:
        signal.signal(signal.SIGINT, interrupt)
    sys.argv = ["snakemake", *arguments]  # the Snakefile reads them too
    try:
        from snakemake.cli import main

        return main(), False
    except SystemExit as end:
        return end.code, bool(presses)
    except KeyboardInterrupt:
        return INTERRUPTED, True


def run_snakemake(project: Path, arguments: list[str]) -> int | str | None:
    """Returns Snakemake's exit status, or the message that the Snakefile ended with."""
    home = Path.cwd()
    with (
        os.fdopen(os.dup(sys.stderr.fileno()), "w", errors="backslashreplace") as screen,
        tempfile.TemporaryFile("w+", errors="replace") as stray,
    ):
        run = Run(project, screen)
        _register_plugin(run, screen.fileno(), stray.fileno())
        os.dup2(stray.fileno(), sys.stderr.fileno())  # a job that is still importing has no log yet
        status: int | str | None = 1
        try:
            status, interrupted = _snakemake([*arguments, "--logger", "enginediag"])
        finally:
            run.close(succeeded=not status)
            os.dup2(screen.fileno(), sys.stderr.fileno())
            os.chdir(home)
        stray.seek(0)
        printed = stray.read()
    if interrupted:
        lines = ["Stopped. The same command goes on from here."]
    elif isinstance(status, str):
        lines = []
    elif status:
        lines = run.causes(printed) or ["Error: the run ended early. --verbose shows Snakemake's own output."]
    else:
        lines = [] if run.is_a_run else [*run.opening, printed.strip()]
    failed = {job["rule_name"] for job in run.failed.values()}
    if run.is_a_run and (not status or failed == AFTER_ALL_RESULTS):
        print("\n".join(ending(project)), flush=True)
    for line in filter(None, lines):
        print(line, file=sys.stderr)
    return status
