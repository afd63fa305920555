"""A function that only devices run is not checked as the host would compile it."""

import re
from collections.abc import Sequence

from laneproof.cxx.clang import allowed_flags, driver
from laneproof.cxx.clang.driver import Options
from laneproof.cxx.flags.c_in_harness import FunctionText
from laneproof.cxx.flags.configurations import NotBuilt

_QUOTED = re.compile(r"""\"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])'""")
_MAY_BE_MACRO = re.compile(r"[A-Z_][A-Z0-9_]+")  # of a header that is missing, and perhaps for __host__
_KEEP_SPECIFIERS = ("-U__host__", "-U__device__", "-U__global__")


def require_built(functions: Sequence[FunctionText], options: Options) -> None:
    """Raises `NotBuilt` in the host's compilation of CUDA, if none of the functions runs there."""
    macros = allowed_flags.macros(options.flags)
    is_host = "__CUDACC__" in macros and "__CUDA_ARCH__" not in macros
    if is_host and functions and all(_is_for_devices_only(function, options) for function in functions):
        raise NotBuilt


def _is_for_devices_only(function: FunctionText, options: Options) -> bool:
    """In doubt it is not: anything that looks like a definition of that name must say so."""
    for flags in ((), ("-D__CUDA_ARCH__=800",)):  # the host may not see the function at all
        tokens = driver.preprocess(function.text, function.file, options.with_flags(*_KEEP_SPECIFIERS, *flags))
        heads = _heads(function.name, tokens or "")
        if definitions := [words for words, end in heads if end == "{"]:
            on_host = any("__host__" in words for words, _ in heads)
            on_host |= any(map(_MAY_BE_MACRO.fullmatch, set().union(*definitions)))
            return bool(flags) or (not on_host and all(words & {"__device__", "__global__"} for words in definitions))
    return False


def _heads(name: str, tokens: str) -> list[tuple[set[str], str]]:
    """For each declaration or statement with `name(`: the words before that, and the `;`, `{` or `}` that ends it."""
    plain, use = _QUOTED.sub("", tokens), re.compile(rf"\b{re.escape(name)}\s*\(")
    parts = ((use.search(text), text, end) for text, end in re.findall(r"([^;{}]*)([;{}])", plain + ";"))
    return [(set(re.findall(r"\w+", text[: found.start()])), end) for found, text, end in parts if found]
