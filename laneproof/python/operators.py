"""Python's operators on any values: truth, equality, order, membership and arithmetic."""

import dataclasses
import sys
from collections.abc import Callable, Iterator
from enum import Enum, EnumType
from functools import cache
from types import FunctionType

from laneproof.lang.floats import Float
from laneproof.lang.lanes import POISON, UNDEF, Lanes
from laneproof.lang.words import Word
from laneproof.python import floats, numbers, sets
from laneproof.python.boundary import NotConcrete, adopt_fresh, is_by_value, is_users, to_python
from laneproof.python.loops import SHORT, Range, View, content, every, lane, sequence
from laneproof.python.machine import Machine
from laneproof.python.values import (
    Choice,
    Method,
    Ref,
    Symbolic,
    Unusable,
    Value,
    Vector,
    alternatives,
    as_vector,
    int_term,
    is_float,
    is_long,
    is_number,
    number,
    term_of,
    type_of,
)
from laneproof.smt import terms as t
from laneproof.smt.terms import Term

_ABSTRACT = (Symbolic, Choice, Ref, Unusable, tuple, Range, View, Method)
_INDIRECT = (Choice, Unusable)
_MIRRORED = {"eq": "eq", "ne": "ne", "lt": "gt", "le": "ge", "gt": "lt", "ge": "le"}
_OPERANDS: dict[type, tuple[type, ...]] = {
    Word: (int, Word),
    float: (int, float),
    **dict.fromkeys((set, frozenset), (set, frozenset)),
    **{kind: (kind,) for kind in (int, str, bytes, tuple, list, dict, range, Lanes, type(None))},
}
"""What the comparisons of each built-in type accept."""


def special(value: Value, name: str) -> FunctionType | None:
    """A special method that the user wrote for the value's class."""
    kind = type_of(value)
    return None if kind is int else _written(kind, name)


@cache
def _written(kind: type, name: str) -> FunctionType | None:
    method = getattr(kind, name, None)
    written = isinstance(method, FunctionType) and is_interpreted(method) and not is_generated(method)
    return method if written else None


def is_interpreted(function: FunctionType) -> bool:
    """The user's own, or a comparison that `functools.total_ordering` has derived from one of them."""
    return is_users(function) or (function.__module__ == "functools" and function.__name__.strip("_") in _MIRRORED)


def is_generated(function: FunctionType) -> bool:
    """Made by `dataclasses` or `namedtuple`, so that there is no source."""
    return function.__code__.co_filename == "<string>"


def asking(m: Machine, value: Value, question: Callable[[Value], Term]) -> Term:
    """`Machine.each` for an action that gives a condition."""
    if not isinstance(value, _INDIRECT):
        return question(value)
    return term_of(m.each(value, lambda option: number(bool, question(option))))


def _asking_both(m: Machine, a: Value, b: Value, question: Callable[[Value, Value], Term]) -> Term:
    if not isinstance(a, _INDIRECT) and not isinstance(b, _INDIRECT):
        return question(a, b)
    return asking(m, a, lambda x: asking(m, b, lambda y: question(x, y)))


def length(m: Machine, value: Value) -> Value:
    if isinstance(value, _INDIRECT):
        return m.each(value, lambda option: length(m, option))
    kind = type_of(value)
    if method := special(value, "__len__"):
        size = as_int(m, m.call(method, value), "__len__", (int, Word))
        m.require(compare(m, "ge", size, 0), "__len__ is negative")
        return size
    if kind is Lanes or is_long(value, m.load):
        return number(int, m.load(value).length)
    if kind in (list, dict, set):
        return content(m, value, len)
    if isinstance(value, Range | View):
        return number(int, value.count())
    return m.natively(len, value)


def as_int(m: Machine, answer: Value, method: str, kinds: tuple[type, ...] = (int,)) -> Value:
    """What Python makes of the answer of a method that must give an integer."""

    def single(option: Value) -> Value:
        if not issubclass(type_of(option), kinds):
            m.fail(f"{method} returns a {type_of(option).__name__}, and not an int")
        return number(int, int_term(option))

    return m.each(answer, single)


