"""Writes docs/findings.md: `python -m proofs.findings`, from the root of the repository.

Each behaviour declares its findings in a `findings.toml`. What cannot be declared, the smallest input and what goes
wrong on it, comes from running the finding's command.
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
from tempfile import TemporaryDirectory
from typing import Any

from tabulate import tabulate
from tqdm import tqdm

ROOT = Path(__file__).parent.parent
PAGE = ROOT / "docs" / "findings.md"
INTRODUCTION = """\
# Findings

The defects that laneproof shows in released compilers. Each section can be pasted into an upstream report. Add
`--save DIR` to its command to get the counterexample and, where there is one, a lit test. Wrong cells are in bold.
A `prove` command finds the input in a model of the compiler; an `audit` command runs the compiler itself.

`python -m proofs.findings` writes this page from `proofs/*/findings.toml` and the result of each command."""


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

    @property
    def arguments(self) -> list[str]:
        return shlex.split(self.command)[1:]


def declared() -> list[Finding]:
    files = sorted(Path(__file__).parent.glob("*/findings.toml"))
    findings = [Finding(**entry) for file in files for entry in tomllib.loads(file.read_text("utf-8"))["finding"]]
    return sorted(findings, key=lambda finding: finding.compiler)


def counterexample(finding: Finding, saved: Path) -> Any:
    command = [sys.executable, "-m", "laneproof", *finding.arguments, "--format", "json", "--save", str(saved)]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    for result in json.loads(done.stdout)["results"] if done.stdout else ():
        if result["name"] == finding.result and result["verdict"] == "refuted":
            return result["counterexample"]
    sys.exit(f"`{finding.command}` does not refute {finding.result}. {done.stderr}".strip())


def section(finding: Finding, example: Any, saved: Path) -> str:
    """The IR is that of the audited file, or else of the lit test under `saved`."""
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
    audited = [ROOT / argument for argument in finding.arguments if argument.endswith(".ll")]
    modules = [block("llvm", code(file)) for file in audited or saved.glob(f"*/{finding.result}.ll")]
    notes = [block("text", example["notes"])] if example.get("notes") else []
    return "\n\n".join([f"### {finding.title}", listed, *modules, *map(diagram, example.get("diagrams", ())), *notes])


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


def page(sections: Sequence[tuple[Finding, str]]) -> str:
    summary = [[finding.compiler, escaped(finding.title), finding.affected] for finding, _ in sections]
    parts = [INTRODUCTION, tabulate(summary, ["Compiler", "Defect", "Affected"], "github", disable_numparse=True)]
    for compiler, group in groupby(sections, key=lambda pair: pair[0].compiler):
        parts += [f"## {compiler}", *(text for _, text in group)]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    with TemporaryDirectory() as name:
        folder = Path(name)
        written = [
            (each, section(each, counterexample(each, folder), folder)) for each in tqdm(declared(), disable=None)
        ]
    PAGE.write_text(page(written), "utf-8")
