# Raw recordings to features, models, tables and a report. docs/architecture.md explains the wiring.

from snakemake.utils import min_version

min_version("9.27")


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
    lift_default_rate_limit()


onsuccess:
    record_use(plan)