def truth(m: Machine, value: Value) -> Term:
    if value is True or value is False:
        return t.boolean(value)
    if isinstance(value, _INDIRECT):
        return asking(m, value, lambda option: truth(m, option))
    if isinstance(value, Symbolic):
        if value.kind is bool:
            return value.term
        return floats.truth(value) if is_float(value) else t.ne(value.term, t.const(0, value.term.sort))
    if method := special(value, "__bool__"):
        answer = m.call(method, value)
        m.each(answer, lambda option: type_of(option) is bool or m.fail("__bool__ does not return a bool"))
        return truth(m, answer)
    if isinstance(value, Range | View) or (isinstance(value, Ref) and hasattr(value.kind, "__len__")):
        return truth(m, length(m, value))
    return t.boolean(bool(value))


def identical(m: Machine, a: Value, b: Value) -> Term:
    def same(x: Value, y: Value) -> Term:
        if type_of(x) is not type_of(y):
            return t.FALSE
        if type_of(x) is bool:
            return t.eq(term_of(x), term_of(y))
        if type(x) in (Symbolic, int, str, bytes, float, Range, Method) or issubclass(type_of(x), tuple | Word | Float):
            m.refuse("`is` between two numbers, strings or tuples is not supported: use ==")
        return t.boolean(x is y)

    return _asking_both(m, a, b, same)


def equal(m: Machine, a: Value, b: Value) -> Term:
    return _asking_both(m, a, b, lambda x, y: _equal(m, x, y))


def _equal(m: Machine, a: Value, b: Value) -> Term:
    if overloads_comparison(a) or overloads_comparison(b):
        return truth(m, _compare_in_turns(m, "eq", a, b))
    return _equal_built_in(m, a, b)


def _equal_built_in(m: Machine, a: Value, b: Value) -> Term:
    if not isinstance(a, _ABSTRACT) and not isinstance(b, _ABSTRACT):
        return t.boolean(m.natively(numbers.native("eq"), a, b))
    if is_number(a) and is_number(b):
        return numbers.compare(m, "eq", a, b)
    if floats.are_operands(m, a, b):
        return floats.compare(m, "eq", a, b)
    if isinstance(a, tuple) and isinstance(b, tuple):
        return _pairwise(m, a, b)
    kind = type_of(a)
    if _are_long_alike(m, a, b):
        left, right = (m.new(Lanes, as_vector(_held(m, side))) for side in (a, b))
        return lanewise(m, left, right, same_item)
    is_inexact = any(issubclass(type_of(side), float | complex) for side in (a, b))
    if is_inexact or {kind, type_of(b)} & {Range, View, Method, set, frozenset, dict}:
        return t.FALSE if a is None or b is None else _equal_collections(m, a, b)
    if kind is not type_of(b):
        strangers = _has_known_equality(kind) and _has_known_equality(type_of(b))
        return t.FALSE if strangers else t.boolean(on_concrete(m, "==", numbers.native("eq"), a, b))
    if kind is Lanes:
        return lanewise(m, a, b, same_item)
    if kind is list:
        return equal(m, m.load(a), m.load(b))
    return t.boolean(a is b)


def _are_long_alike(m: Machine, a: Value, b: Value) -> bool:
    """Whether both are lists or both tuples, and one of them may be long."""
    are_alike = type_of(a) is type_of(b) is list or all(issubclass(type_of(side), tuple) for side in (a, b))
    return are_alike and (is_long(a, m.load) or is_long(b, m.load))


def _held(m: Machine, items: Value) -> Value:
    return m.load(items) if isinstance(items, Ref) else items


def joined(m: Machine, a: Value, b: Value) -> Value:
    """What one list holds, and then what another does."""
    if isinstance(a, Vector) or isinstance(b, Vector):
        return as_vector(a).followed_by(as_vector(b))
    return binary(m, "add", a, b)


@cache
def _has_known_equality(kind: type) -> bool:
    """Another library's numbers and sequences, such as NumPy's, may equal ours."""
    return _owner(kind, "__eq__").__module__.partition(".")[0] in ("builtins", "laneproof")


