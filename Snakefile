# Raw recordings to features, models, tables and a report. docs/architecture.md explains the wiring.

from snakemake.utils import min_version

min_version("9.10")


include: "rules/common.smk"


rule all:
    default_target: True
    input:
        every_result,
    localrule: True


include: "rules/recordings.smk"
include: "rules/features.smk"
include: "rules/training.smk"
include: "rules/results.smk"
include: "rules/report.smk"


onstart:
    held_locks.append(plainly(lock_project))


onsuccess:
    record_use(plan)
