"""The `enginediag` command. Each command imports what it needs, so that --help is instant."""

import atexit
import gc
import json
import os
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from enginediag.cli.analyze import analyze
from enginediag.cli.evaluate import evaluate
from enginediag.cli.options import Channel, Encoding, ModelFolder, Project, Rpm, SampleRate, Scale
from enginediag.errors import InputError, exit_on_bad_input

app = typer.Typer(
    help="Diagnose engine faults from sound and vibration.",
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


@app.callback()
def _start() -> None:
    # Collecting while libraries load, and again at exit, costs a short command a fifth of its time.
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)


@app.command()
def init(
    project: Project,
    source: Annotated[
        Path | None, typer.Option("--from", help="Recordings, in a subfolder for each state.")
    ] = None,
) -> None:
    """Start a project: write its config and manifest. Never overwrites."""
    from enginediag.io.scaffold import init_project

    with exit_on_bad_input():
        print(init_project(project, source))


@app.command()
def inspect(
    file: Path,
    channel: Channel = None,
    sample_rate: SampleRate = None,
    scale: Scale = None,
    encoding: Encoding = None,
) -> None:
    """Show a file's channels, rate, unit, length and quality."""
    from enginediag.io.inspect import describe

    with exit_on_bad_input():
        print(describe(file, channel, sample_rate, scale=scale, encoding=encoding))


app.command()(analyze)


@app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
def run(context: typer.Context, project: Project) -> None:
    """Run a project's workflow. Other arguments, such as --cores 16, go to Snakemake."""
    from enginediag.workflow.folders import WORKFLOW_HOME

    if str(project).startswith("-"):
        sys.exit("Error: the project comes first, as in `enginediag run PROJECT --cores 16`.")
    if not (project / "config.yaml").is_file():
        sys.exit(f"Error: {project}: no config.yaml here. Start a project with `enginediag init`.")
    arguments = list(context.args)
    if "--slurm" in arguments:
        place = arguments.index("--slurm")
        arguments[place : place + 1] = ["--profile", str(WORKFLOW_HOME / "profiles/slurm")]
    elif "--profile" not in arguments:
        arguments = ["--cores", "all", *arguments]  # a later --cores wins
    command = [
        "-m",
        "snakemake",
        *arguments,
        "--snakefile",
        str(WORKFLOW_HOME / "Snakefile"),
        "--directory",
        str(project),
    ]
    os.execv(sys.executable, [sys.executable, *command])


def _verdict_lines(verdict: dict[str, Any]) -> str:
    from enginediag.diagnose.verdict import band_text
    from enginediag.wording import share

    figures = f"confidence {share(verdict['confidence'])}, {share(verdict['agreement'])} of windows agree"
    lines = [f"{verdict['recording']}: {verdict['diagnosis']} ({figures}, novelty {verdict['novelty']:.2f})"]
    if verdict["diagnosis"] != verdict["nearest_state"]:
        lines.append(
            f"Nearest state: {verdict['nearest_state']}. Changed most: {band_text(verdict['changed_bands'])}."
        )
    return "\n  ".join([*lines, *verdict["warnings"], verdict["validation"]])


@app.command()
def diagnose(
    model_folder: ModelFolder,
    files: list[Path],
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON list.")] = False,
    channel: Channel = None,
    sample_rate: SampleRate = None,
    scale: Scale = None,
    encoding: Encoding = None,
    rpm: Rpm = None,
) -> None:
    """Diagnose recordings. A bad file costs only its own verdict, and makes the exit status 1."""
    from enginediag.diagnose.rows import error_row
    from enginediag.model import load_model

    with exit_on_bad_input():
        model = load_model(model_folder)
    verdicts: list[dict[str, Any]] = []
    for file in files:
        try:
            verdicts.append(
                vars(model.diagnose(file, channel, sample_rate, scale=scale, encoding=encoding, rpm=rpm))
            )
        except InputError as error:
            verdicts.append(error_row(model, str(file), error))
            print(f"Error: {error}", file=sys.stderr)
        else:
            if not as_json:
                print(_verdict_lines(verdicts[-1]))
    if as_json:
        print(json.dumps(verdicts))
    raise typer.Exit(int(any("error" in verdict for verdict in verdicts)))


app.command()(evaluate)


@app.command()
def prune(project: Project) -> None:
    """Delete the intermediate files that no current result uses."""
    from enginediag.workflow import housekeeping

    with exit_on_bad_input():
        count, size = housekeeping.prune(project)
    print(f"Deleted {count} unused intermediate files and folders ({size / 1e6:.1f} MB).")
