"""Runs whichever job the rule was handed."""

from enginediag.workflow.runner import run

run(snakemake.params.call, snakemake.log[0], snakemake.threads)  # noqa: F821
