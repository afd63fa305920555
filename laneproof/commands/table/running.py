"""Where the interpreter gives up on few enough inputs, CPython settles each of them."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

from laneproof.commands.table.definition import Row, Rule, TableCase, Trial
from laneproof.commands.table.listing import inputs_at, variables
from laneproof.commands.table.points import Point, among
from laneproof.commands.table.search import TooMany, find_all
from laneproof.smt import terms as t
from laneproof.smt.solver import Solver
from laneproof.support.results import Narrowing, NarrowingKind
from laneproof.verify.problem import Obligation

MAX_RUNS = 1 << 16
_MAX_INTERPRETED = 1 << 13
_RUN_ONCE = Narrowing(
    NarrowingKind.STATE, "code that is not supported, and was run once on each input, always answers alike"
)


def settled(
    case: TableCase,
    run: Callable[[Row], Trial],
    is_pure: Callable[[Row], bool],
    ignored: frozenset[str],
    solver: Solver,
) -> TableCase | None:
    """The case with nothing left unsupported. None if nothing was, or if running cannot tell.

    `is_pure` says whether the answer on one input is seen to depend on nothing else.
    """
    stuck = t.or_(*[obligation.violated for obligation in case.obligations if not obligation.conclusive])
    if stuck is t.FALSE:
        return None
    try:
        found = find_all(variables(case), stuck, solver, MAX_RUNS)
    except TooMany:
        return None
    if found.gap or not found.points:
        return None
    rows, failing = [], []
    refused: dict[Rule, list[Point]] = defaultdict(list)
    for point in found.points:
        trial = run(inputs_at(case, point))
        if breach := next((breach for breach in trial.breaches if breach.rule not in ignored), None):
            refused[Rule(breach.rule, breach.location)].append(point)
        elif trial.columns is not None:
            rows.append(point)
        elif trial.failed:
            failing.append(point)
        else:
            return None
    axes, elsewhere = variables(case), t.not_(stuck)
    checks = [replace(each, violated=t.and_(each.violated, elsewhere)) for each in case.obligations if each.conclusive]
    is_worth_asking = not ignored and len(found.points) <= _MAX_INTERPRETED
    is_repeatable = is_worth_asking and all(is_pure(inputs_at(case, point)) for point in found.points)
    return replace(
        case,
        legal=t.or_(t.and_(case.legal, elsewhere), among(axes, rows)),
        columns={},
        narrowings=case.narrowings if is_repeatable else [*case.narrowings, _RUN_ONCE],
        widened=None,
        obligations=[*checks, Obligation(among(axes, failing), "the function raises an error")],
        rules=[*case.rules, *[replace(rule, fires=among(axes, points)) for rule, points in refused.items()]],
    )
