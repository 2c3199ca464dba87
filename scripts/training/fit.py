from enginediag.evaluate.fitting import Choices, fit_member
from enginediag.evaluate.survey import Survey
from enginediag.workflow.cache import load_table, tables
from enginediag.workflow.job import job

with job(snakemake) as output:
    member = snakemake.params.member
    folds = Survey.load(snakemake.input.survey).folds(member.features, member.config)
    extracted, choices = tables(snakemake.params.tables), Choices.load(*snakemake.input.choices)
    copies = {row: load_table(stem) for row, stem in snakemake.params.copies.items()}
    fit_member(member, folds, snakemake.wildcards.fold, extracted, choices, copies).save(output)
