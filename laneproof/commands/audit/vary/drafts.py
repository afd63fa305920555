"""A function or a global as immutable data, which edits copy and which prints as IR again."""

from __future__ import annotations

import re
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count
from typing import Any, NamedTuple

from laneproof.ir.excerpts import Item, signature_span, tidy
from laneproof.ir.module import Function, Global, Module, Parameter
from laneproof.ir.parser import BINARY
from laneproof.ir.types import (
    VOID,
    FloatType,
    OtherType,
    PointerType,
    Type,
    VectorType,
    scalar_of,
    spell_name,
    spell_string,
)
from laneproof.ir.values import CASTS, Attributes, Instruction, Local, Symbol, Value
from laneproof.support.errors import Unsupported

LABEL = "label"
"""The op of the step that opens a block."""
_ORDERING = re.compile(
    r'(?:syncscope\("[^"]*"\)\s*)?(?:\b(?:unordered|monotonic|acquire|release|acq_rel|seq_cst)\b ?)+'
)
_FLAG_ORDER = (
    *("atomic", "weak", "volatile", "inbounds", "nusw", "nuw", "nsw", "exact", "disjoint", "nneg", "samesign"),
    *("fast", "reassoc", "nnan", "ninf", "nsz", "arcp", "contract", "afn"),
)
_BEFORE_RESULT = re.compile(r"zeroext|signext|inreg|noundef|nonnull|noalias|range|nofpclass|align|\w*cc|ptx_\w+")
_NOT_COPIED = re.compile(r"![\w.]+ !\d+|\bcomdat\b(?:\([^()]*\))?")


class Inapplicable(Exception):
    """The edit would not give valid IR."""


class IrEdit(NamedTuple):
    kind: str
    label: str
    """What it changes, to follow `NAME with`."""
    apply: Callable[[], Any]
    """Gives the new draft, or raises `Inapplicable`. It is lazy, since a seeded search takes one edit of many."""


@dataclass(frozen=True)
class IrStep:
    """An instruction, with the fields of `Instruction`."""

    op: str
    name: str | None = None
    type: Type = VOID
    operands: tuple[Value, ...] = ()
    flags: frozenset[str] = frozenset()
    predicate: str = ""
    element_type: Type | None = None
    align: int | None = None
    indices: tuple[int, ...] = ()
    labels: tuple[str, ...] = ()
    callee: Value | None = None
    attributes: Attributes = field(default_factory=dict)
    argument_attributes: tuple[Attributes, ...] = ()
    metadata: Mapping[str, str] = field(default_factory=dict)
    ordering: str = ""
    """An atomic's scope and orderings, as written."""

    @property
    def value(self) -> Local:
        assert self.name is not None
        return Local(self.type, self.name)

    @property
    def callee_name(self) -> str:
        return self.callee.name if isinstance(self.callee, Symbol) else ""

    @property
    def has_value(self) -> bool:
        return self.name is not None and self.op != LABEL

    def with_operand(self, index: int, value: Value) -> IrStep:
        return replace(self, operands=(*self.operands[:index], value, *self.operands[index + 1 :]))

    def uses(self, name: str | None) -> bool:
        return any(isinstance(each, Local) and each.name == name for each in (*self.operands, self.callee))


