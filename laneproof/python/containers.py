"""Subscripts and methods of `Lanes`, lists, tuples, dicts and sets.

A list or a set holds a tuple of items, and a dict a tuple of (key, value) pairs. A list that may be long holds a
`Vector` instead.
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from operator import itemgetter
from typing import cast

from laneproof.lang.lanes import Lanes, width_of
from laneproof.python import numbers, operators
from laneproof.python.loops import (
    Action,
    Range,
    View,
    append,
    collected,
    content,
    fold,
    for_each,
    items_of,
    lane,
    opened,
    sequence,
    view_of_container,
)
from laneproof.python.machine import Exit, Machine
from laneproof.python.values import (
    Absent,
    Choice,
    Ref,
    Symbolic,
    Value,
    Vector,
    alternatives,
    int_term,
    is_float,
    is_long,
    is_number,
    merge,
    number,
    type_of,
)
from laneproof.smt import terms as t
from laneproof.smt.terms import Term

METHODS: dict[tuple[type, str], Callable[..., Value]] = {}


def _method(name: str, *kinds: type) -> Callable[[Callable[..., Value]], Callable[..., Value]]:
    def register(function: Callable[..., Value]) -> Callable[..., Value]:
        METHODS.update({(kind, name): function for kind in kinds})
        return function

    return register


def as_index(m: Machine, value: Value) -> Term:
    if not is_number(value):
        value = m.each(value, lambda option: number(int, int_term(_index_like(m, option))))
    return int_term(value)


def _index_like(m: Machine, value: Value) -> Value:
    if method := operators.special(value, "__index__"):
        return operators.as_int(m, m.call(method, value), "__index__")
    if is_float(value):
        m.fail(f"a {type_of(value).__name__} is not an integer")
    if not is_number(value):
        m.fail(
            f"{value!r} is not a number" if not isinstance(value, Ref) else f"a {value.kind.__name__} is not a number"
        )
    return value


def get_item(m: Machine, container: Value, key: Value) -> Value:
    kind = type_of(container)
    if kind is Lanes:
        return lane(m, container, _lane_index(m, container, key))
    if method := operators.special(container, "__getitem__"):
        return m.call(method, container, key)
    if kind is dict:
        return _look_up(m, container, key, lambda: m.fail("the key is not in the dict"))
    if is_long(container, m.load):
        vector = m.load(container)
        if isinstance(key, slice):
            return m.each_value(key.step, lambda step: sequence(m, kind, _long_slice(m, vector, key, step)))
        return lane(m, container, _position(m, key, vector.length))
    if kind is list:
        found = content(m, container, lambda items: get_item(m, items, key))
        return m.new(list, found) if isinstance(key, slice) else found
    if isinstance(container, Range) or (isinstance(container, range) and isinstance(key, Symbolic)):
        whole = Range(container.start, container.stop, container.step)
        return whole.at(_position(m, key, whole.count()))
    if isinstance(key, slice) and isinstance(container, tuple | str | bytes | range):
        return _sliced(m, key, lambda plain: container[plain])
    if isinstance(container, tuple) or (isinstance(container, str | bytes) and isinstance(key, Symbolic)):
        position = _position(m, key, t.integer(len(container)))
        return container[position.data] if position.is_const else Vector.of(container).read(position)
    if isinstance(container, defaultdict):  # reading it would change the real object, for every path
        m.refuse("a defaultdict is not supported")
    return m.each(key, lambda k: operators.on_concrete(m, "a subscript", numbers.native("getitem"), container, k))


def set_item(m: Machine, container: Value, key: Value, value: Value) -> None:
    kind = type_of(container)
    if kind is Lanes:
        position = _lane_index(m, container, key)
        m.store(container, m.load(container).store(position, value))
    elif method := operators.special(container, "__setitem__"):
        m.call(method, container, key, value)
    elif kind is dict:
        m.each(key, lambda k: operators.require_hashable(m, k))
        content(m, container, lambda pairs: _put(m, container, pairs, key, value))
    elif kind is list and is_long(container, m.load) and not isinstance(key, slice):
        position = _position(m, key, m.load(container).length)
        m.store(container, m.load(container).store(position, value))
    elif kind is list and not isinstance(key, slice):
        content(m, container, lambda items: m.store(container, _replaced(m, items, key, value)))
    else:
        m.refuse(
            f"assigning to {'a slice' if isinstance(key, slice) else 'an item'} of a {kind.__name__} is not supported"
        )


def _lane_index(m: Machine, vector: Ref, key: Value) -> Term:
    position = as_index(m, key)
    m.require(t.and_(t.le(t.integer(0), position), t.lt(position, m.load(vector).length)), "index outside a vector")
    return position


def _position(m: Machine, key: Value, count: Term) -> Term:
    """Python's index, which counts from the end if it is negative."""
    if isinstance(key, slice):
        m.refuse("a slice of a symbolic range is not supported")
    index = as_index(m, key)
    m.require(t.and_(t.le(t.neg(count), index), t.lt(index, count), t.lt(t.integer(0), count)), "index out of range")
    return t.ite(t.lt(index, t.integer(0)), t.add(index, count), index)


