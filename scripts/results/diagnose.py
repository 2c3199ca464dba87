from enginediag.diagnose.rows import verdict_or_error
from enginediag.io.json_files import write_json
from enginediag.model import load_model
from enginediag.workflow.job import job, with_progress

with job(snakemake) as output:
    model = load_model(snakemake.input.model)
    output.mkdir()
    for key, entry in with_progress(snakemake.params.entries.items(), "recordings"):
        write_json(output / f"{key}.json", verdict_or_error(model, entry))
