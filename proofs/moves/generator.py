"""Random functions that move integer lanes about. The same seed gives the same function.

Each is a chain in which a step works on the one before it, because back ends go wrong where they combine steps.
"""

from collections.abc import Callable
from random import Random

from proofs.moves.programs import FLOAT_BITS, Program, Shape, Step, Value

MOST_STEPS = 7
MOST_BITS = 256
_COUNTS = (2, 2, 2, 3, 4, 4, 4, 4, 5, 6, 8, 8, 12, 16, 1)
_WIDTHS = (8, 8, 8, 8, 16, 16, 16, 32, 32, 64)
_ODD_WIDTHS = (1, 1, 2, 4, 4, 12, 24, 48, 128)
_FLAGS = {"add": "nsw nuw", "sub": "nsw nuw", "mul": "nsw nuw", "shl": "nsw nuw", "or": "disjoint"}
_FLAGS |= {"lshr": "exact", "ashr": "exact", "zext": "nneg", "trunc": "nsw nuw"}
_PREDICATES = ("eq", "ne", "ult", "ule", "ugt", "uge", "slt", "sle", "sgt", "sge")
_SATURATING = ("uadd.sat", "sadd.sat", "usub.sat", "ssub.sat")
_REDUCTIONS = ("add", "and", "or", "xor", "smin", "smax", "umin", "umax")
Moves = dict[Callable[[Value], Value | None], int]


def program(seed: str) -> Program:
    return Generator(Random(seed)).program()


