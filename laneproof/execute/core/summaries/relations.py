"""Guesses at what holds of the variables that have no closed form, and at why the loop ends."""

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import reduce
from itertools import permutations
from math import gcd

from laneproof.execute.core.summaries.closed_forms import Recurrence, growing_step
from laneproof.execute.core.summaries.inversion import writers_of
from laneproof.execute.core.summaries.outlines import (
    Expansion,
    as_sort,
    depending_on,
    mentions,
    offset,
    replaced,
    term_of,
    unextended,
    variants,
    zero_like,
)
from laneproof.smt import terms as t
from laneproof.smt.solver.polynomials import divide, is_constant, plus, unknown
from laneproof.smt.terms import BOOL, INT, Term
from laneproof.smt.terms.ranges import signed_range

_MAX_COMPARISONS = 12
_ALIGNMENTS = (2, 4, 8, 16, 32, 64, 128)


class Relations:
    def __init__(self, recurrences: Sequence[Recurrence], counter: Term, continues: Term) -> None:
        self._recurrences, self._counter = recurrences, counter
        self._variables = {recurrence.variable for recurrence in recurrences}
        self._moving = depending_on(self._variables, [continues, *[recurrence.next for recurrence in recurrences]])
        self._comparisons = [x for x in self._moving if x.op in ("lt", "slt", "eq") and x.args[0].sort != BOOL]
        signed = [term for term in self._moving if term.op in ("slt", "sext", "sdiv", "srem", "ashr") or _is_bias(term)]
        self._signed = set(t.walk(signed))

    def invariants(self) -> Iterator[Term]:
        """In the variables and the counter."""
        for recurrence in self._recurrences:
            if recurrence.variable.sort != BOOL:
                yield from self._ranges(recurrence)
                yield from self._sums(recurrence)
                yield from self._congruences(recurrence)
        yield from self._weakened_tests()
        for one, other in permutations(self._recurrences, 2):
            yield from self._assigned_together(one, other)
            yield from self._in_proportion(one, other)

    def orders(self, earlier: dict[Term, Term]) -> Iterator[Term]:
        """Reflexive and transitive relations between `earlier` values of the variables and their present ones."""
        flags = [variable for variable in earlier if variable.sort == BOOL]
        sides = [side for test in self._comparisons[:_MAX_COMPARISONS] if test.op != "eq" for side in test.args]
        looked_up = [x for x in sides if x in self._moving and _has_application(x) and not mentions(x, {self._counter})]
        for now in dict.fromkeys([*[x for x in earlier if x in self._variables], *looked_up]):
            [then] = t.substitute([now], earlier)
            if now.sort == BOOL:
                yield from (t.implies(then, now), t.implies(now, then))
                continue
            for at_most in self._at_most(now):
                yield from (at_most(then, now), at_most(now, then))
        for variable, first, after in self._recurrences:
            then, operators = earlier[variable], {term.op for term in depending_on({variable}, [after])}
            if "bvor" in operators:
                yield t.eq(t.bvand(then, variable), then)
            if "bvand" in operators:
                yield t.eq(t.bvand(then, variable), variable)
            if variable.sort != BOOL and operators & {"eq", "lt", "slt"}:
                yield t.or_(t.eq(then, first), t.eq(then, variable))
            for flag in flags:
                for was, is_now in ((earlier[flag], flag), (t.not_(earlier[flag]), t.not_(flag))):
                    if flag is not variable:
                        yield t.implies(was, t.and_(is_now, t.eq(then, variable)))

    def _at_most(self, number: Term) -> list[Callable[[Term, Term], Term]]:
        return [t.le, t.sle] if number.sort != INT and number in self._signed else [t.le]

    def _ranges(self, recurrence: Recurrence) -> Iterator[Term]:
        variable, first, after = recurrence
        for at_most in self._at_most(variable):
            yield from (at_most(first, variable), at_most(variable, first))
            yield from (at_most(t.const(least, variable.sort), variable) for least in (0, 1))
        for [arm] in variants([after], self._variables | {self._counter}):
            if arm.lo is not None and arm.hi is not None and not mentions(arm, {variable}):
                within = t.and_(t.le(t.const(arm.lo, arm.sort), variable), t.le(variable, t.const(arm.hi, arm.sort)))
                yield t.or_(t.eq(variable, first), within)

    def _sums(self, recurrence: Recurrence) -> Iterator[Term]:
        (variable, first, after), counter = recurrence, self._counter
        arms = [arm for [arm] in variants([after], {variable})]
        yield from _sum_bounds(variable, first, arms, counter, may_be_signed=len(self._at_most(variable)) > 1)
        if variable.sort == INT and (growth := growing_step(recurrence, counter)):
            last_step = t.add(growth[0], t.mul(term_of(growth[1], INT), offset(counter, -1)))
            yield t.eq(t.mul(t.sub(variable, first), t.integer(2)), t.mul(t.add(growth[0], last_step), counter))

    def _congruences(self, recurrence: Recurrence) -> Iterator[Term]:
        variable, first, after = recurrence
        outline = Expansion({variable, self._counter}, [after, variable], choices=True)
        if (modulus := gcd(*plus(outline.of(after), unknown(variable), -1).values())) > 1:
            yield t.eq(*[t.mod(value, t.const(modulus, value.sort)) for value in (variable, first)])
        if after.op == "mul" and variable in after.args and t.is_nonlinear(after):  # a stride keeps its alignment
            zero = zero_like(self._counter)
            [second] = t.substitute([after], {variable: first, self._counter: zero})
            for alignment in _ALIGNMENTS:
                was, is_now = (t.eq(t.mod(x, t.const(alignment, x.sort)), zero_like(x)) for x in (second, variable))
                yield t.or_(t.eq(self._counter, zero), t.implies(was, is_now))
        if variable.sort != INT and first.is_const and first.data.bit_count() == 1 and after.op in ("concat", "mul"):
            yield t.eq(t.bvand(variable, offset(variable, -1)), zero_like(variable))

    def _weakened_tests(self) -> Iterator[Term]:
        """`low < high` in the code suggests `low <= high`, or `low <= high + 1`, at the head."""
        for test in [test for test in self._comparisons if not _has_application(test)][:_MAX_COMPARISONS]:
            at_most = t.sle if test.op == "slt" else t.le
            for a, b in (test.args, test.args[::-1]):
                yield at_most(a, b)
                yield at_most(a, offset(b, 1))
                yield t.not_(at_most(b, a))
                for variable, _, after in self._recurrences:  # a boundary that moves on when it is reached
                    moves_on = variable is unextended(a) and after.op == "ite" and after.args[0] is test
                    if moves_on and (step := _increment(after.args[1], variable)) is not None:
                        yield at_most(a, t.add(b, as_sort(step, b.sort)))

    def _in_proportion(self, one: Recurrence, other: Recurrence) -> Iterator[Term]:
        """The start of a row moves by the pitch whenever the row's number moves by one."""
        if BOOL in (one.variable.sort, other.variable.sort):
            return
        roots = [one.variable, one.next, other.variable, other.next]
        outline = Expansion({self._counter, *self._variables}, roots, choices=True)
        step, unit = (plus(outline.of(x.next), unknown(x.variable), -1) for x in (one, other))
        ratio, rest = divide(step, unit)
        if ratio and not rest and outline.is_fixed(ratio) and not is_constant(ratio):
            moved = as_sort(t.sub(other.variable, other.first), one.variable.sort)
            yield t.eq(one.variable, t.add(one.first, t.mul(moved, term_of(ratio, moved.sort))))

    def _assigned_together(self, value: Recurrence, position: Recurrence) -> Iterator[Term]:
        """The best so far is the element at the position of the best so far."""
        if not (value.next.op == position.next.op == "ite" and value.next.args[0] is position.next.args[0]):
            return
        for element, index in zip(value.next.args[1:], position.next.args[1:], strict=True):
            if index.sort == BOOL or mentions(element, self._variables) or mentions(index, self._variables):
                continue
            for writers in writers_of(t.eq(position.variable, index), position.variable, self._counter):
                same = t.eq(value.variable, replaced(element, self._counter, writers[0]))
                yield same
                yield t.or_(same, t.and_(t.eq(value.variable, value.first), t.eq(position.variable, position.first)))
                break


