"""Every operation, on every pair of 3-bit operands, against plain Python arithmetic."""

from itertools import product

import pytest

from laneproof.ir import semantics
from laneproof.ir.semantics import Variant
from laneproof.ir.types import PTR
from laneproof.ir.values import Instruction, Symbol
from laneproof.smt import terms as t

W = 3
A, B, C = (t.var(name, W) for name in "abc")
POISON, UB = "poison", "ub"


def signed(x):
    return x - 8 * (x > 3)


def fits(x, low, high):
    return x % 8 if low <= x <= high else POISON


def clamp(x, low, high):
    return max(low, min(high, x)) % 8


def signed_division(a, b, pick):
    if b == 0 or (a, b) == (4, 7):
        return UB
    quotient = int(signed(a) / signed(b))
    return pick(quotient, signed(a) - quotient * signed(b))


def outcome(effect, **values):
    model = t.Model(values)
    return UB if model[effect.ub] else POISON if model[effect.poison] else model[effect.value]


BINARY = {
    "add": lambda a, b: (a + b) % 8,
    "add nsw": lambda a, b: fits(signed(a) + signed(b), -4, 3),
    "add nuw": lambda a, b: fits(a + b, 0, 7),
    "sub nsw": lambda a, b: fits(signed(a) - signed(b), -4, 3),
    "sub nuw": lambda a, b: fits(a - b, 0, 7),
    "mul nsw": lambda a, b: fits(signed(a) * signed(b), -4, 3),
    "mul nuw": lambda a, b: fits(a * b, 0, 7),
    "shl": lambda a, b: POISON if b >= W else (a << b) % 8,
    "shl nsw": lambda a, b: POISON if b >= W else fits(signed(a) << b, -4, 3),
    "shl nuw": lambda a, b: POISON if b >= W else fits(a << b, 0, 7),
    "lshr exact": lambda a, b: POISON if b >= W or a % (1 << b) else a >> b,
    "ashr exact": lambda a, b: POISON if b >= W or a % (1 << b) else (signed(a) >> b) % 8,
    "or disjoint": lambda a, b: POISON if a & b else a | b,
    "udiv exact": lambda a, b: UB if b == 0 else POISON if a % b else a // b,
    "urem": lambda a, b: UB if b == 0 else a % b,
    "sdiv exact": lambda a, b: signed_division(a, b, lambda q, r: POISON if r else q % 8),
    "srem": lambda a, b: signed_division(a, b, lambda q, r: r % 8),
}

INTRINSICS = {
    "smin": lambda a, b: min(a, b, key=signed),
    "smax": lambda a, b: max(a, b, key=signed),
    "umin": min,
    "umax": max,
    "scmp": lambda a, b: ((signed(a) > signed(b)) - (signed(a) < signed(b))) % 8,
    "ucmp": lambda a, b: ((a > b) - (a < b)) % 8,
    "sadd.sat": lambda a, b: clamp(signed(a) + signed(b), -4, 3),
    "ssub.sat": lambda a, b: clamp(signed(a) - signed(b), -4, 3),
    "uadd.sat": lambda a, b: clamp(a + b, 0, 7),
    "usub.sat": lambda a, b: clamp(a - b, 0, 7),
    "sshl.sat": lambda a, b: POISON if b >= W else clamp(signed(a) << b, -4, 3),
    "ushl.sat": lambda a, b: POISON if b >= W else clamp(a << b, 0, 7),
    "clmul": lambda a, b: (a * (b & 1) ^ a * (b & 2) ^ a * (b & 4)) % 8,
    "abs": lambda a, flag: POISON if flag and a == 4 else abs(signed(a)) % 8,
    "ctlz": lambda a, flag: POISON if flag and a == 0 else W - a.bit_length(),
    "cttz": lambda a, flag: POISON if flag and a == 0 else ((a | 8) & -(a | 8)).bit_length() - 1,
}
PAIRS = list(product(range(8), repeat=2))


@pytest.mark.parametrize("spelling", BINARY)
def test_binary_operator(spelling):
    opcode, *flags = spelling.split()
    effect = semantics.binary(opcode, flags, A, B)
    assert [outcome(effect, a=a, b=b) for a, b in PAIRS] == [BINARY[spelling](a, b) for a, b in PAIRS]


@pytest.mark.parametrize("name", INTRINSICS)
def test_intrinsic(name):
    effect = semantics.intrinsic(name, [A, B], W)
    assert [outcome(effect, a=a, b=b) for a, b in PAIRS] == [INTRINSICS[name](a, b) for a, b in PAIRS]


def test_funnel_shifts_take_the_count_modulo_the_width():
    left, right = (semantics.intrinsic(name, [A, B, C], W) for name in ("fshl", "fshr"))
    for a, b, c in product(range(8), repeat=3):
        assert outcome(left, a=a, b=b, c=c) == ((a * 8 + b) << c % W) // 8 % 8
        assert outcome(right, a=a, b=b, c=c) == ((a * 8 + b) >> c % W) % 8


def test_bit_and_byte_operations():
    word = t.const(0x12_34_80, 24)
    got = [semantics.intrinsic(name, [word], 24).value.data for name in ("bswap", "bitreverse", "ctpop")]
    assert got == [0x80_34_12, 0x01_2C_48, 6]


def test_flags_of_casts_and_comparisons():
    def poisoned(effect):
        return [a for a in range(8) if outcome(effect, a=a) == POISON]

    assert poisoned(semantics.cast("trunc", ["nuw"], A, 2)) == [4, 5, 6, 7]
    assert poisoned(semantics.cast("trunc", ["nsw"], A, 2)) == [2, 3, 4, 5]
    assert poisoned(semantics.cast("zext", ["nneg"], A, 5)) == [4, 5, 6, 7]
    assert poisoned(semantics.ROWS["icmp"](Variant(1, ["samesign"], "ult"), A, t.const(5, W))) == [0, 1, 2, 3]


def test_an_overflow_intrinsic_gives_two_fields():
    effect = semantics.intrinsic("smul.with.overflow", [t.const(2, W), t.const(2, W)], W)
    assert (effect.value.data, effect.second.data) == (4, 1)


@pytest.mark.parametrize(
    ("callee", "name"),
    [
        ("llvm.smul.with.overflow.v2i3", "llvm.smul.with.overflow"),
        ("llvm.scmp.v2i8.v2i32", "llvm.scmp"),
        ("llvm.vector.reduce.smin.v2i3", "llvm.vector.reduce.smin"),
        ("llvm.abs.diff.i32", None),
        ("add", None),
    ],
)
def test_an_intrinsic_is_found_by_its_mangled_name(callee, name):
    call = Instruction("call")
    call.callee = Symbol(PTR, callee)
    assert semantics.name_of(call) == name
