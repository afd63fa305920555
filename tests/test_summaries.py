"""Loop summaries on bit-vectors, in the shapes that compiled code has."""

import pytest

from laneproof.execute.core.summaries import (
    CarriedArray,
    CarriedScalar,
    GuardedStore,
    LoopPass,
    LoopSummary,
    NoSummary,
    RangedVariable,
    Summariser,
    describe,
    scatter,
)
from laneproof.smt import terms as t
from laneproof.smt.solver import Solver
from laneproof.smt.terms import Array, FunctionSymbol


def u64(n):
    return t.const(n, 64)


def plus(x, n):
    return t.add(x, t.const(n, x.sort))


def wide(x):
    return t.resize(x, 64)


def least(a, b):
    return t.ite(t.lt(a, b), a, b)


def unknown(name, sort=8):
    return Array.unknown(FunctionSymbol(name, (64,), sort))


N, J = t.var("n", 64, 0, 1 << 40), t.var("j", 64)
SOURCE, OLD = unknown("source"), unknown("old")


class Run:
    """Runs loops by their summaries. `body` takes the variables by name, and gives its test and their next values."""

    def __init__(self, *given):
        self.solver, self.path, self.loops = Solver(), t.and_(*given), 0
        self.summariser = Summariser(self.solver)

    def summarise(self, body, **firsts):
        self.loops += 1
        symbols = {
            name: FunctionSymbol(f"{name}{self.loops}", (64,), x.sort)
            if isinstance(x, Array)
            else t.var(f"{name}{self.loops}", x.sort)
            for name, x in firsts.items()
        }
        entry = self.path
        test, *nexts = body(**{n: Array.unknown(x) if isinstance(x, FunctionSymbol) else x for n, x in symbols.items()})
        continues, self.path = t.and_(test, *([] if self.path is entry else self.path.args[1:])), entry
        parts = list(zip(firsts, symbols.values(), firsts.values(), nexts, strict=True))
        scalars = [CarriedScalar(*part) for part in parts if not isinstance(part[2], Array)]
        arrays = [CarriedArray(*part) for part in parts if isinstance(part[2], Array)]
        self.summary = self.summariser.summarise(LoopPass(entry, continues, scalars, arrays))
        return symbols

    def loop(self, body, **firsts):
        """The values on leaving."""
        symbols = self.summarise(body, **firsts)
        assert isinstance(self.summary, LoopSummary), self.summary
        assert describe(self.summary, {})
        state = {**self.summary.state.scalars, **self.summary.state.arrays}
        values = {name: state[symbol] for name, symbol in symbols.items()}
        entry, summary = self.path, self.summary
        test, self.summary = body(**values)[0], summary
        self.path = t.and_(entry, t.and_(*self.summary.facts, t.not_(test)))
        return list(values.values())

    def proves(self, claim):
        return self.solver.check([self.path, t.not_(claim)]).unsat

    def admits(self, **values):
        return self.solver.check([self.path, *[t.eq(N if n == "n" else J, u64(v)) for n, v in values.items()]]).sat

    @property
    def is_closed(self):
        return self.summary.exact and not any(fact.quantified for fact in self.summary.facts)


def test_pointers_that_take_four_elements_a_pass():
    def body(left, at, out):
        for n in range(4):
            out = out.store(plus(at, n), t.bvnot(SOURCE[plus(at, n)]))
        return t.le(u64(4), left), plus(left, -4), plus(at, 4), out

    run = Run()
    left, at, out = run.loop(body, left=N, at=u64(0), out=OLD)
    assert run.is_closed and run.admits(n=1001)
    assert run.proves(t.and_(t.lt(left, u64(4)), t.eq(t.add(at, left), N)))
    assert run.proves(t.eq(out[J], t.ite(t.lt(J, at), t.bvnot(SOURCE[J]), OLD[J])))


def test_a_signed_counter_and_a_pointer_that_is_compared_for_equality():
    count = t.var("count", 32)
    run = Run()
    _, out = run.loop(
        lambda i, out: (t.slt(i, count), plus(i, 1), out.store(t.resize(i, 64, signed=True), t.resize(i, 8))),
        i=t.const(0, 32),
        out=OLD,
    )
    assert run.is_closed
    assert run.proves(
        t.implies(t.and_(t.slt(t.const(0, 32), count), t.lt(J, wide(count))), t.eq(out[J], t.resize(J, 8)))
    )
    [at] = run.loop(lambda at: (t.ne(t.mul(at, u64(4)), t.mul(N, u64(4))), plus(at, 1)), at=u64(0))
    assert run.is_closed and run.proves(t.eq(at, N)) and run.proves(t.eq(run.summary.limit, N))


