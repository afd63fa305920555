"""Edits of types: widths, element types, lane counts, address spaces and fields. Constants follow their type.

Each step is retyped by itself, or keeps its types if it must. `connected` then converts each operand that is unfit.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import reduce

from laneproof.commands.audit.vary.drafts import FunctionDraft, Inapplicable, IrStep, mangled
from laneproof.ir import semantics, values
from laneproof.ir.floats import format_of, lane_format
from laneproof.ir.module import Parameter
from laneproof.ir.parser import BINARY
from laneproof.ir.types import (
    I1,
    I8,
    I32,
    ArrayType,
    FloatType,
    IntType,
    PointerType,
    StructType,
    Type,
    VectorType,
    member_type,
    scalar_of,
)
from laneproof.ir.values import CASTS, Aggregate, Attributes, Instruction, Local, Poison, Scalar, Symbol, Value
from laneproof.support import softfloat

TypeMap = Callable[[Type], Type]
USUAL_WIDTHS = (8, 16, 32, 64)
FLOATS = tuple(map(FloatType, ("half", "bfloat", "float", "double")))
SHIFTS = ("shl", "lshr", "ashr")
_MAX_LANES = 32
_MAX_ELEMENTS = 256
_SIGNED_CASTS = ("sext", "sitofp", "fptosi")
_AS_FLOAT = {"add": "fadd", "sub": "fsub", "mul": "fmul"}
_AS_INTEGER = {name: op for op, name in _AS_FLOAT.items()}
_LAST_IS_FIXED = ("llvm.abs", "llvm.ctlz", "llvm.cttz", "llvm.is.fpclass")


def lanes_of(type_: Type) -> int:
    """0 for a scalar."""
    return type_.count if isinstance(type_, VectorType) else 0


def shaped(element: Type, lanes: int) -> Type:
    return VectorType(lanes, element) if lanes else element


def bits_of(type_: Type) -> int:
    """Of one lane; 0 unless it is a number."""
    lane = scalar_of(type_)
    return lane.bits if isinstance(lane, IntType | FloatType) else 0


def is_integer(type_: Type) -> bool:
    return isinstance(scalar_of(type_), IntType)


def has_odd_lanes(type_: Type) -> bool:
    return bool(lanes_of(type_)) and is_integer(type_) and bits_of(type_) not in USUAL_WIDTHS


def with_usual_lanes(type_: Type) -> Type:
    if not has_odd_lanes(type_):
        return type_
    return shaped(IntType(next((bits for bits in (16, 32) if bits >= bits_of(type_)), 64)), lanes_of(type_))


def parts_of(type_: Type) -> Iterator[Type]:
    """A type, and each that it holds."""
    yield type_
    if isinstance(type_, StructType):
        for each in type_.fields:
            yield from parts_of(each)
    elif isinstance(type_, ArrayType):
        yield from parts_of(type_.element)


def everywhere(change: TypeMap) -> TypeMap:
    """Applies a change inside structs and arrays too."""

    def mapped(type_: Type) -> Type:
        if (changed := change(type_)) != type_:
            return changed
        if isinstance(type_, StructType) and (fields := tuple(map(mapped, type_.fields))) != type_.fields:
            return StructType(fields, type_.packed)
        return ArrayType(type_.count, mapped(type_.element)) if isinstance(type_, ArrayType) else type_

    return mapped


def replacing(old: Type, new: Type) -> TypeMap:
    return everywhere(lambda type_: new if type_ == old else type_)


def replacing_lane(old: Type, new: Type) -> TypeMap:
    return everywhere(lambda type_: shaped(new, lanes_of(type_)) if scalar_of(type_) == old else type_)


def replacing_count(old: int, new: int) -> TypeMap:
    """A count of 0 stands for a scalar number."""
    return everywhere(lambda t: shaped(scalar_of(t), new) if lanes_of(t) == old and (old or bits_of(t)) else t)


def type_edits(types: Iterable[Type]) -> Iterator[tuple[str, str, TypeMap]]:
    """The kind of each edit, its label, and what it does to a type."""
    parts = list(dict.fromkeys(part for type_ in types for part in parts_of(type_)))
    numbers = list(dict.fromkeys(scalar_of(part) for part in parts if bits_of(part)))
    for old in numbers:
        for new in _nearby_numbers(old):
            kind = "width" if isinstance(old, IntType) and isinstance(new, IntType) else "element type"
            yield kind, f"{old} as {new}", replacing_lane(old, new)
    if len(widths := [bits_of(each) for each in numbers if is_integer(each) and each != I1]) > 1:
        if min(widths) >= 16:
            yield "width", "all widths halved", _scaled(lambda bits: bits // 2)
        if max(widths) <= 64:
            yield "width", "all widths doubled", _scaled(lambda bits: bits * 2)
    counts = sorted({lanes_of(part) for part in parts} - {0})
    for count in counts:
        for lanes in sorted({count - 1, count + 1, count + 2, count // 2, 2 * count, 4} - {0, count}):
            if lanes <= max(_MAX_LANES, count):
                yield "lanes", f"{count} lanes as {lanes}", replacing_count(count, lanes)
    if numbers and not counts:
        yield from (("lanes", f"scalars as {lanes} lanes", replacing_count(0, lanes)) for lanes in (2, 3, 4))
    structs = [part for part in parts if isinstance(part, StructType)]
    for number, struct in enumerate(structs, 1):
        of = f" of struct {number}" if len(structs) > 1 else ""
        for label, changed in _field_edits(struct):
            yield "field", label.format(of), replacing(struct, changed)


def _nearby_numbers(old: Type) -> list[Type]:
    bits = bits_of(old)
    if isinstance(old, FloatType):
        return [each for each in (*FLOATS, IntType(bits)) if each != old] if old in FLOATS else []
    odd = [bits - 1, 3 * bits // 2, bits // 2] if bits <= 64 else []
    widths = dict.fromkeys([*USUAL_WIDTHS, 1, *odd, min(2 * bits, 128)])
    return [*[IntType(each) for each in widths if each not in (0, bits)], *[f for f in FLOATS if f.bits == bits][:1]]


def _scaled(scale: Callable[[int], int]) -> TypeMap:
    return everywhere(
        lambda t: shaped(IntType(scale(bits_of(t))), lanes_of(t)) if is_integer(t) and bits_of(t) > 1 else t
    )


def _field_edits(struct: StructType) -> Iterator[tuple[str, StructType]]:
    for n, old in enumerate(struct.fields[:8]):
        for lanes in (2, 3, 4) if bits_of(old) and not lanes_of(old) else ():
            fields = (*struct.fields[:n], VectorType(lanes, old), *struct.fields[n + 1 :])
            yield f"field {n}{{}} as <{lanes} x {old}>", StructType(fields, struct.packed)
    yield f"the fields{{}} {'aligned' if struct.packed else 'packed'}", StructType(struct.fields, not struct.packed)
    yield "a last field of i8 added{}", StructType((*struct.fields, I8), struct.packed)


def constant(type_: Type, bits: int) -> Value:
    """In each lane."""
    lane = Scalar(scalar_of(type_), bits % (1 << bits_of(type_)))
    return Aggregate(type_, (lane,) * lanes_of(type_)) if lanes_of(type_) else lane


def mask(lanes: Iterable[int | None]) -> Value:
    """For a shuffle. None is poison."""
    listed = tuple(Poison(I32) if lane is None else Scalar(I32, lane) for lane in lanes)
    return Aggregate(VectorType(len(listed), I32), listed)


def mask_lanes(value: Value) -> list[int | None]:
    return [lane.bits if isinstance(lane, Scalar) else None for lane in values.elements(value)]


def follow(value: Value, type_: Type, *, is_count: bool = False) -> Value:
    """The constant of another type that plays the same part. A local only gets the type that it is wanted as."""
    if value.type == type_:
        return value
    if isinstance(value, Local):
        return Local(type_, value.name)
    if isinstance(value, values.Undef | Poison):
        return type(value)(type_)
    if isinstance(value, values.Zero):
        return values.zero_of(type_)
    if isinstance(type_, VectorType | ArrayType | StructType):
        members = _followed_members(value, type_)
        return Aggregate(type_, tuple(follow(member, wanted, is_count=is_count) for member, wanted in members))
    if isinstance(value, Aggregate | values.Splat | values.String) and (members_of := values.elements(value)):
        return follow(members_of[0], type_, is_count=is_count)
    if isinstance(value, Scalar) and isinstance(type_, PointerType) and not value.bits:
        return Scalar(type_, 0)
    if not isinstance(value, Scalar) or not bits_of(type_) or not bits_of(value.type):
        raise Inapplicable
    return Scalar(type_, _followed_bits(value, type_, is_count) % (1 << bits_of(type_)))


def _followed_members(value: Value, type_: VectorType | ArrayType | StructType) -> list[tuple[Value, Type]]:
    if not isinstance(type_, StructType) and type_.count > _MAX_ELEMENTS:
        raise Inapplicable
    wanted = type_.fields if isinstance(type_, StructType) else [type_.element] * type_.count
    is_whole = isinstance(value, Aggregate | values.Splat | values.String) and type(value.type) is type(type_)
    if not (old := list(values.elements(value)) if is_whole else [value]):
        raise Inapplicable
    if isinstance(type_, StructType) and sorted(map(str, wanted)) == sorted(str(each.type) for each in old):
        return [(old.pop([each.type for each in old].index(field)), field) for field in wanted]
    chosen = [old[n % len(old)] for n in range(len(wanted))]
    is_lost = [isinstance(a.type, PointerType) and a.type != b for a, b in zip(chosen, wanted, strict=True)]
    return [(Scalar(I8, 1) if lost else a, b) for a, b, lost in zip(chosen, wanted, is_lost, strict=True)]


def _followed_bits(value: Scalar, type_: Type, is_count: bool) -> int:
    old, new = bits_of(value.type), bits_of(type_)
    if lane_format(value.type) and lane_format(type_):
        return softfloat.convert(format_of(value.type), format_of(type_), softfloat.Rounding.NEAREST_EVEN, value.bits)
    if not is_integer(value.type) or not is_integer(type_):
        return value.bits
    if is_count:
        return {old: new, old - 1: new - 1, old // 2: new // 2}.get(value.bits, value.bits % new)
    if old == 1:
        return value.bits
    edges = {1 << old - 1: 1 << new - 1, (1 << old - 1) - 1: (1 << new - 1) - 1}
    number = edges.get(value.bits, value.signed)
    return number if number % (1 << new) or not value.bits else 1


def retyped(draft: FunctionDraft, change: TypeMap, *, inside: bool = False) -> FunctionDraft:
    """With `inside`, parameters and the result keep their types, and are converted."""
    steps = tuple(step if inside and step.op == "ret" else retyped_step(step, change, draft) for step in draft.steps)
    if inside:
        return connected(replace(draft, steps=steps))
    parameters = [
        Parameter(each.name, change(each.type), _attributes_for(each.attributes, each.type, change))
        for each in draft.parameters
    ]
    attributes = _attributes_for(draft.attributes, draft.result, change)
    changed = replace(draft, attributes=attributes, result=change(draft.result), parameters=(*parameters,), steps=steps)
    return connected(changed)


def with_result(draft: FunctionDraft, result: Type) -> FunctionDraft:
    """Only the signature changes."""
    attributes = _attributes_for(draft.attributes, draft.result, lambda _: result)
    return replace(draft, attributes=attributes, result=result)


def _attributes_for(attributes: Attributes, old: Type, change: TypeMap) -> Attributes:
    new = change(old)
    kept = {name: change(value) if isinstance(value, Type) and isinstance(old, PointerType) and new == old else value
            for name, value in attributes.items()}  # fmt: skip
    if new == old:
        return kept
    dropped = {"range", "nofpclass", "returned", "byval", "sret"}
    dropped |= set() if isinstance(new, IntType) else {"signext", "zeroext"}
    dropped |= set() if isinstance(new, PointerType) else {"align", "nonnull", "noalias", "dereferenceable", "noundef"}
    return {name: value for name, value in kept.items() if name not in dropped}


def generic_name(step: IrStep) -> str | None:
    """Its row in the table of semantics, if it calls an intrinsic that every target has."""
    call = Instruction("call")
    call.callee = step.callee
    return (semantics.name_of(call) or semantics.inexact_name(call)) if step.op == "call" else None


def retyped_step(step: IrStep, change: TypeMap, draft: FunctionDraft) -> IrStep:
    old = [operand.type for operand in step.operands]
    new, result = list(map(change, old)), change(step.type)
    element_type = step.element_type and change(step.element_type)
    is_same = (new, result, element_type) == (old, step.type, step.element_type)
    if is_same and step.op != "call":
        return step
    keeps_class = all(is_integer(a) == is_integer(b) for a, b in zip([*old, step.type], [*new, result], strict=True))

    def made(result: Type, types: Sequence[Type] = new, **fields: object) -> IrStep:
        operands = [
            follow(operand, type_, is_count=(n == 1 and step.op in SHIFTS) or _bounds_a_count(operand, draft))
            for n, (operand, type_) in enumerate(zip(step.operands, types, strict=True))
        ]
        flags = step.flags if keeps_class or step.op in ("load", "store") else frozenset()
        metadata = {kind: node for kind, node in step.metadata.items() if kind not in ("range", "fpmath", "tbaa")}
        fields = {"flags": flags, "metadata": metadata, "element_type": element_type} | fields
        return replace(step, type=result, operands=tuple(operands), **fields)  # type: ignore[arg-type]

    match step.op:
        case op if op in BINARY and not keeps_class:
            other = (_AS_FLOAT | _AS_INTEGER).get(op)
            return made(result, op=other) if other else step
        case "icmp" | "fcmp" | "fneg" if not keeps_class:
            return step
        case "icmp" | "fcmp":
            return made(shaped(I1, lanes_of(new[0])))
        case "select":
            is_laned = lanes_of(old[0]) or lanes_of(new[0])
            return made(result, [shaped(I1, lanes_of(result) if is_laned else 0), result, result])
        case "getelementptr":
            return made(result, [new[0], *old[1:]]) if not lanes_of(step.type) else step
        case "alloca":
            return made(step.type, old)
        case "br" | "switch":
            return step
        case "extractelement" | "insertelement" if lanes_of(new[0]):
            lane = scalar_of(new[0])
            step_ = made(lane, [new[0], old[-1]]) if len(old) == 2 else made(new[0], [new[0], lane, old[-1]])
            if isinstance(index := step.operands[-1], Scalar):
                moved = _moved(index.bits, lanes_of(old[0]), lanes_of(new[0]))
                return step_.with_operand(len(old) - 1, Scalar(index.type, moved % (1 << bits_of(index.type))))
            return step_
        case "shufflevector" if lanes_of(new[0]) and lanes_of(result):
            was, now, lanes = lanes_of(old[0]), lanes_of(new[0]), mask_lanes(step.operands[2])
            picked = [lanes[n % len(lanes)] for n in range(lanes_of(result))]
            moved_lanes = [None if n is None else n // was * now + _moved(n % was, was, now) for n in picked]
            return made(result, [new[0], new[0], old[2]]).with_operand(2, mask(moved_lanes))
        case "extractelement" | "insertelement" | "shufflevector":
            return step
        case "extractvalue" | "insertvalue":
            member = reduce(member_type, step.indices, new[0])
            return made(member) if step.op == "extractvalue" else made(new[0], [new[0], member])
        case "call":
            return _retyped_call(step, change, draft, made(result) if not is_same else step, keeps_class)
        case _ if step.ordering:
            accessed = result if step.op == "load" else new[0] if step.op == "store" else new[1]
            if lanes_of(accessed) or not keeps_class or bits_of(accessed) not in USUAL_WIDTHS:
                return step
            result = StructType((accessed, I1)) if step.op == "cmpxchg" else result
            return made(result, align=max(step.align or 1, bits_of(accessed) // 8))
    return made(result)


def _bounds_a_count(operand: Value, draft: FunctionDraft) -> bool:
    """Such as the 31 that a variable shift count is masked or compared with."""
    is_width = isinstance(operand, Scalar) and bits_of(operand.type) - operand.bits in (0, 1)
    return is_width and any(step.op in SHIFTS and isinstance(step.operands[1], Local) for step in draft.steps)


def _moved(lane: int, old: int, new: int) -> int:
    """The last lane stays the last."""
    return new - 1 if lane == old - 1 else lane % new


def _retyped_call(step: IrStep, change: TypeMap, draft: FunctionDraft, changed: IrStep, keeps_class: bool) -> IrStep:
    """Inline assembly and a target's own intrinsics keep their types."""
    name, row = step.callee_name, generic_name(step)
    if row is None:
        callee = draft.module.functions.get(name)
        if callee is None or name.startswith("llvm.") or callee.signature.variadic:
            return step
        pairs = zip(step.argument_attributes, step.operands, strict=True)
        arguments = tuple(_attributes_for(attributes, operand.type, change) for attributes, operand in pairs)
        if any("byval" in each or "sret" in each for each in arguments) and changed is step:
            return step
        attributes = _attributes_for(step.attributes, step.type, change)
        return replace(changed, attributes=attributes, argument_attributes=arguments)
    first = changed.operands[-1 if row in semantics.REDUCTIONS else 0].type
    is_unfit = (row == "llvm.bswap" and bits_of(first) % 16) or (row in semantics.REDUCTIONS and not lanes_of(first))
    if changed is step or not keeps_class or is_unfit or (row[-3:] == "cmp" and bits_of(changed.type) < 2):
        return step
    result = changed.type
    if row in _LAST_IS_FIXED:
        changed = changed.with_operand(len(step.operands) - 1, step.operands[-1])
    if row == "llvm.is.fpclass":
        result = shaped(I1, lanes_of(first))
    elif isinstance(result, StructType):
        result = StructType((first, shaped(I1, lanes_of(first))))
    elif row in semantics.REDUCTIONS and result != scalar_of(first):
        return step
    pairs_of_types = [
        (step.type, result),
        *[(a.type, b.type) for a, b in zip(step.operands, changed.operands, strict=True)],
    ]
    suffixes = {mangled(old): mangled(new) for old, new in reversed(pairs_of_types)}
    name = ".".join([row, *[suffixes.get(part, part) for part in name[len(row) + 1 :].split(".") if part]])
    return replace(changed, type=result, callee=Symbol(PointerType(), name), attributes={}, argument_attributes=())


