"""Seeded random terms: each constructor, range, rewrite and encoding against plain arithmetic and against z3.

Set LANEPROOF_SEEDS to run more of them.
"""

import itertools
import os
import random
from math import prod

import numpy as np
import pytest

from laneproof.smt import terms as t
from laneproof.smt.solver import Solver, abstraction, portfolio, vectorised
from laneproof.smt.solver.bit_encoding import as_bits
from laneproof.smt.solver.case_splits import cases_of
from laneproof.smt.solver.comparisons import Comparisons
from laneproof.smt.solver.few_values import confined_by
from laneproof.smt.solver.integer_encoding import as_integers
from laneproof.smt.solver.linearisation import Linearisation
from laneproof.smt.solver.one_bit import one_bit
from laneproof.smt.solver.propagation import propagate
from laneproof.smt.solver.transform import Transform
from laneproof.smt.solver.z3_backend import Z3
from laneproof.smt.terms import BOOL, INT, Model
from laneproof.smt.terms.meaning import compute
from laneproof.smt.terms.ranges import full_range, signed_range
from laneproof.smt.terms.term import Term

SEEDS = int(os.environ.get("LANEPROOF_SEEDS", "40"))
WORDS = ["add", "sub", "mul", "div", "mod", "sdiv", "srem", "bvand", "bvor", "bvxor", "shl", "lshr", "ashr"]
NUMBERS = ["add", "sub", "mul", "div", "mod"]


def unfolded(op, sort, *args, data=None):
    """A node as written, past the constructors and their rules."""
    term = Term()
    term.op, term.sort, term.args, term.data, term.quantified = op, sort, args, data, False
    term.has_floats = term.has_index = False
    (term.lo, term.hi), term.around_zero, term.rank = full_range(sort), None, 0
    return term


def folded(root):
    done = {}
    for term in t.walk([root]):
        if term.args:
            blank = unfolded(term.op, term.sort, data=term.data)
            done[term] = t.rebuild(blank, [done[arg] for arg in term.args])
        else:
            done[term] = term
    return done


class Generator:
    def __init__(self, seed, functions=False):
        self.draw = draw = random.Random(seed)
        self.width = draw.choice([2, 3, 3, 4])
        self.functions = functions
        self.made = {}
        self.variables = [self.variable(name, draw.choice([self.width, self.width, INT])) for name in "xy"]
        self.variables.append(self.variable("z", draw.choice([BOOL, 2, 1])))

    def variable(self, name, sort):
        if sort == INT:
            lo = self.draw.randint(-18, 4)
            return t.var(name, INT, lo, lo + self.draw.choice([3, 9, 19]))
        if sort > 1 and self.draw.random() < 0.3:
            return t.var(name, sort, *sorted(self.draw.sample(range(1 << sort), 2)))
        return t.var(name, sort)

    def models(self):
        for values in itertools.product(*[range(v.lo, v.hi + 1) for v in self.variables]):
            yield Model({v.data: value for v, value in zip(self.variables, values, strict=True)})

    def goal(self):
        return unfolded(
            "and", BOOL, *[self.term(BOOL, self.draw.randint(1, 4)) for _ in range(self.draw.randint(2, 3))]
        )

    def term(self, sort, depth):
        draw, earlier = self.draw, self.made.setdefault(sort, [])
        if earlier and draw.random() < 0.2:
            return draw.choice(earlier)
        if depth <= 0 or (sort != BOOL and draw.random() < 0.15):
            variables = [v for v in self.variables if v.sort == sort]
            if variables and draw.random() < 0.65:
                return draw.choice(variables)
            if depth < 0 or draw.random() < 0.5:
                return t.const(
                    draw.randint(0, 1) if sort == BOOL else draw.choice([0, 1, 1, 2, 4, -1, draw.randint(-9, 17)]), sort
                )
        earlier.append(self.operator(sort, lambda sort: self.term(sort, depth - 1)))
        return earlier[-1]

    def operator(self, sort, below):
        draw = self.draw
        other = draw.choice([v.sort for v in self.variables[:2]] + [self.width, self.width + 2, INT])
        if draw.random() < 0.12:
            return unfolded("ite", sort, below(BOOL), below(sort), below(sort))
        if self.functions and draw.random() < 0.1:
            return unfolded("apply", sort, below(other), data=t.FunctionSymbol(f"f {sort} {other}", (other,), sort))
        if sort == BOOL:
            op = draw.choice(["not", "and", "or", "eq", "eq", "lt", "lt", "slt" if other > 0 else "lt"])
            operand = BOOL if op in ("not", "and", "or") else other
            return unfolded(op, BOOL, *[below(operand) for _ in range(1 if op == "not" else 2)])
        if draw.random() < 0.1:
            a, b = below(sort), below(sort)
            arms = draw.choice([(a, b), (b, a), (unfolded("sub", sort, b, a), a), (b, unfolded("sub", sort, a, b))])
            return unfolded("ite", sort, unfolded("lt", BOOL, a, b), *arms)
        if draw.random() < 0.65:
            return unfolded(draw.choice(NUMBERS if sort == INT else WORDS), sort, below(sort), below(sort))
        if sort == INT:
            return unfolded("to_int", INT, below(self.width))
        if other == INT:
            return unfolded("from_int", sort, below(INT))
        if other > sort:
            return unfolded("extract", sort, below(other), data=draw.randint(0, other - sort))
        if other == sort:
            return unfolded("bvnot", sort, below(sort))
        if draw.random() < 0.5:
            return unfolded("sext", sort, below(other))
        return unfolded("concat", sort, draw.choice([t.const(0, sort - other), below(sort - other)]), below(other))


