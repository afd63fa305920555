"""Matches what assembly does with the IR's events, in the order in which a run meets them.

Blocks may be laid out in any order, or copied. So the assembly's machine keeps a `Progress` among its registers, and an
instruction stands for whichever event is due at that position. The result that it gets is that event's.

    IR      load acquire        atomicrmw nand seq_cst                       position 0, 1
    PTX     ld.relaxed  fence   fence.sc  ld  cas (fails)  cas.acquire       position 0 1 1 1 1 1

A fence with no counterpart is harmless, and may lend its ordering to the atomic access next to it. So is a
compare-and-swap that fails, which is how a loop of them stands for one update.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import NamedTuple

from laneproof.execute.memory.addresses import Address
from laneproof.execute.memory.environment import MemoryBlock
from laneproof.execute.memory.shared import Access, Fault, Havoc
from laneproof.execute.refine.comparison import Comparison
from laneproof.execute.refine.trace import POSITION_BITS, Event, EventKind, cells
from laneproof.execute.target import Strength, SyncScope, TargetEffect
from laneproof.ir.atomics import Ordering
from laneproof.ir.encoding import PADDING, Byte, either
from laneproof.ir.lanes import regroup
from laneproof.ir.semantics import truth
from laneproof.ir.types import FloatType, IntType, PointerType
from laneproof.smt import terms as t
from laneproof.smt.solver import Solver
from laneproof.smt.terms import Term
from laneproof.support.errors import Unsupported

_EFFORT = 0.02
_WORD_BYTES = (2, 4, 8)
_GUESS_BYTES = 4  # the word around a narrower atomic
_SCALARS = (IntType, FloatType, PointerType)
_MASK_BITS = len(SyncScope) * len(Ordering.SEQ_CST)
_NONE = t.const(0, _MASK_BITS)


class Progress(NamedTuple):
    position: Term = t.const(0, POSITION_BITS)
    """How many of the IR's events are done."""
    fenced: Term = _NONE
    """As a `_mask`: the fences since the last access."""
    owed: Term = _NONE
    """Those that must come before the next."""


@dataclass
class Site:
    """One instruction. Each method of `Pairing` updates its `progress`."""

    guard: Term
    line: int
    opcode: str
    place: int
    """Which instruction it is, in every pass of a loop."""
    progress: Progress


class Counterpart(NamedTuple):
    event: Event
    when: Term
    """It includes both guards."""
    is_certain: bool
    """Whether the instruction stands for this event wherever that matters."""


def _mask(ordering: Ordering, scopes: Iterable[SyncScope]) -> Term:
    return t.const(sum(ordering.value << len(Ordering.SEQ_CST) * scope for scope in scopes), _MASK_BITS)


