"""The ways in which a cut may mean something else than the real build. Each makes a pass `bounded`."""

import re
from collections.abc import Iterable, Iterator, Sequence

from laneproof.cxx.clang.program import Program
from laneproof.cxx.extract import standins
from laneproof.cxx.extract.cutter import Cut
from laneproof.cxx.syntax import trees
from laneproof.cxx.syntax.headers import namesakes
from laneproof.cxx.syntax.lexical import is_writable, macro_conditions, macros, tokens, without_literals, words
from laneproof.cxx.syntax.pieces import Piece
from laneproof.support.results import Narrowing, NarrowingKind

_PACKING_OPERATOR = re.compile(r'\b(?:_Pragma|__pragma)\s*\(\s*"?\s*pack\b')


def gaps(cut: Cut, program: Program, stand_ins: Iterable[str], flags: Sequence[str]) -> Iterator[Narrowing]:
    guess = NarrowingKind.GUESSED_TYPE
    found = {piece.source.path for piece in cut.kept} & cut.guessed.keys()
    ambiguous = [path for path in found if len(namesakes(cut.guessed[path], path)) > 1]
    yield from _about(guess, "of several headers with one name, these are the right ones", ambiguous)
    yield from _about(guess, "the parts of these that do not compile here make no difference", _missed(cut, program))
    texts = (outline.source.text for outline in cut.outlines.values())
    if not cut.is_complete and any(piece.members for piece in cut.kept) and any(map(_PACKING_OPERATOR.search, texts)):
        yield Narrowing(guess, "no `_Pragma` packs a class that the code uses")
    yield from _about(NarrowingKind.CONFIGURATION, "no missing header defines these macros", _doubtful(cut, flags))
    yield from standins.untested(stand_ins)


def _about(kind: NarrowingKind, statement: str, names: Iterable[str]) -> Iterator[Narrowing]:
    if listed := sorted(set(names)):
        yield Narrowing(kind, f"{statement}: {', '.join(listed)}")


def _doubtful(cut: Cut, flags: Sequence[str]) -> set[str]:
    """The macros that select some of the code, or of its macros, and that nothing in view defines."""
    if not cut.missing:
        return set()
    tested = set[str]().union(*[piece.tested_macros for piece in cut.closure.in_use])
    for outline in cut.outlines.values():
        tested.update(*[tests for name, tests in macro_conditions(outline.source.text) if name in cut.needed])
    given = words(" ".join(re.findall(r"(?:^| )-[DU] ?(\w+)", " ".join(flags))))
    return tested - cut.macros.keys() - given


def _missed(cut: Cut, program: Program) -> Iterator[str]:
    """What was given up although the code may use it. That the rest compiles only shows that it has a namesake."""
    running = [piece for piece in cut.closure.in_use if piece not in cut.hollow and not piece.members]
    code = " ".join(piece.text[len(piece.signature) :] if piece.is_function else piece.text for piece in running)
    named = cut.with_macros(words(code))
    copies = any(name.startswith("llvm.memcpy") or "aSE" in name for name in program.module.functions)
    passed = [piece.uses_in_signature - {piece.owner} for piece in running if piece.is_function and copies]
    whole = named.union(*passed)  # the classes of which the code may make or copy an object
    yield from _pasted(cut, named)
    for piece in cut.left_out:
        if piece.is_function and piece.implicit and not piece.is_constructor:
            matters = _may_replace_built_in(piece, code) or not piece.names.isdisjoint(named)
        elif piece.is_variable and piece.parent and "static" not in piece.uses:
            matters = cut.closure.sees_layout or piece.owner in whole or not named.isdisjoint(piece.names)
        else:
            matters = not piece.names.isdisjoint(named - cut.request.variables)
        if matters:
            yield from piece.names & named if piece.is_macro_call else piece.names
    for piece in cut.hollow:
        if piece.members and piece.bases and (cut.closure.sees_layout or not piece.names.isdisjoint(whole)):
            yield from piece.names


def _pasted(cut: Cut, named: set[str]) -> Iterator[str]:
    """The macros whose calls were left out, and which may make a name of the code's with `##`."""
    calls = [piece for piece in cut.pieces if piece.is_macro_call and piece not in cut.kept and not cut.is_complete]
    for outline in cut.outlines.values() if calls else ():
        for macro in macros(outline.source.text):
            affixes = set(re.findall(r"(\w+) ?##|## ?(\w+)", macro.replacement))
            fixed = {word for pair in affixes for word in pair if word} - set(macro.parameters or ())
            given = {word for call in calls if macro.name in call.names for word in call.names} if affixes else set()
            if any(a + b in named or b + a in named for a in given for b in fixed or given):
                yield macro.name


def _may_replace_built_in(operator: Piece, code: str) -> bool:
    """An operator on an enumeration has a built-in rival. One that writes to a stream has none."""
    symbol = "".join(operator.names).removeprefix("operator").strip()
    parameters = trees.parameters_of(operator.node.child_by_field_name("declarator"))
    is_printer = symbol == "<<" and any(is_writable(parameter.type) for parameter in parameters)
    is_free = operator.is_friend or not operator.owner
    return is_free and not is_printer and set(tokens(symbol)) <= set(tokens(without_literals(code)))
