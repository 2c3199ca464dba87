from enginediag.evaluate.assemble import assemble
from enginediag.evaluate.detection import Detection
from enginediag.evaluate.fitting import Fit
from enginediag.evaluate.survey import Survey
from enginediag.evaluate.weighing import load_says
from enginediag.io.json_files import read_json
from enginediag.pipeline.storage import write_model
from enginediag.workflow.cache import load_ingested
from enginediag.workflow.job import job

with job(snakemake) as output:
    trained = assemble(
        snakemake.params.trial,
        Survey.load(snakemake.input.survey),
        load_ingested(snakemake.params.stems, signatures=True).values(),
        [Detection.load(folder) for folder in snakemake.input.detectors],
        [Fit.load(folder) for folder in snakemake.input.fits],
        load_says(*snakemake.input.weights),
        read_json(*snakemake.input.score) if snakemake.input.score else None,
        read_json(*snakemake.input.tests) if snakemake.input.tests else None,
    )
    write_model(trained, output)
