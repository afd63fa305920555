"""A verdict for each global of a lit test, from all the runs of FileCheck that it asks for.

No compiler is run. Of the assembly only the declarations of globals are known: mentions.py finds the lines about each,
lines.py matches them against its right bytes, and placement.py follows FileCheck's position. A line that must fail
refutes. One about a global that may fail, for all that is known, makes a pass `bounded`.
"""

import contextlib
import time
from collections import defaultdict
from collections.abc import Collection, Container, Iterator
from dataclasses import dataclass, field, replace
from itertools import groupby, product
from typing import NamedTuple

from laneproof.commands.review.lines import Check, before_head, hints_of, match
from laneproof.commands.review.mentions import Mention, mentions
from laneproof.commands.review.patterns import BLOCK, Variables
from laneproof.commands.review.placement import Match, Objection, Order, Placement
from laneproof.commands.review.runs import (
    CheckDirective,
    FileCheckRun,
    defined_variables,
    read_directives,
    read_runs,
    unrolled,
)
from laneproof.ir.module import Global, Module
from laneproof.support.errors import InputError, Unsupported
from laneproof.support.results import Counterexample, Grid, Location, Narrowing, NarrowingKind, Result, Verdict
from laneproof.targets.backend import PrintedGlobal
from laneproof.targets.registry import DEFAULT_BACKEND, MODELLED, backend_of
from laneproof.verify.verdict import Outcome, narrowed

_COLUMNS = 12
_LONGEST_QUOTE = 400


@dataclass
class _Findings:
    """What all runs say about one global."""

    checks: list[Check] = field(default_factory=list)
    """The right lines that check some byte."""
    wrong: list[Check] = field(default_factory=list)
    unknown: list[str] = field(default_factory=list)
    idle_lines: list[int] = field(default_factory=list)
    failures: list[Objection] = field(default_factory=list)
    """Why FileCheck fails on it though its bytes are right."""
    narrowings: list[Narrowing] = field(default_factory=list)
    seconds: float = 0.0

    @property
    def evidence(self) -> list[Check]:
        return self.wrong[:1] or ([] if self.failures else self.checks)

    def take_for_granted(self, text: str) -> None:
        self.narrowings.append(Narrowing(NarrowingKind.EFFECT, text))

    def add(self, objection: Objection) -> None:
        if objection.is_certain:
            self.failures.append(objection)
        else:
            self.take_for_granted(f"FileCheck passes, though {objection.problem}")


class Judgement(NamedTuple):
    results: list[Result]
    """One for each global that has an initializer."""
    checks: dict[str, list[Check]]
    """The lines that each result rests on: right ones, or a wrong one."""
    notes: list[str]
    """What was not judged."""


def judge(module: Module, in_functions: Collection[int] = ()) -> Judgement:
    """`in_functions` are the lines that are judged elsewhere, as the code of functions."""
    findings: dict[str, _Findings] = defaultdict(_Findings)
    runs, skipped = read_runs(module.written, module.triple)
    backends = dict.fromkeys(backend_of(run.target.triple) for run in runs) or [DEFAULT_BACKEND]
    orders = {backend: Order(module, backend.declarations) for backend in backends}
    printed = {name for order in orders.values() for name in order.printed}
    variables = [each for each in module.globals.values() if each.name in printed and _is_initialized(each, findings)]
    if not (variables or in_functions):
        raise InputError(
            f"{module.file} has no global with an initializer, and no function whose CHECK lines are its whole body, "
            "as update_llc_test_checks.py writes them, so there is nothing to review; see `laneproof audit`"
        )
    unjudged: set[int] = set()
    for backend, order in orders.items():
        names = backend.declarations.names(module)
        for name in printed - names.keys():
            findings[name].unknown.append(f"its name in the {backend.language} clashes with another, and gets a suffix")
        for run in runs:
            if backend_of(run.target.triple) is backend:
                unjudged.update(_Reading(run, order, names, findings).read(module))
    limits = [
        Narrowing(NarrowingKind.CONFIGURATION, f"what is not judged is right: {each}")
        for each in skipped
        if each.may_read_assembly
    ]
    limits += _unreported_doubts(findings, {variable.name for variable in variables})
    for variable in variables:
        findings[variable.name].narrowings += limits
    results = [_result(variable, findings[variable.name], runs) for variable in variables]
    notes = [f"not judged: {each}" for each in skipped]
    beyond = "not judged beyond the initialised globals" + (" and whole functions" if in_functions else "")
    if lines := sorted(unjudged - {0, *in_functions}):
        notes.append(f"{beyond}: lines {_ranges(lines)}")
    if 0 in unjudged:
        notes.append(f"{beyond}: --implicit-check-not")
    if in_functions and (idle := [result.name for result in results if result.verdict is Verdict.VACUOUS]):
        notes.append(f"no line checks the bytes of {_quote(', '.join(idle))}")  # the script writes none for globals
        results = [result for result in results if result.verdict is not Verdict.VACUOUS]
    decided = [result.name for result in results if result.verdict.passed or result.verdict is Verdict.REFUTED]
    return Judgement(results, {name: findings[name].evidence for name in decided}, notes)


