"""The visible memory that a target may access: what the source accesses or may, while it lives, by that pointer."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from laneproof.execute.memory import narrowings
from laneproof.execute.memory.environment import GENERIC
from laneproof.execute.memory.provenance import may_replace
from laneproof.execute.memory.shared import Access, Fault
from laneproof.execute.refine.ir_machine import IrMachine
from laneproof.ir.layout import align_up
from laneproof.smt import terms as t
from laneproof.smt.terms import Term

_NEVER_FREES = frozenset({"nofree", "nosync"})  # without nosync, another thread may be told to
_MAX_PIECED_BYTES = 256  # of a range that several permissions may cover together


class Permissions:
    """A permission has the form of an access. With `over_reads`, a read may fill an aligned block that one touches."""

    def __init__(self, source: IrMachine, *, over_reads: bool, has_alias_attributes: bool) -> None:
        self._source, self._env = source, source.env
        self._over_reads, self._has_alias_attributes = over_reads, has_alias_attributes
        self._accesses = source.trace.memory.accesses
        self._exact = {_identity(each) for each in self._accesses}
        self._sure = {
            (each.verb, place, each.events, each.provenance)
            for each in self._accesses
            if each.guard is t.TRUE
            for place in each.places
        }

    def faults(self, access: Access) -> Iterator[Fault]:
        if _identity(access) in self._exact or all(
            (access.verb, place, access.events, access.provenance) in self._sure for place in access.places
        ):
            return

        def unless(allowed: Term, message: str) -> Fault:
            return Fault(t.and_(access.guard, t.not_(allowed)), "bounds", f"{access.verb} {message}", access.line)

        stated = self._live(access, self._source.readable, is_stated=True)
        done = self._live(access, self._accesses, is_stated=self._has_alias_attributes)
        readable = [*done, *stated, *self._globals()]
        if access.stored:
            anytime, now = ([each for each in group if each.stored] for group in (self._accesses, done))
        else:
            anytime, now = [*self._accesses, *self._source.readable, *self._globals()], readable
        allowed = self._cover(access, anytime)
        yield unless(allowed, f"memory that the source does not {'write' if access.stored else 'access'}")
        if (is_live := self._cover(access, now)) is not allowed:
            yield unless(is_live, "memory on the other side of a call that may free it, or may not return")
        is_reached = self._cover(access, self._through(access, readable))
        if is_reached is not self._cover(access, readable) and not self._env.assumes(narrowings.FLAT_MEMORY):
            yield unless(is_reached, "memory through a pointer that may belong to another object")

    def exceeded_by(self, claim: Access) -> Term:
        """The inputs on which the source does not show that this much may be read."""
        readable = [*self._live(claim, [*self._accesses, *self._source.readable], is_stated=False), *self._globals()]
        readable = self._through(claim, readable)
        if any(_identity(each) == _identity(claim) for each in readable):
            return t.FALSE
        whole = [
            t.and_(each.guard, claim.address.minus(each.address).is_within(0, each.size - claim.size))
            for each in readable
        ]
        pieced = self._cover(claim, readable) if claim.size <= _MAX_PIECED_BYTES else t.FALSE
        return t.and_(claim.guard, t.not_(t.or_(*whole, pieced)))

    def _globals(self) -> list[Access]:
        return [
            Access(t.TRUE, start, size, 1, GENERIC, 0, provenance=self._env.provenance(base))
            for base, (start, size) in self._env.objects.items()
            if size
        ]

    def _live(self, access: Access, permissions: Sequence[Access], *, is_stated: bool) -> list[Access]:
        """The permissions, where no event between one and the access ends it. LLVM lets one that `is_stated` last."""
        events, env = self._source.trace.events, self._env
        never_frees = self._source.function.signature.function_attributes.keys() >= _NEVER_FREES
        live = []
        for each in permissions:
            is_static = each.space in env.target.constant_spaces or env.origin(each.address) in env.objects
            lasts = never_frees or is_static
            frees, stops = [], []
            for event in events:
                if event.precedes(each) is t.TRUE:
                    if not event.comes_back:
                        stops.append(t.and_(event.guard, t.not_(event.precedes(access))))
                elif not (lasts or event.stated.keys() >= _NEVER_FREES):
                    frees.append(t.and_(event.guard, event.precedes(access)))
            if t.or_(*frees) is not t.FALSE and is_stated and env.assumes(narrowings.NOT_FREED):
                frees = []
            live.append(replace(each, guard=t.and_(each.guard, t.not_(t.or_(*frees, *stops)))))
        return live

    def _through(self, access: Access, permissions: Sequence[Access]) -> list[Access]:
        """The permissions, where they are for the pointer that the access uses."""
        return [
            replace(each, guard=t.and_(each.guard, may_replace(each.provenance, access.provenance)))
            for each in permissions
        ]

    def _cover(self, access: Access, permissions: Sequence[Access]) -> Term:
        if access.stored or not self._over_reads:
            return t.and_(*[t.or_(*[each.touches(place) for each in permissions]) for place in access.places])
        # The read is aligned to its size, or that is a fault of its own.
        blocks = [(each, align_up(each.size, each.align)) for each in permissions]
        gaps = [(each.guard, access.address.minus(each.address), size) for each, size in blocks]
        return t.or_(*[t.and_(guard, gap.is_within(1 - access.size, size - 1)) for guard, gap, size in gaps])


def _identity(access: Access) -> object:
    return access.verb, access.guard, access.extent, access.events, access.provenance
