"""Iteration: what can be iterated, unrolling or summarising, and `all` over a range with no small bound."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from enum import Enum, EnumType
from operator import itemgetter

from laneproof.lang.lanes import Lanes
from laneproof.python import sets
from laneproof.python.machine import Checkpoint, Exit, Machine, PathEnded
from laneproof.python.numbers import floor_divide
from laneproof.python.summarising import summarise
from laneproof.python.values import (
    Absent,
    Choice,
    Ref,
    Symbolic,
    Value,
    Vector,
    alternatives,
    as_vector,
    int_term,
    is_long,
    number,
    term_of,
    type_of,
)
from laneproof.smt import terms as t
from laneproof.smt.terms import Term

MAX_PASSES = 4096  # of a loop whose count is symbolic
MAX_CONCRETE_PASSES = 1 << 17
SHORT = 64  # passes that are better unrolled than summarised, and items that are better kept one by one
Action = Callable[[Value], Value]


class Limit(Enum):
    """Why unrolling stopped: the `detail` of the obligation that says so."""

    MAY_END = "it may end after more passes"
    NO_BOUND = "its count has no small bound"


@dataclass(frozen=True, eq=False)
class Range:
    start: Value
    stop: Value
    step: Value
    """Never zero."""

    def count(self) -> Term:
        step, zero = int_term(self.step), t.integer(0)
        distance = t.sub(int_term(self.stop), int_term(self.start))
        count = floor_divide(t.add(distance, t.add(step, t.ite(t.lt(zero, step), t.integer(-1), t.integer(1)))), step)
        return t.ite(t.lt(count, zero), zero, count)

    def at(self, position: Term) -> Value:
        return number(int, t.add(int_term(self.start), t.mul(position, int_term(self.step))))


@dataclass(frozen=True, eq=False)
class View:
    """Items by position. Both functions look at the present state, as Python's iterators do."""

    count: Callable[[], Term]
    at: Callable[[Term], Value]
    any_position: bool = True
    """Whether `at` takes a symbolic position."""
    visit: Callable[[Term, Action], Value] | None = None
    """If an item is one of several: acts on each in turn, which keeps it concrete where `at` would merge them."""


@dataclass(frozen=True, eq=False)
class Generator:
    """One `for` clause of a comprehension. `expand(item, on_value, on_inner, skipped)` runs the rest of it."""

    source: Value
    expand: Callable[[Value, Action, Action, Value], Value]


@dataclass(frozen=True, eq=False)
class Yielder:
    """A call of a generator function. `run(consumer)` runs its body, which hands each item to the consumer."""

    run: Callable[[Action], Value]


Items = View | Generator | Yielder


def one_shot(m: Machine, items: Items) -> Ref:
    return m.new(Iterator, items)


def taken(m: Machine, iterable: Value) -> Value:
    """The items of an iterator, which is then used up. Any other iterable stays as it is."""
    if type_of(iterable) is not Iterator:
        return iterable
    items = m.load(iterable)
    if not isinstance(items, Items):
        m.refuse("a second use of one iterator is not supported")
    m.store(iterable, None)
    return items


def in_advance(m: Machine, make: Callable[[], Value], what: str) -> Value:
    """A view of items that Python would make one by one. It refuses once anything that they were made from changes."""
    outer, epoch = m.reads, m.epoch
    reads: dict[tuple[Ref, str | None], Value] = {}
    m.reads = reads
    try:
        made = m.observe(make, what)
    finally:
        m.reads = outer
    if made is Absent.NOTHING:
        raise PathEnded
    sources = {(ref, name): seen for (ref, name), seen in reads.items() if ref.born <= epoch}

    def view(items: tuple[Value, ...]) -> View:
        def count() -> Term:
            if any(
                seen is not (m.variable(ref, name) if name else m.load(ref)) for (ref, name), seen in sources.items()
            ):
                m.refuse(f"changing what {what} reads is not supported")
            return t.integer(len(items))

        def at(position: Term) -> Value:
            count()
            return items[position.data]

        return View(count, at, any_position=False)

    return m.each(made, view)


