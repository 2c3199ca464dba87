scheduler: greedy
scheduler-subsample: 256  # or each round weighs every ready job, of which there can be thousands
show-failed-logs: true
# After a kill, the same command finishes the run. The Snakefile takes a lock that dies with its process.
rerun-incomplete: true
nolock: true
# File names and receipts cover code, settings and inputs, so Snakemake's own records would only cost time.
rerun-triggers: [mtime]
drop-metadata: true
resources: {gpu_fits: 4}  # networks that train on this machine's card at once
