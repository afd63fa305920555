"""The ways in which extracted code may mean something else than the real build. Each makes a pass `bounded`."""

import re
from collections.abc import Iterable, Iterator

from laneproof.cxx.clang import allowed_flags
from laneproof.cxx.clang.program import Program
from laneproof.cxx.extract.extraction import Extraction
from laneproof.cxx.syntax import trees
from laneproof.cxx.syntax.decls import Decl
from laneproof.cxx.syntax.lexical import is_writable, macro_conditions, macros, tokens, without_literals, words
from laneproof.cxx.syntax.uses import with_users
from laneproof.support.results import Narrowing, NarrowingKind

_QUALIFIED_NAME = re.compile(r"::\s*\w+")
_PACKING_OPERATOR = re.compile(r'\b(?:_Pragma|__pragma)\s*\(\s*"?\s*pack\b')


def narrowings_of(extraction: Extraction, program: Program) -> Iterator[Narrowing]:
    ambiguous = [path for path in extraction.guessed_in_use if extraction.guessed[path] > 1]
    guesses = {
        "of several headers with one name, these are the right ones": ambiguous,
        "the parts of these that do not compile here make no difference": _missed(extraction, program),
        "no class that is missing has a member that hides these": _hidden(extraction),
        "it makes no difference that these are `final`": _no_longer_final(extraction),
    }
    for statement, names in guesses.items():
        yield from _about(NarrowingKind.GUESSED_TYPE, statement, names)
    is_packed = any(_PACKING_OPERATOR.search(outline.source.text) for outline in extraction.outlines.values())
    if is_packed and not extraction.is_complete and any(decl.members for decl in extraction.kept):
        yield Narrowing(NarrowingKind.GUESSED_TYPE, "no `_Pragma` packs a class that the code uses")
    yield from _about(NarrowingKind.CONFIGURATION, "no missing header defines these macros", _doubtful(extraction))


def _about(kind: NarrowingKind, statement: str, names: Iterable[str]) -> Iterator[Narrowing]:
    if listed := sorted(set(names)):
        yield Narrowing(kind, f"{statement}: {', '.join(listed)}")


def _no_longer_final(extraction: Extraction) -> Iterator[str]:
    """Only a type trait can tell."""
    if any("is_final" in name for name in extraction.needed):
        for decl in filter(extraction.is_derived_from, extraction.kept):
            if "final" in decl.uses:
                yield from decl.names


def _doubtful(extraction: Extraction) -> set[str]:
    """The macros that select some of the code, or of its macros, and that nothing in view defines."""
    if not extraction.missing:
        return set()
    tested = set[str]().union(*[decl.tested_macros for decl in extraction.closure.in_use])
    for outline in extraction.outlines.values():
        tested.update(*[tests for name, tests in macro_conditions(outline.source.text) if name in extraction.needed])
    given = {re.split(r"[=(]", value)[0] for value in allowed_flags.values_of(extraction.flags, ["-D", "-U"])}
    return tested - extraction.macros.keys() - given


def _missed(extraction: Extraction, program: Program) -> Iterator[str]:
    """What was given up although the code may use it. That the rest compiles only shows that it has a namesake."""
    running = [decl for decl in extraction.closure.in_use if decl not in extraction.hollow and not decl.members]
    code = " ".join(decl.text[len(decl.signature) :] if decl.is_function else decl.text for decl in running)
    named = extraction.with_macros(words(code))
    copies = any(name.startswith("llvm.memcpy") or "aSE" in name for name in program.module.functions)
    passed = [decl.uses_in_signature - {decl.owner} for decl in running if decl.is_function and copies]
    whole = named.union(*passed)  # the classes of which the code may make or copy an object
    yield from _pasted(extraction, named)
    for decl in extraction.left_out:
        if decl.is_function and decl.implicit and not decl.is_constructor:
            matters = _may_replace_built_in(decl, code) or not decl.names.isdisjoint(named)
        elif decl.is_variable and decl.parent and "static" not in decl.uses:
            matters = extraction.closure.sees_layout or decl.owner in whole or not named.isdisjoint(decl.names)
        else:
            matters = not decl.names.isdisjoint(named - extraction.request.variables)
        if matters:
            yield from decl.names & named if decl.is_macro_call else decl.names
    for decl in extraction.hollow:
        if decl.bases and (extraction.closure.sees_layout or not decl.names.isdisjoint(whole)):
            yield from decl.names


def _hidden(extraction: Extraction) -> Iterator[str]:
    """The outer names that are used in a class whose definition, or one of whose bases, is missing."""
    kept = extraction.kept
    classes = [decl for decl in kept if decl.type_name]
    defined = {decl.type_name[-1] for decl in classes}
    opaque = {decl.owner for decl in kept if decl.qualifier and not extraction.is_namespace(decl.owner)} - defined
    opaque |= {decl.type_name[-1] for decl in classes if decl.bases and decl in extraction.hollow}
    opaque -= extraction.request.bases.keys()  # a specification's stand-in takes the base's place
    if not opaque:
        return
    aliases = [(decl.names, decl.uses) for decl in kept if decl.is_alias]
    opaque = with_users(opaque, [*aliases, *[(decl.type_name[-1:], decl.bases) for decl in classes]])
    outer = {name for decl in kept if not (decl.owner in defined | opaque or decl.is_macro_call) for name in decl.names}
    outer |= {name for decl in kept for name in decl.scope if extraction.is_namespace(name)} - {"std", "llvm"}
    for decl in extraction.closure.in_use:
        scopes = {*decl.scope, *decl.qualifier}
        if decl.members or (decl.is_function and not decl.body) or decl in extraction.hollow or not scopes & opaque:
            continue
        own = {name for member in kept if member.owner == decl.owner for name in member.names}
        unqualified = words(_QUALIFIED_NAME.sub(" ", without_literals(decl.text))) & decl.free_names
        yield from extraction.with_macros(unqualified) & outer - own - {*decl.qualifier} - (scopes & (defined | opaque))


def _pasted(extraction: Extraction, named: set[str]) -> Iterator[str]:
    """The macros whose calls were left out, and which may make a name of the code's with `##`."""
    calls = [decl for decl in extraction.decls if decl.is_macro_call and decl not in extraction.kept]
    if extraction.is_complete or not calls:
        return
    for outline in extraction.outlines.values():
        for macro in macros(outline.source.text):
            affixes = set(re.findall(r"(\w+) ?##|## ?(\w+)", macro.replacement))
            fixed = {word for pair in affixes for word in pair if word} - set(macro.parameters or ())
            given = {word for call in calls if macro.name in call.names for word in call.names} if affixes else set()
            if any(a + b in named or b + a in named for a in given for b in fixed or given):
                yield macro.name


def _may_replace_built_in(operator: Decl, code: str) -> bool:
    """An operator on an enumeration has a built-in rival. One that writes to a stream has none."""
    symbol = "".join(operator.names).removeprefix("operator").strip()
    parameters = trees.parameters_of(operator.node.child_by_field_name("declarator"))
    is_printer = symbol == "<<" and any(is_writable(parameter.type) for parameter in parameters)
    is_free = operator.is_friend or not operator.owner
    return is_free and not is_printer and set(tokens(symbol)) <= set(tokens(without_literals(code)))
