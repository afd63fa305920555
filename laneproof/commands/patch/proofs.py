"""Proves that two slices agree, whatever unseen code does and whatever unknown types are; or says what it takes."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import prod

from laneproof.commands.patch.questions import Questions, relevant
from laneproof.cxx.slice import expressions as x
from laneproof.cxx.slice.expressions import Expr
from laneproof.cxx.slice.nonintegers import Abstraction
from laneproof.cxx.slice.readings import candidates, every_typing, unknown_of, with_types
from laneproof.cxx.slice.slices import Fact, Guard
from laneproof.support.results import Narrowing, NarrowingKind, Verdict
from laneproof.verify.verdict import Outcome, narrowed

MAX_TYPINGS = 81  # three unknowns, or two whose inputs change type


@dataclass(frozen=True)
class Equivalence:
    unlike: Expr
    """True where the two versions differ."""
    old: Sequence[Expr]
    """The values of the old version that `unlike` is made of."""
    new: Sequence[Expr]
    old_guard: Guard = ()
    new_guard: Guard = ()


@dataclass(frozen=True)
class Proof:
    outcome: Outcome
    facts: Guard = ()
    """The guards that it assumes. Both versions have them."""
    needs_guess: bool = False
    """Some integer type breaks it, or may."""


def prove(claim: Equivalence, ask: Questions) -> Proof:
    """First with nothing taken for granted; else with as few of the slicer's narrowings as it needs."""
    proof = _Attempt(claim, ask, ()).run()
    if proof.outcome.verdict is not Verdict.REFUTED:
        return proof
    parts = x.nodes([claim.unlike, *[fact.holds for fact in (*claim.old_guard, *claim.new_guard)]], deep=True)
    granted = list(dict.fromkeys(node.data for node in parts if node.op == "unless"))
    if not granted or not _Attempt(claim, ask, granted).as_guessed().outcome.verdict.passed:
        return proof
    for narrowing in granted[:]:
        fewer = [other for other in granted if other != narrowing]
        if fewer and _Attempt(claim, ask, fewer).as_guessed().outcome.verdict.passed:
            granted = fewer
    proof = _Attempt(claim, ask, granted).run()
    return replace(proof, outcome=narrowed(proof.outcome, granted))


class _Attempt:
    def __init__(self, claim: Equivalence, ask: Questions, granted: Collection[Narrowing]) -> None:
        self.claim, self.ask, self.granted, self.read = claim, ask, granted, ask.cautious(granted)
        self.goal = self.read(claim.unlike)
        earlier = {self.read(fact.holds) for fact in claim.old_guard}
        later = [Fact(self.read(fact.holds), fact.text, fact.kind) for fact in claim.new_guard]
        self.facts = relevant([fact for fact in later if fact.holds in earlier], [self.goal])

    def run(self) -> Proof:
        proof = self.as_guessed()
        if not proof.outcome.verdict.passed or not candidates([self.goal, *[fact.holds for fact in proof.facts]]):
            return proof
        if not proof.facts and self._holds_for_integers(self._generalised(), ()):
            facts: Guard | None = ()
        else:
            tried = dict.fromkeys([proof.facts, self._affordable_facts()])
            facts = next((each for each in tried if self._holds_for_integers(self.goal, each)), None)
        values = [*self.claim.old, *self.claim.new]
        if facts is None:
            guesses = self.ask.guesses(values, self.claim.new_guard if proof.facts else ())
            text = f"the guessed types are right (set them with --var): {'; '.join(guesses)}".removesuffix(": ")
            return Proof(narrowed(proof.outcome, [Narrowing(NarrowingKind.GUESSED_TYPE, text)]), proof.facts, True)
        if self._holds_for_others(facts):
            return Proof(proof.outcome, facts)
        names = "; ".join(self.ask.name(item) for item in self.ask.guessed_inputs(values))
        text = f"these are integers, and not floats, pointers or objects (set their types with --var): {names}"
        return Proof(narrowed(proof.outcome, [Narrowing(NarrowingKind.GUESSED_TYPE, text)]), facts)

    def as_guessed(self) -> Proof:
        typed = with_types({})
        outcome = self.ask.never(typed(self.goal), x.TRUE)
        if outcome.verdict.passed or not self.facts:
            return Proof(outcome)
        return Proof(self.ask.never(typed(self.goal), typed(_all(self.facts))), self.facts)

    def _affordable_facts(self) -> Guard:
        """If there are too many unknown types, only the facts that bring no more of them."""
        if _count_typings(self.goal, self.facts) <= MAX_TYPINGS:
            return self.facts
        own = candidates([self.goal]).keys()
        return tuple(fact for fact in self.facts if candidates([fact.holds]).keys() <= own)

    @cached_property
    def _shared(self) -> list[Expr]:
        """The parts that both versions have, and that hold several unknown types. What they compute seldom matters."""
        old, new = (set(x.nodes(map(self.read, side))) for side in (self.claim.old, self.claim.new))
        parts = (part for part in old & new if not (part.op == "cast" and part.type.guessed))
        return [part for part in parts if len({unknown_of(item) for item in part.inputs if item.type.guessed}) > 1]

    def _generalised(self) -> Expr:
        """The goal with a free input, which may be undefined, for each shared part."""
        free = {
            part: x.make(",", part.type, (_maybe_undefined(part), x.unknown("shared", part.type, part)))
            for part in self._shared
        }
        return x.substitution(free, deep=False)(self.goal)

    def _holds_for_integers(self, goal: Expr, facts: Guard) -> bool:
        if _count_typings(goal, facts) > MAX_TYPINGS:
            return False
        for typing in every_typing(candidates([goal, _all(facts)])):
            typed = with_types(typing)
            if not self._holds(typed(goal), typed(_all(facts))):
                return False
        return True

    def _holds_for_others(self, facts: Guard) -> bool:
        others = Abstraction(self.ask.evidence(self.granted), self._shared)
        if not any(map(others.is_open, x.nodes([self.goal, _all(facts)]))):
            return True
        goal, where, typed = others.abstracted(self.goal), others.abstracted(_all(facts)), with_types({})
        return self._holds(typed(goal), typed(x.binary("&&", where, others.constraints())))

    def _holds(self, goal: Expr, where: Expr) -> bool:
        """Also if, with these types, the guards let no input through."""
        return not self.ask.exhausted and self.ask.never(goal, where).verdict in (Verdict.PROVED, Verdict.VACUOUS)


def _maybe_undefined(part: Expr) -> Expr:
    return x.binary("/", x.constant(1), x.unknown("is defined", x.INT, part))


def _all(facts: Guard) -> Expr:
    return x.conjunction(fact.holds for fact in facts)


def _count_typings(goal: Expr, facts: Guard) -> int:
    return prod(map(len, candidates([goal, _all(facts)]).values()))
