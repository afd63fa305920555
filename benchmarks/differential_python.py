"""Generated claims on 4-bit words, or on floats, judged by running every input in CPython.

With --loops, the programs are those of `generated_loops`.

Usage: python -m benchmarks.differential_python [--floats | --loops] [--programs N] [--seed S]
"""

import itertools
import linecache
import random

from benchmarks import differential, generated_loops
from laneproof import E2M1, E4M3, E8M0, F16, F32, POISON, UNDEF, Lanes
from laneproof.lang.claims import OutsideDomain
from laneproof.lang.words import Word
from laneproof.python.cases import to_json
from laneproof.python.prove import prove
from laneproof.python.scalars import encoding
from laneproof.smt.solver import Solver


class U4(Word, bits=4, signed=False):
    pass


class I4(Word, bits=4, signed=True):
    pass


HEADER = """import math
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import Annotated
from laneproof import *

@dataclass
class Cell:
    held: int
    def swap(self, new):
        old, self.held = self.held, new
        return old

def helper(p, q):
    return p if q <= 0 else helper(p + 1, min(q, 3) - 1)

def until(items, stop):
    for item in items:
        if item == stop:
            return
        yield item
"""
NEAR_ZERO = [0, *itertools.chain(*[(n, -n) for n in range(1, 9)])]
# Each parameter: its annotation, its leading assumption, and its values from the smallest.
PARAMETERS = {
    "u": ("U4", "", [U4(n) for n in range(16)]),
    "s": ("I4", "", [I4(n) for n in NEAR_ZERO if n < 8]),
    "n": ("int", "assume(-3 <= n <= 5)", [n for n in NEAR_ZERO if -3 <= n <= 5]),
    "b": ("bool", "", [False, True]),
    "x": ("U4 | Undefined", "", [*map(U4, range(16)), UNDEF, POISON]),
    "v": (
        "Annotated[Lanes[U4], Bits(2)]",
        "assume(len(v) <= 2)",
        [lanes for length in range(3) for lanes in itertools.product(map(U4, range(4)), repeat=length)],
    ),
}
DEFAULTS = {"u": "U4(3)", "s": "I4(-2)", "n": "2", "b": "True", "x": "U4(1)", "v": "Lanes([U4(1), U4(2)], bits=2)"}
EXPRESSIONS = {
    "U": "u|u|U4({k})|({U} {op} {U})|({U} {op} {k})|({k} {op} {U})|U4({N})|U4({S})|~{U}|-{U}|({U} << ({N}) % 4)"
    "|({U} >> ({U} & 3))|({U} if {B} else {U})|min({U}, {U})|max({U}, {U}, {U})|(v[{N} % len(v)] if v else u)"
    "|out[{N} % len(out)]|(x if isinstance(x, U4) else {U})|({U} & ~{k})|({U} or {U})|helper({U}, {N})|sum(out, U4(0))",
    "S": "s|s|I4({k} - 4)|I4({U})|I4({N})|({S} {op} {S})|({S} >> {k} % 4)|({S} << 1)|~{S}|abs({S})|({S} if {B} else s)",
    "N": "n|n|{k}|({k} - 4)|int({U})|int({S})|len(v)|len(out)|len(items)|({N} {op} {N})|({N} {op} {k})|({N} + {B})|-{N}"
    "|~{N}|({N} << {k} % 3)|({N} >> ({N} & 3))|(1 << int({U}))|abs({N})|min({N}, {N})|items[{N} % len(items)]|items[-1]"
    "|sum(items)|max(items)|({N}).bit_length()|({N}).bit_count()|(3, 1, 4)[{N} % 3]|{{0: 5, 1: n}}.get({N}, 7)"
    "|sum(i * i for i in range({N} % 4) if {B})|sorted([{N}, n, 1])[1]|len({{{N}, n, 2}})|divmod({N}, 3)[1]"
    "|len(range({N} % 7, {N} % 5, -2))|next((i for i, e in enumerate(out) if e == {U}), -1)|({B} and {N})"
    "|cell.held|cell.swap({N} % 5)|seen.get({N} % 3, 1)|len(seen)|sum(k * e for k, e in seen.items())"
    "|sum(until(items, {N}))|items.count({N})"
    "|sum(p - q for p, q in pairwise(chain(items, [{N}])))|max(map(int, out), key=lambda e: e % 3)",
    "B": "b|({U} {cmp} {U})|({U} {cmp} {k})|({S} {cmp} {S})|({S} {cmp} {N})|({N} {cmp} {N})|({U} {cmp} {N})|(not {B})"
    "|({B} and {B})|({B} or {B})|({N} < {N} <= {N})|(x is UNDEF)|(x == {U})|refines(x, {U})|refines({U}, x)|(v == out)"
    "|({N} in (1, 2, n))|({U} in v)|({N} in range(1, {N}, 2))|any(e > {U} for e in v)|all(i != {N} for i in items)"
    "|(({N}, u) {cmp} (n, {U}))|({B} ^ {B})|bool({U})|all(p <= q for p, q in zip(v, reversed(out)))",
}
SIMPLE = (
    "u = {U}|s = {S}|n = {N} % 9 - 2|b = {B}|u {op}= {U}|out.append({U})|out[{N} % len(out)] = {U}"
    "|items.append({N} % 5)|items[0] = {N}|x = {U} if {B} else POISON|u, n = {U}, int(u)|alias = out; alias[0] = {U}"
    "|out[0] ^= {U}|assume({B} or {B})|bump()|out = Lanes(out)|items = items[1:] + [n]"
    "|cell.held += {N} % 3|cell = first if {B} else Cell({N} % 4)|seen[{N} % 3] = {N} % 7|items.reverse()"
    "|out = Lanes([e + {U} for e in chain(v, [u]) if e == u or {B}])"
    "|n, *items = [{N} % 5, *items]|b = cell == first or cell is not first and {B}"
)
LOOPS = "n in range({N} % 3)|u in Lanes(v)|n in (1, {N} % 4)|n in until((2, n, 1), {N})"
RISKY = "u = v[{N}]|u = x + 1|u = u + {N}|u = u << {N}|n = items[{N}]|n = later"


