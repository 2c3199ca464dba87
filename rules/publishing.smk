rule publish_file:
    """Copy an intermediate to its plain name."""
    input:
        source=cached(lambda w: RESULT_FILES[w.result]),
        outdated=lambda w: results.trigger(w.result, f"results/{w.result}"),
    output:
        "results/{result}",
    log:
        "results/cache/logs/publish_file/{result}.log",
    wildcard_constraints:
        result="|".join(map(re.escape, RESULT_FILES)),
    localrule: True
    conda:
        "../envs/jobs.yaml"
    script:
        "../scripts/publishing/publish.py"


rule publish_folder:
    """Copy an intermediate's files into a folder. It is no output, or Snakemake would empty it first."""
    input:
        source=cached(lambda w: RESULT_FOLDERS[w.result]),
        outdated=lambda w: results.trigger(w.result, f"results/cache/published/{w.result}.done"),
    output:
        touch("results/cache/published/{result}.done"),
    log:
        "results/cache/logs/publish_folder/{result}.log",
    wildcard_constraints:
        result="|".join(map(re.escape, RESULT_FOLDERS)),
    localrule: True
    conda:
        "../envs/jobs.yaml"
    script:
        "../scripts/publishing/publish.py"


# Lets a folder be asked for by its path, as a file can.
for folder in RESULT_FOLDERS:
    for ending in ("", "/"):

        rule:
            name:
                f"results/{folder}{ending}"
            input:
                f"results/cache/published/{folder}.done",
            localrule: True


rule all_diagnosed:
    """Fail, once all else is done, if an unlabelled recording could not be read."""
    input:
        diagnoses=cached(DIAGNOSES),
        results=ancient(PUBLISHED),
    output:
        "results/cache/all_diagnosed/{variant}",
    log:
        "results/cache/logs/all_diagnosed/{variant}.log",
    localrule: True
    conda:
        "../envs/jobs.yaml"
    script:
        "../scripts/publishing/all_diagnosed.py"
