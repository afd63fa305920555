"""Rewrites terms so that two ways of moving the same bits come out as the same term.

IR works on lanes, and assembly on whole registers with masks, shifts and extensions. Here each value becomes a row of
parts, and each operator is narrowed to the bits that are asked of it. Most comparisons then fold without a solver.
Every rule keeps the value of the term, on all inputs.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import reduce
from itertools import accumulate, pairwise

from laneproof.smt import terms as t
from laneproof.smt.terms import Term

_BITWISE: dict[str, Callable[[Term, Term], Term]] = {"bvand": t.bvand, "bvor": t.bvor, "bvxor": t.bvxor}
_DEEPEST = 60  # operators through which a cut is pushed
_MAX_RUNS = 8  # of like bits in a mask that is taken apart


class BitSlicer:
    def __init__(self) -> None:
        self._done: dict[Term, Term] = {}
        self._cuts: dict[tuple[Term, int, int], Term] = {}
        self._rows: dict[Term, list[Term]] = {}
        self._pairs: dict[tuple[Term, Term], list[Term]] = {}
        self._extremes: dict[tuple[Term, str, bool], set[Term]] = {}
        self._depth = 0

    def rewrite(self, terms: Sequence[Term]) -> list[Term]:
        done = self._done
        for term in t.walk(terms, skip=done):
            done[term] = self._build(term, [done[arg] for arg in term.args]) if term.args else term
        return [done[term] for term in terms]

    def _build(self, term: Term, args: list[Term]) -> Term:
        match term.op:
            case "extract":
                return self._cut(args[0], term.data, term.sort)
            case "concat":
                return self._join(args[::-1])
            case "sext":
                return self._extend(args[0], term.sort, signed=True)
            case "ite" if term.args[0].op in ("lt", "slt") and {*term.args[0].args} == {*term.args[1:]}:
                if args[1].sort > 0:
                    return self._extreme(term.args[0].op, term.args[0].args[0] is term.args[1], args[1], args[2])
        return self._operate(term, args)

    def _operate(self, term: Term, args: Sequence[Term]) -> Term:
        """The operator of `term` on operands that are already rewritten, and perhaps narrower."""
        op, a, b = term.op, args[-min(len(args), 2)], args[-1]
        if a.sort <= 0:
            return t.rebuild(term, args)
        if op in _BITWISE:
            return self._join(_bitwise(op, x, y) for x, y in self._columns(a, b, masks=True))
        if op == "bvnot":
            return self._join(_bitwise("bvxor", part, t.const(-1, part.sort)) for part in self._parts(a))
        if op == "ite":
            return self._choose(args[0], a, b)
        if op == "eq":
            return t.and_(*[_equal(x, y) for x, y in self._columns(a, b)])
        if op in ("lt", "slt"):
            return self._less(op, a, b)
        if op == "add":
            return self._add(a, b)
        if op == "mul" and b.is_const and b.data and (zeros := _low_zeros(b)):
            rest = t.mul(self._cut(a, 0, a.sort - zeros), t.const(b.data >> zeros, a.sort - zeros))
            return self._join([t.const(0, zeros), rest])
        if op in ("shl", "lshr", "ashr"):
            return self._shift(term, a, b)
        return t.rebuild(term, args)

    def _parts(self, a: Term) -> list[Term]:
        """Lowest first. The only `sext` among them is that of a single bit."""
        if a.op != "concat":
            return [a]
        if a not in self._rows:
            self._rows[a] = self._parts(a.args[1]) + self._parts(a.args[0])
        return self._rows[a]

    def _join(self, pieces: Iterable[Term]) -> Term:
        row: list[Term] = []
        for piece in pieces:
            for part in self._parts(piece):
                row[-1:] = self._merged(row[-1], part) if row else [part]
        return t.concat(*reversed(row))

    def _merged(self, low: Term, high: Term) -> list[Term]:
        if (low, high) not in self._pairs:
            self._pairs[low, high] = self._merge(low, high)
        return self._pairs[low, high]

    def _merge(self, low: Term, high: Term) -> list[Term]:
        if low.is_const and high.is_const:
            return [t.concat(high, low)]
        if low.op == high.op == "ite" and low.args[0] is high.args[0] and self._depth <= _DEEPEST:
            self._depth += 1
            first = self._merged(low.args[1], high.args[1])
            second = self._merged(low.args[2], high.args[2]) if len(first) == 1 else first
            self._depth -= 1
            if len(first) == len(second) == 1:
                return [_either(low.args[0], *first, *second)]
        bit = _repeated(high)
        if bit is not None and bit is _repeated(low):
            return [_fill(bit, low.sort + high.sort)]
        start = high if bit is None else bit
        if start.op == "extract" and (below := start.data - low.sort) >= 0:
            whole = start.args[0]
            if self._cut(whole, below, low.sort) is low:
                rest = [_fill(start, high.sort - 1)] if high is not start else []
                return [*self._parts(self._cut(whole, below, low.sort + start.sort)), *rest]
        return [low, high]

    def _cut(self, a: Term, low: int, width: int) -> Term:
        if width == a.sort or a.op in ("const", "var") or self._depth > _DEEPEST:
            return t.extract(a, low, width)
        if (key := (a, low, width)) not in self._cuts:
            self._depth += 1
            self._cuts[key] = self._push(a, low, width)
            self._depth -= 1
        return self._cuts[key]

    def _push(self, a: Term, low: int, width: int) -> Term:
        op, top = a.op, low + width
        if op == "concat":
            return self._join(self._cut(part, first, count) for part, first, count in self._covering(a, low, top))
        if op == "extract":
            return self._cut(a.args[0], a.data + low, width)
        if (bit := _repeated(a)) is not None:
            return _fill(bit, width)
        if op in (*_BITWISE, "bvnot", "ite"):
            return self._operate(a, [self._cut(arg, low, width) if arg.sort else arg for arg in a.args])
        if top < a.sort and (op in ("add", "sub", "mul") or (op == "shl" and _width_of(a.args[1]) <= top)):
            return self._cut(self._operate(a, [self._cut(arg, 0, top) for arg in a.args]), low, width)
        return t.extract(a, low, width)

    def _covering(self, a: Term, low: int, top: int) -> Iterator[tuple[Term, int, int]]:
        start = 0
        for part in self._parts(a):
            if (first := max(low, start)) < (stop := min(top, start + part.sort)):
                yield part, first - start, stop - first
            start += part.sort

    def _columns(self, a: Term, b: Term, *, masks: bool = False) -> list[tuple[Term, Term]]:
        """Both, cut wherever a part of either ends."""
        ends = {0}
        for row in (self._parts(a), self._parts(b)):
            for part, end in zip(row, accumulate(part.sort for part in row), strict=True):
                ends.add(end)
                if masks and part.is_const and (edges := part.data ^ part.data >> 1).bit_count() <= _MAX_RUNS:
                    ends.update(end - part.sort + n + 1 for n in range(edges.bit_length()) if edges >> n & 1)
        spans = pairwise(sorted(ends))
        return [(self._cut(a, low, top - low), self._cut(b, low, top - low)) for low, top in spans]

    def _extend(self, a: Term, width: int, *, signed: bool) -> Term:
        if width <= a.sort:
            return self._cut(a, 0, width)
        return self._join([a, _fill(self._cut(a, a.sort - 1, 1) if signed else t.const(0, 1), width - a.sort)])

    def _signed_width(self, a: Term) -> int:
        """The number of low bits of which `a` is seen to be the sign extension."""
        if a.is_const:
            return (value if (value := t.signed(a.data, a.sort)) >= 0 else ~value).bit_length() + 1
        last = self._parts(a)[-1]
        if (bit := _repeated(last)) is None:
            return min(_width_of(a) + 1, a.sort)
        rest = a.sort - last.sort
        return rest if rest and self._cut(a, rest - 1, 1) is bit else rest + 1

    def _narrowed(self, op: str, a: Term, b: Term) -> tuple[str, int, bool]:
        """The same comparison on fewer low bits, their number, and whether the sign fills the rest."""
        unsigned, signed = max(_width_of(a), _width_of(b), 1), max(self._signed_width(a), self._signed_width(b))
        return ("lt", unsigned, False) if unsigned < a.sort and unsigned <= signed else (op, signed, True)

    def _less(self, op: str, a: Term, b: Term) -> Term:
        op, width, _ = self._narrowed(op, a, b)
        low = min(_low_zeros(self._parts(a)[0]), _low_zeros(self._parts(b)[0]), width - 1)
        return (t.lt if op == "lt" else t.slt)(self._cut(a, low, width - low), self._cut(b, low, width - low))

    def _choose(self, condition: Term, a: Term, b: Term) -> Term:
        if condition.is_const:
            return t.ite(condition, a, b)
        return self._join(_either(condition, x, y) for x, y in self._columns(a, b))

    def _extreme(self, op: str, least: bool, a: Term, b: Term) -> Term:
        """A minimum or a maximum. Nested ones are put in one order, since compilers regroup reductions."""
        op, width, signed = self._narrowed(op, a, b)
        operands = [self._cut(each, 0, width) for each in (a, b)]
        leaves = {leaf for each in operands for leaf in self._extremes.get((each, op, least), [each])}
        result = reduce(
            lambda x, y: self._choose(self._less(op, x, y), *((x, y) if least else (y, x))),
            sorted(leaves, key=lambda leaf: leaf.rank),
        )
        self._extremes.setdefault((result, op, least), leaves)
        return self._extend(result, a.sort, signed=signed)

    def _add(self, a: Term, b: Term) -> Term:
        """Nothing carries out of the low bits in which one operand or the other is zero."""
        below: list[Term] = []
        if a.op == "concat" or b.op == "concat":
            for x, y in self._columns(a, b):
                if x.hi and y.hi:
                    break
                below.append(x if x.hi else y)
        if (low := sum(part.sort for part in below)) == a.sort:
            return self._join(below)
        return self._join([*below, t.add(self._cut(a, low, a.sort - low), self._cut(b, low, a.sort - low))])

    def _shift(self, term: Term, a: Term, count: Term) -> Term:
        if count.is_const:
            return self.rewrite([t.rebuild(term, [a, count])])[0]
        needed = {"shl": a.sort, "lshr": _width_of(a), "ashr": self._signed_width(a)}[term.op]
        width = max(needed, _width_of(count), 1)
        shifted = t.rebuild(term, [self._cut(a, 0, width), self._cut(count, 0, width)])
        return self._extend(shifted, a.sort, signed=term.op == "ashr")


def _width_of(a: Term) -> int:
    return (a.hi or 0).bit_length()


def _low_zeros(part: Term) -> int:
    if not part.is_const:
        return 0
    return int((part.data & -part.data).bit_length()) - 1 if part.data else part.sort


def _fill(bit: Term, width: int) -> Term:
    return t.resize(bit, width, signed=True)


def _repeated(part: Term, *, constants: bool = False) -> Term | None:
    """The one bit that a part consists of, if it does."""
    if part.is_const:
        return t.const(part.data, 1) if constants and part.data in (0, (1 << part.sort) - 1) else None
    if part.op == "sext" and part.args[0].sort == 1:
        return part.args[0]
    return part if part.sort == 1 else None


def _bitwise(op: str, a: Term, b: Term) -> Term:
    first, second = _repeated(a, constants=True), _repeated(b, constants=True)
    for bit, own, other in ((first, a, b), (second, b, a)):
        if bit is not None and bit.is_const and op != "bvxor":
            return other if bit.data == (op == "bvand") else own
    if first is None or second is None:
        return _BITWISE[op](a, b)
    return _fill(_BITWISE[op](first, second), a.sort)


def _either(condition: Term, a: Term, b: Term) -> Term:
    first, second = _repeated(a, constants=True), _repeated(b, constants=True)
    return t.ite(condition, a, b) if first is None or second is None else _fill(t.ite(condition, first, second), a.sort)


def _equal(a: Term, b: Term) -> Term:
    first, second = _repeated(a, constants=True), _repeated(b, constants=True)
    return t.eq(a, b) if first is None or second is None else t.eq(first, second)
