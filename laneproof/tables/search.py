"""Every point at which a condition holds, with the proof that there is no other."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from math import inf

from laneproof import terms as t
from laneproof.engine.problem import Obligation, Problem
from laneproof.engine.verdict import Outcome, decide
from laneproof.results import Verdict
from laneproof.solver import Solver
from laneproof.tables.guess import Guesser
from laneproof.tables.points import Box, Point, among, predicate, whole_box, without_products
from laneproof.tables.sweep import sweep

_MOST_CANDIDATES = 4000
_MOST_SEEDS = 12  # a box that has needed this many is halved, so that no query grows with the table


class TooMany(Exception):
    """There are more points than the limit."""

    def __init__(self, example: Point) -> None:
        self.example = example


@dataclass(frozen=True)
class Found:
    points: list[Point]
    gap: str = ""
    """Why some may be missing. Empty if none is."""


def find_all(
    variables: Sequence[t.Term], condition: t.Term, solver: Solver, limit: int, seed: t.Model | None = None
) -> Found:
    """`condition` mentions only `variables`. `seed`, if given, satisfies it."""
    points = _without_solving_products(variables, condition, solver, limit, seed)
    if points is None:
        return _search(variables, condition, solver, limit, seed)
    if len(points) > limit:
        raise TooMany(points[0])
    return Found(sorted(points))


def _without_solving_products(
    variables: Sequence[t.Term], condition: t.Term, solver: Solver, limit: int, seed: t.Model | None
) -> list[Point] | None:
    """Products are slow to solve and quick to evaluate, so evaluate them on a complete list of candidates."""
    if (wider := without_products(condition)) is condition:
        return None
    with suppress(TooMany):
        candidates = _search(variables, wider, solver, _MOST_CANDIDATES, seed)
        if not candidates.gap:
            return list(filter(predicate(condition, variables), candidates.points))
    return sweep(variables, condition, limit)


def _search(variables: Sequence[t.Term], condition: t.Term, solver: Solver, limit: int, seed: t.Model | None) -> Found:
    guesser = Guesser(variables, condition)
    points: list[Point] = []
    gap = ""
    boxes: list[tuple[Box, list[Point]]] = [(whole_box(variables), [])]
    while boxes:
        box, inside = boxes.pop()
        for _ in range(_MOST_SEEDS):
            if seed is None:
                outcome = _none_missing(variables, condition, box, inside, solver)
                if outcome.verdict is not Verdict.REFUTED or outcome.model is None:
                    gap = gap or ("" if outcome.verdict.passed else outcome.reason)
                    break
                seed = outcome.model
            start, seed = tuple(seed[variable] for variable in variables), None
            new = list(islice(guesser.spread(start, box), limit + 1 - len(points)))
            inside += new
            points += new
            if len(points) > limit:
                raise TooMany(start)
        else:
            boxes += _halves(box, inside)
    return Found(sorted(points), gap)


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
