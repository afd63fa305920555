"""Each opcode against the PTX manual's own definition, which goes one bit or one byte at a time."""

from random import Random

import pytest

from laneproof.smt import terms as t
from laneproof.support.errors import Unsupported
from laneproof.targets.nvptx.opcodes import operation
from proofs.moves.intrinsics import MODES


def signed(value, bits):
    return value - (value >> bits - 1 << bits)


def from_bits(bits):
    return sum(bit << place for place, bit in enumerate(bits))


def bfe(width, is_signed):
    def field(a, position, length):
        position, length = position & 255, length & 255
        fill = a >> min(position + length - 1, width - 1) & 1 if is_signed and length else 0
        return from_bits(a >> position + i & 1 if i < length and position + i < width else fill for i in range(width))

    return field


def bfi(width):
    def insert(a, b, position, length):
        position, length = position & 255, length & 255
        return from_bits(a >> i - position & 1 if 0 <= i - position < length else b >> i & 1 for i in range(width))

    return insert


def prmt(a, b, selector):
    source = (a | b << 32).to_bytes(8, "little")
    nibbles = [selector >> 4 * k & 15 for k in range(4)]
    return int.from_bytes(bytes(255 * (source[n & 7] >> 7) if n & 8 else source[n] for n in nibbles), "little")


def halves(function):
    return lambda a, b: function(a & 0xFFFF, b & 0xFFFF) & 0xFFFF | function(a >> 16, b >> 16) << 16


MANUAL = {
    **{f"bfe.{sign}{width}": bfe(width, sign == "s") for sign in "su" for width in (32, 64)},
    **{f"bfi.b{width}": bfi(width) for width in (32, 64)},
    "prmt.b32": prmt,
    **{f"prmt.b32.{mode}": lambda a, b, c, mode=mode: prmt(a, b, MODES[mode][c & 3]) for mode in MODES},
    "shf.l.wrap.b32": lambda a, b, c: b << (c & 31) | a >> 32 - (c & 31),
    "shf.r.wrap.b32": lambda a, b, c: b << 32 - (c & 31) | a >> (c & 31),
    "shf.l.clamp.b32": lambda a, b, c: b << min(c, 32) | a >> 32 - min(c, 32),
    "shf.r.clamp.b32": lambda a, b, c: b << 32 - min(c, 32) | a >> min(c, 32),
    "shl.b16": lambda a, n: a << min(n, 16),
    "shr.u16": lambda a, n: a >> n,
    "shr.s16": lambda a, n: signed(a, 16) >> n,
    "shr.b64": lambda a, n: a >> n,
    "shr.s64": lambda a, n: signed(a, 64) >> n,
    "cvt.s8.s32": lambda a: a,
    "cvt.u32.s8": lambda a: signed(a, 8),
    "cvt.s64.u16": lambda a: a,
    "cvt.sat.u8.s32": lambda a: min(max(signed(a, 32), 0), 255),
    "cvt.sat.s16.u64": lambda a: min(a, 32767),
    "add.s16x2": halves(lambda a, b: a + b),
    "min.u16x2": halves(min),
    "max.s16x2": halves(lambda a, b: max(signed(a, 16), signed(b, 16))),
    "min.relu.s32": lambda a, b: max(min(signed(a, 32), signed(b, 32)), 0),
    "mul.wide.s16": lambda a, b: signed(a, 16) * signed(b, 16),
    "min.s32.relu": lambda a, b: max(min(signed(a, 32), signed(b, 32)), 0),
    "mul.hi.u64": lambda a, b: a * b >> 64,
    "mad.wide.u32": lambda a, b, c: a * b + c,
    "mad.hi.s32": lambda a, b, c: (signed(a, 32) * signed(b, 32) >> 32) + c,
    **{f"sad.u{width}": lambda a, b, c: c + abs(a - b) for width in (16, 32, 64)},
    **{f"sad.s{n}": lambda a, b, c, n=n: c + abs(signed(a, n) - signed(b, n)) for n in (16, 32, 64)},
    "abs.s16": lambda a: abs(signed(a, 16)),
    "szext.clamp.s32": lambda a, n: signed(a % (1 << min(n, 32)), min(n, 32)) if n else 0,
    "szext.wrap.u32": lambda a, n: a % (1 << (n & 31)),
    "popc.b64": int.bit_count,
    "clz.b64": lambda a: 64 - a.bit_length(),
    "brev.b32": lambda a: int(f"{a:032b}"[::-1], 2),
    "setp.lt.s16": lambda a, b: signed(a, 16) < signed(b, 16),
    "setp.hs.u32": lambda a, b: a >= b,
    "setp.ne.or.b64": lambda a, b, c: a != b or c,
    "selp.b16": lambda a, b, p: a if p else b,
}


@pytest.mark.parametrize("opcode", MANUAL)
def test_an_opcode_computes_what_the_manual_says(opcode):
    meaning, random = operation(opcode), Random(opcode)
    variables = [t.var(f"operand {n}", type_.bits) for n, type_ in enumerate(meaning.operands)]
    result = meaning.compute(*variables)
    for _ in range(150):
        edge = (1 << random.choice((0, 4, 5, 6, 7, 8, 15, 16, 31, 63))) + random.randint(-1, 1)
        values = [
            random.choice((edge, random.randrange(70), random.getrandbits(64))) % (1 << v.sort) for v in variables
        ]
        model = t.Model({variable.data: value for variable, value in zip(variables, values, strict=True)})
        assert model[result] == MANUAL[opcode](*values) % (1 << meaning.result.bits), values


@pytest.mark.parametrize(
    "opcode",
    [
        "add.sat.s32",
        "sub.s16x2",
        "setp.lt.b32",
        "setp.lo.s32",
        "cvt.rs.f16x2.f32",
        "prmt.b64",
        "sad.b32",
        "mul.wide.u64",
        "cvt.sat.s32.u16",
        "cvt.sat.sat.u8.s32",
        "mul.lo.hi.s32",
        "min.relu.u32",
        "add.s32.s32",
        "add",
        "selp.f16",
        "mul.s32.lo",
        "shf.wrap.l.b32",
    ],
)
def test_any_other_is_refused_by_name(opcode):
    with pytest.raises(Unsupported, match=opcode.partition(".")[0]):
        operation(opcode)
