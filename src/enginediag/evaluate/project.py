"""A config and its manifest, checked against each other before any recording is read."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property

from enginediag.diagnose.verdict import UNKNOWN
from enginediag.errors import InputError
from enginediag.evaluate.dataset import condition_of
from enginediag.evaluate.splits import check_split
from enginediag.evaluate.studies import STUDIES
from enginediag.evaluate.trials import Trial, sensors_of
from enginediag.features.catalog import FEATURES, parts_of
from enginediag.io.manifest import Entry
from enginediag.models.catalog import DETECTOR_ONLY
from enginediag.pipeline.healthy import healthy_states
from enginediag.settings.project import Config
from enginediag.signals.sources import Source, sensor_sources, speed_sources

MAX_RECORDINGS = 20_000


class Project:
    def __init__(self, config: Config, entries: Sequence[Entry]) -> None:
        self.config = config
        self.labelled = [entry for entry in entries if entry.label]
        self.unlabelled = [entry for entry in entries if not entry.label]
        self.states = sorted({entry.label for entry in self.labelled})
        self._check(len(entries))
        self.healthy = healthy_states(self.states, config.healthy)
        self.sensors = sensors_of(config)
        pipelines = dict.fromkeys(config.pipelines if len(self.states) > 1 else ())
        self.comparison = [Trial(pipeline, config) for pipeline in pipelines]
        self.studies = {name: STUDIES[name](config) for name in config.studies}
        self.models = list(pipelines) or [DETECTOR_ONLY]

    def _check(self, count: int) -> None:
        manifest = self.config.recordings
        if not self.labelled:
            raise InputError(
                f"{manifest}: no row has a label. Fill the label column of the rows to train on."
            )
        if count > MAX_RECORDINGS:
            raise InputError(
                f"{manifest}: {count} rows are past the limit of {MAX_RECORDINGS}. Split the project."
            )
        for entry in self.labelled:
            if entry.label.lower() == UNKNOWN:
                raise InputError(
                    f"{manifest}: {entry.name} is labelled '{entry.label}', the diagnosis of unfamiliar "
                    "recordings. Leave the label empty to have it diagnosed, or rename the state."
                )
        check_split(self.config.evaluation.split, self.labelled)
        if len(self.states) == 1 and self.config.studies:
            raise InputError("Studies need two or more states. Label a second, or set `studies: []`.")

    @property
    def trials(self) -> list[Trial]:
        return [*self.comparison, *(trial for trials in self.studies.values() for trial in trials)]

    @property
    def features(self) -> list[str]:
        """The features that the pipelines name, with a combination counted as one."""
        return list(dict.fromkeys(trial.features for trial in self.trials))

    @property
    def extracted(self) -> list[str]:
        """The features to extract: the parts of those that are named, and the spectrum for the detector."""
        return list(dict.fromkeys(part for name in [*self.features, "spectrum"] for part in parts_of(name)))

    @property
    def windows_s(self) -> list[float]:
        return sorted({FEATURES[name].window_s(self.config) for name in self.extracted})

    @cached_property
    def example_rows(self) -> dict[str, int]:
        """A labelled recording of each state, healthy first, and at one condition where possible."""
        conditions = [condition_of(entry) for entry in self.labelled]
        labels = [entry.label for entry in self.labelled]
        states_at = Counter(condition for condition, _ in set(zip(conditions, labels, strict=True)))
        rows: dict[str, int] = {}
        for row in sorted(range(len(labels)), key=lambda row: (-states_at[conditions[row]], conditions[row])):
            rows.setdefault(labels[row], row)
        return {state: rows[state] for state in sorted(self.states, key=lambda s: s not in self.healthy)}

    @cached_property
    def sensor_sources(self) -> dict[str, list[Source]]:
        """For each sensor, one a labelled recording."""
        by_entry = [sensor_sources(entry, self.config.sensors) for entry in self.labelled]
        return {sensor: [own[sensor] for own in by_entry] for sensor in self.sensors}

    @cached_property
    def speed_sources(self) -> list[list[Source]]:
        return [speed_sources(entry, self.config.speed) for entry in self.labelled]

    @property
    def sources(self) -> list[Source]:
        return [source for own in (*self.sensor_sources.values(), *self.speed_sources) for source in own]
