"""The slips that a programmer could make in a function, as edits of its source."""

import ast
import copy
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

OFF_BY_ONE = "bound off by one"
DROPPED = "step dropped"
WRONG_OPERATOR = "wrong operator"

_ONE = ast.Constant(1)
_BITWISE = (ast.LShift, ast.RShift, ast.BitAnd, ast.BitOr, ast.BitXor)
_DROPPABLE = (ast.Expr, ast.AugAssign, ast.Break, ast.Continue)
_CHECKS = ("assume", "bound")
_BOUNDARIES = {ast.Lt: ast.LtE, ast.LtE: ast.Lt, ast.Gt: ast.GtE, ast.GtE: ast.Gt}
_CONFUSIONS = {
    ast.Add: ast.Sub,
    ast.Sub: ast.Add,
    ast.Mult: ast.Add,
    ast.FloorDiv: ast.Mod,
    ast.Mod: ast.FloorDiv,
    ast.LShift: ast.RShift,
    ast.RShift: ast.LShift,
    ast.BitAnd: ast.BitOr,
    ast.BitOr: ast.BitAnd,
    ast.BitXor: ast.BitOr,
}
_LOSSES = {
    ast.Add: "offset lost",
    ast.Sub: "offset lost",
    ast.Mod: "wrap lost",
    ast.FloorDiv: "divisor lost",
    ast.LShift: "shift lost",
    ast.RShift: "shift lost",
    ast.BitAnd: "mask lost",
    ast.BitOr: "bits lost",
    ast.BitXor: "bits lost",
}
"""What is lost with the right operand."""


@dataclass(frozen=True)
class Edit:
    kind: str
    node: ast.expr | ast.stmt
    replacement: str
    statement: ast.stmt
    """The innermost one that holds the node."""
    last: ast.stmt | None = None
    """If the replacement stands for several statements, the last of them."""


def edits_of(function: ast.FunctionDef) -> Iterator[Edit]:
    """In the order of the source. Asserts, assumptions and error messages are left alone."""
    return _Function(function).block(function.body)


