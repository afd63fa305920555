"""The one model of an input or output of compiled code.

A `Leaf` is a scalar, and alone knows how its kind of value is shown, read back, compared and minimised. A `Shape` is a
tree of leaves whose edges are field names and indices, and a `Path` names one of its nodes: `("layout", "sizes", 2)`.
Steps that look like calls, such as `size()`, hold the structure of a sequence, optional or pointer.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from laneproof.smt import terms as t
from laneproof.smt.terms import Model, Term, floats
from laneproof.support.softfloat import F64, Format, Rounding
from laneproof.verify.problem import Order

Path = tuple[str | int, ...]
Shape: TypeAlias = "Leaf | dict[str | int, Shape]"
PRESENT, LENGTH, VALID, TARGET = "has_value()", "size()", "valid()", "target()"
VALUE = "value()"
"""The step to what a node holds, where the node has other steps too."""
MAX_ELEMENTS = 8
"""The most that `probe.h` gives a sequence."""
_WIDE = 129  # holds every signed and unsigned value of 128 bits


def path_text(path: Path) -> str:
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path)[1:]


def generic_text(path: Path) -> str:
    """One name for all the elements of an array."""
    return "".join("[i]" if isinstance(step, int) else f".{step}" for step in path)[1:]


@dataclass(frozen=True)
class Leaf:
    """An integer, a float or a Boolean."""

    term: Term
    signed: bool = False
    guard: Term = t.TRUE
    """For an output: where it exists."""
    labels: dict[int, str] = field(default_factory=dict)
    """An enumeration's names, by value."""
    format: Format | None = None
    """A float's. Its term, and its `number`, are its bits."""

    def bits(self, width: int = _WIDE) -> Term:
        """Its value in a type of this width."""
        if self.term.sort == t.BOOL:
            return t.ite(self.term, t.const(1, width), t.const(0, width))
        return t.resize(self.term, width, signed=self.signed)

    @property
    def is_set(self) -> Term:
        return self.term if self.term.sort == t.BOOL else t.ne(self.term, t.const(0, self.term.sort))

    def equals(self, other: "Leaf") -> Term:
        """By value, whatever the types: -1 is not 4294967295. All NaNs are one value, and the two zeros are two."""
        if self.format or other.format:
            return self._equals_float(other) if self.format else other._equals_float(self)
        if self.term.sort == other.term.sort and self.signed == other.signed:
            return t.eq(self.term, other.term)
        width = max(self.term.sort, other.term.sort, 1) + (self.signed != other.signed)
        return t.eq(self.bits(width), other.bits(width))

    def _equals_float(self, other: "Leaf") -> Term:
        assert self.format
        format = self.format if self.format == other.format else F64
        mine = floats.convert(self.format, format, self.term)
        if other.format:
            return t.eq(mine, floats.convert(other.format, format, other.term))
        integer = other.bits(max(other.term.sort, 1))
        bounds = [floats.from_integer(F64, integer, way, signed=other.signed) for way in (Rounding.UP, Rounding.DOWN)]
        return t.and_(*[t.eq(mine, bound) for bound in bounds])

    def number(self, model: Model) -> int:
        return model.signed(self.term) if self.signed else model[self.term]

    def value(self, model: Model, *, named: bool = True) -> int | str | dict[str, int | str]:
        """As JSON. With `named`, an enumerator is its name."""
        number = self.number(model)
        if self.format:
            return self.format.to_json(number)
        if named and number in self.labels:
            return self.labels[number]
        return bool(number) if self.term.sort == t.BOOL else number

    def number_of(self, value: object) -> int:
        """The inverse of `value` without names. A wrong value is a `ValueError`."""
        if self.format:
            if not (isinstance(value, dict) and value.get("type") == self.format.name):
                raise ValueError(f"{value!r:.40} is not a value of {self.type_text}")
            value = value.get("bits")
        width = max(1, self.term.sort)
        lowest = -(1 << (width - 1)) if self.signed else 0
        if not isinstance(value, int) or not lowest <= value < lowest + (1 << width):
            raise ValueError(f"{value!r:.40} is not a value of {self.type_text}")
        return int(value)

    @property
    def key(self) -> Term:
        """What the minimiser lowers."""
        if self.format:
            return t.concat(*floats.simplicity(self.format, self.term))
        return t.distance_from_zero(self.term) if self.signed else self.bits(max(self.term.sort, 1))

    @property
    def type_text(self) -> str:
        if self.format:
            return self.format.name
        return "bool" if self.term.sort == t.BOOL else f"{'i' if self.signed else 'u'}{self.term.sort}"


