"""The inputs and outputs of a harness, by path: `("layout", "sizes", 2)`."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from laneproof.smt import terms as t
from laneproof.smt.terms import Model, Term

Path = tuple[str | int, ...]
PRESENT, LENGTH, VALID, BITS, TARGET = "has_value()", "size()", "valid()", "bits()", "target()"
LONGEST = 8
"""The most elements that `probe.h` gives a sequence."""
_YES = {None: True}
_WIDE = 129  # holds every signed and unsigned value of 128 bits


def path_text(path: Path) -> str:
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path)[1:]


def generic_text(path: Path) -> str:
    """One name for all the elements of an array."""
    return "".join("[i]" if isinstance(step, int) else f".{step}" for step in path)[1:]


@dataclass(frozen=True)
class Leaf:
    """A number or a Boolean."""

    term: Term
    signed: bool = False
    guard: Term = t.TRUE
    """For an output: where it exists."""
    labels: dict[int, str] = field(default_factory=dict)
    """An enumeration's names, by value."""

    def bits(self, width: int = _WIDE) -> Term:
        """Its value in a type of this width."""
        if self.term.sort == t.BOOL:
            return t.ite(self.term, t.const(1, width), t.const(0, width))
        return t.resize(self.term, width, signed=self.signed)

    @property
    def is_set(self) -> Term:
        return self.term if self.term.sort == t.BOOL else t.ne(self.term, t.const(0, self.term.sort))

    def equals(self, other: "Leaf") -> Term:
        """By value, whatever the types: -1 is not 4294967295."""
        if self.term.sort == other.term.sort and self.signed == other.signed:
            return t.eq(self.term, other.term)
        width = max(self.term.sort, other.term.sort, 1) + (self.signed != other.signed)
        return t.eq(self.bits(width), other.bits(width))

    def number(self, model: Model) -> int:
        return model.signed(self.term) if self.signed else model[self.term]

    def value(self, model: Model) -> Any:
        number = self.number(model)
        return self.labels.get(number, bool(number) if self.term.sort == t.BOOL else number)

    @property
    def type_text(self) -> str:
        if self.labels:
            return f"one of {', '.join(self.labels.values())}"
        return "bool" if self.term.sort == t.BOOL else f"{'i' if self.signed else 'u'}{self.term.sort}"


def nested(leaves: Mapping[Path, Leaf], model: Model) -> dict[str, Any]:
    """The values as JSON: structs as objects, sequences as lists, and an empty optional as null."""
    tree: dict[Any, Any] = {}
    for path, leaf in leaves.items():
        if model[leaf.guard]:
            node = tree
            for step in path:
                node = node.setdefault(step, {})
            node[None] = leaf.value(model)

    def convert(node: dict[Any, Any]) -> Any:
        if not (node.pop(PRESENT, _YES)[None] and node.pop(VALID, _YES)[None]):
            return None
        if target := node.pop(TARGET, {}).get(None):
            return target
        if None in node:
            return node[None]
        if LENGTH in node or 0 in node:
            length = node.pop(LENGTH)[None] if LENGTH in node else len(node)
            if length > max(len(node), LONGEST):  # a view that is longer than the elements that were made
                return {LENGTH: length, "first": [convert(child) for child in node.values()]}
            return [convert(node.get(index, {})) for index in range(length)]
        return {name: convert(child) for name, child in node.items()}

    return dict(convert(tree))


def smallest_first(leaves: Mapping[Path, Leaf]) -> Callable[[Callable[[], Model]], Iterator[Sequence[Term]]]:
    """The shortest sequences, then each value from left to right, as near zero as it can be."""

    def order(best: Callable[[], Model]) -> Iterator[Sequence[Term]]:
        yield [leaf.term for path, leaf in leaves.items() if path[-1] == LENGTH]
        yield [
            t.distance_from_zero(leaf.term) if leaf.signed else leaf.bits(max(leaf.term.sort, 1))
            for path, leaf in leaves.items()
            if path[-1] != LENGTH
        ]

    return order


def domain_text(leaves: Mapping[Path, Leaf], *, named: bool = True) -> str:
    """With `named`, an enumeration ranges over its enumerators, and else over all its values."""
    parts = {}
    for path, leaf in leaves.items():
        name = generic_text(path)
        type_text = leaf.type_text if named or not leaf.labels else "value of its enumeration"
        special = {LENGTH: f"{name} up to {leaf.term.hi}", VALID: f"{name.rpartition('.')[0]} null or not"}
        parts[name] = special.get(str(path[-1]), f"{name}: {type_text}")
    return f"every {', '.join(parts.values())}" if parts else "one run, with no inputs"