@dataclass(frozen=True)
class FunctionDraft:
    module: Module
    """Where its callees, globals, types and attribute groups are."""
    attributes: Attributes
    """Linkage, calling convention, and those of the result."""
    result: Type
    parameters: tuple[Parameter, ...]
    trailer: str
    """The function's own attributes, as written."""
    steps: tuple[IrStep, ...]

    @property
    def is_straight(self) -> bool:
        return all(step.op != LABEL for step in self.steps)

    def splice(self, index: int, *steps: IrStep, removed: int = 1) -> FunctionDraft:
        return replace(self, steps=(*self.steps[:index], *steps, *self.steps[index + removed :]))

    def substitute(self, name: str | None, value: Value) -> FunctionDraft:
        """Puts a value in place of each use of a local."""

        def of(operand: Any) -> Any:
            return value if isinstance(operand, Local) and operand.name == name else operand

        steps = [
            replace(step, operands=tuple(map(of, step.operands)), callee=of(step.callee)) if step.uses(name) else step
            for step in self.steps
        ]
        return replace(self, steps=tuple(steps))

    def fresh_names(self, stem: str = "t") -> Iterator[str]:
        taken = {each.name for each in self.parameters} | {step.name for step in self.steps}
        return (name for number in count() if (name := f"{stem}{number or ''}") not in taken)

    def title(self, index: int) -> str:
        """What an edit calls a step: `%sum`, or `store 2`."""
        step = self.steps[index]
        if step.name is not None:
            return f"%{step.name}"
        alike = [n for n, each in enumerate(self.steps) if each.op == step.op and each.name is None]
        return f"{step.op} {alike.index(index) + 1}" if len(alike) > 1 else f"the {step.op}"

    def renamed(self, names: Mapping[str, str]) -> FunctionDraft:
        def of(value: Any) -> Any:
            return Local(value.type, names.get(value.name, value.name)) if isinstance(value, Local) else value

        steps = [
            replace(
                step,
                name=step.name and names.get(step.name, step.name),
                operands=tuple(map(of, step.operands)),
                callee=of(step.callee),
                labels=tuple(names.get(label, label) for label in step.labels),
            )
            for step in self.steps
        ]
        parameters = [replace(each, name=names.get(each.name, each.name)) for each in self.parameters]
        return replace(self, parameters=tuple(parameters), steps=tuple(steps))

    def text(self, name: str) -> str:
        head, rest, _ = self._printed
        return f"{head} @{spell_name(name)}{rest}"

    @property
    def declarations(self) -> Sequence[str]:
        """Of the callees that the module lacks."""
        return self._printed[2]

    @cached_property
    def _printed(self) -> tuple[str, str, list[str]]:
        declarations: list[str] = []
        lines = [self._line(step, declarations) for step in self.steps]
        parameters = [_passed(each.type, each.attributes, f"%{spell_name(each.name)}") for each in self.parameters]
        rest = (
            _words(f"({', '.join(parameters)})", self.trailer, "{\n") + "".join(f"{line}\n" for line in lines) + "}\n"
        )
        return _words("define", _spelled(self.attributes, self.result), self.result), rest, declarations

    def _line(self, step: IrStep, declarations: list[str]) -> str:
        if step.op == LABEL:
            return f"{spell_name(step.name or '')}:"
        flags = [flag for flag in _FLAG_ORDER if flag in step.flags]
        operands = self._call(step, declarations) if step.op == "call" else _operands(step)
        parts = [_words(step.op, *flags, step.predicate, operands, step.ordering)]
        parts += [f"align {step.align}"] if step.align else []
        if step.op == "alloca" and isinstance(step.type, PointerType) and step.type.address_space:
            parts.append(f"addrspace({step.type.address_space})")
        parts += [f"!{kind} {node}" for kind, node in step.metadata.items()]
        return f"  {'' if step.name is None else f'%{spell_name(step.name)} = '}{', '.join(parts)}"

    def _call(self, step: IrStep, declarations: list[str]) -> str:
        assert step.callee is not None
        pairs = list(zip(step.operands, step.argument_attributes or [{}] * len(step.operands), strict=True))
        before = _spelled({k: v for k, v in step.attributes.items() if _BEFORE_RESULT.fullmatch(k)}, step.type)
        callee, shown = step.callee.spelling(), str(step.type)
        if name := step.callee_name:
            known = self.module.functions[name].signature if name in self.module.functions else None
            types = [each.type for each in known.parameters] if known else []
            if known and known.variadic:
                shown += f" ({', '.join([*map(str, types), '...'])})"
            elif name.startswith("llvm."):
                listed = ", ".join(str(operand.type) for operand in step.operands)
                declarations += [] if known else [f"declare {step.type} {callee}({listed})"]
            elif known and (known.result, types) != (step.type, [operand.type for operand in step.operands]):
                listed = ", ".join(_passed(operand.type, attributes) for operand, attributes in pairs)
                callee = f"@{spell_name(f'{name}_{digest(before + shown + listed)}')}"
                declarations.append(_words("declare", before, shown, f"{callee}({listed})"))
        arguments = ", ".join(_passed(operand.type, attributes, operand.spelling()) for operand, attributes in pairs)
        return _words(before, shown, f"{callee}({arguments})")


@dataclass(frozen=True)
class GlobalDraft:
    keywords: str
    """All between the `=` and the type."""
    value: Value
    align: int | None
    declarations: Sequence[str] = ()

    def text(self, name: str) -> str:
        return f"@{spell_name(name)} = {self.keywords} {self.value}{f', align {self.align}' if self.align else ''}\n"


Draft = FunctionDraft | GlobalDraft