def same_item(m: Machine, a: Value, b: Value) -> Term:
    """Equality as containers test it: an object is the same as itself, whatever its `__eq__` says."""

    def single(x: Value, y: Value) -> Term:
        if is_float(x) and type_of(x) is type_of(y) and floats.are_operands(m, x, y):
            return floats.same_item(m, x, y)
        return t.TRUE if x is y else _equal(m, x, y)

    return _asking_both(m, a, b, single)


def same_key(m: Machine, known: Value, key: Value) -> Term:
    """Equality in a set or a dict, which asks only of keys with one hash."""
    if isinstance(known, Ref | tuple) or overloads_comparison(known):
        require_hashable(m, known)
    return same_item(m, known, key)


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
        if type_of(x) is type_of(y) and issubclass(type_of(x), Float):
            return floats.refines(x, y)
        return t.boolean(y is POISON or x is not POISON) if y is POISON or y is UNDEF else _equal(m, x, y)

    return _asking_both(m, got, wanted, single)


def compare(m: Machine, op: str, a: Value, b: Value) -> Term:
    """The truth of `rich_compare`."""
    return truth(m, rich_compare(m, op, a, b))


def rich_compare(m: Machine, op: str, a: Value, b: Value) -> Value:
    """`op` is "eq", "ne", "lt", "le", "gt" or "ge". A user's method may give any value, such as a mask."""
    if type(a) is int and type(b) is int:
        return numbers.native(op)(a, b)
    if isinstance(a, _INDIRECT) or isinstance(b, _INDIRECT):
        return m.each(a, lambda x: m.each(b, lambda y: rich_compare(m, op, x, y)))
    if overloads_comparison(a) or overloads_comparison(b):
        return _compare_in_turns(m, op, a, b)
    return _compare_built_in(m, op, a, b)


def overloads_comparison(value: Value) -> bool:
    return _overloads_comparison(type_of(value))


@cache
def _overloads_comparison(kind: type) -> bool:
    return any(is_users(_owner(kind, f"__{op}__")) for op in _MIRRORED)


def _owner(kind: type, name: str) -> type:
    return next(base for base in kind.__mro__ if name in vars(base))


def _compare_in_turns(m: Machine, op: str, a: Value, b: Value) -> Value:
    """CPython's protocol: each side's method in turn, a subclass on the right first, until one gives an answer."""
    turns = [(op, a, b), (_MIRRORED[op], b, a)]
    if type_of(a) is not type_of(b) and type_of(a) in type_of(b).__mro__:
        turns.reverse()

    def from_turn(turn: int) -> Value:
        if turn < len(turns):
            return _unless_declined(m, _ask(m, *turns[turn]), lambda: from_turn(turn + 1))
        if op not in ("eq", "ne"):
            _reject_undefined(m, a, b)
            m.fail(f"a {type_of(a).__name__} and a {type_of(b).__name__} have no order")
        same = identical(m, a, b)
        return number(bool, same if op == "eq" else t.not_(same))

    return from_turn(0)


def _unless_declined(m: Machine, answer: Value, otherwise: Callable[[], Value]) -> Value:
    if all(option is not NotImplemented for _, option in alternatives(answer)):
        return answer
    return m.each(answer, lambda option: otherwise() if option is NotImplemented else option)


def _ask(m: Machine, op: str, a: Value, b: Value) -> Value:
    """What `type(a).__op__(a, b)` gives, which may be `NotImplemented`."""
    name, other = f"__{op}__", type_of(b)
    if method := special(a, name):
        return m.call(method, a, b)
    owner = _owner(type_of(a), name)
    if owner is object and op == "ne":
        answer = _ask(m, "eq", a, b)
        return m.each(answer, lambda v: v if v is NotImplemented else number(bool, t.not_(truth(m, v))))
    if owner is object:
        return True if op == "eq" and a is b else NotImplemented
    method = vars(owner)[name]
    if dataclasses.is_dataclass(owner) and isinstance(method, FunctionType) and is_generated(method):
        if other is not type_of(a):
            return NotImplemented
        names = [field.name for field in dataclasses.fields(owner) if field.compare]
        fields = [tuple(m.load(side).get(n, Unusable("a missing field")) for n in names) for side in (a, b)]
        if op == "eq" and sys.version_info >= (3, 13):  # field by field, so that a NaN differs from itself
            pairs = tuple(zip(*fields, strict=True))
            return a is b or number(bool, every(m, pairs, lambda pair: equal(m, *pair)))
        return _compare_built_in(m, op, *fields)
    if not is_users(owner) and not isinstance(a, _ABSTRACT) and not isinstance(b, _ABSTRACT):
        return m.natively(method, a, b)
    if owner not in _OPERANDS:
        m.refuse(f"{type_of(a).__name__}.{name} beside a comparison of the user's is not supported")
    if owner is Word and op not in ("eq", "ne"):
        _reject_beside_word(m, a, b)
    if not issubclass(other, _OPERANDS[owner]):
        return NotImplemented
    if owner not in (int, Word, tuple):
        m.refuse(f"comparing a {owner.__name__} with a {other.__name__} is not supported")
    return _compare_built_in(m, op, *[_as_base(side) for side in (a, b)])


