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
from functools import cache

from laneproof.cxx.syntax.decls import Decl
from laneproof.cxx.syntax.lexical import KEYWORDS, without_literals, words

_NEVER_DECLARED = KEYWORDS | words(
    "break char constexpr continue decltype default do double enum extern float for friend long namespace nullptr "
    "override private protected public short signed sizeof static_assert static_cast switch template this typedef "
    "typename union using virtual volatile while llvm std size_t "
    "int8_t int16_t int32_t int64_t uint8_t uint16_t uint32_t uint64_t "
    "__VA_ARGS__ __attribute__ __host__ __device__ __global__ __forceinline__ __restrict__"
)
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


class DependencyClosure:
    def __init__(
        self,
        decls: list[Decl],
        macros: Mapping[str, set[str]],
        hollow: Collection[Decl],
        called: Collection[Decl],
        is_available: Callable[[Decl], bool],
        included_names: Callable[[Decl], set[str]],
        sees_layout: bool,
    ) -> None:
        """With `sees_layout`, each class that the code points to is whole from the start."""
        self._decls, self._macros, self._hollow, self._called = decls, macros, hollow, called
        self._is_available, self._included_names = is_available, included_names
        self._classes = {decl.type_name[-1] for decl in decls if decl.type_name}
        self._virtual = {name for decl in decls if decl.parent and decl.is_virtual for name in decl.names}
        self.members: dict[Decl | None, list[Decl]] = defaultdict(list)
        """With those that a class includes from other files."""
        for decl in decls:
            self.members[decl.parent].append(decl)
        self.kept: dict[Decl, None] = {}
        self.in_use: set[Decl] = set()
        """The kept decls that are there for more than their outline."""
        self.needed: set[str] = set()
        self._selected, self._mentioned, self._whole = set[str](), set[str](), set[str]()
        self._pointed, self.sees_layout = set[str](), sees_layout
        self._overloadable = {
            name for decl in decls if not decl.owner and (decl.is_function or decl.is_template) for name in decl.names
        }
        self._expansions = cache(lambda call: with_macros(call.names, macros))
        self._explained = set[str]()
        """Names that need no macro call to define them."""

    def close(self, names: Collection[str], scope: Collection[str], variables: Collection[str]) -> None:
        """`scope` has the classes around the code, which are needed only if it may use a member."""
        declared = [decl.names for decl in self._decls if not decl.is_macro_call]
        self._explained = _NEVER_DECLARED.union(self._macros, variables, *declared)
        self._add(names, self.needed)
        self._add(set(names) - set(scope), self._whole)
        if {"this"}.union(*[decl.names for decl in self._decls if decl.owner]) & self.needed - set(variables):
            self.needed.update(scope)
        self._add([decl.owner for decl in self._called if decl.owner], self.needed)
        candidates = list(filter(self._is_available, self.members[None]))
        aliases = [decl for decl in candidates if decl.is_alias and not decl.members]
        specialisations = [decl for decl in candidates if decl.specialises_std]
        size = None
        growing = self.kept, self.in_use, self.needed, self._mentioned, self._pointed, self._whole
        while size != (size := [*map(len, growing)]):
            self._whole |= self._pointed if self.sees_layout else set()
            types = (self._whole | self._pointed) & self._classes.union(decl.owner for decl in self.kept)
            types.update(*[decl.names for decl in aliases if not decl.uses.isdisjoint(types)])
            for decl in specialisations:
                if not decl.uses.isdisjoint(types):
                    self._add(decl.names, self.needed)
                    self._add(decl.names, self._whole)
            new = [decl for decl in candidates if self._is_wanted(decl, types)]
            self.kept |= dict.fromkeys(new)
            candidates = [decl for decl in candidates if decl not in self.kept]
            candidates += [member for decl in new for member in self.members[decl] if self._is_available(member)]
            for decl in self.kept:
                if decl.members or decl not in self.in_use:
                    self._take(decl)

    @property
    def partial_classes(self) -> set[str]:
        """Those that are only pointed to, and lack a field."""
        lacking = (p for p in self._decls if p.parent in self.kept and p not in self.kept and p.is_variable)
        return {decl.owner for decl in lacking if _has_state(decl)} & self._pointed - self._whole

    def is_waiting(self, decl: Decl) -> bool:
        return decl.can_wait and decl not in self.in_use

    def is_virtual(self, decl: Decl) -> bool:
        """Also an override that does not say so, and a definition outside the class."""
        return decl.is_function and bool(decl.owner) and not decl.names.isdisjoint(self._virtual)

    def _add(self, names: Iterable[str], found: set[str]) -> None:
        with_macros(names, self._macros, found)

    def _is_live(self, decl: Decl) -> bool:
        """Whether the code can name the members of the class that this is in."""
        if decl.parent and not decl.parent.type_name:
            return self._is_live(decl.parent)
        return decl.is_friend or decl.owner not in self._classes or decl.owner in self.needed

    def is_named(self, decl: Decl) -> bool:
        is_selected = bool(decl.parent or decl.owner) and not decl.names.isdisjoint(self._selected)
        named = is_selected or not decl.names.isdisjoint(self.needed)
        return named and not decl.is_constructor and (self._is_live(decl) or not _has_state(decl))

    def _is_wanted(self, decl: Decl, types: set[str]) -> bool:
        if decl.is_macro_call and not decl.parent:
            return self._may_declare_wanted(decl, types)
        if decl in self._called:
            return True
        if self.is_named(decl) or (not decl.names.isdisjoint(self._mentioned) and not _has_state(decl)):
            return True
        unnamed = decl.implicit or self.is_virtual(decl)
        if decl.parent:
            is_pointed_to = decl.is_function and decl.implicit and decl.owner in self._pointed
            return not decl.names or is_pointed_to or (unnamed and self._is_whole(decl.parent))
        if not unnamed or decl.owner:
            return unnamed and decl.owner in types
        is_generic = decl.takes_any_type and "operator" in decl.uses and bool(types)
        return is_generic or not decl.uses_in_signature.isdisjoint(types)

    def _may_declare_wanted(self, call: Decl, types: set[str]) -> bool:
        """Whether a macro call may declare a name that nothing else does, an overload or a specialisation."""
        if not any(self._macros.get(name) for name in call.names):
            return False
        expansion = self._expansions(call)
        if "operator" in expansion and not types.isdisjoint(expansion):
            return True
        found = (expansion & self.needed) | (expansion & self._mentioned)
        return bool(found - self._explained or found & self.needed & self._overloadable)

    def _is_whole(self, kind: Decl) -> bool:
        return not kind.type_name or kind.type_name[-1] in self._whole

    def _take(self, decl: Decl) -> None:
        is_code = decl.body and not decl.can_wait if decl.is_function else decl.runs_code
        if self.is_named(decl) or decl in self._called or is_code:
            self._use(decl)
        elif decl.is_function and decl.implicit and not decl.is_constructor and self._is_live(decl):
            self._add(decl.uses_in_signature, self.needed)  # the code may go on from an operator's result
            self._add_types(decl, decl.uses_in_signature - {decl.owner})
        else:
            self._add(decl.uses_in_signature if decl.is_function else decl.uses, self._mentioned)
            if decl.is_function:
                converts = decl.is_constructor and decl.owner in self._whole and self._is_live(decl)
                self._add(decl.held & decl.uses_in_signature if converts else (), self._whole)
            elif decl.is_variable or not decl.names.isdisjoint(self._whole):
                self._add(decl.held, self._whole)

    def _use(self, decl: Decl) -> None:
        self.in_use.add(decl)
        only_declared = decl.is_function and (decl in self._hollow or not decl.body)
        uses = decl.uses_in_signature if only_declared else decl.free_names | self._included_names(decl)
        self._add(uses | words(decl.owner), self.needed)
        if not only_declared:
            self._selected |= decl.selected
            self._add(decl.selected & self._macros.keys(), self.needed)
        if decl.body and not only_declared:
            self.sees_layout |= bool(_SEES_LAYOUT.search(without_literals(decl.text)))
            if decl.is_constructor or re.search(r"\bthis\b(?!\s*(?:->|[,\]]))", decl.text):
                self._add(words(decl.owner), self._whole)
        if not decl.members or decl.declared or self._is_whole(decl):
            self._add_types(decl, uses)
        elif not decl.names.isdisjoint(self._pointed):
            self._add(decl.bases, self._pointed)

    def _add_types(self, decl: Decl, names: set[str]) -> None:
        self._add(names & decl.uses_whole, self._pointed)
        self._add(names & decl.held, self._whole)


def _has_state(decl: Decl) -> bool:
    """A function or a field, as against a type or a constant."""
    return decl.is_function or (decl.is_variable and decl.parent is not None and "static" not in decl.uses)
