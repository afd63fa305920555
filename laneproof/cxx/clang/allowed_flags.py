"""The allow-list. A flag is honoured, or known to be harmless, or else refused by name.

Only honoured flags reach clang, and none of them loads a plug-in, writes a file or starts a program.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from laneproof.cxx.syntax.headers import SearchPath

Locate = Callable[[str], Path]
"""Where a path on the command line is today."""

_FOLDER_OPTIONS = ("-I", "-isystem", "-iquote", "-idirafter")
_FORCED_OPTIONS = ("-include", "-imacros")
_ALIASES = {
    "--include-directory": "-I",
    "-cxx-isystem": "-isystem",
    "--include": "-include",
    "--imacros": "-imacros",
    "--define-macro": "-D",
    "--undefine-macro": "-U",
    "--std": "-std",
    "--stdlib": "-stdlib",
    "--language": "-x",
    "-target": "--target",
    "-isysroot": "--sysroot",
    "--cuda-gpu-arch": "--offload-arch",
}
_JOINED = ("-include-pch", "-isysroot", *_FOLDER_OPTIONS, *_FORCED_OPTIONS, "-D", "-U", "-x")
_WITH_VALUE = {*_ALIASES, *_ALIASES.values(), *_JOINED, "-arch"}
_RESPELLED = {
    "-fno-strict-overflow": "-fwrapv",
    "-fstrict-overflow": "-fno-wrapv",
    "-ftrapv": "-fno-wrapv",
    "-pthread": "-D_REENTRANT",
    "-fopenmp=libomp": "-fopenmp",
    "-fopenmp=libgomp": "-fopenmp",
}
# The long patterns are compiled on first use, which a run with no database never reaches.
_HONOURED = (
    r"-f(no-)?((un)?signed-char|wrapv|strict-aliasing|short-(enums|wchar)|ms-(extensions|compatibility)|char8_t|rtti"
    r"|exceptions|pack-struct|fast-math|finite-math-only|openmp|gnu89-inline|operator-names|gnu-keywords|declspec"
    r"|elide-constructors|access-control|trigraphs|dollars-in-identifiers|coroutines|aligned-new"
    r"|unsafe-math-optimizations|(associative|reciprocal|rounding)-math|approx-func|signed-zeros|honor-(nans|infinities))"
    r"|-ffp-(contract=(on|off|fast(-honor-pragmas)?)|model=(precise|strict|fast))|-fdenormal-fp-math=[a-z,-]+"
    r"|-f(pack-struct|constexpr-(depth|steps)|template-depth|bracket-depth|error-limit)=\d+|-ffreestanding|-trigraphs"
    r"|-fms-compatibility-version=[\d.]+|-m(16|32|64|x32|thumb|arm|big-endian|little-endian|long-double-\d+)"
    r"|-m(arch|cpu|abi|fpu|float-abi)=[\w.+-]+|-m(no-)?(ms-bitfields|align-double|mmx|s?sse[\d.a]*|avx[\w.-]*|amx-\w+"
    r"|bmi2?|fma4?|f16c|popcnt|lzcnt|aes|vaes|sha|gfni|v?pclmul(qdq)?|crc(32)?|cx16|adx|movbe|rdrnd|rdseed|xsave\w*"
    r"|prfchw|waitpkg|clflushopt|clwb|rtm|sahf|fxsr|altivec|vsx)"
)
_HARMLESS_WITH_VALUE = {"-o", "-MF", "-MT", "-MQ", "-MJ", "-L", "-l", "-z", "--param", "-Xlinker", "-Xassembler"}
_HARMLESS_WITH_VALUE |= {"--serialize-diagnostics", "-Xcuda-ptxas", "-Xcuda-fatbinary", "-gcc-toolchain"}
_HARMLESS = (
    r"-[cSwv]|--|-o.+|-W.*|-R.*|-g.*|-M(M?D|P|[FTQJ].+)|-L.+|-l(?!oad).+|-pipe|-pedantic(-errors)?|-pg|-Qunused-arguments"
    r"|-(shared|static.*|rdynamic|(no-)?pie|no-canonical-prefixes|emit-(pch|llvm)|save-temps.*|nostdlib|nocuda(inc|lib))"
    r"|--(coverage|(param|driver-mode|gcc-toolchain|gcc-install-dir|cuda-path)=.*)|@.*\.modmap"
    r"|-f(no-)?(pic|PIC|pie|PIE|plt|common|lto.*|fat-lto-objects|whole-program.*|split-.*|visibility.*|permissive"
    r"|(function|data)-sections|unique-.*|omit-frame-pointer|(asynchronous-)?unwind-tables|semantic-interposition"
    r"|stack-(protector.*|clash-protection|check|usage)|cf-protection.*|sanitize.*|profile-.*|coverage-.*|test-coverage"
    r"|(color|caret)-diagnostics|diagnostics-.*|ansi-escape-codes|message-length=\d+|max-errors=\d+|show-.*|time-.*"
    r"|(debug|file|macro)-(prefix-map|compilation-dir)=.*|(standalone|limit)-debug.*|debug-.*|var-tracking.*|ident"
    r"|inline.*|unroll-.*|tree-.*|(slp-)?vectorize|align-(functions|loops|jumps|labels).*|optimize-sibling-calls"
    r"|builtin.*|math-errno|trapping-math|threadsafe-statics|sized-deallocation"
    r"|delete-null-pointer-checks|lifetime-dse.*|trivial-auto-var-init=\w+|strict-(enums|flex-arrays.*)|trapv"
    r"|pch-.*|modules-ts|module-mapper=.*|deps-.*|use-ld=.*|use-cxa-atexit|addrsig|random-seed=.*|tls-model=.*"
    r"|canonical-system-headers|record-.*|template-backtrace-limit=\d+|openmp-simd|cxx-exceptions|gpu-rdc|hosted"
    r"|(input|exec)-charset=(?i:utf-?8)|zero-call-used-regs=.*|merge-constants|integrated-as|devirtualize.*)"
    r"|-m(no-)?(tune=.*|omit-leaf-frame-pointer|red-zone|cmodel=\w+|branch-protection=.*|outline-atomics|fpmath=sse"
    r"|macosx?-version-min=.*|prefer-vector-width=\w+|tls-dialect=\w+|relax|retpoline|vzeroupper|fentry)"
)
_OPTIMISATION = re.compile(r"-O(\d*|s|z|g|fast)")
_LANGUAGES = {"c": "c", "c++": "c++", "cu": "cuda", "cuda": "cuda", "none": ""}


@dataclass
class Flags:
    honoured: list[str] = field(default_factory=list)
    """For clang, with absolute paths. Reading them again gives the same."""
    refused: list[str] = field(default_factory=list)
    dropped: list[str] = field(default_factory=list)
    language: str = ""
    """What `-x` says: `c`, `c++` or `cuda`."""
    architectures: list[str] = field(default_factory=list)
    """Of the device, such as `sm_80`."""


def classified(words: Iterable[str], locate: Locate) -> Flags:
    flags, level, precompiled = Flags(), "0", []
    for option, value in _options(words):
        if "\0" in option + (value or ""):
            flags.refused.append(option.partition("\0")[0])
        elif option == "-include-pch":
            precompiled.append(value or "")
        elif value is not None:
            _add_with_value(flags, option, value, locate)
        elif found := _OPTIMISATION.fullmatch(option):
            level = found[1]
        elif option == "-ansi":
            flags.honoured += ["-std=c89", "-std=c++98"]
        elif option in _RESPELLED or re.fullmatch(_HONOURED, option):
            flags.honoured.append(_RESPELLED.get(option, option))
        elif re.fullmatch(_HARMLESS, option) or not option.startswith(("-", "@")):
            flags.dropped.append(option)
        else:
            flags.refused.append(option)
    for name in precompiled:
        header = locate(re.sub(r"\.[pg]ch$", "", name))
        if header == locate(name) or not header.is_file():
            flags.refused.append(f"-include-pch {name}")
        elif str(header) not in flags.honoured:
            flags.honoured[:0] = ["-include", str(header)]
    flags.honoured[:0] = _optimisation_macros(level)
    return flags


def _options(words: Iterable[str]) -> Iterator[tuple[str, str | None]]:
    """Each option, with its value if it takes one."""
    for word in (rest := iter(words)):
        name, equals, value = word.partition("=")
        if word in _WITH_VALUE or word in _HARMLESS_WITH_VALUE:
            yield _ALIASES.get(word, word), next(rest, "")
        elif equals and name in _WITH_VALUE and name not in _JOINED:
            yield _ALIASES.get(name, name), value
        elif joined := next((option for option in _JOINED if word.startswith(option)), None):
            yield _ALIASES.get(joined, joined), word[len(joined) :]
        else:
            yield word, None


def _add_with_value(flags: Flags, option: str, value: str, locate: Locate) -> None:
    if option in _HARMLESS_WITH_VALUE:
        flags.dropped.append(option)
    elif option in ("-D", "-U") and re.match(r"[A-Za-z_$]", value):
        flags.honoured.append(option + value)
    elif option in _FOLDER_OPTIONS and not value.startswith(("-", "=")):
        flags.honoured += [option, str(locate(value))]
    elif option in _FORCED_OPTIONS and not value.startswith(("-", "@")):
        flags.honoured += [option, str(locate(value)) if locate(value).exists() else value]  # else it is searched for
    elif option == "--sysroot":
        flags.honoured.append(f"--sysroot={locate(value)}")
    elif option in ("-std", "-stdlib", "--target") and re.fullmatch(r"[\w.:+-]+", value):
        flags.honoured.append(f"{option}={value}")
    elif option == "-arch" and re.fullmatch(r"\w+", value):
        flags.honoured.append(f"--target={value}-apple-darwin")
    elif option == "-x" and value.removesuffix("-header") in _LANGUAGES:
        flags.language = _LANGUAGES[value.removesuffix("-header")]
    elif option == "--offload-arch":
        flags.architectures += value.split(",")
    else:
        flags.refused.append(f"{option} {value}")


def _optimisation_macros(level: str) -> list[str]:
    """The optimiser would erase faults, so only what the preprocessor sees of it is kept."""
    if level == "0":
        return []
    further = {"s": ["-D__OPTIMIZE_SIZE__"], "z": ["-D__OPTIMIZE_SIZE__"], "fast": ["-ffast-math"]}
    return ["-D__OPTIMIZE__", "-U__NO_INLINE__", *further.get(level, [])]


def values_of(flags: Iterable[str], options: Iterable[str]) -> list[str]:
    wanted = set(options)
    return [value for option, value in _options(flags) if option in wanted and value is not None]


def search_path(flags: Iterable[str]) -> SearchPath:
    """Folders are searched by their kind, whatever their order. One that is also a system folder counts as that."""
    options = [(option, value) for option, value in _options(flags) if option in _FOLDER_OPTIONS and value]
    own, system, quoted, last = ([value for option, value in options if option == kind] for kind in _FOLDER_OPTIONS)
    angled = [folder for folder in own if folder not in (*system, *last)] + system + last
    return SearchPath(tuple(dict.fromkeys(angled)), tuple(quoted))


def forced_includes(flags: Iterable[str]) -> list[str]:
    return values_of(flags, _FORCED_OPTIONS)


def macros(flags: Iterable[str]) -> dict[str, str]:
    """What the flags leave defined: `NAME` or `NAME=VALUE`, by name."""
    defined: dict[str, str] = {}
    for option, value in _options(flags):
        if option in ("-D", "-U") and value:
            defined.pop(name := re.split(r"[=(]", value)[0], None)
            if option == "-D":
                defined[name] = value
    return defined
