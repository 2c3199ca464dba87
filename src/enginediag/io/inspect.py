"""What a file holds, in words."""

from pathlib import Path

from enginediag.errors import InputError
from enginediag.io.channel import Channel, pick, selector, signals
from enginediag.io.quality import quality
from enginediag.io.read import blaming, check_options, list_channels, load, printable
from enginediag.io.recording import Recording
from enginediag.wording import aligned

_COLUMNS = (
    "channel",
    "column",
    "unit",
    "rate_hz",
    "samples",
    "seconds",
    "rms",
    "peak",
    "offset",
    "clipped",
    "silent",
)


def describe(
    path: str | Path,
    channel: str | int | None = None,
    sample_rate: float | None = None,
    *,
    scale: float | None = None,
    encoding: str | None = None,
) -> str:
    """A table of a file's channels, or of the one named, and what its manifest row must give."""
    with blaming(path):
        check_options(sample_rate, scale)
        channels = list_channels(Path(path), encoding)
        shown = signals(channels) if channel is None else [pick(channels, channel)]
        notes: dict[str, None] = {}
        rows = [[selector(c, channels), *_measure(c, sample_rate, scale, notes)] for c in shown]
        if all(row[-1] == "?" for row in rows):
            raise InputError(next(iter(notes)))
    if len(shown) > 1:
        notes[f"It holds {len(shown)} channels. Give `channel` in the manifest, by name or column."] = None
    return "\n".join([printable(path), "", *aligned([_COLUMNS, *rows]), *([""] if notes else []), *notes])


def _measure(channel: Channel, rate: float | None, scale: float | None, notes: dict[str, None]) -> list[str]:
    number = str(channel.number or "")
    if channel.needs_scale and scale is None:
        notes[
            f"Some channel {channel.needs_scale}. Give `scale` in the manifest, the value of one count."
        ] = None
    try:
        samples, clock, unit = load(channel, scale or 1)
    except InputError as error:
        notes[str(error)] = None
        return [number, channel.unit, *"?" * (len(_COLUMNS) - 3)]
    try:
        rate = rate or clock.rate()
    except InputError as error:
        notes[str(error)] = None
    # With no rate, silence is measured as if the take were ten seconds long, and shown as a share.
    measured = quality(Recording(samples, rate or len(samples) / 10))
    if measured["rms"] == 0:
        notes[f"The channel '{channel.name}' is dead: it holds one constant value."] = None
    return [
        number,
        unit,
        f"{rate:.7g}" if rate else "?",
        str(len(samples)),
        f"{measured['duration_s']:.5g}" if rate else "?",
        *(f"{measured[key]:.4g}" for key in ("rms", "peak", "offset")),
        f"{measured['clipped_share']:.2%}",
        f"{measured['silent_s'] / measured['duration_s']:.2%}",
    ]
