from enginediag.evaluate.detection import Detection
from enginediag.evaluate.scores import score_detector
from enginediag.evaluate.survey import Survey
from enginediag.io.tables import write_csv
from enginediag.workflow.job import job

with job(snakemake) as output:
    detections = [Detection.load(folder) for folder in snakemake.input.detectors]
    score = score_detector(Survey.load(snakemake.input.survey), snakemake.params.settings, detections)
    write_csv(output, [row | {"split": score["split"]} for row in score["rows"]])
