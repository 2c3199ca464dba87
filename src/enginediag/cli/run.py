"""`enginediag run`."""

import os
import sys
from typing import Annotated

import typer

from enginediag.cli.options import Project


def run(
    context: typer.Context,
    project: Project,
    verbose: Annotated[bool, typer.Option("--verbose", help="Show Snakemake's own output.")] = False,
) -> None:
    """Run a project's workflow. Other arguments, such as --cores 16 or --dry-run, go to Snakemake."""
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
    arguments += ["--snakefile", str(WORKFLOW_HOME / "Snakefile"), "--directory", str(project)]
    if verbose or any(argument.startswith("--logger") for argument in arguments):
        os.execv(sys.executable, [sys.executable, "-m", "snakemake", *arguments])

    from enginediag.cli.console.session import run_snakemake

    sys.exit(run_snakemake(project, arguments))
