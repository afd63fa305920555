"""A mutant is a function's code with one edit. It takes the function's place, so that every caller sees it."""

import ast
import contextlib
import linecache
import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from types import CodeType, FunctionType

from laneproof.commands.mutate.edits import Edit, edits_of, unparse
from laneproof.python.source import definition_of
from laneproof.support.files import shown_path
from laneproof.support.results import Location

_MAX_QUOTE = 60
_BARE = (ast.Name, ast.Constant, ast.Slice, ast.keyword, ast.comprehension)
_serial = count()


@dataclass(frozen=True, eq=False)
class Mutant:
    name: str
    function: FunctionType
    original: CodeType
    edit: Edit
    source: str
    """The file up to the end of the function, edited."""
    clear_caches: Callable[[], None]
    """Empties the model's caches, which would otherwise mix the mutant's results with the original's."""

    @property
    def location(self) -> Location:
        return Location(shown_path(self.original.co_filename), self.edit.node.lineno, self.function.__qualname__)

    def is_among(self, lines: frozenset[tuple[str, int]]) -> bool:
        """Whether a run of the original through these lines may have come to the edit."""
        span = range(self.edit.statement.lineno, (self.edit.node.end_lineno or 0) + 1)
        return any((self.original.co_filename, line) in lines for line in span)

    @contextlib.contextmanager
    def applied(self) -> Iterator[None]:
        self.function.__code__ = self.code
        self.clear_caches()
        try:
            yield
        finally:
            self.function.__code__ = self.original
            self.clear_caches()

    @cached_property
    def code(self) -> CodeType:
        """It has a file name of its own, under which the interpreter finds its source."""
        file = f"{self.original.co_filename}#{next(_serial)}"
        linecache.cache[file] = (len(self.source), None, [f"{line}\n" for line in self.source.split("\n")], file)
        with warnings.catch_warnings(action="ignore"):
            module = compile(self.source, file, "exec", dont_inherit=True, optimize=0)
        place = self.original.co_qualname, self.original.co_firstlineno
        return next(code for code in codes_in(module) if (code.co_qualname, code.co_firstlineno) == place)


def mutants_of(functions: Sequence[FunctionType], clear_caches: Callable[[], None] = lambda: None) -> list[Mutant]:
    """Each different edit of each function, under a name of its own."""
    mutants: dict[tuple[FunctionType, str], Mutant] = {}
    names: Counter[str] = Counter()
    for function in functions:
        definition, code = definition_of(function), function.__code__
        if not isinstance(definition, ast.FunctionDef):
            continue
        lines = _lines_for(definition, code)
        for edit in edits_of(definition):
            source = _edited(lines, edit)
            if (function, source) not in mutants:
                name = f"{edit.kind} in {function.__qualname__}: {_change(edit)}"
                names[name] += 1
                if names[name] > 1:
                    name += f" ({names[name]})"
                mutants[function, source] = Mutant(name, function, code, edit, source, clear_caches)
    return [
        mutant
        for mutant in mutants.values()  # a closure's cells are fixed, so its code must go on using them all
        if not mutant.original.co_freevars or mutant.code.co_freevars == mutant.original.co_freevars
    ]


def codes_in(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from codes_in(constant)


def _lines_for(definition: ast.FunctionDef, code: CodeType) -> list[str]:
    """As little of the file as compiles to the same function, at the same line numbers."""
    lines = linecache.getlines(code.co_filename)
    if definition.col_offset:
        return lines
    return ["\n"] * (code.co_firstlineno - 1) + lines[code.co_firstlineno - 1 : definition.end_lineno]


def _edited(lines: list[str], edit: Edit) -> str:
    first, last = edit.node, edit.last or edit.node
    end = last.end_lineno or last.lineno
    before = lines[first.lineno - 1].encode()[: first.col_offset].decode()
    after = lines[end - 1].encode()[last.end_col_offset :].decode()
    breaks = end - first.lineno  # kept, so that later lines keep their numbers
    is_expression = isinstance(first, ast.expr)
    text = "(" + edit.replacement + "\n" * breaks + ")" if is_expression else edit.replacement + " \\\n" * breaks + " "
    return "".join([*lines[: first.lineno - 1], before, text, after, *lines[end:]])


def _change(edit: Edit) -> str:
    """The edit in words. A bare name or number is quoted with what holds it."""
    old = unparse(edit.node)
    if edit.replacement == "pass":
        return f"no {_quote(old)}"
    if edit.last:
        return f"{_quote(unparse(edit.last))} before {_quote(old)}"
    if edit.replacement in ("True", "False") and not isinstance(edit.node, ast.Constant):
        return _quote(old)
    parents = {child: node for node in ast.walk(edit.statement) for child in ast.iter_child_nodes(node)}
    shown: ast.AST = edit.node
    while isinstance(shown, _BARE) and not hasattr(parents[shown], "body"):
        shown = parents[shown]
    where = "" if isinstance(shown, _BARE) or shown is edit.node else f" in {_quote(unparse(shown))}"
    return f"{_quote(old)} -> {_quote(edit.replacement)}{where}"


def _quote(text: str) -> str:
    return f"`{text}`" if len(text) <= _MAX_QUOTE else f"`{text[: _MAX_QUOTE - 3]}...`"
