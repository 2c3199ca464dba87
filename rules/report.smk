rule draw_features:
    """Draw one window of each state as a feature sees it."""
    input:
        survey=ancient(SURVEY),
        choices=ancient(lambda w: choice_files(subject(w))),
        features=cached(lambda w: shards_of(extracted(subject(w)))),
        signals=ancient(lambda w: signals_of(example_takes(w).values())),
    output:
        directory("results/cache/draw_features/{variant}"),
    log:
        "results/cache/logs/draw_features/{variant}.log",
    conda:
        "../envs/jobs.yaml"
    resources:
        mem_mb=per_recording(800, 1.5),
        runtime=per_project(5, 0.005),
    params:
        member=subject,
        tables=lambda w: extracted(subject(w)),
        takes=example_takes,
    script:
        "../scripts/report/draw_features.py"


rule draw_layers:
    """Draw a t-SNE map after each layer of a final network."""
    input:
        survey=ancient(SURVEY),
        fit=cached(lambda w: fit_folder(subject(w), FINAL)),
        features=cached(lambda w: shards_of(extracted(subject(w)))),
    output:
        directory("results/cache/draw_layers/{variant}"),
    log:
        "results/cache/logs/draw_layers/{variant}.log",
    conda:
        "../envs/jobs.yaml"
    resources:
        mem_mb=per_project(2000, 0),
        runtime=per_project(10, 0.005),
    params:
        member=subject,
        tables=lambda w: extracted(subject(w)),
    script:
        "../scripts/report/draw_layers.py"


rule figures:
    """Every figure as an SVG file, with a table of captions."""
    input:
        survey=ancient(SURVEY),
        signals=ancient(lambda w: signals_of(example_takes(w).values())),
        drawn=cached(DRAWN),
        scores=cached(score_files(project.comparison)),
        tables=cached([*CHARTED.values()]),
    output:
        directory("results/cache/figures/{variant}"),
    log:
        "results/cache/logs/figures/{variant}.log",
    conda:
        "../envs/jobs.yaml"
    resources:
        mem_mb=per_recording(800, 0),
        runtime=per_recording(5, 0),
    params:
        takes=example_takes,
        tables=CHARTED,
        cycles="orders" in project.extracted,
        healthy=project.healthy,
        settings=settings,
    script:
        "../scripts/report/figures.py"


rule best_model:
    """Copy the model that the report recommends."""
    input:
        models=cached([*MODELS.values()]),
        scores=cached(score_files(project.comparison)),
        tests=cached(DISTURBED),
        giveaways=cached(GIVEAWAYS),
    output:
        directory("results/cache/best_model/{variant}"),
    log:
        "results/cache/logs/best_model/{variant}.log",
    localrule: True
    conda:
        "../envs/jobs.yaml"
    params:
        models=MODELS,
    script:
        "../scripts/report/best_model.py"


rule report:
    """All results on one page that needs no other file."""
    input:
        survey=ancient(SURVEY),
        giveaways=cached(GIVEAWAYS),
        scores=cached(score_files(project.comparison)),
        tests=cached(DISTURBED),
        detectors=cached(lambda w: detectors_of(DETECTION)),
        tables=cached([*TABLES.values()]),
        sweeps=cached([*SWEEPS.values()]),
        diagnoses=cached(DIAGNOSES),
        verdicts=cached(lambda w: shards_of(all_verdicts(w))),
        figures=cached(FIGURES),
    output:
        "results/cache/report/{variant}.html",
    log:
        "results/cache/logs/report/{variant}.log",
    conda:
        "../envs/jobs.yaml"
    resources:
        mem_mb=per_recording(800, 0),
        runtime=per_recording(5, 0),
    params:
        project=lambda w: project,
        tables=TABLES,
        sweeps={name: SWEEPS[name] for name in DECOMPOSED},
        verdicts=all_verdicts,
    script:
        "../scripts/report/report.py"
