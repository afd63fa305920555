"""A build's command line in GCC's spelling, with no launcher, response file or pass-through option left in it."""

import codecs
import re
import shlex
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from laneproof.cxx.clang import driver
from laneproof.cxx.clang.allowed_flags import Locate

_MAX_RESPONSE_FILES = 100
_MAX_PROGRAM_LENGTH = 600
_LAUNCHER = r"s?ccache|distcc|icecc|buildcache|gomacc|env|time|nice|xcrun|zig|cmake"
_BEFORE_COMPILER = r"(?s)\w+=.*|-[Ei]?|--|--ignore-environment|--unset=.*"
_READ_BY_COMPILERS = (
    r"\w*(INCLUDE|FLAGS|_OPTIONS)\w*|_?CL_?|SDKROOT|GCC_EXEC_PREFIX|COMPILER_PATH|NVCC_CCBIN"
    r"|CCACHE_(CC|COMPILER|PREFIX)"
)
_SHELL_SYNTAX = r"&&|\|\|?|[^-].*;|;|[$`].*|[^-/]\S*\s(.*\s)?-.*"
_POSIX_WORD = re.compile(r"""(?s)(?:[^\s'"\\]+|\\.|'[^']*'|"(?:\\.|[^"\\])*"|\S)+""")
_OUTPUT_OPTIONS = ("-o", "-MF", "-MT", "-MQ")
_CROSS_COMPILER = (
    r"((?:x86_64|i[3-6]86|aarch64|arm|thumb|riscv|powerpc|ppc|mips|s390|sparc|loongarch|wasm|avr|xtensa|m68k|msp430)"
    r".*?)-(?:gcc|g\+\+|cc|c\+\+|clang|clang\+\+)(?:-.*)?"
)
_TARGET_OF_COMPILER = {"emcc": "wasm32-unknown-emscripten", "em++": "wasm32-unknown-emscripten"}
_OTHER_LANGUAGE = {"hipcc": "-xhip", "dpcpp": "-fsycl"}
_WINDOWS_WORD = re.compile(r'(?:\\\\|\\"|"(?:\\\\|\\"|[^"])*"?|\S)+')

_CL_FLAGS = {
    "J": "-funsigned-char",
    "TC": "-xc",
    "TP": "-xc++",
    "Zp": "-fpack-struct=1",
    "GR-": "-fno-rtti",
    "Od": "-O0",
    "O1": "-Os",
    "O2": "-O2",
    "Ox": "-O2",
    "MDd": "-D_DEBUG",
    "MTd": "-D_DEBUG",
    "openmp": "-fopenmp",
    "fp:fast": "-ffast-math",
    "fp:strict": "-frounding-math",
    "arch:SSE2": "-msse2",
    "arch:AVX": "-mavx",
    "arch:AVX2": "-march=haswell",
    "arch:AVX512": "-march=skylake-avx512",
    "std:c++latest": "-std=c++2b",
}
_CL_WITH_VALUE = {"D": "-D", "U": "-U", "I": "-I", "FI": "-include", "imsvc": "-isystem", "external:I": "-isystem"}
_CL_HARMLESS = (
    r"nologo|c|[wW].*|EH\w+-?|F[adeopRrSC].*|Y[cu-].*|Z[i7Ifo]|O[bgisty]\d?-?|M[DT]|MP\d*|G[dFLmRSswy]-?|RTC\w+|bigobj"
    r"|showIncludes.*|permissive-?|utf-8|sdl-?|JMC-?|Brepro|fp:precise|analyze.*|Qspectre"
    r"|(diagnostics|errorReport|guard|external):.*|Zc:(__cplusplus|inline|wchar_t|forScope|preprocessor|rvalueCast"
    r"|strictStrings|throwingNew|externConstexpr|twoPhase|sizedDealloc|threadSafeInit|dllexportInlines-)"
)
_SOURCE = re.compile(r".*\.(c|cc|cpp|cxx|cu|h|hpp|hxx)", re.IGNORECASE)

_NVCC_LISTS = {
    **dict.fromkeys(("D", "define-macro"), "-D"),
    **dict.fromkeys(("U", "undefine-macro"), "-U"),
    **dict.fromkeys(("I", "include-path"), "-I"),
    **dict.fromkeys(("isystem", "system-include"), "-isystem"),
    **dict.fromkeys(("include", "pre-include"), "-include"),
}
_NVCC_FLOAT_DEFAULTS = {"ftz": "false", "prec-div": "true", "prec-sqrt": "true"}
_NVCC_HARMLESS_WITH_VALUE = (
    r"X(ptxas|linker|nvlink|fatbin|cudafe|archive)|(ptxas|linker|nvlink)-options|maxrregcount|t|threads|cudart|Werror"
    r"|diag-(suppress|warn|error)|default-stream|rdc|relocatable-device-code|keep-dir|output-file|code|gpu-code"
    r"|split-compile|compress-mode|dependency-output"
)
_NVCC_HARMLESS = (
    r"forward-unknown-\S+|expt-\S+|extended-lambda|lineinfo|generate-line-info|G|device-debug|debug|d[cw]|device-[cw]"
    r"|compile|ptx|cubin|fatbin|keep|res-usage|resource-usage|src-in-ptx|allow-unsupported-compiler"
    r"|generate-(nonsystem-)?dependencies-with-compile|use-local-env|disable-warnings|Wno-\S+"
)


