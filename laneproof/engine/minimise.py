"""The one minimiser: the least model in a lexicographic order, which is the same on every run."""

from collections.abc import Iterable, Sequence

from laneproof.engine.problem import Order
from laneproof.solver import Solver
from laneproof.terms import Model, Term, and_, const, eq, le, substitute

_EFFORT = 0.1
_PATIENCE = 4  # undecided queries after which the best model so far is good enough


def minimise(solver: Solver, facts: Iterable[Term], model: Model, order: Order) -> tuple[Model, bool]:
    """The least model of `facts`, starting from `model`, and whether it was shown to be the least."""
    search = _Search(solver, and_(*facts), model)
    for keys in order(lambda: search.best):
        search.lower_all([key for key in keys if not key.is_const])
    return search.best, search.undecided == 0


def _floor(key: Term) -> int:
    return max(key.lo or 0, 0)


class _Search:
    def __init__(self, solver: Solver, goal: Term, model: Model) -> None:
        self.solver, self.goal, self.best = solver, goal, model
        self.undecided = 0
        self._fixed: dict[Term, Term] = {}

    def lower_all(self, keys: Sequence[Term]) -> None:
        """Most keys of a long vector end at zero, so try whole runs of them at once."""
        if len(keys) == 1:
            self._lower(keys[0])
        elif self._improve(and_(*[eq(key, const(_floor(key), key.sort)) for key in keys])):
            self._fix(keys)
        else:
            self.lower_all(keys[: len(keys) // 2])
            self.lower_all(keys[len(keys) // 2 :])

    def _lower(self, key: Term) -> None:
        """Gallop up from the floor, since most least values are small, then bisect."""
        least, step = _floor(key), 0
        while least < (value := self.best[key]) and self.undecided < _PATIENCE:
            limit = min(least + step, (least + value) // 2)
            if not self._improve(le(key, const(limit, key.sort))):
                least = limit + 1
            step = 4 * step + 1
        self._fix([key])

    def _improve(self, condition: Term) -> bool:
        if self.best.satisfies(condition):
            return True
        if self.undecided >= _PATIENCE:
            return False
        answer = self.solver.check([self.goal, *substitute([condition], self._fixed)], effort=_EFFORT)
        if answer.sat and answer.model:
            self.best = Model(
                answer.model.values | {v.data: c.data for v, c in self._fixed.items()}, answer.model.witnesses
            )
        elif not answer.unsat:
            self.undecided += 1
        return answer.sat

    def _fix(self, keys: Sequence[Term]) -> None:
        """Hold keys at their present values. Variables are substituted, which makes later queries easier."""
        values = {key: const(self.best[key], key.sort) for key in keys}
        self._fixed |= {key: value for key, value in values.items() if key.op == "var"}
        self.goal = and_(*substitute([self.goal, *map(eq, values, values.values())], self._fixed))
