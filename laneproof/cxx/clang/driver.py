"""Finds the user's clang and runs it."""

from __future__ import annotations

import os
import re
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from laneproof.cxx.clang import allowed_flags, diagnostics, toolchain, toolkit
from laneproof.cxx.clang.diagnostics import Diagnostic
from laneproof.cxx.syntax.lexical import quoted_file
from laneproof.support.errors import InputError, Unsupported
from laneproof.support.files import read_text, write_text
from laneproof.support.tools import Run, find_tool, run_tool

INCLUDE = Path(__file__).parent / "include"
_CHECKS = "signed-integer-overflow,shift,integer-divide-by-zero,array-bounds,bool,enum,return,unreachable,builtin"
_CHECKS += ",vla-bound"
TRAPS = (f"-fsanitize={_CHECKS}", f"-fsanitize-trap={_CHECKS}")
_LIBRARY_CHECKS = (
    "-D_GLIBCXX_ASSERTIONS",
    "-D_LIBCPP_HARDENING_MODE=_LIBCPP_HARDENING_MODE_EXTENSIVE",
    "-D_LIBCPP_ASSERTION_SEMANTIC_DEFAULT=_LIBCPP_ASSERTION_SEMANTIC_ENFORCE",  # Zig's default ignores them
)
LANGUAGE = ("-O0", "-fno-exceptions", *_LIBRARY_CHECKS)
WATCH_VECTORS = ("-D_GLIBCXX_SANITIZE_STD_ALLOCATOR=1", "-D_GLIBCXX_SANITIZE_VECTOR=1")
FAULTS = (
    *("-Wunsequenced", "-Winteger-overflow"),
    *("-Wshift-count-overflow", "-Wshift-count-negative", "-Wshift-overflow"),
)
"""The warnings of undefined behaviour that leaves no trace in the IR."""
CONST_CAST = "-Wcast-qual"
UNUSED_FUNCTIONS = ("-Wunused-function", "-Wunneeded-internal-declaration")
# No LLVM pass may run: even sroa erases uninitialised reads and stores out of bounds.
_TO_IR = (
    *("-S", "-emit-llvm", "-g", "-fdebug-compilation-dir=.", "-fno-discard-value-names", "-fno-stack-protector"),
    *("-fno-threadsafe-statics", "-fsized-deallocation", "-fno-caret-diagnostics", *WATCH_VECTORS),
    *("-Wno-everything", *FAULTS, CONST_CAST, *UNUSED_FUNCTIONS),
    *("-Xclang", "-fsanitize-address-use-after-scope", "-Xclang", "-disable-llvm-passes"),
    *("-Xclang", "-debug-info-kind=limited"),
)
_STANDARD_HEADER = re.compile(r"\w+|std\w+\.h|string\.h|math\.h")
_CLANG_14 = re.compile(r'producer: "[^"]*clang version 14\.')
_FLOAT_TYPE = re.compile(r" (half|bfloat|float|double)[ >,]")
_SECONDS = 300
_system_folders = {os.path.realpath(INCLUDE)}
"""Those of each toolchain that has been asked for."""

# These are macros so that they are saved with a counterexample's other flags.
C_IN_HARNESS = "-DLANEPROOF_C_IN_HARNESS"
WITH_NDEBUG = "-DLANEPROOF_WITH_NDEBUG"
WITH_DEBUG = "-DLANEPROOF_WITH_DEBUG"
WITHOUT_ASSERTIONS = "-DLANEPROOF_WITHOUT_ASSERTIONS"
NOT_CLANG = "-DLANEPROOF_NOT_CLANG"
BY_CLANG = "-DLANEPROOF_BY_CLANG"
"""With no compilation database there is neither."""
NO_FMAD = "-DLANEPROOF_NO_FMAD"
INEXACT_FLOATS = "-DLANEPROOF_INEXACT_FLOATS"
CUDA = "-DLANEPROOF_CUDA="
"""The device's architecture follows."""
ON_DEVICE = "-DLANEPROOF_ON_DEVICE"


