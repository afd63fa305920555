"""Recognises terms that differ only in the names of their variables, as the lanes of a vector often do."""

from collections.abc import Container, Hashable
from zlib import crc32

from laneproof.smt import terms as t
from laneproof.smt.terms import Term

_COMMUTATIVE = frozenset({"and", "or", "eq", "add", "mul", "bvand", "bvor", "bvxor"})


def up_to_renaming(root: Term, marked: Container[Term]) -> Hashable:
    """Equal for two terms only if a renaming that keeps `marked` variables marked turns one into the other."""

    def label(term: Term) -> Hashable:
        return term.op, term.sort, (term.lo, term.hi, term in marked) if term.op == "var" else term.data

    # A shape ignores which variable is which, so it orders commutative operands alike under every renaming.
    shapes: dict[Term, int] = {}
    operands: dict[Term, list[Term]] = {}
    for term in t.walk([root]):
        commuting = _commuting(term)
        operands[term] = [*sorted(term.args[:commuting], key=shapes.__getitem__), *term.args[commuting:]]
        shapes[term] = hash((crc32(repr(label(term)).encode()), *map(shapes.get, operands[term])))

    places, order = {root: 0}, [root]
    for term in order:
        for operand in operands[term]:
            if operand not in places:
                places[operand] = len(order)
                order.append(operand)
    return tuple((label(term), *map(places.get, operands[term])) for term in order)


def _commuting(term: Term) -> int:
    """How many of its first operands may change places."""
    if term.op == "float":
        return 2 if term.data.name in ("add", "mul", "fma") else 0
    return len(term.args) if term.op in _COMMUTATIVE else 0
