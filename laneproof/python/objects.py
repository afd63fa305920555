"""Attributes, and instances of users' classes."""

import dataclasses
import inspect
from collections.abc import Mapping, Sequence
from enum import Enum
from functools import cache, cached_property
from types import FunctionType, MemberDescriptorType, ModuleType
from typing import Any, get_origin

from laneproof.lang.floats import Float
from laneproof.lang.lanes import Lanes
from laneproof.lang.words import Word
from laneproof.python import containers, floats
from laneproof.python.boundary import adopt, is_plain_class, is_users
from laneproof.python.loops import Range, items_of
from laneproof.python.machine import Machine
from laneproof.python.module_state import narrowing_of
from laneproof.python.operators import is_generated, on_concrete
from laneproof.python.values import Absent, Method, Ref, Symbolic, Value, retuple, type_of

_ABSENT = object()
_signature = cache(inspect.signature)


@dataclasses.dataclass(frozen=True)
class Builtin:
    """A function of the interpreter's own, which takes the machine first."""

    function: Any


@dataclasses.dataclass(frozen=True)
class Super:
    start: type
    receiver: Value


def get_attribute(m: Machine, value: Value, name: str) -> Value:
    kind = type_of(value)
    if isinstance(value, Super):
        return _inherited(m, value, name)
    if name == "filled" and any(owner is Lanes for owner in (value, get_origin(value))):
        return Builtin(containers.filled)
    if isinstance(value, ModuleType) and (narrowing := narrowing_of(vars(value), name)):
        m.narrowings[narrowing] = None
    if isinstance(value, type | ModuleType):
        return adopt(m, m.natively(getattr, value, name))
    if kind is Lanes and name == "bits":
        return containers.lane_bits(m, value)
    if (model := containers.METHODS.get((kind, name))) and isinstance(value, Ref | Symbolic | tuple):
        return Method(Builtin(model), value)
    if isinstance(value, tuple) and name in getattr(kind, "_fields", ()):
        return getattr(value, name)
    if isinstance(value, tuple) and name == "_replace":
        return Method(Builtin(_replace_items), value)
    if isinstance(value, Range | range) and name in ("start", "stop", "step"):
        return getattr(value, name)
    if issubclass(kind, Word) and name in ("bits", "signed", "least", "most"):
        return getattr(kind, name)
    if issubclass(kind, Float) and name in floats.ATTRIBUTES:
        return floats.ATTRIBUTES[name](value)
    if is_users(kind):
        return _users_attribute(m, value, name)
    if isinstance(value, Enum) and name in ("name", "value"):
        return getattr(value, name)
    if kind is str and name == "join":
        return Method(Builtin(_join), value)
    varies_by_run = name == "__hash__" or (kind is frozenset and name.startswith("__"))
    if kind in (str, bytes, int, bool, float, frozenset) and not isinstance(value, Symbolic) and not varies_by_run:
        found = m.natively(getattr, value, name)
        return Builtin(lambda m, *args, **kw: on_concrete(m, name, found, *args, **kw)) if callable(found) else found
    if not hasattr(kind, name) and (
        value is None or isinstance(value, Symbolic | Word | Float | Enum) or kind is Lanes
    ):
        m.fail(f"a {kind.__name__} has no attribute {name}")
    m.refuse(f"{kind.__name__}.{name} is not supported")


def _join(m: Machine, separator: str, parts: Value) -> Value:
    return m.each(items_of(m, parts), lambda items: on_concrete(m, "join", separator.join, items))


def _users_attribute(m: Machine, value: Value, name: str) -> Value:
    kind = type_of(value)
    shared = _in_class(kind, name)
    if isinstance(shared, property):
        return m.call(shared.fget, value)
    fields = m.load(value) if isinstance(value, Ref) else {}
    if name in fields:
        return containers.bound_value(m, fields[name], name)
    if isinstance(shared, FunctionType):
        return Method(shared, value)
    if isinstance(shared, classmethod | staticmethod):
        return Method(shared.__func__, kind) if isinstance(shared, classmethod) else shared.__func__
    if isinstance(value, Enum) and not isinstance(shared, cached_property):
        return adopt(m, m.natively(getattr, value, name))
    if isinstance(value, Ref | tuple) and (shared is _ABSENT or isinstance(shared, MemberDescriptorType)):
        m.fail(f"a {kind.__name__} has no attribute {name}")
    if not isinstance(value, Ref | tuple) or hasattr(shared, "__get__"):
        m.refuse(f"{kind.__name__}.{name} is not supported")
    return adopt(m, shared)


