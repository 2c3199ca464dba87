"""Fills the pages' templates, with users' text escaped."""

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from enginediag.wording import share


def render(template: str, **values: Any) -> str:
    pages = Environment(
        loader=PackageLoader("enginediag.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters["share"] = share
    return pages.get_template(template).render(**values)
