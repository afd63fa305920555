"""The term node: immutable, shared, and aware of the range of its values."""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any
from weakref import WeakValueDictionary
from zlib import crc32

# A sort is one of these two, or a bit-vector's width.
BOOL = 0
INT = -1


@dataclass(frozen=True)
class Function:
    """An uninterpreted function: arbitrary, but the same wherever it is applied."""

    name: str
    domain: tuple[int, ...]
    sort: int


class Term:
    """Equal structures are one object, so `is` compares terms. Build them with the package's functions.

    `data` is a constant's value, a variable's name, an application's `Function`, or an extract's lowest bit.
    `lo` and `hi` bound the value (unsigned for a bit-vector, 0 or 1 for a Boolean); None is no bound.
    `rank` orders the operands of commutative operators in the same way on every run.
    `quantified` tells whether there is a `forall` in it.
    """

    __slots__ = ("__weakref__", "args", "data", "hi", "lo", "op", "quantified", "rank", "sort")

    op: str
    sort: int
    args: tuple[Term, ...]
    data: Any
    lo: int | None
    hi: int | None
    rank: int
    quantified: bool

    @property
    def is_const(self) -> bool:
        return self.op == "const"

    def __bool__(self) -> bool:
        raise TypeError("a symbolic value has no truth value")

    def __repr__(self) -> str:
        return _show(self, depth=5)


_interned: WeakValueDictionary[tuple[Any, ...], Term] = WeakValueDictionary()


def intern(op: str, sort: int, args: tuple[Term, ...], data: Any, lo: int | None, hi: int | None) -> Term:
    key = (op, sort, args, data, lo, hi)
    term = _interned.get(key)
    if term is None:
        term = _interned[key] = Term()
        term.op, term.sort, term.args, term.data, term.lo, term.hi = key
        salt = data if isinstance(data, int) else 0 if data is None else crc32(str(data).encode())
        term.rank = hash((_op_rank(op), sort, salt, *[arg.rank for arg in args]))
        term.quantified = op == "forall" or True in [arg.quantified for arg in args]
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
    head = term.data.name if term.op == "apply" else term.op
    if term.op == "extract":
        head += f"[{term.data + term.sort - 1}:{term.data}]"
    return f"({head} {' '.join(_show(arg, depth - 1) for arg in term.args)})"
