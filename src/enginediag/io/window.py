"""A stretch of a file, for libraries that would otherwise read too much or too little of it."""

import io
from pathlib import Path


class Window(io.RawIOBase):
    """The bytes from `start` to `end`, as a read-only file of their own."""

    def __init__(self, path: Path, start: int, end: int) -> None:
        self._file, self._start, self._end = path.open("rb"), start, end
        self._file.seek(start)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return self._file.seek(offset + (self._start, self._file.tell(), self._end)[whence]) - self._start

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        return self._file.readinto(memoryview(buffer)[: max(0, self._end - self._file.tell())])

    def close(self) -> None:
        self._file.close()
        super().close()
