"""What a clang says of itself, and of the target that some flags select."""

import os
import platform
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from laneproof.cxx.clang.diagnostics import errors_in
from laneproof.support.errors import InputError, Unsupported
from laneproof.support.tools import run_tool

FREESTANDING = Path(__file__).parent / "include" / "freestanding"
_SELECTS_TARGET = ("--target=", "--sysroot=", "-stdlib=", "-m")
_NO_USER_FOLDERS = dict.fromkeys(("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH"), "")
_SEARCH_LIST = re.compile(r"(?s)#include <\.\.\.> search starts here:\n(.*?)End of search list")
_FEATURE = re.compile(r"__(AVX|SSE|SSSE|BMI|FMA|F16C|LZCNT|POPCNT|MOVBE|APX|ARM_FEATURE)\w*")
_SAME_ARCHITECTURE = {"amd64": "x86_64", "arm64": "aarch64"}
_SYSTEMS = {"linux": r"-linux(-gnu)?$", "darwin": r"-apple-(darwin|macos)"}


@dataclass(frozen=True)
class Toolchain:
    version: str
    triple: str
    system_folders: tuple[str, ...]
    """Where its own headers and the system's are, as real paths."""
    macros: dict[str, str]
    flags: tuple[str, ...] = ()
    """What it needs beyond the build's flags."""

    @property
    def is_modelled(self) -> bool:
        return (self.macros["__SIZEOF_POINTER__"], self.macros["__BYTE_ORDER__"]) == ("8", "__ORDER_LITTLE_ENDIAN__")


def is_this_machine(triple: str) -> bool:
    """Whatever the vendor, under whose name clang may find no headers."""
    ours, theirs = (_SAME_ARCHITECTURE.get(name, name) for name in (platform.machine(), triple.partition("-")[0]))
    return ours == theirs and bool(re.search(_SYSTEMS.get(sys.platform, "$^"), triple))


def toolchain(clang: tuple[str, ...], flags: Sequence[str]) -> Toolchain:
    return _toolchain(clang, tuple(flag for flag in flags if flag.startswith(_SELECTS_TARGET)))


@cache
def _toolchain(clang: tuple[str, ...], flags: tuple[str, ...]) -> Toolchain:
    if any(flag.startswith(("--target=", "--sysroot=")) for flag in flags) and not has_library(clang, flags):
        # The host's headers would give the target's types the wrong sizes.
        return _ask(clang, flags, ("-nostdlibinc", "-idirafter", str(FREESTANDING)))
    return _ask(clang, flags, ())


@cache
def has_library(clang: tuple[str, ...], flags: tuple[str, ...]) -> bool:
    """Whether the standard headers for this target are installed."""
    return (
        run_tool([*clang, *flags, "-E", "-x", "c++", "-"], stdin="#include <cassert>\n#include <cstdint>").status == 0
    )


def _ask(clang: tuple[str, ...], flags: tuple[str, ...], further: tuple[str, ...]) -> Toolchain:
    run = run_tool([*clang, *flags, *further, "-E", "-v", "-dM", "-x", "c++", os.devnull], env=_NO_USER_FOLDERS)
    if run.status is None:
        raise Unsupported("clang did not finish")
    if run.status and flags:
        reason = next((error.message for error in errors_in(run.stderr)), "it fails")
        raise Unsupported(f"clang does not take the build's {' '.join(flags)}: {reason}")
    macros = dict(re.findall(r"(?m)^#define (\w+) (.*)$", run.stdout))
    triple, searched = re.search(r"(?m)^Target: (\S+)", run.stderr), _SEARCH_LIST.search(run.stderr)
    if not (triple and searched and "__clang_version__" in macros):
        raise InputError(f"{clang[0]} does not answer as clang does; --clang takes a clang, version 14 or later")
    folders = (line.strip().removesuffix(" (framework directory)") for line in searched[1].splitlines())
    version = macros["__clang_version__"].strip('"').split()[0]
    return Toolchain(version, triple[1], tuple(map(os.path.realpath, folders)), macros, further)


def require_runnable(clang: tuple[str, ...], flags: Sequence[str]) -> None:
    """Raises `Unsupported` unless this machine can run what the flags build."""
    if not any(flag.startswith(_SELECTS_TARGET) for flag in flags):
        return
    target = toolchain(clang, flags)
    if any(flag.startswith("--target=") for flag in flags) and not is_this_machine(target.triple):
        raise Unsupported(f"code for {target.triple} does not run on this machine")
    if any(flag.startswith("--sysroot=") for flag in flags):  # clang would start the linker that it finds there
        raise Unsupported("code for another --sysroot is not run")
    needed = set(filter(_FEATURE.fullmatch, target.macros)) - toolchain(clang, ()).macros.keys()
    if needed and (lacking := needed - toolchain(clang, ["-march=native"]).macros.keys()):
        raise Unsupported(f"this machine lacks {min(lacking).strip('_')}, which the build uses")
