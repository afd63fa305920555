"""Guesses the source's float choices, step by step, so that each step becomes a term that the target computes.

Mostly the two sides then come out as one term, and no search is needed. A bad guess costs time or a proof, and cannot
give a wrong verdict.
"""

from collections import ChainMap, defaultdict
from collections.abc import Iterator, Mapping, MutableMapping, Sequence
from functools import cached_property
from itertools import islice, product
from random import Random

from laneproof.execute.refine.float_rules import FloatStep
from laneproof.ir.semantics import NAN_BITS, OTHER_ZERO, ZERO_SIGN
from laneproof.smt import terms as t
from laneproof.smt.congruence import Simulation
from laneproof.smt.terms import Model, Term, floats
from laneproof.support.softfloat import BF16, F16, F32, F64

_TRIALS = 8
_MAX_TWINS = 4
_MAX_CANDIDATES = 64
_Guess = dict[Term, Term]
_Signature = tuple[int, ...]


def match_floats(
    ours: Sequence[FloatStep], theirs: Sequence[FloatStep], computed: Sequence[Term], guess: _Guess
) -> _Guess:
    """Mends `guess`, which has a value for every choice. `theirs` are the target's steps, if it is IR."""
    matcher = _Matcher(theirs, computed)
    made = {choice for step in ours for _, choice in step.choices}
    done = {choice: value for choice, value in guess.items() if choice not in made}
    for step in ours:
        matcher.settle(step, done, guess)
    return {choice: done.get(choice, value) for choice, value in guess.items()}


class _Matcher:
    def __init__(self, steps: Sequence[FloatStep], computed: Sequence[Term]) -> None:
        self._steps, self._terms = steps, dict.fromkeys(t.walk(computed))
        self._trials = [_Trial(number) for number in range(_TRIALS)]
        self._simulation = Simulation()
        self._taken: set[Term] = set()
        self._nans: defaultdict[tuple[Term, Term], list[Term]] = defaultdict(list)
        """What stands for a value's NaN, by the test and the value that `with_nan` gave it."""
        for term in self._terms:
            if term.op == "ite":
                self._nans[term.args[0], term.args[2]].append(term.args[1])

    def settle(self, step: FloatStep, done: _Guess, otherwise: _Guess) -> None:
        """Adds the step's choices and terms to `done`. Signs and payloads that match nothing are as `otherwise`."""
        own = set(t.walk([step.result], skip=done))
        choices = [(what, choice) for what, choice in step.choices if choice in own]
        done |= {choice: otherwise[choice] for _, choice in step.choices if choice not in own}
        candidates = list(islice(self._candidates(step, choices, done, otherwise), _MAX_CANDIDATES))
        best = candidates[0]
        if len(candidates) > 1:
            best = max(candidates, key=lambda candidate: self._likeness(step.result, done, candidate))
        result = _rebuilt(step.result, ChainMap(dict(best), done))
        for what, choice in choices:
            nans = self._nans.get((result.args[0], result.args[2])) if result.op == "ite" else None
            if what == NAN_BITS and not nans and (key := self._value_beside_nan(result)):
                nans = self._nans_by_value.get(key)
            if what == NAN_BITS and nans:
                best[choice] = next((nan for nan in nans if nan not in self._taken), nans[0])
                self._taken.add(best[choice])
            elif what == NAN_BITS or (what in (ZERO_SIGN, OTHER_ZERO) and not nans and result not in self._terms):
                best[choice] = otherwise[choice]
        done |= best
        _rebuilt(step.result, done)

    def _candidates(
        self, step: FloatStep, choices: Sequence[tuple[str, Term]], done: _Guess, otherwise: _Guess
    ) -> Iterator[_Guess]:
        """Each choice follows that of a target's step with the same values, or else is either way."""
        twins = []
        if self._steps and any(what != NAN_BITS for what, _ in choices):
            plain = _rebuilt(step.result, ChainMap({choice: t.const(0, choice.sort) for _, choice in choices}, done))
            twins = self._twins.get(self._signature(plain), [])
        for twin in [*twins[:_MAX_TWINS], None]:
            left = [each for each in (twin.choices if twin else ()) if each[1] in self._terms]
            options = []
            for what, choice in choices:
                same = next((each for each in left if each[0] == what and each[1].sort == choice.sort), None)
                if same and what != NAN_BITS:
                    left.remove(same)
                    options.append([same[1]])
                elif what in (NAN_BITS, ZERO_SIGN, OTHER_ZERO):
                    options.append([t.const(0, choice.sort)])
                elif choice.sort > 1:
                    options.append([otherwise[choice]])
                else:
                    options.append([t.const(0, 1), t.const(1, 1)])
            for values in sorted(product(*options), key=lambda values: sum(value.lo or 0 for value in values)):
                yield {choice: value for (_, choice), value in zip(choices, values, strict=True)}

    def _likeness(self, result: Term, done: _Guess, candidate: _Guess) -> tuple[bool, int, int]:
        """Whether the target computes its values; then how few of its terms the target lacks, and how many it has."""
        rebuilt = _rebuilt(result, ChainMap(new := dict(candidate), done))
        fresh = set(new.values())
        earlier = {arg for term in fresh for arg in term.args} - fresh
        parts = [term for term in t.walk([rebuilt], skip=earlier) if term.op in ("ite", "float", "apply")]
        shared = sum(term in self._terms for term in parts)
        return self._signature(rebuilt) in self._signatures, shared - len(parts), shared

    def _value_beside_nan(self, term: Term) -> _Signature | None:
        """For a term that `with_nan` made: the same for one that computes its value in another way."""
        for format in (F64, F32, F16, BF16) if term.op == "ite" else ():
            if format.bits == term.sort and (value := floats.without_payload(format, term)) is not term:
                return self._simulation.signature(value, format)
        return None

    @cached_property
    def _nans_by_value(self) -> Mapping[_Signature, list[Term]]:
        found = defaultdict(list)
        for term in self._terms:
            if key := self._value_beside_nan(term):
                found[key].append(term.args[1])
        return found

    @cached_property
    def _twins(self) -> Mapping[_Signature, list[FloatStep]]:
        found = defaultdict(list)
        for step in self._steps:
            found[self._signature(step.result)].append(step)
        return found

    @cached_property
    def _signatures(self) -> set[_Signature]:
        return {self._signature(term) for term in self._terms if term.sort >= 0}

    def _signature(self, term: Term) -> _Signature:
        """Its values, but for the sign, which compilers move about."""
        return tuple(trial[term] % (1 << max(term.sort - 1, 1)) for trial in self._trials)


class _Trial(Model):
    """Every input is a number near 1 with many digits, in whichever format it is read, so that rounding shows."""

    def __init__(self, number: int) -> None:
        super().__init__()
        self._random = Random(number)

    def leaf(self, term: Term, arguments: list[int]) -> int:
        if term.sort < 8:
            return 0
        if term.sort == 8:
            return self._random.choice((0x3F, 0x40))
        low = term.sort - (12 if term.sort == 64 else 9)
        return (1 << term.sort - 2) + self._random.randrange(-1 << low, 1 << low)


def _rebuilt(root: Term, done: MutableMapping[Term, Term]) -> Term:
    for term in t.walk([root], skip=done):
        done[term] = t.rebuild(term, [done[arg] for arg in term.args])
    return done[root]
