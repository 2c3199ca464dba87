"""Reads a project's config.yaml, and checks the names in it."""

from pathlib import Path
from typing import Any

import yaml

from enginediag.errors import InputError, suggest
from enginediag.evaluate.studies import STUDIES
from enginediag.models.catalog import check_pipeline
from enginediag.settings.parsing import parse_settings
from enginediag.settings.project import Config

CONFIG_FILE = "config.yaml"


class _Loader(yaml.SafeLoader):
    """Refuses a repeated key, where YAML would silently keep the last."""

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        names = [key.value for key, _ in node.value]
        for place, (key, _) in enumerate(node.value):
            if key.value in names[:place]:
                raise InputError(
                    f"line {key.start_mark.line + 1} sets '{key.value}' again. Keep one of the two."
                )
        return super().construct_mapping(node, deep)


def parse_config(given: Any, overrides: dict[str, Any] | None = None) -> Config:
    config = parse_settings(given, overrides)
    for pipeline in config.pipelines:
        check_pipeline(pipeline)
    for study in config.studies:
        if study not in STUDIES:
            raise InputError(f"'{study}' is not a study. {suggest(study, STUDIES)}")
    return config


def load_config(project: Path, overrides: dict[str, Any] | None = None) -> Config:
    """`overrides` are what Snakemake's --config and --configfile give."""
    path = (project / CONFIG_FILE).absolute()
    if not path.is_file():
        raise InputError(
            f"{path}: no such file. Start a project with `enginediag init PROJECT --from FOLDER`."
        )
    try:
        return parse_config(yaml.load(path.read_bytes(), _Loader) or {}, overrides)
    except yaml.YAMLError as error:
        raise InputError(
            f"{path}: not valid YAML. Save it as UTF-8 and indent with spaces.\n{error}"
        ) from None
    except InputError as error:
        raise InputError(f"{path}{' or --config' if overrides else ''}: {error}") from None
