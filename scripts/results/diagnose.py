from enginediag.workflow.job import job
from enginediag.workflow.job import with_progress
from enginediag.io.json_files import write_json
from enginediag.model import load_model
from enginediag.diagnose.rows import verdict_or_error

with job(snakemake) as output:
    model = load_model(snakemake.input.model)
    output.mkdir()
    for key, entry in with_progress(snakemake.params.entries.items(), "recordings"):
        write_json(output / f"{key}.json", verdict_or_error(model, entry))
