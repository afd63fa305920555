"""A function's control flow, prepared for merging: long blocks, ordered so that each loop comes before its exits."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from laneproof.ir.body import Block


@dataclass(eq=False, repr=False)
class Stretch:
    """Blocks that run one after the other. Each but the last ends in a plain jump, or in a check that may fail."""

    blocks: list[Block]
    successors: list[Stretch] = field(default_factory=list)
    position: int = 0
    loop: Loop | None = None
    """The innermost one that it belongs to."""

    @property
    def is_header(self) -> bool:
        return self.loop is not None and self.loop.header is self


@dataclass(eq=False, repr=False)
class Loop:
    """Its stretches stand from `header.position` up to `position`, where the paths that go round again gather."""

    header: Stretch
    position: int = 0

    def holds(self, stretch: Stretch) -> bool:
        return self.header.position <= stretch.position < self.position


def onward_labels(block: Block, is_failure: Callable[[str], bool]) -> Sequence[str]:
    """Where a block may go on. A branch that either fails at once or goes on is a check, with one way onward."""
    jump = block.instructions[-1]
    if is_failure(block.name):
        return ()
    if jump.op == "invoke":  # throwing is not modelled, so nothing is ever caught
        return jump.labels[:1]
    onward = [label for label in jump.labels if not is_failure(label)]
    return onward if jump.op == "br" and len(onward) == 1 else jump.labels


def schedule(blocks: Mapping[str, Block], is_failure: Callable[[str], bool]) -> list[Stretch | Loop]:
    """What is reachable, in weak topological order. Running the earliest item that has states merges at every join."""
    entry = next(iter(blocks))
    onward: dict[str, Sequence[str]] = {}
    waiting = [entry]
    while waiting:
        if (name := waiting.pop()) not in onward:
            onward[name] = onward_labels(blocks[name], is_failure)
            waiting += onward[name]
    entries = Counter(label for labels in onward.values() for label in labels)
    stretches: dict[str, Stretch] = {}
    exits: dict[Stretch, Sequence[str]] = {}
    waiting = [entry]
    while waiting:
        if (name := waiting.pop()) not in stretches:
            chain = [blocks[name]]
            while len(labels := onward[chain[-1].name]) == 1 and entries[labels[0]] == 1:
                chain.append(blocks[labels[0]])
            stretches[name] = Stretch(chain)
            exits[stretches[name]] = labels
            waiting += labels
    for stretch, labels in exits.items():
        stretch.successors = [stretches[label] for label in dict.fromkeys(labels)]
    order = list(_nest(list(stretches.values()), None))
    for position, item in enumerate(order):
        item.position = position
    return order


def _nest(members: list[Stretch], loop: Loop | None) -> Iterator[Stretch | Loop]:
    for component in _components(members):
        head = component[0]
        if len(component) == 1 and head not in head.successors:
            head.loop = loop
            yield head
        else:
            head.loop = inner = Loop(head)
            yield from (head, *_nest(component[1:], inner), inner)


def _components(members: list[Stretch]) -> list[list[Stretch]]:
    """Kosaraju's strongly connected components, in topological order, each starting where it is first entered."""
    unseen, finished = set(members), list[Stretch | None]()
    before: dict[Stretch, list[Stretch]] = {member: [] for member in members}
    stack = [(None, iter(members))]
    while stack:
        node, rest = stack[-1]
        if (following := next(rest, None)) is None:
            finished.append(stack.pop()[0])
        elif following in before:
            before[following] += [node] if node else []
            if following in unseen:
                unseen.remove(following)
                stack.append((following, reversed(following.successors)))  # type: ignore[arg-type]
    components, placed = [], set()
    for root in filter(None, reversed(finished)):
        if root not in placed:
            placed.add(root)
            component: list[Stretch] = [root]
            for member in component:
                fresh = [other for other in before[member] if other not in placed]
                placed.update(fresh)
                component += fresh
            components.append(component)
    rank = {node: index for index, node in enumerate(reversed(finished))}
    return [sorted(component, key=rank.__getitem__) for component in components]


def liveness(stretches: Sequence[Stretch], effects: Mapping[Stretch, tuple[int, int]]) -> dict[Stretch, int]:
    """The registers that are live where each stretch starts, given those that it reads first and those that it sets."""
    live = {stretch: effects[stretch][0] for stretch in stretches}
    changed = True
    while changed:
        changed = False
        for stretch in reversed(stretches):
            after = 0
            for successor in stretch.successors:
                after |= live[successor]
            if (now := live[stretch] | after & ~effects[stretch][1]) != live[stretch]:
                live[stretch], changed = now, True
    return live
