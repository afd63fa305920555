"""Memory that others can see: one side's private blocks, and a log of what it does to the rest.

                       Environment (both sides)                 Memory (one for each side)
    private block      name, size, symbolic base  <-----------  loads and stores, byte by byte, in place
    visible memory     bytes found on entry       <--+          log:  store p+0 | call 1 | store q+4 | ...
                       bytes found after call 1   <--+--------  a load reads it backwards, down to what was found

    Address = sum of terms + constant        Byte = value, poison mask, provenance

No state is forked at a branch: each access carries its guard. Two addresses with the same terms are compared without
the solver. Any others may alias, unless their bases are known to be apart. A block's address must not escape.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import NamedTuple

from laneproof.execute.memory import narrowings
from laneproof.execute.memory.addresses import BITS, Address, address_of
from laneproof.execute.memory.environment import GENERIC, Environment, Extent, MemoryBlock
from laneproof.execute.memory.provenance import origins
from laneproof.ir.encoding import ALL_BITS, NO_BITS, Byte, either
from laneproof.ir.lanes import NO_PROVENANCE
from laneproof.ir.values import Instruction
from laneproof.smt import terms as t
from laneproof.smt.terms import Term
from laneproof.support.errors import Unsupported

MAX_PLACES = 1024  # at which an access with a variable offset may fall within a block
MAX_BYTES = 4096  # accessed in visible memory, where every pair may alias
_MAX_TRIAL_BYTES = 512  # a loop that accesses more is too costly to follow to its end


@dataclass(frozen=True)
class Access:
    guard: Term
    address: Address
    size: int
    align: int
    space: int
    line: int
    stored: Sequence[Byte] = ()
    """Empty for a load."""
    volatile: bool = False
    provenance: Term = NO_PROVENANCE
    instruction: Instruction | None = None
    events: int | None = 0
    """How many of the source's events, as they are listed, come before it. None if only `position` tells."""
    position: Term | None = None
    """How many come before it in a run."""
    pointer: Term | None = None
    """As the IR has it."""

    def touches(self, place: Address) -> Term:
        return t.and_(self.guard, place.minus(self.address).is_within(0, self.size - 1))

    @property
    def extent(self) -> Extent:
        return Extent(self.address, self.size)

    @property
    def places(self) -> list[Address]:
        return [self.address.plus(n) for n in range(self.size)]

    @property
    def verb(self) -> str:
        return "writes" if self.stored else "reads"


class Havoc(NamedTuple):
    """An event, after which visible memory may hold anything."""

    guard: Term
    epoch: int


class Fault(NamedTuple):
    """Undefined behaviour."""

    condition: Term
    kind: str
    message: str
    line: int
    misaligned: Access | None = None
    """The access, if it is of visible memory and its alignment is the fault."""


