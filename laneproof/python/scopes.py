"""Variables, and the functions that close over them."""

from __future__ import annotations

import ast
import builtins
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from types import FunctionType

from laneproof.python.boundary import adopt
from laneproof.python.containers import bound_value
from laneproof.python.machine import Exit, Machine
from laneproof.python.module_state import narrowing_of
from laneproof.python.source import Definition, local_names
from laneproof.python.values import Ref, Value


@dataclass(eq=False)
class Scope:
    names: frozenset[str]
    variables: Ref
    parent: Scope | None
    home: FunctionType
    """The real function whose globals and closure lie outside the outermost scope."""
    captured: bool = False
    expired: bool = False
    """It was one pass of a comprehension, whose variables have moved on."""
    consumer: Callable[[Value], Value] | None = None
    """In a generator function: takes each item."""
    returns: Exit = field(default_factory=list)
    loops: list[tuple[Exit, Exit]] = field(default_factory=list)
    """Where `break` and `continue` go, innermost last."""

    def owner(self, name: str) -> Scope | None:
        scope: Scope | None = self
        while scope and name not in scope.names:
            scope = scope.parent
        return scope

    def capture(self) -> Scope:
        """Keeps the variables after the call ends, for a closure or a generator."""
        self.captured = True
        if self.parent:
            self.parent.capture()
        return self


@dataclass(eq=False, slots=True)
class Closure:
    definition: Definition
    parent: Scope | None
    home: FunctionType
    defaults: tuple[Value, ...]
    keyword_defaults: Mapping[str, Value]


def open_scope(m: Machine, node: ast.AST, parent: Scope | None, home: FunctionType, given: dict[str, Value]) -> Scope:
    return Scope(local_names(node), m.new(Scope, given), parent, home)


def look_up(m: Machine, scope: Scope, name: str) -> Value:
    if owner := scope.owner(name):
        if owner.expired:
            m.refuse("a lambda or generator that keeps a comprehension's variable is not supported")
        return bound_value(m, m.variable(owner.variables, name), name)
    home = scope.home
    if name in home.__code__.co_freevars and home.__closure__:
        cell = home.__closure__[home.__code__.co_freevars.index(name)]
        return adopt(m, m.natively(getattr, cell, "cell_contents"))
    if narrowing := narrowing_of(home.__globals__, name):
        m.narrowings[narrowing] = None
    for namespace in (home.__globals__, vars(builtins)):
        if name in namespace:
            return adopt(m, namespace[name])
    m.fail(f"name {name!r} is not defined")


def assign(m: Machine, scope: Scope, name: str, value: Value) -> None:
    owner = scope.owner(name)
    if owner is None:
        m.refuse(f"assigning to {name}, which outlives the claim, is not supported")
    m.store(owner.variables, {**m.load(owner.variables), name: value})
