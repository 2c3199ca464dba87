"""Phrases that models, commands and reports share."""

from collections.abc import Iterable, Mapping, Sequence

MOST_NAMED = 8
HELD_OUT = {
    "recording": "whole takes held out",
    "time": "blocks of each recording held out",
    "window": "random windows held out",
}


def share(value: float, decimals: int = 0) -> str:
    """A percentage, with more decimals where rounding would claim all or nothing.

    >>> share(0.8125), share(0.995), share(0.99996, 1), share(0.002), share(1)
    ('81%', '99.5%', '99.996%', '0.2%', '100%')
    """
    while 1e-9 < value < 1 - 1e-9 and round(100 * value, decimals) in (0, 100):
        decimals += 1
    return f"{100 * value:.{decimals}f}%"


def rate_text(rate: Mapping[str, float]) -> str:
    """
    >>> rate_text({"count": 1, "of": 20, "ci_low": 0.003, "ci_high": 0.24})
    '1 of 20 (5%; 95% interval 0.3% to 24%)'
    """
    interval = f"95% interval {share(rate['ci_low'])} to {share(rate['ci_high'])}"
    return f"{rate['count']} of {rate['of']} ({share(rate['count'] / rate['of'])}; {interval})"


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


def counted(count: int, thing: str) -> str:
    return f"{count} {thing}{'s' * (count != 1)}"


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """A table as lines of text, with the first column flush left and the others flush right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in rows]


def trial_name(row: dict[str, str]) -> str:
    return f"{row['units']} units, dropout {row['dropout']}" if "units" in row else row["pipeline"]