def _replaced(m: Machine, items: tuple[Value, ...], key: Value, value: Value) -> tuple[Value, ...]:
    position = _position(m, key, t.integer(len(items)))
    if position.is_const:
        return (*items[: position.data], value, *items[position.data + 1 :])
    return tuple(merge(t.eq(position, t.integer(k)), value, item) for k, item in enumerate(items))


def _sliced(m: Machine, key: slice, take: Callable[[slice], Value]) -> Value:
    def with_ends(start: Value, stop: Value) -> Value:
        return m.each_value(key.step, lambda step: m.natively(take, slice(start, stop, step)))

    return m.each_value(key.start, lambda start: m.each_value(key.stop, lambda stop: with_ends(start, stop)))


def _long_slice(m: Machine, vector: Vector, key: slice, step: Value) -> Vector:
    stride = 1 if step is None else as_index(m, step).data
    if stride == 0:
        m.fail("slice step cannot be zero")
    zero, count = t.integer(0), vector.length
    least, most = (zero, count) if stride > 0 else (t.integer(-1), t.add(count, t.integer(-1)))

    def end(given: Value, default: Term) -> Value:
        if given is None:
            return number(int, default)
        index = as_index(m, given)
        from_end = t.add(index, count)
        clamped = t.ite(t.lt(from_end, least), least, from_end), t.ite(t.lt(most, index), most, index)
        return number(int, t.ite(t.lt(index, zero), *clamped))

    first, last = (least, most) if stride > 0 else (most, least)
    taken = Range(m.each(key.start, lambda x: end(x, first)), m.each(key.stop, lambda x: end(x, last)), stride)
    return Vector(taken.count(), {}, lambda position: vector.read(int_term(taken.at(position))))


def _look_up(m: Machine, ref: Ref, key: Value, missing: Callable[[], Value]) -> Value:
    def search(pairs: tuple[Value, ...], found: Exit) -> Value:
        for known, value in pairs:
            m.leave_if(operators.same_key(m, known, key), found, value)
        return missing()

    m.each(key, lambda k: operators.require_hashable(m, k))
    return content(m, ref, lambda pairs: m.gather(lambda found: search(pairs, found)))


def _put(m: Machine, ref: Ref, pairs: tuple[Value, ...], key: Value, value: Value) -> None:
    matches = [operators.same_key(m, known, key) for known, _ in pairs]
    updated = tuple((known, merge(match, value, old)) for match, (known, old) in zip(matches, pairs, strict=True))
    m.store(ref, merge(t.or_(*matches), updated, (*pairs, (key, value))))


def make_lanes(m: Machine, values: Value = (), *, bits: Value = None) -> Value:
    if type_of(values) is Lanes or is_long(values, m.load):
        return m.new(Lanes, replace(m.load(values), bits=bits))
    ref = m.new(Lanes, Vector.of((), bits))
    for_each(m, values, lambda value: append(m, ref, value))
    return ref


def filled(m: Machine, length: Value, value: Value, *, bits: Value = None) -> Value:
    count = as_index(m, length)
    m.require(t.le(t.integer(0), count), "a vector cannot have a negative length")
    bits = m.each(value, lambda option: width_of(type_of(option))) if bits is None else bits
    return m.new(Lanes, Vector(count, {}, lambda position: value, bits))


def lane_bits(m: Machine, vector: Ref) -> Value:
    def from_first_lane() -> Value:
        m.require(t.lt(t.integer(0), m.load(vector).length), "these lanes have no width")
        first = lane(m, vector, t.integer(0))
        return m.each(first, lambda option: width_of(type_of(option)) or m.fail("these lanes have no width"))

    return m.each(m.load(vector).bits, lambda stated: from_first_lane() if stated is None else stated)


def _update(m: Machine, ref: Ref, change: Callable[[tuple[Value, ...]], Value]) -> None:
    content(m, ref, lambda items: m.store(ref, change(items)))


METHODS[Lanes, "append"] = METHODS[list, "append"] = append


@_method("extend", list)
def extend(m: Machine, ref: Ref, values: Value) -> None:
    more = collected(m, values)
    m.store(ref, operators.joined(m, m.load(ref), more))


