"""The float opcodes against ptxas, for which forms exist, and against the manual, for what they compute."""

import contextlib
import math
import os
import random
import re
import subprocess
from itertools import pairwise, product

import pytest

from laneproof.smt import terms as t
from laneproof.support.errors import Unsupported
from laneproof.support.softfloat import BF16, F16, F32, F64
from laneproof.targets.backend import InvalidAssembly
from laneproof.targets.nvptx.float_unit import LANE_FORMATS
from laneproof.targets.nvptx.intrinsics import intrinsic
from laneproof.targets.nvptx.opcodes import operation

FLOATS = "f16|bf16|f32|f64|f16x2|bf16x2|f32x2"
FAMILIES = [
    f"add|mul|fma|mad|div|rcp|sqrt |rn|rz|approx|full |ftz |sat|relu {FLOATS}",
    "sub|fma |rn |sat f32 f16|bf16",
    f"neg|copysign|testp.normal|setp.ltu|setp.eq.or|rsqrt.approx|sin.approx|ex2.approx|tanh.approx |ftz {FLOATS}",
    f"min |ftz |NaN |xorsign |abs {FLOATS}",
    f"set.lt |ftz {FLOATS}|u16|s32 {FLOATS}",
    "cvt |rn|rp|rzi |ftz |sat f16|bf16|f32|f64|s8|u64 f16|bf16|f32|f64|u8|s32",
    "cvt |rn|rz|rna |relu |satfinite f16|bf16|f16x2|bf16x2|tf32|e4m3x2|e2m1x2|ue8m0x2 f32",
    "cvt |rn |relu |satfinite e5m2x2|e2m1x2 f16x2",
    "cvt |rn |relu |satfinite f16x2 e4m3x2|e2m3x2|e2m1x2",
    "cvt |rn|rp |relu |satfinite ue8m0x2.bf16x2|bf16x2.ue8m0x2",
]


def spelt(opcode, meaning):
    registers = ["%p|%q" if each.bits == 2 else f"%r{each.bits}x" for each in (meaning.result, *meaning.operands)]
    return f"{opcode} {', '.join(registers)};"


def accepted(ptxas, target, lines, folder):
    registers = ".reg .pred %p, %q, %r1x; " + "".join(f".reg .b{bits} %r{bits}x; " for bits in (8, 16, 32, 64))
    source = folder / "forms.ptx"
    header = f".version 8.8\n.target {target}\n.address_size 64\n.entry k() {{ {registers}"
    source.write_text("\n".join([header, *lines, "stop.here; }"]))
    errors = subprocess.run([ptxas, f"-arch={target}", source], capture_output=True, text=True).stderr
    wrong = {int(number) - 5 for number in re.findall(r"line (\d+); error", errors)}
    assert len(lines) in wrong
    return [line for n, line in enumerate(lines) if n not in wrong]


def test_the_table_and_ptxas_agree_on_which_forms_exist(tool, tmp_path):
    known, rejected = {}, []
    for family in FAMILIES:
        for words in product(*[slot.split("|") for slot in family.split()]):
            opcode = ".".join(filter(None, words))
            try:
                known[spelt(opcode, operation(opcode))] = operation(opcode)
            except InvalidAssembly:
                rejected.append(opcode)
            except Unsupported:
                pass
    assert len(known) > 400 and len(rejected) > 400
    for target in ("75", "80", "86", "89", "90", "100", "100a"):
        have = [line for line, each in known.items() if each.since <= int(target.removesuffix("a"))]
        have = [line for line in have if target == "100a" or not known[line].is_specific]
        assert accepted(tool("ptxas"), f"sm_{target}", list(known), tmp_path) == have
    shapes = {}
    for line in known:
        opcode, _, operands = line.partition(" ")
        shapes.setdefault(opcode.partition(".")[0], set()).add(operands)
    tries = [f"{opcode} {operands}" for opcode in rejected for operands in shapes[opcode.partition(".")[0]]]
    assert accepted(tool("ptxas"), "sm_100a", tries, tmp_path) == []


