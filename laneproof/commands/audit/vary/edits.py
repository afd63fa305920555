"""Every single edit of a function. A new kind is one generator here, and its weight in plan.py."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from laneproof.commands.audit.vary.drafts import LABEL, FunctionDraft, Inapplicable, IrEdit, IrStep, intrinsic
from laneproof.commands.audit.vary.retyping import (
    SHIFTS,
    bits_of,
    connected,
    constant,
    follow,
    generic_name,
    has_odd_lanes,
    is_integer,
    lanes_of,
    mask,
    mask_lanes,
    parts_of,
    replacing,
    retyped,
    retyped_step,
    shaped,
    type_edits,
    with_result,
    with_usual_lanes,
)
from laneproof.ir import values
from laneproof.ir.floats import lane_format
from laneproof.ir.module import Parameter
from laneproof.ir.parser import BINARY
from laneproof.ir.types import I1, I32, PTR, VOID, IntType, PointerType, StructType, Type, scalar_of
from laneproof.ir.values import CASTS, Aggregate, Local, Poison, Scalar, Symbol, Value

ODD_SIGNATURE = "odd signature"
"""The kind of an edit that puts lanes of odd width into the signature, where known defects hide whatever follows."""

_WRAPS = ("nsw", "nuw")
_FAST_MATH = ("nnan", "ninf", "nsz", "contract")
_FLAGS = {
    **dict.fromkeys(("add", "sub", "mul", "shl", "trunc"), _WRAPS),
    **dict.fromkeys(("lshr", "ashr", "udiv", "sdiv"), ("exact",)),
    **dict.fromkeys(("zext", "uitofp"), ("nneg",)),
    **dict.fromkeys(("load", "store"), ("volatile",)),
    **dict.fromkeys(("fadd", "fsub", "fmul", "frem", "fneg", "fcmp"), _FAST_MATH),
    "fdiv": (*_FAST_MATH, "arcp", "afn"),
    "or": ("disjoint",),
    "icmp": ("samesign",),
    "getelementptr": ("inbounds",),
}
_PREDICATES = {
    "icmp": ["eq ne ugt uge ult ule sgt sge slt sle"],
    "fcmp": ["oeq one ogt oge olt ole ord ueq une ugt uge ult ule uno"],
    "atomicrmw": ["add sub and or xor nand max min umax umin uinc_wrap udec_wrap", "fadd fsub fmax fmin"],
}
_SIGNEDNESS = [
    *("sext zext", "sdiv udiv", "srem urem", "ashr lshr", "sitofp uitofp", "fptosi fptoui"),
    *[f"llvm.s{name} llvm.u{name}" for name in ("min", "max", "cmp", "add.sat", "sub.sat", "shl.sat")],
    *[f"llvm.s{name}.with.overflow llvm.u{name}.with.overflow" for name in ("add", "sub", "mul")],
    *[f"llvm.vector.reduce.s{name} llvm.vector.reduce.u{name}" for name in ("min", "max")],
    "llvm.fptosi.sat llvm.fptoui.sat",
]
_SIBLINGS = [
    *("add sub mul", "and or xor", "shl lshr ashr", "sdiv srem", "udiv urem", "fadd fsub fmul fdiv"),
    *("llvm.smin llvm.smax", "llvm.umin llvm.umax", "llvm.fshl llvm.fshr", "llvm.ctlz llvm.cttz"),
    *("llvm.sadd.sat llvm.ssub.sat", "llvm.uadd.sat llvm.usub.sat", "llvm.ctpop llvm.bitreverse"),
    "llvm.minnum llvm.maxnum llvm.minimum llvm.maximum llvm.copysign",
    "llvm.floor llvm.ceil llvm.trunc llvm.rint llvm.fabs llvm.canonicalize",
    " ".join(f"llvm.vector.reduce.{name}" for name in ("add", "and", "or", "xor", "smax", "umin")),
]
_ORDERINGS = {
    "load": ("monotonic", "acquire", "seq_cst"),
    "store": ("monotonic", "release", "seq_cst"),
    "fence": ("acquire", "release", "acq_rel", "seq_cst"),
    "atomicrmw": ("monotonic", "acquire", "release", "seq_cst"),
    "cmpxchg": ("monotonic monotonic", "monotonic acquire", "release acquire", "acq_rel monotonic", "seq_cst seq_cst"),
}
_EFFECTS = frozenset({"load", "store", "call", "atomicrmw", "cmpxchg", "fence"})
_STRUCTURE = frozenset({LABEL, "phi", "br", "switch", "ret", "unreachable", "alloca"})
_MAX_LANES_EDITED = 4

_Change = tuple[str, str, IrStep]
"""A kind, a label with {} for the step's title, and the new step."""


