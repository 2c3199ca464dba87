import sys

from enginediag.evaluate.crosscheck import check_decompositions, check_mfcc, first_windows
from enginediag.io.tables import write_csv
from enginediag.workflow.cache import load_signal
from enginediag.workflow.job import job

sys.modules["pylab"] = None  # EMD-signal would load matplotlib, for plots that it can do without

with job(snakemake) as output:
    settings, signals, rows = snakemake.params.settings, [*map(load_signal, snakemake.params.stems)], []
    if snakemake.params.decomposed and (firsts := first_windows(signals, snakemake.params.window_s)):
        samples = min(batch.spans.length for batch in firsts)
        windows = [batch.windows[0, :samples] for batch in firsts]
        rows += check_decompositions(
            windows, k=8, vmd_settings=settings.vmd, sifting_settings=settings.sifting
        )
    if snakemake.params.cepstral:
        rows += check_mfcc(first_windows(signals, settings.cepstra.window_s), settings.cepstra)
    write_csv(output, rows)
