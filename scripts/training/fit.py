from enginediag.workflow.job import job
from enginediag.workflow.cache import tables
from enginediag.evaluate.survey import Survey
from enginediag.evaluate.fitting import Choices
from enginediag.evaluate.fitting import fit_member

with job(snakemake) as output:
    member = snakemake.params.member
    folds = Survey.load(snakemake.input.survey).folds(member.features, member.config)
    extracted, choices = tables(snakemake.params.tables), Choices.load(*snakemake.input.choices)
    fit_member(member, folds, snakemake.wildcards.fold, extracted, choices).save(output)
