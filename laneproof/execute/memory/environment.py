"""What the two sides of a comparison share: the inputs, the address spaces and memory as it is found."""

from collections import defaultdict
from collections.abc import Callable, Collection, Container, Hashable, Iterable
from dataclasses import dataclass, field
from itertools import combinations, count
from typing import NamedTuple

from laneproof.execute.memory import narrowings, provenance
from laneproof.execute.memory.addresses import BITS, Address, address_of, offset_from
from laneproof.execute.memory.short_pointers import widened
from laneproof.execute.target import SpecialRegister, Target
from laneproof.ir.encoding import NO_BITS, Byte, either, mask
from laneproof.ir.lanes import NO_PROVENANCE, Lane, pieces
from laneproof.ir.layout import DataLayout
from laneproof.ir.types import I32, Type
from laneproof.smt import terms as t
from laneproof.smt.terms import Term
from laneproof.support.errors import Unsupported
from laneproof.support.results import Narrowing

MAX_PAIRS = 200_000
MAX_INPUT_USES = 8_000  # of inputs that may be undef, on the two sides together
GENERIC = 0
_WINDOW_ALIGNMENT = 1 << 24


@dataclass(eq=False)
class MemoryBlock:
    """Bytes that no other pointer reaches: a parameter, a stack object or a constant."""

    name: str
    base: Term
    size: int
    align: int
    initial: Callable[[int], Byte]
    spaces: tuple[int, ...] = (GENERIC,)
    """Through which it may be accessed."""
    is_constant: bool = False
    alive: Term = t.TRUE
    """As lifetime markers have left it."""
    contents: dict[int, Byte] = field(default_factory=dict)

    def __getitem__(self, offset: int) -> Byte:
        if offset not in self.contents:
            self.contents[offset] = self.initial(offset)
        return self.contents[offset]


class Extent(NamedTuple):
    start: Address
    size: int

    def overlaps(self, other: "Extent") -> Term:
        return self.start.minus(other.start).is_within(1 - self.size, other.size - 1)


@dataclass(frozen=True)
class Input:
    name: str
    type: Type
    lanes: list[Lane]


@dataclass(eq=False)
class ValueSet:
    """An input that may be undef: a set of values, of which each use sees any one."""

    member: Term
    """What the input is if it is not undef."""
    place: tuple[int, Address] | None = None
    """For a byte of memory: after which call it is found, and where."""
    is_summary: bool = False
    """It stands for a value that is computed from such inputs, and may be larger than that value's true set."""


