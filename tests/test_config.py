from dataclasses import asdict, replace

import pytest
import yaml
from projects import ROOT

from enginediag.config import load_config, parse_config
from enginediag.errors import InputError
from enginediag.settings.project import Config


def names(settings):
    return {name: set(value) if isinstance(value, dict) else None for name, value in settings.items()}


def test_the_root_config_shows_every_option_at_its_default():
    demo = load_config(ROOT)
    assert demo == replace(Config(), recordings="simulated", sensors=demo.sensors, machine=demo.machine)
    assert names(yaml.safe_load((ROOT / "config.yaml").read_text())) == names(asdict(demo))


@pytest.mark.parametrize("example", ["acoustic", "vibration"])
def test_examples_load(example):
    assert len(load_config(ROOT / "examples" / example).studies) == 3


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_as_people_save_it(tmp_path, encoding):
    text = "# 柴油机\r\nlstm: {learning_rate: 1e-2}\r\nevaluation:\r\n"
    (tmp_path / "config.yaml").write_bytes(text.encode(encoding))
    config = load_config(tmp_path, {"lstm": {"epochs": 3}})
    assert (config.lstm.learning_rate, config.lstm.epochs, config.evaluation.split) == (0.01, 3, "auto")


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"pipeline": []}, "Did you mean 'pipelines'"),
        ({"split": "time"}, "Did you mean evaluation.split"),
        ({"evaluation": "time"}, "is a section"),
        ({"pipelines": "mfcc/lstm"}, "a list in"),
        ({"pipelines": ["vmfcc/lstm"]}, "Did you mean 'vmmfcc'"),
        ({"studies": ["head"]}, "Did you mean 'heads'"),
        ({"vmd": {"alpha": float("nan")}}, "vmd.alpha"),
        ({"evaluation": {"holdout": 20}}, "less than 1"),
        ({"mapping": {"modes": [1, 2]}}, "needs mapping.k"),
        ({"denoising": {"k": 3, "drop": 3}}, "below it"),
        ({"sensors": {"../x": 1}}, "distinct names"),
        ({"sensors": {"a": 1, "A": 2}}, "distinct names"),
        ({"machine": {"strokes": 4, "cylinders": 4, "firing_order": [1, 2, 3]}}, "each of them once"),
        ({"speed": {"tacho": "crank"}}, "need each other"),
    ],
)
def test_refusals(given, message):
    with pytest.raises(InputError, match=message):
        parse_config(given)


def test_a_repeated_key_is_refused(tmp_path):
    (tmp_path / "config.yaml").write_text("lstm: {units: 5}\nlstm: {epochs: 2}\n")
    with pytest.raises(InputError, match="line 2 sets 'lstm' again"):
        load_config(tmp_path)


def test_a_typo_on_the_command_line_is_not_blamed_on_the_file_alone():
    with pytest.raises(InputError, match="or --config: 'sede' is not a setting"):
        load_config(ROOT, {"sede": 1})
