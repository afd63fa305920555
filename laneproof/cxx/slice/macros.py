"""Macros in a slice: which can be expanded, and what the others may do."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from tree_sitter import Node

from laneproof.cxx.slice import expressions as x
from laneproof.cxx.slice.expressions import Expr
from laneproof.cxx.slice.frame import SliceFrame
from laneproof.cxx.slice.state import CALLS
from laneproof.cxx.syntax.lexical import words
from laneproof.cxx.syntax.trees import one_line, operator_of, parse_expression, parts_of, text_of
from laneproof.support.results import Narrowing, NarrowingKind

_LOOSE = ("binary_expression", "conditional_expression", "assignment_expression", "comma_expression")
_TIGHT = [f"{kind}_expression" for kind in ("binary", "conditional", "unary", "cast", "field", "pointer", "subscript")]


@dataclass
class Macros:
    frame: SliceFrame

    def replacement(self, name: str, arguments: Sequence[str] | None) -> str | None:
        """The replacement, if the macro has one definition in view."""
        macros = [d for d in self.frame.index.named(name) if d.kind == "macro"]
        if len({(d.value, str(d.parameters)) for d in macros}) != 1 or not self.frame.may_expand(name):
            return None
        parameters = macros[0].parameters
        if parameters is None or arguments is None:
            return macros[0].value if parameters is None and arguments is None else None
        if len(parameters) != len(arguments) or re.search(r"#|__VA_ARGS__", macros[0].value):
            return None
        given = {parameter[1]: argument for parameter, argument in zip(parameters, arguments, strict=True)}
        return re.sub(r'"(?:\\.|[^"\\])*"|\w+', lambda word: given.get(word[0], word[0]), macros[0].value)

    def expression(self, name: str, arguments: Sequence[str] | None, use: Node) -> Node | None:
        """Not one that lacks the brackets to keep its meaning beside an operator: that stays an input."""
        if use.parent and use.parent.type in _TIGHT and self._is_loose(name, arguments):
            self.frame.found.provable = False
            return None
        text = self.replacement(name, arguments)
        return parse_expression(text) if text else None

    def _is_loose(self, name: str, arguments: Sequence[str] | None, depth: int = 6) -> bool:
        """By any of its definitions, or by a macro that one of them stands for."""
        only = self.replacement(name, arguments)
        texts = [only] if only else [d.value for d in self.frame.index.named(name) if d.kind == "macro"]
        for node in filter(None, map(parse_expression, texts)):
            inner, listed = text_of(node.child_by_field_name("function") or node), node.child_by_field_name("arguments")
            passed = [*map(one_line, parts_of(listed))] if listed else None
            if node.type in _LOOSE or (depth > 1 and inner != name and self._is_loose(inner, passed, depth - 1)):
                return True
        return False

    def allow_for_unexpanded(self, name: str, use: Node) -> bool:
        """Doubts what a macro in view may change, when it is not expanded. True if its value may vary."""
        named, pastes, pending = set[str](), False, [name]
        while pending:
            for macro in (d for d in self.frame.index.named(pending.pop()) if d.kind == "macro"):
                new = words(macro.value) - {parameter[1] for parameter in macro.parameters or []} - named
                named, pastes = named | new, pastes or "##" in macro.value
                pending += new
        self.frame.found.provable &= named.isdisjoint(("break", "continue", "goto"))
        if not named.isdisjoint(("return", "throw")):
            self.frame.hidden_exits += 1
        reached = [variable for variable in self.frame.visible() if pastes or variable.name in named]
        for variable in reached:
            self.frame.forget(variable, name, use, surely=False)
        self.allow_for_override(name, len(self.frame.state.guard))
        steady = ("macro", "constant", "enumerator")
        varies = any({d.kind for d in self.frame.index.named(word)}.isdisjoint(steady) for word in named)
        if varies:
            self.frame.doubt_memory(CALLS, use)
        return varies or bool(reached)

    # Names that no file in view declares

    def may_be_unseen(self, name: str) -> bool:
        """Whether it may be a macro: it is written as one, or a header that is not in view could define it."""
        index = self.frame.index
        if index.named(name) or self.frame.variable(name) or name in self.frame.setting.types.given:
            return False
        return name.isupper() or (index.lacks_headers and not name.startswith("__"))

    def allow_for_unseen(self, name: str) -> None:
        if self.may_be_unseen(name):
            self._presume_locals(_no_macro(name), name)

    def allow_for_unseen_call(self, name: str) -> None:
        """As a statement, it may also jump. A call that is not followed spoils the function's value anyway."""
        if self.may_be_unseen(name):
            if name.isupper():
                self.frame.hidden_exits += 1
            self._may_break(name)

    def allow_for_bare_name(self, name: str) -> None:
        """An undeclared name that is a whole statement is a macro, however it is spelt."""
        if not (self.frame.index.named(name) or self.frame.variable(name)):
            self.frame.hidden_exits += 1
            self._may_break(name)
            self._presume_locals(_no_macro(name), name)
            self.frame.presume_memory(_no_macro(name), name)

    def _may_break(self, name: str) -> None:
        if self.frame.exits:
            self.frame.exits[-1].unseen.append(name)

    def allow_for_breaks(self, names: Sequence[str], facts: int) -> None:
        """After a `switch`, which these statements may have left early."""
        for name in dict.fromkeys(names):
            self._presume_state(_no_macro(name), name, facts)

    def as_one_value(self, name: str, value: Expr, use: Node) -> Expr:
        """Each use of a macro may have another value, and may lose its meaning beside another operator."""
        operators = []
        while (outer := use.parent) and outer.type in _TIGHT:
            operators.append((outer.type, operator_of(outer), outer.start_byte == use.start_byte))
            use = outer
        other = x.unknown(self.frame.fresh((name, *operators)).data, value.type, value)
        return x.presumed(_no_macro(name), value, other)

    def as_argument(self, name: str, value: Expr, argument: Node) -> Expr:
        """An unseen macro may paste its argument beside an operator, with no brackets."""
        call = argument.parent and argument.parent.parent
        gives_value = call and call.parent and call.parent.type != "expression_statement"
        is_suspect = name.isupper() or (call and gives_value and text_of(call.child_by_field_name("function")) == name)
        if not (is_suspect and argument.type in _LOOSE and value.type.bits and self.may_be_unseen(name)):
            return value
        return x.presumed(_no_macro(name), value, x.unknown(("pasted", operator_of(argument)), value.type, value))

    def _presume_locals(self, narrowing: Narrowing, name: str) -> None:
        for variable in self.frame.visible():
            if not variable.fixed:
                self.frame.presume_local(narrowing, variable, name)

    # Defaults under #ifndef

    def as_default(self, name: str, value: Expr) -> Expr:
        """The value of an expanded macro, if nothing overrides its definition."""
        if not self.frame.index.may_be_overridden(name):
            return value
        self.frame.found.defaults[_has_default(name)] = None
        is_constant = all(macro.parameters is None for macro in self.frame.index.named(name)) and not value.inputs
        other = x.unknown(("overridden", name) if is_constant else self.frame.fresh(name).data, x.guessed(value.type))
        return x.presumed(_has_default(name), value, other)

    def allow_for_override(self, name: str, facts: int) -> None:
        """After a statement's expansion, which added the facts of the guard beyond the first `facts`."""
        if self.frame.index.may_be_overridden(name):
            self.frame.found.defaults[_has_default(name)] = None
            self._presume_state(_has_default(name), name, facts)

    def _presume_state(self, narrowing: Narrowing, name: str, facts: int) -> None:
        state = self.frame.state
        added = [
            replace(fact, holds=x.presumed(narrowing, fact.holds, self.frame.fresh(name, x.BOOL)))
            for fact in state.guard[facts:]
        ]
        state.guard = (*state.guard[:facts], *added)
        self._presume_locals(narrowing, name)
        self.frame.presume_memory(narrowing, name)


def _no_macro(name: str) -> Narrowing:
    return Narrowing(NarrowingKind.STAND_IN, f"`{name}`, which is not in view, acts as a variable or a function does")


def _has_default(name: str) -> Narrowing:
    return Narrowing(NarrowingKind.CONFIGURATION, f"`{name}` has the default that its #ifndef gives (set it with -D)")
