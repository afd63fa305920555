"""The globals whose value after this import may not be their value in another run. It can only weaken a verdict."""

import ast
import linecache
import sys
import warnings
from collections.abc import Iterator
from typing import Any

from laneproof.python.boundary import is_users_module
from laneproof.python.source import own_nodes, stored_names
from laneproof.support.results import Narrowing, NarrowingKind

_TAKE_AN_ORDER = {"list", "tuple", "iter", "enumerate", "zip", "map", "filter", "fromkeys", "join", "extend", "Lanes"}
_IGNORE_ORDER = {"set", "frozenset", "sorted", "len", "min", "max", "sum", "any", "all"}
_scanned: dict[int, tuple[dict[str, Any], dict[str, Narrowing]]] = {}


def narrowings_by_name(namespace: dict[str, Any]) -> dict[str, Narrowing]:
    """What reading each such global of a module takes for granted."""
    if id(namespace) not in _scanned:
        found: dict[str, Narrowing] = {}
        _scanned[id(namespace)] = namespace, found  # first, since imports may form a cycle
        file = namespace.get("__file__") or ""
        if is_users_module(namespace.get("__name__", "")) and file.endswith(".py"):
            with warnings.catch_warnings(action="ignore"):
                found |= _scan(ast.parse("".join(linecache.getlines(file))), namespace)
    return _scanned[id(namespace)][1]


def _scan(tree: ast.Module, namespace: dict[str, Any]) -> dict[str, Narrowing]:
    rebound = {name for node in ast.walk(tree) if isinstance(node, ast.Global) for name in node.names}
    found = {}
    for name in rebound:
        found[name] = Narrowing(NarrowingKind.STATE, f"`{name}` keeps the value that it has after the import")
    sets = frozenset(name for name, value in namespace.items() if isinstance(value, set | frozenset))
    for name in _order_dependent(tree, sets, set(_imported_orders(tree, namespace))):
        found[name] = Narrowing(NarrowingKind.ORDER, f"`{name}` is built with this run's hashes and order of sets")
    return found


def _imported_orders(tree: ast.Module, namespace: dict[str, Any]) -> Iterator[str]:
    for node in own_nodes(tree):
        if isinstance(node, ast.ImportFrom):
            package = (namespace.get("__package__") or "").rsplit(".", node.level - 1)[0] if node.level else ""
            module = sys.modules.get(".".join(filter(None, [package, node.module])))
            theirs = narrowings_by_name(vars(module)) if module else {}
            for name in (name for name, narrowing in theirs.items() if narrowing.kind is NarrowingKind.ORDER):
                yield from (alias.asname or name for alias in node.names if alias.name in (name, "*"))


def _order_dependent(tree: ast.Module, sets: frozenset[str], tainted: set[str]) -> set[str]:
    """The names that top-level statements compute from the order of a set, from a hash, or from another such name."""
    functions = {node.name: node for node in tree.body if isinstance(node, ast.FunctionDef)}
    for statement in tree.body:
        if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef):
            continue
        parts = [statement, *[line for function in _called(statement, functions) for line in function.body]]
        nodes = [node for part in parts for node in (part, *own_nodes(part))]
        reads = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)}
        assigned = [node for node in nodes if isinstance(node, ast.Assign) and _is_set(node.value, sets)]
        in_view = sets | stored_names(target for node in assigned for target in node.targets)
        if reads & tainted or any(_shows_order(part, in_view) for part in parts):
            own = list(own_nodes(statement))
            tainted |= {statement.name} if isinstance(statement, ast.ClassDef) else set(_written(own))
    return tainted


def _called(statement: ast.stmt, functions: dict[str, ast.FunctionDef]) -> list[ast.FunctionDef]:
    """The file's functions that a statement calls, however indirectly."""
    found: list[Any] = [statement]
    for caller in found:
        called = (functions.get(_callee(node)) for node in own_nodes(caller))
        found += [function for function in dict.fromkeys(called) if function and function not in found]
    return found[1:]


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
