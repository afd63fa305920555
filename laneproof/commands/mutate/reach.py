"""Which functions a claim or a table may call, and which of them are its model."""

import ast
import functools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from types import FunctionType, MethodType, ModuleType
from typing import Any

from laneproof.commands.mutate.mutants import codes_in
from laneproof.lang.claims import Claim, Table
from laneproof.python.boundary import is_users
from laneproof.python.source import definition_of, own_nodes


@dataclass
class Reach:
    """All that some roots refer to, by any chain of names. It may hold more than they ever call, but not less."""

    functions: list[FunctionType] = field(default_factory=list)
    caches: list[Any] = field(default_factory=list)

    def clear_caches(self) -> None:
        for cached in self.caches:
            cached.cache_clear()


def reach_of(roots: Iterable[object]) -> Reach:
    reach, seen, waiting = Reach(), {}, list(roots)
    while waiting:
        thing = waiting.pop()
        if id(thing) not in seen:
            seen[id(thing)] = thing  # holding it keeps its id its own
            if isinstance(thing, FunctionType) and _is_written_by_user(thing):
                reach.functions.append(thing)
            elif hasattr(type(thing), "cache_clear"):
                reach.caches.append(thing)
            waiting += _referents(thing)
    reach.functions.sort(key=lambda function: (function.__code__.co_filename, function.__code__.co_firstlineno))
    return reach


def defined_in(module: ModuleType) -> list[FunctionType]:
    return [function for function in reach_of(vars(module).values()).functions if function.__globals__ is vars(module)]


def model_among(functions: list[FunctionType]) -> list[FunctionType]:
    """Those that compute, as against those that check. A check returns nothing and ends in an assert, or calls one."""
    checks = set(filter(_ends_in_assert, functions))
    return [function for function in functions if checks.isdisjoint(reach_of([function]).functions)]


def _is_written_by_user(function: FunctionType) -> bool:
    """A library's wrapper, such as a dataclass's `__repr__`, borrows the user's module name but not its globals."""
    at_home = function.__globals__.get("__name__") == function.__module__
    return at_home and is_users(function) and definition_of(function) is not None


def _ends_in_assert(function: FunctionType) -> bool:
    definition = definition_of(function)
    return (
        isinstance(definition, ast.FunctionDef)
        and not any(isinstance(node, ast.Return) and node.value for node in own_nodes(definition))
        and any(isinstance(node, ast.Assert) for node in ast.walk(definition.body[-1]))
    )


def _referents(thing: Any) -> Iterator[object]:
    if isinstance(thing, FunctionType):
        yield from _named_by(thing) if is_users(thing) else [getattr(thing, "__wrapped__", None)]
    elif isinstance(thing, Claim | Table):
        yield thing.function
    elif isinstance(thing, MethodType):
        yield from (thing.__func__, thing.__self__)
    elif isinstance(thing, functools.partial):
        yield from (thing.func, thing.args, thing.keywords)
    elif isinstance(thing, property):
        yield from (thing.fget, thing.fset)
    elif isinstance(thing, classmethod | staticmethod) or hasattr(type(thing), "cache_clear"):
        yield getattr(thing, "__wrapped__", None)
    elif isinstance(thing, type):
        yield from (member for base in thing.__mro__ if is_users(base) for member in vars(base).values())
    elif isinstance(thing, tuple | list | set | frozenset | dict):
        yield from thing.values() if isinstance(thing, dict) else thing
    if not isinstance(thing, type) and is_users(thing.__class__):
        yield from (type(thing), getattr(thing, "__dict__", None))


def _named_by(function: FunctionType) -> Iterator[object]:
    names = {name for code in codes_in(function.__code__) for name in code.co_names}
    found = [function.__globals__.get(name) for name in sorted(names)]
    for cell in function.__closure__ or ():
        found.append(getattr(cell, "cell_contents", None))
    for thing in found:  # it grows, with the attributes of the modules in it
        if isinstance(thing, ModuleType):
            found += [
                member for name in sorted(names) if not any((member := vars(thing).get(name)) is x for x in found)
            ]
    yield from (*found, function.__defaults__, function.__kwdefaults__)
