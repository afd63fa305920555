"""FileCheck's numeric blocks: `[[#%FORMAT,NAME: EXPRESSION]]`, in which every part is optional."""

import ast
import operator
import re
from collections.abc import Callable, Mapping

from laneproof.errors import Unsupported

_BLOCK = re.compile(
    r"\s*(?:%(?P<prefixed>#)?(?:\.(?P<digits>\d{1,2}))?(?P<form>[udxX])?\s*,)?"
    r"\s*(?:\$?\w+\s*:)?\s*(?:==)?(?P<expression>.{0,200})",
    re.ASCII,
)
_OPERAND = re.compile(r"(?P<number>0x[0-9a-fA-F]+|\d+)|(?P<name>[$@]?[A-Za-z_]\w*+)(?!\s*\()", re.ASCII)
_OPERATIONS: dict[object, Callable[[int, int], int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div": lambda a, b: abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1),
    "max": max,
    "min": min,
}
_DIGITS = {"u": "[0-9]+", "d": "-?[0-9]+", "x": "[0-9a-f]+", "X": "[0-9A-F]+"}


def source(text: str, known: Mapping[str, str | int | None]) -> tuple[str, int]:
    """The regular expression that a block stands for, and the base of the number that it matches."""
    block = _BLOCK.fullmatch(text)
    if block is None:
        raise Unsupported(f"the numeric block [[#{text[:60]}]] is not modelled")
    form, prefix = block["form"] or "u", "0x" if block["prefixed"] else ""
    base = 16 if form in "xX" else 10
    value = evaluate(block["expression"], known) if block["expression"].strip() else None
    if value is None:
        return prefix + _DIGITS[form], base
    digits = format(abs(value), form if base == 16 else "d").zfill(int(block["digits"] or 0))
    return "-" * (value < 0) + prefix + digits, base


def evaluate(expression: str, known: Mapping[str, str | int | None]) -> int | None:
    """None if it uses a variable whose value is not known."""
    values = [known.get(found["name"], "") for found in _OPERAND.finditer(expression) if found["name"]]
    if None in values:
        return None
    try:
        if not all(isinstance(value, int) for value in values):
            raise ValueError
        plain = _OPERAND.sub(lambda found: found["number"] or f"({known[found['name']]})", expression)
        return _value(ast.parse(plain.strip(), mode="eval").body)
    except (SyntaxError, ValueError, ZeroDivisionError):
        raise Unsupported(f"the numeric expression {expression.strip()[:60]!r} cannot be worked out") from None


def _value(node: ast.expr) -> int:
    match node:
        case ast.Constant(int(number)):
            return number
        case ast.UnaryOp(ast.USub(), operand):
            return -_value(operand)
        case ast.BinOp(left, op, right) if type(op) in _OPERATIONS:
            return _OPERATIONS[type(op)](_value(left), _value(right))
        case ast.Call(ast.Name(name), [left, right], []) if name in _OPERATIONS:
            return _OPERATIONS[name](_value(left), _value(right))
    raise ValueError
