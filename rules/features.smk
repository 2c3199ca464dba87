rule sweep:
    """Decompose a shard of recordings at every K, before anything is chosen."""
    input:
        signals=ancient(lambda w: signals_of(takes_in_shard(w).values())),
    output:
        directory("results/cache/sweep/{features}/{variant}/{shard}"),
    log:
        "results/cache/logs/sweep/{features}/{variant}/{shard}.log",
    conda:
        "../envs/jobs.yaml"
    resources:
        mem_mb=per_recording(800, 1.5),
        runtime=per_recording(5, 0.2),
    params:
        takes=takes_in_shard,
        settings=settings,
    script:
        "../scripts/features/sweep.py"


checkpoint choose:
    """Choose K from each fold's training windows. Each distinct choice gets its own extraction."""
    input:
        survey=ancient(SURVEY),
        sweeps=cached(lambda w: shards_of(swept(w.features, subject(w).sensor))),
    output:
        "results/cache/choose/{features}/{variant}-{windows}.json",
    log:
        "results/cache/logs/choose/{features}/{variant}-{windows}.log",
    localrule: True
    conda:
        "../envs/jobs.yaml"
    params:
        member=subject,
        tables=lambda w: swept(w.features, subject(w).sensor),
    script:
        "../scripts/training/choose.py"


rule extract:
    """Extract the features of a shard of recordings. Folds that chose alike share them."""
    input:
        signals=ancient(lambda w: signals_of(takes_in_shard(w).values())),
        sweeps=cached(lambda w: shards_of(reused_sweeps(w).values())),
    output:
        directory("results/cache/extract/{features}/{variant}/{choice}/{shard}"),
    log:
        "results/cache/logs/extract/{features}/{variant}/{choice}/{shard}.log",
    conda:
        "../envs/jobs.yaml"
    resources:
        mem_mb=per_recording(800, 1.5),
        runtime=per_recording(5, 0.2),
    params:
        takes=takes_in_shard,
        sweeps=reused_sweeps,
        choice=choice_to_extract,
        settings=settings,
    script:
        "../scripts/features/extract.py"


rule extract_copies:
    """Extract the features of disturbed copies of a few windows, to learn from or to be tested on."""
    input:
        signals=ancient(lambda w: signals_of(takes_in_shard(w).values())),
    output:
        directory("results/cache/extract_copies/{features}/{variant}/{purpose}/{choice}/{shard}"),
    log:
        "results/cache/logs/extract_copies/{features}/{variant}/{purpose}/{choice}/{shard}.log",
    conda:
        "../envs/jobs.yaml"
    resources:
        mem_mb=per_recording(800, 1.5),
        runtime=per_recording(5, 0),
    params:
        takes=takes_in_shard,
        choice=choice_to_extract,
        settings=settings,
    script:
        "../scripts/features/extract_copies.py"
