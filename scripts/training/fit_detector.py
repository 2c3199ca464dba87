from enginediag.evaluate.detection import fit_detector
from enginediag.evaluate.survey import Survey
from enginediag.workflow.cache import tables
from enginediag.workflow.job import job

with job(snakemake) as output:
    member, surveyed = snakemake.params.member, Survey.load(snakemake.input.survey)
    folds, mounting = surveyed.folds(member.features, member.config), surveyed.mountings[member.sensor]
    fit_detector(folds, tables(snakemake.params.tables), mounting.sample_rate).save(output)
