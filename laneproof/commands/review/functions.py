"""Judges the functions whose CHECK lines spell out their whole body, as update_llc_test_checks.py writes them.

Such lines are the assembly but for its declarations, which the target's ABI gives. So they are audited as it would be.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from laneproof.commands.audit.compilers import CompilerOutput
from laneproof.commands.audit.verdicts import AuditedItem, judge
from laneproof.commands.review.patterns import Pattern
from laneproof.commands.review.runs import CheckDirective, FileCheckRun, Skipped, read_directives
from laneproof.ir.excerpts import Excerpts
from laneproof.ir.module import Function, Module
from laneproof.smt.solver import Solver
from laneproof.support.errors import Unsupported
from laneproof.support.results import Narrowing, NarrowingKind, Result, Verdict
from laneproof.support.settings import Settings
from laneproof.targets.llc_flags import LlcFlags
from laneproof.targets.registry import backend_of
from laneproof.verify.verdict import Outcome, narrowed
from laneproof.verify.workers import Job, run_jobs

_ESCAPES = {"{{[{][{]}}": "{{", "{{\\{\\{}}": "{{", "{{\\[\\[}}": "[[", "{{$}}": "", "{{^}}": ""}
_WORST_FIRST = (Verdict.REFUTED, Verdict.UNKNOWN, Verdict.VACUOUS, Verdict.BOUNDED, Verdict.PROVED)
_OF_DECLARATIONS = ("linkage", "size", "syntax")
"""The kinds of failure that may be those of the declarations, which the test does not hold."""


class _Listing(NamedTuple):
    """What one run of FileCheck reads from a function's label up to the next label."""

    run: FileCheckRun
    label: CheckDirective
    directives: Sequence[CheckDirective]

    @property
    def body(self) -> Sequence[CheckDirective]:
        """The opening brace, and each line that must follow straight on. Empty if it does not start that way."""
        if not self.directives or self.directives[0].pattern.text != "{" or self.directives[0].kind not in ("", "NEXT"):
            return []
        gaps = (n for n, each in enumerate(self.directives) if n and each.kind not in ("NEXT", "EMPTY"))
        return self.directives[: next(gaps, None)]


class FunctionJudgement(NamedTuple):
    results: list[Result]
    """One for each function, unless none has its body spelled out."""
    lines: set[int]
    """Those that were read as assembly."""


def judge_functions(
    module: Module, runs: Sequence[FileCheckRun], skipped: Sequence[Skipped], settings: Settings
) -> FunctionJudgement:
    listings: dict[str, list[_Listing]] = defaultdict(list)
    for run in runs:
        for name, listing in _listings(module, run):
            listings[name].append(listing)
    whole = [each for own in listings.values() for each in own if len(each.body) > 1]
    if not whole:
        return FunctionJudgement([], set())
    excerpts, functions = Excerpts(module), [each for each in module.functions.values() if each.is_defined]
    jobs = [
        Job(function.name, partial(_judge_listing, excerpts, function, listing, flags))
        for function in functions
        for listing in listings[function.name]
        for flags in listing.run.compilations
    ]
    found: dict[str, list[Result]] = defaultdict(list)
    for result in run_jobs(jobs, settings):
        found[result.name].append(result)
    limits = [
        Narrowing(NarrowingKind.CONFIGURATION, f"what is not judged is right: {each}")
        for each in skipped
        if each.may_read_assembly
    ]
    results = [_worst(function, found[function.name], limits) for function in functions]
    return FunctionJudgement(results, {line.pattern.line for each in whole for line in (each.label, *each.body)})


def _listings(module: Module, run: FileCheckRun) -> Iterator[tuple[str, _Listing]]:
    names = backend_of(run.target.triple).declarations.names(module)
    functions = {symbol: name for name, symbol in names.items() if name in module.functions}
    try:
        directives = list(read_directives(module.written, run))
    except Unsupported:  # FileCheck itself rejects the file
        return
    labels = [n for n, each in enumerate(directives) if each.kind == "LABEL"]
    for start, end in zip(labels, [*labels[1:], len(directives)], strict=False):
        found = re.search(r"([\w$]+)\(?$", directives[start].pattern.outline)
        if found and found[1] in functions:
            yield functions[found[1]], _Listing(run, directives[start], directives[start + 1 : end])


def _judge_listing(
    excerpts: Excerpts, function: Function, listing: _Listing, flags: LlcFlags, solver: Solver
) -> Result:
    body, start = listing.body, listing.label.pattern.line
    if len(body) < 2:
        raise Unsupported(f"the lines after line {start} are not its whole body; run update_llc_test_checks.py on it")
    if listing.run.is_after_another_tool:
        raise Unsupported("another program changes the IR before llc gets it")
    lines = {each.pattern.line: _spelled(each.pattern) for each in body}
    text = backend_of(flags.triple).around_body(function, lines, flags)
    compiled = CompilerOutput(function.module.text, "done", text, target=flags)
    result = judge(AuditedItem(excerpts, function, None, compiled), solver)
    span = f"lines {start}-{max(lines)}"
    if example := result.counterexample:
        if example.origin["kind"] in _OF_DECLARATIONS:
            raise Unsupported(f"{span} are not valid with the declarations that the ABI gives: {example.message}")
        example.origin = {}
        result.notes.append(f"{span} expect wrong code of llc {' '.join(flags.arguments)}")
    result.domain = span
    return result


def _spelled(pattern: Pattern) -> str:
    if unknown := [str(block) for block in pattern.blocks if str(block) not in _ESCAPES]:
        raise Unsupported(f"line {pattern.line} has {unknown[0][:60]}, so it stands for more than one line of code")
    return re.sub("|".join(map(re.escape, _ESCAPES)), lambda found: _ESCAPES[found[0]], pattern.text)


def _worst(function: Function, results: Sequence[Result], limits: Sequence[Narrowing]) -> Result:
    nothing = Result(function.name, Verdict.VACUOUS, reason="no -LABEL line of a prefix in use names it")
    worst = min(results, key=lambda each: _WORST_FIRST.index(each.verdict), default=nothing)
    if worst.verdict.passed:
        others = [narrowing for each in results for narrowing in each.narrowings]
        narrowed(Outcome.of(worst), [*others, *limits]).record(worst)
        worst.domain = f"every input, for the code in {' and '.join(dict.fromkeys(each.domain for each in results))}"
    worst.location = function.location
    return worst
