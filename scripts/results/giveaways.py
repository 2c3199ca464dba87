from enginediag.evaluate.giveaways import giveaways
from enginediag.evaluate.survey import Survey
from enginediag.io.json_files import write_json
from enginediag.workflow.cache import load_ingested
from enginediag.workflow.job import job

with job(snakemake) as output:
    surveyed, ingested = Survey.load(snakemake.input.survey), load_ingested(snakemake.params.stems)
    write_json(output, giveaways(snakemake.params.project, surveyed, ingested))
