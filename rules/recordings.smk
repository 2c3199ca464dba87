rule simulate:
    """Write one simulated take as a recorder's text export."""
    output:
        "results/cache/simulate/{take}.txt",
    log:
        "results/cache/logs/simulate/{take}.log",
    conda:
        "../envs/jobs.yaml"
    resources:
        mem_mb=per_recording(600, 2),
        runtime=per_recording(5, 0.01),
    params:
        arguments=lambda w: variants.simulated[w.take].arguments,
    script:
        "../scripts/recordings/simulate.py"


rule ingest:
    """Read, trim and resample a shard of the labelled recordings."""
    input:
        raw=ancient(lambda w: raw_files(source.path for source in sources_to_ingest(w).values())),
    output:
        directory("results/cache/ingest/{shard}"),
    log:
        "results/cache/logs/ingest/{shard}.log",
    conda:
        "../envs/jobs.yaml"
    resources:
        mem_mb=per_file(600, 6),
        runtime=per_file(5, 0.04),
    params:
        sources=sources_to_ingest,
        stamps=stamps_when_named,
        to_rate=settings.sample_rate,
    script:
        "../scripts/recordings/ingest.py"


checkpoint survey:
    """Check the recordings against each other. The folds follow from what it finds."""
    input:
        signals=ancient(all_signals),
    output:
        "results/cache/survey/{variant}.json",
    log:
        "results/cache/logs/survey/{variant}.log",
    localrule: True
    conda:
        "../envs/jobs.yaml"
    params:
        project=lambda w: project,
        stems=sensor_stems,
    script:
        "../scripts/training/survey.py"