class Idioms(Generator):
    """Rich in what the solver's rewrites look for, which unrelated operators seldom make."""

    def variable(self, name, sort):
        return super().variable(name, self.width if name in "xy" else sort)

    def operator(self, sort, below):
        draw, width = self.draw, self.width
        if draw.random() < 0.25 or sort == INT:
            return super().operator(sort, below)
        if sort == BOOL:
            a, b, c, zero = below(width), below(width), self.constant(width), t.const(0, width)
            ring = [unfolded(draw.choice(["add", "sub", "mul"]), width, *pair) for pair in ((a, b), (b, a), (a, c))]
            return draw.choice(
                [
                    unfolded(draw.choice(["eq", "lt", "slt"]), BOOL, *draw.sample([a, c], 2)),
                    unfolded("not", BOOL, unfolded("eq", BOOL, a, b)),
                    unfolded(
                        "eq",
                        BOOL,
                        unfolded("bvand", width, a, unfolded("add", width, a, draw.choice([c, t.const(-1, width)]))),
                        zero,
                    ),
                    unfolded("or", BOOL, unfolded("eq", BOOL, a, c), unfolded("eq", BOOL, draw.choice([a, b]), zero)),
                    unfolded("slt", BOOL, unfolded("bvxor", width, a, b), zero),
                    unfolded("eq", BOOL, *draw.sample([*ring, unfolded("shl", width, a, c)], 2)),
                ]
            )
        a, b, c = below(sort), below(sort), self.constant(sort)
        chains = [unfolded("ite", sort, below(BOOL), self.constant(sort), draw.choice([a, c])) for _ in range(2)]
        order = unfolded(draw.choice(["lt", "slt"]), BOOL, *chains)
        shift = draw.choice(["shl", "lshr", "ashr"])
        wide = [unfolded("sext", sort + 2, word) for word in (a, b)]
        return draw.choice(
            [
                chains[0],
                unfolded("extract", sort, unfolded("sub", sort + 2, unfolded("mul", sort + 2, *wide), wide[0]), data=0),
                unfolded("ite", sort, order, *draw.sample(chains, 2)),
                unfolded(shift, sort, a, draw.choice([b, c])),
                unfolded(shift, sort, unfolded(draw.choice(["shl", "lshr"]), sort, a, b), b),
                unfolded("add", sort, unfolded("shl", sort, t.const(1, sort), a), c),
            ]
        )

    def constant(self, sort):
        return t.const(self.draw.choice([-1, -1, 0, 1, self.draw.randrange(16)]), sort)


