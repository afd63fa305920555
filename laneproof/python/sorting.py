"""`sorted`."""

import itertools
from functools import cmp_to_key

from laneproof.python import operators
from laneproof.python.machine import Machine
from laneproof.python.values import Value, alternatives, is_number, merge
from laneproof.smt import terms as t

_MAX_FORKS = 1000
Entry = tuple[Value, Value]
"""A key, and its item."""


def sort(m: Machine, entries: list[Entry], *, reverse: bool) -> Value:
    """A tuple of the items. Like Python, it asks only `<`, and sorts backwards by reversing before and after."""
    direction = -1 if reverse else 1
    method = _by_insertion if all(_is_totally_ordered(key) for key, _ in entries) else _as_cpython
    return m.each(method(m, entries[::direction]), lambda items: items[::direction])


def _is_totally_ordered(key: Value) -> bool:
    def is_plain(value: Value) -> bool:
        if operators.overloads_comparison(value):
            return False
        if isinstance(value, tuple):
            return all(map(_is_totally_ordered, value))
        return is_number(value) or isinstance(value, str)

    return all(is_plain(option) for _, option in alternatives(key))


def _by_insertion(m: Machine, entries: list[Entry]) -> Value:
    """Every stable sort gives one result on a total order, and this one needs no fork."""
    for placed in range(len(entries)):
        for i in range(placed, 0, -1):
            before, after = entries[i - 1 : i + 1]
            swap = operators.compare(m, "lt", after[0], before[0])
            if swap is t.FALSE:
                break
            entries[i - 1 : i + 1] = merge(swap, after, before), merge(swap, before, after)
    return tuple(item for _, item in entries)


class _Unanswered(Exception):
    """The sort asks whether the key at `args[0]` is less than that at `args[1]`."""


def _as_cpython(m: Machine, entries: list[Entry]) -> Value:
    """On any other order the algorithm shows. So Python's own sort runs, again for each answer that it needs."""
    forks = itertools.count()

    def resume(answers: tuple[bool, ...]) -> Value:
        while True:
            try:
                return tuple(entries[index][1] for index in _order(len(entries), answers))
            except _Unanswered as question:
                is_less = operators.compare(m, "lt", *[entries[index][0] for index in question.args])
            if not is_less.is_const:
                break
            answers = (*answers, bool(is_less.data))
        if next(forks) >= _MAX_FORKS:
            m.refuse("sorting this many symbolic objects is not supported: give a key that is a number")
        return m.branch(is_less, lambda: resume((*answers, True)), lambda: resume((*answers, False)))

    return resume(())


def _order(count: int, answers: tuple[bool, ...]) -> list[int]:
    given = iter(answers)

    def compare(a: int, b: int) -> int:
        if (is_less := next(given, None)) is None:
            raise _Unanswered(a, b)
        return -1 if is_less else 1

    return sorted(range(count), key=cmp_to_key(compare))
