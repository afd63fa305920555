"""A function's parameters as cases of symbolic values, their order from the smallest, and their JSON."""

from __future__ import annotations

import inspect
import itertools
import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum
from functools import cache, cached_property, reduce
from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from laneproof.lang.claims import Bits, OneOf
from laneproof.lang.floats import Float
from laneproof.lang.lanes import POISON, UNDEF, Lanes, Undefined, width_of
from laneproof.python.boundary import to_python
from laneproof.python.scalars import encoding, scalar_type
from laneproof.python.values import Choice, Ref, Symbolic, Value, Vector, number, type_of
from laneproof.smt import terms as t
from laneproof.smt.terms import Model, Term
from laneproof.smt.terms.model import Key, key_of
from laneproof.support.errors import InputError, Unsupported
from laneproof.support.files import shown_path
from laneproof.support.results import Location

MAX_LENGTH = (1 << 32) - 1
MAX_LANES_SHOWN = 1 << 16
MAX_LANES_REPLAYED = 1 << 21
_MAX_DENSE = 256
_MAX_PLAIN = 32  # items of a list that is shown as one, without its length
MAX_CASES = 100_000
Limits = Mapping[str, tuple[int | None, int | None]]


@dataclass(frozen=True)
class ClaimParameter:
    name: str
    kind: type | None
    """Of the value, or of each lane. None if the value is one of `options`."""
    options: tuple[Any, ...] = (None,)
    """What is split into cases: the values, or a vector's lane widths."""
    container: type | None = None
    """`Lanes`, `list` or `tuple`, if it is a vector of any length."""
    may_be_undefined: bool = False
    members: tuple[ClaimParameter, ...] = ()
    """If `kind` is `tuple`."""

    @property
    def is_vector(self) -> bool:
        return self.container is not None

    @property
    def values(self) -> str:
        assert self.kind
        if self.kind is tuple:
            return f"({', '.join(member.values for member in self.members)})"
        return f"{self.kind.__name__} (undef and poison too)" if self.may_be_undefined else self.kind.__name__

    @property
    def length_name(self) -> str:
        return f"len({self.name})"

    def describe(self) -> str:
        listed = ", ".join(option.name if isinstance(option, Enum) else repr(option) for option in self.options)
        if self.kind is None:
            return f"{self.name} in {{{listed}}}"
        if not self.is_vector:
            return f"{self.name}: every {self.values}"
        widths = f" of {listed} bits" if self.options[0] else ""
        items = "lanes" if self.container is Lanes else "items"
        return f"{self.name}: every length below 2^32 and every content, {self.values} {items}{widths}"


class FilledModel(Model):
    """Gives `fill` to each lane for which it has no value."""

    def __init__(self, values: dict[Key, int], fill: int) -> None:
        super().__init__(values)
        self._fill = fill

    def leaf(self, term: Term, arguments: list[int]) -> int:
        if term.op == "var" or key_of(term, arguments) in self.values or term.sort == 1:
            return super().leaf(term, arguments)
        return int(t.const(bool(self._fill) if term.sort == t.BOOL else self._fill, term.sort).data)


