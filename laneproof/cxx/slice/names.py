"""The slicer's layer for names and places: locals, constants, macros, members and elements."""

import re
from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import partial

from tree_sitter import Node

from laneproof.cxx.slice import expressions as x
from laneproof.cxx.slice import library
from laneproof.cxx.slice.context import THIS, Context, as_object, property_of
from laneproof.cxx.slice.expressions import Expr, Type, guessed, identity
from laneproof.cxx.slice.slices import Call, Variable
from laneproof.cxx.slice.state import AT_ENTRY, CALLS, GETTERS, MEMORY
from laneproof.cxx.slice.typenames import namesake, unrelated
from laneproof.cxx.syntax.declarations import Declaration
from laneproof.cxx.syntax.lexical import words
from laneproof.cxx.syntax.trees import (
    field_of,
    name_parts,
    one_line,
    operator_of,
    parse_expression,
    parts_of,
    target_of,
    text_of,
    unwrapped,
)
from laneproof.support.results import Narrowing, NarrowingKind

_DEEPEST_EXPANSION = 24
_LOOSE = ("binary_expression", "conditional_expression", "assignment_expression", "comma_expression")
_TIGHT = [f"{kind}_expression" for kind in ("binary", "conditional", "unary", "cast", "field", "pointer", "subscript")]
_ELEMENTS = "[]"


