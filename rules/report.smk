rule draw:
    """Draw one window of each of a few states, raw or as a feature sees it."""
    input:
        job_files,
    output:
        directory("results/cache/draw/{name}"),
    log:
        "results/cache/logs/draw/{name}.log",
    conda:
        "../envs/environment.yaml"
    threads: 1
    resources:
        mem_mb=growing(800, 1.5),
        runtime=growing(5, 0.005),
    params:
        call=job_call,
    script:
        "../scripts/job.py"


rule draw_layers:
    """Draw a t-SNE map after each layer of a final network."""
    input:
        job_files,
    output:
        directory("results/cache/draw_layers/{name}"),
    log:
        "results/cache/logs/draw_layers/{name}.log",
    conda:
        "../envs/environment.yaml"
    threads: 1
    resources:
        mem_mb=growing(2000, 0),
        runtime=growing(10, 0.005),
    params:
        call=job_call,
    script:
        "../scripts/job.py"


rule figures:
    """Every figure as an SVG file, with a table of captions."""
    input:
        job_files,
    output:
        directory("results/{result}"),
    log:
        "results/cache/logs/figures/{result}.log",
    wildcard_constraints:
        result=r"figures",
    conda:
        "../envs/environment.yaml"
    threads: 1
    resources:
        mem_mb=growing(800, 0),
        runtime=growing(5, 0),
    params:
        call=job_call,
    script:
        "../scripts/job.py"


rule report:
    """All results on one page that needs no other file."""
    input:
        job_files,
    output:
        "results/{result}",
    log:
        "results/cache/logs/report/{result}.log",
    wildcard_constraints:
        result=r"report\.html",
    conda:
        "../envs/environment.yaml"
    threads: 1
    resources:
        mem_mb=growing(800, 0),
        runtime=growing(5, 0),
    params:
        call=job_call,
    script:
        "../scripts/job.py"
