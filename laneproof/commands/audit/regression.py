"""What an earlier compiler adds to a failure: whether it is new, and a right output to expect in its place."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from laneproof.commands.audit import lit
from laneproof.commands.audit.baseline import Baseline, BaselineEntry, Key
from laneproof.commands.audit.compilers import Declined, LlvmBuild
from laneproof.commands.audit.replay import saved_item
from laneproof.commands.audit.verdicts import judge
from laneproof.execute.refine.comparison import Comparison, kind_of
from laneproof.execute.refine.explain import explain
from laneproof.execute.refine.refinement import fails_for_every_choice, settle
from laneproof.ir.module import Function, Global
from laneproof.smt import terms as t
from laneproof.smt.solver import Solver
from laneproof.smt.terms import Term
from laneproof.support.results import Counterexample, Result, Verdict
from laneproof.support.settings import Settings
from laneproof.targets.backend import InvalidAssembly
from laneproof.targets.initializers import ByteComparison
from laneproof.verify.replay import confirm
from laneproof.verify.workers import Job, run_jobs

_MAX_ROUNDS = 8


def excuse_old_failures(keyed: Sequence[tuple[Key, Result]], baseline: Baseline, settings: Settings) -> None:
    """What the baseline has is excused, but a failure only if the earlier output failed wherever this one does."""
    suspects, jobs = [], []
    for key, result in keyed:
        if result.verdict.passed or not baseline.has(key, BaselineEntry.of(result)):
            continue
        if result.counterexample and (before := baseline.failures.get(key)):
            suspects.append(result)
            jobs.append(Job(result.name, partial(no_worse, before, result.counterexample.origin)))
        else:
            baseline.excuse(result)
    for result, compared in zip(suspects, run_jobs(jobs, settings), strict=True):
        if compared.verdict.passed:
            baseline.excuse(result)
        elif example := compared.counterexample:
            result.notes.append(f"it failed before too, but not here: {example.shown or example.message}")
        else:
            result.notes.append(f"it failed before too, but perhaps on fewer inputs: {compared.reason}")


def add_right_checks(results: Sequence[Result], older: LlvmBuild, settings: Settings) -> None:
    """Where the older compiler is proved right on a failing function, its output becomes the lit test's CHECK lines."""

    def compiled_rightly(example: Counterexample, solver: Solver) -> Result:
        subject = saved_item(example.origin)
        assert subject.compiled.target is not None
        tool = older.tool(subject.compiled.target)
        right = replace(subject, tool=tool, compiled=tool.compile(subject.compiled.source))
        result = judge(right, solver, brief=True)
        if result.verdict is Verdict.PROVED and isinstance(right.item, Function):
            result.notes = [lit.with_right_checks(right.item, right.compiled, example, tool.name)]
            return result
        return Result("", Verdict.UNKNOWN)

    def attempt(example: Counterexample, solver: Solver) -> Result:
        try:
            return compiled_rightly(example, solver)
        except Declined:
            return Result("", Verdict.UNKNOWN)

    examples = [each.counterexample for each in results if each.exit_status and each.counterexample]
    examples = [example for example in examples if example.files and "llc" in example.origin]
    jobs = [Job(example.origin["name"], partial(attempt, example)) for example in examples]
    for example, result in zip(examples, run_jobs(jobs, settings), strict=True):
        if result.verdict is Verdict.PROVED:
            example.files = {".ll": result.notes[0]}


def no_worse(before: Mapping[str, Any], now: Mapping[str, Any], solver: Solver) -> Result:
    """From the `origin`s of two counterexamples. A refutation shows where only the new output is wrong."""
    if before.get("kind") == "crash" or all(before.get(part) == now[part] for part in ("source", "output")):
        return Result("", Verdict.PROVED)
    old, new = saved_item(before), saved_item(now)
    try:
        compared = old.bytes() if isinstance(old.item, Global) else old.comparison()
    except InvalidAssembly:
        return Result("", Verdict.PROVED)
    if type(old.item) is not type(new.item) or now["kind"] == "crash":
        return Result("", Verdict.UNKNOWN, reason="it failed in another way")
    if isinstance(compared, ByteComparison):
        return _compare_globals(compared, new.bytes())
    # Kind by kind, since a fault on every input, such as an atomic's scope, would excuse any wrong value.
    for kind in dict.fromkeys(kind_of(each) for each in new.comparison().obligations() if each.conclusive):
        earlier, later = old.comparison(), new.comparison()
        earlier.only_kind = later.only_kind = kind
        if not (result := _compare_functions(earlier, later, solver)).verdict.passed:
            return result
    return Result("", Verdict.PROVED)


