"""Python's operators on any values: truth, equality, order, membership and arithmetic."""

import dataclasses
from collections.abc import Callable, Iterator
from enum import Enum, EnumType
from functools import cache
from types import FunctionType

from laneproof import terms as t
from laneproof.lang.lanes import POISON, UNDEF, Lanes
from laneproof.python import numbers
from laneproof.python.boundary import NotConcrete, adopt, is_by_value, is_plain_class, is_users, to_python
from laneproof.python.loops import Range, View, content, every, lane
from laneproof.python.machine import Machine
from laneproof.python.values import (
    Choice,
    Method,
    Opaque,
    Ref,
    Sym,
    Value,
    alternatives,
    int_term,
    is_number,
    number,
    term_of,
    type_of,
)
from laneproof.terms import Term

_ABSTRACT = (Sym, Choice, Ref, Opaque, tuple, Range, View, Method)


def special(value: Value, name: str) -> FunctionType | None:
    """A special method that the user wrote for the value's class."""
    return _written(type_of(value), name)


@cache
def _written(kind: type, name: str) -> FunctionType | None:
    method = getattr(kind, name, None)
    written = isinstance(method, FunctionType) and is_users(method) and not is_generated(method)
    return method if written else None


def is_generated(function: FunctionType) -> bool:
    """Made by `dataclasses` or `namedtuple`, so that there is no source."""
    return function.__code__.co_filename == "<string>"


def asking(m: Machine, value: Value, question: Callable[[Value], Term]) -> Term:
    """`Machine.each` for an action that gives a condition."""
    if not isinstance(value, Choice | Opaque):
        return question(value)
    return term_of(m.each(value, lambda option: number(bool, question(option))))


def _asking_both(m: Machine, a: Value, b: Value, question: Callable[[Value, Value], Term]) -> Term:
    return asking(m, a, lambda x: asking(m, b, lambda y: question(x, y)))


def length(m: Machine, value: Value) -> Value:
    if isinstance(value, Choice | Opaque):
        return m.each(value, lambda option: length(m, option))
    kind = type_of(value)
    if method := special(value, "__len__"):
        size = m.call(method, value)
        m.require(compare(m, "ge", size, 0), "__len__ is negative")
        return size
    if kind in (list, dict, set):
        return content(m, value, len)
    if kind is Lanes or isinstance(value, Range | View):
        return number(int, m.load(value).length if kind is Lanes else value.count())
    return m.natively(len, value)


def truth(m: Machine, value: Value) -> Term:
    if value is True or value is False:
        return t.boolean(value)
    if isinstance(value, Choice | Opaque):
        return asking(m, value, lambda option: truth(m, option))
    if isinstance(value, Sym):
        return value.term if value.kind is bool else t.ne(value.term, t.const(0, value.term.sort))
    if method := special(value, "__bool__"):
        return truth(m, m.call(method, value))
    if isinstance(value, Range | View) or (isinstance(value, Ref) and hasattr(value.kind, "__len__")):
        return truth(m, length(m, value))
    return t.boolean(bool(value))


def identical(m: Machine, a: Value, b: Value) -> Term:
    def same(x: Value, y: Value) -> Term:
        if type_of(x) is not type_of(y):
            return t.FALSE
        if type_of(x) is bool:
            return t.eq(term_of(x), term_of(y))
        if type(x) in (Sym, int, str, bytes, float, Range, Method) or isinstance(x, tuple) or numbers.word_type(x):
            m.refuse("`is` between two numbers, strings or tuples is not supported: use ==")
        return t.boolean(x is y)

    return _asking_both(m, a, b, same)


def equal(m: Machine, a: Value, b: Value) -> Term:
    return _asking_both(m, a, b, lambda x, y: _equal(m, x, y))


