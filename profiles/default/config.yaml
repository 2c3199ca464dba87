scheduler: greedy
show-failed-logs: true
# After a kill, the same command finishes the run. Outputs appear whole or not at all, and the Snakefile
# takes a lock that dies with its process.
ignore-incomplete: true
nolock: true
# Digests cover code, settings and inputs, so Snakemake's own records would only cost time.
rerun-triggers: [mtime]
drop-metadata: true
resources: {gpu_fits: 4}  # networks that train on this machine's card at once
