"""Which states count as healthy."""

from collections.abc import Sequence

from enginediag.errors import InputError, suggest

USUAL_LABELS = ("normal", "healthy", "ok", "good", "baseline")


def healthy_states(states: Sequence[str], named: str | None) -> list[str]:
    """
    >>> healthy_states(["Normal", "leak"], None), healthy_states(["a"], None)
    (['Normal'], ['a'])
    """
    if named is None:
        return [state for state in states if state.casefold() in USUAL_LABELS or len(states) == 1]
    if not (found := [state for state in states if state.casefold() == named.casefold()]):
        raise InputError(f"`healthy` is '{named}', but no recording has that label. {suggest(named, states)}")
    return found