def view_of_items(items: tuple[Value, ...]) -> View:
    return View(lambda: t.integer(len(items)), lambda position: items[position.data], any_position=False)


def content(m: Machine, ref: Ref, action: Action) -> Value:
    """`action` on the tuple that a list, dict or set holds, once for each length that it may have."""

    def settled(items: Value) -> Value:
        if items is not m.load(ref) and not m.observing:
            m.store(ref, items)
        return action(items)

    if isinstance(vector := m.load(ref), Vector):
        length = number(int, vector.length)
        if m.at_most(length, MAX_PASSES) is None:
            m.refuse(f"this use of a {ref.kind.__name__} with no small limit on its length is not supported")
        return m.each_value(length, lambda n: action(tuple(vector.read(t.integer(k)) for k in range(n))))
    return m.each(m.load(ref), settled)


def sequence(m: Machine, kind: type, items: Value) -> Value:
    """A new list or tuple, with what a list may hold."""
    if isinstance(items, Vector) and items.length.is_const and items.length.data <= MAX_PASSES:
        items = tuple(items.read(t.integer(k)) for k in range(items.length.data))
    return m.new(kind, items) if kind is list or isinstance(items, Vector) else items


def append(m: Machine, ref: Ref, value: Value) -> None:
    if isinstance(vector := m.load(ref), Vector):
        m.store(ref, vector.append(value))
    else:
        content(m, ref, lambda items: m.store(ref, (*items, value)))


def collected(m: Machine, iterable: Value) -> Value:
    """Like `items_of`, but a `Vector` where there may be many."""
    if is_long(iterable, m.load):
        return m.load(iterable)
    if type(iterable) is tuple or not m.summariser:
        return items_of(m, iterable)
    made = m.new(list, ())
    for_each(m, iterable, lambda item: append(m, made, item))
    items = m.load(made)
    m.state.heap.pop(made, None)
    return items


def opened(m: Machine, iterable: Value, action: Callable[[Items], Value]) -> Value:
    """`action` on the items of anything iterable."""
    return m.each(iterable, lambda value: _open(m, value, action))


def _open(m: Machine, value: Value, action: Callable[[Items], Value]) -> Value:
    kind = type_of(value)
    if isinstance(value, range):
        value = Range(value.start, value.stop, value.step)
    if isinstance(value, Range):
        count = value.count()
        return action(View(lambda: count, value.at))
    if isinstance(value, Items) or kind is Iterator:
        return action(taken(m, value))
    if kind is Lanes or is_long(value, m.load):
        return action(View(lambda: as_vector(m.load(value)).length, lambda position: lane(m, value, position)))
    if kind in (list, dict):
        return content(
            m,
            value,
            lambda items: action(view_of_container(m, value, len(items), itemgetter(0) if kind is dict else None)),
        )
    if kind is set or isinstance(value, frozenset):
        return action(_view_of_set(m, value))
    if isinstance(value, tuple | str | bytes | EnumType):
        return action(view_of_items(tuple(value)))
    if isinstance(value, Ref) and isinstance(m.load(value), dict) and hasattr(kind, "__iter__"):
        iterator = m.call(kind.__iter__, value)
        if any(type_of(option) is not Iterator for _, option in alternatives(iterator)):
            m.refuse("an __iter__ that returns neither a generator nor a built-in iterator is not supported")
        return opened(m, iterator, action)
    m.refuse(f"iterating over a {kind.__name__} is not supported")


