"""Guesses at a variable's value after any number of passes, from its value after one."""

from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple, TypeVar

from laneproof.execute.core.summaries.outlines import (
    Expansion,
    as_sort,
    depending_on,
    mentions,
    offset,
    passes_while,
    remainder_parts,
    replaced,
    scaled,
    slope,
    term_of,
    unextended,
    variants,
    without_widths,
    zero_like,
)
from laneproof.smt import terms as t
from laneproof.smt.solver.polynomials import Monomial, Polynomial, is_constant, plus, unknown
from laneproof.smt.terms import BOOL, INT, Term

_Key = TypeVar("_Key")
_MAX_GATHERED = 32


class Recurrence(NamedTuple):
    """`next` may mention the variable, other variables and the counter of passes."""

    variable: Term
    first: Term
    next: Term


class ClosedForm(NamedTuple):
    variable: Term
    value: Term
    within: Term | None = None
    """A simpler value, for the passes that are followed by another."""


def closed_forms(recurrence: Recurrence, counter: Term) -> Iterator[ClosedForm]:
    """For a recurrence that mentions no other variable. The likeliest come first."""
    variable = recurrence.variable
    if values := list(_values(recurrence, counter)):
        yield from (ClosedForm(variable, value) for value in values)
    elif variable.sort != BOOL and not _reads_data(recurrence, counter):
        yield from _chunked(recurrence, counter)
    elif variable.sort != BOOL:
        yield from (ClosedForm(variable, value) for value in _accumulated(recurrence, counter))


def _values(recurrence: Recurrence, counter: Term) -> Iterator[Term]:
    variable, first, after = recurrence
    if after is variable:
        yield first
    elif not mentions(after, {counter}) and replaced(after, variable, after) is after:
        yield t.ite(t.eq(counter, zero_like(counter)), first, replaced(after, variable, first))
    elif _is_toggle(recurrence, counter):
        is_even = t.eq(t.mod(counter, t.const(2, counter.sort)), zero_like(counter))
        yield t.ite(is_even, first, replaced(after, variable, first))
    elif variable.sort != BOOL and not _reads_data(recurrence, counter):
        yield from _cyclic(recurrence, counter)
        yield from _polynomial(recurrence, counter)
        yield from _geometric(recurrence, counter)
        yield from _conditional(recurrence, counter)


def _reads_data(recurrence: Recurrence, counter: Term) -> bool:
    return any(term.op == "apply" for term in depending_on({recurrence.variable, counter}, [recurrence.next]))


def _is_toggle(recurrence: Recurrence, counter: Term) -> bool:
    variable, _, after = recurrence
    if not after.args or mentions(after, {counter}):
        return False
    if after.op == "sub":
        return after.args[1] is variable and not mentions(after.args[0], {variable})
    return after.op in ("not", "bvnot", "bvxor") and [x for x in after.args if mentions(x, {variable})] == [variable]


def _step(after: Term, variable: Term, counter: Term) -> Polynomial | None:
    """What a pass adds, if that is always the same."""
    outline = Expansion({variable, counter}, [after, variable])
    step = plus(outline.of(after), unknown(variable), -1)
    return step if outline.is_fixed(step) else None


def _advanced(start: Term, step: Polynomial, passes: Term) -> Term:
    """`start + step * passes`."""
    passes = as_sort(passes, start.sort)
    if is_constant(step) and step.get((), 0) < 0:
        return t.sub(start, scaled(passes, -step[()]))
    return t.add(start, scaled(passes, term_of(step, start.sort)))


def _polynomial(recurrence: Recurrence, counter: Term) -> Iterator[Term]:
    """Counters and pointers, and sums of them."""
    variable, first, after = recurrence
    if (step := _step(after, variable, counter)) is not None:
        yield _advanced(first, step, counter)
        return
    if variable.sort != INT and (growth := growing_step(recurrence, counter)):  # an integer gets an invariant instead
        two, before = t.const(2, counter.sort), offset(counter, -1)
        is_even = t.eq(t.mod(counter, two), zero_like(counter))  # the halving must come before the product wraps
        pairs = t.ite(is_even, t.mul(t.div(counter, two), before), t.mul(counter, t.div(before, two)))
        yield _advanced(_advanced(first, unknown(growth[0]), counter), growth[1], pairs)


def growing_step(recurrence: Recurrence, counter: Term) -> tuple[Term, Polynomial] | None:
    """For a sum of a counter: what the first pass adds, and how much more each later one does."""
    variable, _, after = recurrence
    outline = Expansion({variable, counter}, [after, variable])
    growth = outline.coefficients(plus(outline.of(after), unknown(variable), -1))
    if not growth or list(growth) != [counter]:
        return None
    return t.substitute([after], {variable: zero_like(variable), counter: zero_like(counter)})[0], growth[counter]


