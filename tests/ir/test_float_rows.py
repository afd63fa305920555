"""The rows for floats, against native runs in lli on edge values and seeded bits."""

import random
import subprocess
from itertools import product

import pytest

from laneproof.ir import lanes
from laneproof.ir.floats import format_of
from laneproof.ir.module import Module
from laneproof.ir.semantics import ROWS, Variant, name_of
from laneproof.ir.types import FloatType
from laneproof.smt import terms as t
from laneproof.smt.terms import floats
from laneproof.support.errors import Unsupported
from laneproof.support.softfloat import F32

FLOAT = FloatType("float")
PREDICATES = ["false", "true", "ord", "uno", *(o + r for o in "ou" for r in ("eq", "ne", "lt", "le", "gt", "ge"))]
UNARY = ["sqrt", "fabs", "floor", "ceil", "trunc", "rint", "nearbyint", "round", "roundeven", "canonicalize"]
BINARY = ["copysign", "minnum", "maxnum", "minimum", "maximum", "minimumnum", "maximumnum"]
SPELLINGS = [
    *(f"{op} T %a, %b" for op in ("fadd", "fsub", "fmul", "fdiv", "frem")),
    *(f"fcmp {predicate} T %a, %b" for predicate in PREDICATES),
    "fneg T %a",
    *(f"{op} T %a to i{width}" for op in ("fptosi", "fptoui") for width in (8, 64)),
    *(f"{op} I %n to T" for op in ("sitofp", "uitofp")),
    *(f"call T @llvm.{name}(T %a)" for name in UNARY),
    *(f"call T @llvm.{name}(T %a, T %b)" for name in BINARY),
    *(f"call T @llvm.{name}(T %a, T %b, T %c)" for name in ("fma", "fmuladd")),
    *(f"call i32 @llvm.{name}(T %a)" for name in ("fptosi.sat", "fptoui.sat")),
    *(f"call i1 @llvm.is.fpclass(T %a, i32 {1 << n})" for n in range(10)),
]
TO_LONG = [f"call i64 @llvm.{name}(T %a)" for name in ("lrint", "llrint", "lround", "llround")]
OWN = {
    "half": ["fpext T %a to float"],
    "float": [*TO_LONG, "fpext T %a to double", "fptrunc T %a to half"],
    "double": [*TO_LONG, "fptrunc T %a to float", "fptrunc T %a to half"],
}


def samples(format):
    generator = random.Random(format.bits)
    edges = [0, 1, format.largest, format.infinity, format.infinity + 1, format.nan + 1]
    edges += [format.nearest(number) for number in (0.5, 1, 2.5, 127.5, 128.5, 256, 2**31, 2**63)]
    edges += [bits | format.sign_mask for bits in edges]
    rows = [(a, generator.choice(edges), generator.choice(edges)) for a in edges]
    rows += [(0, format.sign_mask, 0), (format.sign_mask, 0, 0), (edges[7], edges[4], 0), (edges[7], edges[7], 0)]
    return rows + [tuple(format.nearest(generator.uniform(-9, 9)) for _ in "abc") for _ in range(10)]


def allows(instruction, layout, operands, got):
    """Whether some values of the row's choices give the native bits."""
    for bits in product((0, 1), repeat=2):
        flags = iter(bits)

        def choose(_, likely, flags=flags):
            return t.const(next(flags) if likely.sort == 1 else got, likely.sort)

        variant = lanes.variant_of(instruction, layout)._replace(choose=choose)
        effect = ROWS[name_of(instruction)](variant, *operands)
        if effect.poison is t.TRUE or effect.value is t.const(got, variant.width):
            return True
    return False


