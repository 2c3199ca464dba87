"""A new project's config and manifest, from a folder of recordings."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from enginediag.errors import InputError
from enginediag.io.channel import signals
from enginediag.io.clock import AGREEMENT
from enginediag.io.read import READERS, blaming, list_channels
from enginediag.io.tables import write_csv

CHECKED_BYTES = 1 << 30
_COLUMNS = ["path", "label", "channel", "sample_rate"]
_NOT_A_RECORDING = re.compile(
    r"[.~]|__MACOSX$|(?:read_?me|licen[cs]e)\b|(?:index|recordings|manifest|notes)\.(?:txt|csv)$", re.I
)
_CONFIG = """\
recordings: recordings.csv

# sample_rate: 20000         # resample every recording to this rate, in Hz
# pipelines: [vmmfcc/lstm, vmd-cwt/cnn-svm, spectrum/linear, combined/linear]
# studies: []
# evaluation: {split: auto}
"""


def init_project(project: Path, source: Path | None) -> str:
    """Write config.yaml and recordings.csv, overwriting neither, and say what is left to fill in.

    A recording's label is the name of the subfolder of `source` that it lies under.
    """
    config, manifest = project / "config.yaml", project / "recordings.csv"
    if os.path.lexists(manifest):
        raise InputError(
            f"{manifest} already exists and is never overwritten. Move it, or name a new folder."
        )
    files = [] if source is None else _recordings(source, project)
    rows = [{"path": _written_path(file, project), "label": label} for file, label in files]
    keeps_config = os.path.lexists(config)
    try:
        project.mkdir(parents=True, exist_ok=True)
        write_csv(manifest, rows, _COLUMNS)
        if not keeps_config:
            config.write_text(_CONFIG, encoding="utf-8")
    except OSError as error:
        raise InputError(
            f"{project}: It cannot be written ({error.strerror}). Name another folder."
        ) from error
    labels = sorted({label for _, label in files if label})
    lines = [f"Kept the existing {config}." if keeps_config else f"Wrote {config}."]
    lines.append(f"Wrote {manifest} with {len(files)} recordings. Labels: {_some(labels) or 'none'}.")
    if not files:
        lines.append("Add a row for each recording, with its path and its label.")
    elif unlabelled := sum(not label for _, label in files):
        lines.append(
            f"{unlabelled} lie in no subfolder and have no label: they are diagnosed, never trained on."
        )
    lines += _advice({str(row["path"]): file for row, (file, _) in zip(rows, files, strict=True)})
    return "\n".join([*lines, f"Then run: enginediag run {project}"])


def _recordings(source: Path, project: Path) -> list[tuple[Path, str]]:
    if not source.is_dir():
        raise InputError(
            f"{source}: It is not a folder. Name the folder that has a subfolder for each label."
        )
    files = []
    visited = {(project / "results").resolve()}
    for folder, subfolders, names in os.walk(source, followlinks=True):
        is_new = Path(folder).resolve() not in visited
        visited.add(Path(folder).resolve())
        subfolders[:] = sorted(name for name in subfolders if is_new and not _NOT_A_RECORDING.match(name))
        label = "".join(Path(folder).relative_to(source).parts[:1])
        for name in sorted(names) if is_new else ():
            if Path(name).suffix.lower() in READERS and not _NOT_A_RECORDING.match(name):
                files.append((Path(folder, name), label))
    if not files:
        raise InputError(f"{source}: It holds no recordings. These formats are read: {' '.join(READERS)}.")
    for file, _ in files:
        if any("\ud800" <= character <= "\udfff" for character in str(file)):
            raise InputError(f"{str(file)!a}: Its name is not UTF-8. Rename it, for example with convmv.")
    return files


def _written_path(file: Path, project: Path) -> str:
    """Relative where the two can move together, being in one parent folder."""
    file, project = file.parent.resolve() / file.name, project.resolve()
    return Path(os.path.relpath(file, project) if file.is_relative_to(project.parent) else file).as_posix()


def _advice(files: dict[str, Path]) -> Iterator[str]:
    needs: dict[str, list[str]] = defaultdict(list)
    rates, budget = set(), CHECKED_BYTES
    for name, file in files.items():
        if budget < 0:
            needs["Not checked yet, to save time"].append(name)
            continue
        try:
            with blaming(file):
                budget -= file.stat().st_size
                channels = signals(list_channels(file))
                _, clock = channels[0].load()
        except InputError:
            needs["Unreadable (`enginediag inspect FILE` says why)"].append(name)
            continue
        if len(channels) > 1:
            needs["Fill in `channel` (`enginediag inspect FILE` lists them)"].append(name)
        if all(channel.needs_scale for channel in channels):
            needs["Add a column `scale`, the value of one count"].append(name)
        try:
            rates.add(clock.rate())
        except InputError:
            needs["Fill in `sample_rate`, in Hz"].append(name)
    for need, names in needs.items():
        yield f"{need}: {_some(names)}."
    if rates and max(rates) > min(rates) * (1 + AGREEMENT):
        listed = _some(list(dict.fromkeys(f"{rate:.6g}" for rate in sorted(rates))))
        yield f"The rates are mixed ({listed} Hz). Set `sample_rate` in config.yaml to resample them."


def _some(names: list[str], count: int = 8) -> str:
    return ", ".join(names[:count]) + (f" and {len(names) - count} more" if len(names) > count else "")