def _geometric(recurrence: Recurrence, counter: Term) -> Iterator[Term]:
    """A word that each pass shifts by the same few bits."""
    variable, first, after = recurrence
    width = variable.sort
    for bits in range(1, min(width, 17)):
        count = t.const(bits, width)
        halved = t.sdiv(variable, t.const(1 << bits, width))
        for shift, spellings in (
            (t.shl, [t.mul(variable, t.const(1 << bits, width))]),
            (t.lshr, [halved]),
            (t.ashr, []),
        ):
            if after is shift(variable, count) or after in spellings:
                is_within = t.lt(counter, t.const(-(-width // bits), counter.sort))
                yield shift(first, t.ite(is_within, scaled(as_sort(counter, width), bits), t.const(width, width)))


def _cyclic(recurrence: Recurrence, counter: Term) -> Iterator[Term]:
    """A column: it counts up to a limit, and starts again."""
    variable, first, after = recurrence
    sort = counter.sort
    if (parts := remainder_parts(unextended(after))) and unextended(after).sort != BOOL:
        dividend, divisor = parts
        is_masked = after.op != "extract"  # otherwise it is only a narrow word, which wraps by itself
        if is_masked and (step := _step(dividend, variable, counter)) and not mentions(divisor, {variable, counter}):
            value = t.mod(_advanced(as_sort(first, sort), step, counter), as_sort(divisor, sort))
            yield as_sort(value, variable.sort)
            yield t.ite(t.eq(counter, zero_like(counter)), first, as_sort(value, variable.sort))
    if after.op != "ite":
        return
    test, *arms = after.args
    for truth, (onwards, restart) in ((True, arms), (False, arms[::-1])):
        step = _step(onwards, variable, counter)
        if step and is_constant(step) and not mentions(restart, {variable, counter}) and not mentions(test, {counter}):
            ramp = replaced(test, variable, _advanced(restart, step, counter))
            is_negated = ramp.op == "not"
            for steps in passes_while(
                ramp.args[0] if is_negated else ramp, truth != is_negated, counter, clamped=False
            ):
                narrow = unextended(steps)
                period = as_sort(offset(narrow, 1), sort) if narrow.sort >= variable.sort else offset(steps, 1)
                gone = t.sub(first, restart) if step[()] > 0 else t.sub(restart, first)
                phase = as_sort(t.div(gone, t.const(abs(step[()]), gone.sort)), sort)
                yield _advanced(restart, step, t.mod(t.add(phase, counter), period))


def _conditional(recurrence: Recurrence, counter: Term) -> Iterator[Term]:
    """A row: it changes in another way once in each period of the counter."""
    variable, first, after = recurrence
    moving = depending_on({variable, counter}, [after])
    tests = [term.args[0] for term in moving if term.op == "ite" and not mentions(term.args[0], {variable})]
    for test in tests[-1:]:
        for truth, events in _occurrences(test, counter):
            rare, usual = (replaced(after, test, t.boolean(way)) for way in (truth, not truth))
            rare_step, usual_step = _step(rare, variable, counter), _step(usual, variable, counter)
            if rare_step is not None and usual_step is not None:
                yield _advanced(_advanced(first, usual_step, counter), plus(rare_step, usual_step, -1), events)
            elif usual is variable:  # the next digit of an odometer, for which only those passes count
                time = t.var("events", counter.sort, 0)
                slowed = replaced(rare, events, time)
                if not mentions(slowed, {counter}):
                    yield from (replaced(v, time, events) for v in _values(Recurrence(variable, first, slowed), time))


def _occurrences(test: Term, counter: Term) -> Iterator[tuple[bool, Term]]:
    """A truth value that a test has once in each period, and in how many passes it has had it so far."""
    if test.op not in ("eq", "lt", "slt") or test.args[0].sort == BOOL:
        return
    cycles = [(term, parts) for term in depending_on({counter}, [test]) if (parts := remainder_parts(term))]
    for remainder, (dividend, divisor) in cycles[::-1]:
        if slope(dividend, counter) != {(): 1} or mentions(divisor, {counter}):
            continue
        sort = counter.sort
        period, start = as_sort(divisor, sort), as_sort(replaced(dividend, counter, zero_like(counter)), sort)
        phases = [start, t.add(start, offset(period, -1))]  # at the end of each period, or at its start
        if test.op == "eq" and test.args[0] is remainder and test.args[1].is_const:
            phases = [t.add(start, offset(period, -1 - test.args[1].data))]
        for phase in phases:
            events = t.div(t.add(phase, counter), period)
            if phase is not zero_like(phase):
                events = t.sub(events, t.div(phase, period))
            for truth in (True,) if test.op == "eq" else (False, True):
                yield truth, events


def _accumulated(recurrence: Recurrence, counter: Term) -> Iterator[Term]:
    """A word that gathers a few elements, and is then flushed: the passes since it last was, written out."""
    variable, first, after = recurrence
    cycles = [(term, parts[1]) for term in depending_on({counter}, [after]) if (parts := remainder_parts(term))]
    for period in dict.fromkeys(x.data for _, x in cycles if x.is_const and 1 < x.data <= _MAX_GATHERED):
        size = t.const(period, counter.sort)
        start, phase = scaled(t.div(counter, size), size), t.mod(counter, size)
        same = [x for x, divisor in cycles if divisor.data == period and without_widths(x.args[0]) is counter]
        steps = [
            t.substitute([after], {counter: offset(start, n)} | {x: t.const(n, x.sort) for x in same})[0]
            for n in range(period)
        ]
        if all(mentions(step, {variable}) for step in steps):
            continue
        so_far = first
        for step in steps:  # the period before, in which it forgets what it held
            so_far = replaced(replaced(step, counter, offset(counter, -period)), variable, so_far)
        value = so_far = t.ite(t.lt(counter, size), first, so_far)
        for n, step in enumerate(steps[:-1], 1):
            so_far = replaced(step, variable, so_far)
            value = t.ite(t.eq(phase, t.const(n, counter.sort)), so_far, value)
        yield value


def _chunked(recurrence: Recurrence, counter: Term) -> Iterator[ClosedForm]:
    """Every pass takes the same step, but for the last and perhaps the first: `done += min(size - done, 512)`."""
    variable, first, after = recurrence
    is_first = t.eq(counter, zero_like(counter))
    second = t.substitute([after], {variable: first, counter: zero_like(counter)})[0]
    later = replaced(after, is_first, t.FALSE)
    for [variant] in variants([later], {variable, counter}):
        if not (step := _step(variant, variable, counter)):
            continue
        within = _advanced(first, step, counter)
        if later is not after:
            within = t.ite(is_first, first, _advanced(second, step, offset(counter, -1)))
        last = replaced(replaced(after, variable, within), counter, offset(counter, -1))
        yield ClosedForm(variable, t.ite(is_first, first, last), within)


def copies(recurrences: Sequence[Recurrence], counter: Term) -> Iterator[ClosedForm]:
    """Variables that equal another, or a part of their own next value, as a sum of differences does."""
    variables = {recurrence.variable for recurrence in recurrences}
    for n, (variable, first, after) in enumerate(recurrences):
        for other in recurrences[:n]:
            if other.first is first and other.next.op == after.op:
                yield ClosedForm(variable, other.variable)
        of_variables = depending_on(variables, [after])
        for part in depending_on({counter}, [after]):
            is_data = part.sort == variable.sort and part.op in ("ite", "apply") and part not in of_variables
            if is_data and first is replaced(part, counter, zero_like(counter)):
                yield ClosedForm(variable, part)


def linear_relations(recurrences: Sequence[Recurrence], counter: Term) -> Iterator[ClosedForm]:
    """Variables that follow from others, as a pointer does from what is left: Gaussian elimination on their steps."""
    numbers = sorted((r for r in recurrences if r.variable.sort != BOOL), key=lambda r: r.variable.sort)
    variables = [recurrence.variable for recurrence in numbers]
    outline = Expansion({counter, *variables}, [*variables, *[r.next for r in numbers]], choices=True)
    firsts = {counter: zero_like(counter)} | {r.variable: r.first for r in numbers}
    basis: dict[Monomial, tuple[dict[Monomial, Fraction], dict[Term, Fraction]]] = {
        (): ({(): Fraction(1)}, {counter: Fraction(1)})
    }
    for variable, first, after in numbers:
        step = {monomial: Fraction(n) for monomial, n in plus(outline.of(after), unknown(variable), -1).items()}
        weights = {variable: Fraction(1)}
        for pivot, (other_step, other_weights) in basis.items():
            if pivot in step:
                factor = -step[pivot] / other_step[pivot]
                step, weights = _combined(step, other_step, factor), _combined(weights, other_weights, factor)
        if step:
            basis[next(iter(step))] = step, weights
        elif weights.keys() - {variable, counter} and all(n.denominator == 1 for n in weights.values()):
            value = first
            for other in [other for other in weights if other is not variable]:
                now, then = as_sort(other, variable.sort), as_sort(firsts[other], variable.sort)
                value = _advanced(value, {(): -int(weights[other])}, t.sub(now, then))
            yield ClosedForm(variable, value)


def _combined(a: Mapping[_Key, Fraction], b: Mapping[_Key, Fraction], factor: Fraction) -> dict[_Key, Fraction]:
    return {key: total for key in {**a, **b} if (total := a.get(key, Fraction()) + factor * b.get(key, Fraction()))}
