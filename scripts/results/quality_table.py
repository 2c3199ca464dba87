from enginediag.evaluate.tables import quality_rows
from enginediag.io.tables import write_csv
from enginediag.workflow.cache import load_ingested
from enginediag.workflow.job import job

with job(snakemake) as output:
    write_csv(output, quality_rows(snakemake.params.project, load_ingested(snakemake.params.stems)))
