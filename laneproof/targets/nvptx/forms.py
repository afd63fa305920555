"""PTX's types, and the table that matches an opcode against the forms in `opcodes.py`."""

import re
from collections.abc import Callable, Mapping, Sequence
from enum import Enum, auto
from typing import NamedTuple

from laneproof.smt import terms as t
from laneproof.smt.terms import Term
from laneproof.support.errors import Unsupported
from laneproof.targets.backend import InvalidAssembly

_FLOAT_BITS = {"f16": 16, "bf16": 16, "tf32": 32, "f32": 32, "f64": 64, "e2m1": 4}
_FLOAT_BITS |= dict.fromkeys(("e4m3", "e5m2", "e3m2", "e2m3", "ue8m0"), 8)  # a 6-bit lane is padded to a byte
_TYPE = re.compile(rf"(?P<lane>[bsu](?:8|16|32|64|128)|pred|{'|'.join(_FLOAT_BITS)})(?:x(?P<lanes>[24]))?")


class PtxType(NamedTuple):
    lane: str
    """Such as "s16", for both .s16 and .s16x2."""
    lanes: int = 1

    @staticmethod
    def named(name: str) -> "PtxType":
        if (found := _TYPE.fullmatch(name)) is None:
            raise Unsupported(f"the PTX type .{name} is not modelled")
        return PtxType(found["lane"], int(found["lanes"] or 1))

    @property
    def kind(self) -> str:
        """b for untyped bits, s, u, f for any float, or p for a predicate."""
        return "f" if self.lane in _FLOAT_BITS else self.lane[0]

    @property
    def is_signed(self) -> bool:
        return self.kind == "s"

    @property
    def lane_bits(self) -> int:
        return 1 if self.lane == "pred" else _FLOAT_BITS.get(self.lane) or int(self.lane[1:])

    @property
    def bits(self) -> int:
        return self.lanes * self.lane_bits

    def lanewise(self, operator: Callable[..., Term]) -> Callable[..., Term]:
        """Applies an operator to each lane of operands of this type. Lane 0 is in the low bits."""
        lows = range(self.bits - self.lane_bits, -1, -self.lane_bits)
        return lambda *operands: t.concat(
            *[operator(*[t.extract(operand, low, self.lane_bits) for operand in operands]) for low in lows]
        )

    def __str__(self) -> str:
        return f"{self.lane}x{self.lanes}" if self.lanes > 1 else self.lane


PRED = PtxType("pred")


class Latitude(Enum):
    """What the manual leaves open in a float result."""

    NAN = auto()
    """The sign and payload of a NaN, which is quiet."""
    NAN_OF_SIGN = auto()
    """All the bits of a NaN, though IEEE 754 has the operation set only the sign."""


class Opcode(NamedTuple):
    """What an opcode computes. It knows no machine, so compiled functions and inline assembly can share it."""

    result: PtxType
    operands: tuple[PtxType, ...]
    compute: Callable[..., Term]
    """From one bit-vector for each operand. A predicate is one bit wide."""
    since: int = 0
    """The oldest architecture that has it: 90 for sm_90."""
    unspecified: Callable[..., Term] | None = None
    """From the operands, the condition under which the result may be anything."""
    allows_wider: bool = False
    """Whether a register may be wider than its type. A signed result then fills its register with the sign."""
    allows_lists: bool = False
    """Whether an operand or the result may be `{low, high}`."""
    allows_names: bool = False
    """Whether a variable may stand for its address."""
    ends_with_literal: bool = False
    """Whether its last operand may not be a register."""
    reads_carry: bool = False
    """`compute` then takes the carry flag as its last operand."""
    writes_carry: bool = False
    """`compute` then gives the carry flag above the result."""
    borrows: bool = False
    """Whether its carry flag is that of a subtraction."""
    is_specific: bool = False
    """Whether it also needs a target such as sm_100a or sm_100f."""
    longer: "Opcode | None" = None
    """What the same opcode means with one more operand."""
    latitude: Latitude | None = None
    contractible: str = ""
    """add, sub or mul, for a float operation that ptxas may fuse with another."""
    fused: Callable[..., Term] | None = None
    """The fma of one lane that such a sum then becomes."""


_Builder = Callable[..., Opcode | None]
_Argument = PtxType | str | bool | None


class _Part(NamedTuple):
    name: str
    is_optional: bool
    choices: Sequence[str] | None
    """None for a word that stands for itself."""


class OpcodeTable:
    def __init__(self, *included: "OpcodeTable") -> None:
        self._forms: list[tuple[list[_Part], _Builder]] = [form for table in included for form in table._forms]

    def define(self, form: str, **slots: str) -> Callable[[_Builder], _Builder]:
        """`opcodes.py` describes the notation."""
        parts = [
            _Part(name, bool(brace), slots[name].split() if name in slots else None)
            for brace, name in re.findall(r"(\{?)\.?([\w:]+)", form)
        ]

        def register(build: _Builder) -> _Builder:
            self._forms.append((parts, build))
            return build

        return register

    def lookup(self, opcode: str) -> Opcode | None:
        for parts, build in self._forms:
            if (arguments := _bind(parts, opcode)) is not None:
                if (meaning := build(**arguments)) is None:
                    raise InvalidAssembly(f"uses {opcode}, which ptxas rejects")
                return meaning
        return None


def _bind(parts: Sequence[_Part], opcode: str) -> Mapping[str, _Argument] | None:
    """Every word must be used. As in ptxas, an optional modifier may stand anywhere after the first word."""
    words = opcode.split(".")
    arguments: dict[str, _Argument] = {}
    for part in sorted(parts, key=lambda part: not part.is_optional):
        candidates = words[1:] if part.is_optional else words[:1]
        word = next((each for each in candidates if each in (part.choices or [part.name])), None)
        if word is not None:
            words.remove(word)
        elif not part.is_optional:
            return None
        if part.choices:
            arguments[part.name] = PtxType.named(word) if word and _TYPE.fullmatch(word) else word
        elif part.is_optional:
            arguments[part.name] = word is not None
    return None if words else arguments
