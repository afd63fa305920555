"""Writes the reports in findings/ and their index, docs/findings.md: `python -m proofs.findings [TEXT]`.

Each behaviour declares its findings in a `findings.toml`. What cannot be declared, the smallest input and what goes
wrong on it, comes from running the finding's command. With TEXT, only reports that have it in their name are written.
"""

import json
import shlex
import subprocess
import sys
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

from tabulate import tabulate
from tqdm import tqdm

ROOT = Path(__file__).parent.parent
PAGE = ROOT / "docs" / "findings.md"
REPORTS = ROOT / "findings"
LANGUAGES = {".ll": "llvm", ".py": "python"}
INTRODUCTION = """\
# Findings

{count} defects that laneproof shows in released software. Each links to a report that can be pasted upstream, with the
smallest input, the cause, and the command that shows it. Add `--save DIR` to that command to get a lit test.

To add one, put its reproducer in `findings/`, declare it in a `proofs/*/findings.toml`, and run
`python -m proofs.findings NAME`."""


@dataclass(frozen=True)
class Finding:
    title: str
    compiler: str
    affected: str
    evidence: str
    """What was run, and what was only read."""
    cause: str
    repair: str
    command: str
    result: str
    """The name of the command's result that shows it."""
    upstream: str = ""
    needs: Sequence[str] = ()
    """The programs that the command runs."""
    signature: Sequence[Any] = ()
    """The features by which `laneproof audit` knows it."""

    @property
    def arguments(self) -> list[str]:
        return shlex.split(self.command)[1:]

    @property
    def reproducer(self) -> Path | None:
        """The file in findings/ that the command reads, or else the lit test that a proof has saved."""
        read = [ROOT / argument for argument in self.arguments if argument.startswith(f"{REPORTS.name}/")]
        return next(iter([*read, *ROOT.glob(f"counterexamples/*/{self.result}.ll")]), None)

    @property
    def report(self) -> Path:
        return REPORTS / f"{self.reproducer.stem if self.reproducer else self.result}.md"


def declared() -> list[Finding]:
    files = sorted(Path(__file__).parent.glob("*/findings.toml"))
    findings = [Finding(**entry) for file in files for entry in tomllib.loads(file.read_text("utf-8"))["finding"]]
    return sorted(findings, key=lambda finding: finding.compiler)


def counterexample(finding: Finding) -> Any:
    command = [sys.executable, "-m", "laneproof", *finding.arguments, "--format", "json"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    for result in json.loads(done.stdout)["results"] if done.stdout else ():
        if result["name"] == finding.result and result["verdict"] == "refuted":
            return result["counterexample"]
    sys.exit(f"`{finding.command}` does not refute {finding.result}. {done.stderr}".strip())


def report(finding: Finding, example: Any) -> str:
    shown = example.get("shown") or ", ".join(f"{name} = {value}" for name, value in example["inputs"].items())
    facts = {
        "Affected": f"{finding.compiler} {finding.affected}. {finding.evidence}",
        "Smallest input": "" if "\n" in shown else shown and f"`{shown}`",  # several lines are the module itself
        "What goes wrong": escaped(example["message"]),
        "Cause": finding.cause,
        "Repair": finding.repair,
        "Upstream": finding.upstream and f"<{finding.upstream}>",
        "Reproduce": f"`{finding.command}`",
    }
    listed = "\n".join(f"- **{name}:** {fact}" for name, fact in facts.items() if fact)
    file = finding.reproducer
    modules = [block(LANGUAGES.get(file.suffix, "cpp"), code(file))] if file else []
    notes = [block("text", example["notes"])] if example.get("notes") else []
    diagrams = map(diagram, example.get("diagrams", ()))
    return "\n\n".join([f"# {escaped(finding.title)}", listed, *modules, *diagrams, *notes]) + "\n"


def code(module: Path) -> list[str]:
    return [line for line in module.read_text("utf-8").splitlines() if not line.startswith(";")]


def block(language: str, lines: list[str]) -> str:
    return "\n".join([f"```{language}", "\n".join(lines).strip("\n"), "```"])


def diagram(grid: Any) -> str:
    cells = [[escaped(cell) for cell in row] for row in grid["rows"]]
    for row, column in grid.get("wrong", ()):
        cells[row][column] = cells[row][column] and f"**{cells[row][column]}**"
    title = f"*{escaped(grid['title'])}*\n\n" if grid.get("title") else ""
    return title + tabulate(cells, [escaped(name) for name in grid["columns"]], "github", disable_numparse=True)


def escaped(text: object) -> str:
    return str(text).replace("|", r"\|").replace("<", r"\<").replace("*", r"\*")


def index(findings: Sequence[Finding]) -> str:
    def row(finding: Finding) -> str:
        file = finding.reproducer
        link = f"[{file.suffix}](../{file.relative_to(ROOT)})" if file else ""
        return f"| [{escaped(finding.title)}](../{finding.report.relative_to(ROOT)}) | {finding.affected} | {link} |"

    parts = [INTRODUCTION.format(count=len(findings))]
    for compiler, group in groupby(findings, key=lambda finding: finding.compiler):
        parts += [
            f"## {compiler}",
            "\n".join(["| Defect | Affected | Input |", "| --- | --- | --- |", *map(row, group)]),
        ]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    for each in tqdm([each for each in declared() if "".join(sys.argv[1:2]) in each.report.stem], disable=None):
        each.report.write_text(report(each, counterexample(each)), "utf-8")
    PAGE.write_text(index(declared()), "utf-8")
