"""Makes the new version's harness speak in the old version's terms: its enumerators' numbers and its variables' names.

Callers write `Mode::A`, and not its number, so two versions are given, and must give, enumerators of the same name.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher
from functools import lru_cache

from laneproof.cxx.clang.driver import is_library
from laneproof.cxx.clang.program import Program
from laneproof.cxx.extract.standins import PLACE
from laneproof.cxx.harness.parts import qualified
from laneproof.cxx.harness.probe import Probe
from laneproof.cxx.harness.subject import ASSUME, OURS
from laneproof.cxx.syntax.lexical import line_marker, squeezed, words
from laneproof.cxx.syntax.outline import Outline
from laneproof.cxx.syntax.source import SourceFile
from laneproof.cxx.syntax.trees import variable_of
from laneproof.ir.module import Node
from laneproof.support.results import Narrowing, NarrowingKind

_COMPOSITE = re.compile(r"(?m)^(!\d+) = (?:distinct )?!DICompositeType\(tag: DW_TAG_(\w+)_type")
_TYPEDEF = re.compile(r"(?m)^(!\d+) = !DIDerivedType\(tag: DW_TAG_typedef")

Enumerators = dict[str, int]
Fields = list[tuple[str, str, str]]
"""Each one's name, offset and size."""


@dataclass
class Translation:
    code: str = ""
    """Specialisations of `probe.h`'s templates."""
    is_guessed: bool = False
    """Whether some enumeration is matched with one of another name."""
    renamed: list[tuple[str, str]] = field(default_factory=list)
    """In words. Each comes after part of a symbol that is called if an input or output has its type."""
    limits: list[tuple[str, Narrowing]] = field(default_factory=list)
    """Likewise, for an input."""

    def new_symbol(self) -> str:
        return f"laneproof_type{len(self.code)}_"

    def applied(self, translated: Probe) -> Probe:
        """With what it assumes of the types that this entry point has."""
        symbols = "\n".join(translated.program.mentioned_from(translated.program.function(translated.entry)))
        assumptions = (*translated.assumptions, *[text for symbol, text in self.renamed if symbol in symbols])
        narrowings = (*translated.narrowings, *[limit for symbol, limit in self.limits if symbol in symbols])
        return replace(translated, assumptions=assumptions, narrowings=narrowings)


def translation(old: Probe, new: Probe) -> Translation:
    found = Translation()
    (old_enums, old_classes), (new_enums, new_classes) = _types(old.program), _types(new.program)
    for name, after in new_enums.items():
        kin = [each for other, each in old_enums.items() if other not in new_enums and each.keys() & after.keys()]
        before = old_enums.get(name) or max(kin, key=lambda each: len(each.keys() & after.keys()), default=after)
        found.is_guessed |= bool(kin) and name not in old_enums
        if before != after:
            _renumber(found, name, before, after)
    for name in sorted(old_classes.keys() & new_classes.keys()):
        if pairs := [pair for pair in _renamed(old_classes[name], new_classes[name]) if _is_renaming(old, new, *pair)]:
            _relabel(found, name, pairs)
    return found


@lru_cache(maxsize=4)
def renamed_globals(old: SourceFile, new: SourceFile) -> dict[str, str]:
    """Old names by new ones, in full. They go by the whole files, so that all functions have one correspondence."""
    gone, come = _globals_only_in(old, new), _globals_only_in(new, old)
    matched = [kind for kind in come if len(come[kind]) == len(gone[kind])]
    return {now: was for kind in matched for now, was in zip(come[kind], gone[kind], strict=True)}


def _globals_only_in(source: SourceFile, other: SourceFile) -> dict[tuple[str, ...], list[str]]:
    """In order, by scope and type. One that is set from outside the file is known there by its name."""
    found, theirs = defaultdict(list), words(other.text)
    for decl in Outline(source).decls:
        if decl.is_variable and not (decl.is_constant or decl.qualifier or decl.option_type or "extern" in decl.uses):
            for declarator in decl.node.children_by_field_name("declarator"):
                if (variable := variable_of(decl.node, declarator)).name not in theirs:
                    found[(*decl.scope, squeezed(variable.type))].append(qualified(decl, (variable.name,)))
    return found


@lru_cache(maxsize=4)
def _types(program: Program) -> tuple[dict[str, Enumerators], dict[str, Fields]]:
    """The user's enumerations and classes, each by C++ that names it."""
    module, enums, classes = program.module, {}, {}
    typedefs = [node for node in map(module.node, _TYPEDEF.findall(module.text)) if _is_users(program, node)]
    aliases = {node.fields.get("baseType"): (_scope(program, node), node.string("name")) for node in typedefs[::-1]}
    for reference, tag in _COMPOSITE.findall(module.text):
        node = module.node(reference)
        scope, name = _scope(program, node), node.string("name")
        if not name and reference in aliases:
            scope, name = aliases[reference]
        if scope is None or not _is_users(program, node):
            continue
        parts = [module.node(item) for item in module.node(node.fields.get("elements", "")).items]
        if tag == "enumeration" and parts:
            spelt = f"{scope}::{name}" if name else f"decltype({scope}::{parts[0].string('name')})"
            enums[spelt] = {part.string("name"): int(part.fields["value"]) for part in parts}
        elif name:
            members = [part for part in parts if part.fields.get("tag") == "DW_TAG_member" and "size" in part.fields]
            classes[f"{scope}::{name}"] = [
                (m.string("name"), m.fields.get("offset", "0"), m.fields["size"]) for m in members
            ]
    return enums, classes


