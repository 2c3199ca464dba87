# Every result of the project, and the intermediate that it is a copy of.

from enginediag.evaluate.trials import Member, Trial
from enginediag.features.catalog import COMBINATIONS, parts_of
from enginediag.models.base import Layered
from enginediag.models.catalog import CLASSIFIERS, DETECTOR_ONLY
from enginediag.workflow.publishing import Results

DETECTION = Trial(DETECTOR_ONLY, settings)


def derived(stage, step, *facts, of=None, suffix=""):
    """The path of an output that depends on nothing but its stage's code and the facts."""
    return f"results/cache/{step}/{variants.name(stage, step, *facts, of=of)}{suffix}"


def trial_table(trials):
    rows = [[trial.columns, trial.repeats] for trial in trials]
    return derived("results", "trial_table", score_files(trials), rows, GIVEAWAYS, of=trials, suffix=".csv")


def as_member(features, sensor):
    """A feature with the choices made on all data. It needs no classifier."""
    return Member(sensor, features, "", settings)


def feature_table(features, sensor):
    parts = [as_member(part, sensor) for part in parts_of(features)]
    facts = [features, [*map(variants.selection, parts)], variants.survey]
    return derived("results", "feature_table", *facts, of=(features, parts), suffix=".parquet")


def sweep_tables(features, sensor):
    member = as_member(features, sensor)
    return derived("results", "sweep_tables", variants.selection(member), variants.survey, of=member)


def feature_figures(features):
    member = as_member(features, project.sensors[0])
    return derived("report", "draw_features", variants.selection(member), variants.survey, of=member)


def layer_figures(network):
    return derived("report", "draw_layers", variants.fit(network), variants.survey, of=network)


def named_for(name, sensor):
    """The first sensor has the plain name."""
    return name if sensor == project.sensors[0] else f"{name}.{sensor}"


DECOMPOSED = [name for name in project.extracted if FEATURES[name].method]
CEPSTRAL = any(FEATURES[name].section == "cepstra" for name in project.extracted)
PICTURED = [
    name
    for name in dict.fromkeys(p for t in project.comparison for p in parts_of(t.features))
    if FEATURES[name].shape != "flat"
]
NETWORKS = [trial.members[0].base or trial.members[0] for trial in project.comparison]

GIVEAWAYS = derived(
    "results", "giveaways", variants.survey, variants.manifest, settings.evaluation, suffix=".json"
)
DISTURBED = [*map(robustness_file, project.models)]
TABLES = {
    "comparison": trial_table(project.comparison),
    "robustness": derived("results", "robustness_table", DISTURBED, suffix=".csv"),
    "quality": derived("results", "quality_table", variants.survey, variants.manifest, suffix=".csv"),
    "novelty": derived("results", "novelty_table", variants.detection(DETECTION), suffix=".csv"),
    **{name: trial_table(trials) for name, trials in project.studies.items()},
}
if settings.sensors and project.comparison:
    TABLES["sensors"] = derived("results", "sensor_table", score_files(project.comparison), suffix=".csv")
if DECOMPOSED or CEPSTRAL:
    crosschecked = [
        variants.keys(project.sensors[0])[:CROSSCHECKED_TAKES],
        project.windows_s,
        bool(DECOMPOSED) and [settings.vmd, settings.sifting],
        CEPSTRAL and settings.cepstra,
    ]
    TABLES["crosscheck"] = derived("results", "crosscheck", *crosschecked, suffix=".csv")

MODELS = {pipeline: model_folder(pipeline) for pipeline in project.models}
BEST = derived("report", "best_model", [*MODELS.values()], GIVEAWAYS)
DIAGNOSES = derived("results", "diagnoses", [*MODELS.values()], [*variants.unlabelled], suffix=".csv")
SWEEPS = {named_for(name, s): sweep_tables(name, s) for name in DECOMPOSED for s in project.sensors}

DRAWN = [*map(feature_figures, PICTURED)]
DRAWN += {
    layer_figures(one): None for one in NETWORKS if issubclass(CLASSIFIERS[one.classifier].code, Layered)
}
CHARTED = {name: TABLES[name] for name in ("comparison", *project.studies)}
FIGURES = derived(
    "report",
    "figures",
    DRAWN,
    list(CHARTED.items()),
    variants.survey,
    variants.selection(as_member("orders", project.sensors[0])),
    project.healthy,
)
REPORT = derived("report", "report", TABLES, SWEEPS, DIAGNOSES, FIGURES, settings, suffix=".html")

RESULT_FILES = {
    "report.html": REPORT,
    "diagnoses.csv": DIAGNOSES,
    **{f"tables/{name}.csv": path for name, path in TABLES.items()},
    **{
        f"predictions/{t.pipeline}.parquet": f"{score_folder(t)}/predictions.parquet"
        for t in project.comparison
    },
    **{
        f"features/{named_for(name, sensor)}.parquet": feature_table(name, sensor)
        for name in project.features
        for sensor in project.sensors
    },
}
RESULT_FOLDERS = {
    "figures": FIGURES,
    "models/best": BEST,
    **{f"models/{pipeline}": path for pipeline, path in MODELS.items()},
    **{f"sweeps/{name}": path for name, path in SWEEPS.items()},
}

PUBLISHED = [f"results/{name}" for name in RESULT_FILES]
PUBLISHED += [f"results/cache/published/{name}.done" for name in RESULT_FOLDERS]
ALL_DIAGNOSED = [derived("results", "all_diagnosed", DIAGNOSES)] if project.unlabelled else []
results = Results(
    RESULT_FILES | RESULT_FOLDERS,
    variants.files,
    pipelines=[f"{a}/{b}" for a in (*FEATURES, *COMBINATIONS) for b in (*CLASSIFIERS, "novelty")],
)
