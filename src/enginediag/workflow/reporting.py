"""The jobs that draw the figures and write the report."""

from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from enginediag.workflow.plan import Plan


def report_results(plan: "Plan") -> dict[str, Callable[[str], str]]:
    return {}
