from enginediag.evaluate.detection import fit_detector
from enginediag.evaluate.survey import Survey
from enginediag.workflow.cache import load_table, tables
from enginediag.workflow.job import job

with job(snakemake) as output:
    copies = {row: load_table(stem) for row, stem in snakemake.params.copies.items()}
    surveyed = Survey.load(snakemake.input.survey)
    fit_detector(snakemake.params.member, surveyed, tables(snakemake.params.tables), copies).save(output)
