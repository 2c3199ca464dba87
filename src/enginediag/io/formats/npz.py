"""NumPy archives of named arrays."""

from pathlib import Path
from typing import Any

import numpy as np

from enginediag.io.channel import Channel
from enginediag.io.variables import Unread, Variable, channels_of_variables


def channels(path: Path, encoding: str | None) -> list[Channel]:
    with path.open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
        return channels_of_variables([Variable(name, _member(archive, name)) for name in archive], "/")


def _member(archive: np.lib.npyio.NpzFile, name: str) -> Any:
    try:
        return archive[name]
    except ValueError as error:
        if "pickle" not in str(error):
            raise
        return Unread("pickled Python objects")
