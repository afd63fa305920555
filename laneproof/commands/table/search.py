"""All-SAT: every point at which a condition holds, with the proof that there is no other.

The solver gives a seed, local search (`guess.py`) finds its neighbours, and a blocking clause asks for another seed.
Only the last query, or interval arithmetic (`sweep.py`), is trusted to show that none is missing.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from math import inf

from laneproof.commands.table.guess import Guesser
from laneproof.commands.table.points import Box, Point, among, predicate, relaxed, whole_box
from laneproof.commands.table.sweep import sweep
from laneproof.smt import terms as t
from laneproof.smt.solver import Solver
from laneproof.support.results import Verdict
from laneproof.verify.problem import Obligation, Problem
from laneproof.verify.verdict import Outcome, decide

_MAX_CANDIDATES = 4000
_FEW_VALUES = 64
_MAX_COMBINATIONS = 500
_MAX_SEEDS = 12  # a box that has needed this many is halved, so that no query grows with the table


class TooMany(Exception):
    """There are more points than the limit."""

    def __init__(self, example: Point) -> None:
        self.example = example


@dataclass(frozen=True)
class Enumeration:
    points: list[Point]
    gap: str = ""
    """Why some may be missing. Empty if none is."""


def find_all(
    variables: Sequence[t.Term], condition: t.Term, solver: Solver, limit: int, seed: t.Model | None = None
) -> Enumeration:
    """`condition` mentions only `variables`. `seed`, if given, satisfies it."""
    if relaxed(condition, variables) is condition:
        return _search(variables, condition, solver, limit, seed)
    # Products are slow to solve, so first try to evaluate them, and then to make one factor a constant.
    if seed and limit <= _MAX_CANDIDATES:
        start = tuple(seed[variable] for variable in variables)
        _all_of(list(islice(Guesser(variables, condition).spread(start, whole_box(variables)), limit + 1)), limit)
    if (candidates := _candidates(variables, condition, solver, _MAX_CANDIDATES, seed)) is not None:
        return _all_of(list(filter(predicate(condition, variables), candidates)), limit)
    if (points := _swept(variables, condition, solver, limit)) is not None:
        return _all_of(points, limit)
    return _by_values(variables, condition, solver, limit) or _search(variables, condition, solver, limit, seed)


def _swept(variables: Sequence[t.Term], condition: t.Term, solver: Solver, limit: int) -> list[Point] | None:
    """Ranges need no solver, so only a cross-check makes a query of each box that they rule out."""

    def confirms(box: Box) -> bool:
        return not solver.settings.cross_check or _none_missing(variables, condition, box, [], solver).verdict.passed

    return sweep(variables, condition, limit, confirms)


def _all_of(points: list[Point], limit: int) -> Enumeration:
    if len(points) > limit:
        raise TooMany(points[0])
    return Enumeration(sorted(points))


def _candidates(
    variables: Sequence[t.Term], condition: t.Term, solver: Solver, limit: int, seed: t.Model | None = None
) -> list[Point] | None:
    """A list proved to hold all values that `variables` take where the condition holds; None if it would be long."""
    try:
        found = _search(variables, relaxed(condition, variables), solver, limit, seed)
    except TooMany:
        return None
    return None if found.gap else found.points


def _by_values(variables: Sequence[t.Term], condition: t.Term, solver: Solver, limit: int) -> Enumeration | None:
    """One search for each combination of the variables that have few values; None if there are none such."""
    few = [v for v in variables if _candidates([v], condition, solver, _FEW_VALUES) is not None]
    if not few or (combinations := _candidates(few, condition, solver, _MAX_COMBINATIONS)) is None:
        return None
    others = [v for v in variables if v not in few]

    def joined(fixed: Point, rest: Point) -> Point:
        values = dict(zip([*few, *others], fixed + rest, strict=True))
        return tuple(values[v] for v in variables)

    points: list[Point] = []
    for fixed in combinations:
        constants = {v: t.const(value, v.sort) for v, value in zip(few, fixed, strict=True)}
        try:
            found = _search(others, t.substitute([condition], constants)[0], solver, limit - len(points), None)
        except TooMany as excess:
            raise TooMany(joined(fixed, excess.example)) from None
        points += [joined(fixed, rest) for rest in found.points]
        if found.gap:
            return Enumeration(sorted(points), found.gap)
    return Enumeration(sorted(points))


def _search(
    variables: Sequence[t.Term], condition: t.Term, solver: Solver, limit: int, seed: t.Model | None
) -> Enumeration:
    guesser = Guesser(variables, condition)
    points: list[Point] = []
    boxes: list[tuple[Box, list[Point]]] = [(whole_box(variables), [])]
    while boxes:
        box, inside = boxes.pop()
        for _ in range(_MAX_SEEDS):
            if seed is None:
                outcome = _none_missing(variables, condition, box, inside, solver)
                if outcome.verdict.passed:
                    break
                if outcome.verdict is not Verdict.REFUTED or outcome.model is None:
                    return Enumeration(sorted(points), outcome.reason)
                seed = outcome.model
            start, seed = tuple(seed[variable] for variable in variables), None
            new = list(islice(guesser.spread(start, box), limit + 1 - len(points)))
            inside += new
            points += new
            if len(points) > limit:
                raise TooMany(start)
        else:  # guessing does not pay here
            if box == whole_box(variables) and (swept := _swept(variables, condition, solver, limit)) is not None:
                return _all_of(swept, limit)
            boxes += _halves(box, inside)
    return Enumeration(sorted(points))


def _none_missing(
    variables: Sequence[t.Term], condition: t.Term, box: Box, points: list[Point], solver: Solver
) -> Outcome:
    walls = []
    for variable, (least, most) in zip(variables, box, strict=True):
        if variable.sort == t.BOOL:
            walls.append(t.eq(variable, t.const(int(least), t.BOOL)) if least == most else t.TRUE)
            continue
        walls.append(t.TRUE if least == -inf else t.le(t.const(int(least), variable.sort), variable))
        walls.append(t.TRUE if most == inf else t.le(variable, t.const(int(most), variable.sort)))
    missing = Obligation(t.and_(*walls, condition, t.not_(among(variables, points))), "no row is missing")
    return decide(Problem([missing], reached=t.TRUE), solver, shrink=False)


def _halves(box: Box, points: list[Point]) -> list[tuple[Box, list[Point]]]:
    """Two boxes that make up this one, parted on the axis where the points are most varied."""
    columns = [sorted(set(column)) for column in zip(*points, strict=True)]
    axis = max(range(len(box)), key=lambda axis: len(columns[axis]))
    first_above = columns[axis][len(columns[axis]) // 2]
    least, most = box[axis]
    return [
        ((*box[:axis], part, *box[axis + 1 :]), [point for point in points if part[0] <= point[axis] <= part[1]])
        for part in ((first_above, most), (least, first_above - 1))
    ]
