rule fit:
    """Train a classifier on one fold, or on everything."""
    input:
        job_files,
    output:
        directory("results/cache/fit/{name}"),
    log:
        "results/cache/logs/fit/{name}.log",
    conda:
        "../envs/environment.yaml"
    threads: 1
    resources:
        mem_mb=growing(2000, 2),
        runtime=growing(15, 0.2),
    params:
        call=job_call,
    script:
        "../scripts/job.py"


rule fit_head:
    """Train a head on the embedding of its fold's CNN."""
    input:
        job_files,
    output:
        directory("results/cache/fit_head/{name}"),
    log:
        "results/cache/logs/fit_head/{name}.log",
    conda:
        "../envs/environment.yaml"
    threads: 1
    resources:
        mem_mb=growing(2000, 0.2),
        runtime=growing(10, 0.05),
    params:
        call=job_call,
    script:
        "../scripts/job.py"


rule fit_detector:
    """Fit the novelty detector and count its false alarms."""
    input:
        job_files,
    output:
        directory("results/cache/fit_detector/{name}"),
    log:
        "results/cache/logs/fit_detector/{name}.log",
    conda:
        "../envs/environment.yaml"
    threads: 1
    resources:
        mem_mb=growing(800, 0.2),
        runtime=growing(5, 0.01),
    params:
        call=job_call,
    script:
        "../scripts/job.py"


rule add_noise:
    """Test a fold's model on noisy copies of its held-out windows."""
    input:
        job_files,
    output:
        "results/cache/add_noise/{name}.npz",
    log:
        "results/cache/logs/add_noise/{name}.log",
    conda:
        "../envs/environment.yaml"
    threads: 1
    resources:
        mem_mb=growing(2000, 1),
        runtime=growing(10, 0.3),
    params:
        call=job_call,
    script:
        "../scripts/job.py"


rule score:
    """Pool the folds' held-out predictions and score them."""
    input:
        job_files,
    output:
        directory("results/cache/score/{name}"),
    log:
        "results/cache/logs/score/{name}.log",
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


rule diagnose:
    """Diagnose one unlabelled recording with one model."""
    input:
        job_files,
    output:
        "results/cache/diagnose/{name}.json",
    log:
        "results/cache/logs/diagnose/{name}.log",
    conda:
        "../envs/environment.yaml"
    threads: 1
    resources:
        mem_mb=growing(1500, 2),
        runtime=growing(5, 0.2),
    params:
        call=job_call,
    script:
        "../scripts/job.py"
