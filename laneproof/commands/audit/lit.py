"""Writes a lit test that fails for as long as the compiler makes the same mistake."""

import re
import shlex
from collections.abc import Iterable
from typing import NamedTuple

from laneproof.commands.audit.compilers import CompilerOutput, Llc, Tool
from laneproof.ir.module import Function
from laneproof.reports.wording import input_text
from laneproof.support.results import Counterexample
from laneproof.targets.backend import Assembly


class Checks(NamedTuple):
    right: list[str]
    """Patterns that the output must have."""
    wrong: list[str]
    """Patterns that it must not have, all of them in this order."""


def for_crash(name: str) -> Checks:
    return Checks([_literal(max(re.split(r"\W", name), key=len)) or "{{.}}"], [])


def for_global(declaration: str) -> Checks:
    return Checks([_literal(declaration)], [])


def never_again(lines: Iterable[str], assembly: Assembly | None = None) -> Checks:
    """The lines are IR if there is no `assembly`. Some of their numbers depend on the rest of the file."""
    code = [line.partition(assembly.comment_mark)[0] if assembly else line for line in lines]
    numbers = assembly.unstable_numbers if assembly else r"(?<= #)\d+"
    return Checks([], [re.sub(numbers, "{{[0-9]+}}", _literal(line.strip())) for line in code if line.strip()])


def test(tool: Tool, example: Counterexample, checks: Checks, source: str) -> str:
    command = shlex.join(["llc", *tool.target.arguments] if isinstance(tool, Llc) else [tool.name, *tool.command[1:]])
    lines = [f"RUN: {command.replace('%', '%%')} < %s > %t"]
    if checks.right:
        lines.append("RUN: FileCheck %s < %t")
    if checks.wrong:
        lines.append("RUN: not FileCheck %s --check-prefix=WRONG < %t")
    remarks = [example.message, *([f"Input: {input_text(example)}"] if example.inputs else [])]
    lines += ["", *[f"COM: {_one_line(remark)}" for remark in remarks], ""]
    lines += [f"CHECK: {pattern}" for pattern in checks.right] + [f"WRONG: {pattern}" for pattern in checks.wrong]
    return "".join(f"; {line}\n" if line else "\n" for line in lines) + "\n" + source


def with_right_checks(function: Function, right: CompilerOutput, example: Counterexample, compiler: str) -> str:
    """In the form that update_llc_test_checks.py writes, so that it can keep the lines up to date."""
    assert right.target is not None
    label, first, *rest = right.assembly.checked_lines(function.name)
    checks = [f"; CHECK-LABEL: {_literal(label)}", f"; CHECK:       {_literal(first)}"]
    checks += [f"; CHECK-NEXT:  {_literal(line)}" if line else "; CHECK-EMPTY:" for line in rest]
    command = shlex.join(right.target.arguments).replace("%", "%%")
    remarks = [example.message, *([f"Input: {input_text(example)}"] if example.inputs else [])]
    head = [
        f"; RUN: llc < %s {command} | FileCheck %s",
        "",
        f"; The lines below are the output of {compiler}, which is right.",
    ]
    head += ["; A later compiler gave this:", *[f";   {_one_line(remark)}" for remark in remarks], "", ""]
    text, brace = function.module.text, function.body_start
    return "\n".join(head) + "\n".join([text[:brace], *checks]) + ("" if text[brace] == "\n" else "\n") + text[brace:]


def _literal(text: str) -> str:
    return re.sub(r"\{\{|\[\[", lambda found: "{{" + re.escape(found[0]) + "}}", text)


def _one_line(text: str) -> str:
    """Also keeps lit from finding one of its keywords in it."""
    return re.sub(r"(?<=[A-Z])([:.])", r" \1", " ".join(text.split())[:300])
