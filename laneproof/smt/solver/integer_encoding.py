"""The exact encoding of bit-vector arithmetic in integers, where multiplying and dividing are far easier.

A word becomes some integer that equals it modulo 2 ** width. That is reduced only where the value itself matters, as in
a comparison, and not even there if its range rules out a wrap. Words that are only moved and masked stay bit-vectors.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import reduce

from laneproof.smt import terms as t
from laneproof.smt.solver.transform import Transform
from laneproof.smt.terms import INT, FunctionSymbol, Term, integer
from laneproof.smt.terms.ranges import signed_range, unsigned_range

_SHIFTS = {"shl": t.shl, "lshr": t.lshr, "ashr": t.ashr}
_GAINS = {"add": 1, "sub": 1} | dict.fromkeys(("mul", "div", "mod", "sdiv", "srem", "to_int", "from_int"), 4)
_WORTHWHILE = 4
_LONG_CARRY_CHAIN = 32  # bits
_MAX_LOOSE_BITS = 8  # that a bitwise operator may combine one by one
_ZERO = integer(0)


def as_integers(goal: Term, *, everything: bool = False) -> Transform:
    terms = list(t.walk([goal]))
    encoder = _Encoder(terms, {term for term in terms if term.sort > 0} if everything else _arithmetic(terms))
    for term in terms:
        encoder.add(term)
    return Transform(goal, encoder.value(goal), encoder.value)


def choose(subject: Term, values: Sequence[int], result: Callable[[int], Term]) -> Term:
    """`result` of whichever of `values` `subject` has; the last stands for any other."""
    chosen = result(values[-1])
    for value in reversed(values[:-1]):
        chosen = t.ite(t.eq(subject, t.const(value, subject.sort)), result(value), chosen)
    return chosen


def _arithmetic(terms: list[Term]) -> set[Term]:
    """The words that are connected, through other words, to enough arithmetic."""
    parent: dict[Hashable, Hashable] = {}

    def root(item: Hashable) -> Hashable:
        while (above := parent.get(item, item)) != item:
            parent[item] = item = parent.get(above, above)
        return item

    gains: list[tuple[Term, int]] = []
    for term in terms:
        operands = term.args[:1] if term.op in _SHIFTS else () if term.op == "apply" else term.args
        words = [word for word in (term, *operands) if word.sort > 0 and not word.is_const]
        links: list[tuple[Hashable, Hashable]] = [(words[0], word) for word in words[1:]]
        if term.op == "apply":
            links = [(word, (term.data, n)) for n, word in enumerate((term, *term.args)) if word.sort > 0]
        for a, b in links:
            parent[root(a)] = root(b)
        if words and term.op in _GAINS:
            is_wide = words[0].hi is not None and words[0].hi >> _LONG_CARRY_CHAIN
            gains.append((words[0], max(_GAINS[term.op], 2) if is_wide else _GAINS[term.op]))
    totals: Counter[Hashable] = Counter()
    for word, gain in gains:
        totals[root(word)] += gain
    return {term for term in terms if term.sort > 0 and totals[root(term)] >= _WORTHWHILE}


def _read_as_signed(term: Term) -> Sequence[Term]:
    if term.op == "add" and term.sort > 0 and term.args[1].lo == term.args[1].hi == 1 << (term.sort - 1):
        return term.args  # how a signed word becomes an integer
    return term.args if term.op in ("slt", "sext", "sdiv", "srem") else ()


def _wrapped(number: Term, width: int, signed: bool) -> Term:
    half = 1 << (width - 1) if signed else 0
    return t.add(t.mod(t.add(number, integer(half)), integer(1 << width)), integer(-half))


def magnitude(number: Term) -> Term:
    return t.ite(t.lt(number, _ZERO), t.neg(number), number)


def _runs(mask: int) -> Iterator[tuple[int, int]]:
    """The lowest bit and the length of each run of ones."""
    while mask:
        low = (mask & -mask).bit_length() - 1
        length = ((mask >> low) ^ ((mask >> low) + 1)).bit_length() - 1
        yield low, length
        mask = mask >> (low + length) << (low + length)


class _Encoder:
    def __init__(self, terms: list[Term], lifted: set[Term]) -> None:
        self._lifted = lifted
        self._kept: dict[Term, Term] = {}
        self._loose: dict[Term, Term] = {}
        self._exact: dict[tuple[Term, bool], Term] = {}
        self._ones: dict[Term, int] = {}  # the bits of a word that may be set
        self._signed = {word.data for term in terms for word in _read_as_signed(term) if word.op in ("var", "apply")}
        self._integer_arguments = {
            (term.data, n) for term in terms if term.op == "apply" for n, arg in enumerate(term.args) if arg in lifted
        }

    def value(self, term: Term, signed: bool = False) -> Term:
        """A term in the new encoding: for a word that is now an integer, the number that it stands for."""
        return self._number(term, signed) if term in self._loose else self._kept[term]

    def add(self, term: Term) -> None:
        if term.sort > 0:
            self._ones[term] = self._possible_ones(term)
        if term in self._lifted and not term.is_const:
            number = self._lift(term)
            lo, hi = number.lo, number.hi
            too_wide = lo is not None and hi is not None and (hi - lo).bit_length() > 3 * term.sort + 64
            self._loose[term] = _wrapped(number, term.sort, False) if too_wide else number
        else:
            self._kept[term] = self._keep(term)

    def _number(self, word: Term, signed: bool = False) -> Term:
        if (known := self._exact.get((word, signed))) is not None:
            return known
        return _wrapped(self._congruent(word), word.sort, signed)

    def _congruent(self, word: Term) -> Term:
        if word.is_const:
            return integer(t.signed(word.data, word.sort))
        return self._loose[word] if word in self._loose else t.to_int(self._kept[word])

    def _keep(self, term: Term) -> Term:
        op, args = term.op, term.args
        if op == "apply":
            return self._apply(term, term.data)
        if not any(arg in self._loose for arg in args):
            return t.rebuild(term, [self._kept[arg] for arg in args])
        if op == "to_int":
            return self._number(args[0])
        if op in _SHIFTS:
            return self._shift(args[1], lambda n: _SHIFTS[op](self._kept[args[0]], t.const(n, term.sort)))
        signed = op == "slt" or (op == "eq" and any(self._is_signed(arg) for arg in args if not arg.is_const))
        return (t.eq if op == "eq" else t.lt)(*[self._number(arg, signed) for arg in args])

    def _is_signed(self, word: Term) -> bool:
        """Whether a word's integer is already its signed reading, and may be negative."""
        number = self._congruent(word)
        return number.lo is not None and number.lo < 0 and self._number(word, True) is number

    def _apply(self, term: Term, function: FunctionSymbol) -> Term:
        args = [
            self._number(arg) if (term.data, n) in self._integer_arguments else self._kept[arg]
            for n, arg in enumerate(term.args)
        ]
        return t.apply(function._replace(domain=tuple(arg.sort for arg in args)), *args)

    def _shift(self, count: Term, by: Callable[[int], Term]) -> Term:
        lo, hi = unsigned_range(count)
        return choose(self.value(count), range(min(lo, count.sort), min(hi, count.sort) + 1), by)

    def _lift(self, term: Term) -> Term:
        op, args, width = term.op, term.args, term.sort
        if op in ("var", "apply"):
            lo, hi = unsigned_range(term)
            if term.data in self._signed and hi - lo == (1 << width) - 1:
                lo, hi = signed_range(term)
            if op == "var":
                return t.var(term.data, INT, lo, hi)
            return self._apply(term, term.data._replace(sort=INT, lo=lo, hi=hi))
        a, b = args[-2 if len(args) > 1 else 0], args[-1]
        match op:
            case "from_int":
                return self._kept[a]
            case "add" | "sub" | "mul":
                return t.rebuild(term, [self._congruent(a), self._congruent(b)])
            case "ite":
                condition = self._kept[args[0]]
                for signed in (False, True):
                    self._exact[term, signed] = t.ite(condition, self._number(a, signed), self._number(b, signed))
                return t.ite(condition, self._congruent(a), self._congruent(b))
            case "bvnot":
                return t.sub(integer(-1), self._congruent(a))
            case "sext":
                return self._number(a, True)
            case "extract":
                return self._above(a, term.data)
            case "concat":
                return t.add(t.mul(self._congruent(a), integer(1 << b.sort)), self._number(b))
            case "shl":
                return self._shift(b, lambda n: t.mul(self._congruent(a), integer((1 << n) % (1 << width))))
            case "lshr" | "ashr":
                return self._shift(b, lambda n: t.div(self._number(a, op == "ashr"), integer(1 << n)))
            case "div":
                return t.ite(t.eq(self._number(b), _ZERO), integer((1 << width) - 1), t.div(*map(self._number, args)))
            case "mod":
                return t.mod(self._number(a), self._number(b))
            case "sdiv" | "srem":
                return _truncated(op, self._number(a, True), self._number(b, True))
        total, both = t.add(self._congruent(a), self._congruent(b)), self._common_bits(a, b)
        return both if op == "bvand" else t.sub(total, t.mul(both, integer(1 if op == "bvor" else 2)))

    def _above(self, word: Term, low: int) -> Term:
        """An integer whose low bits are those of `word` from bit `low` upwards."""
        return t.div(self._number(word, self._is_signed(word)), integer(1 << low)) if low else self._congruent(word)

    def _field(self, word: Term, low: int, length: int) -> Term:
        return _wrapped(self._above(word, low), length, False)

    def _common_bits(self, a: Term, b: Term) -> Term:
        shared = self._ones[a] & self._ones[b]
        if b.is_const:
            parts = [t.mul(self._field(a, low, length), integer(1 << low)) for low, length in _runs(shared)]
        elif shared.bit_count() <= _MAX_LOOSE_BITS:
            parts = [
                t.ite(t.eq(self._field(a, n, 1), _ZERO), _ZERO, t.mul(self._field(b, n, 1), integer(1 << n)))
                for n in range(a.sort)
                if shared >> n & 1
            ]
        else:
            parts = [t.to_int(t.bvand(*[t.from_int(self._number(word), shared.bit_length()) for word in (a, b)]))]
        return reduce(t.add, parts, _ZERO)

    def _possible_ones(self, word: Term) -> int:
        if word.is_const:
            return int(word.data)
        in_range = (1 << unsigned_range(word)[1].bit_length()) - 1
        ones = [self._ones[arg] for arg in word.args if arg.sort > 0]
        match word.op:
            case "concat":
                return ones[0] << word.args[1].sort | ones[1]
            case "extract":
                return in_range & ones[0] >> int(word.data)
            case "bvand":
                return ones[0] & ones[1]
            case "bvor" | "bvxor" | "ite":
                return ones[0] | ones[1]
        return in_range


def _truncated(op: str, a: Term, b: Term) -> Term:
    """Signed division or remainder, which round towards zero."""
    if op == "srem":
        rest = t.mod(magnitude(a), magnitude(b))
        return t.ite(t.lt(a, _ZERO), t.neg(rest), rest)
    quotient = t.ite(t.eq(b, _ZERO), integer(-1), t.div(magnitude(a), magnitude(b)))
    return t.ite(t.eq(t.lt(a, _ZERO), t.lt(b, _ZERO)), quotient, t.neg(quotient))
