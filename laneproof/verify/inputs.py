"""The one model of an input or output of compiled code.

A `Leaf` is a scalar, and alone knows how its kind of value is shown, read back, compared and minimised. A `Shape` is a
tree of leaves whose edges are field names and indices, and a `Path` names one of its nodes: `("layout", "sizes", 2)`.
Steps that look like calls, such as `size()`, hold the structure of a sequence, optional or pointer.

A sequence of any length has the one element `EACH`, whose leaves are terms in the `position` of its length's leaf.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import groupby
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
EACH = "[i]"
ALLOCATED = "data()"
"""Whether a sequence has storage even if it is empty."""
OTHERS = "others()"
"""What a long sequence holds wherever nothing else is given."""
WIDTH = "getBitWidth()"
"""The step to the width of an integer whose type does not fix it."""
MAX_ELEMENTS = 8
"""The most that `probe.h` gives a sequence that it makes element by element."""
MAX_LISTED = 32
"""A longer sequence is shown and stored sparsely. `native.h` has the same number."""
_MAX_ROUNDS = 4
_LENGTH_CLASSES = (1 << 8, 1 << 24)
_RUN = re.compile(r"\[(\d{1,15})(?:\.\.(\d{1,15}))?\]")
_WIDE = 129  # holds every signed and unsigned value of 128 bits


def path_text(path: Path) -> str:
    return "".join(f"[{step}]" if isinstance(step, int) else EACH if step == EACH else f".{step}" for step in path)[1:]


def generic_text(path: Path) -> str:
    """One name for all the elements of an array."""
    return path_text(tuple(EACH if isinstance(step, int) else step for step in path))


def position_in(sequence: str) -> Term:
    return t.var(f"a position in {sequence}", 64)


def element(name: str, sort: int, position: Term) -> Term:
    """A number in each element of an input."""
    return t.apply(t.FunctionSymbol(name, (position.sort,), sort), position)


@dataclass(frozen=True)
class Notation:
    """How to write numbers that stand for something else, such as types, and that are too many to list."""

    domain: str
    text: Callable[[int], str]
    number: Callable[[str], int]
    """The inverse of `text`. A wrong text is a `ValueError`."""
    simplest: int = 0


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
    notation: Notation | None = None
    position: Term | None = None
    """For the length of a sequence that has `EACH`."""

    def at(self, position: Term, index: int) -> "Leaf":
        term, guard = t.substitute([self.term, self.guard], {position: t.const(index, position.sort)})
        return replace(self, term=term, guard=guard)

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
        if named and self.notation:
            return self.notation.text(number)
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
        if self.notation:
            return t.sub(self.term, t.const(self.notation.simplest, self.term.sort))
        return t.distance_from_zero(self.term) if self.signed else self.bits(max(self.term.sort, 1))

    @property
    def type_text(self) -> str:
        if self.format:
            return self.format.name
        if self.notation:
            return self.notation.domain
        return "bool" if self.term.sort == t.BOOL else f"{'i' if self.signed else 'u'}{self.term.sort}"


def leaves_of(shape: Shape, path: Path = ()) -> Iterator[tuple[Path, Leaf]]:
    if isinstance(shape, Leaf):
        yield path, shape
    else:
        for step, part in shape.items():
            yield from leaves_of(part, (*path, step))


def spelled_out(leaves: Mapping[Path, Leaf], model: Model, *, with_samples: bool = False) -> dict[Path, Leaf]:
    """With indices in place of `EACH`: all those of a short sequence.

    Of a long one they are those of an input's elements that are not zero, and the position at which an output is
    compared. With `with_samples` an input has that too.
    """
    found: dict[Path, Leaf] = {}
    for path, leaf in leaves.items():
        if EACH in path:
            continue
        found[path] = leaf
        if (position := leaf.position) is None or not model[leaf.guard]:
            continue
        start, length = path[:-1], model[leaf.term]
        parts = {p[len(path) :]: part for p, part in leaves.items() if p[: len(path)] == (*start, EACH)}
        is_input = all(part.guard is t.TRUE for part in parts.values())
        indices = _nonzero(parts, model) if is_input else set()
        if with_samples or not is_input:
            indices.add(model[position])
        for index in range(length) if length <= MAX_LISTED else sorted(each for each in indices if each < length):
            found |= spelled_out({(*start, index, *p): part.at(position, index) for p, part in parts.items()}, model)
        if length > MAX_LISTED and is_input:
            found[*start, OTHERS] = Leaf(t.const(0, 8))
    return found


def _nonzero(parts: Mapping[Path, Leaf], model: Model) -> set[int]:
    names = {part.term.data.name for part in parts.values() if part.term.op == "apply"}
    return {int(key[1]) for key, value in model.values.items() if value and isinstance(key, tuple) and key[0] in names}


def value_of(shape: Shape, model: Model, *, named: bool = True) -> Any:
    """As JSON: structs as objects, sequences as lists, and an empty optional or a null pointer as null."""
    if isinstance(shape, Leaf):
        return shape.value(model, named=named)
    if EACH in shape:
        shape = _tree(spelled_out(dict(leaves_of(shape)), model), model)
    parts = {step: value_of(part, model, named=named) for step, part in shape.items()}
    if not (parts.pop(PRESENT, True) and parts.pop(VALID, True)):
        return None
    if target := parts.pop(TARGET, None):
        return target
    if WIDTH in parts and VALUE in parts:
        words = [word << 64 * index for index, word in parts.items() if isinstance(index, int)]
        return f"i{parts[WIDTH]} {parts[VALUE] + sum(words)}"
    if VALUE in parts:
        return parts[VALUE]
    if LENGTH not in parts and 0 not in parts:
        return parts
    length = parts.pop(LENGTH) if LENGTH in parts else len(parts)
    is_allocated, length_leaf = parts.pop(ALLOCATED, False), _leaf_at(shape, LENGTH)
    if is_allocated and not length:
        return {LENGTH: 0, ALLOCATED: True}
    if length > MAX_LISTED and length_leaf and length_leaf.position is not None:
        return {LENGTH: length, **_runs(parts)}
    if length > max(len(parts), MAX_ELEMENTS):  # a view that is longer than the elements that were made
        return {LENGTH: length, "first": list(parts.values())}
    return [parts.get(index, {}) for index in range(length)]


def _leaf_at(shape: Mapping[str | int, Shape], step: str) -> Leaf | None:
    found = shape.get(step)
    found = found.get(VALUE) if isinstance(found, dict) else found
    return found if isinstance(found, Leaf) else None


def _runs(parts: Mapping[str | int, Any]) -> dict[str, Any]:
    """Neighbours that are equal share an entry, such as `[0..4095]`."""
    indices, found = sorted(step for step in parts if isinstance(step, int)), {}
    for (_, value), run in groupby(enumerate(indices), lambda each: (each[1] - each[0], parts[each[1]])):
        first, *rest = (index for _, index in run)
        found[f"[{first}..{rest[-1]}]" if rest else f"[{first}]"] = value
    return found | ({OTHERS: parts[OTHERS]} if OTHERS in parts else {})


def _tree(leaves: Mapping[Path, Leaf], model: Model) -> dict[str | int, Shape]:
    tree: dict[str | int, Any] = {}
    for path, leaf in leaves.items():
        if model[leaf.guard]:
            node = tree
            for step in path:
                node = node.setdefault(step, {})
            node[VALUE] = leaf
    return tree


def nested(leaves: Mapping[Path, Leaf], model: Model) -> dict[str, Any]:
    """The value of the shape that these leaves make up."""
    return dict(value_of(_tree(spelled_out(leaves, model), model), model))


def items_in(value: Any) -> tuple[int, bool, list[tuple[range, Any]]]:
    """A sequence's length, whether it has storage, and its runs of equal elements. A wrong value is a `ValueError`."""
    if isinstance(value, list):
        return len(value), bool(value), [(range(index, index + 1), item) for index, item in enumerate(value)]
    if not (isinstance(value, dict) and type(length := value.get(LENGTH)) is int and length >= 0):
        raise ValueError(f"{value!r:.40} is not a sequence")
    runs = []
    for key in (key for key in value if key not in (LENGTH, ALLOCATED) and (key, value[key]) != (OTHERS, 0)):
        if not (found := _RUN.fullmatch(key)) or not int(found[1]) <= int(found[2] or found[1]) < length:
            raise ValueError(f"{key!r:.40} is not an index in a sequence of {length}")
        runs.append((range(int(found[1]), int(found[2] or found[1]) + 1), value[key]))
    return length, bool(length or value.get(ALLOCATED)), runs