def _view_of_set(m: Machine, value: Value) -> View:
    items = sets.in_one_order(m, value)
    indices = sets.permutation(m, value, len(items))

    def count() -> Term:
        if isinstance(value, Ref) and any(len(now) != len(items) for _, now in alternatives(m.load(value))):
            m.refuse("changing the size of a set while iterating over it is not supported")
        return t.integer(len(items))

    if indices is None:
        return View(count, lambda position: items[position.data], any_position=False)

    def visit(position: Term, action: Action) -> Value:
        index = indices[position.data]
        options = Choice(tuple((t.eq(index, t.const(n, index.sort)), n) for n in range(len(items))))
        return m.each(options, lambda n: action(items[n]))

    return View(count, lambda position: visit(position, lambda item: item), any_position=False, visit=visit)


def view_of_container(m: Machine, ref: Ref, length: int, part: Action | None) -> View:
    """The items of a list or the pairs of a dict, or a `part` of each, for as long as it has this length."""

    def items() -> tuple[Value, ...]:
        # Where the size had several values, zip() and its like hand on a view for each, which meet the merged list.
        sized = ((g, v) for g, v in alternatives(m.load(ref)) if isinstance(v, tuple) and len(v) == length)
        guard, now = next(sized, (t.FALSE, ()))
        reason = f"changing the size of a {ref.kind.__name__} while iterating over it is not supported"
        m.require(guard, reason, conclusive=False)
        return tuple(now)

    def at(position: Term) -> Value:
        item = items()[position.data]
        return part(item) if part else item

    return View(lambda: t.integer(len(items())), at, any_position=False)


def lane(m: Machine, vector: Ref, position: Term) -> Value:
    """A lane whose position is in bounds, or has been required to be."""
    value = as_vector(m.load(vector)).read(position)
    if value is Absent.NOTHING:
        raise PathEnded
    return value


def for_each(m: Machine, iterable: Value, body: Action) -> None:
    def run(items: Items) -> None:
        if isinstance(items, Generator):
            for_each(m, items.source, lambda item: items.expand(item, body, lambda g: for_each(m, g, body), None))
        elif isinstance(items, Yielder):
            items.run(body)
        else:
            m.gather(lambda done: _unroll(m, items, body, done))

    opened(m, iterable, run)


def _unroll(m: Machine, items: View, body: Action, done: Exit) -> None:
    count = items.count()
    most = m.at_most(number(int, count), MAX_CONCRETE_PASSES if count.is_const else MAX_PASSES)
    if items.any_position and _may_summarise(m) and (most is None or (most > SHORT and not count.is_const)):
        summarise(m, lambda k: t.lt(k, items.count()), lambda k: body(items.at(k)), done)
    for position in itertools.count():
        now = items.count()
        if now is not count and position >= m.unroll:
            m.leave_if(t.le(now, t.integer(position)), done)
            m.refuse("a vector keeps growing while a loop iterates over it", Limit.MAY_END)
        if position == most and now is count:
            return
        m.leave_if(t.le(now, t.integer(position)), done)
        if most is None and position >= m.unroll:
            m.refuse(f"after {position} passes, a loop needs an invariant or a bound()", Limit.NO_BOUND)
        m.step()
        if items.visit:
            items.visit(t.integer(position), body)
        else:
            body(items.at(t.integer(position)))


def _may_summarise(m: Machine) -> bool:
    """What only looks keeps no path, and so could not keep a summary's facts."""
    return m.summariser is not None and not m.observing


