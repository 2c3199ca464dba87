"""The one error that users see."""

import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class InputError(ValueError):
    """Bad input. The message names the cause and the remedy, and is shown without a traceback."""


def refuse_all(problems: Iterable[str]) -> None:
    """One error for any number of `subject: cause` messages, with a line for each cause.

    >>> refuse_all(["a.mat: no rate.", "b.wav: dead.", "c.mat: no rate."])
    Traceback (most recent call last):
    enginediag.errors.InputError: 3 rows need mending.
      a.mat, c.mat: no rate.
      b.wav: dead.
    """
    if len(distinct := list(dict.fromkeys(problems))) == 1:
        raise InputError(distinct[0])
    subjects = defaultdict(list)
    for subject, _, cause in (problem.partition(": ") for problem in distinct):
        subjects[cause].append(subject)
    if subjects:
        lines = [f"{', '.join(own)}: {cause}" for cause, own in subjects.items()]
        raise InputError("\n  ".join([f"{len(distinct)} rows need mending.", *lines]))


@contextmanager
def exit_on_bad_input() -> Iterator[None]:
    """For commands and the workflow: ends the process with the message alone."""
    try:
        yield
    except BrokenPipeError:  # as after `| head`
        raise
    except (InputError, OSError) as error:
        sys.exit(f"Error: {error}")


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence offering the nearest known name, or all of them when none is near."""
    names = list(known)
    nearest = get_close_matches(name, names, n=1)
    return f"Did you mean '{nearest[0]}'?" if nearest else f"Choose from: {', '.join(names)}."
