from enginediag.evaluate.tables import sensor_rows
from enginediag.io.json_files import read_json
from enginediag.io.tables import write_csv
from enginediag.workflow.job import job

with job(snakemake) as output:
    write_csv(output, sensor_rows([read_json(file) for file in snakemake.input.scores]))
