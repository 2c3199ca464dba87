from enginediag.evaluate.robustness import robustness_rows
from enginediag.io.json_files import read_json
from enginediag.io.tables import write_csv
from enginediag.workflow.job import job

with job(snakemake) as output:
    write_csv(output, [row for file in snakemake.input.tests for row in robustness_rows(read_json(file))])
