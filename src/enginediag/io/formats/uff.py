"""Universal files: time responses in data sets 58 and 58b."""

from collections import Counter
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from pyuff import UFF

from enginediag.errors import InputError
from enginediag.io.channel import Channel, Loaded, check_length, refuse, truncated
from enginediag.io.clock import Clock
from enginediag.io.labels import axis_clock, is_frequency, is_other_axis, mend_unit
from enginediag.io.recording import same_unit

_FUNCTION, _UNITS = 58, 164
_GENERAL, _TIME_RESPONSE = 0, 1
_SINGLE, _DOUBLE = 2, 4
_AXES = {17: "time", 18: "frequency", 19: "rpm", 20: "order"}
_OLD_FLOATS = {1: "DEC VMS", 3: "IBM"}
_ROW = 6
# The SI unit of each kind of quantity, and its powers of length and force.
_QUANTITIES = {
    8: ("m", 1, 0),
    11: ("m/s", 1, 0),
    12: ("m/s²", 1, 0),
    **dict.fromkeys([9, 13], ("N", 0, 1)),
    **dict.fromkeys([2, 15, 21], ("Pa", -2, 1)),
}


def channels(path: Path, encoding: str | None) -> list[Channel]:
    with path.open("rb") as raw:
        raw.seek(max(0, path.stat().st_size - 1000))
        if not raw.read().rstrip(b" \r\n\0\x1a").endswith(b"    -1"):
            raise truncated("its last data set has no end mark")
    file = UFF(str(path))
    kinds = dict(enumerate(file.get_set_types()))
    headers = {i: file.read_sets(i, header_only=True) for i, kind in kinds.items() if kind == _FUNCTION}
    systems = {i: file.read_sets(i) for i, kind in kinds.items() if kind == _UNITS}
    uses = Counter(_text(header, "id1") for header in headers.values())
    found = []
    for number, (index, header) in enumerate(headers.items(), start=1):
        title, label = _text(header, "id1"), mend_unit(_text(header, "ordinate_axis_units_lab"))
        name = title if title and uses[title] == 1 else str(number)
        # A set of units holds until the next one.
        system = systems.get(max((i for i in systems if i < index), default=min(systems, default=0)))
        si_unit, factor = _in_si(header, system)
        load = partial(_load, file, index, header, 1 if label else factor)
        is_function = header["func_type"] not in (_GENERAL, _TIME_RESPONSE) or is_frequency(*_axis(header))
        is_disputed = factor != 1 and label and si_unit and same_unit(label, si_unit)
        found.append(
            Channel(
                name,
                partial(refuse, f"'{name}' is no time response. Export the time waveform.")
                if is_function
                else load,
                label or (si_unit if factor != 1 else ""),
                number,
                (title, _text(header, "rsp_ent_name")),
                aside="a spectrum or another derived function" if is_function else "",
                needs_scale=f"is labelled {label}, but set 164 gives it other units" if is_disputed else "",
            )
        )
    return found


def _text(header: dict[str, Any], key: str) -> str:
    text = str(header[key]).strip()
    return "" if text.upper() == "NONE" else text


def _axis(header: dict[str, Any]) -> tuple[str, str]:
    name, unit = _text(header, "abscissa_axis_lab"), _text(header, "abscissa_axis_units_lab")
    kind = _AXES.get(header["abscissa_spec_data_type"])
    # Writers that know only time put a crank angle's name on it.
    is_overruled = kind == "time" and (is_frequency(name, "") or is_other_axis(name))
    return name if is_overruled else kind or name, unit


def _in_si(header: dict[str, Any], system: dict[str, Any] | None) -> tuple[str, float]:
    """The SI unit of a function's values, and what to divide them by to reach it."""
    stated = "", header["ordinate_len_unit_exp"], header["ordinate_force_unit_exp"]
    unit, length, force = _QUANTITIES.get(header["ordinate_spec_data_type"], stated)
    return unit, (system["length"] or 1) ** length * (system["force"] or 1) ** force if system else 1


def _load(file: UFF, index: int, header: dict[str, Any], factor: float) -> Loaded:
    count, is_even = header["num_pts"], header["abscissa_spacing"]
    check_length(count)
    if header["ord_data_type"] not in (_SINGLE, _DOUBLE):
        raise InputError("It holds complex numbers. Export the time waveform.")
    if floats := _OLD_FLOATS.get(header.get("fp_format", 0)):
        raise InputError(f"Its numbers are {floats} floats, which cannot be read. Export it as ASCII.")
    content = file.read_sets(index)
    held = len(content["data"])
    if held < count and header["binary"] and header["ord_data_type"] == _DOUBLE and not is_even:
        raise InputError("Binary doubles with a time for each cannot be read. Export it as ASCII.")
    if held < count:
        raise truncated(f"{held:,} of {count:,} samples are there")
    # Writers pad the last row with zeros. More than that, and the count was not brought up to date.
    count = held if held >= count + _ROW else count
    samples = np.array(content["data"][:count], dtype=np.float64) / factor
    name, unit = _axis(header)
    if not (name or unit or header["func_type"] == _TIME_RESPONSE):
        return samples, Clock()
    if is_even:
        return samples, axis_clock(name, unit, step=header["abscissa_inc"])
    return samples, axis_clock(name, unit, times=np.array(content["x"][:count], dtype=np.float64))
