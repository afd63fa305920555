"""The predefined macros that the build's compiler may have otherwise than our clang, and whether code depends on one.

Portable headers test such macros all the time, mostly to choose attributes. So a test in a header counts only if the
file uses a macro or a declaration that it leads to. This goes by names, and errs towards a dependence.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path

from laneproof.cxx.clang.driver import Unit
from laneproof.cxx.syntax import lexical
from laneproof.cxx.syntax.lexical import Directive, words

STANDARD = r"\b(?P<macro>__cplusplus|__cpp_\w+)\b"
DEFAULT_STANDARD = (
    r"\b(?P<macro>(?:__cplusplus|__STDC_VERSION__)\b(?!\s*(?:>=|<)\s*(?:199|2011))(?=\s*[<>=!/-])"
    r"|(?<=[<>=] )(?:__cplusplus|__STDC_VERSION__)|__cpp_(?!exceptions|rtti)\w+)"
)
"""With no `-std`, each compiler has its own default, which is at least the standard of 2011."""
_COMMON_BUILTIN = r"__builtin_(?:expect|unreachable|trap|(?:clz|ctz|ffs|popcount|parity)l*|bswap\d+|\w+_overflow)\b"
_PROBE = r"(?<!define )__has_(?:builtin|feature|extension|attribute)(?= *\()"
_CLANG = r"__clang\w*__|__llvm__|__GNUC\w*__|__GNUG__|__VERSION__"
_OF_DROPPED_FLAGS = {
    r"-f(no-)?pi[ce]": r"__(?:PI[CE]|pi[ce])__",
    r"-fsanitize": r"__SANITIZE_\w+|\w+_sanitizer",
    r"-f(no-)?stack-protector": r"__SSP\w*__",
}
_IS_GNU, _IS_CLANG = r"(?:defined[ (]*|ifn?def +)__GNU[CG]__\b *\)?", r"defined[ (]*__clang__\b *\)?"
_IS_EITHER = rf"(?<![!&])(?<![!&] )(?:{_IS_GNU} *\|\| *{_IS_CLANG}|{_IS_CLANG} *\|\| *{_IS_GNU})(?![ )]*&)"
_ATTRIBUTES = words(
    "inline __inline __inline__ __forceinline __attribute__ __declspec gnu clang always_inline noinline visibility "
    "dllexport dllimport unused maybe_unused used deprecated nodiscard warn_unused_result fallthrough hot cold format "
    "printf noreturn flatten artificial nodebug __extension__ __builtin_expect _Pragma __pragma warning "
    "bool true false"
)
"""The words of a macro that cannot change what code computes."""
_LLVM_HEADER = re.compile(r".*/include/llvm(-c)?/")  # a library that, like the standard one, is the same for all


def stray_macros(compiler: str, dropped_flags: Sequence[str]) -> Iterator[str]:
    """Patterns for them. One may also match, outside its group `macro`, a test that both compilers answer alike."""
    if compiler in ("cl", "icl"):
        yield rf"\b(?P<macro>{_CLANG}|{_PROBE}|_MSC_\w*VER)\b"
    elif "clang" not in compiler:
        yield rf"{_IS_EITHER}|{_IS_GNU}|\b(?P<macro>{_CLANG}|__CUDACC_VER_\w+|__INTEL_\w*COMPILER)\b"
        yield rf"__has_builtin *\( *{_COMMON_BUILTIN} *\)|\b(?P<macro>{_PROBE})"
    for flag, macros in _OF_DROPPED_FLAGS.items():
        if any(re.match(flag, dropped, re.IGNORECASE) for dropped in dropped_flags):
            yield rf"\b(?P<macro>{macros})\b"


@lru_cache(maxsize=16)
def used_by(unit: Unit, pattern: str) -> str | None:
    """One of the macros that match, if what was compiled may depend on it."""
    if in_file := _matches(pattern, unit.text):
        return min(in_file)
    own = (Path(name) for name in unit.headers if not _LLVM_HEADER.match(name))
    headers = [path.read_text("latin-1") for path in own if path.is_file()]
    whole = "\n".join([*headers, unit.text])
    if not (tested := _matches(pattern, whole) | _pasting_tests(whole)):
        return None
    headers = [re.sub(pattern, _unless_settled, text) for text in headers]
    from laneproof.cxx.syntax import uses  # only now is the parser needed

    definitions = [each for text in headers for each in _directives(text, uses.EVERYTHING)]
    definitions += [each for text in headers for each in uses.of_declarations(text)]
    definitions += [(words(flag.partition("=")[0][2:]), words(flag)) for flag in unit.flags if flag.startswith("-D")]
    named = words(unit.text) | {uses.EVERYTHING}
    return next((name for name in sorted(tested) if named & uses.with_users([name], definitions)), None)


def _matches(pattern: str, text: str) -> set[str]:
    return {found["macro"] for found in re.finditer(pattern, text) if found["macro"]}


def _pasting_tests(text: str) -> set[str]:
    """The macros with which an `#if` may put one of the compiler's names together."""
    if "##" not in text:
        return set()
    from laneproof.cxx.syntax.uses import with_users

    macros = list(lexical.macros(text))
    pasting, found = {macro.name for macro in macros if "##" in macro.replacement}, set[str]()
    expansions = [(words(macro.replacement) - {"__VA_ARGS__", "__VA_OPT__"}, [macro.name]) for macro in macros]
    for directive in lexical.directives(text):
        named = with_users(directive.operands, expansions) if directive.keyword in ("if", "elif") else set()
        if any(name == "_" or name.startswith("__") for name in named):
            found |= named & pasting
    return found


def _unless_settled(found: re.Match[str]) -> str:
    return found["macro"] or ("if 1" if found[0].startswith("if") else "1")


def _directives(text: str, everything: str) -> Iterator[tuple[Iterable[str], Iterable[str]]]:
    """What each directive gives a meaning to, and the names that decide that meaning."""
    found = list(lexical.with_conditions(text))
    defining = [each for each, _ in found if each.keyword == "define" and each.operands]
    meaningful = {each.operands[0] for each in defining if not _is_attribute(each)}
    attributes = {each.operands[0] for each in defining if words(each.text) & _ATTRIBUTES} - meaningful
    for directive, conditions in found:
        tests = {name for condition in conditions for name in condition.operands}
        if directive.keyword in ("define", "undef") and directive.operands:
            if directive.operands[0] not in attributes:
                yield directive.operands[:1], tests.union(directive.operands[1:])
        elif directive.keyword.startswith("include") or re.match(r"#\s*pragma\s+(pack|p\w+_macro)", directive.text):
            yield [everything], tests.union(directive.operands)


def _is_attribute(definition: Directive) -> bool:
    """Or nothing at all, as an attribute's macro is for the other compilers."""
    macro = next(lexical.macros(definition.text), None)
    if macro is None or re.search(r'\(\s*"?\s*pack', macro.replacement):
        return False
    named, parameters = words(macro.replacement), set(macro.parameters or ())
    if named - _ATTRIBUTES - parameters or re.search(r"[-+*/%&|^~<>?]", lexical.without_literals(macro.replacement)):
        return False
    if named & (_ATTRIBUTES - {"__builtin_expect", "bool", "true", "false"}):
        return True
    has_constant = "__builtin_expect" not in named and re.search(r"""\b(\d|true|false)|["'!]""", macro.replacement)
    return not macro.replacement or (len(parameters) == 1 and not has_constant)
