"""Which changes are worth a reader's time: those of arithmetic, ordering or width, not of logic or of operands."""

import re
from collections.abc import Hashable, Iterable

from laneproof.cxx.slice import expressions as x
from laneproof.cxx.slice.expressions import Expr


def mentions_numbers(text: str) -> bool:
    return bool(re.search(r"\b\d|[+*/%^]|-(?!>)|<|(?<!-)>|[=!]=|[^&]&[^&]|[^|]\|[^|]", text))


def is_numeric(value: Expr) -> bool:
    return bool(_arithmetic(value))


def is_worth_showing(old: Expr, new: Expr) -> bool:
    before, after = ({item.key for item in value.inputs} for value in (old, new))
    numbers = [_is_number(x.unconverted(value)) for value in (old, new)]
    if not (before or after):
        return all(number or is_numeric(value) for number, value in zip(numbers, (old, new), strict=True))
    if before and after and before.isdisjoint(after):
        return is_numeric(old) != is_numeric(new) and old.type.bits > 1
    if before == after and (old.type.bits > 1 or x.skeleton(old) is x.skeleton(new)):
        return True
    return (
        _arithmetic(old) != _arithmetic(new)
        or any(numbers)
        or _tests(old, before & after) != _tests(new, before & after)
    )


def factors_count(values: Iterable[Expr]) -> Expr:
    """No input that multiplies or divides is zero: a witness with an element size of 0 tells little."""
    factors = [x.uncast(arg) for node in x.nodes(values) if node.op in ("*", "/", "%") for arg in node.args]
    return x.conjunction(x.cast(factor, x.BOOL) for factor in dict.fromkeys(factors) if factor.op == "input")


def _is_number(node: Expr) -> bool:
    return node.op == "const" and node.type.bits > 1


def _is_quantity(node: Expr) -> bool:
    """Not a flag, an enum, or something of an unknown type."""
    kind = x.unconverted(node).type
    return kind.bits > 1 and not kind.name and not kind.guessed


def _arithmetic(value: Expr) -> set[Hashable]:
    found: set[Hashable] = set()
    for node in x.nodes([value]):
        if node.op in (*x.ARITHMETIC, *x.ORDERINGS) and any(x.uncast(arg).type.bits > 1 for arg in node.args):
            found.add(node)
        elif node.op in ("==", "!=", "?:") and any(_is_number(x.unconverted(arg)) for arg in node.args):
            found.add((node.op, *node.args[-2:]))
    return found


def _tests(value: Expr, shared: set[Hashable]) -> set[Expr]:
    """The logic that combines tests of these inputs, where they are numbers."""
    return {
        node
        for node in x.nodes([value])
        if node.type.bits == 1
        and node.inputs
        and all(item.key in shared and _is_quantity(item) for item in node.inputs)
    }
