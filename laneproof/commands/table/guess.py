"""Local search: finds rows near a known one by evaluation, which costs a thousandth of a query.

Nothing here is trusted to find them all: what it misses, the solver finds.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import count
from math import gcd

from laneproof.commands.table.points import Box, Point, predicate
from laneproof.smt import terms as t

_FEW_VALUES = 40  # on an axis with no more than these, each is tried on every line
_MAX_GAP = 100
_SEEDS_BEFORE_FLIPS = 4  # flipping each bit is dear, and needed only where rows are patterns of bits
# Misses that may be spent on crossing gaps. They are earned, so that the work stays in step with the rows.
_MISSES_PER_SEED, _MISSES_PER_ROW = 1000, 3


class Guesser:
    def __init__(self, variables: Sequence[t.Term], condition: t.Term) -> None:
        self._holds = predicate(condition, variables)
        self._tried: dict[Point, bool] = {}
        self._found: set[Point] = set()
        self._values: list[set[int]] = [set() for _ in variables]
        self._strides = [0] * len(variables)
        self._scanned: dict[tuple[int, int], set[Point]] = defaultdict(set)
        self._last_seed: Point | None = None
        self._credit = self._seeds = 0
        self._widths = [max(variable.sort, 0) for variable in variables]
        tests = [term.args for term in t.walk([condition]) if term.op == "eq" and term.args[1].is_const]
        self._named = [[number.data for tested, number in tests if tested is variable] for variable in variables]
        self._lines_named: set[tuple[Point, Point]] = set()

    def spread(self, seed: Point, box: Box) -> Iterator[Point]:
        """The seed, and the new rows in the box that can be reached from it."""
        self._credit += _MISSES_PER_SEED
        self._seeds += 1
        waiting: list[Point] = []
        for point in self._reach(seed, waiting, box):
            if point not in self._found:
                self._learn(point)
                waiting.append(point)
                yield point
        self._last_seed = seed

    def _reach(self, seed: Point, waiting: list[Point], box: Box) -> Iterator[Point]:
        yield seed
        yield from self._diagonal(seed, box)
        for point in waiting:
            for axis in reversed(range(len(point))):
                scanned = self._scanned[axis, self._strides[axis]]
                if point not in scanned:
                    scanned.add(point)
                    yield from self._line(point, axis, box[axis], scanned)
                if self._seeds > _SEEDS_BEFORE_FLIPS:
                    yield from self._flips(point, axis, box[axis])

    def _learn(self, point: Point) -> None:
        self._found.add(point)
        self._credit += _MISSES_PER_ROW
        for axis, value in enumerate(point):
            if value not in (values := self._values[axis]):
                self._strides[axis] = gcd(self._strides[axis], value - next(iter(values), value))
                values.add(value)

    def _is_row(self, point: Point) -> bool:
        if (answer := self._tried.get(point)) is None:
            answer = self._tried[point] = self._holds(point)
        return answer

    def _diagonal(self, seed: Point, box: Box) -> Iterator[Point]:
        """Rows on the line through this seed and the last, for parameters that move together."""
        offsets = [a - b for a, b in zip(seed, self._last_seed or seed, strict=True)]
        for divisor in (gcd(*offsets), -gcd(*offsets)) if any(offsets) else ():
            for steps in count(1):
                point = tuple(value + steps * offset // divisor for value, offset in zip(seed, offsets, strict=True))
                inside = all(least <= value <= most for value, (least, most) in zip(point, box, strict=True))
                if not inside or point in self._found or not self._is_row(point):
                    break
                yield point

    def _flips(self, point: Point, axis: int, limits: tuple[float, float]) -> Iterator[Point]:
        for bit in range(self._widths[axis]):
            other = (*point[:axis], point[axis] ^ 1 << bit, *point[axis + 1 :])
            if limits[0] <= other[axis] <= limits[1] and other not in self._found and self._holds(other):
                yield other

    def _line(self, point: Point, axis: int, limits: tuple[float, float], scanned: set[Point]) -> Iterator[Point]:
        """Rows that differ from `point` on one axis: evenly spaced, doubled, halved, named, or as in other rows."""
        (least, most), before, start, after = limits, point[:axis], point[axis], point[axis + 1 :]
        stride = self._strides[axis] or 1
        for step in (stride, -stride):
            value, misses = start + step, 0
            while least <= value <= most and (other := (*before, value, *after)) not in scanned:
                if self._is_row(other):
                    scanned.add(other)
                    misses = 0
                    yield other
                elif misses < _MAX_GAP and self._credit > 0:
                    misses += 1
                    self._credit -= 1
                else:
                    break
                value += step
        usual = sorted(self._values[axis]) if len(self._values[axis]) <= _FEW_VALUES else []
        if (before, after) not in self._lines_named:
            self._lines_named.add((before, after))
            usual += self._named[axis]
        for value in usual:
            if least <= value <= most and self._is_row(other := (*before, value, *after)):
                scanned.add(other)
                yield other
        for scaled in ((start << n for n in range(1, 64)), (start >> n for n in range(1, 64))):
            for value in scaled:
                if value == start or not least <= value <= most or not self._is_row(other := (*before, value, *after)):
                    break
                yield other
                if value == 0:
                    break
