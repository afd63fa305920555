"""Slices: typed integer expressions over named inputs, with C++'s implicit conversions written out.

They have no meaning of their own. `meaning.py` gets that from the C++ front end.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any
from weakref import WeakValueDictionary

from laneproof.support.results import Narrowing


@dataclass(frozen=True)
class CType:
    """An integer type (one bit for `bool`), or with no bits anything else: a pointer, a class, a float."""

    bits: int = 0
    signed: bool = False
    name: str = ""
    """The class, or the enum."""
    guessed: bool = False
    """No declaration in view gives it, or it follows from an operand's type that none gives."""
    origin: Hashable = None
    """Of a guess: what two values share if they are known to have the same type, such as its name."""
    pointer: bool = False
    element: CType | None = None
    """Of an array, a container or a pointer."""
    length: str = ""
    """An array's, as source text."""
    used_bits: int = 0
    """A bit-field's width."""
    _hash: int = field(default=0, init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "_hash", hash((self.bits, self.signed, self.name)))

    def __hash__(self) -> int:
        return self._hash

    @property
    def is_integer(self) -> bool:
        """For certain, and not by a guess."""
        return self.bits > 0 and not self.guessed

    @property
    def plain(self) -> CType:
        return _PLAIN[self.bits, self.signed] if self.bits else self

    @property
    def cpp(self) -> str:
        name = {1: "bool", 8: "char", 16: "short", 32: "int", 64: "long long"}[self.bits]
        sign = "signed" if self.signed else "unsigned"
        return name if self.bits == 1 else f"{sign} {name}"

    def __str__(self) -> str:
        return "bool" if self.bits == 1 else f"{'ui'[self.signed]}{self.used_bits or self.bits}"


_PLAIN = {(bits, signed): CType(bits, signed) for bits in (1, 8, 16, 32, 64) for signed in (False, True)}
BOOL, INT, UNSIGNED, I64, U64 = CType(1), CType(32, True), CType(32), CType(64, True), CType(64)
NAMED_TYPES = {str(kind): kind for kind in _PLAIN.values() if kind != CType(1, True)}
_GUESSED = {kind: replace(kind, guessed=True) for kind in _PLAIN.values()}
GUESS = _GUESSED[UNSIGNED]
OBJECT = CType()

ORDERINGS = ("<", "<=", ">", ">=")
COMPARISONS = (*ORDERINGS, "==", "!=")
SHIFTS = ("<<", ">>")
ARITHMETIC = ("+", "-", "*", "/", "%", "&", "|", "^", *SHIFTS, "neg", "~", "call")


@dataclass(frozen=True, eq=False)
class Expr:
    """Equal structures are one object. `op` is a C++ operator, or:

    const   the number `data`
    input   something unknown: a function of `args` (a receiver, arguments, the state that it reads), labelled `data`
    cast    a conversion to `type`; if that is guessed, an implicit one that other types would make otherwise
    call    the library function `data`
    defined whether its operand can be evaluated without undefined behaviour
    maybe   `args[0]`, unless something that the slicer cannot see has made it `args[1]`
    unless  `args[0]` within the narrowing `data`, and else `args[1]`
    differ  whether its operands are different numbers
    retyped whether its operands have different types

    The last four have no meaning until a reading has settled them: see `readings.py`.
    """

    op: str
    type: CType
    args: tuple[Expr, ...] = ()
    data: Any = None
    inputs: frozenset[Expr] = field(default=frozenset(), repr=False)
    """The inputs among its operands, however deep. An input's own arguments are not entered."""

    @property
    def key(self) -> Hashable:
        """An input's identity, which a change of type leaves alone."""
        return self.data, self.args


_interned: WeakValueDictionary[tuple[Any, ...], Expr] = WeakValueDictionary()


def make(op: str, kind: CType, args: tuple[Expr, ...] = (), data: Any = None) -> Expr:
    found = _interned.get((op, kind, args, data))
    if found is None:
        found = _interned[op, kind, args, data] = Expr(op, kind, args, data)
        inputs = frozenset([found]) if op == "input" else frozenset().union(*[arg.inputs for arg in args])
        object.__setattr__(found, "inputs", inputs)
    return found


def constant(value: int, kind: CType = INT) -> Expr:
    return make("const", kind, (), value)


TRUE, FALSE = constant(1, BOOL), constant(0, BOOL)


def unknown(label: Hashable, kind: CType = OBJECT, *args: Expr) -> Expr:
    return make("input", kind, args, label)


def maybe(value: Expr, other: Expr) -> Expr:
    kind = guessed(value.type) if other.type.guessed else value.type
    return make("maybe", kind, (_before(value), other))


def presumed(narrowing: Narrowing, value: Expr, other: Expr) -> Expr:
    """`value` for a witness, and for a proof within `narrowing`. For any other proof it is `other`."""
    within = value
    if value.op == "maybe" and value.args[1].op == "unless" and value.args[1].data == narrowing:
        within = value.args[1].args[0]
    kind = guessed(other.type) if value.type.guessed else other.type
    return maybe(value, make("unless", kind, (within, other), narrowing))


def doubted(value: Expr, why: Hashable, *others: Expr) -> Expr:
    """For a witness it is `value`. For a proof it is some function of that and of `others`."""
    return maybe(value, unknown(why, value.type, value, *others))


def guessed(kind: CType) -> CType:
    return replace(kind, guessed=True) if kind.bits and not kind.guessed else kind


def identity(value: Expr) -> Expr:
    """An object, or what may be one, without its type: declaring a type for it must not make it another."""
    if value.op == "maybe":
        return maybe(identity(value.args[0]), identity(value.args[1]))
    untyped = value.op == "input" and (value.type.guessed or not value.type.bits)
    return make("input", OBJECT, value.args, value.data) if untyped else value