def float_parameter(name, kind, draw):
    """Mostly a run of codes, which the solver evaluates. A mask gives no range, so it needs circuits."""
    format = kind.format
    if draw.random() < 0.04:
        free = draw.sample(range(format.bits), 4)
        codes = list(map(sum, itertools.product(*[(0, 1 << n) for n in free])))
        rest = format.nearest(draw.choice([0, 1, 3e4])) & ~codes[-1]
        codes, condition = [code | rest for code in codes], f"{name}.bits & ~{codes[-1]} == {rest}"
    else:
        middle = draw.choice([0, format.nearest(1), format.infinity, draw.getrandbits(format.bits)])
        first = min(max((middle ^ draw.choice([0, format.sign_mask])) - 8, 0), (1 << format.bits) - 16)
        codes, condition = range(first, first + 16), f"{first} <= {name}.bits < {first + 16}"
    scalar = encoding(kind)
    values = sorted(map(kind.from_bits, codes), key=lambda value: scalar.size(scalar.constant(value)).data)
    return kind.__name__, f"assume({condition})", values


FLOAT_PARAMETERS = {"q": E2M1, "e": E4M3, "z": E8M0, "h": F16, "f": F32}
FLOAT_DEFAULTS = {"q": "E2M1(1.5)", "e": "E4M3(-3)", "z": "E8M0(4)", "h": "F16(0.1)", "f": "F32(2.5)"}
ANY_FLOAT = (
    "{x}|{x}|{T}({r})|({X} {fop} {X})|({X} {fop} {r})|({r} {fop} {X})|-{X}|abs({X})|{T}({A})|{T}({A}, saturate={B})"
    "|{T}({N})|min({X}, {X})|max({X}, {X})|({X} if {B} else {X})|({X} or {X})|{T}.from_bits({A}.bits ^ {k})"
    "|{T}(math.copysign({A}, {A}))|[{X}, {X}][{N} % 2]"
)
FLOAT_TYPES = {"Q": ("q", "E2M1"), "E": ("e", "E4M3"), "Z": ("z", "E8M0"), "H": ("h", "F16"), "F": ("f", "F32")}
FLOAT_EXPRESSIONS = {
    **{
        key: ANY_FLOAT.replace("{x}", name).replace("{T}", kind).replace("{X}", f"{{{key}}}")
        for key, (name, kind) in FLOAT_TYPES.items()
    },
    "A": "{P}|{P}|{P}|{Q}|{E}|{Z}|{H}|{F}|BF16({A})|E5M2({A})|E3M2({A})|E2M3({A})|F64({A})|cell.held",
    "N": "n|n|{k}|({N} - {k})|int({Q})|round({Q})|math.floor(E2M3({A}))|math.ceil({Q})|int({A}.bits & 7)|int({B})",
    "B": "b|({P} {cmp} {r})|{P}.is_nan|({A} {cmp} {r})|({N} {cmp} {A})|({E} {cmp} {E})|({H} {cmp} {H})|({F} {cmp} {F})"
    "|(float({A}) {cmp} {A})|(not {A})|math.isinf({A})|([{E}] == [{E}])|({H} in ({H}, 1))|refines({H}, {H})"
    "|({B} and {B})|(({E}, 1) {cmp} ({E}, n))",
}
FLOAT_SIMPLE = (
    "q = {Q}|e = {E}|z = {Z}|h = {H}|f = {F}|h {fop}= {H}|e {fop}= {r}|n = {N} % 5|b = {B}|out.append({H})"
    "|out[{N} % len(out)] = {H}|cell.held = {A}|h = max(out)|e = sorted([{E}, e])[0]|assume({B} or {B})"
)
FLOAT_RISKY = "n = int({A}) % 5|n = int(I8({A}))|b = {A} < {A}|h = F16(math.sqrt({Q}))|n = {Q} + U4(1)"