def _unreported_doubts(findings: dict[str, _Findings], reported: Container[str]) -> Iterator[Narrowing]:
    """A global with no result, or a vacuous one, cannot show that its lines may fail. So the passes rest on them."""
    for name, found in findings.items():
        if name not in reported:
            problems = [
                f"line {check.mention.patterns[0].line} does not match its declaration" for check in found.wrong
            ]
            for problem in [*problems, *[failure.problem for failure in found.failures]]:
                yield Narrowing(NarrowingKind.EFFECT, f"the lines about {name} pass, though {problem}")
        if name not in reported or not (found.checks or found.wrong or found.failures or found.unknown):
            yield from (replace(doubt, text=f"{doubt.text} (about {name})") for doubt in found.narrowings)


def _ranges(numbers: list[int]) -> str:
    runs = [[number for _, number in run] for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])]
    return _quote(", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs))


def _is_initialized(variable: Global, findings: dict[str, _Findings]) -> bool:
    try:
        return variable.definition.initializer is not None
    except Unsupported as error:
        findings[variable.name].unknown.append(str(error))
        return True


class _Reading:
    """One run's pass over the CHECK lines."""

    def __init__(self, run: FileCheckRun, order: Order, names: dict[str, str], findings: dict[str, _Findings]) -> None:
        self.run, self.order, self.names, self.findings = run, order, names, findings
        self.layout = backend_of(run.target.triple).layout(run.target)
        self.subjects: dict[str, PrintedGlobal] = {}
        self.matched: set[str] = set()
        self.variables: Variables = {}
        self.placement = Placement(order, self._line_of, self.variables)

    def read(self, module: Module) -> list[int]:
        """Gives the lines that it cannot judge."""
        try:
            self.variables |= defined_variables(self.run)
        except Unsupported as error:
            raise InputError(f"{module.file}: in a RUN line's -D, {error}") from None
        try:
            directives = list(read_directives(module.written, self.run))
        except Unsupported as error:
            for name in self.order.printed:
                self.findings[name].unknown.append(str(error))
            return []
        in_assembly = {self.names[name]: name for name in self.order.printed if name in self.names}
        for step in mentions(unrolled(directives, self.run, len(in_assembly) + 1), in_assembly, self.order.syntax):
            self._follow(step)
        for objection in self.placement.finish():
            self.findings[objection.name].add(objection)
        caveats = [*self.run.caveats, *self._caveats(directives)]
        for name, caveat in product(self.matched, caveats):
            self.findings[name].take_for_granted(caveat)
        return self.placement.unjudged

    def _caveats(self, directives: list[CheckDirective]) -> Iterator[str]:
        used = {directive.prefix for directive in directives}
        for prefix in self.run.prefixes:
            if prefix not in used and not self.run.allows_unused_prefixes:
                yield f"FileCheck passes, though no line has the prefix {prefix}"
        for directive in directives:
            if self.run.strict_whitespace and directive.has_odd_spaces:
                yield f"line {directive.pattern.line} has llc's own spaces, as --strict-whitespace asks"
                break

    def _follow(self, step: Mention | CheckDirective) -> None:
        directive = step.directive if isinstance(step, Mention) else step
        if directive.kind == "LABEL" and self.run.scopes_variables:
            for name in [name for name in self.variables if not name.startswith("$")]:
                del self.variables[name]
        patterns, about = [directive.pattern], None
        if isinstance(step, Mention):
            ranked = sorted(step.candidates, key=lambda name: (name in self.matched, self.placement.is_behind(name)))
            if any(self._judge(name, step) for name in ranked):
                return
            patterns, about = [*patterns, *step.patterns], ranked[0]
        self.placement.pass_over(directive, about)
        self.variables |= {name: None for pattern in patterns for name in pattern.definitions}

    def _judge(self, name: str, mention: Mention) -> bool:
        """Whether the mention is taken to be of this global."""
        found, started, line = self.findings[name], time.monotonic(), mention.patterns[0].line
        is_only = mention.certain and len(mention.candidates) == 1
        placed = Match(name, line, mention.directive.kind, is_only and bool(mention.element_type))
        try:
            self.variables |= dict.fromkeys(mention.head.definitions)
            return self._compare(self._subject(name), mention, placed)
        except Unsupported as error:
            if len(mention.candidates) == 1:
                found.unknown.append(f"line {line} cannot be judged: {error}")
                found.take_for_granted(f"line {line}, which cannot be judged, passes")
        finally:
            found.seconds += time.monotonic() - started
        if is_only:
            self._place_unmatched(mention, placed)
        return is_only

    def _compare(self, subject: PrintedGlobal, mention: Mention, placed: Match) -> bool:
        name, line, found = placed.name, placed.line, self.findings[placed.name]
        before = before_head(subject, mention, self.variables)
        check = match(subject, mention, self.variables)
        if check is None:
            if mention.certain:
                found.wrong.append(Check(subject, mention, subject.usual_style, mention.used(self.variables), False))
                self._place_unmatched(mention, placed)
            elif len(mention.candidates) == 1:
                found.take_for_granted(f"line {line}, which does not match its declaration, is about something else")
            return mention.certain
        if not all(check.style.can_judge(*entry) for entry in subject.contents.addresses.items()):
            raise Unsupported("it holds an address that is more than a symbol and a distance, or is resized")
        is_telling = subject.variable.definition.initializer is not None and check.checks_anything()
        if not (is_telling or mention.element_type) and (self.placement.is_behind(name) or self.placement.is_lost):
            return False  # a use of the name, in a function
        if before is None and len(mention.candidates) > 1:
            return False
        is_pinned = placed.is_pinned or (is_telling and mention.certain and len(mention.candidates) == 1)
        self.matched.add(name)
        self.placement.place(placed._replace(is_pinned=is_pinned, skipped=before or ""))
        if is_telling:
            found.checks.append(check)
        else:
            found.idle_lines.append(line)
        if before is None:
            usual = next(subject.heads())
            problem = f"line {line} expects `{mention.head.text}` before its name, but llc prints `{usual}...`"
            found.add(Objection(name, line, is_pinned and not mention.patterns[0].outline.startswith(BLOCK), problem))
        if check.any_spacing:
            found.add(Objection(name, line, False, f"the spaces on line {line} are not where llc puts them"))
        for variable in [variable for variable, value in check.variables.items() if value is None]:
            found.take_for_granted(f"{variable}, whose value is not known, lets line {line} pass")
        return True

    def _place_unmatched(self, mention: Mention, placed: Match) -> None:
        """A line that is wrong or not judged still says where FileCheck is meant to be."""
        if not self.placement.is_behind(placed.name):
            self.placement.place(placed)
        else:
            self.placement.pass_over(mention.directive, placed.name)
        self.variables |= {name: None for pattern in mention.patterns for name in pattern.definitions}

    def _subject(self, name: str) -> PrintedGlobal:
        if name not in self.subjects:
            self.subjects[name] = self.order.syntax.printed(self.order.globals[name], self.names, self.layout)
        return self.subjects[name]

    def _line_of(self, name: str) -> str | None:
        with contextlib.suppress(Unsupported):
            if name in self.names:
                subject = self._subject(name)
                return next(subject.heads()) + subject.declaration()
        return None


def _result(variable: Global, found: _Findings, runs: list[FileCheckRun]) -> Result:
    result = Result(variable.name, Verdict.VACUOUS, location=variable.location, seconds=found.seconds)
    if found.wrong:
        result.verdict, result.counterexample = Verdict.REFUTED, _counterexample(found.wrong[0])
    elif found.failures:
        failure = found.failures[0]
        result.verdict = Verdict.REFUTED
        location = Location(variable.module.file, failure.line)
        result.counterexample = Counterexample(
            {"global": variable.name},
            failure.problem,
            location,
            replayed=True,
            minimal=False,
            shown=_quote(variable.text),
        )
    elif found.unknown:
        result.verdict, result.reason = Verdict.UNKNOWN, found.unknown[0]
    elif found.checks:
        narrowed(Outcome(Verdict.PROVED), found.narrowings).record(result)
        _describe(result, found.checks)
    elif found.idle_lines:
        result.reason = f"line {found.idle_lines[0]} names it, but would pass whatever its bytes were"
    elif runs:
        prefixes = ", ".join(dict.fromkeys(prefix for run in runs for prefix in run.prefixes))
        result.reason = f"no line checks its declaration (the prefixes in use: {prefixes})"
    else:
        result.reason = f"no RUN line gives {MODELLED} assembly to FileCheck"
    return result


def _describe(result: Result, checks: list[Check]) -> None:
    lines = sorted({check.mention.patterns[0].line for check in checks})
    subject = checks[0].subject
    right = _quote(subject.declaration(checks[0].style))
    result.domain = f"{'lines' if len(lines) > 1 else 'line'} {', '.join(map(str, lines))}, against {right}"
    try:
        gaps = [gap for check in checks if (gap := check.unchecked_bytes()) is not None]
    except Unsupported:
        gaps = []
    if not gaps:
        result.notes.append("what it checks is right; whether it checks every byte was not tried")
    elif unchecked := sorted(set.intersection(*map(set, gaps))):
        result.notes.append(
            f"what it checks is right, but it leaves these bytes open: {', '.join(map(str, unchecked))}"
        )


def _counterexample(check: Check) -> Counterexample:
    subject, mention = check.subject, check.mention
    module, first = subject.variable.module, mention.patterns[0]
    written = " ".join(pattern.text for pattern in mention.patterns)
    written += "".join(f" without {ban.text}" for bans in mention.banned.values() for ban in bans)
    right = subject.declaration()
    if mention.element_type and not any(subject.styles(mention.element_type, ())):
        written = f".{mention.element_type} {written}"
        right = f"{right} ({subject.size} bytes)"
    constant = _quote(str(subject.value))
    return Counterexample(
        inputs={"global": subject.variable.name, "initializer": constant},
        shown=constant,
        message=f"the line expects {_quote(written)} but the specification gives {_quote(right)}",
        location=Location(module.file, first.line),
        diagrams=_diagram(subject, mention),
        replayed=True,
        minimal=False,
    )


def _diagram(subject: PrintedGlobal, mention: Mention) -> list[Grid]:
    """The bytes around the first wrong one, where the line is a plain list of them."""
    style, image, hints = subject.usual_style, subject.contents.image, hints_of(mention)
    numbers = [style.number(hint) for hint in hints[: subject.size]]
    if style.unit != 1 or None in numbers or any(BLOCK in pattern.outline for pattern in mention.patterns):
        return []
    closed = mention.patterns[-1].outline.endswith((";", "}"))
    got = bytes(number or 0 for number in numbers)
    if closed:
        got = got.ljust(min(subject.size, len(hints) + 4096), b"\0")
    wrong = [offset for offset, byte in enumerate(got) if byte & image.care[offset] != image.data[offset]]
    if not wrong:
        return []
    shown = range(len(got))[wrong[0] // _COLUMNS * _COLUMNS :][:_COLUMNS]
    rows: list[list[object]] = [
        ["wanted", *(image.data[offset] if image.care[offset] else "any" for offset in shown)],
        ["the line has", *(got[offset] for offset in shown)],
    ]
    marks = {(1, 1 + offset - shown.start) for offset in wrong if offset in shown}
    return [Grid(["", *(f"byte {offset}" for offset in shown)], rows, wrong=marks)]


def _quote(text: str) -> str:
    return text if len(text) <= _LONGEST_QUOTE else f"{text[:_LONGEST_QUOTE]} ..."
