"""M4A, AAC and the sound tracks of videos, through FFmpeg."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer

from enginediag.errors import InputError
from enginediag.io.channel import Channel, Loaded, check_length, truncated
from enginediag.io.clock import Clock, Stated

# Playlists are left out, since they would make FFmpeg open other files and addresses.
_FORMATS = "mov,matroska,avi,aac,amr,mp3,flac,ogg,caf,wav,w64,aiff"
_SLACK_S = 0.05  # phones stamp their frames a little early or late
_PADDING_S = 0.25  # what an encoder's delay and a last video frame may add to a stated length


@contextmanager
def _open(path: Path) -> Iterator[InputContainer]:
    options = {"format_whitelist": _FORMATS}
    with path.open("rb") as file, av.open(file, "r", options=options, metadata_errors="replace") as media:
        yield media


def channels(path: Path, encoding: str | None) -> list[Channel]:
    found: list[Channel] = []
    with _open(path) as media:
        for track, stream in enumerate(media.streams.audio):
            # Phones add spatial tracks that FFmpeg has no decoder for.
            for index in range(stream.channels if stream.codec_context else 0):
                number, load = len(found) + 1, partial(_load, path, track, index)
                found.append(
                    Channel(str(number), load, number=number, encoding_format=stream.codec.canonical_name)
                )
    if not found:
        raise InputError("It has no sound track in a known encoding. Export the sound as WAV.")
    return found


def _load(path: Path, track: int, index: int) -> Loaded:
    blocks, kinds, doubt, due, count = [], set(), "", None, 0
    for frame in _frames(path, track):
        width, rate = frame.layout.nb_channels, frame.sample_rate
        kinds.add((width, rate))
        if len(kinds) > 1:
            raise InputError("Its rate or its channels change along the file. Export each part as WAV.")
        if frame.time is not None:
            if due is not None and frame.time - due > _SLACK_S:
                doubt = doubt or f"Its sound has a gap of {frame.time - due:.3g} s after sample {count}."
            due = frame.time + frame.samples / rate
        values = frame.to_ndarray()
        blocks.append((values[index] if frame.format.is_planar else values[0, index::width]).copy())
        count += frame.samples
        check_length(count)
    if not blocks:
        return np.empty(0), Clock()
    samples, stored = np.concatenate(blocks, dtype=np.float64), blocks[0].dtype
    if stored.kind in "iu":
        samples /= 2.0 ** (8 * stored.itemsize - 1)
        samples -= stored.kind == "u"
    return samples, Clock((Stated(rate),), doubt=doubt)


def _frames(path: Path, track: int) -> Iterator[av.AudioFrame]:
    with _open(path) as media:
        sound, end = media.streams.audio[track], 0.0
        for packet in media.demux():
            # A streamed CAF or WAV file has no frames, and ends where it ends.
            if packet.is_corrupt and media.format.name not in ("caf", "wav"):
                raise truncated("its last frame is incomplete")
            if packet.pts is not None:
                end = max(end, (packet.pts + (packet.duration or 0)) * float(packet.time_base or 0))
            if packet.stream is sound:
                yield from sound.decode(packet)
        # For the other formats, FFmpeg only estimates the length.
        stated = (
            (media.duration or 0) / av.time_base if media.format.name.startswith(("mov", "matroska")) else 0
        )
        if end < stated - _PADDING_S:
            raise truncated(f"{end:.3g} of {stated:.3g} s are there")
