"""Every single edit of a global, and the smaller globals to try when one fails."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from laneproof.commands.audit.vary.drafts import GlobalDraft, IrEdit
from laneproof.commands.audit.vary.edits import ODD_SIGNATURE
from laneproof.commands.audit.vary.retyping import (
    USUAL_WIDTHS,
    TypeMap,
    bits_of,
    follow,
    has_odd_lanes,
    is_integer,
    lanes_of,
    parts_of,
    replacing,
    replacing_count,
    replacing_lane,
    type_edits,
)
from laneproof.ir import values
from laneproof.ir.types import I8, I32, I64, ArrayType, IntType, StructType, Type, VectorType, scalar_of
from laneproof.ir.values import Aggregate, Scalar, Value

_MAX_MEMBERS = 256
_Path = tuple[int, ...]


def global_edits(draft: GlobalDraft) -> Iterator[IrEdit]:
    value, whole = draft.value, draft.value.type
    was_odd = any(map(has_odd_lanes, parts_of(whole)))
    for kind, label, change in [*type_edits([whole]), *_member_edits(whole)]:
        is_odd = not was_odd and any(map(has_odd_lanes, parts_of(change(whole))))
        yield IrEdit(ODD_SIGNATURE if is_odd else kind, label, partial(_retyped, draft, change))
    byte, word = Scalar(I8, 0x5A), Scalar(I64, 0x0102030405060708)
    nestings = {
        "an i8 after it": Aggregate(StructType((whole, I8)), (value, byte)),
        "an i8 before it and an i64 after it": Aggregate(StructType((I8, whole, I64)), (byte, value, word)),
        "two of it in an array": Aggregate(ArrayType(2, whole), (value, value)),
    }
    yield from (IrEdit("addition", label, partial(replace, draft, value=new)) for label, new in nestings.items())
    for path, old in _members(value, ()):
        for new in _boundaries(old) if path or bits_of(whole) else ():
            place = f"element {'.'.join(map(str, path))}" if path else "its value"
            changed = partial(replace, draft, value=_with_member(value, path, new))
            yield IrEdit("constant", f"{place} as {new.spelling()}", changed)
    for align in sorted({1, 16} - {draft.align}):
        yield IrEdit("alignment", f"align {align}", partial(replace, draft, align=align))


def _retyped(draft: GlobalDraft, change: TypeMap) -> GlobalDraft:
    return replace(draft, value=follow(draft.value, change(draft.value.type)))


def _member_edits(whole: Type) -> Iterator[tuple[str, str, TypeMap]]:
    parts = list(dict.fromkeys(parts_of(whole)))
    for array in [part for part in parts if isinstance(part, ArrayType)]:
        for count in sorted({1, array.count - 1, array.count + 1} - {-1, 0, array.count}):
            yield "lanes", f"{array} as {count} elements", replacing(array, ArrayType(count, array.element))
    structs = [part for part in parts if isinstance(part, StructType)]
    for number, struct in enumerate(structs, 1):
        of, fields = f" of struct {number}" if len(structs) > 1 else "", struct.fields
        for n in range(len(fields))[:8] if len(fields) > 1 else ():
            fewer = StructType((*fields[:n], *fields[n + 1 :]), struct.packed)
            yield "removal", f"field {n}{of} removed", replacing(struct, fewer)
            if n + 1 < len(fields):
                swapped = StructType((*fields[:n], fields[n + 1], fields[n], *fields[n + 2 :]), struct.packed)
                yield "swap", f"fields {n} and {n + 1}{of} swapped", replacing(struct, swapped)
            nested = StructType((*fields[:n], ArrayType(3, fields[n]), *fields[n + 1 :]), struct.packed)
            yield "field", f"field {n}{of} as an array", replacing(struct, nested)


def _listed(value: Value) -> list[Value]:
    is_listed = isinstance(value, Aggregate | values.Splat | values.String | values.Zero)
    is_small = not isinstance(value.type, ArrayType | VectorType) or value.type.count <= _MAX_MEMBERS
    return list(values.elements(value)) if is_listed and is_small else []


def _members(value: Value, path: _Path) -> Iterator[tuple[_Path, Value]]:
    """A constant, its first fields, and the two ends of each array and vector."""
    yield path, value
    members = _listed(value)
    wanted = range(8) if isinstance(value.type, StructType) else (0, len(members) - 1)
    for n, member in enumerate(members):
        if n in wanted:
            yield from _members(member, (*path, n))


def _with_member(value: Value, path: _Path, new: Value) -> Value:
    if not path:
        return new
    members = _listed(value)
    members[path[0]] = _with_member(members[path[0]], path[1:], new)
    return Aggregate(value.type, tuple(members))


def _boundaries(old: Value) -> list[Value]:
    tried = [values.zero_of(old.type), values.Undef(old.type), values.Poison(old.type)]
    if (bits := bits_of(old.type)) and not lanes_of(old.type):
        tried += [Scalar(old.type, (1 << bits) - 1), Scalar(old.type, 1 << bits - 1)]
    return [each for each in dict.fromkeys(tried) if each != old]


def smaller_globals(draft: GlobalDraft) -> Iterator[IrEdit]:
    """The boldest first."""

    def to(new: Value) -> IrEdit:
        return IrEdit("", "", partial(replace, draft, value=new))

    def retyped(change: TypeMap) -> IrEdit:
        return IrEdit("", "", partial(_retyped, draft, change))

    value = draft.value
    yield from (to(member) for path, member in _members(value, ()) if path and not isinstance(member, Scalar))
    if draft.align:
        yield IrEdit("", "", partial(replace, draft, align=None))
    if isinstance(value.type, StructType) and len(members := _listed(value)) > 1:
        for n in range(len(members)):
            rest = (*members[:n], *members[n + 1 :])
            yield to(Aggregate(StructType(tuple(each.type for each in rest), value.type.packed), rest))
    for part in dict.fromkeys(parts_of(value.type)):
        if isinstance(part, ArrayType):
            yield from (retyped(replacing(part, ArrayType(n, part.element))) for n in (1, 2) if n < part.count)
        elif isinstance(part, StructType) and part.packed:
            yield retyped(replacing(part, StructType(part.fields)))
        if is_integer(part) and (bits := bits_of(part)) not in USUAL_WIDTHS:
            yield retyped(replacing_lane(scalar_of(part), IntType(8) if bits < 8 else I32))
        yield from (retyped(replacing_count(lanes_of(part), n)) for n in (0, 2, 3) if n < lanes_of(part))
    for path, member in _members(value, ()):
        if isinstance(member, values.Undef | values.Poison) or member == values.zero_of(member.type):
            yield IrEdit("", "", partial(_filled, draft, path, member.type))


def _filled(draft: GlobalDraft, path: _Path, type_: Type) -> GlobalDraft:
    return replace(draft, value=_with_member(draft.value, path, follow(Scalar(I8, 1), type_)))
