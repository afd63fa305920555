"""Writes docs/findings.md: `python -m proofs.findings`, from the root of the repository.

Each behaviour declares its findings in a `findings.toml`. What cannot be declared, the smallest input and what goes
wrong on it, comes from running the finding's command.
"""

import json
import shlex
import subprocess
import sys
import tomllib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

from tabulate import tabulate

ROOT = Path(__file__).parent.parent
PAGE = ROOT / "docs" / "findings.md"
INTRODUCTION = """\
# Findings

The defects that laneproof shows in released compilers. Each section can be pasted into an upstream report. Add
`--save DIR` to its command to get the counterexample and, where there is one, a lit test. Wrong cells are in bold.

`python -m proofs.findings` writes this page from `proofs/*/findings.toml` and the result of each command."""


@dataclass(frozen=True)
class Finding:
    title: str
    compiler: str
    affected: str
    evidence: str
    cause: str
    repair: str
    command: str
    result: str
    upstream: str = ""


def declared() -> list[Finding]:
    files = sorted(Path(__file__).parent.glob("*/findings.toml"))
    findings = [Finding(**entry) for file in files for entry in tomllib.loads(file.read_text("utf-8"))["finding"]]
    return sorted(findings, key=lambda finding: finding.compiler)


def counterexample(finding: Finding) -> Any:
    command = [sys.executable, "-m", *shlex.split(finding.command), "--format", "json", "--jobs", "1"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    for result in json.loads(done.stdout)["results"] if done.stdout else ():
        if result["name"] == finding.result and result["verdict"] == "refuted":
            return result["counterexample"]
    sys.exit(f"`{finding.command}` does not refute {finding.result}. {done.stderr}".strip())


def section(finding: Finding, example: Any) -> str:
    shown = example.get("shown") or ", ".join(f"{name} = {value}" for name, value in example["inputs"].items())
    facts = {
        "Affected": f"{finding.compiler} {finding.affected}. {finding.evidence}",
        "Smallest input": f"`{shown}`",
        "What goes wrong": f"`{example['message']}`",
        "Cause": finding.cause,
        "Repair": finding.repair,
        "Upstream": finding.upstream and f"<{finding.upstream}>",
        "Reproduce": f"`{finding.command}`",
    }
    listed = "\n".join(f"- **{name}:** {fact}" for name, fact in facts.items() if fact)
    return "\n\n".join([f"### {finding.title}", listed, *map(diagram, example.get("diagrams", ()))])


def diagram(grid: Any) -> str:
    cells = [[escaped(cell) for cell in row] for row in grid["rows"]]
    for row, column in grid.get("wrong", ()):
        cells[row][column] = cells[row][column] and f"**{cells[row][column]}**"
    title = f"*{escaped(grid['title'])}*\n\n" if "title" in grid else ""
    return title + tabulate(cells, [escaped(name) for name in grid["columns"]], "github", disable_numparse=True)


def escaped(cell: object) -> str:
    return str(cell).replace("|", r"\|").replace("<", r"\<").replace("*", r"\*")


def page(findings: list[Finding], examples: list[Any]) -> str:
    summary = [[finding.compiler, escaped(finding.title), finding.affected] for finding in findings]
    parts = [INTRODUCTION, tabulate(summary, ["Compiler", "Defect", "Affected"], "github", disable_numparse=True)]
    for compiler, group in groupby(zip(findings, examples, strict=True), key=lambda pair: pair[0].compiler):
        parts += [f"## {compiler}", *(section(finding, example) for finding, example in group)]
    return "\n\n".join(parts) + "\n"


def generate() -> str:
    findings = declared()
    with ThreadPoolExecutor(2) as pool:
        return page(findings, list(pool.map(counterexample, findings)))


if __name__ == "__main__":
    PAGE.write_text(generate(), "utf-8")
