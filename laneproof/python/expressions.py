"""Evaluates expressions, and assigns to targets."""

import ast
from collections.abc import Callable, Sequence
from typing import Any, get_origin

from laneproof.lang.lanes import Lanes
from laneproof.python import containers, library, objects, operators
from laneproof.python.loops import Action, Generator, collected, items_of, one_shot, taken
from laneproof.python.machine import Machine
from laneproof.python.operators import truth
from laneproof.python.scopes import Closure, Scope, assign, look_up, open_scope
from laneproof.python.source import Definition, Dispatch
from laneproof.python.values import Unusable, Value, number, type_of
from laneproof.smt import terms as t
from laneproof.smt.terms import Term

BINARY = {
    **{ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.FloorDiv: "floordiv", ast.Mod: "mod", ast.Pow: "pow"},
    **{ast.BitAnd: "and", ast.BitOr: "or", ast.BitXor: "xor", ast.LShift: "lshift", ast.RShift: "rshift"},
    **{ast.Div: "truediv", ast.MatMult: "matmul"},
}
_UNARY = {ast.USub: "neg", ast.UAdd: "pos", ast.Invert: "invert"}
_ORDER = {ast.Eq: "eq", ast.NotEq: "ne", ast.Lt: "lt", ast.LtE: "le", ast.Gt: "gt", ast.GtE: "ge"}
_CONVERSIONS: dict[int, Callable[..., str]] = {-1: format, ord("s"): str}
Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
_expressions = Dispatch()


def evaluate(node: ast.AST, m: Machine, scope: Scope) -> Value:
    return _expressions.get(type(node), _unsupported)(node, m, scope)


def _unsupported(node: ast.AST, m: Machine, scope: Scope) -> Value:
    m.refuse(f"the expression `{ast.unparse(node)}` is not supported")


def condition(node: ast.expr, m: Machine, scope: Scope) -> Term:
    return truth(m, evaluate(node, m, scope))


@_expressions.register
def _constant(node: ast.Constant, m: Machine, scope: Scope) -> Value:
    return node.value


@_expressions.register
def _name(node: ast.Name, m: Machine, scope: Scope) -> Value:
    return look_up(m, scope, node.id)


@_expressions.register
def _binary(node: ast.BinOp, m: Machine, scope: Scope) -> Value:
    return operators.binary(m, BINARY[type(node.op)], evaluate(node.left, m, scope), evaluate(node.right, m, scope))


@_expressions.register
def _unary(node: ast.UnaryOp, m: Machine, scope: Scope) -> Value:
    if isinstance(node.op, ast.Not):
        return number(bool, t.not_(condition(node.operand, m, scope)))
    return operators.unary(m, _UNARY[type(node.op)], evaluate(node.operand, m, scope))


@_expressions.register
def _and_or(node: ast.BoolOp, m: Machine, scope: Scope) -> Value:
    stops_on = isinstance(node.op, ast.Or)

    def from_operand(first: ast.expr, *rest: ast.expr) -> Value:
        value = evaluate(first, m, scope)
        if not rest:
            return value
        holds = truth(m, value)
        final = stops_on if type_of(value) is bool else value
        return m.branch(holds if stops_on else t.not_(holds), lambda: final, lambda: from_operand(*rest))

    return from_operand(*node.values)


@_expressions.register
def _compare(node: ast.Compare, m: Machine, scope: Scope) -> Value:
    def from_link(left: Value, link: int) -> Value:
        right = evaluate(node.comparators[link], m, scope)
        value = _relation(m, node.ops[link], left, right)
        if link + 1 == len(node.ops):
            return value
        final = False if type_of(value) is bool else value
        return m.branch(truth(m, value), lambda: from_link(right, link + 1), lambda: final)

    return from_link(evaluate(node.left, m, scope), 0)


def _relation(m: Machine, op: ast.cmpop, a: Value, b: Value) -> Value:
    if type(op) in _ORDER:
        return operators.rich_compare(m, _ORDER[type(op)], a, b)
    holds = operators.identical(m, a, b) if isinstance(op, ast.Is | ast.IsNot) else operators.contains(m, b, a)
    return number(bool, holds if isinstance(op, ast.Is | ast.In) else t.not_(holds))


