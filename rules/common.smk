# Opens the project. The files under paths/ then give each intermediate's path, for the rules to ask for.

import os
import re
import shlex
import sys
from functools import cache
from pathlib import Path

from enginediag.config import load_config
from enginediag.errors import exit_on_bad_input
from enginediag.workflow.digests import PATTERN, digest
from enginediag.workflow.folders import PACKAGE
from enginediag.workflow.housekeeping import guard_options, lock_project, record_use
from enginediag.workflow.shards import Shards
from enginediag.workflow.variants import Variants

sys.executable = shlex.quote(sys.executable)  # Snakemake puts it into shell commands as it is
os.environ.update(ENGINEDIAG_PACKAGE=str(PACKAGE))  # for envs/jobs.post-deploy.sh
# Left alone, glibc returns each batch's memory and faults it in again, which costs a job a fifth of its time.
os.environ.setdefault(
    "GLIBC_TUNABLES", "glibc.malloc.mmap_threshold=0x2000000:glibc.malloc.top_pad=0x4000000"
)

with exit_on_bad_input():
    locks = [guard_options()]
    variants = Variants(load_config(Path(), config), Path(workflow.basedir))
project, settings = variants.project, variants.config
shards = Shards(workflow.cores or 1)

SECONDS_A_RECORDING = 0.003  # besides its samples


wildcard_constraints:
    variant=PATTERN,
    shard=PATTERN,
    windows="[0-9a-f]{8}",
    fold=r"fold\d+|final",
    features="[a-z0-9-]+",
    classifier="[a-z0-9-]+",
    choice="[a-z0-9_]+",
    purpose="training|tests",


def subject(wildcards):
    """The member or the trial that a path's variant stands for."""
    with exit_on_bad_input():
        return variants[wildcards.variant]


@cache
def ancient_if_made(path):
    return ancient(path) if os.path.exists(path) else path


def cached(paths):
    """`ancient`, but not for an input that this run has yet to make. It takes paths, or an input function.

    After a checkpoint, Snakemake forgets the jobs that wait on a running job's output, if that output is
    ancient and already in place. What the survey reads, and the checkpoints' own outputs, are safe from that.
    """

    def flagged(wildcards):
        found = paths(wildcards) if callable(paths) else paths
        return ancient_if_made(found) if isinstance(found, str) else [*map(ancient_if_made, found)]

    return flagged


def shard_keys(wildcards, current):
    with exit_on_bad_input():
        return shards.keys(wildcards.shard, current)


def shards_of(stems):
    """A stem is a recording's files in a shard, less their suffix."""
    return sorted({os.path.dirname(stem) for stem in stems})
