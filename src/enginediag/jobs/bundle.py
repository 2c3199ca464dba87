"""Assembles a model folder that works alone."""

import json
import shutil
from importlib.metadata import version
from pathlib import Path
from typing import Any

from enginediag.jobs.files import read_json
from enginediag.lookup import load
from enginediag.models.calibration import fit_calibration
from enginediag.models.catalog import CLASSIFIERS, CNN
from enginediag.models.model import FORMAT_VERSION, MODEL_FILE


def _validation(score: dict[str, Any] | None, novelty: dict[str, Any]) -> str:
    if score:
        text = (
            f"{score['accuracy']:.0%} of held-out windows were right under the '{score['split']}' split "
            f"(95% interval {score['ci_low']:.0%} to {score['ci_high']:.0%}, chance {score['chance']:.0%})."
        )
        text += f" Untested states: {', '.join(score['untested'])}." if score["untested"] else ""
    else:
        text = (
            f"{novelty['false_alarm_rate']:.0%} of {len(novelty['rows'])} held-out recordings or blocks were "
            f"false alarms under the '{novelty['split']}' split."
        )
    optimistic = (score or novelty)["optimistic"]
    return text + (" Optimistic: this model was never tested on a separate take." if optimistic else "")


def bundle(
    output: Path, detector: str, card: dict[str, Any], fit: str | None = None, scored: str | None = None
) -> None:
    shutil.copytree(detector, output, ignore=shutil.ignore_patterns(".*", "held_out.json"))
    novelty, score = read_json(detector, "held_out.json"), read_json(scored, "score.json") if scored else None
    card = {"format_version": FORMAT_VERSION, "enginediag": version("enginediag"), **card}
    card["validation"] = "Trained on simulated data. " * card["simulated"] + _validation(score, novelty)
    card["novelty"] = {
        "window_s": novelty["window_s"],
        "false_alarm_rate": novelty["false_alarm_rate"],
        "held_out_scores": sorted(row["novelty"] for row in novelty["rows"]),
    }
    if fit and score:
        shutil.copytree(Path(fit, "model"), output, dirs_exist_ok=True)
        if CLASSIFIERS[card["pipeline"].split("/")[1]].takes == "scalogram":
            load(CLASSIFIERS[CNN].code).load(output).export(output)
        card["calibration"] = fit_calibration(score["verdict_scores"], score["verdict_right"])
    (output / MODEL_FILE).write_text(json.dumps(card, indent=1))
