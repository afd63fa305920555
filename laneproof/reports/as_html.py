"""One self-contained page."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from laneproof.reports import wording
from laneproof.support.results import Report


def render(report: Report) -> str:
    pages = Environment(
        loader=PackageLoader(__package__, "page"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return wording.plain(pages.get_template("report.html").render(report=report, wording=wording)) + "\n"
