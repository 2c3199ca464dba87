rule fit:
    """Train one sensor's classifier on one fold, or on everything."""
    input:
        survey=ancient(SURVEY),
        choices=ancient(lambda w: choice_files(subject(w))),
        features=cached(lambda w: shards_of(extracted(subject(w), w.fold))),
        copies=cached(lambda w: shards_of(copied(subject(w), "training").values())),
    output:
        directory("results/cache/fit/{features}/{classifier}/{variant}-{windows}/{fold}"),
    log:
        "results/cache/logs/fit/{features}/{classifier}/{variant}-{windows}/{fold}.log",
    conda:
        "../envs/jobs.yaml"
    resources:
        mem_mb=with_cuda(per_project(2000, 2)),
        gpu=gpus_to_ask_for,
        gpu_fits=share_of_card,
        runtime=per_project(15, 0.2),
    params:
        member=subject,
        tables=lambda w: extracted(subject(w), w.fold),
        copies=lambda w: copied(subject(w), "training"),
    script:
        "../scripts/training/fit.py"


rule fit_head:
    """Train a head on the embedding of its fold's CNN."""
    input:
        survey=ancient(SURVEY),
        network=cached(lambda w: fit_folder(subject(w).base, w.fold)),
    output:
        directory("results/cache/fit_head/{features}/{classifier}/{variant}-{windows}/{fold}"),
    log:
        "results/cache/logs/fit_head/{features}/{classifier}/{variant}-{windows}/{fold}.log",
    conda:
        "../envs/jobs.yaml"
    resources:
        mem_mb=with_cuda(per_project(2000, 0.2)),
        gpu=gpus_to_ask_for,
        gpu_fits=share_of_card,
        runtime=per_project(10, 0.05),
    params:
        member=subject,
    script:
        "../scripts/training/fit_head.py"


rule fit_detector:
    """Fit one sensor's novelty detector, and score the recordings that each fold holds out."""
    input:
        survey=ancient(SURVEY),
        vitals=cached(lambda w: shards_of(extracted(subject(w)))),
        copies=cached(lambda w: shards_of(copied(subject(w), "training").values())),
    output:
        directory("results/cache/fit_detector/{variant}-{windows}"),
    log:
        "results/cache/logs/fit_detector/{variant}-{windows}.log",
    conda:
        "../envs/jobs.yaml"
    resources:
        mem_mb=per_project(800, 0.2),
        runtime=per_project(5, 0.01),
    params:
        member=subject,
        tables=lambda w: extracted(subject(w)),
        copies=lambda w: copied(subject(w), "training"),
    script:
        "../scripts/training/fit_detector.py"


rule weigh:
    """Learn inside each fold how much each sensor and each part of the features counts."""
    input:
        survey=ancient(SURVEY),
        features=cached(
            lambda w: shards_of(stem for member in subject(w).members for stem in extracted(member))
        ),
    output:
        "results/cache/weigh/{features}/{variant}-{windows}.json",
    log:
        "results/cache/logs/weigh/{features}/{variant}-{windows}.log",
    conda:
        "../envs/jobs.yaml"
    resources:
        mem_mb=per_project(800, 0.2 * len(project.sensors)),
        runtime=per_project(5, 0.01 * len(project.sensors)),
    params:
        trial=subject,
        tables=lambda w: [extracted(member) for member in subject(w).members],
    script:
        "../scripts/training/weigh.py"


rule add_noise:
    """Test a fold's classifier on noisy copies of its held-out windows."""
    input:
        survey=ancient(SURVEY),
        fit=cached(lambda w: fit_folder(subject(w), w.fold)),
        signals=ancient(lambda w: signals_of(takes_of(subject(w)))),
    output:
        "results/cache/add_noise/{features}/{classifier}/{variant}-{windows}/{fold}.npy",
    log:
        "results/cache/logs/add_noise/{features}/{classifier}/{variant}-{windows}/{fold}.log",
    conda:
        "../envs/jobs.yaml"
    resources:
        mem_mb=per_recording(1000, 3),
        runtime=per_project(10, 0.3),
    params:
        member=subject,
        takes=lambda w: takes_of(subject(w)),
    script:
        "../scripts/training/add_noise.py"


rule score:
    """Fuse the sensors, pool the folds' held-out predictions, and score them."""
    input:
        survey=ancient(SURVEY),
        fits=cached(lambda w: held_out_fits(subject(w))),
        noisy=cached(lambda w: noisy_tests(subject(w))),
        weights=cached(lambda w: weight_files(subject(w))),
        detectors=cached(lambda w: detectors_of(subject(w))),
    output:
        summary="results/cache/score/{features}/{classifier}/{variant}/score.json",
        predictions="results/cache/score/{features}/{classifier}/{variant}/predictions.parquet",
    log:
        "results/cache/logs/score/{features}/{classifier}/{variant}.log",
    localrule: True
    conda:
        "../envs/jobs.yaml"
    params:
        trial=subject,
    script:
        "../scripts/training/score.py"


rule disturb:
    """Test each fold's model on disturbed copies of its held-out takes, and calibrate the confidence."""
    input:
        survey=ancient(SURVEY),
        fits=cached(lambda w: [fit for trial in classifying(subject(w)) for fit in held_out_fits(trial)]),
        weights=cached(lambda w: [file for trial in classifying(subject(w)) for file in weight_files(trial)]),
        score=cached(lambda w: score_files(classifying(subject(w)))),
        detectors=cached(lambda w: detectors_of(subject(w))),
        copies=cached(lambda w: tested_shards(subject(w))),
    output:
        "results/cache/disturb/{features}/{classifier}/{variant}.json",
    log:
        "results/cache/logs/disturb/{features}/{classifier}/{variant}.log",
    conda:
        "../envs/jobs.yaml"
    resources:
        mem_mb=per_project(2000, 0.05),
        runtime=per_project(10, 0),
    params:
        trial=subject,
        copies=lambda w: tested_copies(subject(w)),
        vitals=lambda w: tested_vitals(subject(w)),
    script:
        "../scripts/training/disturb.py"