def element_invariants(element: Term, first: Term, stored: Sequence[Term], counter: Term) -> Iterator[Term]:
    """Of any element of an array, from the values that are stored."""
    for at_most in (t.le,) if element.sort == INT else (t.le, t.sle):
        yield from (at_most(t.const(least, element.sort), element) for least in (0, 1))
    arms = [element, *[arm for value in stored for [arm] in variants([value], {element})]]
    yield from _sum_bounds(element, first, arms, counter, may_be_signed=element.sort != INT)


def _sum_bounds(
    variable: Term, first: Term, arms: Sequence[Term], counter: Term, *, may_be_signed: bool
) -> Iterator[Term]:
    """A running sum has grown by at least its least step in each pass, and by at most its greatest."""
    steps = [step for arm in arms if (step := _increment(arm, variable)) is not None]
    if not steps:
        return
    if len(steps) < len(arms):  # it starts again now and then
        steps.append(zero_like(variable))
    lows, highs = zip(*[(x.lo, x.hi) if x.sort == INT else signed_range(x) for x in steps], strict=True)
    passes = as_sort(counter, INT)
    for signed in (False, True) if may_be_signed else (False,):
        gain = t.sub(as_sort(variable, INT, signed=signed), as_sort(first, INT, signed=signed))
        if None not in lows:
            yield t.le(t.mul(passes, t.integer(min(lows))), gain)
        if None not in highs:
            yield t.le(gain, t.mul(passes, t.integer(max(highs))))


