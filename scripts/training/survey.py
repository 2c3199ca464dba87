from enginediag.evaluate.survey import survey
from enginediag.workflow.cache import load_ingested
from enginediag.workflow.job import job

with job(snakemake) as output:
    survey(snakemake.params.project, load_ingested(snakemake.params.stems, signatures=True)).save(output)
