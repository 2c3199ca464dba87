# Opens the project, and gives the path of each intermediate for the rules to ask for.

import os
import re
import shlex
import sys
from functools import cache
from pathlib import Path

from enginediag.config import load_config
from enginediag.errors import exit_on_bad_input
from enginediag.evaluate.copies import copied_rows
from enginediag.evaluate.fitting import Choices
from enginediag.evaluate.folds import FINAL
from enginediag.evaluate.survey import Survey
from enginediag.features.catalog import FEATURES
from enginediag.signals.sources import by_file
from enginediag.workflow.cache import FILES_A_SIGNAL, StoredTake
from enginediag.workflow.digests import PATTERN, digest
from enginediag.workflow.folders import PACKAGE
from enginediag.workflow.housekeeping import guard_options, lock_project, record_use
from enginediag.workflow.shards import Shards
from enginediag.workflow.variants import Variants

sys.executable = shlex.quote(sys.executable)  # Snakemake puts it into shell commands as it is
os.environ["ENGINEDIAG_PACKAGE"] = str(PACKAGE)  # for envs/jobs.post-deploy.sh
# Left alone, glibc returns each batch's memory and faults it in again, which costs a job a fifth of its time.
os.environ.setdefault(
    "GLIBC_TUNABLES", "glibc.malloc.mmap_threshold=0x2000000:glibc.malloc.top_pad=0x4000000"
)

with exit_on_bad_input():
    locks = [guard_options()]
    variants = Variants(load_config(Path(), config), Path(workflow.basedir))
project, settings = variants.project, variants.config
shards = Shards(workflow.cores or 1)

SURVEY = f"results/cache/survey/{variants.survey}.json"
CROSSCHECKED_TAKES = 2
COMPRESSION = {".flac": 3, ".xlsx": 5, ".gz": 5, ".zip": 5} | dict.fromkeys(".mp3 .ogg .opus .m4a .aac".split(), 12)
SECONDS_A_RECORDING = 0.003  # besides its samples


wildcard_constraints:
    variant=PATTERN,
    shard=PATTERN,
    windows="[0-9a-f]{8}",
    fold=r"fold\d+|final",
    features="[a-z0-9-]+",
    classifier="[a-z0-9-]+",
    choice="[a-z0-9_]+",
    purpose="training|tests",


def subject(wildcards):
    """The member or the trial that a path's variant stands for."""
    with exit_on_bad_input():
        return variants[wildcards.variant]


def shard_keys(wildcards, current):
    with exit_on_bad_input():
        return shards.keys(wildcards.shard, current)


def shards_of(stems):
    """A stem is a recording's files in a shard, less their suffix."""
    return sorted({os.path.dirname(stem) for stem in stems})


# Recordings


@cache
def file_mb(path):
    """What the file would take as 16-bit sound or as text."""
    if variants.simulated:
        return settings.simulation.duration_s * settings.simulation.sample_rate * 25e-6
    return variants.files.stamps.get(path, [0])[0] * 1e-6 * COMPRESSION.get(path.suffix.lower(), 1)


@cache
def signal_stems():
    """By source. All that is wanted of one file goes into one shard, so that the file is parsed once."""
    work = {
        tuple(variants.source_keys[source] for source in own): SECONDS_A_RECORDING
        + 0.01 * file_mb(own[0].path)
        for own in by_file(variants.sources.values())
    }
    holders = shards.place("results/cache/ingest", work, FILES_A_SIGNAL)
    return {source: f"{holders[key]}/{key}" for source, key in variants.source_keys.items()}


def sensor_stems(wildcards):
    return {
        sensor: [signal_stems()[source] for source in own] for sensor, own in project.sensor_sources.items()
    }


def all_signals(wildcards):
    return shards_of(signal_stems().values())


def sources_to_ingest(wildcards):
    return {key: variants.sources[key] for key in shard_keys(wildcards, variants.sources)}


def stamps_when_named(wildcards):
    """Of the raw files, as they were when their digests were taken. Simulated ones are named by their recipe."""
    paths = [] if variants.simulated else [source.path for source in sources_to_ingest(wildcards).values()]
    return {path: variants.files.stamps.get(path) for path in paths}


def raw_files(paths):
    """A missing file is left for its job to report. One inside the project is named from there."""
    here, present = Path.cwd(), (path for path in paths if variants.simulated or path.is_file())
    names = {str(path.relative_to(here) if path.is_relative_to(here) else path) for path in present}
    # Snakemake would expand {these} and <these>, and has no escape. Their digests cover them all the same.
    return sorted(name for name in names if not re.search("[{<]", name))


