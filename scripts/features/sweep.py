from enginediag.features import steps
from enginediag.features.recipe import Recipe
from enginediag.workflow.cache import save_table
from enginediag.workflow.job import job, with_progress

with job(snakemake) as output:
    features, settings = snakemake.wildcards.features, snakemake.params.settings
    output.mkdir()
    for key, stored in with_progress(snakemake.params.takes.items(), "recordings"):
        take, (sensor,) = stored.load(), stored.signals
        count = len(Recipe.of(features, settings).cut(take, sensor).numbers)
        save_table(
            output / key, with_progress(steps.sweep(features, settings, take, sensor), "batches"), count
        )
