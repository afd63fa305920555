"""Builds a program and runs it, so that a failure is seen without the executor or the solver."""

import re
import shlex
import shutil
import signal
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from laneproof.cxx.clang import driver
from laneproof.execute.source.access import NO_SANITIZER
from laneproof.execute.source.float_steps import CAST_OVERFLOW
from laneproof.support.errors import Unsupported
from laneproof.support.tools import Run, run_tool

_SECONDS = 20
_SANITIZERS = {
    "address": (
        "-fsanitize=address,null,nonnull-attribute",
        "-fsanitize-trap=null,nonnull-attribute",
        "-fsanitize-address-use-after-scope",
        *driver.WATCH_VECTORS,
    ),
    "memory": ("-fsanitize=memory",),
    "alignment": ("-fsanitize=alignment", "-fsanitize-trap=alignment"),
    CAST_OVERFLOW: (f"-fsanitize={CAST_OVERFLOW}", f"-fsanitize-trap={CAST_OVERFLOW}"),
}
_ALL_TRAPS = ("-fsanitize=undefined", "-fsanitize-trap=undefined")
_FLAGS = ("-DLANEPROOF_NATIVE", "-w", "-fsized-deallocation", "-no-pie")
_NO_MEMORY = re.compile("out.of.memory|std::bad_alloc|allocation-size-too-big")
_TRAP = "declare void @llvm.trap()"
_STUBS = {
    "(?:__laneproof_\\w+_failed|_ZSt21__glibcxx_assert_fail\\w+)": "call void @llvm.trap() unreachable",
    "__sanitizer_annotate_contiguous_container": "ret void",
}
_ENVIRONMENT = {
    "ASAN_OPTIONS": "detect_leaks=0:symbolize=0:detect_stack_use_after_return=1",
    "MSAN_OPTIONS": "symbolize=0",
}


def run_native(text: str, file: str, options: driver.Options, detail: Any = None) -> Run:
    """`detail` is the expected failure's. One that only a sanitizer can show is `Unsupported` if none does."""
    with built(text, file, options, detail) as run:
        return run()


@contextmanager
def built(text: str, file: str, options: driver.Options, detail: Any = None) -> Iterator[Callable[..., Run]]:
    """Gives a function that runs the program with any arguments."""
    if not options.replay:
        raise Unsupported("--no-replay was given")
    driver.require_runnable(options)
    with driver.scratch_copy(text, file) as source:
        program = source.with_suffix("")
        try:
            is_whole = _build(source, program, file, options, _SANITIZERS.get(detail, ()))
        except driver.CompileError as error:
            if detail in _SANITIZERS and re.search(r"clang_rt|__[am]san_|-fsanitize", error.stderr):
                raise Unsupported(f"it needs -fsanitize={detail}, whose runtime this clang lacks") from None
            raise Unsupported(f"the native build fails: {error}") from None
        yield partial(_run if is_whole else _run_incomplete, program, detail)


@contextmanager
def built_from_ir(ir: str, options: driver.Options) -> Iterator[Callable[..., Run]]:
    """Like `built`, for the IR that was checked, with a `main`. It spares clang the headers, and two of three starts.

    It is `Unsupported` wherever the system's own linker and libraries do not suffice.
    """
    linker = shutil.which("cc")
    if not (options.replay and linker and shutil.which("ld.gold")):
        raise Unsupported("there is no quick way to build it")
    driver.require_runnable(options)
    for name, body in _STUBS.items():
        ir = re.sub(rf"\ndeclare [^@\n]*(void @{name}\(.*\)).*", rf"\ndefine internal \1 {{ {body} }}", ir)
    ir += "" if _TRAP in ir else _TRAP
    ir = ir.replace('"Debug Info Version", i32 3', '"Debug Info Version", i32 0')  # so that LLVM drops it
    libraries = ["-lstdc++"] if re.search(r"\n(declare [^@\n]*@(_Z|__cxa|__gxx)|@_Z\w+ = external)", ir) else []
    with tempfile.TemporaryDirectory(prefix="laneproof-") as folder:
        code, program = Path(folder, "program.o"), Path(folder, "program")
        compiled = run_tool([*driver.compiler(options.clang), "-w", "-c", "-x", "ir", "-", "-o", code], stdin=ir)
        if (
            compiled.status != 0
            or run_tool([linker, "-fuse-ld=gold", code, "-o", program, *libraries, "-lm"]).status != 0
        ):
            raise Unsupported("the checked IR does not build")
        yield partial(_run, program, None)


def _run(program: Path, detail: Any, *arguments: str) -> Run:
    run = run_tool([program, *arguments], timeout=_SECONDS, cwd=program.parent, env=_ENVIRONMENT)
    if run.status is None:
        raise Unsupported(f"the native run did not end in {_SECONDS} s")
    if run.status and _NO_MEMORY.search(run.stderr):
        raise Unsupported("the native run has too little memory")
    if run.status and "Sanitizer" in run.stderr and "SUMMARY:" not in run.stderr:
        raise Unsupported(f"-fsanitize={detail} does not work on this machine")
    if run.status == 127 and re.search("error while loading|symbol lookup error", run.stderr):
        raise Unsupported(f"the native program cannot run: {run.stderr.partition(': ')[2].strip()}")
    if run.status == 0 and detail is not None:
        raise Unsupported(NO_SANITIZER if detail == NO_SANITIZER else f"-fsanitize={detail} does not detect it")
    return run


def _run_incomplete(program: Path, detail: Any, *arguments: str) -> Run:
    run = _run(program, detail, *arguments)
    if run.status == -signal.SIGSEGV or "pc points to the zero page" in run.stderr:
        raise Unsupported("the native run may have called a function that another file defines")
    return run


def _build(source: Path, program: Path, file: str, options: driver.Options, sanitizer: tuple[str, ...]) -> bool:
    """Whether each function has a definition. Linking is most of a small build, and gold takes half the time."""
    is_zig = "ziglang" in driver.compiler(options.clang)
    linker = ["-fuse-ld=gold"] if not is_zig and not sanitizer and shutil.which("ld.gold") else []
    try:
        driver.build(source, program, file, options, *_FLAGS, *sanitizer, *linker)
    except driver.CompileError as error:
        if "undefined" not in error.stderr:
            raise
        # What has no definition lies on paths that the input does not take.
        lenient = "-Wl,-z,undefs" if is_zig else "-Wl,--unresolved-symbols=ignore-in-object-files"
        driver.build(source, program, file, options, *_FLAGS, *sanitizer, lenient)
        return False
    return True


def how_to_build(file: str, options: driver.Options, detail: Any = None) -> str:
    """A comment for the top of a reproducer."""
    flags = ["-D_GLIBCXX_ASSERTIONS", *driver.program_flags(file, options), *driver.traps(options, _ALL_TRAPS)]
    if driver.WITH_NDEBUG in flags:
        flags += ["-I", str(driver.INCLUDE)]  # our <assert.h> keeps the assertions
    command = shlex.join(["clang++", *flags, *_SANITIZERS.get(detail, ()), "-DLANEPROOF_NATIVE"])
    return f"// {' '.join(command.splitlines())} THIS_FILE && ./a.out\n"