class CompileError(InputError):
    def __init__(self, message: str, stderr: str) -> None:
        super().__init__(message)
        self.stderr = stderr
        """With what the linker says."""
        self.errors = diagnostics.errors_in(stderr)

    def __reduce__(self) -> tuple[type, tuple[str, str]]:
        return CompileError, (str(self), self.stderr)


class Language(StrEnum):
    C = "c"
    CPP = "c++"


class Unit(NamedTuple):
    """A text that clang was given."""

    text: str
    file: str
    flags: tuple[str, ...]
    headers: tuple[str, ...] = ()
    """Those that it read, less the system's."""
    compiles: bool = False
    has_floats: bool = False

    @cache  # noqa: B019
    def mentions(self, pattern: str) -> bool:
        headers = (Path(name).read_text("latin-1") for name in self.headers if os.path.isfile(name))
        texts = (self.text, *self.flags, *headers)
        return any(re.search(pattern, re.sub(r"\\\r?\n", "", text)) for text in texts)


class OtherFile(NamedTuple):
    path: str
    options: Options
    refusal: str
    """Why it cannot be compiled as the build does."""
    chosen_entry: str
    """If the build compiles it in several ways: the one that `options` has."""


class OtherFiles(Protocol):
    """The rest of the build."""

    origin: dict[str, Any]
    """What finds them again, for a saved counterexample."""

    def lists(self, ending: str) -> bool: ...
    def own_file_may_define(self, symbol: str) -> bool: ...
    def may_define(self, symbol: str, *, is_function: bool) -> list[OtherFile]: ...


@dataclass(frozen=True)
class Options:
    clang: str | None = None
    """None picks one."""
    flags: tuple[str, ...] = ()
    replay: bool = True
    unroll: int = 1024
    """The most passes of a loop whose end depends on the inputs, and the deepest recursion."""
    others: OtherFiles | None = field(default=None, compare=False, repr=False)
    has_real_layouts: bool = True
    """Whether an object may be handed to code from those."""
    is_cached: bool = False
    """Whether the IR is kept on disk."""
    preamble: str = field(default="", compare=False, repr=False)
    """`#include` lines to precompile. The text must mean the same with them before it."""
    units: list[Unit] = field(default_factory=list, compare=False, repr=False)
    """All that was compiled with these options, or with ones made from them. It shows which macros matter."""

    @property
    def language(self) -> Language:
        """That of the user's file, even where a C++ harness is compiled around it."""
        return Language.C if {"-xc", C_IN_HARNESS} & set(self.flags) else Language.CPP

    @property
    def compiles_c(self) -> bool:
        return "-xc" in self.flags

    @property
    def architecture(self) -> str:
        """Such as `sm_80`, if the text is compiled as CUDA."""
        return next((flag.removeprefix(CUDA) for flag in self.flags if flag.startswith(CUDA)), "")

    @property
    def is_device(self) -> bool:
        return ON_DEVICE in self.flags

    @property
    def is_built_by_clang(self) -> bool:
        return NOT_CLANG not in self.flags

    @property
    def strict_aliasing(self) -> bool:
        """Whether the build keeps the language's rules on the types through which an object may be accessed."""
        switch = self.last_of("-fstrict-aliasing", "-fno-strict-aliasing")
        return switch != "-fno-strict-aliasing" and not self.is_device

    @property
    def wraps(self) -> bool:
        """Whether the build defines signed overflow."""
        return self.last_of("-fwrapv", "-fno-wrapv") == "-fwrapv"

    @property
    def origin(self) -> dict[str, Any]:
        """For a saved counterexample."""
        return {"flags": list(self.flags), **({"build": self.others.origin} if self.others else {})}

    def last_of(self, *switches: str) -> str | None:
        return next((flag for flag in reversed(self.flags) if flag in switches), None)

    def with_flags(self, *flags: str) -> Options:
        return replace(self, flags=(*self.flags, *flags))


