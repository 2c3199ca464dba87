"""What Snakemake was asked to do, from its command line: it has no public way to tell a Snakefile."""

import re
import sys


def has_option(pattern: str) -> bool:
    """`pattern` matches an option, or an option and its value with a space between."""
    return bool(re.search(f" (?:{pattern}) ", " ".join(["", *sys.argv[1:], ""]).replace("=", " ")))


def may_submit_jobs() -> bool:
    """A profile may name an executor, and a job on a node is started with a `--mode`."""
    return has_option(r"--profile|--mode|(--executor|-e) (?!local)\S+")


def has_job_environments() -> bool:
    return has_option("--sdm|--(software-)?deployment(-method)?|--use-conda")
