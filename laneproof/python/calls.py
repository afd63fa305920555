"""Calls: of users' functions, which are interpreted, and of everything else."""

import ast
import contextlib
import functools
import inspect
import math
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from enum import EnumType
from types import FunctionType, MethodType
from typing import Any, get_args, get_origin

from laneproof.lang.claims import Claim, Invariant, Table
from laneproof.lang.lanes import Lanes, width_of
from laneproof.lang.words import Word
from laneproof.python import containers, floats, library, numbers, objects, operators
from laneproof.python.boundary import adopt, adopt_fresh, is_by_value, is_frozen
from laneproof.python.expressions import evaluate
from laneproof.python.loops import Action, Limit, Yielder, one_shot
from laneproof.python.machine import Call, Exit, Machine, PathEnded
from laneproof.python.pure_calls import NotPure, call_directly, is_pure_call
from laneproof.python.scopes import Closure, Scope, open_scope
from laneproof.python.source import Definition, definition_of, is_generator, own_nodes
from laneproof.python.statements import run_block
from laneproof.python.values import (
    Choice,
    Method,
    Ref,
    Symbolic,
    Unusable,
    Value,
    alternatives,
    is_float,
    is_number,
    number,
    term_of,
    type_of,
)
from laneproof.smt import terms as t

_MAX_DEPTH = 300
_CACHED = type(functools.cache(len))


def invoke(m: Machine, function: Value, args: Sequence[Value], keywords: Mapping[str, Value]) -> Value:
    if isinstance(function, (Choice, Unusable)):
        return m.each(function, lambda option: m.invoke(m, option, args, keywords))
    if isinstance(function, Closure):
        return _interpret(m, function, args, keywords)
    if isinstance(function, Method):
        return m.invoke(m, function.function, (function.receiver, *args), keywords)
    if isinstance(function, FunctionType) and function not in library.MODELS and operators.is_interpreted(function):
        may_skip = m.calls and m.invoke is invoke and not m.invariants  # a hook or an invariant needs to see inside
        if may_skip and is_pure_call(function, args, keywords):
            with contextlib.suppress(NotPure):
                return adopt_fresh(m, call_directly(function, args, keywords))
        return _interpret(m, _closure(m, function), args, keywords)
    if isinstance(function, objects.Builtin):
        return _run_model(m, function.function, "a method", args, keywords)
    name = getattr(function, "__name__", type(function).__name__)
    if isinstance(function, Hashable) and function in library.MODELS:
        return _run_model(m, library.MODELS[function], name, args, keywords)
    if id(function) in library.PURE:
        return operators.on_concrete(m, f"{name}()", function, *args, **keywords)
    if isinstance(function, type):
        return _construct(m, function, args, keywords)
    if isinstance(origin := get_origin(function), type):
        stated = {"bits": width_of(get_args(function)[0])} if origin is Lanes and keywords.get("bits") is None else {}
        return m.invoke(m, origin, args, {**keywords, **stated})
    if isinstance(function, Table):
        return m.catching_rules(lambda: invoke(m, function.function, args, keywords))
    if isinstance(function, Claim):
        require_no_result(m, function.function, m.invoke(m, function.function, args, keywords))
        return None
    if isinstance(function, Invariant):
        return m.invoke(m, function.holds, args, keywords)
    if isinstance(function, MethodType):
        return m.invoke(m, function.__func__, (adopt(m, function.__self__), *args), keywords)
    if isinstance(function, functools.partial):
        fixed = {name: adopt(m, value) for name, value in function.keywords.items()}
        return m.invoke(m, function.func, (*adopt(m, function.args), *args), {**fixed, **keywords})
    if isinstance(function, _CACHED):
        operators.require_hashable(m, (*args, *keywords.values()))
        _require_distinct_keys(m, function, (*args, *keywords.values()))
        return m.each(m.invoke(m, function.__wrapped__, args, keywords), lambda result: _unshared(m, result))
    if method := operators.special(function, "__call__"):
        return m.invoke(m, method, (function, *args), keywords)
    m.refuse(f"a call of {name} is not supported")


