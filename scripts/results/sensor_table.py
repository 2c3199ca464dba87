from enginediag.workflow.job import job
from enginediag.io.json_files import read_json
from enginediag.io.tables import write_csv
from enginediag.evaluate.tables import sensor_rows

with job(snakemake) as output:
    write_csv(output, sensor_rows([read_json(file) for file in snakemake.input.scores]))