def test_a_count_down_in_place():
    def body(k, data):
        return t.lt(u64(0), k), plus(k, -1), data.store(plus(k, -1), data[t.div(plus(k, -1), u64(2))])

    run = Run()
    _, data = run.loop(body, k=N, data=OLD)
    assert run.is_closed and run.proves(t.implies(t.lt(J, N), t.eq(data[J], OLD[t.div(J, u64(2))])))


def test_bits_that_are_packed_by_updating_a_byte():
    def shift(k):
        return t.resize(t.mul(t.mod(k, u64(4)), u64(2)), 8)

    def body(k, out):
        at, lane = t.div(k, u64(4)), t.bvand(SOURCE[k], t.const(3, 8))
        return t.lt(k, N), plus(k, 1), out.store(at, t.bvor(out[at], t.shl(lane, shift(k))))

    run = Run()
    _, out = run.loop(body, k=u64(0), out=Array.filled(64, t.const(0, 8)))
    kept = t.eq(t.extract(t.lshr(out[t.div(J, u64(4))], shift(J)), 0, 2), t.extract(SOURCE[J], 0, 2))
    assert run.is_closed and run.proves(t.implies(t.lt(J, N), kept))


@pytest.mark.parametrize("scatters", [False, True])
def test_a_row_and_a_column(scatters):
    rows, columns, pitch, r, c = (t.var(name, 32, 0, 1 << 14) for name in ("rows", "columns", "pitch", "r", "c"))

    def body(k, row, column, out):
        at, wraps = wide(t.add(t.mul(row, pitch), column)), t.eq(plus(column, 1), columns)
        out = out.store(at, SOURCE[k]) if scatters else out.store(k, SOURCE[at])
        row, column = t.ite(wraps, plus(row, 1), row), t.ite(wraps, t.const(0, 32), plus(column, 1))
        return t.lt(k, t.mul(wide(rows), wide(columns))), plus(k, 1), row, column, out

    run = Run(t.le(columns, pitch), t.lt(r, rows), t.lt(c, columns))
    *_, out = run.loop(body, k=u64(0), row=t.const(0, 32), column=t.const(0, 32), out=OLD)
    dense, pitched = (wide(t.add(t.mul(r, width), c)) for width in (columns, pitch))
    assert run.is_closed and run.proves(
        t.eq(out[pitched], SOURCE[dense]) if scatters else t.eq(out[dense], SOURCE[pitched])
    )


def test_pages_of_which_the_first_and_the_last_are_short():
    address, size, page_size = t.var("address", 32, 0, 1 << 28), t.var("size", 32, 1, 1 << 28), t.const(4096, 32)
    skipped = t.mod(address, page_size)
    touched = t.div(plus(t.add(skipped, size), 4095), page_size)

    def body(page, skip, sent, out):
        piece = least(t.sub(size, sent), t.sub(page_size, skip))
        start = t.add(wide(t.mul(t.add(t.div(address, page_size), page), page_size)), wide(skip))
        out = out.store_range(start, wide(piece), SOURCE.shifted(wide(sent)))
        return t.lt(page, touched), plus(page, 1), t.const(0, 32), t.add(sent, piece), out

    run = Run()
    *_, out = run.loop(body, page=t.const(0, 32), skip=skipped, sent=t.const(0, 32), out=OLD)
    assert run.is_closed and run.proves(t.eq(out[J], OLD.store_range(wide(address), wide(size), SOURCE)[J]))


@pytest.mark.parametrize("bits", [64, 16])
def test_bursts_end_unless_their_length_is_cut_to_zero(bits):
    run = Run()

    def body(done, out):
        burst = wide(least(t.resize(t.sub(N, done), bits), t.const(512, bits)))
        inner = lambda k, out: (t.lt(k, burst), plus(k, 1), out.store(t.add(done, k), t.const(7, 8)))  # noqa: E731
        return t.lt(done, N), t.add(done, burst), run.loop(inner, k=u64(0), out=out)[1]

    run.path = t.lt(u64(0), N)
    if bits == 16:
        run.summarise(body, done=u64(0), out=OLD)
        assert isinstance(run.summary, NoSummary) and run.summary.variable == "done"
    else:
        _, out = run.loop(body, done=u64(0), out=OLD)
        assert run.proves(t.eq(out[J], t.ite(t.lt(J, N), t.const(7, 8), OLD[J])))