def connected(draft: FunctionDraft) -> FunctionDraft:
    """Converts each operand that is wanted as another type than it has, and gives each cast the op that it needs."""
    types = {each.name: each.type for each in draft.parameters}
    types |= {step.name: step.type for step in draft.steps if step.name is not None}
    names, steps = draft.fresh_names(), list[IrStep]()
    converted: dict[tuple[str, Type], Value] = {}
    passed_on: list[tuple[str | None, Value]] = []
    for step in draft.steps:
        actual = [Local(types[each.name], each.name) if isinstance(each, Local) else each for each in step.operands]
        if step.op in CASTS and not _is_valid_cast(step.op, actual[0].type, step.type):
            kind = "bitcast" if step.op == "bitcast" else "signed" if step.op in _SIGNED_CASTS else "unsigned"
            passed_on.append((step.name, convert(actual[0], step.type, steps, names, kind)))
            continue
        if not draft.is_straight:
            converted = {}
        for n, (has, wanted) in enumerate(zip(actual, step.operands, strict=True)):
            if has.type != wanted.type and step.op not in CASTS:
                if step.op == "phi" or not isinstance(has, Local):
                    raise Inapplicable
                if (has.name, wanted.type) not in converted:
                    converted[has.name, wanted.type] = convert(has, wanted.type, steps, names)
                actual[n] = converted[has.name, wanted.type]
        steps.append(replace(step, operands=tuple(actual)))
    draft = replace(draft, steps=tuple(steps))
    for name, value in reversed(passed_on):
        draft = draft.substitute(name, value)
    return draft