def _equal(m: Machine, a: Value, b: Value) -> Term:
    if (answer := _overloaded(m, a, "__eq__", b, "__eq__")) is not NotImplemented:
        return truth(m, answer)
    if not isinstance(a, _ABSTRACT) and not isinstance(b, _ABSTRACT):
        return t.boolean(m.natively(numbers.native("eq"), a, b))
    if is_number(a) and is_number(b):
        return numbers.compare(m, "eq", a, b)
    if isinstance(a, tuple) and isinstance(b, tuple):
        return _pairwise(m, a, b)
    kind = type_of(a)
    if {kind, type_of(b)} & {float, complex, Range, View, Method, set, frozenset, dict}:
        return t.FALSE if a is None or b is None else _equal_collections(m, a, b)
    if kind is not type_of(b):
        strangers = _has_known_equality(kind) and _has_known_equality(type_of(b))
        return t.FALSE if strangers else t.boolean(on_concrete(m, "==", numbers.native("eq"), a, b))
    if kind is Lanes:
        return lanewise(m, a, b, same_item)
    if kind is list:
        return equal(m, m.load(a), m.load(b))
    if dataclasses.is_dataclass(kind) and kind.__eq__ is not object.__eq__:
        owner: type = next(base for base in kind.__mro__ if "__eq__" in vars(base))
        names = [field.name for field in dataclasses.fields(owner) if field.compare]
        return _pairwise(
            m, *[tuple(m.load(side).get(name, Opaque("a missing field")) for name in names) for side in (a, b)]
        )
    return t.boolean(a is b)


@cache
def _has_known_equality(kind: type) -> bool:
    """Another library's numbers and sequences, such as NumPy's, may equal ours."""
    owner = next(base for base in kind.__mro__ if "__eq__" in vars(base))
    return owner.__module__.partition(".")[0] in ("builtins", "laneproof") or is_plain_class(owner)


def same_item(m: Machine, a: Value, b: Value) -> Term:
    """Equality as containers test it: an object is the same as itself, whatever its `__eq__` says."""
    return _asking_both(m, a, b, lambda x, y: t.TRUE if x is y else _equal(m, x, y))


def _equal_collections(m: Machine, a: Value, b: Value) -> Term:
    if type_of(a) is type_of(b) and type_of(a) in (dict, set):
        same_size = equal(m, length(m, a), length(m, b))
        return t.and_(same_size, every(m, m.load(a), lambda item: contains(m, m.load(b), item)))
    return t.boolean(on_concrete(m, "==", numbers.native("eq"), a, b))


def _pairwise(m: Machine, a: tuple[Value, ...], b: tuple[Value, ...]) -> Term:
    if len(a) != len(b):
        return t.FALSE
    return every(m, tuple(zip(a, b, strict=True)), lambda pair: same_item(m, *pair))


def lanewise(m: Machine, a: Ref, b: Ref, related: Callable[[Machine, Value, Value], Term]) -> Term:
    count, other = m.load(a).length, m.load(b).length
    shorter = other if count.hi is None or (other.hi is not None and other.hi < count.hi) else count
    pairs = View(lambda: shorter, lambda position: (lane(m, a, position), lane(m, b, position)))
    return term_of(
        m.branch(t.eq(count, other), lambda: number(bool, every(m, pairs, lambda p: related(m, *p))), lambda: False)
    )


def refines(m: Machine, got: Value, wanted: Value) -> Term:
    def single(x: Value, y: Value) -> Term:
        if type_of(x) is type_of(y) is Lanes:
            return lanewise(m, x, y, refines)
        return t.boolean(y is POISON or x is not POISON) if y is POISON or y is UNDEF else _equal(m, x, y)

    return _asking_both(m, got, wanted, single)


def compare(m: Machine, op: str, a: Value, b: Value) -> Term:
    """`op` is "eq", "ne", "lt", "le", "gt" or "ge"."""
    if type(a) is int and type(b) is int:
        return t.boolean(numbers.native(op)(a, b))
    return _asking_both(m, a, b, lambda x, y: _compare(m, op, x, y))


