"""A launch: its shape, its shared memory, and whether the device accepts it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import NamedTuple

from laneproof.execute.memory.values import Number, Object, Storage, Value, term
from laneproof.execute.source.program import Executable
from laneproof.execute.source.statics import start_of
from laneproof.execute.target import ThreadTarget
from laneproof.ir.debug_info import readable
from laneproof.ir.module import Function
from laneproof.smt import terms as t
from laneproof.smt.terms import Term

WIDEST_ACCESS = 16
"""Bytes, and so the most alignment that an access can need."""


def word(value: int) -> Term:
    return t.const(value, 32)


class ThreadId(NamedTuple):
    """The coordinates of a thread's block in the grid, and its own in that block."""

    block: Sequence[Term]
    thread: Sequence[Term]


@dataclass(frozen=True)
class ThreadWitness:
    """The `detail` of an obligation that arises in a kernel: the threads that show it."""

    kernel: str
    threads: tuple[ThreadId, ...]


@dataclass(frozen=True)
class Launch:
    target: ThreadTarget
    program: Executable
    kernel: Function
    grid: Sequence[Number]
    block: Sequence[Number]
    """Three sizes of 32 bits, as `grid` has."""
    shared_bytes: Number
    """Of dynamic shared memory, in 64 bits."""
    arguments: Sequence[Value]
    """As the kernel's own signature has them: a struct that goes `byval` is a pointer to a copy."""
    max_shared_bytes: Number
    """The limit on `shared_bytes`, which the host may have raised."""

    @cached_property
    def name(self) -> str:
        return self.program.name_of(self.kernel)

    @cached_property
    def grid_size(self) -> list[Term]:
        return [term(size, 32) for size in self.grid]

    @cached_property
    def block_size(self) -> list[Term]:
        return [term(size, 32) for size in self.block]

    @cached_property
    def threads_per_block(self) -> Term:
        """It may wrap, in a launch that is refused."""
        return reduce(t.mul, self.block_size)

    def has(self, who: ThreadId) -> Term:
        return t.and_(*map(t.lt, [*who.block, *who.thread], [*self.grid_size, *self.block_size]))

    def rank(self, thread: Sequence[Term]) -> Term:
        """A thread's number in its block. Warps are runs of those."""
        (x, y, z), (width, height, _) = thread, self.block_size
        return t.add(x, t.mul(width, t.add(y, t.mul(height, z))))

    def at_rank(self, rank: Term) -> list[Term]:
        width, height, depth = self.block_size
        if height is word(1) and depth is word(1):
            return [rank, word(0), word(0)]
        row = t.div(rank, width)
        if depth is word(1):
            return [t.mod(rank, width), row, word(0)]
        return [t.mod(rank, width), t.mod(row, height), t.div(row, height)]

    def lane(self, thread: Sequence[Term]) -> Term:
        return t.mod(self.rank(thread), word(self.target.warp_size))

    def warp(self, thread: Sequence[Term]) -> Term:
        return t.div(self.rank(thread), word(self.target.warp_size))

    def refusals(self) -> Iterator[tuple[Term, str]]:
        """When the device refuses it, and why."""
        limits = self.target.limits(self.kernel)
        for what, sizes, most in (("grid", self.grid_size, limits.grid), ("block", self.block_size, limits.block)):
            for axis, size, limit in zip("xyz", sizes, most, strict=True):
                yield t.eq(size, word(0)), f"its {what}'s size in {axis} is 0"
                yield t.lt(word(limit), size), f"its {what}'s size in {axis} is more than {limit:,}"
        yield t.lt(word(limits.threads), self.threads_per_block), f"a block has more than {limits.threads:,} threads"
        if required := limits.required_block:
            differs = t.or_(*map(t.ne, self.block_size, map(word, required)))
            yield differs, f"the kernel requires a block of {' x '.join(map(str, required))} threads"
        excess = t.lt(term(self.max_shared_bytes, 64), term(self.shared_bytes, 64))
        yield excess, "it needs more shared memory than the kernel may have (see cudaFuncSetAttribute)"

    def shared_objects(self) -> list[Object]:
        """Those of which each block has its own. All the arrays of unstated size are one, which is given its size."""
        program = self.program
        variables = {
            name: variable.definition
            for name in sorted(program.mentioned_from(self.kernel) & program.module.globals.keys())
            if (variable := program.module.globals[name]).definition.address_space == self.target.shared_space
        }
        found = [start_of(program, name).object for name, each in variables.items() if each.initializer]
        if unsized := [name for name, each in variables.items() if not each.initializer]:
            dynamic = program.objects.setdefault("dynamic shared memory", Object("", 0, 1, Storage.STATIC))
            dynamic.name, dynamic.size = f"{readable(unsized[0]).rpartition('::')[2]}[]", self.shared_bytes
            dynamic.align = max(WIDEST_ACCESS, *[variables[name].align or 1 for name in unsized])
            program.objects.update(dict.fromkeys(unsized, dynamic))
            found.append(dynamic)
        return found


def has_lane(mask: Term, lane: Term) -> Term:
    return t.boolean(True) if mask is word(-1) else t.eq(t.extract(t.lshr(mask, lane), 0, 1), t.const(1, 1))
