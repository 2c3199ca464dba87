# Where each raw file and each ingested signal is.

from enginediag.signals.sources import by_file
from enginediag.workflow.cache import FILES_A_SIGNAL, StoredTake

CROSSCHECKED_TAKES = 2
COMPRESSION = {".flac": 3, ".xlsx": 5, ".gz": 5, ".zip": 5} | dict.fromkeys(
    ".mp3 .ogg .opus .m4a .aac".split(), 12
)


@cache
def file_mb(path):
    """What the file would take as 16-bit sound or as text."""
    if variants.simulated:
        return settings.simulation.duration_s * settings.simulation.sample_rate * 25e-6
    return variants.files.stamps.get(path, [0])[0] * 1e-6 * COMPRESSION.get(path.suffix.lower(), 1)


@cache
def signal_stems():
    """The stem of each source. All sources in one file share a shard, so that the file is parsed once."""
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
    """Each raw file's size and times when its digest was taken, by which a job notices a later edit."""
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
