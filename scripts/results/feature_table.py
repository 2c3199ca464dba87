from enginediag.evaluate.feature_tables import write_feature_table
from enginediag.evaluate.fitting import Choices
from enginediag.evaluate.survey import Survey
from enginediag.workflow.cache import tables
from enginediag.workflow.job import job

with job(snakemake) as output:
    parts = list(zip(snakemake.params.parts, map(tables, snakemake.params.tables), strict=True))
    surveyed, choices = Survey.load(snakemake.input.survey), Choices.load(*snakemake.input.choices)
    write_feature_table(output, snakemake.params.name, surveyed, choices, parts)
