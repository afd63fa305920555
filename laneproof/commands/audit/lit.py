"""Writes a lit test that fails for as long as the compiler makes the same mistake."""

import re
import shlex
from collections.abc import Iterable
from typing import NamedTuple

from laneproof.commands.audit.compilers import Llc, Tool
from laneproof.reports.wording import input_text
from laneproof.support.results import Counterexample
from laneproof.targets.nvptx.initializers import Image
from laneproof.targets.nvptx.printing import GlobalData, Style, declaration
from laneproof.targets.nvptx.syntax import PtxVariable


class Checks(NamedTuple):
    right: list[str]
    """Patterns that the output must have."""
    wrong: list[str]
    """Patterns that it must not have, all of them in this order."""


def for_crash(name: str) -> Checks:
    return Checks([_literal(max(re.split(r"\W", name), key=len)) or "{{.}}"], [])


def for_global(name: str, wanted: Image, printed: PtxVariable) -> Checks:
    style = Style(printed.type.bits // 8, listed=printed.count is not None, floating=printed.type.kind == "f")
    return Checks([_literal(declaration(name, GlobalData(wanted), style))], [])


def never_again(lines: Iterable[str]) -> Checks:
    """Labels and depots are numbered by their function's place in the file, so those numbers may differ."""
    code = [line.partition("//")[0].strip() for line in lines]
    patterns = [
        re.sub(r"(?<=__local_depot)\d+|(?<=\$L__BB)\d+|(?<= #)\d+", "{{[0-9]+}}", _literal(line)) for line in code
    ]
    return Checks([], list(filter(None, patterns)))


def test(tool: Tool, example: Counterexample, checks: Checks, source: str) -> str:
    command = shlex.join(["llc", *tool.target.arguments] if isinstance(tool, Llc) else [tool.name, *tool.command[1:]])
    lines = [f"RUN: {command.replace('%', '%%')} < %s > %t"]
    lines += ["RUN: FileCheck %s < %t"] * bool(checks.right)
    lines += ["RUN: not FileCheck %s --check-prefix=WRONG < %t"] * bool(checks.wrong)
    remarks = [example.message, *([f"Input: {input_text(example)}"] if example.inputs else [])]
    lines += ["", *[f"COM: {_one_line(remark)}" for remark in remarks], ""]
    lines += [f"CHECK: {pattern}" for pattern in checks.right] + [f"WRONG: {pattern}" for pattern in checks.wrong]
    return "".join(f"; {line}\n" if line else "\n" for line in lines) + "\n" + source


def _literal(text: str) -> str:
    return re.sub(r"\{\{|\[\[", lambda found: "{{" + re.escape(found[0]) + "}}", text)


def _one_line(text: str) -> str:
    """Also keeps lit from finding one of its keywords in it."""
    return re.sub(r"(?<=[A-Z])([:.])", r" \1", " ".join(text.split())[:300])
