"""Case splitting: chooses a term with few values on which to split a hard goal."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from math import log2

from laneproof.smt import terms as t
from laneproof.smt.solver.few_values import confined_by
from laneproof.smt.solver.propagation import implied, propagated
from laneproof.smt.terms import Term

_MAX_CASES = 256
_MAX_FACTOR_CASES = 64
_MAX_SPLITS = 3
_SMALL_DIVISORS = 64
_HARD = dict.fromkeys(("mul", "div", "mod", "sdiv", "srem"), 64) | dict.fromkeys(("shl", "lshr", "ashr"), 8)


def folded_cases(goal: Term, splits: int = _MAX_SPLITS) -> Iterator[int | None]:
    """Refutes `goal` by cases and rewriting alone. Gives the terms that each case took, or None at one that resists."""
    if not (cases := cases_of(goal) if splits else []):
        yield None
    size = sum(1 for _ in t.walk([goal]))
    for case in reversed(cases):  # the first ones tend to be the easy ones
        steps = list(propagated(t.and_(case, goal)))
        yield size
        if (rest := steps[-1].goal if steps else t.and_(case, goal)) is not t.FALSE:
            yield from folded_cases(rest, splits - 1)


def small_divisors(goal: Term) -> list[Term]:
    """Conditions that give small values to the variable in most divisors, if it has too many values to try them all."""
    divisors = [term.args[1] for term in t.walk([goal]) if t.is_nonlinear(term) and term.op != "mul"]
    uses = Counter(leaf for divisor in divisors[:_MAX_CASES] for leaf in t.walk([divisor]) if leaf.op == "var")
    for leaf, _ in uses.most_common(1):
        if leaf.lo is None or leaf.hi is None or leaf.hi - leaf.lo >= _MAX_CASES:
            least = max(leaf.lo or 0, 1)
            return [t.eq(leaf, t.const(least + n, leaf.sort)) for n in range(_SMALL_DIVISORS)]
    return []


def cases_of(goal: Term) -> list[Term]:
    """Conditions of which one holds wherever `goal` does, and that each make it simpler. Empty if none would."""
    leaves: list[Term] = []
    under: dict[Term, int] = {}  # the variables that a term mentions, one to a bit
    gains: Counter[int] = Counter()
    operands: Counter[Term] = Counter()
    for term in t.walk([goal]):
        under[term] = 0
        if term.op == "var":
            under[term] = 1 << len(leaves)
            leaves.append(term)
        for arg in term.args:
            under[term] |= under[arg]
        if term.op in _HARD and not term.args[1].is_const:
            for operand in term.args if term.op == "mul" else term.args[1:]:
                gains[under[operand]] += _HARD[term.op]
                operands[operand] += _HARD[term.op]
        elif term.op == "ite":
            gains[under[term.args[0]]] += 2
        elif term.op == "apply":
            gains[under[term]] += 2

    if not gains:
        return []
    confined: dict[Term, set[int]] = {}
    for literal in implied(goal):
        confined |= confined_by(*literal)

    @cache
    def values(term: Term) -> Sequence[int]:
        """All that it can have, or none if those are too many."""
        if term in confined:
            return sorted(n for n in confined[term] if t.eq(term, t.const(n, term.sort)) is not t.FALSE)
        most = _MAX_CASES if term.op == "var" else _MAX_FACTOR_CASES
        return () if term.lo is None or term.hi is None or term.hi - term.lo >= most else range(term.lo, term.hi + 1)

    scores: dict[Term, float] = {}
    for mentioned, gain in gains.items():
        if (count := mentioned.bit_count()) <= 3:
            while mentioned:
                leaf = leaves[mentioned.bit_length() - 1]
                mentioned ^= under[leaf]
                if values(leaf):
                    scores[leaf] = scores.get(leaf, 0) + gain / count**2
    for operand, gain in operands.items():
        if operand.op != "var" and values(operand):
            scores[operand] = gain / 2
    best = max(scores, key=lambda term: scores[term] / log2(2 * len(values(term))), default=None)
    return [] if best is None else [t.eq(best, t.const(value, best.sort)) for value in values(best)]
