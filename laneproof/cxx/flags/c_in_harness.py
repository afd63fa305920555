"""A harness is C++. Its verdict on a C function stands only if both languages compile it to the same code."""

import json
import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from laneproof.cxx.clang import driver
from laneproof.cxx.clang.driver import Language, Options
from laneproof.cxx.flags.configurations import as_c, narrow
from laneproof.cxx.syntax.lexical import decode, encode, quoted_file
from laneproof.ir.tokens import NAME
from laneproof.support.results import Narrowing, NarrowingKind, Result, Verdict

_ROOT = "laneproof_root"
_ENTITY = re.compile(rf"(?ms)^define [^@\n]*(@(?:{NAME})).*?^}}|^([@%](?:{NAME})) = [^\n]*")
_REFERENCE = re.compile(rf"[@%](?:{NAME})")
_WITHOUT_MEANING = re.compile(
    r"(?m),? ![\w.]+ !\d+| #\d+| *; preds = .*|, comdat.*| comdat\b|\b(noundef|dso_local|(local_)?unnamed_addr"
    r"|internal|private|linkonce_odr|available_externally|tail|notail) |, align \d+"
)
_OPTIMISE = ("-S", "-emit-llvm", "-O2", "-w", "-g0", "-fno-strict-aliasing", "-fno-finite-loops")
_BUILT_IN_INTEGER = re.compile(r"((un)?signed|char|short|int|long|__int128|_BitInt\(\d+\)| )+")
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
    ir = _optimised(text, function.file, options, flags)
    if ir is None and not options.compiles_c and (casts := implicit_casts(function.text, function.file, options)):
        ir = _optimised(with_casts(text, function.file, casts), function.file, options, flags)
    if ir is None:
        return None
    entities = {found[1] or found[2]: found[0] for found in _ENTITY.finditer(ir)}
    order = [f"@{_ROOT}"]

    def numbered(found: re.Match[str]) -> str:
        if found[0] not in entities:
            return found[0]
        if found[0] not in order:
            order.append(found[0])
        return f"<{order.index(found[0])}>"

    return [_REFERENCE.sub(numbered, _WITHOUT_MEANING.sub("", entities[name])) for name in order]


def _optimised(text: str, file: str, options: Options, flags: list[str]) -> str | None:
    """The optimiser removes what differs only in form, such as C's comparisons having the type `int`."""
    with driver.scratch_copy(text, file) as source:
        output = source.with_suffix(".ll")
        try:
            driver.build(source, output, file, options, *_OPTIMISE, *flags)
        except driver.CompileError:
            return None
        return output.read_text(encoding="utf-8", errors="surrogateescape")


@lru_cache(maxsize=4)
def implicit_casts(text: str, file: str, options: Options) -> dict[int, tuple[str, str]]:
    """The lines with conversions that only C makes unasked: each as it is, and with those written as casts."""
    data, start = encode(text), len(encode(driver.numbered("", file))) - 1
    insertions = set[tuple[int, str]]()
    waiting = [json.loads(driver.syntax_tree(text, file, as_c(options), "").output or "{}")]
    while waiting:
        waiting += (node := waiting.pop()).get("inner", [])
        if _is_only_in_c(node) and (span := _span(node["range"])):
            first, end = span[0] - start, span[1] - start
            if b"\n" not in data[first:end]:
                insertions |= {(first, f"({node['type']['qualType']})("), (end, ")")}
            else:  # an edit stays within its line
                insertions.add((first, f"({node['type']['qualType']})"))
    for offset, insertion in sorted(insertions, reverse=True):
        data = data[:offset] + encode(insertion) + data[offset:]
    lines = enumerate(zip(text.split("\n"), decode(data).split("\n"), strict=True), 1)
    return {number: (old.strip(), new.strip()) for number, (old, new) in lines if old != new}


def with_casts(text: str, file: str, casts: Mapping[int, tuple[str, str]]) -> str:
    """For a text that holds lines of the file, under their own numbers."""
    lines, number, is_in_file = text.split("\n"), 1, True
    for index, line in enumerate(lines):
        if marker := re.fullmatch(r"#line (\d+) (.*)", line):
            number, is_in_file = int(marker[1]), marker[2] == quoted_file(file)
            continue
        if is_in_file and number in casts:
            lines[index] = line.replace(*casts[number])
        number += 1
    return "\n".join(lines)


def _is_only_in_c(node: dict[str, Any]) -> bool:
    """From `void *` or another pointer to a pointer, or from an integer to an enumeration."""
    if node.get("kind") != "ImplicitCastExpr":
        return False
    target = node["type"].get("desugaredQualType", node["type"]["qualType"])
    if node["castKind"] == "BitCast":
        return not target.endswith("void *")
    return node["castKind"] == "IntegralCast" and not _BUILT_IN_INTEGER.fullmatch(target)


def _span(extent: dict[str, Any]) -> tuple[int, int] | None:
    """In the compiled file, unless it is in a header. A macro's argument is edited, and else its whole call."""
    ends = [extent["begin"], extent["end"]]
    if all(end.get("expansionLoc", {}).get("isMacroArgExpansion") for end in ends) or all(
        "spellingLoc" in end and "includedFrom" not in end["spellingLoc"] for end in ends
    ):
        begin, end = (end["spellingLoc"] for end in ends)
    else:
        begin, end = (end.get("expansionLoc", end) for end in ends)
    if any("includedFrom" in place or "offset" not in place for place in (begin, end)):
        return None
    return begin["offset"], end["offset"] + end["tokLen"]
