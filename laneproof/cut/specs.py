"""`laneproof check FILE --spec NAME`: a behaviour's claims, about functions that are cut out of the user's file."""

import re
from collections.abc import Collection, Mapping
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from laneproof import behaviours
from laneproof.cpp.clang import Options
from laneproof.cpp.extension import Spec
from laneproof.cut import bridge
from laneproof.cut.build import build
from laneproof.cut.cutter import Cut, Request
from laneproof.cut.lexical import line_marker, words
from laneproof.cut.outline import Outline
from laneproof.cut.probe import Probe
from laneproof.cut.source import Function, Source
from laneproof.cut.standins import PLACE
from laneproof.cut.state import left_alone, shared_state
from laneproof.cut.subject import require_whole
from laneproof.engine.jobs import Job
from laneproof.errors import InputError
from laneproof.files import read_text
from laneproof.lang.claims import Claim
from laneproof.python import loader
from laneproof.python.prove import prove
from laneproof.results import Counterexample, Result, Verdict
from laneproof.solver import Solver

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
    source: Source,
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
        Job(claim.name, partial(_check, probe, function, claim, expected, origin), expected, spec.name)
        for name, function in functions.items()
        for claim in spec.families[name]
        for expected in [Verdict.REFUTED if expect_known and claim.expect == "refuted" else Verdict.BOUNDED]
    ]


def stood_in_for(source: Source, spec: Spec) -> set[str]:
    """The names for which the specification runs its own code, whatever the file defines."""
    functions = _functions(source, spec, ())
    return _Wrapper(functions, spec).stood_in_for - {function.name for function in functions.values()}


def replay_family(
    source: Source, name: str, family: str, only: list[str], options: Options, inputs: dict[str, Any]
) -> Counterexample | None:
    for spec in load(name):
        for claim in (claim for claims in spec.families.values() for claim in claims if claim.name == family):
            functions = _functions(source, spec, only)
            return bridge.replay(_compiled(functions, spec, options), claim, inputs)
    raise InputError(f"{name} has no family named {family}")


def _check(
    probe: Probe, function: Function, claim: Claim[Any], expected: Verdict, origin: dict[str, Any], solver: Solver
) -> Result:
    with bridge.running(bridge.Runner(probe, solver)):
        result = prove(claim, solver)
    unbounded = expected is Verdict.BOUNDED and result.verdict is Verdict.PROVED
    result.expected, result.location = Verdict.PROVED if unbounded else expected, function.location
    if result.notes:  # the family's own description says more than the claim's parameters do
        result.domain, result.assumptions = result.notes[0], []
        result.notes = result.notes if result.counterexample else []
    result.assumptions += probe.assumptions
    if example := result.counterexample:
        bridge.confirm(probe, claim, example, function.location)
        example.origin = origin | {"family": claim.name}
    return result


def _functions(source: Source, spec: Spec, only: Collection[str]) -> dict[str, Function]:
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


def _compiled(functions: Mapping[str, Function], spec: Spec, options: Options) -> Probe:
    wrapper = _Wrapper(functions, spec)
    built = build(wrapper, options, real_llvm=False)
    used = set[str]().union(*[piece.uses for piece in built.cut.kept]) & wrapper.stood_in_for
    own = [f"stand-ins for {', '.join(sorted(used))}"] * bool(used)
    variables = {name for pieces in shared_state(built.cut) for piece in pieces for name in piece.names}
    variables.update(left_alone(built.program, built.program.module.globals.keys(), built.cut, set()))
    if variables:
        own.append(f"at their initial values: {', '.join(sorted(variables))}")
    return Probe(built.program, "", wrapper.request.essential[0].location, assumptions=(*built.assumptions, *own))


class _Wrapper:
    def __init__(self, functions: Mapping[str, Function], spec: Spec) -> None:
        self._functions, self._spec = functions, spec
        self._stand_ins, self._harness = read_text(spec.stand_ins) if spec.stand_ins else "", read_text(spec.harness)
        self._optional = set(re.findall(r"\bLANEPROOF_HAS_(\w+)", self._harness)) - set(spec.functions)
        pieces = Outline(Source("", self._stand_ins)).pieces
        inherited = [member for piece in pieces if BASE in piece.names for member in piece.members]
        provided = {name for piece in [*pieces, *inherited] for name in piece.names}
        self.stood_in_for = provided - {name for piece in pieces for name in piece.enumerators}
        self.owners = {
            f.qualified_name.split("::")[-2] for f in functions.values() if inherited and "::" in f.qualified_name
        }
        # A class that is defined apart from the function comes with all of its project. Its members are enough.
        apart = {f.written_name[-2] for f in functions.values() if f.written_name[1:]} & self.owners
        self.request = Request(
            next(iter(functions.values())).source,
            frozenset({function.name for function in functions.values()} | self._optional | self.owners),
            tuple(functions.values()),
            provided=frozenset(provided | apart),
            bases=dict.fromkeys(self.owners, f"::laneproof::{BASE}"),
        )

    def before(self, cut: Cut) -> str:
        return f'#include "lanes.h"\n{self._stand_ins}'

    def after(self, cut: Cut) -> str:
        whole = {name for piece in cut.kept if piece.body and piece not in cut.hollow for name in piece.names}
        text = "\n" + "".join(f"#define LANEPROOF_HAS_{name}\n" for name in [*self._functions, *self._optional & whole])
        for name, function in self._functions.items():
            *scope, own = function.qualified_name.split("::")
            if self.owners & set(scope[-1:]):
                text += f"#undef LANEPROOF_OWNER\n#define LANEPROOF_OWNER ::{'::'.join(scope)}\n#define {name} {own}\n"
            elif name in words(self._harness):
                text += f"#define {name} ::{function.qualified_name}\n"
        return text + line_marker(f"{PLACE}{self._spec.name}/{self._spec.harness.name}", 1) + self._harness
