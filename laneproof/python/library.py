"""The built-in and library functions that a model may call. Any other is refused by name."""

import ast
import dataclasses
import functools
import itertools
import math
import operator
import sys
import typing
from collections.abc import Callable, Iterator
from enum import Enum
from typing import Any

from laneproof.lang import claims, lanes
from laneproof.lang.floats import Float
from laneproof.lang.words import U8, U16, U32, U64, Word
from laneproof.python import containers, floats, numbers, operators, sets, sorting
from laneproof.python.boundary import is_users
from laneproof.python.loops import (
    Generator,
    Items,
    Range,
    View,
    collected,
    every,
    fold,
    for_each,
    in_advance,
    items_of,
    lane,
    one_shot,
    opened,
    sequence,
    taken,
    view_of_items,
)
from laneproof.python.machine import Exit, Machine, PathEnded, RuleCheck
from laneproof.python.objects import Builtin, Super, get_attribute, replace_fields
from laneproof.python.operators import truth
from laneproof.python.source import quote
from laneproof.python.values import (
    Absent,
    Ref,
    Symbolic,
    Unusable,
    Value,
    alternatives,
    int_term,
    is_float,
    is_long,
    is_number,
    merge,
    number,
    term_of,
    type_of,
)
from laneproof.smt import terms as t
from laneproof.smt.terms import Term
from laneproof.support.results import Narrowing, NarrowingKind

_MAX_STEPS_SPLIT = 256  # a range whose step may be larger keeps it as an unknown
Model = Callable[..., Value]
MODELS: dict[Any, Model] = {
    len: operators.length,
    lanes.Lanes: containers.make_lanes,
    dataclasses.replace: replace_fields,
    lanes.refines: lambda m, got, wanted: number(bool, operators.refines(m, got, wanted)),
    bool: lambda m, value=False: number(bool, truth(m, value)),
    abs: lambda m, value: operators.unary(m, "abs", value),
    pow: lambda m, base, exp: operators.binary(m, "pow", base, exp),
    all: lambda m, items: number(bool, every(m, items, lambda item: truth(m, item))),
    any: lambda m, items: number(bool, t.not_(every(m, items, lambda item: t.not_(truth(m, item))))),
    math.prod: lambda m, items, start=1: fold(m, items, start, lambda a, b: operators.binary(m, "mul", a, b)),
    tuple: lambda m, items=(): sequence(m, tuple, collected(m, items)),
    list: lambda m, items=(): sequence(m, list, collected(m, items)),
    iter: lambda m, items: opened(m, items, lambda view: one_shot(m, view)),
    type: lambda m, value: m.each(value, _public_type),
    getattr: lambda m, value, name: m.each(value, lambda v: m.each(name, lambda n: get_attribute(m, v, n))),
    typing.cast: lambda m, kind, value: value,
    operator.index: lambda m, value: number(int, containers.as_index(m, value)),
}
PURE = {id(f) for f in (bin, hex, oct, chr, ord, float, round, bytes, *vars(math).values()) if callable(f)}
"""The ids of the functions that are left to Python, on concrete arguments."""


def _models(*functions: Any) -> Callable[[Model], Model]:
    def register(model: Model) -> Model:
        MODELS.update(dict.fromkeys(functions, model))
        return model

    return register


def _public_type(value: Value) -> type:
    return range if isinstance(value, Range) else type_of(value)


def _narrow(m: Machine, condition: Value, *, is_bound: bool) -> None:
    _must_not_be_observing(m, "assume() or bound()")
    holds = truth(m, condition)
    call, file = m.calls[-1].node, m.calls[-1].file
    text = quote(call.args[0] if call.args else call, file) if call else "a condition"
    if is_bound:
        m.narrowings[Narrowing(NarrowingKind.SIZE, text)] = None
    else:
        m.assumptions[text] = None
    if m.leading is m.state.path and not (m.obligations or m.reached or m.rules):
        m.on_leading_assumption(holds)
        m.restrict(holds)
        m.leading = m.state.path
    else:
        m.restrict(holds)


MODELS[claims.assume] = lambda m, condition: _narrow(m, condition, is_bound=False)
MODELS[claims.bound] = lambda m, condition: _narrow(m, condition, is_bound=True)


def _must_not_be_observing(m: Machine, what: str) -> None:
    if m.observing:
        m.refuse(f"{what} inside an invariant, a long all() or a generator that zip() takes is not supported")


