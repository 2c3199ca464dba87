"""JSON files, with numpy's numbers and arrays written as plain ones."""

import json
from pathlib import Path
from typing import Any


def read_json(*parts: str | Path) -> Any:
    return json.loads(Path(*parts).read_bytes())


def write_json(path: Path, value: Any, indent: int | None = None) -> None:
    path.write_text(json.dumps(value, indent=indent, default=_plain))


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else vars(value)
