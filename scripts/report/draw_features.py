from enginediag.evaluate.feature_tables import final_recipe
from enginediag.evaluate.fitting import Choices
from enginediag.evaluate.survey import Survey
from enginediag.report.album import Album
from enginediag.report.state_figures import draw_feature
from enginediag.workflow.cache import tables
from enginediag.workflow.job import job

with job(snakemake) as output:
    member, surveyed = snakemake.params.member, Survey.load(snakemake.input.survey)
    folds, choices = surveyed.folds(member.features, member.config), Choices.load(*snakemake.input.choices)
    recipe, _ = final_recipe(member, folds, choices, tables(snakemake.params.tables))
    takes = {state: stored.load() for state, stored in snakemake.params.takes.items()}
    draw_feature(
        Album(output, surveyed.simulated),
        recipe,
        takes,
        member.sensor,
        surveyed.mountings[member.sensor].unit,
    )
