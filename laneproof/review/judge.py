"""A verdict for each global of a lit test, from all the runs of FileCheck that it asks for."""

import time
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property

from laneproof.errors import InputError, Unsupported
from laneproof.ir.entities import Global
from laneproof.ir.module import Module
from laneproof.ir.tokens import names_in
from laneproof.results import Counterexample, Grid, Location, Result, Verdict
from laneproof.review.addresses import ptx_names
from laneproof.review.directives import defined_variables, read_directives
from laneproof.review.lines import Check, Subject, hints_of, match
from laneproof.review.mentions import Mention, mentions
from laneproof.review.patterns import BLOCK, Variables
from laneproof.review.printing import declaration
from laneproof.review.runs import Run, read_runs
from laneproof.review.target import nvptx_layout

_COLUMNS = 12
_LONGEST_QUOTE = 400


@dataclass
class Findings:
    """What all runs say about one global."""

    checks: list[Check] = field(default_factory=list)
    """The right lines that check some byte."""
    wrong: list[Check] = field(default_factory=list)
    unknown: list[str] = field(default_factory=list)
    idle_lines: list[int] = field(default_factory=list)
    comes_too_late: str = ""
    """A later global that the lines check before this one."""
    seconds: float = 0.0


def judge(module: Module) -> tuple[list[Result], dict[str, list[Check]]]:
    """A result for each global that has an initializer, and the lines that it rests on: right ones, or a wrong one."""
    findings: dict[str, Findings] = defaultdict(Findings)
    variables = [variable for variable in module.globals.values() if _is_initialized(variable, findings)]
    if not variables:
        raise InputError(f"{module.file} has no global with an initializer, so there is nothing to review")
    names = ptx_names(module)
    runs = read_runs(module.written, module.triple)
    in_ptx = {names[variable.name]: variable.name for variable in variables if variable.name in names}
    for run in runs:
        _Reading(module, run, names, findings).read(in_ptx)
    for variable in variables:
        if variable.name not in names:
            findings[variable.name].unknown.append("its name in the PTX clashes with another, and gets a suffix")
    results = [_result(variable, findings[variable.name], runs) for variable in variables]
    decided = [result.name for result in results if result.verdict in (Verdict.PROVED, Verdict.REFUTED)]
    return results, {name: findings[name].wrong[:1] or findings[name].checks for name in decided}


def _is_initialized(variable: Global, findings: dict[str, Findings]) -> bool:
    if variable.name.startswith(("llvm.", "nvvm.")):  # the back end prints none of these
        return False
    try:
        return variable.definition.initializer is not None and variable.definition.kind in ("global", "constant")
    except Unsupported as error:
        findings[variable.name].unknown.append(str(error))
        return True


class _Reading:
    """One run's pass over the CHECK lines."""

    def __init__(self, module: Module, run: Run, names: dict[str, str], findings: dict[str, Findings]) -> None:
        self.module, self.run, self.names, self.findings = module, run, names, findings
        self.layout = nvptx_layout(run.pointer_bits, run.short_pointers)
        self.subjects: dict[str, Subject] = {}
        self.matched: set[str] = set()
        self.latest: Global | None = None
        try:
            self.variables: Variables = defined_variables(run)
        except Unsupported as error:
            raise InputError(f"{module.file}: in a RUN line's -D, {error}") from None

    def read(self, in_ptx: dict[str, str]) -> None:
        for mention in mentions(read_directives(self.module.written, self.run), in_ptx):
            self.variables |= {name: None for pattern in mention.others for name in pattern.definitions}
            if not any(
                self._judge(name, mention) for name in sorted(mention.candidates, key=self.matched.__contains__)
            ):
                self.variables |= {name: None for pattern in mention.patterns for name in pattern.definitions}

    def _judge(self, name: str, mention: Mention) -> bool:
        found, started, line = self.findings[name], time.monotonic(), mention.patterns[0].line
        try:
            if name not in self.subjects:
                self.subjects[name] = Subject(self.module.globals[name], self.names, self.layout)
            subject = self.subjects[name]
            check = match(subject, mention, self.variables)
            if check is None:
                if mention.certain:
                    found.wrong.append(
                        Check(subject, mention, subject.usual_style, mention.used(self.variables), False)
                    )
                return False
            self.matched.add(name)
            if mention.in_order and mention.certain:
                self._keep_order(subject.variable)
            if not all(check.style.can_judge(*entry) for entry in subject.contents.addresses.items()):
                raise Unsupported("it holds an address that is more than a symbol and a distance, or is resized")
            if check.checks_anything():
                found.checks.append(check)
            else:
                found.idle_lines.append(line)
            return True
        except Unsupported as error:
            if len(mention.candidates) == 1:
                found.unknown.append(f"line {line} cannot be judged: {error}")
            return False
        finally:
            found.seconds += time.monotonic() - started

    def _keep_order(self, variable: Global) -> None:
        """llc prints globals in the file's order, but one that another's initializer names may come sooner."""
        if variable.name in self._pointed_to:
            return
        if self.latest and variable.span < self.latest.span:
            self.findings[variable.name].comes_too_late = self.latest.name
        else:
            self.latest = variable

    @cached_property
    def _pointed_to(self) -> set[str]:
        return {name for each in self.module.globals.values() for name in names_in(each.text) if name != each.name}


