"""The samples of `laneproof audit intrinsics`: one call or atomic each, on registers and on edge constants."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from random import Random

_EDGES = (0, 1, -1, 2, 7, 8, 15, 16, 23, 24, 31, 32, 33, 63, 64, 255, 256, 0x7FFF, 0x800000, 0x7FFFFFFF, -0x80000000)
_ORDERINGS = ("monotonic", "acquire", "release", "acq_rel", "seq_cst")
_SCOPES = ("", *[f'syncscope("{name}") ' for name in ("singlethread", "block", "cluster", "device")])
_POINTERS = ("ptr", "ptr addrspace(1)", "ptr addrspace(3)")
_INTEGER_UPDATES = "xchg add sub and nand or xor max min umax umin uinc_wrap udec_wrap"


@dataclass(frozen=True)
class Use:
    """A function of one instruction, in whose text `{}` stands for each operand."""

    label: str
    result: str
    text: str
    types: Sequence[str]
    constants: Sequence[int | None]
    """None for an operand that is an argument."""
    declaration: str = ""

    def __str__(self) -> str:
        operands = list(enumerate(zip(self.types, self.constants, strict=True)))
        parameters = ", ".join(f"{type_} %a{n}" for n, (type_, constant) in operands if constant is None)
        spelled = [f"{type_} {f'%a{n}' if constant is None else constant}" for n, (type_, constant) in operands]
        named, returned = ("", "void") if self.result == "void" else ("%r = ", f"{self.result} %r")
        body = f"  {named}{self.text.format(*spelled)}\n  ret {returned}"
        return f"define {self.result} @f({parameters}) {{\n{body}\n}}\n{self.declaration}\n"

    def with_constants(self, random: Random) -> "Use":
        def edge(type_: str) -> int | None:
            if not type_.startswith("i") or random.random() < 0.5:
                return None
            return random.choice(_EDGES) % (1 << int(type_[1:]))

        pairs = zip(self.types, self.constants, strict=True)
        return replace(self, constants=[edge(type_) if fixed is None else fixed for type_, fixed in pairs])


def _call(name: str, signature: str, fixed: dict[int, int] | None = None) -> Use:
    result, _, listed = signature.partition(" <- ")
    types, callee = listed.split(", ") if listed else [], f"@llvm.nvvm.{name}"
    text = f"call {result.replace('{', '{{').replace('}', '}}')} {callee}({', '.join(['{}'] * len(types))})"
    constants = [(fixed or {}).get(n) for n in range(len(types))]
    return Use(name, result, text, types, constants, f"declare {result} {callee}({listed})")


def _words(count: int, type_: str = "i32") -> str:
    return f"{type_} <- {', '.join([type_] * count)}"


def _arithmetic() -> Iterator[Use]:
    for a, b in product("su", repeat=2):
        yield _call(f"idp4a.{a}.{b}", _words(3))
        yield from (_call(f"idp2a.{a}.{b}", "i32 <- i32, i32, i1, i32", {2: is_high}) for is_high in (0, 1))
    for name, mode in product(("bmsk", "sext", "zext"), ("wrap", "clamp")):
        yield _call(f"{name}.{mode}", _words(2))
    for size, type_ in (("s", "i16"), ("i", "i32"), ("ll", "i64")):
        for sign in ("", "u"):
            yield _call(f"sad.{sign}{size}", _words(3, type_))
            yield _call(f"mulhi.{sign}{size}", _words(2, type_))
    for name in ("fns", "prmt", "prmt.f4e", "prmt.b4e", "fshl.clamp.i32", "fshr.clamp.i32"):
        yield _call(name, _words(3))
    for name in ("mul24.i", "mul24.ui", "prmt.rc8", "prmt.ecl", "prmt.ecr", "prmt.rc16"):
        yield _call(name, _words(2))
    for sign, type_, is_shift in product("su", ("i32", "i64"), (0, 1)):
        yield _call(f"flo.{sign}.{type_}", f"i32 <- {type_}, i1", {1: is_shift})
    for name, (type_, align) in product(("ldg", "ldu"), (("i8", 1), ("i16", 2), ("i64", 8))):
        yield _call(f"{name}.global.i.{type_}.p1", f"{type_} <- ptr addrspace(1), i32", {1: align})
    carries = "{{ .reg .b32 t; mad.lo.cc.u32 t, $1, $2, $3; madc.hi.u32 $0, $1, $2, t; }}"
    for label, template in (("lop3", "lop3.b32 $0, $1, $2, $3, 0x6a;"), ("a carry chain", carries)):
        yield Use(label, "i32", f'call i32 asm "{template}", "=r,r,r,r"({{}}, {{}}, {{}})', ["i32"] * 3, [None] * 3)


def _warps() -> Iterator[Use]:
    for mode in ("up", "down", "bfly", "idx"):
        yield _call(f"shfl.sync.{mode}.i32", _words(4))
        yield _call(f"shfl.sync.{mode}.f32p", "{float, i1} <- i32, float, i32, i32")
    yield from (_call(f"vote.{mode}.sync", "i1 <- i32, i1") for mode in ("all", "any", "uni"))
    yield _call("vote.ballot.sync", "i32 <- i32, i1")
    yield from (
        _call(f"redux.sync.{op}", _words(2)) for op in ("add", "min", "max", "umin", "umax", "and", "or", "xor")
    )
    for type_ in ("i32", "i64"):
        yield _call(f"match.any.sync.{type_}", f"i32 <- i32, {type_}")
        yield _call(f"match.all.sync.{type_}p", f"{{i32, i1}} <- i32, {type_}")
    yield from (_call(f"barrier0.{op}", _words(1)) for op in ("popc", "and", "or"))
    yield from (_call(name, "void <- i32") for name in ("bar.warp.sync", "bar.sync", "barrier.sync"))
    yield from (_call(name, "void") for name in ("barrier0", "membar.cta", "membar.gl", "membar.sys"))


def _atomic(random: Random) -> Use:
    pick: Callable[[Sequence[str]], str] = random.choice
    pointer, scope, ordering = pick(_POINTERS), pick(_SCOPES), pick(_ORDERINGS)
    op, type_ = pick(("load", "store", "fence", "cmpxchg", "atomicrmw", "atomicrmw")), pick(("i8", "i16", "i32", "i64"))
    result, types, align = type_, [pointer, type_], f", align {int(type_[1:]) // 8}"
    if op == "load":
        text, types = f"load atomic {type_}, {{}} {scope}{pick(('monotonic', 'acquire', 'seq_cst'))}{align}", [pointer]
    elif op == "store":
        text, result = f"store atomic {{1}}, {{0}} {scope}{pick(('monotonic', 'release', 'seq_cst'))}{align}", "void"
    elif op == "fence":
        text, result, types = f"fence {scope}{pick(_ORDERINGS[1:])}", "void", []
    elif op == "cmpxchg":
        text = f"cmpxchg {{}}, {{}}, {{}} {scope}{ordering} {pick(('monotonic', 'acquire', 'seq_cst'))}"
        result, types = f"{{{type_}, i1}}", [pointer, type_, type_]
    elif random.random() < 0.2:
        result = types[1] = pick(("float", "double"))
        text = f"atomicrmw fadd {{}}, {{}} {scope}{ordering}"
    else:
        text = f"atomicrmw {pick(_INTEGER_UPDATES.split())} {{}}, {{}} {scope}{ordering}"
    return Use(op, result, text, types, [None] * len(types))


FIXED = [*_arithmetic(), *_warps()]
ATOMICS_IN_ROUND = 24


def uses(seed: int) -> Iterator[Use]:
    """Rounds of every intrinsic and some atomics. From the second on, operands may be constants."""
    random = Random(seed)
    yield from FIXED
    yield from (_atomic(random) for _ in range(ATOMICS_IN_ROUND))
    while True:
        for use in [*FIXED, *[_atomic(random) for _ in range(ATOMICS_IN_ROUND)]]:
            yield use.with_constants(random)
