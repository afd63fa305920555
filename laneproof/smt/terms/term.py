"""The term node: immutable, shared, and aware of the range of its values."""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator
from functools import cache
from typing import Any, NamedTuple
from weakref import ref
from zlib import crc32

# A sort is one of these two, or a bit-vector's width.
BOOL = 0
INT = -1
ARRAY_INDEX = "array index"  # the name of the variable that every `Array` binds


class FunctionSymbol(NamedTuple):
    """An uninterpreted function: arbitrary from `lo` to `hi`, but the same wherever it is applied."""

    name: str
    domain: tuple[int, ...]
    sort: int
    lo: int | None = None
    hi: int | None = None


class Term:
    """Equal structures are one object, so `is` compares terms. Build them with the package's functions.

    `data` is a constant's value, a variable's name, an application's `FunctionSymbol`, an extract's lowest bit, or
    a float's `Operation`.
    `lo` and `hi` bound the value (unsigned for a bit-vector, 0 or 1 for a Boolean); None is no bound.
    `around_zero` bounds the signed value of a bit-vector that may have either sign, where anything is known of it.
    `rank` orders the operands of commutative operators in the same way on every run.
    `quantified` tells whether there is a `forall` in it, `has_floats` a `float`, and `has_index` an array's index.
    """

    __slots__ = (
        "__weakref__",
        "args",
        "around_zero",
        "data",
        "has_floats",
        "has_index",
        "hi",
        "lo",
        "op",
        "quantified",
        "rank",
        "sort",
    )

    op: str
    sort: int
    args: tuple[Term, ...]
    data: Any
    lo: int | None
    hi: int | None
    around_zero: tuple[int, int] | None
    rank: int
    quantified: bool
    has_floats: bool
    has_index: bool

    @property
    def is_const(self) -> bool:
        return self.op == "const"

    def __bool__(self) -> bool:
        raise TypeError("a symbolic value has no truth value")

    def __repr__(self) -> str:
        return _show(self, depth=5)


class _Table(dict[tuple[Any, ...], ref[Term]]):
    """Every live term. Sweeping now and then is several times cheaper than a `WeakValueDictionary`."""

    limit = 1 << 16

    def sweep(self) -> None:
        keys = list(self)
        while keys:  # newest first, since a key keeps its operands alive
            if self[key := keys.pop()]() is None:
                del self[key]
        self.limit = max(_Table.limit, 2 * len(self))


_table = _Table()


def existing(op: str, sort: int, args: tuple[Term, ...], data: Any) -> Term | None:
    found = _table.get((op, sort, args, data))
    return None if found is None else found()


def intern(
    op: str,
    sort: int,
    args: tuple[Term, ...],
    data: Any,
    lo: int | None,
    hi: int | None,
    around_zero: tuple[int, int] | None = None,
) -> Term:
    key = (op, sort, args, data, lo, hi) if op == "var" else (op, sort, args, data)
    found = _table.get(key)
    if found is not None and (term := found()) is not None:
        return term
    if len(_table) > _table.limit:
        _table.sweep()
    term = Term()
    term.op, term.sort, term.args, term.data = op, sort, args, data
    term.lo, term.hi, term.around_zero = lo, hi, around_zero
    rank = data if isinstance(data, int) else 0 if data is None else crc32(str(data).encode())
    term.quantified = op == "forall"
    term.has_floats = op == "float"
    term.has_index = op == "var" and data == ARRAY_INDEX
    for arg in args:
        rank = hash((rank, arg.rank))
        term.quantified |= arg.quantified
        term.has_floats |= arg.has_floats
        term.has_index |= arg.has_index
    term.rank = hash((_op_rank(op), sort, rank))
    _table[key] = ref(term)
    return term


@cache
def _op_rank(op: str) -> int:
    return crc32(op.encode())  # hash() of a string differs from run to run


def walk(roots: Iterable[Term], skip: Container[Term] = (), closed: str = "") -> Iterator[Term]:
    """Each term under `roots` once, operands first.

    Terms in `skip` are neither entered nor given. Those whose operator is `closed` are given but not entered.
    """
    seen: set[Term] = set()
    entered: list[Term] = []
    unread = [iter(list(roots))]
    while unread:
        for term in unread[-1]:
            if term not in seen and term not in skip:
                seen.add(term)
                if term.args and term.op != closed:
                    entered.append(term)
                    unread.append(iter(term.args))
                    break
                yield term
        else:
            unread.pop()
            if entered:
                yield entered.pop()


def _show(term: Term, depth: int) -> str:
    if not term.args:
        return str(term.data)
    if depth == 0:
        return "..."
    head = term.data.name if term.op in ("apply", "float") else term.op
    if term.op == "extract":
        head += f"[{term.data + term.sort - 1}:{term.data}]"
    return f"({head} {' '.join(_show(arg, depth - 1) for arg in term.args)})"
