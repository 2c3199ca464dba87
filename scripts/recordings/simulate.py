from enginediag.workflow.job import job
from enginediag.simulate import write_export

with job(snakemake) as output:
    write_export(output, **snakemake.params.arguments)
