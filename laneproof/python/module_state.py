"""The state that a claim finds after this import, but may not find in another run. It can only weaken a verdict."""

import ast
import linecache
import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cache
from types import ModuleType

from laneproof.lang.claims import MARKS, Mark
from laneproof.python.boundary import is_users_module
from laneproof.python.effects import REFLECTIVE, EffectAnalysis, Slots, is_outside
from laneproof.python.source import own_nodes, parse, stored_names
from laneproof.support.results import Narrowing, NarrowingKind

Namespace = dict[str, object]
_REBOUND = Narrowing(NarrowingKind.STATE, "`{}` keeps the value that it has after the import")
_ORDER = Narrowing(NarrowingKind.ORDER, "`{}` is built with this run's hashes and order of sets")
_OUTSIDE = Narrowing(NarrowingKind.STATE, "`{}` has the value that this run's machine, files and clock give it")
_scanned: dict[int, tuple[Namespace, dict[str, Narrowing]]] = {}


def narrowing_of(namespace: Namespace, name: str) -> Narrowing | None:
    """What reading a global of a module takes for granted."""
    cause = _cause(namespace, name)
    return cause and Narrowing(cause.kind, cause.text.format(name))


def narrowings_of_import(node: ast.ImportFrom, namespace: Namespace) -> list[Narrowing]:
    return [Narrowing(cause.kind, cause.text.format(name)) for name, cause in _imported(node, namespace)]


def changed_by_others(mark: Mark) -> list[Narrowing]:
    """For each object that a claim or table reads, and that another of its module may have changed before it runs."""
    marks = tuple(mark.home.get(MARKS, ()))
    if not _effects_of(marks).changed:
        return []
    own = _effects_of((mark,))
    changed = _effects_of(tuple(other for other in marks if other is not mark)).changed
    held = own.held(own.seen.values()) | {home for home, _ in own.globals}
    texts = [f"no other claim or table has changed `{name}`" for thing, name in changed.items() if thing in held]
    return [Narrowing(NarrowingKind.STATE, text) for text in texts]


def assigns_attributes(mark: Mark) -> bool:
    """Whether its file may rebind a name in a class or a module, which needs no mutable object to be read."""
    nodes = list(ast.walk(_tree(mark.home)))
    names = {getattr(node, "id", None) or getattr(node, "attr", None) for node in nodes}
    if names & {*REFLECTIVE, "__dict__", "__setattr__", "__delattr__"}:
        return True
    targets = (node for node in nodes if isinstance(node, ast.Attribute))
    return any(not isinstance(node.ctx, ast.Load) and ast.unparse(node.value) != "self" for node in targets)


def _tree(namespace: Mapping[str, object]) -> ast.Module:
    """That of a user's module; else an empty one."""
    file = str(namespace.get("__file__"))
    is_readable = is_users_module(str(namespace.get("__name__"))) and file.endswith(".py")
    return parse("".join(linecache.getlines(file)) if is_readable else "")


@cache
def _effects_of(marks: tuple[Mark, ...]) -> EffectAnalysis:
    return EffectAnalysis().of_calls(marks)


def _cause(namespace: Namespace, name: str) -> Narrowing | None:
    if id(namespace) not in _scanned:
        _scanned[id(namespace)] = namespace, {}  # first, since imports may form a cycle
        _scan(_tree(namespace), namespace, _scanned[id(namespace)][1])
    return _OUTSIDE if is_outside(str(namespace.get("__name__")), name) else _scanned[id(namespace)][1].get(name)


def _scan(tree: ast.Module, namespace: Namespace, causes: dict[str, Narrowing]) -> None:
    """Taint analysis of the top-level statements: all that one writes is as unstable as anything that it reads."""
    top_level: Slots = defaultdict(dict)
    for statement in tree.body:
        nodes = [statement, *own_nodes(statement)]
        for node in nodes:
            if isinstance(node, ast.ImportFrom):
                causes.update((name, cause) for name, cause in _imported(node, namespace) if cause is not _REBOUND)
        if isinstance(statement, ast.Import | ast.ImportFrom):
            continue
        effects = EffectAnalysis(top_level).of_statement(statement, namespace)
        read = [_cause(home, name) for (_, name), home in effects.globals.items()]
        cause = next((cause for cause in read if cause not in (None, _REBOUND)), None)
        if effects.sees_order or effects.sees_outside:
            cause = _ORDER if effects.sees_order else _OUTSIDE
        if cause:
            causes.update(dict.fromkeys(_bound_by(statement, nodes), cause))
            for home, name in _changed_globals(effects, namespace):
                _scanned[id(home)][1][name] = cause
    for node in ast.walk(tree):
        if isinstance(node, ast.Global):
            causes.update(dict.fromkeys(node.names, _REBOUND))


def _imported(node: ast.ImportFrom, namespace: Namespace) -> Iterator[tuple[str, Narrowing]]:
    package = str(namespace.get("__package__") or "").rsplit(".", node.level - 1)[0] if node.level else ""
    module = sys.modules.get(".".join(filter(None, [package, node.module])))
    theirs = vars(module) if module else {}
    for alias in node.names:
        for name in list(theirs) if alias.name == "*" else [alias.name]:
            if cause := _cause(theirs, name):
                yield alias.asname or name, cause


def _bound_by(statement: ast.stmt, nodes: list[ast.AST]) -> Iterator[str]:
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        yield statement.name
    else:
        yield from (node.name for node in nodes if isinstance(node, ast.FunctionDef | ast.ClassDef))
        inner = {part for node in nodes if isinstance(node, ast.comprehension) for part in ast.walk(node.target)}
        yield from stored_names(node for node in nodes if node not in inner)


def _changed_globals(effects: EffectAnalysis, namespace: Namespace) -> list[tuple[Namespace, str]]:
    """Those of this module, and those that it reads in others, which lead to an object that is changed."""
    if not effects.changed:
        return []
    places = [(namespace, name) for name in namespace] + [(home, name) for (_, name), home in effects.globals.items()]
    return [
        (home, name)
        for home, name in places
        if not effects.held([home.get(name)]).isdisjoint(effects.changed)
        or (id(home) in effects.changed and not (callable(home.get(name)) or isinstance(home.get(name), ModuleType)))
    ]
