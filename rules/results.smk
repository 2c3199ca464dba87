rule model:
    """Put together all that diagnosis needs."""
    input:
        survey=ancient(SURVEY),
        signals=ancient(all_signals),
        detectors=cached(lambda w: detectors_of(subject(w))),
        fits=cached(
            lambda w: [fit_folder(member, FINAL) for member in subject(w).members if project.comparison]
        ),
        weights=cached(lambda w: weight_files(subject(w)) if project.comparison else []),
        score=cached(lambda w: score_files(classifying(subject(w)))),
        tests=cached(lambda w: [robustness_file(trial.pipeline) for trial in classifying(subject(w))]),
    output:
        directory("results/cache/model/{features}/{classifier}/{variant}"),
    log:
        "results/cache/logs/model/{features}/{classifier}/{variant}.log",
    conda:
        "../envs/jobs.yaml"
    resources:
        mem_mb=per_project(1500, 0.05),
        runtime=per_project(5, 0),
    params:
        trial=subject,
        stems=sensor_stems,
    script:
        "../scripts/results/model.py"


rule diagnose:
    """Diagnose a shard of the unlabelled recordings with one model."""
    input:
        model=cached(lambda w: f"results/cache/model/{w.features}/{w.classifier}/{w.variant}"),
        raw=ancient(lambda w: files_of(entries_to_diagnose(w).values())),
    output:
        directory("results/cache/diagnose/{features}/{classifier}/{variant}/{shard}"),
    log:
        "results/cache/logs/diagnose/{features}/{classifier}/{variant}/{shard}.log",
    conda:
        "../envs/jobs.yaml"
    resources:
        mem_mb=per_file(1000, 8),
        runtime=per_file(5, 0.8),
    params:
        entries=entries_to_diagnose,
    script:
        "../scripts/results/diagnose.py"


rule diagnoses:
    """The table of verdicts."""
    input:
        verdicts=cached(lambda w: shards_of(all_verdicts(w))),
    output:
        "results/cache/diagnoses/{variant}.csv",
    log:
        "results/cache/logs/diagnoses/{variant}.log",
    localrule: True
    conda:
        "../envs/jobs.yaml"
    params:
        stems=all_verdicts,
    script:
        "../scripts/results/diagnoses.py"


rule giveaways:
    """Look for manifest columns and file properties that give a label away."""
    input:
        survey=ancient(SURVEY),
        signals=ancient(all_signals),
    output:
        "results/cache/giveaways/{variant}.json",
    log:
        "results/cache/logs/giveaways/{variant}.log",
    localrule: True
    conda:
        "../envs/jobs.yaml"
    params:
        project=lambda w: project,
        stems=sensor_stems,
    script:
        "../scripts/results/giveaways.py"


rule trial_table:
    """The comparison, or a study's table."""
    input:
        scores=cached(lambda w: score_files(subject(w))),
        giveaways=cached(GIVEAWAYS),
    output:
        "results/cache/trial_table/{variant}.csv",
    log:
        "results/cache/logs/trial_table/{variant}.log",
    localrule: True
    conda:
        "../envs/jobs.yaml"
    params:
        trials=subject,
    script:
        "../scripts/results/trial_table.py"


rule sensor_table:
    """Each pipeline's score on each sensor alone."""
    input:
        scores=cached(score_files(project.comparison)),
    output:
        "results/cache/sensor_table/{variant}.csv",
    log:
        "results/cache/logs/sensor_table/{variant}.log",
    localrule: True
    conda:
        "../envs/jobs.yaml"
    script:
        "../scripts/results/sensor_table.py"


rule robustness_table:
    """Each model's scores under each disturbance."""
    input:
        tests=cached(DISTURBED),
    output:
        "results/cache/robustness_table/{variant}.csv",
    log:
        "results/cache/logs/robustness_table/{variant}.log",
    localrule: True
    conda:
        "../envs/jobs.yaml"
    script:
        "../scripts/results/robustness_table.py"


rule quality_table:
    """Each labelled recording's manifest row and quality."""
    input:
        survey=ancient(SURVEY),
        signals=ancient(all_signals),
    output:
        "results/cache/quality_table/{variant}.csv",
    log:
        "results/cache/logs/quality_table/{variant}.log",
    localrule: True
    conda:
        "../envs/jobs.yaml"
    params:
        project=lambda w: project,
        stems=sensor_stems,
    script:
        "../scripts/results/quality_table.py"


rule novelty_table:
    """Each held-out recording's novelty."""
    input:
        survey=ancient(SURVEY),
        detectors=cached(lambda w: detectors_of(DETECTION)),
    output:
        "results/cache/novelty_table/{variant}.csv",
    log:
        "results/cache/logs/novelty_table/{variant}.log",
    localrule: True
    conda:
        "../envs/jobs.yaml"
    params:
        settings=settings,
    script:
        "../scripts/results/novelty_table.py"


rule sweep_tables:
    """Per-mode statistics, and the choices made on all data."""
    input:
        survey=ancient(SURVEY),
        choices=ancient(lambda w: choice_files(subject(w))),
        features=cached(lambda w: shards_of(extracted(subject(w)))),
    output:
        directory("results/cache/sweep_tables/{variant}"),
    log:
        "results/cache/logs/sweep_tables/{variant}.log",
    localrule: True
    conda:
        "../envs/jobs.yaml"
    params:
        member=subject,
        tables=lambda w: extracted(subject(w)),
    script:
        "../scripts/results/sweep_tables.py"


rule feature_table:
    """One row a window, with the choices made on all data."""
    input:
        survey=ancient(SURVEY),
        choices=ancient(lambda w: [file for part in subject(w)[1] for file in choice_files(part)]),
        features=cached(lambda w: shards_of(stem for part in subject(w)[1] for stem in extracted(part))),
    output:
        "results/cache/feature_table/{variant}.parquet",
    log:
        "results/cache/logs/feature_table/{variant}.log",
    conda:
        "../envs/jobs.yaml"
    resources:
        mem_mb=per_recording(800, 2),
        runtime=per_project(5, 0.005),
    params:
        name=lambda w: subject(w)[0],
        parts=lambda w: subject(w)[1],
        tables=lambda w: [extracted(part) for part in subject(w)[1]],
    script:
        "../scripts/results/feature_table.py"


rule crosscheck:
    """Compare our decompositions and MFCC with the reference packages on the project's own windows."""
    input:
        survey=ancient(SURVEY),
        signals=ancient(lambda w: shards_of(crosschecked_stems(w))),
    output:
        "results/cache/crosscheck/{variant}.csv",
    log:
        "results/cache/logs/crosscheck/{variant}.log",
    priority: -1  # after the sweeps, so that a new install compiles VMD once
    conda:
        "../envs/jobs.yaml"
    resources:
        mem_mb=per_recording(2000, 0),
        runtime=per_recording(10, 0),
    params:
        stems=crosschecked_stems,
        decomposed=bool(DECOMPOSED),
        cepstral=CEPSTRAL,
        window_s=project.windows_s[0],
        settings=settings,
    script:
        "../scripts/results/crosscheck.py"