def require_no_result(m: Machine, claim: Value, result: Value) -> None:
    """Only asserts are checked. A claim that returns a value, other than `True`, may have meant that to count."""
    name = getattr(claim, "__name__", "a claim")
    for guard, value in alternatives(result):
        if type_of(value) is Iterator:
            reason = f"{name} is a generator, so a call does not run its asserts"
        else:
            reason = f"{name} returns a value, which is not checked: assert it instead"
        is_harmless = term_of(value) if type_of(value) is bool else t.boolean(value is None)
        m.require(t.implies(guard, is_harmless), reason, conclusive=False)


def _require_distinct_keys(m: Machine, function: Value, args: Sequence[Value]) -> None:
    """The cache is not modelled. It would mistake `True` for `1`, and an object for its earlier self."""
    if _may_hold_minus_zero(m, tuple(args)):
        m.refuse("a cached function on floats is not supported, since it takes -0.0 for 0.0")
    for place, arg in enumerate(args):
        if isinstance(arg, Ref):
            is_mistaken = m.cache_keys.setdefault((function, arg), m.load(arg)) is not m.load(arg)
        elif floats.is_real(arg) and not function.cache_parameters()["typed"]:
            is_mistaken = m.cache_keys.setdefault((function, place), type_of(arg)) is not type_of(arg)
        else:
            continue
        if is_mistaken:
            m.refuse("a cached function on numbers of two types, or on an object that changes, is not supported")


def _may_hold_minus_zero(m: Machine, value: Value) -> bool:
    def single(x: Value) -> bool:
        if isinstance(x, Ref) and is_by_value(x.kind):
            x = tuple(m.load(x).values())
        if isinstance(x, tuple):
            return any(_may_hold_minus_zero(m, item) for item in x)
        return is_float(x) and (isinstance(x, Symbolic) or (x == 0 and math.copysign(1, x) < 0))

    return any(single(option) for _, option in alternatives(value))


def _unshared(m: Machine, result: Value) -> Value:
    if isinstance(result, Ref) and not is_frozen(result.kind):
        m.refuse("a cached function that returns a mutable object is not supported")
    return result


def _run_model(m: Machine, model: Any, name: str, args: Sequence[Value], keywords: Mapping[str, Value]) -> Value:
    if not _accepts(model, len(args), tuple(keywords)):
        m.refuse(f"a call of {name} with these arguments is not supported")
    return model(m, *args, **keywords)


@functools.lru_cache(maxsize=1024)
def _accepts(model: Any, positional: int, keywords: tuple[str, ...]) -> bool:
    try:
        inspect.signature(model).bind(*range(positional + 1), **dict.fromkeys(keywords))
    except TypeError:
        return False
    return True


def _construct(m: Machine, kind: type, args: Sequence[Value], keywords: Mapping[str, Value]) -> Value:
    if issubclass(kind, Word) and len(args) + len(keywords) <= 1 and keywords.keys() <= {"value"}:
        if kind.__init__ is not Word.__init__:
            m.refuse("a word type with an __init__ of its own is not supported")
        value = (*args, *keywords.values(), 0)[0]
        return m.each(value, lambda v: _make_word(m, kind, v))
    if isinstance(kind, EnumType) and len(args) == 1 and not keywords:
        if (
            isinstance(args[0], Symbolic)
            and not hasattr(kind, "_flag_mask_")
            and not operators.special(kind, "_missing_")
        ):
            members = library.make_dict(m, tuple((adopt(m, member.value), member) for member in kind))  # type: ignore[var-annotated]
            return containers.get_item(m, members, args[0])
        return m.each_value(args[0], lambda value: operators.on_concrete(m, kind.__name__, kind, value))
    return objects.instantiate(m, kind, args, keywords)


def _make_word(m: Machine, kind: type[Word], value: Value) -> Value:
    if is_float(value):
        return floats.to_word(m, kind, value)
    return numbers.convert(kind, value if is_number(value) else number(int, containers.as_index(m, value)))


