# What the checkpoints found. Each waits for its job, unless an earlier run has left the file.

from enginediag.evaluate.fitting import Choices
from enginediag.evaluate.survey import Survey
from enginediag.features.catalog import FEATURES

SURVEY = f"results/cache/survey/{variants.survey}.json"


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
    """A list of one file, or of none for a feature that chooses nothing."""
    if not FEATURES[member.features].needs.choose:
        return []
    return [f"results/cache/choose/{member.features}/{variants.choices(member)}-{windows_of(member)}.json"]


load_choices = cache(Choices.load)


def choice_in(member, fold):
    """A fold's choice as it stands in a path, such as `k5_drop2`."""
    for file in choice_files(member):
        if not Path(file).exists():
            checkpoints.choose.get(
                features=member.features, variant=variants.choices(member), windows=windows_of(member)
            )
        return "_".join(f"{name}{value}" for name, value in load_choices(file)[fold].learned.items())
    return "all"
