from pathlib import Path

from enginediag.workflow.job import running
from enginediag.workflow.publishing import publish

with running(snakemake):
    publish(Path(snakemake.input.source), snakemake.wildcards.result)
