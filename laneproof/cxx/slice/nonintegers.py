"""A value of an unknown type may be a float, a pointer or an object, unless it is an operand of `%`, `&` or the like.

Operators on such values are uninterpreted functions here, with Ackermann's constraints and the few laws of IEEE floats.
"""

from collections.abc import Hashable, Iterable
from itertools import combinations

from laneproof.cxx.slice import expressions as x
from laneproof.cxx.slice.expressions import Expr

MAX_APPLICATIONS = 32
_OF_INTEGERS = ("%", "&", "|", "^", "~", *x.SHIFTS)
_MIRRORED = {">": "<", ">=": "<="}


def _source_of(item: Expr) -> Hashable:
    """A member or a method of one object has one type, whenever it is read."""
    return item.type.origin or (item.data, item.args[:1])


def _may_be_output(node: Expr) -> bool:
    """As `dbgs() << weight` is, which looks like a shift."""
    if node.op != "<<" or not node.args[0].type.guessed:
        return False
    return node.args[1].type.guessed or node.args[0].op == "<<"


class Evidence:
    """What the operators of a function show about its unknown types."""

    def __init__(self, values: Iterable[Expr]) -> None:
        self._sources: dict[Expr, frozenset[Hashable]] = {}
        self._integers: set[Hashable] = set()
        self._numbers: set[Hashable] = set()
        """Those that meet a number, and so are no strings or matrices."""
        for node in x.nodes(values, deep=True):
            sources = [self._typed_by(arg) for arg in node.args]
            if node.op in _OF_INTEGERS and not _may_be_output(node):
                self._integers.update(*sources)
            elif (node.op == "cast" and not node.type.guessed) or (node.op in x.COMPARISONS and not all(sources)):
                self._numbers.update(*sources)

    def _typed_by(self, node: Expr) -> frozenset[Hashable]:
        """The inputs on whose unknown types the type of this value depends."""
        if not node.type.guessed:
            return frozenset()
        if node.op == "input":
            return frozenset([_source_of(node)])
        if node not in self._sources:
            self._sources[node] = frozenset().union(*map(self._typed_by, node.args))
        return self._sources[node]

    def is_open(self, node: Expr) -> bool:
        """Whether it may be something other than an integer."""
        return not self._typed_by(node) <= self._integers

    def is_number(self, node: Expr) -> bool:
        return self._typed_by(node) <= self._numbers | self._integers


class Abstraction:
    """Values that may be no integers become tokens. The `opaque` parts become inputs, whatever is inside them."""

    def __init__(self, evidence: Evidence, opaque: Iterable[Expr]) -> None:
        self._evidence, self.is_open = evidence, evidence.is_open
        self._applications: dict[Expr, bool] = {}
        """Each, and whether it commutes."""
        leaves = {part: x.unknown("opaque", x.U64 if self.is_open(part) else part.type, part) for part in opaque}
        self.abstracted = x.Rewriter(self._abstract, leaves, deep=False)

    def _abstract(self, node: Expr, args: tuple[Expr, ...]) -> Expr:
        if node.op == "input":
            return x.unknown(("token", node.type.origin), x.U64, node) if self.is_open(node) else node
        if not any(map(self.is_open, node.args)):
            return x.rebuild(node, args)
        if node.op == "cast" and node.type.guessed:
            return args[0]
        if node.op in ("defined", "retyped"):  # the proofs for integer types cover these
            return x.TRUE if node.op == "defined" else x.FALSE
        operands = [self._token(raw, arg) for raw, arg in zip(node.args, args, strict=True) if node.op != "?:"]
        if node.op == "?:":
            return x.choice(args[0], self._token(node.args[1], args[1]), self._token(node.args[2], args[2]))
        if node.op == "differ":
            return x.binary("!=", *operands)
        if node.op == "!=":
            return x.negation(self._apply("==", x.BOOL, operands, commutes=True))
        if node.op in _MIRRORED:
            return self._apply(_MIRRORED[node.op], x.BOOL, operands[::-1])
        if node.op == "*":
            for factor, other in zip(node.args, reversed(operands), strict=True):
                if x.unconverted(factor).op == "const" and x.unconverted(factor).data == 2:
                    return self._apply("+", x.U64, [other, other])
        numbers = any(map(self._evidence.is_number, node.args))
        commutes = node.op == "==" or (node.op in ("+", "*") and numbers)
        return self._apply(node.op, x.U64 if node.type.guessed else node.type, operands, commutes=commutes)

    def _token(self, raw: Expr, abstracted: Expr) -> Expr:
        return abstracted if self.is_open(raw) else self._apply("integer", x.U64, [abstracted])

    def _apply(self, op: str, kind: x.CType, operands: list[Expr], *, commutes: bool = False) -> Expr:
        application = x.unknown((op, kind), kind, *operands)
        self._applications[application] = commutes
        return application

    def constraints(self) -> Expr:
        """On equal operands, two applications of one operator are equal. Too many to pair are left free."""
        if len(self._applications) > MAX_APPLICATIONS:
            return x.TRUE
        laws = []
        for a, b in combinations(self._applications, 2):
            if a.data != b.data:
                continue
            for others in (b.args, b.args[::-1]) if self._applications[a] else (b.args,):
                apart = x.FALSE
                for one, other in zip(a.args, others, strict=True):
                    apart = apart if one is other else x.binary("||", apart, x.differ(one, other))
                laws.append(x.binary("||", apart, x.binary("==", a, b)))
        return x.conjunction(laws)