class Pairing:
    def __init__(self, comparison: Comparison) -> None:
        self._comparison, self._env, self._memory = comparison, comparison.env, comparison.target.memory
        self._events = comparison.source.trace.events
        self._done: dict[int, list[Term]] = {event.number: [] for event in self._events}
        self._sites: dict[int, int] = {}
        """The `place` of the first instruction that stands for each event."""
        self._stands_for: dict[int, Event] = {}
        """The first event that each `place` stands for."""
        self._places: dict[MemoryBlock, tuple[MemoryBlock, int]] = {}
        """Where each of the IR's stack objects lies in the assembly's stack, once its address has been passed."""
        self.attempts: list[Term] = []
        """The word that each compare-and-swap reads, if it may fail and be tried again."""

    def call(self, site: Site, callee: str) -> list[Counterpart]:
        """The caller compares the arguments, and then passes each match to `complete`."""
        matches = self._matches(site, lambda event: t.boolean(event.kind is EventKind.CALL and event.callee == callee))
        why = f"the call at line {site.line} of {self._comparison.subject} has no counterpart in the IR"
        matters = self._comparison.ends_well(site.progress.position)
        self._comparison.limits.append((t.and_(self._unmatched(site, matches), matters), why))
        return matches

    def effect(self, site: Site, effect: TargetEffect, *, is_optional: bool = False) -> list[Term]:
        names = effect.name, effect.stands_in_for
        matches = self._matches(site, lambda event: t.boolean(event.kind is EventKind.EFFECT and event.name in names))
        if not is_optional:
            self._refuse_unmatched(site, matches)
        for event, when, _ in matches:
            for n, (argument, got) in enumerate(zip(event.arguments, effect.operands, strict=True), 1):
                wanted = cells(argument.lanes)
                got = t.resize(got, wanted[0].value.sort)
                self._comparison.observe(f"operand {n} of {event.name}", wanted, [Byte(got)], event, when)
        self.complete(site, matches)
        return [
            self._picked(matches, [match.event.result.lanes[n].value for match in matches], bits)
            for n, bits in enumerate(effect.results)
        ]

    def fence(self, site: Site, strength: Strength) -> None:
        covered = _mask(strength.ordering, [scope for scope in SyncScope if scope <= strength.scope])
        position, fenced, owed = site.progress
        site.progress = Progress(position, fenced, t.bvand(owed, t.bvnot(covered)))

        def suits(event: Event) -> Term:
            return t.boolean(event.kind is EventKind.FENCE and strength.covers(event.strength))

        self._advance(site, self._matches(site, suits))
        site.progress = site.progress._replace(fenced=t.bvor(fenced, covered))

    def access(self, site: Site, access: Access, strength: Strength | None) -> list[Byte]:
        """A load or a store. One that is atomic and has no counterpart is an ordinary one."""
        kind = EventKind.STORE if access.stored else EventKind.LOAD

        def suits(event: Event) -> Term:
            is_alike = event.kind is kind and event.atomic and event.atomic.store.size == access.size
            return self._gap(event, access).is_zero() if is_alike else t.FALSE

        matches = self._matches(site, suits) if strength and not self._env.block_at(access.address) else []
        if strength is None or not matches:
            return self._ordinary(site, access)
        self._refuse_confusion(access)
        loaded = []
        if not matches[0].is_certain:
            loaded = self._ordinary(site, replace(access, guard=self._unmatched(site, matches)))
        self._perform(site, replace(access, stored=(), volatile=False))
        self._complete_atomic(site, matches, strength, [access.stored] * len(matches))
        for event, when, _ in matches if kind is EventKind.LOAD else ():
            assert event.atomic
            read = list(map(Byte, regroup([event.atomic.old], 8)))
            loaded = [either(when, new, old) for new, old in zip(read, loaded or read, strict=True)]
        return loaded

    def update(
        self,
        site: Site,
        access: Access,
        strength: Strength,
        new: Callable[[Term, bool], Term],
        expected: Term | None,
        *,
        is_read: bool,
    ) -> Term:
        """A read-modify-write, perhaps of a word around the IR's bytes.

        `new` is given the old word, and whether the IR asks for this very instruction. Only a
        compare-and-swap has an `expected`. Unless it `is_read`, no later fence makes it an acquire.
        """
        bits = 8 * access.size
        loaded = self._perform(site, access)
        if self._env.block_at(access.address):
            old = t.concat(*[byte.value for byte in reversed(loaded)])
            self._memory.perform(replace(access, stored=list(map(Byte, regroup([new(old, False)], 8)))))
            return old

        def suits(event: Event) -> Term:
            spare = access.size - event.atomic.store.size if event.atomic else -1
            return self._gap(event, access).is_within(0, spare) if spare >= 0 else t.FALSE

        matches = self._matches(site, suits)
        self._refuse_unmatched(site, matches)
        for event, when, _ in () if is_read else matches:
            message = f"has {site.opcode}, which acquires nothing even with a fence, for {event.name}"
            self._fault(t.and_(when, self._acquires(event)), message, site.line, "ordering")
        word = self._env.fresh("memory", bits)
        fields = [self._field(match.event, access) for match in matches]
        if expected is not None and any(_may_be_retried(match.event, bits) for match in matches):
            matches = [self._attempt(matches, fields[0], word, expected)]
        else:
            word = self._picked(matches, [field.replaced(word) for field in fields], bits)
        written = new(word, all(match.event.atomic and match.event.atomic.is_native for match in matches))
        for (event, when, _), field in zip(matches, fields, strict=True):
            kept, got = ([Byte(field.others(each))] for each in (word, written))
            self._comparison.observe(f"the rest of the word of {event.name}", kept, got, event, when)
        self._complete_atomic(site, matches, strength, [list(map(Byte, regroup([f.of(written)], 8))) for f in fields])
        return word

    def _acquires(self, update: Event) -> Term:
        """Where an update is an acquire, by itself or with a later fence."""
        if Ordering.ACQUIRE in update.strength.ordering:
            return t.TRUE
        if update.atomic and update.atomic.is_native:
            return t.FALSE
        fences = [event for event in self._events[update.number :] if event.kind is EventKind.FENCE]
        return t.or_(*[fence.guard for fence in fences if Ordering.ACQUIRE in fence.strength.ordering])

    def _attempt(self, matches: Sequence[Counterpart], field: "_Field", word: Term, expected: Term) -> Counterpart:
        """The attempt that counts is the one that succeeds. For a `cmpxchg`, it may also fail in the IR's own bytes."""
        if len(matches) > 1:
            raise Unsupported("cannot tell which of the IR's atomics a compare-and-swap stands for")
        [(event, when, _)] = matches
        if event.kind in (EventKind.COMPARE_EXCHANGE, EventKind.LOAD):
            counts = t.and_(when, t.eq(field.others(word), field.others(expected)))
        else:
            counts = t.and_(when, t.eq(word, expected))
        self._env.assumptions[t.implies(counts, t.eq(field.of(word), field.old))] = None
        self.attempts.append(word)
        return Counterpart(event, counts, is_certain=False)

    def _field(self, event: Event, access: Access) -> "_Field":
        assert event.atomic
        bits, gap = 8 * access.size, self._gap(event, access).term
        if event.atomic.old.sort == bits:
            return _Field(event.atomic.old, t.const(0, bits))
        offset = t.extract(gap, 0, access.size.bit_length() - 1)
        return _Field(event.atomic.old, t.resize(t.concat(offset, t.const(0, 3)), bits))

    @staticmethod
    def _gap(event: Event, access: Access) -> Address:
        assert event.atomic
        return event.atomic.store.address.minus(access.address)

    def _refuse_confusion(self, access: Access) -> None:
        for each in self._comparison.source.trace.memory.accesses:
            flags = each.instruction.flags if each.instruction else frozenset()
            if (each.volatile or "unordered" in flags) and each.address == access.address:
                raise Unsupported("volatile or unordered accesses to the place of an atomic one are not modelled")

    def _complete_atomic(
        self, site: Site, matches: Sequence[Counterpart], strength: Strength, written: Sequence[Sequence[Byte]]
    ) -> None:
        owed = _NONE
        for event, when, _ in matches:
            needed, missing = event.strength, event.strength.ordering & ~strength.ordering
            before = _mask(missing & ~Ordering.ACQUIRE, [needed.scope])
            is_weak = t.or_(
                t.boolean(strength.scope < needed.scope), t.ne(t.bvand(site.progress.fenced, before), before)
            )
            message = f"has {site.opcode}, which is {strength}, where {event.name} is {needed}"
            self._fault(t.and_(when, is_weak), message, site.line, "ordering")
            owed = t.ite(when, _mask(missing & Ordering.ACQUIRE, [needed.scope]), owed)
        self.complete(site, matches)
        site.progress = site.progress._replace(owed=t.bvor(site.progress.owed, owed))
        for (event, when, is_certain), got in zip(matches, written, strict=True):
            assert event.atomic
            store = event.atomic.store
            if got:
                self._comparison.observe(f"what {event.name} writes", [_word(store.stored)], [_word(got)], event, when)
            if event.kind is not EventKind.LOAD:
                self._memory.log.append(replace(store, guard=site.guard if is_certain else when, stored=got))

    def _ordinary(self, site: Site, access: Access) -> list[Byte]:
        """It may not come between an atomic access and its fence, unless it only fetches a first guess for that."""
        position, fenced, owed = site.progress
        if (fenced is not _NONE or owed is not _NONE) and not self._env.block_at(access.address):
            self.require_fences(replace(site, guard=access.guard))
            guesses = [
                t.and_(self._is_due(event, site), access.touches(event.atomic.store.address))
                for event in self._events
                if event.atomic and not access.stored and access.size <= max(event.atomic.store.size, _GUESS_BYTES)
            ]
            site.progress = Progress(position, t.ite(t.or_(t.not_(access.guard), *guesses), fenced, _NONE), owed)
        return self._perform(site, access)

    def _perform(self, site: Site, access: Access) -> list[Byte]:
        self._memory.position = site.progress.position
        return self._memory.perform(access)

    def require_fences(self, site: Site) -> None:
        """Before a return, or anything else that an acquire must come before."""
        message = "goes on after a relaxed access that the IR has as an acquire, with no fence of its scope"
        self._fault(t.and_(site.guard, truth(site.progress.owed)), message, site.line, "ordering")

    def complete(self, site: Site, matches: Sequence[Counterpart]) -> None:
        counts = t.TRUE if matches and matches[0].is_certain else t.or_(*[match.when for match in matches])
        self.require_fences(replace(site, guard=t.and_(site.guard, counts)))
        self._advance(site, matches)
        site.progress = site.progress._replace(fenced=t.ite(counts, _NONE, site.progress.fenced))

    def _advance(self, site: Site, matches: Sequence[Counterpart]) -> None:
        memory, position = self._memory, site.progress.position
        for event, when, is_certain in matches:
            self._done[event.number].append(when)
            self._check_convergence(site, event, when)
            self._comparison.pair(event, when, len(memory.log), len(memory.faults))
            self._share_stack(event, site.guard if is_certain else when, when)
        for event, when, is_certain in matches:
            if event.havoc is not t.FALSE:
                memory.log.append(Havoc(t.and_(site.guard if is_certain else when, event.havoc), event.number))
        if matches:
            counts = t.TRUE if matches[0].is_certain else t.or_(*[match.when for match in matches])
            position = t.ite(counts, t.add(position, t.const(1, POSITION_BITS)), position)
            site.progress = site.progress._replace(position=position)
            is_in_step = matches[0].is_certain and memory.events == matches[0].event.number - 1
            memory.events = matches[0].event.number if is_in_step else None

    def _check_convergence(self, site: Site, event: Event, when: Term) -> None:
        """Threads meet by being at one instruction, so copying or merging those changes which of them meet."""
        if "convergent" not in event.stated or "noreturn" in event.stated:
            return
        why = "which may change the threads that run it together"
        if self._sites.setdefault(event.number, site.place) != site.place:
            self._comparison.doubts.append((when, f"{event.name} is copied into several paths, {why}"))
        shows_threads = event.kind is EventKind.EFFECT and event.result.lanes
        if shows_threads and self._stands_for.setdefault(site.place, event).site is not event.site:
            self._comparison.doubts.append((when, f"{event.name} is merged with that of another path, {why}"))

    def place(self, site: Site, match: Counterpart, wanted: Address, got: Address) -> None:
        """Takes an address in the assembly's stack for one in a stack object of the IR's."""
        env, when = self._env, match.when
        ours, theirs = env.block_at(wanted), env.block_at(got)
        assert ours is not None
        gap = theirs and got.without(theirs.base, *env.windows).minus(wanted.without(ours.base, *env.windows))
        if not theirs or not gap or gap.parts or self._places.get(ours, (theirs, gap.offset)) != (theirs, gap.offset):
            raise Unsupported(f"cannot tell where {self._comparison.subject} keeps {ours.name}")
        start = gap.offset
        for other, (block, offset) in self._places.items():
            if other is not ours and block is theirs and start - other.size < offset < start + ours.size:
                raise Unsupported(f"{ours.name} and {other.name} share a place in the stack, which is not modelled")
        self._places[ours] = theirs, start
        if env.spaces_in(got) not in [{space: 1} for space in theirs.spaces]:
            self._fault(when, f"passes the address of {ours.name} in the wrong address space", site.line, "space")
        if not 0 <= start <= theirs.size - ours.size:
            self._fault(when, f"has no room in {theirs.name} for all of {ours.name}", site.line, "bounds")
        if theirs.align < ours.align or start % ours.align:
            self._fault(when, f"does not align {ours.name} to {ours.align} bytes", site.line, "alignment")

    def _share_stack(self, event: Event, guard: Term, when: Term) -> None:
        for block, is_reached, before, after in event.shared:
            if block not in self._places:  # its address is passed on another path
                continue
            theirs, start = self._places[block]
            got = [theirs[start + offset] for offset in range(block.size)]
            name = f"{block.name} when {event.name} is called"
            if any(byte is not PADDING for byte in before):
                self._comparison.observe(name, before, got, event, t.and_(when, is_reached), unit="byte")
            for offset, (new, old) in enumerate(zip(after, got, strict=False), start):
                theirs.contents[offset] = either(t.and_(guard, is_reached), new, old)

    def _doubt_tearing(self) -> None:
        """An aligned scalar that is volatile or unordered must be accessed in one piece."""
        for ours in self._comparison.source.trace.memory.accesses:
            site = ours.instruction
            if not site or site.flags.isdisjoint(("volatile", "unordered")):
                continue
            type_ = site.operands[0].type if site.op == "store" else site.type
            if not isinstance(type_, _SCALARS) or ours.size not in _WORD_BYTES or ours.align < ours.size:
                continue
            pieces = [
                each
                for each in self._memory.accesses
                if (each.verb, each.volatile) == (ours.verb, ours.volatile) and each.size < ours.size
                if each.address in ours.places
            ]
            if {place for each in pieces for place in each.places} >= {*ours.places}:
                why = f"the access at line {ours.line} of the IR may be split, so that another thread sees part of it"
                self._comparison.doubts.append((t.and_(ours.guard, t.or_(*[each.guard for each in pieces])), why))

    def finish(self) -> None:
        comparison = self._comparison
        self._doubt_tearing()
        for event in self._events:
            omitted = t.and_(comparison.binding(event), t.not_(t.or_(*self._done[event.number])))
            if event.kind is EventKind.CALL:
                comparison.limits.append((omitted, f"{event.name} is not called under the same condition"))
            else:
                strength = f" ({event.strength})" if event.kind is not EventKind.EFFECT else ""
                message = f"has nothing in the place of {event.name}{strength}, at line {event.line} of the IR"
                comparison.omissions.append(Fault(omitted, "ordering", message, 0))

    def _matches(self, site: Site, suits: Callable[[Event], Term]) -> list[Counterpart]:
        due = [(event, self._is_due(event, site), suits(event)) for event in self._events]
        found = [Counterpart(event, t.and_(site.guard, *terms), False) for event, *terms in due]
        found = [match for match in found if match.when is not t.FALSE]
        found.sort(key=lambda match: (match.when is not site.guard, bool(self._done[match.event.number])))
        if found and self._is_impossible(found[0].event, site.guard, t.not_(found[0].when)):
            return [found[0]._replace(is_certain=True)]
        found = [match for match in found if not self._is_impossible(match.event, match.when)]
        if len(found) == 1 and self._is_impossible(found[0].event, site.guard, t.not_(found[0].when)):
            return [found[0]._replace(is_certain=True)]
        return found

    @staticmethod
    def _is_due(event: Event, site: Site) -> Term:
        return t.and_(event.guard, t.eq(event.position, site.progress.position))

    @cached_property
    def _solver(self) -> Solver:
        """Its own, so that a replay matches as the first run did, whatever the settings."""
        return Solver()

    def _is_impossible(self, event: Event, *facts: Term) -> bool:
        if (goal := t.and_(*facts)) is t.FALSE:
            return True
        goal = t.and_(*self._env.assumptions, self._comparison.defined_before(event.faults), goal)
        return self._solver.check([goal], effort=_EFFORT).unsat and self._comparison.target.rely_on(goal)

    def _unmatched(self, site: Site, matches: Sequence[Counterpart]) -> Term:
        return t.and_(site.guard, t.not_(t.or_(*[match.when for match in matches])))

    def _refuse_unmatched(self, site: Site, matches: Sequence[Counterpart]) -> None:
        due = [event for event in self._events if t.and_(site.guard, self._is_due(event, site)) is site.guard]
        message = f"has {site.opcode} where the IR has {due[0].name if due else 'nothing like it'}"
        self._fault(self._unmatched(site, matches), message, site.line, "ordering")

    def _picked(self, matches: Sequence[Counterpart], values: Sequence[Term], bits: int) -> Term:
        if not matches:
            return self._env.fresh("unspecified", bits)
        pairs = zip(matches[1:], values[1:], strict=True)
        return reduce(lambda other, pair: t.ite(pair[0].when, pair[1], other), pairs, values[0])

    def _fault(self, condition: Term, message: str, line: int, kind: str) -> None:
        if condition is not t.FALSE:
            self._memory.faults.append(Fault(condition, kind, message, line))


class _Field(NamedTuple):
    """The bytes of an atomic access of the IR's, within the word that the assembly accesses."""

    old: Term
    shift: Term

    def of(self, word: Term) -> Term:
        return t.extract(t.lshr(word, self.shift), 0, self.old.sort)

    def others(self, word: Term) -> Term:
        return t.bvand(word, t.bvnot(t.shl(t.resize(t.const(-1, self.old.sort), word.sort), self.shift)))

    def replaced(self, word: Term) -> Term:
        return t.bvor(self.others(word), t.shl(t.resize(self.old, word.sort), self.shift))


def _word(stored: Sequence[Byte]) -> Byte:
    highest_first = stored[::-1]
    return Byte(t.concat(*[byte.value for byte in highest_first]), t.concat(*[byte.poison for byte in highest_first]))


def _may_be_retried(event: Event, bits: int) -> bool:
    assert event.atomic
    return event.kind not in (EventKind.COMPARE_EXCHANGE, EventKind.LOAD) or event.atomic.old.sort < bits
