"""The grammar of a function's body."""

import re
from dataclasses import dataclass, field
from functools import reduce
from typing import NamedTuple

from laneproof.ir import types
from laneproof.ir.parser import OPERATORS, IrText, Parser
from laneproof.ir.tokens import NAME, Unreadable, plain_name
from laneproof.ir.values import Attributes, Instruction, Value

TERMINATORS = frozenset({"ret", "br", "switch", "unreachable", "invoke"})
_ORDERINGS = frozenset({"syncscope", "unordered", "monotonic", "acquire", "release", "acq_rel", "seq_cst"})
_TAIL = frozenset({"tail", "musttail", "notail"})
_DECLARE = re.compile(rf"declare\((?:metadata )?ptr %({NAME}), (?:metadata )?(!\d+),.*(!\d+)")
_DEBUG_LOCATION = re.compile(r"!dbg (!\d+)")


class Declaration(NamedTuple):
    """A local's name, and the metadata of the source variable at that address and of its place."""

    address: str
    variable: str
    place: str


@dataclass
class Block:
    name: str
    instructions: list[Instruction] = field(default_factory=list)
    """Never empty. The last is a terminator, or is unreadable."""
    declarations: dict[int, list[Declaration]] = field(default_factory=dict)
    """The source variables that are declared before an instruction, by its index."""


