rule sweep:
    """Decompose one recording at every K, before anything is chosen."""
    input:
        job_files,
    output:
        "results/cache/sweep/{name}.parquet",
    log:
        "results/cache/logs/sweep/{name}.log",
    conda:
        "../envs/environment.yaml"
    threads: 1
    resources:
        mem_mb=growing(800, 1.5),
        runtime=growing(5, 0.2),
    params:
        call=job_call,
    script:
        "../scripts/job.py"


checkpoint choose:
    """Choose K from each fold's training windows. Extraction is planned from its result."""
    input:
        job_files,
    output:
        "results/cache/choose/{name}.json",
    log:
        "results/cache/logs/choose/{name}.log",
    localrule: True
    conda:
        "../envs/environment.yaml"
    threads: 1
    resources:
        mem_mb=growing(600, 0.05),
        runtime=growing(5, 0.001),
    params:
        call=job_call,
    script:
        "../scripts/job.py"


rule extract:
    """Extract one recording's features. Folds that chose alike share the file."""
    input:
        job_files,
    output:
        "results/cache/extract/{name}.parquet",
    log:
        "results/cache/logs/extract/{name}.log",
    conda:
        "../envs/environment.yaml"
    threads: 1
    resources:
        mem_mb=growing(800, 1.5),
        runtime=growing(5, 0.2),
    params:
        call=job_call,
    script:
        "../scripts/job.py"
