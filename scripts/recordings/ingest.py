from enginediag.errors import InputError
from enginediag.evaluate.ingest import ingest
from enginediag.workflow.cache import save_signal
from enginediag.workflow.digests import stamp
from enginediag.workflow.job import job, with_progress

with job(snakemake) as output:
    keys = {source: key for key, source in snakemake.params.sources.items()}
    stamps = snakemake.params.stamps
    output.mkdir()
    for source, signal, notes in with_progress(ingest(keys, snakemake.params.to_rate), "signals"):
        if "error" not in notes and source.path in stamps and stamps[source.path] != stamp(source.path):
            raise InputError(f"{source.path}: it changed while the workflow ran. Run it again.")
        save_signal(output / keys[source], signal, notes)
