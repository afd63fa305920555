"""A control-flow graph, prepared for merging: superblocks, ordered so that each loop comes before its exits."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

Label = TypeVar("Label", bound=Hashable)


@dataclass(eq=False, repr=False)
class Superblock(Generic[Label]):
    """Basic blocks that run one after the other. Each but the last has one way onward."""

    labels: list[Label]
    successors: list[Superblock[Label]] = field(default_factory=list)
    position: int = 0
    loop: Cycle[Label] | None = None
    """The innermost one that it belongs to."""
    is_header: bool = False
    is_exiting: bool = False
    """Its last jump may leave that loop."""


@dataclass(eq=False, repr=False)
class Cycle(Generic[Label]):
    """A loop, reducible or not. It stands after its superblocks, and the paths that go round again gather there."""

    header: Superblock[Label]
    position: int = 0
    is_reducible: bool = True
    """It is entered only at its header."""

    def holds(self, block: Superblock[Label]) -> bool:
        return self.header.position <= block.position < self.position


def weak_topological_order(
    entry: Label, successors: Callable[[Label], Sequence[Label]]
) -> list[Superblock[Label] | Cycle[Label]]:
    """All that is reachable. Running the earliest item that has states merges them at every join."""
    onward: dict[Label, Sequence[Label]] = {}
    waiting = [entry]
    while waiting:
        if (label := waiting.pop()) not in onward:
            onward[label] = successors(label)
            waiting += onward[label]
    entries = Counter([entry, *[label for labels in onward.values() for label in labels]])
    blocks: dict[Label, Superblock[Label]] = {}
    waiting = [entry]
    while waiting:
        if (label := waiting.pop()) not in blocks:
            chain = [label]
            while len(labels := onward[chain[-1]]) == 1 and entries[labels[0]] == 1:
                chain.append(labels[0])
            blocks[label] = Superblock(chain)
            waiting += labels
    for block in blocks.values():
        block.successors = [blocks[label] for label in dict.fromkeys(onward[block.labels[-1]])]
    order = list(_nest(list(blocks.values()), None))
    for position, item in enumerate(order):
        item.position = position
    for block in blocks.values():
        block.is_exiting = block.loop is not None and not all(map(block.loop.holds, block.successors))
    for loop in (item for item in order if isinstance(item, Cycle)):
        entered = (to for block in blocks.values() if not loop.holds(block) for to in block.successors)
        loop.is_reducible = all(to is loop.header for to in entered if loop.holds(to))
    return order


def _nest(members: list[Superblock[Label]], loop: Cycle[Label] | None) -> Iterator[Superblock[Label] | Cycle[Label]]:
    for component in _components(members):
        head = component[0]
        if len(component) == 1 and head not in head.successors:
            head.loop = loop
            yield head
        else:
            head.loop = inner = Cycle(head)
            head.is_header = True
            yield from (head, *_nest(component[1:], inner), inner)


def _components(members: list[Superblock[Label]]) -> list[list[Superblock[Label]]]:
    """Kosaraju's strongly connected components, in topological order, each starting where it is first entered."""
    unseen, finished = set(members), list[Superblock[Label] | None]()
    before: dict[Superblock[Label], list[Superblock[Label]]] = {member: [] for member in members}
    stack: list[tuple[Superblock[Label] | None, Iterator[Superblock[Label]]]] = [(None, iter(members))]
    while stack:
        node, rest = stack[-1]
        if (following := next(rest, None)) is None:
            finished.append(stack.pop()[0])
        elif following in before:
            if node:
                before[following].append(node)
            if following in unseen:
                unseen.remove(following)
                stack.append((following, reversed(following.successors)))
    components, placed = [], set()
    for root in filter(None, reversed(finished)):
        if root not in placed:
            placed.add(root)
            component: list[Superblock[Label]] = [root]
            for member in component:
                fresh = [other for other in before[member] if other not in placed]
                placed.update(fresh)
                component += fresh
            components.append(component)
    rank = {node: index for index, node in enumerate(reversed(finished))}
    return [sorted(component, key=rank.__getitem__) for component in components]


def liveness(
    superblocks: Sequence[Superblock[Label]], effects: Mapping[Superblock[Label], tuple[int, int]]
) -> dict[Superblock[Label], int]:
    """The registers that are live where each starts, given those that it reads first and those that it sets."""
    live = {block: effects[block][0] for block in superblocks}
    changed = True
    while changed:
        changed = False
        for block in reversed(superblocks):
            after = 0
            for successor in block.successors:
                after |= live[successor]
            if (now := live[block] | after & ~effects[block][1]) != live[block]:
                live[block], changed = now, True
    return live