class CompileCommand(NamedTuple):
    compiler: str
    """Its name, without a folder."""
    words: list[str]
    """What has no counterpart in GCC's spelling stays as written, and starts with `-`, `/` or `@`."""
    unread: list[str]
    """What may give the compiler further flags: variables of its environment, and the shell's syntax."""


def normalised(command: str | Sequence[str], locate: Locate) -> CompileCommand:
    words, environment = _split_command(command), {}
    while len(words) > 1 and (re.fullmatch(_BEFORE_COMPILER, words[0]) or re.fullmatch(_LAUNCHER, _name(words[0]))):
        variable, _, value = words.pop(0).partition("=")
        environment[variable] = value
    if not words:
        raise ValueError("a command is empty")
    name, is_cl = _name(words[0]), _is_cl(words)
    expander = _ResponseFiles(locate, _windows_words if is_cl or _is_windows(words[0]) else shlex.split)
    given = expander.expanded(words[1:])
    if is_cl:
        given = [_cl_target(words[0]), "-fno-strict-aliasing", *_from_cl(_passed_through(given))]
    elif name == "nvcc":
        given = ["-D__NVCC__", *_passed_through(_from_nvcc(iter(given), expander))]
    else:
        given = [*_implied_by(words[0]), *_passed_through(given)]
    unread = [word for word in words if re.fullmatch(_SHELL_SYNTAX, word)]
    if words[0].startswith("-"):  # an option of the launcher's, such as `env -C`
        unread.append(words[0])
    unread += [
        variable for variable, value in environment.items() if value and re.fullmatch(_READ_BY_COMPILERS, variable)
    ]
    if folders := environment.get("CPATH"):
        given += [f"-I{folder or '.'}" for folder in folders.split(":")]
        unread += re.findall(r"[$`].*", folders)
    return CompileCommand(name, given, unread)


def without_outputs(command: str | Sequence[str], source: str) -> tuple[str, ...]:
    """The words that the commands of one target have in common. It is much quicker than reading them."""
    words = _split_command(command)
    pairs = zip(["", *words], words, strict=False)
    return tuple(word for before, word in pairs if before not in _OUTPUT_OPTIONS and word != source)


def _name(program: str) -> str:
    return re.split(r"[/\\]", program)[-1].lower().removesuffix(".exe")


def _is_cl(words: Sequence[str]) -> bool:
    return bool(re.fullmatch(r"cl|icl|(clang|icx)-cl(-\d+)?", _name(words[0]))) or "--driver-mode=cl" in words


def _is_windows(program: str) -> bool:
    return bool(re.match(r"[A-Za-z]:[/\\]", program)) or program.lower().endswith(".exe")


def _split_command(command: str | Sequence[str]) -> list[str]:
    if not isinstance(command, str):
        return list(command)
    if not re.search(r"""['"\\]""", command):
        return command.split()
    start = [word.strip('"') for word in _WINDOWS_WORD.findall(command[:_MAX_PROGRAM_LENGTH])[:2]]
    is_cl = _is_cl(start) or "--driver-mode=cl" in command
    if any(map(_is_windows, start)) or (is_cl and "'" not in command):
        return _windows_words(command)
    return [_unquoted(word) for word in _POSIX_WORD.findall(command)]


@cache
def _unquoted(word: str) -> str:
    """shlex is slow, and a database repeats its words."""
    return "".join(shlex.split(word)) if re.search(r"""['"\\]""", word) else word


def _windows_words(text: str) -> list[str]:
    """As the C runtime splits a command line: a backslash escapes nothing, except before a quote."""

    def unquoted(found: re.Match[str]) -> str:
        pairs, is_escaped = divmod(len(found[1]), 2)
        return "\\" * pairs + ('"' if is_escaped else "")

    return [re.sub(r'(\\*)"', unquoted, word) for word in _WINDOWS_WORD.findall(text)]


def _implied_by(program: str) -> list[str]:
    """What a compiler's name alone says."""
    name = _name(program)
    if cross := re.fullmatch(_CROSS_COMPILER, name):
        return [f"--target={cross[1]}"]
    if name in _TARGET_OF_COMPILER:
        return [f"--target={_TARGET_OF_COMPILER[name]}"]
    if _is_windows(program):
        return [_cl_target(program) if "clang" in name else "--target=x86_64-w64-mingw32"]
    return [_OTHER_LANGUAGE[name]] if name in _OTHER_LANGUAGE else []


def _cl_target(program: str) -> str:
    """Visual Studio has one `cl` for each target, in a folder of that name."""
    folder = re.split(r"[/\\]", f"/{program}")[-2].lower()
    architecture = {"x86": "i686", "arm64": "aarch64", "arm": "thumbv7"}.get(folder, "x86_64")
    return f"--target={architecture}-pc-windows-msvc"


