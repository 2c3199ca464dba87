rule simulate:
    """Write one simulated take as a recorder's text export."""
    input:
        job_files,
    output:
        "results/cache/simulate/{name}.txt",
    log:
        "results/cache/logs/simulate/{name}.log",
    conda:
        "../envs/environment.yaml"
    threads: 1
    resources:
        mem_mb=growing(600, 20),
        runtime=growing(5, 0.05),
    params:
        call=job_call,
    script:
        "../scripts/job.py"


rule ingest:
    """Read, trim and resample one labelled recording."""
    input:
        job_files,
    output:
        "results/cache/ingest/{name}.npz",
    log:
        "results/cache/logs/ingest/{name}.log",
    conda:
        "../envs/environment.yaml"
    threads: 1
    resources:
        mem_mb=growing(600, 1),
        runtime=growing(5, 0.01),
    params:
        call=job_call,
    script:
        "../scripts/job.py"


checkpoint survey:
    """Check the recordings against each other. Folds are planned from its result."""
    input:
        job_files,
    output:
        "results/cache/survey/{name}.json",
    log:
        "results/cache/logs/survey/{name}.log",
    localrule: True
    conda:
        "../envs/environment.yaml"
    threads: 1
    resources:
        mem_mb=growing(600, 0.02),
        runtime=growing(5, 0.001),
    params:
        call=job_call,
    script:
        "../scripts/job.py"
