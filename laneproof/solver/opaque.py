"""Hides what products and quotients are, except that equal operands give equal results.

That is all there is to many a rewrite that computes the operands in another way, and it leaves no multiplier to build.
"""

from itertools import combinations

from laneproof import terms as t
from laneproof.solver.as_bits import multiplier_gates
from laneproof.solver.recast import Recast
from laneproof.terms import Term

_MOST_PAIRS = 200
_FEW_GATES = 1500


def opaque(goal: Term) -> Recast | None:
    """The new goal is true wherever `goal` is. None if no two operations are alike, or too many are."""
    terms = list(t.walk([goal]))
    hidden = [term for term in terms if t.is_nonlinear(term) and multiplier_gates(term) > _FEW_GATES]
    if len(hidden) > _MOST_PAIRS:
        return None
    pairs = [(a, b) for a, b in combinations(hidden, 2) if (a.op, a.sort) == (b.op, b.sort)]
    if not 0 < len(pairs) <= _MOST_PAIRS:
        return None
    names = {term: t.var(f"hidden #{n}", term.sort, term.lo, term.hi) for n, term in enumerate(hidden)}
    facts = [goal]
    for a, b in pairs:
        for operands in (b.args, b.args[::-1]) if a.op == "mul" else (b.args,):
            facts.append(t.implies(t.and_(*map(t.eq, a.args, operands)), t.eq(names[a], names[b])))
    return Recast(goal, t.and_(*t.substitute(facts, names)), lambda leaf: t.substitute([leaf], names)[0])
