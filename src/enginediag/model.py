"""The model that users train, save, load and diagnose with."""

import shutil
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from enginediag.checks import as_number
from enginediag.diagnose.reading import as_take, given_recordings, read_entry
from enginediag.diagnose.verdict import Diagnosis, diagnose_take
from enginediag.errors import InputError
from enginediag.io.manifest import Entry
from enginediag.io.recording import Recording
from enginediag.pipeline.storage import MODEL_FILE, read_model, write_model
from enginediag.pipeline.trained import Trained
from enginediag.signals.sources import trim
from enginediag.signals.speed import Speed

if TYPE_CHECKING:
    from enginediag.evaluate.stored import Evaluation


@dataclass(frozen=True, repr=False)
class Model(Trained):
    def __repr__(self) -> str:
        return (
            f"<Model {self.card['pipeline']} of {', '.join(self.card['states'])}. {self.card['validation']}>"
        )

    def diagnose(
        self,
        source: str | Path | Recording | Mapping[str, Recording],
        channel: str | int | None = None,
        sample_rate: float | None = None,
        *,
        scale: float | None = None,
        encoding: str | None = None,
        start_s: float | None = None,
        end_s: float | None = None,
        rpm: float | None = None,
        speed: Speed | None = None,
    ) -> Diagnosis:
        """The verdict on a file, which is read as `enginediag.read` reads it, or on a `Recording`.

        A model of several sensors takes a file with all their channels, or a `Recording` for each by name.
        `rpm` is the nominal speed. `speed` stands for the tacho that a `Recording` lacks.
        """
        rpm = None if rpm is None else as_number("rpm", rpm, 1)
        if isinstance(source, str | Path):
            name, text = str(source), None if channel is None else str(channel)
            entry = Entry(name, Path(source), "", text, sample_rate, scale, encoding, start_s, end_s)
            recordings, measured = read_entry(self, entry)
            speed = speed or measured
        elif isinstance(source, Recording | Mapping):
            if any(option is not None for option in (channel, sample_rate, scale, encoding)):
                raise InputError(
                    "channel, sample_rate, scale and encoding apply to files. Pass them to enginediag.read."
                )
            if not speed and self.config.speed.tacho:
                raise InputError(
                    "The model was trained with a tacho. Pass speed=enginediag.tacho_speed(...)."
                )
            if speed and start_s:
                raise InputError(
                    "A speed counts from the first sample. Cut the samples, and leave start_s out."
                )
            name, given = "recording", given_recordings(self, source)
            recordings = {sensor: trim(one, name, start_s, end_s) for sensor, one in given.items()}
        else:
            raise InputError("Pass a path, or samples as enginediag.Recording(samples, sample_rate).")
        return diagnose_take(self, name, as_take(self, name, recordings, speed, rpm, start_s))

    def evaluate(self, manifest: Any) -> "Evaluation":
        """Score it on the labelled recordings of a manifest, which is a path or a DataFrame."""
        from enginediag.evaluate.stored import evaluate

        return evaluate(self, manifest)

    def save(self, folder: str | Path) -> None:
        """Write a folder that `load_model` opens. It replaces a model there, and leaves other files."""
        folder = Path(folder)
        with tempfile.TemporaryDirectory() as scratch:
            write_model(self, draft := Path(scratch, "model"))
            try:
                shutil.copytree(draft, folder, ignore=shutil.ignore_patterns(MODEL_FILE), dirs_exist_ok=True)
                shutil.copy(draft / MODEL_FILE, folder)
            except OSError as error:
                raise InputError(
                    f"{folder}: the model cannot be saved there ({error}). Name another folder."
                ) from error


def load_model(folder: str | Path) -> Model:
    """Open a folder of `results/models/`, wherever it has been copied to, or one that `save` wrote.

    >>> load_model("results/models/spectrum/linear").diagnose("take.wav").diagnosis  # doctest: +SKIP
    'normal'
    """
    return Model(**vars(read_model(Path(folder))))
