from enginediag.features import steps
from enginediag.features.recipe import Recipe
from enginediag.workflow.cache import load_table, save_table
from enginediag.workflow.job import job, with_progress

with job(snakemake) as output:
    recipe = Recipe.of(snakemake.wildcards.features, snakemake.params.settings, snakemake.params.choice)
    output.mkdir()
    for key, stored in with_progress(snakemake.params.takes.items(), "recordings"):
        take, (sensor,) = stored.load(), stored.signals
        swept = load_table(snakemake.params.sweeps[key]) if snakemake.params.sweeps else None
        count = len(recipe.cut(take, sensor).numbers)
        save_table(output / key, with_progress(steps.extract(recipe, take, sensor, swept), "batches"), count)
