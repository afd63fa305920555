"""Between Python's own objects and the values of a symbolic run."""

import sys
from collections.abc import Callable
from enum import Enum
from functools import cache
from types import FunctionType
from typing import Any

from laneproof.lang.lanes import Lanes
from laneproof.python.machine import Machine
from laneproof.python.scalars import encoding
from laneproof.python.values import Choice, Ref, Symbolic, Unusable, Value, Vector, retuple
from laneproof.smt import terms as t
from laneproof.smt.terms import Model


class NotConcrete(Exception):
    pass


@cache
def is_users(kind: Any) -> bool:
    """Whether a class or function is one to interpret: it is neither the standard library's nor laneproof's."""
    return is_users_module(getattr(kind, "__module__", None) or "builtins")


def is_users_module(name: str) -> bool:
    package = name.partition(".")[0]
    if package in sys.stdlib_module_names and package != "__main__":
        file = getattr(sys.modules.get(package), "__file__", None)
        return file is not None and not file.startswith((sys.base_prefix, sys.base_exec_prefix))
    return package != "laneproof"


def is_frozen(kind: type) -> bool:
    return bool(getattr(getattr(kind, "__dataclass_params__", None), "frozen", False))


def is_by_value(kind: type) -> bool:
    """Whether a copy of an instance can stand for it."""
    return is_frozen(kind) and any("__eq__" in vars(base) for base in kind.__mro__[:-1])


@cache
def is_plain_class(kind: type) -> bool:
    """A user's class whose instances are no more than their fields."""
    hooks = ("__getattr__", "__getattribute__", "__setattr__", "__new__", "__del__")
    ours = [base for base in kind.__mro__ if base.__module__ not in ("typing", "abc") and base is not object]
    frozen = is_frozen(kind)
    hooked = any(hook in vars(base) and not (frozen and hook == "__setattr__") for base in ours for hook in hooks)
    return bool(ours) and all(map(is_users, ours)) and not hooked and type(kind).__module__ in ("builtins", "abc")


def adopt(m: Machine, thing: Any) -> Value:
    """The value for a Python object, such as a global. The run changes its own copy, never the object."""
    kind: Any = type(thing)
    if kind in (int, FunctionType, type):  # most globals
        return thing
    if isinstance(thing, tuple):
        return retuple(thing, [adopt(m, item) for item in thing])
    if isinstance(thing, int | str | type | Enum) or not (kind in (list, dict, set, Lanes) or is_plain_class(kind)):
        return thing
    if id(thing) not in m.adopted:
        ref = Ref(kind, None, born=0)
        m.adopted[id(thing)] = thing, ref
        m.shared[ref] = None
        ref.initial = _content(m, thing)
    return m.adopted[id(thing)][1]


def adopt_fresh(m: Machine, thing: Any) -> Value:
    """Like `adopt`, for an object that was made for this run, so that no later run sees it changed."""
    known = len(m.shared)
    value = adopt(m, thing)
    while len(m.shared) > known:
        m.shared.popitem()
    return value


def _content(m: Machine, thing: Any) -> Any:
    if isinstance(thing, Lanes):
        return Vector.of(adopt(m, tuple(thing)), thing._stated_bits())
    if isinstance(thing, list | set | dict):
        return adopt(m, tuple(thing.items() if isinstance(thing, dict) else thing))
    slots = [name for base in type(thing).__mro__ for name in vars(base).get("__slots__", ()) if name[:2] != "__"]
    fields = getattr(thing, "__dict__", {}) | {name: getattr(thing, name) for name in slots if hasattr(thing, name)}
    return {name: adopt(m, value) for name, value in fields.items()}


def to_python(value: Value, load: Callable[[Ref], Any], model: Model | None = None) -> Any:
    """A copy of a value as Python objects. Without a model, a symbolic part raises `NotConcrete`."""

    def convert(value: Value) -> Any:
        if isinstance(value, Unusable) or (model is None and isinstance(value, Symbolic | Choice)):
            raise NotConcrete
        if model is not None and isinstance(value, Symbolic):
            return encoding(value.kind).decode(model[value.term])
        if model is not None and isinstance(value, Choice):
            return convert(next(option for guard, option in value.alternatives if model[guard]))
        if isinstance(value, tuple):
            return retuple(value, map(convert, value))
        if not isinstance(value, Ref):
            return value
        content = load(value)
        if isinstance(content, Vector):
            lanes = [convert(content.read(t.integer(i))) for i in range(convert(_length(content)))]
            return Lanes(lanes, bits=convert(content.bits)) if value.kind is Lanes else value.kind(lanes)
        if value.kind in (list, dict, set):
            return value.kind(convert(content))
        if not isinstance(content, dict):
            raise NotConcrete
        copy: Any = object.__new__(value.kind)
        for name, field in content.items():
            object.__setattr__(copy, name, convert(field))
        return copy

    return convert(value)


def _length(vector: Vector) -> Value:
    return vector.length.data if vector.length.is_const else Symbolic(int, vector.length)
