"""What the commands share."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from enginediag.errors import InputError

Project = Annotated[Path, typer.Argument(help="A folder with config.yaml and recordings.csv.")]
Channel = Annotated[str | None, typer.Option(help="A channel's name, or its column number from 1.")]
SampleRate = Annotated[float | None, typer.Option(help="In Hz. It overrides the file's.")]
Scale = Annotated[float | None, typer.Option(help="A factor for every sample, such as volts a count.")]
Encoding = Annotated[str | None, typer.Option(help="Of a text file, such as gbk.")]


@contextmanager
def exit_on_bad_input() -> Iterator[None]:
    try:
        yield
    except (InputError, OSError) as error:
        sys.exit(f"Error: {error}")
