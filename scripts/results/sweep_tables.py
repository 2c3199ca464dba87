from enginediag.evaluate.feature_tables import write_sweep_tables
from enginediag.evaluate.fitting import Choices
from enginediag.evaluate.survey import Survey
from enginediag.workflow.cache import tables
from enginediag.workflow.job import job

with job(snakemake) as output:
    member = snakemake.params.member
    folds = Survey.load(snakemake.input.survey).folds(member.features, member.config)
    write_sweep_tables(
        output, member, folds, Choices.load(*snakemake.input.choices), tables(snakemake.params.tables)
    )
