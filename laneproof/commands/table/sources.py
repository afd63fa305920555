"""Finds the Python table that a command line names."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any

from laneproof.commands.table import python
from laneproof.commands.table.definition import Definition
from laneproof.lang.claims import Table
from laneproof.python import loader
from laneproof.python.discovery import not_run, unbound
from laneproof.smt.solver import Solver
from laneproof.support import behaviours
from laneproof.support.errors import InputError


@dataclass(frozen=True)
class Source:
    name: str
    describe: Callable[[Solver], Definition]
    table: Table[..., Any] | None = None
    """None for C++."""
    home: loader.Source | None = None

    def active(self) -> AbstractContextManager[None]:
        """Surrounds whatever runs the table's code."""
        return self.home.active() if self.home else nullcontext()


def find(target: str, function: str | None, like: str | None = None) -> Source:
    """`like` is the name to prefer where `function` gives none: that of the table it will be compared with."""
    if not target.endswith(".py"):
        for home, table in _installed(first=target):
            if table.name == target and function in (None, target):
                return in_python(home, table)
        if target not in behaviours.installed():
            raise behaviours.no_such("table", target, [table.name for _, table in _installed(first=target)])
    home = loader.load(target)
    hidden = [mark for mark in unbound(vars(home.module)) if isinstance(mark, Table)]
    for table in hidden:
        if (function or like) in (None, table.name):
            skipped = not_run(table)
            raise InputError(f"{target} has the table {skipped.name}, and {skipped.reason}")
    return in_python(home, _chosen(behaviours.members(home.module, Table), target, function, like))


def in_python(home: loader.Source, table: Table[..., Any]) -> Source:
    return Source(table.name, partial(python.describe, table), table, home)


def _installed(first: str) -> Iterator[tuple[loader.Source, Table[..., Any]]]:
    """Behaviours are imported one by one, starting with those whose names begin like `first`."""
    for name in sorted(behaviours.installed(), key=lambda name: (name[:2] != first[:2], name[:1] != first[:1])):
        home = loader.load(name)
        yield from ((home, table) for table in behaviours.members(home.module, Table))


def _chosen(tables: list[Table[..., Any]], target: str, function: str | None, like: str | None) -> Table[..., Any]:
    named = {table.name: table for table in tables}
    if not named:
        raise InputError(f"{target} has no table: mark a function with @table")
    if function is not None and function not in named:
        raise behaviours.no_such(f"table in {target}", function, named)
    if (wanted := function or like) in named:
        return named[wanted]
    if len(named) > 1:
        raise InputError(f"{target} has several tables: choose one of {', '.join(named)} with --function")
    return tables[0]