class Generator:
    def __init__(self, random: Random) -> None:
        self.random = random
        self.parameters: list[str] = []
        self.steps: list[Step] = []
        self.values: list[Value] = []
        self.pointers: list[tuple[str, int]] = []
        """Each with its type, and the alignment that all accesses through it agree on."""
        self.is_kernel = self.chance(0.1)

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def program(self) -> Program:
        moves: Moves = {
            self.shuffle: 6, self.extract: 5, self.insert: 5, self.bitcast: 5, self.resize: 6, self.shift: 5,
            self.arithmetic: 4, self.compare: 3, self.intrinsic: 3, self.reduce: 1, self.spill: 1, self.freeze: 1,
        }  # fmt: skip
        return self.chain(self.source(self.shape()), moves, MOST_STEPS)

    def chain(self, value: Value, moves: Moves, most: int) -> Program:
        """Each move has a weight, and gives None for a value that does not suit it."""
        for _ in range(self.random.randint(1, most)):
            result = None
            while result is None:
                result = self.random.choices(list(moves), list(moves.values()))[0](value)
            value = result
        if self.is_kernel or not value.shape.is_passable or self.chance(0.25):
            self.store(value)
            return Program(tuple(self.parameters), tuple(self.steps), None, " ptx_kernel" * self.is_kernel).pruned()
        return Program(tuple(self.parameters), tuple(self.steps), value, self.extension(value.shape)).pruned()

    def width(self) -> int:
        return self.random.choice(_ODD_WIDTHS if self.chance(0.15) else _WIDTHS)

    def shape(self) -> Shape:
        shape = Shape(0 if self.chance(0.15) else self.random.choice(_COUNTS), f"i{self.width()}")
        return shape if shape.total <= MOST_BITS else self.shape()

    def extension(self, shape: Shape) -> str:
        is_narrow = not shape.lanes and shape.is_integer and shape.bits < 32 and not self.is_kernel
        return self.random.choice(("", "", " signext", " zeroext")) if is_narrow else ""

    def emit(self, shape: Shape, text: str) -> Value:
        value = Value(shape, f"%v{len(self.steps)}")
        self.steps.append(Step(value.text, text, shape))
        self.values.append(value)
        return value

    def source(self, shape: Shape) -> Value:
        if not shape.is_passable or self.chance(0.25):
            return self.emit(shape, f"load{' volatile' * self.chance(0.05)} {shape}, {self.place()}")
        value = Value(shape, f"%a{len(self.parameters)}")
        self.parameters.append(f"{shape}{self.extension(shape)} {value.text}")
        self.values.append(value)
        return value

    def place(self) -> str:
        """A pointer and its alignment, as a load or a store ends."""
        if not self.pointers or self.chance(0.5):
            space = self.random.choice(
                ("", "", " addrspace(1)", " addrspace(1)", " addrspace(3)" * (not self.is_kernel))
            )
            self.parameters.append(f"ptr{space} %p{len(self.parameters)}")
            self.pointers.append((self.parameters[-1], self.random.choice((1, 2, 4, 4, 8, 16, 16, 32))))
        pointer, align = self.random.choice(self.pointers)
        if offset := self.random.choice((0, 0, 0, 0, 1, 2, 3, 4, 4, 6, 8, 12, 16, -4)):
            name = f"%q{len(self.steps)}"
            self.steps.append(Step(name, f"getelementptr{' inbounds' * self.chance(0.5)} i8, {pointer}, i64 {offset}"))
            pointer, align = f"{pointer.rpartition(' ')[0]} {name}", min(align, offset & -offset)
        return f"{pointer}, align {align}"

    def store(self, value: Value) -> None:
        self.steps.append(Step("", f"store{' volatile' * self.chance(0.05)} {value}, {self.place()}"))

    def number(self, bits: int) -> int:
        some = self.random.randrange(bits)
        edges = (
            0,
            1,
            -1,
            1 << bits - 1,
            (1 << bits - 1) - 1,
            1 << some,
            (1 << some) - 1,
            -1 << some,
            255 << some // 8 * 8,
        )
        return self.random.getrandbits(bits) if self.chance(0.25) else self.random.choice(edges)

    def constant(self, shape: Shape, draw: Callable[[], int], holes: bool = False) -> Value:
        half = 1 << shape.bits - 1
        lanes = [str((draw() + half) % (2 * half) - half) for _ in range(max(shape.lanes, 1))]
        if not shape.lanes:
            return Value(shape, lanes[0])
        if self.chance(0.4):
            lanes = lanes[:1] * shape.lanes
        if holes and self.chance(0.15):
            lanes[self.random.randrange(shape.lanes)] = self.random.choice(("undef", "poison"))
        return Value(shape, f"<{', '.join(f'{shape.element} {lane}' for lane in lanes)}>")

    def operand(self, shape: Shape, holes: bool = False) -> Value:
        earlier = [value for value in self.values[:-1] if value.shape == shape]
        if earlier and self.chance(0.5):
            return self.random.choice(earlier)
        if shape.is_integer and self.chance(0.4):
            return self.constant(shape, lambda: self.number(shape.bits), holes)
        vectors = [value for value in self.values if value.shape.lanes and value.shape.element == shape.element]
        if not shape.lanes and vectors and self.chance(0.6):
            return self.extract(self.random.choice(vectors)) or self.source(shape)
        return self.source(shape)

    def index(self, count: int) -> Value:
        if self.chance(0.15):
            return self.source(Shape(0, self.random.choice(("i32", "i32", "i64", "i8", "i16"))))
        return Value(Shape(0, "i32"), str(self.random.randrange(count)))

    def flagged(self, opcode: str) -> str:
        return " ".join([opcode, *[flag for flag in _FLAGS.get(opcode, "").split() if self.chance(0.2)]])

    def call(self, name: str, shape: Shape, *operands: Value) -> Value:
        return self.emit(
            shape, f"call {shape} @llvm.{name}.{operands[0].shape.suffix}({', '.join(map(str, operands))})"
        )

    def shuffle(self, a: Value) -> Value | None:
        old, count = a.shape.lanes, a.shape.lanes if self.chance(0.6) else self.random.choice(_COUNTS)
        if not old or count * a.shape.bits > MOST_BITS:
            return None
        b = Value(a.shape, "poison") if self.chance(0.35) else self.operand(a.shape, holes=True)
        reach, start = old * (1 + (b.text != "poison")), self.random.randrange(old)
        stride = self.random.choice((None, None, None, 0, 1, 1, -1, 2, old))
        picks = [self.random.randrange(reach) if stride is None else (start + n * stride) % reach for n in range(count)]
        mask = ", ".join(f"i32 {'poison' if n and self.chance(0.05) else pick}" for n, pick in enumerate(picks))
        return self.emit(a.shape._replace(lanes=count), f"shufflevector {a}, {b}, <{count} x i32> <{mask}>")

    def extract(self, a: Value) -> Value | None:
        if not a.shape.lanes:
            return None
        return self.emit(a.shape._replace(lanes=0), f"extractelement {a}, {self.index(a.shape.lanes)}")

    def insert(self, a: Value) -> Value | None:
        shape = a.shape._replace(lanes=a.shape.lanes or self.random.choice(_COUNTS))
        if shape.total > MOST_BITS:
            return None
        if a.shape.lanes:
            return self.emit(
                shape, f"insertelement {a}, {self.operand(shape._replace(lanes=0))}, {self.index(shape.lanes)}"
            )
        if shape.lanes > 4 or self.chance(0.6):
            return self.emit(shape, f"insertelement {self.operand(shape, holes=True)}, {a}, {self.index(shape.lanes)}")
        built, own = Value(shape, "poison"), self.random.randrange(shape.lanes)
        for n in range(shape.lanes):
            built = self.emit(shape, f"insertelement {built}, {a if n == own else self.operand(a.shape)}, i32 {n}")
        return built

    def bitcast(self, a: Value) -> Value | None:
        element = self.random.choice(list(FLOAT_BITS)) if self.chance(0.1) else f"i{self.width()}"
        count, rest = divmod(a.shape.total, Shape(0, element).bits)
        shape = Shape(count * (count > 1), element)
        if a.shape.total <= 128 and self.chance(0.2):
            shape, rest = Shape(0, f"i{a.shape.total}"), 0
        return None if rest or shape == a.shape or shape.lanes > 32 else self.emit(shape, f"bitcast {a} to {shape}")

    def resize(self, a: Value) -> Value | None:
        shape = a.shape.of(self.width())
        if not a.shape.is_integer or shape == a.shape or shape.total > MOST_BITS:
            return None
        opcode = "trunc" if shape.bits < a.shape.bits else self.random.choice(("zext", "sext"))
        return self.emit(shape, f"{self.flagged(opcode)} {a} to {shape}")

    def shift(self, a: Value) -> Value | None:
        if not a.shape.is_integer or (bits := a.shape.bits) == 1:
            return None

        def draw() -> int:
            some = self.random.randrange(bits)
            return self.random.choice((some, some, some // 8 * 8 or 1, bits - 1, bits // 2))

        count = self.constant(a.shape, draw)
        if self.chance(0.2):
            mask = self.constant(a.shape, lambda: (1 << bits.bit_length() - 1) - 1)
            count = self.emit(a.shape, f"and {self.source(a.shape)}, {mask.text}")
        return self.emit(a.shape, f"{self.flagged(self.random.choice(('shl', 'lshr', 'ashr')))} {a}, {count.text}")

    def arithmetic(self, a: Value) -> Value | None:
        if not a.shape.is_integer:
            return None
        opcode = self.random.choice(("and", "and", "or", "or", "xor", "add", "sub", "mul"))
        if opcode == "mul":  # by few bits, since two multipliers are slow to compare
            b = self.constant(a.shape, lambda: self.random.choice((1, 1, -1, 3)) << self.random.randrange(a.shape.bits))
        else:
            a, b = self.random.sample((a, self.operand(a.shape, holes=True)), 2)
        return self.emit(a.shape, f"{self.flagged(opcode)} {a}, {b.text}")

    def compare(self, a: Value) -> Value | None:
        if not a.shape.is_integer:
            return None
        test = self.emit(a.shape.of(1), f"icmp {self.random.choice(_PREDICATES)} {a}, {self.operand(a.shape).text}")
        if self.chance(0.4):
            return test
        shape = a.shape if a.shape.lanes or self.chance(0.5) else self.shape()
        arms = self.random.sample((a if shape == a.shape else self.operand(shape), self.operand(shape)), 2)
        return self.emit(shape, f"select {test}, {arms[0]}, {arms[1]}")

    def intrinsic(self, a: Value) -> Value | None:
        if not (shape := a.shape).is_integer:
            return None
        name = self.random.choice(("extreme", "extreme", "saturating", "funnel", "funnel", "flagged", "unary"))
        if name in ("extreme", "saturating"):
            names = ("smin", "smax", "umin", "umax") if name == "extreme" else _SATURATING
            return self.call(self.random.choice(names), shape, a, self.operand(shape))
        if name == "funnel":
            count = self.operand(shape) if self.chance(0.3) else self.constant(shape, lambda: self.random.randrange(70))
            return self.call(
                self.random.choice(("fshl", "fshr")), shape, a, a if self.chance(0.4) else self.operand(shape), count
            )
        if name == "flagged":
            flag = Value(Shape(0, "i1"), self.random.choice(("false", "true")))
            return self.call(self.random.choice(("abs", "ctlz", "cttz")), shape, a, flag)
        return self.call(self.random.choice(("ctpop", "bitreverse", *["bswap"] * 2 * (shape.bits % 16 == 0))), shape, a)

    def reduce(self, a: Value) -> Value | None:
        if not a.shape.is_integer or not 1 < a.shape.lanes <= 8:
            return None
        return self.call(f"vector.reduce.{self.random.choice(_REDUCTIONS)}", a.shape._replace(lanes=0), a)

    def spill(self, a: Value) -> Value:
        """What is loaded next may overlap what was stored."""
        self.store(a)
        shape = self.shape()
        return self.emit(shape, f"load {shape}, {self.place()}")

    def freeze(self, a: Value) -> Value:
        return self.emit(a.shape, f"freeze {a}")
