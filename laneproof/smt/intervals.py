"""What comparisons with constants leave of a term's values. Most preconditions and loop tests are of this kind."""

from collections.abc import Iterator, Mapping
from functools import lru_cache

from laneproof.smt.terms import BOOL, Term

Intervals = tuple[tuple[int, int], ...]
"""Unsigned values, as sorted half-open ranges that do not touch."""
Ranges = Mapping[Term, Intervals]

_MAX_SUBJECTS = 64
_DEEPEST = 24


def whole(term: Term) -> Intervals:
    return ((term.lo or 0, (term.hi or 0) + 1),)


def count(values: Intervals) -> int:
    return sum(stop - start for start, stop in values)


def members(values: Intervals) -> Iterator[int]:
    return (value for start, stop in values for value in range(start, stop))


def meet(a: Intervals, b: Intervals) -> Intervals:
    return tuple((low, high) for p, q in a for r, s in b if (low := max(p, r)) < (high := min(q, s)))


def _complement(values: Intervals, width: int) -> Intervals:
    ends = [0, *[end for part in values for end in part], 1 << max(width, 1)]
    return tuple((start, stop) for start, stop in zip(ends[::2], ends[1::2], strict=True) if start < stop)


def _rotated(values: Intervals, by: int, width: int) -> Intervals:
    size = 1 << width
    parts = [(start + by % size - turn, stop + by % size - turn) for start, stop in values for turn in (0, size)]
    return _complement(_complement(meet(tuple(sorted(parts)), ((0, size),)), width), width)


@lru_cache(maxsize=1 << 14)
def solutions(condition: Term, depth: int = _DEEPEST) -> tuple[Term, Intervals] | None:
    """A term, and exactly those of its values for which the condition holds."""
    op, args = condition.op, condition.args
    if op == "var":
        return condition, ((1, 2),)
    if op == "not":
        inner = solutions(args[0], depth)
        return inner and (inner[0], _complement(inner[1], inner[0].sort))
    if op in ("and", "or"):
        return _of_all(args, op == "or", depth - 1) if depth else None
    if op not in ("eq", "lt", "slt") or args[0].sort <= BOOL or not (args[0].is_const or args[1].is_const):
        return None
    subject, bound = args[::-1] if args[0].is_const else args
    size = 1 << subject.sort
    bias = size // 2 if op == "slt" else 0
    limit = (bound.data + bias) % size
    part = (limit, limit + 1) if op == "eq" else (0, limit) if subject is args[0] else (limit + 1, size)
    return _innermost(subject, _rotated((part,), bias, subject.sort))


def _of_all(conditions: tuple[Term, ...], is_union: bool, depth: int) -> tuple[Term, Intervals] | None:
    subject, values = None, None
    for condition in conditions:
        found = solutions(condition, depth)
        if found is None or (subject is not None and found[0] is not subject):
            return None
        subject, part = found[0], _complement(found[1], found[0].sort) if is_union else found[1]
        values = part if values is None else meet(values, part)
    assert subject is not None and values is not None
    return subject, _complement(values, subject.sort) if is_union else values


def _innermost(subject: Term, values: Intervals) -> tuple[Term, Intervals]:
    """Looks through widening, adding a constant and shifting right."""
    while subject.args:
        first, last = subject.args[0], subject.args[-1]
        if subject.op == "concat" and first.hi == 0:
            subject, values = last, meet(values, ((0, 1 << last.sort),))
        elif subject.op == "sext":
            half = 1 << (first.sort - 1)
            subject, values = (
                first,
                _rotated(meet(_rotated(values, half, subject.sort), ((0, 2 * half),)), half, first.sort),
            )
        elif subject.op == "add" and last.is_const:
            subject, values = first, _rotated(values, -last.data, subject.sort)
        elif subject.op == "extract" and subject.data + subject.sort == first.sort:
            subject, values = first, tuple((start << subject.data, stop << subject.data) for start, stop in values)
        else:
            break
    return subject, values


def decided(ranges: Ranges, condition: Term) -> bool | None:
    """The condition's value, if the ranges settle it."""
    if found := solutions(condition):
        allowed = ranges.get(found[0]) or whole(found[0])
        if (left := count(meet(allowed, found[1]))) in (0, count(allowed)):
            return bool(left)
    return None


def narrowed(ranges: Ranges, condition: Term) -> Ranges:
    """The ranges on the paths where the condition holds too."""
    result, waiting = dict(ranges), [(condition, True)]
    for term, truth in waiting:
        if found := solutions(term):
            subject, values = found[0], found[1] if truth else _complement(found[1], found[0].sort)
            if subject in result or len(result) < _MAX_SUBJECTS:
                result[subject] = meet(result.get(subject) or whole(subject), values)
        elif term.op == "not":
            waiting.append((term.args[0], not truth))
        elif term.op == ("and" if truth else "or") and len(waiting) < _MAX_SUBJECTS:
            waiting += [(arg, truth) for arg in term.args]
    return result
