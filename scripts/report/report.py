from pathlib import Path

from enginediag.evaluate.detection import Detection
from enginediag.evaluate.giveaways import load_giveaways
from enginediag.evaluate.robustness import with_robustness
from enginediag.evaluate.scores import score_detector
from enginediag.evaluate.survey import Survey
from enginediag.io.json_files import read_json
from enginediag.io.tables import read_csv
from enginediag.report.page import write_report
from enginediag.workflow.job import job

with job(snakemake) as output:
    project, surveyed = snakemake.params.project, Survey.load(snakemake.input.survey)
    detections = [Detection.load(folder) for folder in snakemake.input.detectors]
    pairs = zip(snakemake.input.scores, snakemake.input.tests, strict=False)  # a detector has no score
    write_report(
        output,
        project,
        surveyed,
        confounds=load_giveaways(snakemake.input.giveaways),
        scores=[with_robustness(read_json(score), read_json(tests)) for score, tests in pairs],
        novelty=score_detector(surveyed, project.config, detections),
        rows={name: read_csv(Path(file)) for name, file in snakemake.params.tables.items()},
        sweeps={name: Path(folder) for name, folder in snakemake.params.sweeps.items()},
        diagnosed=read_csv(Path(snakemake.input.diagnoses)),
        verdicts=(read_json(f"{stem}.json") for stem in snakemake.params.verdicts),
        figures=Path(snakemake.input.figures),
    )
