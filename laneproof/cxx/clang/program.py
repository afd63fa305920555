"""A C or C++ text as the executor runs it, and the checks in it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache, cached_property
from typing import NamedTuple

from laneproof.cxx.clang import driver, float_rules, folding, instrumentation, toolkit
from laneproof.cxx.clang.compilation import Compilation
from laneproof.cxx.clang.diagnostics import Diagnostic
from laneproof.cxx.clang.linker import Linker
from laneproof.cxx.clang.source import AstNode, Spot, without_literals
from laneproof.execute.memory.declared import read_tag
from laneproof.execute.source.program import Executable, Extent, FloatRules
from laneproof.execute.source.statics import base_of
from laneproof.ir import values as ir
from laneproof.ir.module import Function, Module, Node
from laneproof.ir.values import Instruction
from laneproof.support.errors import InputError
from laneproof.support.files import read_text
from laneproof.support.results import Location

CHECK_PREFIX = "check_"
_STUB, _STUB_PLACE = "__device_stub__", Location(str(toolkit.PRELUDE), 1)
"""Clang writes a kernel's stub, and gives it the kernel's line. It counts as the library's, so a launch has its own."""
_RUNTIME = driver.INCLUDE / "runtime.cpp"


class MemberFunction(NamedTuple):
    result: str
    """Its type, as clang spells it."""
    parameters: str
    is_const: bool
    is_virtual: bool
    has_body: bool


class Program(Executable):
    def __init__(self, text: str, file: str, options: driver.Options, linker: Linker | None = None) -> None:
        """`linker` is that of the program that calls into this one."""
        self.linker: Linker = linker or Linker(
            self, options, lambda code, path, built: Program(code, path, built, self.linker)
        )
        compiled = Compilation(text, file, options)
        module = compiled.info.module
        if module.layout.big_endian or module.layout.pointer_bits() != 64:
            raise InputError(f"only 64-bit little-endian targets are modelled, and {module.triple} is not one")
        super().__init__(module, file, ClangFacts(compiled, self.linker), options.unroll)
        self.compiled, self.text, self.options = compiled, compiled.text, options
        self.is_device = options.is_device
        if options.architecture:
            self._add_cuda()

    def _add_cuda(self) -> None:
        from laneproof.cxx.cuda import device, runtime  # slow to import

        if self.is_device:
            self.model_of = device.DeviceModels(toolkit.number_of(self.options.architecture))
            return
        self.model_of = runtime.CudaRuntime(lambda: self.device)
        if self.uses_device:
            runtime.share_variables(self, self.device)

    @cached_property
    def uses_device(self) -> bool:
        """Whether it is the host's side of CUDA, and has a kernel or a device variable."""
        is_host = self.options.architecture and not self.is_device
        return bool(is_host and re.search(r"\ndefine [^\n]*__device_stub__|\n@[^\n]* undef,", self.module.text))

    @cached_property
    def device(self) -> Program:
        """The other side of the same text."""
        return Program(self.text, self.file, self.options.with_flags(driver.ON_DEVICE))

    def place_of(self, function: Function) -> Location:
        return _STUB_PLACE if _STUB in function.name else super().place_of(function)

    def locate(self, instruction: Instruction | None, function: Function) -> Location:
        return _STUB_PLACE if _STUB in function.name else super().locate(instruction, function)

    def methods_named(self, name: str) -> list[MemberFunction]:
        """In any class. Debug information lacks those that have no body, so this asks for clang's syntax tree."""
        found = []
        for node in self.compiled.declarations(f"::{name}"):
            if node.get("kind") == "CXXMethodDecl" and node.get("name") == name:
                spelt, parts = node["type"]["qualType"], {part.get("kind") for part in node.get("inner", [])}
                is_const, is_virtual = (
                    " const" in spelt.rpartition(")")[2],
                    "virtual" in node or "OverrideAttr" in parts,
                )
                result, _, parameters = spelt.rpartition(")")[0].partition("(")
                found.append(MemberFunction(result.strip(), parameters, is_const, is_virtual, "CompoundStmt" in parts))
        return found

    def enumerators_of(self, type_: str) -> dict[int, str]:
        """Those of the one enumeration with this last name, if the debug information has it."""
        name = re.escape(type_.rpartition("::")[2])
        lists = re.findall(rf'DW_TAG_enumeration_type, name: "{name}".*elements: (!\d+)', self.module.text)
        nodes = map(self.module.node, self.module.node(lists[0]).items[::-1]) if len(lists) == 1 else ()
        return dict(sorted({int(node.fields["value"]): node.string("name") for node in nodes}.items()))

    def checks(self) -> list[Function]:
        """Each `void check_NAME(...)`, in source order. In a class, it must be static and called by nothing."""
        found = [f for f in self.named_like(CHECK_PREFIX) if self._is_check(f)]
        return sorted(found, key=lambda function: self.place_of(function).line)

    def label_of(self, check: Function) -> str:
        """Overloads after the first are numbered."""
        name = self.qualified_name(check)
        namesakes = [f for f in self.named_like(self.name_of(check)) if self.qualified_name(f) == name]
        namesakes = sorted(filter(self._is_check, namesakes), key=lambda function: self.place_of(function).line)
        return f"{name}#{namesakes.index(check) + 1}" if check in namesakes[1:] else name

    def _is_check(self, function: Function) -> bool:
        node, module = self.describe(function), self.module
        types = module.node(module.node(node.fields.get("type", "")).fields.get("types", "")).items
        if types[:1] != ["null"] or _STUB in function.name or not self.name_of(function).startswith(CHECK_PREFIX):
            return False
        if module.node(node.fields.get("scope", "")).kind != "DICompositeType":
            return not driver.is_library(self.file_of(node))
        has_this = any("ObjectPointer" in module.node(type_).fields.get("flags", "") for type_ in types[1:2])
        is_called = any(function.name in f.text for f in module.functions.values() if f is not function)
        return not (has_this or is_called) and self.file_of(node) == self.file