def edits_of(draft: FunctionDraft, address_spaces: Sequence[int] = ()) -> Iterator[IrEdit]:
    counts = [
        lane.bits
        for step in draft.steps
        if step.op in SHIFTS and (lane := _first_lane(step.operands[1])) and lane.bits < 128
    ]
    for index, step in enumerate(draft.steps):
        title = draft.title(index)
        for kind, label, new in (*_constants(step, counts), *_keywords(step), *_operand_order(step)):
            yield IrEdit(kind, label.replace("{}", title), partial(draft.splice, index, new))
        yield from _removals(draft, index)
        yield from _swaps(draft, index)
    yield from _extensions(draft)
    yield from _type_edits(draft, address_spaces)
    yield from _additions(draft)
    yield from _through_memory(draft)


def _first_lane(value: Value) -> Scalar | None:
    is_listed = lanes_of(value.type) and isinstance(value, Aggregate | values.Splat | values.Zero)
    lanes = values.elements(value) if is_listed else [value]
    return next((lane for lane in lanes if isinstance(lane, Scalar) and bits_of(lane.type)), None)


def _constants(step: IrStep, counts: Sequence[int]) -> Iterator[_Change]:
    """`counts` are the function's shift counts, whose masks its patterns may look for."""
    if step.op == "shufflevector":
        for label, lanes in _masks(mask_lanes(step.operands[2]), lanes_of(step.operands[0].type)):
            yield "constant", f"the mask of {{}} {label}", step.with_operand(2, mask(lanes))
        return
    for n, operand in enumerate(step.operands):
        lane, type_ = _first_lane(operand), operand.type
        if not bits_of(type_) or not _may_be_any(step, n):
            continue
        if lane is None:
            if isinstance(operand, Local) and _is_usual_place_for_constant(step, n):
                for bits in _boundaries(step, n, None, counts):
                    label = f"%{operand.name} as {_shown(type_, bits)} in {{}}"
                    yield "constant operand", label, step.with_operand(n, constant(type_, bits))
            continue
        old = _shown(type_, lane.bits) if not lanes_of(type_) else f"operand {n + 1}"
        for bits in _boundaries(step, n, lane.bits, counts):
            yield "constant", f"{old} as {_shown(type_, bits)} in {{}}", step.with_operand(n, constant(type_, bits))
        if lanes_of(type_) > 1:
            *others, last = values.elements(operand)
            edges = [Scalar(lane.type, bits) for bits in _boundaries(step, n, None, ())]
            for new in [each for each in (*edges, Poison(lane.type)) if each != last]:
                label = f"the last lane of {old} as {new.spelling()} in {{}}"
                yield "constant", label, step.with_operand(n, Aggregate(type_, (*others, new)))


def _may_be_any(step: IrStep, n: int) -> bool:
    if step.op == "getelementptr":
        return n == 1 or not any(isinstance(part, StructType) for part in parts_of(step.element_type or VOID))
    return step.op not in ("switch", "alloca", "br") and not (step.op == "call" and not step.callee_name)


def _is_usual_place_for_constant(step: IrStep, n: int) -> bool:
    if step.op == "call":
        return n == len(step.operands) - 1 and (n > 0 or not step.callee_name.startswith("llvm."))
    places = {"store": 0, "select": 2, "insertelement": 1, "extractelement": 1, "atomicrmw": 1, "icmp": 1, "fcmp": 1}
    return n == (1 if step.op in BINARY else places.get(step.op))