def stored_take(row, sensors, with_speed=True):
    signals = {sensor: signal_stems()[project.sensor_sources[sensor][row]] for sensor in sensors}
    of_speed = [signal_stems()[source] for source in project.speed_sources[row] if with_speed]
    return StoredTake(signals, of_speed, settings, project.labelled[row].rpm)


def signals_of(takes):
    return shards_of(stem for take in takes for stem in take.stems)


def example_takes(wildcards):
    return {state: stored_take(row, project.sensors) for state, row in project.example_rows.items()}


def crosschecked_stems(wildcards):
    return sensor_stems(wildcards)[project.sensors[0]][:CROSSCHECKED_TAKES]


# What the checkpoints found. Each waits for its job, unless an earlier run has left the file.


@cache
def survey():
    if not Path(SURVEY).exists():
        checkpoints.survey.get(variant=variants.survey)
    return Survey.load(SURVEY)


def folds_of(member):
    with exit_on_bad_input():
        return survey().folds(member.features, member.config)


def windows_of(member):
    """A digest of what only the survey knows: which windows sound, and which files are one take."""
    data = folds_of(member).data
    return digest(data.run, data.take, data.recording, data.number)[:8]


def choice_files(member):
    """One, or none for a feature that chooses nothing."""
    if not FEATURES[member.features].needs.choose:
        return []
    return [f"results/cache/choose/{member.features}/{variants.choices(member)}-{windows_of(member)}.json"]


load_choices = cache(Choices.load)


def choice_in(member, fold):
    """As it stands in a path, such as `k5_drop2`."""
    for file in choice_files(member):
        if not Path(file).exists():
            checkpoints.choose.get(
                features=member.features, variant=variants.choices(member), windows=windows_of(member)
            )
        return "_".join(f"{name}{value}" for name, value in load_choices(file)[fold].learned.items())
    return "all"


# Features


@cache
def table_stems(folder, features, sensor):
    """One for each labelled recording."""
    keys, per_sample = variants.keys(sensor, features), FEATURES[features].seconds * 1e-6
    outlines = zip(keys, survey().outlines[sensor])
    holders = shards.place(
        folder, {(k,): SECONDS_A_RECORDING + per_sample * o.n_samples for k, o in outlines}
    )
    return [f"{holders[key]}/{key}" for key in keys]


def swept(features, sensor):
    return table_stems(f"results/cache/sweep/{features}/{variants.sweep(features)}", features, sensor)


def extracted(member, fold=FINAL):
    features = member.features
    folder = f"results/cache/extract/{features}/{variants.extract(features)}/{choice_in(member, fold)}"
    return table_stems(folder, features, member.sensor)


@cache
def copy_stems(folder, features, sensor, rows):
    """By row. Six or nine copies of a few windows take about as long for any recording."""
    keys, feature = variants.keys(sensor, features), FEATURES[features]
    samples = survey().mountings[sensor].sample_rate * (15 if feature.shape == "flat" else 3)
    holders = shards.place(folder, {(keys[row],): 0.02 + feature.seconds * 1e-6 * samples for row in rows})
    return {row: f"{holders[keys[row]]}/{keys[row]}" for row in rows}


def copied(member, purpose, fold=FINAL):
    """The tables of disturbed copies that a member learns from or is tested on, by row."""
    if not (rows := copied_rows(survey(), member, purpose)):
        return {}
    features, choice = member.features, choice_in(member, fold)
    folder = f"results/cache/extract_copies/{features}/{variants.copies(features)}/{purpose}/{choice}"
    return copy_stems(folder, features, member.sensor, tuple(rows))


@cache
def places_by_key(features):
    return {
        key: (sensor, row)
        for sensor in project.sensors
        for row, key in enumerate(variants.keys(sensor, features))
    }


def takes_in_shard(wildcards):
    """By key, each with its one sensor."""
    places, with_speed = places_by_key(wildcards.features), FEATURES[wildcards.features].uses_speed
    return {
        key: stored_take(places[key][1], [places[key][0]], with_speed)
        for key in shard_keys(wildcards, places)
    }


def reused_sweeps(wildcards):
    """By key, for a feature that stores its modes."""
    features, places = wildcards.features, places_by_key(wildcards.features)
    keys = shard_keys(wildcards, places) if FEATURES[features].reuses_sweep else []
    return {key: swept(features, places[key][0])[places[key][1]] for key in keys}


