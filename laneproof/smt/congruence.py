"""Congruence closure over rounded operations: merges two that are the same operation on provably equal operands.

Two compilations of a long float routine differ in the integer and control code between the roundings, and hardly in
those. So each question is only about that code, with the roundings before it as free variables.
"""

from collections.abc import Callable, Sequence
from functools import cache
from random import Random

from laneproof.smt import terms as t
from laneproof.smt.terms import Term, floats
from laneproof.smt.terms.meaning import compute
from laneproof.support.softfloat import Format

_TRIALS = 12
_OPAQUE = ("float", "apply")
_COMMUTATIVE = ("add", "mul", "fma")
_MAX_RIVALS = 3
Signature = tuple[int, ...]


class Simulation:
    """The values of terms in a few random runs. A rounded operation is a random function, which never saturates."""

    def __init__(self) -> None:
        self._known: dict[Term, Signature] = {}
        self._results: dict[object, int] = {}
        self._random = Random(0)

    def signature(self, root: Term, format: Format | None = None) -> Signature:
        """With a format, all its NaNs are alike."""
        known = self._known
        for term in t.walk([root], skip=known):
            if term.is_const:
                known[term] = (term.data,) * _TRIALS
            elif term.op in ("var", *_OPAQUE):
                known[term] = self._arbitrary(term)
            else:
                rows = zip(*[known[arg] for arg in term.args], strict=True)
                known[term] = tuple(compute(term.op, term.sort, term.args, term.data, list(row)) for row in rows)
        return tuple(format.nan if format.is_nan(x) else x for x in known[root]) if format else known[root]

    def _arbitrary(self, term: Term) -> Signature:
        columns = [self.signature(arg, _operand_format(term)) for arg in term.args]
        values = []
        for trial in range(_TRIALS):
            if (
                key := (term.data, trial, *_in_order(term, [column[trial] for column in columns]))
            ) not in self._results:
                self._results[key] = self._value(term.sort or 1, is_tame=trial % 3 > 0)
            values.append(self._results[key])
        return tuple(values)

    def _value(self, bits: int, *, is_tame: bool) -> int:
        """A tame one is a float of modest size."""
        if not is_tame or bits not in (16, 32, 64):
            return self._random.getrandbits(bits)
        spread = 1 << bits - (9 if bits == 64 else 6)
        return self._random.getrandbits(1) << bits - 1 | (1 << bits - 2) + self._random.randrange(-spread, spread)


def opaque(terms: Sequence[Term]) -> list[Term]:
    """With a variable for each rounded operation. If these cannot hold, nor can the terms."""
    conversions = [term for term in _outermost(terms) if term.op == "float" and term.data.name == "to_integer"]
    of_nan = {x: t.ite(floats.is_nan(x.data.format, *x.args), t.const(0, x.sort), x) for x in conversions}
    terms = t.substitute(terms, of_nan) if of_nan else terms  # which the two sides need not both spell out
    return t.substitute(terms, {term: t.var(f"rounded#{n}", term.sort) for n, term in enumerate(_outermost(terms))})


def _outermost(terms: Sequence[Term]) -> list[Term]:
    reached = [*terms, *[arg for term in t.walk(terms, skip=_Roundings()) for arg in term.args]]
    return list(dict.fromkeys(term for term in reached if term.op in _OPAQUE))


class _Roundings:
    def __contains__(self, term: object) -> bool:
        return isinstance(term, Term) and term.op in _OPAQUE


def merge_congruent(terms: Sequence[Term], is_impossible: Callable[[Term], bool]) -> list[Term]:
    """Terms with the same values as these. `is_impossible` is asked only about bit-vectors."""
    simulation, ask = Simulation(), cache(is_impossible)
    done: dict[Term, Term] = {}
    rivals: dict[object, list[Term]] = {}

    def operands(term: Term) -> list[Term]:
        ordered = list(term.args)
        if _commutes(term):
            ordered[:2] = sorted(ordered[:2], key=lambda arg: simulation.signature(arg, _operand_format(term)))
        return ordered

    def are_congruent(first: Term, second: Term) -> bool:
        pairs = zip(operands(first), operands(second), strict=True)
        return all(a is b or ask(*opaque([_differ(a, b, _operand_format(first))])) for a, b in pairs)

    for term in t.walk(terms):
        new = t.rebuild(term, [done[arg] for arg in term.args])
        if new.op in _OPAQUE and new not in (others := rivals.setdefault((new.data, simulation.signature(new)), [])):
            same = next((other for other in others[-_MAX_RIVALS:] if are_congruent(new, other)), new)
            if same is new:
                others.append(new)
            new = same
        done[term] = new
    return [done[term] for term in terms]


def _operand_format(term: Term) -> Format | None:
    return term.data.format if term.op == "float" and term.data.name != "from_integer" else None


def _commutes(term: Term) -> bool:
    return term.op == "float" and term.data.name in _COMMUTATIVE


def _in_order(term: Term, operands: list[int]) -> list[int]:
    """The same for operands that are swapped, or for factors that are both negated."""
    if not _commutes(term):
        return operands
    (a, b, *rest), format = operands, term.data.format
    if term.data.name == "add":
        return sorted(operands)
    sign = 0 if format.is_nan(a) or format.is_nan(b) else (a ^ b) & format.sign_mask
    return [*sorted((a & ~format.sign_mask, b & ~format.sign_mask)), sign, *rest]


def _differ(a: Term, b: Term, format: Format | None) -> Term:
    are_nans = t.and_(floats.is_nan(format, a), floats.is_nan(format, b)) if format else t.FALSE
    return t.and_(t.ne(a, b), t.not_(are_nans))