def draft_of(item: Item, convention: str = "") -> Draft:
    """`convention` is a calling convention that the module states elsewhere. What cannot be copied is `Unsupported`."""
    if isinstance(item, Global):
        definition = item.definition
        assert definition.initializer is not None
        kept = {name: value for name, value in definition.attributes.items() if name not in ("align", "comdat")}
        kept.pop("section", None)
        ranked = dict(sorted(kept.items(), key=lambda pair: pair[0] in ("addrspace", "externally_initialized")))
        return GlobalDraft(_words(_spelled(ranked, VOID), definition.kind), definition.initializer, definition.align)
    signature = item.signature
    if signature.variadic:
        raise Unsupported("it takes a variable number of arguments")
    steps = []
    for block in item.blocks.values():
        steps += [IrStep(LABEL, block.name)] if len(item.blocks) > 1 else []
        steps += [_step(instruction, item) for instruction in block.instructions]
    header = tidy(item.text[signature_span(item)[1] :]).partition("{")[0]
    attributes = dict(signature.attributes)
    if convention and convention not in attributes and "cc" not in attributes:
        attributes[convention] = ""
    trailer = " ".join(_NOT_COPIED.sub("", header).split())
    draft = FunctionDraft(item.module, attributes, signature.result, (*signature.parameters,), trailer, (*steps,))
    # Numbered values must stay in order, which no edit should have to see to.
    numbered = [name for name in [*(p.name for p in draft.parameters), *(s.name for s in steps)] if name]
    taken = set(numbered)
    return draft.renamed({n: f"v{n}" if f"v{n}" not in taken else f"v.{n}" for n in numbered if n.isdecimal()})


def digest(text: str) -> str:
    return f"{zlib.crc32(text.encode(errors='surrogateescape')):08x}"


def mangled(type_: Type) -> str:
    """As in the name of an overloaded intrinsic."""
    if isinstance(type_, VectorType):
        return f"v{type_.count}{mangled(type_.element)}"
    if isinstance(type_, FloatType):
        return "bf16" if type_.name == "bfloat" else f"f{type_.bits}"
    return f"p{type_.address_space}" if isinstance(type_, PointerType) else str(type_)


def intrinsic(name: str, result: Local, *operands: Value) -> IrStep:
    """A call of one that is overloaded on its result."""
    callee = Symbol(PointerType(), f"{name}.{mangled(result.type)}")
    return IrStep("call", result.name, result.type, operands, callee=callee)


def _step(instruction: Instruction, function: Function) -> IrStep:
    if instruction.op in ("unreadable", "invoke") or "bundles" in instruction.attributes:
        raise Unsupported(f"its instruction at line {instruction.line} cannot be edited")
    if any(isinstance(each.type, OtherType) and "%" in each.spelling() for each in instruction.operands):
        raise Unsupported(f"the metadata operand at line {instruction.line} cannot be edited")
    is_atomic = instruction.op in ("atomicrmw", "cmpxchg", "fence") or "atomic" in instruction.flags
    orderings = _ORDERING.findall(function.module.text[slice(*instruction.span)]) if is_atomic else []
    return IrStep(
        instruction.op,
        instruction.name,
        instruction.type,
        tuple(instruction.operands),
        instruction.flags & frozenset(_FLAG_ORDER),
        instruction.predicate,
        instruction.element_type,
        instruction.align,
        tuple(instruction.indices),
        tuple(instruction.labels),
        instruction.callee,
        instruction.attributes,
        tuple(instruction.argument_attributes),
        {kind: node for kind, node in instruction.metadata.items() if kind not in ("dbg", "llvm.loop")},
        orderings[-1].strip() if orderings else "",
    )


def _operands(step: IrStep) -> str:
    listed, labels = [str(operand) for operand in step.operands], [f"%{spell_name(each)}" for each in step.labels]
    match step.op:
        case op if op in BINARY or op in ("icmp", "fcmp"):
            return f"{listed[0]}, {step.operands[1].spelling()}"
        case op if op in CASTS:
            return f"{listed[0]} to {step.type}"
        case "ret":
            return listed[0] if listed else "void"
        case "phi":
            incoming = zip(step.operands, labels, strict=True)
            return f"{step.type} {', '.join(f'[ {value.spelling()}, {label} ]' for value, label in incoming)}"
        case "switch":
            first, *cases = (f"{value}, label {label}" for value, label in zip(listed, labels, strict=True))
            return f"{first} [ {' '.join(cases)} ]"
    leading = step.type if step.op == "load" else step.element_type
    parts = [*([str(leading)] if leading else []), *listed, *map(str, step.indices), *[f"label {x}" for x in labels]]
    return ", ".join(parts)


def _passed(type_: Type, attributes: Attributes, value: str = "") -> str:
    return _words(type_, _spelled(attributes, type_), value)


def _spelled(attributes: Attributes, type_: Type) -> str:
    """A calling convention stands after the linkage and before the result's attributes, so the order is kept."""
    words = []
    for name, value in sorted(attributes.items(), key=lambda pair: pair[0] in ("zeroext", "signext", "noundef")):
        if not re.fullmatch(r"[a-z_]\w*", name):
            quoted = [spell_string(str(each).encode()) for each in (name, value) if each != ""]
            words.append("=".join(quoted))
        elif name == "range":
            words.append(f"range({scalar_of(type_)} {value[0]}, {value[1]})")
        elif name in ("align", "cc"):
            words.append(f"{name} {value}")
        else:
            words.append(name if value == "" else f"{name}({value})")
    return " ".join(words)


def _words(*parts: object) -> str:
    return " ".join(filter(None, map(str, parts)))
