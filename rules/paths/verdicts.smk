# Where the verdicts on unlabelled recordings are.


@cache
def verdict_stems(pipeline):
    """The stem of each unlabelled recording's verdict."""
    work = {
        (key,): 10 * SECONDS_A_RECORDING + 0.2 * file_mb(e.path) for key, e in variants.unlabelled.items()
    }
    holders = shards.place(f"results/cache/diagnose/{pipeline}/{variants.model(pipeline)}", work)
    return [f"{holders[key]}/{key}" for key in variants.unlabelled]


def all_verdicts(wildcards):
    """The stems of all verdicts: by recording, then by model."""
    return [stem for own in zip(*map(verdict_stems, project.models)) for stem in own]


def entries_to_diagnose(wildcards):
    return {key: variants.unlabelled[key] for key in shard_keys(wildcards, variants.unlabelled)}


def files_of(entries):
    paths = (path for e in entries for path in (e.path, *(own.get("path") for own in e.overrides.values())))
    return raw_files(filter(None, paths))
