"""Claims, invariants and tables: ordinary functions, marked so that the engine finds them."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Mapping
from contextvars import ContextVar
from dataclasses import dataclass
from functools import update_wrapper
from types import MappingProxyType
from typing import Any, Generic, Literal, ParamSpec, TypeVar, overload

P = ParamSpec("P")
R = TypeVar("R")
M = TypeVar("M", bound="Mark")

MARKS = "__laneproof_marks__"
"""The global in which a module lists all that it has marked, so that none can go unnoticed."""


class OutsideDomain(BaseException):
    """A concrete input broke an `assume` or a `bound`. It is no failure, so `except Exception` lets it pass."""


class RuleBroken(BaseException):
    """A concrete input broke the rule named in `args[0]`."""


on_broken_rule: ContextVar[Callable[[str], None] | None] = ContextVar("on_broken_rule", default=None)
"""If set, a broken rule is reported here and the call goes on, so that `--why` can name every one."""


class Bits:
    """In `Annotated[Lanes[U8], Bits(1, 2, 4)]`: the lane widths to try."""

    def __init__(self, *widths: int) -> None:
        if not widths or not all(type(width) is int and width > 0 for width in widths):
            raise ValueError(f"Bits takes one or more positive widths, not {widths}")
        self.widths = widths


class OneOf:
    """In `Annotated[U32, OneOf(8, 16)]`: the values to try."""

    def __init__(self, *values: float) -> None:
        if not values:
            raise ValueError("OneOf takes one or more values")
        self.values = values


def assume(condition: object) -> None:
    """Narrows the domain, from here on, to the inputs on which `condition` holds."""
    if not condition:
        raise OutsideDomain("the input breaks an assumption")


def bound(condition: object) -> None:
    """Like `assume`, for a limit that only eases the proof: a pass is then `bounded`."""
    if not condition:
        raise OutsideDomain("the input is past a bound")


def rule(name: str, condition: object) -> None:
    """In a table: the input is a row only if `condition` holds."""
    if not condition:
        listener = on_broken_rule.get()
        if listener is None:
            raise RuleBroken(name)
        listener(name)


@dataclass(frozen=True, eq=False)
class Invariant:
    holds: Callable[..., object]
    model: Callable[..., object]
    header: str | None
    start: Callable[..., dict[str, Any]] | None
    step: Callable[..., dict[str, Any]] | None
    decreases: Callable[..., object] | None

    def __call__(self, *args: Any, **kwargs: Any) -> object:
        return self.holds(*args, **kwargs)


def invariant(
    model: Callable[..., object],
    header: str | None = None,
    *,
    start: Callable[..., dict[str, Any]] | None = None,
    step: Callable[..., dict[str, Any]] | None = None,
    decreases: Callable[..., object] | None = None,
) -> Callable[[Callable[..., object]], Invariant]:
    """Attaches a fact to the loop of `model` whose first line starts with `header`. It is checked, never trusted."""
    if not callable(model):
        raise TypeError(f"invariant takes the function that holds the loop, not {model!r}")
    return lambda holds: Invariant(holds, model, header, start, step, decreases)


class Mark:
    """A claim or a table."""

    function: Callable[..., Any]
    name: str
    home: Mapping[str, Any] = MappingProxyType({})
    """The globals of the module whose top-level code marked it."""


def _listed(mark: M) -> M:
    frame = sys._getframe()
    while frame.f_back and frame.f_code.co_name != "<module>":
        frame = frame.f_back
    mark.home = frame.f_globals
    frame.f_globals.setdefault(MARKS, []).append(mark)
    return mark


class Claim(Mark, Generic[P]):
    """A function whose parameters range over their annotations and whose asserts must hold."""

    def __init__(self, function: Callable[P, object], name: str | None, expect: str | None, using: Iterable[Invariant]):
        update_wrapper(self, function)
        self.function = function
        self.name = name or function.__name__
        self.expect = expect
        self.using = tuple(using)
        self.explain: Callable[[Any], Any] | None = None
        if expect not in (None, "proved", "bounded", "refuted"):
            raise ValueError(f'expect is "proved", "bounded" or "refuted", not {expect!r}')
        if not all(isinstance(used, Invariant) for used in self.using):
            raise TypeError("using takes a list of functions marked with @invariant")

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> None:
        self.function(*args, **kwargs)


@overload
def claim(function: Callable[P, object], /) -> Claim[P]: ...
@overload
def claim(
    *,
    name: str | None = None,
    expect: Literal["proved", "bounded", "refuted"] | None = None,
    using: Iterable[Invariant] = (),
) -> Callable[[Callable[P, object]], Claim[P]]: ...
def claim(
    function: Callable[P, object] | None = None,
    /,
    *,
    name: str | None = None,
    expect: str | None = None,
    using: Iterable[Invariant] = (),
) -> Claim[P] | Callable[[Callable[P, object]], Claim[P]]:
    """Marks a claim. `expect="refuted"` marks a known defect or a broken twin."""
    if function is None:
        return lambda marked: _listed(Claim(marked, name, expect, using))
    if not callable(function):
        raise TypeError(f"claim takes keywords only, as in @claim(name={function!r})")
    return _listed(Claim(function, name, expect, using))


class Table(Mark, Generic[P, R]):
    """A function whose rows are the inputs that pass its rules."""

    def __init__(self, function: Callable[P, R]) -> None:
        update_wrapper(self, function)
        self.function: Callable[P, R] = function
        self.name = function.__name__

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R | None:
        listening = on_broken_rule.set(None)
        try:
            return self.function(*args, **kwargs)
        except RuleBroken:
            return None
        finally:
            on_broken_rule.reset(listening)


def table(function: Callable[P, R], /) -> Table[P, R]:
    """Marks a table. The dict that it returns holds the derived columns."""
    return _listed(Table(function))
