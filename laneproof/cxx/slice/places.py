"""Names and places in a slice: locals, constants, members and elements, and what is stored in them."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from tree_sitter import Node

from laneproof.cxx.slice import expressions as x
from laneproof.cxx.slice import library
from laneproof.cxx.slice.expressions import CType, Expr, guessed, identity
from laneproof.cxx.slice.frame import THIS, SliceFrame, Walker, as_object, property_of
from laneproof.cxx.slice.macros import Macros
from laneproof.cxx.slice.slices import CallSite, LocalVariable
from laneproof.cxx.slice.state import AT_ENTRY, CALLS, GETTERS, MEMORY, changed_cells
from laneproof.cxx.slice.typenames import namesake, unrelated
from laneproof.cxx.syntax.declarations import IndexEntry
from laneproof.cxx.syntax.trees import (
    field_of,
    name_parts,
    one_line,
    operator_of,
    parse_expression,
    parts_of,
    text_of,
    unwrapped,
)
from laneproof.support.results import Narrowing, NarrowingKind

_ELEMENTS = "[]"


@dataclass
class Places:
    walker: Walker
    frame: SliceFrame
    macros: Macros

    def identifier(self, node: Node) -> Expr:
        parts = name_parts(node)
        if variable := self.frame.local(node):
            return self._read(variable, node)
        if len(parts) == 1 and (expansion := self.macros.expression(parts[0], None, node)):
            return self.walker.expand(parts[0], expansion, node)
        if not self.frame.caller and (compiled := self.frame.setting.types.enumerator("".join(text_of(node).split()))):
            return compiled
        declared = self.frame.index.lookup(parts, self.frame.scope) if node.type != "template_function" else []
        declared = [d for d in declared if d.kind in ("variable", "constant", "enumerator")]
        if (value := self.constant(declared, node)) is not None:
            return value
        if not declared and (limit := parse_expression(library.LIMITS.get(parts[-1], ""))):
            return self.walker.expand(parts[-1], limit, node)
        if len(parts) == 1 and self.macros.allow_for_unexpanded(parts[0], node):
            return x.doubted(self._global(parts, declared, node), self.frame.fresh(parts[0]))
        if node.type == "identifier" and self.macros.may_be_unseen(parts[0]):
            value = self.macros.as_one_value(parts[0], self._global(parts, declared, node), node)
            if parts[0].isupper():
                self.macros.allow_for_unseen(parts[0])
            return value
        return self._global(parts, declared, node)

    def _global(self, parts: Sequence[str], declared: Sequence[IndexEntry], node: Node) -> Expr:
        """Or a member of this object."""
        self.frame.found.outside |= not declared
        member = len(parts) == 1 and (not declared or self.frame.index.is_class(declared[0].owner))
        label = parts[-1] if len(parts) == 1 else "".join(text_of(node).split())
        return self._place(self.frame.this if member else THIS, label, self.declared_type(declared), node)

    def _read(self, variable: LocalVariable, node: Node) -> Expr:
        value = self.frame.state.cells[variable]
        self.frame.setting.reads.append(variable)
        if variable.type.name == "volatile":
            return self.frame.name(self.frame.fresh(variable.name, variable.type), node)
        if not self.frame.anchor:
            self.frame.found.locals.add(variable.name)
            if self.frame.recording:
                for site in self.frame.open_sites:
                    site.reads.append(value)
        return value

    def constant(self, declared: Sequence[IndexEntry], node: Node) -> Expr | None:
        """The value that all of these declarations give, if they agree."""
        valued = [d for d in declared if d.kind in ("constant", "enumerator")]
        if len({(d.type, d.value, d.scope) for d in valued}) != 1 or len({d.scope for d in declared}) != 1:
            return None
        only = valued[0]
        kind = self.frame.setting.types.named(only.type, only.scope)
        automatic = "auto" in only.type.split()
        text = parse_expression(only.value.strip("{}"))
        if not text or not (kind.bits or automatic) or not self.frame.may_expand(only.name):
            return None
        child = self.walker.child(f"{only.scope}::{only.type}" if only.kind == "enumerator" else only.scope, THIS, node)
        child.frame.recording = False
        value = child.expand(only.name, text, node)
        if self.frame.setting.likely(value).inputs or not value.type.bits:
            return None
        if only.kind == "enumerator":
            return self._enumerator(only, kind, value)
        if automatic:
            return value
        return None if kind.guessed else x.cast(value, kind)

    def _enumerator(self, declared: IndexEntry, kind: CType, value: Expr) -> Expr | None:
        if kind.guessed and "open" not in declared.traits:
            return None
        promoted = x.common(kind, value.type) if kind.bits == 32 else kind
        value = x.make("cast", replace(promoted.plain, name=kind.name), (value,))
        if "guessed" not in declared.traits:
            return value
        narrowing = Narrowing(NarrowingKind.GUESSED_TYPE, f"the enum of `{declared.name}` promotes to {promoted}")
        return x.presumed(narrowing, value, x.unknown(("enumerator", declared.scope, declared.name), guessed(promoted)))

    def declared_type(self, declared: Sequence[IndexEntry]) -> CType:
        kinds = []
        for d in declared:
            kind = self.frame.setting.types.named(d.type, d.scope) if "auto" not in d.type.split() else x.GUESS
            if d.kind == "variable" and d.value and kind.bits > 1:  # a bit-field
                width = int(d.value) if d.value.isdigit() else 0
                kind = replace(x.INT if 0 < width < 32 else kind, used_bits=width, guessed=kind.signed or not width)
            kinds.append(unrelated(kind))
        if len(set(kinds)) == 1:
            return kinds[0]
        numbers = [kind for kind in kinds if kind.bits]
        if numbers:
            return namesake(max(numbers, key=numbers.count))
        return x.OBJECT if kinds else x.GUESS

    # Members and elements

    def receiver(self, access: Node) -> Expr:
        """The object before a `.`, `->` or `[`. A copy does not follow what it was copied from."""
        node = field_of(access, "argument")
        value, variable = as_object(self.walker.value(node)), self.frame.local(node)
        copied = variable and (variable.assigned or (variable.copy and variable.origin))
        if variable and copied and operator_of(access) != "->" and not value.type.pointer:
            return x.doubted(value, ("copy", variable.name))
        return value

    def members(self, receiver: Expr, name: str) -> tuple[list[IndexEntry], bool]:
        """The declarations of a member, and whether the receiver's class is known to be theirs."""
        owner = receiver.type.name if receiver is not THIS else self.frame.scope.rpartition("::")[2]
        if found := self.frame.index.members(owner, name) if owner else []:
            return found, True
        self.frame.found.outside |= not owner or not self.frame.index.is_class(owner)
        return [d for d in self.frame.index.named(name) if self.frame.index.is_class(d.owner)], False

    def member(self, node: Node) -> Expr:
        name, owner = text_of(field_of(node, "field")), text_of(field_of(node, "argument"))
        built_in = self.frame.index.is_cuda and owner in library.CUDA_INDICES and not self.frame.variable(owner)
        if built_in and name in ("x", "y", "z"):
            self.frame.found.outside = True
            return self.frame.name(x.unknown((owner, name), x.UNSIGNED), node)
        receiver = self.receiver(node)
        declared, certain = self.members(receiver, name)
        declared = [d for d in declared if d.kind in ("variable", "constant")]
        if certain and (value := self.constant(declared, node)) is not None:
            return value
        kind = self.declared_type(declared)
        return self._place(receiver, name, kind if certain else namesake(kind), node)

    def element(self, node: Node) -> Expr:
        frame = self.frame
        base_node = field_of(node, "argument")
        base, base_text = self.receiver(node), one_line(base_node)

        def position(index_node: Node) -> Expr:
            index = self.walker.value(index_node)
            if index.type.bits and (bound := self.size_of(base, base_node)):
                frame.require("index", index, node, bound)
            return index

        indices = [
            self.walker.site("index", base_text, part, partial(position, part))
            for part in parts_of(node.child_by_field_name("indices"))
        ]
        if frame.recording and not frame.anchor:
            use = CallSite(
                base_text, indices, [one_line(node)], [], frame.state.guard, frame.lines(node), [*frame.loops]
            )
            frame.found.indexings.append(use)
        place = self._place(base, _ELEMENTS, base.type.element or x.GUESS, node, *indices)
        frame.overloaded("[]", base)
        return place

    def observed(self, value: Expr, *operands: Expr) -> Expr:
        """What is computed from objects, whose contents are memory. A pointer's own value is not."""
        if all(operand.type.bits or operand.type.pointer for operand in operands):
            return value
        return x.doubted(value, ("observed", value.type), *self._memory(""))

    def pointee(self, node: Node) -> Expr:
        pointer = as_object(self.walker.value(field_of(node, "argument")))
        kind = pointer.type.element or x.GUESS
        return self._place(pointer, _ELEMENTS, kind, node, x.constant(0)) if kind.bits or kind.pointer else pointer

    def size_of(self, container: Expr, node: Node) -> Expr | None:
        """An array's length, or what `size()` gives for a sequence."""
        if container.type.length and (length := parse_expression(container.type.length)):
            with self.frame.rehearsal(), self.frame.anchored(node):
                size = self.walker.value(length)
            return x.cast(size, x.U64) if size.type.bits else None
        if (container.type.element and not container.type.name) or container.type.pointer:
            return None
        known = self.frame.types.is_sequence(container.type.name)
        if container.type.name and not known:
            return None
        text = self.frame.text(node)
        kind = x.U64 if known else self.frame.types.given.get(f"{text}.size()", guessed(x.U64))
        return x.cast(self.frame.name(self.query(container, "size", [], kind, text), node, f"{text}.size()"), x.U64)

    def sized(self, container: Expr, name: str, length: Node) -> None:
        """`vector<T> v(n)` has `n` items until something resizes it."""
        if not self.frame.types.is_sequence(container.type.name):
            return
        with self.frame.rehearsal():
            value = self.walker.value(length)
        if value.type.is_integer:
            size = self.frame.setting.likely(self.query(container, "size", [], x.U64, name))
            self.frame.setting.stored[size] = x.cast(value, x.U64)

    def query(self, receiver: Expr, name: str, arguments: Sequence[Expr], kind: CType, receiver_text: str) -> Expr:
        """A call that is taken as pure: a function of its arguments and of memory."""
        state = self._memory(name, ("resized", receiver_text))
        value = x.unknown(("call", name), kind, *map(identity, [receiver, *arguments]), *state)
        if name == "size" and (length := self.frame.setting.stored.get(self.frame.setting.likely(value))):
            return x.maybe(length, value)
        return value

    def _memory(self, name: str, *cells: Hashable) -> list[Expr]:
        """What a member or a call of this name depends on, beside its operands."""
        self.frame.setting.reads.append(MEMORY)
        cells = (("field", property_of(name)), *cells, MEMORY, CALLS, GETTERS)
        return [self.frame.state.cells.get(cell, AT_ENTRY) for cell in cells]

    def _place(self, owner: Expr, name: str, kind: CType, node: Node, *indices: Expr) -> Expr:
        kind = self.frame.typed(kind, name, node)
        if kind.name == "volatile":
            return self.frame.name(self.frame.fresh(name, kind), node)
        width = [x.maybe(AT_ENTRY, x.unknown(kind.bits))] if indices else []  # a cast pointer counts in other steps
        place = x.unknown(("place", name), kind, *map(identity, [owner, *indices]), *width, *self._memory(name))
        self.frame.name(place, node)
        stored = self.frame.setting.stored
        if place not in stored and (before := stored.get(self.frame.setting.likely(place))):
            return x.maybe(before, place)
        return stored.get(place, place)

    def store(self, target: Node, value: Expr) -> None:
        frame = self.frame
        target = unwrapped(target)
        if variable := frame.local(target):
            frame.write(variable, value)
            variable.assigned = True
            if variable in frame.escaped or not variable.copy:
                frame.doubt_memory(MEMORY, target, but=variable)
            frame.store_through(variable)
            return
        if target.type == "identifier":
            self.macros.allow_for_unseen(text_of(target))
        for variable in frame.designated(target, is_assigned=True):
            frame.forget(variable, "assigned", target, surely=True)
        name = _ELEMENTS
        if target.type not in ("subscript_expression", "pointer_expression"):
            named = target.child_by_field_name("field") or target.child_by_field_name("function") or target
            name = name_parts(named)[-1]
        token = frame.fresh(("store", name))
        frame.write(("field", property_of(name)), token)
        frame.write(MEMORY, token, surely=False)
        frame.forget_escaped(target)
        with frame.rehearsal() as written:
            place = self.walker.value(target)
        moved = bool(changed_cells(written))
        exact = place.type.plain == value.type.plain and not (place.type.guessed or place.type.used_bits)
        base = one_line(field_of(target, "argument")) + "["
        if place.op == "input" and exact and not moved and one_line(target).count(base) < 2:  # `a[a[0]]` moves too
            frame.setting.stored[place] = frame.setting.stored[frame.setting.likely(place)] = value
