from enginediag.diagnose.rows import VERDICT_COLUMNS, verdict_row
from enginediag.io.json_files import read_json
from enginediag.io.tables import write_csv
from enginediag.workflow.job import job

with job(snakemake) as output:
    write_csv(
        output, [verdict_row(read_json(f"{stem}.json")) for stem in snakemake.params.stems], VERDICT_COLUMNS
    )
