from enginediag.features import steps
from enginediag.features.recipe import Recipe
from enginediag.workflow.cache import save_table
from enginediag.workflow.job import job, with_progress

with job(snakemake) as output:
    config = snakemake.params.settings
    recipe = Recipe.of(snakemake.wildcards.features, config, snakemake.params.choice)
    output.mkdir()
    for key, stored in with_progress(snakemake.params.takes.items(), "recordings"):
        take, (sensor,) = stored.load(), stored.signals
        table = steps.extract_copies(recipe, take, sensor, snakemake.wildcards.purpose, config.seed)
        save_table(output / key, [table], len(table["number"]))
