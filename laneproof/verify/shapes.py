"""The shape of an input: numbers, and rows, records and optionals of them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from laneproof.smt import terms as t
from laneproof.smt.terms import Model, Term


@dataclass(eq=False, repr=False)
class Leaf:
    term: Term
    signed: bool
    bit: int
    room: int
    """It fills `room` bits of its parameter, from `bit` upwards."""
    labels: dict[int, str] = field(default_factory=dict)
    is_enum: bool = False

    def leaves(self) -> Iterator[Leaf]:
        yield self

    def value(self, model: Model, *, named: bool = False) -> Any:
        number = model.signed(self.term) if self.signed else model[self.term]
        plain = bool(number) if self.term.sort == t.BOOL else number
        return self.labels.get(number, plain) if named else plain

    def bits_of(self, value: Any) -> int:
        """The inverse of `value`: the bits of the parameter that it fills. A wrong value is a `ValueError`."""
        width = max(1, self.term.sort)
        if not isinstance(value, int) or not 0 <= value + (self.signed << (width - 1)) < 1 << width:
            raise ValueError(f"{value!r:.40} is not a value of {self}")
        return value % (1 << self.room) << self.bit

    @property
    def key(self) -> Term:
        """What the minimiser lowers."""
        if self.term.sort == t.BOOL:
            return t.ite(self.term, t.const(1, 1), t.const(0, 1))
        return t.distance_from_zero(self.term) if self.signed else self.term

    def __str__(self) -> str:
        return "bool" if self.term.sort == t.BOOL else f"{'i' if self.signed else 'u'}{self.term.sort}"


@dataclass(eq=False, repr=False)
class Row:
    items: list[Shape]

    def leaves(self) -> Iterator[Leaf]:
        return (leaf for item in self.items for leaf in item.leaves())

    def value(self, model: Model, *, named: bool = False) -> Any:
        return [item.value(model, named=named) for item in self.items]

    def bits_of(self, value: Any) -> int:
        if not isinstance(value, list) or len(value) != len(self.items):
            raise ValueError(f"{value!r:.40} is not a value of {self}")
        return sum(item.bits_of(part) for item, part in zip(self.items, value, strict=True))

    def __str__(self) -> str:
        kinds = list(map(str, self.items))
        return f"{kinds[0]}[{len(kinds)}]" if len(set(kinds)) == 1 else f"({', '.join(kinds)})"


@dataclass(eq=False, repr=False)
class Record:
    fields: dict[str, Shape]

    def leaves(self) -> Iterator[Leaf]:
        return (leaf for item in self.fields.values() for leaf in item.leaves())

    def value(self, model: Model, *, named: bool = False) -> Any:
        return {name: item.value(model, named=named) for name, item in self.fields.items()}

    def bits_of(self, value: Any) -> int:
        if not isinstance(value, dict) or value.keys() != self.fields.keys():
            raise ValueError(f"{value!r:.40} is not a value of {self}")
        return sum(item.bits_of(value[name]) for name, item in self.fields.items())

    def __str__(self) -> str:
        return f"{{{', '.join(f'{name}: {item}' for name, item in self.fields.items())}}}"


@dataclass(eq=False, repr=False)
class Maybe:
    present: Leaf
    item: Shape

    def leaves(self) -> Iterator[Leaf]:
        yield self.present
        yield from self.item.leaves()

    def value(self, model: Model, *, named: bool = False) -> Any:
        return self.item.value(model, named=named) if model[self.present.term] else None

    def bits_of(self, value: Any) -> int:
        return 0 if value is None else self.present.bits_of(True) + self.item.bits_of(value)

    def __str__(self) -> str:
        return f"optional {self.item}"


Shape: TypeAlias = Leaf | Row | Record | Maybe