class Writer:
    parameters, expressions = PARAMETERS, EXPRESSIONS

    def __init__(self, seed):
        self.random = random.Random(seed)

    def fill(self, template, depth=2):
        writer = self

        class Holes(dict):
            def __missing__(self, key):
                pick = writer.random.choice
                if key in writer.expressions:
                    forms = writer.expressions[key].split("|")
                    return writer.fill(pick(forms if depth else forms[:3]), max(depth - 1, 0))
                operators = ["+", "-", "*", "&", "|", "^"] * 2 + ["//", "%"]
                comparisons = ["==", "!=", "<", "<=", ">", ">="]
                reals = [0, -0.0, 1, -2, 3, 0.1, 0.5, 2.5, 448, 1e5, "math.inf", "math.nan"]
                return pick({"k": range(1, 8), "op": operators, "cmp": comparisons, "fop": "+-*/", "r": reals}[key])

        return template.format_map(Holes())

    def block(self, depth, in_loop=False):
        return [f"    {line}" for _ in range(self.random.randint(1, 3)) for line in self.statement(depth, in_loop)]

    def statement(self, depth, in_loop):
        roll = self.random.random()
        if roll < 0.03:
            return [self.fill(self.random.choice(RISKY.split("|")), 1)]
        if depth == 0 or roll < 0.5:
            return [self.fill(self.random.choice(SIMPLE.split("|")))]
        if roll < 0.62:
            leave = self.random.choice(["return int(u)", "later = n", *["break", "continue"] * 2 * in_loop])
            return [self.fill("if {B}:"), f"    {leave}"]
        if roll < 0.66:
            arms = ["case (0 | 1, True):", self.fill("case (n, _) if {B}:", 1), "case _:"]
            cases = [line for header in arms for line in (header, *self.block(depth - 1, in_loop))]
            return [self.fill("match {N} % 4, {B}:", 1), *[f"    {line}" for line in cases]]
        if roll < 0.8:
            return [self.fill("if {B}:"), *self.block(depth - 1, in_loop), "else:", *self.block(depth - 1, in_loop)]
        if roll < 0.92:
            header = f"for {self.random.choice(LOOPS.split('|'))}:"
            return [self.fill(header, 1), *self.block(depth - 1, True), *["else:", "    b = not b"] * (roll < 0.83)]
        left = f"left{depth}"
        return [self.fill(left + " = {U} & 3", 1), f"while {left}:", f"    {left} -= 1", *self.block(depth - 1, True)]

    def program(self):
        names = self.random.sample(sorted(PARAMETERS), 2)
        signature = ", ".join(f"{name}: {PARAMETERS[name][0]}" for name in names)
        lines = [
            f"def model({', '.join(names)}):",
            *[f"    {name} = {value}" for name, value in DEFAULTS.items() if name not in names],
            "    out, items = Lanes([u]), [n, 1]\n    if False:\n        later = 0",
            "    first = cell = Cell(n)\n    seen = {0: 1}",
            "    def bump():\n        nonlocal u\n        u += 1",
            *self.block(2),
            *self.block(2),
            "    return int(u) + 3 * int(s) + 5 * n + b + int(sum(out, U4(0))) + sum(items) + first.held",
            f"@claim\ndef generated({signature}):",
            *[f"    {PARAMETERS[name][1]}" for name in names],
            f"    assert model({', '.join(names)}) in ALLOWED",
        ]
        return names, HEADER + "\n".join(lines) + "\n"


