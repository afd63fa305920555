"""The IR's meaning on whole values: vectors and aggregates as flat lists of lanes, each of which may be poison."""

from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from typing import NamedTuple

from laneproof.ir import semantics
from laneproof.ir.layout import DataLayout
from laneproof.ir.types import ArrayType, PointerType, StructType, Type, VectorType
from laneproof.smt import terms as t
from laneproof.smt.terms import Term
from laneproof.support.errors import Unsupported

MAX_LANES = 4096
WIDEST_LANE = 4096
LARGEST_VALUE = 1 << 15
NO_PROVENANCE = t.const(0, 32)


class Lane(NamedTuple):
    value: Term
    poison: Term = t.FALSE
    provenance: Term = NO_PROVENANCE
    """Of a pointer: a tag for the object that it may access."""


class Piece(NamedTuple):
    """A scalar or a vector within a value. It starts on a byte."""

    offset: int
    lanes: int
    bits: int
    is_pointer: bool


def pieces(type_: Type, layout: DataLayout) -> list[Piece]:
    if layout.store_size(type_) > LARGEST_VALUE:
        raise Unsupported(f"{str(type_)[:80]} is past the limit of {LARGEST_VALUE:,} bytes in a value")
    found: list[Piece] = []
    count = 0
    for piece in _pieces(type_, layout, 0):
        found.append(piece)
        count += piece.lanes
        if count > MAX_LANES or piece.bits > WIDEST_LANE:
            raise Unsupported(f"{str(type_)[:80]} is past the limit of {MAX_LANES} lanes of {WIDEST_LANE} bits")
    return found


def _pieces(type_: Type, layout: DataLayout, offset: int) -> Iterator[Piece]:
    if isinstance(type_, StructType):
        for field, at in zip(type_.fields, layout.offsets(type_), strict=True):
            yield from _pieces(field, layout, offset + at)
    elif isinstance(type_, ArrayType):
        stride = layout.alloc_size(type_.element)
        for index in range(type_.count if stride else 0):
            yield from _pieces(type_.element, layout, offset + index * stride)
    elif isinstance(type_, VectorType):
        yield Piece(offset, type_.count, layout.bits(type_.element), isinstance(type_.element, PointerType))
    else:
        yield Piece(offset, 1, layout.bits(type_), isinstance(type_, PointerType))


def widths(type_: Type, layout: DataLayout) -> list[int]:
    return [piece.bits for piece in pieces(type_, layout) for _ in range(piece.lanes)]


def member(type_: Type, indices: Sequence[int], layout: DataLayout) -> slice:
    """The lanes of the member that `extractvalue` names."""
    start = 0
    for index in indices:
        if isinstance(type_, StructType):
            start += sum(len(widths(field, layout)) for field in type_.fields[:index])
            type_ = type_.fields[index]
        elif isinstance(type_, ArrayType):
            type_ = type_.element
            start += index * len(widths(type_, layout))
    return slice(start, start + len(widths(type_, layout)))


def choose(condition: Term, a: Lane, b: Lane) -> Lane:
    return Lane(*[t.ite(condition, first, second) for first, second in zip(a, b, strict=True)])


def poisoned(lane: Lane, *conditions: Term) -> Lane:
    return lane._replace(poison=t.or_(lane.poison, *conditions))


def select(conditions: Sequence[Lane], first: Sequence[Lane], second: Sequence[Lane]) -> list[Lane]:
    """Poison comes from the condition and the chosen arm alone."""
    return [
        poisoned(choose(semantics.truth(condition.value), a, b), condition.poison)
        for condition, a, b in zip(spread(conditions, len(first)), first, second, strict=True)
    ]


def spread(lanes: Sequence[Lane], count: int) -> Sequence[Lane]:
    """A scalar operand stands for itself in every lane."""
    if len(lanes) not in (1, count):
        raise Unsupported(f"an operand has {len(lanes)} lanes where {count} are due")
    return lanes if len(lanes) == count else [lanes[0]] * count


def extract_element(vector: Sequence[Lane], index: Lane) -> Lane:
    picked = vector[0]
    for chosen, lane in zip(_chosen(index, len(vector)), vector, strict=True):
        picked = choose(chosen, lane, picked)
    return poisoned(picked, _out_of_range(index, len(vector)))


def insert_element(vector: Sequence[Lane], new: Lane, index: Lane) -> list[Lane]:
    spoiled = _out_of_range(index, len(vector))
    pairs = zip(_chosen(index, len(vector)), vector, strict=True)
    return [poisoned(choose(chosen, new, old), spoiled) for chosen, old in pairs]


def _chosen(index: Lane, length: int) -> list[Term]:
    """Whether it is each lane's index. One that is out of range gives poison, so it may pick any lane.

    It picks the one that LLVM's back ends do, which keeps the terms of the two sides alike.
    """
    value = t.resize(index.value, max(index.value.sort, length.bit_length()))
    last = t.const(length - 1, value.sort)
    value = t.ite(t.lt(value, last), value, last) if length & (length - 1) else t.bvand(value, last)
    return [t.eq(value, t.const(place, value.sort)) for place in range(length)]


def _out_of_range(index: Lane, length: int) -> Term:
    width = index.value.sort
    return t.or_(index.poison, t.FALSE if length >> width else t.le(t.const(length, width), index.value))


def regroup(parts: Sequence[Term], width: int) -> list[Term]:
    """The same bits, lowest first, cut into parts of another width."""
    whole = t.concat(*reversed(parts))
    return [t.extract(whole, low, width) for low in range(0, whole.sort, width)]


def bitcast(lanes: Sequence[Lane], width: int, *, big_endian: bool) -> list[Lane]:
    """A result lane is poison if any lane that it overlaps is."""
    order, old = -1 if big_endian else 1, lanes[0].value.sort
    lanes = lanes[::order]
    return [
        Lane(value, t.or_(*[lane.poison for lane in lanes[place * width // old : -(-(place + 1) * width // old)]]))
        for place, value in enumerate(regroup([lane.value for lane in lanes], width))
    ][::order]


def reduction(name: str) -> Callable[[Sequence[Lane]], Lane]:
    """The meaning of `llvm.vector.reduce.NAME`."""
    if name not in ("add", "mul", "and", "or", "xor", "smin", "smax", "umin", "umax"):
        raise Unsupported(f"the intrinsic llvm.vector.reduce.{name} is not modelled")
    join = semantics.BINARY.get(name, lambda a, b: semantics.intrinsic(name, (a, b), a.sort).value)
    return lambda lanes: Lane(reduce(join, [lane.value for lane in lanes]), t.or_(*[lane.poison for lane in lanes]))


def outside(value: Term, ranges: Sequence[tuple[int, int]]) -> Term:
    """Whether a value is in none of these half-open ranges, which may wrap."""
    inside = [t.lt(t.sub(value, t.const(low, value.sort)), t.const(high - low, value.sort)) for low, high in ranges]
    return t.not_(t.or_(*inside))
