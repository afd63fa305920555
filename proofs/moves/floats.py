"""Random functions that compute with floats: short chains of arithmetic, comparisons, conversions and lane moves."""

import struct
from dataclasses import replace
from random import Random

from proofs.moves.generator import Generator, Moves
from proofs.moves.programs import FLOAT_BITS, Program, Shape, Value

MAX_STEPS = 4
LANE_COUNTS = (0, 2, 4, 3, 8, 1, 5, 6, 7)
"""0 for a scalar."""
_INTEGERS = ("i1", "i8", "i16", "i32", "i32", "i64")
_NUMBERS = (0.0, -0.0, 1.0, -1.0, 2.0, 0.5, 3.0, -1.5, 255.0, 2.0**-14, float("inf"))
_PREDICATES = [*[order + name for order in "ou" for name in ("eq", "ne", "lt", "le", "gt", "ge")], "ord", "uno"]
_ROUNDINGS = ("rn", "rz", "rm", "rp")
_ARITIES = dict.fromkeys(("fabs", "sqrt", "floor", "ceil", "trunc", "rint", "roundeven", "round"), 1)
_ARITIES |= dict.fromkeys(("copysign", "minnum", "maxnum", "minimum", "maximum"), 2) | {"fma": 3, "fmuladd": 3}
_NVVM_ARITIES = {"add": 2, "mul": 2, "div": 2, "fma": 3, "sqrt": 1, "rcp": 1}
_FLUSHING = ' "denormal-fp-math-f32"="preserve-sign,preserve-sign"'


def float_program(seed: str, lanes: int) -> Program:
    return _FloatGenerator(Random(seed), lanes).program()


class _FloatGenerator(Generator):
    def __init__(self, random: Random, lanes: int) -> None:
        super().__init__(random)
        self.lanes, self.is_kernel = lanes, False

    def program(self) -> Program:
        moves: Moves = {
            self.float_arithmetic: 8, self.float_intrinsic: 7, self.float_compare: 4, self.convert: 8, self.nvvm: 2,
            self.shuffle: 2, self.extract: 1, self.insert: 1,
        }  # fmt: skip
        value = self.source(Shape(self.lanes, self.random.choice(_INTEGERS)) if self.chance(0.15) else self.shape())
        program = self.chain(value, moves, MAX_STEPS)
        return replace(program, attributes=_FLUSHING) if self.chance(0.1) else program

    def shape(self) -> Shape:
        return Shape(self.lanes, self.random.choice(list(FLOAT_BITS)))

    def operand(self, shape: Shape, holes: bool = False) -> Value:
        if shape.is_integer or self.chance(0.75):
            return super().operand(shape)
        lanes = [self.literal(shape.element) for _ in range(max(shape.lanes, 1))]
        if self.chance(0.5):
            lanes = lanes[:1] * len(lanes)
        return Value(shape, f"<{', '.join(f'{shape.element} {x}' for x in lanes)}>" if shape.lanes else lanes[0])

    def literal(self, element: str) -> str:
        number = self.random.choice(_NUMBERS)
        if element == "half":
            return f"0xH{struct.pack('>e', number).hex().upper()}"
        if element == "bfloat":
            return f"0xR{struct.pack('>f', number)[:2].hex().upper()}"
        return f"0x{struct.pack('>d', number).hex().upper()}"

    def flagged(self, opcode: str) -> str:
        flags = ("nnan", "ninf", "nsz", "contract") if self.chance(0.2) else ()
        return " ".join([opcode, *[flag for flag in flags if self.chance(0.5)]])

    def float_arithmetic(self, a: Value) -> Value | None:
        if a.shape.is_integer:
            return None
        opcode = self.random.choice(("fadd", "fadd", "fsub", "fmul", "fmul", "fdiv", "fneg"))
        if opcode == "fneg":
            return self.emit(a.shape, f"fneg {a}")
        a, b = self.random.sample((a, self.operand(a.shape)), 2)
        return self.emit(a.shape, f"{self.flagged('frem' if self.chance(0.03) else opcode)} {a}, {b.text}")

    def float_intrinsic(self, a: Value) -> Value | None:
        if a.shape.is_integer:
            return None
        name = self.random.choice(list(_ARITIES))
        operands = [a, *[self.operand(a.shape) for _ in range(_ARITIES[name] - 1)]]
        return self.call(name, a.shape, *self.random.sample(operands, len(operands)))

    def float_compare(self, a: Value) -> Value | None:
        if a.shape.is_integer:
            return None
        b = self.operand(a.shape)
        test = self.emit(a.shape.of(1), f"{self.flagged('fcmp')} {self.random.choice(_PREDICATES)} {a}, {b.text}")
        if self.chance(0.3):
            return test
        arms = self.random.sample((a, b if self.chance(0.5) else self.operand(a.shape)), 2)
        return self.emit(a.shape, f"select {test}, {arms[0]}, {arms[1]}")

    def convert(self, a: Value) -> Value | None:
        sign, shape = self.random.choice("su"), a.shape._replace(element=self.random.choice(list(FLOAT_BITS)))
        if a.shape.is_integer:
            return self.emit(shape, f"{sign}itofp {a} to {shape}")
        if shape.bits != a.shape.bits and self.chance(0.7):
            return self.emit(shape, f"{'fptrunc' if shape.bits < a.shape.bits else 'fpext'} {a} to {shape}")
        shape = a.shape._replace(element=self.random.choice(_INTEGERS))
        if self.chance(0.3):
            return self.call(f"fpto{sign}i.sat.{shape.suffix}", shape, a)
        return self.emit(shape, f"fpto{sign}i {a} to {shape}")

    def nvvm(self, a: Value) -> Value | None:
        if a.shape.lanes or a.shape.element not in ("float", "double"):
            return None
        letter, rounding, shape = a.shape.element[0], self.random.choice(_ROUNDINGS), a.shape
        ftz = ".ftz" if letter == "f" and self.chance(0.3) else ""
        stem = self.random.choice([*_NVVM_ARITIES, "integer", "pair"])
        if stem == "integer":
            name, count, shape = f"{letter}2{self.random.choice(('i', 'ui'))}.{rounding}{ftz}", 1, Shape(0, "i32")
        elif stem == "pair" and letter == "f":
            shape = Shape(2, self.random.choice(("half", "bfloat")))
            name, count = f"ff2{shape._replace(lanes=0).suffix}x2.{self.random.choice(('rn', 'rz', 'rn.relu'))}", 2
        elif stem == "pair":
            name, count, shape = f"d2f.{rounding}", 1, Shape(0, "float")
        else:
            name, count = f"{stem}.{rounding}{ftz}.{letter}", _NVVM_ARITIES[stem]
        operands = self.random.sample([a, *[self.operand(a.shape) for _ in range(count - 1)]], count)
        return self.emit(shape, f"call {shape} @llvm.nvvm.{name}({', '.join(map(str, operands))})")
