from enginediag.simulate import write_export
from enginediag.workflow.job import job

with job(snakemake) as output:
    write_export(output, **snakemake.params.arguments)
