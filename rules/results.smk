rule sweep_tables:
    """Per-mode statistics, and the choices made on all data."""
    input:
        job_files,
    output:
        directory("results/{result}"),
    log:
        "results/cache/logs/sweep_tables/{result}.log",
    wildcard_constraints:
        result=r"sweeps/[^/]+",
    localrule: True
    conda:
        "../envs/environment.yaml"
    threads: 1
    resources:
        mem_mb=growing(600, 0.1),
        runtime=growing(5, 0.001),
    params:
        call=job_call,
    script:
        "../scripts/job.py"


rule feature_table:
    """One row a window, with the choices made on all data."""
    input:
        job_files,
    output:
        "results/{result}",
    log:
        "results/cache/logs/feature_table/{result}.log",
    wildcard_constraints:
        result=r"features/.+\.parquet",
    conda:
        "../envs/environment.yaml"
    threads: 1
    resources:
        mem_mb=growing(800, 0),
        runtime=growing(5, 0.005),
    params:
        call=job_call,
    script:
        "../scripts/job.py"


rule model:
    """A folder with all that diagnosis needs."""
    input:
        job_files,
    output:
        directory("results/{result}"),
    log:
        "results/cache/logs/model/{result}.log",
    wildcard_constraints:
        result=r"models/[^/]+/[^/]+",
    conda:
        "../envs/environment.yaml"
    threads: 1
    resources:
        mem_mb=growing(1500, 0),
        runtime=growing(5, 0),
    params:
        call=job_call,
    script:
        "../scripts/job.py"


rule crosscheck:
    """Compare our decompositions with the reference packages on the project's own windows."""
    input:
        job_files,
    output:
        "results/{result}",
    log:
        "results/cache/logs/crosscheck/{result}.log",
    wildcard_constraints:
        result=r"tables/crosscheck\.csv",
    conda:
        "../envs/environment.yaml"
    threads: 1
    resources:
        mem_mb=growing(2000, 1),
        runtime=growing(10, 0),
    params:
        call=job_call,
    script:
        "../scripts/job.py"


rule table:
    """A table of scores, predictions, quality or diagnoses."""
    input:
        job_files,
    output:
        "results/{result}",
    log:
        "results/cache/logs/table/{result}.log",
    wildcard_constraints:
        result=r"tables/(?!crosscheck).+\.csv|predictions/.+\.parquet|diagnoses\.csv",
    localrule: True
    conda:
        "../envs/environment.yaml"
    threads: 1
    resources:
        mem_mb=growing(600, 0),
        runtime=growing(5, 0),
    params:
        call=job_call,
    script:
        "../scripts/job.py"


rule all_diagnosed:
    """Fail, once all else is done, if an unlabelled recording could not be read."""
    input:
        job_files,
    output:
        "results/{result}",
    log:
        "results/cache/logs/all_diagnosed/{result}.log",
    wildcard_constraints:
        result=r"\.all_diagnosed",
    localrule: True
    conda:
        "../envs/environment.yaml"
    threads: 1
    resources:
        mem_mb=growing(600, 0),
        runtime=growing(5, 0),
    params:
        call=job_call,
    script:
        "../scripts/job.py"
