from enginediag.evaluate.fitting import choose
from enginediag.evaluate.survey import Survey
from enginediag.workflow.cache import tables
from enginediag.workflow.job import job

with job(snakemake) as output:
    member = snakemake.params.member
    folds = Survey.load(snakemake.input.survey).folds(member.features, member.config)
    choose(member.features, member.config, folds, tables(snakemake.params.tables)).save(output)
