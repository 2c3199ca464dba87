from pathlib import Path

from enginediag.evaluate.survey import Survey
from enginediag.io.json_files import read_json
from enginediag.io.tables import read_csv
from enginediag.report.album import Album
from enginediag.report.cycle_figures import draw_cycles
from enginediag.report.score_figures import draw_confusion, draw_table
from enginediag.report.state_figures import draw_waveforms
from enginediag.workflow.job import job

with job(snakemake) as output:
    surveyed = Survey.load(snakemake.input.survey)
    album = Album(output, surveyed.simulated)
    takes = {state: stored.load() for state, stored in snakemake.params.takes.items()}
    draw_waveforms(album, takes, surveyed.mountings, snakemake.params.settings.spectrum.window_s)
    if snakemake.params.cycles:
        draw_cycles(album, takes, snakemake.params.settings.machine, snakemake.params.healthy)
    for folder in snakemake.input.drawn:
        album.include(Path(folder))
    for file in snakemake.input.scores:
        draw_confusion(album, read_json(file))
    for name, file in snakemake.params.tables.items():
        draw_table(album, name, read_csv(Path(file)))
