"""Generated Python loops over buffers of any length, whose summaries are judged by runs in CPython.

A summary is wrong if it rules out a real run, or if it is said to be exact and admits another result.
"""

import linecache
import random

from laneproof import U8, Lanes
from laneproof.python.cases import cases_of
from laneproof.python.execute import execute
from laneproof.python.machine import FAILURE
from laneproof.python.steps import Steps, TooLong
from laneproof.python.values import as_vector, int_term, is_number
from laneproof.smt import terms as t
from laneproof.smt.solver import Solver
from laneproof.support.settings import Settings

HOLES = {
    "I": "i|i|i|i|i // 2|i // 4|len(a) - 1 - i|(i + n) % len(a)|i % 20|w|int(c)|max(i - 1, 0)|min(i + 1, len(a) - 1)"
    "|int(a[i]) % len(a)|col|row",
    "O": "{I}|{I}|2 * i|2 * i + 1|i + len(a)|row * (n + 1) + col",
    "U": "a[i]|a[i]|a[{I}]|out[{O}]|c|x|U8(i)|U8({N})|U8({k})|({U} {op} {U})|({U} if {B} else {U})|({U} << i % 4)",
    "N": "i|w|n|s|col|row|{k}|int({U})|({N} + {N})|min({N}, {k})",
    "B": "a[i] < {k}|a[i] == x|a[i] > x|i % {k} == 0|i % 4 == 3|i == {k}|flag|not flag|w < {k}|{U} < {U}|s > 300",
    "S": "out[{O}] = {U}|out[{O}] = {U}|out[{O}] {op}= {U}|a[{I}] = {U}|a[i], a[{I}] = a[{I}], a[i]|more.append({U})"
    "|more.append({U})|w += 1|c += {k} * 9|c = c >> 1|c = c * 2 + 1|x = {U}|x = max(x, a[i])|x {op}= {U}|s += {N}"
    "|s -= {k}|s = {N}|flag = {B}|flag = not flag|flag = flag or {B}|col = (col + 1) % {k}|w += min(len(a) - w, 3)"
    "|col += 1\nif col == n:\n    col, row = 0, row + 1"
    "|x = x << 2 ^ a[i]\nif i % 4 == 3:\n    more.append(x)\n    x = U8(0)",
    "L": "for i in range(len(a)):|for i in range(len(a)):|for i in range(len(a) - 1, -1, -1):|for i, x in enumerate(a):"
    "|for i in range(1, len(a), {k}):|for i in range(len(a) // 2):|i = -1\nwhile i + 1 < len(a):\n    i += 1"
    "|i = len(a)\nwhile i > n:\n    i -= min(i, {k})|i = -1\nwhile i + 1 < len(a) and a[i + 1] != 3:\n    i += 1",
    "op": "+|-|^|&",
    "k": "1|2|3|5|8",
}
NESTED = "for base in range(0, len(a), n + 1):\n    for i in range(base, min(base + n + 1, len(a))):"
START = """from laneproof import *
def model(a: Lanes[U8], n: int):
    assume(0 <= n <= 1000)
    out, more = Lanes.filled(2 * len(a), U8(0)), Lanes[U8]()
    i = w = s = col = row = 0
    c, x, flag = U8(1), U8(0), False
"""
RESULT = "(i, w, s, col, row, c, x, flag), (a, out, more)"
LENGTHS = (0, 1, 2, 5, 9, 23)


def program(seed):
    draw = random.Random(seed)

    def fill(key, depth=2):
        class Holes(dict):
            def __missing__(self, inner):
                return fill(inner, max(depth - 1, 0))

        forms = HOLES[key].split("|")
        return draw.choice(forms if depth or key in ("k", "op") else forms[:2]).format_map(Holes())

    def indented(text, levels=1):
        return "\n".join("    " * levels + line for line in text.splitlines())

    def statement():
        roll = draw.random()
        if roll < 0.08:
            return f"if {fill('B')}:\n    {draw.choice(['break', 'continue', f'return {RESULT}'])}"
        return f"if {fill('B')}:\n{indented(fill('S', 3))}" if roll < 0.3 else fill("S", draw.choice([2, 2, 3]))

    loops = []
    for _ in range(draw.choice([1, 1, 1, 2])):
        is_nested = draw.random() < 0.1
        body = "\n".join(statement() for _ in range(draw.randint(1, 3)))
        loops.append(f"{NESTED if is_nested else fill('L')}\n{indented(body, 1 + is_nested)}")
    return START + indented("\n".join([*loops, f"return {RESULT}"])) + "\n"


def holds(vector, lanes):
    same = [t.eq(vector.length, t.integer(len(lanes)))]
    for position, lane in enumerate(lanes):
        value = vector.read(t.integer(position))
        same.append(t.eq(int_term(value), t.integer(int(lane))) if is_number(value) else t.FALSE)
    return t.and_(*same)


def trial(seed):
    """What was seen of the summaries. A wrong one raises."""
    text, file, module = program(seed), f"<loops {seed}>", {"__name__": "generated"}
    linecache.cache[file] = (len(text), None, text.splitlines(keepends=True), file)
    exec(compile(text, file, "exec"), module)
    [case], draw = cases_of(module["model"]), random.Random(seed)
    solver = Solver(Settings(budget=3_000_000, cpu_limit=3))
    given = case.arguments["a"].initial
    run = execute(module["model"], case.arguments, solver, unroll=2, summarise=True)
    if not run.summaries:
        return "unknown"
    is_exact = all(loop.summary.exact for loop in run.summaries)
    gaps = [o.violated for o in run.obligations]
    for length in draw.sample(LENGTHS, 3):
        lanes, n = [U8(draw.choice([0, 1, 3, 7, 200, 255])) for _ in range(length)], draw.choice([0, 1, 2, 3, 7])
        inputs = t.and_(holds(given, lanes), t.eq(case.arguments["n"].term, t.integer(n)))
        try:
            with Steps(100_000):
                scalars, vectors = module["model"](Lanes(lanes), n)
        except (IndexError, ZeroDivisionError, OverflowError, TooLong):
            assert not solver.check([inputs, t.or_(*gaps)]).unsat, f"a failure is ruled out on {lanes}, {n}"
            continue
        same = t.FALSE
        if run.value is not None:
            same = t.and_(*[t.eq(int_term(a), t.integer(int(b))) for a, b in zip(run.value[0], scalars, strict=True)])
            same = t.and_(same, *map(holds, [as_vector(run.load(ref)) for ref in run.value[1]], vectors))
        cut_short = t.or_(*[o.violated for o in run.obligations if o.detail is not FAILURE])
        real = t.or_(t.and_(run.returns, same), cut_short)
        assert not solver.check([inputs, real], effort=0.3).unsat, f"the run on {lanes}, {n} is ruled out"
        if is_exact and length < 9:
            other = solver.check([inputs, run.returns, t.not_(same)], effort=0.3)
            assert not other.sat, f"an exact summary admits another result on {lanes}, {n}"
    return "exact" if is_exact else "inexact"
