"""WAV, FLAC, MP3 and the other sound files that libsndfile reads."""

import os
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from soundfile import LibsndfileError, SoundFile, check_format

from enginediag.errors import InputError
from enginediag.io.channel import Channel, Loaded, check_length, gather
from enginediag.io.clock import Clock, Stated
from enginediag.io.formats.audio_sizes import corrected_span, states_its_length
from enginediag.io.recording import BLOCK
from enginediag.io.window import Window

_PLAIN_SAMPLES = ("PCM_", "FLOAT", "DOUBLE", "ULAW", "ALAW")


def channels(path: Path, encoding: str | None) -> list[Channel]:
    with path.open("rb") as raw:
        total = path.stat().st_size
        span, is_for_libsndfile = corrected_span(raw, total), states_its_length(raw, total)
    if not is_for_libsndfile:
        return _through_ffmpeg(path)
    try:
        file = _open(path)
    except LibsndfileError:  # such as AAC in a CAF file
        return _through_ffmpeg(path)
    with file:
        if span and not (file.subtype.startswith(_PLAIN_SAMPLES) and check_format("RAW", file.subtype)):
            raise InputError(
                "Its header has the wrong length for its compressed sound. Save it again as WAV."
            )
        return [
            Channel(str(i + 1), partial(_load, path, span, i), number=i + 1, encoding_format=file.subtype)
            for i in range(file.channels)
        ]


def _through_ffmpeg(path: Path) -> list[Channel]:
    from enginediag.io.formats import media

    # One encoding must have one name, whichever library decodes it.
    names = {"mp3": "MPEG_LAYER_III", "vorbis": "VORBIS", "opus": "OPUS"}
    found = media.channels(path, None)
    return [replace(c, encoding_format=names.get(c.encoding_format, c.encoding_format)) for c in found]


def _open(path: Path) -> SoundFile:
    return SoundFile(str(path) if os.name == "nt" else os.fsencode(path))


def _load(path: Path, span: tuple[int, int, str] | None, index: int) -> Loaded:
    with _open(path) as file:
        clock = Clock((Stated(file.samplerate),))
        if span is None:
            return gather(_column(file, index), file.frames), clock
        start, end, order = span
        order = order.upper() if file.endian == "FILE" else file.endian
        with (
            Window(path, start, end) as sound,
            SoundFile(sound, "r", file.samplerate, file.channels, file.subtype, order, "RAW") as raw,
        ):
            return gather(_column(raw, index), raw.frames), clock


def _column(file: SoundFile, index: int) -> Iterator[NDArray[np.float64]]:
    check_length(file.frames)
    if file.subtype.startswith(("MPEG", "OPUS", "VORBIS")) or not file.seekable():
        # soundfile seeks after each block, which makes these decoders lose their state.
        yield file.read(file.frames, "float32", always_2d=True)[:, index]
        return
    # Reading 16-bit sound as it is stored leaves only the wanted channel to convert.
    is_short = file.subtype == "PCM_16"
    buffer = np.empty((min(BLOCK, file.frames), file.channels), np.int16 if is_short else np.float64)
    while len(block := file.read(out=buffer)):
        yield block[:, index] * 2.0**-15 if is_short else block[:, index]
