"""Calls in a slice: what each one names, and what an unknown callee gives and may change."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice

from tree_sitter import Node

from laneproof.cxx.slice import expressions as x
from laneproof.cxx.slice import library
from laneproof.cxx.slice.expressions import CType, Expr, guessed
from laneproof.cxx.slice.frame import THIS, SliceFrame, Walker, as_object, property_of
from laneproof.cxx.slice.index import signature
from laneproof.cxx.slice.inlining import Callee, Inliner
from laneproof.cxx.slice.library_calls import LibraryCalls
from laneproof.cxx.slice.macros import Macros
from laneproof.cxx.slice.operators import Operators
from laneproof.cxx.slice.places import Places
from laneproof.cxx.slice.slices import CallSite, LocalVariable
from laneproof.cxx.slice.state import CALLS, MEMORY
from laneproof.cxx.slice.typenames import namesake
from laneproof.cxx.syntax.declarations import IndexEntry, parameter_rows
from laneproof.cxx.syntax.trees import (
    field_of,
    line_of,
    name_parts,
    one_line,
    parts_of,
    return_type,
    text_of,
    unwrapped,
)

_PLACES = ("identifier", "field_expression", "subscript_expression", "pointer_expression")


@dataclass
class CallSlicer:
    walker: Walker
    frame: SliceFrame
    macros: Macros
    places: Places
    operators: Operators
    helpers: LibraryCalls
    inliner: Inliner

    def evaluate(self, node: Node) -> Expr | None:
        """None if it is no call, construction or list."""
        if node.type == "call_expression" and not node.has_error:
            return self._call(node, field_of(node, "function"), parts_of(node.child_by_field_name("arguments")))
        if node.type == "compound_literal_expression":
            return self.construct(text_of(field_of(node, "type")), parts_of(node.child_by_field_name("value")), node)
        if node.type == "new_expression":
            spelling = text_of(field_of(node, "type"))
            self.construct(spelling, parts_of(node.child_by_field_name("arguments")), node)
            if lengths := parts_of(node.child_by_field_name("declarator")):
                self.walker.site("argument", f"new {spelling}[]", lengths[0], lambda: self.walker.value(lengths[0]))
            return self.frame.fresh("new", self.frame.type_named(spelling + "*"))
        if node.type == "initializer_list":
            return x.unknown("list", x.OBJECT, *[self._item(part) for part in parts_of(node)])
        return None

    def _item(self, part: Node) -> Expr:
        value = part.child_by_field_name("value") if part.type == "initializer_pair" else None
        self.frame.escape(*self.frame.designated(value or part))  # it may initialise a reference
        return self.walker.site("element", "", part, lambda: self.walker.value(value or part))

    def construct(self, spelling: str, parts: Sequence[Node], node: Node) -> Expr:
        kind = self.frame.type_named(spelling)
        if kind.is_integer and len(parts) < 2:
            if not parts:
                return x.constant(0, kind.plain)
            return self.operators.convert(self.operators.operand(parts[0]), kind, node)
        callee = Callee(kind.name or spelling)
        callee.declared = _fitting(self.frame.index.members(callee.name, callee.name), len(parts))
        self.frame.found.outside |= not self.frame.index.is_class(callee.name)
        arguments = self._arguments(callee, parts, node)
        passed = self.inliner.forget_passed(callee, parts)
        if self.frame.is_class(CType(name=callee.name)):
            self.frame.escape(*passed)  # the object may keep references to them
            self.frame.doubt_memory(CALLS, node)
        return self.frame.name(x.unknown(("constructed", callee.name), kind, *arguments), node)

    def _call(self, node: Node, function: Node, parts: list[Node]) -> Expr:
        frame = self.frame
        bracketed, function = function, unwrapped(function)
        if function.type == "field_expression":
            receiver, name = self.places.receiver(function), name_parts(field_of(function, "field"))[-1]
            callee = Callee(
                name, receiver, frame.text(field_of(function, "argument")), *self.places.members(receiver, name)
            )
        elif variable := frame.local(function):
            callee = self._local_callee(variable)
        elif function.type in ("identifier", "qualified_identifier", "template_function", "primitive_type"):
            path = name_parts(function)
            if len(path) == 1 and (expansion := self.macros.expression(path[0], [*map(one_line, parts)], node)):
                return self.walker.expand(path[0], expansion, node)
            declared = frame.index.lookup(path, frame.scope)
            kind = frame.type_named(text_of(function))
            if kind.is_integer or any(d.kind == "class" for d in declared):
                return self.construct(text_of(function), parts, node)
            ours = any(d.kind == "function" and not d.scope.startswith("llvm") for d in declared)
            if not ours and (known := self.helpers.call(path, function, parts, node)) is not None:
                return known
            frame.found.outside |= not declared
            member = not declared or frame.index.is_class(declared[0].owner)
            callee = Callee(path[-1], frame.this if member else THIS, "", declared)
        else:
            callee = Callee("()", as_object(self.walker.value(bracketed)))
        callee.declared = [*map(self._with_plain_references, _fitting(callee.declared, len(parts)))]
        written = len(frame.writes)
        arguments = self._arguments(callee, parts, node)
        may_be_macro = function.type == "identifier" and not callee.declared and not callee.closure
        if may_be_macro and (callee.name.isupper() or frame.index.named(callee.name)):
            frame.doubt_writes(written, callee.name, node)  # it may evaluate an argument twice, or not at all
        result = self._result(callee, arguments, parts, node)
        self.inliner.allow_for_references(callee, parts)
        if may_be_macro and self.macros.allow_for_unexpanded(callee.name, node):
            return x.doubted(result, frame.fresh(callee.name))
        if may_be_macro and self.macros.may_be_unseen(callee.name):
            self.macros.allow_for_unseen(callee.name)
            return self.macros.as_one_value(callee.name, result, node)
        return result

    def _with_plain_references(self, function: IndexEntry) -> IndexEntry:
        parameters = [
            [f"{spelling} &" if self.frame.types.hides_reference(spelling) else spelling, *rest]
            for spelling, *rest in function.parameters or []
        ]
        return function._replace(parameters=parameters)

    def _local_callee(self, variable: LocalVariable) -> Callee:
        value = self.frame.setting.likely(self.frame.state.cells[variable])
        callee = Callee(variable.name, value)
        if value in self.frame.setting.lambdas:
            callee.closure, callee.scopes = self.frame.setting.lambdas[value]
            declarator = callee.closure.child_by_field_name("declarator")
            parameters = parameter_rows(declarator)
            body, result = field_of(callee.closure, "body"), return_type(callee.closure, declarator) or "auto"
            line = line_of(body)
            callee.declared = [
                IndexEntry("function", callee.name, self.frame.scope, result, text_of(body), parameters, line=line)
            ]
        return callee

    def _arguments(self, callee: Callee, parts: Sequence[Node], node: Node) -> list[Expr]:
        frame = self.frame
        parameters, first_site = callee.parameters, len(frame.found.sites)

        def evaluate(position: int, part: Node) -> Expr:
            spelling = parameters[position][0] if position < len(parameters) else ""
            kind = frame.setting.types.named(spelling, callee.declared[0].scope) if spelling else x.OBJECT

            def compute() -> Expr:
                value = self.walker.value(part)
                if not callee.receiver_text:
                    value = self.macros.as_argument(callee.name, value, part)
                return self.operators.convert(value, kind, part) if value.type.bits and kind.is_integer else value

            return self.walker.site("argument", f"{position + 1} of {callee.name}", part, compute)

        arguments, unsure = frame.unsequenced([partial(evaluate, n, part) for n, part in enumerate(parts)])
        for position, part in enumerate(parts):
            if unsure[position] and arguments[position].type.bits:
                arguments[position] = frame.in_order(arguments[position], part)
                for site in frame.found.sites[first_site:]:
                    if site.node == part:
                        site.value = arguments[position]
        if frame.recording and not frame.caller:
            names, texts = [name for _, name, _ in parameters], [*map(one_line, parts)]
            call = CallSite(callee.name, arguments, texts, names, frame.state.guard, frame.lines(node), [*frame.loops])
            call.body = callee.declared[0].value if parameters else ""
            frame.found.calls.append(call)
        return arguments

    def _result(self, callee: Callee, arguments: list[Expr], parts: list[Node], node: Node) -> Expr:
        frame = self.frame
        kind = frame.typed(self._result_type(callee), callee.name, node)
        named = len(frame.found.names)
        frame.found.outside |= bool(callee.declared) and not any(
            d.value or "partial" in d.traits for d in callee.declared
        )
        followed, writes = self.inliner.follow(callee, arguments, parts, kind, node)
        if followed is not None:
            return followed
        for key in list(islice(reversed(frame.found.names), len(frame.found.names) - named)):
            frame.found.inner_names.setdefault(key, frame.found.names.pop(key))
        function = "".join(text_of(field_of(node, "function")).split())
        label = function[function.rfind(callee.name) :] if callee.receiver_text else function
        value = self.places.query(callee.receiver, label, arguments, kind, callee.receiver_text)
        stateful = writes or library.STATEFUL.fullmatch(callee.name) or library.RESIZES.fullmatch(callee.name)
        if stateful or callee.closure:
            value = x.doubted(frame.name(frame.fresh(("result", callee.name), kind), node), "result", value)
        frame.name(value, node)
        passed = self.inliner.forget_passed(callee, parts)
        constant = bool(callee.declared) and callee.certain and all("const" in d.traits for d in callee.declared)
        if self._is_sequence_query(callee):
            return value
        frame.ran_unfollowed(callee.name)
        only_reads = constant or library.GETTER.fullmatch(callee.name)
        if stateful or (not constant and (_is_discarded(node) or library.SETTER.fullmatch(callee.name))):
            self._disturb(callee, node)
        elif not only_reads or self._is_handed_memory(callee, arguments, parts):
            frame.doubt_memory(CALLS, node)
        else:
            frame.presume_pure(callee.name)
        if callee.name in library.KEEPS_REFERENCES:
            frame.escape(*passed)
        frame.lent |= dict.fromkeys(passed)
        return value

    def _is_sequence_query(self, callee: Callee) -> bool:
        queries = (*library.SEQUENCE_METHODS, "at", "front", "back", "begin", "end", "data")
        owner = callee.receiver.type.name
        is_string = owner in library.STRINGS and not self.frame.index.is_class(owner)
        return (
            callee.name in queries and bool(callee.receiver_text) and (is_string or self.frame.types.is_sequence(owner))
        )

    def _result_type(self, callee: Callee) -> CType:
        if callee.declared and callee.certain:
            return self.places.declared_type(callee.declared)
        if self._is_sequence_query(callee) and callee.name in library.SEQUENCE_METHODS:
            return library.SEQUENCE_METHODS[callee.name]
        if callee.name in library.METHODS and callee.receiver_text:
            return guessed(library.METHODS[callee.name])
        kind = callee.receiver.type
        if callee.name in ("at", "front", "back") and kind.element and not kind.pointer:
            return kind.element
        if callee.declared and callee.receiver_text:
            return namesake(self.places.declared_type(callee.declared))
        return guessed(x.BOOL) if library.PREDICATE.fullmatch(callee.name) else x.GUESS

    def _is_handed_memory(self, callee: Callee, arguments: Sequence[Expr], parts: Sequence[Node]) -> bool:
        """Even a getter may run a lambda, or fill an integer that it has a pointer or a reference to."""
        for position, (value, part) in enumerate(zip(arguments, parts, strict=True)):
            pointee, writes = value.type.element, callee.writes(position)
            place = value.type.bits and value.inputs and unwrapped(part).type in _PLACES and not self.frame.local(part)
            filled = pointee and pointee.bits and (not pointee.guessed or text_of(part).startswith("&"))
            if filled or value.type.name == "lambda" or (place and (writes is None or any(writes))):
                return True
        return False

    def _disturb(self, callee: Callee, node: Node) -> None:
        token = self.frame.fresh(("after", callee.name))
        self.frame.effect(f"what {callee.name}() changes", x.FALSE, x.unknown(callee.name))
        self.frame.write(MEMORY, token, surely=False)
        if library.RESIZES.fullmatch(callee.name):
            self.frame.write(("resized", callee.receiver_text), token)
        elif library.SETTER.fullmatch(callee.name):
            self.frame.write(("field", property_of(callee.name)), token)
        self.frame.forget_escaped(node)


def _fitting(declared: Sequence[IndexEntry], count: int) -> list[IndexEntry]:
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


def _is_discarded(call: Node) -> bool:
    parent = call.parent
    return parent is not None and (
        parent.type == "expression_statement" or (parent.type == "comma_expression" and parent.children[0] == call)
    )