@_models(claims.rule)
def _rule(m: Machine, name: Value, condition: Value) -> None:
    def named(text: Value) -> None:
        if not isinstance(text, str):
            m.refuse("a rule's name must be a concrete string")
        written = m.calls[-1].node
        if written and written.args[1:] and isinstance(written.args[1], ast.Tuple | ast.GeneratorExp | ast.ListComp):
            m.refuse("a rule on a tuple or a comprehension tests no condition: add `all`")
        holds = truth(m, condition)
        if m.rule_exits:  # inside a call of a table, which then gives None
            return m.leave_if(t.not_(holds), m.rule_exits[-1])
        m.rules.append(RuleCheck(text, m.here(), m.state.path.guard, holds))
        if text not in m.ignored_rules:
            _must_not_be_observing(m, "rule()")
            m.restrict(holds)

    m.each(name, named)


@_models(int)
def _int(m: Machine, value: Value = 0, *base: Value) -> Value:
    def single(x: Value) -> Value:
        if method := operators.special(x, "__int__") or operators.special(x, "__index__"):
            return operators.as_int(m, m.call(method, x), method.__name__)
        if isinstance(x, Symbolic) and is_float(x) and not base:
            return floats.to_int(m, x)
        return (
            number(int, int_term(x)) if is_number(x) and not base else operators.on_concrete(m, "int()", int, x, *base)
        )

    return m.each(value, single)


@_models(range)
def _range(m: Machine, *args: Value) -> Value:
    if not 1 <= len(args) <= 3:
        m.fail("range takes one to three arguments")
    given = [number(int, containers.as_index(m, arg)) for arg in args]
    start, stop, step = (0, *given, 1) if len(given) == 1 else (*given, 1)[:3]

    def with_step(step: int) -> Value:
        if step == 0:
            m.fail("the step of a range is zero")
        return (
            Range(start, stop, step)
            if isinstance(start, Symbolic) or isinstance(stop, Symbolic)
            else range(start, stop, step)
        )

    if isinstance(step, Symbolic) and m.at_most(step, _MAX_STEPS_SPLIT) is None:
        m.require(t.ne(step.term, t.integer(0)), "the step of a range is zero")
        m.restrict(t.ne(step.term, t.integer(0)))
        return Range(start, stop, step)
    return m.each_value(step, with_step)


@_models(isinstance)
def _isinstance(m: Machine, value: Value, kinds: Value) -> Value:
    def single(x: Value, kind: Value) -> Value:
        if _public_type(x).__module__.startswith(("laneproof.python", "collections.abc")):
            m.refuse("isinstance() on a function or an iterator is not supported")
        if any(operators.special(each, "__instancecheck__") for each in (kind if isinstance(kind, tuple) else [kind])):
            m.refuse("isinstance() with an __instancecheck__ is not supported")
        return m.natively(issubclass, _public_type(x), kind)

    return m.each(value, lambda x: m.each(kinds, lambda kind: single(x, kind)))


def _in_any_order(m: Machine, items: Value, kinds: tuple[type, ...] = (int, str, Word, tuple)) -> Value:
    """For a consumer to which the order of such items is nothing: spares it the orders of a set that they come from."""
    if type_of(items) in (set, frozenset):
        members = sets.members(m, items)
        return members if sets.are_alike(members, kinds) else items
    generator = m.load(items) if type_of(items) is Iterator else None
    if not (isinstance(generator, Generator) and type_of(generator.source) in (set, frozenset)):
        return items
    over_members = dataclasses.replace(taken(m, items), source=sets.members(m, generator.source))
    made = m.observe(lambda: items_of(m, over_members), "a generator over a set")
    if made is Absent.NOTHING:
        raise PathEnded
    if not sets.are_alike(made, kinds):
        m.narrowings[sets.ONE_ORDER] = None
    return made


def _extreme(op: str) -> Model:
    def pick(m: Machine, *args: Value, key: Value = None, default: Value = Absent.UNBOUND) -> Value:
        def better(best: Value, item: Value) -> Value:
            entry = (item if key is None else m.call(key, item), item)
            return m.each(best, lambda b: merge(operators.compare(m, op, entry[0], b[0]), entry, b) if b else entry)

        if len(args) > 1 and default is not Absent.UNBOUND:
            m.fail("min() and max() take a default only with one iterable")
        items = args[0] if len(args) == 1 else args
        best = fold(m, _in_any_order(m, items) if key is None else items, (), better)
        return m.each(best, lambda b: b[1] if b else containers.bound_value(m, default, "an empty min() or max()"))

    return pick


