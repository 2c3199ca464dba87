import shutil

from enginediag.evaluate.giveaways import load_giveaways
from enginediag.evaluate.robustness import with_robustness
from enginediag.io.json_files import read_json, write_json
from enginediag.pipeline.storage import MODEL_FILE
from enginediag.report.findings import best_model
from enginediag.workflow.job import job

with job(snakemake) as output:
    pairs = zip(snakemake.input.scores, snakemake.input.tests, strict=False)  # a detector has no score
    scores = [with_robustness(read_json(score), read_json(tests)) for score, tests in pairs]
    pipeline, caveat = best_model(scores, load_giveaways(snakemake.input.giveaways))
    shutil.copytree(snakemake.params.models[pipeline], output, ignore=shutil.ignore_patterns(".*"))
    card = read_json(output, MODEL_FILE)
    write_json(output / MODEL_FILE, card | {"validation": caveat + card["validation"]}, indent=1)