def _result(variable: Global, found: Findings, runs: list[Run]) -> Result:
    result = Result(variable.name, Verdict.VACUOUS, location=variable.location, seconds=found.seconds)
    if found.wrong:
        result.verdict, result.counterexample = Verdict.REFUTED, _counterexample(found.wrong[0])
    elif found.unknown:
        result.verdict, result.reason = Verdict.UNKNOWN, found.unknown[0]
    elif found.checks:
        result.verdict = Verdict.PROVED
        _describe(result, found.checks)
        if found.comes_too_late:
            result.notes.append(
                f"its bytes are right, but llc prints it before {found.comes_too_late}, so FileCheck will fail"
            )
    elif found.idle_lines:
        result.reason = f"line {found.idle_lines[0]} names it, but would pass whatever its bytes were"
    elif runs:
        prefixes = ", ".join(dict.fromkeys(prefix for run in runs for prefix in run.prefixes))
        result.reason = f"no line checks its declaration (the prefixes in use: {prefixes})"
    else:
        result.reason = "no RUN line gives NVPTX assembly to FileCheck"
    return result


def _describe(result: Result, checks: list[Check]) -> None:
    lines = sorted({check.mention.patterns[0].line for check in checks})
    subject = checks[0].subject
    right = _quote(declaration(subject.name, subject.contents, checks[0].style))
    result.domain = f"line{'s' * (len(lines) > 1)} {', '.join(map(str, lines))}, against {right}"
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
    if any(check.any_spacing for check in checks):
        result.notes.append("its bytes are right, but its spaces are not where llc puts them, so FileCheck will fail")


def _counterexample(check: Check) -> Counterexample:
    subject, mention = check.subject, check.mention
    module, first = subject.variable.module, mention.patterns[0]
    written = " ".join(pattern.text for pattern in mention.patterns)
    written += "".join(f" without {ban.text}" for bans in mention.banned.values() for ban in bans)
    right = declaration(subject.name, subject.contents, subject.usual_style)
    if mention.element_type and not any(subject.styles(mention)):
        written = f".{''.join(map(str, mention.element_type))} {written}"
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


def _diagram(subject: Subject, mention: Mention) -> list[Grid]:
    """The bytes around the first wrong one, where the line is a plain list of them."""
    style, image, hints = subject.usual_style, subject.contents.image, hints_of(mention)
    numbers = [style.number(hint) for hint in hints[: subject.size]]
    if style.unit != 1 or None in numbers or any(BLOCK in pattern.outline for pattern in mention.patterns):
        return []
    closed = mention.patterns[-1].outline.endswith((";", "}"))
    got = bytes(number or 0 for number in numbers).ljust(min(subject.size, len(hints) + 4096) * closed, b"\0")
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