@pytest.mark.parametrize("name", OWN)
def test_each_row_allows_what_lli_computes(tool, tmp_path, name):
    format = format_of(FloatType(name))
    integer, rows = f"i{format.bits}", samples(format)
    spellings = [each.replace("T ", f"{name} ").replace("I ", f"{integer} ") for each in SPELLINGS + OWN[name]]
    spellings = [each.replace("to T", f"to {name}") for each in spellings]
    if name == "half":  # x86 rounds this twice, through float
        spellings = [each for each in spellings if "llvm.fma(" not in each]
    body = "".join(f"%r{n} = {spelling}\n" for n, spelling in enumerate(spellings))
    module = Module(f"define void @f() {{\n{body}ret void\n}}")
    *instructions, _ = module.functions["f"].instructions()
    for n, instruction in enumerate(instructions):
        width = module.layout.bits(instruction.type)
        body += f"%b{n} = bitcast {instruction.type} %r{n} to i{width}\n%f{n} = freeze i{width} %b{n}\n"
        body += f"%w{n} = zext i{width} %f{n} to i128\n%l{n} = trunc i128 %w{n} to i64\n"
        body += f"call i32 (ptr, ...) @printf(ptr @shown, i64 %l{n})\n"
    casts = "".join(f"%{new} = bitcast {integer} %{old} to {name}\n" for new, old in zip("abc", "nop", strict=True))
    calls = "".join(f"call void @f({', '.join(f'{integer} {bits}' for bits in row)})\n" for row in rows)
    (path := tmp_path / "rows.ll").write_text(
        '@shown = constant [5 x i8] c"%lu \\00"\ndeclare i32 @printf(ptr, ...)\n'
        f"define void @f({integer} %n, {integer} %o, {integer} %p) noinline {{\n{casts}{body}ret void\n}}\n"
        f"define i32 @main() {{\n{calls}ret i32 0\n}}\n"
    )
    printed = subprocess.run([tool("lli-22"), path], capture_output=True, text=True, check=True).stdout.split()

    wrong = []
    for (row, (spelling, instruction)), got in zip(
        product(rows, zip(spellings, instructions, strict=True)), map(int, printed), strict=True
    ):
        named = dict(zip("abcn", (*row, row[0]), strict=True))
        operands = [
            t.const(named[value.name] if hasattr(value, "name") else value.bits, module.layout.bits(value.type))
            for value in instruction.operands
        ]
        if not allows(instruction, module.layout, operands, got):
            wrong.append((spelling, [hex(bits) for bits in row], hex(got)))
    assert wrong == []


def apply(name, *numbers, flags=(), width=32, choice=0):
    variant = Variant(width, flags, "", FLOAT, FLOAT, lambda _, likely: t.const(choice, likely.sort))
    return ROWS[name](variant, *[floats.number(F32, number) for number in numbers])


def test_only_a_conversion_that_is_out_of_range_is_poison():
    numbers = [-129, -128.9, -1, -0.9, 127.9, 128, 255.9, 256, float("nan")]
    assert [n for n in numbers if apply("fptosi", n, width=8).poison is t.FALSE] == [-128.9, -1, -0.9, 127.9]
    assert [n for n in numbers if apply("fptoui", n, width=8).poison is t.FALSE] == [-0.9, 127.9, 128, 255.9]


def test_flags_make_poison_and_free_the_sign_of_a_zero():
    assert apply("fdiv", 0, 0, flags=["nnan"]).poison is apply("fdiv", 1, 0, flags=["ninf"]).poison is t.TRUE
    assert apply("fdiv", 1, 0, flags=["nnan"]).poison is apply("fdiv", 1, 2, flags=["nnan", "ninf"]).poison is t.FALSE
    assert apply("fadd", 1, -1, choice=1).value.data == 0
    assert apply("fadd", 1, -1, flags=["nsz"], choice=1).value.data == F32.sign_mask
    assert apply("llvm.minimum", 0, 0, flags=["nsz"], choice=1).value.data == 0


def test_no_choice_turns_a_nan_into_a_number_and_later_rows_look_through_it():
    assert all(F32.is_nan(apply("fdiv", 0, 0, choice=bits).value.data) for bits in (0, F32.infinity, 1 << 31))
    x, variant = t.var("x", 32), Variant(32, (), "", FLOAT, FLOAT, lambda what, likely: t.var(what, likely.sort))
    total = ROWS["fadd"](variant, ROWS["fmul"](variant, x, x).value, x).value
    assert floats.without_payload(F32, total) is floats.add(F32, floats.mul(F32, x, x), x)


@pytest.mark.parametrize("spelling", ["fadd reassoc float %a, %a", "fadd x86_fp80 %a, %a", "fpext float %a to fp128"])
def test_what_no_row_models_is_refused(spelling):
    module = Module(f"define void @f() {{\n%r = {spelling}\nret void\n}}")
    with pytest.raises(Unsupported):
        lanes.variant_of(next(module.functions["f"].instructions()), module.layout)
