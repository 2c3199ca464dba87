"""`enginediag prune`."""

from enginediag.cli.options import Project
from enginediag.errors import exit_on_bad_input


def prune(project: Project) -> None:
    """Delete the intermediate files that no current result uses."""
    from enginediag.workflow import housekeeping

    with exit_on_bad_input():
        count, size = housekeeping.prune(project)
    print(f"Deleted {count} unused intermediate files and folders ({size / 1e6:.1f} MB).")
