"""Implements probe.h's callbacks: creates symbolic inputs and records outputs."""

from collections.abc import Iterator, Set
from dataclasses import replace
from math import prod

from laneproof.cxx.clang.program import Program
from laneproof.cxx.extract.globals import Globals, Variation
from laneproof.cxx.harness.footprint import InputFootprint
from laneproof.cxx.harness.inputs import FLOATS, Inputs, Targets
from laneproof.cxx.harness.layout import INTEGER, Holder, Part, PartKind, Region, Span, span_of
from laneproof.cxx.harness.plain_structs import spelling
from laneproof.execute.memory.values import Object, Pointer, Storage, Unknown, Value, choose, options
from laneproof.execute.source import access
from laneproof.execute.source.library import HookCall
from laneproof.execute.source.lifetimes import create
from laneproof.execute.source.sizes import Lengths
from laneproof.execute.source.statics import address_of
from laneproof.ir.debug_types import DebugTypes, Member
from laneproof.ir.types import ArrayType, IntType
from laneproof.smt import terms as t
from laneproof.smt.terms import Term
from laneproof.verify.inputs import (
    EACH,
    TARGET,
    VALID,
    Leaf,
    Path,
    element,
    path_text,
)
from laneproof.verify.problem import FailureKind

_WORD = 8
HEAP_ALIGNMENT = 16
_MAX_VIEW_LENGTH = 1 << 40
_MAX_STATIC_ELEMENTS = 1024
_WRITE_A_CHECK = "write a check_ function"


def _require_one(call: HookCall, path: Path, earlier: Term) -> None:
    call.fail(earlier, f"two values are both called {path_text(path)}; {_WRITE_A_CHECK}", conclusive=False)


