# Settles whether networks train on a GPU, and gives the resources of the jobs that do. See docs/gpu.md.

from enginediag.workflow.devices import has_gpu
from enginediag.workflow.options import has_job_environments, may_submit_jobs

ON_CLUSTER = may_submit_jobs()
CUDA_MB = 4000  # of the host's memory, for NVIDIA's libraries

with exit_on_bad_input():
    variants.has_gpu = has_gpu(project, ON_CLUSTER or has_job_environments())


def on_gpu(wildcards):
    return subject(wildcards).config.device == "gpu"


def gpus_to_ask_for(wildcards):
    """How many GPUs a job asks a cluster for."""
    return 1 if ON_CLUSTER and on_gpu(wildcards) else None


def share_of_card(wildcards):
    """A job's share of this machine's card, out of the `gpu_fits` in profiles/default."""
    return 1 if not ON_CLUSTER and on_gpu(wildcards) else None


def with_cuda(mem_mb):
    return lambda wildcards, attempt: mem_mb(wildcards, attempt) + attempt * CUDA_MB * on_gpu(wildcards)
