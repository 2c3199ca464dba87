"""WAV, FLAC and their relatives."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import soundfile
from numpy.typing import NDArray

from enginediag.io.channel import Channel, gather, truncated
from enginediag.io.clock import Clock, Stated
from enginediag.io.recording import BLOCK

# Recorders that stream write sizes near these limits, since they cannot know the length.
_UNKNOWN_SIZES = (range(0x7FFF0000, 0x80010000), range(0xFFFF0000, 1 << 32))


def channels(path: Path, encoding: str | None) -> list[Channel]:
    with soundfile.SoundFile(path) as file:
        # libsndfile reads a cut file without complaint, and mentions the fact only in its log.
        sizes = re.search(r"^\s*(?:data|SSND)\s*: (\d+) \(should be (\d+)\)", file.extra_info, re.M)
        if (
            sizes
            and int(sizes[1]) > int(sizes[2]) + 1
            and not any(int(sizes[1]) in r for r in _UNKNOWN_SIZES)
        ):
            raise truncated(f"{int(sizes[2]):,} of {int(sizes[1]):,} bytes of sound are there")
        return [
            Channel(str(i + 1), partial(_load, path, i), number=i + 1, encoding_format=file.subtype)
            for i in range(file.channels)
        ]


def _load(path: Path, index: int) -> tuple[NDArray[np.float64], Clock]:
    with soundfile.SoundFile(path) as file:
        return gather(_column(file, index), file.frames), Clock((Stated(file.samplerate),))


def _column(file: soundfile.SoundFile, index: int) -> Iterator[NDArray[np.float64]]:
    # Reading 16-bit sound as it is stored leaves only the wanted channel to convert.
    is_short = file.subtype == "PCM_16"
    buffer = np.empty((min(BLOCK, file.frames), file.channels), np.int16 if is_short else np.float64)
    while len(block := file.read(out=buffer)):
        yield block[:, index] * 2.0**-15 if is_short else block[:, index]