def choice_to_extract(wildcards):
    return {name: int(value) for name, value in re.findall(r"([a-z]+)(\d+)", wildcards.choice)} or None


# Training


def fit_folder(member, fold):
    step = "fit_head" if member.base else "fit"
    variant = f"{variants.fit(member)}-{windows_of(member)}"
    return f"results/cache/{step}/{member.features}/{member.classifier}/{variant}/{fold}"


def held_out_fits(trial):
    return [fit_folder(member, fold) for member in trial.members for fold in folds_of(member).tested]


def noisy_tests(trial):
    return [
        f"results/cache/add_noise/{m.features}/{m.classifier}/{variants.noise(m)}-{windows_of(m)}/{fold}.npy"
        for m in (trial.members if trial.snr_db is not None else [])
        for fold in folds_of(m).tested
    ]


def takes_of(member):
    with_speed = FEATURES[member.features].uses_speed
    return [stored_take(row, [member.sensor], with_speed) for row in range(len(project.labelled))]


def detectors_of(trial):
    return [f"results/cache/fit_detector/{variants.detector(m)}-{windows_of(m)}" for m in trial.detectors]


def weight_files(trial):
    """One, or none for a trial with one member."""
    if not (stand_in := trial.stand_in):
        return []
    variant = f"{variants.weights(stand_in)}-{windows_of(stand_in.members[0])}"
    return [f"results/cache/weigh/{stand_in.features}/{variant}.json"]


def score_folder(trial):
    return f"results/cache/score/{trial.pipeline}/{variants.score(trial)}"


def score_files(trials):
    return [f"{score_folder(repeat)}/score.json" for trial in trials for repeat in trial.each_repeat()]


def classifying(trial):
    """The trial, or nothing in a project that has only a detector."""
    return [trial] if project.comparison else []


def tested_copies(trial):
    """By member, then by fold."""
    members = trial.members if project.comparison else []
    return [[copied(member, "tests", fold) for fold in folds_of(member).tested] for member in members]


def tested_vitals(trial):
    return [copied(member, "tests") for member in trial.detectors]


def tested_shards(trial):
    tables = [*tested_vitals(trial), *(own for by_fold in tested_copies(trial) for own in by_fold)]
    return shards_of(stem for own in tables for stem in own.values())


def robustness_file(pipeline):
    return f"results/cache/disturb/{pipeline}/{variants.robustness(pipeline)}.json"


def model_folder(pipeline):
    return f"results/cache/model/{pipeline}/{variants.model(pipeline)}"


# Verdicts on unlabelled recordings


@cache
def verdict_stems(pipeline):
    """One for each unlabelled recording."""
    work = {
        (key,): 10 * SECONDS_A_RECORDING + 0.2 * file_mb(e.path) for key, e in variants.unlabelled.items()
    }
    holders = shards.place(f"results/cache/diagnose/{pipeline}/{variants.model(pipeline)}", work)
    return [f"{holders[key]}/{key}" for key in variants.unlabelled]


def all_verdicts(wildcards):
    """By recording, then by model."""
    return [stem for own in zip(*map(verdict_stems, project.models)) for stem in own]


def entries_to_diagnose(wildcards):
    return {key: variants.unlabelled[key] for key in shard_keys(wildcards, variants.unlabelled)}


def files_of(entries):
    paths = (path for e in entries for path in (e.path, *(own.get("path") for own in e.overrides.values())))
    return raw_files(filter(None, paths))


# Resources


@cache
def signal_mb(over):
    """`over` is max or sum, of one sensor's recordings. Before the survey, 16-bit samples are assumed."""
    if not Path(SURVEY).exists():
        return over(4 * file_mb(entry.path) for entry in project.labelled)
    return max(over(8e-6 * outline.n_samples for outline in own) for own in survey().outlines.values())


def per_recording(base, per_mb):
    """A resource that grows with the longest signal, and with each retry."""
    return lambda wildcards, attempt: round(attempt * (base + per_mb * signal_mb(max)))


def per_project(base, per_mb):
    """A resource that grows with all signals of a sensor together, and with each retry."""
    return lambda wildcards, attempt: round(attempt * (base + per_mb * signal_mb(sum)))


def per_file(base, per_mb):
    """A resource that grows with the largest raw file, and with each retry."""
    return lambda wildcards, input, attempt: round(
        attempt * (base + per_mb * max([0, *(file_mb(Path.cwd() / file) for file in input.raw)]))
    )
