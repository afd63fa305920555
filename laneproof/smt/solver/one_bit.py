"""Two words differ if they do at some position. Following that one bit turns shifts into sums of positions.

A circuit has to discover for each count anew that `x << n >> n` keeps the low bits. Here it is `i + n - n == i`.
"""

from laneproof.smt import terms as t
from laneproof.smt.solver.transform import Transform
from laneproof.smt.terms import BOOL, Term
from laneproof.smt.terms.arithmetic import exponent

_SHIFTS = ("shl", "lshr", "ashr")
_MAX_BITS = 300  # that are followed, which also bounds the depth of the recursion


class _TooMany(Exception):
    pass


def one_bit(goal: Term) -> Transform | None:
    """None unless `goal` wants words to differ that come from one shift by an unknown count after another."""
    depths: dict[Term, int] = {}
    for term in t.walk([goal]):
        depths[term] = max((depths[arg] for arg in term.args), default=0) + (term.op in _SHIFTS)
    differences = [term for term in _only_wanted_false(goal) if term.op == "eq" and term.args[0].sort > 1]
    if not (differences := [term for term in differences if depths[term] > 1]):
        return None
    bits = _BitTracker(max(term.sort for term in depths))
    try:
        agreements = {term: bits.agree(f"position #{n}", *term.args) for n, term in enumerate(differences)}
    except _TooMany:
        return None
    return Transform(goal, t.substitute([goal], agreements)[0], lambda leaf: leaf)


def _only_wanted_false(goal: Term) -> list[Term]:
    """The terms whose being false can only help `goal` to be true."""
    wanted: dict[Term, set[bool]] = {goal: {True}}
    for term in reversed(list(t.walk([goal]))):
        signs = {sign != (term.op == "not") for sign in wanted[term]}
        for arg in term.args:
            wanted.setdefault(arg, set()).update(signs if term.op in ("and", "or", "not") else (True, False))
    return [term for term, signs in wanted.items() if term.sort == BOOL and signs == {False}]


class _BitTracker:
    """Positions are words with room for the sum of two, so one that would be negative lies beyond every word."""

    def __init__(self, widest: int) -> None:
        self._sort = widest.bit_length() + 1
        self._known: dict[tuple[Term, Term], Term] = {}

    def agree(self, name: str, a: Term, b: Term) -> Term:
        position = t.var(name, self._sort, 0, a.sort - 1)
        return t.eq(self._bit(a, position), self._bit(b, position))

    def _number(self, value: int) -> Term:
        return t.const(value, self._sort)

    def _count(self, count: Term) -> Term:
        """Every count from the word's width upwards does the same."""
        return t.ite(
            t.lt(count, t.const(count.sort, count.sort)), t.resize(count, self._sort), self._number(count.sort)
        )

    def _bit(self, word: Term, position: Term) -> Term:
        """False beyond the word's end."""
        if (word, position) not in self._known:
            if len(self._known) > _MAX_BITS:
                raise _TooMany
            self._known[word, position] = t.FALSE  # so that it counts at once
            inside = t.lt(position, self._number(word.sort))
            self._known[word, position] = t.and_(inside, self._inside(word, position))
        return self._known[word, position]

    def _inside(self, word: Term, position: Term) -> Term:
        args = word.args
        match word.op:
            case "bvnot":
                return t.not_(self._bit(args[0], position))
            case "bvand" | "bvor" | "bvxor":
                join = t.and_ if word.op == "bvand" else t.or_ if word.op == "bvor" else t.ne
                return join(self._bit(args[0], position), self._bit(args[1], position))
            case "ite":
                return t.ite(args[0], self._bit(args[1], position), self._bit(args[2], position))
            case "shl":
                return self._bit(args[0], t.sub(position, self._count(args[1])))
            case "lshr":
                return self._bit(args[0], t.add(position, self._count(args[1])))
            case "ashr":
                return self._or_sign(args[0], t.add(position, self._count(args[1])))
            case "sext":
                return self._or_sign(args[0], position)
            case "extract":
                return self._bit(args[0], t.add(position, self._number(word.data)))
            case "concat":
                above = t.sub(position, self._number(args[1].sort))
                return t.or_(self._bit(args[0], above), self._bit(args[1], position))
            case "const" if not word.data & (word.data + 1):
                return t.lt(position, self._number(word.data.bit_length()))
            case "add" if (count := exponent(args[0])) is not None and args[1] is t.const(-1, word.sort):
                return t.lt(position, self._count(count))  # the mask `(1 << n) - 1`
        return t.eq(t.extract(t.lshr(word, t.resize(position, word.sort)), 0, 1), t.const(1, 1))

    def _or_sign(self, word: Term, position: Term) -> Term:
        is_inside = t.lt(position, self._number(word.sort))
        return t.ite(is_inside, self._bit(word, position), self._bit(word, self._number(word.sort - 1)))
