"""From a detector's findings and a classifier's probabilities to a verdict, held out or real."""

from dataclasses import dataclass, replace

import numpy as np

from enginediag.arrays import Floats, Indices, Mask
from enginediag.diagnose.findings import Findings
from enginediag.diagnose.segments import shortest_run
from enginediag.diagnose.stretches import suspect_windows
from enginediag.grouping import runs
from enginediag.models.calibration import Cues, logit

UNKNOWN = "unknown"
_PLAUSIBLE = 0.2


@dataclass(frozen=True)
class Votes:
    """A classifier's probabilities, for the windows that it could classify."""

    centres_s: Floats
    probabilities: Floats

    @classmethod
    def of(cls, numbers: Indices, window_s: float, probabilities: Floats) -> "Votes":
        classified = ~np.isnan(probabilities[:, 0])
        return cls((numbers[classified] + 0.5) * window_s, probabilities[classified])

    def within(self, kept: Mask) -> "Votes":
        return Votes(self.centres_s[kept], self.probabilities[kept]) if kept.any() else self


@dataclass(frozen=True)
class Decision:
    nearest: int  # the classifier's state
    is_known: bool  # it lies within that state's limit, and is not split
    novelty: float
    probabilities: Floats  # all 0 where no window could be classified
    cues: Cues
    places: slice  # of the findings' windows, those that it rests on
    faults: tuple["Decision", ...] = ()  # the stretches that stand out from a healthy rest
    rest: int | None = None  # the state of that rest

    def is_split(self, healthy: Mask) -> bool:
        """Whether healthy leads only because the faults, likelier together, share their votes."""
        return bool(healthy[self.nearest] and self.probabilities[~healthy].sum() > 0.5)

    def diagnosis(self, states: list[str], flag_unknown: bool) -> str:
        is_named = self.is_known or (not flag_unknown and len(states) > 1)
        return states[self.nearest] if is_named and self.probabilities.any() else UNKNOWN


def decide(findings: Findings, votes: Votes, healthy: Mask) -> Decision:
    """Without a classifier, every vote is 1 for the only state."""
    numbers = (votes.centres_s // findings.window_s).astype(np.int64)
    votes = votes.within(~np.isin(numbers, findings.left_out))
    whole = _judged(votes.probabilities, findings.of_whole, slice(None))
    if whole.is_split(healthy):
        whole = replace(whole, is_known=False)
    is_long = len(findings.numbers) >= 2 * shortest_run(findings.window_s)
    if not (is_long and healthy.any() and len(votes.centres_s)):
        return whole
    novelty = findings.of_windows[0][:, healthy].min(axis=1)
    odds = _fault_odds(findings, votes, healthy)
    suspect = suspect_windows(novelty, odds, findings.window_s)
    if healthy[whole.nearest] and whole.novelty <= 1 and not suspect.any():
        # A second that differs from the rest must earn healthy by itself.
        changed = findings.of_changed[:, healthy].min(axis=1)
        for run in runs(changed > 0):
            suspect[run] = changed[run].max() > 1 or odds[run].mean() > 0
    # A faint fault throughout has its stronger stretches too, but no healthy rest.
    if not healthy[whole.nearest] and np.sign(odds[~suspect]).sum() > 0:
        return whole
    faults = tuple(_stretch(findings, votes, healthy, run) for run in runs(suspect))
    if not faults:
        return whole
    longest = max(faults, key=lambda own: (own.is_known, own.places.stop - own.places.start))
    rest = int(np.flatnonzero(healthy)[whole.probabilities[healthy].argmax()])
    return replace(longest, faults=faults, rest=rest)


def _judged(probabilities: Floats, novelty: Floats, places: slice, state: int | None = None) -> Decision:
    mean = probabilities.sum(axis=0) / max(len(probabilities), 1)
    nearest = int(mean.argmax()) if state is None else state
    agreement = int(np.count_nonzero(probabilities.argmax(axis=1) == nearest)) / max(len(probabilities), 1)
    strict, allowed = novelty[:, nearest].tolist()
    return Decision(
        nearest, allowed <= 1, allowed, mean, Cues(float(mean[nearest]), agreement, strict), places
    )


def _fault_odds(findings: Findings, votes: Votes, healthy: Mask) -> Floats:
    """For each of the detector's windows, from the classifier's windows about its middle."""
    odds = logit(votes.probabilities[:, ~healthy].sum(axis=1))
    times_s = (findings.numbers[:, None] + [0.25, 0.75]) * findings.window_s
    nearest = np.searchsorted((votes.centres_s[1:] + votes.centres_s[:-1]) / 2, times_s)
    return odds[nearest].mean(axis=1)


def _stretch(findings: Findings, votes: Votes, healthy: Mask, run: slice) -> Decision:
    # The fault may begin and end inside the outer windows.
    core = slice(run.start + 1, run.stop - 1) if run.stop - run.start > 2 else run
    start_s, end_s = (findings.numbers[[core.start, core.stop - 1]] + [0, 1]) * findings.window_s
    own = votes.within((votes.centres_s >= start_s) & (votes.centres_s <= end_s))
    novelty = np.quantile(findings.of_windows[:, core], 0.5, axis=1, method="lower")
    # Features that span many cycles blur a short stretch, so a fault that fits it beats one that does not.
    mean = own.probabilities.mean(axis=0)
    fitting = mean * (~healthy & (novelty[0] <= 1) & (mean >= _PLAUSIBLE))
    found = _judged(own.probabilities, novelty, run, int(fitting.argmax()) if fitting.any() else None)
    if healthy[found.nearest]:
        worst = np.maximum(findings.of_windows[0], findings.of_changed)[run, found.nearest].max()
        return replace(found, is_known=False, novelty=float(worst))
    return found
