"""The `enginediag` command. Each command imports what it needs, so that --help is instant."""

import json
import os
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from enginediag.cli.analyze import analyze
from enginediag.cli.options import Channel, Encoding, Project, SampleRate, Scale, exit_on_bad_input
from enginediag.errors import InputError

app = typer.Typer(
    help="Diagnose engine faults from sound and vibration.",
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
app.command()(analyze)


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


@app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
def run(context: typer.Context, project: Project) -> None:
    """Run a project's workflow. Other arguments, such as --cores 16, go to Snakemake."""
    package = Path(__file__).parents[1]
    # A wheel carries the workflow inside the package; a clone has it at the root.
    home = package / "snakemake" if (package / "snakemake").is_dir() else package.parents[1]
    if str(project).startswith("-"):
        sys.exit("Error: the project comes first, as in `enginediag run PROJECT --cores 16`.")
    if not (project / "config.yaml").is_file():
        sys.exit(f"Error: {project}: no config.yaml here. Start a project with `enginediag init`.")
    arguments = list(context.args)
    if "--slurm" in arguments:
        place = arguments.index("--slurm")
        arguments[place : place + 1] = ["--profile", str(home / "profiles/slurm")]
    elif "--profile" not in arguments:
        arguments = ["--cores", "all", *arguments]  # a later --cores wins
    command = [
        "-m",
        "snakemake",
        *arguments,
        "--snakefile",
        str(home / "Snakefile"),
        "--directory",
        str(project),
    ]
    os.execv(sys.executable, [sys.executable, *command])


def _verdict_lines(verdict: dict[str, Any]) -> str:
    text = "{recording}: {diagnosis} (confidence {confidence:.0%}, {agreement:.0%} of windows agree, "
    text += "novelty {novelty:.2f})"
    if verdict["diagnosis"] != verdict["nearest_state"]:
        text += "\n  Nearest state: {nearest_state}. Changed most: {changed_bands}."
    return (text + "\n  {validation}").format(**verdict)


@app.command()
def diagnose(
    model_folder: Annotated[Path, typer.Argument(help="Such as results/models/spectrum/linear.")],
    files: list[Path],
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON list.")] = False,
    channel: Channel = None,
    sample_rate: SampleRate = None,
    scale: Scale = None,
    encoding: Encoding = None,
) -> None:
    """Diagnose recordings. A bad file costs only its own verdict, and makes the exit status 1."""
    from enginediag.jobs.tables import band_text
    from enginediag.models.model import load_model

    with exit_on_bad_input():
        model = load_model(model_folder)
    verdicts: list[dict[str, Any]] = []
    for file in files:
        try:
            verdicts.append(vars(model.diagnose(file, channel, sample_rate, scale=scale, encoding=encoding)))
        except InputError as error:
            empty = dict.fromkeys(("diagnosis", "confidence", "novelty"))
            verdicts.append({"recording": str(file), **empty, "error": str(error)})
            print(f"Error: {error}", file=sys.stderr)
        else:
            if not as_json:
                print(
                    _verdict_lines(verdicts[-1] | {"changed_bands": band_text(verdicts[-1]["changed_bands"])})
                )
    if as_json:
        print(json.dumps(verdicts))
    raise typer.Exit(int(any("error" in verdict for verdict in verdicts)))


@app.command()
def prune(project: Project) -> None:
    """Delete the intermediate files that no current result uses."""
    from enginediag.workflow import housekeeping

    with exit_on_bad_input():
        count, size = housekeeping.prune(project)
    print(f"Deleted {count} unused intermediate files and folders ({size / 1e6:.1f} MB).")
