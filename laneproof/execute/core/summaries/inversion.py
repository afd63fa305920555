"""Guesses at the inverse of a store's index: which pass, or which thread, writes a given element."""

from collections.abc import Iterator, Mapping
from math import gcd

from laneproof.execute.core.summaries.outlines import (
    Expansion,
    as_sort,
    depending_on,
    is_negative,
    negated,
    offset,
    quotient_parts,
    remainder_parts,
    replaced,
    scaled,
    slope,
    term_of,
    unextended,
    variants,
    zero_like,
)
from laneproof.smt import terms as t
from laneproof.smt.solver.polynomials import Monomial, Polynomial, is_constant
from laneproof.smt.terms import BOOL, Term

Writers = tuple[Term, ...]
"""Values of the counter, of which the pass that writes an element is said to be one."""

_MAX_PASSES_PER_ELEMENT = 32


def digits(index: Term, coefficients: Mapping[Term, Polynomial], wanted: Term) -> dict[Term, Term]:
    """The unknowns at which a linear index has the `wanted` value, read off as the digits of a mixed radix."""
    rest = t.sub(wanted, t.substitute([index], {unknown: zero_like(unknown) for unknown in coefficients})[0])
    if all(map(is_negative, coefficients.values())):
        rest, coefficients = t.neg(rest), {unknown: negated(weight) for unknown, weight in coefficients.items()}
    # Weights that differ by a constant factor share one division by an unknown.
    groups: dict[frozenset[tuple[Monomial, int]], dict[Term, int]] = {}
    for unknown, weight in coefficients.items():
        factor = gcd(*weight.values())
        groups.setdefault(frozenset((m, n // factor) for m, n in weight.items()), {})[unknown] = factor
    found = {}
    for unit, factors in sorted(groups.items(), key=lambda group: -max(len(m) for m, _ in group[0])):
        common = gcd(*factors.values())
        size = scaled(term_of(dict(sorted(unit, key=lambda part: [x.rank for x in part[0]])), rest.sort), common)
        part, rest = t.div(rest, size), t.mod(rest, size)
        for unknown, factor in sorted(factors.items(), key=lambda entry: -entry[1]):
            radix = t.const(factor // common, part.sort)
            found[unknown], part = as_sort(t.div(part, radix), unknown.sort), t.mod(part, radix)
    return found


def writers_of(condition: Term, element: Term, counter: Term) -> Iterator[Writers]:
    """Guesses at the passes in which `condition`, that of a store, can hold for an element."""
    by_element, by_pass = depending_on({element}, [condition]), depending_on({counter}, [condition])
    meetings = [
        term
        for term in by_element
        if term.op in ("eq", "sub", "add", "lt", "slt")
        and term.args[0].sort != BOOL
        and {(arg in by_element, arg in by_pass) for arg in term.args} == {(True, False), (False, True)}
    ]
    for meeting in sorted(meetings, key=lambda term: term.sort == BOOL and term.op != "eq"):
        element_first = meeting.args[0] in by_element
        wanted, index = meeting.args if element_first else meeting.args[::-1]
        if meeting.op == "add":
            index = t.neg(index)
        runs_up = None if meeting.op == "eq" else element_first or meeting.op != "sub"
        yield from _in_any_variant(index, wanted, counter, runs_up)
        for column in by_element:  # an inner loop that takes the longer steps, as in a transposition
            if (parts := quotient_parts(column)) and parts[0] is meeting and parts[1] not in by_pass:
                start = replaced(index, counter, zero_like(counter))
                yield from _in_any_variant(index, t.add(start, t.mod(t.sub(wanted, start), parts[1])), counter, None)


def _in_any_variant(index: Term, wanted: Term, counter: Term, runs_up: bool | None) -> Iterator[Writers]:
    every: dict[Term, None] = {}
    for [variant] in variants([index], {counter}):
        for n, writers in enumerate(_preimages(variant, wanted, counter, runs_up)):
            yield writers
            if n == 0:
                every |= dict.fromkeys(writers)
    if every:
        yield tuple(every)


def _preimages(index: Term, wanted: Term, counter: Term, runs_up: bool | None) -> Iterator[Writers]:
    """`runs_up` tells whether a run of elements starts or ends at the index. It is None for a single element."""
    if runs_up is None:
        index = unextended(index)
        wanted = as_sort(wanted, index.sort)
    moving = depending_on({counter}, [index])
    quotients = {parts: term for term in moving if (parts := quotient_parts(term))}
    remainders = {parts: term for term in moving if (parts := remainder_parts(term))}
    outline = Expansion({counter}, [index], whole=[remainders[parts] for parts in remainders if parts in quotients])
    coefficients = outline.coefficients(outline.of(index)) or {}
    for dividend, divisor in quotients | remainders:
        quotient, remainder = quotients.get((dividend, divisor)), remainders.get((dividend, divisor))
        if coefficients and divisor not in moving and set(coefficients) <= {quotient, remainder}:
            found = {x: as_sort(digit, divisor.sort) for x, digit in digits(index, coefficients, wanted).items()}
            whole, rest = (None if x is None else found.get(x) for x in (quotient, remainder))
            if writers := _from_division(dividend, divisor, whole, rest, counter):
                yield writers
    if step := slope(index, counter):
        start, falls = replaced(index, counter, zero_like(counter)), is_negative(step)
        size = term_of(negated(step) if falls else step, index.sort)
        distance = t.sub(start, wanted) if falls else t.sub(wanted, start)
        if runs_up is falls:
            distance = t.add(distance, offset(size, -1))
        yield (as_sort(t.div(distance, size), counter.sort),)


def _from_division(dividend: Term, divisor: Term, quotient: Term | None, rest: Term | None, counter: Term) -> Writers:
    values: list[Term] = []
    if quotient is not None and rest is not None:
        values = [t.add(scaled(quotient, divisor), rest)]
    elif rest is not None:  # a ring, which is gone round once
        start = replaced(dividend, counter, zero_like(counter))
        values = [t.add(start, t.mod(t.sub(t.add(rest, divisor), t.mod(start, divisor)), divisor))]
    elif quotient is not None and divisor.is_const and 0 < divisor.data <= _MAX_PASSES_PER_ELEMENT:
        step = slope(dividend, counter) or {(): 1}
        if is_constant(step) and step[()] > 0 and divisor.data % step[()]:  # fields that straddle the elements
            start, least = replaced(dividend, counter, zero_like(counter)), scaled(quotient, divisor)
            first = t.div(offset(t.sub(least, start), step[()] - 1), t.const(step[()], dividend.sort))
            first = as_sort(t.ite(t.lt(least, start), zero_like(first), first), counter.sort)
            return tuple(offset(first, n) for n in range(-(-divisor.data // step[()])))
        stride = gcd(divisor.data, *step.values())
        phase = t.mod(replaced(dividend, counter, zero_like(counter)), t.const(stride, dividend.sort))
        values = [offset(t.add(scaled(quotient, divisor), phase), n) for n in range(0, divisor.data, stride)]
        values = values[::-1] if is_negative(step) else values
    return tuple(writer for value in values for writer in next(_preimages(dividend, value, counter, None), ()))
