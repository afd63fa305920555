"""Pointer provenance: the object that a pointer may access, whatever its address.

A provenance is a constant tag, or a choice between such. Each argument, global, stack object and pointer found in
memory has a tag of its own. Two tags may stand for one object, but nothing may count on that.

    tag = 2 * number of the origin + 1 if the pointer has been through an integer      (number 0: no known origin)
"""

from collections import defaultdict

from laneproof.ir.lanes import NO_PROVENANCE
from laneproof.smt import terms as t
from laneproof.smt.terms import Term


def tag(origin: int, *, via_integer: bool = False) -> Term:
    return t.const(2 * origin + via_integer, NO_PROVENANCE.sort)


def origins(provenance: Term) -> dict[int, Term]:
    """The number of each origin that it may have, with the condition for that."""
    found: defaultdict[int, list[Term]] = defaultdict(list)
    for leaf in _choices(provenance):
        if leaf.is_const:
            found[leaf.data // 2].append(t.eq(provenance, leaf))
    return {origin: t.or_(*conditions) for origin, conditions in found.items()}


def is_based_on(provenance: Term, origin: Term) -> Term:
    return origins(provenance).get(origin.data // 2, t.FALSE)


def through_integer(provenance: Term) -> Term:
    """That of `inttoptr` of the pointer's `ptrtoint`."""
    leaves = [leaf for leaf in _choices(provenance) if leaf.is_const]
    result = provenance
    for leaf in leaves:
        result = t.ite(t.eq(provenance, leaf), tag(leaf.data // 2, via_integer=True), result)
    return result


def may_replace(wanted: Term, got: Term) -> Term:
    """Whether a pointer with the provenance `got` can access all that one with `wanted` can, at the same address."""
    if wanted is got or wanted is NO_PROVENANCE:
        return t.TRUE
    one = t.const(1, 1)
    was_integer, is_integer = (t.eq(t.extract(each, 0, 1), one) for each in (wanted, got))
    is_undone = t.eq(wanted, t.bvor(got, tag(0, via_integer=True)))
    return t.or_(t.eq(wanted, got), t.eq(wanted, NO_PROVENANCE), t.and_(was_integer, is_integer), is_undone)


def _choices(provenance: Term) -> list[Term]:
    """The term and all its arms, without the conditions."""
    found, waiting = {provenance: None}, [provenance]
    while waiting:
        arms = [arm for arm in waiting.pop().args[1:] if arm not in found]
        found |= dict.fromkeys(arms)
        waiting += arms
    return list(found)