@dataclass(frozen=True)
class Case:
    parameters: tuple[ClaimParameter, ...]
    picks: tuple[int, ...]
    """Each parameter's place in its options."""
    limits: Limits = field(default_factory=dict)
    """Narrower ranges for variables, by name."""

    @cached_property
    def arguments(self) -> dict[str, Value]:
        return {p.name: self._argument(p, p.options[pick]) for p, pick in zip(self.parameters, self.picks, strict=True)}

    @cached_property
    def lengths(self) -> dict[str, Term]:
        vectors = [parameter for parameter in self.parameters if parameter.is_vector]
        return {p.length_name: self._variable(p.length_name, t.INT) for p in vectors}

    @property
    def scalars(self) -> list[Term]:
        """The variables that stand for whole arguments."""
        return [
            value.term for value in self.arguments.values() if isinstance(value, Symbolic) and value.term.op == "var"
        ]

    @cached_property
    def total_lanes(self) -> Term:
        return reduce(t.add, self.lengths.values(), t.integer(0))

    def narrowed(self, limits: Limits) -> Case | None:
        """This case within further limits; None if nothing is left of it."""
        merged = dict(self.limits)
        for name, (lo, hi) in limits.items():
            old_lo, old_hi = merged.get(name, (None, None))
            lo = max((x for x in (lo, old_lo) if x is not None), default=None)
            hi = min((x for x in (hi, old_hi) if x is not None), default=None)
            if lo is not None and hi is not None and lo > hi:
                return None
            merged[name] = lo, hi
        return replace(self, limits=merged)

    def keys(self, length_of: Callable[[int, Term], int], near: Model | None = None) -> Iterator[Sequence[Term]]:
        """The stages of "smallest": fewest lanes in all, then left to right. `length_of` takes a parameter's place.

        For a comparison with `near`, each long run of lanes that are zero there has one key.
        """
        yield [self.total_lanes]
        for place, (parameter, pick) in enumerate(zip(self.parameters, self.picks, strict=True)):
            yield [t.integer(pick)]
            if parameter.is_vector:
                length = self.lengths[parameter.length_name]
                yield [length]
                yield list(self._lane_keys(parameter, parameter.options[pick], length_of(place, length), near))
            elif parameter.kind:
                yield self._element(parameter, None, None)[1]

    def _lane_keys(self, parameter: ClaimParameter, bits: int | None, count: int, near: Model | None) -> Iterator[Term]:
        if near is None or isinstance(near, FilledModel) or count <= _MAX_DENSE:
            for position in range(count if count <= MAX_LANES_SHOWN else 0):
                yield from self._element(parameter, bits, t.integer(position))[1]
            return
        index, start = t.index("a lane that is zero"), 0
        is_zero = t.and_(*[t.eq(key, t.const(0, key.sort)) for key in self._element(parameter, bits, index)[1]])
        for position in [*[n for n in _set_lanes(parameter, near) if n < count], count]:
            run = t.forall(index, t.integer(start), t.integer(position), is_zero)
            yield t.ite(run, t.const(0, 1), t.const(1, 1))
            if position < count:
                yield from self._element(parameter, bits, t.integer(position))[1]
            start = position + 1

    def is_input(self, symbol: str | int) -> bool:
        """Whether a variable or a function of this name is part of an argument."""
        return _owner(symbol) in self.arguments

    def keys_of_set_lanes(self, model: Model) -> list[Term]:
        return [
            key
            for parameter, pick in zip(self.parameters, self.picks, strict=True)
            for position in _set_lanes(parameter, model)
            for key in self._element(parameter, parameter.options[pick], t.integer(position))[1]
        ]

    def order(self, best: Callable[[], Model]) -> Iterator[Sequence[Term]]:
        return self.keys(lambda place, length: best()[length])

    def concrete(self, model: Model) -> dict[str, Any]:
        """Fresh Python arguments."""
        return {name: to_python(value, lambda ref: ref.initial, model) for name, value in self.arguments.items()}

    def _argument(self, parameter: ClaimParameter, option: Any) -> Value:
        if parameter.kind is None:
            return option
        if parameter.container is None:
            return self._element(parameter, None, None)[0]
        lanes = cache(lambda position: self._element(parameter, option, position)[0])
        vector = Vector(self.lengths[parameter.length_name], {}, lanes, option or width_of(parameter.kind))
        if parameter.container is Lanes:
            return Ref(Lanes, vector, born=0)
        if not vector.length.is_const or vector.length.data > MAX_LANES_SHOWN:
            return Ref(parameter.container, replace(vector, bits=None), born=0)
        items = tuple(lanes(t.integer(position)) for position in range(vector.length.data))
        return items if parameter.container is tuple else Ref(list, items, born=0)

    def _variable(self, name: str, sort: int) -> Term:
        lo, hi = self.limits.get(name, (None, None))
        if name.startswith("len("):
            lo, hi = lo or 0, MAX_LENGTH if hi is None else min(hi, MAX_LENGTH)
        return t.const(lo, sort) if lo is not None and lo == hi else t.var(name, sort, lo, hi)

    def _element(self, parameter: ClaimParameter, bits: int | None, position: Term | None) -> tuple[Value, list[Term]]:
        """A scalar, or the lane at a position, with the keys that order its values."""

        def symbol(name: str, sort: int) -> Term:
            if position is None:
                return self._variable(name, sort)
            return t.apply(t.FunctionSymbol(name, (t.INT,), sort), position)

        kind = parameter.kind
        assert kind is not None
        if kind is tuple:
            members = [self._element(member, None, position) for member in parameter.members]
            return tuple(value for value, _ in members), [key for _, keys in members for key in keys]
        scalar = encoding(kind)
        raw = symbol(parameter.name, bits or scalar.sort)
        term, key = scalar.from_bits(raw) if bits else raw, scalar.size(raw)
        if not parameter.may_be_undefined:
            return number(kind, term), [key]
        undefined, poison = symbol(f"{parameter.name}.undefined", 1), symbol(f"{parameter.name}.poison", 1)
        is_undefined, is_poison = t.eq(undefined, t.const(1, 1)), t.eq(poison, t.const(1, 1))
        options = (
            (t.not_(is_undefined), number(kind, term)),
            (t.and_(is_undefined, t.not_(is_poison)), UNDEF),
            (t.and_(is_undefined, is_poison), POISON),
        )
        return Choice(options), [undefined, poison, key]


