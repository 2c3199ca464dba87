# Each rule states its own memory and time. Add your site's account and partition here:
#   default-resources: {slurm_account: ..., slurm_partition: ...}
executor: slurm
jobs: 200
retries: 2  # each gets more memory and time
latency-wait: 60
local-cores: 2
# Every job asks for one core. This is how many shards a stage's recordings are spread over.
cores: 32