@_method("insert", list)
def _insert(m: Machine, ref: Ref, index: Value, value: Value) -> None:
    at = number(int, as_index(m, index))
    m.each_value(at, lambda k: _update(m, ref, lambda items: (*items[:k], value, *items[k:])))


@_method("reverse", list)
def _reverse(m: Machine, ref: Ref) -> None:
    if is_long(ref, m.load):
        m.store(ref, _long_slice(m, m.load(ref), slice(None), -1))
    else:
        _update(m, ref, lambda items: items[::-1])


@_method("pop", list)
def _pop(m: Machine, ref: Ref, index: Value = -1) -> Value:
    def pop_at(items: tuple[Value, ...], k: int) -> Value:
        rest = list(items)
        value = m.natively(rest.pop, k)
        m.store(ref, tuple(rest))
        return value

    if is_long(ref, m.load) and type(index) is int and index == -1:
        last = get_item(m, ref, index)
        vector = m.load(ref)
        shorter = t.ite(t.lt(t.integer(0), vector.length), t.add(vector.length, t.integer(-1)), vector.length)
        m.store(ref, replace(vector, length=shorter))
        return last
    return m.each_value(index, lambda k: content(m, ref, lambda items: pop_at(items, k)))


@_method("copy", list, dict, set)
def _copy(m: Machine, ref: Ref) -> Value:
    return m.new(ref.kind, m.load(ref))


@_method("index", list, tuple)
def _index(m: Machine, items: Value, wanted: Value) -> Value:
    def search(view: View, found: Exit) -> Value:
        numbered = View(view.count, lambda k: (number(int, k), view.at(k)), view.any_position)
        for_each(m, numbered, lambda pair: m.leave_if(operators.same_item(m, pair[1], wanted), found, pair[0]))
        m.fail("the value is not in the sequence")

    return opened(m, _members(m, items), lambda view: m.gather(lambda found: search(cast(View, view), found)))


@_method("count", list, tuple)
def _count(m: Machine, items: Value, wanted: Value) -> Value:
    def count(total: Value, item: Value) -> Value:
        return operators.binary(m, "add", total, number(bool, operators.same_item(m, item, wanted)))

    return fold(m, _members(m, items), 0, count)


def _members(m: Machine, items: Value) -> Value:
    return items if is_long(items, m.load) else items_of(m, items)


@_method("add", set)
def add_member(m: Machine, ref: Ref, value: Value) -> None:
    m.branch(operators.contains(m, ref, value), lambda: None, lambda: append(m, ref, value))


@_method("pop", set)
def _pop_member(m: Machine, ref: Ref) -> Value:
    def remove(member: Value, found: Exit) -> None:
        _update(m, ref, lambda items: tuple(x for x in items if operators.same_item(m, x, member) is not t.TRUE))
        m.leave(found, member)

    def first(found: Exit) -> Value:
        for_each(m, ref, lambda member: remove(member, found))
        m.fail("pop from an empty set")

    return m.gather(first)


@_method("get", dict)
def _get(m: Machine, ref: Ref, key: Value, default: Value = None) -> Value:
    return _look_up(m, ref, key, lambda: default)


def _dict_view(part: Action | None) -> Callable[..., Value]:
    return lambda m, ref: content(m, ref, lambda pairs: view_of_container(m, ref, len(pairs), part))


METHODS[dict, "keys"] = _dict_view(itemgetter(0))
METHODS[dict, "values"] = _dict_view(itemgetter(1))
METHODS[dict, "items"] = _dict_view(None)
METHODS[int, "bit_length"] = numbers.bit_length
METHODS[int, "bit_count"] = numbers.bit_count


def unpack(m: Machine, value: Value, count: int, star: int | None) -> Value:
    """The `count` values that an assignment's targets take, of which the one at `star` takes a list."""

    def cut(items: tuple[Value, ...]) -> Value:
        if len(items) != count if star is None else len(items) < count - 1:
            m.fail(f"{len(items)} values do not unpack into {count} targets")
        if star is None:
            return items
        end = len(items) - (count - star - 1)
        return (*items[:star], m.new(list, items[star:end]), *items[end:])

    return m.each(items_of(m, value), cut)


def bound_value(m: Machine, value: Value, name: str) -> Value:
    """The value of a variable or field, which fails on the paths that gave it none."""
    if value is not Absent.UNBOUND and not isinstance(value, Choice):
        return value
    unbound = [guard for guard, option in alternatives(value) if option is Absent.UNBOUND]
    if not unbound:
        return value
    m.require(t.not_(t.or_(*unbound)), f"{name} has no value")
    result: Value = Absent.NOTHING
    for guard, option in alternatives(value):
        if option is not Absent.UNBOUND:
            result = merge(guard, option, result)
    return result
