"""NVPTX as a `Backend`: llc's flags and data layout, and the way into the rest of this folder.

reader.py and syntax.py parse PTX, machine.py runs it with the table in opcodes.py, and abi.py and directives.py
compare it with the IR. declarations.py spells globals as llc does, and assembler.py runs ptxas.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property

from laneproof.execute.refine.comparison import Comparison
from laneproof.ir.layout import DataLayout
from laneproof.ir.module import Function, Global, Module
from laneproof.support.errors import InputError
from laneproof.support.lit_script import Option, read_options
from laneproof.targets.backend import Assembler, Assembly, DeclarationSyntax
from laneproof.targets.initializers import ByteComparison, GlobalData, Image
from laneproof.targets.llc_flags import LlcFlags
from laneproof.targets.nvptx.abi import AgainstPtx
from laneproof.targets.nvptx.assembler import Ptxas, find_ptxas
from laneproof.targets.nvptx.declarations import PtxDeclarations, Style
from laneproof.targets.nvptx.directives import compare_global, is_kernel
from laneproof.targets.nvptx.hardware import NvptxHardware, pointer_bits
from laneproof.targets.nvptx.prototypes import around_body
from laneproof.targets.nvptx.reader import PtxFile
from laneproof.targets.nvptx.spaces import SPACES

# The first PTX version for each target, from that target on. LLVM 19 takes no other by default.
_PTX_VERSIONS = {0: 70, 86: 71, 87: 74, 88: 90, 89: 78, 90: 80, 100: 86, 103: 88, 110: 90, 120: 87, 121: 88}
_PTX_FEATURE = re.compile(r"\+ptx(\d{2,3})")


class Nvptx(NvptxHardware):
    name, language = "NVPTX", "PTX"
    architectures: Sequence[str] = ("nvptx64", "nvptx")
    usual_triple = "nvptx64-nvidia-cuda"
    default_cpu = "sm_80"
    nearby_cpus: Sequence[str] = ("sm_30", "sm_70", "sm_80", "sm_90", "sm_100")
    pointer_spaces: Sequence[int] = (0, SPACES["global"], SPACES["shared"])
    layout_options: Collection[str] = ("nvptx-short-ptr", "target-abi")
    declarations: DeclarationSyntax = PtxDeclarations()

    def with_cpu(self, flags: LlcFlags, cpu: str) -> LlcFlags:
        if not (found := re.fullmatch(r"sm_(\d{2,3})([af]?)", cpu)):
            raise InputError(f"--mcpu takes a target such as sm_90, not {cpu!r}")
        least = _PTX_VERSIONS[max(first for first in _PTX_VERSIONS if first <= int(found[1]))]
        stated = [int(version[1]) for version in map(_PTX_FEATURE.fullmatch, flags.features) if version]
        others = [feature for feature in flags.features if not _PTX_FEATURE.fullmatch(feature)]
        return replace(flags, cpu=cpu, features=(*others, f"+ptx{max(least, *stated, 88 if found[2] == 'f' else 0)}"))

    def calling_convention(self, function: Function) -> str:
        return "ptx_kernel" if is_kernel(function) else ""

    def clang_arguments(self, flags: LlcFlags) -> list[str]:
        return ["-fcuda-short-ptr"] if _has_short_pointers(flags.options) else []

    def layout(self, flags: LlcFlags, llvm: int | None = None) -> DataLayout:
        options = [*flags.options, *read_options(flags.flags)[0]]
        return nvptx_layout(pointer_bits(flags.architecture), _has_short_pointers(options), llvm)

    def layout_may_differ(self, source: str) -> bool:
        return re.search(r"\bi(?!128\b)\d{3}|addrspace\s*\(\s*[67]\s*\)", source) is not None

    def may_refuse(self, variable: Global) -> bool:
        can_be_initialised = variable.definition.address_space in (0, SPACES["global"], SPACES["const"])
        return not can_be_initialised or "@" in variable.text[1:]

    def read(self, text: str, source: str) -> Assembly:
        return PtxAssembly(text, source)

    def around_body(self, function: Function, lines: Mapping[int, str], flags: LlcFlags) -> str:
        return around_body(function, lines, self.layout(flags), flags)

    def assembler(self, path: str | None, cpu: str, version: str) -> Assembler:
        return Ptxas(find_ptxas(path), cpu, version)


def _has_short_pointers(options: Sequence[Option]) -> bool:
    switches = [option.is_on for option in options if option.name == "nvptx-short-ptr"]
    return switches[-1] if switches else Option("target-abi", "shortptr") in options


@cache
def nvptx_layout(bits: int = 64, short_pointers: bool = False, llvm: int | None = None) -> DataLayout:
    spaces = [3, 4, 5] if short_pointers else []
    if not llvm or llvm >= 21:
        spaces += [6, 7] if short_pointers else [6]
    short = "".join(f"-p{space}:32:32" for space in spaces)
    widest = "" if llvm and llvm < 22 else "-i256:256"
    return DataLayout(f"e-p:{bits}:{bits}{short}-i64:64-i128:128{widest}-v16:16-v32:32")


class PtxAssembly:
    comment_mark = "//"
    unstable_numbers = r"(?<=__local_depot)\d+|(?<=\$L__BB)\d+"

    def __init__(self, text: str, source: str) -> None:
        self.file, self._source = PtxFile(text), source
        self.defect = None if self.file.is_ptx else "it has no .version line"
        self.unread: Sequence[int] = self.file.unread

    @cached_property
    def _names(self) -> dict[str, str]:
        return Nvptx.declarations.names(Module(self._source))

    def _symbol(self, name: str) -> str:
        return self._names.get(name, name)

    def line(self, number: int) -> str:
        return " ".join(self.file.lines[number - 1].split())

    def lines_of(self, name: str) -> Sequence[int]:
        return self.file.spans.get(self._symbol(name), ())

    def instruction_lines(self, name: str) -> Sequence[int]:
        return [instruction.line for instruction in self.file.function(self._symbol(name)).body.instructions]

    def checked_lines(self, name: str) -> Sequence[str]:
        symbol = self._symbol(name)
        lines = self.file.lines[self.file.function(symbol).line - 1 : self.lines_of(name)[-1] - 1]
        body = [("  " if line[:1] in ("\t", " ") else "") + " ".join(line.split()) for line in lines[1:]]
        body = [line.rstrip() for line in body if "-- End function" not in line]
        while body and not body[-1]:
            body.pop()
        return [f"{symbol}(", "{", *body]

    def excerpt(self, name: str) -> str:
        return self.file.excerpt(self._symbol(name))

    def implied_flags(self, module: Module) -> LlcFlags:
        flags = LlcFlags(module.triple or ("nvptx" if self.file.address_bits == 32 else "nvptx64"))
        if module.layout.pointer_bits(SPACES["shared"]) < module.layout.pointer_bits():
            return flags.with_options([Option("nvptx-short-ptr")])
        return flags

    def compare_function(self, function: Function, layout: DataLayout, flags: LlcFlags) -> Comparison:
        return AgainstPtx(function, self.file, self._names, layout, flags).comparison

    def compare_global(self, variable: Global, layout: DataLayout, flags: LlcFlags) -> ByteComparison:
        return compare_global(variable, self.file, self._names, layout, flags)

    def corrected(self, name: str, wanted: Image) -> str:
        printed = self.file.variable(self._symbol(name))
        style = Style(printed.type.bits // 8, listed=printed.count is not None, floating=printed.type.kind == "f")
        return style.declaration(printed.name, GlobalData(wanted))
