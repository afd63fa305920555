"""What a sliced function declares: parameters, variables, aliases and lambdas."""

import re
from dataclasses import dataclass, replace
from functools import partial

from tree_sitter import Node

from laneproof.cxx.slice import expressions as x
from laneproof.cxx.slice.calls import CallSlicer
from laneproof.cxx.slice.expressions import CType, Expr
from laneproof.cxx.slice.frame import SliceFrame, Walker, as_object, may_be_lvalue
from laneproof.cxx.slice.operators import Operators
from laneproof.cxx.slice.places import Places
from laneproof.cxx.slice.slices import LocalVariable
from laneproof.cxx.slice.state import CALLS, MEMORY, Presumed
from laneproof.cxx.syntax import trees
from laneproof.cxx.syntax.lexical import is_writable, words
from laneproof.cxx.syntax.trees import field_of, parse_expression, parts_of, return_type, text_of, variable_of


@dataclass
class Locals:
    walker: Walker
    frame: SliceFrame
    places: Places
    operators: Operators
    calls: CallSlicer

    def parameter(self, spelling: str, name: str, label: object, node: Node) -> None:
        kind = self.frame.type_named(spelling)
        kind = self.frame.setting.types.given.get(name, kind) if kind.guessed else kind
        value = self.frame.name(x.unknown(("parameter", label), kind), node, name)
        fixed = "const" in spelling.split() and not set("*&") & set(spelling)
        reference = "&" in spelling or self.frame.types.hides_reference(spelling)
        variable = self.frame.declare(LocalVariable(name, kind, fixed and not reference, copy=not reference), value)
        self._allow_for_reference(variable, spelling)

    def _allow_for_reference(self, variable: LocalVariable, spelling: str, *bound: LocalVariable) -> None:
        if variable.type.guessed and (narrowing := self.frame.unless_reference(spelling)):
            self.frame.aliased |= dict.fromkeys([variable, *[each for each in bound if not each.fixed]], narrowing)

    def template_parameter(self, node: Node) -> None:
        if "type_parameter" not in node.type:
            written = variable_of(node, node.child_by_field_name("declarator"))
            self.hide(written.name, self.frame.type_named(written.type), node)
        elif names := [text_of(part) for part in parts_of(node) if part.type == "type_identifier"]:
            kind = self.frame.types.given.get(names[0], replace(x.GUESS, name=names[0], origin=("template", names[0])))
            self.frame.types = self.frame.types.with_alias(names[0], kind)

    def hide(self, name: str, kind: CType, node: Node) -> None:
        """A constant whose value is not known must not be taken for something else of its name."""
        frame = self.frame
        if frame.index.named(name):
            frame.declare(LocalVariable(name, kind, fixed=True), frame.name(frame.fresh(name, kind), node, name))

    def alias(self, name: str, spelling: str, node: Node) -> None:
        frame = self.frame
        frame.types = frame.types.with_alias(
            name, frame.type_named(spelling) if "{" not in spelling else CType(name=name)
        )
        frame.found.provable &= not (is_writable(spelling) or (node.parent and node.parent.type.startswith("preproc")))

    def declaration(self, node: Node, declarator: Node) -> None:
        frame = self.frame
        written = variable_of(node, declarator)
        given = declarator.child_by_field_name("value") or node.child_by_field_name("value")
        if not written.name:
            return self._structured_binding(node, declarator, given)
        parts = parts_of(given) if given and given.type in ("argument_list", "initializer_list") else None
        like_function = declarator.type == "function_declarator"  # `T a(b);`
        if like_function:
            written = trees.VarDecl(written.name, text_of(field_of(node, "type")))
            given = parse_expression(text_of(field_of(declarator, "parameters")))
        name, declared = written.name, frame.type_named(written.type)
        automatic, reference = "auto" in words(written.type.partition("<")[0]), written.type.endswith("&")
        if parts is not None and len(parts) == 1 and (automatic or declared.bits):
            given, parts = parts[0], None
        marks, fixed = trees.specifiers_of(node), trees.is_constant(node, declarator)
        if given and reference and (aliased := frame.local(given)):
            if automatic or is_writable(written.type) or not _may_convert(aliased.type, declared):
                frame.scopes[-1][name] = aliased
                return
            if declared.guessed or aliased.type.guessed:  # it is an alias or a copy, depending on the types
                frame.escape(aliased)
        elif given and (reference or (like_function and not declared.is_integer)):
            free_call = given.type == "call_expression" and field_of(given, "function").type != "field_expression"
            for part in parts_of(given.child_by_field_name("arguments")) if free_call else [given]:
                frame.escape(*frame.designated(part))
        if given is None or ("static" in marks and not fixed):
            value = frame.name(frame.fresh(name, declared), node, name)
        elif parts is not None:
            value = self.calls.construct(written.type, parts, node)
            value = value if declared.bits else frame.fresh(name, declared)
            if parts and given.type == "argument_list":
                self.places.sized(value, name, parts[0])
        elif like_function:
            with frame.anchored(node):
                value = self._initial(given, declared, automatic)
                self.places.sized(value, name, given)
        else:
            value = self._initial_site(node, written, given, automatic)
            if not automatic and declared.guessed:
                declared = frame.typed(declared, name, node)
                value = self.operators.convert(value, declared, declarator)
        if automatic and "*" in written.type:
            value = as_object(value)
        if "static" in marks and fixed and value.inputs:
            value = x.doubted(value, "at the first call")
        frame.found.provable &= not (self._hides_reference(written.type) or (automatic and value.type.used_bits))
        kind = replace(value.type if automatic else declared, used_bits=0)
        fixed &= not reference
        variable = frame.declare(LocalVariable(name, kind, fixed, not reference, given), value)
        if given and may_be_lvalue(given):
            self._allow_for_reference(variable, written.type, *frame.designated(given))
            if frame.is_class(kind):  # it may keep a reference, or be one
                frame.escape(*frame.designated(given))
        called = given is not None and given.type == "call_expression"
        variable.destructs = not reference and (frame.is_class(kind) or (kind.guessed and (called or not automatic)))
        if variable.destructs and (frame.is_class(kind) or given is None):
            frame.presume_pure(kind.name)
        if marks & {"static", "extern"}:
            frame.escape(variable)
        if frame.caller and "static" in marks and not fixed:  # the callee has state
            frame.write(MEMORY, frame.fresh(name))

    def _hides_reference(self, spelling: str) -> bool:
        """As `T (&a)` does, or `decltype(auto)`, or an alias. The slicer takes such a variable for a copy."""
        return bool(re.search(r"&\s*[()](?!.*[>\[])|decltype\(auto", spelling)) or self.frame.types.hides_reference(
            spelling
        )

    def _structured_binding(self, node: Node, declarator: Node, given: Node | None) -> None:
        if given:
            self.walker.value(given)
        for name in map(text_of, trees.declared_names(node)):
            kind = self.frame.typed(x.GUESS, name, node)
            bound = LocalVariable(name, kind, copy=not text_of(declarator).startswith("&"))
            self.frame.declare(bound, self.frame.name(self.frame.fresh(name, kind), node, name))

    def _initial_site(self, node: Node, written: trees.VarDecl, given: Node, automatic: bool) -> Expr:
        frame = self.frame
        count, compute = (
            len(frame.found.sites),
            partial(self._initial, given, frame.type_named(written.type), automatic),
        )
        value = self.walker.site("assignment", written.name, given, compute)
        if frame.caller:  # it is computed even on the paths that do not use it
            frame.stops |= any(part.op in ("/", "%", *x.SHIFTS) and part.args[1].inputs for part in x.nodes([value]))
        for site in frame.found.sites[count:][-1:]:
            if site.value is value and site.target == written.name:
                site.declared, site.text = value.type.plain, f"{written.type} {written.name} = {site.text}"
                site.lines = range(frame.line(node), site.lines.stop)
        return value

    def _initial(self, given: Node, declared: CType, automatic: bool) -> Expr:
        value = self.walker.value(given)
        source = value.args[0] if value.op == "maybe" and not self.frame.local(given) else value
        if source.op == "input" and source.type.guessed and source.data[0] in ("call", "place"):
            self.frame.found.uses.setdefault(source.data[1], []).append(None if automatic else declared)
        if automatic or declared.guessed:
            return value
        if value.type.is_integer and not declared.bits:  # an integer that initialises an object is a site of its own
            self.walker.site("argument", f"1 of {declared.name}", given, lambda: value)
        return self.operators.convert(self.operators.number(value, given) if declared.bits else value, declared, given)

    def closure(self, node: Node) -> Expr:
        """Its body is walked here, for its sites. It runs later, when what it shares may have changed."""
        frame = self.frame
        closure, declarator = frame.fresh("lambda", CType(name="lambda")), node.child_by_field_name("declarator")
        frame.setting.lambdas[closure] = node, [dict(scope) for scope in frame.scopes]
        shared = [variable for name in sorted(words(text_of(node))) if (variable := frame.variable(name))]
        by_reference = "&" in text_of(field_of(node, "captures"))
        with frame.in_lambda():
            frame.result = frame.integer_named(return_type(node, declarator))
            if by_reference:
                for variable in shared:
                    frame.forget(variable, closure.data, node, surely=frame.is_placeholder(variable))
            frame.writes = []
            frame.doubt_memory(CALLS, node)
            with frame.block():
                for capture in parts_of(node.child_by_field_name("captures")):
                    if capture.type == "lambda_capture_initializer":
                        frame.escape(
                            *frame.designated(field_of(capture, "right")) if text_of(capture)[0] == "&" else ()
                        )
                        self.parameter(
                            "auto", text_of(field_of(capture, "left")), (closure.data, capture.start_byte), node
                        )
                for place, parameter in enumerate(trees.parameters_of(declarator)):
                    self.parameter(parameter.type, parameter.name, (closure.data, place), node)
                with frame.rehearsal() as written:
                    self.walker.execute(field_of(node, "body"))
                frame.scramble(written, closure.data, node)
                self.walker.execute(field_of(node, "body"))
        for variable in shared:
            if (variable, True) in written:
                frame.escaped[variable] = True
                frame.forget(variable, closure.data, node, surely=True)
            elif (variable, False) in written and by_reference:
                frame.escape(variable)
        for cell, _ in written:
            if by_reference and isinstance(cell, Presumed):
                frame.aliased[cell.variable] = cell.narrowing
        return closure


def _may_convert(source: CType, target: CType) -> bool:
    """Whether binding a `const` reference may make a temporary."""
    if not (source.bits and target.bits):
        return False
    if source.guessed or target.guessed:
        return not target.origin or source.origin != target.origin
    return source.plain != target.plain