def is_cuda(flags: Iterable[str]) -> bool:
    return any(flag.startswith(CUDA) for flag in flags)


@cache
def compiler(clang: str | None) -> tuple[str, ...]:
    """The command that starts clang."""
    if found := clang or find_tool("clang") or find_tool("clang++"):
        return found, "--driver-mode=g++"
    from importlib.util import find_spec

    if find_spec("ziglang"):
        return sys.executable, "-P", "-m", "ziglang", "c++"
    raise InputError("checking C++ needs clang 14 or later: install it, name it with --clang, or pip install ziglang")


def numbered(text: str, file: str) -> str:
    return f"#line 1 {quoted_file(file)}\n{text}\n"


@contextmanager
def scratch_copy(text: str, file: str) -> Iterator[Path]:
    """`text` in a folder of its own, with its lines numbered as those of `file`."""
    with tempfile.TemporaryDirectory(prefix="laneproof-") as folder:
        write_text(source := Path(folder, "in", "source.cpp"), numbered(text, file))
        yield source


def near(file: str) -> list[str]:
    """The text is compiled from a copy, which must still find the headers beside the file."""
    return ["-iquote", str(Path(file).parent)]


def toolchain_of(options: Options) -> toolchain.Toolchain:
    """Raises `Unsupported` for a target that the executor does not model."""
    found = toolchain.toolchain(compiler(options.clang), _for_this_clang(options))
    if options.architecture and not toolkit.is_usable(found):
        raise InputError(toolkit.ADVICE)
    folders = [*found.system_folders, *(toolkit.folders() if options.architecture else ())]
    if not _system_folders.issuperset(folders):
        _system_folders.update(folders)
        is_library.cache_clear()
    if not found.is_modelled:
        raise Unsupported(f"only 64-bit little-endian targets are modelled, and the build's {found.triple} is not one")
    return found


def require_runnable(options: Options) -> None:
    if options.architecture:
        raise Unsupported("CUDA is not run natively")
    toolchain.require_runnable(compiler(options.clang), _for_this_clang(options))


def _for_this_clang(options: Options) -> list[str]:
    """Less the other language's standard, and less any target that is clang's default under another name."""
    targets = allowed_flags.values_of(options.flags, ["--target"])
    flags = [f"--target={target}" for target in targets[-1:] if not toolchain.is_this_machine(target)]
    other_standard = r"-std=\w+\+\+" if options.compiles_c else r"-std=(c|gnu|iso9899:)\d"
    return flags + [flag for flag in options.flags if not re.match(f"{other_standard}|--target=", flag)]


def program_flags(file: str, options: Options) -> list[str]:
    """What says which program a text is. A reproducer is built with these too."""
    flags = ["-std=gnu17" if options.compiles_c else "-std=c++17", *near(file), *_for_this_clang(options)]
    if not {WITH_NDEBUG, WITHOUT_ASSERTIONS} & set(options.flags):
        flags.append("-UNDEBUG")
    if C_IN_HARNESS in options.flags:
        flags.append("-Wno-c++11-narrowing")
    return [*flags, "-U_FORTIFY_SOURCE"]  # it only adds checks, through calls that hide the ones we model


def traps(options: Options, flags: tuple[str, ...] = TRAPS) -> list[str]:
    return [*flags, "-fno-sanitize=signed-integer-overflow"] if options.wraps else list(flags)


def _command(file: str, options: Options) -> list[str]:
    """What the checked build and the native one share, so that both see the same program."""
    target, language, checks = toolchain_of(options), ["-x", "c" if options.compiles_c else "c++"], traps(options)
    if options.architecture:
        language = toolkit.flags(options.architecture, target, is_device=options.is_device)
    if options.is_device:  # the driver would drop them without a word
        names = _CHECKS.replace("shift", "shift-base,shift-exponent")
        names = names.replace("signed-integer-overflow,", "") if options.wraps else names
        checks = ["-Xclang", f"-fsanitize={names}", "-Xclang", f"-fsanitize-trap={names}"]
    return [
        *compiler(options.clang),
        *("-I", str(INCLUDE), *LANGUAGE, *language),
        *program_flags(file, options),
        *(*target.flags, "-fno-sanitize=all", *checks),
    ]


