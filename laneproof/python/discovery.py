"""Finds the claims and tables that a module marks, but that no name of the module leads to."""

import inspect
from collections.abc import Iterable, Mapping
from typing import Any

from laneproof.lang.claims import MARKS, Mark
from laneproof.support.files import shown_path
from laneproof.support.results import Location, Result, Verdict


def unbound(namespace: Mapping[str, Any]) -> list[Mark]:
    """Those of this module, and of each module from which it has taken a claim or a table."""
    homes = [namespace, *[mark.home for mark in _bound(namespace)]]
    found: dict[Mark, None] = {}
    for home in {id(home): home for home in homes}.values():
        reachable = {*_bound(home), *_bound(namespace)}
        found |= dict.fromkeys(mark for mark in home.get(MARKS, ()) if mark not in reachable)
    return list(found)


def _bound(namespace: Mapping[str, Any]) -> Iterable[Mark]:
    return [value for value in namespace.values() if isinstance(value, Mark)]


def location_of(mark: Mark) -> Location | None:
    code = getattr(inspect.unwrap(mark.function), "__code__", None)
    return code and Location(shown_path(code.co_filename), code.co_firstlineno)


def not_run(mark: Mark) -> Result:
    """Running it would be a guess: it may be a stale copy, need an instance, or have been disabled on purpose."""
    place = location_of(mark)
    reason = (
        "it was not run, since no name of its module is bound to it: a later definition or a decorator replaces it, "
        "or it is inside a class or a container"
    )
    return Result(
        f"{mark.name}, line {place.line}" if place else mark.name, Verdict.UNKNOWN, reason=reason, location=place
    )
