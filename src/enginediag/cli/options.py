"""What the commands share."""

from pathlib import Path
from typing import Annotated

import typer

from enginediag.errors import InputError

Project = Annotated[Path, typer.Argument(help="A folder with config.yaml and recordings.csv.")]
Channel = Annotated[str | None, typer.Option(help="A channel's name, or its column number from 1.")]
SampleRate = Annotated[float | None, typer.Option(help="In Hz. It overrides the file's.")]
Scale = Annotated[float | None, typer.Option(help="A factor for every sample, such as volts a count.")]
Encoding = Annotated[str | None, typer.Option(help="Of a text file, such as gbk.")]
ModelFolder = Annotated[Path, typer.Argument(help="Such as results/models/spectrum/linear.")]
Rpm = Annotated[float | None, typer.Option(help="The nominal speed, within 20% of the truth.")]
Report = Annotated[Path | None, typer.Option(help="Write one HTML page here.")]


def check_report_path(path: Path | None) -> None:
    """A slip of the hand must not put a page over a recording or a manifest."""
    if path and path.exists() and path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{path}: it exists and is no HTML page, so it is left alone. Name another file.")
    if path:
        path.parent.mkdir(parents=True, exist_ok=True)
