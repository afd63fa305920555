"""Asks clang which of a function's expressions are enumerations, of what type and, for an enumerator, of what value.

Its dump spells such a type as it was written, in a scope that it does not give. So each expression is probed in place.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from laneproof.cxx.clang import driver
from laneproof.cxx.syntax.lexical import decode
from laneproof.cxx.syntax.source import FunctionDef

_INTEGERS = [
    "char",
    *[f"{s} {n}" for s in ("signed", "unsigned") for n in ("char", "short", "int", "long", "long long")],
]
# Overload resolution finds what an unscoped one promotes to, which is its underlying type if it states one.
_PRELUDE = (
    "".join(f"{each} laneproof_promoted({each});" for each in ["bool", *_INTEGERS])
    + """
template <int, class, long long> struct laneproof_enum {};
template <class T, bool = __is_enum(T)> struct laneproof_base {};
template <class T> struct laneproof_base<T, true> { using type = __underlying_type(T); };
template <int N, long long V, class T, class = typename laneproof_base<T>::type>
auto laneproof_probe(const T &x, int) -> laneproof_enum<N, decltype(laneproof_promoted(x)), V>;
template <int N, long long V, class T>
laneproof_enum<N, typename laneproof_base<T>::type, V> laneproof_probe(const T &, long);
template <int, long long, class T> char laneproof_probe(const T &, ...);
"""
)
_ANSWER = re.compile(r'"laneproof_enum<(\d+), ([a-z ]+), (-?\d+)L*>"')


class Occurrence(NamedTuple):
    """An expression, by its offsets in the source."""

    start: int
    end: int
    is_enumerator: bool


class EnumValue(NamedTuple):
    integer_type: str
    value: int | None


def enumerations(
    function: FunctionDef, occurrences: Sequence[Occurrence], options: driver.Options
) -> dict[Occurrence, EnumValue]:
    """Nothing if a probe does not compile, as around a lambda before C++20."""
    if not occurrences or options.language is driver.Language.C:
        return {}
    source = function.source
    tree = driver.syntax_tree(_PRELUDE + _with_probes(source.data, occurrences), source.path, options, function.name)
    answers: dict[Occurrence, set[EnumValue]] = {}
    for number, type_, value in _ANSWER.findall(tree.output) if tree.compiles else ():
        each = occurrences[int(number)]
        answers.setdefault(each, set()).add(EnumValue(type_, int(value) if each.is_enumerator else None))
    # A macro may expand its argument in several scopes.
    return {each: only for each, (only, *others) in answers.items() if not others and only.integer_type != "bool"}


def _with_probes(data: bytes, occurrences: Sequence[Occurrence]) -> str:
    insertions = []
    for number, (start, end, is_enumerator) in enumerate(occurrences):
        text = data[start:end]
        value = b"(long long)" + text if is_enumerator else b"0"
        insertions += [(start, -end, b"((void)sizeof(::laneproof_probe<%d, %b>(%b, 0)), " % (number, value, text))]
        insertions += [(end, -len(data) - 1, b")")]
    for offset, _, text in sorted(insertions, reverse=True):
        data = data[:offset] + text + data[offset:]
    return decode(data)
