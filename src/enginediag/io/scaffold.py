"""A new project's config and manifest, from a folder of recordings."""

import os
import shlex
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from enginediag.errors import InputError
from enginediag.io.channel import pick, signals
from enginediag.io.clock import AGREEMENT
from enginediag.io.finding import find_recordings
from enginediag.io.manifest import Entry, read_manifest
from enginediag.io.names import EXAMPLE, compile_pattern, evident_labels, evident_rpm, folder_label
from enginediag.io.read import blaming, check_options, list_channels
from enginediag.io.tables import write_csv

CHECKED_BYTES = 1 << 30
_COLUMNS = ["path", "label", "channel", "sample_rate"]
_CONFIG = """\
recordings: recordings.csv

# sample_rate: 20000         # resample every recording to this rate, in Hz
# pipelines: [vmmfcc/lstm, vmd-cwt/cnn-svm, spectrum/linear, combined/linear]
# studies: []
# evaluation: {split: auto}
"""


def init_project(
    project: Path,
    source: Path | None,
    pattern: str | None = None,
    channel: str | None = None,
    sample_rate: float | None = None,
    scale: float | None = None,
) -> str:
    """Write config.yaml and recordings.csv, overwriting neither, and say what is left to fill in.

    `channel`, `sample_rate` and `scale` go into every row whose name does not give its own.
    """
    config, manifest = project / "config.yaml", project / "recordings.csv"
    if os.path.lexists(manifest):
        raise InputError(
            f"{manifest} already exists and is never overwritten. Move it, or name a new folder."
        )
    check_options(sample_rate, scale)
    numbers = {"sample_rate": sample_rate, "scale": scale}
    given = {name: f"{value:.15g}" for name, value in numbers.items() if value}
    given |= {"channel": channel} if channel else {}
    if source is None and (pattern or given):
        raise InputError("These options describe the recordings of a folder. Name it with --from.")
    described, notes = _described(source, pattern) if source else ({}, [])
    rows = [{"path": _written_path(file, project), **given, **cells} for file, cells in described.items()]
    keeps_config = os.path.lexists(config)
    try:
        project.mkdir(parents=True, exist_ok=True)
        write_csv(manifest, rows, list(dict.fromkeys([*_COLUMNS, *(name for row in rows for name in row)])))
        if not keeps_config:
            config.write_text(_CONFIG, encoding="utf-8")
    except OSError as error:
        raise InputError(
            f"{project}: It cannot be written ({error.strerror}). Name another folder."
        ) from error
    labels = sorted({row["label"] for row in rows if row["label"]})
    lines = [f"Kept the existing {config}." if keeps_config else f"Wrote {config}."]
    lines += [f"Wrote {manifest} with {len(rows)} recordings. Labels: {_some(labels) or 'none'}.", *notes]
    try:
        lines += _advice(read_manifest(manifest)) if rows else ["Add a row for each recording."]
    except InputError as error:
        lines.append(f"Correct the manifest before you run it. {error}")
    return "\n".join([*lines, f"Then run: enginediag run {shlex.quote(str(project))}"])


def _described(source: Path, pattern: str | None) -> tuple[dict[Path, dict[str, str]], list[str]]:
    """Each recording's cells, and how they were found."""
    names = [file.relative_to(source).as_posix() for file in find_recordings(source)]
    for name in names:
        if any("\ud800" <= character <= "\udfff" for character in str(source / name)):
            raise InputError(f"{name!a}: Its name is not UTF-8. Rename it, for example with convmv.")
    rows, notes = {name: {"label": folder_label(name)} for name in names}, []
    if pattern:
        compiled = compile_pattern(pattern)
        fields = {name: match.groupdict() for name in names if (match := compiled.search(name))}
        if not fields:
            raise InputError(
                f"{source}: No recording fits --pattern '{pattern}'. Their names are {_some(names, 3)}."
            )
        # A stray file is diagnosed, where its folder's name would be one more state to learn.
        rows = {name: (row | fields[name]) if name in fields else {"label": ""} for name, row in rows.items()}
        if strays := [name for name in names if name not in fields]:
            notes.append(f"These do not fit the pattern: {_some(strays)}.")
    elif not any(row["label"] for row in rows.values()) and (labels := evident_labels(names)):
        rows = {name: {"label": labels.get(name, "")} for name in names}
        notes.append(
            "Took each label from the words before the speed. If those are no states, use --pattern."
        )
    if speeds := {name: rpm for name in names if "rpm" not in rows[name] and (rpm := evident_rpm(name))}:
        rows |= {name: rows[name] | {"rpm": rpm} for name, rpm in speeds.items()}
        notes.append(
            f"Found a speed in {len(speeds)} of {len(names)} names, and wrote it as `rpm`: "
            f"{_some(sorted(set(speeds.values()), key=float))}. It also serves as the condition."
        )
    unlabelled = sum(not row["label"] for row in rows.values())
    if unlabelled == len(rows):
        notes.append(f"To label them, give each state a subfolder, or use a --pattern such as {EXAMPLE}.")
    elif unlabelled:
        notes.append(f"No label for {unlabelled} of them: those are diagnosed, never trained on.")
    return {source / name: row for name, row in rows.items()}, notes


def _written_path(file: Path, project: Path) -> str:
    """Relative where the two can move together, being in one parent folder."""
    file, project = file.parent.resolve() / file.name, project.resolve()
    return Path(os.path.relpath(file, project) if file.is_relative_to(project.parent) else file).as_posix()


def _advice(entries: list[Entry]) -> Iterator[str]:
    needs: dict[str, list[str]] = defaultdict(list)
    rates, budget = set(), CHECKED_BYTES
    for entry in entries:
        if budget < 0:
            needs["Not checked yet, to save time"].append(entry.name)
            continue
        try:
            with blaming(entry.path):
                budget -= entry.path.stat().st_size
                channels = list_channels(entry.path)
                try:
                    channel = pick(channels, entry.channel)
                except InputError:
                    channel = signals(channels)[0]
                    need = "Fill in `channel`, as --channel does (`enginediag inspect FILE` lists them)"
                    needs[need].append(entry.name)
                _, clock = channel.load()
        except InputError:
            needs["Unreadable (`enginediag inspect FILE` says why)"].append(entry.name)
            continue
        if channel.needs_scale and not entry.scale:
            needs["Add a column `scale`, as --scale does: the value of one count"].append(entry.name)
        try:
            rates.add(entry.sample_rate or clock.rate())
        except InputError:
            needs["Fill in `sample_rate`, as --sample-rate does, in Hz"].append(entry.name)
    for need, names in needs.items():
        yield f"{need}: {f'all {len(names)} recordings' if len(names) == len(entries) > 1 else _some(names)}."
    if rates and max(rates) > min(rates) * (1 + AGREEMENT):
        listed = _some(list(dict.fromkeys(f"{rate:.6g}" for rate in sorted(rates))))
        setting = f"`sample_rate: {min(rates):.6g}`"
        yield f"The rates are mixed ({listed} Hz). Set {setting} in config.yaml to resample them."


def _some(names: list[str], count: int = 8) -> str:
    return ", ".join(names[:count]) + (f" and {len(names) - count} more" if len(names) > count else "")