h, b, f, d = F16.nearest, BF16.nearest, F32.nearest, F64.nearest
NAN, INF, TINY = math.nan, math.inf, 2.0**-127
MANUAL = [
    ("sub.rn.f32", f(1), f(3), f(-2)),
    ("sub.rm.f32", f(1), f(1), f(-0.0)),
    ("add.rp.f32", f(1), f(TINY), f(1) + 1),
    ("add.rp.ftz.f32", f(1), f(TINY), f(1)),
    ("mul.rn.ftz.f32x2", f(-2 * TINY) << 32 | f(3), f(0.5) << 32 | f(2), f(-0.0) << 32 | f(6)),
    ("mul.rz.f64", d(1e308), d(10), F64.largest),
    ("add.sat.f32", f(INF), f(-INF), 0),
    ("add.sat.f16x2", h(0.75) << 16 | h(-1), h(0.5) << 16 | h(0.5), h(1) << 16),
    ("fma.rn.f32", f(1 + 2**-12), f(1 + 2**-12), f(-1 - 2**-11), f(2**-24)),
    ("fma.rn.relu.bf16", b(2), b(-3), b(1), 0),
    ("fma.rn.f32.f16", h(2), h(3), f(0.1), f(6 + F32.value(f(0.1)))),
    ("div.rz.f32", f(1), f(3), 0x3EAAAAAA),
    ("rcp.rn.f32", f(3), 0x3EAAAAAB),
    ("sqrt.rp.f32", f(2), 0x3FB504F4),
    ("neg.ftz.f16", 1, h(-0.0)),
    ("abs.bf16x2", b(-1) << 16 | b(2), b(1) << 16 | b(2)),
    ("copysign.f32", f(-1), f(2), f(-2)),
    ("min.f32", f(0), f(-0.0), f(-0.0)),
    ("max.f64", d(NAN), d(-1), d(-1)),
    ("max.NaN.f32", f(NAN), f(1), F32.nan),
    ("min.xorsign.abs.f32", f(-3), f(2), f(-2)),
    ("max.abs.f32", f(1), f(-5), f(2), f(5)),
    ("testp.normal.f32", 0, 1),
    ("testp.normal.f32", 1, 0),
    ("setp.ne.f32", f(NAN), f(1), 0),
    ("setp.equ.f32", f(NAN), f(1), 1),
    ("setp.gt.ftz.f32", f(TINY), 0, 0),
    ("setp.lt.f16x2", h(1) << 16 | h(3), h(2) << 16 | h(2), 0b10),
    ("setp.num.xor.f64", d(1), d(2), 1, 0),
    ("set.lt.u32.f16x2", h(1) << 16 | h(3), h(2) << 16 | h(2), 0xFFFF0000),
    ("set.geu.f16.f32", f(NAN), f(1), h(1)),
    ("cvt.rni.s32.f32", f(2.5), 2),
    ("cvt.rzi.u8.f16", h(300), 255),
    ("cvt.rzi.s32.f32", f(NAN), 0),
    ("cvt.rzi.s32.f64", d(NAN), 1 << 31),
    ("cvt.rzi.u64.f32", f(NAN), 1 << 63),
    ("cvt.rpi.ftz.s32.f32", f(TINY), 0),
    ("cvt.rmi.f32.f32", f(-0.25), f(-1)),
    ("cvt.rn.bf16.s32", 16842753, b(16908288)),
    ("cvt.rz.f16.u32", 70000, F16.largest),
    ("cvt.sat.f32.f32", f(7), f(1)),
    ("cvt.ftz.f32.f16", 1, f(2**-24)),
    ("cvt.ftz.f32.bf16", 1, 0),
    ("cvt.rn.satfinite.f16.f32", f(-INF), 0xFBFF),
    ("cvt.rn.relu.bf16x2.f32", f(1), f(-1), b(1) << 16),
    ("cvt.rna.tf32.f32", f(1 + 2**-11), f(1 + 2**-10)),
    ("cvt.rn.satfinite.e4m3x2.f32", f(1), f(-1000), 0x38FE),
    ("cvt.rn.satfinite.e5m2x2.f16x2", h(NAN) << 16 | h(INF), 0x7F7B),
    ("cvt.rn.satfinite.e3m2x2.f32", f(-1), f(NAN), 0x2C1F),
    ("cvt.rn.satfinite.e2m1x2.f32", f(2.5), f(-6), 0x4F),
    ("cvt.rn.f16x2.e2m3x2", 0x0828, h(1) << 16 | h(-1)),
    ("cvt.rn.relu.f16x2.e2m1x2", 0x7A, h(6) << 16),
    ("cvt.rp.satfinite.ue8m0x2.f32", f(1.5), f(INF), 0x80FE),
    ("cvt.rz.ue8m0x2.bf16x2", b(NAN) << 16 | b(3), 0xFF80),
    ("cvt.rn.bf16x2.ue8m0x2", 0x7F00, b(1) << 16 | b(TINY)),
]