class BodyParser(Parser):
    """Reads the text between a function's braces. `unnamed` is the number that the first unnamed value takes."""

    def __init__(self, source: IrText, start: int, end: int, unnamed: int) -> None:
        super().__init__(source, start, end)
        self.blocks: dict[str, Block] = {}
        self.variables: list[str] = []
        self._unnamed = unnamed
        self._line, self._counted = source.location(start).line, start

    def read(self) -> None:
        while self.next:
            block = Block(self._name(self.take()[:-1] if self.next.endswith(":") else None))
            if self.blocks.setdefault(block.name, block) is not block:
                raise Unreadable(f"two blocks are named {block.name}")
            self._read_block(block)
        if not self.blocks:
            raise Unreadable("it has no blocks")
        for block in self.blocks.values():
            for label in (label for instruction in block.instructions for label in instruction.labels):
                if label not in self.blocks:
                    raise Unreadable(f"no block is named {label}")

    def _read_block(self, block: Block) -> None:
        instructions = block.instructions
        while self.next and not self.next.endswith(":"):
            if self.next.startswith("#dbg_"):
                self._note_variable(block, self.take() + self.skip_group())
                continue
            instruction = self._instruction()
            if (instruction.callee_name or "").startswith("llvm.dbg."):
                self._note_variable(block, self.text[slice(*instruction.span)])
                continue
            instructions.append(instruction)
            if instruction.op in TERMINATORS:
                return
        if not instructions or instructions[-1].op != "unreadable":
            raise Unreadable("a block has no terminator")

    def _note_variable(self, block: Block, record: str) -> None:
        if declared := _DECLARE.search(record):
            block.declarations.setdefault(len(block.instructions), []).append(
                Declaration(plain_name(declared[1]), declared[2], declared[3])
            )
        self.variables += re.findall(r", (?:metadata )?(!\d+)", record)[:1]

    def _name(self, written: str | None) -> str:
        name = str(self._unnamed) if written is None else plain_name(written)
        if name.isdecimal() and len(name) < 20:
            self._unnamed = int(name) + 1
        return name

    def _instruction(self) -> Instruction:
        start, position, written = self.start, self.position, None
        if self.next[0] == "%" and self.peek(1) == "=":
            written = self.take()[1:]
            self.take()
        try:
            instruction = self._operation()
        except ValueError as error:
            self.seek(position)
            instruction = self._unreadable(str(error))
        if written is not None or instruction.type is not types.VOID:
            instruction.name = self._name(written)
        self._line += self.text.count("\n", self._counted, start)
        instruction.line, instruction.span, self._counted = self._line, (start, self.end), start
        return instruction

    def _unreadable(self, problem: str) -> Instruction:
        start, self.depth = self.start, 0
        self.skip_group()
        while self.on_same_line:
            self.skip_group()
        instruction = Instruction("unreadable")
        instruction.problem = problem
        if found := _DEBUG_LOCATION.search(self.text, start, self.end):
            instruction.metadata = {"dbg": found[1]}
        return instruction

    def _operation(self) -> Instruction:
        tail = {self.take()} if self.next in _TAIL else ()
        into = Instruction(self.take())
        if into.op in OPERATORS:
            self.operator(into)
        elif into.op in _READERS:
            if flags := self.flags().union(tail):
                into.flags = flags
            _READERS[into.op](self, into)
        else:
            raise Unreadable(f"the instruction {into.op[:40]} is not known")
        while self.accept(","):
            if self.accept("align"):
                into.align = self.number()
            elif self.next == "addrspace":
                into.type = types.PointerType(self.address_space())
            elif self.next[:1] == "!":
                into.metadata = {**into.metadata, self.take()[1:]: self.metadata_text()}
            else:
                raise self.unexpected("an alignment or metadata")
        if self.on_same_line and not self._at_instruction():
            raise self.unexpected("the end of the instruction")
        return into

    def _at_instruction(self) -> bool:
        word = self.next
        return word in OPERATORS or word in _READERS or word in _TAIL or word[-1] == ":" or self.peek(1) == "="

    def _label(self) -> str:
        self.accept("label")
        if self.next[:1] != "%":
            raise self.unexpected("a label")
        return plain_name(self.take()[1:])

    def _ret(self, into: Instruction) -> None:
        into.operands = [] if self.accept("void") else [self.typed_value()]

    def _br(self, into: Instruction) -> None:
        if self.next == "label":
            into.labels = [self._label()]
            return
        self.expect("i1")
        into.operands, labels = [self.value(types.I1)], []
        for _ in range(2):
            self.expect(",")
            labels.append(self._label())
        into.labels = labels

    def _switch(self, into: Instruction) -> None:
        into.operands, into.labels = operands, labels = list[Value](), list[str]()
        while not (operands and self.accept("]")):
            operands.append(self.typed_value())
            self.expect(",")
            labels.append(self._label())
            if len(operands) == 1:
                self.expect("[")

    def _phi(self, into: Instruction) -> None:
        into.type = self.type()
        into.operands, into.labels = operands, labels = list[Value](), list[str]()
        while not operands or self.more_operands():
            self.expect("[")
            operands.append(self.value(into.type))
            self.expect(",")
            labels.append(self._label())
            self.expect("]")

    def _alloca(self, into: Instruction) -> None:
        into.type, into.element_type = types.PTR, self.type()
        into.operands = [self.typed_value()] if self.more_operands() else []

    def _access(self, into: Instruction) -> None:
        if into.op == "load":
            into.type = self.type()
            self.expect(",")
        elif into.op == "atomicrmw":
            into.predicate = self.take()
        into.operands = operands = [] if into.op == "fence" else [self.typed_value()]
        for _ in range({"store": 1, "atomicrmw": 1, "cmpxchg": 2}.get(into.op, 0)):
            self.expect(",")
            operands.append(self.typed_value())
        if into.op in ("atomicrmw", "cmpxchg"):
            old = operands[1].type
            into.type = old if into.op == "atomicrmw" else types.StructType((old, types.I1))
        while self.next in _ORDERINGS:
            into.last_ordering = self.take()
            into.flags |= {into.last_ordering}
            if self.next == "(":
                into.scope = plain_name(self.skip_group()[1:-1].strip())

    def _member(self, into: Instruction) -> None:
        into.operands = operands = [self.typed_value()]
        if into.op == "insertvalue":
            self.expect(",")
            operands.append(self.typed_value())
        into.indices = indices = list[int]()
        while self.more_operands():
            indices.append(self.number())
        member = reduce(types.member_type, indices, operands[0].type)
        if not indices or any(operand.type != member for operand in operands[1:]):
            raise Unreadable(f"the indices of {into.op} do not suit its operands")
        into.type = member if into.op == "extractvalue" else operands[0].type

    def _call(self, into: Instruction) -> None:
        into.attributes = attributes = self.attributes()
        into.type = self.type()
        if self.next == "(":
            self.skip_group()  # the whole function type, which the arguments repeat
        into.callee = self.value(types.PTR)
        self.expect("(")
        arguments = self.listed(self._argument, ")")
        into.operands, into.argument_attributes = [value for value, _ in arguments], [of for _, of in arguments]
        while self.on_same_line and self.at_attribute() and self.next not in _READERS and self.next not in _TAIL:
            attributes |= self.attribute()
        if self.next == "[":
            attributes["bundles"] = self.skip_group()
        if into.op == "invoke":
            self.expect("to")
            normal = self._label()
            self.expect("unwind")
            into.labels = [normal, self._label()]

    def _argument(self) -> tuple[Value, Attributes]:
        type_, attributes = self.type(), self.attributes()
        return self.value(type_), attributes


_READERS = {
    "ret": BodyParser._ret,
    "br": BodyParser._br,
    "switch": BodyParser._switch,
    "unreachable": lambda parser, into: None,
    "phi": BodyParser._phi,
    "alloca": BodyParser._alloca,
    **dict.fromkeys(("load", "store", "atomicrmw", "cmpxchg", "fence"), BodyParser._access),
    **dict.fromkeys(("extractvalue", "insertvalue"), BodyParser._member),
    **dict.fromkeys(("call", "invoke"), BodyParser._call),
}
