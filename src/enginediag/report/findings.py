"""The report's answer, and the reasons to doubt it, in plain words."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from enginediag.evaluate.scores import lead_p_value
from enginediag.report.coverage import Caution
from enginediag.wording import listed, split_text

Score = dict[str, Any]
SIGNIFICANT = 0.05
MOST_CONFUSIONS = 3
WIDE_INTERVAL = 0.3
MANY_FALSE_ALARMS = 0.15
CLIPPED_SHARE = 0.001


@dataclass(frozen=True)
class Answer:
    headline: str
    supported: bool
    sentences: list[str]


def ranked(scores: list[Score]) -> list[Score]:
    """Best first. Of equals, the smaller model leads: unlike times, its size is the same on every run."""
    return sorted(scores, key=lambda score: (-score["accuracy"], score["parameters"] or 0))


def _baseline(score: Score) -> float:
    return max(score["chance"], score["majority"])


def _held_out(score: Score) -> str:
    return f"{score['held_out_takes']} {'blocks' if score['split'] == 'time' else 'takes'}"


def _confusions(score: Score) -> str:
    counts, states = np.array(score["confusion"]), score["states"]
    shares = counts / counts.sum(axis=1, keepdims=True).clip(1)
    np.fill_diagonal(shares, 0)
    pairs = sorted(map(tuple, np.argwhere(shares)), key=lambda pair: -shares[pair])
    if not pairs:
        return "It confused no states."
    worst = [
        f"'{states[true]}' for '{states[said]}' ({shares[true, said]:.1%} of its windows)"
        for true, said in pairs[:MOST_CONFUSIONS]
    ]
    return f"It most often mistakes {'; '.join(worst)}."


def _lead(best: Score, second: Score) -> str:
    gap = 100 * (best["accuracy"] - second["accuracy"])
    if not gap:
        return f"It ties with {second['pipeline']}, so this data cannot tell them apart."
    p = lead_p_value(best["take_accuracy"], second["take_accuracy"])
    return (
        f"Its lead of {gap:.1f} points over {second['pipeline']} "
        f"{'is more than noise' if p < SIGNIFICANT else 'could be noise'} "
        f"({'p < 0.001' if p < 0.001 else f'p = {p:.2g}'}, paired sign-flip test on {_held_out(best)})."
    )


def false_alarm_text(novelty: dict[str, Any]) -> str:
    alarms = sum(row["unknown"] for row in novelty["rows"])
    return (
        f"{alarms} of {len(novelty['rows'])} tests on held-out recordings of known states were false alarms "
        f"({novelty['false_alarm_rate']:.0%}) under the "
        f"{split_text(novelty['split'], novelty['optimistic'])}."
    )


def answer(scores: list[Score], novelty: dict[str, Any], states: list[str]) -> Answer:
    if not scores:
        purpose = (
            "With one labelled state there is nothing to classify. The model in models/spectrum/novelty "
            f"calls a recording {listed(states)} or 'unknown', and names the bands that changed most."
        )
        untested = "How many faults it catches is not measured, because no fault was recorded."
        supported = novelty["false_alarm_rate"] <= MANY_FALSE_ALARMS and not novelty["optimistic"]
        return Answer("Use the novelty detector", supported, [purpose, false_alarm_text(novelty), untested])
    best, *others = ranked(scores)
    beats_guessing = best["ci_low"] > _baseline(best)
    sentences = [
        f"{best['pipeline']} got {best['accuracy']:.1%} of held-out windows right under the "
        f"{split_text(best['split'], best['optimistic'])}. The 95% interval is {best['ci_low']:.0%} to "
        f"{best['ci_high']:.0%}, from {_held_out(best)}, and chance is "
        f"{best['chance']:.0%}.",
        _confusions(best),
        *([_lead(best, others[0])] if others else []),
    ]
    if not beats_guessing:
        return Answer("No pipeline is shown to beat guessing", False, sentences)
    headline = f"Use {best['pipeline']}" + ", but test it on separate takes first" * best["optimistic"]
    return Answer(headline, not best["optimistic"], sentences)


def score_cautions(scores: list[Score]) -> list[Caution]:
    if not scores:
        return []
    best, cautions = ranked(scores)[0], []
    near_chance = [score["pipeline"] for score in scores if score["ci_low"] <= score["chance"]]
    if near_chance:
        cautions.append(
            Caution(
                f"Near chance: {listed(near_chance)}. The 95% interval reaches down to the "
                f"{best['chance']:.0%} of a blind guess, so do not rely on such a pipeline.",
                "Record more takes of each state, with the sensor in one place and near the faults."
                * (best["pipeline"] in near_chance),
            )
        )
    near_majority = [
        score["pipeline"] for score in scores if score["chance"] < score["ci_low"] <= _baseline(score)
    ]
    if near_majority:
        cautions.append(
            Caution(
                f"Near the majority share: {listed(near_majority)}. Always naming the commonest state "
                f"would score {best['majority']:.0%}, which the 95% interval does not rule out.",
                "Record more of the rarer states.",
            )
        )
    if best["untested"]:
        cautions.append(
            Caution(
                f"Trained on but never tested: {listed(best['untested'])}. The split cannot hold them out.",
                f"Record {listed(best['untested'])} again, separately.",
            )
        )
    if best["ci_high"] - best["ci_low"] > WIDE_INTERVAL:
        cautions.append(
            Caution(
                f"Only {_held_out(best)} were held out, so the interval is wide.",
                "Prefer more takes to longer ones: only their number narrows the interval.",
            )
        )
    return cautions


def split_cautions(scores: list[Score], novelty: dict[str, Any]) -> list[Caution]:
    cautions = []
    if any(tested["optimistic"] for tested in scores or [novelty]):
        cautions.append(
            Caution(
                f"The '{(scores or [novelty])[0]['split']}' split is optimistic: it tests on windows of "
                "recordings that were also trained on. Expect less on a new recording.",
                "Record a second take of each state, and set evaluation.split to 'auto'.",
            )
        )
    if novelty["false_alarm_rate"] > MANY_FALSE_ALARMS:
        cautions.append(
            Caution(
                f"{novelty['false_alarm_rate']:.0%} of held-out recordings of known states came out "
                "'unknown', so expect false alarms.",
                "Record the known states over the whole range of conditions in which the model will be used.",
            )
        )
    return cautions


def quality_cautions(quality: list[dict[str, str]]) -> list[Caution]:
    cautions = []
    if clipped := [row["recording"] for row in quality if float(row["clipped_share"]) > CLIPPED_SHARE]:
        cautions.append(
            Caution(
                f"Clipped in over {CLIPPED_SHARE:.1%} of samples: {listed(clipped)}. A model may learn the "
                "clipping and not the state.",
                "Record the clipped takes again with less gain.",
            )
        )
    if silent := sum(int(row["silent_windows"]) for row in quality):
        cautions.append(Caution(f"Windows of digital silence were left out: {silent} in all."))
    return cautions
