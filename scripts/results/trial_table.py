from enginediag.evaluate.giveaways import load_giveaways
from enginediag.evaluate.tables import EMPTY_COLUMNS, trial_row
from enginediag.io.json_files import read_json
from enginediag.io.tables import write_csv
from enginediag.workflow.job import job

with job(snakemake) as output:
    scores = map(read_json, snakemake.input.scores)
    confounds = load_giveaways(snakemake.input.giveaways)
    rows = [
        trial_row(trial, [next(scores) for _ in range(trial.repeats)], confounds)
        for trial in snakemake.params.trials
    ]
    write_csv(output, rows, None if rows else EMPTY_COLUMNS)
