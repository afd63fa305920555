"""The globals whose value after this import may not be their value in another run. It can only weaken a verdict."""

import ast
import linecache
import warnings
from collections.abc import Iterator
from functools import cache
from typing import Any

from laneproof.python.source import own_nodes, stored_names
from laneproof.results import Narrowing, NarrowingKind

_TAKE_AN_ORDER = {"list", "tuple", "iter", "enumerate", "zip", "map", "filter", "fromkeys", "join", "extend", "Lanes"}
_IGNORE_ORDER = {"set", "frozenset", "sorted", "len", "min", "max", "sum", "any", "all"}


def narrowings_by_name(file: str, namespace: dict[str, Any]) -> dict[str, Narrowing]:
    """What reading each such global of a module takes for granted."""
    sets = frozenset(name for name, value in namespace.items() if isinstance(value, set | frozenset))
    return _scan("".join(linecache.getlines(file)), sets)


@cache
def _scan(text: str, sets: frozenset[str]) -> dict[str, Narrowing]:
    with warnings.catch_warnings(action="ignore"):
        tree = ast.parse(text)
    rebound = {name for node in ast.walk(tree) if isinstance(node, ast.Global) for name in node.names}
    found = {
        name: Narrowing(NarrowingKind.STATE, f"`{name}` keeps the value that it has after the import")
        for name in rebound
    }
    for name in _order_dependent(tree, sets):
        found[name] = Narrowing(NarrowingKind.ORDER, f"`{name}` is built with this run's hashes and order of sets")
    return found


def _order_dependent(tree: ast.Module, sets: frozenset[str]) -> set[str]:
    """The names that top-level statements compute from the order of a set, from a hash, or from another such name."""
    tainted: set[str] = set()
    for statement in tree.body:
        if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef):
            continue
        nodes = list(own_nodes(statement))
        reads = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)}
        if reads & tainted or _shows_order(statement, sets):
            tainted |= {statement.name} if isinstance(statement, ast.ClassDef) else set(_written(nodes))
    return tainted


def _written(nodes: list[ast.AST]) -> Iterator[str]:
    bound = {part for node in nodes if isinstance(node, ast.comprehension) for part in ast.walk(node.target)}
    yield from stored_names(node for node in nodes if node not in bound)
    for node in nodes:
        match node:
            case ast.Subscript(ast.Name(name), ctx=ast.Store()) | ast.Attribute(ast.Name(name), ctx=ast.Store()):
                yield name
            case ast.Call(ast.Attribute(ast.Name(name), "append" | "extend" | "insert" | "update" | "setdefault")):
                yield name


def _shows_order(node: ast.AST, sets: frozenset[str], *, is_ignored: bool = False) -> bool:
    """`is_ignored` says that the node is an argument of a function to which its order is nothing."""
    called = _callee(node)
    iterated: list[ast.expr] = []
    match node:
        case ast.FunctionDef() | ast.Lambda():
            return False
        case ast.For(iter=source) | ast.Starred(source) | ast.Assign([ast.Tuple() | ast.List()], source):
            iterated = [source]
        case ast.ListComp() | ast.DictComp() | ast.GeneratorExp():
            iterated = [clause.iter for clause in node.generators]
        case ast.Call(ast.Attribute(source, "pop")):
            iterated = [source]
        case ast.Call(args=arguments) if called in _TAKE_AN_ORDER or (called in _IGNORE_ORDER and node.keywords):
            iterated = arguments
    if called in ("hash", "id") or (not is_ignored and any(_is_set(source, sets) for source in iterated)):
        return True
    return any(_shows_order(part, sets, is_ignored=called in _IGNORE_ORDER) for part in ast.iter_child_nodes(node))


def _callee(node: ast.AST) -> str:
    match node:
        case ast.Call(ast.Name(name) | ast.Attribute(attr=name)):
            return name
    return ""


def _is_set(node: ast.expr, sets: frozenset[str]) -> bool:
    match node:
        case ast.Name(name) | ast.Call(ast.Attribute(ast.Name(name))):
            return name in sets
        case ast.BinOp(left, _, right):
            return _is_set(left, sets) or _is_set(right, sets)
    return isinstance(node, ast.Set | ast.SetComp) or _callee(node) in ("set", "frozenset")
