"""What every feature must do."""

from dataclasses import fields, is_dataclass, replace

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

import enginediag as ed
from enginediag.features import steps
from enginediag.features.base import Decision
from enginediag.features.catalog import FEATURES, OFFERED
from enginediag.features.recipe import Recipe
from enginediag.settings.parsing import parse_settings
from enginediag.settings.subset import config_of, pick
from enginediag.signals.take import Signal, Take
from enginediag.signals.windows import Spans
from enginediag.simulate import simulate_take

RATE = 4000
SETTINGS = {
    "seed": 3,
    "machine": {"strokes": 4, "cylinders": 6},
    "vmd": {"alpha": 1500, "tau": 0.01, "tol": 1e-4, "max_iter": 40},
    "sifting": {"modes": 4, "sifts": 3, "trials": 2, "noise": 0.1},
    "cepstra": {"filters": 10, "pre_emphasis": 0.9, "frame_s": 0.03, "hop_s": 0.02},
    "mapping": {
        "k_range": [2, 4],
        "settled_share": 0.5,
        "top_share": 0.9,
        "min_filters": 3,
        "filter_share": 0.7,
    },
    "denoising": {"k_range": [2, 3], "m": 3, "c": 4, "delay": 2, "turn_margin": 0.01},
    "scalogram": {
        "gamma": 4,
        "time_bandwidth": 50,
        "voices": 6,
        "octaves": 5,
        "top_frequency": 0.4,
        "range_db": 30,
    },
}
CONFIG = parse_settings(SETTINGS)


def samples(state="normal", take=1, seconds=2):
    return simulate_take(state, 1500, take, duration_s=seconds, sample_rate=RATE)["accelerometer"]


def same(first, second):
    return all(
        np.array_equal(values, second[name], equal_nan=True)
        for name, values in first.items()
        if name != "seconds"
    )


@pytest.mark.parametrize("name", FEATURES)
def test_every_feature(name):
    feature, take = FEATURES[name], Take({"": Signal.of(ed.Recording(samples(), RATE))}, nominal_rpm=1500)
    (batch,) = Recipe.of(name, CONFIG).batches(take, "")
    states = batch.spans.numbers % 2

    # A step gets only the settings that it lists, and must give what it gives with them all.
    swept, choice = {}, Decision()
    if feature.needs.sweep:
        swept = feature.sweep(batch, CONFIG)
        assert same(swept, steps.joined(steps.sweep(name, CONFIG, take, "")))
        choice = feature.choose(swept, states, CONFIG)
        assert choice.learned and choice == steps.choose(name, CONFIG, swept, states)
    recipe = Recipe.of(name, CONFIG, choice.learned)
    extracted = feature.extract(batch, CONFIG, choice.learned)
    stored = swept | {"number": batch.spans.numbers} if feature.reuses_sweep else None
    assert same(extracted, steps.joined(steps.extract(recipe, take, "", stored)))
    recipe, selection = recipe.select(extracted, states)
    assert selection == feature.select(extracted, states, CONFIG)

    x = recipe.finish(extracted)
    names = recipe.names(RATE)
    assert (
        x.shape[0] == len(states) and x.ndim == (2 if feature.shape == "flat" else 3) and np.isfinite(x).all()
    )
    assert len(set(names)) == len(names) == x[0].size
    np.testing.assert_array_equal(Recipe(**recipe.stored).transform(take, ""), x)
    if not feature.uses_speed:  # cycles reach beyond their window
        alone = recipe.transform(take, "", Spans(np.array([2]), batch.spans.length))
        np.testing.assert_allclose(alone[0], x[2], atol=1e-5)


@pytest.mark.parametrize("name", OFFERED)
def test_every_feature_is_a_transformer_with_named_columns(name):
    windows = samples(seconds=4).reshape(4, -1)
    extractor = clone(ed.FeatureExtractor(name, sample_rate=RATE, rpm=1500, settings=SETTINGS))
    x = extractor.fit_transform(windows, ["a", "b", "a", "b"])
    assert x.shape == (4, len(extractor.get_feature_names_out())) and np.isfinite(x).all()
    np.testing.assert_array_equal(extractor.transform(windows[2:]), x[2:])
    with pytest.raises(ed.InputError, match="fitted on 4000"):
        extractor.transform(windows[:, 1:])


def test_the_extractor_works_inside_scikit_learn():
    windows = np.vstack([samples(state, seconds=4).reshape(8, -1) for state in ("normal", "misfire_1")])
    model = make_pipeline(ed.FeatureExtractor("spectrum", sample_rate=RATE), LogisticRegression())
    assert cross_val_score(model, windows, [0] * 8 + [1] * 8, cv=2).mean() > 0.9
    table = model[0].set_output(transform="pandas").fit_transform(windows)
    assert table.columns[0] == "level_2-7.2Hz" and table.columns[-1] == "tonality"


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("vmfcc", {}, "Did you mean 'vmmfcc'"),
        ("mfcc", {"settings": {"cepstra": {"filters": 100}}}, "mel filters empty"),
        ("mfcc", {"settings": {"cepstrum": {}}}, "Did you mean 'cepstra'"),
    ],
)
def test_the_extractor_refuses_mistakes(name, options, cause):
    with pytest.raises(ed.InputError, match=cause):
        ed.FeatureExtractor(name, sample_rate=8000, **options).fit(np.ones((2, 4000)))


def test_picked_settings_come_back_whole():
    sections = [field.name for field in fields(CONFIG) if is_dataclass(getattr(CONFIG, field.name))]
    assert replace(config_of(pick(CONFIG, sections)), seed=3) == CONFIG