@_expressions.register
def _if_else(node: ast.IfExp, m: Machine, scope: Scope) -> Value:
    test = condition(node.test, m, scope)
    return m.branch(test, lambda: evaluate(node.body, m, scope), lambda: evaluate(node.orelse, m, scope))


@_expressions.register
def _walrus(node: ast.NamedExpr, m: Machine, scope: Scope) -> Value:
    value = evaluate(node.value, m, scope)
    assign(m, scope, node.target.id, value)
    return value


@_expressions.register
def _attribute(node: ast.Attribute, m: Machine, scope: Scope) -> Value:
    return m.each(evaluate(node.value, m, scope), lambda value: objects.get_attribute(m, value, node.attr))


@_expressions.register
def _subscript(node: ast.Subscript, m: Machine, scope: Scope) -> Value:
    container, key = evaluate(node.value, m, scope), evaluate(node.slice, m, scope)
    return m.each(container, lambda value: containers.get_item(m, value, key))


@_expressions.register
def _slice(node: ast.Slice, m: Machine, scope: Scope) -> Value:
    return slice(*[part and evaluate(part, m, scope) for part in (node.lower, node.upper, node.step)])


def _items(nodes: Sequence[ast.expr], m: Machine, scope: Scope) -> Value:
    """The values of a display or an argument list: a tuple, or after a star perhaps a `Choice` of them."""
    if ast.Starred not in map(type, nodes):
        return tuple([evaluate(node, m, scope) for node in nodes])
    items: Value = ()
    for node in nodes:
        more = (
            items_of(m, evaluate(node.value, m, scope)) if isinstance(node, ast.Starred) else _items([node], m, scope)
        )
        items = operators.binary(m, "add", items, more)
    return items


@_expressions.register
def _display(node: ast.Tuple | ast.List | ast.Set, m: Machine, scope: Scope) -> Value:
    items = _items(node.elts, m, scope)
    if isinstance(node, ast.Set):
        return library.make_set(m, items)
    return items if isinstance(node, ast.Tuple) else m.new(list, items)


@_expressions.register
def _dict(node: ast.Dict, m: Machine, scope: Scope) -> Value:
    pairs: Value = ()
    for key, value in zip(node.keys, node.values, strict=True):
        more = (_items([key, value], m, scope),) if key else _pairs(m, evaluate(value, m, scope))
        pairs = operators.binary(m, "add", pairs, more)
    return library.make_dict(m, pairs)


def _pairs(m: Machine, mapping: Value) -> Value:
    return m.each(mapping, lambda d: m.load(d) if type_of(d) is dict else m.refuse("** needs a dict"))


@_expressions.register
def _call(node: ast.Call, m: Machine, scope: Scope) -> Value:
    function = evaluate(node.func, m, scope)
    args = _arguments(function, node.args, m, scope)
    named: list[tuple[Value, Value]] = []
    for keyword in node.keywords:
        value = evaluate(keyword.value, m, scope)
        more = ((keyword.arg, value),) if keyword.arg else _pairs(m, value)
        if not isinstance(more, tuple) or not all(isinstance(name, str) for name, _ in more):
            m.refuse("** needs a dict whose keys are concrete strings")
        named += more
    if len(keywords := dict(named)) < len(named):
        m.fail("a keyword argument is given twice")
    m.calls[-1].node = node
    return m.each(args, lambda positional: m.invoke(m, function, positional, keywords))


def _arguments(function: Value, nodes: list[ast.expr], m: Machine, scope: Scope) -> Value:
    match nodes:
        case [] if function is super:
            declared = m.calls[-1].definition.args
            receiver = [arg.arg for arg in declared.posonlyargs + declared.args][:1]
            return tuple(look_up(m, scope, name) for name in ("__class__", *receiver))
        case [ast.ListComp() as items] if any(kind is Lanes for kind in (function, get_origin(function))):
            # A list would be kept once for each length that it may have, where a vector's length is a term.
            return (containers.make_lanes(m, _generator(items, m, scope)),)
    return _items(nodes, m, scope)


@_expressions.register
def make_closure(node: Definition, m: Machine, scope: Scope) -> Value:
    arguments = node.args
    named = zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True)
    defaults = tuple(evaluate(default, m, scope) for default in arguments.defaults)
    keyword_defaults = {arg.arg: evaluate(default, m, scope) for arg, default in named if default}
    return Closure(node, scope.capture(), scope.home, defaults, keyword_defaults)


