from enginediag.evaluate.fitting import Fit
from enginediag.evaluate.survey import Survey
from enginediag.report.album import Album
from enginediag.report.layer_figures import draw_layers
from enginediag.workflow.cache import tables
from enginediag.workflow.job import job

with job(snakemake) as output:
    member, surveyed = snakemake.params.member, Survey.load(snakemake.input.survey)
    folds, pipeline = surveyed.folds(member.features, member.config), Fit.load(snakemake.input.fit).pipeline
    draw_layers(Album(output, surveyed.simulated), pipeline, folds, tables(snakemake.params.tables))
