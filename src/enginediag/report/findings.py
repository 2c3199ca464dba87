"""The report's answer, and the reasons to doubt it, in plain words."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from enginediag.evaluate.leaks.confounds import Confound
from enginediag.evaluate.scores import Score
from enginediag.evaluate.statistics import SIGNIFICANT, lead
from enginediag.io.quality import CLIPPED_SHARE
from enginediag.models.catalog import DETECTOR_ONLY, STURDY, member_classifier
from enginediag.report.coverage import Caution
from enginediag.wording import listed, rate_text, share, split_text

MOST_CONFUSIONS = 3
WIDE_INTERVAL = 0.3
MOST_LUCK = 0.15  # two takes of each of two states have a third, and three of each a tenth
FRAGILE = 0.15
MANY_FALSE_ALARMS = 0.15


@dataclass(frozen=True)
class Answer:
    headline: str
    supported: bool
    sentences: list[str]


def ranked(scores: list[Score]) -> list[Score]:
    """Best first, by the mean of the clean and the disturbed accuracy, among those that beat guessing.

    Of equals, one that was trained to withstand disturbances leads, and then the smaller model: unlike
    times, its size is the same on every run.
    """
    return sorted(
        scores,
        key=lambda score: (
            score["ci_low"] <= baseline(score),
            -score["accuracy"] - score["disturbed"]["accuracy"],
            member_classifier(score["pipeline"]) != STURDY,
            score["parameters"] or 0,
        ),
    )


def best_model(scores: list[Score], confounds: Sequence[Confound]) -> tuple[str, str]:
    """The pipeline that models/best holds, and what its validation must say first."""
    if not scores:
        return DETECTOR_ONLY, ""
    found, reasons = answer(scores, {}, [], confounds), "".join(f"{one.sentence} " for one in confounds)
    reason = found.headline.removeprefix("No recommendation: ")
    caveat = f"Not recommended: {reason[0].lower()}{reason[1:]}. {reasons}"
    return ranked(scores)[0]["pipeline"], "" if found.supported else caveat


def baseline(score: Score) -> float:
    return max(score["chance"], score["majority"])


def _held_out(score: Score) -> str:
    takes = f"{score['held_out_takes']} {'blocks' if score['split'] == 'time' else 'takes'}"
    by_column = score["held_out_units"] < score["held_out_takes"]
    return f"{takes} in {score['held_out_units']} values of '{score['split']}'" if by_column else takes


def _confusions(score: Score) -> str:
    counts, states = np.array(score["confusion"]), score["states"]
    shares = counts / counts.sum(axis=1, keepdims=True).clip(1)
    np.fill_diagonal(shares, 0)
    pairs = sorted(map(tuple, np.argwhere(shares)), key=lambda pair: -shares[pair])
    if not pairs:
        return "It confused no states."
    worst = [
        f"'{states[true]}' for '{states[said]}' ({share(shares[true, said], 1)} of its windows)"
        for true, said in pairs[:MOST_CONFUSIONS]
    ]
    return f"It most often mistakes {'; '.join(worst)}."


def _lead(best: Score, second: Score) -> str:
    gap = 100 * (best["accuracy"] - second["accuracy"])
    if gap <= 0:
        clean = (
            f"It trails {second['pipeline']} by {-gap:.1f} points"
            if gap
            else f"It ties with {second['pipeline']}"
        )
        own, other = (score["disturbed"]["accuracy"] for score in (best, second))
        if own == other:
            return f"{clean}, so this data cannot tell them apart."
        return (
            f"{clean} on clean takes, but gets {share(own, 1)} against {share(other, 1)} on disturbed ones."
        )
    first, rival = (
        {name: np.array(values) for name, values in own["takes"].items()} for own in (best, second)
    )
    _, rows, other_rows = np.intersect1d(first["id"], rival["id"], return_indices=True)
    p = lead(first["accuracy"][rows], rival["accuracy"][other_rows], first["unit"][rows])
    subject = f"Its lead of {gap:.1f} points over {second['pipeline']}"
    if p is None:
        return f"{subject} cannot be tested: the design is too small, with {_held_out(best)}."
    return (
        f"{subject} {'is more than noise' if p < SIGNIFICANT else 'could be noise'} "
        f"({'p < 0.001' if p < 0.001 else f'p = {p:.2g}'}, paired over {_held_out(best)})."
    )


def unknown_text(novelty: Score) -> str:
    return (
        f"{sum(row['unknown'] for row in novelty['rows'])} of {len(novelty['rows'])} tests on held-out "
        f"recordings of known states ({share(novelty['unknown_rate'])}) were above it, under the "
        f"{split_text(novelty['split'], novelty['optimistic'])}."
    )


def _verdicts(score: Score) -> str:
    details = score["details"]
    unknown = f"Verdicts of 'unknown': {rate_text(details['unknown_rate'])}."
    if not score["healthy"]:
        return f"Set `healthy` in config.yaml to count missed faults and false alarms. {unknown}"
    sentences = {
        "missed_fault_rate": "Faulty recordings called healthy (missed faults): {}.",
        "false_alarm_rate": "Healthy ones called anything else (false alarms): {}.",
    }
    return " ".join(
        [
            *(text.format(rate_text(details[name])) for name, text in sentences.items() if name in details),
            unknown,
        ]
    )


def answer(
    scores: list[Score], novelty: Score, states: list[str], confounds: Sequence[Confound] = ()
) -> Answer:
    if not scores:
        purpose = (
            "With one labelled state there is nothing to classify. The model in models/best "
            f"calls a recording {listed(states)} or 'unknown', and says what differs from the training takes."
        )
        alarms = (
            f"False alarms on held-out recordings: {rate_text(novelty['details']['false_alarm_rate'])}, "
            f"under the {split_text(novelty['split'], novelty['optimistic'])}."
        )
        untested = "How many faults it catches is not measured, because no fault was recorded."
        supported = novelty["false_alarm_rate"] <= MANY_FALSE_ALARMS and not novelty["optimistic"]
        return Answer("Use the novelty detector", supported, [purpose, alarms, untested])
    best, *others = ranked(scores)
    if confounds:
        caveat = (
            "A model can learn that in place of the fault, so the scores below show nothing about the fault."
        )
        sentences = [
            *(one.sentence for one in confounds),
            caveat,
            *dict.fromkeys(one.remedy for one in confounds),
        ]
        return Answer(
            "No recommendation: something other than the fault gives the labels away", False, sentences
        )
    sentences = [
        f"{best['pipeline']} got {share(best['accuracy'], 1)} of held-out windows right, every take weighing "
        f"alike, under the {split_text(best['split'], best['optimistic'])}. The 95% interval is "
        f"{share(best['ci_low'])} to {share(best['ci_high'])}, from {_held_out(best)}, and chance is "
        f"{share(best['chance'])}.",
        _verdicts(best),
        _confusions(best),
        *([_lead(best, others[0])] if others else []),
        f"With noise, another machine nearby, another sensor response, an echo or half the gain, it got "
        f"{share(best['disturbed']['accuracy'], 1)} of windows and "
        f"{share(best['disturbed']['verdict_accuracy'], 1)} of whole verdicts right.",
    ]
    if best["ci_low"] <= baseline(best):
        return Answer("No pipeline is shown to beat guessing", False, sentences)
    if best["optimistic"]:
        reason = f"The '{best['split']}' split put parts of one take on both sides."
        return Answer(
            "No recommendation: no pipeline was tested on a separate take", False, [reason, *sentences]
        )
    if best["luck"] > SIGNIFICANT:
        reason = (
            f"With so few takes, labels dealt at random would score as well about one time in "
            f"{1 / best['luck']:.0f}. Record four or more takes of each state."
        )
        if best["luck"] > MOST_LUCK:
            return Answer("No recommendation: too few takes to rule out luck", False, [reason, *sentences])
        return Answer(f"Use {best['pipeline']}, but confirm it on more takes", True, [reason, *sentences])
    if (best["false_alarm_rate"] or 0) > MANY_FALSE_ALARMS:
        sentences.insert(0, "Expect false alarms, until you have recorded more healthy takes.")
    return Answer(f"Use {best['pipeline']}", True, sentences)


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
        score["pipeline"] for score in scores if score["chance"] < score["ci_low"] <= baseline(score)
    ]
    if near_majority:
        cautions.append(
            Caution(
                f"Near the majority share: {listed(near_majority)}. Always naming the commonest state "
                f"would score {share(best['majority'])}, which the 95% interval does not rule out.",
                "Record more of the rarer states.",
            )
        )
    if best["disturbed"]["accuracy"] < best["accuracy"] - FRAGILE:
        cautions.append(
            Caution(
                f"Small disturbances cost {best['pipeline']} "
                f"{100 * (best['accuracy'] - best['disturbed']['accuracy']):.0f} points.",
                "Keep the sensor, its place and the room as in training, or record on several days.",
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


def split_cautions(scores: list[Score], novelty: Score) -> list[Caution]:
    cautions = []
    if any(tested["optimistic"] for tested in scores or [novelty]):
        cautions.append(
            Caution(
                f"The '{(scores or [novelty])[0]['split']}' split is optimistic: it tests on windows of "
                "recordings that were also trained on. Expect less on a new recording.",
                "Record a second take of each state, and set evaluation.split to 'auto'.",
            )
        )
    if novelty["unknown_rate"] > MANY_FALSE_ALARMS:
        cautions.append(
            Caution(
                f"{share(novelty['unknown_rate'])} of held-out recordings of known states came out "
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
