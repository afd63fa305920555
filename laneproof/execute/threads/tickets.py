"""What is known of a counter from which threads take numbers with an atomic addition.

If one line alone updates it, by a constant, then each instance finds the first value plus that constant times its own
turn. No two have the same turn, and there are no more turns than instances.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from laneproof.execute.core.loops import conjuncts, unknowns_in
from laneproof.execute.threads.events import Binding, MemoryEvent, at, common_loops
from laneproof.execute.threads.family import Family
from laneproof.smt import terms as t
from laneproof.smt.terms import Term


class Ticket(NamedTuple):
    load: MemoryEvent
    turn: Term
    gain: Term
    """What has been added before this turn."""

    def differs(self, other: Binding, is_same_counter: Term) -> Term:
        """A fact about an instance in another thread."""
        load = self.load
        are_rivals = t.and_(is_same_counter, load.guard, at(load.guard, other), t.eq(load.index, at(load.index, other)))
        return t.implies(are_rivals, t.ne(self.turn, at(self.turn, other)))


def ticket(family: Family, load: MemoryEvent, stores: Sequence[MemoryEvent]) -> Ticket | None:
    """For the read of an atomic update. `stores` are all those to its object."""
    updates = [store for store in stores if store.is_atomic]
    following = (each for each in family.events[load.position + 1 :] if isinstance(each, MemoryEvent))
    if updates != [next(following, None)]:  # so it is the write of the same update
        return None
    if any(
        each.position > load.position or common_loops(each.loops, load.loops) for each in stores if not each.is_atomic
    ):
        return None
    assert load.value is not None and updates[0].value is not None
    if not (step := t.sub(updates[0].value, load.value)).is_const:
        return None
    if (most := next(_bounds(family, load), None)) is None:
        return None
    turn = family.unknown("a turn", family.lifter.parameters(load.loops), 64)
    turn = t.ite(t.lt(turn, most), turn, t.const(0, 64))
    return Ticket(load, turn, t.mul(t.resize(turn, step.sort), step))


def _bounds(family: Family, load: MemoryEvent) -> Iterator[Term]:
    """On the number of instances that update one counter: as `n` is, if each has an `i` of its own and `i < n`."""
    is_per_block = load.object in family.launched.per_block
    varying = [each for each in family.lifter.parameters(load.loops) if not (is_per_block and each in family.block)]
    other = family.other(varying)
    made = t.and_(family.exists({}), load.guard)
    both = t.and_(made, family.exists(other), at(load.guard, other), t.or_(*map(t.ne, other, other.values())))
    for test in conjuncts(load.guard):
        test = test.args[0] if test.op == "not" else test
        if test.op in ("lt", "slt") and unknowns_in([test.args[1]]) <= family.lifter.shared:
            own, limit = test.args
            if family.ask(t.or_(t.and_(made, t.le(limit, own)), t.and_(both, t.eq(own, at(own, other))))).unsat:
                yield t.resize(limit, 64)
    if not load.loops:
        threads = t.resize(family.call.threads_per_block, 64)
        if is_per_block:
            yield threads
        elif all(size is t.const(1, 32) for size in family.call.grid_size[1:]):
            yield t.mul(threads, t.resize(family.call.grid_size[0], 64))