class _Function:
    def __init__(self, function: ast.FunctionDef) -> None:
        loops = [node for node in ast.walk(function) if isinstance(node, ast.For | ast.comprehension)]
        self._counters = {name for loop in loops for name in _names_in(loop.target)}
        self._bound = {argument.arg for argument in ast.walk(function.args) if isinstance(argument, ast.arg)}

    def block(self, statements: list[ast.stmt]) -> Iterator[Edit]:
        for statement in statements:
            if not isinstance(statement, ast.Assert | ast.Raise) and _called(statement) not in _CHECKS:
                for kind, node, replacement in self._statement(statement):
                    yield Edit(kind, node, replacement, statement)
                yield from self._parts(statement, statement)
        for first, second in pairwise(statements):
            if {_called(first), _called(second)}.isdisjoint((None, "rule", *_CHECKS)):
                yield Edit("step misplaced", first, f"{unparse(second)}; {unparse(first)}", first, second)

    def _parts(self, node: ast.AST, statement: ast.stmt) -> Iterator[Edit]:
        for name, value in ast.iter_fields(node):
            parts = value if isinstance(value, list) else [value]
            if name in ("annotation", "returns", "decorator_list", "pattern") or isinstance(node, ast.JoinedStr):
                continue
            if parts and isinstance(parts[0], ast.stmt):
                yield from self.block(parts)
                continue
            for part in parts:
                if isinstance(part, ast.expr | ast.comprehension):
                    for kind, changed, replacement in self._expression(part, node):
                        yield Edit(kind, changed, replacement, statement)
                if isinstance(part, ast.AST):
                    yield from self._parts(part, statement)

    def _statement(self, node: ast.stmt) -> Iterator[tuple[str, ast.expr | ast.stmt, str]]:
        if isinstance(node, ast.Assign):
            names = {n.id for n in ast.walk(node) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
            if names <= self._bound:  # without its first value, a variable would not compile in C++
                yield DROPPED, node, "pass"
            self._bound |= names
        elif isinstance(node, _DROPPABLE) and (_called(node) or not isinstance(node, ast.Expr)):
            yield DROPPED, node, "pass"
        if isinstance(node, ast.AugAssign):
            yield "value overwritten", node, f"{unparse(node.target)} = {unparse(node.value)}"
            if other := _CONFUSIONS.get(type(node.op)):
                yield WRONG_OPERATOR, node, unparse(ast.AugAssign(node.target, other(), node.value))
        elif isinstance(node, ast.If):
            same_as_dropping = len(node.body) == 1 and not node.orelse and isinstance(node.body[0], _DROPPABLE)
            never, always = _decided(node.test)
            yield from [always] if same_as_dropping else [never, always]
        elif isinstance(node, ast.For):
            yield from _reversals(node)

    def _expression(self, node: ast.AST, parent: ast.AST) -> Iterator[tuple[str, ast.expr, str]]:
        match node:
            case ast.BinOp(left, op, right) if not isinstance(left, ast.List | ast.Tuple) and not _is_text(left):
                yield from ((kind, node, unparse(new)) for kind, new in self._arithmetic(left, op, right, parent))
            case ast.Compare(left, ops, others):
                for place, relation in enumerate(ops):
                    if other := _BOUNDARIES.get(type(relation)):
                        moved = [*ops[:place], other(), *ops[place + 1 :]]
                        yield OFF_BY_ONE, node, unparse(ast.Compare(left, moved, others))
            case ast.BoolOp(op, values):
                for value in values:
                    yield "condition lost", node, unparse(ast.BoolOp(op, [v for v in values if v is not value]))
            case ast.UnaryOp(ast.USub() | ast.Invert() | ast.Not(), operand) if not isinstance(parent, ast.If):
                yield "negation lost", node, unparse(operand)
            case ast.IfExp(test):
                yield from _decided(test)
            case ast.Constant(bool(truth)) if not isinstance(parent, ast.keyword):
                yield "wrong constant", node, str(not truth)
            case ast.Constant(int(number)) if type(number) is int and not _is_bound(node, parent):
                yield from (("constant off by one", node, str(near)) for near in (number + 1, number - 1) if near >= 0)
            case ast.Call(ast.Name("range"), args, []):
                yield from ((OFF_BY_ONE, node, f"range({', '.join(given)})") for given in _nearby_ranges(args))
            case ast.Call(ast.Name("min" | "max" as name), [_, _] as args, []):
                yield from (("limit lost", node, unparse(arg)) for arg in args)
                yield WRONG_OPERATOR, node, f"{'max' if name == 'min' else 'min'}({', '.join(map(unparse, args))})"
            case ast.Subscript(owner, index) if _is_index(index) and not _is_type(owner):
                yield from (("index off by one", index, _moved(index, step)) for step in (1, -1))
            case ast.comprehension() if isinstance(parent, ast.ListComp):
                yield "order reversed", node.iter, f"reversed(list({unparse(node.iter)}))"

    def _arithmetic(
        self, left: ast.expr, op: ast.operator, right: ast.expr, parent: ast.AST
    ) -> Iterator[tuple[str, ast.expr]]:
        if isinstance(op, ast.Mult | ast.Add | ast.BitOr | ast.BitXor):
            kept = [side for side in (left, right) if not isinstance(side, ast.Constant)]
        else:
            kept = [left] if type(op) in _LOSSES and not isinstance(left, ast.Constant) else []
        if isinstance(op, ast.Mult):
            indices = [side for side in kept if self._counters & _names_in(side)]
            in_shift = isinstance(getattr(parent, "op", None), ast.LShift | ast.RShift)
            unscaled = "shift unscaled" if in_shift else "index unscaled"
            yield from ((unscaled if indices else "factor lost", side) for side in indices or kept)
        else:
            yield from ((_LOSSES[type(op)], side) for side in kept)
        if other := _CONFUSIONS.get(type(op)):
            yield WRONG_OPERATOR, ast.BinOp(left, other(), right)
        if isinstance(op, ast.FloorDiv) and kept:
            yield "rounded up", ast.BinOp(ast.BinOp(ast.BinOp(left, ast.Add(), right), ast.Sub(), _ONE), op, right)


def _reversals(loop: ast.For) -> Iterator[tuple[str, ast.expr, str]]:
    """The whole loop runs backwards, or one use of its counter does while the others go forwards."""
    nodes = [node for statement in loop.body for node in ast.walk(statement)]
    uses = [node for node in nodes if isinstance(node, ast.Name) and node.id in _names_in(loop.target)]
    only_accumulates = not any(isinstance(node, ast.Expr | ast.Break | ast.Return) for node in nodes)
    if uses and not only_accumulates:
        is_sequence = isinstance(loop.iter, ast.Name) or unparse(loop.iter).startswith("range(")
        items = unparse(loop.iter) if is_sequence else f"list({unparse(loop.iter)})"
        yield "order reversed", loop.iter, f"reversed({items})"
    match loop.iter:
        case ast.Call(ast.Name("range"), [count]) if len(uses) > 1:
            for use in uses:
                yield "lanes reversed", use, unparse(ast.BinOp(ast.BinOp(count, ast.Sub(), _ONE), ast.Sub(), use))


def _decided(test: ast.expr) -> list[tuple[str, ast.expr, str]]:
    return [("branch never taken", test, "False"), ("branch always taken", test, "True")]


def _nearby_ranges(args: list[ast.expr]) -> Iterator[list[str]]:
    start, stop, *step = [ast.Constant(0), *args] if len(args) == 1 else args
    for change in (1, -1):
        moved = _moved(stop, change)
        yield [moved] if len(args) == 1 else [unparse(start), moved, *map(unparse, step)]
    yield [_moved(start, 1), unparse(stop), *map(unparse, step)]


def _moved(node: ast.expr, change: int) -> str:
    if isinstance(node, ast.Constant) and type(node.value) is int:
        return str(node.value + change)
    return unparse(ast.BinOp(node, ast.Add() if change > 0 else ast.Sub(), _ONE))


def _called(statement: ast.stmt) -> str | None:
    """The last part of the name that a call for its effect calls."""
    if isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Call):
        return unparse(statement.value.func).rpartition(".")[2]
    return None


