"""Which statements a range of lines holds, and which `#if`s decide whether they are compiled."""

from collections.abc import Iterator

from tree_sitter import Node

from laneproof.cxx.syntax import trees
from laneproof.cxx.syntax.lexical import Directive, directives, open_conditionals, words
from laneproof.cxx.syntax.source import FunctionDef
from laneproof.cxx.syntax.trees import last_line_of, line_of, text_of
from laneproof.support.errors import InputError, Unsupported

_CONDITIONALS = ("preproc_if", "preproc_ifdef", "preproc_else", "preproc_elif", "preproc_elifdef")
_BLOCKS = ("compound_statement", "case_statement")


def contents(block: Node) -> Iterator[Node]:
    """The parts of a block, with those of each arm of an `#if` and each `case` in their place."""
    labels = [block.child_by_field_name(name) for name in ("condition", "name", "value")]
    for child in block.named_children:
        if child.type in (*_CONDITIONALS, "case_statement"):
            yield from contents(child)
        elif not (child.type == "comment" or _is_pragma(child) or child in labels):
            yield child


def _is_pragma(node: Node) -> bool:
    return node.type == "preproc_call" and text_of(node.child_by_field_name("directive")).endswith("pragma")


def statements_on(function: FunctionDef, lines: range) -> list[Node]:
    """The run of whole statements on these lines. No other code may stand on them, or it would go unchecked."""
    place, node, around = f"{function.source.path}:{lines[0]}", function.body, function.body
    while True:
        is_block = node.type in _BLOCKS
        parts = contents(node) if is_block else trees.parts_of(node)
        touched = [part for part in parts if line_of(part) <= lines[-1] and lines[0] <= _last_line(part)]
        is_whole = all(line_of(part) in lines and _last_line(part) in lines for part in touched)
        if is_block and not touched:
            raise InputError(f"{place}: there is no statement on these lines")
        if (
            touched
            and is_whole
            and (is_block or (len(touched) == 1 and touched[0].type.endswith(("statement", "loop"))))
        ):
            return touched
        if len(touched) != 1:
            spanned = touched if is_block else [around]
            first, last = line_of(spanned[0]), _last_line(spanned[-1])
            raise InputError(f"{place}: these lines cut through a statement; try --lines {first}:{last}")
        node = touched[0]
        around = node if is_block else around


def _last_line(node: Node) -> int:
    """A directive's node ends at the start of the next line."""
    return last_line_of(node) - text_of(node).endswith("\n")


def _open_at(function: FunctionDef, offset: int) -> list[list[Directive]]:
    return open_conditionals(function.source.slice(function.node.start_byte, offset))


def is_conditional(function: FunctionDef, node: Node) -> bool:
    return bool(_open_at(function, node.start_byte))


def as_conditional(function: FunctionDef, first: Node, last: Node, code: str) -> str:
    """`code` stands for these nodes and what is between them. It is put under the `#if`s that they are under."""
    opening = "".join(f"\n{test.text}\n" for group in _open_at(function, first.start_byte) for test in group)
    return opening + code + "\n#endif\n" * len(_open_at(function, last.end_byte))


def require_stable_macros(function: FunctionDef, code: str) -> None:
    """The code is compiled at the end of its file, where a macro that it changes has been changed already."""
    changed: set[str] = set()
    for directive in directives(code):
        if directive.keyword in ("define", "undef") and (name := "".join(directive.operands[:1])) not in changed:
            changed.add(name)
            if name in words(code[: directive.start]):
                raise Unsupported(f"the macro {name} is changed within these lines; use --function", function.location)
