"""LLVM's spellings of the numbers that `llvm_inputs.h` makes of its types."""

import re
from collections.abc import Mapping

from laneproof.verify.inputs import Notation

_LANE_SHIFT, _FIRST_FLOAT, _EXTENDED = 24, 1 << 23, 1 << 63
_FLOATS = ("half", "bfloat", "float", "double", "x86_fp80", "fp128", "ppc_fp128")
_SHORT_FLOATS = ("f16", "bf16", "f32", "f64", "f80", "f128", "ppcf128")


def _parts(code: int, floats: tuple[str, ...]) -> tuple[int, str]:
    lanes, lane = divmod(code, 1 << _LANE_SHIFT)
    # A number that is no type is shown only for an input that is null or absent.
    return lanes, f"i{lane + 1}" if lane < _FIRST_FLOAT else floats[(lane - _FIRST_FLOAT) % len(floats)]


def _code(lanes: str | None, lane: str, floats: tuple[str, ...]) -> int:
    scalar = _FIRST_FLOAT + floats.index(lane) if lane in floats else int(lane.removeprefix("i")) - 1
    if not (lane in floats or (lane.startswith("i") and 0 <= scalar < _FIRST_FLOAT)) or int(lanes or 1) < 1:
        raise ValueError(f"{lane} is no type")
    return int(lanes or 0) << _LANE_SHIFT | scalar


def _type_text(code: int) -> str:
    lanes, lane = _parts(code, _FLOATS)
    return f"<{lanes} x {lane}>" if lanes else lane


def _type_number(text: str) -> int:
    vector = re.fullmatch(r"<\s*(\d+)\s*x\s*(\w+)\s*>", text)
    return _code(vector[1], vector[2], _FLOATS) if vector else _code(None, text, _FLOATS)


IR_TYPES = Notation("integer, float or fixed vector type", _type_text, _type_number)


def value_types(names: Mapping[int, str]) -> Notation:
    """For an `MVT` or `EVT`. `Other`, which comes before `i1`, is the last that a reader wants to be shown."""
    numbers = {name: number for number, name in names.items()}

    def text(number: int) -> str:
        if number < _EXTENDED:
            return names.get(number, "INVALID_SIMPLE_VALUE_TYPE")
        lanes, lane = _parts(number - _EXTENDED, _SHORT_FLOATS)
        return f"v{lanes}{lane}" if lanes else lane

    def number(text: str) -> int:
        if text in numbers or text == "INVALID_SIMPLE_VALUE_TYPE":
            return numbers.get(text, 0)
        vector = re.fullmatch(r"v(\d+)(\w+)", text)
        return _EXTENDED | (_code(vector[1], vector[2], _SHORT_FLOATS) if vector else _code(None, text, _SHORT_FLOATS))

    return Notation("simple value type", text, number, simplest=numbers.get("i1", 0))
