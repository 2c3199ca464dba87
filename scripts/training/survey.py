from enginediag.workflow.job import job
from enginediag.workflow.cache import load_ingested
from enginediag.evaluate.survey import survey

with job(snakemake) as output:
    survey(snakemake.params.project, load_ingested(snakemake.params.stems, signatures=True)).save(output)
