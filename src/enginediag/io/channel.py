"""What every format's reader returns, and how one channel is picked from it."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import NoReturn
from unicodedata import normalize

import numpy as np
from numpy.typing import ArrayLike, NDArray

from enginediag.errors import InputError
from enginediag.io.clock import Clock

MAX_SAMPLES = 2_000_000_000
MAX_CHANNELS = 10_000
_LISTED = 40

Loaded = tuple[NDArray[np.float64], Clock]


@dataclass(frozen=True)
class Channel:
    """A column that has not been loaded yet."""

    name: str
    load: Callable[[], Loaded]
    unit: str = ""
    number: int | None = None
    aliases: tuple[str, ...] = ()
    is_axis: bool = False  # time or a row count
    aside: str = ""  # what it is, if it is something that is read only when named
    needs_scale: str = ""  # why its values mean nothing without `scale`
    encoding_format: str = ""
    # Loads several channels by number in one pass. The channels of one table share it.
    load_several: Callable[[Sequence[int]], list[Loaded]] | None = None

    @property
    def title(self) -> str:
        return f"{self.name} [{self.unit}]" if self.unit else self.name


def check_length(count: int) -> None:
    if count > MAX_SAMPLES:
        raise InputError(f"It holds over {MAX_SAMPLES:,} samples a channel. Export it in shorter parts.")


def gather(blocks: Iterable[ArrayLike], count: int) -> NDArray[np.float64]:
    """One float64 array from the pieces of a channel whose header promises `count` samples.

    Time stamps become seconds from the first.
    """
    check_length(count)
    samples, filled, origin = np.empty(count), 0, None
    for block in map(np.asarray, blocks):
        if block.dtype.kind in "mM" and len(block):
            origin = block[0] if origin is None else origin
            block = (block - origin) / np.timedelta64(1, "s")
        if len(block) == count and block.dtype == np.float64 and block.flags.owndata:
            return block  # whole already, so not copied
        samples[filled : filled + len(block)] = block
        filled += len(block)
        if filled == count:
            break
    if filled < count:
        raise truncated(f"{filled:,} of {count:,} samples are there")
    return samples


def truncated(evidence: str) -> InputError:
    return InputError(f"It is truncated: {evidence}. Copy or export it again.")


def refuse(message: str, *_: object) -> NoReturn:
    """Stands in for the loader of a channel that cannot be read."""
    raise InputError(message)


def signals(channels: Sequence[Channel]) -> list[Channel]:
    found = [channel for channel in channels if not channel.is_axis and not channel.aside]
    if not found:
        other = next((f": '{c.name}' is {c.aside}" for c in channels if c.aside), "")
        raise InputError(f"It holds no numeric signal over time{other}. Export the time waveform.")
    return found


def pick(channels: Sequence[Channel], wanted: str | int | None) -> Channel:
    """The one channel that `wanted` can mean."""
    choices = signals(channels)
    if wanted is None or not str(wanted).strip():
        if len(choices) == 1:
            return choices[0]
        raise InputError(f"It holds {len(choices)} channels. Set `channel` to one of: {_listing(choices)}.")
    text = str(wanted).strip()
    matches = _named(choices, text) or _named(channels, text)
    if position := re.fullmatch(r"(?:column )?([0-9]+)", text, re.I):
        numbered = [channel for channel in channels if channel.number == int(position[1])]
        matches += [c for c in numbered if c not in matches and not (c.is_axis and matches)]
    if len(matches) > 1:
        raise InputError(f"The channel '{text}' is ambiguous. Set `channel` to one of: {_listing(matches)}.")
    if not matches:
        raise InputError(f"It has no channel '{text}'. Set `channel` to one of: {_listing(choices)}.")
    if matches[0].is_axis:
        raise InputError(
            f"The channel '{text}' is time or a row count, not a signal. "
            f"Set `channel` to one of: {_listing(choices)}."
        )
    return matches[0]


def selector(channel: Channel, channels: Sequence[Channel]) -> str:
    """The text that picks this channel."""
    clashes = any(c is not channel and channel.name in (c.name, str(c.number)) for c in channels)
    return f"column {channel.number}" if clashes else channel.name


def _named(channels: Sequence[Channel], text: str) -> list[Channel]:
    """Exact full names first, then other spellings, then any case and spacing, then `*` for any text."""
    return (
        [c for c in channels if text == c.name]
        or [c for c in channels if text in (c.title, *c.aliases)]
        or [c for c in channels if _loose(text) in map(_loose, (c.name, c.title, *c.aliases))]
        or [c for c in channels if _fits(text, c.name)]
        or [c for c in channels if any(_fits(_loose(text), _loose(n)) for n in (c.name, c.title, *c.aliases))]
    )


def _fits(pattern: str, name: str) -> bool:
    return "*" in pattern and bool(name) and fnmatchcase(name, re.sub(r"[?\[]", r"[\g<0>]", pattern))


def _loose(name: str) -> str:
    return "".join(normalize("NFKC", name).casefold().split()).replace("(", "[").replace(")", "]")


def _listing(channels: Sequence[Channel]) -> str:
    names = [
        f"'{c.name}'" + (f" (column {c.number})" if c.number and str(c.number) != c.name else "")
        for c in channels[:_LISTED]
    ]
    return ", ".join(names) + (f" and {len(channels) - _LISTED} more" if len(channels) > _LISTED else "")
