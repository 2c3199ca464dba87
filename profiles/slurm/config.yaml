# Each rule states its own threads, memory and time. Add your site's account and partition here:
#   default-resources: {slurm_account: ..., slurm_partition: ...}
executor: slurm
jobs: 200
retries: 2  # each gets more memory and time
latency-wait: 60
local-cores: 2
# Per-recording jobs take seconds, so twenty go into one submission and run on at most four cores.
cores: 4
groups: {simulate: simulate, ingest: ingest, sweep: sweep, extract: extract, diagnose: diagnose}
group-components: {simulate: 20, ingest: 20, sweep: 20, extract: 20, diagnose: 20}