class Environment:
    def __init__(self, target: Target, *, both_ir: bool, lifted: Collection[Narrowing] = ()) -> None:
        self.lifted = lifted
        """The narrowings that this comparison does without."""
        self.narrowings: dict[Narrowing, bool] = {}
        """Those that it rests on, and whether each is worth trying away."""
        self.target = target
        self.both_ir = both_ir
        """Only then may inputs be poison. Against assembly that adds no case: it only makes the IR promise less."""
        self.default_attributes: dict[str, str] = {}
        """The function attributes that the compiler's options stand for."""
        self.is_trial = False
        """The run is only to learn how far loops go, so it takes each load of visible memory to be arbitrary."""
        self.passes_needed = 0
        """By the source's longest loop, if all its loops are known to end. Both sides unroll a little further."""
        self.source_is_undefined: Callable[[], Term] = lambda: t.FALSE
        """Gives the inputs on which the source has had undefined behaviour so far. They need no more passes."""
        self.inputs: dict[str, Input] = {}
        self.assumptions: dict[Term, None] = {}
        self.alignments: dict[Term, int] = {}
        self.blocks: dict[Term, MemoryBlock] = {}
        self.symbols: dict[str, Term] = {}
        """The addresses of the globals and functions that the IR mentions."""
        self.sizes: dict[Term, int] = {}
        """Of the global variables that are defined here, by address."""
        self.objects: dict[Term, Extent] = {}
        """All the global variables, by address."""
        self.pointers: dict[Term, bool] = {}
        """The arguments that are pointers, and whether each is noalias."""
        self.short_pointers: dict[Term, Term] = {}
        """The generic addresses of the globals and blocks whose own pointers are narrower."""
        self.well_defined: set[str] = set()
        """The names of the inputs that the source says are not undef."""
        self.unseen: dict[Hashable, Term] = {}
        """A variable for each input that may be undef, as it is before any use."""
        self.uses: dict[Term, ValueSet] = {}
        """Those variables, and one for each use."""
        self.overlaps: dict[Term, None] = {}
        """Conditions under which two addresses meet that a compiler may know to be separate memory."""
        self.windows: dict[Term, int] = {}
        self.has_narrow_windows = False
        """Whether generic pointers, too, have 32 bits."""
        self.interferences: dict[tuple[Address, int], Term] = {}
        self.found: defaultdict[int, dict[Address, Byte]] = defaultdict(dict)
        """The bytes that were read from memory as it was on entry (0), or after each call."""
        self._own: defaultdict[int, dict[Address, Byte]] = defaultdict(dict)
        self._gaps: dict[Address, Term] = {}
        self._origins: dict[Term, int] = {}
        self._bounds: dict[Hashable, tuple[Address, Term]] = {}
        self._numbers, self._pairs = count(), count(1)

    def assumes(self, narrowing: Narrowing) -> bool:
        """Whether a narrowing that matters here is in force. Assembly has no undef and no provenance."""
        if (self.both_ir or narrowing in narrowings.ABOUT_ASSEMBLY) and narrowing not in self.lifted:
            self.narrowings.setdefault(narrowing, True)
        return narrowing not in self.lifted

    def perhaps_undef(self, values: ValueSet, key: Hashable = None) -> Term:
        """An input's value, or a variable for its set. Sets are the same if their `key`s are, or else their members."""
        if self.assumes(narrowings.NO_UNDEF):
            return values.member
        if (key := values.member if key is None else key) not in self.unseen:
            self.unseen[key] = self.new_use(values)
        return self.unseen[key]

    def new_use(self, values: ValueSet) -> Term:
        if len(self.uses) >= MAX_INPUT_USES:
            raise Unsupported(f"inputs that may be undef are used more than {MAX_INPUT_USES} times")
        use = t.var(f"use {len(self.uses)}", values.member.sort)
        self.uses[use] = values
        return use

    def provenance(self, origin: Term) -> Term:
        """The tag of a pointer, a block or a global, given its variable."""
        if not self.both_ir:
            return NO_PROVENANCE
        return provenance.tag(self._origins.setdefault(origin, len(self._origins) + 1))

    def bound(self, origin: Term, start: Term, size: int) -> None:
        """Tells where the object with a provenance lies."""
        self._bounds[origin.data // 2] = address_of(start, self.alignments), t.const(size, BITS)

    def leaves_object(self, address: Address, tag: Term, anchor: Address) -> Term:
        """Whether an address is neither in nor just past the object with a provenance, whose bounds may be any.

        Pointers of no known origin share an object only if their `anchor`s differ by a constant.
        """
        outside = []
        for origin, condition in provenance.origins(tag).items():
            if (key := origin or anchor.parts) not in self._bounds:
                name = f"object {len(self._bounds)}"
                size = t.var(f"size of {name}", BITS, 0, (1 << BITS - 1) - 1)
                self._bounds[key] = Address(((t.var(f"start of {name}", BITS), 1),), 0), size
            start, size = self._bounds[key]
            outside.append(t.and_(condition, t.lt(size, address.minus(start).term)))
        return t.or_(*outside)

    def keep_apart(self, extents: Iterable[Extent]) -> None:
        for first, second in combinations([extent for extent in extents if extent.size], 2):
            self.assumptions[t.not_(first.overlaps(second))] = None

    def interference(self, address: Address, number: int) -> Term:
        """The bits by which a byte's volatile load with this number differs from what was last stored there."""
        fresh = t.var(f"volatile {len(self.interferences)}", 8)
        return self.interferences.setdefault((address, number), fresh)

    def fresh(self, name: str, width: int) -> Term:
        return t.var(f"{name}#{next(self._numbers)}", width)

    def input(self, name: str, type_: Type, layout: DataLayout) -> list[Lane]:
        if name not in self.inputs:
            lanes = []
            for n, piece in enumerate(each for each in pieces(type_, layout) for _ in range(each.lanes)):
                value = t.var(f"{name}[{n}]", piece.bits)
                poison = t.var(f"{name}[{n}] poison", t.BOOL) if self.both_ir else t.FALSE
                lanes.append(Lane(value, poison, self.provenance(value) if piece.is_pointer else NO_PROVENANCE))
            self.inputs[name] = Input(name, type_, lanes)
        return self.inputs[name].lanes

    def special_register(self, register: SpecialRegister) -> Term:
        name, least, most = register
        value = t.var(f"special register {name}", 32)
        self.inputs[name] = Input(name, I32, [Lane(value)])
        self.assumptions[t.le(t.sub(value, t.const(least, 32)), t.const(most - least, 32))] = None
        return value

    def assume_aligned(self, pointer: Term, align: int) -> None:
        self.alignments[pointer] = max(align, self.alignments.get(pointer, 1))
        self.assumptions[Address(((pointer, 1),), 0).is_multiple(align)] = None
        if pointer in self.blocks:
            self.blocks[pointer].align = self.alignments[pointer]

    def window(self, space: int) -> Term:
        """Where an address space starts among generic addresses. It is arbitrary, so a missing conversion shows."""
        if space == GENERIC:
            return t.const(0, BITS)
        start = t.var(f"addrspace({space})", BITS)
        if start not in self.windows:
            self.windows[start] = space
            self.assume_aligned(start, _WINDOW_ALIGNMENT)
        return start

    def address(self, pointer: Term, space: int) -> Address:
        if pointer.sort < BITS and not self.both_ir and any(term in self.windows for term in t.walk([pointer])):
            pointer = widened(pointer, self)
        if pointer.sort < BITS and (found := offset_from(pointer, self.short_pointers)):
            # The two ways to wrap differ only far outside the object.
            base, offset = found
            return address_of(t.add(self.short_pointers[base], t.resize(offset, BITS, signed=True)), self.alignments)
        return address_of(t.add(t.resize(pointer, BITS), self.window(space)), self.alignments)

    def block(
        self, name: str, size: int, align: int, initial: Callable[[int], Byte], spaces: tuple[int, ...] = (GENERIC,)
    ) -> MemoryBlock:
        block = MemoryBlock(name, self.fresh(f"address of {name}", BITS), size, align, initial, spaces)
        self.blocks[block.base], self.alignments[block.base] = block, align
        self.bound(self.provenance(block.base), block.base, size)
        return block

    def block_at(self, address: Address) -> MemoryBlock | None:
        return next((self.blocks[term] for term, _ in address.parts if term in self.blocks), None)

    def is_private(self, pointer: Term) -> bool:
        """Whether a pointer is computed from the address of a block."""
        return any(term in self.blocks for term in t.walk([pointer]))

    def spaces_in(self, address: Address) -> dict[int, int]:
        """The windows that an address is counted from, each with its factor."""
        return {self.windows[term]: factor for term, factor in address.parts if term in self.windows}

    def is_aligned(self, address: Address, size: int) -> Term:
        known = [term for term, _ in address.parts if self.alignments.get(term, 1) >= size]
        return address.without(*known).is_multiple(size)

    def same(self, a: Address, b: Address) -> Term:
        if a.parts == b.parts:
            return t.boolean(a.offset == b.offset)
        if next(self._pairs) > MAX_PAIRS:
            raise Unsupported(f"more than {MAX_PAIRS:,} pairs of bytes may alias")
        if (gap := a.minus(b)) not in self._gaps:
            self._gaps[gap] = gap.is_zero()
        return self.meeting(a, b, self._gaps[gap])

    def meeting(self, a: Address, b: Address, condition: Term) -> Term:
        """The `condition` under which accesses at two addresses overlap, or false if their bases rule that out."""
        spaces = [self.windows[start] for start in _two_of(a, b, self.windows)]
        if _two_of(a, b, self.objects) or (spaces and all(space in self.target.separate_spaces for space in spaces)):
            self.assumptions[t.not_(condition)] = None
            return t.FALSE
        is_noalias = any(self.pointers.get(base) for base in _two_of(a, b, {*self.pointers, *self.objects}))
        if is_noalias or spaces:
            self.overlaps[condition] = None
        return t.FALSE if is_noalias else condition

    def origin(self, address: Address) -> Term | None:
        """The argument, global or block that an address is based on, if that is plain to see."""
        bases = [
            part for part in address.parts if any(part[0] in s for s in (self.pointers, self.objects, self.blocks))
        ]
        return bases[0][0] if len(bases) == 1 and bases[0][1] == 1 else None

    def initial_byte(self, epoch: int, address: Address) -> Byte:
        """Each address has a variable of its own, which counts unless an earlier address turns out to be the same."""
        found, own = self.found[epoch], self._own[epoch]
        if address not in found:
            poison = mask(self.fresh("memory poison", t.BOOL), 8) if self.both_ir else NO_BITS
            value = self.fresh("memory", 8)
            byte = new = Byte(value, poison, provenance=self.provenance(value))
            for earlier, its in reversed(own.items()):
                if earlier.parts != address.parts:
                    byte = either(self.same(address, earlier), its, byte)
            own[address], found[address] = new, byte
        byte = found[address]
        return byte._replace(value=self.perhaps_undef(ValueSet(byte.value, (epoch, address))))

    def spell(self, address: Address) -> str:
        """An address for a person to read, such as %p+4."""
        parts = [term for term, _ in address.without(*self.windows).parts]
        names = [term.data.removesuffix("[0]") if term.op == "var" else "..." for term in parts]
        return "+".join([*sorted(names, key=lambda name: name == "..."), str(address.offset)]).replace("+-", "-")


def _two_of(a: Address, b: Address, bases: Container[Term]) -> list[Term]:
    """The bases that the two addresses are counted from, if each has just one and they differ."""
    first, second = ([part for part in address.parts if part[0] in bases] for address in (a, b))
    differ = len(first) == len(second) == 1 and first[0][1] == second[0][1] == 1 and first != second
    return [first[0][0], second[0][0]] if differ else []
