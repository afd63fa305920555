"""Finds the syntax tree of a function, and the names that are local to it."""

import ast
import linecache
import warnings
from collections.abc import Callable, Iterator
from functools import cache
from types import CodeType, FunctionType
from typing import Any, TypeVar, get_args

Handler = TypeVar("Handler", bound=Callable[..., Any])
Definition = ast.FunctionDef | ast.Lambda
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


class Dispatch(dict[type, Callable[..., Any]]):
    """Handlers by the kind of node that their first parameter is annotated with. Quicker than `singledispatch`."""

    def register(self, handler: Handler) -> Handler:
        kinds = handler.__annotations__["node"]
        self.update(dict.fromkeys(get_args(kinds) or [kinds], handler))
        return handler


def definition_of(function: FunctionType) -> Definition | None:
    return _find(function.__code__, function.__code__.co_filename)  # code objects of two files can be equal


@cache
def _find(code: CodeType, file: str) -> Definition | None:
    candidates = _definitions("".join(linecache.getlines(file))).get((code.co_name, code.co_firstlineno), [])
    if len(candidates) > 1:  # lambdas on one line: take the innermost whose body spans all of the code
        spans = [
            ((line, column), (end_line, end_column))
            for line, end_line, column, end_column in code.co_positions()
            if line and end_line and column is not None and end_column
        ]
        bodies = [(node, node.body) for node in candidates if isinstance(node, ast.Lambda) and spans]
        candidates = [
            node
            for node, body in bodies
            if all(
                (body.lineno, body.col_offset) <= start and end <= (body.end_lineno or 0, body.end_col_offset or 0)
                for start, end in spans
            )
        ]
    return candidates[-1] if candidates else None


@cache
def parse(text: str) -> ast.Module:
    with warnings.catch_warnings(action="ignore"):
        return ast.parse(text)


@cache
def _definitions(text: str) -> dict[tuple[str, int], list[Definition]]:
    found: dict[tuple[str, int], list[Definition]] = {}
    nodes = list(ast.walk(parse(text)))
    for node in nodes:
        if isinstance(node, ast.FunctionDef):
            first_line = node.decorator_list[0].lineno if node.decorator_list else node.lineno
            found.setdefault((node.name, first_line), []).append(node)
        elif isinstance(node, ast.Lambda):
            found.setdefault(("<lambda>", node.lineno), []).append(node)
    for owner in reversed([node for node in nodes if isinstance(node, ast.ClassDef)]):
        for node in ast.walk(owner):  # as the compiler does, so that a subclass has private names of its own
            if isinstance(node, ast.Attribute) and node.attr.startswith("__") and not node.attr.endswith("__"):
                node.attr = f"_{owner.name.lstrip('_')}{node.attr}"
    return found


def quote(node: ast.expr, file: str) -> str:
    """An expression as the user wrote it, on one line."""
    if node.lineno != node.end_lineno:
        return ast.unparse(node)
    return linecache.getline(file, node.lineno).encode()[node.col_offset : node.end_col_offset].decode()


def own_nodes(node: ast.AST) -> Iterator[ast.AST]:
    """The nodes that run in the scope of `node`: not the bodies of the functions and classes within it."""
    for child in ast.iter_child_nodes(node):
        yield child
        if not isinstance(child, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda | ast.ClassDef):
            yield from own_nodes(child)


def stored_names(nodes: Iterator[ast.AST]) -> frozenset[str]:
    return frozenset(node.id for node in nodes if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load))


@cache
def local_names(node: ast.AST) -> frozenset[str]:
    """The variables of a function or of a comprehension."""
    if isinstance(node, _COMPREHENSIONS):
        return stored_names(part for clause in node.generators for part in ast.walk(clause.target))
    nodes = list(own_nodes(node))
    inner = {part for clause in nodes if isinstance(clause, ast.comprehension) for part in ast.walk(clause.target)}
    names = set(stored_names(part for part in nodes if part not in inner))
    for part in nodes:
        if isinstance(part, ast.arg):
            names.add(part.arg)
        elif isinstance(part, ast.FunctionDef | ast.ClassDef | ast.MatchAs | ast.MatchStar | ast.ExceptHandler):
            names.add(part.name or "_")
        elif isinstance(part, ast.alias):
            names.add(part.asname or part.name.partition(".")[0])
    outer = {name for part in nodes if isinstance(part, ast.Nonlocal | ast.Global) for name in part.names}
    return frozenset(names - outer)


@cache
def is_generator(node: Definition) -> bool:
    return any(isinstance(part, ast.Yield | ast.YieldFrom) for part in own_nodes(node))