class Names(Context):
    def identifier(self, node: Node) -> Expr:
        parts = name_parts(node)
        if variable := self.local(node):
            return self._read(variable, node)
        if len(parts) == 1 and (expansion := self.macro_expression(parts[0], None, node)):
            return self.expand(parts[0], expansion, node)
        declared = self.index.lookup(parts, self.scope) if node.type != "template_function" else []
        declared = [d for d in declared if d.kind in ("variable", "constant", "enumerator")]
        if (value := self.constant(declared, node)) is not None:
            return value
        if not declared and (limit := parse_expression(library.LIMITS.get(parts[-1], ""))):
            return self.expand(parts[-1], limit, node)
        if len(parts) == 1 and self.allow_for_macro(parts[0], node):
            return x.doubted(self._global(parts, declared, node), self.fresh(parts[0]))
        return self._global(parts, declared, node)

    def _global(self, parts: Sequence[str], declared: Sequence[Declaration], node: Node) -> Expr:
        """Or a member of this object."""
        self.found.outside |= not declared
        member = len(parts) == 1 and (not declared or self.index.is_class(declared[0].owner))
        label = parts[-1] if len(parts) == 1 else "".join(text_of(node).split())
        return self._place(self.this if member else THIS, label, self.declared_type(declared), node)

    def local(self, node: Node) -> Variable | None:
        node = unwrapped(node)
        variable = self.variable(text_of(node)) if node.type == "identifier" else None
        return variable if variable in self.state.cells else None

    def designated(self, node: Node) -> list[Variable]:
        """The locals that a reference to this expression may be bound to."""
        node, parts = unwrapped(node), []
        match node.type:
            case "identifier":
                return [*filter(None, [self.local(node)])]
            case "conditional_expression" | "comma_expression":
                parts = parts_of(node)[1:]
            case "assignment_expression" | "update_expression" if node.children[-1].type not in ("++", "--"):
                parts = [target_of(node)]
            case "cast_expression" if "&" in text_of(field_of(node, "type")):
                parts = [field_of(node, "value")]
            case "call_expression" if re.fullmatch(r"\w+_cast\s*<.*&\s*>", text_of(field_of(node, "function"))):
                parts = parts_of(node.child_by_field_name("arguments"))
        return [variable for part in parts for variable in self.designated(part)]

    def _read(self, variable: Variable, node: Node) -> Expr:
        value = self.state.cells[variable]
        self.setting.reads.append(variable)
        if variable.type.name == "volatile":
            return self.name(self.fresh(variable.name, variable.type), node)
        if not self.anchor:
            self.found.variables[node.id] = variable
            for site in self.open_sites if self.recording else ():
                site.reads.append(value)
        return value

    def constant(self, declared: Sequence[Declaration], node: Node) -> Expr | None:
        """The value that all of these declarations give, if they agree."""
        valued = [d for d in declared if d.kind in ("constant", "enumerator")]
        if len({(d.type, d.value, d.scope) for d in valued}) != 1 or len({d.scope for d in declared}) != 1:
            return None
        only = valued[0]
        kind = self.setting.types.named(only.type, only.scope)
        automatic = "auto" in only.type.split()
        text = parse_expression(only.value.strip("{}"))
        if not text or not (kind.bits or automatic) or not self.may_expand(only.name):
            return None
        child = self.child(f"{only.scope}::{only.type}" if only.kind == "enumerator" else only.scope, THIS, node)
        child.recording = False
        value = child.expand(only.name, text, node)
        if self.setting.likely(value).inputs or not value.type.bits:
            return None
        if only.kind == "enumerator":
            return self._enumerator(only, kind, value)
        return value if automatic else None if kind.guessed else x.cast(value, kind)

    def _enumerator(self, declared: Declaration, kind: Type, value: Expr) -> Expr | None:
        if kind.guessed and "open" not in declared.traits:
            return None
        promoted = x.common(kind, value.type) if kind.bits == 32 else kind
        value = x.make("cast", replace(promoted.plain, name=kind.name), (value,))
        if "guessed" not in declared.traits:
            return value
        narrowing = Narrowing(NarrowingKind.GUESSED_TYPE, f"the enum of `{declared.name}` promotes to {promoted}")
        return x.presumed(narrowing, value, x.unknown(("enumerator", declared.scope, declared.name), guessed(promoted)))

    def declared_type(self, declared: Sequence[Declaration]) -> Type:
        kinds = []
        for d in declared:
            kind = self.setting.types.named(d.type, d.scope) if "auto" not in d.type.split() else x.GUESS
            if d.kind == "variable" and d.value and kind.bits > 1:  # a bit-field
                width = int(d.value) if d.value.isdigit() else 0
                kind = replace(x.INT if 0 < width < 32 else kind, used_bits=width, guessed=kind.signed or not width)
            kinds.append(unrelated(kind))
        if len(set(kinds)) == 1:
            return kinds[0]
        numbers = [kind for kind in kinds if kind.bits]
        return namesake(max(numbers, key=numbers.count)) if numbers else x.OBJECT if kinds else x.GUESS

    # Macros

    def may_expand(self, name: str) -> bool:
        return name not in self.expanding and len(self.expanding) < _DEEPEST_EXPANSION

    def macro_text(self, name: str, arguments: Sequence[str] | None) -> str | None:
        """The replacement, if the macro has one definition in view."""
        macros = [d for d in self.index.named(name) if d.kind == "macro"]
        if len({(d.value, str(d.parameters)) for d in macros}) != 1 or not self.may_expand(name):
            return None
        parameters = macros[0].parameters
        if parameters is None or arguments is None:
            return macros[0].value if parameters is None and arguments is None else None
        if len(parameters) != len(arguments) or re.search(r"#|__VA_ARGS__", macros[0].value):
            return None
        given = {parameter[1]: argument for parameter, argument in zip(parameters, arguments, strict=True)}
        return re.sub(r'"(?:\\.|[^"\\])*"|\w+', lambda word: given.get(word[0], word[0]), macros[0].value)

    def macro_expression(self, name: str, arguments: Sequence[str] | None, use: Node) -> Node | None:
        """Not one that lacks the brackets to keep its meaning beside an operator: that stays an input."""
        if use.parent and use.parent.type in _TIGHT and self._is_loose(name, arguments):
            self.found.provable = False
            return None
        text = self.macro_text(name, arguments)
        return parse_expression(text) if text else None

    def _is_loose(self, name: str, arguments: Sequence[str] | None, depth: int = 6) -> bool:
        """By any of its definitions, or by a macro that one of them stands for."""
        only = self.macro_text(name, arguments)
        texts = [only] if only else [d.value for d in self.index.named(name) if d.kind == "macro"]
        for node in filter(None, map(parse_expression, texts if depth else ())):
            inner, listed = text_of(node.child_by_field_name("function") or node), node.child_by_field_name("arguments")
            passed = [*map(one_line, parts_of(listed))] if listed else None
            if node.type in _LOOSE or (inner != name and self._is_loose(inner, passed, depth - 1)):
                return True
        return False

    def allow_for_macro(self, name: str, use: Node) -> bool:
        """Doubts what a macro in view may change, when it is not expanded. True if its value may vary."""
        named, pastes, pending = set[str](), False, [name]
        while pending:
            for macro in (d for d in self.index.named(pending.pop()) if d.kind == "macro"):
                new = words(macro.value) - {parameter[1] for parameter in macro.parameters or []} - named
                named, pastes = named | new, pastes or "##" in macro.value
                pending += new
        self.found.provable &= named.isdisjoint(("break", "continue", "goto"))
        self.hidden_exits += not named.isdisjoint(("return", "throw"))
        reached = [variable for variable in self.visible() if pastes or variable.name in named]
        for variable in reached:
            self.forget(variable, name, use, surely=False)
        steady = ("macro", "constant", "enumerator")
        varies = any({d.kind for d in self.index.named(word)}.isdisjoint(steady) for word in named)
        if varies:
            self.doubt_memory(CALLS, use)
        return varies or bool(reached)

    def allow_for_unseen_macro(self, name: str) -> None:
        """A statement in capitals that nothing in view declares is probably a macro, which may do anything."""
        if not name.isupper() or self.index.named(name) or self.variable(name):
            return
        self.hidden_exits += 1
        narrowing = Narrowing(NarrowingKind.STAND_IN, f"`{name}` is no macro that assigns to a local or jumps")
        for variable in self.visible():
            if not variable.fixed:
                self.presume_unchanged(narrowing, variable, self.fresh((variable.name, name), variable.type))

    def visible(self) -> list[Variable]:
        return [variable for scope in self.scopes for variable in scope.values() if variable in self.state.cells]

    def expand(self, name: str, expansion: Node, use: Node) -> Expr:
        self.expanding.append(name)
        with self.anchored(use):
            value = self.value(expansion)
        self.expanding.pop()
        return value

    # Members and elements

    def receiver(self, access: Node) -> Expr:
        """The object before a `.`, `->` or `[`. A copy does not follow what it was copied from."""
        node = field_of(access, "argument")
        value, variable = as_object(self.value(node)), self.local(node)
        copied = variable and (variable.assigned or (variable.copy and variable.origin))
        if variable and copied and operator_of(access) != "->" and not value.type.pointer:
            return x.doubted(value, ("copy", variable.name))
        return value

    def members(self, receiver: Expr, name: str) -> tuple[list[Declaration], bool]:
        """The declarations of a member, and whether the receiver's class is known to be theirs."""
        owner = receiver.type.name if receiver is not THIS else self.scope.rpartition("::")[2]
        if found := self.index.members(owner, name) if owner else []:
            return found, True
        self.found.outside |= not owner or not self.index.is_class(owner)
        return [d for d in self.index.named(name) if self.index.is_class(d.owner)], False

    def member(self, node: Node) -> Expr:
        name, owner = text_of(field_of(node, "field")), text_of(field_of(node, "argument"))
        built_in = self.index.is_cuda and owner in library.CUDA_INDICES and not self.variable(owner)
        if built_in and name in ("x", "y", "z"):
            self.found.outside = True
            return self.name(x.unknown((owner, name), x.UNSIGNED), node)
        receiver = self.receiver(node)
        declared, certain = self.members(receiver, name)
        declared = [d for d in declared if d.kind in ("variable", "constant")]
        if certain and (value := self.constant(declared, node)) is not None:
            return value
        kind = self.declared_type(declared)
        return self._place(receiver, name, kind if certain else namesake(kind), node)

    def element(self, node: Node) -> Expr:
        base_node = field_of(node, "argument")
        base, base_text = self.receiver(node), one_line(base_node)

        def position(index_node: Node) -> Expr:
            index = self.value(index_node)
            if index.type.bits and (bound := self.size_of(base, base_node)):
                self.duty("index", index, node, bound)
            return index

        indices = [
            self.site("index", base_text, part, partial(position, part), base_text)
            for part in parts_of(node.child_by_field_name("indices"))
        ]
        if self.recording and not self.anchor:
            use = Call(base_text, indices, [one_line(node)], [], self.state.guard, self.lines(node), [*self.loops])
            self.found.indexings.append(use)
        place = self._place(base, _ELEMENTS, base.type.element or x.GUESS, node, *indices)
        self.overloaded("[]", base)
        return place

    def overloaded(self, op: str, *operands: Expr) -> None:
        """An operator on an object of a class, or on what may be one, is a call."""
        if any(self.is_class(operand.type) or operand.type == x.OBJECT for operand in operands):
            self.presume_pure(f"operator{op}")

    def is_class(self, kind: Type) -> bool:
        """Other than the library's, whose operators, constructors and destructors touch only the object."""
        if kind.bits or kind.pointer or kind.name in ("", "lambda", "volatile") or self.types.is_sequence(kind.name):
            return False
        return self.index.is_class(kind.name) or not library.NOT_NUMBERS.fullmatch(kind.name)

    def observed(self, value: Expr, *operands: Expr) -> Expr:
        """What is computed from objects, whose contents are memory. A pointer's own value is not."""
        if all(operand.type.bits or operand.type.pointer for operand in operands):
            return value
        return x.doubted(value, ("observed", value.type), *self._memory(""))

    def pointee(self, node: Node) -> Expr:
        pointer = as_object(self.value(field_of(node, "argument")))
        kind = pointer.type.element or x.GUESS
        return self._place(pointer, _ELEMENTS, kind, node, x.constant(0)) if kind.bits or kind.pointer else pointer

    def size_of(self, container: Expr, node: Node) -> Expr | None:
        """An array's length, or what `size()` gives for a sequence."""
        if container.type.length and (length := parse_expression(container.type.length)):
            with self.rehearsal(), self.anchored(node):
                size = self.value(length)
            return x.cast(size, x.U64) if size.type.bits else None
        if (container.type.element and not container.type.name) or container.type.pointer:
            return None
        known = self.types.is_sequence(container.type.name)
        if container.type.name and not known:
            return None
        text = self.text(node)
        kind = x.U64 if known else self.types.given.get(f"{text}.size()", guessed(x.U64))
        return x.cast(self.name(self.query(container, "size", [], kind, text), node, f"{text}.size()"), x.U64)

    def sized(self, container: Expr, name: str, length: Node) -> None:
        """`vector<T> v(n)` has `n` items until something resizes it."""
        if not self.types.is_sequence(container.type.name):
            return
        with self.rehearsal():
            value = self.value(length)
        if value.type.is_integer:
            size = self.setting.likely(self.query(container, "size", [], x.U64, name))
            self.setting.stored[size] = x.cast(value, x.U64)

    def query(self, receiver: Expr, name: str, arguments: Sequence[Expr], kind: Type, receiver_text: str) -> Expr:
        """A call that is taken as pure: a function of its arguments and of memory."""
        state = self._memory(name, ("resized", receiver_text))
        value = x.unknown(("call", name), kind, *map(identity, [receiver, *arguments]), *state)
        if name == "size" and (length := self.setting.stored.get(self.setting.likely(value))):
            return x.maybe(length, value)
        return value

    def _memory(self, name: str, *cells: Hashable) -> list[Expr]:
        """What a member or a call of this name depends on, beside its operands."""
        self.setting.reads.append(MEMORY)
        cells = (("field", property_of(name)), *cells, MEMORY, CALLS, GETTERS)
        return [self.state.cells.get(cell, AT_ENTRY) for cell in cells]

    def _place(self, owner: Expr, name: str, kind: Type, node: Node, *indices: Expr) -> Expr:
        kind = self.typed(kind, name, node)
        if kind.name == "volatile":
            return self.name(self.fresh(name, kind), node)
        width = [x.maybe(AT_ENTRY, x.unknown(kind.bits))] if indices else []  # a cast pointer counts in other steps
        place = x.unknown(("place", name), kind, *map(identity, [owner, *indices]), *width, *self._memory(name))
        self.name(place, node)
        stored = self.setting.stored
        if place not in stored and (before := stored.get(self.setting.likely(place))):
            return x.maybe(before, place)
        return stored.get(place, place)

    def store(self, target: Node, value: Expr) -> None:
        target = unwrapped(target)
        if variable := self.local(target):
            self.write(variable, value)
            variable.assigned = True
            if variable in self.escaped or not variable.copy:
                self.doubt_memory(MEMORY, target, but=variable)
            return
        for variable in self.designated(target):
            self.forget(variable, "assigned", target, surely=True)
        name = _ELEMENTS
        if target.type not in ("subscript_expression", "pointer_expression"):
            named = target.child_by_field_name("field") or target.child_by_field_name("function") or target
            name = name_parts(named)[-1]
        token = self.fresh(("store", name))
        self.write(("field", property_of(name)), token)
        self.write(MEMORY, token, surely=False)
        self.forget_escaped(target)
        with self.rehearsal() as written:
            place = self.value(target)
        moved = any(cell != GETTERS for cell, _ in written)
        exact = place.type.plain == value.type.plain and not (place.type.guessed or place.type.used_bits)
        base = one_line(field_of(target, "argument")) + "["
        if place.op == "input" and exact and not moved and one_line(target).count(base) < 2:  # `a[a[0]]` moves too
            self.setting.stored[place] = self.setting.stored[self.setting.likely(place)] = value