def _boundaries(step: IrStep, n: int, old: int | None, counts: Sequence[int]) -> list[int]:
    """The values to try for an operand. One that was no constant gets fewer."""
    type_ = step.operands[n].type
    bits = bits_of(type_)
    sign, half = 1 << bits - 1, 1 << bits // 2
    near = [] if old is None else [old + 1, old - 1]
    if format := lane_format(type_):
        one = format.nearest(1.0)
        tried = [0, sign, one | sign, format.nan]
        tried += [] if old is None else [old ^ sign, one, format.infinity, format.infinity - 1, 1]
    elif not is_integer(type_):
        tried = []
    elif step.op in SHIFTS and n == 1:
        tried = [each for each in (1, bits // 2, bits - 1, *near, *([0, bits - 2] if near else [])) if 0 <= each < bits]
    elif step.op in ("extractelement", "insertelement") and n == len(step.operands) - 1:
        lanes = lanes_of(step.operands[0].type)
        tried = [each for each in (0, lanes - 1, *near) if 0 <= each < lanes]
    elif generic_name(step) in ("llvm.fshl", "llvm.fshr") and n == 2:
        tried = [0, 1, bits - 1, bits, bits + 1, -1, *near]
    elif old is None:
        tried = [1, -1, sign, half - 1]
    else:
        tried = [0, 1, -1, *near, ~old, -old, sign, sign - 1, half, half - 1, half // 2, -half // 2]
        tried += [each for count in counts[:2] for each in (-1 << count, old << count, (1 << count) - 1)]
    return [each for each in dict.fromkeys(number % (1 << bits) for number in tried) if each != old]


def _shown(type_: Type, bits: int) -> str:
    if format := lane_format(type_):
        return str(format.to_json(bits)["value"])
    return Scalar(scalar_of(type_), bits).spelling()


def _masks(lanes: list[int | None], count: int) -> Iterator[tuple[str, Sequence[int | None]]]:
    yield "reversed", lanes[::-1]
    yield "rotated", [*lanes[1:], lanes[0]]
    yield "as a splat", [lanes[-1]] * len(lanes)
    for n in sorted({*range(len(lanes))[: _MAX_LANES_EDITED - 1], len(lanes) - 1}):
        for new in dict.fromkeys([None, 0, count - 1, count, 2 * count - 1]):
            if new != lanes[n]:
                yield f"picking {'poison' if new is None else new} for lane {n}", [*lanes[:n], new, *lanes[n + 1 :]]


def _keywords(step: IrStep) -> Iterator[_Change]:
    """Flags, predicates, signedness, opcodes, orderings and alignments."""
    is_float_choice = (step.op == "select" or generic_name(step)) and lane_format(step.type)
    for flag in (*_FLAGS.get(step.op, _FAST_MATH if is_float_choice else ()), *sorted(step.flags & {"fast"})):
        label = f"{'no ' if flag in step.flags else ''}{flag} on {{}}"
        yield "flag", label, replace(step, flags=step.flags ^ {flag})
    for other in _others(step.predicate, _PREDICATES.get(step.op, ())):
        yield "predicate", f"{step.predicate} as {other} in {{}}", replace(step, predicate=other)
    name = generic_name(step) or step.op
    opposite = _others(name, _SIGNEDNESS)
    for other in dict.fromkeys([*opposite, *_others(name, _SIBLINGS)]):
        if step.op == "call":
            new = replace(step, callee=Symbol(PTR, other + step.callee_name.removeprefix(name)), attributes={})
        else:
            new = replace(step, op=other, flags=step.flags & {*_FLAGS.get(other, ())})
        label = f"{name.removeprefix('llvm.')} as {other.removeprefix('llvm.')} in {{}}"
        yield "signedness" if other in opposite else "opcode", label, new
    scope, bracket, old = step.ordering.rpartition(")")
    for other in _ORDERINGS[step.op] if step.ordering else ():
        if other != old.strip():
            yield "flag", f"{other} on {{}}", replace(step, ordering=f"{scope}{bracket} {other}".strip())
    if step.op in ("load", "store") and not step.ordering:
        for align in sorted({1, 2, 4, 8, 16, 32} - {step.align}):
            yield "alignment", f"align {align} on {{}}", replace(step, align=align)


def _others(word: str, families: Sequence[str]) -> list[str]:
    return [other for family in families if word in family.split() for other in family.split() if other != word]


def _operand_order(step: IrStep) -> Iterator[_Change]:
    first = 1 if step.op == "select" else 0
    may_swap = step.op in BINARY or step.op in ("icmp", "fcmp", "select", "shufflevector") or generic_name(step)
    if may_swap and len(step.operands) > first + 1 and generic_name(step) not in ("llvm.abs", "llvm.ctlz", "llvm.cttz"):
        a, b = step.operands[first : first + 2]
        if a.type == b.type and a != b:
            yield "operand order", "the operands of {} swapped", step.with_operand(first, b).with_operand(first + 1, a)
            if isinstance(a, Local) and isinstance(b, Local):
                yield "second use", f"%{b.name} as %{a.name} in {{}}", step.with_operand(first + 1, a)


def _extensions(draft: FunctionDraft) -> Iterator[IrEdit]:
    """signext and zeroext, and the alignment of what is passed by value."""

    def toggled(attributes: values.Attributes, word: str) -> values.Attributes:
        others = {name: value for name, value in attributes.items() if name not in ("signext", "zeroext")}
        return others if word in attributes else others | {word: ""}

    def with_attributes(n: int, attributes: values.Attributes) -> FunctionDraft:
        new = replace(draft.parameters[n], attributes=attributes)
        return replace(draft, parameters=(*draft.parameters[:n], new, *draft.parameters[n + 1 :]))

    for word in ("signext", "zeroext"):
        for n, each in enumerate(draft.parameters):
            if isinstance(each.type, IntType) and each.type.bits not in (32, 64, 128):
                label = f"{'no ' if word in each.attributes else ''}{word} on %{each.name}"
                yield IrEdit("flag", label, partial(with_attributes, n, toggled(each.attributes, word)))
        if isinstance(draft.result, IntType) and draft.result.bits not in (32, 64, 128):
            label = f"{'no ' if word in draft.attributes else ''}{word} on the result"
            yield IrEdit("flag", label, partial(replace, draft, attributes=toggled(draft.attributes, word)))
    for n, each in enumerate(draft.parameters):
        for align in sorted({1, 2, 16} - {each.attributes.get("align")}) if "byval" in each.attributes else ():
            attributes = {**each.attributes, "align": align}
            yield IrEdit("alignment", f"align {align} on %{each.name}", partial(with_attributes, n, attributes))


def _type_edits(draft: FunctionDraft, address_spaces: Sequence[int]) -> Iterator[IrEdit]:
    signature = [draft.result, *[each.type for each in draft.parameters]]
    computed = [step.operands[0].type if step.op == "store" else step.type for step in draft.steps]
    computed = [type_ for type_ in computed if scalar_of(type_) != I1]
    computed += [each.attributes["byval"] for each in draft.parameters if "byval" in each.attributes]
    was_odd = sum(has_odd_lanes(part) for type_ in signature for part in parts_of(type_))
    for kind, label, change in type_edits([*signature, *computed]):
        if sum(has_odd_lanes(part) for type_ in signature for part in parts_of(change(type_))) > was_odd:
            yield IrEdit(ODD_SIGNATURE, label, partial(retyped, draft, change))
            yield IrEdit(kind, f"{label} inside", partial(retyped, draft, change, inside=True))
        else:
            yield IrEdit(kind, label, partial(retyped, draft, change))
    if not any(step.op in ("call", "alloca", "addrspacecast", "inttoptr") for step in draft.steps):
        pointers = [each.type for each in draft.parameters if "byval" not in each.attributes]
        for old in dict.fromkeys(type_ for type_ in pointers if isinstance(type_, PointerType)):
            for new in [PointerType(space) for space in address_spaces if space != old.address_space]:
                yield IrEdit("element type", f"{old} as {new}", partial(retyped, draft, replacing(old, new)))


def _removals(draft: FunctionDraft, index: int) -> Iterator[IrEdit]:
    step = draft.steps[index]
    if step.op not in _STRUCTURE and (step.name is None or any(_stand_ins(step))):
        yield IrEdit("removal", f"{draft.title(index)} removed", partial(without, draft, index))


def _stand_ins(step: IrStep) -> list[Local]:
    """The operands that can take a step's place, the best first."""
    usable = [each for each in step.operands if isinstance(each, Local)]
    same = [each for each in usable if each.type == step.type]
    return same or [each for each in usable if bits_of(each.type) and bits_of(step.type)][:1]


def without(draft: FunctionDraft, index: int, choice: int = 0) -> FunctionDraft:
    """Its users get one of its operands."""
    step, rest = draft.steps[index], draft.splice(index)
    if step.name is None:
        return rest
    if choice >= len(operands := _stand_ins(step)):
        raise Inapplicable
    if draft.is_straight and rest.steps[-1].uses(step.name) and not has_odd_lanes(operands[choice].type):
        rest = with_result(rest, operands[choice].type)
        rest = rest.splice(len(rest.steps) - 1, IrStep("ret", operands=(operands[choice],)))
    return connected(rest.substitute(step.name, Local(step.type, operands[choice].name)))


def _swaps(draft: FunctionDraft, index: int) -> Iterator[IrEdit]:
    first = draft.steps[index]
    if first.op in _STRUCTURE:
        return
    users = [n for n, step in enumerate(draft.steps) if step.uses(first.name)]
    if len(users) == 1 and _is_chain_link(first) and _is_chain_link(draft.steps[users[0]]) and users[0] > index:
        label = f"{draft.title(index)} and {draft.title(users[0])} swapped"
        yield IrEdit("swap", label, partial(_commuted, draft, index, users[0]))
    if first.op in _EFFECTS and not generic_name(first):
        for later, step in enumerate(draft.steps[index + 1 :], index + 1):
            if step.op in _STRUCTURE or step.uses(first.name):
                break
            if step.op in _EFFECTS and not generic_name(step):
                moved = partial(
                    draft.splice, index, *draft.steps[index + 1 : later + 1], first, removed=later + 1 - index
                )
                yield IrEdit("swap", f"{draft.title(index)} and {draft.title(later)} swapped", moved)
                break


def _is_chain_link(step: IrStep) -> bool:
    is_lanewise = step.op in BINARY or step.op in ("fneg", "freeze") or step.op in CASTS or generic_name(step)
    return bool(is_lanewise and bits_of(step.type) and bits_of(step.operands[0].type))


def _commuted(draft: FunctionDraft, index: int, later: int) -> FunctionDraft:
    """`g(f(x))` as `f(g(x))`. Each step keeps its name, its flags and its other operands."""
    f, g = draft.steps[index], draft.steps[later]
    place = next((n for n, each in enumerate(f.operands) if isinstance(each, Local)), None)
    if place is None or (f.op in CASTS and g.op in CASTS):
        raise Inapplicable
    x = f.operands[place]
    assert isinstance(x, Local)
    if f.op in CASTS:
        g = retyped_step(g, replacing(f.type, x.type), draft)
    elif g.op in CASTS:
        f = retyped_step(f, replacing(f.type, g.type), draft)
    inner = tuple(
        Local(each.type, x.name) if isinstance(each, Local) and each.name == f.name else each for each in g.operands
    )
    assert f.name is not None and g.name is not None
    outer = f.with_operand(place, Local(f.operands[place].type, g.name))
    rest = draft.substitute(g.name, Local(draft.steps[later].type, f.name))
    return connected(rest.splice(later, replace(g, operands=inner), outer).splice(index))


def _definitions(draft: FunctionDraft) -> Iterator[tuple[Local, int]]:
    """Each number that is used, and the first place where a step may follow it."""
    places = [(Local(each.type, each.name), 0) for each in draft.parameters]
    places += [(step.value, n + 1) for n, step in enumerate(draft.steps) if step.has_value]
    for value, place in places:
        if bits_of(value.type) and any(step.uses(value.name) for step in draft.steps):
            while draft.steps[place].op in (LABEL, "phi"):
                place += 1
            yield value, place


def _additions(draft: FunctionDraft) -> Iterator[IrEdit]:
    name = next(draft.fresh_names("new"))

    def added(value: Local, place: int, steps: Sequence[IrStep]) -> FunctionDraft:
        return draft.substitute(value.name, Local(value.type, name)).splice(place, *steps, removed=0)

    seen: set[Type] = set()
    for value, place in _definitions(draft):
        if any(value.name == each.name for each in draft.parameters):  # those of one type mostly play one part
            if value.type in seen:
                continue
            seen.add(value.type)
        for label, steps in _unary_steps(value, name):
            yield IrEdit("addition", f"{label} after %{value.name}", partial(added, value, place, steps))
    returned = draft.steps[-1].operands[0] if draft.is_straight and draft.steps[-1].operands else None
    for op, type_ in _conversions(returned.type) if isinstance(returned, Local) else ():
        assert returned is not None
        cast = IrStep(op, name, type_, (returned,))
        ending = partial(
            with_result(draft, type_).splice, len(draft.steps) - 1, cast, IrStep("ret", operands=(cast.value,))
        )
        yield IrEdit("addition", f"{op} of the result to {type_}", ending)


def _unary_steps(value: Local, name: str) -> Iterator[tuple[str, list[IrStep]]]:
    type_, bits = value.type, bits_of(value.type)

    def binary(op: str, number: int) -> tuple[str, list[IrStep]]:
        return f"{op} {_shown(type_, number % (1 << bits))}", [
            IrStep(op, name, type_, (value, constant(type_, number)))
        ]

    if format := lane_format(type_):
        yield "fneg", [IrStep("fneg", name, type_, (value,))]
        yield "fabs", [intrinsic("llvm.fabs", Local(type_, name), value)]
        yield binary("fadd", 0)
        yield binary("fmul", format.nearest(2.0))
    elif is_integer(type_):
        yield binary("xor", -1)
        if bits > 2:
            yield binary("and", (1 << bits // 2) - 1)
            yield from (binary(op, min(bits // 4, 8) or 1) for op in SHIFTS)
            narrow = IrStep("trunc", f"{name}.low", shaped(IntType(bits // 2), lanes_of(type_)), (value,))
            yield "trunc and sext", [narrow, IrStep("sext", name, type_, (narrow.value,))]
    if (lanes := lanes_of(type_)) > 1:
        yield "a reversal", [IrStep("shufflevector", name, type_, (value, Poison(type_), mask(range(lanes)[::-1])))]
        lane = follow(Scalar(I32, 1), scalar_of(type_))
        yield "an insertelement", [IrStep("insertelement", name, type_, (value, lane, Scalar(I32, lanes - 1)))]


def _conversions(type_: Type) -> Iterator[tuple[str, Type]]:
    bits, lanes = bits_of(type_), lanes_of(type_)
    if is_integer(type_):
        if bits < 64:
            yield from ((op, shaped(IntType(max(2 * bits, 16)), lanes)) for op in ("sext", "zext"))
        if bits >= 16:
            yield "trunc", shaped(IntType(bits // 2), lanes)
    if bits and (lanes or not is_integer(type_)) and bits * lanes <= 128:
        yield "bitcast", IntType(bits * max(lanes, 1))


def _through_memory(draft: FunctionDraft) -> Iterator[IrEdit]:
    """A store is a second use of a value. A load in place of a parameter may be folded into its user."""
    pointer = Local(PTR, next(draft.fresh_names("mem")))
    extended = replace(draft, parameters=(*draft.parameters, Parameter(pointer.name, PTR, {})))

    def stored(value: Local, place: int) -> FunctionDraft:
        store = IrStep("store", operands=(Local(with_usual_lanes(value.type), value.name), pointer))
        return connected(extended.splice(place, store, removed=0))

    def loaded(value: Local, place: int) -> FunctionDraft:
        others = tuple(each for each in extended.parameters if each.name != value.name)
        return replace(extended, parameters=others).splice(
            place, IrStep("load", value.name, value.type, (pointer,)), removed=0
        )

    names = [each.name for each in draft.parameters]
    for value, place in _definitions(draft):
        if value.name not in names:
            yield IrEdit("second use", f"%{value.name} also stored", partial(stored, value, place))
        elif value.name in names[:2]:
            yield IrEdit("addition", f"%{value.name} loaded", partial(loaded, value, place))