def _compare(m: Machine, op: str, a: Value, b: Value) -> Term:
    mirrored = {"lt": "gt", "le": "ge", "gt": "lt", "ge": "le"}.get(op, op)
    if op not in ("eq", "ne"):
        _reject_beside_word(m, a, b)
    if op != "eq" and (answer := _overloaded(m, a, f"__{op}__", b, f"__{mirrored}__")) is not NotImplemented:
        return truth(m, answer)
    if op == "ne" and any(isinstance(x, tuple | int | str) and special(x, "__eq__") for x in (a, b)):
        m.refuse("!= on a subclass of tuple, int or str that defines only __eq__ is not supported")
    if op in ("eq", "ne"):
        return _equal(m, a, b) if op == "eq" else t.not_(_equal(m, a, b))
    if op in ("gt", "ge"):
        op, a, b = mirrored, b, a
    if is_number(a) and is_number(b):
        return numbers.compare(m, op, a, b)
    if type_of(a) is type_of(b) is list:
        return compare(m, op, m.load(a), m.load(b))
    if isinstance(a, tuple) and isinstance(b, tuple):
        if not a or not b:
            return t.boolean(numbers.native(op)(len(a), len(b)))
        ordered = m.branch(
            same_item(m, a[0], b[0]),
            lambda: number(bool, compare(m, op, a[1:], b[1:])),
            lambda: number(bool, compare(m, op, a[0], b[0])),
        )
        return term_of(ordered)
    _reject_undefined(m, a, b)
    return t.boolean(on_concrete(m, "ordering", numbers.native(op), a, b))


def contains(m: Machine, container: Value, item: Value) -> Term:
    if isinstance(container, Choice | Opaque):
        return asking(m, container, lambda option: contains(m, option, item))
    if method := special(container, "__contains__"):
        return truth(m, m.call(method, container, item))
    if isinstance(container, range | Range) and is_number(item):
        start, stop, value = int_term(container.start), int_term(container.stop), int_term(item)
        ahead = (
            (t.le(start, value), t.lt(value, stop)) if container.step > 0 else (t.le(value, start), t.lt(stop, value))
        )
        return t.and_(*ahead, t.eq(t.mod(t.sub(value, start), t.integer(abs(container.step))), t.integer(0)))
    if isinstance(container, str | bytes):
        return asking(m, item, lambda x: t.boolean(on_concrete(m, "`in`", numbers.native("contains"), container, x)))
    if type_of(container) in (dict, set, frozenset):
        m.each(item, lambda key: require_hashable(m, key))
    if isinstance(container, EnumType):  # Python 3.12 compares values, where 3.11 raises
        m.each(item, lambda x: isinstance(x, Enum) or m.refuse("looking for a value in an enum is not supported"))
    members = m.load(container) if type_of(container) is set else container
    return t.not_(every(m, members, lambda member: t.not_(same_item(m, member, item))))


def require_hashable(m: Machine, key: Value) -> None:
    if type_of(key).__hash__ is None:
        m.fail(f"a {type_of(key).__name__} cannot be a key")
    if special(key, "__hash__"):
        m.refuse("a key whose class defines __hash__ is not supported")
    for item in key if isinstance(key, tuple) else ():
        m.each(item, lambda part: require_hashable(m, part))