def numbers_in(shape: Shape, value: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    """The inverse of `value_of` without names. A wrong value is a `ValueError`. A sequence is given whole."""
    if isinstance(shape, Leaf):
        yield path, shape.number_of(value)
    elif EACH in shape:
        yield path, value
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
    if isinstance(shape, Leaf):
        return shape.type_text
    if EACH in shape:
        return f"{type_text(shape[EACH])}[any length]"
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
        lengths = [leaf.term for leaf in leaves.values() if leaf.position is not None]
        for limit in _LENGTH_CLASSES:  # far easier to ask than for any shorter length, and a replay needs memory
            yield [Leaf(t.or_(*[t.lt(t.const(limit, 64), length) for length in lengths])).key]
        yield [leaf.key for path, leaf in leaves.items() if path[-1] == LENGTH]
        if any(leaf.position is not None and best()[leaf.term] > MAX_LISTED for leaf in leaves.values()):
            # These decide which elements matter.
            yield [leaf.key for path, leaf in leaves.items() if path[-1] != LENGTH and EACH not in path]
            yield [leaf.position for leaf in leaves.values() if leaf.position is not None]
        settled = {path for path in leaves if path[-1] == LENGTH}
        for _ in range(_MAX_ROUNDS):  # an element that is lowered may hand its part to another
            fresh = {path: leaf for path, leaf in spelled_out(leaves, best()).items() if path not in settled}
            yield [leaf.key for leaf in fresh.values()]
            settled.update(fresh)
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
        if path[-1] == ALLOCATED:
            continue
        length = f"{name} up to {leaf.term.hi}" if leaf.position is None else name
        special = {LENGTH: length, VALID: f"{name.rpartition('.')[0]} null or not"}
        if (*path, WIDTH) in leaves or (*path[:-1], WIDTH) in leaves:
            values = "width" if path[-1] == WIDTH else "value"
        parts[name] = special.get(str(path[-1]), f"{name}: {values}")
    return f"every {', '.join(parts.values())}" if parts else "one run, with no inputs"
