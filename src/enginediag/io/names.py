"""What the paths of recordings say about them: a pattern's fields, a speed and a label."""

import re
from collections import defaultdict
from pathlib import PurePosixPath

from enginediag.errors import InputError

EXAMPLE = "'{label}_{rpm}rpm.wav'"
# A label takes what it can, so that `{label}_{take}` keeps `spark_retard` whole.
_FIELDS = {"label": r"[^/]+", "rpm": r"\d+(?:\.\d+)?", "sample_rate": r"\d+(?:\.\d+)?"}
# No part of 1,500 is a speed, nor either end of a run-up such as 800-3000.
_SPEED = r"(?<!\d)(?<!\d[.,])(?<![05]0-)(?<!\dto)(\d{2,6}(?:\.\d\d?)?)(?![.,]?\d|(?:-|to)\d+[05]0)"
_SPEED_FORMS = [
    re.compile(form, re.I)
    for form in (rf"{_SPEED}rpm", rf"rpm=?{_SPEED}", rf"{_SPEED}[ _-](?=rpm)|rpm[ _-]{_SPEED}")
]


def compile_pattern(pattern: str) -> re.Pattern[str]:
    """`{name}` is a field, and `*` or `{}` any text. It fits a path's end, with or without the suffix.

    >>> compile_pattern("{label}_{rpm}rpm").search("may/spark_retard_1500rpm.wav").groupdict()
    {'label': 'spark_retard', 'rpm': '1500'}
    """
    pieces, names = [], ["path"]
    for place, piece in enumerate(re.split(r"(\{[^{}]*\}|\*+)", pattern)):
        name = piece.strip("{}*").lower()
        if place % 2 == 0 and not {"{", "}"} & set(piece):
            pieces.append(re.escape(piece))
        elif place % 2 and not name:
            pieces.append("[^/]*?")
        elif place % 2 and name.isidentifier() and name not in names:
            pieces.append(f"(?P<{name}>{_FIELDS.get(name, '[^/]+?')})")
            names.append(name)
        else:
            raise InputError(
                f"--pattern cannot use '{piece}'. Give each field a name of its own, other than path, "
                f"between braces, as in {EXAMPLE}."
            )
    return re.compile(rf"(?:^|/){''.join(pieces)}(?:\.[^./]+)?$", re.I)


def evident_rpm(path: str) -> str:
    """The one speed that the file's name states, or else the nearest folder's. Empty where there is none.

    >>> [evident_rpm(path) for path in ("900rpm/a_1500RPM.wav", "rpm_900/take12.wav", "800-3000rpm.wav")]
    ['1500', '900', '']
    """
    for part in reversed(path.split("/")):
        for form in _SPEED_FORMS:
            if found := {match[match.lastindex or 0] for match in form.finditer(part)}:
                return found.pop() if len(found) == 1 else ""
    return ""


def folder_label(path: str) -> str:
    """The topmost folder that is not named for a speed alone."""
    folders = PurePosixPath(path).parent.parts
    return next((name for name in folders if not re.fullmatch(r"[\d. _-]*rpm[\d. _=-]*", name, re.I)), "")


def evident_labels(paths: list[str]) -> dict[str, str]:
    """By path, the words before the speed, where two or more such words each come with several speeds.

    >>> evident_labels(["ok_900rpm.wav", "ok_1200rpm.wav", "today_900rpm.wav"])
    {}
    """
    speeds, labels = defaultdict(set), {}
    for path in paths:
        if match := re.match(r"(.*?[^\W\d_].*?)[ _-]+(\d+)[ _-]?rpm", PurePosixPath(path).name, re.I):
            labels[path] = match[1]
            speeds[match[1]].add(match[2])
    recurring = {label for label, own in speeds.items() if len(own) > 1}
    return {path: label for path, label in labels.items() if label in recurring and len(recurring) > 1}
