from enginediag.evaluate.fitting import Choices, fit_member
from enginediag.evaluate.survey import Survey
from enginediag.workflow.cache import tables
from enginediag.workflow.job import job

with job(snakemake) as output:
    member = snakemake.params.member
    folds = Survey.load(snakemake.input.survey).folds(member.features, member.config)
    extracted, choices = tables(snakemake.params.tables), Choices.load(*snakemake.input.choices)
    fit_member(member, folds, snakemake.wildcards.fold, extracted, choices).save(output)
