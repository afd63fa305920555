"""`laneproof tests`: the mutants of a file or a behaviour, their fates, and the tests that kill them.

Claims and tables are the oracles. A mutant is killed only by an input that was run in CPython, and is equivalent only
by a proof. Small probes are run first, and the solver gets what they leave.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from types import FunctionType, ModuleType

from laneproof.commands.mutate.kill import Fate, MutantStatus, MutationAnalysis, cover
from laneproof.commands.mutate.mutants import Mutant, mutants_of
from laneproof.commands.mutate.oracles import Oracle, Test
from laneproof.commands.mutate.reach import defined_in, model_among, reach_of
from laneproof.commands.mutate.routes import OriginalRun, run_original
from laneproof.lang.claims import Claim, Table
from laneproof.python.cases import parameters_of
from laneproof.python.loader import Source, not_run, unbound
from laneproof.smt.solver import Solver
from laneproof.support import behaviours
from laneproof.support.errors import InputError
from laneproof.support.results import Result, Verdict
from laneproof.support.settings import Settings
from laneproof.verify.workers import Lost, in_workers


@dataclass
class Survey:
    source: Source
    unusable: list[Result]
    """Of the claims that do not hold on the original, and so can show nothing about a mutant."""
    fates: dict[Mutant, Fate]
    tests: dict[str, tuple[Test, list[Mutant]]]
    """By name, each with all that it kills."""


def survey(source: Source, patterns: Sequence[str], settings: Settings) -> Survey:
    """`patterns` narrow the functions that are mutated."""
    with source.active():
        oracles = _oracles(source)
        model = _model(source, oracles)
        reach = reach_of([oracle.judge for oracle in oracles])
        mutants = mutants_of(_chosen(model, patterns), reach.clear_caches)
        if not mutants:
            raise InputError(f"{source.name} has nothing to mutate: its claims must call a function that computes")
        mutated = {mutant.function for mutant in mutants}
        concerned = [oracle for oracle in oracles if not mutated.isdisjoint(oracle.reach.functions)]
        oracles, unusable = _usable(concerned, model, settings)
        unusable += map(not_run, unbound(vars(source.module)))
        if unusable and concerned and not oracles:
            return Survey(source, unusable, {}, {})
        probes = sorted((probe for oracle in oracles for probe in oracle.probes()), key=lambda probe: probe.size)
        analysis = MutationAnalysis(oracles, probes, settings, model)
        fates = analysis.fates(mutants)
        return Survey(source, unusable, fates, _tests(analysis, fates))


def _oracles(source: Source) -> list[Oracle]:
    claims = [claim for claim in behaviours.members(source.module, Claim) if claim.expect != "refuted"]
    oracles = [*map(Oracle, claims), *map(Oracle, behaviours.members(source.module, Table))]
    if not oracles:
        raise InputError(f"{source.name} has no table, and no claim that is expected to hold")
    return oracles


def _model(source: Source, oracles: list[Oracle]) -> list[FunctionType]:
    """What the module lists in `MUTATE`, or else all that its tables and claims call, but for their checks."""
    claims = {oracle.judge.function for oracle in oracles if isinstance(oracle.judge, Claim)}
    listed = getattr(source.module, "MUTATE", None)
    if listed is None:
        functions = reach_of([oracle.judge for oracle in oracles]).functions
        return [function for function in model_among(functions) if function not in claims]
    if not isinstance(listed, list | tuple) or not all(
        isinstance(i, ModuleType | FunctionType | Table) for i in listed
    ):
        raise InputError(f"{source.name}: MUTATE must be a list of modules, functions and tables")
    parts = (defined_in(item) if isinstance(item, ModuleType) else [getattr(item, "function", item)] for item in listed)
    return list(dict.fromkeys(one for part in parts for one in part if isinstance(one, FunctionType)))


def _chosen(model: list[FunctionType], patterns: Sequence[str]) -> list[FunctionType]:
    def matches(function: FunctionType, pattern: str) -> bool:
        full = f".{function.__module__}.{function.__qualname__}"
        return fnmatchcase(full, f"*.{pattern}") if "." in pattern else fnmatchcase(function.__name__, pattern)

    for pattern in patterns:
        if not any(matches(function, pattern) for function in model):
            raise behaviours.no_such("function of the model", pattern, [function.__qualname__ for function in model])
    return [function for function in model if not patterns or any(matches(function, p) for p in patterns)]


def _usable(oracles: list[Oracle], model: list[FunctionType], settings: Settings) -> tuple[list[Oracle], list[Result]]:
    """Those that hold on the original, the cheapest first, and the results of the others."""

    def original_run(number: int) -> OriginalRun | None:
        judge = oracles[number].judge
        parameters_of(judge.function)  # it refuses a parameter with no domain
        return run_original(judge, model, Solver(settings, judge.name)) if isinstance(judge, Claim) else None

    costed, unusable = [], []
    for answer, oracle in zip(in_workers(original_run, len(oracles), settings), oracles, strict=True):
        if answer is None:  # a table kills on any difference, so it goes first
            costed.append((0, oracle))
        elif isinstance(answer, Lost):
            unusable.append(Result(oracle.name, Verdict.UNKNOWN, reason=answer.reason))
        elif answer.result.verdict.passed:
            costed.append((answer.cost, replace(oracle, routes=answer.routes)))
        else:
            unusable.append(answer.result)
    return [oracle for _, oracle in sorted(costed, key=lambda pair: pair[0])], unusable


def _tests(analysis: MutationAnalysis, fates: dict[Mutant, Fate]) -> dict[str, tuple[Test, list[Mutant]]]:
    killers = sorted(analysis.killers(fates), key=lambda test: (analysis.oracles.index(test.oracle), test.size))
    killed = [mutant for mutant, fate in fates.items() if fate.status is MutantStatus.KILLED]
    rows = in_workers(lambda n: [test.kills(killed[n]) for test in killers], len(killed), analysis.settings)
    kills: dict[Test, set[Mutant]] = {test: set() for test in killers}
    for row, mutant in zip(rows, killed, strict=True):
        for number, test in enumerate(killers):
            is_own = (analysis.oracles[fates[mutant].oracle], fates[mutant].inputs) == (test.oracle, test.inputs)
            if is_own or (not isinstance(row, Lost) and row[number]):
                kills[test].add(mutant)
    return {
        f"test_{number}": (test, [mutant for mutant in killed if mutant in kills[test]])
        for number, test in enumerate(cover(kills), 1)
    }