def test_each_opcode_computes_what_the_manual_says():
    for opcode, *values, wanted in MANUAL:
        meaning = operation(opcode)
        operands = [t.const(value, type_.bits) for value, type_ in zip(values, meaning.operands, strict=True)]
        assert t.Model({})[meaning.compute(*operands)] == wanted, opcode


@pytest.mark.parametrize("name", ["ff2f16x2.rs", "sqrt.f", "fma.rn.oob.f16", "i2ui.rn", "prmt.new"])
def test_an_intrinsic_with_a_word_that_is_not_modelled_has_no_meaning(name):
    assert intrinsic(name) is None


LOP3_WITH_IMMEDIATE = 0x812


def sample(type_, draw):
    if type_.kind != "f":
        return draw.getrandbits(draw.randint(1, type_.bits)) ^ draw.choice((0, (1 << type_.bits) - 1))
    format = LANE_FORMATS[type_.lane]
    numbers = (0.0, -0.0, 1, -2.5, 0.5, INF, -INF, NAN, 3 * 2.0**format.least_exponent, 70000.5, -(2.0**40))
    lanes = [
        format.nearest(draw.choice([*numbers, *[draw.uniform(-9, 9) for _ in numbers]])) for _ in range(type_.lanes)
    ]
    return sum(lane << type_.lane_bits * n for n, lane in enumerate(lanes))


def constant_runs(draw, count):
    """Each form that sm_90 has, on constants, with what the table makes of them."""
    for family in FAMILIES:
        for words in product(*[slot.split("|") for slot in family.split()]):
            with contextlib.suppress(InvalidAssembly, Unsupported):
                meaning = operation(opcode := ".".join(filter(None, words)))
                types = (meaning.result, *meaning.operands)
                for _ in range(count if meaning.since <= 90 and min(each.bits for each in types) >= 16 else 0):
                    operands = [sample(each, draw) for each in meaning.operands]
                    result = meaning.compute(*map(t.const, operands, [each.bits for each in meaning.operands]))
                    if result.is_const and not has_nan(meaning.result, result.data):
                        yield opcode, types, operands, result.data


def has_nan(type_, bits):
    lanes = [bits >> low & (1 << type_.lane_bits) - 1 for low in range(0, type_.bits, type_.lane_bits)]
    return type_.kind == "f" and any(
        LANE_FORMATS[type_.lane].is_nan(lane >> 13 if type_.lane == "tf32" else lane) for lane in lanes
    )


def test_the_table_agrees_with_what_ptxas_folds(tool, tmp_path):
    """Each word of a result is stored xor a salt. The machine code then holds that word, or else the xor."""
    draw, kernels, due = random.Random(0), [], []
    for opcode, types, operands, result in constant_runs(draw, int(os.environ.get("LANEPROOF_SEEDS", 2))):
        lines = [f".reg .b{each.bits} v{n};" for n, each in enumerate(types)]
        lines += [f"mov.b{types[n].bits} v{n}, {value};" for n, value in enumerate(operands, 1)]
        lines += [f"{opcode} {', '.join(f'v{n}' for n in range(len(types)))};"]
        lines += [{16: "cvt.u32.u16 w0, v0;", 32: "mov.b32 w0, v0;", 64: "mov.b64 {w0, w1}, v0;"}[types[0].bits]]
        for word in range(max(types[0].bits // 32, 1)):
            salt = draw.getrandbits(32)
            lines += [f"xor.b32 w{word}, w{word}, {salt}; st.volatile.global.b32 [p], w{word};"]
            due.append((salt, salt ^ result >> 32 * word & 0xFFFFFFFF, opcode, *map(hex, [*operands, result])))
        kernels.append(f"{{ {' '.join(lines)} }}")
    start = "(.param .b64 a) { .reg .b64 p; .reg .b32 w0, w1; ld.param.b64 p, [a];"
    entries = [f".entry k{n}{start} {' '.join(kernels[n : n + 50])} }}" for n in range(0, len(kernels), 50)]
    (tmp_path / "k.ptx").write_text("\n".join([".version 8.8\n.target sm_90\n.address_size 64", *entries]))
    subprocess.run([tool("ptxas"), "-arch=sm_90", "k.ptx", "-o", "k.cubin"], cwd=tmp_path, check=True)
    code = (tmp_path / "k.cubin").read_bytes()
    words = memoryview(code[: len(code) // 4 * 4]).cast("I")
    computed = {word for before, word in pairwise(words) if before & 0xFFF == LOP3_WITH_IMMEDIATE}
    folded, present = [each for each in due if each[0] not in computed], set(words)
    assert [each[2:] for each in folded if each[1] not in present] == []
    assert len(folded) > 150
