"""Chooses the stand-ins for LLVM's headers, and the standard headers, that some code needs."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

from laneproof.cxx.clang.pasting import header_text, pasted
from laneproof.cxx.syntax.lexical import words
from laneproof.execute.source import libm
from laneproof.support.results import Narrowing, NarrowingKind

PLACE = "<laneproof>/"
"""What the file name of all C++ that is ours starts with."""
CALL = PLACE + "call"
"""That of the harness's call of the code under test."""

TESTED_RELEASE = 22
"""The LLVM with which the tests compare the stand-ins."""

ASSERTS = words(
    "assert IGC_ASSERT IGC_ASSERT_MESSAGE IGC_ASSERT_EXIT IGC_ASSERT_EXIT_MESSAGE IGC_ASSERT_UNREACHABLE "
    "vASSERT vISA_ASSERT vISA_ASSERT_INPUT vISA_ASSERT_UNREACHABLE"
)
"""Stand-ins that win over a project's own macros, which may do nothing, throw, or call what has no body."""

UNTESTED = words(
    "countPopulation countTrailingZeros countLeadingZeros countTrailingOnes countLeadingOnes PowerOf2Floor "
    "makeArrayRef ConstantFP ScalableVectorType"
)
"""Those that the tests cannot compare with libLLVM's: it has dropped them, or ours are only names."""

_VALUE_HEADERS = ("apint.h", "known_bits.h", "types.h", "value_types.h", "constants.h")
_HIDDEN = re.compile(r"(?s)namespace detail \{.*?\} // namespace detail|template <(?:[^<>]|<[^<>]*>)*>\s*")
_DECLARATION = re.compile(r"(?m)^(?:(?:struct|class|#define) (\w+)|(?=\w)(?:[^\s=]+ )+?\*?(\w+)(?:\(| = ))")
CMATH = {*libm.SIGNATURES, "isnan", "isinf", "isfinite", "isnormal", "isunordered", "signbit", "fpclassify"}
_PLAIN_NAMES = {"abs", "memcpy", "memmove", "memset", "memcmp", *[f"{name}f" for name in libm.SIGNATURES]}
"""Those that need no `std::`, and are seldom the user's own."""
_CUDA_NAMES = {
    "cuda_runtime.h": r"__(?!builtin|u?int128|bf16|fp16|float128|is_|has_|[a-z]+_*of)[a-z]\w*(?<!__)"
    r"|(make_)?(u?(char|short|int|long|longlong)|float|double)[1-4]|(thread|block)Idx|(block|grid)Dim",
    "cuda_fp16.h": r"half2?|__\w*half\w*|__h[a-z]\w*",
    "cuda_bf16.h": r"\w*bfloat16\w*",
    "cuda_fp8.h": r"__nv_\w*fp8\w*",
}
_STANDARD = {
    "algorithm": "min max minmax clamp sort stable_sort reverse rotate copy copy_n fill fill_n find find_if count "
    "count_if all_of any_of none_of equal transform lower_bound upper_bound min_element max_element for_each",
    **{name: name for name in ("array", "bitset", "deque", "list", "map", "set", "string", "string_view", "vector")},
    **{name: name for name in ("unordered_map", "unordered_set", "variant")},
    "cmath": " ".join([*CMATH, *[f"{name}f" for name in libm.SIGNATURES]]),
    "cstdlib": "abs div",
    "cstring": "memcpy memmove memset memcmp",
    "functional": "function",
    "iterator": "begin end size next prev distance back_inserter",
    "limits": "numeric_limits",
    "memory": "unique_ptr make_unique",
    "numeric": "accumulate iota gcd lcm",
    "optional": "optional nullopt make_optional",
    "tuple": "tuple tie make_tuple get",
    "type_traits": "is_same_v is_signed_v is_unsigned_v is_integral_v enable_if_t conditional_t make_unsigned_t "
    "make_signed_t underlying_type_t",
    "utility": "pair make_pair swap move forward exchange",
}


@dataclass(frozen=True)
class Prelude:
    text: str
    names: list[str]
    """The stand-ins that the code names."""

    @property
    def assumptions(self) -> tuple[str, ...]:
        return (f"stand-ins for LLVM's {', '.join(self.names)}",) if self.names else ()


