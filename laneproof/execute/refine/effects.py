"""Checks the attributes that an optimiser infers from a body against what a run of that body did.

Each check gives the inputs on which the attribute may be false. It errs towards too many.
"""

import re
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

from laneproof.execute.memory.provenance import is_based_on, origins
from laneproof.execute.memory.shared import MAX_BYTES, Access
from laneproof.execute.refine.ir_machine import IrMachine
from laneproof.execute.refine.trace import Capture, Passed
from laneproof.ir.attributes import allows, of_value
from laneproof.ir.lanes import NO_PROVENANCE
from laneproof.smt import terms as t
from laneproof.smt.terms import Term

# A function has the attribute if each callee has one of these.
_INHERITED = {
    "nounwind": {"nounwind"},
    "willreturn": {"willreturn"},
    "mustprogress": {"willreturn"},
    "nofree": {"nofree"},
    "nosync": {"nosync"},
    "norecurse": {"norecurse", "nocallback"},
    "nocallback": {"nocallback"},
}
_REVEALED = {  # by each component of captures(...)
    "address_is_null": {Capture.NULL_TEST},
    "address": {Capture.NULL_TEST, Capture.COMPARISON},
    "provenance": {Capture.ESCAPE},
}


class Effects:
    def __init__(self, machine: IrMachine) -> None:
        self.machine, self._calls = machine, machine.trace.events
        self._visible = machine.trace.memory.accesses
        self._accesses = [*self._visible, *machine.trace.memory.private_accesses]

    def against_function(self, name: str, value: Any) -> Term:
        if name == "memory":
            return self._against_effects(value)
        if name == "speculatable":
            return t.boolean(bool(self._calls or self._visible or self.machine.trace.memory.faults))
        if name not in _INHERITED:
            return t.TRUE
        callees = [call.guard for call in self._calls if _INHERITED[name].isdisjoint(call.stated)]
        volatile = [each for each in self._visible if each.volatile]
        own = [each.guard for each in volatile if name == "nosync" or (name == "willreturn" and each.stored)]
        return t.or_(*callees, *own)

    def against_pointer(self, origin: Term, name: str, value: Any) -> Term:
        """For an attribute of the pointer that has this provenance."""
        match name:
            case "readonly":
                return self._accessed(origin, lambda access: bool(access.stored), {"readonly", "readnone"})
            case "writeonly":
                return self._accessed(origin, lambda access: not access.stored, {"writeonly", "readnone"})
            case "readnone":
                return self._accessed(origin, lambda access: True, {"readnone"})
            case "nofree":
                return self.against_function(name, value)
            case "captures":
                return self._against_captures(origin, value)
            case "initializes":
                return t.or_(*self._uninitialized(origin, value))
        return t.TRUE

    def compares(self, origin: Term) -> Term:
        return self._captured(origin, {Capture.COMPARISON})

    @cached_property
    def _passed(self) -> list[tuple[Term, Passed]]:
        return [(call.guard, argument) for call in self._calls for argument in call.arguments]

    @cached_property
    def _captures(self) -> list[tuple[Capture, Term, Term]]:
        """How, under which guard, and of which provenance."""
        found = [(how, t.TRUE, provenance) for how, provenance in self.machine.values.captures]
        found += [(Capture.RETURN, t.TRUE, lane.provenance) for lane in self.machine.returned]
        found += [(Capture.ESCAPE, each.guard, byte.provenance) for each in self._visible for byte in each.stored]
        found += [(Capture.COMPARISON, each.guard, each.provenance) for each in self._visible if each.volatile]
        found += [(Capture.ESCAPE, guard, provenance) for guard, provenance in self._partly_read()]
        for guard, argument in self._passed:
            if of_value(argument.attributes).get("captures") != "none":
                found += [(Capture.ESCAPE, guard, lane.provenance) for lane in argument.lanes]
        return list(dict.fromkeys(found))

    def _partly_read(self) -> Iterator[tuple[Term, Term]]:
        """The pointers on the stack that are read without their first byte, which alone carries the provenance."""
        private = self.machine.trace.memory.private_accesses
        size = self.machine.layout.pointer_bits() // 8
        for store in private:
            for offset, byte in enumerate(store.stored):
                for load in private if byte.provenance is not NO_PROVENANCE else ():
                    gap = load.address.minus(store.address.plus(offset))
                    if not load.stored and not self.machine.env.block_at(gap):
                        yield t.and_(store.guard, load.guard, gap.is_within(1, size - 1)), byte.provenance

    def _captured(self, origin: Term, ways: set[Capture]) -> Term:
        return t.or_(*[t.and_(guard, is_based_on(its, origin)) for how, guard, its in self._captures if how in ways])

    def _against_captures(self, origin: Term, written: str) -> Term:
        otherwise, has_own, by_return = written.partition("ret:")
        words = [set(re.findall(r"\w+", part)) for part in (otherwise, by_return if has_own else otherwise)]
        allowed = {how for word in words[0] for how in _REVEALED.get(word, ())}
        if Capture.COMPARISON not in allowed:  # what escapes shows its address too
            allowed.discard(Capture.ESCAPE)
        if {"address", "provenance"} <= words[1]:
            allowed.add(Capture.RETURN)
        return self._captured(origin, set(Capture) - allowed)

    def _accessed(self, origin: Term, is_ruled_out: Callable[[Access], bool], harmless: set[str]) -> Term:
        """A callee is trusted if its argument has one of the `harmless` attributes."""
        uses = [(each.guard, each.provenance) for each in self._accesses if is_ruled_out(each)]
        for guard, argument in self._passed:
            if harmless.isdisjoint(argument.attributes):
                uses += [(guard, lane.provenance) for lane in argument.lanes]
        escapes = self._captured(origin, {Capture.ESCAPE})
        return t.or_(escapes, *[t.and_(guard, is_based_on(provenance, origin)) for guard, provenance in uses])

    def _against_effects(self, effects: dict[str, str]) -> Term:
        machine, env = self.machine, self.machine.env
        tags: dict[Term, tuple[str, ...]] = {env.provenance(base): () for base in env.blocks}
        for name, address in env.symbols.items():
            variable = machine.function.module.globals.get(name)
            is_constant = variable is not None and variable.definition.kind == "constant"
            tags[env.provenance(address)] = () if is_constant else ("",)
        tags |= {own: ("argmem",) for own in machine.origins if own is not None}
        places = {origin: where for tag, where in tags.items() for origin in origins(tag)}
        broken = [call.guard for call in self._calls if effects != {"": "readwrite"}]
        for access in self._accesses:
            for origin, condition in origins(access.provenance).items():
                if not all(allows(effects, at, write=bool(access.stored)) for at in places.get(origin, ("", "argmem"))):
                    broken.append(t.and_(access.guard, condition))
        if not all(allows(effects, "inaccessiblemem", write=write) for write in (False, True)):
            broken += [access.guard for access in self._visible if access.volatile]
        return t.or_(*broken)

    def _uninitialized(self, origin: Term, written: str) -> Iterator[Term]:
        """Each byte must be written before it is read, before a callee can reach it, and before the end."""
        bounds = [int(number) for number in re.findall(r"-?\d+", written)]
        ranges = list(zip(bounds[::2], bounds[1::2], strict=False))
        start = self.machine.addresses.get(origin)
        if start is None or sum(high - low for low, high in ranges) > MAX_BYTES:
            yield t.TRUE
            return
        is_exposed = self._accessed(origin, lambda access: False, set())
        own = [
            (each, based) for each in self._visible if (based := is_based_on(each.provenance, origin)) is not t.FALSE
        ]
        for offset in (offset for low, high in ranges for offset in range(low, high)):
            is_written = t.FALSE
            for access, based in own:
                hits = t.and_(
                    access.guard, based, start.plus(offset).minus(access.address).is_within(0, access.size - 1)
                )
                if access.stored and not access.volatile:
                    is_late = t.or_(*[call.guard for call in self._calls[: access.events]])
                    is_written = t.or_(is_written, t.and_(hits, t.not_(t.and_(is_late, is_exposed))))
                else:
                    yield t.and_(hits, t.not_(is_written))
            yield t.not_(is_written)
