"""Phrases that captions, tables and findings share."""

from collections.abc import Iterable

MOST_NAMED = 8
HELD_OUT = {
    "recording": "whole takes held out",
    "time": "blocks of each recording held out",
    "window": "random windows held out",
}


def split_text(split: str, optimistic: bool) -> str:
    """
    >>> split_text("time", True)
    "'time' split (blocks of each recording held out; optimistic)"
    """
    held_out = HELD_OUT.get(split, f"whole values of the {split} column held out")
    return f"'{split}' split ({held_out}{'; optimistic' * optimistic})"


def listed(names: Iterable[str]) -> str:
    """
    >>> listed(["a", "b", "c"])
    "'a', 'b' and 'c'"
    """
    quoted = [f"'{name}'" for name in names]
    if len(quoted) > MOST_NAMED:
        quoted[MOST_NAMED - 1 :] = [f"{len(quoted) - MOST_NAMED + 1} more"]
    return " and ".join(filter(None, [", ".join(quoted[:-1]), *quoted[-1:]]))


def trial_name(row: dict[str, str]) -> str:
    return f"{row['units']} units, dropout {row['dropout']}" if "units" in row else row["pipeline"]
