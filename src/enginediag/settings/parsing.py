"""From nested dicts to a checked `Config`."""

import re
from dataclasses import fields, is_dataclass
from typing import Any

from pydantic import TypeAdapter, ValidationError

from enginediag.errors import InputError, suggest
from enginediag.settings.project import Config

MAX_SENSORS = 32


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
    machine, speed, sensors = config.machine, config.speed, config.sensors or {}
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
        "machine.firing_order needs machine.cylinders, and must list each of them once": (
            machine.firing_order is None
            or sorted(machine.firing_order) == list(range(1, (machine.cylinders or 0) + 1))
        ),
        "machine.cylinders needs machine.strokes, which is 2 or 4": not machine.cylinders or machine.strokes,
        "speed takes a tacho or an rpm channel, not both": not (speed.tacho and speed.channel),
        "speed.tacho and speed.pulses_per_rev need each other": bool(speed.tacho)
        == bool(speed.pulses_per_rev),
        "speed.reference needs speed.tacho": not speed.reference or speed.tacho,
        f"sensors may list {MAX_SENSORS} at most": len(sensors) <= MAX_SENSORS,
        "sensors need distinct names of up to 40 letters, digits, spaces, - and _, each with a channel": (
            all(re.fullmatch(r"\w(?:[\w -]{0,38}\w)?", name) and sensors[name].strip() for name in sensors)
            and len({name.lower() for name in sensors}) == len(sensors)
        ),
    }
    for rule, holds in rules.items():
        if not holds:
            raise InputError(f"{rule}.")


def parse_settings(given: Any, overrides: dict[str, Any] | None = None) -> Config:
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