MODELS[min], MODELS[max] = _extreme("lt"), _extreme("gt")


@_models(functools.reduce)
def _reduce(m: Machine, function: Value, items: Value, *start: Value) -> Value:
    def step(so_far: Value, item: Value) -> Value:
        return m.each(so_far, lambda held: (m.call(function, *held, item),) if held else (item,))

    return containers.get_item(m, m.new(list, fold(m, items, start, step)), 0)


@_models(functools.partial)
def _partial(m: Machine, function: Value, /, *first: Value, **fixed: Value) -> Value:
    return Builtin(lambda m, /, *args, **named: m.invoke(m, function, (*first, *args), fixed | named))


@_models(sorted)
def _sorted(m: Machine, iterable: Value, *, key: Value = None, reverse: Value = False) -> Value:
    def sort(items: tuple[Value, ...], backwards: Value) -> Value:
        entries = [(item if key is None else m.call(key, item), item) for item in items]
        return sorting.sort(m, entries, reverse=bool(backwards))

    members = items_of(m, _in_any_order(m, iterable) if key is None else iterable)
    return m.new(list, m.each(members, lambda items: m.each_value(reverse, lambda backwards: sort(items, backwards))))


@_models(sum)
def _sum(m: Machine, items: Value, start: Value = 0) -> Value:
    if isinstance(start, str | bytes):
        m.fail("sum() does not add strings")
    terms = _in_any_order(m, items, (int, U8, U16, U32, U64)) if type_of(start) is int else items
    total = fold(m, terms, start, lambda a, b: operators.binary(m, "add", a, b))
    if sys.version_info >= (3, 12):  # which compensates for rounding
        is_rounded = [guard for guard, x in alternatives(total) if isinstance(x, Symbolic) and x.kind is float]
        m.require(t.not_(t.or_(*is_rounded)), "sum() of symbolic Python floats is not supported", conclusive=False)
    return total


def _on_floats(function: Callable[..., Value]) -> Model:
    def model(m: Machine, *args: Value, **keywords: Value) -> Value:
        def with_first(*done: Value) -> Value:
            if len(done) < len(args):
                return m.each(args[len(done)], lambda arg: with_first(*done, arg))
            exact = floats.FUNCTIONS.get((function, len(args)))
            is_modelled = not keywords and floats.are_operands(m, *done)
            if exact and is_modelled and (answer := exact(m, *done)) is not NotImplemented:
                return answer
            return operators.on_concrete(m, f"{function.__name__}()", function, *done, **keywords)

        return with_first()

    return model


MODELS |= {function: _on_floats(function) for function, _ in floats.FUNCTIONS}


def _make_float(kind: type[Float], m: Machine, value: Value = 0, *, saturate: Value = False) -> Value:
    def convert(x: Value, saturate: bool) -> Value:
        if not isinstance(x, Symbolic | Ref):
            return operators.on_concrete(m, kind.__name__, kind, x, saturate=saturate)
        x = x if isinstance(x, Symbolic) else number(int, containers.as_index(m, x))
        return number(kind, floats.convert(m, kind, x, saturate=saturate))

    return m.each(value, lambda x: m.branch(truth(m, saturate), lambda: convert(x, True), lambda: convert(x, False)))


def _from_bits(kind: type[Float], m: Machine, bits: Value) -> Value:
    def single(x: Value) -> Value:
        if word := numbers.word_type(x):
            return number(kind, t.resize(term_of(x), kind.format.bits, signed=word.signed))
        return number(kind, t.from_int(containers.as_index(m, x), kind.format.bits))

    return m.each(bits, single)


for _kind in Float.__subclasses__():
    MODELS[_kind] = functools.partial(_make_float, _kind)
    MODELS[_kind.from_bits] = functools.partial(_from_bits, _kind)


@_models(divmod)
def _divmod(m: Machine, a: Value, b: Value) -> Value:
    def single(x: Value, y: Value) -> Value:
        if is_users(type_of(x)) or is_users(type_of(y)):
            return operators.divmod_of_objects(m, x, y)
        return operators.binary(m, "floordiv", x, y), operators.binary(m, "mod", x, y)

    return m.each(a, lambda x: m.each(b, lambda y: single(x, y)))