def ranges_in(fact: Term) -> Iterator[tuple[str, tuple[int | None, int | None]]]:
    """The ranges that a fact gives to variables. Where it gives one several, the next run finds the others."""
    if fact.op == "and":
        for part in fact.args:
            yield from ranges_in(part)
    negated = fact.op == "not"
    atom = fact.args[0] if negated else fact
    if atom.op == "lt" or (atom.op == "eq" and not negated):
        left, right = atom.args
        for x, other, is_left in ((left, right, True), (right, left, False)):
            if x.op != "var" or not other.is_const:
                continue
            gap = 0 if negated else 1
            if atom.op == "eq":
                yield x.data, (other.data, other.data)
            elif is_left != negated:
                yield x.data, (x.lo, other.data - gap)
            else:
                yield x.data, (other.data + gap, x.hi)


def _owner(symbol: str | int) -> str:
    return re.split(r"[.\[]", str(symbol))[0]


def _set_lanes(parameter: ClaimParameter, model: Model) -> list[int]:
    """The positions in a vector at which a model may differ from the rest of it."""
    is_filled = isinstance(model, FilledModel)
    keys = [key for key, value in model.values.items() if isinstance(key, tuple) and (value or is_filled)]
    return sorted({int(key[1]) for key in keys if _owner(key[0]) == parameter.name and int(key[1]) >= 0})


def parameters_of(function: Callable[..., Any]) -> tuple[ClaimParameter, ...]:
    """Raises `Unsupported` for a parameter whose annotation gives no domain."""
    code = getattr(inspect.unwrap(function), "__code__", None)
    if code is None:
        raise Unsupported(f"only a function can be marked, and this is a {type(function).__name__}")
    where = Location(shown_path(code.co_filename), code.co_firstlineno)
    try:
        declared = inspect.signature(function, eval_str=True).parameters.values()
    except Exception as error:
        raise Unsupported(f"an annotation cannot be evaluated ({error})", where) from None
    parameters = []
    for each in declared:
        variadic = each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
        if variadic or (parameter := _parameter(each.name, each.annotation)) is None:
            raise Unsupported(f"the parameter `{each}` needs a type that gives it a domain, such as U32", where)
        parameters.append(parameter)
    return tuple(parameters)


