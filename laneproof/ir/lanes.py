"""The IR's meaning on whole values: vectors and aggregates as flat lists of lanes, each of which may be poison.

`evaluate` is the one place that applies the rows of `semantics` to lanes, and that moves lanes about.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, Protocol

from laneproof.ir import semantics, values
from laneproof.ir.floats import format_of
from laneproof.ir.layout import DataLayout
from laneproof.ir.semantics import Consequence, Hazard, Row, Variant
from laneproof.ir.types import VOID, ArrayType, FloatType, PointerType, StructType, Type, VectorType, scalar_of
from laneproof.ir.values import Instruction
from laneproof.smt import terms as t
from laneproof.smt.terms import Term
from laneproof.support.errors import Unsupported

MAX_LANES = 4096
WIDEST_LANE = 4096
LARGEST_VALUE = 1 << 15
_INEXACT_FLAGS = frozenset({"arcp", "contract", "afn", "reassoc", "fast"})
NO_PROVENANCE = t.const(0, 32)


class Lane(NamedTuple):
    value: Term
    poison: Term = t.FALSE
    provenance: Term = NO_PROVENANCE
    """Of a pointer: a tag for the object that it may access."""


class ValueDomain(Protocol):
    """What the executors differ in."""

    def meet(self, hazard: Hazard) -> Term:
        """Acts on a hazard, and gives the poison that it leaves."""

    def choose(self, what: str, likely: Term) -> Term:
        """A new free choice: see `Variant.choose`."""

    def reuse(self, lane: Lane) -> Lane:
        """A lane as one more use of it sees it."""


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


def _member(type_: Type, indices: Sequence[int], layout: DataLayout) -> slice:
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


def spread(lanes: Sequence[Lane], count: int) -> Sequence[Lane]:
    """A scalar operand stands for itself in every lane."""
    if len(lanes) not in (1, count):
        raise Unsupported(f"an operand has {len(lanes)} lanes where {count} are due")
    return lanes if len(lanes) == count else [lanes[0]] * count


def evaluate(
    instruction: Instruction, operands: Sequence[Sequence[Lane]], layout: DataLayout, domain: ValueDomain
) -> Sequence[Lane]:
    """Any instruction or intrinsic whose result depends on its operands alone. Others are `Unsupported`."""
    if name := semantics.name_of(instruction):
        return apply_rows(name, variant_of(instruction, layout), operands, domain)
    match instruction.op, operands:
        case "bitcast", [source] if isinstance(scalar_of(instruction.type), PointerType):
            return source
        case "bitcast", [source] if layout.bits(instruction.type) == len(source) * source[0].value.sort:
            return _bitcast(source, layout.bits(scalar_of(instruction.type)), big_endian=layout.big_endian)
        case "select", [conditions, first, second]:  # poison comes from the condition and the chosen arm alone
            columns = zip(spread(conditions, len(first)), first, second, strict=True)
            return [poisoned(choose(semantics.truth(c.value), a, b), c.poison) for c, a, b in columns]
        case "extractelement", [vector, [index]]:
            picked = vector[0]
            for chosen, lane in zip(_chosen(index, len(vector)), vector, strict=True):
                picked = choose(chosen, lane, picked)
            return [poisoned(picked, _bad_index(index, len(vector), domain))]
        case "insertelement", [vector, [new], [index]]:
            spoiled = _bad_index(index, len(vector), domain)
            pairs = zip(_chosen(index, len(vector)), vector, strict=True)
            return [poisoned(choose(chosen, new, old), spoiled) for chosen, old in pairs]
        case "shufflevector", [first, second, _]:
            both = [*first, *second]
            return [_shuffled(both, entry, domain) for entry in values.elements(instruction.operands[2])]
        case "extractvalue", [whole]:
            return whole[_member(instruction.operands[0].type, instruction.indices, layout)]
        case "insertvalue", [whole, part]:
            place = _member(instruction.type, instruction.indices, layout)
            return [*whole[: place.start], *part, *whole[place.stop :]]
    raise Unsupported(instruction.problem or f"the instruction {instruction.op} is not modelled")


def variant_of(instruction: Instruction, layout: DataLayout) -> Variant:
    """Refuses what no row models."""
    if loose := sorted(instruction.flags & _INEXACT_FLAGS):
        raise Unsupported(f"the fast-math flag {loose[0]} is not modelled")
    result = instruction.type
    if isinstance(result, StructType) and result.fields:
        result = result.fields[0]
    result, operand = scalar_of(result), scalar_of(instruction.operands[0].type if instruction.operands else VOID)
    for type_ in (result, operand):
        if isinstance(type_, FloatType):
            format_of(type_)
    return Variant(layout.bits(result), instruction.flags, instruction.predicate, operand, result)


def apply_rows(
    name: str,
    variant: Variant,
    operands: Sequence[Sequence[Lane]],
    domain: ValueDomain,
    rows: Callable[[str], Row] = semantics.ROWS.__getitem__,
) -> list[Lane]:
    row = rows(semantics.REDUCTIONS.get(name, name))
    try:
        return _compute(name, row, variant._replace(choose=domain.choose), operands, domain)
    except (TypeError, ValueError, KeyError):
        raise Unsupported(f"the operands do not suit {name}") from None


def _compute(
    name: str, row: Row, variant: Variant, operands: Sequence[Sequence[Lane]], domain: ValueDomain
) -> list[Lane]:
    if name in semantics.REDUCTIONS:
        total, *rest = (lane for operand in operands for lane in operand)
        for lane in rest:
            [total] = _apply(row, variant, [total, lane], domain)
        return [total]
    count = max(map(len, operands))
    results = []
    for column in zip(*[spread(operand, count) for operand in operands], strict=True):
        if name in semantics.DIVISIONS:
            _divide_poison(name, column[0], column[1], domain)
        results.append(_apply(row, variant, column, domain))
    return [lane for field in zip(*results, strict=True) for lane in field]


def _apply(row: Row, variant: Variant, operands: Sequence[Lane], domain: ValueDomain) -> list[Lane]:
    """One lane of each field of the result."""
    effect = row(variant, *[lane.value for lane in operands])
    if effect.value.sort != variant.width:
        raise TypeError("the result has another width")
    poison = t.or_(*[domain.meet(hazard) for hazard in effect.hazards], *[lane.poison for lane in operands])
    return [Lane(value, poison) for value in (effect.value, effect.second) if value is not None]


def _divide_poison(opcode: str, dividend: Lane, divisor: Lane, domain: ValueDomain) -> None:
    """Poison may stand for any value, so also for one that makes a division undefined."""
    undefined = divisor.poison
    if opcode in ("sdiv", "srem"):
        undefined = t.or_(undefined, t.and_(dividend.poison, t.eq(divisor.value, t.const(-1, divisor.value.sort))))
    domain.meet(Hazard("division with a poison or uninitialised operand", undefined, Consequence.UNDEFINED))


def _shuffled(lanes: Sequence[Lane], entry: values.Value, domain: ValueDomain) -> Lane:
    if isinstance(entry, values.Undef | values.Poison):
        return Lane(t.const(0, lanes[0].value.sort), t.TRUE)
    if not isinstance(entry, values.Scalar) or entry.bits >= len(lanes):
        raise Unsupported(f"{entry} is not an entry of a shuffle mask")
    return domain.reuse(lanes[entry.bits])


def _chosen(index: Lane, length: int) -> list[Term]:
    """Whether it is each lane's index. One that is out of range gives poison, so it may pick any lane.

    It picks the one that LLVM's back ends do, which keeps the terms of the two sides alike.
    """
    value = t.resize(index.value, max(index.value.sort, length.bit_length()))
    last = t.const(length - 1, value.sort)
    value = t.ite(t.lt(value, last), value, last) if length & (length - 1) else t.bvand(value, last)
    return [t.eq(value, t.const(place, value.sort)) for place in range(length)]


def _bad_index(index: Lane, length: int, domain: ValueDomain) -> Term:
    width = index.value.sort
    beyond = t.FALSE if length >> width else t.le(t.const(length, width), index.value)
    return t.or_(index.poison, domain.meet(Hazard("a vector's index is out of range", beyond)))


def regroup(parts: Sequence[Term], width: int) -> list[Term]:
    """The same bits, lowest first, cut into parts of another width."""
    whole = t.concat(*reversed(parts))
    return [t.extract(whole, low, width) for low in range(0, whole.sort, width)]


def _bitcast(lanes: Sequence[Lane], width: int, *, big_endian: bool) -> list[Lane]:
    """A result lane is poison if any lane that it overlaps is."""
    order, old = -1 if big_endian else 1, lanes[0].value.sort
    lanes = lanes[::order]
    return [
        Lane(value, t.or_(*[lane.poison for lane in lanes[place * width // old : -(-(place + 1) * width // old)]]))
        for place, value in enumerate(regroup([lane.value for lane in lanes], width))
    ][::order]


def outside(value: Term, ranges: Sequence[tuple[int, int]]) -> Term:
    """Whether a value is in none of these half-open ranges, which may wrap."""
    inside = [t.lt(t.sub(value, t.const(low, value.sort)), t.const(high - low, value.sort)) for low, high in ranges]
    return t.not_(t.or_(*inside))
