"""The one minimiser: the least model in a lexicographic order, which is the same on every run.

Evaluating the goal costs far less than a query, so values are first lowered by trial. One query then mostly shows that
nothing comes earlier. Where something does, keys are settled from left to right by bisection.
"""

from collections.abc import Iterable, Sequence
from math import isqrt

from laneproof.smt import terms as t
from laneproof.smt.solver import Answer, Solver
from laneproof.smt.terms import Model, Term, floats
from laneproof.smt.terms.model import Key, key_of
from laneproof.verify.problem import Order

_EFFORT = 0.2
_EFFORT_TOGETHER = 0.03
_SHARE_WITH_FLOATS = 0.02  # of those efforts: to show that no simpler float fails takes whole circuits
_PATIENCE = 3  # undecided queries after which the best model so far is good enough
_FLOAT_PASSES = 8
_MAX_SWEPT = 64  # keys that are worth lowering one by one
_MAX_EVALUATED = 500_000  # terms, in all such trials
_MAX_INSTANCES_IN_TRIAL = 2048
_LONG_MODEL = 1000  # values: a quantified query then takes a second, and counts against the patience


def minimise(solver: Solver, facts: Iterable[Term], model: Model, order: Order) -> tuple[Model, bool]:
    """The least model of `facts`, starting from `model`, and whether it was shown to be the least."""
    search = _Search(solver, t.and_(*facts), model)
    for keys in order(lambda: search.best):
        search.settle([key for key in keys if not key.is_const])
    return search.best, search.undecided == 0


def _floor(key: Term) -> int:
    return max(key.lo or 0, 0)


def _at_most(key: Term, value: int) -> Term:
    return (t.eq if value == _floor(key) else t.le)(key, t.const(value, key.sort))


def _leaves(keys: Sequence[Term]) -> list[Term]:
    return [term for term in t.walk(keys, closed="apply") if term.op in ("var", "apply")]