@cache
def _runtime(compiler: str | None) -> Program:
    options = driver.Options(compiler, ("-fno-builtin", "-fno-strict-aliasing"))
    return Program(read_text(_RUNTIME), str(_RUNTIME), options)


class _Libdevice(Executable):
    """NVIDIA's bodies of the `__nv_` functions. They have no debug information, so all is put down to this file."""

    def __init__(self, user: Compilation, source: ClangFacts) -> None:
        from laneproof.cxx.cuda.device import DeviceModels

        file = str(toolkit.PRELUDE)
        super().__init__(
            Module(toolkit.libdevice(driver.compiler(user.options.clang)), file), file, source, user.options.unroll
        )
        self.is_device, self.model_of = True, DeviceModels(toolkit.number_of(user.options.architecture))


class ClangFacts:
    """`SourceFacts`, from clang's warnings, its syntax tree and the places in its debug information."""

    is_library = staticmethod(driver.is_library)
    is_written_in_source = staticmethod(instrumentation.is_written_in_source)
    why_hidden = staticmethod(folding.refusal)

    def __init__(self, compiled: Compilation, linker: Linker) -> None:
        self.definition = linker.definition
        self._compiled, self._info, self._source = compiled, compiled.info, compiled.source
        self.strict_aliasing = compiled.options.strict_aliasing
        self.vectors_wrap = driver.BY_CLANG in compiled.options.flags or compiled.options.wraps
        self._warnings = {each.place: each for each in compiled.warnings if each.flag in driver.FAULTS}
        self._with_parts = set() if compiled.options.is_device else folding.with_parts(self._info)
        self._mutable: dict[str, bool | None] = {}
        self._definitions: dict[str, list[AstNode]] = {}

    def runtime(self) -> Executable:
        return self._libdevice if self._compiled.options.is_device else _runtime(self._compiled.options.clang)

    @cached_property
    def _libdevice(self) -> Executable:
        return _Libdevice(self._compiled, self)

    @cached_property
    def float_rules(self) -> FloatRules:
        texts = [self._compiled.text, *map(self._source.text, self._compiled.headers)]
        return float_rules.rules_of(self._compiled.options, self._info.module, texts)

    def hides_parts(self, symbol: str) -> bool:
        return symbol in self._with_parts

    def hidden_part_in(self, function: Function, user: Instruction) -> str | None:
        """An address past a global's start may be the end of an array, so not even an access through it is safe."""
        for position, operand in enumerate(user.operands if self._with_parts else ()):
            if isinstance(operand, ir.Expression) and (symbol := base_of(operand)) in self._with_parts:
                if folding.is_unbounded(function, user, position):
                    return symbol
                if folding.is_used_at_once(user, position) and self._may_leave_a_part(function, user, symbol):
                    return symbol
        return None

    def _may_leave_a_part(self, function: Function, user: Instruction, symbol: str) -> bool:
        node = self._info.describe(function)
        if "Artificial" in node.fields.get("flags", "") or not node.kind or self._is_member_access(user, symbol):
            return False
        scope = node
        while (scope := self._info.module.node(scope.fields.get("scope", ""))).kind:
            if scope.kind == "DISubprogram":  # a lambda has no name to ask for
                node = scope
        name, variable = node.string("name").partition("<")[0], self._info.variable(symbol).string("name")
        if name not in self._definitions:
            found = self._compiled.declarations(CHECK_PREFIX if name.startswith(CHECK_PREFIX) else name)  # one run
            self._definitions[name] = [tree for tree in found if tree.get("name", "").partition("<")[0] == name]
        trees, is_reference = self._definitions[name], user.op not in ("load", "store")
        return not trees or any(folding.may_leave_a_part(tree, variable, is_reference) for tree in trees)

    def _is_member_access(self, user: Instruction, symbol: str) -> bool:
        """Whether its TBAA tag shows a path of members from the global's own class, which saves a run of clang."""
        types = self._info.types
        tag = read_tag(self._info.module, user.metadata["tbaa"]) if "tbaa" in user.metadata else ()
        record = types.node(types.element(types.bare(self._info.variable(symbol).fields["type"])))
        return len(tag) > 1 and tag[0][0] == record.string("identifier")

    def is_mutable(self, member: Node) -> bool | None:
        """Debug information does not say. Classes that share a name must agree."""
        owner = self._info.module.node(member.fields["scope"]).string("name").partition("<")[0]
        name = member.string("name")
        if (qualified := f"{owner or ')'}::{name}") not in self._mutable:  # clang spells a missing name in brackets
            found = self._compiled.declarations(qualified)
            fields = [node for node in found if node.get("kind") == "FieldDecl" and node.get("name") == name]
            answers = {field.get("mutable", False) for field in fields}
            self._mutable[qualified] = answers.pop() if len(answers) == 1 else None
        return self._mutable[qualified]

    @cached_property
    def casts_const_away(self) -> bool:
        if any(warning.flag == driver.CONST_CAST for warning in self._compiled.warnings):
            return True
        texts = [self._compiled.text, *map(self._source.text, self._compiled.headers)]
        return any(re.search(r"\bconst_cast\b", without_literals(text)) for text in texts if "const_cast" in text)

    def fault_at(self, function: Function, instruction: Instruction) -> str | None:
        """Unsequenced changes, and faults in a constant that clang folds, leave only a warning."""
        if not self._warnings or "dbg" not in instruction.metadata:
            return None
        place = self._info.locate(instruction, function)
        if (warning := self._warnings.get((place.file, place.line))) is None:
            return None
        if warning.flag == "-Wunsequenced":
            return warning.message if instruction.op == "store" else None
        is_folded = warning.column not in self._columns_with_code[warning]
        return warning.message if is_folded and instruction.op != "br" else None

    def unplaced_faults(self) -> Iterator[tuple[Location, str]]:
        for warning, columns in self._columns_with_code.items():
            if not columns:
                yield Location(warning.file, warning.line), warning.message

    @cached_property
    def _columns_with_code(self) -> dict[Diagnostic, set[int]]:
        def columns(warning: Diagnostic) -> set[int]:
            found = re.findall(
                rf"DILocation\(line: {warning.line}, column: (\d+), scope: (!\d+)", self._info.module.text
            )
            return {
                int(column)
                for column, scope in found
                if self._info.file_of(self._info.module.node(scope)) == warning.file
            }

        return {warning: columns(warning) for warning in self._warnings.values()}

    def initialiser_extent(self, function: Function, declaration: str) -> Extent:
        return self._up_to(function, self._source.end_of_statement(self._spot(function, declaration), or_bracket=True))

    def statement_extent(self, function: Function, call: Instruction) -> Extent:
        start = self._spot(function, call.metadata["dbg"])
        return self._up_to(function, self._source.end_of_statement(start, or_bracket=False))

    def _up_to(self, function: Function, end: Spot) -> Extent:
        """Code from past the function's end is a default member initialiser, which may run anywhere."""
        last = self._end_of(function)
        if last.text != end.text:
            last = end
        return lambda later: not end < self._spot(function, later.metadata.get("dbg", "")) <= last

    def _end_of(self, function: Function) -> Spot:
        """Where the function's text ends, or a place before that."""
        ends = (block.instructions[-1] for block in function.blocks.values())
        returns = [end for end in ends if end.op == "ret" and "dbg" in end.metadata]
        if not returns:
            return Spot("", 0)
        spot = self._spot(function, returns[-1].metadata["dbg"])
        is_statement = self._source.line(spot).startswith("return")
        return self._source.end_of_statement(spot, or_bracket=False) if is_statement else spot

    def _spot(self, function: Function, location: str) -> Spot:
        column = self._info.module.node(location).fields.get("column", 1)
        return self._source.find(self._info.place_at(location, function), int(column))
