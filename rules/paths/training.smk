# Where the fits, detectors, scores and models are.

from enginediag.features.catalog import FEATURES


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
    """A list of one file, or of none for a trial with one member."""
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
    """The disturbed copies that a trial is tested on: by member, then by fold."""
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