def preprocess(text: str, file: str, options: Options) -> str | None:
    """The tokens of a text, less those of any header that is missing. None if that fails."""
    with scratch_copy(text, file) as source:
        lenient = ("-MG", "-MT", "text", "-dependency-file", str(source.with_suffix(".d")))
        flags = ["-E", "-P", "-w", *[word for flag in lenient for word in ("-Xclang", flag)]]
        run = run_tool([*_command(file, options), *flags, source], timeout=_SECONDS)
    return run.stdout if run.status == 0 else None


class SyntaxTree(NamedTuple):
    output: str
    compiles: bool


@lru_cache(maxsize=32)
def syntax_tree(text: str, file: str, options: Options, part: str) -> SyntaxTree:
    """One JSON object for each declaration whose qualified name holds `part`; without that, one for the whole file."""
    dump = ["-fsyntax-only", "-w", "-Xclang", "-ast-dump=json"]
    if part:
        dump += ["-Xclang", f"-ast-dump-filter={part}"]
    with scratch_copy(text, file) as source:
        run = run_tool([*_command(file, options), *dump, source], timeout=_SECONDS)
    if run.status is None:
        raise Unsupported(f"clang did not finish {file} in {_SECONDS} s")
    return SyntaxTree(run.stdout, run.status == 0)


def build(source: Path, output: Path, file: str, options: Options, *flags: str) -> Run:
    return _build(
        lambda command: run_tool([*command, source, "-o", output], timeout=_SECONDS), output, file, options, flags
    )


def _build(start: Callable[[list[str]], Run], output: Path, file: str, options: Options, flags: Iterable[str]) -> Run:
    """Exceptions are off, which is quicker, unless the code throws or catches."""
    run = start(command := [*_command(file, options), *flags])
    if run.status and any(error.needs_exceptions for error in diagnostics.errors_in(run.stderr)):
        run = start([*command, "-fexceptions"])
    if run.status is None:
        raise Unsupported(f"clang did not finish {file} in {_SECONDS} s")
    if run.status != 0:
        raise _failure(run, file, toolchain_of(options))
    if not output.exists():
        raise InputError(f"{command[0]} wrote nothing; --clang takes a clang, version 14 or later")
    return run


def _failure(run: Run, file: str, target: toolchain.Toolchain) -> CompileError | Unsupported:
    errors = diagnostics.errors_in(run.stderr)
    if not errors:
        complaint = run.stderr.strip().partition("\n")[0][:200]
        return CompileError(f"clang failed on {file} with status {run.status}: {complaint}", run.stderr)
    header = errors[-1].missing_header
    if target.flags and header and _STANDARD_HEADER.fullmatch(header):
        return Unsupported(f"<{header}> is not installed for the build's target, {target.triple}")
    return CompileError(diagnostics.first_error(errors, file, is_library), run.stderr)


class Compiled(NamedTuple):
    ir: str
    warnings: list[Diagnostic]
    headers: list[str]
    """The user's, and not the system's."""


def compile_to_ir(text: str, file: str, options: Options, headers: Mapping[str, str]) -> Compiled:
    """`headers` has the text to use in place of some files'."""
    unit = Unit(text, file, options.flags)
    options.units.append(unit)
    make = partial(_to_ir, text, file, options, headers)
    if options.is_cached:
        from laneproof.cxx.clang.ir_cache import cached  # slow to import

        read, expanded = _preprocess(text, file, options, ["-E", "-P"])  # `__has_include` shows only in the text
        inputs = [text, expanded, file, dict(headers), _command(file, options), _TO_IR, toolchain_of(options).version]
        make = partial(cached, inputs, read, make)
    ir, printed, included = make()
    listed = tuple(name for name in dict.fromkeys(included) if not is_library(name))
    options.units.append(unit._replace(headers=listed, compiles=True, has_floats=bool(_FLOAT_TYPE.search(ir))))
    return Compiled(ir, diagnostics.parse(printed), own_headers(listed, options))