def _inherited(m: Machine, at: Super, name: str) -> Value:
    kind = at.receiver if isinstance(at.receiver, type) else type_of(at.receiver)
    later = kind.__mro__[m.natively(kind.__mro__.index, at.start) + 1 :]
    shared = next((vars(base)[name] for base in later if name in vars(base)), _ABSENT)
    if shared is object.__init__:
        return Builtin(lambda m: None)
    if isinstance(shared, classmethod):
        return Method(shared.__func__, kind)
    if not isinstance(shared, FunctionType | property) or kind is at.receiver:
        m.refuse(f"super().{name} is not supported")
    return m.call(shared.fget, at.receiver) if isinstance(shared, property) else Method(shared, at.receiver)


def _in_class(kind: type, name: str) -> Any:
    return next((vars(base)[name] for base in kind.__mro__ if name in vars(base)), _ABSENT)


def set_attribute(m: Machine, target: Value, name: str, value: Value) -> None:
    kind = type_of(target)
    shared = _in_class(kind, name)
    if not isinstance(target, Ref) or not is_plain_class(kind):
        m.refuse(f"assigning to an attribute of a {kind.__name__} is not supported")
    if _in_class(kind, "__setattr__") is not vars(object)["__setattr__"] or (
        isinstance(shared, property) and shared.fset is None
    ):
        m.fail(f"{kind.__name__}.{name} cannot be assigned")
    if isinstance(shared, property):
        m.call(shared.fset, target, value)
    elif isinstance(shared, MemberDescriptorType) or (kind.__dictoffset__ and not hasattr(shared, "__set__")):
        m.store(target, {**m.load(target), name: value})
    else:
        m.refuse(f"assigning to {kind.__name__}.{name} is not supported")


def instantiate(m: Machine, kind: type, args: Sequence[Value], keywords: Mapping[str, Value]) -> Value:
    if issubclass(kind, tuple) and "_fields" in vars(kind) and "__iter__" not in vars(kind):
        given = m.natively(_signature(kind).bind, *args, **keywords).arguments
        defaults = vars(kind)["_field_defaults"]
        return kind(*[given[name] if name in given else adopt(m, defaults[name]) for name in vars(kind)["_fields"]])
    if not is_plain_class(kind) or inspect.isabstract(kind):
        m.refuse(f"making a {kind.__name__} is not supported")
    instance = m.new(kind, {})
    initialiser = _in_class(kind, "__init__")
    if not isinstance(initialiser, FunctionType):
        m.natively(inspect.Signature().bind, *args, **keywords)
    elif is_generated(initialiser):
        _initialise_fields(m, instance, m.natively(_signature(kind).bind, *args, **keywords).arguments)
    else:
        m.call(initialiser, instance, *args, **keywords)
    return instance


def _initialise_fields(m: Machine, instance: Ref, given: Mapping[str, Value]) -> None:
    owner: Any = next(base for base in instance.kind.__mro__ if "__init__" in vars(base))
    fields = {}
    for field in dataclasses.fields(owner):
        if field.name in given:
            fields[field.name] = given[field.name]
        elif field.default_factory is not dataclasses.MISSING:
            fields[field.name] = m.call(field.default_factory)
        else:
            fields[field.name] = Absent.UNBOUND if field.default is dataclasses.MISSING else adopt(m, field.default)
    if _signature(owner).parameters.keys() - fields.keys():
        m.refuse("a dataclass with an InitVar is not supported")
    m.store(instance, fields)
    if hasattr(owner, "__post_init__"):
        m.call(get_attribute(m, instance, "__post_init__"))


def replace_fields(m: Machine, instance: Value, /, **changes: Value) -> Value:
    """`dataclasses.replace`."""

    def single(original: Value) -> Value:
        names = [field.name for field in m.natively(dataclasses.fields, type_of(original)) if field.init]
        return m.call(original.kind, **{name: get_attribute(m, original, name) for name in names} | changes)

    return m.each(instance, single)


def _replace_items(m: Machine, original: Any, /, **changes: Value) -> Value:
    if changes.keys() - set(original._fields):
        m.fail("_replace names a field that the tuple does not have")
    return retuple(original, [changes.get(name, item) for name, item in zip(original._fields, original, strict=True)])