class _ResponseFiles:
    def __init__(self, locate: Locate, split: Callable[[str], list[str]]) -> None:
        self._locate, self._split, self._count = locate, split, 0

    def expanded(self, words: Iterable[str]) -> list[str]:
        return [inner for word in words for inner in (self.read(word[1:]) if word.startswith("@") else [word])]

    def read(self, name: str) -> list[str]:
        """A file that cannot be read stays as `@name`, so that it is refused."""
        path, self._count = self._locate(name), self._count + 1
        try:
            if self._count <= _MAX_RESPONSE_FILES and path.is_file():
                data = path.read_bytes()
                encoding = "utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"
                return self.expanded(self._split(data.decode(encoding, errors="surrogateescape")))
        except (OSError, ValueError):
            pass
        return [f"@{name}"]


def _passed_through(words: Iterable[str]) -> list[str]:
    """The driver puts what it passes on after its own options."""
    own: list[str] = []
    passed: list[str] = []
    for word in (rest := iter(words)):
        if word in ("-Xclang", "-Xpreprocessor"):
            passed.append(next(rest, ""))
        elif word.startswith(("-Xclang=", "/clang:", "-clang:")):
            passed.append(word[len("-Xclang=") :] if word.startswith("-X") else word.partition(":")[2])
        elif word.startswith("-Wp,"):
            passed += word.split(",")[1:]
        else:
            own.append(word)
    return [*own, *passed]


def _from_cl(words: Iterable[str]) -> Iterator[str]:
    for word in (rest := iter(words)):
        option = word[1:] if word.startswith(("/", "-")) else ""
        prefix = next((prefix for prefix in _CL_WITH_VALUE if option.startswith(prefix)), None)
        if word in ("-include", "-include-pch", "-o", "-target"):
            yield from (word, next(rest, ""))
        elif word == "--":
            break
        elif option in _CL_FLAGS:
            yield _CL_FLAGS[option]
        elif option == "link":
            return
        elif option[:2] in ("Tc", "Tp") and (not option[2:] or _SOURCE.fullmatch(option)):
            yield _CL_FLAGS[option[:2].upper()]
        elif prefix and not (prefix in "DUI" and "=" not in word and _SOURCE.fullmatch(word)):
            value = option[len(prefix) :] or next(rest, "")
            yield from (_CL_WITH_VALUE[prefix], re.sub(r"^(\w+)#", r"\1=", value) if prefix == "D" else value)
        elif found := re.fullmatch(r"std:(c(?:\+\+)?\d\d)|Zp(\d+)", option):
            yield f"-std={found[1]}" if found[1] else f"-fpack-struct={found[2]}"
        elif not (re.fullmatch(_CL_HARMLESS, option) or _SOURCE.fullmatch(word)):
            yield f"-{option}" if option else word


def _from_nvcc(words: Iterator[str], files: _ResponseFiles) -> Iterator[str]:
    """nvcc takes `-name value`, `-name=value` and `--name`, and its lists are separated by commas."""
    for word in words:
        found = re.fullmatch(r"-([DUI])=?(.+)|--?([\w-]+)(?:=(.*))?", word, re.DOTALL)
        if not found:
            yield word
            continue
        name, attached = (found[1], found[2]) if found[1] else (found[3], found[4])

        def value(attached: str | None = attached) -> str:
            return next(words, "") if attached is None else attached

        if name in _NVCC_LISTS:
            yield from (part for item in _comma_list(value()) for part in (_NVCC_LISTS[name], item))
        elif name in ("optf", "options-file"):
            for file in _comma_list(value()):
                yield from _from_nvcc(iter(files.read(file)), files)
        elif name in ("Xcompiler", "compiler-options"):
            host = files.expanded(part for item in _comma_list(value()) for part in item.split())
            yield from _from_cl(host) if any(part.startswith("/") for part in host[:1]) else host
        elif name in ("ccbin", "compiler-bindir"):
            yield from _implied_by(value())
        elif name in ("arch", "gpu-architecture"):
            yield f"--offload-arch={value()}"
        elif name in ("gencode", "generate-code"):
            virtual = re.search(r"arch=(\w+)", value())
            yield f"--offload-arch={virtual[1]}" if virtual else word
        elif name in ("std", "x", "optimize"):
            yield {"std": "-std=", "x": "-x", "optimize": "-O"}[name] + value()
        elif name == "use_fast_math":
            yield driver.INEXACT_FLOATS
        elif name == "fmad":
            yield driver.NO_FMAD if value() == "false" else driver.NO_FMAD.replace("-D", "-U")
        elif name in _NVCC_FLOAT_DEFAULTS:
            if value() != _NVCC_FLOAT_DEFAULTS[name]:
                yield driver.INEXACT_FLOATS
        elif re.fullmatch(_NVCC_HARMLESS_WITH_VALUE, name):
            value()
        elif not re.fullmatch(_NVCC_HARMLESS, name):
            yield word


def _comma_list(text: str) -> list[str]:
    return [item.replace("\\,", ",") for item in re.findall(r'(?:\\,|"[^"]*"|[^,])+', text)]