def _closure(m: Machine, function: FunctionType) -> Closure:
    definition = definition_of(function)
    if definition is None:
        m.refuse(f"the source of {function.__qualname__} cannot be read, or it is a coroutine")
    keyword_defaults = {name: adopt(m, value) for name, value in (function.__kwdefaults__ or {}).items()}
    return Closure(definition, None, function, adopt(m, function.__defaults__ or ()), keyword_defaults)


def _interpret(m: Machine, closure: Closure, args: Sequence[Value], keywords: Mapping[str, Value]) -> Value:
    node = closure.definition
    name = node.name if isinstance(node, ast.FunctionDef) else "<lambda>"
    scope = open_scope(m, node, closure.parent, closure.home, _bind(m, closure, name, args, keywords))
    if not is_generator(node):
        return _run(m, closure, name, scope)
    if not m.invariants.keys().isdisjoint(own_nodes(node)):
        m.refuse("an invariant on a loop of a generator function is not supported")

    def run(consumer: Action) -> Value:
        def hand_over(item: Value) -> None:
            suspended = m.calls[depth:]
            del m.calls[depth:]
            try:
                consumer(item)
            finally:
                m.calls += suspended

        depth = len(m.calls)
        return _run(
            m, closure, name, replace(scope, variables=m.new(Scope, m.load(scope.variables)), consumer=hand_over)
        )

    return one_shot(m, Yielder(run))


def _run(m: Machine, closure: Closure, name: str, scope: Scope) -> Value:
    node = closure.definition
    _limit_recursion(m, node)

    def body(returns: Exit) -> Value:
        scope.returns = returns
        return evaluate(node.body, m, scope) if isinstance(node, ast.Lambda) else run_block(node.body, m, scope)

    m.calls.append(Call(closure.home.__code__.co_filename, name, node.lineno, node, m.state.path, scope.variables))
    try:
        m.step()
        result = m.gather(body)
    finally:
        m.calls.pop()
    if not scope.captured:
        m.state.heap.pop(scope.variables, None)
    return result


def _limit_recursion(m: Machine, node: Definition) -> None:
    if len(m.calls) > _MAX_DEPTH:
        m.refuse(f"calls nest more than {_MAX_DEPTH} deep")
    paths = [call.path for call in m.calls if call.definition is node]
    if paths and paths[-1] is not m.state.path:
        if not m.possible():
            raise PathEnded
        if len(set(paths)) > m.unroll:
            m.refuse("a recursion may never end", Limit.MAY_END)


def _bind(m: Machine, closure: Closure, name: str, args: Sequence[Value], keywords: Mapping[str, Value]) -> Any:
    declared = closure.definition.args
    positional = [arg.arg for arg in (*declared.posonlyargs, *declared.args)]
    if len(args) == len(positional) and not (keywords or declared.kwonlyargs or declared.vararg or declared.kwarg):
        return dict(zip(positional, args, strict=True))
    by_keyword = [arg.arg for arg in (*declared.args, *declared.kwonlyargs)]
    given = dict(zip(positional, args, strict=False))
    extra = {key: value for key, value in keywords.items() if key not in by_keyword}
    named = {key: value for key, value in keywords.items() if key in by_keyword}
    defaults = dict(zip(reversed(positional), reversed(closure.defaults), strict=False)) | dict(
        closure.keyword_defaults
    )
    bound = defaults | given | named
    too_many = (len(args) > len(positional) and not declared.vararg) or (extra and not declared.kwarg)
    if too_many or given.keys() & named.keys() or len(bound) < len(positional) + len(declared.kwonlyargs):
        m.fail(f"the arguments do not fit the parameters of {name}")
    if declared.vararg:
        bound[declared.vararg.arg] = tuple(args[len(positional) :])
    if declared.kwarg:
        bound[declared.kwarg.arg] = m.new(dict, tuple(extra.items()))
    return bound