def test_a_cursor_that_wraps_is_followed_exactly_to_its_first_wrap():
    def body(k, cursor, out):
        return t.lt(k, N), plus(k, 1), plus(cursor, 2), out.store(wide(cursor), SOURCE[k])

    run = Run()
    *_, out = run.loop(body, k=u64(0), cursor=t.const(0, 16), out=OLD)
    kept = t.eq(out[u64(0)], SOURCE[u64(0)])
    assert not run.summary.exact and run.proves(t.implies(t.and_(t.lt(u64(0), N), t.le(N, u64(32768))), kept))
    assert run.proves(t.implies(t.eq(N, u64(32769)), t.eq(out[u64(0)], SOURCE[u64(32768)])))


def test_a_bound_that_the_body_lowers():
    def body(k, length):
        return t.lt(k, length), plus(k, 1), t.ite(t.eq(t.mod(k, u64(4096)), u64(4095)), plus(length, -1), length)

    run = Run()
    k, _ = run.loop(body, k=u64(0), length=N)
    assert run.is_closed and run.proves(t.eq(t.eq(k, N), t.le(N, u64(4096))))


def test_two_searches_find_the_same_place():
    def search(k):
        return t.and_(t.lt(k, N), t.ne(SOURCE[k], t.const(0, 8))), plus(k, 1)

    run = Run()
    assert run.proves(t.eq(*run.loop(search, k=u64(0)), *run.loop(search, k=u64(0))))


def test_a_sum_is_bounded_and_a_maximum_is_one():
    def body(k, total, best):
        lane = SOURCE[k]
        return t.lt(k, N), plus(k, 1), t.add(total, wide(lane)), t.ite(t.lt(best, lane), lane, best)

    run = Run()
    _, total, best = run.loop(body, k=u64(0), total=u64(0), best=t.const(0, 8))
    assert run.proves(t.le(total, t.mul(N, u64(255))))
    assert run.proves(t.implies(t.lt(J, N), t.le(SOURCE[J], best)))
    assert not run.proves(t.implies(t.lt(J, N), t.lt(SOURCE[J], best)))


@pytest.mark.parametrize(
    "step", [lambda x: t.lshr(x, u64(1)), lambda x: t.bvand(x, plus(x, -1)), lambda x: t.div(x, u64(10))]
)
def test_a_word_that_shrinks_to_zero(step):
    run = Run()
    [x] = run.loop(lambda x: (t.ne(x, u64(0)), step(x)), x=J)
    assert run.proves(t.eq(x, u64(0)))


@pytest.mark.parametrize(
    "body",
    [
        lambda i: (t.le(i, J), plus(i, 1)),
        lambda i: (t.ne(i, J), plus(i, 2)),
        lambda i: (t.lt(i, J), plus(i, 2)),
        lambda i: (t.lt(wide(t.resize(i, 32)), N), plus(i, 1)),
    ],
)
def test_a_loop_that_may_not_end_has_no_summary(body):
    run = Run()
    run.summarise(body, i=u64(0))
    assert isinstance(run.summary, NoSummary)


@pytest.mark.parametrize("permuted", [False, True])
def test_what_the_threads_of_a_grid_wrote(permuted):
    rows, columns, r, c = (t.var(name, 32, 0, 1 << 14) for name in ("rows", "columns", "r", "c"))
    bx, by, tx, ty = t.var("bx", 32, 0, 1024), t.var("by", 32, 0, 2048), t.var("tx", 32, 0, 31), t.var("ty", 32, 0, 7)
    x, y = t.add(t.mul(bx, t.const(32, 32)), tx), t.add(t.mul(by, t.const(8, 32)), ty)
    counts = [
        t.div(plus(columns, 31), t.const(32, 32)),
        t.div(plus(rows, 7), t.const(8, 32)),
        t.const(32, 32),
        t.const(8, 32),
    ]

    def place(row, column):
        index = wide(t.add(t.mul(row, columns), column))
        return unknown("order", 64)[index] if permuted else index

    store = GuardedStore(t.and_(t.lt(x, columns), t.lt(y, rows)), place(y, x), t.resize(x, 8))
    solver, given = Solver(), t.and_(t.lt(r, rows), t.lt(c, columns))
    written = scatter(solver, given, OLD, [store], list(map(RangedVariable, (bx, by, tx, ty), counts)))
    assert bool(written.facts) == permuted
    assert permuted or solver.check([given, t.ne(written.contents[place(r, c)], t.resize(c, 8))]).unsat
