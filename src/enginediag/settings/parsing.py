"""Reads and checks a project's config.yaml."""

from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import yaml
from pydantic import TypeAdapter, ValidationError

from enginediag.errors import InputError, suggest
from enginediag.evaluate.studies import STUDIES
from enginediag.models.catalog import check_pipeline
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


def _merged(
    defaults: Any, given: dict[str, Any], overrides: dict[str, Any], prefix: str = ""
) -> dict[str, Any]:
    known = [field.name for field in fields(defaults)]
    merged = given | overrides
    for key in list(merged):
        if key not in known:
            # A key put in the wrong section is as likely as a misspelt one.
            homes = [
                f"{s}.{key}"
                for s in known
                if is_dataclass(v := getattr(defaults, s)) and hasattr(v, str(key))
            ]
            hint = f"Did you mean {' or '.join(homes)}?" if homes else suggest(str(key), known)
            raise InputError(f"'{prefix}{key}' is not a setting. {hint}")
        if is_dataclass(section := getattr(defaults, key)):
            parts: list[Any] = [
                {} if source.get(key) is None else source[key] for source in (given, overrides)
            ]
            if not all(isinstance(part, dict) for part in parts):
                raise InputError(
                    f"'{key}' is a section. Write it as `{key}: {{{fields(section)[0].name}: ...}}`."
                )
            merged[key] = _merged(section, parts[0], parts[1], f"{key}.")
        elif merged[key] is None and section == ():  # a list whose items are all commented out
            del merged[key]
    return merged


def _check_together(config: Config) -> None:
    for pipeline in config.pipelines:
        check_pipeline(pipeline)
    for study in config.studies:
        if study not in STUDIES:
            raise InputError(f"'{study}' is not a study. {suggest(study, STUDIES)}")
    mapping, denoising, cepstra = config.mapping, config.denoising, config.cepstra
    modes, ranges = mapping.modes or (), mapping.filter_ranges
    rules = {
        "mapping.k_range must be [lowest, highest]": mapping.k_range[0] <= mapping.k_range[1],
        "denoising.k_range must be [lowest, highest]": denoising.k_range[0] <= denoising.k_range[1],
        "cepstra.frame_s must not exceed cepstra.window_s": cepstra.frame_s <= cepstra.window_s,
        "cepstra.hop_s must give at most 4000 frames a window": cepstra.window_s <= 4000 * cepstra.hop_s,
        "mapping.modes needs mapping.k, and must list distinct modes up to it": (
            max(modes, default=0) <= (mapping.k or 0) and len(set(modes)) == len(modes)
        ),
        "mapping.filter_ranges needs one [first, last] within cepstra.filters for each of mapping.modes": (
            ranges is None
            or (len(ranges) == len(modes) and all(a <= b <= cepstra.filters for a, b in ranges))
        ),
        "denoising.drop needs denoising.k, and must be below it": (
            denoising.drop is None or denoising.drop < (denoising.k or 0)
        ),
    }
    for rule, holds in rules.items():
        if not holds:
            raise InputError(f"{rule}.")


def parse_config(given: Any, overrides: dict[str, Any] | None = None) -> Config:
    if not isinstance(given, dict):
        raise InputError("it must hold `name: value` lines, such as `recordings: recordings.csv`.")
    try:
        config = TypeAdapter(Config).validate_python(_merged(Config(), given, overrides or {}))
    except ValidationError as errors:
        error = errors.errors()[0]
        name = ".".join(part for part in error["loc"] if isinstance(part, str))
        remedy = error["msg"].replace("a valid tuple", "a list in [brackets]").replace("Tuple", "The list")
        raise InputError(f"{name} cannot be {error['input']!r}. {remedy}.") from None
    _check_together(config)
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
        raise InputError(f"{path}: {error}") from None