def cast(value: Expr, kind: CType) -> Expr:
    """From a guessed type to a known one there is always a conversion, since the guess may be wrong."""
    if value.type.plain == kind.plain and (kind.guessed or not value.type.guessed):
        return value
    if not value.type.bits:
        return unknown("converted", kind.plain, value)
    return make("cast", _following(kind, kind), (value,))


def uncast(value: Expr) -> Expr:
    while value.op == "cast":
        value = value.args[0]
    return value


def unconverted(value: Expr) -> Expr:
    """As `uncast`, but an enumerator stays one."""
    while value.op == "cast" and not value.type.name:
        value = value.args[0]
    return value


def _following(kind: CType, *operands: CType) -> CType:
    """The plain `kind`, as the type that follows from those of some operands."""
    return _GUESSED[kind.plain] if any(operand.guessed for operand in operands) else kind.plain


def promoted(kind: CType) -> CType:
    return _following(INT if kind.bits < 32 else kind, kind)


def common(a: CType, b: CType) -> CType:
    """The usual arithmetic conversions."""
    return _following(max(promoted(a), promoted(b), key=lambda kind: (kind.bits, not kind.signed)), a, b)


def shared_type(a: CType, b: CType) -> CType:
    """As for the arms of `?:`."""
    if a.origin and a == b:
        return a
    return _following(a, a, b) if a.plain == b.plain else common(a, b)


def operator_types(op: str, *operands: CType) -> tuple[CType, tuple[CType, ...]]:
    """The type of an operator's result, and those to which its operands are converted."""
    if op == "?:":
        kind = shared_type(*operands[1:])
        return kind, (BOOL, kind, kind)
    if op in SHIFTS or len(operands) == 1:
        return promoted(operands[0]), tuple(map(promoted, operands))
    kind = common(*operands)
    return BOOL if op in COMPARISONS else kind, (kind, kind)


def operation(op: str, *operands: Expr) -> Expr:
    kind, wanted = operator_types(op, *[operand.type for operand in operands])
    return make(op, kind, tuple(map(cast, operands, wanted)))


def binary(op: str, a: Expr, b: Expr) -> Expr:
    if op in ("&&", "||"):
        a, b = cast(a, BOOL), cast(b, BOOL)
        neutral = TRUE if op == "&&" else FALSE
        if neutral in (a, b):
            return b if a is neutral else a
        return make(op, BOOL, (a, b))
    return operation(op, a, b)


def negation(value: Expr) -> Expr:
    value = cast(value, BOOL)
    return value.args[0] if value.op == "!" else make("!", BOOL, (value,))


def conjunction(values: Iterable[Expr]) -> Expr:
    result = TRUE
    for value in values:
        result = binary("&&", result, value)
    return result


def choice(condition: Expr, a: Expr, b: Expr) -> Expr:
    if a is b:
        return a
    if "maybe" in (a.op, b.op) and (first := _before(a)) is _before(b):
        kind = guessed(first.type) if a.type.guessed or b.type.guessed else first.type
        return maybe(first, unknown("either", kind, condition, a, b))
    if not (a.type.bits and b.type.bits):
        return unknown("?:", a.type if not a.type.bits else b.type, condition, a, b)
    return operation("?:", condition, a, b)


def _before(value: Expr) -> Expr:
    return value.args[0] if value.op == "maybe" else value


def nodes(roots: Iterable[Expr], *, deep: bool = False) -> Iterator[Expr]:
    """Each node once, operands first. `deep` also enters the arguments of inputs."""
    seen: set[Expr] = set()
    stack = [(root, False) for root in reversed(list(roots))]
    while stack:
        node, ready = stack.pop()
        if ready:
            yield node
        elif node not in seen:
            seen.add(node)
            stack.append((node, True))
            if deep or node.op != "input":
                stack += [(arg, False) for arg in reversed(node.args)]


class Rewriter:
    """Applies `rule` to every node, operands first, and remembers the answers. `deep` is as for `nodes`."""

    def __init__(
        self,
        rule: Callable[[Expr, tuple[Expr, ...]], Expr],
        known: dict[Expr, Expr] | None = None,
        *,
        deep: bool = True,
    ) -> None:
        self._rule, self._known, self._deep = rule, known or {}, deep

    def __call__(self, node: Expr) -> Expr:
        if node not in self._known:
            is_leaf = node.op == "input" and not self._deep
            self._known[node] = self._rule(node, node.args if is_leaf else tuple([self(arg) for arg in node.args]))
        return self._known[node]


def rebuild(node: Expr, args: tuple[Expr, ...]) -> Expr:
    if args == node.args:
        return node
    if (node.op == "?:" or (node.op == "input" and node.data in ("?:", "either"))) and args[1] is args[2]:
        return args[1]
    return make(node.op, node.type, args, node.data)


def substitution(replacements: dict[Expr, Expr], *, deep: bool = True) -> Rewriter:
    return Rewriter(rebuild, dict(replacements), deep=deep)


@lru_cache(maxsize=1 << 17)
def skeleton(value: Expr) -> Expr:
    """What is left without types and conversions. It is only for comparing."""
    args = tuple([skeleton(arg) for arg in value.args])
    return args[0] if value.op == "cast" else make(value.op, OBJECT, args, value.data)


def defined(value: Expr) -> Expr:
    return make("defined", BOOL, (value,))


def differ(a: Expr, b: Expr) -> Expr:
    """As numbers, whatever their types."""
    return make("differ", BOOL, (a, b))


def retyped(a: Expr, b: Expr) -> Expr:
    return make("retyped", BOOL, (a, b))
