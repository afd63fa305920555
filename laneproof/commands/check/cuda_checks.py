"""The programs in which a CUDA file's `check_` functions run."""

import re
from typing import NamedTuple

from laneproof.cxx.clang import driver
from laneproof.cxx.clang.program import CHECK_PREFIX, Program
from laneproof.cxx.extract.build import build
from laneproof.cxx.extract.extraction import Extraction, ExtractionRequest
from laneproof.cxx.syntax.source import SourceFile
from laneproof.ir.module import Function
from laneproof.support.errors import InputError
from laneproof.support.results import Narrowing


class HostSide(NamedTuple):
    program: Program
    narrowings: list[Narrowing]


class _Checks:
    """A `Wrapper` with nothing around the code."""

    def __init__(self, source: SourceFile) -> None:
        checks = tuple(each for each in source.functions if each.name.startswith(CHECK_PREFIX) and not each.is_kernel)
        self.request = ExtractionRequest(source, frozenset(check.name for check in checks), checks)

    def before(self, extraction: Extraction) -> str:
        return ""

    def after(self, extraction: Extraction) -> str:
        return ""


def host_side(text: str, file: str, options: driver.Options) -> HostSide:
    """If the file does not compile, only what its checks need is kept."""
    try:
        program = Program(text, file, options)
        program.device  # noqa: B018
        return HostSide(program, [])
    except driver.CompileError as error:
        if not (checks := _Checks(SourceFile(file, text))).request.essential:
            raise
        try:
            built = build(checks, options)
            built.program.device  # noqa: B018
        except InputError:
            raise error from None
        return HostSide(built.program, built.narrowings)


def device_side(host: Program) -> tuple[Program, list[Function]]:
    """With the checks that run there: those declared for it, and those whose code may have an arm for it."""
    device, portable = host.device, [check for check in host.checks() if not _uses_runtime(host, check)]
    if portable and any(unit.mentions("CUDA_ARCH|NV_IF_") for unit in host.options.units):
        names = "|".join(re.escape(host.name_of(check)) for check in portable)
        text = re.sub(rf"\bvoid(?=\s+({names})\s*\()", "__host__ __device__ void", host.text)
        try:
            device = Program(text, host.file, device.options)
        except driver.CompileError as error:
            if not any(each.is_on_wrong_side for each in error.errors):  # else a check calls what only the host has
                raise
    called = set[str]().union(
        *[device.symbols_in(each.text) - {name} for name, each in device.module.functions.items()]
    )
    kernels = re.findall(r'ptx_kernel [^@\n]*@(\w+)|@(\w+), !"kernel"', device.module.text)
    unfit = called.union(*kernels)
    return device, [check for check in device.checks() if check.name not in unfit]


def _uses_runtime(host: Program, check: Function) -> bool:
    return any(name.startswith(("cuda", "__cuda")) for name in host.mentioned_from(check))
