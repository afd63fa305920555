"""Which declarations some code needs. Going by names takes too much rather than too little: every overload stays.

In a large project all classes lead to one another, so what the code cannot touch is kept only in outline:

- A class that it names is *live*, and has the members that it names.
- A class that it *points* to also has the functions that can run without being named, such as operators.
- A class of which it makes objects, or whose layout may matter, is *whole*: it has all its fields as well.
- What only such an unnamed member mentions must exist, but a pointer's target then has no members at all.
- The body of a function that is never named *waits*, until the compiled code turns out to call it.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping

from laneproof.cxx.syntax.lexical import KEYWORDS, without_literals, words
from laneproof.cxx.syntax.pieces import Piece

_SEES_LAYOUT = re.compile(
    r"\b(?:sizeof|offsetof|delete|mem(?:cpy|move|set|cmp)|(?:reinterpret|bit)_cast)\b|\(\s*[\w: ]+[*&]\s*\)"
    r"|\bauto\s*&*\s*\[|static_cast<[^<>]*\*"
)


def with_macros(names: Iterable[str], macros: Mapping[str, set[str]], found: set[str] | None = None) -> set[str]:
    """These names, and all that the macros among them may expand to. They are added to `found`."""
    found = set() if found is None else found
    for name in set(names) - found:
        found.add(name)
        with_macros(macros.get(name, ()), macros, found)
    return found


class Closure:
    def __init__(
        self,
        pieces: list[Piece],
        macros: Mapping[str, set[str]],
        hollow: Collection[Piece],
        called: Collection[Piece],
        is_available: Callable[[Piece], bool],
        included_names: Callable[[Piece], set[str]],
        sees_layout: bool,
    ) -> None:
        """With `sees_layout`, each class that the code points to is whole from the start."""
        self._pieces, self._macros, self._hollow, self._called = pieces, macros, hollow, called
        self._is_available, self._included_names = is_available, included_names
        self._classes = {piece.type_name[-1] for piece in pieces if piece.type_name}
        self._virtual = {name for piece in pieces if piece.parent and piece.is_virtual for name in piece.names}
        self.members: dict[Piece | None, list[Piece]] = defaultdict(list)
        """With those that a class includes from other files."""
        for piece in pieces:
            self.members[piece.parent].append(piece)
        self.kept: dict[Piece, None] = {}
        self.in_use: set[Piece] = set()
        """The kept pieces that are there for more than their outline."""
        self.needed: set[str] = set()
        self._selected, self._mentioned, self._whole = set[str](), set[str](), set[str]()
        self._pointed, self.sees_layout = set[str](), sees_layout
        self._explained = set[str]()
        """Names that need no macro call to define them."""

    def close(self, names: Collection[str], scope: Collection[str], variables: Collection[str]) -> None:
        """`scope` has the classes around the code, which are needed only if it may use a member."""
        declared = [piece.names for piece in self._pieces if not piece.is_macro_call]
        self._explained = KEYWORDS.union(self._macros, variables, *declared)
        self._add(names, self.needed)
        self._add(set(names) - set(scope), self._whole)
        if {"this"}.union(*[piece.names for piece in self._pieces if piece.owner]) & self.needed - set(variables):
            self.needed.update(scope)
        self._add([piece.owner for piece in self._called if piece.owner], self.needed)
        candidates = list(filter(self._is_available, self.members[None]))
        aliases = [piece for piece in candidates if piece.is_alias and not piece.members]
        specialisations = [piece for piece in candidates if piece.specialises_std]
        size = None
        growing = self.kept, self.in_use, self.needed, self._mentioned, self._pointed, self._whole
        while size != (size := [*map(len, growing)]):
            self._whole |= self._pointed if self.sees_layout else set()
            types = (self._whole | self._pointed) & self._classes.union(piece.owner for piece in self.kept)
            types.update(*[piece.names for piece in aliases if not piece.uses.isdisjoint(types)])
            for piece in specialisations:
                if not piece.uses.isdisjoint(types):
                    self._add(piece.names, self.needed)
                    self._add(piece.names, self._whole)
            new = [piece for piece in candidates if self._is_wanted(piece, types)]
            self.kept |= dict.fromkeys(new)
            candidates = [piece for piece in candidates if piece not in self.kept]
            candidates += [member for piece in new for member in self.members[piece] if self._is_available(member)]
            for piece in self.kept:
                if piece.members or piece not in self.in_use:
                    self._take(piece)

    @property
    def partial_classes(self) -> set[str]:
        """Those that are only pointed to, and lack a field."""
        lacking = (p for p in self._pieces if p.parent in self.kept and p not in self.kept and p.is_variable)
        return {piece.owner for piece in lacking if _has_state(piece)} & self._pointed - self._whole

    def is_waiting(self, piece: Piece) -> bool:
        return piece.can_wait and piece not in self.in_use

    def is_virtual(self, piece: Piece) -> bool:
        """Also an override that does not say so, and a definition outside the class."""
        return piece.is_function and bool(piece.owner) and not piece.names.isdisjoint(self._virtual)

    def _add(self, names: Iterable[str], found: set[str]) -> None:
        with_macros(names, self._macros, found)

    def _is_live(self, piece: Piece) -> bool:
        """Whether the code can name the members of the class that this is in."""
        if piece.parent and not piece.parent.type_name:
            return self._is_live(piece.parent)
        return piece.is_friend or piece.owner not in self._classes or piece.owner in self.needed

    def is_named(self, piece: Piece) -> bool:
        is_selected = bool(piece.parent or piece.owner) and not piece.names.isdisjoint(self._selected)
        named = is_selected or not piece.names.isdisjoint(self.needed)
        return named and not piece.is_constructor and (self._is_live(piece) or not _has_state(piece))

    def _is_wanted(self, piece: Piece, types: set[str]) -> bool:
        if piece.is_macro_call and not piece.parent:
            called = [name for name in piece.names if self._macros.get(name)]
            wanted = (self.needed | self._mentioned) - self._explained if called else set()
            return any((piece.names | self._macros[name]) & wanted for name in called)
        if piece in self._called:
            return True
        if self.is_named(piece) or (not piece.names.isdisjoint(self._mentioned) and not _has_state(piece)):
            return True
        unnamed = piece.implicit or self.is_virtual(piece)
        if piece.parent:
            is_pointed_to = piece.is_function and piece.implicit and piece.owner in self._pointed
            return not piece.names or is_pointed_to or (unnamed and self._is_whole(piece.parent))
        if not unnamed or piece.owner:
            return unnamed and piece.owner in types
        is_generic = piece.takes_any_type and "operator" in piece.uses and bool(types)
        return is_generic or not piece.uses_in_signature.isdisjoint(types)

    def _is_whole(self, kind: Piece) -> bool:
        return not kind.type_name or kind.type_name[-1] in self._whole

    def _take(self, piece: Piece) -> None:
        is_code = piece.body and not piece.can_wait if piece.is_function else piece.runs_code
        if self.is_named(piece) or piece in self._called or is_code:
            self._use(piece)
        elif piece.is_function and piece.implicit and not piece.is_constructor and self._is_live(piece):
            self._add(piece.uses_in_signature, self.needed)  # the code may go on from an operator's result
            self._add_types(piece, piece.uses_in_signature - {piece.owner})
        else:
            self._add(piece.uses_in_signature if piece.is_function else piece.uses, self._mentioned)
            if piece.is_function:
                converts = piece.is_constructor and piece.owner in self._whole and self._is_live(piece)
                self._add(piece.held & piece.uses_in_signature if converts else (), self._whole)
            elif piece.is_variable or not piece.names.isdisjoint(self._whole):
                self._add(piece.held, self._whole)

    def _use(self, piece: Piece) -> None:
        self.in_use.add(piece)
        only_declared = piece.is_function and (piece in self._hollow or not piece.body)
        uses = piece.uses_in_signature if only_declared else piece.free_names | self._included_names(piece)
        self._add(uses | words(piece.owner), self.needed)
        if not only_declared:
            self._selected |= piece.selected
            self._add(piece.selected & self._macros.keys(), self.needed)
        if piece.body and not only_declared:
            self.sees_layout |= bool(_SEES_LAYOUT.search(without_literals(piece.text)))
            if piece.is_constructor or re.search(r"\bthis\b(?!\s*(?:->|[,\]]))", piece.text):
                self._add(words(piece.owner), self._whole)
        if not piece.members or piece.declared or self._is_whole(piece):
            self._add_types(piece, uses)
        elif not piece.names.isdisjoint(self._pointed):
            self._add(piece.bases, self._pointed)

    def _add_types(self, piece: Piece, names: set[str]) -> None:
        self._add(names & piece.uses_whole, self._pointed)
        self._add(names & piece.held, self._whole)


def _has_state(piece: Piece) -> bool:
    """A function or a field, as against a type or a constant."""
    return piece.is_function or (piece.is_variable and piece.parent is not None and "static" not in piece.uses)