def _to_ir(text: str, file: str, options: Options, headers: Mapping[str, str]) -> list[Any]:
    """The IR, what clang printed, and the headers that it read."""
    with scratch_copy(text, file) as source:
        output, included = source.with_suffix(".ll"), list[str]()
        start = partial(_compile, source, output, _preamble(options), headers, included)
        run = _build(start, output, file, options, _TO_IR)
        if _CLANG_14.search(ir := output.read_text(encoding="utf-8", errors="surrogateescape")):
            _build(start, output, file, options, [*_TO_IR, "-mllvm", "-opaque-pointers"])
            ir = output.read_text(encoding="utf-8", errors="surrogateescape")
    return [ir, run.stderr, included]


def _preamble(options: Options) -> str:
    return f'#include "{toolkit.PRELUDE}"\n' if options.architecture else options.preamble


def _compile(
    source: Path, output: Path, preamble: str, replaced: Mapping[str, str], included: list[str], command: list[str]
) -> Run:
    """Adds the headers that were read to `included`."""
    listing, flags, cached = source.with_suffix(".headers"), ["-sys-header-deps"], None
    if preamble:
        from laneproof.cxx.clang.precompiled import precompiled  # slow to import

        cached = precompiled(command, preamble, replaced)
    for number, (header, changed) in enumerate(replaced.items()):
        if not (cached and cached.replaces(header)):
            write_text(copy := source.with_suffix(f".{number}"), changed)
            flags += ["-remap-file", f"{header};{copy}"]
    flags += ["-header-include-file", str(listing), *(["-include-pch", str(cached.file)] if cached else [])]
    passed = [word for flag in flags for word in ("-Xclang", flag)]
    run = run_tool([*command, *passed, source, "-o", output], timeout=_SECONDS)
    if cached and run.status and not any(error.line for error in diagnostics.errors_in(run.stderr)):
        return _compile(source, output, "", replaced, included, command)  # the fault may be the cache's
    included += [*(cached.headers if cached else ()), *(read_text(listing).splitlines() if listing.exists() else ())]
    return run


def included_headers(text: str, file: str, options: Options) -> list[str]:
    """All that the preprocessor reads before any error."""
    return _preprocess(text, file, options, ["-fsyntax-only", "-Xclang", "-Eonly"])[0]


def _preprocess(text: str, file: str, options: Options, action: list[str]) -> tuple[list[str], str]:
    """The headers that were read, and what clang printed."""
    with scratch_copy(text, file) as source:
        listing = source.with_suffix(".headers")
        flags = [word for flag in ("-sys-header-deps", "-header-include-file", listing) for word in ("-Xclang", flag)]
        run = run_tool([*_command(file, options), *action, "-w", *flags, source], timeout=_SECONDS)
        return list(dict.fromkeys(read_text(listing).splitlines())) if listing.exists() else [], run.stdout


def own_headers(headers: Iterable[str], options: Options) -> list[str]:
    folders = allowed_flags.values_of(options.flags, ["-isystem", "-idirafter"])
    others = tuple(os.path.join(folder, "") for folder in folders)
    return [header for header in headers if not (is_library(header) or header.startswith(others))]


def is_installed(header: str) -> bool:
    """Whether `#include <header>` finds a file in a folder of a toolchain that has been asked for."""
    return any(os.path.isfile(os.path.join(folder, header)) for folder in _system_folders)


@cache
def is_library(file: str) -> bool:
    """Whether a file lies in one of clang's own include folders, or in ours."""
    path = Path(os.path.realpath(file))
    return any(path.is_relative_to(folder) for folder in _system_folders)
