"""Walks a function's statements, inlining locals and merging at branches, and records each integer expression."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from tree_sitter import Node

from laneproof.cxx.slice import expressions as x
from laneproof.cxx.slice import library
from laneproof.cxx.slice.context import Setting
from laneproof.cxx.slice.expressions import Expr
from laneproof.cxx.slice.locals import Locals
from laneproof.cxx.slice.loops import Exits
from laneproof.cxx.slice.slices import Fact, Site, Slice, Variable
from laneproof.cxx.slice.state import CALLS, JUMP, MEMORY, State, join, returned, selector
from laneproof.cxx.syntax import trees
from laneproof.cxx.syntax.declarations import Declaration
from laneproof.cxx.syntax.lexical import words
from laneproof.cxx.syntax.source import FunctionDef
from laneproof.cxx.syntax.trees import (
    field_of,
    name_parts,
    one_line,
    operator_of,
    parse_expression,
    parse_statement,
    parts_of,
    text_of,
    unwrapped,
    variable_of,
)
from laneproof.support.results import Narrowing, NarrowingKind

_INERT = ("static_assert_declaration", "using_declaration", "attribute_declaration", *trees.CLASSES)
_SEQUENCES = ("compound_statement", "case_statement")
_ONE_PIECE = ("compound_statement", "do_statement", "expression_statement", "return_statement")
"""The texts of a macro that an `if` or a loop around its use takes whole."""


def slice_function(function: FunctionDef, setting: Setting, labels: Sequence[object]) -> Slice:
    """`labels` identifies each parameter, so that the two versions share the ones that correspond."""
    slicer = Slicer(setting, function.qualified_name.rpartition("::")[0])
    for template in filter(None, (function.owner_template, function.template)):
        for declared in parts_of(template.child_by_field_name("parameters")):
            slicer.template_parameter(declared)
    slicer.result = slicer.integer_named(function.return_type)
    for parameter, label in zip(function.parameters, labels, strict=True):
        setting.found.parameters.append(slicer.parameter(parameter.type, parameter.name, label, function.node))
    for listed in (child for child in function.node.children if child.type == "field_initializer_list"):
        for member in parts_of(listed):
            slicer.construct(text_of(member.children[0]), parts_of(member.children[-1]), member)
    slicer.execute(function.body)
    setting.found.result = slicer.outcome(function)
    return setting.found


def slice_definition(definition: Declaration, setting: Setting) -> Slice:
    """A constant or a macro, as a function with one expression."""
    slicer = Slicer(setting, definition.scope)
    if node := parse_expression(definition.value):
        for place, (_, name, _) in enumerate(definition.parameters or []):
            slicer.parameter("auto", name, place, node)
        kind = slicer.integer_named(definition.type)
        slicer.site("definition", definition.name, node, partial(slicer.value_as, node, kind))
    for site in setting.found.sites:
        site.lines = range(definition.line, definition.line + 1)
        site.duties = [replace(duty, line=definition.line) for duty in site.duties]
    return setting.found


class Slicer(Locals):
    def outcome(self, function: FunctionDef) -> Site | None:
        written = {cell for cell, surely in self.writes if surely or cell == MEMORY}
        effects = any(not (isinstance(cell, Variable) and cell.copy) or cell in self.escaped for cell in written)
        if effects or self.looped or self.hidden_exits or self.setting.lambdas:
            return None
        if not (self.result and self.returns and self.understood):
            return None
        site = Site("result", "", "the value that it returns", function.lines, function.body, returned(self.returns))
        site.calls = self.found.unfollowed
        asserted = (fact for fact in self.returns[0][0].guard if fact.kind == "assert")
        site.guard = tuple(fact for fact in asserted if all(fact in state.guard for state, _ in self.returns))
        ends = x.FALSE
        for state, _ in self.returns:
            ends = x.binary("||", ends, x.conjunction(fact.holds for fact in state.guard))
        # It has no value where an assert fails or no return is reached, or where anything on the way is undefined.
        site.reads = [x.binary("/", x.constant(1), ends)]
        for part in (part for part in self.found.sites if part.value.type.bits):
            site.reads.append(x.choice(selector(part.guard), part.value, x.constant(0, part.value.type.plain)))
        return site

    def execute(self, node: Node) -> None:
        match node.type:
            case "compound_statement":
                with self.block():
                    self._sequence_of(parts_of(node))
            case "expression_statement" | "attributed_statement" | "init_statement" | "else_clause" | "preproc_else":
                self._sequence_of(parts_of(node))
            case "declaration":
                for declarator in node.children_by_field_name("declarator"):
                    self.declaration(node, declarator)
            case "if_statement":
                with self.block():
                    self._branch(node, self.test(field_of(node, "condition")), [field_of(node, "consequence")])
            case "preproc_if" | "preproc_ifdef" | "preproc_elif" | "preproc_elifdef":
                self._configuration(node)
            case "switch_statement":
                with self.block():
                    self._switch(node)
            case kind if kind in trees.LOOPS:
                self.loop(node)
            case "break_statement" | "continue_statement":
                self.leave(again=node.type == "continue_statement")
            case "return_statement":
                self._return(node)
            case "goto_statement" | "throw_statement":
                self.state.live, self.stops = False, True
            case "labeled_statement" | "catch_clause" | "case_statement":
                self._arrive_from_anywhere(node)
                self._sequence_of(parts_of(node)[-1:] if node.type != "case_statement" else parts_of(node))
            case "try_statement":
                self._try(node)
            case "call_expression":
                self._call_statement(node)
            case "assignment_expression" | "update_expression":
                self.assign(node)
            case "function_definition":  # a macro that takes a block
                self._arrive_from_anywhere(node)
                self.execute(field_of(node, "body"))
                self._arrive_from_anywhere(node)
            case "identifier" if expansion := self._macro_statement(text_of(node), None):
                self._expand_statement(text_of(node), expansion, node)
            case "identifier":
                self.value(node)
                self.allow_for_unseen_macro(text_of(node))
            case "preproc_include":
                self._arrive_from_anywhere(node)
            case "preproc_call" if text_of(node.child_by_field_name("directive")).endswith("undef"):
                self.found.provable = False
            case "alias_declaration":
                self.alias(text_of(field_of(node, "name")), text_of(field_of(node, "type")), node)
            case "type_definition":
                for alias in (variable_of(node, each) for each in node.children_by_field_name("declarator")):
                    self.alias(alias.name, alias.type, node)
            case "enum_specifier":
                for item in parts_of(node.child_by_field_name("body")):
                    self.hide(text_of(item.child_by_field_name("name")), x.GUESS, item)
            case kind if kind not in _INERT and not kind.startswith("preproc"):
                self.value(node)

    def _sequence_of(self, statements: Sequence[Node]) -> None:
        for statement in statements:
            self.understood &= statement.type != "ERROR" and not any(
                c.is_missing or c.is_error for c in statement.children
            )
            self.execute(statement)

    def _branch(self, node: Node, condition: Expr, body: Sequence[Node], test: Node | None = None) -> None:
        start, test = self.state, test or field_of(node, "condition")
        self.state = start.assuming(self.fact(condition, test))
        self._sequence_of(body)
        taken, self.state = self.state, start.assuming(self.fact(condition, test, negated=True))
        if alternative := node.child_by_field_name("alternative"):
            self.execute(alternative)
        self.state = join([taken, self.state], self.line(node))

    def _configuration(self, node: Node) -> None:
        """Both arms of an #if are walked, under an input that stands for the build."""
        test = node.child_by_field_name("condition") or field_of(node, "name")
        text = one_line(test) if node.type in ("preproc_if", "preproc_elif") else f"defined({one_line(test)})"
        condition = self.name(x.unknown(("#if", text), x.BOOL), node, f"#if {text}")
        if any(macro.kind == "macro" and not macro.path for macro in self.index.named(one_line(test))):  # from -D
            text = "1" if "def" in node.type else self.index.named(text)[0].value
        condition = {"0": x.FALSE, "1": x.TRUE}.get(text, condition)
        condition = x.negation(condition) if "ndef" in node.children[0].type else condition
        body = [part for part in parts_of(node) if part not in (test, node.child_by_field_name("alternative"))]
        self._branch(node, condition, body, test)

    def _switch(self, node: Node) -> None:
        subject = self.test(field_of(node, "condition"), "switch")
        statements = parts_of(field_of(node, "body"))
        matches = {
            case.id: x.cast(self.operate("==", subject, self.value(label), label), x.BOOL)
            for case in statements
            if case.type == "case_statement" and (label := case.child_by_field_name("value"))
        }
        other = Fact(x.conjunction(map(x.negation, matches.values())), f"no case at line {self.line(node)} matches")
        entry, outer, exits = self.state, self.exits, Exits([], None)
        self.state, self.exits = (
            State(dict(entry.cells), (*entry.guard, Fact(x.FALSE, "")), live=False),
            (*outer, exits),
        )
        unmatched = [entry.assuming(other)]
        for case in statements:
            if case.type != "case_statement":
                self.execute(case)
                continue
            label = case.child_by_field_name("value")
            arrival = entry.assuming(Fact(matches[case.id], f"case {one_line(label)}") if label else other)
            unmatched = unmatched if label else []
            self.state = join([self.state, arrival], self.line(node))
            self._sequence_of(parts_of(case)[bool(label) :])
        self.exits = outer
        self.state = join([*exits.breaks, self.state, *unmatched], self.line(node))

    def _return(self, node: Node) -> None:
        for part in parts_of(node):
            value = self.site("return", "", part, partial(self.value_as, part, self.result))
            if self.state.live:
                self.returns.append((self.state.copy(), value))
        self.state.live = False

    def _try(self, node: Node) -> None:
        for part in parts_of(node):
            self.execute(part)
        self._arrive_from_anywhere(node)

    def _arrive_from_anywhere(self, node: Node) -> None:
        self.looped = True
        self.state = State(self.state.cells)
        for cell in list(self.state.cells):
            if isinstance(cell, Variable):
                self.forget(cell, "label", node, surely=True)
            else:
                self.write(cell, self.fresh("label"))
        self.state.cells[JUMP] = self.fresh(JUMP)
        self.doubt_memory(CALLS, node)

    def _call_statement(self, node: Node) -> None:
        function, parts = field_of(node, "function"), parts_of(node.child_by_field_name("arguments"))
        name = name_parts(function)[-1] if function.type != "field_expression" else ""
        expansion = self._macro_statement(name, [*map(one_line, parts)])
        if library.ASSERT.fullmatch(name) and parts and not (expansion and "assert" in words(text_of(expansion))):
            self._assert(name, unwrapped(parts[0]))
        elif name in library.NEVER_RETURN and self._is_standard(function):
            self.state.live, self.stops = False, True
        elif library.NO_RETURN.fullmatch(name):
            narrowing = Narrowing(NarrowingKind.STAND_IN, f"`{name}` does not return")
            self.doubt_memory(CALLS, node)
            self.state.guard += (Fact(x.presumed(narrowing, x.FALSE, x.TRUE), f"{name} returns"),)
            self.stops = True
        elif expansion:
            self._expand_statement(name, expansion, node)
        else:  # the site has no value, and is kept only for what may fail inside the callee
            self.site("call", one_line(function), node, lambda: x.unknown("discarded", x.OBJECT, self.value(node)))
            self.allow_for_unseen_macro(name)

    def _is_standard(self, function: Node) -> bool:
        """The name is not one of the project's own."""
        path = name_parts(function)
        return path[:-1] in ((), ("std",), ("llvm",)) and all(
            map(library.is_library, self.index.lookup(path, self.scope))
        )

    def _assert(self, name: str, node: Node) -> None:
        """The standard's `assert` states a condition. Anything else with such a name is only presumed to."""
        while operator_of(node) == "&&" and text_of(field_of(node, "right")).startswith('"'):
            node = unwrapped(field_of(node, "left"))
        if text_of(node) in ("0", "false") or text_of(node).startswith('!"'):
            return
        written = len(self.writes)
        holds = self.site("assert", "", node, lambda: self.duty("assert", self.truth(node), node))
        self.doubt_writes(written, name, node)  # a release build does not evaluate it
        if name != "assert":
            narrowing = Narrowing(NarrowingKind.STAND_IN, f"`{name}` lets control pass only if its condition holds")
            holds = x.presumed(narrowing, holds, x.TRUE)
        self.state.guard += (Fact(holds, self.text(node), "assert"),)
        self.stops = True

    def _macro_statement(self, name: str, arguments: Sequence[str] | None) -> Node | None:
        text = self.macro_text(name, arguments) if name else None
        return parse_statement(text) if text else None

    def _expand_statement(self, name: str, expansion: Node, use: Node) -> None:
        kinds = [part.type for part in parts_of(expansion) if text_of(part) != ";"]
        if kinds and (kinds[1:] or kinds[0] not in _ONE_PIECE):
            self.found.provable &= bool(use.parent and use.parent.parent and use.parent.parent.type in _SEQUENCES)
        self.expanding.append(name)
        with self.anchored(use):
            self._sequence_of(parts_of(expansion))
        self.expanding.pop()
