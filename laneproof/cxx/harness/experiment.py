"""Runs probes on shared inputs, and makes a `Problem` of what a command asks of the runs.

The first runs are narrow: inputs do not overlap, and globals have their initial values. A failure there is the user's.
If the runs show that a narrowing could matter, the problem can be widened to runs without it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from laneproof.cxx.extract.globals import Variation
from laneproof.cxx.harness.aliasing import AliasTarget, Overlaps
from laneproof.cxx.harness.inputs import Domain, Inputs, Targets
from laneproof.cxx.harness.layout import FINAL, Holder, PartKind, Region
from laneproof.cxx.harness.probe import Probe, ProbeRun, trace
from laneproof.execute.source.float_choices import OpenResult
from laneproof.execute.source.sizes import Sizes
from laneproof.execute.threads.replay import Judge, is_worth_a_search
from laneproof.smt import terms as t
from laneproof.smt.solver import Solver
from laneproof.smt.terms import Model, Term
from laneproof.support.errors import Unsupported
from laneproof.support.results import Counterexample, Location, Narrowing, NarrowingKind, Result, Verdict
from laneproof.verify.inputs import EACH, LENGTH, VALID, Path, domain_text, generic_text, path_text, smallest_first
from laneproof.verify.problem import Obligation, Problem
from laneproof.verify.replay import Replay, confirm
from laneproof.verify.verdict import Outcome, decide

_MAX_ROUNDS = 64
_POINTERS = (Holder.POINTER, Holder.INTERNED)


@dataclass(frozen=True)
class Question:
    """What a command asks of an experiment's runs."""

    obligations: list[Obligation]
    reached: Term
    describe: Callable[[Obligation, Model], Counterexample]


Ask = Callable[["Experiment"], Question]


