"""Abstracts products and quotients to uninterpreted functions, with Ackermann's congruence constraints.

That proves a rewrite that only computes the operands in another way, and leaves no multiplier to bit-blast.
"""

from itertools import combinations

from laneproof.smt import terms as t
from laneproof.smt.solver.bit_encoding import multiplier_gates
from laneproof.smt.solver.transform import Transform
from laneproof.smt.terms import Term

_MAX_PAIRS = 200
_FEW_GATES = 1500


def abstract_nonlinear(goal: Term) -> Transform | None:
    """The new goal is true wherever `goal` is. None if no two operations are alike, or too many are."""
    terms = list(t.walk([goal]))
    hidden = [term for term in terms if t.is_nonlinear(term) and multiplier_gates(term) > _FEW_GATES]
    if len(hidden) > _MAX_PAIRS:
        return None
    pairs = [(a, b) for a, b in combinations(hidden, 2) if (a.op, a.sort) == (b.op, b.sort)]
    if not 0 < len(pairs) <= _MAX_PAIRS:
        return None
    names = {term: t.var(f"hidden #{n}", term.sort, term.lo, term.hi) for n, term in enumerate(hidden)}
    facts = [goal]
    for a, b in pairs:
        for operands in (b.args, b.args[::-1]) if a.op == "mul" else (b.args,):
            facts.append(t.implies(t.and_(*map(t.eq, a.args, operands)), t.eq(names[a], names[b])))
    return Transform(goal, t.and_(*t.substitute(facts, names)), lambda leaf: t.substitute([leaf], names)[0])