def _compare_globals(old: ByteComparison, new: ByteComparison) -> Result:
    kinds = {kind for kind, _ in old.faults}
    added = [message for kind, message in new.faults if kind not in kinds]
    added += [f"byte {offset} is wrong" for offset in sorted(set(new.wrong()) - set(old.wrong()))]
    if not added:
        return Result("", Verdict.PROVED)
    return Result("", Verdict.REFUTED, counterexample=Counterexample({}, added[0], replayed=True))


def _compare_functions(old: Comparison, new: Comparison, solver: Solver) -> Result:
    """Counterexample-guided quantifier instantiation.

    The old output is right on an input if it is so for all values of what else it reads, such as unwritten registers.
    The new one is checked under instances of that. Where it fails, the old one is checked on that input alone: either
    it is right there, or its failure gives the next instance.
    """
    old.widened = new.widened = None
    old_facts, inputs = dict(old.env.assumptions), _inputs(old) & _inputs(new)
    fails = t.and_(*old_facts, t.or_(*[each.violated for each in old.obligations() if each.conclusive]))
    choices = [variable for variable in _variables([fails]) if variable in old.source.choices.hints]
    others = [variable for variable in _variables([fails]) if variable not in inputs and variable not in choices]
    obligations = new.obligations()
    new.env.assumptions[t.not_(t.or_(*[each.violated for each in obligations if not each.conclusive]))] = None
    in_new = set(_variables(each.violated for each in obligations)) - new.source.choices.hints.keys()
    instance = {variable: t.const(0, variable.sort) for variable in others if variable not in in_new}
    for number in range(_MAX_ROUNDS):
        instance |= {choice: t.var(f"old {choice.data} {number}", choice.sort) for choice in choices}
        new.env.assumptions[t.not_(t.substitute([fails], instance)[0])] = None
        found = settle(new, solver)
        if found.verdict is Verdict.UNKNOWN:
            return Result("", Verdict.UNKNOWN, reason=found.reason)
        if found.verdict is not Verdict.REFUTED:
            return Result("", Verdict.PROVED)
        assert found.model is not None and found.obligation is not None
        given = [t.eq(each, t.const(found.model[each], each.sort)) for each in _variables([fails]) if each in inputs]
        old.env.assumptions = old_facts | dict.fromkeys(given)
        earlier = settle(old, solver, shrink=False)
        if earlier.verdict is Verdict.UNKNOWN:
            return Result("", Verdict.UNKNOWN, reason=earlier.reason)
        if earlier.verdict is not Verdict.REFUTED:
            break
        assert earlier.model is not None
        instance = {variable: t.const(earlier.model[variable], variable.sort) for variable in others}
    else:
        return Result("", Verdict.UNKNOWN, reason=f"that was not settled in {_MAX_ROUNDS} rounds")
    model = found.model
    result = Result("", Verdict.REFUTED, counterexample=explain(new, found.obligation, model))
    return confirm(result, lambda: fails_for_every_choice(new, model))


def _inputs(comparison: Comparison) -> set[Term]:
    """The source runs first, so two comparisons of one function have the same variables for all that it reads."""
    env = comparison.env
    lanes = [lane for given in env.inputs.values() for lane in given.lanes]
    read = [term for _, term in comparison.source.computed]
    faults = [fault.condition for fault in comparison.source.trace.memory.faults]
    memory = [part for found in env.found.values() for byte in found.values() for part in (byte.value, byte.poison)]
    terms = [*[lane.value for lane in lanes], *[lane.poison for lane in lanes], *read, *faults, *memory]
    return {*_variables(terms), *env.symbols.values(), *env.windows} - comparison.source.choices.hints.keys()


def _variables(terms: Iterable[Term]) -> list[Term]:
    return [term for term in t.walk(terms) if term.op == "var"]
