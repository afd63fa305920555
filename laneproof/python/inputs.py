"""A claim's arguments as JSON, and back."""

from collections.abc import Sequence
from enum import Enum
from typing import Any

from laneproof.lang.lanes import Lanes, Undefined, width_of
from laneproof.lang.words import Word
from laneproof.python.boundary import to_python
from laneproof.python.cases import MAX_LANES_SHOWN, Case, Parameter
from laneproof.smt.terms import Model
from laneproof.support.errors import InputError


def to_json(value: Any) -> Any:
    if isinstance(value, Enum):
        return value.value if isinstance(value, Undefined) else value.name
    if isinstance(value, Lanes):
        return {"length": len(value), "bits": value._stated_bits(), "lanes": list(map(to_json, value))}
    return int(value) if isinstance(value, Word) else repr(value) if isinstance(value, bytes) else value


def inputs_of(case: Case, model: Model) -> dict[str, Any]:
    inputs = {}
    for parameter in case.parameters:
        value = case.arguments[parameter.name]
        if parameter.is_vector and (length := model[value.initial.length]) > MAX_LANES_SHOWN:
            inputs[parameter.name] = {"length": length, "bits": value.initial.bits, "lanes": None}
        else:
            inputs[parameter.name] = to_json(to_python(value, lambda ref: ref.initial, model))
    return inputs


def arguments_from(parameters: Sequence[Parameter], inputs: dict[str, Any]) -> dict[str, Any] | None:
    """Fresh arguments; None if a vector was too long to keep. What is outside the domain is an `InputError`."""
    if inputs.keys() != {parameter.name for parameter in parameters}:
        raise InputError(f"the inputs are not the claim's parameters ({', '.join(p.name for p in parameters)})")
    if any(isinstance(value, dict) and value.get("lanes", ()) is None for value in inputs.values()):
        return None
    return {parameter.name: _argument(parameter, inputs[parameter.name]) for parameter in parameters}


def _argument(parameter: Parameter, data: Any) -> Any:
    if parameter.kind is None:
        for option in parameter.options:
            if type(known := to_json(option)) is type(data) and known == data:
                return option
    elif not parameter.is_vector:
        return _element(parameter, data, None)
    elif isinstance(data, dict) and isinstance(lanes := data.get("lanes"), list) and data.get("length") == len(lanes):
        for width in parameter.options:
            if data.get("bits") == (bits := width or width_of(parameter.kind)):
                return Lanes([_element(parameter, lane, width) for lane in lanes], bits=bits)
    raise _outside(parameter)


def _element(parameter: Parameter, data: Any, bits: int | None) -> Any:
    kind: Any = parameter.kind
    if parameter.may_be_undefined and data in ("undef", "poison"):
        return Undefined(data)
    if type(data) is (bool if kind is bool else int) and kind(data) == data:
        least = -(1 << (bits - 1)) if bits and getattr(kind, "signed", False) else 0
        if bits is None or least <= data < least + (1 << bits):
            return kind(data)
    raise _outside(parameter)


def _outside(parameter: Parameter) -> InputError:
    return InputError(f"the input {parameter.name} is outside the claim's domain ({parameter.describe()})")
