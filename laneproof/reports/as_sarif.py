"""SARIF 2.1.0, for code scanning. Its results are those that need attention."""

import json
import os
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import quote

from laneproof.reports import wording
from laneproof.reports.as_json import counterexample_fields
from laneproof.support.results import Location, Report, Result

_RULES = {
    "refuted": "A check fails on a concrete input.",
    "unknown": "A check was not decided.",
    "vacuous": "Nothing was checked.",
    "defect-passes": "A check that is expected to fail holds.",
    "change": "A patch changes what an expression computes.",
    "hazard": "A patch adds a way to fail.",
}
_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/csd01/schemas/sarif-schema-2.1.0.json"


def render(report: Report) -> str:
    rules = [{"id": name, "shortDescription": {"text": text}} for name, text in _RULES.items()]
    notes = [{"level": "note", "message": _message(note)} for note in [*report.notes, wording.tally(report)]]
    run = {
        "tool": {"driver": {"name": "laneproof", "version": version("laneproof"), "rules": rules}},
        "invocations": [{"executionSuccessful": True, "toolExecutionNotifications": notes}],
        "results": [_result(result) for result in report.distinct_results if wording.severity(result)],
    }
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2) + "\n"


def _result(result: Result) -> dict[str, Any]:
    example = result.counterexample
    # GitHub refuses a whole upload if one result has no location, so the file, suite or name stands in.
    where = wording.place(result) or Location(result.group or result.name, 1)
    rule = "defect-passes" if result.verdict.passed else result.kind if example and result.kind in _RULES else None
    properties = {"name": result.name, "verdict": result.verdict, "domain": result.domain}
    fields = {
        "ruleId": rule or result.verdict,
        "level": wording.severity(result),
        "message": _message(f"{result.name}: {wording.headline(result)}"),
        "locations": [_location(replace(where, line=max(where.line, 1)))],
        "properties": properties | ({"counterexample": counterexample_fields(example)} if example else {}),
    }
    if example and example.location and example.stack:
        fields["stacks"] = [{"frames": [{"location": _location(call)} for call in [example.location, *example.stack]]}]
    return fields


def _message(text: str) -> dict[str, str]:
    """Braces would make a placeholder, and `](` a link. A backslash escapes only inside a link."""
    return {"text": wording.plain(text).replace("{", "{{").replace("}", "}}").replace("](", "] (")}


def _location(location: Location) -> dict[str, Any]:
    path = Path(os.path.normpath(location.file))
    artifact = (
        {"uri": path.as_uri()} if path.is_absolute() else {"uri": quote(os.fsencode(path)), "uriBaseId": "%SRCROOT%"}
    )
    region = {"region": {"startLine": location.line}} if location.line > 0 else {}
    return {"physicalLocation": {"artifactLocation": artifact, **region}}
