"""`laneproof check FILE --spec NAME`: a behaviour's claims, about functions that are cut out of the user's file."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from laneproof.commands.check import bridge
from laneproof.commands.check.extension import Spec
from laneproof.cxx.clang.driver import Options
from laneproof.cxx.extract.build import Built, build
from laneproof.cxx.extract.extraction import Extraction, ExtractionRequest
from laneproof.cxx.extract.globals import Globals
from laneproof.cxx.extract.standins import PLACE
from laneproof.cxx.harness.probe import Probe
from laneproof.cxx.harness.subject import require_whole
from laneproof.cxx.syntax.lexical import line_marker, words
from laneproof.cxx.syntax.outline import Outline
from laneproof.cxx.syntax.source import FunctionDef, SourceFile
from laneproof.execute.core.loops import LoopSummaries
from laneproof.lang.claims import Claim
from laneproof.python import loader
from laneproof.python.prove import prove
from laneproof.smt.solver import Solver
from laneproof.support import behaviours
from laneproof.support.errors import InputError
from laneproof.support.files import read_text
from laneproof.support.results import Counterexample, Narrowing, NarrowingKind, Result, Verdict
from laneproof.verify.replay import confirm
from laneproof.verify.verdict import Outcome, narrowed
from laneproof.verify.workers import Job

BASE = "LaneproofBase"


def built_in() -> list[Spec]:
    return behaviours.collect(Spec, "specs")


def load(name: str) -> list[Spec]:
    """The specifications in a Python file, or the installed one of this name."""
    if name.endswith(".py"):
        if found := behaviours.members(loader.load(name).module, Spec):
            return found
        raise InputError(f"{name} has no laneproof.extend.Spec")
    home = behaviours.installed().get(name)
    beside = behaviours.members(import_module(f"{home}.specs"), Spec) if home and find_spec(f"{home}.specs") else []
    if found := [spec for spec in beside or built_in() if spec.name == name]:
        return found
    raise behaviours.no_such("specification", name, [spec.name for spec in built_in()])


def jobs(
    source: SourceFile,
    spec: Spec,
    options: Options,
    only: Collection[str] = (),
    *,
    expect_known: bool = False,
    found_by: str = "",
) -> list[Job]:
    """One for each family of each function that the file defines. `only` may say `covered=its_name_here`."""
    functions = _functions(source, spec, only)
    probe = _compiled(functions, spec, options)
    origin = {"front_end": "cut", **source.origin, "spec": found_by or spec.name, "flags": [*options.flags]}
    origin["functions"] = [f"{name}={function.qualified_name}" for name, function in functions.items()]
    return [
        Job(claim.name, partial(_family, probe, function, spec, claim, expected, origin), expected, spec.name)
        for name, function in functions.items()
        for claim in spec.families[name]
        for expected in [Verdict.REFUTED if expect_known and claim.expect == "refuted" else Verdict.BOUNDED]
    ]


def stood_in_for(source: SourceFile, spec: Spec, options: Options) -> set[str]:
    """The names for which the specification runs its own code, whatever the file defines."""
    functions = _functions(source, spec, ())
    plain = _Wrapper(functions, spec)
    wrapper = own[0] if (own := _with_own_methods(plain, options)) else plain
    return wrapper.stood_in_for - {function.name for function in functions.values()}


def replay_family(
    source: SourceFile, name: str, family: str, only: list[str], options: Options, inputs: dict[str, Any]
) -> Counterexample | None:
    for spec in load(name):
        claims = [*[claim for claims in spec.families.values() for claim in claims], *spec.completions.values()]
        for claim in (claim for claim in claims if claim.name == family):
            functions = _functions(source, spec, only)
            return bridge.replay(_compiled(functions, spec, options), claim, inputs)
    raise InputError(f"{name} has no family named {family}")


def _family(
    probe: Probe,
    function: FunctionDef,
    spec: Spec,
    claim: Claim[Any],
    expected: Verdict,
    origin: dict[str, Any],
    solver: Solver,
) -> Result:
    check = partial(_check, probe, function, origin, solver)
    summaries = LoopSummaries(solver)
    result = check(claim, summaries)
    if result.verdict is Verdict.BOUNDED and (completion := spec.completions.get(claim.name)):
        result = _completed(result, check(completion, summaries, thorough=False))
    unbounded = expected is Verdict.BOUNDED and result.verdict is Verdict.PROVED
    result.expected = Verdict.PROVED if unbounded else expected
    return summaries.shown_in(result)


def _completed(family: Result, rest: Result) -> Result:
    if rest.verdict.passed:
        kept = [each for each in family.narrowings if each.kind is not NarrowingKind.SIZE]
        return narrowed(Outcome.of(rest), kept).record(replace(rest, name=family.name))
    if rest.counterexample:
        return replace(rest, name=family.name)
    return replace(family, notes=[*family.notes, f"not decided beyond this domain: {rest.reason}"])


def _check(
    probe: Probe,
    function: FunctionDef,
    origin: dict[str, Any],
    solver: Solver,
    claim: Claim[Any],
    summaries: LoopSummaries,
    thorough: bool = True,
) -> Result:
    with bridge.running(bridge.Runner(probe, solver, summaries)):
        result = prove(claim, solver, thorough=thorough)
    narrowed(Outcome.of(result), probe.narrowings).record(result)
    result.location = function.location
    if result.notes:  # the family's own description says more than the claim's parameters do
        result.domain, result.assumptions = result.notes[0], []
        result.notes = result.notes if result.counterexample else []
    result.assumptions += probe.assumptions
    if example := result.counterexample:
        example.origin = origin | {"family": claim.name}
        interpreted = [lambda: True] if example.replayed else []  # `prove` has run the claim with the interpreter
        confirm(result, partial(bridge.fails_natively, probe, claim, example, function.location), *interpreted)
        if result.counterexample and not (example.replayed or summaries.is_exact):
            reason = f"a failure follows an inexact summary, and was not replayed: {example.not_replayed_because}"
            result.verdict, result.counterexample, result.reason = Verdict.UNKNOWN, None, reason
    return result


def _functions(source: SourceFile, spec: Spec, only: Collection[str]) -> dict[str, FunctionDef]:
    """By the names that the specification knows them by."""
    functions = {}
    for wanted in only or [name for name in spec.functions if source.named(name) or source.seems_to_define(name)]:
        name, _, own = wanted.rpartition("=")
        function = source.find(own)
        name = name or (spec.functions[0] if len(spec.functions) == 1 else function.name)
        if name not in spec.functions:
            raise InputError(f"{spec.name} covers {', '.join(spec.functions)}; say which, as in --function F={own}")
        require_whole(function)
        functions[name] = function
    if not functions:
        raise InputError(f"{source.path} does not define {' or '.join(spec.functions)}; name yours with --function")
    return functions


def _compiled(functions: Mapping[str, FunctionDef], spec: Spec, options: Options) -> Probe:
    wrapper = _Wrapper(functions, spec)
    wrapper, built = _with_own_methods(wrapper, options) or (wrapper, build(wrapper, options, real_llvm=False))
    narrowings, assumptions = [*built.narrowings, *_limits(wrapper, built)], [*built.assumptions]
    if used := _stand_ins_used(wrapper, built):
        text = f"the specification's stand-ins for {', '.join(sorted(used))} do what the project's do"
        if spec.assumes_stand_ins:
            assumptions.append(text)
        else:
            narrowings.append(Narrowing(NarrowingKind.STAND_IN, text))
    place = wrapper.request.essential[0].location
    return Probe(built.program, "", place, assumptions=tuple(assumptions), narrowings=tuple(narrowings))


def _with_own_methods(plain: _Wrapper, options: Options) -> tuple[_Wrapper, Built] | None:
    """With the file's own methods in place of their stand-ins, if they need neither its project nor its fields."""
    own = [f for f in plain.request.source.functions if f.name in plain.inherited and _owner(f) in plain.owners]
    if not own:
        return None
    wrapper = _Wrapper(plain.functions, plain.spec, own)
    try:
        built = build(wrapper, options, real_llvm=False)
    except InputError:
        return None
    in_use = built.extraction.closure.in_use
    has_fields = any(decl.is_variable and decl.owner in wrapper.owners and not decl.is_constant for decl in in_use)
    return None if has_fields or any(decl.body for decl in built.extraction.hollow & in_use) else (wrapper, built)


