"""Operators, casts and assignments in a slice."""

import ast
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from tree_sitter import Node

from laneproof.cxx.slice import expressions as x
from laneproof.cxx.slice.expressions import CType, Expr, identity
from laneproof.cxx.slice.frame import SliceFrame, Walker, as_object
from laneproof.cxx.slice.places import Places
from laneproof.cxx.slice.slices import Fact
from laneproof.cxx.slice.state import CALLS, changed_cells, join
from laneproof.cxx.slice.typenames import literal
from laneproof.cxx.syntax.trees import field_of, one_line, operator_of, parts_of, target_of, text_of, unwrapped

NULL = x.unknown("nullptr", CType(pointer=True))
_TEXT = CType(name="string")


@dataclass
class Operators:
    walker: Walker
    frame: SliceFrame
    places: Places

    def is_comparison(self, template: Node) -> bool:
        plain = template.parent is not None and template.parent.type not in ("field_expression", "qualified_identifier")
        if template.type != "template_function" or not plain:
            return False
        return bool(
            self.frame.variable(text_of(template.children[0])) or re.match(r"\w+ < .*(&&|\|\|)", one_line(template))
        )

    def evaluate(self, node: Node) -> Expr:
        match node.type:
            case "template_function" if self.is_comparison(node):
                self.frame.understood = False
            case "identifier" | "qualified_identifier" | "template_function":
                return self.places.identifier(node)
            case "field_expression":
                return self.places.member(node)
            case "subscript_expression":
                return self.places.element(node)
            case "number_literal":
                return _number(text_of(node))
            case "true" | "false":
                return x.TRUE if node.type == "true" else x.FALSE
            case "char_literal" if re.fullmatch(r"'([ -\[\]-~]|\\[0nt'\\])'", text_of(node)):
                return x.constant(ord(ast.literal_eval(text_of(node))), CType(8, True))
            case "string_literal" | "concatenated_string" | "raw_string_literal":
                return x.unknown(one_line(node), _TEXT)
            case "null":
                return NULL
            case "this":
                return self.frame.this
            case "parenthesized_expression" | "comma_expression" if parts_of(node) and not node.has_error:
                return [self.walker.value(part) for part in parts_of(node)][-1]
            case "binary_expression":
                return self._binary(node)
            case "unary_expression":
                return self._unary(operator_of(node), self.walker.value(field_of(node, "argument")), node)
            case "pointer_expression":
                return self.places.pointee(node) if operator_of(node) == "*" else self._address(node)
            case "conditional_expression" if node.child_by_field_name("consequence"):
                return self._conditional(node)
            case "cast_expression":
                return self._cast(node)
            case "sizeof_expression":
                return self._sizeof(node)
            case "assignment_expression" | "update_expression":
                before, after = self.assign(node)
                self.frame.effect(one_line(target_of(node)), before, after)
                return before if node.children[-1].type in ("++", "--") else after
        return self._opaque(node)

    def _opaque(self, node: Node) -> Expr:
        """Anything else: it may change memory, and every local that it names."""
        self.frame.understood &= not node.has_error
        for word in dict.fromkeys(re.findall(r"\w+", text_of(node))):
            if variable := self.frame.variable(word):
                self.frame.forget(variable, "unparsed", node, surely=node.has_error)
        self.frame.doubt_memory(CALLS, node)
        return self.frame.name(self.frame.fresh(one_line(node)), node)

    def number(self, value: Expr, node: Node) -> Expr:
        """An object that meets an integer, as what its conversion operator gives."""
        if value.type.bits or value.type.pointer or not value.type.name:
            return value
        conversions = self.frame.index.members(value.type.name, "operator cast")
        kind = self.places.declared_type(conversions) if conversions else x.OBJECT
        return self.convert(value, kind, node) if kind.bits else value

    def convert(self, value: Expr, kind: CType, node: Node) -> Expr:
        """An implicit or explicit conversion. A type that is only guessed converts nothing exactly."""
        if not kind.bits:
            return _as_kind(as_object(value), kind)
        if kind.guessed:
            return self._convert_to_unknown(value, kind, node)
        if not value.type.bits:
            converted = self.places.observed(self.frame.name(x.cast(identity(value), kind), node), value)
            self.frame.overloaded("cast", value)
            return converted
        converted = x.cast(value, kind)
        return converted if value.type.plain == kind.plain else self.frame.require("operation", converted, node)

    def _convert_to_unknown(self, value: Expr, kind: CType, node: Node) -> Expr:
        if kind.origin and kind.origin == value.type.origin:
            return value
        converted = self.frame.name(x.unknown(("as", kind.origin or self.frame.fresh("type")), kind, value), node)
        alike = value.type.bits and value.type.name == kind.name
        return (
            x.maybe(value if value.type.plain == kind.plain else x.cast(value, kind.plain), converted)
            if alike
            else converted
        )

    def operand(self, node: Node) -> Expr:
        return self.number(self.walker.value(node), node)

    def value_as(self, node: Node, kind: CType | None) -> Expr:
        return self.convert(self.operand(node), kind, node) if kind else self.walker.value(node)

    def truth(self, node: Node) -> Expr:
        return self.convert(self.walker.value(node), x.BOOL, node)

    def operate(self, op: str, a: Expr, b: Expr, node: Node) -> Expr:
        left, right = field_of(node, "left"), field_of(node, "right")
        a, b = self.number(a, left), self.number(b, right)
        if a.type.bits and b.type.bits and op in (*x.ARITHMETIC, *x.COMPARISONS):
            return self.frame.require("operation", x.binary(op, a, b), node)
        if op in ("==", "!=") and NULL in (a, b):
            present = self.convert(a, x.BOOL, left) if b is NULL else self.convert(b, x.BOOL, right)
            return present if op == "!=" else x.negation(present)
        self.frame.overloaded(op, a, b)
        if op in x.COMPARISONS:
            text = f"{self.frame.text(left)} {op.replace('!=', '==')} {self.frame.text(right)}"
            compared = self.frame.name(x.unknown(op.replace("!=", "=="), x.BOOL, identity(a), identity(b)), node, text)
            compared = self.places.observed(compared, a, b)
            return x.negation(compared) if op == "!=" else compared
        if op == "-" and a.type.pointer and b.type.pointer:
            return self.frame.name(x.unknown(op, x.I64, a, b), node)
        if a.type.bits and b.type.bits:  # `<=>`
            return x.unknown(op, x.OBJECT, a, b)
        return x.unknown(op, b.type if a.type.bits else a.type, a, b)

    def _binary(self, node: Node) -> Expr:
        op, left, right = operator_of(node), field_of(node, "left"), field_of(node, "right")
        if op in ("&&", "||"):
            first = self.truth(left)
            go_on = first if op == "&&" else x.negation(first)
            second, _ = self.either(go_on, left, lambda: self.truth(right), lambda: first, negated=op == "||")
            return x.binary(op, first, second)
        operands: list[Expr] = []

        def first_operand() -> Expr:
            value = self.walker.value(left)
            operands.append(as_object(value) if op in x.SHIFTS and _is_stream(node) else value)
            return operands[0]

        def second_operand() -> Expr:
            kind = operands[0].type
            if not kind.bits and (op == "<<" or (op in "+-" and kind.element)):
                return self.walker.site("argument", f"{op} on {kind.name}", right, partial(self.walker.value, right))
            return self.walker.value(right)

        (a, b), unsure = self.frame.unsequenced([first_operand, second_operand])
        tested = a.type.guessed and node.parent and node.parent.type == "condition_clause"  # `while (in >> a)`
        if op == ">>" and (tested or not a.type.bits) and (variable := self.frame.local(right)):
            self.frame.forget(variable, "extracted", node, surely=not tested)
        result = self.operate(op, a, b, node)
        return self.frame.in_order(result, node) if result.type.bits and any(unsure) else result

    def either(
        self,
        condition: Expr,
        node: Node,
        then: Callable[[], Expr],
        otherwise: Callable[[], Expr],
        negated: bool = False,
    ) -> tuple[Expr, Expr]:
        """Walks both ways of a branch, and joins them."""
        texts = [self.frame.text(node), f"!({self.frame.text(unwrapped(node))})"]
        start = self.frame.state
        self.frame.state = start.assuming(Fact(condition, texts[negated]))
        a, after = then(), self.frame.state
        self.frame.state = start.assuming(Fact(x.negation(condition), texts[not negated]))
        b = otherwise()
        self.frame.state = join([after, self.frame.state], self.frame.line(node))
        return a, b

    def _conditional(self, node: Node) -> Expr:
        test, yes, no = (field_of(node, part) for part in ("condition", "consequence", "alternative"))
        condition = self.truth(test)
        a, b = self.either(condition, test, lambda: self.walker.value(yes), lambda: self.walker.value(no))
        if a.type.bits or b.type.bits:
            a, b = self.number(a, yes), self.number(b, no)
        return x.choice(condition, a, b)

    def _unary(self, op: str, value: Expr, node: Node) -> Expr:
        if op == "!":
            return x.negation(self.convert(value, x.BOOL, field_of(node, "argument")))
        value = self.number(value, field_of(node, "argument"))
        if not value.type.bits:
            self.frame.overloaded(op, value)
            return x.unknown(op, value.type, value)
        if op == "+":
            return x.binary("+", value, x.constant(0)) if value.type.guessed else x.cast(value, x.promoted(value.type))
        return self.frame.require("operation", x.operation("neg" if op == "-" else op, value), node)

    def _address(self, node: Node) -> Expr:
        operand = field_of(node, "argument")
        self.frame.escape(*self.frame.designated(operand))
        if (variable := self.frame.local(operand)) and (variable.type.bits or variable.type.pointer):
            self.frame.forget(variable, "address", node, surely=not variable.type.guessed)
            return x.unknown(("address", variable.name), CType(pointer=True, element=variable.type))
        value = self.walker.value(operand)
        return x.unknown("&", CType(name=value.type.name, pointer=True, element=value.type), value)

    def _cast(self, node: Node) -> Expr:
        spelling, operand = text_of(field_of(node, "type")), field_of(node, "value")
        kind = self.frame.type_named(spelling)
        ambiguous = text_of(operand)[:1] in ("-", "+", "*", "&", "(")  # `(a) - b` parses as a cast too
        if ambiguous and (kind.guessed or self.frame.variable(spelling)):
            return self._opaque(node)
        return self.convert(self.operand(operand), kind, node)

    def _sizeof(self, node: Node) -> Expr:
        operand = unwrapped(node.child_by_field_name("type") or field_of(node, "value"))
        kind = self.frame.type_named(text_of(operand))
        if self.frame.local(operand) or (kind.guessed and operand.type != "type_descriptor"):
            with self.frame.rehearsal():
                kind = self.walker.value(operand).type
        size = self._bytes(kind, node)
        return size or self.frame.name(x.unknown(("sizeof", one_line(operand), kind), x.U64), node)

    def _bytes(self, kind: CType, node: Node) -> Expr | None:
        if kind.length and kind.element:
            each, length = self._bytes(kind.element, node), self.places.size_of(x.unknown("array", kind), node)
            return each and length and x.binary("*", each, length)
        size = 8 if kind.pointer else {"float": 4, "double": 8}.get(kind.name, (kind.bits + 7) // 8)
        return x.constant(size, x.U64) if size and not kind.guessed else None

    def assign(self, node: Node) -> tuple[Expr, Expr]:
        """Runs `a = b`, `a += b` or `a++`, and gives the values of `a` before and after."""
        target, op = target_of(node), operator_of(node)
        before = self.walker.value(target)
        variable = self.frame.local(target)

        def compute() -> Expr:
            right = node.child_by_field_name("right")
            written = len(self.frame.writes)
            value = self.walker.value(right) if right else x.constant(1)
            if op != "=":  # the right side runs first
                cells = changed_cells(self.frame.writes[written:])
                stale = variable in cells if variable else bool(cells)
                value = self.operate(op[:-1], x.doubted(before, "read late") if stale else before, value, node)
            kind = variable.type if variable else before.type
            if kind.bits:
                value = self.number(value, right or node)
            if not kind.is_integer:
                return value
            value = self.convert(value, kind, right or node)
            if kind.used_bits and not variable and kind.used_bits < kind.bits:
                return x.binary("&", value, x.constant((1 << kind.used_bits) - 1, kind.plain))
            return value

        after = self.walker.site("assignment", one_line(target), node, compute)
        kept = self.convert(after, variable.type, target) if variable else after
        self.places.store(target, kept)
        self.frame.overloaded(op, before)
        if before.type.guessed and kept.type.bits and not variable:  # it is converted to a type that is not known
            return before, x.maybe(kept, self.frame.fresh("assigned", before.type))
        return before, kept


def _as_kind(value: Expr, kind: CType) -> Expr:
    """An object stays itself as a pointer or under its own class. Any other conversion makes a new one."""
    if value.op == "maybe":
        return x.maybe(*[_as_kind(arg, kind) for arg in value.args])
    if value.op == "input" and not value.type.bits and (kind.pointer or kind.name == value.type.name):
        return x.make("input", kind, value.args, value.data)
    return x.unknown(("as", kind.name), kind, value)


def _number(text: str) -> Expr:
    value = literal(text.lstrip("+-"))
    if value is None:
        return x.unknown(text, CType(name="double"))
    return x.make("neg", value.type, (value,)) if text.startswith("-") else value


def _is_stream(shift: Node) -> bool:
    """A shift whose value is thrown away, or whose chain holds text, is output."""
    while shift.parent and shift.parent.type == "binary_expression" and operator_of(shift.parent) in x.SHIFTS:
        shift = shift.parent
    return '"' in text_of(shift) or (shift.parent is not None and shift.parent.type == "expression_statement")
