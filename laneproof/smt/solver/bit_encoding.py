"""The exact encoding in bit-vectors alone: each integer gets as many bits as its range needs."""

from collections import defaultdict

from laneproof.smt import terms as t
from laneproof.smt.solver.transform import Transform
from laneproof.smt.terms import INT, FunctionSymbol, Term
from laneproof.smt.terms.arithmetic import exponent
from laneproof.smt.terms.ranges import unsigned_range

_WIDEST = 256


def as_bits(goal: Term) -> Transform | None:
    """None if some integer has no bounds."""
    terms = list(t.walk([goal]))
    for term in terms:
        if term.sort == INT and (term.lo is None or term.hi is None or _width(term) > _WIDEST):
            return None
    encoder = _Encoder(terms)
    for term in terms:
        encoder.done[term] = encoder.encode(term)
    return Transform(goal, t.and_(encoder.done[goal], *encoder.limits), encoder.meaning)


def multiplier_gates(term: Term) -> int:
    """Roughly how many gates a term takes if it multiplies or divides, which is what makes a circuit hard."""
    if term.op not in ("mul", "div", "mod", "sdiv", "srem"):
        return 0
    a, b = map(live_bits, term.args)
    if term.args[1].is_const:
        value = abs(t.signed(term.args[1].data, term.sort) if term.sort > 0 else term.args[1].data)
        if value.bit_count() == 1:
            return 0
        b = value.bit_count() if term.op == "mul" else b
    return a * b * (6 if term.op == "mul" else 10)


def live_bits(term: Term) -> int:
    if term.lo is None or term.hi is None:
        return _WIDEST
    return max(map(abs, term.around_zero)).bit_length() + 1 if term.around_zero else _width(term)


def _is_signed(*terms: Term) -> bool:
    return any(unsigned_range(term)[0] < 0 for term in terms)


def _width(*terms: Term) -> int:
    """Enough bits for any of `terms`, with a sign if one of them needs it."""
    return max(1, max(max(hi, ~lo).bit_length() for lo, hi in map(unsigned_range, terms)) + _is_signed(*terms))


class _Encoder:
    def __init__(self, terms: list[Term]) -> None:
        self.done: dict[Term, Term] = {}
        self.limits: list[Term] = []
        calls = defaultdict(list)
        for term in terms:
            if term.op == "apply":
                calls[term.data].append(term.args)
        self._domains = {
            function: tuple(_width(*args) if args[0].sort == INT else args[0].sort for args in zip(*rows, strict=True))
            for function, rows in calls.items()
        }

    def meaning(self, leaf: Term) -> Term:
        return t.to_int(self.done[leaf], signed=_is_signed(leaf)) if leaf.sort == INT else self.done[leaf]

    def encode(self, term: Term) -> Term:
        op, args = term.op, term.args
        if op == "apply" or (op == "var" and term.sort == INT):
            return self._leaf(term)
        if op in ("eq", "lt") and args[0].sort == INT:
            compare = t.eq if op == "eq" else t.slt if _is_signed(*args) else t.lt
            return compare(*[self._at(arg, _width(*args)) for arg in args])
        if op == "from_int":
            return self._at(args[0], term.sort)
        if term.sort != INT:
            return _trimmed(t.rebuild(term, [self.done[arg] for arg in args]))
        width = _width(term)
        if op == "const":
            return t.const(term.data, width)
        if op in ("div", "mod"):
            return t.resize(self._divide(term), width)
        if op == "to_int":
            return t.resize(self.done[args[0]], width)
        return t.rebuild(term, [self._at(arg, width) for arg in args])

    def _at(self, term: Term, width: int) -> Term:
        """An integer modulo 2 ** width. Other terms keep their sort."""
        return t.resize(self.done[term], width, signed=_is_signed(term)) if term.sort == INT else self.done[term]

    def _leaf(self, term: Term) -> Term:
        sort, lo, hi = _width(term) if term.sort == INT else term.sort, *unsigned_range(term)
        bounds = (None, None) if lo < 0 else (lo, hi)
        if term.op == "var":
            leaf = t.var(term.data, sort, *bounds)
        else:
            domain = self._domains[term.data]
            leaf = t.apply(FunctionSymbol(term.data.name, domain, sort, *bounds), *map(self._at, term.args, domain))
        if lo < 0:
            self.limits += [t.sle(t.const(lo, sort), leaf), t.sle(leaf, t.const(hi, sort))]
        return leaf

    def _divide(self, term: Term) -> Term:
        signed = _is_signed(*term.args)
        width = _width(*term.args, term) + signed
        a, b = (self._at(arg, width) for arg in term.args)
        zero = t.const(0, width)
        if not signed:
            quotient, rest = t.div(a, b), t.mod(a, b)
        elif term.args[1].is_const and term.args[1].data > 0 and b.data.bit_count() == 1:
            quotient, rest = t.ashr(a, t.const(b.data.bit_length() - 1, width)), t.mod(a, b)
        else:  # truncation leaves a negative remainder one divisor short
            quotient, rest = t.sdiv(a, b), t.srem(a, b)
            step = t.ite(t.slt(rest, zero), t.ite(t.slt(b, zero), t.const(-1, width), t.const(1, width)), zero)
            quotient, rest = (
                t.sub(quotient, step),
                t.ite(t.slt(rest, zero), t.ite(t.slt(b, zero), t.sub(rest, b), t.add(rest, b)), rest),
            )
        return t.ite(t.eq(b, zero), zero, quotient) if term.op == "div" else rest


def _by_shifting(division: Term) -> Term:
    """A signed division by a positive power of two, whose circuit needs no divider."""
    a, b = division.args
    count = t.const(b.data.bit_length() - 1, b.sort) if b.is_const and b.data.bit_count() == 1 else exponent(b)
    if count is None or unsigned_range(count)[1] >= b.sort - 1:
        return division
    raised = t.ite(t.slt(a, t.const(0, a.sort)), t.add(a, t.add(b, t.const(-1, b.sort))), a)
    quotient = t.ashr(raised, count)
    return quotient if division.op == "sdiv" else t.sub(a, t.shl(quotient, count))


def _trimmed(term: Term) -> Term:
    """A division in no more bits than its operands fill, since its circuit grows as their square."""
    if term.op in ("sdiv", "srem"):
        return _by_shifting(term)
    if term.op not in ("div", "mod"):
        return term
    a, b = term.args
    width = _width(a, b)
    narrow = t.resize(t.rebuild(term, [t.resize(a, width), t.resize(b, width)]), term.sort)
    if term.op == "div" and width < term.sort:
        return t.ite(t.eq(b, t.const(0, b.sort)), t.const(-1, b.sort), narrow)
    return narrow
