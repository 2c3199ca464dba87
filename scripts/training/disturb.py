from enginediag.evaluate.detection import Detection
from enginediag.evaluate.fitting import Fit
from enginediag.evaluate.robustness import measure_robustness
from enginediag.evaluate.survey import Survey
from enginediag.evaluate.weighing import load_says
from enginediag.io.json_files import read_json, write_json
from enginediag.workflow.cache import load_table
from enginediag.workflow.job import job


def loaded(stems):
    return {row: load_table(stem) for row, stem in stems.items()}


with job(snakemake) as output:
    fits = (Fit.load(folder).pipeline for folder in snakemake.input.fits)
    detections = map(Detection.load, snakemake.input.detectors)
    robustness = measure_robustness(
        snakemake.params.trial,
        Survey.load(snakemake.input.survey),
        [[(next(fits), loaded(stems)) for stems in by_fold] for by_fold in snakemake.params.copies],
        load_says(*snakemake.input.weights),
        list(zip(detections, map(loaded, snakemake.params.vitals), strict=True)),
        read_json(*snakemake.input.score) if snakemake.input.score else None,
    )
    write_json(output, robustness)
