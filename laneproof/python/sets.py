"""The order of a set. Python leaves it open, and CPython's depends on the set's history and on the hash seed."""

from itertools import combinations
from typing import Any

from laneproof.python.boundary import NotConcrete, adopt, is_by_value, is_users, to_python
from laneproof.python.machine import Machine
from laneproof.python.values import Ref, Value, alternatives, type_of
from laneproof.smt import terms as t
from laneproof.smt.terms import Term
from laneproof.support.results import Narrowing, NarrowingKind

MAX_PERMUTED = 24
ONE_ORDER = Narrowing(NarrowingKind.ORDER, "each set is iterated in the one order that was tried")
_POSITION_BITS = MAX_PERMUTED.bit_length()


def members(m: Machine, value: Value) -> Value:
    """Those of a set or a frozenset, for a use to which their order is nothing. Any other value stays as it is."""
    if type_of(value) is set:
        return m.load(value)
    return adopt(m, tuple(value)) if isinstance(value, frozenset) else value


def are_alike(items: Value, kinds: tuple[type, ...]) -> bool:
    """Whether all have one of these types, or are tuples of one shape. Those that tie then cannot be told apart."""

    def shape(item: Value) -> object:
        if type(item) is tuple and tuple in kinds:
            parts = tuple(map(shape, item))
            return None if None in parts else parts
        kind: Any = type_of(item)
        return kind if issubclass(kind, kinds) and not issubclass(kind, tuple) and not is_users(kind) else None

    shapes = {shape(item) for _, option in alternatives(items) for item in option}
    return len(shapes) <= 1 and None not in shapes


def in_one_order(m: Machine, value: Value) -> tuple[Value, ...]:
    """The members, in the order that a replay in this process is likeliest to take."""

    def load(ref: Ref) -> Value:
        if ref is not value and not is_by_value(ref.kind):
            raise NotConcrete  # its address decides its place
        return m.load(ref)

    try:
        items: tuple[Value, ...] = adopt(m, tuple(to_python(value, load)))
    except NotConcrete:
        m.refuse("iterating over a set of symbolic values or of mutable objects is not supported")
    return items


def permutation(m: Machine, value: Value, size: int) -> list[Term] | None:
    """For each position, the index of the member there. None if the run takes just one order, which it records."""
    if size < 2:
        return None
    if not m.tries_every_order or size > MAX_PERMUTED:
        m.narrowings[ONE_ORDER] = None
        return None
    content = m.load(value) if isinstance(value, Ref) else value
    key = id(value), id(content)  # a set keeps its order for as long as it is not changed
    if key not in m.orders:
        m.orders[key] = (value, content), [t.var(m.fresh("order"), _POSITION_BITS, 0, size - 1) for _ in range(size)]
    indices = m.orders[key][1]
    m.restrict(t.and_(*[t.ne(a, b) for a, b in combinations(indices, 2)]))
    return indices


def holds_set(value: object) -> bool:
    """Whether a Python object is, or contains, a set that has more than one order."""
    if isinstance(value, set | frozenset) and len(value) > 1:
        return True
    parts = value.items() if isinstance(value, dict) else value
    return isinstance(value, tuple | list | dict | set | frozenset) and any(map(holds_set, parts))  # type: ignore[call-overload]
