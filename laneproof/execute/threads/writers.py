"""Which instance of a store writes a given element: the inverse of its index."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import product
from math import prod
from typing import NamedTuple

from laneproof.execute.core.loops import conjuncts, unknowns_in
from laneproof.execute.core.summaries import RangedVariable, find_writer
from laneproof.execute.threads.events import Binding, MemoryEvent, at
from laneproof.execute.threads.family import Family
from laneproof.smt import terms as t
from laneproof.smt.terms import Model, Term

POSITION = t.var("the element that is sought", 64)


class Writer(NamedTuple):
    """An instance that stores to `POSITION`, if any does."""

    binding: Binding
    is_last: bool
    """Whether the element is then left with the value that this instance stores."""


def writer_of(family: Family, store: MemoryEvent, varying: Sequence[Term]) -> Writer | None:
    """Among the instances that differ in these parameters."""
    call = family.call
    sizes = dict(zip([*family.who.block, *family.who.thread], [*call.grid_size, *call.block_size], strict=True))
    counts = [sizes.get(each, t.const(min((each.hi or 0) + 1, 2**64 - 1), each.sort)) for each in varying]
    made, parameters = t.and_(family.exists({}), store.reach), list(map(RangedVariable, varying, counts))
    binding = find_writer(family.solver, family.given, made, store.index, parameters, POSITION) if varying else {}
    if binding is None and (binding := _by_enumeration(family, store, varying)) is None:
        return None
    # Threads that store to one place in one pass store one value, or else they race.
    passes = [each for each in varying if each not in sizes]
    is_other = t.or_(*[t.ne(each, at(binding[each], {POSITION: store.index})) for each in passes])
    return Writer(binding, not store.is_atomic and family.ask(made, is_other).unsat)


def _by_enumeration(family: Family, store: MemoryEvent, varying: Sequence[Term]) -> dict[Term, Term] | None:
    """A table, for an index that depends on the thread alone, such as a swizzle's."""
    own = set(family.thread)
    if set(varying) != own or not unknowns_in([store.index]) <= own:
        return None
    tests = list(conjuncts(store.reach))
    on_thread = [each for each in tests if unknowns_in([each]) <= own]
    is_whole = all(each in on_thread or own.isdisjoint(unknowns_in([each])) for each in tests)
    is_whole &= all(size.is_const for size in family.call.block_size)
    ranges = [range((each.hi or 0) + 1) for each in family.thread]
    if prod(map(len, ranges)) > family.call.target.limits(family.call.kernel).threads:
        return None
    table: dict[int, tuple[int, ...]] = {}
    for thread in product(*ranges):
        model = Model({each.data: value for each, value in zip(family.thread, thread, strict=True)})
        is_made = all(model[each] for each in on_thread)
        if is_made and table.setdefault(model[store.index], thread) != thread and not is_whole:
            return None  # the thread in the table might not make its store where this one does
    binding = {}
    for axis, each in enumerate(family.thread):
        binding[each] = t.const(0, each.sort)
        for index, thread in table.items():
            binding[each] = t.ite(t.eq(POSITION, t.const(index, 64)), t.const(thread[axis], each.sort), binding[each])
    return binding
