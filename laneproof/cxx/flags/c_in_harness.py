"""A harness is C++. Its verdict on a C function stands only if both languages compile it to the same code."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from laneproof.cxx.clang import driver
from laneproof.cxx.clang.driver import Language, Options
from laneproof.cxx.flags.configurations import as_c, narrow
from laneproof.ir.tokens import NAME
from laneproof.support.results import Narrowing, NarrowingKind, Result, Verdict

_ROOT = "laneproof_root"
_ENTITY = re.compile(rf"(?ms)^define [^@\n]*(@(?:{NAME})).*?^}}|^([@%](?:{NAME})) = [^\n]*")
_REFERENCE = re.compile(rf"[@%](?:{NAME})")
_WITHOUT_MEANING = re.compile(
    r"(?m),? ![\w.]+ !\d+| #\d+| *; preds = .*|, comdat.*| comdat\b|\b(noundef|dso_local|(local_)?unnamed_addr"
    r"|internal|private|linkonce_odr|available_externally|tail|notail) |, align \d+"
)
_NO_SHIFT_CHECK = "-fno-sanitize=shift-base"  # C forbids a shift into the sign bit, and C++ does not


class FunctionText(NamedTuple):
    text: str
    file: str
    name: str


def judged(result: Result, functions: Iterable[FunctionText], options: Options) -> Result:
    if options.language is not Language.C or result.verdict in (Verdict.UNKNOWN, Verdict.VACUOUS):
        return result
    for function in functions:
        if result.verdict.passed:
            narrow(result, [narrowing.text for narrowing in narrowings(function, options)])
        elif _is_same(function, options, [_NO_SHIFT_CHECK]) is False:
            result.verdict, result.counterexample = Verdict.UNKNOWN, None
            result.reason = f"`{function.name}` fails as C++, but may mean something else in C; "
            result.reason += "a check_ function in the file is compiled as C"
            break
    return result


def narrowings(function: FunctionText, options: Options) -> list[Narrowing]:
    """What a pass in a harness rests on."""
    if options.language is not Language.C or _is_same(function, options, []):
        return []
    return [Narrowing(NarrowingKind.CONFIGURATION, f"`{function.name}` means in C what it does in C++")]


def _is_same(function: FunctionText, options: Options, flags: list[str]) -> bool | None:
    """None if the whole file does not compile, as where a header is missing."""
    in_c, in_cpp = (_code(function, each, flags) for each in (as_c(options), options))
    return None if in_c is None or in_cpp is None else in_c == in_cpp


def _code(function: FunctionText, options: Options, flags: list[str]) -> list[str] | None:
    """The optimised IR of a function and all that it names, traps included, with names replaced by numbers."""
    linkage = "" if options.compiles_c else 'extern "C" '
    text = f"{function.text}\n{linkage}void *{_ROOT}(void) {{ return (void *)&{function.name}; }}"
    with driver.scratch_copy(text, function.file) as source:
        output = source.with_suffix(".ll")
        try:
            driver.build(source, output, function.file, options, *_optimised(flags))
        except driver.CompileError:
            return None
        ir = output.read_text(encoding="utf-8", errors="surrogateescape")
    entities = {found[1] or found[2]: found[0] for found in _ENTITY.finditer(ir)}
    order = [f"@{_ROOT}"]

    def numbered(found: re.Match[str]) -> str:
        if found[0] not in entities:
            return found[0]
        if found[0] not in order:
            order.append(found[0])
        return f"<{order.index(found[0])}>"

    return [_REFERENCE.sub(numbered, _WITHOUT_MEANING.sub("", entities[name])) for name in order]


def _optimised(flags: list[str]) -> list[str]:
    """The optimiser removes what differs only in form, such as C's comparisons having the type `int`."""
    return ["-S", "-emit-llvm", "-O2", "-w", "-g0", "-fno-strict-aliasing", "-fno-finite-loops", *flags]
