"""Verdicts as lines, and their tally as a summary and an exit status."""

import sys
from collections import Counter
from typing import Any

from enginediag.wording import counted, share

BAD_FILE, FAULT = 1, 3


def verdict_line(verdict: dict[str, Any]) -> str:
    figures = [
        f"confidence {share(verdict['confidence'])}",
        f"{share(verdict['agreement'])} of windows agree",
        f"novelty {verdict['novelty']:.2f}",
        *([f"{verdict['rpm']:.0f} rpm"] if verdict["rpm"] else []),
    ]
    return f"{verdict['recording']}: {verdict['diagnosis']} ({', '.join(figures)})"


def verdict_details(verdict: dict[str, Any]) -> list[str]:
    from enginediag.diagnose.verdict import segment_text

    lines = []
    if verdict["diagnosis"] != verdict["nearest_state"]:
        lines.append(f"Nearest state: {verdict['nearest_state']}.")
    if len(verdict["segments"]) > 1:
        lines.append(f"Over time: {segment_text(verdict['segments'])}.")
    return [*lines, *verdict["evidence"], *verdict["warnings"]]


class Tally:
    """Prints each verdict as it comes. With `quiet`, only the errors."""

    def __init__(self, quiet: bool = False, in_detail: bool = False) -> None:
        self._quiet, self._in_detail = quiet, in_detail
        self.healthy, self.bad, self.faults = 0, 0, Counter[str]()

    def add(self, verdict: dict[str, Any]) -> None:
        if "error" in verdict:
            self.bad += 1
            print(f"Error: {verdict['error']}", file=sys.stderr)
            return
        if verdict["healthy"]:
            self.healthy += 1
        else:
            self.faults[verdict["diagnosis"]] += 1
        if self._in_detail:
            text = "\n  ".join([verdict_line(verdict), *verdict_details(verdict)])
        else:
            text = " ".join([verdict_line(verdict), *verdict["warnings"]])
        if not self._quiet:
            print(text, flush=True)

    def summary(self, thing: str) -> str:
        total = self.healthy + self.faults.total() + self.bad
        faults = ", ".join(f"{count} {state}" for state, count in self.faults.most_common())
        counts = [
            f"{self.healthy} healthy",
            f"{self.faults.total()} not healthy" + f" ({faults})" * bool(faults),
        ]
        counts += [f"{self.bad} unusable"] * bool(self.bad)
        return f"{counted(total, thing)}: {', '.join(counts)}."

    def status(self, fail_on_fault: bool) -> int:
        """The exit status. A fault outranks a bad file, so that a script does not just measure again."""
        return FAULT if fail_on_fault and self.faults else BAD_FILE if self.bad else 0
