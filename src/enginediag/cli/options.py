"""What the commands share."""

from pathlib import Path
from typing import Annotated

import typer

Project = Annotated[Path, typer.Argument(help="A folder with config.yaml and recordings.csv.")]
Channel = Annotated[str | None, typer.Option(help="A channel's name, or its column number from 1.")]
SampleRate = Annotated[float | None, typer.Option(help="In Hz. It overrides the file's.")]
Scale = Annotated[float | None, typer.Option(help="A factor for every sample, such as volts a count.")]
Encoding = Annotated[str | None, typer.Option(help="Of a text file, such as gbk.")]