def repeat(m: Machine, test: Callable[[], Term], body: Callable[[], None]) -> None:
    """A `while` loop, unrolled until the solver shows that it ends, and else summarised."""

    def summarise_instead(entry: Checkpoint, line: int, done: Exit) -> None:
        """If there is no summary, the passes that were unrolled are put back."""
        unrolled = m.checkpoint()
        later = [(record, record[size:]) for record, size in entry.records]
        m.restore(entry)
        m.calls[-1].line = line
        summarise(m, lambda _: test(), lambda _: body(), done)
        for record, entries in later:
            record += entries
        m.restore(unrolled)

    def run(done: Exit) -> None:
        undecided_tests = branching_passes = 0
        path, line = m.state.path, m.calls[-1].line
        entry = m.checkpoint() if _may_summarise(m) else None
        for passes in range(MAX_CONCRETE_PASSES):
            condition = m.state.path.simplify(test())
            m.leave_if(t.not_(condition), done)
            if m.state.path is not path:
                path = m.state.path
                undecided_tests += not condition.is_const
                branching_passes += 1
                if (branching_passes <= 8 or branching_passes % 8 == 1) and not m.possible():
                    raise PathEnded
                if undecided_tests > m.unroll or branching_passes > 4 * m.unroll:
                    if entry:
                        summarise_instead(entry, line, done)
                    m.refuse(f"after {passes} passes, a loop may never end, or needs an invariant", Limit.MAY_END)
            m.step()
            body()
        m.refuse(f"a loop may never end: it is still running after {MAX_CONCRETE_PASSES:,} passes")

    m.gather(run)


def fold(m: Machine, iterable: Value, start: Value, step: Callable[[Value, Value], Value]) -> Value:
    total = m.new(object, start)
    for_each(m, iterable, lambda item: m.store(total, step(m.load(total), item)))
    result = m.load(total)
    m.state.heap.pop(total, None)
    return result


def items_of(m: Machine, iterable: Value) -> Value:
    """A tuple of the items, or a `Choice` of tuples."""
    if type(iterable) is tuple:
        return iterable
    summariser, m.summariser = m.summariser, None  # no summary could give a tuple its length
    try:
        return fold(m, iterable, (), lambda so_far, item: m.each(so_far, lambda items: (*items, item)))
    finally:
        m.summariser = summariser


def every(m: Machine, iterable: Value, test: Callable[[Value], Term]) -> Term:
    """Whether `test` holds for each item. Like `all`, it looks no further than the first for which it does not."""

    def run(items: Items) -> Value:
        if isinstance(items, Generator):
            on_value, on_inner = (lambda v: number(bool, test(v))), (lambda g: number(bool, every(m, g, test)))
            holds = every(m, items.source, lambda item: term_of(items.expand(item, on_value, on_inner, True)))
        elif isinstance(items, View) and items.any_position and _too_many(m, items.count()):
            holds = _quantify(m, items, test)
        else:
            return m.gather(lambda done: _test_in_turn(m, items, test, done))
        return number(bool, holds)

    return term_of(opened(m, iterable, run))


def _too_many(m: Machine, count: Term) -> bool:
    if count.is_const:
        return bool(count.data > MAX_CONCRETE_PASSES)
    if m.cut or m.invariants:
        return count.hi is None or count.hi > SHORT
    return m.at_most(Symbolic(int, count), MAX_PASSES) is None


def _test_in_turn(m: Machine, items: Items, test: Callable[[Value], Term], done: Exit) -> bool:
    for_each(m, items, lambda item: m.leave_if(t.not_(test(item)), done, False))
    return True


def _quantify(m: Machine, items: View, test: Callable[[Value], Term]) -> Term:
    count, zero = items.count(), t.integer(0)
    some = t.var(m.fresh("position"), t.INT, 0, None if count.hi is None else max(count.hi - 1, 0))
    first_obligation = len(m.obligations)

    def at_some_position() -> Value:
        m.restrict(t.lt(some, count))
        return number(bool, test(items.at(some)))

    holds = m.observe(at_some_position, "the test of an all() or any() over a long range")
    index = t.index(m.fresh("each"))
    body = t.TRUE if holds is Absent.NOTHING else t.substitute([term_of(holds)], {some: index})[0]
    gets_there = t.forall(index, zero, some, body)
    m.obligations[first_obligation:] = [
        replace(obligation, violated=t.and_(obligation.violated, gets_there))
        for obligation in m.obligations[first_obligation:]
    ]
    return t.forall(index, zero, count, body)
