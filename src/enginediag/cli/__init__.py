"""The `enginediag` command. Each command imports what it needs, so that --help is instant."""

import atexit
import gc
from typing import Annotated

import typer

from enginediag.cli import analyze, diagnose, evaluate, init, inspect, prune, run, watch

app = typer.Typer(
    help="Diagnose engine faults from sound and vibration.",
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"enginediag {version('enginediag')}")
        raise typer.Exit


@app.callback()
def _start(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    # Collecting while libraries load, and again at exit, costs a short command a fifth of its time.
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)


app.command()(init.init)
app.command()(inspect.inspect)
app.command()(analyze.analyze)
app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})(run.run)
app.command()(diagnose.diagnose)
app.command()(watch.watch)
app.command()(evaluate.evaluate)
app.command()(prune.prune)
