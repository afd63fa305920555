"""`laneproof audit params`: each type on each side of a call.

Every side is held to the layout of memory, so sides that pass agree with one another (S6). The audit itself checks the
bounds and the alignment of each access (S4, S7). An identity function would hide a lane that is misplaced both ways.
"""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from laneproof.extend import Sample, Suite, Symptom
from models.params.registers import is_power_of_two
from models.params.spec import flatten
from models.params.types import Array, Element, Struct, Type, Vector
from proofs.params.notation import ir_type

SIDES = ("callee's argument", "callee's result", "caller's argument", "caller's result", "kernel's argument")
COUNTS = (1, 2, 3, 4, 5, 6, 7, 8, 12, 16, 17)


class Probe(NamedTuple):
    type: Type
    side: str


def types() -> Iterator[Type]:
    yield from (Vector(count, element) for count, element in product(COUNTS, Element))
    for count, element in product((2, 3), (Element.i1, Element.i8, Element.i16, Element.half, Element.float)):
        vector, byte = Vector(count, element), Vector(1, Element.i8)
        yield from (Struct((vector, byte)), Struct((byte, vector), packed=True), Array(2, vector))


def function(type_: Type, side: str) -> str:
    text = ir_type(type_)
    if side in ("callee's argument", "kernel's argument"):
        head, body = f"{'ptx_kernel ' * side.startswith('kernel')}void @f({text} %v, ptr %p)", _scatter(type_)
    elif side == "callee's result":
        head, body = f"{text} @f(ptr %p)", [*_gather(type_), f"ret {text} %v"]
    elif side == "caller's argument":
        head, body = "void @f(ptr %p)", [*_gather(type_), f"call void @g({text} %v)", "ret void"]
    else:
        head, body = "void @f(ptr %p)", [f"%v = call {text} @g()", *_scatter(type_)]
    callee = {"caller's argument": f"declare void @g({text})\n", "caller's result": f"declare {text} @g()\n"}
    return f"define {head} {{\n" + "".join(f"  {line}\n" for line in body) + "}\n" + callee.get(side, "")


def _lanes(type_: Type) -> Iterator[tuple[int, Vector, int, str]]:
    """For each lane: its field's number, that field, its own number, and the name of its slot in memory."""
    for field, (vector, _) in enumerate(flatten(type_)):
        for lane in range(vector.lanes):
            yield field, vector, lane, f"{field}.{lane}"


def _scatter(type_: Type) -> list[str]:
    """Stores each lane of %v, a gap after each so that the stores are not merged."""
    lines = []
    for n, (field, vector, lane, name) in enumerate(_lanes(type_)):
        source, element = "%v" if vector is type_ else f"%f{field}", vector.element.name
        if vector is not type_ and lane == 0:
            lines.append(f"{source} = extractvalue {ir_type(type_)} %v, {field}")
        lines.append(f"%l{name} = extractelement {ir_type(vector)} {source}, i32 {lane}")
        lines += [f"%p{name} = getelementptr i8, ptr %p, i64 {16 * n}", f"store {element} %l{name}, ptr %p{name}"]
    return [*lines, "ret void"]


def _gather(type_: Type) -> list[str]:
    """Builds %v from a load for each lane. A lane of odd width is cut from a word, so it may have junk above it."""
    lines, whole, built = [], "poison", "poison"
    for n, (field, vector, lane, name) in enumerate(_lanes(type_)):
        value, element = f"%w{name}", vector.element.name
        slot = element if vector.element.bits in (8, 16, 32, 64) else "i32"
        lines += [f"%p{name} = getelementptr i8, ptr %p, i64 {16 * n}", f"{value} = load {slot}, ptr %p{name}"]
        if slot != element:
            lines.append(f"%l{name} = trunc {slot} {value} to {element}")
            value = f"%l{name}"
        lines.append(f"%b{name} = insertelement {ir_type(vector)} {built}, {element} {value}, i32 {lane}")
        built = f"%b{name}"
        if vector is not type_ and lane == vector.lanes - 1:
            lines.append(f"%f{field} = insertvalue {ir_type(type_)} {whole}, {ir_type(vector)} {built}, {field}")
            whole, built = f"%f{field}", "poison"
    return [*lines[:-1], "%v =" + lines[-1].partition("=")[2]]


def samples(seed: int) -> Iterator[Sample]:
    for type_, side in product(types(), SIDES):
        yield Sample(f"{ir_type(type_)} as the {side}", function(type_, side), Probe(type_, side))


def defect_of(vector: Vector, llvm: int, *, in_caller: bool) -> str | None:
    """The defect that a release has for a vector, on one side of a call."""
    count, element = vector
    if element is Element.i1:
        return "L4-bit-lanes-a-byte-apart" if count > 1 else None
    if element.bits not in (8, 16, 32, 64):
        if llvm >= 22:
            return "L7-narrow-lanes-take-register-width" if element.bits < 8 else "L8-odd-lanes-take-register-width"
        if llvm >= 19 and element.bits < 16 and (count == 2 or (count == 4 and element.bits < 8)):
            return "L6-promoted-vector-split-into-lanes"
        return "L5-sides-disagree-on-odd-lanes"
    if vector == (2, Element.i8) and llvm in (19, 20):
        return "L2-byte-pair-given-16-bit-lanes"
    if vector == (2, Element.i8) and llvm == 21 and in_caller:
        return "L3-caller-widens-byte-pair"
    if llvm <= 19 and element.bits <= 16 and count * element.bits % 32 == 0 and not is_power_of_two(count):
        return "L1-even-count-packed-in-pairs"
    return None


def diagnose(symptom: Symptom) -> str | None:
    type_, side = symptom.sample.facts
    llvm, is_packed = symptom.llvm or 23, isinstance(type_, Struct) and type_.packed
    found = (defect_of(field.vector, llvm, in_caller="caller" in side) for field in flatten(type_))
    return next(filter(None, found), None) or ("M6-misaligned-packed-field" if llvm <= 21 and is_packed else None)


suite = Suite(
    "params", "vectors and aggregates as arguments and results, in callers, callees and kernels", samples, diagnose
)