def _is_bias(term: Term) -> bool:
    """How a signed word becomes an integer."""
    return term.op == "add" and term.sort > 1 and term.args[1].lo == term.args[1].hi == 1 << (term.sort - 1)


def _has_application(term: Term) -> bool:
    return any(part.op == "apply" for part in t.walk([term]))


def _increment(after: Term, variable: Term) -> Term | None:
    outline = Expansion({variable}, [after, variable])
    step = plus(outline.of(after), unknown(variable), -1)
    return term_of(step, variable.sort) if outline.is_fixed(step) else None


def ranks(test: Term, truth: bool, variables: Collection[Term]) -> Iterator[Term]:
    """Ranking functions that a condition for going on suggests: never negative, and zero once it is false."""
    if test.op not in ("lt", "slt", "eq") or test.args[0].sort == BOOL or not mentions(test, variables):
        return
    a, b = test.args
    holds = test if truth else t.not_(test)
    if test.op != "eq":
        gap = t.sub(b, a) if truth else offset(t.sub(a, b), 1)
        yield t.ite(holds, gap, zero_like(gap))
    elif not truth:
        for gap in (t.sub(a, b), t.sub(b, a)):
            yield t.ite(t.lt(gap, zero_like(gap)), t.neg(gap), gap)


def joint_rank(continues: Term, variables: Collection[Term]) -> Iterator[Term]:
    """For a loop in which some one of several cursors moves, as in a merge: what they have left between them."""
    tests = [term for term in t.walk([continues]) if term.op in ("lt", "slt") and not _has_application(term)]
    gaps: dict[Term, Term] = {}
    for test in tests:
        cursor, end = test.args
        if mentions(cursor, variables) and not (end.is_const or mentions(end, variables)):
            gaps.setdefault(end, next(ranks(test, True, variables)))
    if len(gaps) > 1 and len({gap.sort for gap in gaps.values()}) == 1:
        yield reduce(t.add, gaps.values())