class Experiment:
    def __init__(self, probes: Sequence[Probe], solver: Solver, inputs: Inputs) -> None:
        """The first probe gives the inputs their types."""
        self.probes, self.inputs, self._solver = probes, inputs, solver
        targets = inputs.domain.targets or tuple(Targets() for _ in probes)
        self.runs = [trace(probe, inputs, solver, own) for probe, own in zip(probes, targets, strict=True)]

    @staticmethod
    def run(probes: Sequence[Probe], solver: Solver, domain: Domain | None = None) -> Experiment:
        """Lazy initialisation: the runs are repeated until the code needs no input that it was not given."""
        domain = domain or Domain()
        for _ in range(_MAX_ROUNDS):
            experiment = Experiment(probes, solver, Inputs(domain))
            if any(probe.with_whole_classes and probe.program.linker.files for probe in probes):
                # Code from another file knows the real layout.
                probes = [probe.with_whole_classes() if probe.with_whole_classes else probe for probe in probes]
                probes = [replace(probe, with_whole_classes=None) for probe in probes]
            elif domain == (domain := experiment._needed()):
                experiment._hide_unused([o.violated for run in experiment.runs for o in run.obligations])
                return experiment
        raise Unsupported("the code uses too many parts of its inputs; write a check_ function", probes[0].location)

    @property
    def facts(self) -> list[Term]:
        """What the executor knows of addresses."""
        return [fact for run in self.runs for fact in run.assumptions]

    @property
    def uses_opaque_input(self) -> bool:
        regions = ((run.footprint, region) for run in self.runs for region in run.regions)
        return any(footprint.touches(region.object, span) for footprint, region in regions for span in region.opaque)

    @property
    def unsized_arrays(self) -> list[Path]:
        """The pointers that the code may move off their one object. None, if it takes two for the ends of a range."""
        found = []
        for run in self.runs:
            pointers = {region.object: region.path for region in run.regions if region.holder is Holder.POINTER}
            refusals = {each.message for each in run.obligations if not each.conclusive}
            left = [target for target in pointers if target.unsized in refusals]
            if any(len(pair & pointers.keys()) > 1 and pair & set(left) for pair in run.footprint.compared_pairs):
                return []
            found += [pointers[target] for target in left]
        return found

    @property
    def assumptions(self) -> list[str]:
        """What the user stated, and the stated domain."""
        inputs = self.inputs
        targets = {
            r.path for run in self.runs for r in run.regions if r.holder in _POINTERS and r.path in inputs.pointers
        }
        certain = sorted({generic_text(path) for path in targets if (*path, VALID) not in inputs.leaves})
        stated = [line for probe in self.probes for line in probe.assumptions]
        if linked := [file for probe in self.probes for file in probe.program.linker.files]:
            stated.append(f"bodies from the build's {', '.join(dict.fromkeys(linked))}")
        if certain:
            stated.append(f"not null, since the code tests them only in asserts, if at all: {', '.join(certain)}")
        return list(dict.fromkeys(stated))

    def problem(self, ask: Ask) -> Problem:
        question = ask(self)
        self._hide_unused([obligation.violated for obligation in question.obligations])
        narrowings, choices = list(self._narrowings()), self.inputs.choices.narrowings(question.obligations)
        limits = {narrowing: None for narrowing, _ in narrowings}
        can_widen = any(removable for _, removable in narrowings) and not self.inputs.domain.is_wide

        def widened() -> Problem:
            probes = [probe.with_whole_classes() if probe.with_whole_classes else probe for probe in self.probes]
            domain = replace(self.inputs.domain, is_wide=True, widened=self.inputs.wider)
            return Experiment.run(probes, self._solver, domain).problem(ask)

        return Problem(
            [*map(self.inputs.trusted, question.obligations)],
            question.reached,
            self.facts,
            smallest_first(self.inputs.leaves),
            {**self.inputs.narrowings, **choices, **limits},
            widened if can_widen else None,
            question.describe,
            self.inputs.domain.sizes.is_search,
        )

    def decide(self, name: str, ask: Ask, location: Location | None = None) -> tuple[Result, Outcome]:
        """A refuted result has its counterexample, which is yet to be confirmed."""
        problem = self.problem(ask)
        outcome = decide(problem, self._solver)
        expected = Verdict.BOUNDED if outcome.verdict is Verdict.BOUNDED else Verdict.PROVED
        domain = domain_text(self.inputs.shown, named=outcome.verdict is not Verdict.PROVED)
        result = outcome.record(Result(name, outcome.verdict, expected, domain, location=location))
        result.assumptions = self.assumptions
        if outcome.verdict is Verdict.REFUTED and outcome.obligation and outcome.model and problem.example:
            result.counterexample = problem.example(outcome.obligation, outcome.model)
            result.counterexample.minimal = outcome.minimal
        if self.has_launched and problem.example:
            outcome = self._judged(result, outcome, problem, ask, problem.example)
        return result, outcome

    @property
    def has_launched(self) -> bool:
        return self.inputs.domain.sizes.has_launched

    def _judged(
        self,
        result: Result,
        outcome: Outcome,
        problem: Problem,
        ask: Ask,
        describe: Callable[[Obligation, Model], Counterexample],
    ) -> Outcome:
        """A program that launches kernels is replayed at once, since that may find another failure, or none."""
        domain = self.inputs.domain

        def rerun(model: Model) -> list[Obligation]:
            return ask(self._on(model)).obligations

        hidden = {name: each for run in self.runs for name, each in run.hidden.items()}
        judge = Judge(problem, self._solver, rerun, describe, hidden)
        model = judge.settle(result, outcome, may_search=is_worth_a_search(domain.sizes, domain.summaries))
        return replace(outcome, verdict=result.verdict, model=model or outcome.model)

    def _on(self, model: Model) -> Experiment:
        given = replace(self.inputs.domain, given=self.inputs.table(model), summaries=None, sizes=Sizes())
        return Experiment.run(self.probes, self._solver, given)

    def confirm(self, result: Result, ask: Ask, model: Model, natively: Replay) -> Result:
        """By a native run or, if that cannot tell, by the interpreter on this one input."""
        if self.has_launched:
            return result
        hidden = [name for run in self.runs for name in run.hidden]

        def native() -> bool:
            if not (fails := natively()) and hidden:
                raise Unsupported(f"it may depend on {hidden[0]}, which a native run does not choose")
            return fails

        def interpreted() -> bool:
            try:
                return self._on(model).fails(ask)
            except OpenResult:
                return False

        return confirm(result, native, interpreted)

    def fails(self, ask: Ask) -> bool:
        """For a domain that gives each input one value, so that no solver is needed."""
        obligations = ask(self).obligations
        if not any(each.conclusive and each.violated is t.TRUE for each in obligations):
            obligations = [replace(each, violated=self.inputs.choices.settled(each.violated)) for each in obligations]
        if any(each.conclusive and each.violated is t.TRUE for each in obligations):
            return True
        if undecided := next((each for each in obligations if each.violated is not t.FALSE), None):
            hidden = [name for run in self.runs for name in run.hidden]
            raise Unsupported(f"it depends on {hidden[0]}" if hidden and undecided.conclusive else undecided.message)
        return False

    def _needed(self) -> Domain:
        """The domain, with what these runs have shown."""
        domain = self.inputs.domain
        touched, nullable, varied = set(domain.touched), set(domain.nullable), set(domain.varied)
        for run in self.runs:
            footprint = run.footprint
            pointers = {region.object: region.path for region in run.regions if region.holder in _POINTERS}
            for objects in footprint.tested_for_null:
                paths = {pointers[each] for each in objects if each in pointers}
                if not (domain.targets and paths & domain.nullable):  # else the others are only what it may lead to
                    nullable |= paths
            for region in run.regions:
                used = footprint.accesses.get(region.object, set()) | footprint.shown.get(region.object, set())
                touched |= {path for path, span in region.deferred.items() if any(map(span.overlaps, used))}
                if region.object in run.varied and len(self.runs) > 1 and region.path not in self._varied_by_all:
                    varied.add(region.path)
                if region.object in footprint.assumed and region.holder is Holder.GLOBAL:
                    varied.add(region.path)
        targets: tuple[Targets, ...] = ()
        if domain.is_wide and (domain.targets or any(any(each.conflicts()) for each in self._overlaps)):
            targets = tuple(map(_targets, self.runs, self._overlaps))
        fields = domain.fields.union(*[run.unbuilt.fields for run in self.runs])
        domain = replace(domain, fields=fields, getters=domain.getters.union(*[r.unbuilt.getters for r in self.runs]))
        domain = replace(domain, short=domain.short | self.inputs.unplain)
        return replace(
            domain, touched=frozenset(touched), nullable=frozenset(nullable), varied=frozenset(varied), targets=targets
        )

    @property
    def _varied_by_all(self) -> set[Path]:
        """The globals that are inputs of each version that has them."""
        regions = [(region, region.object in run.varied) for run in self.runs for region in run.regions]
        left_alone = {region.path for region, varies in regions if region.holder is Holder.GLOBAL and not varies}
        return {region.path for region, _ in regions} - left_alone

    @cached_property
    def _overlaps(self) -> list[Overlaps]:
        """Callers keep the promises of the first version's `__restrict`."""
        return [
            _overlaps(probe, run, self.probes[0].restricted) for probe, run in zip(self.probes, self.runs, strict=True)
        ]

    def _narrowings(self) -> Iterator[tuple[Narrowing, bool]]:
        """Those that could matter to these runs, each with whether wide runs may do without it."""
        for probe, run, overlaps in zip(self.probes, self.runs, self._overlaps, strict=True):
            yield from ((narrowing, False) for narrowing in (*probe.narrowings, *run.narrowings))
            for name in probe.partial_classes:
                yield Narrowing(NarrowingKind.GUESSED_TYPE, f"`{name}` has only the fields that the code names"), True
            for name in sorted(target.name for target in run.footprint.read_unset):
                yield Narrowing(NarrowingKind.STATE, f"the earlier lines gave `{name}` a value"), False
            for region in run.regions:
                name = next(step for step in reversed(region.path) if isinstance(step, str))
                is_borrowed = region.is_indirect or region.holder is Holder.BUFFER
                if name in probe.released and is_borrowed and run.footprint.accesses.get(region.object):
                    text = f"the earlier lines have not freed or moved what `{name}` leads to"
                    yield Narrowing(NarrowingKind.POINTEE, text), False
            yield from self._disjoint(overlaps)
            yield from self._initial_values(probe, run)
            yield from ((narrowing, False) for narrowing in _dynamic_types(run))
        for path in self.inputs.wider:
            if any(_may_touch(run, path) for run in self.runs):
                yield Narrowing(NarrowingKind.SIZE, f"`{generic_text(path)}` has a value of its old type"), True
        views = {region.path for run in self.runs for region in run.regions if region.holder is Holder.VIEW}
        for path, leaf in self.inputs.shown.items():
            is_limited = path[-1] == LENGTH and leaf.position is None
            is_limited &= not (self.inputs.domain.is_wide and path[:-1] in views)
            if is_limited and any(_may_touch(run, path[:-1]) for run in self.runs):
                text = f"`{generic_text(path[:-1])}` has up to {leaf.term.hi} elements"
                yield Narrowing(NarrowingKind.SIZE, text), path[:-1] in views

    def _disjoint(self, overlaps: Overlaps) -> Iterator[tuple[Narrowing, bool]]:
        for inner, outer in overlaps.conflicts():
            is_tried = overlaps.is_enumerable(inner, outer)
            if not (is_tried and self.inputs.domain.is_wide):
                first, second = sorted(generic_text(region.path) for region in (inner, outer))
                yield Narrowing(NarrowingKind.ALIASING, f"`{first}` and `{second}` do not overlap in memory"), True

    def _initial_values(self, probe: Probe, run: ProbeRun) -> Iterator[tuple[Narrowing, bool]]:
        for name in probe.globals.hidden_on_device(probe.entry, run.symbols):
            yield Narrowing(NarrowingKind.STATE, f"`{name}` has its initial value"), False
        footprint = run.footprint
        for region in run.regions:
            target, symbol = region.object, run.symbols.get(region.object)
            if symbol is None or not footprint.accesses.get(target):
                continue
            is_written = bool(footprint.writes.get(target))
            # What is left in a variable that the harness cannot name is not compared, and a later call could see it.
            is_covered = target in run.varied and not (is_written and len(self.runs) > 1 and not region.parts)
            if not is_covered and (is_written or probe.globals.variation(symbol) is not Variation.NONE):
                yield Narrowing(NarrowingKind.STATE, f"`{path_text(region.path)}` has its initial value"), True

    def _hide_unused(self, terms: list[Term]) -> None:
        """Members of `this` that the code never touches, and float fields that it only copies."""
        inputs = self.inputs
        floats = (path for path, leaf in inputs.leaves.items() if leaf.format and path[1:])
        fields = {path for path in floats if isinstance(path[-1], str) and path[-1] != EACH}
        if not (fields or any(path[0] == "this" for path in inputs.leaves)):
            return
        members: dict[Path, bool] = {}
        for run in self.runs:
            for region in (region for region in run.regions if region.path == ("this",)):
                for part in region.parts:
                    is_used = run.footprint.touches(region.object, part.span)
                    members[part.path[:2]] = members.get(part.path[:2], False) or is_used
        outputs = [term for run in self.runs for leaf in run.outputs.values() for term in leaf.term.args]
        mentioned = set(t.walk([*terms, *outputs, *[run.domain for run in self.runs]] if fields else terms))
        inputs.unused = {
            path
            for path, leaf in inputs.leaves.items()
            if leaf.term not in mentioned and (path in fields or not members.get(path[:2], True))
        }


