"""A model as a folder that works alone. docs/architecture.md lists its files."""

import hashlib
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from enginediag.errors import InputError
from enginediag.features.catalog import parts_of
from enginediag.features.spectrum import band_edges
from enginediag.io.json_files import read_json, write_json
from enginediag.models.catalog import member_classifier
from enginediag.models.checks import version1
from enginediag.models.detector import Detector
from enginediag.pipeline.healthy import healthy_states
from enginediag.pipeline.pipeline import Pipeline
from enginediag.pipeline.trained import Mounting, Say, Trained, TrainedSensor
from enginediag.signals.take import ONLY_SENSOR

FORMAT_VERSION = 3
MODEL_FILE = "model.json"
MEMORY_FILE = "trained_on.npz"
_NEVER = 1e9  # a novelty from which the confidence falls


def _checksum(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def write_model(trained: Trained, folder: Path) -> None:
    """Into a new folder. The first sensor's first part lies at its top, and the others in subfolders."""
    from importlib.metadata import version

    listed = []
    for number, (name, sensor) in enumerate(trained.sensors.items(), start=1):
        home = Path(f"sensor{number}" if number > 1 else "")
        parts = [home / (part.recipe.name if place else "") for place, part in enumerate(sensor.parts)]
        (folder / home).mkdir(parents=True)
        sensor.detector.save(folder / home)
        for part, place in zip(sensor.parts, parts, strict=True):
            part.save(folder / place)
            part.export(folder / place)
        places = {"folder": home.as_posix(), "parts": [place.as_posix() for place in parts]}
        listed.append({"name": name, **places, "mounting": sensor.mounting, "say": sensor.say})
    np.savez(folder / MEMORY_FILE, allow_pickle=False, **trained.memory)
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    first = next(iter(trained.sensors.values())).mounting
    card = {"format_version": FORMAT_VERSION, "enginediag": version("enginediag"), **trained.card}
    card |= {"sample_rate": first.sample_rate, "unit": first.unit, "sensors": listed}
    card["files"] = {path.relative_to(folder).as_posix(): _checksum(path) for path in files}
    write_json(folder / MODEL_FILE, card, indent=1)


def read_model(folder: Path) -> Trained:
    if not (folder / MODEL_FILE).is_file():
        raise InputError(
            f"{folder}: no {MODEL_FILE} here. Name a folder such as results/models/spectrum/linear."
        )
    try:
        card = read_json(folder, MODEL_FILE)
        if card["format_version"] > FORMAT_VERSION:
            raise InputError(f"{folder}: a later release of enginediag wrote this model. Upgrade to open it.")
        return _read(folder, _from_version_1(card) if card["format_version"] == 1 else card)
    except InputError:
        raise
    except (OSError, ValueError, LookupError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{folder}: the model is damaged, incomplete or mixed with another ({error}). "
            "Copy the whole folder again."
        ) from error


def _from_version_1(card: dict[str, Any]) -> dict[str, Any]:
    """It had one sensor with one part, and neither checksums nor a memory of its recordings."""
    mounting = {"channel": None} | {name: card[name] for name in ("sample_rate", "lowest_rate", "unit")}
    sensor = {"name": ONLY_SENSOR, "folder": ".", "parts": ["."] * (len(card["states"]) > 1)}
    if line := card.get("calibration"):
        card["calibration"] = line | {"slopes": [line["slope"], 0.0, 0.0]}
    return card | {
        "novelty": card["novelty"] | {"typical": _NEVER},
        "most_clipped": 0.0,
        "healthy": healthy_states(card["states"], None),
        "false_alarm_rate": card["novelty"]["false_alarm_rate"],
        "settings": {},
        "nominal_rpm": None,
        "sensors": [sensor | {"mounting": mounting, "say": {"weight": 1.0, "parts": [1.0]}}],
        "files": {},
    }


def _read(folder: Path, card: dict[str, Any]) -> Trained:
    files, listed = card.pop("files"), card.pop("sensors")
    for name, checksum in files.items():
        if _checksum(_inside(folder, name)) != checksum:
            raise ValueError(f"{name} is not the file that was saved with {MODEL_FILE}")
    kind = version1.FirstDetector if not files or version1.FILE in files else Detector
    sensors = {
        own["name"]: TrainedSensor(
            Mounting(**own["mounting"]),
            kind.load(_inside(folder, own["folder"])),
            Say(**own["say"]),
            [Pipeline.load(_inside(folder, place)) for place in own["parts"]],
        )
        for own in listed
    }
    for sensor in sensors.values():
        _check_agreement(sensor, card)
    memory = dict(np.load(folder / MEMORY_FILE)) if MEMORY_FILE in files else {}
    del card["format_version"], card["enginediag"]
    return Trained(card, sensors, memory)


def _inside(folder: Path, name: str) -> Path:
    if Path(name).is_absolute() or ".." in Path(name).parts:
        raise ValueError(f"{MODEL_FILE} names {name}, which lies outside the folder")
    return folder / name


def _check_agreement(sensor: TrainedSensor, card: dict[str, Any]) -> None:
    """No checksum covers model.json itself, and version 1 has none at all."""
    if not np.allclose(sensor.detector.edges_hz, band_edges(sensor.mounting.sample_rate)):
        raise ValueError(f"the detector was trained at another rate than {MODEL_FILE} states")
    if bool(sensor.parts) != (len(card["states"]) > 1) or not set(card["healthy"]) <= set(card["states"]):
        raise ValueError(f"the states in {MODEL_FILE} are not those that were trained")
    parts = parts_of(card["pipeline"].split("/")[0])
    for part in sensor.parts:
        if part.states != card["states"]:
            raise ValueError(f"the states in {MODEL_FILE} are not those that were trained, in their order")
        if part.recipe.name not in parts or part.classifier_name != member_classifier(card["pipeline"]):
            raise ValueError(f"{MODEL_FILE} is of another pipeline")
