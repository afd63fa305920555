"""Builds a program and runs it, so that a failure is seen without the executor or the solver."""

import shlex
import shutil
from typing import Any

from laneproof.cpp import clang
from laneproof.cpp.access import NO_SANITIZER
from laneproof.errors import Unsupported
from laneproof.tools import Run, run_tool

_SECONDS = 20
_SANITIZERS = {
    "address": (
        "-fsanitize=address,null",
        "-fsanitize-trap=null",
        "-fsanitize-address-use-after-scope",
        *clang.WATCH_VECTORS,
    ),
    "memory": ("-fsanitize=memory",),
    "alignment": ("-fsanitize=alignment", "-fsanitize-trap=alignment"),
}
# Functions with no body may be called on paths that the input does not take.
_LINK = (
    "-DLANEPROOF_NATIVE",
    "-w",
    "-fsized-deallocation",
    "-no-pie",
    "-Wl,--unresolved-symbols=ignore-in-object-files",
)
_ENVIRONMENT = {
    "ASAN_OPTIONS": "detect_leaks=0:symbolize=0:detect_stack_use_after_return=1",
    "MSAN_OPTIONS": "symbolize=0",
}


def run_native(text: str, file: str, options: clang.Options, detail: Any = None) -> Run:
    """`detail` is the expected failure's. One that only a sanitizer can show is `Unsupported` if none does."""
    if not options.replay:
        raise Unsupported("--no-replay was given")
    with clang.scratch_copy(text, file) as source:
        program = source.with_suffix("")
        try:
            clang.build(source, program, file, options, *_LINK, *_SANITIZERS.get(detail, _quick_linker(options)))
        except clang.CompileError as error:
            if detail in _SANITIZERS and "clang_rt" in error.stderr:
                raise Unsupported(f"it needs -fsanitize={detail}, whose runtime this clang lacks") from None
            raise Unsupported(f"the native build fails: {error}") from None
        run = run_tool([program], timeout=_SECONDS, cwd=source.parent, env=_ENVIRONMENT)
    if run.status is None:
        raise Unsupported(f"the native run did not end in {_SECONDS} s")
    if run.status and "Sanitizer" in run.stderr and "SUMMARY:" not in run.stderr:
        raise Unsupported(f"-fsanitize={detail} does not work on this machine")
    if run.status == 0 and detail is not None:
        raise Unsupported(NO_SANITIZER if detail == NO_SANITIZER else f"-fsanitize={detail} does not detect it")
    return run


def _quick_linker(options: clang.Options) -> list[str]:
    """Linking is most of a small build, and gold takes half the time."""
    return ["-fuse-ld=gold"] if "ziglang" not in clang.compiler(options.clang) and shutil.which("ld.gold") else []


def how_to_build(file: str, options: clang.Options, detail: Any = None) -> str:
    """A comment for the top of a reproducer."""
    flags = ["-std=c++17", *clang.near(file), "-D_GLIBCXX_ASSERTIONS", *options.flags, "-UNDEBUG", *clang.TRAPS]
    command = shlex.join(["clang++", *flags, *_SANITIZERS.get(detail, ()), "-DLANEPROOF_NATIVE"])
    return f"// {' '.join(command.splitlines())} THIS_FILE && ./a.out\n"