def _as_base(value: Value) -> Value:
    """An instance of a subclass of `int` or `tuple`, without its overloads."""
    if isinstance(value, tuple):
        return tuple.__getitem__(value, slice(None))
    return int.__index__(value) if isinstance(value, int) else value


def _compare_built_in(m: Machine, op: str, a: Value, b: Value) -> Value:
    if op in ("eq", "ne"):
        same = _equal_built_in(m, a, b)
        return number(bool, same if op == "eq" else t.not_(same))
    _reject_beside_word(m, a, b)
    if (are_integers := is_number(a) and is_number(b)) or floats.are_operands(m, a, b):
        order = numbers.compare if are_integers else floats.compare
        return number(bool, order(m, _MIRRORED[op], b, a) if op in ("gt", "ge") else order(m, op, a, b))
    if type_of(a) is type_of(b) is list:
        return rich_compare(m, op, *[content(m, side, lambda items: items) for side in (a, b)])
    if isinstance(a, tuple) and isinstance(b, tuple):
        if not a or not b:
            return numbers.native(op)(len(a), len(b))
        same = same_item(m, a[0], b[0])
        return m.branch(same, lambda: rich_compare(m, op, a[1:], b[1:]), lambda: rich_compare(m, op, a[0], b[0]))
    _reject_undefined(m, a, b)
    return on_concrete(m, "ordering", numbers.native(op), a, b)


def contains(m: Machine, container: Value, item: Value) -> Term:
    if isinstance(container, _INDIRECT):
        return asking(m, container, lambda option: contains(m, option, item))
    if type(item) is int and type(container) is tuple and all(type(member) is int for member in container):
        return t.boolean(item in container)
    if method := special(container, "__contains__"):
        return truth(m, m.call(method, container, item))
    if isinstance(container, range | Range) and is_number(item) and not overloads_comparison(item):
        start, stop, step, value = map(int_term, (container.start, container.stop, container.step, item))
        rises, zero = t.lt(t.integer(0), step), t.integer(0)
        ahead = t.ite(
            rises, t.and_(t.le(start, value), t.lt(value, stop)), t.and_(t.le(value, start), t.lt(stop, value))
        )
        return t.and_(ahead, t.eq(t.mod(t.sub(value, start), t.ite(rises, step, t.neg(step))), zero))
    if isinstance(container, str | bytes):
        return asking(m, item, lambda x: t.boolean(on_concrete(m, "`in`", numbers.native("contains"), container, x)))
    if type_of(container) in (dict, set, frozenset):
        m.each(item, lambda key: require_hashable(m, key))
        return t.not_(every(m, sets.members(m, container), lambda member: t.not_(same_key(m, member, item))))
    if isinstance(container, EnumType):  # Python 3.12 compares values, where 3.11 raises
        m.each(item, lambda x: isinstance(x, Enum) or m.refuse("looking for a value in an enum is not supported"))
    return t.not_(every(m, container, lambda member: t.not_(same_item(m, member, item))))


def require_hashable(m: Machine, key: Value) -> None:
    if type_of(key).__hash__ is None:
        m.fail(f"a {type_of(key).__name__} cannot be a key")
    if special(key, "__hash__") or special(key, "__eq__"):
        m.refuse("a key whose class defines __hash__ or __eq__ is not supported")
    if is_long(key, m.load):
        m.refuse("a key with no fixed length is not supported")
    if isinstance(key, tuple):
        for item in key:
            m.each(item, lambda part: require_hashable(m, part))


