"""A verdict for each second of a WAV stream.

Each second is written as a small WAV file and diagnosed as any file is. Channels, sensors, a tacho and every
option then mean what they mean for files.
"""

import io
import math
import queue
import struct
import tempfile
import threading
from collections import deque
from collections.abc import Generator, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import BinaryIO

from enginediag.errors import InputError
from enginediag.io.manifest import Entry
from enginediag.monitor.bulk import Verdict, verdict_of
from enginediag.pipeline.trained import Trained

NAME = "standard input"
BUFFERED_S = 10  # so that the recorder loses nothing while a verdict takes long
_MOST_BYTES = 1 << 25  # of a second, and of a chunk before the sound
_UNKNOWN_SIZE = 0x7F000000  # and above: a recorder cannot know the length when it writes the header
_PLAIN_FORMATS = (1, 3, 6, 7)  # integers, floats, A-law and mu-law
_EXTENSIBLE = 0xFFFE


@dataclass(frozen=True)
class Header:
    format_chunk: bytes
    sample_rate: int
    frame_bytes: int
    sound_bytes: float

    def as_file(self, sound: bytes) -> bytes:
        return _chunk(b"RIFF", b"WAVE" + _chunk(b"fmt ", self.format_chunk) + _chunk(b"data", sound))


def _chunk(name: bytes, content: bytes) -> bytes:
    return name + struct.pack("<I", len(content)) + content + bytes(len(content) % 2)


def _read(stream: BinaryIO, count: int) -> bytes:
    """`count` bytes, or fewer if the stream ends. A single read of a pipe may return fewer at any time."""
    data = io.BytesIO()
    while data.tell() < count and data.write(stream.read(count - data.tell())):
        pass
    return data.getvalue()


def read_header(stream: BinaryIO) -> Header:
    """libsndfile would stop at the length that the header states, which a recorder makes up."""
    opening, described = _read(stream, 12), b""
    is_wav = opening[:4] in (b"RIFF", b"RF64") and opening[8:] == b"WAVE"
    while is_wav and len(start := _read(stream, 8)) == 8:
        name, size = struct.unpack("<4sI", start)
        if name == b"data" and len(described) >= 16:
            code, _, rate, _, frame_bytes = struct.unpack_from("<HHIIH", described)
            code = int.from_bytes(described[24:26], "little") if code == _EXTENSIBLE else code
            if code in _PLAIN_FORMATS and rate and frame_bytes:
                return Header(described, rate, frame_bytes, size if 0 < size < _UNKNOWN_SIZE else math.inf)
        if name == b"data" or size > _MOST_BYTES:
            break
        content = _read(stream, size + size % 2)
        described = content if name == b"fmt " else described
    raise InputError(
        f"{NAME}: It is not a stream of uncompressed WAV. "
        "Make one with `arecord -f S16_LE -r RATE -t wav` or `ffmpeg -i SOURCE -f wav -`."
    )


def _seconds(stream: BinaryIO, size: int, total: float) -> Iterator[bytes]:
    """The stream's whole seconds, of `size` bytes each, read ahead by a thread."""
    ready = queue.Queue[bytes](BUFFERED_S)

    def read_ahead() -> None:
        left = total
        try:
            while left >= size and len(second := _read(stream, size)) == size:
                ready.put(second)
                left -= size
            _read(stream, _MOST_BYTES)  # the writer would otherwise fail on a closed pipe
        finally:
            ready.put(b"")

    threading.Thread(target=read_ahead, daemon=True).start()
    return iter(ready.get, b"")


def _needed_seconds(model: Trained) -> int:
    windows_s = [part.recipe.window_s for sensor in model.sensors.values() for part in sensor.parts]
    return math.ceil(max([model.card["novelty"]["window_s"], *windows_s]))


def stream_verdicts(
    model: Trained, stream: BinaryIO, options: Entry, span_s: int = 1
) -> Generator[Verdict, None, None]:
    """Each verdict rests on the last `span_s` seconds, or on one window of the model if that is longer."""
    header, needed = read_header(stream), _needed_seconds(model)
    size = math.ceil(options.sample_rate or header.sample_rate) * header.frame_bytes
    if size > _MOST_BYTES:
        raise InputError(f"{NAME}: It has over {_MOST_BYTES >> 20} MB a second. Send fewer channels.")
    recent, end_s = deque[bytes](maxlen=max(span_s, needed)), 0
    with tempfile.TemporaryDirectory(prefix="enginediag-") as scratch:
        file = Path(scratch, "stream.wav")
        for end_s, second in enumerate(_seconds(stream, size, header.sound_bytes), start=1):
            recent.append(second)
            if end_s < needed:
                continue
            file.write_bytes(header.as_file(b"".join(recent)))
            start_s = end_s - len(recent)
            verdict = verdict_of(model, replace(options, name=f"{start_s}-{end_s} s", path=file))
            if "error" in verdict:
                if end_s == needed:  # such as a wrong channel or rate, which no later second mends
                    raise InputError(verdict["error"].replace(str(file), NAME))
                verdict["error"] = verdict["error"].replace(str(file), verdict["recording"])
            for segment in verdict.get("segments", []):
                segment |= {edge: segment[edge] + start_s for edge in ("start_s", "end_s")}
            verdict.pop("timeline", None)
            yield verdict | {"start_s": start_s, "end_s": end_s}
    if end_s < needed:
        raise InputError(
            f"{NAME}: It ended before the {needed} s that a verdict needs. Send a longer stream."
        )