def leaves_of(shape: Shape, path: Path = ()) -> Iterator[tuple[Path, Leaf]]:
    if isinstance(shape, Leaf):
        yield path, shape
    else:
        for step, part in shape.items():
            yield from leaves_of(part, (*path, step))


def value_of(shape: Shape, model: Model, *, named: bool = True) -> Any:
    """As JSON: structs as objects, sequences as lists, and an empty optional or a null pointer as null."""
    if isinstance(shape, Leaf):
        return shape.value(model, named=named)
    parts = {step: value_of(part, model, named=named) for step, part in shape.items()}
    if not (parts.pop(PRESENT, True) and parts.pop(VALID, True)):
        return None
    if target := parts.pop(TARGET, None):
        return target
    if VALUE in parts:
        return parts[VALUE]
    if LENGTH not in parts and 0 not in parts:
        return parts
    length = parts.pop(LENGTH) if LENGTH in parts else len(parts)
    if length > max(len(parts), MAX_ELEMENTS):  # a view that is longer than the elements that were made
        return {LENGTH: length, "first": list(parts.values())}
    return [parts.get(index, {}) for index in range(length)]


def nested(leaves: Mapping[Path, Leaf], model: Model) -> dict[str, Any]:
    """The value of the shape that these leaves make up."""
    tree: dict[str | int, Any] = {}
    for path, leaf in leaves.items():
        if model[leaf.guard]:
            node = tree
            for step in path:
                node = node.setdefault(step, {})
            node[VALUE] = leaf
    return dict(value_of(tree, model))


def numbers_in(shape: Shape, value: Any, path: Path = ()) -> Iterator[tuple[Path, int]]:
    """The inverse of `value_of` without names, for a shape of fixed size. A wrong value is a `ValueError`."""
    if isinstance(shape, Leaf):
        yield path, shape.number_of(value)
    elif PRESENT in shape:
        if value is not None:
            yield (*path, PRESENT), 1
            yield from numbers_in(shape[VALUE], value, (*path, VALUE))
    else:
        parts = dict(enumerate(value)) if isinstance(value, list) else value
        if not isinstance(parts, dict) or parts.keys() != shape.keys() - {LENGTH}:
            raise ValueError(f"{value!r:.40} is not a value of {type_text(shape)}")
        for step, part in parts.items():
            yield from numbers_in(shape[step], part, (*path, step))


def type_text(shape: Shape) -> str:
    """For a shape of fixed size."""
    if isinstance(shape, Leaf):
        return shape.type_text
    if PRESENT in shape:
        return f"optional {type_text(shape[VALUE])}"
    parts = {step: type_text(part) for step, part in shape.items() if step != LENGTH}
    if LENGTH not in shape and 0 not in shape:
        return "{" + ", ".join(f"{name}: {text}" for name, text in parts.items()) + "}"
    if len(set(parts.values())) == 1:
        return f"{parts[0]}[{len(parts)}]"
    return f"({', '.join(parts.values())})"


def smallest_first(leaves: Mapping[Path, Leaf], *later: list[Term]) -> Order:
    """The shortest sequences, then each value from left to right, as near zero as it can be; then any `later` keys."""

    def order(best: Callable[[], Model]) -> Iterator[list[Term]]:
        yield [leaf.key for path, leaf in leaves.items() if path[-1] == LENGTH]
        yield [leaf.key for path, leaf in leaves.items() if path[-1] != LENGTH]
        yield from later

    return order


def domain_text(leaves: Mapping[Path, Leaf], *, named: bool = True) -> str:
    """With `named`, an enumeration ranges over its enumerators, and else over all its values."""
    parts = {}
    for path, leaf in leaves.items():
        name = generic_text(path)
        values = leaf.type_text
        if leaf.labels:
            values = f"one of {', '.join(leaf.labels.values())}" if named else "value of its enumeration"
        special = {LENGTH: f"{name} up to {leaf.term.hi}", VALID: f"{name.rpartition('.')[0]} null or not"}
        parts[name] = special.get(str(path[-1]), f"{name}: {values}")
    return f"every {', '.join(parts.values())}" if parts else "one run, with no inputs"
