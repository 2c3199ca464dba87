from dataclasses import replace
from pathlib import Path

import numpy as np

from enginediag.evaluate.detection import Detection
from enginediag.evaluate.fitting import HeldOut
from enginediag.evaluate.scores import score_trial
from enginediag.evaluate.survey import Survey
from enginediag.evaluate.weighing import load_says
from enginediag.features.table import write_table
from enginediag.io.json_files import write_json
from enginediag.workflow.folders import drafting
from enginediag.workflow.job import job

with job(snakemake) as output:
    trial, surveyed = snakemake.params.trial, Survey.load(snakemake.input.survey)
    held_out = [HeldOut.load(folder) for folder in snakemake.input.fits]
    for place, file in enumerate(snakemake.input.noisy):
        noisy = np.load(file)[trial.config.study.snr_db.index(trial.snr_db)]
        held_out[place] = replace(held_out[place], probabilities=noisy)
    folds = len(held_out) // len(trial.members)
    by_member = [held_out[first : first + folds] for first in range(0, len(held_out), folds)]
    detections = [Detection.load(folder) for folder in snakemake.input.detectors]
    score, predictions = score_trial(
        trial, surveyed, by_member, load_says(*snakemake.input.weights), detections
    )
    with drafting(Path(snakemake.output.predictions)) as draft:
        described = {name: score[name] for name in ("pipeline", "simulated", "split", "optimistic")}
        write_table(draft, [predictions.columns()], described)
    write_json(output, score)
