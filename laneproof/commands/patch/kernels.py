"""Checks the kernels and launches that a patch adds or edits, each under the host function that launches it.

With free inputs almost any launcher can fail. So a failure is a hazard only if the old version passes on that input,
or, in new code, if small positive sizes cause it. A `check_` function states its own inputs.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from laneproof.commands.check import function, replay
from laneproof.commands.patch.findings import Findings, Why
from laneproof.commands.patch.session import PatchSession
from laneproof.commands.patch.versions import Headers
from laneproof.cxx.clang import toolkit
from laneproof.cxx.clang.driver import Options
from laneproof.cxx.clang.program import CHECK_PREFIX
from laneproof.cxx.flags.configurations import Configuration, Mode, configurations, in_each
from laneproof.cxx.harness import launches
from laneproof.cxx.harness.builder import ProbeBuilder
from laneproof.cxx.harness.subject import Conditions, Subject, whole_function
from laneproof.cxx.syntax.lexical import words
from laneproof.cxx.syntax.source import FunctionDef, SourceFile
from laneproof.cxx.syntax.trees import text_of
from laneproof.cxx.syntax.uses import with_users
from laneproof.support.errors import InputError, Unsupported
from laneproof.support.results import Result

RULE = "kernel"
SMALL = 1024
_SHARE_OF_BUDGET = 2
_ROUND_SIZES = (32, 256, SMALL)
_INTEGER = re.compile(r"(const |unsigned |long |std::)*(int|long|unsigned|size_t|ptrdiff_t|u?int(32|64)_t)( const)?")


def entries(source: SourceFile, edited: Sequence[FunctionDef], findings: Findings) -> list[FunctionDef]:
    """The host functions through which to check the edits. A kernel that has none is noted."""
    uses = {each: words(text_of(each.body)) for each in source.functions}
    users = [([each.name], used) for each, used in uses.items()]
    affected = with_users([each.name for each in edited], users)
    found: dict[FunctionDef, None] = {}
    for kernel in (each for each in source.functions if each.is_kernel):
        launchers = [launcher for launcher, _ in launches.launchers(kernel)]
        if kernel.name not in affected:
            launchers = [each for each in launchers if each.name in affected]
        callers = with_users([each.name for each in launchers], users)
        checks = [each for each in source.functions if each.name in callers and _is_check(each)]
        usable = checks or [each for each in launchers if not (each.template or each.owner_template)]
        if kernel.name in affected and not usable:
            findings.omit(Why.NO_LAUNCH, source.path, kernel.location.line, kernel.name)
        found |= dict.fromkeys(usable)
        found |= dict.fromkeys(each for each in edited if _is_check(each) and kernel.name in _reached(each, uses))
    return list(found)


def _is_check(definition: FunctionDef) -> bool:
    takes_values = not any("*" in parameter.type for parameter in definition.parameters)
    return (
        definition.name.startswith(CHECK_PREFIX) and takes_values and not (definition.is_kernel or definition.template)
    )


def _counts(definition: FunctionDef) -> list[str]:
    return [each.name for each in definition.parameters if _INTEGER.fullmatch(each.type)]


def _reached(start: FunctionDef, uses: dict[FunctionDef, set[str]]) -> set[str]:
    return with_users([start.name], [(used, [each.name]) for each, used in uses.items()])


class LaunchCheck:
    def __init__(self, session: PatchSession, headers: Headers, old: FunctionDef | None, new: FunctionDef) -> None:
        self._session, self._headers, self._new = session, headers, new
        has_same_inputs = old and [p.name for p in old.parameters] == [p.name for p in new.parameters]
        self._old = old if has_same_inputs else None

    def run(self) -> Findings:
        findings, new = Findings(), self._new
        try:
            if not self._headers.are_on_disk:
                raise Unsupported("the headers on disk are not those of this version")
            [result] = in_each(self._builds, lambda options: [self._first_new_failure(options)])
        except (InputError, Unsupported) as error:
            findings.omit(Why.KERNEL_UNDECIDED, new.source.path, new.location.line, f"{new.name}: {error}")
            return findings
        if not (example := result.counterexample):
            if not result.verdict.passed:
                findings.omit(Why.KERNEL_UNDECIDED, new.source.path, new.location.line, f"{new.name}: {result.reason}")
        elif result.advisory:
            findings.omit(Why.KERNEL_INHERITED, new.source.path, new.location.line, f"{new.name}: {example.message}")
        else:
            places = [place for place in (example.location, *example.stack) if place and place.file == new.source.path]
            result.location, result.advisory = next(iter(places), new.location), not _is_check(new)
            result.notes = ["the old version does not fail on this input" if self._old else "the launch is new"]
            findings.add_hazard(result, f"{new.name}, line {result.location.line}", RULE)
        return findings

    @cached_property
    def _builds(self) -> list[Configuration]:
        session = self._session
        builds = configurations(session.build_arguments, session.repository.root / self._new.source.path, Mode.HARNESS)
        own = [each for each in builds if each.entry == session.builds[0].entry and not each.options.is_device]
        if not any(each.options.architecture for each in own):
            raise Unsupported(toolkit.ADVICE)
        return own

    def _first_new_failure(self, options: Options) -> Result:
        """One that the old version shares is marked advisory. A new one is then sought behind it, at round sizes."""
        builder = ProbeBuilder(options)

        def check(subject: Subject) -> Result:
            result = function.check(subject, builder, self._session.solver(subject.name, _SHARE_OF_BUDGET))
            result.advisory = bool(result.counterexample) and self._failed_before(result, subject, options)
            return result

        for subject in self._subjects(self._new):
            if not (result := check(subject)).verdict.passed:
                break
        if not result.advisory:
            return result
        others = map(check, self._at_round_sizes(self._new))
        return next((each for each in others if each.counterexample and not each.advisory), result)

    def _at_round_sizes(self, definition: FunctionDef) -> Iterator[Subject]:
        """Code that mishandles a tail, or a very small input, mostly works on these."""
        if counts := _counts(definition):
            widest = [*self._subjects(definition)][-1].conditions
            for size in _ROUND_SIZES:
                are_round = [f"{name} > 0 && {name} % {size} == 0" for name in counts]
                yield whole_function(definition, replace(widest, assume=(*widest.assume, *are_round)))

    def _subjects(self, definition: FunctionDef) -> Iterator[Subject]:
        """On small sizes, and then, if there is an old version to compare with, on all."""
        names = {parameter.name for parameter in definition.parameters}
        assumed = [text for text in self._session.config.assume if words(text) & names]
        sizes = [text for text in self._session.config.sizes if text.partition(":")[0].strip() in names]
        stated = launches.with_sizes(Conditions.parse(assumed, (), sizes), definition)
        counts = _counts(definition)
        free = [name for name in counts if name not in words(" ".join(assumed))] if not _is_check(definition) else []
        limits = [[f"{name} > 0 && {name} <= {SMALL}" for name in free]]
        if free and self._old:
            limits.append([f"{name} > 0" for name in free])
        for limit in limits:
            yield whole_function(definition, replace(stated, assume=(*stated.assume, *limit)))

    def _failed_before(self, result: Result, subject: Subject, options: Options) -> bool:
        if self._old is None or result.counterexample is None:
            return False
        old, origin = whole_function(self._old, subject.conditions), result.counterexample.origin
        try:
            return replay.subject_fails(old, origin, options, origin["values"])
        except Unsupported:
            solver = self._session.solver(old.name, _SHARE_OF_BUDGET)
            return not function.check(old, ProbeBuilder(options), solver).verdict.passed
