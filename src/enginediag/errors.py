"""The one error that users see."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class InputError(ValueError):
    """Bad input. The message names the cause and the remedy, and is shown without a traceback."""


@contextmanager
def exit_on_bad_input() -> Iterator[None]:
    """For commands and the workflow: ends the process with the message alone."""
    try:
        yield
    except (InputError, OSError) as error:
        sys.exit(f"Error: {error}")


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence offering the nearest known name, or all of them when none is near."""
    names = list(known)
    nearest = get_close_matches(name, names, n=1)
    return f"Did you mean '{nearest[0]}'?" if nearest else f"Choose from: {', '.join(names)}."
