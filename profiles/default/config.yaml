scheduler: greedy
show-failed-logs: true
# After a kill, the same command finishes the run. The Snakefile takes a lock that dies with its process.
rerun-incomplete: true
nolock: true
# File names and params already cover code and inputs; a reinstall alone must not rerun anything.
rerun-triggers: [mtime, params]