def _overlaps(probe: Probe, run: ProbeRun, restricted: frozenset[str]) -> Overlaps:
    def is_exposed(region: Region) -> bool:
        if region.owner:
            return is_exposed(region.owner)
        if region.holder is Holder.GLOBAL:
            symbol = run.symbols.get(region.object)
            return symbol is None or probe.globals.may_be_pointed_to(symbol)
        if region.holder in (Holder.VALUE, Holder.ARRAY) and region.path[-1] in probe.buffers:
            return False
        return region.is_indirect or (region.holder is Holder.VALUE and region.path[0] in probe.exposed)

    has_pointers = any(region.is_indirect for region in run.regions)
    regions = list(filter(is_exposed, run.regions)) if has_pointers else []
    return Overlaps(
        regions,
        run.footprint,
        restricted={r for r in regions if r.is_indirect and len(r.path) == 1 and r.path[0] in restricted},
        read_only={r for r in regions if r.object in run.symbols and probe.globals.is_read_only(run.symbols[r.object])},
        is_typed=probe.program.options.strict_aliasing,
    )


def _targets(run: ProbeRun, overlaps: Overlaps) -> Targets:
    inputs = (region for region in run.regions if region.type)
    return {region.key: [AliasTarget("", region.object, 0, t.TRUE), *overlaps.targets(region)] for region in inputs}


def _may_touch(run: ProbeRun, path: Path) -> bool:
    """A part that was copied into an optional is no longer where it was made."""
    places = [(region, part) for region in run.regions for part in region.parts if part.path == path]
    if not places and path[1:]:  # a bit-field is no part of its own
        return _may_touch(run, path[:-1])
    return any(
        region.holder is Holder.COPY or run.footprint.touches(region.object, part.span) for region, part in places
    )


def _dynamic_types(run: ProbeRun) -> Iterator[Narrowing]:
    """Another file may derive a class from any that has virtual functions, so no run can try them all."""
    for region in run.regions:
        tables = [part for part in region.parts if part.kind is PartKind.VIRTUALS and part.path == region.path]
        is_open = region.is_indirect and all(part.type != FINAL for part in tables)
        if is_open and any(run.footprint.touches(region.object, part.span) for part in tables):
            text = f"`{generic_text(region.path)}` is of its declared class, so no override is called"
            yield Narrowing(NarrowingKind.DYNAMIC_TYPE, text)
