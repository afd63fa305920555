"""Names the cause of a failure that has been reduced: a known defect, or else a new one by what is left of it.

A failure is described by its features, which are short lines such as `passed <2 x i4>` or `shl nsw i16 15`. A known
defect has a `signature` in its behaviour's findings.toml, with patterns that those must match.
"""

import re
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from laneproof.commands.audit.extension import Symptom
from laneproof.ir import values
from laneproof.ir.excerpts import Item, items_of
from laneproof.ir.module import Function, Global, Module
from laneproof.ir.types import VOID, ArrayType, StructType, Type, VectorType
from laneproof.ir.values import Instruction, Value
from laneproof.support import behaviours
from laneproof.support.errors import InputError
from laneproof.support.files import read_text

_OVERLOAD = re.compile(r"(?:\.(?:v\d+)?(?:i|f|bf|p)\d+)+$")
_PLUMBING = frozenset({"ret", "br", "phi", "getelementptr", "bitcast"})
_MAX_MEMBERS = 64


@dataclass(frozen=True)
class KnownDefect:
    name: str
    llvm: Sequence[int]
    """The first release that has it, and the last if it is fixed."""
    kinds: Sequence[str]
    features: Sequence[str]
    """Regular expressions, each of which must match the whole of some feature."""

    @property
    def is_open(self) -> bool:
        return len(self.llvm) == 1

    def explains(self, failure: "FailureFeatures") -> bool:
        """A compiler that does not tell its version is taken to be the latest."""
        if failure.llvm is None:
            is_affected = self.is_open
        else:
            is_affected = self.llvm[0] <= failure.llvm and (self.is_open or failure.llvm <= self.llvm[1])
        matches = (any(re.fullmatch(pattern, each) for each in failure.features) for pattern in self.features)
        return is_affected and failure.kind in self.kinds and all(matches)


class FailureFeatures(NamedTuple):
    kind: str
    llvm: int | None
    features: frozenset[str]
    operations: tuple[str, ...]
    """What a new cause is named by."""

    @classmethod
    def of(cls, item: Item, kind: str, llvm: int | None, output: str) -> "FailureFeatures":
        lines = [f"output {' '.join(line.split())}" for line in output.splitlines()]
        if isinstance(item, Global):
            assert item.definition.initializer is not None
            own = list(_constant_features(item.definition.initializer, "global"))
            operations = [f"{words[0]} in {words[-1]}" for words in map(str.split, own) if words[-1] != "global"]
            operations = [each for each in operations if each.startswith(("vector", "address", "array", "struct"))]
            return cls(kind, llvm, frozenset([*own, *lines]), (*sorted(set(operations or ["an initializer"])),))
        operations = [_operation(each) for each in item.instructions() if each.op not in _PLUMBING]
        features = frozenset([*_function_features(item), *lines])
        return cls(kind, llvm, features, (*sorted(set(operations or ["passing a value"])),))

    @property
    def known(self) -> list[KnownDefect]:
        return [defect for defect in known_defects() if defect.explains(self)]

    @property
    def summary(self) -> str:
        fault = "crash" if self.kind == "crash" else f"wrong {self.kind}"
        return f"{fault} in {', '.join(self.operations)}"


@cache
def known_defects() -> list[KnownDefect]:
    defects = []
    for file in behaviours.data_files("findings.toml"):
        try:
            for finding in tomllib.loads(read_text(file)).get("finding", ()):
                defects += [KnownDefect(**signature) for signature in finding.get("signature", ())]
        except (tomllib.TOMLDecodeError, TypeError) as error:
            raise InputError(f"cannot read the known defects in {file}: {error}") from None
    return defects


def known_defect(symptom: Symptom) -> str | None:
    """For `Suite.diagnose`: the defect whose signature a sample's failure has."""
    [item] = items_of(Module(symptom.sample.ir))
    return next(
        (each.name for each in FailureFeatures.of(item, symptom.kind, symptom.llvm, symptom.output).known), None
    )


def _operation(instruction: Instruction) -> str:
    name = instruction.callee_name or ""
    op = _OVERLOAD.sub("", name) if name.startswith("llvm.") else instruction.op
    return " ".join([op, *sorted(instruction.flags)])


def _function_features(function: Function) -> Iterator[str]:
    signature = function.signature
    yield from (f"attribute {name}" for name in [*signature.attributes, *signature.function_attributes])
    passed = [("result", signature.result), *[("parameter", each.type) for each in signature.parameters]]
    for each in function.instructions():
        if each.op == "call" and not (each.callee_name or "llvm.").startswith("llvm."):
            passed += [("call result", each.type), *[("argument", operand.type) for operand in each.operands]]
            passed += [("byval", of["byval"]) for of in each.argument_attributes if "byval" in of]
        constants = [_short(operand) for operand in each.operands if not isinstance(operand, values.Local)]
        first = each.operands[0].type if each.operands and each.op != "load" else each.type
        result = f"to {each.type}" if each.type not in (first, VOID) else ""
        yield " ".join(filter(None, [_operation(each), each.predicate, str(first), *constants, result]))
    for place, type_ in passed:
        for leaf in _leaves(type_):
            yield from (f"{place} {leaf}", f"passed {leaf}")


def _short(value: Value) -> str:
    """A splat as its lane."""
    lanes = values.elements(value) if isinstance(value, values.Aggregate | values.Splat | values.Zero) else [value]
    return lanes[0].spelling() if len(set(lanes)) == 1 else value.spelling()


def _leaves(type_: Type) -> Iterator[str]:
    if isinstance(type_, StructType):
        yield "packed struct" if type_.packed else "struct"
        yield from (leaf for each in type_.fields for leaf in _leaves(each))
    else:
        yield from _leaves(type_.element) if isinstance(type_, ArrayType) else [str(type_)]


def _constant_features(value: Value, holder: str) -> Iterator[str]:
    type_ = value.type
    word = {VectorType: "vector", ArrayType: "array", StructType: "struct"}.get(type(type_), "scalar")
    if isinstance(value, values.Symbol | values.Expression):
        word = "address"
    elif isinstance(value, values.Undef | values.Poison):
        word = "undef"
    elif value == values.zero_of(type_):
        word = "zero"
    yield f"{word} {type_} in {holder}"
    if isinstance(value, values.Aggregate | values.Splat):
        members = list(dict.fromkeys(values.elements(value)))
        if word == "vector" and len(members) == 1:
            yield "splat"
        for member in members[:_MAX_MEMBERS]:
            yield from _constant_features(member, word)