@_expressions.register
def _f_string(node: ast.JoinedStr, m: Machine, scope: Scope) -> Value:
    parts = [evaluate(part, m, scope) for part in node.values]
    return library.text(m, lambda *texts: "".join(texts), *parts)


@_expressions.register
def _f_string_field(node: ast.FormattedValue, m: Machine, scope: Scope) -> Value:
    value = evaluate(node.value, m, scope)
    spec = evaluate(node.format_spec, m, scope) if node.format_spec else ""
    field = "{}" if node.conversion < 0 else f"{{!{chr(node.conversion)}}}"

    library.run_formatter(m, _CONVERSIONS.get(node.conversion, repr), value, spec)

    def formatted(item: Any, spec: str) -> str:
        return format(item if node.conversion < 0 else field.format(item), spec)

    return value if isinstance(value, Unusable) else m.each(value, lambda item: library.text(m, formatted, item, spec))


@_expressions.register
def _comprehension(node: Comprehension, m: Machine, scope: Scope) -> Value:
    generator = _generator(node, m, scope)
    if isinstance(node, ast.GeneratorExp):
        scope.capture()
        return one_shot(m, generator)
    if isinstance(node, ast.ListComp):
        return m.new(list, collected(m, generator))
    return (library.make_set if isinstance(node, ast.SetComp) else library.make_dict)(m, generator)


def _generator(node: Comprehension, m: Machine, scope: Scope) -> Generator:
    return _clause(node, 0, evaluate(node.generators[0].iter, m, scope), m, scope, None)


def _clause(node: Comprehension, depth: int, source: Value, m: Machine, outer: Scope, own: Scope | None) -> Generator:
    clause = node.generators[depth]

    def expand(item: Value, on_value: Action, on_inner: Action, skipped: Value) -> Value:
        # Each item gets variables of its own, so that a pass changes nothing that outlives it.
        inner = open_scope(m, node, outer, outer.home, dict(m.load(own.variables)) if own else {})
        store(clause.target, item, m, inner)

        def rest(tests: Sequence[ast.expr]) -> Value:
            if tests:
                return m.branch(condition(tests[0], m, inner), lambda: rest(tests[1:]), lambda: skipped)
            if depth + 1 < len(node.generators):
                following = evaluate(node.generators[depth + 1].iter, m, inner)
                return on_inner(_clause(node, depth + 1, following, m, outer, inner))
            is_dict = isinstance(node, ast.DictComp)
            return on_value(_items([node.key, node.value], m, inner) if is_dict else evaluate(node.elt, m, inner))  # type: ignore[union-attr]

        try:
            return rest(clause.ifs)
        finally:
            inner.expired = True

    return Generator(taken(m, source), expand)


def store(target: ast.expr, value: Value, m: Machine, scope: Scope) -> None:
    if isinstance(target, ast.Tuple | ast.List):
        star = next((i for i, part in enumerate(target.elts) if isinstance(part, ast.Starred)), None)
        for part, item in zip(target.elts, containers.unpack(m, value, len(target.elts), star), strict=True):
            store(part.value if isinstance(part, ast.Starred) else part, item, m, scope)
    else:
        place(target, m, scope)[1](value)


def place(target: ast.expr, m: Machine, scope: Scope) -> tuple[Callable[[], Value], Callable[[Value], Any]]:
    """How to read and how to write a name, an attribute or an item. Its parts are evaluated once."""
    if isinstance(target, ast.Name):
        return lambda: look_up(m, scope, target.id), lambda value: assign(m, scope, target.id, value)
    assert isinstance(target, ast.Attribute | ast.Subscript)
    owner = evaluate(target.value, m, scope)
    key: Value
    read: Callable[..., Value]
    write: Callable[..., None]
    if isinstance(target, ast.Attribute):
        key, read, write = target.attr, objects.get_attribute, objects.set_attribute
    else:
        key, read, write = evaluate(target.slice, m, scope), containers.get_item, containers.set_item
    return lambda: m.each(owner, lambda o: read(m, o, key)), lambda v: m.each(owner, lambda o: write(m, o, key, v))