def goals(count=SEEDS // 2, **options):
    """Each generator, with its goal as written and as the constructors fold it."""
    for seed, kind in itertools.product(range(count), (Generator, Idioms)):
        generator = kind(seed, **options)
        written = generator.goal()
        yield (seed, kind), generator, written, folded(written)[written]


def z3_says(goal, tactic="smt", z3=[]):  # noqa: B006
    z3[:] = z3 or [Z3()]
    return z3[0].check(goal, tactic, 3_000_000, None)[0]


@pytest.mark.parametrize("op", [*WORDS, "lt", "slt", "concat"])
def test_each_word_operator_means_what_it_does_to_z3(op):
    a, b = t.var("a", 3), t.var("b", 3)
    sort = BOOL if "lt" in op else 6 if op == "concat" else 3
    wrong = [
        t.and_(t.eq(a, t.const(x, 3)), t.eq(b, t.const(y, 3)), t.ne(unfolded(op, sort, a, b), t.const(value, sort)))
        for x in range(8)
        for y in range(8)
        for value in [compute(op, sort, (a, b), None, (x, y))]
    ]
    assert all(z3_says(t.or_(*wrong), tactic).unsat for tactic in [None, *portfolio._BLASTS])


@pytest.mark.parametrize("op", NUMBERS)
def test_each_integer_operator_means_what_it_does_to_z3(op):
    a, b = t.var("a", INT), t.var("b", INT)
    for x, y in itertools.product((-7, -3, 0, 1, 6), (-3, -1, 0, 2)):
        right = t.eq(unfolded(op, INT, a, b), t.integer(compute(op, INT, (a, b), None, (x, y))))
        assert z3_says(t.and_(t.eq(a, t.integer(x)), t.eq(b, t.integer(y)), t.not_(right))).unsat


def test_folding_keeps_every_value_and_ranges_contain_it():
    for seed, generator, goal, _ in goals():
        done = folded(goal)
        for model in generator.models():
            for written, term in done.items():
                value = model[written]
                assert model[term] == value, (seed, written)
                assert term.lo is None or term.lo <= value, (seed, written)
                assert term.hi is None or value <= term.hi, (seed, written)
                if term.sort > 0:
                    assert signed_range(term)[0] <= model.signed(term) <= signed_range(term)[1], (seed, written)


def test_a_simplified_comparison_keeps_its_value_and_a_confined_term_stays_in_its_set():
    changed = confined = 0
    for seed, generator, written, _ in goals(2 * SEEDS):
        conditions = [term for term in folded(written).values() if term.sort == BOOL]
        pairs = [(old, new) for old in folded(written).values() if (new := Comparisons(100).simplified(old)) is not old]
        sets = [
            (c, truth, *item) for c in conditions for truth in (True, False) for item in confined_by(c, truth).items()
        ]
        changed, confined = changed + len(pairs), confined + sum(len(values) > 1 for *_, values in sets)
        for model in generator.models():
            assert all(model[old] == model[new] for old, new in pairs), seed
            assert all(model[c] != truth or model[term] in values for c, truth, term, values in sets), seed
    assert min(changed, confined) > SEEDS // 8


def test_a_word_equals_its_polynomial_in_its_low_bits():
    for seed, generator, _, goal in goals():
        comparisons, models = Comparisons(0), generator.draw.sample(list(generator.models()), 8)
        for word in [term for term in t.walk([goal]) if term.sort > 0]:
            for bits, model in itertools.product(range(1, word.sort + 1), models):
                parts = [n * prod(model[x] for x in xs) for xs, n in comparisons._polynomial(word, bits).items()]
                assert (sum(parts) - model[word]) % (1 << bits) == 0, (seed, word)


def test_hiding_products_loses_no_model(monkeypatch):
    monkeypatch.setattr(abstraction, "_FEW_GATES", 0)
    for seed, generator, _, goal in goals():
        if (new := abstraction.abstract_nonlinear(goal)) and any(model[goal] for model in generator.models()):
            assert z3_says(new.goal).sat, seed


def in_integers(goal):
    return as_integers(goal, everything=True)


def linearised(goal):
    """With each abstracted product and wrap given its meaning again."""
    step = in_integers(goal)
    linear = Linearisation(step.goal)
    products = [t.eq(variable, t.mul(*factors)) for variable, factors in linear._factors.items()]
    return Transform(goal, t.and_(linear.facts, *linear._wraps.values(), *products), step.meaning)


@pytest.mark.parametrize("transform", [propagate, as_bits, as_integers, in_integers, linearised, one_bit])
def test_a_transformed_goal_has_exactly_the_models_of_the_original(transform):
    for seed, generator, written, goal in goals():
        if (new := transform(goal)) is None:
            continue
        models = [model for model in generator.models() if model[written]]
        answer = z3_says(new.goal)
        assert (answer.sat, answer.unsat) == (bool(models), not models), seed
        if models:
            assert new.restore(answer.model)[written], seed
        leaves = [term for term in t.walk([goal]) if term.op == "var"]
        for model in generator.draw.sample(models, min(len(models), 2)):
            images = [new.meaning(leaf) for leaf in leaves]
            same = [t.eq(image, t.const(model[leaf], image.sort)) for leaf, image in zip(leaves, images, strict=True)]
            assert z3_says(t.and_(new.goal, *same)).sat, seed


@pytest.mark.parametrize("transform", [propagate, as_bits, as_integers, in_integers])
def test_functions_survive_a_transform(transform):
    for seed, _, written, goal in goals(functions=True):
        if new := transform(goal):
            before, after = z3_says(written), z3_says(new.goal)
            assert not (before.sat and after.unsat) and not (before.unsat and after.sat), seed
            assert not after.sat or new.restore(after.model)[written], seed


@pytest.mark.parametrize("may_exhaust", [False, True])
def test_cases_leave_nothing_out_and_the_solver_agrees_with_trying_everything(monkeypatch, may_exhaust):
    if not may_exhaust:
        monkeypatch.setattr(portfolio, "count_inputs", lambda terms: None)
    solver = Solver()
    for seed, generator, written, goal in goals():
        cases = t.or_(*cases_of(goal) or [t.TRUE])
        assert all(model[cases] for model in generator.models() if model[written]), seed
        possible = any(model[written] for model in generator.models())
        answer = solver.check([goal])
        assert (answer.sat, answer.unsat) == (possible, not possible), seed
        assert not possible or answer.model[written], seed


@pytest.mark.parametrize("op", [t.sdiv, t.srem])
def test_a_signed_division_by_a_power_of_two_keeps_its_value_as_shifts(op):
    a = t.var("a", 4)
    counts = [t.const(n, 4) for n in range(4)] + [t.var("n", 4, 0, most) for most in (2, 3)]
    for division in [op(a, t.shl(t.const(1, 4), count)) for count in counts]:
        result = t.var("result", 4)
        goal = as_bits(t.eq(division, result)).goal
        for x, n in itertools.product(range(16), range(4)):
            assert Model({"a": x, "n": n, "result": Model({"a": x, "n": n})[division]})[goal]


def test_vectorised_exhaustion_finds_an_input_exactly_if_there_is_one(monkeypatch):
    monkeypatch.setattr(vectorised, "_BOX", 16)
    for seed, generator, written, goal in goals():
        terms = list(t.walk([goal]))
        if not goal.is_const and all(map(vectorised.fits, terms)):
            found = [model for model, _ in vectorised.batches(terms) if model is not None]
            assert bool(found) == any(model[written] for model in generator.models()), seed
            assert all(model[goal] for model in found), seed


@pytest.mark.parametrize("sort", [1, 33, 63, 64, INT])
def test_vectorised_operators_at_the_ends_of_their_ranges(sort):
    sizes = [0, 1, 2, 7, 63, 64, 65, 2**31, 2**32 + 5, 2**62 - 1]
    values = {sign * size for size in sizes for sign in (1, -1)}
    values = sorted(values if sort == INT else {value % 2**sort for value in (*values, 1 << sort - 1)})
    pairs = list(itertools.product(values, repeat=2))
    columns = [np.array([value % 2**64 for value in side], dtype=np.uint64) for side in zip(*pairs, strict=True)]
    operands = (t.var("a", sort), t.var("b", sort))
    for op in [*NUMBERS, "lt"] if sort == INT else [*WORDS, "lt", "slt"]:
        term = unfolded(op, BOOL if op.endswith("lt") else sort, *operands)
        wanted = [compute(op, term.sort, operands, None, pair) % 2**64 for pair in pairs]
        assert vectorised.column(term, columns).tolist() == wanted, op


def test_a_chain_of_divisions_over_a_million_inputs_is_decided():
    a, b = t.var("a", INT, 1, 1024), t.var("b", INT, 1, 1024)
    x, y = t.mul(a, t.integer(977)), b
    for _ in range(18):
        x, y = t.ite(t.eq(y, t.integer(0)), x, y), t.ite(t.eq(y, t.integer(0)), y, t.mod(x, y))
    assert Solver().check([t.ne(t.mod(b, x), t.integer(0))]).unsat
