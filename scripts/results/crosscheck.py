from enginediag.decompose.crosscheck import crosscheck
from enginediag.io.tables import write_csv
from enginediag.signals.windows import Batch, cut_by_time
from enginediag.workflow.cache import load_signal
from enginediag.workflow.job import job

with job(snakemake) as output:
    settings, firsts = snakemake.params.settings, []
    for signal in map(load_signal, snakemake.params.stems):
        spans = next(cut_by_time(signal.outline, snakemake.params.window_s).in_batches())
        firsts.append(Batch(signal, spans).windows[0])
    windows = [window[: min(map(len, firsts))] for window in firsts]
    write_csv(output, crosscheck(windows, k=8, vmd_settings=settings.vmd, sifting_settings=settings.sifting))