def binary(m: Machine, op: str, a: Value, b: Value) -> Value:
    if type(a) is type(b) is int and op not in ("lshift", "pow"):  # most of a model's arithmetic
        return m.natively(numbers.native(op), a, b)
    if isinstance(a, _INDIRECT):
        return m.each(a, lambda x: binary(m, op, x, b))
    if isinstance(b, _INDIRECT):
        return m.each(b, lambda y: binary(m, op, a, y))
    is_built_in = not special(a, f"__{op}__") and not special(b, f"__r{op}__")
    if is_built_in and (op == "truediv" or is_float(a) or is_float(b)) and floats.are_operands(m, a, b):
        return floats.binary(m, op, a, b)
    if is_built_in and is_number(a) and is_number(b):
        if isinstance(a, Symbolic) or isinstance(b, Symbolic):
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
    if op == "add" and (type_of(a) is type_of(b) is list or _are_long_alike(m, a, b)):
        return sequence(m, list if type_of(a) is list else tuple, joined(m, _held(m, a), _held(m, b)))
    for items, times in ((a, b), (b, a)):
        if op == "mul" and type_of(items) is list and is_number(times):
            return m.new(list, _repeated_list(m, items, times))
        if op == "mul" and isinstance(items, tuple) and is_number(times):
            return m.each_value(times, lambda n, items=items: _repeated(m, items, int(n)))  # type: ignore[misc]
    _reject_undefined(m, a, b)
    return on_concrete(m, "arithmetic", numbers.native(op), a, b)


def divmod_of_objects(m: Machine, a: Value, b: Value) -> Value:
    _reject_beside_word(m, a, b)
    answer = _overloaded(m, a, "__divmod__", b, "__rdivmod__")
    if answer is not NotImplemented:
        return answer
    if not (is_number(a) and is_number(b)):
        m.fail(f"divmod() of a {type_of(a).__name__} and a {type_of(b).__name__}")
    return binary(m, "floordiv", _as_base(a), _as_base(b)), binary(m, "mod", _as_base(a), _as_base(b))


def _repeated_list(m: Machine, ref: Ref, times: Value) -> Value:
    items, zero = m.load(ref), t.integer(0)
    if not isinstance(items, Vector) and not (isinstance(times, Symbolic) and m.at_most(times, SHORT) is None):
        return binary(m, "mul", items, times)
    once, count = as_vector(items), t.ite(t.lt(int_term(times), zero), zero, int_term(times))
    return Vector(t.mul(once.length, count), {}, lambda position: once.read(t.mod(position, once.length)))


def _repeated(m: Machine, items: tuple[Value, ...], times: int) -> Value:
    if len(items) * times > 1 << 20:
        m.refuse("a list of over a million items is not supported")
    return tuple(items) * times


def unary(m: Machine, op: str, a: Value) -> Value:
    def single(x: Value) -> Value:
        if method := special(x, f"__{op}__"):
            return m.call(method, x)
        if isinstance(x, Symbolic):
            return (floats.unary if is_float(x) else numbers.unary)(m, op, x)
        return on_concrete(m, "arithmetic", numbers.native(op), x)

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
    result = m.natively(function, *plain, **named)
    if not isinstance(result, bool | set | frozenset) and sets.holds_set((plain, named)):
        m.narrowings[sets.ONE_ORDER] = None
    return adopt_fresh(m, result)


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
    """What the user's methods make of arithmetic, or `NotImplemented`. A subclass on the right goes first."""
    forward, backward = special(a, name), special(b, reflected)
    if not (forward or backward):
        return NotImplemented
    turns = [(forward, a, b), (backward, b, a)]
    if type_of(a) is type_of(b):
        del turns[1]
    elif issubclass(type_of(b), type_of(a)) and backward is not special(a, reflected):
        turns.reverse()
    for method, x, y in turns:
        if method and (answer := m.call(method, x, y)) is not NotImplemented:
            if any(option is NotImplemented for _, option in alternatives(answer)):
                m.refuse("an operator that is only sometimes NotImplemented is not supported")
            return answer
    return NotImplemented
