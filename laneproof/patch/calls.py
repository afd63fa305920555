"""The slicer's layer for calls: casts and helpers that it knows, bodies that it can follow, and the rest as inputs."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from tree_sitter import Node

from laneproof.cut.lexical import is_writable, squeezed
from laneproof.cut.syntax import (
    descendants,
    field_of,
    name_parts,
    one_line,
    parse_expression,
    parse_statement,
    parts_of,
    return_type,
    text_of,
    unwrapped,
)
from laneproof.patch import expressions as x
from laneproof.patch import library
from laneproof.patch.context import THIS, Scopes, as_object, guessed, property_of
from laneproof.patch.declarations import Declaration, parameter_rows
from laneproof.patch.expressions import Expr, Type
from laneproof.patch.index import signature
from laneproof.patch.operators import Operators
from laneproof.patch.slices import Call, Variable
from laneproof.patch.state import CALLS, MEMORY, returned

_LONGEST_FOLLOWED = (2500, 800, 400)  # characters of a body, by the depth of the call
_PLACES = ("identifier", "field_expression", "subscript_expression", "pointer_expression")


@dataclass
class Callee:
    name: str
    receiver: Expr = THIS
    receiver_text: str = ""
    declared: list[Declaration] = field(default_factory=list)
    certain: bool = True
    """False if the declarations only share its name."""
    closure: Node | None = None
    scopes: Scopes = field(default_factory=list)
    """The locals that a closure can see."""

    @property
    def parameters(self) -> list[list[str]]:
        """If every candidate has the same."""
        agreed = self.certain and len({signature(d) for d in self.declared}) == 1
        return self.declared[0].parameters or [] if agreed else []

    def writes(self, position: int) -> list[bool] | None:
        """For each candidate, whether it takes this argument by a writable reference. None if that is not known."""
        lists = [d.parameters for d in self.declared if d.parameters and position < len(d.parameters)]
        return [is_writable(parameters[position][0]) for parameters in lists] if lists and self.certain else None


class Calls(Operators):
    def compound(self, node: Node) -> Expr:
        if node.type == "call_expression" and not node.has_error:
            return self._call(node, field_of(node, "function"), parts_of(node.child_by_field_name("arguments")))
        if node.type == "compound_literal_expression":
            return self.construct(text_of(field_of(node, "type")), parts_of(node.child_by_field_name("value")), node)
        if node.type == "new_expression":
            spelling = text_of(field_of(node, "type"))
            self.construct(spelling, parts_of(node.child_by_field_name("arguments")), node)
            if lengths := parts_of(node.child_by_field_name("declarator")):
                self.site("argument", f"new {spelling}[]", lengths[0], lambda: self.value(lengths[0]))
            return self.fresh("new", self.type_named(spelling + "*"))
        if node.type == "initializer_list":
            return x.unknown("list", x.OBJECT, *[self._item(part) for part in parts_of(node)])
        return super().compound(node)

    def _item(self, part: Node) -> Expr:
        value = part.child_by_field_name("value") if part.type == "initializer_pair" else None
        return self.site("element", "", part, lambda: self.value(value or part))

    def construct(self, spelling: str, parts: Sequence[Node], node: Node) -> Expr:
        kind = self.type_named(spelling)
        if kind.bits and len(parts) < 2 and not kind.guessed:
            return (
                self.convert(self.number(self.value(parts[0]), node), kind, node)
                if parts
                else x.constant(0, kind.plain)
            )
        callee = Callee(kind.name or spelling)
        callee.declared = _fitting(self.index.members(callee.name, callee.name), len(parts))
        self.found.outside |= not self.index.is_class(callee.name)
        arguments = self._arguments(callee, parts, node)
        passed = self._forget_passed(callee, parts)
        if not (library.SEQUENCES.fullmatch(callee.name) or library.NOT_NUMBERS.fullmatch(callee.name)):
            self.escape(*passed)  # the object may keep references to them
            self.doubt_memory(CALLS, node)
        return self.name(x.unknown(("constructed", callee.name), kind, *arguments), node)

    def _call(self, node: Node, function: Node, parts: list[Node]) -> Expr:
        bracketed, function = function, unwrapped(function)
        if function.type == "field_expression":
            receiver, name = self.receiver(function), name_parts(field_of(function, "field"))[-1]
            callee = Callee(name, receiver, self.text(field_of(function, "argument")), *self.members(receiver, name))
        elif variable := self.local(function):
            callee = self._local_callee(variable)
        elif function.type in ("identifier", "qualified_identifier", "template_function", "primitive_type"):
            path = name_parts(function)
            if len(path) == 1 and (expansion := self.macro_expression(path[0], [*map(one_line, parts)], node)):
                return self.expand(path[0], expansion, node)
            declared = self.index.lookup(path, self.scope)
            kind = self.type_named(text_of(function))
            if (kind.bits and not kind.guessed) or any(d.kind == "class" for d in declared):
                return self.construct(text_of(function), parts, node)
            ours = any(d.kind == "function" and not d.scope.startswith("llvm") for d in declared)
            if not ours and (known := self._library(path, function, parts, node)) is not None:
                return known
            self.found.outside |= not declared
            member = not declared or self.index.is_class(declared[0].owner)
            callee = Callee(path[-1], self.this if member else THIS, "", declared)
        else:
            callee = Callee("()", as_object(self.value(bracketed)))
        callee.declared = _fitting(callee.declared, len(parts))
        arguments = self._arguments(callee, parts, node)
        return self._result(callee, arguments, parts, node)

    def _local_callee(self, variable: Variable) -> Callee:
        value = self.setting.likely(self.state.cells[variable])
        callee = Callee(variable.name, value)
        if value in self.setting.lambdas:
            callee.closure, callee.scopes = self.setting.lambdas[value]
            declarator = callee.closure.child_by_field_name("declarator")
            parameters = parameter_rows(declarator)
            body, result = field_of(callee.closure, "body"), return_type(callee.closure, declarator) or "auto"
            line = body.start_point[0] + 1
            callee.declared = [
                Declaration("function", callee.name, self.scope, result, text_of(body), parameters, line=line)
            ]
        return callee

    def _library(self, path: Sequence[str], function: Node, parts: list[Node], node: Node) -> Expr | None:
        name, lists = path[-1], (n for n in descendants(function) if n.type == "template_argument_list")
        spelling = next((text_of(argument) for found in lists for argument in parts_of(found)), "")
        explicit = self.type_named(spelling) if spelling else None
        exact = explicit.plain if explicit and explicit.bits and not explicit.guessed else None
        if explicit and len(parts) == 1:
            if name in library.POINTER_CASTS:
                target = Type(name=explicit.name, pointer=True)
                source = as_object(self.value(parts[0]))
                self.found.outside = True
                return x.unknown((name, explicit.name), target, source)
            if name in library.CASTS or (exact and name in library.CHECKED_CASTS):
                return self.convert(self.number(self.value(parts[0]), parts[0]), explicit, node)
        if name in library.TRANSPARENT and parts:
            return self.value(parts[0])
        if exact and "numeric_limits" in path and name in ("min", "lowest", "max"):
            top = 1 << (exact.bits - exact.signed)
            return x.constant(top - 1 if name == "max" else -top * exact.signed, exact)
        helper = library.HELPERS.get(name)
        if name in library.MASKS and exact and not exact.signed:
            helper = library.Helper(f"llvm::{name}<{exact.cpp}>", 1, x.UNSIGNED, exact)
        extreme = name.lower() in ("min", "max") and len(parts) == 2
        if not extreme and not (name == "abs" and len(parts) == 1) and not (helper and helper.arity == len(parts)):
            return None
        values = [self.number(self.value(part), part) for part in parts]
        if not all(value.type.bits for value in values):
            return self.name(x.unknown(name, values[0].type if extreme else x.GUESS, *values), node)
        kind = (
            values[0].type.plain
            if values[0].type.plain == values[-1].type.plain
            else x.common(*[v.type for v in values])
        )
        if helper:
            operand = helper.operand or exact or Type(max(kind.bits, 8))
            called = x.make("call", helper.result or operand, tuple(x.cast(v, operand) for v in values), helper.cpp)
            return self.duty("operation", called, node)
        a, b = (x.cast(value, exact or kind) for value in (values[0], values[-1]))
        if extreme:
            return x.choice(x.binary("<", *((b, a) if name.lower() == "min" else (a, b))), b, a)
        a = x.cast(a, x.promoted(a.type))
        return x.choice(x.binary("<", a, x.constant(0)), x.make("neg", a.type.plain, (a,)), a)

    def _arguments(self, callee: Callee, parts: Sequence[Node], node: Node) -> list[Expr]:
        parameters, arguments = callee.parameters, []
        for position, part in enumerate(parts):
            spelling, name, _ = parameters[position] if position < len(parameters) else ("", "", "")
            kind = self.setting.types.named(spelling, callee.declared[0].scope) if spelling else x.OBJECT

            def compute(part: Node = part, kind: Type = kind) -> Expr:
                value = self.value(part)
                return self.convert(value, kind, part) if value.type.bits and kind.bits and not kind.guessed else value

            arguments.append(self.site("argument", f"{position + 1} of {callee.name}", part, compute, name))
        if self.recording and not self.caller:
            names, texts = [name for _, name, _ in parameters], [*map(one_line, parts)]
            call = Call(callee.name, arguments, texts, names, self.state.guard, self.lines(node), [*self.loops])
            call.body = callee.declared[0].value if parameters else ""
            self.found.calls.append(call)
        return arguments

    def _result(self, callee: Callee, arguments: list[Expr], parts: list[Node], node: Node) -> Expr:
        kind = self.typed(self._result_type(callee), callee.name, node)
        named = len(self.found.names)
        self.found.outside |= bool(callee.declared) and not any(
            d.value or "partial" in d.traits for d in callee.declared
        )
        followed, writes = self._follow(callee, arguments, parts, kind, node)
        if followed is not None:
            return followed
        for key in list(self.found.names)[named:] if len(self.found.names) > named else ():
            self.found.inner_names.setdefault(key, self.found.names.pop(key))
        function = "".join(text_of(field_of(node, "function")).split())
        label = function[function.rfind(callee.name) :] if callee.receiver_text else function
        value = self.query(callee.receiver, label, arguments, kind, callee.receiver_text)
        stateful = writes or library.STATEFUL.fullmatch(callee.name) or library.RESIZES.fullmatch(callee.name)
        if stateful or callee.closure:
            value = x.doubted(self.name(self.fresh(("result", callee.name), kind), node), "result", value)
        self.name(value, node)
        passed = self._forget_passed(callee, parts)
        constant = bool(callee.declared) and callee.certain and all("const" in d.traits for d in callee.declared)
        if stateful or (not constant and (_is_discarded(node) or library.SETTER.fullmatch(callee.name))):
            self._disturb(callee, node)
        elif not (constant or library.GETTER.fullmatch(callee.name)) or self._is_handed_memory(
            callee, arguments, parts
        ):
            self.doubt_memory(CALLS, node)
        if callee.name in library.KEEPS_REFERENCES:
            self.escape(*passed)
        return value

    def _result_type(self, callee: Callee) -> Type:
        if callee.declared and callee.certain:
            return self.declared_type(callee.declared)
        if callee.name in library.METHODS and callee.receiver_text:
            return library.METHODS[callee.name]
        if callee.name in ("at", "front", "back") and callee.receiver.type.element:
            return callee.receiver.type.element
        if callee.declared and callee.receiver_text:
            return guessed(self.declared_type(callee.declared))
        return guessed(x.BOOL) if library.PREDICATE.fullmatch(callee.name) else x.GUESS

    def _forget_passed(self, callee: Callee, parts: Sequence[Node]) -> list[Variable]:
        """A callee may fill a local that it is handed. These are the ones."""
        passed = []
        for position, part in enumerate(parts):
            writes = callee.writes(position)
            for variable in self.designated(part) if writes is None or any(writes) else ():
                if variable.type.bits or variable.type.pointer:
                    surely = self.is_placeholder(variable) if writes is None else all(writes)
                    self.forget(variable, callee.name, part, surely=surely and variable is self.local(part))
                    passed.append(variable)
        return passed

    def _is_handed_memory(self, callee: Callee, arguments: Sequence[Expr], parts: Sequence[Node]) -> bool:
        """Even a getter may fill an integer that it has a pointer or a reference to."""
        for position, (value, part) in enumerate(zip(arguments, parts, strict=True)):
            pointee, writes = value.type.element, callee.writes(position)
            place = value.type.bits and value.inputs and unwrapped(part).type in _PLACES and not self.local(part)
            filled = pointee and pointee.bits and (not pointee.guessed or text_of(part).startswith("&"))
            if filled or (place and (writes is None or any(writes))):
                return True
        return False

    def _disturb(self, callee: Callee, node: Node) -> None:
        token = self.fresh(("after", callee.name))
        self.effect(f"what {callee.name}() changes", x.FALSE, x.unknown(callee.name))
        self.write(MEMORY, token, surely=False)
        if library.RESIZES.fullmatch(callee.name):
            self.write(("resized", callee.receiver_text), token)
        elif library.SETTER.fullmatch(callee.name):
            self.write(("field", property_of(callee.name)), token)
        self.forget_escaped(node)

    def _follow(
        self, callee: Callee, arguments: list[Expr], parts: list[Node], kind: Type, node: Node
    ) -> tuple[Expr | None, bool]:
        """The value that the callee's body gives, if it is of use; and whether that body changes anything."""
        changed = self.recording and self.setting.asked(callee.name, self.lines(node))
        asked = changed and any(argument.type.bits for argument in arguments)
        one = callee.certain and len({(signature(d), d.scope) for d in callee.declared}) == 1
        if not (one and (kind.bits or asked) and self.depth < len(_LONGEST_FOLLOWED)):
            return None, False
        bodies = {d.value for d in callee.declared if d.value}
        function = self.index.definition(callee.declared[0])
        text, parameters = function.value, function.parameters or []
        body = parse_statement(text) if 0 < len(text) <= _LONGEST_FOLLOWED[self.depth] else None
        if not body or len(bodies) > 1 or "virtual" in function.traits or not self.may_expand(function.name):
            return None, False
        child = self.child(function.scope, self.this if callee.closure else callee.receiver, node)
        child.inside = f"{function.name} ({function.path or self.index.path}:{function.line})"
        child.result, child.recording = kind if not kind.guessed else None, asked
        child.spelled = {"this": callee.receiver_text} if callee.receiver_text else {}
        if callee.closure:
            shares = squeezed(text_of(field_of(callee.closure, "captures"))) in ("[&]", "[]", "[this]", "[&, this]")
            child.scopes, child.types = [*callee.scopes, {}] if shares else [{}], self.types
        else:
            shares = True
        for position, (spelling, name, default) in enumerate(parameters):
            given = position < len(arguments)
            value = arguments[position] if given else child.default(default)
            wanted = child.type_named(spelling)
            value = value if wanted.guessed or not wanted.bits else child.convert(value, wanted, node)
            child.declare(Variable(name, value.type if wanted.guessed else wanted, copy="&" not in spelling), value)
            child.spelled[name] = _bracketed(self.text(parts[position])) if given else default
        local, named = {v for v in child.scopes[-1].values() if v.copy}, len(self.found.names)
        self.expanding.append(function.name)
        child.execute(body)
        self.expanding.pop()
        outer = {v for scope in child.scopes for v in scope.values()} - local
        writes = any(surely and (cell in outer or not isinstance(cell, Variable)) for cell, surely in child.writes)
        writes |= bool(re.search(r"\bstatic\b(?!\s+const)", text))
        whole = shares and child.understood and not child.looped and "partial" not in function.traits
        if (
            writes
            or not (whole and kind.bits and child.returns)
            or any(map(self.local, _references(parameters, parts)))
        ):
            return None, writes
        result = self._returned(child, callee, arguments, list(self.found.names)[named:], node)
        unseen = any(cell in outer or not isinstance(cell, Variable) for cell, _ in child.writes)
        if result and unseen:
            self._forget_passed(callee, parts)
            self.doubt_memory(CALLS, node)
        spelling = one_line(field_of(node, "function"))  # template arguments are not bound
        if result and (unseen or child.stops or "<" in spelling):
            self.stops |= child.stops
            return x.doubted(result, spelling, *arguments), False
        return result, False

    def _returned(
        self, child: Operators, callee: Callee, arguments: list[Expr], new: list[object], node: Node
    ) -> Expr | None:
        value = returned(child.returns, len(self.state.guard))
        likely = self.setting.likely(value)
        own = likely.inputs.difference(*[self.setting.likely(argument).inputs for argument in arguments])
        if not value.type.bits or (child.result is None and any(item.type.guessed for item in own)):
            return None
        if own == {x.uncast(likely)}:  # a getter: the member goes by the name of the call
            for key in {x.uncast(likely).key, x.uncast(value).key}.intersection(new):
                self.found.names[key] = self.text(node), self.line(node)
            return value
        return value if not own or callee.closure or callee.name in self.setting.moved else None

    def default(self, text: str) -> Expr:
        return self.value(found) if (found := parse_expression(text)) else self.fresh("argument")


def _fitting(declared: Sequence[Declaration], count: int) -> list[Declaration]:
    """The functions that may take so many arguments. Defaults are given where a function is first declared."""
    functions = [d for d in declared if d.kind == "function"]
    fits = {
        signature(d)
        for d in functions
        if sum(not default for _, _, default in d.parameters or []) <= count <= len(d.parameters or [])
    }
    return sorted(
        (d for d in functions if signature(d) in fits), key=lambda d: -sum(bool(p[2]) for p in d.parameters or [])
    )


def _references(parameters: Sequence[list[str]], parts: Sequence[Node]) -> list[Node]:
    """The arguments that are bound to references to integers, which the callee may write."""
    pairs = zip(parameters, parts, strict=False)
    return [
        part for (spelling, _, _), part in pairs if is_writable(spelling) and re.search("int|unsigned|size_t", spelling)
    ]


def _is_discarded(call: Node) -> bool:
    parent = call.parent
    return parent is not None and (
        parent.type == "expression_statement" or (parent.type == "comma_expression" and parent.children[0] == call)
    )


def _bracketed(text: str) -> str:
    return f"({text})" if " " in text else text
