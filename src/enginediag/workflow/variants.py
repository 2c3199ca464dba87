"""Names for intermediates: each a digest of the data, the settings and the code that it depends on.

A changed job is then a missing file, an unchanged one is found whatever else happened, and trials that
agree share their work. A *key* names one recording's share of a stage, and a *variant* all else.
"""

from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from enginediag.errors import InputError
from enginediag.evaluate.dataset import Labelled
from enginediag.evaluate.project import Project
from enginediag.evaluate.trials import Member, Trial
from enginediag.features.catalog import FEATURES
from enginediag.io.manifest import Entry, read_manifest
from enginediag.models.catalog import CLASSIFIERS, DETECTOR_ONLY
from enginediag.settings.project import SIMULATED, Config
from enginediag.settings.subset import pick
from enginediag.signals.sources import Source, sensor_sources
from enginediag.workflow.devices import placed
from enginediag.workflow.digests import FileDigests, digest
from enginediag.workflow.simulation import simulated_takes
from enginediag.workflow.stages import code_digests


class Variants:
    """The project must be the working directory. `variants[name]` gives back what a name was made for."""

    def __init__(self, config: Config, home: Path) -> None:
        self.config, self.code, self.files = config, code_digests(home), FileDigests()
        is_simulated = config.recordings == SIMULATED
        self.simulated = simulated_takes(config, self.code["recordings"]) if is_simulated else {}
        entries = [take.entry for take in self.simulated.values()] or read_manifest(config.recordings)
        self.project = Project(config, entries)
        self.has_gpu = config.device == "gpu"  # rules/gpu.smk settles it for `auto`
        self.subjects: dict[str, Any] = {}
        self._data: dict[tuple[str, bool], str] = {}
        self._keys: dict[tuple[str, bool], list[str]] = {}
        self.source_keys = self._source_keys()
        self.sources = {key: source for source, key in self.source_keys.items()}

    def __getitem__(self, name: str) -> Any:
        if name not in self.subjects:
            raise InputError("The project changed while the workflow ran. Run it again.")
        return self.subjects[name]

    def name(self, stage: str, *facts: Any, of: Any = None) -> str:
        name = digest(self.code[stage], *facts)
        self.subjects.setdefault(name, of)
        return name

    def _source_keys(self) -> dict[Source, str]:
        sources = self.project.sources
        contents = {take.entry.path: name for name, take in self.simulated.items()}
        contents = contents or self.files.of(source.path for source in sources)
        # A file that cannot be read is known by its path. Ingesting it gives the error.
        rate = self.config.sample_rate
        return {one: self._source_key(one, contents.get(one.path, str(one.path)), rate) for one in sources}

    def _source_key(self, source: Source, content: str | None, to_rate: float | None) -> str:
        """The path is no part of it, so that moving or copying a project reruns nothing."""
        options = vars(source) | {"path": source.path.suffixes[-2:]}
        return digest(self.code["recordings"], content, options, source.is_sensor and to_rate)

    def keys(self, sensor: str, features: str = "spectrum") -> list[str]:
        """A key for each labelled recording: of the sensor's signal, and of the speed if that is used."""
        project, with_speed = self.project, FEATURES[features].uses_speed
        if (sensor, with_speed) not in self._keys:
            keys = [self.source_keys[source] for source in project.sensor_sources[sensor]]
            if with_speed:
                rows = zip(keys, project.labelled, project.speed_sources, strict=True)
                keys = [digest(key, e.rpm, [self.source_keys[s] for s in own]) for key, e, own in rows]
            self._keys[sensor, with_speed] = keys
        return self._keys[sensor, with_speed]

    @cached_property
    def _rows(self) -> str:
        """Labels, conditions and groups. Names and notes change no number."""
        return digest(
            [
                replace(row, name="")
                for row in Labelled.of(self.project.labelled, self.config.evaluation.split)
            ]
        )

    @cached_property
    def _names(self) -> str:
        return digest([[entry.name, entry.rpm] for entry in self.project.labelled])

    def _folded(self, sensor: str, features: str, config: Config) -> list[Any]:
        """A sensor's recordings, and how they are cut into folds."""
        if (key := (sensor, FEATURES[features].uses_speed)) not in self._data:
            self._data[key] = digest(self.keys(sensor, features), self._rows)
        return [self._data[key], replace(config.evaluation, label_columns=()), config.seed]

    def _step(self, step: str, features: str, config: Config) -> list[Any]:
        feature = FEATURES[features]
        return [step, features, feature.window_s(config), pick(config, getattr(feature.needs, step))]

    @cached_property
    def survey(self) -> str:
        project, config = self.project, self.config
        signals = {sensor: self._folded(sensor, "spectrum", config) for sensor in project.sensors}
        sections = pick(config, {FEATURES[name].section for name in project.extracted})
        return self.name("training", "survey", list(signals.items()), self._names, sections, config.sensors)

    def sweep(self, features: str) -> str:
        return self.name("features", self._step("sweep", features, self.config))

    def extract(self, features: str) -> str:
        return self.name("features", self._step("extract", features, self.config))

    def copies(self, features: str) -> str:
        return self.name("features", "copies", self.extract(features), self.config.seed)

    def choices(self, member: Member) -> str:
        features, config = member.features, member.config
        folded, step = self._folded(member.sensor, features, config), self._step("choose", features, config)
        return self.name("training", self.sweep(features), step, folded, of=member)

    def selection(self, member: Member) -> str:
        step = self._step("select", member.features, member.config)
        return self.name("training", self.choices(member), self.extract(member.features), step, of=member)

    def fit(self, member: Member) -> str:
        section = CLASSIFIERS[member.classifier].section
        learns_from = self.fit(member.base) if member.base else self.selection(member)
        member = placed(member, self.has_gpu)
        settings = pick(member.config, filter(None, [section, "device"]))
        copies = member.learns_from_copies and self.copies(member.features)
        return self.name(
            "training", learns_from, member.classifier, settings, copies, member.repeat, of=member
        )

    def noise(self, member: Member) -> str:
        return self.name("training", self.fit(member), "noise", member.config.study.snr_db, of=member)

    def detector(self, member: Member) -> str:
        return self.name(
            "training",
            "detector",
            self.selection(member),
            self.copies(member.features),
            self.project.healthy,
            of=member,
        )

    def weights(self, trial: Trial) -> str:
        members = [[member.sensor, self.selection(member)] for member in trial.members]
        return self.name("training", "weights", members, of=trial)

    def detection(self, trial: Trial) -> list[Any]:
        """What every verdict of a trial depends on, besides its classifiers."""
        detectors = [[member.sensor, self.detector(member)] for member in trial.detectors]
        return [detectors, self._names, pick(trial.config, ["healthy", "flag_unknown"])]

    def score(self, trial: Trial) -> str:
        fits = [(self.fit if trial.snr_db is None else self.noise)(member) for member in trial.members]
        weights = trial.stand_in and self.weights(trial.stand_in)
        return self.name(
            "training", trial.pipeline, fits, trial.snr_db, weights, self.detection(trial), of=trial
        )

    def robustness(self, pipeline: str) -> str:
        trial = Trial(pipeline, self.config)
        if pipeline == DETECTOR_ONLY:
            return self.name("training", "robustness", self.detection(trial), of=trial)
        copies = [self.copies(member.features) for member in trial.members]
        return self.name("training", "robustness", self.score(trial), copies, of=trial)

    def model(self, pipeline: str) -> str:
        trial, learned = Trial(pipeline, self.config), self.robustness(pipeline)
        return self.name(
            "results", "model", learned, pick(self.config, ["machine", "speed", "sensors"]), of=trial
        )

    @cached_property
    def unlabelled(self) -> dict[str, Entry]:
        """The rows to diagnose, by key. An unreadable file has a key too, since its verdict is that error."""
        entries = self.project.unlabelled
        sources = [[*sensor_sources(entry, self.config.sensors).values()] for entry in entries]
        contents = self.files.of(
            [*(entry.path for entry in entries), *(s.path for own in sources for s in own)]
        )
        return {
            digest(
                [entry.name, entry.rpm, contents.get(entry.path)],
                [self._source_key(source, contents.get(source.path), None) for source in own],
            ): entry
            for entry, own in zip(entries, sources, strict=True)
        }

    @cached_property
    def manifest(self) -> str:
        """Every cell of the labelled rows."""
        return digest([list(entry.columns.items()) for entry in self.project.labelled])
