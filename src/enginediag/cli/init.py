"""`enginediag init`."""

from pathlib import Path
from typing import Annotated

import typer

from enginediag.cli.options import Channel, Project, SampleRate, Scale
from enginediag.errors import exit_on_bad_input


def init(
    project: Project,
    source: Annotated[
        Path | None, typer.Option("--from", help="Recordings, labelled by their subfolders or their names.")
    ] = None,
    pattern: Annotated[
        str | None, typer.Option(help="Of the names, such as '{label}_{rpm}rpm.mat'. Fields become columns.")
    ] = None,
    channel: Channel = None,
    sample_rate: SampleRate = None,
    scale: Scale = None,
) -> None:
    """Start a project: write its config and manifest. Never overwrites."""
    from enginediag.io.scaffold import init_project

    with exit_on_bad_input():
        print(init_project(project, source, pattern, channel, sample_rate, scale))
