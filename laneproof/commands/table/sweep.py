"""Branch and prune with interval arithmetic, which suits products such as `x * y * z <= 1024`.

A box is dropped when the ranges of its variables fold the condition to false, and a small one is evaluated whole.
"""

from collections.abc import Callable, Sequence
from itertools import product
from math import inf, isqrt, prod

from laneproof.commands.table.points import Box, Point, predicate, whole_box
from laneproof.smt import terms as t

_SMALL_BOX = 512
_WIDE_AXIS = 4096
_FARTHEST = 1 << 64
_MANY_BOXES, _HOPELESS_VOLUME = 100, 1 << 22
# Work is counted in evaluations of the condition. Rows earn more, so that it stays in step with the table.
_FIRST_WORK, _WORK_PER_BOX, _WORK_PER_ROW = 1_000_000, 100, 2000


def sweep(
    variables: Sequence[t.Term], condition: t.Term, limit: int, confirms: Callable[[Box], bool] = lambda box: True
) -> list[Point] | None:
    """All the points, or more than `limit` of them; None if the ranges rule out too little.

    A box that they rule out is dropped only if `confirms` agrees.
    """
    holds, work = predicate(condition, variables), 0.0
    points: list[Point] = []
    boxes = [(inf, whole_box(variables))]
    while boxes and len(points) <= limit:
        if work > _FIRST_WORK + _WORK_PER_ROW * len(points):
            return None
        # The largest go first, since they show soonest that there is no hope.
        if len(boxes) < _MANY_BOXES:
            boxes.sort()
        box = boxes.pop()[1]
        if (volume := _volume(box)) <= _SMALL_BOX:
            work += volume
            points += filter(holds, product(*[range(int(least), int(most) + 1) for least, most in box]))
            continue
        work += 2 * _WORK_PER_BOX
        for half in _halves(box):
            if not (_within(half, variables, condition) is t.FALSE and confirms(half)):
                boxes.append((_volume(half), half))
        too_far = any(least > _FARTHEST or most < -_FARTHEST for least, most in box)
        if too_far or (len(boxes) == _MANY_BOXES and max(boxes)[0] > _HOPELESS_VOLUME):
            return None
    return points


def _volume(box: Box) -> float:
    return prod(min(most - least + 1, _FARTHEST) for least, most in box)


def _within(box: Box, variables: Sequence[t.Term], condition: t.Term) -> t.Term:
    narrower = {}
    for variable, (least, most) in zip(variables, box, strict=True):
        lo, hi = None if least == -inf else int(least), None if most == inf else int(most)
        narrower[variable] = (
            t.const(int(least), variable.sort) if least == most else t.var(variable.data, variable.sort, lo, hi)
        )
    return t.substitute([condition], narrower)[0]


def _halves(box: Box) -> list[Box]:
    """Products vary with the ratio of a factor's ends, so that is what gets halved."""

    def urgency(axis: int) -> tuple[bool, float]:
        least, most = box[axis]
        return most - least > _WIDE_AXIS, (most - least) / (min(abs(least), abs(most), _FARTHEST) + 1)

    axis = max(range(len(box)), key=urgency)
    least, most = box[axis]
    last = _middle(least, most)
    return [(*box[:axis], part, *box[axis + 1 :]) for part in ((last + 1, most), (least, last))]


def _middle(least: float, most: float) -> int:
    """From `least` up to but not including `most`: a geometric mean, or else the last negative number."""
    if least < 0:
        return -1 if most >= 0 else -_middle(-most, -least) - 1
    return int(least + 2) ** 2 if most == inf else max(isqrt(int(least) * int(most) + int(most) - 1), int(least))
