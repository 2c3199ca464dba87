from enginediag.evaluate.fitting import Fit, fit_head
from enginediag.evaluate.survey import Survey
from enginediag.workflow.job import job

with job(snakemake) as output:
    member = snakemake.params.member
    folds = Survey.load(snakemake.input.survey).folds(member.features, member.config)
    fit_head(member, folds, snakemake.wildcards.fold, Fit.load(snakemake.input.network)).save(output)
