"""Walks a function's statements, inlining locals and merging at branches, and records each integer expression.

`FunctionSlicer` walks statements, and hands each other construct to the part that knows it. The parts share one
`SliceFrame`, use only the parts to their left, and come back for nested code through the `Walker` protocol:

    Macros, Places, Operators, LibraryCalls, Inliner, CallSlicer, LoopSlicer, Locals

What is not in view becomes an input. What probably holds is recorded with its alternative (`maybe`, `unless`), so
that a witness can take the likely reading while a proof must cover both. The walk never drops an alternative.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from tree_sitter import Node

from laneproof.cxx.slice import expressions as x
from laneproof.cxx.slice import library
from laneproof.cxx.slice.calls import CallSlicer
from laneproof.cxx.slice.expressions import CType, Expr
from laneproof.cxx.slice.frame import Setting, SliceFrame, Walker
from laneproof.cxx.slice.inlining import Inliner
from laneproof.cxx.slice.library_calls import LibraryCalls
from laneproof.cxx.slice.locals import Locals
from laneproof.cxx.slice.loops import LoopSlicer
from laneproof.cxx.slice.macros import Macros
from laneproof.cxx.slice.operators import Operators
from laneproof.cxx.slice.places import Places
from laneproof.cxx.slice.slices import Fact, LocalVariable, Slice, UseSite
from laneproof.cxx.slice.state import CALLS, JUMP, MEMORY, Exits, PathState, join, returned, selector
from laneproof.cxx.syntax import trees
from laneproof.cxx.syntax.declarations import IndexEntry
from laneproof.cxx.syntax.lexical import decode, words
from laneproof.cxx.syntax.source import FunctionDef
from laneproof.cxx.syntax.trees import (
    descendants,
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

_OPERATIONS = ("parenthesized_expression", "binary_expression", "assignment_expression", "conditional_expression")
_INERT = ("static_assert_declaration", "using_declaration", "attribute_declaration", *trees.CLASSES)
_SEQUENCES = ("compound_statement", "case_statement")
_ONE_PIECE = ("compound_statement", "do_statement", "expression_statement", "return_statement")
"""The texts of a macro that an `if` or a loop around its use takes whole."""


def slice_function(function: FunctionDef, setting: Setting, labels: Sequence[object]) -> Slice:
    """`labels` identifies each parameter, so that the two versions share the ones that correspond."""
    slicer = FunctionSlicer(SliceFrame(setting, function.qualified_name.rpartition("::")[0]))
    for template in filter(None, (function.owner_template, function.template)):
        for declared in parts_of(template.child_by_field_name("parameters")):
            slicer.locals.template_parameter(declared)
    slicer.frame.result = slicer.frame.integer_named(function.return_type)
    for parameter, label in zip(function.parameters, labels, strict=True):
        slicer.locals.parameter(parameter.type, parameter.name, label, function.node)
    for listed in (child for child in function.node.children if child.type == "field_initializer_list"):
        for member in parts_of(listed):
            slicer.calls.construct(text_of(member.children[0]), parts_of(member.children[-1]), member)
    slicer.execute(function.body)
    setting.found.result = slicer.outcome(function)
    return setting.found


def slice_definition(definition: IndexEntry, setting: Setting) -> Slice:
    """A constant or a macro, as a function with one expression."""
    slicer = FunctionSlicer(SliceFrame(setting, definition.scope))
    if node := parse_expression(definition.value):
        for place, (_, name, _) in enumerate(definition.parameters or []):
            slicer.locals.parameter("auto", name, place, node)
        kind = slicer.frame.integer_named(definition.type)
        slicer.site("definition", definition.name, node, partial(slicer.operators.value_as, node, kind))
    for site in setting.found.sites:
        site.lines = range(definition.line, definition.line + 1)
        site.checks = [replace(check, line=definition.line) for check in site.checks]
    return setting.found


class FunctionSlicer:
    def __init__(self, frame: SliceFrame) -> None:
        self.frame = frame
        self.macros = Macros(frame)
        self.places = Places(self, frame, self.macros)
        self.operators = Operators(self, frame, self.places)
        helpers = LibraryCalls(self, frame, self.operators)
        inliner = Inliner(self, frame)
        self.calls = CallSlicer(self, frame, self.macros, self.places, self.operators, helpers, inliner)
        self.loops = LoopSlicer(self, frame, self.operators, helpers)
        self.locals = Locals(self, frame, self.places, self.operators, self.calls)

    def outcome(self, function: FunctionDef) -> UseSite | None:
        frame = self.frame
        written = {cell for cell, surely in frame.writes if surely or cell == MEMORY}
        effects = any(not (isinstance(cell, LocalVariable) and cell.copy) or cell in frame.escaped for cell in written)
        if effects or frame.looped or frame.hidden_exits or frame.setting.lambdas:
            return None
        if not (frame.result and frame.returns and frame.understood):
            return None
        site = UseSite(
            "result", "", "the value that it returns", function.lines, function.body, returned(frame.returns)
        )
        site.calls = frame.found.unfollowed
        asserted = (fact for fact in frame.returns[0][0].guard if fact.kind == "assert")
        site.guard = tuple(fact for fact in asserted if all(fact in state.guard for state, _ in frame.returns))
        ends = x.FALSE
        for state, _ in frame.returns:
            ends = x.binary("||", ends, x.conjunction(fact.holds for fact in state.guard))
        # It has no value where an assert fails or no return is reached, or where anything on the way is undefined.
        site.reads = [x.binary("/", x.constant(1), ends)]
        for part in (part for part in frame.found.sites if part.value.type.bits):
            site.reads.append(x.choice(selector(part.guard), part.value, x.constant(0, part.value.type.plain)))
        return site

    def child(self, scope: str, this: Expr, anchor: Node) -> Walker:
        frame = SliceFrame(self.frame.setting, scope, this, self.frame)
        frame.anchor = self.frame.anchor or anchor
        return FunctionSlicer(frame)

    def site(self, kind: str, target: str, node: Node, compute: Callable[[], Expr]) -> Expr:
        """Evaluates an expression, and records it if it is an integer."""
        frame = self.frame
        if frame.caller or not frame.recording:
            return compute()
        site = UseSite(kind, target, one_line(node), frame.lines(node), node)
        site.guard, site.understood = (frame.state.guard + self._given(node), frame.understood and not node.has_error)
        frame.open_sites.append(site)
        site.value = compute()
        frame.open_sites.pop()
        if site.value.type.bits or site.checks:
            frame.found.sites.append(site)
        return site.value

    def _given(self, node: Node) -> tuple[Fact, ...]:
        facts = []
        for text in self.frame.setting.assumptions:
            if assumed := parse_expression(text):
                with self.frame.rehearsal(), self.frame.anchored(node):
                    facts.append(Fact(x.cast(self.value(assumed), x.BOOL), text, "given"))
        return tuple(facts)

    # Expressions

    def value(self, node: Node) -> Expr:
        if node.type in _OPERATIONS and (repaired := self._reread(node)):
            with self.frame.anchored(node):
                return self.value(repaired)
        if node.type == "lambda_expression":
            return self.locals.closure(node)
        return self.calls.evaluate(node) or self.operators.evaluate(node)

    def _reread(self, node: Node) -> Node | None:
        """The grammar can take `a < b && c > d` for a template. Brackets around `a` put that right."""
        text = node.text or b""
        if b"<" not in text or b">" not in text:
            return None
        parts = descendants(node, stop_at=("lambda_expression",))
        misread = [part.children[0] for part in parts if self.operators.is_comparison(part)]
        for name in reversed(misread):
            start, end = name.start_byte - node.start_byte, name.end_byte - node.start_byte
            text = text[:start] + b"(+" + text[start:end] + b")" + text[end:]
        return parse_expression(decode(text)) if misread else None

    def convert(self, value: Expr, kind: CType, node: Node) -> Expr:
        return self.operators.convert(value, kind, node)

    def expand(self, name: str, expansion: Node, use: Node) -> Expr:
        self.frame.expanding.append(name)
        with self.frame.anchored(use):
            value = self.value(expansion)
        self.frame.expanding.pop()
        return self.macros.as_default(name, value)

    # Statements

    def execute(self, node: Node) -> None:
        match node.type:
            case "compound_statement":
                with self.frame.block():
                    self._sequence_of(parts_of(node))
            case "expression_statement" | "attributed_statement" | "init_statement" | "else_clause" | "preproc_else":
                self._sequence_of(parts_of(node))
            case "declaration":
                for declarator in node.children_by_field_name("declarator"):
                    self.locals.declaration(node, declarator)
            case "if_statement":
                with self.frame.block():
                    self._branch(node, self.loops.test(field_of(node, "condition")), [field_of(node, "consequence")])
            case "preproc_if" | "preproc_ifdef" | "preproc_elif" | "preproc_elifdef":
                self._configuration(node)
            case "switch_statement":
                with self.frame.block():
                    self._switch(node)
            case kind if kind in trees.LOOPS:
                self.loops.loop(node)
            case "break_statement" | "continue_statement":
                self.loops.leave(again=node.type == "continue_statement")
            case "return_statement":
                self._return(node)
            case "goto_statement" | "throw_statement":
                self.frame.state.live, self.frame.stops = False, True
            case "labeled_statement" | "catch_clause" | "case_statement":
                self._arrive_from_anywhere(node)
                self._sequence_of(parts_of(node)[-1:] if node.type != "case_statement" else parts_of(node))
            case "try_statement":
                self._try(node)
            case "call_expression":
                self._call_statement(node)
            case "assignment_expression" | "update_expression":
                self.operators.assign(node)
            case "function_definition":  # a macro that takes a block
                self._arrive_from_anywhere(node)
                self.execute(field_of(node, "body"))
                self._arrive_from_anywhere(node)
            case "identifier" if expansion := self._macro_statement(text_of(node), None):
                self._expand_statement(text_of(node), expansion, node)
            case "identifier":
                self.value(node)
                self.macros.allow_for_bare_name(text_of(node))
            case "preproc_include":
                self._arrive_from_anywhere(node)
            case "preproc_call" if text_of(node.child_by_field_name("directive")).endswith("undef"):
                self.frame.found.provable = False
            case "alias_declaration":
                self.locals.alias(text_of(field_of(node, "name")), text_of(field_of(node, "type")), node)
            case "type_definition":
                for alias in (variable_of(node, each) for each in node.children_by_field_name("declarator")):
                    self.locals.alias(alias.name, alias.type, node)
            case "enum_specifier":
                for item in parts_of(node.child_by_field_name("body")):
                    self.locals.hide(text_of(item.child_by_field_name("name")), x.GUESS, item)
            case kind if kind not in _INERT and not kind.startswith("preproc"):
                self.value(node)

    def _sequence_of(self, statements: Sequence[Node]) -> None:
        for statement in statements:
            self.frame.understood &= statement.type != "ERROR" and not any(
                c.is_missing or c.is_error for c in statement.children
            )
            self.execute(statement)

    def _branch(self, node: Node, condition: Expr, body: Sequence[Node], test: Node | None = None) -> None:
        start, test = self.frame.state, test or field_of(node, "condition")
        self.frame.state = start.assuming(self.loops.fact(condition, test))
        self._sequence_of(body)
        taken, self.frame.state = self.frame.state, start.assuming(self.loops.fact(condition, test, negated=True))
        if alternative := node.child_by_field_name("alternative"):
            self.execute(alternative)
        self.frame.state = join([taken, self.frame.state], self.frame.line(node))

    def _configuration(self, node: Node) -> None:
        """Both arms of an #if are walked, under an input that stands for the build."""
        test = node.child_by_field_name("condition") or field_of(node, "name")
        text = one_line(test) if node.type in ("preproc_if", "preproc_elif") else f"defined({one_line(test)})"
        condition = self.frame.name(x.unknown(("#if", text), x.BOOL), node, f"#if {text}")
        if any(macro.kind == "macro" and not macro.path for macro in self.frame.index.named(one_line(test))):  # from -D
            text = "1" if "def" in node.type else self.frame.index.named(text)[0].value
        condition = {"0": x.FALSE, "1": x.TRUE}.get(text, condition)
        condition = x.negation(condition) if "ndef" in node.children[0].type else condition
        body = [part for part in parts_of(node) if part not in (test, node.child_by_field_name("alternative"))]
        self._branch(node, condition, body, test)

    def _switch(self, node: Node) -> None:
        frame = self.frame
        subject = self.loops.test(field_of(node, "condition"), "switch")
        statements = parts_of(field_of(node, "body"))
        matches = {
            case.id: x.cast(self.operators.operate("==", subject, self.value(label), label), x.BOOL)
            for case in statements
            if case.type == "case_statement" and (label := case.child_by_field_name("value"))
        }
        other = Fact(x.conjunction(map(x.negation, matches.values())), f"no case at line {frame.line(node)} matches")
        entry, outer, exits = frame.state, frame.exits, Exits([], None)
        frame.state, frame.exits = (
            PathState(dict(entry.cells), (*entry.guard, Fact(x.FALSE, "")), live=False),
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
            frame.state = join([frame.state, arrival], frame.line(node))
            self._sequence_of([part for part in parts_of(case) if part != label])
        frame.exits = outer
        frame.state = join([*exits.breaks, frame.state, *unmatched], frame.line(node))
        self.macros.allow_for_breaks(exits.unseen, len(entry.guard))

    def _return(self, node: Node) -> None:
        for part in parts_of(node):
            value = self.site("return", "", part, partial(self.operators.value_as, part, self.frame.result))
            if self.frame.state.live:
                self.frame.returns.append((self.frame.state.copy(), value))
        self.frame.state.live = False

    def _try(self, node: Node) -> None:
        for part in parts_of(node):
            self.execute(part)
        self._arrive_from_anywhere(node)

    def _arrive_from_anywhere(self, node: Node) -> None:
        self.frame.looped = True
        self.frame.state = PathState(self.frame.state.cells)
        for cell in list(self.frame.state.cells):
            if isinstance(cell, LocalVariable):
                self.frame.forget(cell, "label", node, surely=True)
            else:
                self.frame.write(cell, self.frame.fresh("label"))
        self.frame.state.cells[JUMP] = self.frame.fresh(JUMP)
        self.frame.doubt_memory(CALLS, node)

    def _call_statement(self, node: Node) -> None:
        function, parts = field_of(node, "function"), parts_of(node.child_by_field_name("arguments"))
        name = name_parts(function)[-1] if function.type != "field_expression" else ""
        expansion = self._macro_statement(name, [*map(one_line, parts)])
        if library.ASSERT.fullmatch(name) and parts and not (expansion and "assert" in words(text_of(expansion))):
            self._assert(name, unwrapped(parts[0]))
        elif name in library.NEVER_RETURN and self._is_standard(function):
            self.frame.state.live, self.frame.stops = False, True
        elif library.NO_RETURN.fullmatch(name):
            narrowing = Narrowing(NarrowingKind.STAND_IN, f"`{name}` does not return")
            self.frame.doubt_memory(CALLS, node)
            self.frame.state.guard += (Fact(x.presumed(narrowing, x.FALSE, x.TRUE), f"{name} returns"),)
            self.frame.stops = True
        elif expansion:
            self._expand_statement(name, expansion, node)
        else:  # the site has no value, and is kept only for what may fail inside the callee
            self.site("call", one_line(function), node, lambda: x.unknown("discarded", x.OBJECT, self.value(node)))
            if function.type == "identifier":
                self.macros.allow_for_unseen_call(name)

    def _is_standard(self, function: Node) -> bool:
        """The name is not one of the project's own."""
        path = name_parts(function)
        return path[:-1] in ((), ("std",), ("llvm",)) and all(
            map(library.is_library, self.frame.index.lookup(path, self.frame.scope))
        )

    def _assert(self, name: str, node: Node) -> None:
        """The standard's `assert` states a condition. Anything else with such a name is only presumed to."""
        while operator_of(node) == "&&" and text_of(field_of(node, "right")).startswith('"'):
            node = unwrapped(field_of(node, "left"))
        if text_of(node) in ("0", "false") or text_of(node).startswith('!"'):
            return
        written = len(self.frame.writes)
        holds = self.site("assert", "", node, lambda: self.frame.require("assert", self.operators.truth(node), node))
        self.frame.doubt_writes(written, name, node)  # a release build does not evaluate it
        if name != "assert":
            narrowing = Narrowing(NarrowingKind.STAND_IN, f"`{name}` lets control pass only if its condition holds")
            holds = x.presumed(narrowing, holds, x.TRUE)
        self.frame.state.guard += (Fact(holds, self.frame.text(node), "assert"),)
        self.frame.stops = True

    def _macro_statement(self, name: str, arguments: Sequence[str] | None) -> Node | None:
        text = self.macros.replacement(name, arguments) if name else None
        return parse_statement(text) if text else None

    def _expand_statement(self, name: str, expansion: Node, use: Node) -> None:
        kinds = [part.type for part in parts_of(expansion) if text_of(part) != ";"]
        if kinds and (kinds[1:] or kinds[0] not in _ONE_PIECE):
            self.frame.found.provable &= bool(use.parent and use.parent.parent and use.parent.parent.type in _SEQUENCES)
        facts = len(self.frame.state.guard)
        self.frame.expanding.append(name)
        with self.frame.anchored(use):
            self._sequence_of(parts_of(expansion))
        self.frame.expanding.pop()
        self.macros.allow_for_override(name, facts)