class FloatWriter(Writer):
    def statement(self, depth, in_loop):
        roll = self.random.random()
        if depth == 0 or roll < 0.7:
            return [self.fill(self.random.choice((FLOAT_RISKY if roll < 0.05 else FLOAT_SIMPLE).split("|")), 2)]
        if roll < 0.92:
            return [self.fill("if {B}:"), *self.block(depth - 1), "else:", *self.block(depth - 1)]
        return [self.fill("for n in range({N} % 3):", 1), *self.block(depth - 1)]

    def program(self):
        first = self.random.choice(sorted(FLOAT_PARAMETERS))
        names = [first, self.random.choice("bn")] if first == "q" else [first]
        self.parameters = PARAMETERS | {first: float_parameter(first, FLOAT_PARAMETERS[first], self.random)}
        self.expressions = FLOAT_EXPRESSIONS | {"P": first}
        defaults = {"n": "2", "b": "True"} | FLOAT_DEFAULTS
        lines = [
            f"def model({', '.join(names)}):",
            *[f"    {name} = {value}" for name, value in defaults.items() if name not in names],
            "    out, cell = Lanes([h]), Cell(e)",
            *self.block(1),
            "    mixed = sum((U64(each.bits) * 0x10001 for each in (q, e, z, h, f, out[0], cell.held)), U64(0))",
            "    return int((mixed ^ mixed >> 11 ^ mixed >> 23) + U64(n) + b & 0xFF)",
            f"@claim\ndef generated({', '.join(f'{name}: {self.parameters[name][0]}' for name in names)}):",
            *[f"    {self.parameters[name][1]}" for name in names],
            f"    assert model({', '.join(names)}) in ALLOWED",
        ]
        return names, HEADER + "\n".join(lines) + "\n"


def inputs_in_order(parameters):
    points = list(itertools.product(*[values for _, _, values in parameters]))
    points.sort(key=lambda point: sum(len(value) for value in point if isinstance(value, tuple)))
    for point in points:
        yield lambda point=point: [Lanes(value, bits=2) if isinstance(value, tuple) else value for value in point]


def trial(seed, floats=False):
    """The verdict. A wrong verdict, or a counterexample that is not the smallest, raises."""
    writer = (FloatWriter if floats else Writer)(seed)
    names, text = writer.program()
    file = f"<generated {seed}>"
    linecache.cache[file] = (len(text), None, text.splitlines(keepends=True), file)
    module = {"__name__": "generated", "U4": U4, "I4": I4}
    exec(compile(text, file, "exec"), module)

    runs = []
    for fresh in inputs_in_order([writer.parameters[name] for name in names]):
        try:
            runs.append((fresh(), module["model"](*fresh())))
        except OutsideDomain:
            pass
        except Exception:
            runs.append((fresh(), None))
    # Allowing every value that occurs, or all but one, makes the verdict hang on every operator.
    values = sorted({value for _, value in runs if value is not None})
    if values and writer.random.random() < 0.5:
        values.remove(writer.random.choice(values))
    module["ALLOWED"] = tuple(values)
    failing = [point for point, value in runs if value not in values]

    result = prove(module["generated"], Solver())
    if result.verdict == "unknown" and "Python does not fail" not in result.reason:
        return "unknown"
    assert result.verdict == ("refuted" if failing else "proved" if runs else "vacuous"), (
        f"seed {seed}: {result}\n{text}"
    )
    if failing and result.counterexample.minimal:
        smallest = dict(zip(names, map(to_json, failing[0]), strict=True))
        assert result.counterexample.inputs == smallest, f"seed {seed}: {result}, not {smallest}\n{text}"
    return str(result.verdict)


def outcomes(seeds, floats, loops):
    for seed in seeds:
        try:
            verdict = generated_loops.trial(seed) if loops else trial(seed, floats)
        except AssertionError as fault:
            yield seed, "WRONG", f"{fault}\n{generated_loops.program(seed)}" if loops else fault
        else:
            yield seed, "unknown" if verdict == "unknown" else "right", verdict


if __name__ == "__main__":
    differential.main(__doc__, outcomes, 20, floats=False, loops=False)
