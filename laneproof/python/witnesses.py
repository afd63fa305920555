"""From a check that fails after a loop's summary to a real run that fails, with no unrolling.

The summary admits every real run, so its shortest failing input is no longer than theirs. That length is tried with
the few lanes that the solver chose, and all the others alike.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice

from laneproof.python.cases import Case, FilledModel
from laneproof.smt import terms as t
from laneproof.smt.solver import Solver
from laneproof.smt.solver.quantifiers import instantiated
from laneproof.smt.terms import Model, Term
from laneproof.smt.terms.model import Key
from laneproof.verify.minimise import minimise
from laneproof.verify.problem import Obligation

_EFFORT = 0.1
_MAX_OBLIGATIONS = 3
_MAX_SWEEPS = 4
_MAX_FILLS = 4


def suspects(
    solver: Solver, case: Case, obligations: Sequence[Obligation], given: Term
) -> list[tuple[Obligation, Model]]:
    """For the first few checks that may fail, a short and simple input on which they may; the shortest first."""

    def order(best: Callable[[], Model]) -> Iterator[Sequence[Term]]:
        yield from case.keys(lambda *_: 0)
        settled: set[Term] = set()
        for _ in range(_MAX_SWEEPS):  # clearing one lane may set another
            keys = [key for key in case.keys_of_set_lanes(best()) if key not in settled]
            settled.update(keys)
            yield keys

    def found() -> Iterator[tuple[Obligation, Model]]:
        for obligation in obligations:
            goal = instantiated(t.and_(given, obligation.violated))
            if model := solver.check([goal], effort=_EFFORT).model:
                yield obligation, minimise(solver, [goal], model, order)[0]

    return sorted(islice(found(), _MAX_OBLIGATIONS), key=lambda suspect: suspect[1][case.total_lanes])


def fillings(case: Case, model: Model) -> Iterator[Model]:
    """The model with zeros in the lanes that it leaves open, then with other values there, and in every lane."""
    yield model
    if case.lengths:
        chosen = [value for key, value in model.values.items() if isinstance(key, tuple) and case.is_input(key[0])]
        scalars: dict[Key, int] = {key: value for key, value in model.values.items() if not isinstance(key, tuple)}
        for fill in islice(dict.fromkeys([1, -1, *filter(None, chosen)]), _MAX_FILLS):
            yield from (FilledModel(model.values, fill), FilledModel(scalars, fill))