def binary(m: Machine, op: str, a: Value, b: Value) -> Value:
    if type(a) is type(b) is int and op not in ("lshift", "pow"):  # most of a model's arithmetic
        return m.natively(numbers.native(op), a, b)
    if isinstance(a, Choice | Opaque):
        return m.each(a, lambda x: binary(m, op, x, b))
    if isinstance(b, Choice | Opaque):
        return m.each(b, lambda y: binary(m, op, a, y))
    if is_number(a) and is_number(b) and not special(a, f"__{op}__") and not special(b, f"__r{op}__"):
        if isinstance(a, Sym) or isinstance(b, Sym):
            return numbers.binary(m, op, a, b)
        if op in ("lshift", "pow") and type(a) is int and abs(int(b)) > 1 << 20:
            m.refuse("an int of over a million bits is not supported")
        return m.natively(numbers.native(op), a, b)
    if op != "mul" or not issubclass(type_of(b), list | tuple | str | bytes):
        _reject_beside_word(m, a, b)
    if (answer := _overloaded(m, a, f"__{op}__", b, f"__r{op}__")) is not NotImplemented:
        return answer
    if op == "add" and isinstance(a, tuple) and isinstance(b, tuple):
        return (*a, *b)
    if op == "add" and type_of(a) is type_of(b) is list:
        return m.new(list, binary(m, op, m.load(a), m.load(b)))
    for sequence, times in ((a, b), (b, a)):
        if op == "mul" and type_of(sequence) is list and is_number(times):
            return m.new(list, binary(m, op, m.load(sequence), times))
        if op == "mul" and isinstance(sequence, tuple) and is_number(times):
            return m.each_value(times, lambda n, items=sequence: _repeated(m, items, int(n)))  # type: ignore[misc]
    _reject_undefined(m, a, b)
    return on_concrete(m, "arithmetic", numbers.native(op), a, b)


def _repeated(m: Machine, items: tuple[Value, ...], times: int) -> Value:
    if len(items) * times > 1 << 20:
        m.refuse("a list of over a million items is not supported")
    return tuple(items) * times


def unary(m: Machine, op: str, a: Value) -> Value:
    def single(x: Value) -> Value:
        if method := special(x, f"__{op}__"):
            return m.call(method, x)
        return numbers.unary(m, op, x) if isinstance(x, Sym) else on_concrete(m, "arithmetic", numbers.native(op), x)

    return m.each(a, single)


def on_concrete(m: Machine, what: str, function: Callable[..., Value], *args: Value, **keywords: Value) -> Value:
    """Leaves a pure operation to Python, which needs concrete operands."""

    def load(ref: Ref) -> Value:
        if not is_by_value(ref.kind) and not any(ref is operand for operand in (*args, *keywords.values())):
            m.refuse(f"{what} on something that holds a {ref.kind.__name__} is not supported")  # a copy is no alias
        return m.load(ref)

    try:
        if any(isinstance(arg, Range | View | Method) or type_of(arg) is Iterator for arg in args):
            raise NotConcrete
        plain = to_python(args, load)
        named = {name: to_python(value, load) for name, value in keywords.items()}
    except NotConcrete:
        kinds = " and ".join(type_of(arg).__name__ for arg in args)
        m.refuse(f"{what} on symbolic values ({kinds}) is not supported")
    return adopt(m, m.natively(function, *plain, **named))


def _reject_beside_word(m: Machine, a: Value, b: Value) -> None:
    """A word raises on what is not a number, so the other operand's reflected method gets no turn."""
    if numbers.word_type(a) and not is_number(b):
        _reject_undefined(m, b)
        m.fail(f"arithmetic on a {type_of(b).__name__}")


def _reject_undefined(m: Machine, *operands: Value) -> None:
    for operand in operands:
        if operand is None or operand is UNDEF or operand is POISON:
            m.fail(f"arithmetic on {operand!r}")


def _overloaded(m: Machine, a: Value, name: str, b: Value, reflected: str) -> Value:
    """What the user's methods make of an operator, or `NotImplemented`. A subclass on the right goes first."""
    forward, backward = special(a, name), special(b, reflected)
    if not (forward or backward):
        return NotImplemented
    turns, is_arithmetic = [(forward, a, b), (backward, b, a)], reflected.startswith("__r")
    if type_of(a) is type_of(b):
        del turns[1 : 1 + is_arithmetic]
    elif issubclass(type_of(b), type_of(a)) and not (is_arithmetic and backward is special(a, reflected)):
        turns.reverse()
    for method, x, y in turns:
        if method and (answer := m.call(method, x, y)) is not NotImplemented:
            if any(option is NotImplemented for _, option in alternatives(answer)):
                m.refuse("an operator that is only sometimes NotImplemented is not supported")
            return answer
    return NotImplemented
