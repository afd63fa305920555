"""The slicer's layer for what a function declares: parameters, variables, aliases and lambdas."""

import re
from dataclasses import replace
from functools import partial

from tree_sitter import Node

from laneproof.cxx.slice import expressions as x
from laneproof.cxx.slice.context import as_object
from laneproof.cxx.slice.expressions import Expr, Type
from laneproof.cxx.slice.loops import Loops
from laneproof.cxx.slice.slices import Variable
from laneproof.cxx.slice.state import CALLS, MEMORY
from laneproof.cxx.syntax import trees
from laneproof.cxx.syntax.lexical import is_writable, words
from laneproof.cxx.syntax.trees import (
    field_of,
    parse_expression,
    parts_of,
    return_type,
    text_of,
    variable_of,
)


class Locals(Loops):
    def parameter(self, spelling: str, name: str, label: object, node: Node) -> Expr:
        kind = self.type_named(spelling)
        kind = self.setting.types.given.get(name, kind) if kind.guessed else kind
        value = self.name(x.unknown(("parameter", label), kind), node, name)
        fixed = "const" in spelling.split() and not set("*&") & set(spelling)
        reference = "&" in spelling or self.types.hides_reference(spelling)
        self.declare(Variable(name, kind, fixed and not reference, copy=not reference), value)
        return value

    def template_parameter(self, node: Node) -> None:
        if "type_parameter" not in node.type:
            written = variable_of(node, node.child_by_field_name("declarator"))
            self.hide(written.name, self.type_named(written.type), node)
        elif names := [text_of(part) for part in parts_of(node) if part.type == "type_identifier"]:
            kind = self.types.given.get(names[0], replace(x.GUESS, name=names[0], origin=("template", names[0])))
            self.types = self.types.with_alias(names[0], kind)

    def hide(self, name: str, kind: Type, node: Node) -> None:
        """A constant whose value is not known must not be taken for something else of its name."""
        if self.index.named(name):
            self.declare(Variable(name, kind, fixed=True), self.name(self.fresh(name, kind), node, name))

    def alias(self, name: str, spelling: str, node: Node) -> None:
        self.types = self.types.with_alias(name, self.type_named(spelling) if "{" not in spelling else Type(name=name))
        self.found.provable &= not (is_writable(spelling) or (node.parent and node.parent.type.startswith("preproc")))

    def declaration(self, node: Node, declarator: Node) -> None:
        written = variable_of(node, declarator)
        given = declarator.child_by_field_name("value") or node.child_by_field_name("value")
        if not written.name:
            return self._structured_binding(node, declarator, given)
        parts = parts_of(given) if given and given.type in ("argument_list", "initializer_list") else None
        like_function = declarator.type == "function_declarator"  # `T a(b);`
        if like_function:
            written = trees.VarDecl(written.name, text_of(field_of(node, "type")))
            given = parse_expression(text_of(field_of(declarator, "parameters")))
        name, declared = written.name, self.type_named(written.type)
        automatic, reference = "auto" in words(written.type.partition("<")[0]), written.type.endswith("&")
        if parts is not None and len(parts) == 1 and (automatic or declared.bits):
            given, parts = parts[0], None
        marks, fixed = trees.specifiers_of(node), trees.is_constant(node, declarator)
        if given and reference and (aliased := self.local(given)):
            if automatic or is_writable(written.type) or not _may_convert(aliased.type, declared):
                self.scopes[-1][name] = aliased
                return
            if declared.guessed or aliased.type.guessed:  # it is an alias or a copy, depending on the types
                self.escape(aliased)
        elif given and (reference or (like_function and not declared.is_integer)):
            free_call = given.type == "call_expression" and field_of(given, "function").type != "field_expression"
            for part in parts_of(given.child_by_field_name("arguments")) if free_call else [given]:
                self.escape(*self.designated(part))
        if given is None or ("static" in marks and not fixed):
            value = self.name(self.fresh(name, declared), node, name)
        elif parts is not None:
            value = self.construct(written.type, parts, node)
            value = value if declared.bits else self.fresh(name, declared)
            if parts and given.type == "argument_list":
                self.sized(value, name, parts[0])
        elif like_function:
            with self.anchored(node):
                value = self._initial(given, declared, automatic)
                self.sized(value, name, given)
        else:
            value = self._initial_site(node, written, given, automatic)
            if not automatic and declared.guessed:
                declared = self.typed(declared, name, node)
                value = self.convert(value, declared, declarator)
        if automatic and "*" in written.type:
            value = as_object(value)
        if "static" in marks and fixed and value.inputs:
            value = x.doubted(value, "at the first call")
        self.found.provable &= not (self._hides_reference(written.type) or (automatic and value.type.used_bits))
        kind = replace(value.type if automatic else declared, used_bits=0)
        fixed &= not reference
        variable = self.declare(Variable(name, kind, fixed, not reference, given), value)
        called = given is not None and given.type == "call_expression"
        variable.destructs = not reference and (self.is_class(kind) or (kind.guessed and (called or not automatic)))
        if variable.destructs and (self.is_class(kind) or given is None):
            self.presume_pure(kind.name)
        if marks & {"static", "extern"}:
            self.escape(variable)
        if self.caller and "static" in marks and not fixed:  # the callee has state
            self.write(MEMORY, self.fresh(name))

    def _hides_reference(self, spelling: str) -> bool:
        """As `T (&a)` does, or `decltype(auto)`, or an alias. The slicer takes such a variable for a copy."""
        return bool(re.search(r"&\s*[()](?!.*[>\[])|decltype\(auto", spelling)) or self.types.hides_reference(spelling)

    def _structured_binding(self, node: Node, declarator: Node, given: Node | None) -> None:
        if given:
            self.value(given)
        for name in map(text_of, trees.declared_names(node)):
            kind = self.typed(x.GUESS, name, node)
            bound = Variable(name, kind, copy=not text_of(declarator).startswith("&"))
            self.declare(bound, self.name(self.fresh(name, kind), node, name))

    def _initial_site(self, node: Node, written: trees.VarDecl, given: Node, automatic: bool) -> Expr:
        count, compute = len(self.found.sites), partial(self._initial, given, self.type_named(written.type), automatic)
        value = self.site("assignment", written.name, given, compute, written.name)
        if self.caller:  # it is computed even on the paths that do not use it
            self.stops |= any(part.op in ("/", "%", *x.SHIFTS) and part.args[1].inputs for part in x.nodes([value]))
        for site in self.found.sites[count:][-1:]:
            if site.value is value and site.target == written.name:
                site.declared, site.text = value.type.plain, f"{written.type} {written.name} = {site.text}"
                site.lines = range(self.line(node), site.lines.stop)
        return value

    def _initial(self, given: Node, declared: Type, automatic: bool) -> Expr:
        value = self.value(given)
        if value.op == "input" and value.type.guessed and value.data[0] in ("call", "place"):
            self.found.uses.setdefault(value.data[1], []).append(None if automatic else declared)
        if automatic or declared.guessed:
            return value
        if value.type.is_integer and not declared.bits:  # an integer that initialises an object is a site of its own
            self.site("argument", f"1 of {declared.name}", given, lambda: value)
        return self.convert(self.number(value, given) if declared.bits else value, declared, given)

    def compound(self, node: Node) -> Expr:
        return self._lambda(node) if node.type == "lambda_expression" else super().compound(node)

    def _lambda(self, node: Node) -> Expr:
        """Its body is walked here, for its sites. It runs later, when what it shares may have changed."""
        closure, declarator = self.fresh("lambda", Type(name="lambda")), node.child_by_field_name("declarator")
        self.setting.lambdas[closure] = node, [dict(scope) for scope in self.scopes]
        saved = self.state, self.returns, self.result, self.exits, self.open_sites, self.loops, self.looped, self.writes
        self.state, self.returns, self.exits, self.open_sites, self.loops = self.state.copy(), [], (), [], []
        self.result = self.integer_named(return_type(node, declarator))
        shared = [variable for name in sorted(words(text_of(node))) if (variable := self.variable(name))]
        by_reference = "&" in text_of(field_of(node, "captures"))
        for variable in shared if by_reference else ():
            self.forget(variable, closure.data, node, surely=self.is_placeholder(variable))
        self.writes = []
        self.doubt_memory(CALLS, node)
        with self.block():
            for capture in parts_of(node.child_by_field_name("captures")):
                if capture.type == "lambda_capture_initializer":
                    self.escape(*self.designated(field_of(capture, "right")) if text_of(capture)[0] == "&" else ())
                    self.parameter("auto", text_of(field_of(capture, "left")), (closure.data, capture.start_byte), node)
            for place, parameter in enumerate(trees.parameters_of(declarator)):
                self.parameter(parameter.type, parameter.name, (closure.data, place), node)
            with self.rehearsal() as written:
                self.execute(field_of(node, "body"))
            self.scramble(written, closure.data, node)
            self.execute(field_of(node, "body"))
        self.state, self.returns, self.result, self.exits, self.open_sites, self.loops, self.looped, self.writes = saved
        for variable in shared:
            if (variable, True) in written:
                self.escaped[variable] = True
                self.forget(variable, closure.data, node, surely=True)
            elif (variable, False) in written and by_reference:
                self.escape(variable)
        return closure


def _may_convert(source: Type, target: Type) -> bool:
    """Whether binding a `const` reference may make a temporary."""
    if not (source.bits and target.bits):
        return False
    if source.guessed or target.guessed:
        return not target.origin or source.origin != target.origin
    return source.plain != target.plain
