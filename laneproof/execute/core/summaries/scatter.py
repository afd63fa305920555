"""Turns a family of guarded stores, such as those of all threads of a launch, into the array that they leave."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

from laneproof.execute.core.summaries.arrays import for_each, is_before
from laneproof.execute.core.summaries.inversion import digits
from laneproof.execute.core.summaries.outlines import (
    Expansion,
    as_sort,
    depending_on,
    mentions,
    quotient_parts,
    remainder_parts,
    replaced,
    scaled,
    unextended,
    variants,
    zero_like,
)
from laneproof.execute.core.summaries.prover import Prover
from laneproof.smt import terms as t
from laneproof.smt.solver import Solver
from laneproof.smt.solver.propagation import implied
from laneproof.smt.terms import Array, FunctionSymbol, Term

_SERIAL = itertools.count()


@dataclass(frozen=True)
class RangedVariable:
    """A variable that takes each value from 0 up to but not including `count`, which mentions no parameter."""

    variable: Term
    count: Term


@dataclass(frozen=True)
class GuardedStore:
    """All three may mention the parameters. Any other unknown in them is the same for the whole family."""

    guard: Term
    index: Term
    value: Term


@dataclass(frozen=True)
class Scattered:
    contents: Array
    facts: Sequence[Term]
    """To be assumed. Empty where every index was inverted; otherwise quantified, about a Skolem function."""


def scatter(
    solver: Solver, given: Term, before: Array, stores: Sequence[GuardedStore], parameters: Sequence[RangedVariable]
) -> Scattered:
    """The contents after each of `stores` is made for all values of the parameters, where `given` holds.

    A later store of the list hides an earlier one. If two members of the family make one store to the same element,
    it gets the value of some one of them: whether that is a race is the caller's question.
    """
    element = t.var("scattered element", before.domain)
    in_range = t.and_(*[is_before(x.variable, x.count) for x in parameters])
    value, facts = before[element], []
    for store in stores:
        made = t.and_(in_range, store.guard)
        writer = find_writer(solver, given, store.guard, store.index, parameters, element)
        is_inverted = writer is not None
        if writer is None:
            writer = _skolem_writer(element, parameters)
        writes, stored = t.substitute([t.and_(made, t.eq(store.index, element)), store.value], writer)
        value = t.ite(writes, stored, value)
        if not is_inverted:
            fact = t.implies(store.guard, replaced(writes, element, store.index))
            for x in parameters:
                fact = for_each(f"each member {next(_SERIAL)}", zero_like(x.count), x.count, x.variable, fact)
            facts.append(fact)
    return Scattered(Array.over(element, value), facts)


def _skolem_writer(element: Term, parameters: Sequence[RangedVariable]) -> dict[Term, Term]:
    serial = next(_SERIAL)
    return {
        x: t.apply(FunctionSymbol(f"{x.data} of writer {serial}", (element.sort,), x.sort, x.lo, x.hi), element)
        for x in [parameter.variable for parameter in parameters]
    }


def find_writer(
    solver: Solver, given: Term, guard: Term, index: Term, parameters: Sequence[RangedVariable], position: Term
) -> dict[Term, Term] | None:
    """The inverse of a store's index: a term in `position`, which is a fresh variable, for each parameter.

    The solver has shown that if any member of the family makes the store to that position, then this one does.
    """
    prover, variables = Prover(solver, given), [x.variable for x in parameters]
    made = t.and_(*[is_before(x.variable, x.count) for x in parameters], guard)
    for [variant] in variants([unextended(index)], variables):
        if (writer := _guessed_writer(variant, guard, as_sort(position, variant.sort), variables)) is None:
            continue
        # Folding has relied on the variables' ranges, so a digit beyond them must not get as far as the guard.
        writer = {variable: _clamped(digit, variable) for variable, digit in writer.items()}
        found = {variable: replaced(digit, position, index) for variable, digit in writer.items()}
        shown = prover.proved(made, [t.eq(x, found[x]) for x in variables if mentions(variant, {x})])
        unshown = {variable: digit for variable, digit in found.items() if t.eq(variable, digit) not in shown}
        also_made, its_index = t.substitute([made, index], unshown)
        if prover.proves(made, t.and_(also_made, t.eq(its_index, index))):
            return writer
    return None


def _clamped(digit: Term, variable: Term) -> Term:
    if variable.hi is not None:
        digit = t.ite(t.le(digit, t.const(variable.hi, digit.sort)), digit, t.const(variable.hi, digit.sort))
    if variable.lo is not None:
        digit = t.ite(t.le(t.const(variable.lo, digit.sort), digit), digit, t.const(variable.lo, digit.sort))
    return digit


def _guessed_writer(index: Term, guard: Term, wanted: Term, variables: Sequence[Term]) -> dict[Term, Term] | None:
    """A variable that the index leaves open is what the guard says it is, or else zero."""
    tests = [test.args for test, truth in implied(guard) if truth and test.op == "eq"]
    pinned = {unextended(a): b for pair in tests for a, b in (pair, pair[::-1]) if not mentions(b, variables)}
    writer = {variable: as_sort(pinned[variable], variable.sort) for variable in variables if variable in pinned}
    [index] = t.substitute([index], writer)
    moving = depending_on(variables, [index])
    quotients = {parts: term for term in moving if (parts := quotient_parts(term))}
    remainders = {parts: term for term in moving if (parts := remainder_parts(term)) in quotients and parts}
    outline = Expansion(variables, [index], whole=list(remainders.values()))
    if (coefficients := outline.coefficients(outline.of(index))) is None:
        return None
    found = digits(index, coefficients, wanted)
    for (dividend, divisor), quotient in quotients.items():  # as where a thread works out its row and column
        if quotient in found:
            rest = found.pop(remainders[dividend, divisor], None) if (dividend, divisor) in remainders else None
            whole = scaled(as_sort(found.pop(quotient), divisor.sort), divisor)
            whole = whole if rest is None else t.add(whole, as_sort(rest, divisor.sort))
            inner = _guessed_writer(dividend, t.TRUE, whole, variables) or {}
            found |= {variable: digit for variable, digit in inner.items() if mentions(dividend, {variable})}
    if not found.keys() <= set(variables):
        return None
    return {variable: zero_like(variable) for variable in variables} | found | writer