def prelude(wanted: Iterable[str], more: str = "", headers: Iterable[str] = ()) -> Prelude:
    """C++ that declares, in namespace `llvm`, each of these names that has a stand-in; then `more`."""
    offers = offered()
    names = sorted(name for name in set(wanted) if name in offers)
    includes = "".join(f'#include "{h}"\n' for h in ["support.h", *headers, *[offers[name] for name in names]])
    exports = "".join(f"using standins::{name}; " for name in names if offers[name] != "errors.h")
    seen: set[str] = set()
    text = inlined(f"{includes}namespace llvm {{ {exports}}}\nusing namespace llvm;\n", "prelude", seen)
    return Prelude(text + inlined(more, "stand-ins", seen), names)


def on_both_sides(text: str) -> str:
    """Makes the functions in it CUDA's `__host__ __device__`. The standard headers that it names are read before."""
    includes = "".join(re.findall(r"(?m)^#include <[\w.]+>\n", text))
    pragma = "#pragma clang force_cuda_host_device"
    return f"\n{includes}#define LANEPROOF_DEVICE_HARNESS\n{pragma} begin\n{text}\n{pragma} end\n"


def untested(names: Iterable[str]) -> list[Narrowing]:
    doubtful = sorted(UNTESTED.intersection(names))
    text = f"the stand-ins for {', '.join(doubtful)}, which are not tested against LLVM, do what LLVM's do"
    return [Narrowing(NarrowingKind.STAND_IN, text)] if doubtful else []


def has_values(names: Iterable[str]) -> bool:
    """Whether one of these is a value type, such as `APInt` or `MVT`."""
    return any(offered().get(name) in _VALUE_HEADERS for name in names)


@cache
def vocabulary() -> set[str]:
    """Every word of the stand-ins, their members' names among them, and of the standard headers that come with them."""
    texts = [*map(header_text, set(offered().values())), *_STANDARD.values(), "llvm std"]
    vectors = re.findall(r"\bV\((\d+), (\w+)\)", header_text("value_types.h"))
    return words(" ".join(texts)) | {f"v{lanes}{element}" for lanes, element in vectors}


def has_class(names: Iterable[str]) -> bool:
    """Whether one of these is laid out otherwise than LLVM's."""
    return any(offered()[name] not in ("errors.h", "math.h", "casting.h") for name in names)


def macros_among(names: Iterable[str]) -> list[str]:
    """These come together, so one of them could hide a function of the user's."""
    return sorted(name for name in names if offered().get(name) == "errors.h" and name not in ASSERTS)


@cache
def offered() -> dict[str, str]:
    """The header of each stand-in. One is a macro, or starts a line outside namespace `detail`."""
    offers: dict[str, str] = {}
    for header in ("errors.h", "math.h", "maybe_align.h", "casting.h", "vectors.h", "ranges.h", *_VALUE_HEADERS):
        names = map("".join, _DECLARATION.findall(_HIDDEN.sub("", header_text(header))))
        offers |= {name: header for name in names if name not in offers and not name.lower().startswith("laneproof")}
    return offers


def library_inputs(names: Iterable[str], *, real_llvm: bool = False) -> str:
    """What tells `probe.h` how to make LLVM's value types, if code with these names may have any."""
    return inlined('#include "llvm_inputs.h"\n', "inputs", set()) if real_llvm or has_values(names) else ""


def inlined(text: str, name: str, seen: set[str]) -> str:
    return pasted(text, name, seen, PLACE)


def cuda_headers(names: Iterable[str]) -> list[str]:
    """Those that may declare these names."""
    named = list(names)
    return [header for header, pattern in _CUDA_NAMES.items() if any(re.fullmatch(pattern, name) for name in named)]


def standard_includes(code: str) -> str:
    """The standard headers that code would have got through the headers that it lacks."""
    used = set(re.findall(r"\bstd::(\w+)", code)) | (words(code) & _PLAIN_NAMES)
    if re.search(r"\busing\s+namespace\s+std\b", code):
        used |= words(code)
    return "".join(f"#include <{header}>\n" for header, names in _STANDARD.items() if used & set(names.split()))
