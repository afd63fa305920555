"""The one minimiser: the least model in a lexicographic order, which is the same on every run."""

from collections.abc import Iterable, Sequence
from math import isqrt

from laneproof import terms as t
from laneproof.engine.problem import Order
from laneproof.solver import Solver
from laneproof.terms import Model, Term
from laneproof.terms.model import Key, key_of

_EFFORT = 0.2
_PATIENCE = 3  # undecided queries after which the best model so far is good enough


def minimise(solver: Solver, facts: Iterable[Term], model: Model, order: Order) -> tuple[Model, bool]:
    """The least model of `facts`, starting from `model`, and whether it was shown to be the least."""
    search = _Search(solver, t.and_(*facts), model)
    for keys in order(lambda: search.best):
        search.lower_all([key for key in keys if not key.is_const])
    return search.best, search.undecided == 0


def _floor(key: Term) -> int:
    return max(key.lo or 0, 0)


def _leaves(keys: Sequence[Term]) -> list[Term]:
    return [term for term in t.walk(keys, closed="apply") if term.op in ("var", "apply")]


class _Search:
    def __init__(self, solver: Solver, goal: Term, model: Model) -> None:
        self.solver, self.goal, self.best = solver, goal, model
        self.undecided = 0
        self._last_work = solver.work_done + solver.settings.budget
        self._shrunk: dict[Term, Model] = {}
        self._fixed: dict[Term, Term] = {}
        self._held: list[Term] = []  # keys that are at their least, but not yet written into `goal`

    def lower_all(self, keys: Sequence[Term]) -> None:
        """Most keys of a long vector end at zero, or where they are, so whole runs of them are settled at once."""
        floors = t.and_(*[t.eq(key, t.const(_floor(key), key.sort)) for key in keys])
        if not (self.best[floors] or self._try(dict.fromkeys(_leaves(keys), 0), floors)):
            if len(keys) == 1:
                self._lower(keys[0])
            elif not (len(keys) > 4 and (self._improve(floors) or not self._improve(self._before(keys)))):
                self.lower_all(keys[: len(keys) // 2])
                self.lower_all(keys[len(keys) // 2 :])
                return
        self._held += keys

    def _before(self, keys: Sequence[Term]) -> Term:
        """The keys come before their present values."""
        earlier = t.FALSE
        for key in reversed(keys):
            value = t.const(self.best[key], key.sort)
            earlier = t.or_(t.lt(key, value), t.and_(t.eq(key, value), earlier))
        return earlier

    def _lower(self, key: Term) -> None:
        """Evaluation mostly gets to the least value, or near it, and one query shows that. Otherwise this bisects."""
        least = _floor(key)
        self._shrink(key, least)
        if not self._improve(self._before([key])) or self.best[key] == least:
            return
        if self._improve(t.eq(key, t.const(least, key.sort))):
            return
        least, streak = least + 1, 2  # of like answers: positive if they lowered the value, negative if `least` rose
        while self.best[key] > least and not self._has_given_up():
            if self._shrink(key, least) and (self.best[key] == least or not self._improve(self._before([key]))):
                return
            last = max(self.best[key] - least - 1, 0)
            near = isqrt(isqrt(last))  # look near an end of the interval while the answers point that way
            limit = least + (near if streak >= 2 else last - near if streak == -3 else last // 2)
            if self._improve(t.le(key, t.const(limit, key.sort))):
                streak = max(streak, 0) + 1
            else:
                least, streak = limit + 1, min(streak, 0) - 1

    def _shrink(self, key: Term, least: int) -> bool:
        """Lowers a key of one variable while the others keep their values. Did it move?"""
        if len(leaves := _leaves([key])) != 1 or self.best is self._shrunk.get(key):
            return False
        [leaf], start = leaves, self.best[key]

        def attempt(value: int) -> bool:
            return self._try({leaf: t.const(value, leaf.sort).data}, self._before([key]))

        def number() -> int:
            return self.best[leaf] if leaf is key or leaf.sort <= 0 else self.best.signed(leaf)

        if not any(map(attempt, (1, -1, 2, 3, 4, 8))) and self.best[key] > least:
            attempt(-number())
            sign = 1 if number() > 0 else -1
            for bit in reversed(range(abs(number()).bit_length())):
                if (size := abs(number())) >> bit & 1 and not attempt(sign * (size ^ 1 << bit)):
                    attempt(sign * ((size >> bit << bit) - 1))
        self._shrunk[key] = self.best
        return self.best[key] < start

    def _has_given_up(self) -> bool:
        self.undecided += self.solver.work_done > self._last_work
        return self.undecided >= _PATIENCE or self.solver.work_done > self._last_work

    def _try(self, changes: dict[Term, int], condition: Term) -> bool:
        """Takes the best model with `changes`, if that still does. Evaluating is far cheaper than a query."""
        values: dict[Key, int] = {
            key_of(leaf, [self.best[arg] for arg in leaf.args]): value for leaf, value in changes.items()
        }
        model = Model(self.best.values | values, self.best.witnesses)
        unchanged = (model[key] == self.best[key] for key in [*self._fixed, *self._held])
        if works := bool(model[condition]) and model.satisfies(self.goal) and all(unchanged):
            self.best = model
        return works

    def _improve(self, condition: Term) -> bool:
        if self._has_given_up():
            return False
        self._hold()
        answer = self.solver.check([self.goal, *t.substitute([condition], self._fixed)], effort=_EFFORT)
        if answer.sat and answer.model:
            fixed: dict[Key, int] = {variable.data: value.data for variable, value in self._fixed.items()}
            self.best = Model(answer.model.values | fixed, answer.model.witnesses)
        elif not answer.unsat:
            self.undecided += 1
        return answer.sat

    def _hold(self) -> None:
        """Writes settled keys into the goal. Variables are substituted, which makes later queries easier."""
        if self._held:
            values = {key: t.const(self.best[key], key.sort) for key in self._held}
            self._fixed |= {key: value for key, value in values.items() if key.op == "var"}
            self.goal = t.and_(*t.substitute([self.goal, *map(t.eq, values, values.values())], self._fixed))
            self._held = []
