"""Each opcode against the PTX manual's own definition, which goes one bit or one byte at a time."""

from random import Random

import pytest

from laneproof.ir.module import Module
from laneproof.smt import terms as t
from laneproof.support.errors import Unsupported
from laneproof.targets.nvptx.float_latitude import FloatResults
from laneproof.targets.nvptx.inline import InlineMachine, parse
from laneproof.targets.nvptx.opcodes import operation

# For each value of the selector's low two bits, the selector that does the same in the default mode.
MODES = {
    "f4e": (0x3210, 0x4321, 0x5432, 0x6543),
    "b4e": (0x5670, 0x6701, 0x7012, 0x0123),
    "rc8": (0x0000, 0x1111, 0x2222, 0x3333),
    "ecl": (0x3210, 0x3211, 0x3222, 0x3333),
    "ecr": (0x0000, 0x1110, 0x2210, 0x3210),
    "rc16": (0x1010, 0x3232, 0x1010, 0x3232),
}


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


def lanes(word, bits, sign):
    found = [word >> low & (1 << bits) - 1 for low in range(0, 32, bits)]
    return [signed(lane, bits) for lane in found] if sign == "s" else found


def dot(first, second, bits, skip=0):
    return lambda a, b, c: c + sum(map(int.__mul__, lanes(a, bits, first), lanes(b, 8, second)[skip:]))


def bmsk(a, b, clamp):
    total = (a & 31) + (b & 31)
    low = 0 if clamp and a >= 32 else -1 << (a & 31)
    high = 0 if total >= 32 or (clamp and max(a, b) >= 32) else -1 << total if b & 31 else -1
    return low & ~high


def fns(mask, base, offset):
    offset = signed(offset, 32)
    if offset == 0:
        return base if mask >> base & 1 else -1
    found = [place for place in (range(base, 32) if offset > 0 else range(base, -1, -1)) if mask >> place & 1]
    return found[abs(offset) - 1] if abs(offset) <= len(found) else -1


def packed(values, bits):
    return sum(value % (1 << bits) << bits * n for n, value in enumerate(values))


def clamp(value, bits):
    return max(min(value, (1 << bits - 1) - 1), -(1 << bits - 1))


def low24(value):
    return signed(value & 0xFFFFFF, 24)


MANUAL = {
    **{f"dp4a.{a}32.{b}32": dot(a, b, 8) for a in "su" for b in "su"},
    "dp2a.lo.s32.u32": dot("s", "u", 16),
    "dp2a.hi.u32.s32": dot("u", "s", 16, 2),
    "bmsk.wrap.b32": lambda a, b: bmsk(a, b, False),
    "bmsk.clamp.b32": lambda a, b: bmsk(a, b, True),
    "fns.b32": fns,
    "bfind.u64": lambda a: a.bit_length() - 1,
    "bfind.shiftamt.s32": lambda a: 32 - n if (n := max(signed(a, 32), ~signed(a, 32)).bit_length()) else -1,
    "mul24.lo.s32": lambda a, b: low24(a) * low24(b),
    "mad24.hi.u32": lambda a, b, c: ((a & 0xFFFFFF) * (b & 0xFFFFFF) >> 16) + c,
    "mad24.hi.sat.s32": lambda a, b, c: clamp((low24(a) * low24(b) >> 16) + signed(c, 32), 32),
    "sub.sat.s32": lambda a, b: clamp(signed(a, 32) - signed(b, 32), 32),
    "lop3.b32": lambda a, b, c, table: from_bits(
        table >> 4 * (a >> n & 1) + 2 * (b >> n & 1) + (c >> n & 1) & 1 for n in range(32)
    ),
    "cnot.b16": lambda a: a == 0,
    "slct.u64.s32": lambda a, b, c: a if signed(c, 32) >= 0 else b,
    "set.lt.u32.s16": lambda a, b: -(signed(a, 16) < signed(b, 16)),
    "vsub4.s32.s32.s32.sat": lambda a, b, c: packed(
        [clamp(x - y, 8) for x, y in zip(lanes(a, 8, "s"), lanes(b, 8, "s"), strict=True)], 8
    ),
    "vavrg2.s32.s32.u32": lambda a, b, c: packed(
        [x + y + (x + y >= 0) >> 1 for x, y in zip(lanes(a, 16, "s"), lanes(b, 16, "u"), strict=True)], 16
    ),
    "vabsdiff4.u32.u32.u32.add": lambda a, b, c: (
        c + sum(map(abs, map(int.__sub__, lanes(a, 8, "u"), lanes(b, 8, "u"))))
    ),
    "vset4.u32.u32.gt": lambda a, b, c: packed(map(int.__gt__, lanes(a, 8, "u"), lanes(b, 8, "u")), 8),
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
        if opcode == "fns.b32":
            values[1:] = random.randrange(32), random.choice((values[2], random.randint(-9, 9) % (1 << 32)))
        model = t.Model({variable.data: value for variable, value in zip(variables, values, strict=True)})
        assert model[result] == MANUAL[opcode](*values) % (1 << meaning.result.bits), values


@pytest.mark.parametrize(
    "opcode",
    [
        "add.sat.u32",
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


class Inline(InlineMachine):
    def fresh(self, what, bits):
        return t.var(what, bits)


def run_inline(template, constraints, *values):
    arguments = ", ".join(f"i32 {value}" for value in values)
    text = f'define void @f() {{\n call i32 asm "{template}", "{constraints}"({arguments})\n ret void\n}}'
    call = next(Module(text).functions["f"].instructions())
    machine = Inline(FloatResults(t.var))
    return [result.data for result in machine.run(parse(call), [t.const(value, 32) for value in values])]


def test_inline_ptx_has_carries_predicates_immediates_and_tied_operands():
    wide = "mad.lo.cc.u32 $0, $2, $3, $4; madc.hi.u32 $1, $2, $3, 0;"
    assert run_inline(wide, "=r,=&r,r,r,r", 0xFFFFFFFF, 3, 7) == [4, 3]
    assert run_inline("{ .reg .pred p$$; setp.eq.s32 p$$, $1, ${2}; @p$$ mov.b32 $0, 9; }", "=r,r,n,0", 1, 2, 5) == [5]


@pytest.mark.parametrize("template", ["addc.u32 $0, $1, $1;", "mov.b32 $0, $2;", "L: bra L;", "mov.b32 $0, $1"])
def test_inline_ptx_that_is_not_modelled_is_refused(template):
    with pytest.raises(Unsupported):
        run_inline(template, "=r,r", 1)