def _stand_ins_used(wrapper: _Wrapper, built: Built) -> set[str]:
    return set[str]().union(*[decl.uses for decl in built.extraction.kept]) & wrapper.stood_in_for


def _limits(wrapper: _Wrapper, built: Built) -> Iterator[Narrowing]:
    cut, provided, used = built.extraction, wrapper.request.provided, _stand_ins_used(wrapper, built)
    functions = [f for f in cut.request.source.functions if f not in cut.request.essential]
    if replaced := {f.name if f.name in provided else _owner(f) for f in functions} & used:
        text = f"this file's own {', '.join(sorted(replaced))}, which is not run, does what its stand-in does"
        yield Narrowing(NarrowingKind.STAND_IN, text)
    variables = Globals(built.program, cut.request.source).changeable()
    if variables:
        yield Narrowing(NarrowingKind.STATE, f"these are at their initial values: {', '.join(sorted(variables))}")


def _owner(function: FunctionDef) -> str:
    return "".join(function.qualified_name.split("::")[-2:-1])


class _Wrapper:
    def __init__(self, functions: Mapping[str, FunctionDef], spec: Spec, own: Sequence[FunctionDef] = ()) -> None:
        """`own` has the file's methods that run although the specification has stand-ins for them."""
        self.functions, self.spec = functions, spec
        self._stand_ins, self._harness = read_text(spec.stand_ins) if spec.stand_ins else "", read_text(spec.harness)
        self._optional = set(re.findall(r"\bLANEPROOF_HAS_(\w+)", self._harness)) - set(spec.functions)
        decls = Outline(SourceFile("", self._stand_ins)).decls
        self.inherited = {name for decl in decls if BASE in decl.names for m in decl.members for name in m.names}
        provided = self.inherited.union(*[decl.names for decl in decls]) - {function.name for function in own}
        self.stood_in_for = provided - {name for decl in decls for name in decl.enumerators}
        self.owners = {_owner(function) for function in functions.values() if self.inherited} - {""}
        # A class that is defined apart from the function comes with all of its project. Its members are enough.
        apart = {f.written_name[-2] for f in functions.values() if f.written_name[1:]} & self.owners
        self.request = ExtractionRequest(
            next(iter(functions.values())).source,
            frozenset({function.name for function in functions.values()} | self._optional | self.owners),
            (*functions.values(), *own),
            provided=frozenset(provided | apart),
            bases=dict.fromkeys(self.owners, f"::laneproof::{BASE}"),
        )

    def before(self, cut: Extraction) -> str:
        return f'#include "lanes.h"\n{self._stand_ins}'

    def after(self, cut: Extraction) -> str:
        whole = {name for decl in cut.kept if decl.body and decl not in cut.hollow for name in decl.names}
        text = "\n" + "".join(f"#define LANEPROOF_HAS_{name}\n" for name in [*self.functions, *self._optional & whole])
        for name, function in self.functions.items():
            *scope, own = function.qualified_name.split("::")
            if self.owners & set(scope[-1:]):
                text += f"#undef LANEPROOF_OWNER\n#define LANEPROOF_OWNER ::{'::'.join(scope)}\n#define {name} {own}\n"
            elif name in words(self._harness):
                text += f"#define {name} ::{function.qualified_name}\n"
        return text + line_marker(f"{PLACE}{self.spec.name}/{self.spec.harness.name}", 1) + self._harness
