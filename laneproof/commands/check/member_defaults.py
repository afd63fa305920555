"""`--against` for default member initialisers, which run in the callers' code and in no function of the file."""

from collections.abc import Iterator
from dataclasses import dataclass

from laneproof.commands.check.against import against
from laneproof.cxx.clang.driver import Options
from laneproof.cxx.extract.affected import Changes
from laneproof.cxx.extract.extraction import Extraction, ExtractionRequest
from laneproof.cxx.harness.parts import qualified
from laneproof.cxx.syntax import trees
from laneproof.cxx.syntax.decls import Decl
from laneproof.cxx.syntax.lexical import squeezed, words
from laneproof.cxx.syntax.source import FunctionDef, SourceFile
from laneproof.smt.solver import Solver
from laneproof.support.results import Location, Result

_FUNCTION = "laneproof_defaults"


@dataclass(frozen=True)
class ChangedDefaults:
    """A class of which `T{}` may have another value."""

    type: str
    fields: tuple[tuple[str, str], ...]
    """The old and new names of those whose initialisers may differ."""
    old: SourceFile
    new: SourceFile
    location: Location
    holders: frozenset[str]
    """The names of the types that may hold it."""

    @property
    def name(self) -> str:
        return f"{self.type.removeprefix('::')}{{}}"

    def is_input_of(self, function: FunctionDef) -> bool:
        types = [*function.qualified_name.split("::")[:-1], *[parameter.type for parameter in function.parameters]]
        return not self.holders.isdisjoint(words(" ".join(types)))

    def compare(self, options: Options, solver: Solver) -> Result:
        before = self._function([(now, was) for was, now in self.fields])
        after = self._function([(now, now) for _, now in self.fields])
        old = SourceFile(self.old.path, self.old.text + before).find(_FUNCTION)
        new = SourceFile(self.new.path, self.new.text + after).find(_FUNCTION)
        result = against(new, old, options, solver)
        result.name, result.location = self.name, self.location
        if example := result.counterexample:
            example.location, example.stack, example.origin["appended"] = self.location, [], after
        return result

    def _function(self, labelled: list[tuple[str, str]]) -> str:
        shows = "".join(f'laneproof::show("{label}", laneproof_object.{field}); ' for label, field in labelled)
        return f"\n\nvoid {_FUNCTION}() {{ {self.type} laneproof_object{{}}; {shows}}}\n"


def changed_defaults(old: SourceFile, new: SourceFile, changes: Changes) -> Iterator[ChangedDefaults]:
    old_classes = _classes(old)
    for name, decl in _classes(new).items():
        if name not in old_classes:
            continue
        before, after = dict(_fields(old_classes[name])), dict(_fields(decl))
        gone, come = [n for n in before if n not in after], [n for n in after if n not in before]
        pairs = [(n, n) for n in after if n in before]
        if len(gone) == len(come):
            pairs += zip(gone, come, strict=True)
        fields = tuple((a, b) for a, b in pairs if before[a] != after[b] or words(after[b]) & changes.affected)
        if fields:
            holders = frozenset(changes.reached_from(decl.type_name[-1:]))
            yield ChangedDefaults(name, fields, old, new, Location(decl.source.path, decl.lines[0]), holders)


def _classes(source: SourceFile) -> dict[str, Decl]:
    decls = Extraction(ExtractionRequest(source, frozenset())).decls
    return {qualified(decl, decl.type_name): decl for decl in decls if decl.members and decl.type_name}


def _fields(kind: Decl) -> Iterator[tuple[str, str]]:
    """Each one's name, with its initialiser and the `#if`s around that, if it has one."""
    for member in kind.members:
        if member.is_variable and "static" not in member.uses:
            values = member.node.children_by_field_name("default_value")
            parts = [*map(trees.text_of, values), *member.conditions]
            if values and member.declared[1:]:  # which of them has which initialiser may change too
                parts.append(member.text)
            text = squeezed(" ".join(parts)) if values else ""
            for name in filter(None, map(trees.text_of, trees.declared_names(member.node))):
                yield name, text
        elif member.defined_type and not member.type_name:
            yield from _fields(member)