def _is_bound(node: ast.AST, parent: ast.AST) -> bool:
    return isinstance(parent, ast.Call) and unparse(parent.func) == "range" and node in parent.args[:2]


def _is_index(node: ast.expr) -> bool:
    """Not a slice or a key. A constant is moved as every constant is."""
    return isinstance(node, ast.Name | ast.BinOp | ast.Call | ast.Subscript)


def _is_type(node: ast.expr) -> bool:
    return unparse(node).rpartition(".")[2] in ("Lanes", "list", "tuple", "dict", "set")


def _is_text(node: ast.expr) -> bool:
    return isinstance(node, ast.JoinedStr) or (isinstance(node, ast.Constant) and isinstance(node.value, str))


def _names_in(node: ast.AST) -> set[str]:
    return {part.id for part in ast.walk(node) if isinstance(part, ast.Name)}


def unparse(node: ast.AST) -> str:
    """With the brackets that people write around the operands of shifts and bit operators."""
    node = copy.deepcopy(node)
    for part in reversed(list(ast.walk(node))):
        if isinstance(part, ast.BinOp) and isinstance(part.op, _BITWISE):
            part.left, part.right = (
                ast.Name(f"({ast.unparse(side)})") if isinstance(side, ast.BinOp) else side
                for side in (part.left, part.right)
            )
    return ast.unparse(node)