def cases_of(function: Callable[..., Any]) -> list[Case]:
    parameters = parameters_of(function)
    if math.prod(len(parameter.options) for parameter in parameters) > MAX_CASES:
        raise Unsupported(f"the parameters split into more than {MAX_CASES:,} cases")
    return [Case(parameters, picks) for picks in itertools.product(*[range(len(p.options)) for p in parameters])]


def _parameter(name: str, annotation: Any) -> ClaimParameter | None:
    annotation = getattr(annotation, "__value__", annotation)  # a `type` statement's alias
    origin, args = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        parameter = _parameter(name, args[0])
        for mark in args[1:]:
            parameter = _marked(parameter, mark) if parameter and isinstance(mark, Bits | OneOf) else parameter
        return parameter
    if (origin in (Lanes, list) and len(args) == 1) or (origin is tuple and args[1:] == (...,)):
        element = _scalar(name, args[0])
        return element and replace(element, container=origin)
    if origin is Literal:
        return ClaimParameter(name, None, args)
    if annotation is bool:
        return ClaimParameter(name, None, (False, True))
    if isinstance(annotation, type) and issubclass(annotation, Enum) and not hasattr(annotation, "_flag_mask_"):
        return ClaimParameter(name, None, tuple(annotation))
    return _scalar(name, annotation)


def _scalar(name: str, annotation: Any) -> ClaimParameter | None:
    """A number, or a tuple of a fixed number of them."""
    annotation = getattr(annotation, "__value__", annotation)
    if get_origin(annotation) is tuple:
        parts = [_scalar(f"{name}[{n}]", part) for n, part in enumerate(get_args(annotation))]
        return ClaimParameter(name, tuple, members=tuple(filter(None, parts))) if parts and all(parts) else None
    members = get_args(annotation) if get_origin(annotation) in (Union, UnionType) else (annotation,)
    kinds = [member for member in members if member is not Undefined]
    if len(kinds) == 1 and isinstance(kinds[0], type) and scalar_type(kinds[0]):
        return ClaimParameter(name, kinds[0], may_be_undefined=len(members) > 1)
    return None


def _marked(parameter: ClaimParameter, mark: Bits | OneOf) -> ClaimParameter | None:
    kind = parameter.kind
    if kind is None or kind in (bool, tuple) or parameter.is_vector != isinstance(mark, Bits):
        return None
    if isinstance(mark, Bits):
        fits = encoding(kind).holds_width(max(mark.widths))
        return replace(parameter, options=mark.widths) if fits else None
    values = tuple(kind(value) for value in mark.values)
    if not issubclass(kind, Float) and list(map(int, values)) != list(map(int, mark.values)):
        return None
    return ClaimParameter(parameter.name, None, (*values, UNDEF, POISON) if parameter.may_be_undefined else values)


def to_json(value: Any) -> Any:
    if isinstance(value, Enum):
        return value.value if isinstance(value, Undefined) else value.name
    if isinstance(value, Lanes):
        return {"length": len(value), "bits": value._stated_bits(), "lanes": list(map(to_json, value))}
    if type(value) in (list, tuple):
        return list(map(to_json, value))
    if scalar := scalar_type(type_of(value)):
        return scalar.to_json(value)
    return repr(value) if isinstance(value, bytes) else value


