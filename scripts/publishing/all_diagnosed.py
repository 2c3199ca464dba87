from pathlib import Path

from enginediag.errors import InputError
from enginediag.io.tables import read_csv
from enginediag.workflow.job import job

with job(snakemake) as output:
    if errors := dict.fromkeys(
        row["error"] for row in read_csv(Path(snakemake.input.diagnoses)) if row["error"]
    ):
        raise InputError("\n".join([*errors, "All other results are complete."]))
    output.touch()
