"""FileCheck's numeric blocks: `[[#%FORMAT,NAME: EXPRESSION]]`, in which every part is optional."""

import ast
import contextlib
import operator
import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

from laneproof.support.errors import Unsupported

_LONGEST_NUMBER = 100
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
_DIGITS = {"u": "0-9", "d": "0-9", "x": "0-9a-f", "X": "0-9A-F"}


class NumberFormat(NamedTuple):
    form: str = "u"
    digits: int = 0
    """The least number of them."""
    prefix: str = ""

    def source(self, value: int | None) -> str:
        """The regular expression for a number, or for any."""
        if value is None:
            digit = _DIGITS[self.form]
            digits = f"(?:[1{digit[1:]}][{digit}]*)?[{digit}]{{{self.digits}}}" if self.digits else f"[{digit}]+"
            return ("-?" if self.form == "d" else "") + self.prefix + digits
        if value < 0 and self.form != "d":
            raise Unsupported(f"FileCheck would reject {value} in the format %{self.form}")
        sign = "-" if value < 0 else ""
        return sign + self.prefix + format(abs(value), self.form.replace("u", "d")).zfill(self.digits)

    def read(self, text: str) -> "Number":
        if len(text) > _LONGEST_NUMBER:
            raise Unsupported(f"a number has more than the limit of {_LONGEST_NUMBER} digits")
        return Number(int(text, 16 if self.form in "xX" else 10), self)


class Number(NamedTuple):
    value: int
    format: NumberFormat = NumberFormat()
    """In which it was defined. An expression that states none takes that of its variables."""


def read_block(text: str, known: Mapping[str, str | Number | None]) -> tuple[NumberFormat, int | None]:
    """What a block matches. The value is None if any will do, or if it uses a variable that is not known."""
    block = _BLOCK.fullmatch(text)
    if block is None:
        raise Unsupported(f"the numeric block [[#{text[:60]}]] is not modelled")
    expression = block["expression"].strip()
    used = {found["name"]: known.get(found["name"], "") for found in _OPERAND.finditer(expression) if found["name"]}
    numbers = {name: value for name, value in used.items() if isinstance(value, Number)}
    formats = {number.format for number in numbers.values()} or {NumberFormat()}
    if block["form"] or block["digits"]:
        formats = {NumberFormat(block["form"] or "u", int(block["digits"] or 0), "0x" if block["prefixed"] else "")}
    if not expression or None in used.values():
        return min(formats), None
    if len(formats) == 1 and numbers.keys() == used.keys():
        plain = _OPERAND.sub(lambda found: found["number"] or f"({numbers[found['name']].value})", expression)
        with contextlib.suppress(SyntaxError, ValueError, ZeroDivisionError):
            value = _value(ast.parse(plain, mode="eval").body)
            if abs(value) < 10**_LONGEST_NUMBER:
                return formats.pop(), value
    raise Unsupported(f"the numeric expression {expression[:60]!r} cannot be worked out")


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