@_models(set)
def make_set(m: Machine, items: Value = ()) -> Value:
    ref = m.new(set, ())
    for_each(m, sets.members(m, items), lambda item: containers.add_member(m, ref, item))
    return ref


@_models(frozenset)
def _frozenset(m: Machine, items: Value = ()) -> Value:
    return operators.on_concrete(m, "frozenset()", frozenset, items_of(m, sets.members(m, items)))


@_models(dict)
def make_dict(m: Machine, pairs: Value = (), /, **named: Value) -> Value:
    ref = m.new(dict, ())

    def put(pair: Value) -> None:
        containers.set_item(m, ref, *containers.unpack(m, pair, 2, None))

    m.each(pairs, lambda source: for_each(m, m.load(source) if type_of(source) is dict else source, put))
    for_each(m, tuple(named.items()), put)
    return ref


def text(m: Machine, function: Callable[..., str], *args: Value) -> Value:
    """Text made from values. If one is symbolic the text can be passed on, as a message is, but not used."""
    if all(type(arg) in (str, int, bool, type(None)) or isinstance(arg, Enum | Word | Float) for arg in args):
        return m.natively(function, *args)
    return Unusable("using text that was made from a symbolic value or an object")


def run_formatter(m: Machine, function: Callable[..., str], value: Value, spec: Value = "") -> None:
    """Runs the method of the user's that `str`, `repr` or `format` would. Its text is not kept, but it may fail."""

    def single(item: Value) -> None:
        if function is format and (method := operators.special(item, "__format__")):
            m.call(method, item, spec)
            return
        names = ["__repr__"] if function is repr else ["__str__", "__repr__"]
        if method := next(filter(None, (operators.special(item, name) for name in names)), None):
            m.call(method, item)

    if any(is_users(type_of(item)) and isinstance(item, Ref | tuple) for _, item in alternatives(value)):
        m.each(value, single)


def _formatting(function: Callable[..., str]) -> Model:
    def model(m: Machine, *args: Value) -> Value:
        if args:
            run_formatter(m, function, *args[:2])
        return text(m, function, *args)

    return model


@_models(print)
def _print(m: Machine, *args: Value, **keywords: Value) -> None:
    for arg in args:
        run_formatter(m, str, arg)


MODELS |= {function: _formatting(function) for function in (str, repr, format)}


def _viewing(m: Machine, iterables: tuple[Value, ...], action: Callable[..., Value], *views: View) -> Value:
    """`action` on a view of each iterable. A generator is run to its end first, so it must only look."""
    if not iterables:
        return action(*views)

    def next_view(items: Items) -> Value:
        if isinstance(items, View):
            return _viewing(m, iterables[1:], action, *views, items)
        made = in_advance(m, lambda: items_of(m, items), "a generator inside zip(), enumerate() or map()")
        return opened(m, made, next_view)

    return opened(m, iterables[0], next_view)


@_models(enumerate)
def _enumerate(m: Machine, iterable: Value, start: Value = 0) -> Value:
    first = containers.as_index(m, start)

    def numbered(view: View) -> Value:
        return one_shot(m, View(view.count, lambda k: (number(int, t.add(first, k)), view.at(k)), view.any_position))

    return _viewing(m, (iterable,), numbered)


@_models(reversed)
def _reversed(m: Machine, sequence: Value) -> Value:
    def backwards(view: View) -> Value:
        count = view.count()
        last = t.sub(count, t.integer(1))

        def at(position: Term) -> Value:
            if (now := view.count()) is not count:
                reason = "shortening a list by more than reversed() has taken is not supported"
                m.require(t.lt(t.sub(last, position), now), reason, conclusive=False)
            return view.at(t.sub(last, position))

        return one_shot(m, View(lambda: count, at, view.any_position))

    def check(value: Value) -> None:
        if type_of(value) in (Iterator, set, frozenset):
            m.fail("an iterator or a set cannot be reversed")
        if operators.special(value, "__iter__") or operators.special(value, "__reversed__"):
            m.refuse(f"reversing a {type_of(value).__name__} is not supported")

    m.each(sequence, check)
    return _viewing(m, (sequence,), backwards)


