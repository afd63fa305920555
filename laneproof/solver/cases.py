"""Chooses a term with few values on which to split a hard goal."""

from collections import Counter
from math import log2

from laneproof import terms as t
from laneproof.terms import Term

_MOST_CASES = 256
_MOST_FACTOR_CASES = 64
_HARD = dict.fromkeys(("mul", "div", "mod", "sdiv", "srem"), 64) | dict.fromkeys(("shl", "lshr", "ashr"), 8)


def cases_of(goal: Term) -> list[Term]:
    """Conditions of which one must hold, chosen so that each makes `goal` simpler. Empty if none would."""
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

    scores: dict[Term, float] = {}
    for mentioned, gain in gains.items():
        if (count := mentioned.bit_count()) <= 3:
            while mentioned:
                leaf = leaves[mentioned.bit_length() - 1]
                mentioned ^= under[leaf]
                if _values(leaf, _MOST_CASES):
                    scores[leaf] = scores.get(leaf, 0) + gain / count**2
    for operand, gain in operands.items():
        if operand.op != "var" and _values(operand, _MOST_FACTOR_CASES):
            scores[operand] = gain / 2
    best = max(scores, key=lambda term: scores[term] / log2(2 * len(_values(term, _MOST_CASES))), default=None)
    return [] if best is None else [t.eq(best, t.const(value, best.sort)) for value in _values(best, _MOST_CASES)]


def _values(term: Term, most: int) -> range:
    few = term.lo is not None and term.hi is not None and term.hi - term.lo < most
    return range(term.lo or 0, (term.hi or 0) + 1 if few else term.lo or 0)
