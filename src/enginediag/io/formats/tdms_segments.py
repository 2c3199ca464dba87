"""The segments of a TDMS file. npTDMS shows neither a cut between them nor a property that changes."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

from enginediag.io.channel import truncated

_LEAD_IN = 28
_NEVER_CLOSED = (1 << 64) - 1
# An object's path, or a property with its value. These only show where to ask npTDMS what changed.
_SETTING = re.compile(rb"(/'[^\0]*')|(wf_increment|unit_string|NI_Scal[\w\[\]]+)(?=(.{12}[^\0]*))", re.S)
_MENTION = re.compile(rb"wf_increment|wf_start_|unit_string|NI_Scal")


@dataclass(frozen=True)
class Segment:
    start: int
    end: int
    metadata: bytes

    @cached_property
    def settings(self) -> list[tuple[bytes, ...]]:
        return _SETTING.findall(self.metadata + bytes(12))


def stating_segments(path: Path) -> list[Segment]:
    """The segments that state a rate, a start, a unit or a scale."""
    size, position, found = path.stat().st_size, 0, []
    with path.open("rb", buffering=0) as file:
        while position < size:
            file.seek(position)
            lead_in = file.read(_LEAD_IN).ljust(_LEAD_IN, b"\0")
            order: Literal["big", "little"] = "big" if lead_in[4] & 0x40 else "little"
            length, described = int.from_bytes(lead_in[12:20], order), int.from_bytes(lead_in[20:], order)
            if not lead_in.startswith(b"TDSm"):
                raise ValueError(f"no segment starts at byte {position}")
            left = size - position - _LEAD_IN
            # Some writers count the lead-in as well.
            if described > left or (length > left and length not in (_NEVER_CLOSED, left + _LEAD_IN)):
                raise truncated("its last segment is incomplete")
            end = position + _LEAD_IN + min(length, left)
            if described and _MENTION.search(metadata := file.read(described)):
                found.append(Segment(position, end, metadata))
            position = end
    return found
