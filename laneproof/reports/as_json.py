"""The JSON form, schema 1."""

import json
from dataclasses import asdict
from typing import Any

from laneproof.support.results import Counterexample, Grid, Location, Report, Result

SCHEMA = 1


def render(report: Report) -> str:
    document = {"schema": SCHEMA, "results": [_result(result) for result in report.all_results]}
    return json.dumps(document | _present(notes=report.notes) | report.fields, indent=2) + "\n"


def counterexample_fields(example: Counterexample) -> dict[str, Any]:
    return {
        "inputs": example.inputs,
        "message": example.message,
        "location": _location(example.location),
        "replayed": example.replayed,
        "minimal": example.minimal,
        **_present(
            not_replayed_because=example.not_replayed_because,
            shown=example.shown,
            stack=[_location(call) for call in example.stack],
            diagrams=[_grid(diagram) for diagram in example.diagrams],
            notes=example.notes,
        ),
    }


def _result(result: Result) -> dict[str, Any]:
    return {
        "name": result.name,
        "verdict": result.verdict,
        "expected": result.expected,
        "domain": result.domain,
        "seconds": round(result.seconds, 3),
        "counterexample": result.counterexample and counterexample_fields(result.counterexample),
        "advisory": result.advisory,
        **_present(
            reason=result.reason,
            assumptions=result.assumptions,
            narrowings=[{"kind": narrowing.kind, "text": narrowing.text} for narrowing in result.narrowings],
            outside=result.outside and counterexample_fields(result.outside),
            builds=[asdict(build) for build in result.builds],
            notes=result.notes,
            group=result.group,
            kind=result.kind,
            location=_location(result.location),
        ),
    }


def _location(location: Location | None) -> dict[str, Any] | None:
    if location is None:
        return None
    return {"file": location.file, "line": location.line, **_present(function=location.function)}


def _grid(grid: Grid) -> dict[str, Any]:
    return {"columns": grid.columns, "rows": grid.rows, **_present(title=grid.title, wrong=sorted(grid.wrong))}


def _present(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value}
