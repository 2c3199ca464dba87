# Raw recordings to features, models, tables and a report. docs/architecture.md shows the rule graph.
#
# Every rule but those that publish writes under results/cache, to a path that holds a digest of all that
# the output depends on. Times then tell nothing, which is why inputs are `ancient` or `cached`.

from snakemake.utils import min_version

min_version("9.27")


include: "rules/common.smk"
include: "rules/paths/recordings.smk"
include: "rules/paths/checkpoints.smk"
include: "rules/paths/features.smk"
include: "rules/paths/training.smk"
include: "rules/paths/verdicts.smk"
include: "rules/resources.smk"
include: "rules/gpu.smk"
include: "rules/catalog.smk"


rule all:
    default_target: True
    input:
        results=PUBLISHED,
        verdicts=ALL_DIAGNOSED,
    localrule: True


include: "rules/recordings.smk"
include: "rules/features.smk"
include: "rules/training.smk"
include: "rules/results.smk"
include: "rules/report.smk"
include: "rules/publishing.smk"


onstart:
    with exit_on_bad_input():
        locks.append(lock_project())
    results.begin()


onsuccess:
    results.end(succeeded=True)
    record_use(variants)


onerror:
    results.end(succeeded=False)
