"""Straight-line IR functions as data, and the simpler functions that one can be cut down to."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

FLOAT_BITS = {"half": 16, "bfloat": 16, "float": 32, "double": 64}
_FLOAT_SUFFIXES = {"half": "f16", "bfloat": "bf16", "float": "f32", "double": "f64"}
_NAME = re.compile(r"%\w+")
_OPTIONAL = re.compile(r" (?:nsw|nuw|exact|disjoint|nneg|volatile|inbounds|signext|zeroext|nnan|ninf|nsz|contract)\b")


class Shape(NamedTuple):
    lanes: int
    """0 for a scalar."""
    element: str

    @property
    def bits(self) -> int:
        """Of one lane."""
        return FLOAT_BITS.get(self.element) or int(self.element[1:])

    @property
    def total(self) -> int:
        return self.bits * max(self.lanes, 1)

    @property
    def is_integer(self) -> bool:
        return self.element not in FLOAT_BITS

    @property
    def is_passable(self) -> bool:
        """Vectors of other widths are misplaced in a parameter by every release, which would hide all else."""
        return not self.lanes or self.bits in (8, 16, 32, 64)

    @property
    def suffix(self) -> str:
        """As in the name of an intrinsic."""
        element = _FLOAT_SUFFIXES.get(self.element, self.element)
        return f"v{self.lanes}{element}" if self.lanes else element

    def of(self, bits: int) -> Shape:
        return Shape(self.lanes, f"i{bits}")

    def __str__(self) -> str:
        return f"<{self.lanes} x {self.element}>" if self.lanes else self.element


class Value(NamedTuple):
    """A local or a constant."""

    shape: Shape
    text: str

    def __str__(self) -> str:
        return f"{self.shape} {self.text}"


class Step(NamedTuple):
    name: str
    """Empty for a store."""
    text: str
    shape: Shape | None = None
    """None for a store or an address."""


@dataclass(frozen=True)
class Program:
    parameters: tuple[str, ...]
    """Each as it is written, the name last."""
    steps: tuple[Step, ...]
    result: Value | None
    prefix: str = ""
    """A calling convention, or an attribute of the result."""
    attributes: str = ""
    """The function's."""

    def __str__(self) -> str:
        returned = self.result.shape if self.result else "void"
        lines = [f"define{self.prefix} {returned} @f({', '.join(self.parameters)}){self.attributes} {{"]
        lines += [f"  {step.name} = {step.text}" if step.name else f"  {step.text}" for step in self.steps]
        lines += [f"  ret {self.result or 'void'}", "}"]
        return "\n".join([*lines, *dict.fromkeys(filter(None, map(_declaration, self.steps)))]) + "\n"

    def pruned(self) -> Program:
        """Without what neither the result nor a store needs."""
        needed, steps = {self.result.text} if self.result else set(), []
        for step in reversed(self.steps):
            if not step.name or step.name in needed:
                steps.append(step)
                needed.update(_NAME.findall(step.text))
        parameters = tuple(parameter for parameter in self.parameters if parameter.split()[-1] in needed)
        return replace(self, parameters=parameters, steps=tuple(reversed(steps)))

    def smaller(self) -> Iterator[Program]:
        """The boldest first. Each has fewer steps or flags, or as many and is shorter, so cutting down ends."""
        seen = set()
        for candidate in map(Program.pruned, self._changed()):
            has_output = candidate.result or any(not step.name for step in candidate.steps)
            if has_output and candidate._size() < self._size() and candidate not in seen:
                seen.add(candidate)
                yield candidate

    def _size(self) -> tuple[int, int]:
        return len(self.steps), len(str(self))

    def _changed(self) -> Iterator[Program]:
        values = [Value(step.shape, step.name) for step in self.steps if step.shape]
        pure = tuple(step for step in self.steps if step.name)
        yield from (replace(self, steps=pure, result=each, prefix="") for each in values if each.shape.is_passable)
        yield replace(self, result=None, prefix=self.prefix if self.result is None else "")
        yield from (self._without(step) for step in self.steps if not step.name)
        for value in reversed(values):
            step = next(step for step in self.steps if step.name == value.text)
            if value.shape.is_passable:
                yield replace(self._without(step), parameters=(*self.parameters, str(value)))
            for operand in re.findall(rf"{value.shape} (%\w+)", step.text):
                yield self._without(step)._renamed(value.text, operand)
        yield replace(self, prefix="", parameters=tuple(_OPTIONAL.sub("", each) for each in self.parameters))
        yield replace(self, attributes="")
        for n, step in enumerate(self.steps):
            plain = step._replace(text=_OPTIONAL.sub("", step.text))
            yield replace(self, steps=(*self.steps[:n], plain, *self.steps[n + 1 :]))

    def _without(self, step: Step) -> Program:
        return replace(self, steps=tuple(each for each in self.steps if each is not step))

    def _renamed(self, old: str, new: str) -> Program:
        def renamed(text: str) -> str:
            return _NAME.sub(lambda found: new if found[0] == old else found[0], text)

        steps = tuple(step._replace(text=renamed(step.text)) for step in self.steps)
        return replace(self, steps=steps, result=self.result and self.result._replace(text=renamed(self.result.text)))


def _declaration(step: Step) -> str | None:
    if not (call := re.fullmatch(r"call (.* @[\w.]+)\((.*)\)", step.text)):
        return None
    types = re.findall(r"(?:^|, )(<\d+ x \w+>|\w+) (?:<[^>]*>|[^,]+)", call[2])
    return f"declare {call[1]}({', '.join(types)})"
