"""What the commands share."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from enginediag.errors import InputError

if TYPE_CHECKING:
    from enginediag.io.manifest import Entry
    from enginediag.model import Model

BEST = Path("results/models/best")

Project = Annotated[Path, typer.Argument(help="A folder with config.yaml and recordings.csv.")]
Channel = Annotated[str | None, typer.Option(help="A channel's name, or its column number from 1.")]
SampleRate = Annotated[float | None, typer.Option(help="In Hz. It overrides the file's.")]
Scale = Annotated[float | None, typer.Option(help="A factor for every sample, such as volts a count.")]
Encoding = Annotated[str | None, typer.Option(help="Of a text file, such as gbk.")]
ModelFolder = Annotated[
    Path, typer.Argument(metavar="MODEL", help="A model's folder, or a project for its recommended model.")
]
Rpm = Annotated[float | None, typer.Option(help="The nominal speed, within 20% of the truth.")]
RpmFromName = Annotated[
    bool,
    typer.Option("--rpm-from-name", help="Take each file's nominal speed from a name such as a_1500rpm."),
]
Report = Annotated[Path | None, typer.Option(help="Write one HTML page here.")]
Cores = Annotated[
    int | None, typer.Option(min=1, help="How many files to work on at once. Default: all cores.")
]


def is_out_of_date(result: Path) -> bool:
    """Whether the notice in a project's results lists this file or folder."""
    from enginediag.workflow.publishing import NOTICE

    result = result.resolve()
    notices = (folder / NOTICE.name for folder in result.parents)
    return any(
        result.relative_to(notice.parent).as_posix() in notice.read_text("utf-8").splitlines()
        for notice in notices
        if notice.is_file()
    )


def open_model(folder: Path) -> "Model":
    """A model's folder, or a project, which means its recommended model."""
    from enginediag.model import load_model
    from enginediag.pipeline.storage import MODEL_FILE

    if not (folder / MODEL_FILE).exists() and any((folder / name).exists() for name in ("config.yaml", BEST)):
        project, folder = folder, folder / BEST
        if not folder.is_dir():
            raise InputError(
                f"{project}: the project has no {BEST}. Run it with `enginediag run`, "
                f"or name a model's folder under {folder.parent}."
            )
    model = load_model(folder)
    if is_out_of_date(folder):
        print(
            f"Warning: {folder} is out of date with its project. Update it with `enginediag run`.",
            file=sys.stderr,
        )
    return model


def reading_options(
    channel: str | None,
    sample_rate: float | None,
    scale: float | None,
    encoding: str | None,
    rpm: float | None,
    start_s: float | None = None,
    end_s: float | None = None,
) -> "Entry":
    """The options as a manifest row with no file yet. A bad one is refused here, and not for every file."""
    from enginediag.checks import as_number
    from enginediag.io.manifest import Entry
    from enginediag.io.read import check_options

    check_options(sample_rate, scale)
    for name, value, least in (("--rpm", rpm, 1), ("--start", start_s, 0), ("--end", end_s, 0)):
        if value is not None:
            as_number(name, value, least)
    if end_s is not None and end_s <= (start_s or 0):
        raise InputError("--end must lie after --start. Both count seconds from the file's start.")
    return Entry("", Path(), "", channel, sample_rate, scale, encoding, start_s, end_s, rpm=rpm)
