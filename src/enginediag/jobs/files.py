"""The small JSON files that jobs hand to each other."""

import json
from pathlib import Path
from typing import Any


def read_json(*parts: str | Path) -> Any:
    return json.loads(Path(*parts).read_bytes())


def write_json(path: Path, value: Any) -> None:
    path.write_text(json.dumps(value, default=lambda scalar: scalar.item()))
