"""A slice records what is not known. A reading settles that one way, and gives an expression that has a meaning."""

from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import product

from laneproof.cxx.slice import expressions as x
from laneproof.cxx.slice.expressions import CType, Expr
from laneproof.support.results import Narrowing

Typing = Mapping[Hashable, CType]
"""A type for some unknowns. The others keep their guesses."""

_PROMOTED = (x.INT, x.U64, x.I64, x.UNSIGNED)
_OPERATORS = {*x.ARITHMETIC, *x.COMPARISONS, "?:"} - {"call"}


def unknown_of(item: Expr) -> Hashable:
    """What stands for the type of an input. Inputs that are known to have one type share it."""
    return item.type.origin or item.key


def candidates(values: Iterable[Expr]) -> dict[Hashable, tuple[CType, ...]]:
    """For each unknown type in these values, the types that cover every integer type that it could be.

    A narrow input is promoted before any use, so an `int` covers it. That fails only where the patch changes an
    input's type, since one number is then read at both.
    """
    inputs = [node for node in x.nodes(values) if node.op == "input"]
    guessed = [item for item in inputs if item.type.guessed]
    found: dict[Hashable, tuple[CType, ...]] = {unknown_of(item): _PROMOTED for item in guessed}
    types_of = Counter(item.key for item in inputs)
    for item in guessed:
        if types_of[item.key] > 1:
            found[unknown_of(item)] = tuple(x.NAMED_TYPES.values())
    return found


def every_typing(choices: Mapping[Hashable, tuple[CType, ...]]) -> Iterator[Typing]:
    return (dict(zip(choices, kinds, strict=True)) for kinds in product(*choices.values()))


def some_typings(choices: Mapping[Hashable, tuple[CType, ...]]) -> Iterator[Typing]:
    """One unknown at a time, then all alike. Enough to find most types that matter, and never enough for a proof."""
    yield from ({unknown: kind} for unknown, kinds in choices.items() for kind in kinds)
    if len(choices) > 1:
        yield from (dict.fromkeys(choices, kind) for kind in _PROMOTED)


def with_types(typing: Typing) -> x.Rewriter:
    """Gives unknowns their types, and redoes the implicit conversions that follow from them."""
    return x.Rewriter(partial(_typed, typing), deep=False)


def _typed(typing: Typing, node: Expr, args: tuple[Expr, ...]) -> Expr:
    if node.op == "input":  # its arguments only tell it from other inputs
        kind = typing.get(unknown_of(node)) if node.type.guessed else None
        if not kind:
            return node
        return x.make("input", replace(node.type, bits=kind.bits, signed=kind.signed), node.args, node.data)
    if node.op == "differ":
        return _differ(*args)
    if node.op == "retyped":
        return x.FALSE if x.promoted(args[0].type.plain) == x.promoted(args[1].type.plain) else x.TRUE
    if args == node.args and not any(each.type.guessed for each in (node, *args)):
        return node
    match node.op:
        case "cast" if node.type.guessed:
            return args[0]
        case "cast" if not node.type.name:
            return _converted(args[0], node.type)
        case ",":
            return x.make(",", args[1].type.plain, args)
        case op if op in _OPERATORS:
            kind, wanted = x.operator_types(op, *[arg.type.plain for arg in args])
            args = tuple(map(_converted, args, wanted))
            return args[1] if op == "?:" and args[1] is args[2] else x.make(op, kind, args)
    return x.rebuild(node, args)


def _differ(a: Expr, b: Expr) -> Expr:
    if a.type.plain == b.type.plain:
        kind = x.promoted(a.type.plain)
        return x.make("!=", x.BOOL, (_converted(a, kind), _converted(b, kind)))
    wide = {side: _converted(side, x.I64) for side in (a, b)}
    unequal = x.make("!=", x.BOOL, (wide[a], wide[b]))
    if x.U64 in (a.type.plain, b.type.plain) and (a.type.signed or b.type.signed):
        return x.binary("||", unequal, x.make("<", x.BOOL, (wide[a], x.constant(0, x.I64))))
    return unequal


def _converted(value: Expr, kind: CType) -> Expr:
    return value if value.type.plain == kind else x.make("cast", kind, (value,))


class Likely:
    """Takes each `maybe` as unchanged, and types as guessed. Witnesses and hazards use this; proofs never do."""

    def __init__(self, typing: Typing | None = None, unchanged: x.Rewriter | None = None) -> None:
        self._typed = with_types(typing or {})
        self._unchanged = unchanged or x.Rewriter(self._resolve)

    def __call__(self, node: Expr) -> Expr:
        return self._typed(self._unchanged(node))

    def with_types(self, typing: Typing) -> "Likely":
        return Likely(typing, self._unchanged)

    def _resolve(self, node: Expr, args: tuple[Expr, ...]) -> Expr:
        if node.op in ("maybe", "unless"):
            return args[0]
        if node.op == "input":
            args = tuple(map(self._typed, args))
            if isinstance(node.data, tuple) and node.data[0] in ("call", "place"):
                args = tuple(map(x.identity, args))
        return x.rebuild(node, args)


def cautious(granted: Collection[Narrowing] = ()) -> x.Rewriter:
    """Takes each `maybe` as changed, except where a granted narrowing says that it is not. Types stay open."""

    def resolve(node: Expr, args: tuple[Expr, ...]) -> Expr:
        if node.op == "unless" and node.data in granted:
            return args[0]
        return args[1] if node.op in ("maybe", "unless") else x.rebuild(node, args)

    return x.Rewriter(resolve)


def may_have_changed(value: Expr) -> bool:
    """Whether something unseen may have changed a part of it, even within every narrowing."""

    def resolve(node: Expr, args: tuple[Expr, ...]) -> Expr:
        if node.op == "unless" or (node.op == "maybe" and args[0] is args[1]):
            return args[0]
        return x.rebuild(node, args)

    def has_doubt(root: Expr) -> bool:
        return any(node.op == "maybe" for node in x.nodes([root]))

    return has_doubt(value) and has_doubt(x.Rewriter(resolve)(value))
