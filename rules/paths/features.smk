# Where each recording's sweeps, features and disturbed copies are.

from enginediag.evaluate.copies import copied_rows
from enginediag.evaluate.folds import FINAL
from enginediag.features.catalog import FEATURES


@cache
def table_stems(folder, features, sensor):
    """The stem of each labelled recording's table, in the shards of `folder`."""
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
    """The stem of each row's copies. They are of a few windows, so any recording takes about as long."""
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
    """The takes that a shard works on, by key. Each holds one sensor."""
    places, with_speed = places_by_key(wildcards.features), FEATURES[wildcards.features].uses_speed
    return {
        key: stored_take(places[key][1], [places[key][0]], with_speed)
        for key in shard_keys(wildcards, places)
    }


def reused_sweeps(wildcards):
    """The stems of a shard's sweeps, by key, where the feature reuses their modes."""
    features, places = wildcards.features, places_by_key(wildcards.features)
    keys = shard_keys(wildcards, places) if FEATURES[features].reuses_sweep else []
    return {key: swept(features, places[key][0])[places[key][1]] for key in keys}


def choice_to_extract(wildcards):
    return {name: int(value) for name, value in re.findall(r"([a-z]+)(\d+)", wildcards.choice)} or None