class Watcher:
    """Each method whose name `probe.h` has, after `laneproof_`, is that function."""

    def __init__(
        self, program: Program, entry: str, state: Globals, inputs: Inputs, targets: Targets, sized: Set[str]
    ) -> None:
        """`sized` has the pointers whose size `--var` gives as an expression."""
        self._sized = {path for name in sized for path in ((name,), ("this", name))}
        self._program, self._globals, self.inputs, self._targets = program, state, inputs, targets
        self._domain = inputs.domain
        self._paths: list[Path] = [()]
        self._places: dict[Path, int] = {}
        self._given: dict[tuple[Path, int], Term] = {}
        self._made: dict[tuple[Path, str], Region] = {}
        self._deferred: set[Path] = set()
        self.sampled: set[Path] = set()
        """The lengths of the outputs that are shown at one position."""
        self.footprint = InputFootprint()
        self.regions: dict[Object, Region] = {}
        self.symbols: dict[Object, str] = {}
        """The user's globals."""
        self.varied: set[Object] = set()
        self.begun: list[Term] = []
        self.early: int | None = None
        """How many obligations may come from making the inputs."""
        self.ended: list[Term] = []
        self.outputs: dict[Path, Leaf] = {}
        for symbol in state.mentioned_from(entry):
            if isinstance(address := address_of(program, symbol), Pointer) and not address.object.is_external:
                target = address.object
                target.is_observed, self.symbols[target] = True, symbol
                self.regions[target] = Region(target, (target.name,), "", Holder.GLOBAL)

    def path_of(self, call: HookCall) -> Path:
        return self._paths[call.concrete(0)]

    def _place(self, path: Path) -> int:
        if path not in self._places:
            self._places[path] = len(self._paths)
            self._paths.append(path)
        return self._places[path]

    def locate(self, address: Value, size: int) -> tuple[Region, Span] | None:
        if isinstance(address, Pointer) and isinstance(address.offset, int) and address.object in self.regions:
            return self.regions[address.object], Span(address.offset, size)
        return None

    def share(self, path: Path, leaf: Leaf) -> Leaf:
        if (given := self._domain.given) is not None:
            leaf = replace(leaf, term=t.const(given.get(path_text(path), 0), leaf.term.sort))
        return self.inputs.leaves.setdefault(path, leaf)

    def on_device(self, call: HookCall) -> None:
        from laneproof.cxx.cuda.positions import RegisterInputs  # slow to import

        call.state.run.models[RegisterInputs] = RegisterInputs(lambda path, term: self.share(path, Leaf(term)).term)

    def field(self, call: HookCall) -> int:
        return self._place((*self.path_of(call), call.string(1)))

    def item(self, call: HookCall) -> int:
        path = self.path_of(call)
        is_each = isinstance(call.values[1], Term) and call.values[1] is self.inputs.positions.get(path)
        return self._place((*path, EACH if is_each else call.concrete(1)))

    def _variable(self, path: Path, sort: int) -> Term:
        if EACH in path:
            return element(path_text(path), sort, self.inputs.positions[path[: path.index(EACH)]])
        return t.var(path_text(path), sort)

    def input(self, call: HookCall) -> Term:
        """If the other version gave it another type, it is converted, as a caller's argument would be."""
        path, bits, signed, half = self.path_of(call), call.concrete(1), bool(call.concrete(2)), call.concrete(3)
        shared = self._give(call, half, self._domain.widened.get(path) or Leaf(self._variable(path, bits), signed))
        if bits > shared.term.sort and EACH in path:
            self.inputs.unplain.add(path[: path.index(EACH)])
        elif bits > shared.term.sort and not (shared.labels or shared.notation or path in self.inputs.flags):
            self.inputs.wider[path] = Leaf(t.var(f"{path_text(path)} in {bits} bits", bits), signed)
        mine = Leaf(shared.bits(bits) if bits else shared.is_set, signed)
        return t.extract(mine.bits(128), 64 * half, 64)

    def float_input(self, call: HookCall) -> Term:
        format = FLOATS[call.concrete(1), call.concrete(2)]
        return self._give(call, 0, Leaf(self._variable(self.path_of(call), format.bits), format=format)).term

    def _give(self, call: HookCall, half: int, leaf: Leaf) -> Leaf:
        path = self.path_of(call)
        earlier = self._given.get((path, half), t.FALSE)
        self._given[path, half] = t.or_(earlier, call.guard)
        _require_one(call, path, earlier)
        shared = self.share(path, leaf)
        reason = f"{path_text(path)} is {shared.type_text} and {leaf.type_text} in the two versions; choose with --var"
        call.fail(t.boolean(shared.format != leaf.format), reason, conclusive=False)
        return shared

    def length(self, call: HookCall) -> Term:
        """A view may be longer than the elements that are made, since an access beyond them is refused."""
        path, sizes = self.path_of(call), self._domain.sizes
        most, sizes.has_sequences = 1 if sizes.lengths is Lengths.SHORT else call.concrete(1), True
        if self._domain.is_wide and call.concrete(2):
            most = _MAX_VIEW_LENGTH
        return self.share(path, Leaf(t.var(path_text(path), 64, 0, most))).term

    def unset(self, call: HookCall) -> None:
        self.footprint.maybe_unset.update(p.object for _, p in options(call.values[0]) if isinstance(p, Pointer))

    def label(self, call: HookCall) -> None:
        self._label(self.path_of(call), call.concrete(1), call.string(2))

    def _label(self, path: Path, value: int, name: str) -> None:
        for leaf in filter(None, (self.outputs.get(path), self.inputs.leaves.get(path))):
            leaf.labels.setdefault(t.signed(value, 64) if leaf.signed else value, name)

    def enumeration(self, call: HookCall) -> None:
        path = self.path_of(call)
        for name, value in self.enumerators(call):
            if not call.concrete(1):
                self._label(path, value, name)
            elif path in self.inputs.leaves:
                self.inputs.flags[path] = self.inputs.flags.get(path, 0) | value

    def enumerators(self, call: HookCall) -> Iterator[tuple[str, int]]:
        """Those of the caller's first template argument."""
        types = self._program.types
        enumeration = types.node(self.template_argument(call))
        for enumerator in map(types.node, types.node(enumeration.fields.get("elements", "")).items):
            yield enumerator.string("name"), int(enumerator.fields["value"]) % 2**64

    def template_argument(self, call: HookCall) -> str:
        types = self._program.types
        first = types.node(self._program.describe(call.state.run.frames[-1].function).fields["templateParams"]).items[0]
        return types.bare(types.node(first).fields["type"])

    def listed(self, call: HookCall) -> None:
        """Each field that the debug information has, and the list lacks, is opaque."""
        path, types, record = self.path_of(call), self._program.types, self.template_argument(call)
        if types.tag(record) == "union_type":
            return
        bases = [member for member in types.members(record) if member.node.fields["tag"] == "DW_TAG_inheritance"]
        reason = f"{path_text(path)} has a base or a bit-field that cannot be listed; {_WRITE_A_CHECK}"
        unlisted = [f for f in _fields(types, record) if f.node.string("name") not in call.string(2).split()]
        if len(bases) > call.concrete(3) or not all(field.is_plain for field in unlisted):
            call.fail(t.TRUE, reason, conclusive=False)
        for field in unlisted:
            address, size = access.moved(call.state, call.values[1], field.offset), types.size(field.type)
            if call.concrete(4):
                self._require_unwritten(call, address, size)
            elif size:
                self._withhold(call, address, size, f"{path_text((*path, field.node.string('name')))} cannot be listed")

    def allocate(self, call: HookCall) -> Value:
        path, type_, holder = self.path_of(call), call.string(1), Holder(call.concrete(4))
        if (path, type_) not in self._made:
            target = self._earlier_object(path, type_) or self._new_object(call, path, holder)
            self.regions[target] = self._made[path, type_] = Region(target, path, type_, holder)
        return create(call.state, self._made[path, type_].object)

    def _earlier_object(self, path: Path, type_: str) -> Object | None:
        """An input may lie in one that is made after it, so a run keeps the objects that its targets name."""
        own = self._targets.get((path, type_))
        return own[0].object if own else None

    def _new_object(self, call: HookCall, path: Path, holder: Holder) -> Object:
        align, name = call.concrete(3), path_text(path)
        if holder not in (Holder.REFERENCE, Holder.POINTER, Holder.VIEW):
            align = max(align, HEAP_ALIGNMENT)
        target = Object(name, call.concrete(2), align, Storage.NEW)
        target.is_observed = True
        if holder is Holder.POINTER:
            field = next(step for step in reversed(path) if isinstance(step, str))
            kind = spelling(self._program.types, self.template_argument(call)) or "TYPE"
            target.unsized = f"how much {name} points to is not known; give its size, as in --var '{field}:{kind}[16]'"
        elif holder is Holder.VIEW and self._domain.is_wide:
            target.unsized = f"{name} may have more elements than are modelled"
        return target

    def target(self, call: HookCall) -> Value:
        """The first target is the input's own object. One that is missing from this run is taken to be that too."""
        own = call.values[0]
        assert isinstance(own, Pointer)
        region = self.regions[own.object]
        choices = self._targets.get(region.key, [])[1:]
        if not choices:
            return own
        path = (*region.path, TARGET)
        leaf = self.share(path, Leaf(t.var(path_text(path), 32)))
        numbers, cases = {label: number for number, label in leaf.labels.items()}, []
        for choice in choices:
            number = numbers.get(choice.label, len(leaf.labels) + 1)
            leaf.labels[number] = choice.label
            cases.append(
                (t.and_(t.eq(leaf.term, t.const(number, 32)), choice.exists), Pointer(choice.object, choice.offset))
            )
        return choose([*cases, (t.TRUE, own)], 64)

    def enter(self, call: HookCall) -> bool:
        path, kind = self.path_of(call), PartKind(call.concrete(4))
        if not (found := self.locate(call.values[2], call.concrete(3))):
            return True
        region, span = found
        is_link = kind in (PartKind.POINTER, PartKind.REFERENCE)
        if is_link and _leads_back(path):
            self._withhold(call, call.values[2], span.size, f"{path_text(path)} leads back to its own type")
            region.opaque.add(span)
            return False
        is_large_member = kind is PartKind.DATA and path[0] == "this" and len(path) == 2 and span.size > _WORD
        can_wait = region.holder is not Holder.COPY and (is_large_member or (is_link and len(path) > 1))
        if can_wait and path not in self._domain.touched:
            self._withhold(call, call.values[2], span.size, f"{path_text(path)} has no value")
            region.deferred[path] = span
            self._deferred.add(path)
            return False
        part = Part(path, call.string(1), span, kind)
        region.parts[part] = t.or_(region.parts.get(part, t.FALSE), call.guard)
        if kind is PartKind.REFERENCE:
            self.inputs.pointers.add(path)
        return True

    def _withhold(self, call: HookCall, address: Value, size: int, reason: str) -> None:
        """Bytes that may be copied, but that make the verdict `unknown` if they are used."""
        access.store(call.state, address, size, Unknown(f"{reason}; {_WRITE_A_CHECK}"))

    def was_made(self, call: HookCall) -> bool:
        return self.path_of(call) not in self._deferred

    def is_not_null(self, call: HookCall) -> Term:
        if (path := self.path_of(call)) in self._sized:
            return t.FALSE
        self.inputs.pointers.add(path)
        if path not in self._domain.nullable:
            return t.TRUE
        earlier = self._given.get(((*path, VALID), 0), t.FALSE)  # a pointer to a pointer
        self._given[(*path, VALID), 0] = t.or_(earlier, call.guard)
        _require_one(call, path, earlier)
        return self.share((*path, VALID), Leaf(t.var(path_text((*path, VALID)), t.BOOL))).term

    def varies(self, call: HookCall) -> bool:
        path, address = self.path_of(call), call.values[1]
        if not isinstance(address, Pointer) or address.object.is_external:
            return False
        target = address.object
        region = self.regions.setdefault(target, Region(target, path, "", Holder.GLOBAL))
        target.is_observed, region.path = True, path
        is_certain = call.concrete(2) or target not in self.symbols
        variation = Variation.CERTAIN if is_certain else self._globals.variation(self.symbols[target])
        is_open = self._domain.is_wide or path in self._domain.varied or self._domain.gives(path)
        if variation is Variation.CERTAIN or (variation is Variation.POSSIBLE and is_open):
            self.varied.add(target)
        return target in self.varied

    def opaque(self, call: HookCall) -> bool:
        path, address, size = self.path_of(call), call.values[1], call.concrete(2)
        self._withhold(call, address, size, f"{path_text(path)} has a type whose values cannot be made symbolic")
        if found := self.locate(address, size):
            found[0].opaque.add(found[1])
        return False

    def show_opaque(self, call: HookCall) -> None:
        self._require_unwritten(call, call.values[1], call.concrete(2))

    def follows(self, call: HookCall) -> bool:
        path, address = self.path_of(call), call.values[1]
        if call.concrete(2):
            self._require_unwritten(call, address, _WORD)
        if path in self._sized:
            return False
        if any(isinstance(value, Unknown) for _, value in options(access.load(call.state, address, _WORD))):
            return False
        call.fail(t.boolean(_leads_back(path)), f"{path_text(path)} leads back to its own type", conclusive=False)
        return True

    def _require_unwritten(self, call: HookCall, address: Value, size: int) -> None:
        """What cannot be compared must be an input, and still as it came."""
        reason = f"{path_text(self.path_of(call))} has a type whose values cannot be compared or listed"
        for when, pointer in options(address):
            found = self.locate(pointer, size)
            is_input = found is not None and self.path_of(call)[0] not in ("result", "returned")
            changed = t.or_(*self._writes_to(*found)) if found and is_input else t.TRUE
            call.fail(t.and_(when, changed), reason, conclusive=False)

    def _writes_to(self, region: Region, span: Span) -> Iterator[Term]:
        """Less those to a number that shares these bytes, which is compared by itself."""
        numbers = [part.span for part in region.parts if part.type == INTEGER and span.overlaps(part.span)]
        for written, when in self.footprint.writes.get(region.object, {}).items():
            if written.overlaps(span) and not any(number.contains(written) for number in numbers):
                yield when

    def output(self, call: HookCall) -> None:
        bits, whole = call.concrete(1), t.concat(call.term(4), call.term(3))
        term = t.extract(whole, 0, bits) if bits else t.ne(call.term(3), t.const(0, 64))
        self._show(call, Leaf(term, bool(call.concrete(2))))

    def float_output(self, call: HookCall) -> None:
        format = FLOATS[call.concrete(1), call.concrete(2)]
        self._show(call, Leaf(t.extract(call.term(3), 0, format.bits), format=format))

    def _show(self, call: HookCall, leaf: Leaf) -> None:
        path, term, guard = self.path_of(call), leaf.term, call.guard
        if earlier := self.outputs.get(path):  # from paths that were not merged
            _require_one(call, path, earlier.guard)
            term, guard = t.ite(guard, term, earlier.term), t.or_(guard, earlier.guard)
        leaf = replace(leaf, position=self.inputs.positions.get(path[:-1])) if path in self.sampled else leaf
        self.outputs[path] = replace(leaf, term=term, guard=guard, labels=earlier.labels if earlier else {})

    def postcondition_fails(self, call: HookCall) -> None:
        call.fail(t.TRUE, call.string(0), kind=FailureKind.POSTCONDITION)

    def begin(self, call: HookCall) -> None:
        self.begun.append(call.guard)
        self.early = len(call.state.run.obligations)
        if self._domain.is_wide:
            for target, symbol in self.symbols.items():
                if self._globals.variation(symbol) is not Variation.NONE and not self.regions[target].parts:
                    self._havoc(call, target, symbol)

    def _havoc(self, call: HookCall, target: Object, symbol: str) -> None:
        """Any value for a variable that the harness cannot name, such as a function's static, if it holds integers."""
        program, counts = self._program, list[int]()
        type_, described = program.module.globals[symbol].definition.type, program.variable(symbol)
        while isinstance(type_, ArrayType):
            counts.append(type_.count)
            type_ = type_.element
        element = program.bare_type(described.fields.get("type", ""))
        while element.fields.get("tag") == "DW_TAG_array_type":
            element = program.bare_type(element.fields["baseType"])
        is_plain = element.kind == "DIBasicType" and not program.is_const(described)
        is_guarded = f"_ZGV{symbol[2:]}" in program.module.globals  # the first call would initialise it again
        if not (isinstance(type_, IntType) and is_plain) or is_guarded or prod(counts) > _MAX_STATIC_ELEMENTS:
            return
        encoding, size = element.fields.get("encoding", ""), program.module.layout.alloc_size(type_)
        namesakes = [other for other in self.symbols if other.name == target.name]
        name = (f"static {target.name}" + (f" ({namesakes.index(target) + 1})" if namesakes[1:] else ""),)
        for index in range(prod(counts)):
            path: Path = (*name, index) if counts else name
            variable = t.var(path_text(path), t.BOOL if "boolean" in encoding else 8 * size)
            leaf = self.share(path, Leaf(variable, "_signed" in encoding))
            call.state.writable(target).write(index * size, size, leaf.bits(8 * size))
        self.varied.add(target)

    def returned(self, call: HookCall) -> None:
        """To show an input that was freed would be undefined, which would leave the other version free."""
        for target, region in self.regions.items():
            if (
                region.holder is not Holder.OWNER
                and (freed := self.footprint.writes.get(target, {}).get(span_of(0, target.size))) is not None
            ):
                contents = call.state.contents(target)
                when = t.and_(freed, t.not_(contents.alive)) if contents else freed
                call.fail(when, f"{path_text(region.path)} is freed, which is not compared", conclusive=False)

    def outlives(self, call: HookCall) -> None:
        """The result, and what the caller can see of the inputs, must not lead to a variable that has ended."""
        results = [pointer.object for _, pointer in options(call.values[0]) if isinstance(pointer, Pointer)]
        seen = [region.object for region in self.regions.values() if region.holder is not Holder.COPY]
        held = [value for each in map(call.state.contents, results + seen) if each for _, value in each.cells.values()]
        for when, pointer in (option for value in (call.values[0], *held) for option in options(value)):
            if isinstance(pointer, Pointer) and pointer.object.storage is Storage.STACK:
                contents = call.state.contents(pointer.object)
                ended = t.and_(when, t.not_(contents.alive)) if contents else when
                call.fail(ended, f"the address of {pointer.object.name} outlives it", conclusive=False)

    def end(self, call: HookCall) -> None:
        self.ended.append(call.guard)


def _fields(types: DebugTypes, record: str, start: int = 0) -> Iterator[Member]:
    """A class's own, with those of its anonymous structs and unions."""
    for member in types.members(record):
        is_field = member.node.fields["tag"] == "DW_TAG_member" and "Artificial" not in member.node.fields.get(
            "flags", ""
        )
        if is_field and member.node.string("name"):
            yield member._replace(offset=start + member.offset)
        elif is_field:
            yield from _fields(types, member.type, start + member.offset)


def _leads_back(path: Path) -> bool:
    fields = [step for step in path[1:] if isinstance(step, str)]
    return bool(fields) and fields.count(fields[-1]) > 1
