"""The ways in which each operation of a slice can go wrong."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from laneproof.cxx.slice import expressions as x
from laneproof.cxx.slice.expressions import Expr
from laneproof.cxx.slice.readings import Likely
from laneproof.cxx.slice.slices import SafetyCheck, UseSite

ZERO = x.constant(0)
UNDEFINED = ("index", "assert", "shift", "division-by-zero", "overflow", "precondition")
"""The rules whose failure is a fault whatever the author meant."""


@dataclass(frozen=True, eq=False)
class Risk:
    rule: str
    site: UseSite
    check: SafetyCheck
    value: Expr
    """The check's, in the likely reading."""
    fails: Expr
    message: str
    """With a `{}` for each of `shown`."""
    shown: tuple[Expr, ...] = ()
    edge: Expr | None = None
    """True where it fails with the first bad value."""

    @property
    def family(self) -> str:
        return "overflow" if self.rule == "wrap" else self.rule

    @cached_property
    def shape(self) -> Hashable:
        """What it has in common with the same operation on other types."""
        return self.family, x.skeleton(self.value), self.rule == "index" and x.skeleton(self.shown[1])


def risks_of(site: UseSite, likely: Likely) -> Iterator[Risk]:
    """Inside a callee, only what is a fault whatever its author meant."""
    for risk in _risks(site, likely):
        if not risk.check.inside:
            yield replace(risk, fails=likely(risk.fails))
        elif risk.rule in UNDEFINED:
            yield replace(risk, fails=likely(x.binary("&&", risk.check.within, risk.fails)))


def _risks(site: UseSite, likely: Likely) -> Iterator[Risk]:
    for check in site.checks:
        value = likely(check.value)
        if check.kind == "index" and check.bound:
            bound = likely(check.bound)
            outside = x.binary(">=", x.cast(value, x.U64), bound)
            message = "index {} with a length of {}"
            yield Risk("index", site, check, value, outside, message, (value, bound), _equal(value, bound))
        elif check.kind == "assert":
            yield Risk("assert", site, check, value, x.negation(value), "the assert fails", (), _just_false(value))
        elif value.args and value.op != "input":
            for rule, fails, message, shown, edge in _of_operation(value):
                yield Risk(rule, site, check, value, fails, message, shown, edge)


def _equal(a: Expr, b: Expr) -> Expr:
    return x.negation(x.differ(a, b))


def _just_false(condition: Expr) -> Expr | None:
    if condition.op == "&&":
        edges = [edge for edge in map(_just_false, condition.args) if edge]
        return x.binary("||", edges[0], edges[-1]) if edges else None
    if condition.op not in x.ORDERINGS:
        return None
    low, high = condition.args if "<" in condition.op else condition.args[::-1]
    return _equal(low, x.binary("+", high, x.constant(1)) if "=" in condition.op else high)


def _of_operation(value: Expr) -> Iterator[tuple[str, Expr, str, tuple[Expr, ...], Expr | None]]:
    op, kind, a, b = value.op, value.type.plain, value.args[0], value.args[-1]
    undefined = x.conjunction([*map(x.defined, value.args), x.negation(x.defined(value))])
    if op in x.SHIFTS:
        width = x.constant(kind.bits)
        too_far = x.binary(">=", x.cast(b, x.U64), width)
        yield "shift", too_far, f"a {kind.bits}-bit value is shifted by {{}}", (b,), _equal(b, width)
        undefined = x.binary("&&", x.negation(too_far), undefined)
    if op in ("/", "%"):
        yield "division-by-zero", _equal(b, ZERO), "{} is divided by zero", (a,), None
    if op == "/":
        yield "remainder", x.cast(x.binary("%", a, b), x.BOOL), "{} / {} drops a remainder", (a, b), None
    if op == "call":
        yield "precondition", undefined, f"{value.data} is undefined on {{}}", (b,), None
    if kind.signed and op in ("+", "-", "*", "<<"):
        yield "overflow", undefined, f"{{}} {op} {{}} overflows {kind}", (a, b), None
    elif op == "-":
        yield "wrap", x.binary("<", a, b), "{} - {} wraps to {}", (a, b, value), None
    elif op in ("+", "*", "<<") and kind.bits == 32:
        exact = x.binary(op, x.cast(a, x.U64), b)
        yield "wrap", x.differ(value, exact), f"{{}} {op} {{}} wraps to {{}} in 32 bits", (a, b, value), None
    elif op == "cast" and 1 < kind.bits < a.type.bits:
        edge = _equal(a, x.constant(1 << (kind.bits - kind.signed), x.I64))
        yield "narrowing", x.differ(value, a), f"{{}} becomes {{}} as {kind}", (a, value), edge