def _is_users(program: Program, node: Node) -> bool:
    file = program.line_of(node).file
    return not (file.startswith(PLACE) or is_library(file))


def _scope(program: Program, node: Node) -> str | None:
    """None inside a function or an unnamed class."""
    outer = program.module.node(node.fields.get("scope", ""))
    if outer.kind in ("", "DIFile", "DICompileUnit"):
        return ""
    name, around = outer.string("name"), _scope(program, outer)
    if around is None or not (outer.kind == "DINamespace" or (outer.kind == "DICompositeType" and name)):
        return None
    return f"{around}::{name}" if name else around


def _renamed(before: Fields, after: Fields) -> Iterator[tuple[str, str]]:
    """Fields with one place and size, whose names each occur in one version only."""
    old_names, new_names = ({name for name, *_ in fields} for fields in (before, after))
    gone = {(offset, size): name for name, offset, size in before if name not in new_names}
    for name, offset, size in after:
        if name and name not in old_names and gone.get((offset, size)):
            yield gone[offset, size], name


def _is_renaming(old: Probe, new: Probe, was: str, now: str) -> bool:
    """A class that is cut down to the fields that the code names only seems to have lost or gained one."""
    if not any(limit.kind is NarrowingKind.GUESSED_TYPE for limit in (*old.narrowings, *new.narrowings)):
        return True
    old_words, new_words = (words(probe.source.text) if probe.source else set() for probe in (old, new))
    declares = all(
        re.search(rf"\w[ *&]+{name}\s*[;:={{]", p.source.text) for name, p in ((was, old), (now, new)) if p.source
    )
    return declares and was not in new_words and now not in old_words


def _counterparts(before: Enumerators, after: Enumerators) -> dict[str, str]:
    """Old names to new ones. Those that stand where as many others stood were renamed."""
    pairs = {name: name for name in before if name in after}
    old, new = list(before), list(after)
    for _, a, a_end, b, b_end in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        gone, come = [n for n in old[a:a_end] if n not in after], [n for n in new[b:b_end] if n not in before]
        if len(gone) == len(come):
            pairs |= zip(gone, come, strict=True)
    return pairs


def _relabel(found: Translation, name: str, pairs: list[tuple[str, str]]) -> None:
    function = f"{found.new_symbol()}label"
    tests = "".join(f'is_named(name, "{now}") ? "{was}" : ' for was, now in pairs)
    found.code += (
        f"template <> struct Relabelled<{name}> {{ static constexpr bool is_needed = true;"
        f" static const char *{function}(const char *name) {{ return {tests}name; }}"
        f" static constexpr auto label = {function}; }};\n"
    )
    found.renamed += [(function, f"the field `{now}` of {name[2:]} is the old `{was}`") for was, now in pairs]


def _renumber(found: Translation, name: str, before: Enumerators, after: Enumerators) -> None:
    """By a permutation of the integers, so that two different results never look the same."""
    pairs = _counterparts(before, after)
    inward: dict[int, int] = {}
    for was, now in pairs.items():
        if before[was] not in inward and after[now] not in inward.values():
            inward[before[was]] = after[now]
    removed = set(before.values()) - inward.keys()
    vacated, taken = inward.keys() - inward.values(), set(inward.values()) - inward.keys()
    inward |= zip(sorted(taken), sorted(vacated), strict=True)
    outward = {new: old for old, new in inward.items()}
    symbol = found.new_symbol()
    function = f"{symbol}inward"
    # Under this file's name, a failure puts the input outside the domain.
    refusals = "".join(f'if (n == {_literal(n)}) laneproof_fail("a removed enumerator");' for n in sorted(removed))
    labels = "".join(
        f'laneproof_label(place, uint64_t({_literal(outward.get(n, n))}), "{e}");' for e, n in after.items()
    )
    found.code += (
        f"{line_marker(ASSUME, 1)}inline __int128 {function}(__int128 n) "
        f"{{ {refusals} return {_mapping(inward)}; }}{OURS}"
        f"template <> struct Renumbered<{name}> {{ static __int128 inward(__int128 n) {{ return {function}(n); }}"
        f" static __int128 {symbol}outward(__int128 n) {{ return {_mapping(outward)}; }}"
        f" static constexpr auto outward = {symbol}outward;"
        f" static void label(int place) {{ {labels} }} }};\n"
    )
    found.renamed += [
        (symbol, f"the enumerator `{now}` is the old `{was}`") for was, now in pairs.items() if was != now
    ]
    if removed or any(before[was] != after[now] for was, now in pairs.items()):
        text = f"each `{name.removeprefix('::')}` is an enumerator that both versions have, since their numbers differ"
        found.limits.append((function, Narrowing(NarrowingKind.ENUMERATORS, text)))


def _mapping(numbers: dict[int, int]) -> str:
    cases = "".join(f"case {_literal(a)}: return {_literal(b)};" for a, b in numbers.items() if a != b)
    return f"[n]() -> __int128 {{ switch (n) {{ {cases} default: return n; }} }}()"


def _literal(number: int) -> str:
    return f"__int128({number}ull)" if number >= 0 else f"-__int128({-number}ull)"
