"""Universal files: time responses in data sets 58 and 58b."""

from collections import Counter
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pyuff import UFF

from enginediag.io.channel import Channel, check_length, truncated
from enginediag.io.clock import Clock, from_interval
from enginediag.io.labels import is_frequency, seconds_in

_FUNCTION = 58
_GENERAL, _TIME_RESPONSE = 0, 1
_REAL_TYPES = (2, 4)
_TIME_AXIS, _FREQUENCY_AXIS = 17, 18


def channels(path: Path, encoding: str | None) -> list[Channel]:
    with path.open("rb") as raw:
        raw.seek(max(0, path.stat().st_size - 1000))
        if not raw.read().rstrip(b" \r\n\0\x1a").endswith(b"    -1"):
            raise truncated("its last data set has no end mark")
    file = UFF(str(path))
    sets = [int(index) for index in np.flatnonzero(file.get_set_types() == _FUNCTION)]
    headers = {index: file.read_sets(index, header_only=True) for index in sets}
    uses = Counter(_text(header, "id1") for header in headers.values())
    return [
        Channel(
            _text(header, "id1") if _text(header, "id1") and uses[_text(header, "id1")] == 1 else str(number),
            partial(_load, file, index, header),
            _text(header, "ordinate_axis_units_lab"),
            number,
            (_text(header, "id1"), _text(header, "rsp_ent_name")),
        )
        for number, (index, header) in enumerate(headers.items(), start=1)
        if _is_waveform(header)
    ]


def _text(header: dict[str, Any], key: str) -> str:
    text = str(header[key]).strip()
    return "" if text.upper() == "NONE" else text


def _is_waveform(header: dict[str, Any]) -> bool:
    is_spectrum = header["abscissa_spec_data_type"] == _FREQUENCY_AXIS or is_frequency(
        _text(header, "abscissa_axis_lab"), _text(header, "abscissa_axis_units_lab")
    )
    is_real = header["ord_data_type"] in _REAL_TYPES
    return header["func_type"] in (_GENERAL, _TIME_RESPONSE) and is_real and not is_spectrum


def _load(file: UFF, index: int, header: dict[str, Any]) -> tuple[NDArray[np.float64], Clock]:
    count = header["num_pts"]
    check_length(count)
    content = file.read_sets(index)
    if len(content["data"]) < count:
        raise truncated(f"{len(content['data']):,} of {count:,} samples are there")
    # Writers pad the last row with zeros.
    samples = np.array(content["data"][:count], dtype=np.float64)
    unit = _text(header, "abscissa_axis_units_lab")
    is_time = header["func_type"] == _TIME_RESPONSE or header["abscissa_spec_data_type"] == _TIME_AXIS
    unit_s = seconds_in(unit) if unit else 1.0 if is_time else None
    if header["abscissa_spacing"]:
        return samples, Clock(from_interval(header["abscissa_inc"] * (unit_s or 0)))
    return samples, Clock((), np.array(content["x"][:count], dtype=np.float64), unit_s)