class Memory:
    def __init__(self, env: Environment, *, is_assembly: bool) -> None:
        self.env = env
        self.accesses: list[Access] = []
        """Of visible memory."""
        self.log: list[Access | Havoc] = []
        self.faults: list[Fault] = []
        self.overclaims: list[Fault] = []
        """IR accesses that claim more alignment than their block has. A compiler may raise the block's to suit."""
        self.private_accesses: list[Access] = []
        self.events: int | None = 0
        self.position: Term | None = None
        """As the next `Access` is to have them."""
        self._volatile_loads: Counter[Address] = Counter()
        self.forwardable: list[Term] = []
        """The interference seen by each volatile load whose value a compiler may reuse for a later plain load."""
        self._is_assembly, self._bytes = is_assembly, 0

    def perform(self, access: Access) -> list[Byte]:
        """Does a load or a store, and gives what a load reads."""
        loaded: list[Byte] = []
        access = replace(access, events=self.events, position=self.position)
        for condition, address in self._alternatives(access.address):
            case = replace(access, guard=t.and_(access.guard, condition), address=address)
            block = self.env.block_at(address)
            got = self._in_block(block, case) if block else self._in_visible_memory(case)
            loaded = [either(condition, new, old) for new, old in zip(got, loaded, strict=True)] if loaded else got
        return loaded

    def byte(self, address: Address, moment: int) -> Byte:
        """What visible memory holds once `moment` entries of the log have happened."""
        layers: list[tuple[Term, Byte]] = []
        for condition, byte in self._writes_to(address, moment):
            layers.append((condition, byte))
            if condition is t.TRUE:
                break
        else:
            layers.append((t.TRUE, self.env.initial_byte(0, address)))
        result = layers[-1][1]
        for condition, byte in reversed(layers):
            result = either(condition, byte, result)
        return result

    def _writes_to(self, address: Address, moment: int) -> Iterator[tuple[Term, Byte]]:
        """The latest first. Those that share a base are put in one order, since a compiler may issue them in any."""
        buried: set[Address] = set()
        for parts, run in groupby(
            reversed(self.log[:moment]), key=lambda e: e.address.parts if isinstance(e, Access) else None
        ):
            written = []
            for entry in run:
                if isinstance(entry, Havoc):
                    yield entry.guard, self.env.initial_byte(entry.epoch, address)
                elif parts != address.parts:
                    own = [(place, entry.guard, byte) for place, byte in zip(entry.places, entry.stored, strict=True)]
                    written += [write for write in own if write[0] not in buried]
                    buried.update(place for place, guard, _ in own if guard is t.TRUE)
                elif 0 <= (n := address.offset - entry.address.offset) < entry.size:
                    yield entry.guard, entry.stored[n]
            for place, guard, byte in sorted(written, key=lambda write: write[0].offset):
                yield t.and_(guard, self.env.same(address, place)), byte

    def _alternatives(self, address: Address, depth: int = 0) -> Iterator[tuple[Term, Address]]:
        """Splits a choice between pointers where that is needed to tell which block is meant."""
        for term, factor in address.parts:
            if term.op != "var" and self.env.is_private(term):
                if term.op != "ite" or factor != 1 or depth > 8:
                    raise Unsupported("an address within a stack object or a parameter is computed in an unusual way")
                condition, *arms = term.args
                for side, arm in zip((condition, t.not_(condition)), arms, strict=True):
                    chosen = address_of(t.add(address.without(term).term, arm), self.env.alignments)
                    yield from ((t.and_(side, inner), end) for inner, end in self._alternatives(chosen, depth + 1))
                return
        yield t.TRUE, address

    def _in_visible_memory(self, access: Access) -> list[Byte]:
        self._bytes += access.size
        if self._bytes > (limit := _MAX_TRIAL_BYTES if self.env.is_trial else MAX_BYTES):
            raise Unsupported(f"more than {limit} bytes of memory are accessed")
        self._check_alignment(access, self.env.is_aligned(access.address, access.align), access)
        for term, factor in access.address.parts:
            if factor == 1 and term in self.env.sizes and not self._is_assembly:  # which may over-read
                offset = access.address.without(term, *self.env.windows)
                self._check_bounds(access, offset, term.data, self.env.sizes[term])
        if self.env.is_trial:
            return [] if access.stored else [Byte(self.env.fresh("memory", 8)) for _ in range(access.size)]
        self.accesses.append(access)
        if access.stored:
            self.log.append(access)
            return []
        loaded = [self.byte(place, len(self.log)) for place in access.places]
        if access.volatile and (self.env.both_ir or access.space in self.env.target.volatile_spaces):
            self._volatile_loads.update(access.places)
            noise = [self.env.interference(place, self._volatile_loads[place]) for place in access.places]
            return [byte._replace(value=t.bvxor(byte.value, bits)) for byte, bits in zip(loaded, noise, strict=True)]
        for place in filter(self._volatile_loads.__contains__, access.places):
            self.forwardable.append(self.env.interference(place, self._volatile_loads[place]))
        return loaded

    def _in_block(self, block: MemoryBlock, access: Access) -> list[Byte]:
        offset = access.address.without(block.base, *self.env.windows)
        if (block.base, 1) not in access.address.parts or self.env.block_at(offset):
            raise Unsupported(f"an address within {block.name} is computed in an unusual way")
        if (self.env.spaces_in(access.address) or {GENERIC: 1}) not in [{space: 1} for space in block.spaces]:
            self._fault(access, t.TRUE, "space", f"{access.verb} {block.name} through the wrong address space")
        if access.stored and block.is_constant:
            self._fault(access, t.TRUE, "bounds", f"writes to the constant {block.name}")
        self._check_bounds(access, offset, block.name, block.size)
        step = min(access.align, block.align)
        self._check_alignment(
            access, t.and_(t.boolean(step == access.align or not self._is_assembly), offset.is_multiple(step))
        )
        if step != access.align and not self._is_assembly:
            self.overclaims.append(Fault(access.guard, "alignment", _misaligned(access), access.line))
        if access.stored:
            self._fault(access, t.not_(block.alive), "bounds", f"writes to {block.name} outside its lifetime")
        self.private_accesses.append(access)
        own = {0, *origins(self.env.provenance(block.base))}
        foreign = t.or_(*[case for origin, case in origins(access.provenance).items() if origin not in own])
        if t.and_(access.guard, foreign) is not t.FALSE and not self.env.assumes(narrowings.FLAT_MEMORY):
            self._fault(access, foreign, "bounds", f"{access.verb} {block.name} through a pointer to another object")

        loaded: list[Byte] = []
        for place in _places(offset, block.size - access.size, step):
            here = offset.plus(-place).is_zero()
            for n, byte in enumerate(access.stored):
                block.contents[place + n] = either(t.and_(access.guard, here), byte, block[place + n])
            if not access.stored:
                found = [block[place + n] for n in range(access.size)]
                loaded = [either(here, new, old) for new, old in zip(found, loaded or found, strict=True)]
        return [either(block.alive, byte, Byte(NO_BITS, ALL_BITS)) for byte in loaded]

    def _check_bounds(self, access: Access, offset: Address, name: str, size: int) -> None:
        last = offset.offset + access.size - 1
        span = "outside" if offset.parts else f"bytes {offset.offset} to {last} of"
        message = f"{access.verb} {span} {name}, which has {size} {'byte' if size == 1 else 'bytes'}"
        self._fault(access, t.not_(offset.is_within(0, size - access.size)), "bounds", message)

    def _check_alignment(self, access: Access, aligned: Term, visible: Access | None = None) -> None:
        self._fault(access, t.not_(aligned), "alignment", _misaligned(access), visible)

    def _fault(
        self, access: Access, condition: Term, kind: str, message: str, misaligned: Access | None = None
    ) -> None:
        if (condition := t.and_(access.guard, condition)) is not t.FALSE:
            self.faults.append(Fault(condition, kind, message, access.line, misaligned))


def _misaligned(access: Access) -> str:
    return f"{access.verb} {access.size} bytes at an address that need not be a multiple of {access.align}"


def _places(offset: Address, last: int, step: int) -> Sequence[int]:
    """The offsets worth considering; at any other the access is a fault."""
    if not offset.parts:
        return [offset.offset]
    low, high = offset.term.lo or 0, min(last, offset.term.hi or 1 << BITS)
    places = range(low + -low % step, high + 1, step)
    if len(places) > MAX_PLACES:
        raise Unsupported(f"a variable index into more than {MAX_PLACES} elements is not modelled")
    return places or [0]
