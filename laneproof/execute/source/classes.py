"""The lifetimes and classes of objects inside variables and blocks, as their member functions show them."""

from collections.abc import Iterator
from functools import partial

from laneproof.execute.memory.contents import Contents
from laneproof.execute.memory.values import Partial, Pointer, Value, number, options, term
from laneproof.execute.source import access
from laneproof.execute.source.access import NO_SANITIZER
from laneproof.execute.source.decoder import Decoder, Step
from laneproof.execute.source.state import SourceState
from laneproof.ir import values as ir
from laneproof.ir.types import I1, StructType
from laneproof.smt import terms as t
from laneproof.smt.terms import FALSE, Term

# How an optional or a variant is emptied, and the member that follows its value: in libstdc++ and in libc++.
_RESETS = ("_M_destroy", "_M_reset", "reset", "__destroy")
_DISCRIMINANTS = ("_M_engaged", "_M_index", "__engaged_", "__index")
_WAS_DESTROYED = ir.Local(I1, "was destroyed before")


def on_entry(decoder: Decoder) -> Iterator[Step]:
    if decoder.is_library:
        return
    types, owner = decoder.program.types, _owner(decoder)
    for parameter in decoder.function.signature.parameters:
        size, variable = parameter.attributes.get("dereferenceable", 0), decoder.declared.get(f"{parameter.name}.addr")
        if size > 1 and variable and not decoder.declared.is_reference(f"{parameter.name}.addr"):
            source = decoder.read(ir.Local(parameter.type, parameter.name))
            yield partial(_demand_room, source, size, parameter.name)
    if not owner:
        return
    this, name = _this(decoder), types.node(owner).string("name").partition("<")[0]
    if decoder.program.name_of(decoder.function).partition("<")[0] == name:
        yield partial(_construct, this, owner)
    elif size := _destroyed_bytes(decoder):
        yield partial(_look_for_destruction, this, owner, size, decoder.write(_WAS_DESTROYED.name, I1))
    elif owner in types.cast_targets and (bases := frozenset(types.bases(owner))):
        yield partial(_demand_class, this, owner, bases, name)


def on_return(decoder: Decoder) -> Iterator[Step]:
    """What is destroyed holds no value."""
    if decoder.is_library:
        flag = next(filter(None, map(decoder.definitions.get, _DISCRIMINANTS)), None)
        if flag and isinstance(flag.element_type, StructType) and decoder.program.name_of(decoder.function) in _RESETS:
            index = flag.operands[-1]
            if isinstance(index, ir.Scalar) and (size := decoder.layout.offsets(flag.element_type)[index.bits]):
                yield partial(_blank, _this(decoder), size)
    elif size := _destroyed_bytes(decoder):
        yield partial(_destroy, _this(decoder), _owner(decoder), decoder.read(_WAS_DESTROYED))
        if size > 1:  # an empty base has one byte, which it shares
            yield partial(_blank, _this(decoder), size)


def _owner(decoder: Decoder) -> str:
    """The class of `this`, or "" if there is none."""
    this = decoder.declared.get("this.addr")
    return decoder.program.types.base(decoder.program.types.bare(this.node.fields["type"])) if this else ""


def _this(decoder: Decoder) -> int:
    parameters = decoder.function.signature.parameters
    this = next((parameter for parameter in parameters if parameter.name == "this"), parameters[0])
    return decoder.read(ir.Local(this.type, this.name))


def _destroyed_bytes(decoder: Decoder) -> int:
    """0 unless the function is a destructor's body."""
    function = decoder.function
    if not (function.name.endswith("D2Ev") and decoder.program.name_of(function)[0] == "~" and _owner(decoder)):
        return 0
    size: int = function.signature.parameters[0].attributes.get("dereferenceable", 0)
    return size


def _pointers(value: Value) -> Iterator[tuple[Term, Pointer]]:
    return ((when, pointer) for when, pointer in options(value) if type(pointer) is Pointer)


def _places(state: SourceState, this: Value) -> Iterator[tuple[Term, Pointer, int]]:
    for when, pointer in _pointers(this):
        offsets = access.candidate_offsets(pointer, 1) if state.contents(pointer.object) else range(0)
        if len(offsets) > access.MAX_PLACES:
            state.refuse(when, "the lifetimes of objects in a buffer of unlimited size are not modelled")
            continue
        for offset in offsets:
            yield t.and_(when, t.eq(term(pointer.offset, 64), t.const(offset, 64))), pointer, offset


def _demand_room(source: int, size: int, name: str, state: SourceState, registers: list[Value]) -> None:
    """For `this`, and for a parameter such as C's `int a[static 4]`."""
    for when, pointer in _pointers(registers[source]):
        target = pointer.object
        if (
            not (target.unsized or target.is_external)
            and (outside := access.outside(state, pointer, size)) is not FALSE
        ):
            message = f"`{name}` must point to {size} bytes, which fall outside {target.name}{target.size_text}"
            state.fail(t.and_(when, outside), message, detail=NO_SANITIZER)


def _demand_class(
    this: int, owner: str, bases: frozenset[str], name: str, state: SourceState, registers: list[Value]
) -> None:
    for when, pointer, offset in _places(state, registers[this]):
        found = pointer.object.declared.classes_at(offset) if pointer.object.declared else None
        if found and found & bases and owner not in found:
            message = f"a method of {name} is called on {pointer.object.name}, which is not one: a wrong downcast"
            state.fail(when, message, detail=NO_SANITIZER)


def _construct(this: int, owner: str, state: SourceState, registers: list[Value]) -> None:
    if any(held.destroyed for _, p in _pointers(registers[this]) if (held := state.contents(p.object))):
        for when, pointer, offset in _places(state, registers[this]):
            contents = state.writable(pointer.object)
            still = t.and_(t.not_(when), contents.destroyed.get((offset, owner), FALSE))
            contents.destroyed = {**contents.destroyed, (offset, owner): still}


def _look_for_destruction(
    this: int, owner: str, size: int, target: int, state: SourceState, registers: list[Value]
) -> None:
    """An object that has been written since was made again, by a trivial constructor."""
    found = []
    for when, pointer, offset in _places(state, registers[this]):
        contents = state.contents(pointer.object)
        if contents and (destroyed := contents.destroyed.get((offset, owner), FALSE)) is not FALSE:
            pieces = contents.pieces(offset, size) if size > 1 else ()
            found.append(t.and_(when, destroyed, *[_is_blank(value, length) for _, length, value in pieces]))
    registers[target] = number(t.or_(*found))


def _is_blank(value: Value, size: int) -> Term:
    ones = t.const(-1, 8 * size)
    parts = [(when, part.mask) for when, part in options(value) if type(part) is Partial]
    return t.or_(*[t.and_(when, t.eq(term(mask, 8 * size), ones)) for when, mask in parts])


def _destroy(this: int, owner: str, again: int, state: SourceState, registers: list[Value]) -> None:
    """Placement new may leave no trace, so a second destruction is not refuted, and the library's are not noted."""
    run = state.run
    reason = "an object is destroyed twice, unless placement new made it again"
    state.refuse(term(state.number(registers[again], 1), 1), reason)
    if len(run.frames) > 1 and not run.frames[-2].is_library and not run.frames[-2].function.name.endswith("D2Ev"):
        for when, pointer, offset in _places(state, registers[this]):
            contents = state.writable(pointer.object)
            now = t.or_(when, contents.destroyed.get((offset, owner), FALSE))
            contents.destroyed = {**contents.destroyed, (offset, owner): now}


def _blank(this: int, size: int, state: SourceState, registers: list[Value]) -> None:
    access.write_range(state, registers[this], size, Contents())
