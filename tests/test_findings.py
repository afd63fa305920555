"""The reports in findings/ say what their commands say. `python -m proofs.findings` writes them again."""

import contextlib
import io
import json

import pytest

from laneproof.cli.main import main
from proofs import findings

DECLARED = findings.declared()


def test_the_index_and_the_folder_hold_each_finding_and_nothing_else():
    assert findings.index(DECLARED) == findings.PAGE.read_text("utf-8")
    assert sorted(findings.REPORTS.glob("*.md")) == sorted(finding.report for finding in DECLARED)


@pytest.mark.parametrize("finding", DECLARED, ids=lambda finding: finding.report.stem)
def test_a_report_is_what_its_command_gives(finding, proved, tool, monkeypatch):
    for program in finding.needs:
        tool(program)
    match finding.arguments:
        case ["prove", behaviour, "-k", pattern]:
            assert pattern in finding.result
            example = proved(behaviour).results[finding.result]["counterexample"]
        case ["audit", *_]:  # in this process, since most of a run is its start
            monkeypatch.chdir(findings.ROOT)
            with contextlib.redirect_stdout(io.StringIO()) as printed:
                main([*finding.arguments, "--format", "json", "--jobs", "1"])
            results = {result["name"]: result for result in json.loads(printed.getvalue())["results"]}
            example = results[finding.result]["counterexample"]
        case _:
            example = findings.counterexample(finding)
    assert finding.report.read_text("utf-8") == findings.report(finding, example)