@_models(zip)
def _zip(m: Machine, *iterables: Value, strict: Value = False) -> Value:
    def together(*views: View) -> Value:
        def shortest() -> Term:
            counts = [view.count() for view in views] or [t.integer(0)]
            return functools.reduce(lambda a, b: t.ite(t.lt(b, a), b, a), counts)

        same = t.and_(*[t.eq(view.count(), views[0].count()) for view in views])
        m.require(t.implies(truth(m, strict), same), "zip(strict=True) is given different lengths")
        any_position = all(view.any_position for view in views)
        return one_shot(m, View(shortest, lambda k: tuple(view.at(k) for view in views), any_position))

    return _viewing(m, iterables, together)


@_models(map)
def _map(m: Machine, function: Value, *iterables: Value) -> Value:
    source = taken(m, _zip(m, *iterables))
    return one_shot(m, Generator(source, lambda args, on_value, on_inner, skipped: on_value(m.call(function, *args))))


@_models(filter)
def _filter(m: Machine, test: Value, items: Value) -> Value:
    def expand(item: Value, on_value: Model, on_inner: Model, skipped: Value) -> Value:
        keep = truth(m, item if test is None else m.call(test, item))
        return m.branch(keep, lambda: on_value(item), lambda: skipped)

    return one_shot(m, Generator(taken(m, items), expand))


@_models(next)
def _next(m: Machine, iterator: Value, default: Value = Absent.UNBOUND) -> Value:
    def first(found: Exit) -> Value:
        for_each(m, iterator, lambda item: m.leave(found, item))
        return containers.bound_value(m, default, "next() of an empty iterator")

    m.each(iterator, lambda it: None if type_of(it) is Iterator else m.fail("next() takes an iterator"))
    return m.gather(first)


def _rearranging(function: Callable[..., Any], iterables: int | None) -> Model:
    """A function of `itertools` that only moves items about, so that Python can run it on symbolic ones."""

    def model(m: Machine, *args: Value, **keywords: Value) -> Value:
        def run(done: tuple[Value, ...], rest: tuple[Value, ...]) -> Value:
            if rest and len(done) != iterables:
                return m.each(items_of(m, rest[0]), lambda items: run((*done, items), rest[1:]))
            counts, named = operators.on_concrete(m, function.__name__, lambda *a: a, rest, tuple(keywords.items()))
            made = tuple(itertools.islice(m.natively(function, *done, *counts, **dict(named)), (1 << 20) + 1))
            return one_shot(m, view_of_items(made)) if len(made) <= 1 << 20 else m.refuse("over a million items")

        return run((), args)

    return model


@_models(itertools.chain)
def _chain(m: Machine, *iterables: Value) -> Value:
    parts = tuple(taken(m, part) for part in iterables)
    return one_shot(m, Generator(parts, lambda part, on_value, on_inner, skipped: on_inner(part)))


def _neighbours(m: Machine, ref: Ref) -> Value:
    vector, one = m.load(ref), t.integer(1)

    def count() -> Term:
        if m.load(ref) is not vector:
            m.refuse("changing what pairwise() reads is not supported")
        return Range(1, number(int, vector.length), 1).count()

    return one_shot(m, View(count, lambda k: (lane(m, ref, k), lane(m, ref, t.add(k, one)))))


@_models(itertools.pairwise)
def _pairwise(m: Machine, iterable: Value) -> Value:
    def pairs(items: tuple[Value, ...]) -> Value:
        return tuple(itertools.pairwise(items))

    if is_long(iterable, m.load) or (type_of(iterable) is lanes.Lanes and not m.load(iterable).length.is_const):
        return _neighbours(m, iterable)
    items = taken(m, iterable)
    made = in_advance(m, lambda: m.each(items_of(m, items), pairs), "pairwise()")
    return m.each(made, lambda view: one_shot(m, view))


MODELS[itertools.product] = _rearranging(itertools.product, None)
MODELS |= {function: _rearranging(function, 1) for function in (itertools.combinations, itertools.permutations)}
MODELS[super] = lambda m, start, receiver: m.each(receiver, lambda one: Super(start, one))
for _op in ("add", "sub", "mul", "truediv", "floordiv", "mod", "and", "or", "xor", "lshift", "rshift"):
    MODELS[getattr(operator, f"__{_op}__")] = lambda m, a, b, op=_op: operators.binary(m, op, a, b)
for _op in ("eq", "ne", "lt", "le", "gt", "ge"):
    MODELS[getattr(operator, _op)] = lambda m, a, b, op=_op: operators.rich_compare(m, op, a, b)
