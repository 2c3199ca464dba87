"""Puts the final fits, the detectors and the held-out scores together as a model."""

from collections.abc import Iterable, Sequence

from enginediag.errors import InputError
from enginediag.evaluate.detection import Detection
from enginediag.evaluate.fitting import Fit
from enginediag.evaluate.folds import FINAL
from enginediag.evaluate.leaks.memory import remember
from enginediag.evaluate.scores import Score, score_detector
from enginediag.evaluate.survey import Ingested, Survey
from enginediag.evaluate.trials import Trial
from enginediag.evaluate.weighing import Says, says_in
from enginediag.models.calibration import TYPICAL_NOVELTY
from enginediag.pipeline.trained import Say, Trained, TrainedSensor
from enginediag.settings.subset import pick
from enginediag.wording import share


def assemble(
    trial: Trial,
    survey: Survey,
    ingested: Iterable[Ingested],
    detections: Sequence[Detection],
    fits: Sequence[Fit],
    says: Says,
    score: Score | None,
    robustness: Score | None,
) -> Trained:
    """`fits` has each member's final fit. A detector alone has no fits and no scores."""
    config, novelty = trial.config, score_detector(survey, trial.config, detections)
    notes = [notes for own in ingested for _, notes in own]
    card = {
        "pipeline": trial.pipeline,
        "states": sorted({row.label for row in survey.rows}),
        "healthy": (score or novelty)["healthy"],
        "simulated": survey.simulated,
        "flag_unknown": config.flag_unknown,
        "settings": pick(config, ["machine", "speed"]),
        "nominal_rpm": survey.nominal_rpm,
        "most_clipped": max(own["quality"]["clipped_share"] for own in notes),
        "validation": "Trained on simulated data. " * survey.simulated
        + _validation(score, robustness, novelty),
        "missed_fault_rate": (score or novelty)["missed_fault_rate"],
        "false_alarm_rate": (score or novelty)["false_alarm_rate"],
        "novelty": {
            "window_s": config.spectrum.window_s,
            "typical": TYPICAL_NOVELTY,
            "held_out_scores": sorted(row["novelty"] for row in novelty["rows"]),
        },
    }
    if robustness:
        card["calibration"] = robustness["calibration"]
    sensors = {}
    for sensor, detection in zip(survey.mountings, detections, strict=True):
        say = says_in(says, FINAL, list(survey.mountings))[sensor]
        own = [
            fit.pipeline for member, fit in zip(trial.members, fits, strict=False) if member.sensor == sensor
        ]
        parts = {place: pipeline for place, pipeline in enumerate(own) if pipeline}
        if parts or not score:
            say = Say(say.weight, [say.parts[place] for place in parts])
            sensors[sensor] = TrainedSensor(
                survey.mountings[sensor], detection.detectors[FINAL], say, [*parts.values()]
            )
    if not sensors:
        raise InputError(
            f"{trial.pipeline} needs a speed, and none was found for some state. Give its `rpm`."
        )
    return Trained(card, sensors, remember(notes))


def _validation(score: Score | None, robustness: Score | None, novelty: Score) -> str:
    if score:
        text = (
            f"{share(score['accuracy'])} of held-out windows were right under the '{score['split']}' split "
            f"(95% interval {share(score['ci_low'])} to {share(score['ci_high'])}, chance "
            f"{share(score['chance'])})."
        )
        if robustness and len(robustness["rows"]) > 1:
            text += f" With noise and other disturbances, {share(robustness['rows'][-1]['accuracy'])} were."
        text += f" Untested states: {', '.join(score['untested'])}." if score["untested"] else ""
    else:
        text = (
            f"{share(novelty['false_alarm_rate'])} of {len(novelty['rows'])} held-out recordings or blocks "
            f"were false alarms under the '{novelty['split']}' split."
        )
    optimistic = (score or novelty)["optimistic"]
    return text + (" Optimistic: this model was never tested on a separate take." if optimistic else "")