def inputs_of(case: Case, model: Model) -> dict[str, Any]:
    """A long vector has no `lanes`. If it can be replayed, it has a `fill`, and the lanes that differ by position."""

    def shown(value: Value) -> Any:
        return to_json(to_python(value, lambda ref: ref.initial, model))

    inputs = {}
    unset = 1 + max((int(key[1]) for key in model.values if isinstance(key, tuple)), default=0)
    for parameter in case.parameters:
        value = case.arguments[parameter.name]
        if not (parameter.is_vector and isinstance(value, Ref) and isinstance(vector := value.initial, Vector)):
            inputs[parameter.name] = shown(value)
            continue
        length, fill = model[vector.length], shown(vector.rest(t.integer(unset)))
        lanes = {n: shown(vector.rest(t.integer(n))) for n in _set_lanes(parameter, model) if n < length}
        data = {"length": length, "bits": vector.bits, "lanes": None}
        if length <= MAX_LANES_SHOWN:
            data["lanes"] = [lanes.get(n, fill) for n in range(length)]
        elif length <= MAX_LANES_REPLAYED:
            data |= {"fill": fill, "others": {str(n): lane for n, lane in lanes.items() if lane != fill}}
        inputs[parameter.name] = data if parameter.container is Lanes or length > _MAX_PLAIN else data["lanes"]
    return inputs


def arguments_from(parameters: Sequence[ClaimParameter], inputs: dict[str, Any]) -> dict[str, Any] | None:
    """Fresh arguments; None if a vector was too long to keep. What is outside the domain is an `InputError`."""
    if inputs.keys() != {parameter.name for parameter in parameters}:
        raise InputError(f"the inputs are not the claim's parameters ({', '.join(p.name for p in parameters)})")
    if any(isinstance(x, dict) and x.get("lanes", ()) is None and "fill" not in x for x in inputs.values()):
        return None
    return {parameter.name: _argument(parameter, inputs[parameter.name]) for parameter in parameters}


def _argument(parameter: ClaimParameter, data: Any) -> Any:
    if parameter.kind is None:
        for option in parameter.options:
            if isinstance(option, Float):
                if repr(encoding(type_of(option)).from_json(data, None)) == repr(option):
                    return option
            elif type(known := to_json(option)) is type(data) and known == data:
                return option
    elif parameter.container is None:
        return _element(parameter, data, None)
    elif isinstance(data, list) and parameter.container is not Lanes:
        return parameter.container(_element(parameter, item, max(parameter.options)) for item in data)
    elif isinstance(data, dict):
        for width in parameter.options if parameter.container is Lanes else [max(parameter.options)]:
            if parameter.container is not Lanes:
                return parameter.container(_lanes(parameter, data, width))
            if data.get("bits") == (bits := width or width_of(parameter.kind)):
                return Lanes(_lanes(parameter, data, width), bits=bits)
    raise _outside(parameter)


def _lanes(parameter: ClaimParameter, data: dict[str, Any], bits: int | None) -> list[Any]:
    length, lanes, others = data.get("length"), data.get("lanes"), data.get("others")
    if isinstance(lanes, list) and length == len(lanes):
        return [_element(parameter, lane, bits) for lane in lanes]
    if lanes is not None or type(length) is not int or length > MAX_LANES_REPLAYED or not isinstance(others, dict):
        raise _outside(parameter)
    lanes = [_element(parameter, data.get("fill"), bits)] * length
    for position, lane in others.items():
        if not (position.isdecimal() and int(position) < length):
            raise _outside(parameter)
        lanes[int(position)] = _element(parameter, lane, bits)
    return lanes


def _element(parameter: ClaimParameter, data: Any, bits: int | None) -> Any:
    kind: Any = parameter.kind
    if kind is tuple:
        if not isinstance(data, list) or len(data) != len(parameter.members):
            raise _outside(parameter)
        return tuple(_element(member, part, None) for member, part in zip(parameter.members, data, strict=True))
    if parameter.may_be_undefined and data in ("undef", "poison"):
        return Undefined(data)
    if (value := encoding(kind).from_json(data, bits)) is None:
        raise _outside(parameter)
    return value


def _outside(parameter: ClaimParameter) -> InputError:
    return InputError(f"the input {parameter.name} is outside the claim's domain ({parameter.describe()})")
