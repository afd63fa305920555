"""Calls that CPython makes in the interpreter's place, many times faster: those of a pure function on constants.

A function is pure here if all that it and its callees name is immutable and on a short list, which has no set, no
input or output, and none of `assert`, `assume`, `bound` and `rule`. Whatever is in doubt is interpreted.
"""

import ast
import builtins
import math
from collections.abc import Mapping, Sequence
from enum import Enum, EnumType
from functools import cache
from types import FunctionType, ModuleType

from laneproof.lang.floats import Float
from laneproof.lang.words import Word
from laneproof.python.boundary import is_users
from laneproof.python.module_state import narrowing_of
from laneproof.python.source import definition_of, local_names
from laneproof.python.steps import Steps, TooLong

_MAX_STEPS = 20_000  # a longer call is interpreted, under the limits of the run
_BUILT_IN = {
    *map(id, (abs, all, any, bool, divmod, enumerate, int, isinstance, len, list, map, max, min, range, reversed)),
    *map(id, (next, sorted, str, sum, tuple, zip, bin, hex, float, round, *Word.__subclasses__())),
    *map(id, Float.__subclasses__()),
    *(id(function) for function in vars(math).values() if callable(function)),
}
_STATEMENTS = (
    *(ast.Assign, ast.AnnAssign, ast.AugAssign, ast.Expr, ast.If, ast.For, ast.While),
    *(ast.Return, ast.Raise, ast.Pass, ast.Break, ast.Continue, ast.FunctionDef),
)
# These lead to sets, as `a.keys() & b` does, or into CPython's own state.
_REFUSED_ATTRIBUTES = ("_", "keys", "items", "gi_", "format", "mro")


class NotPure(Exception):
    """The call must be interpreted."""


def is_pure_call(function: FunctionType, args: Sequence[object], keywords: Mapping[str, object]) -> bool:
    return all(map(_is_constant, (*args, *keywords.values()))) and _is_pure(function)


def call_directly(function: FunctionType, args: Sequence[object], keywords: Mapping[str, object]) -> object:
    try:
        with Steps(_MAX_STEPS):
            result = function(*args, **keywords)
    except (Exception, TooLong):
        raise NotPure from None  # the interpreter says what fails, and where
    if not all(map(_is_constant, result if type(result) is list else [result])):
        raise NotPure
    return result


def _is_constant(value: object) -> bool:
    kind: type = type(value)
    if kind in (int, bool, str, float, type(None)):
        return True
    if isinstance(value, tuple):
        return all(map(_is_constant, value)) and _is_pure(kind)
    return isinstance(value, (Enum, Word, Float)) and _is_pure(kind)


@cache
def _is_pure(root: FunctionType | type) -> bool:
    reached: list[object] = [root]
    known = {id(root)}
    for thing in reached:
        try:
            parts = {id(part): part for part in _parts(thing) if id(part) not in known}
        except NotPure:
            return False
        known |= parts.keys()
        reached += parts.values()
    return True


def _parts(thing: object) -> Sequence[object]:
    """What pure code can get to from this. Raises `NotPure` if it must not have this at all."""
    if type(thing) in (int, bool, str, float, range, type(None)) or id(thing) in _BUILT_IN:
        return []
    if isinstance(thing, Enum):
        return [type(thing), thing.value, *(value for name, value in vars(thing).items() if name[0] != "_")]
    if isinstance(thing, tuple | Word | Float):
        return [type(thing), *(thing if isinstance(thing, tuple) else ())]
    if isinstance(thing, property):
        return [thing.fget]
    if isinstance(thing, FunctionType) and is_users(thing) and not thing.__closure__:
        return [*_named_by(thing), thing.__defaults__, *(thing.__kwdefaults__ or {}).values()]
    if isinstance(thing, type) and is_users(thing) and thing.__bases__ in ((Enum,), (tuple,)):
        return _members(thing)
    raise NotPure


def _members(kind: type) -> list[object]:
    """Of an enumeration or a named tuple, whose special methods must all be Python's own."""
    is_enum, fields = type(kind) is EnumType, getattr(kind, "_fields", ())
    if not (is_enum or (type(kind) is type and fields)):
        raise NotPure
    found = [*getattr(kind, "__members__", {}).values(), *getattr(kind, "_field_defaults", {}).values()]
    for name, member in vars(kind).items():
        if name[0] != "_" and name not in fields:
            found.append(member)
        elif name != "__init__" or not is_enum:  # which has run for the last time
            function = getattr(member, "__func__", member)
            if isinstance(function, FunctionType) and is_users(function) and definition_of(function):
                raise NotPure
    return found


def _named_by(function: FunctionType) -> list[object]:
    definition = definition_of(function)
    if not isinstance(definition, ast.FunctionDef):
        raise NotPure
    return [thing for node in definition.body for thing in _globals_in(node, function, local_names(definition))]


def _globals_in(node: ast.AST, function: FunctionType, local: frozenset[str]) -> list[object]:
    def look_up(namespace: dict[str, object], name: str) -> object:
        if narrowing_of(namespace, name) or name not in namespace:
            raise NotPure
        return namespace[name]

    def resolve(name: ast.expr) -> object:
        """A global, or an attribute of a global that is a module or an enumeration. Else None."""
        if isinstance(name, ast.Name) and name.id not in local:
            return look_up(function.__globals__ if name.id in function.__globals__ else vars(builtins), name.id)
        if isinstance(name, ast.Attribute) and isinstance(owner := resolve(name.value), ModuleType | EnumType):
            return look_up(vars(owner), name.attr) if isinstance(owner, ModuleType) else getattr(owner, name.attr, None)
        return None

    def is_singleton(side: ast.expr) -> bool:
        return isinstance(resolve(side), Enum) or ast.unparse(side) in ("None", "True", "False")

    parts = [
        part for name, value in ast.iter_fields(node) if name not in ("annotation", "returns") for part in _nodes(value)
    ]
    match node:
        case ast.Name():
            return [resolve(node)]
        case ast.Attribute(attr=name) if name.startswith(_REFUSED_ATTRIBUTES) or not isinstance(node.ctx, ast.Load):
            raise NotPure
        case ast.Attribute(owner) if isinstance(resolve(owner), ModuleType):
            return [resolve(node)]
        case ast.Compare(left, ops, others) if any(isinstance(op, ast.Is | ast.IsNot) for op in ops):
            if len(ops) > 1 or not (is_singleton(left) or is_singleton(others[0])):
                raise NotPure  # the interpreter's copy of a number or a tuple is not the user's object
        case ast.FunctionDef() | ast.Lambda():
            if node.args.defaults or any(node.args.kw_defaults) or getattr(node, "decorator_list", None):
                raise NotPure  # they are evaluated outside its scope
            local |= local_names(node)
        case ast.ListComp() | ast.DictComp() | ast.GeneratorExp():
            first = _globals_in(node.generators[0].iter, function, local)
            return first + [thing for part in parts for thing in _globals_in(part, function, local | local_names(node))]
        case ast.Set() | ast.SetComp() | ast.Yield() | ast.YieldFrom():
            raise NotPure
        case ast.stmt() if not isinstance(node, _STATEMENTS):
            raise NotPure
    return [thing for part in parts for thing in _globals_in(part, function, local)]


def _nodes(field: object) -> list[ast.AST]:
    return [node for node in (field if isinstance(field, list) else [field]) if isinstance(node, ast.AST)]
