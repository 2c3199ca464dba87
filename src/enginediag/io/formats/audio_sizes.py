"""Whether a sound file is as long as it says. libsndfile believes a header, and reads a cut file quietly."""

import re
from dataclasses import dataclass
from typing import BinaryIO, Literal

from enginediag.errors import InputError
from enginediag.io.channel import truncated

# Recorders that stream write sizes near these limits, since they cannot know the length.
_UNKNOWN_SIZES = (range(0x7F000000, 0x80010000), range(0xFFFF0000, 1 << 32), range((1 << 63) - 256, 1 << 64))
_TAG_BYTES = 1 << 20


@dataclass(frozen=True)
class _Container:
    """How a format frames its chunks. Every field but the order is in bytes."""

    first: int
    order: Literal["little", "big"]
    name: int = 4
    size: int = 4
    padding: int = 2
    counted: int = 0  # the part of a chunk's own header that its size includes
    before_sound: int = 0


_CONTAINERS = {
    **dict.fromkeys([b"RIFF", b"RF64", b"BW64"], _Container(12, "little")),
    b"RIFX": _Container(12, "big"),
    b"FORM": _Container(12, "big", before_sound=8),
    b"riff": _Container(40, "little", name=16, size=8, padding=8, counted=24),
    b"caff": _Container(8, "big", size=8, padding=1, before_sound=4),
}


def corrected_span(file: BinaryIO, total: int) -> tuple[int, int, str] | None:
    """The start, end and byte order of the sound, if the header gives it the wrong size."""
    file.seek(0)
    head = file.read(40)
    container = _CONTAINERS.get(head[:4])
    if container is None:
        return None
    start, size = _sound_chunk(file, container, total)
    if head[:4] in (b"RF64", b"BW64") and size == 0xFFFFFFFF:
        size = int.from_bytes(head[28:36], "little")
    end = start + max(size, container.before_sound)
    if end > total:
        is_outer_size_right = int.from_bytes(head[4:8], container.order) + 8 == total
        counts_header = head[:4] == b"RIFF" and end - total in (start, start - 8)
        if not (is_outer_size_right or counts_header or any(size in sizes for sizes in _UNKNOWN_SIZES)):
            raise truncated(f"{total - start:,} of {size:,} bytes of sound are there")
        return start + container.before_sound, total, container.order
    # A 32-bit size starts again from 0 every 4 GiB.
    ends = (at for at in range(end, total + 1, 1 << 32) if _is_end(file, container, at, total))
    true_end = next(ends, total)
    return None if true_end == end else (start + container.before_sound, true_end, container.order)


def _sound_chunk(file: BinaryIO, container: _Container, total: int) -> tuple[int, int]:
    position = container.first
    while (start := position + container.name + container.size) <= total:
        name, size = _chunk_at(file, container, position)
        if name in (b"data", b"SSND"):
            return start, size
        position = start + max(size, 0) + -size % container.padding
    raise truncated("it ends before its sound starts")


def _chunk_at(file: BinaryIO, container: _Container, position: int) -> tuple[bytes, int]:
    file.seek(position)
    name = file.read(container.name)[:4]
    return name, int.from_bytes(file.read(container.size), container.order) - container.counted


def _is_end(file: BinaryIO, container: _Container, position: int, total: int) -> bool:
    """Whether what follows is another chunk, a tag or padding, and so no more sound."""
    for at in (position, position + -position % container.padding):
        name, size = _chunk_at(file, container, at)
        if name == b"RIFF":
            raise InputError("It is several sound files joined end to end. Join them in a sound editor.")
        is_chunk = re.fullmatch(rb"[\w ]{4}", name) and size <= min(max(total - at, _TAG_BYTES), 1 << 28)
        if is_chunk or re.match(rb"ID3[\2-\4]|APET", name) or (name[:3] == b"TAG" and total - at == 128):
            return True
    file.seek(position)
    blocks = iter(lambda: file.read(_TAG_BYTES), b"")
    return total - position < 8 or all(block == bytes(len(block)) for block in blocks)


def states_its_length(file: BinaryIO, total: int) -> bool:
    """Whether libsndfile will find the whole length of an MP3, Ogg or FLAC file. Others always state it."""
    file.seek(0)
    head = file.read(64)
    start = 0
    if head.startswith(b"ID3"):
        start = file.seek(10 + sum(byte << 7 * i for i, byte in enumerate(head[9:5:-1])))
        head = file.read(64)
    if head.startswith(b"fLaC"):
        return int.from_bytes(head[21:26]) % (1 << 36) > 0
    if head.startswith(b"OggS"):
        file.seek(max(0, total - (1 << 16)))
        page = b"OggS\0" + file.read().rpartition(b"OggS\0")[2]
        if len(page) < 27 or len(page) < 27 + page[26] + sum(page[27 : 27 + page[26]]):
            raise truncated("its last page is incomplete")
        return page[14:18] == head[14:18]  # another serial number means another stream
    if head.startswith((b"\xff", b"\0")):
        # Without this tag, the length of an MP3 is a guess from its first frame.
        tag = re.search(rb"(?:Xing|Info)\0\0\0[\x03\x07\x0b\x0f].{4}(.{4})", head, re.S)
        size = int.from_bytes(tag[1]) if tag else 0
        if size > total:
            raise truncated(f"{total:,} of {size:,} bytes are there")
        return total - start - size <= 128
    return True