def _is_valid_cast(op: str, old: Type, new: Type) -> bool:
    if op == "bitcast":
        sizes = [bits_of(each) * max(lanes_of(each), 1) for each in (old, new)]
        return sizes[0] == sizes[1] and (sizes[0] > 0 or old == new)
    if lanes_of(old) != lanes_of(new):
        return False
    if op in ("ptrtoint", "ptrtoaddr", "inttoptr"):
        return is_integer(old if op == "inttoptr" else new)
    if op == "addrspacecast":
        return old != new
    return op in (_cast_op(old, new, signed=True), _cast_op(old, new, signed=False))


def _cast_op(old: Type, new: Type, *, signed: bool) -> str:
    if is_integer(old) != is_integer(new):
        return ("sitofp" if signed else "uitofp") if is_integer(old) else "fptosi" if signed else "fptoui"
    if bits_of(old) == bits_of(new):
        return "bitcast"
    if is_integer(old):
        return "trunc" if bits_of(new) < bits_of(old) else "sext" if signed else "zext"
    return "fptrunc" if bits_of(new) < bits_of(old) else "fpext"


def convert(value: Value, type_: Type, steps: list[IrStep], names: Iterator[str], kind: str = "lanes") -> Value:
    """Appends the steps that make a value of another type.

    `signed` and `unsigned` keep each lane's number, `lanes` keeps its bits between integers and floats, and `bitcast`
    keeps the bits of the whole.
    """

    def then(op: str, result: Type, *others: Value) -> None:
        nonlocal value
        if result != value.type or others:
            steps.append(IrStep(op, next(names), result, (value, *others)))
            value = steps[-1].value

    if value.type == type_:
        return value
    if not bits_of(value.type) or not bits_of(type_):
        raise Inapplicable
    lanes = lanes_of(type_)
    if kind == "bitcast":
        old, new = (IntType(bits_of(each) * max(lanes_of(each), 1)) for each in (value.type, type_))
        then("bitcast", old)
        then(_cast_op(old, new, signed=False), new)
        then("bitcast", type_)
        return value
    if lanes and not lanes_of(value.type):
        one = VectorType(1, value.type)
        steps.append(IrStep("insertelement", next(names), one, (Poison(one), value, Scalar(I32, 0))))
        value = steps[-1].value
    if (had := lanes_of(value.type)) and not lanes:
        then("extractelement", scalar_of(value.type), Scalar(I32, 0))
    elif had != lanes:
        then(
            "shufflevector",
            shaped(scalar_of(value.type), lanes),
            Poison(value.type),
            mask(n % had for n in range(lanes)),
        )
    if kind == "lanes" and is_integer(value.type) != is_integer(type_):
        old, new = (IntType(bits_of(each)) for each in (value.type, type_))
        then("bitcast", shaped(old, lanes))
        then(_cast_op(old, new, signed=False), shaped(new, lanes))
        then("bitcast", type_)
    else:
        then(_cast_op(value.type, type_, signed=kind == "signed"), type_)
    return value
