"""Workflow commands, which GitHub Actions shows as annotations on a pull request."""

from laneproof.reports import wording
from laneproof.reports.as_text import details_text
from laneproof.support.results import Report

_IN_DATA = {ord("%"): "%25", ord("\r"): "%0D", ord("\n"): "%0A"}
_IN_PROPERTY = _IN_DATA | {ord(":"): "%3A", ord(","): "%2C"}


def render(report: Report) -> str:
    lines = []
    for result in report.distinct_results:
        if level := wording.severity(result):
            where = wording.place(result)
            properties = {"file": where.file, "line": str(where.line)} if where else {}
            properties["title"] = f"{result.name}: {wording.verdict_text(result)}"
            message = details_text(result) if result.counterexample else wording.headline(result)
            lines.append(_command(level.replace("note", "notice"), properties, message))
    lines.append(_command("notice", {"title": "laneproof"}, "\n".join([*report.notes, wording.tally(report)])))
    return "\n".join(lines) + "\n"


def _command(level: str, properties: dict[str, str], message: str) -> str:
    listed = ",".join(f"{name}={wording.plain(value).translate(_IN_PROPERTY)}" for name, value in properties.items())
    return f"::{level} {listed}::{wording.plain(message).translate(_IN_DATA)}"
