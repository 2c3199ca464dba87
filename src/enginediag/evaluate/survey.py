"""Checks the labelled recordings against each other, before anything costly runs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median_low

from enginediag.errors import InputError, refuse_all
from enginediag.evaluate.dataset import Dataset, Labelled, condition_of
from enginediag.evaluate.folds import Folds
from enginediag.evaluate.ingest import Notes
from enginediag.evaluate.leaks.links import same_take
from enginediag.evaluate.leaks.repeats import first_repeat
from enginediag.evaluate.project import Project
from enginediag.features.catalog import FEATURES
from enginediag.io.json_files import read_json, write_json
from enginediag.io.recording import same_unit
from enginediag.pipeline.trained import Mounting
from enginediag.settings.project import Config, EvaluationSettings
from enginediag.signals.take import Outline, same_rate
from enginediag.signals.windows import cut_by_time, require_window

Ingested = Sequence[tuple[Outline, Notes]]  # one sensor's, a pair for each recording


@dataclass(frozen=True)
class Survey:
    rows: list[Labelled]
    outlines: dict[str, list[Outline]]  # by sensor
    mountings: dict[str, Mounting]
    simulated: bool
    linked: list[str]  # the recordings found to be copies or clips of another
    nominal_rpm: list[float] | None  # the lowest and the highest
    _folds: dict[tuple[float, EvaluationSettings, int], Folds] = field(default_factory=dict, repr=False)

    def folds(self, features: str, config: Config) -> Folds:
        """The same for every sensor. Features with other windows hold out the same takes."""
        window_s = FEATURES[features].window_s(config)
        if (key := (window_s, config.evaluation, config.seed)) not in self._folds:
            data = Dataset.of(self.rows, list(zip(*self.outlines.values(), strict=True)), window_s)
            self._folds[key] = Folds.of(data, config.evaluation, config.seed)
        return self._folds[key]

    def save(self, path: Path) -> None:
        write_json(path, {name: value for name, value in vars(self).items() if name != "_folds"})

    @classmethod
    def load(cls, path: str | Path) -> "Survey":
        stored = read_json(path)
        return cls(
            [Labelled(**row) for row in stored["rows"]],
            {sensor: [Outline(**one) for one in own] for sensor, own in stored["outlines"].items()},
            {sensor: Mounting(**own) for sensor, own in stored["mountings"].items()},
            stored["simulated"],
            stored["linked"],
            stored["nominal_rpm"],
        )


def survey(project: Project, ingested: Mapping[str, Ingested]) -> Survey:
    config = project.config
    refuse_all(_bad_rows(project, ingested))
    mountings = {sensor: _checked_sensor(project, sensor, own) for sensor, own in ingested.items()}
    outlines = {sensor: [outline for outline, _ in own] for sensor, own in ingested.items()}
    cells = [None if e.columns.get("group") else (e.label, condition_of(e)) for e in project.labelled]
    links = [
        link[:2] for own in ingested.values() for link in same_take([n["signature"] for _, n in own], cells)
    ]
    links = [(a, b) for a, b in links if project.labelled[a].path != project.labelled[b].path]
    rows = Labelled.of(project.labelled, config.evaluation.split, links)
    linked = [rows[row].name for row in sorted({row for link in links for row in link})]
    speeds = [entry.rpm for entry in project.labelled if entry.rpm]
    nominal_rpm = [min(speeds), max(speeds)] if speeds else None
    simulated = all(notes["simulated"] for own in ingested.values() for _, notes in own)
    found = Survey(rows, outlines, mountings, simulated, linked, nominal_rpm)
    for name in project.extracted:
        found.folds(name, config)  # refuses a split that leaves nothing to test
    return found


def _bad_rows(project: Project, ingested: Mapping[str, Ingested]) -> Iterator[str]:
    windows_s = project.windows_s
    for entry, signals in zip(project.labelled, zip(*ingested.values(), strict=True), strict=True):
        if errors := [notes["error"] for _, notes in signals if "error" in notes]:
            yield from errors
            continue
        try:
            for outline, _ in signals:
                require_window(entry.name, outline, windows_s[-1])
        except InputError as error:
            yield str(error)
            continue
        sounding = (
            [set(cut_by_time(outline, length).numbers) for outline, _ in signals] for length in windows_s
        )
        if not all(set.intersection(*own) for own in sounding):
            yield f"{entry.name}: every window is digital silence. Check its channel, or remove the row."


def _checked_sensor(project: Project, sensor: str, ingested: Ingested) -> Mounting:
    names = [f"{entry.name}, sensor '{sensor}'" if sensor else entry.name for entry in project.labelled]
    channels = {source.channel for source in project.sensor_sources[sensor]}
    # Where rows name different channels, no one of them is the model's.
    channel = channels.pop() if len(channels) == 1 else (project.config.sensors or {}).get(sensor)
    mounting = _mounting(names, ingested, channel)
    for name in project.extracted:
        FEATURES[name].check(project.config, mounting.sample_rate)
    if repeat := first_repeat([notes["fingerprints"] for _, notes in ingested]):
        raise InputError(
            f"{names[repeat[1]]}: it holds the same data as {names[repeat[0]]}, in whole or in part, which "
            "would leak from training into testing. Remove one of the two rows, or trim off the overlap."
        )
    return mounting


def _mounting(names: list[str], ingested: Ingested, channel: str | None) -> Mounting:
    # Upsampling restores no frequencies: a model would learn to tell the recorders apart.
    rates = [min(notes["recorded_rate"], outline.sample_rate) for outline, notes in ingested]
    usual = median_low(rates)
    if not same_rate(min(rates), max(rates)):
        rate, name = max(zip(rates, names, strict=True), key=lambda pair: abs(pair[0] - usual))
        slowest = min(notes["recorded_rate"] for _, notes in ingested)
        raise InputError(
            f"{name}: its sample rate of {rate:g} Hz differs from the {usual:g} Hz of other recordings. "
            f"Set `sample_rate: {slowest:g}` in config.yaml to resample them all to the slowest."
        )
    units = [(name, notes["unit"]) for name, (_, notes) in zip(names, ingested, strict=True) if notes["unit"]]
    for name, unit in units:
        if not same_unit(unit, units[0][1]):
            raise InputError(
                f"{name}: its unit is {unit} but that of {units[0][0]} is {units[0][1]}. "
                "Export all recordings in one unit, or check their channels."
            )
    return Mounting(
        channel,
        sample_rate=median_low(outline.sample_rate for outline, _ in ingested),
        lowest_rate=usual,
        unit=units[0][1] if units else "",
        least_rms=min(notes["quality"]["rms"] for _, notes in ingested),
    )