class _Probes:
    """Where to cut the interval in which a least value lies. That is mostly at, or just beside, a power of two."""

    def __init__(self, floor: int) -> None:
        self._floor = floor
        self._turn = self._turn_in_length = 0

    def next(self, least: int, best: int) -> int:
        """A limit from `least` to `best - 1`."""
        short, long = least.bit_length(), best.bit_length()
        if least == self._floor:
            return least
        if short < long:
            self._turn += 1
            return (1 << (long - 1 if self._turn % 2 else (short + long) // 2)) - 1
        self._turn_in_length += 1
        near = isqrt(isqrt(best - 1 - least))
        return {1: least, 2: least + near, 3: best - 1 - near}.get(self._turn_in_length, (least + best - 1) // 2)


class _Search:
    def __init__(self, solver: Solver, goal: Term, model: Model) -> None:
        self.solver, self.goal, self.best = solver, goal, model
        self.undecided = self._evaluated = 0
        self._last_work = solver.work_done + solver.settings.budget // 2
        self._stage: Sequence[Term] = ()
        self._share = 1.0
        self._fixed: dict[Term, Term] = {}
        self._held: list[Term] = []  # keys that are at their least, but not yet written into `goal`
        self._shrunk: dict[Term, Model] = {}

    def settle(self, keys: Sequence[Term]) -> None:
        self._stage = keys
        self._lower_all(keys)

    def _lower_all(self, keys: Sequence[Term]) -> None:
        """Most keys of a long vector end at zero, or where they are, so whole runs of them are settled at once."""
        floors = t.and_(*[_at_most(key, _floor(key)) for key in keys])
        if not self.best[floors]:
            self._try(dict.fromkeys(_leaves(keys), 0))
            if len(keys) <= _MAX_SWEPT:
                for key in keys:
                    self._shrink(key)
        first = next((n for n, key in enumerate(keys) if self.best[key] > _floor(key)), len(keys))
        self._held += keys[:first]
        keys = keys[first:]
        if keys and self._may_be_earlier(keys):
            if len(keys) == 1:
                self._bisect(keys[0])
            elif not (len(keys) > 4 and self._improve(floors)):
                self._lower_all(keys[: len(keys) // 2])
                self._lower_all(keys[len(keys) // 2 :])
                return
        self._held += keys

    def _may_be_earlier(self, keys: Sequence[Term]) -> bool:
        """Several keys get only a quick look together, since they may yet be settled apart."""
        condition = t.and_(_at_most(keys[0], self.best[keys[0]]), self._before(keys))
        if len(keys) == 1 or self._has_given_up():
            return self._improve(condition)
        return not self._ask(condition, _EFFORT_TOGETHER).unsat

    def _before(self, keys: Sequence[Term]) -> Term:
        """The keys come before their present values."""
        earlier = t.FALSE
        for key in reversed(keys):
            value = t.const(self.best[key], key.sort)
            earlier = t.or_(t.lt(key, value), t.and_(t.eq(key, value), earlier))
        return earlier

    def _bisect(self, key: Term) -> None:
        least, probes = _floor(key), _Probes(_floor(key))
        while self.best[key] > least and not self._has_given_up():
            if self._shrink(key) and (self.best[key] == least or not self._improve(self._before([key]))):
                return
            if self.best[key] > least:
                limit = probes.next(least, self.best[key])
                least = least if self._improve(_at_most(key, limit)) else limit + 1

    def _shrink(self, key: Term) -> bool:
        """Lowers a key of one variable by trial, while the others keep their values. Did it move?"""
        start = self.best[key]
        if start == _floor(key) or len(leaves := _leaves([key])) != 1 or self.best is self._shrunk.get(key):
            return False
        [leaf] = leaves

        def attempt(value: int) -> bool:
            may_go_on = self._evaluated < _MAX_EVALUATED and not self.solver.out_of_time()
            return may_go_on and self._try({leaf: t.const(value, leaf.sort).data})

        def number() -> int:
            return self.best[leaf] if leaf is key or leaf.sort <= 0 else self.best.signed(leaf)

        if format := floats.ranked_by(key, leaf):
            if format.bits > 8 and self.goal.has_floats:
                self._share = _SHARE_WITH_FLOATS
            for _ in range(_FLOAT_PASSES):
                if not any(map(attempt, floats.simpler_values(format, self.best[leaf]))):
                    break
        elif not any(map(attempt, (0, 1, -1, 2))):
            attempt(-number())
            sign = 1 if number() > 0 else -1
            for bit in reversed(range(abs(number()).bit_length())):
                if (size := abs(number())) >> bit & 1 and not attempt(sign * (size ^ 1 << bit)):
                    attempt(sign * ((size >> bit << bit) - 1))
        self._shrunk[key] = self.best
        return self.best[key] < start

    def _try(self, changes: dict[Term, int]) -> bool:
        """Takes the best model with `changes`, if that comes earlier and still does."""
        values: dict[Key, int] = {
            key_of(leaf, [self.best[arg] for arg in leaf.args]): value for leaf, value in changes.items()
        }
        best, model = self.best, Model(self.best.values | values, self.best.witnesses)
        is_earlier = next((model[key] < best[key] for key in self._stage if model[key] != best[key]), False)
        unchanged = (model[key] == best[key] for key in [*self._fixed, *self._held])
        if works := is_earlier and model.satisfies(self.goal, _MAX_INSTANCES_IN_TRIAL) and all(unchanged):
            self.best = Model(model.values, model.witnesses)
        self._evaluated += model.evaluated
        return works

    def _has_given_up(self) -> bool:
        if self.solver.work_done > self._last_work:
            self.undecided = _PATIENCE
        return self.undecided >= _PATIENCE

    def _improve(self, condition: Term) -> bool:
        if self._has_given_up():
            return False
        answer = self._ask(condition, _EFFORT)
        self.undecided += not (answer.sat or answer.unsat)
        return answer.sat

    def _ask(self, condition: Term, effort: float) -> Answer:
        self._hold()
        answer = self.solver.check([self.goal, *t.substitute([condition], self._fixed)], effort=effort * self._share)
        if self.goal.quantified and not answer.unsat and len(self.best.values) > _LONG_MODEL:
            self.undecided += 1
        if answer.sat and answer.model:
            fixed: dict[Key, int] = {variable.data: value.data for variable, value in self._fixed.items()}
            self.best = Model(answer.model.values | fixed, answer.model.witnesses)
        return answer

    def _hold(self) -> None:
        """Writes settled keys into the goal. Variables are substituted, which makes later queries easier."""
        if self._held:
            values = {key: t.const(self.best[key], key.sort) for key in self._held}
            self._fixed |= {key: value for key, value in values.items() if key.op == "var"}
            self.goal = t.and_(*t.substitute([self.goal, *map(t.eq, values, values.values())], self._fixed))
            self._held = []
