from enginediag.evaluate.survey import Survey
from enginediag.evaluate.weighing import weigh
from enginediag.io.json_files import write_json
from enginediag.workflow.cache import tables
from enginediag.workflow.job import job

with job(snakemake) as output:
    trial, by_sensor = snakemake.params.trial, {}
    for member, stems in zip(trial.members, snakemake.params.tables, strict=True):
        by_sensor.setdefault(member.sensor, []).append(tables(stems))
    folds = Survey.load(snakemake.input.survey).folds(trial.members[0].features, trial.config)
    write_json(output, weigh(folds, by_sensor))
