"""A stored model, and its verdict on a new recording."""

import json
import zipfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from enginediag.checks import as_signal
from enginediag.errors import InputError
from enginediag.features.recipe import Recipe
from enginediag.features.spectrum import without_tilt
from enginediag.io.read import read
from enginediag.io.recording import Recording, same_unit
from enginediag.models.calibration import confidence
from enginediag.models.novelty import Detector
from enginediag.models.pipeline import Pipeline
from enginediag.signals.prepare import prepare, trim
from enginediag.signals.take import Take, same_rate

FORMAT_VERSION = 1
MODEL_FILE = "model.json"
UNKNOWN = "unknown"


@dataclass(frozen=True)
class Diagnosis:
    recording: str
    pipeline: str
    diagnosis: str  # a state, or `unknown`
    confidence: float
    agreement: float  # the share of windows that, alone, give this diagnosis
    novelty: float  # above 1 is unlike anything trained on
    nearest_state: str
    validation: str
    false_alarm_rate: float
    probabilities: dict[str, float]
    changed_bands: list[dict[str, float]]
    timeline: dict[str, list[Any]] = field(repr=False)


@dataclass(frozen=True)
class Model:
    """What `load_model` returns. `card` is the folder's model.json."""

    card: dict[str, Any]
    detector: Detector
    pipeline: Pipeline | None

    def diagnose(
        self,
        source: str | Path | Recording,
        channel: str | int | None = None,
        sample_rate: float | None = None,
        *,
        scale: float | None = None,
        encoding: str | None = None,
        start_s: float | None = None,
        end_s: float | None = None,
    ) -> Diagnosis:
        """The verdict on a file, which is read as `enginediag.read` reads it, or on a `Recording`."""
        if isinstance(source, Recording):
            name, recording = "recording", _checked(source, (channel, sample_rate, scale, encoding))
        elif isinstance(source, str | Path):
            name, recording = str(source), read(source, channel, sample_rate, scale=scale, encoding=encoding)
        else:
            raise InputError("Pass a path, or samples as enginediag.Recording(samples, sample_rate).")
        self._require_comparable(name, recording)
        take = prepare(trim(recording, name, start_s, end_s), self.card["sample_rate"], start_s or 0.0)
        windows_s = [
            self.card["novelty"]["window_s"],
            *([self.pipeline.recipe.window_s] if self.pipeline else []),
        ]
        take.outline.require_window(name, max(windows_s))
        if not all(len(take.outline.sounding_windows(window_s)) for window_s in windows_s):
            take = take.with_silence_kept()  # silence throughout is a finding, not an error
        return self._verdict(name, take)

    def _require_comparable(self, name: str, recording: Recording) -> None:
        needed, unit = self.card["lowest_rate"], self.card["unit"]
        if recording.sample_rate < needed and not same_rate(recording.sample_rate, needed):
            raise InputError(
                f"{name}: its sample rate of {recording.sample_rate:g} Hz is below the model's "
                f"{needed:g} Hz, so it lacks frequencies that the model relies on. Record faster, or train "
                "with a lower sample_rate."
            )
        if not same_unit(recording.unit, unit):
            raise InputError(
                f"{name}: its unit is {recording.unit} but the model was trained on {unit}. "
                f"Export it in {unit}, or check the channel."
            )

    def _verdict(self, name: str, take: Take) -> Diagnosis:
        card, states = self.card, self.card["states"]
        novelty_recipe = Recipe("spectrum", card["novelty"]["window_s"], {})
        batches = take.batches(novelty_recipe.window_s)
        spectra = without_tilt(np.concatenate([novelty_recipe(batch) for batch in batches]))
        novelty, window_novelty = self.detector.score(spectra), self.detector.window_scores(spectra)
        if self.pipeline:
            window_s = self.pipeline.recipe.window_s
            probabilities = self.pipeline.probabilities(take.batches(window_s))
        else:
            window_s, probabilities = novelty_recipe.window_s, np.ones((len(spectra), 1))
        mean, votes = probabilities.mean(axis=0), probabilities.argmax(axis=1)
        nearest = int(mean.argmax())
        known_scores = np.array(card["novelty"]["held_out_scores"])
        unknown = novelty > 1 and (card["flag_unknown"] or not self.pipeline)
        if self.pipeline and not unknown:
            sureness, agreeing = confidence(card["calibration"], mean[nearest]), votes == nearest
        else:
            # The share of held-out known takes that look more familiar than this one, or than the threshold.
            sureness = (np.sum(known_scores <= max(novelty, 1)) + 1) / (len(known_scores) + 2)
            agreeing = (window_novelty > 1) == unknown

        def starts(seconds: float) -> list[float]:
            return take.outline.starts_s(take.outline.sounding_windows(seconds), seconds).tolist()

        return Diagnosis(
            recording=name,
            pipeline=card["pipeline"],
            diagnosis=UNKNOWN if unknown else states[nearest],
            confidence=float(sureness),
            agreement=float(agreeing.mean()),
            novelty=float(novelty),
            nearest_state=states[nearest],
            validation=card["validation"],
            false_alarm_rate=card["novelty"]["false_alarm_rate"],
            probabilities=dict(zip(states, mean.tolist(), strict=True)),
            changed_bands=self.detector.changed_bands(spectra),
            timeline={
                "start_s": starts(window_s),
                "state": [states[vote] for vote in votes],
                "probability": probabilities.max(axis=1).tolist(),
                "novelty_start_s": starts(novelty_recipe.window_s),
                "novelty": window_novelty.tolist(),
            },
        )


def _checked(recording: Recording, file_options: tuple[Any, ...]) -> Recording:
    if any(option is not None for option in file_options):
        raise InputError(
            "channel, sample_rate, scale and encoding apply to files. Pass them to enginediag.read."
        )
    samples = as_signal(recording.samples)
    if samples.ndim != 1 or not 0 < recording.sample_rate < np.inf:
        raise InputError("A Recording holds one channel as a 1-D array, and a positive sample rate in Hz.")
    return Recording(samples, recording.sample_rate, recording.unit, recording.channel)


def load_model(folder: str | Path) -> Model:
    """Open a folder of `results/models/`, wherever it has been copied to.

    >>> load_model("results/models/spectrum/linear").diagnose("take.wav").diagnosis  # doctest: +SKIP
    'normal'
    """
    folder = Path(folder)
    if not (folder / MODEL_FILE).is_file():
        raise InputError(
            f"{folder}: no {MODEL_FILE} here. Name a folder such as results/models/spectrum/linear."
        )
    try:
        card = json.loads((folder / MODEL_FILE).read_bytes())
        if card["format_version"] > FORMAT_VERSION:
            raise InputError(f"{folder}: a later release of enginediag wrote this model. Upgrade to open it.")
        return Model(card, Detector.load(folder), Pipeline.load(folder) if len(card["states"]) > 1 else None)
    except InputError:
        raise
    except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{folder}: the model is damaged or incomplete ({error}). Copy the whole folder again."
        ) from error
