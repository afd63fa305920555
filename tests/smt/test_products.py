"""Products and quotients of unknowns: each lemma against plain arithmetic, and the proofs that the lemmas give."""

import itertools
import os
import random
from collections import Counter
from functools import cache

import pytest

from laneproof.smt import terms as t
from laneproof.smt.solver import Solver
from laneproof.smt.solver.lemmas import Lemmas, first_lemmas, order_lemmas
from laneproof.smt.solver.linearisation import Linearisation
from laneproof.smt.solver.meter import Meter
from laneproof.smt.solver.normal_forms import NormalForms, Zeros
from laneproof.smt.solver.polynomials import as_term
from laneproof.smt.terms import INT, Model, integer
from laneproof.support.settings import Settings

SEEDS = int(os.environ.get("LANEPROOF_SEEDS", "60"))
VARIABLES = [t.var(name, INT, -20, 20) for name in "abcd"]
TABLE = t.FunctionSymbol("f", (INT,), INT)


def random_goal(draw, moduli=(2, 4, 7, 16, -3)):
    """Shaped like index arithmetic, since unrelated terms would give the rewriting nothing to do."""
    pool = list(VARIABLES)

    def any_term():
        return draw.choice(pool) if draw.random() < 0.85 else integer(draw.randint(-2, 3))

    def condition():
        return draw.choice([t.eq, t.eq, t.lt, t.le, t.ne])(any_term(), any_term())

    width = draw.choice(VARIABLES)
    for _ in range(draw.randint(4, 9)):
        a, b = any_term(), any_term()
        by = draw.choice([t.div, t.mod])
        choices = [t.add(a, b), t.sub(a, b), t.mul(a, b), t.add(t.mul(a, width), b), t.ite(condition(), a, b)]
        choices += [by(a, b), by(a, width), by(t.add(a, integer(1)), width), by(a, integer(draw.choice(moduli)))]
        pool.append(draw.choice([*choices, t.apply(TABLE, a)]))
    return t.and_(*[t.or_(condition(), condition()) if draw.random() < 0.2 else condition() for _ in range(5)])


def random_model(draw):
    most = draw.choice([1, 2, 2, 4, 20])
    table = {("f", n): draw.randint(-3, 3) for n in range(-9, 10)}
    return Model({variable.data: draw.randint(-most // 2, most) for variable in VARIABLES} | table)


def misreading(model, draw):
    """Values as an outline's model has them: right for linear operators, anything for the others."""

    @cache
    def value(term):
        if not term.args:
            return model[term]
        exact = model[t.rebuild(term, [t.const(value(arg), arg.sort) for arg in term.args])]
        is_vague = t.is_nonlinear(term) or term.op in ("div", "mod")
        return exact + draw.choice([0, 0, 1, -1, 5]) * is_vague

    return value


def test_a_term_equals_its_form_wherever_the_reasons_hold():
    checked = 0
    for seed in range(3 * SEEDS):
        draw = random.Random(seed)
        terms = list(t.walk([random_goal(draw)]))
        models = [random_model(draw) for _ in range(25)]
        equations = [term for term in terms if term.op == "eq" and (models[0][term] or draw.random() < 0.3)]
        forms = NormalForms(models[0].__getitem__, equations, draw.choice(list(Zeros)))
        for term in [term for term in terms if term.sort == INT]:
            polynomial, reasons = forms.of(term)
            form = as_term(polynomial)
            for model in models:
                if all(model[reason] for reason in reasons):
                    assert model[term] == model[form], (seed, term)
                    checked += bool(reasons)
    assert checked > 10 * SEEDS


def test_every_lemma_is_true_whatever_model_prompted_it():
    families = Counter()
    for seed in range(SEEDS):
        draw = random.Random(seed)
        goal = random_goal(draw)
        models = [random_model(draw) for _ in range(20)]
        value = misreading(models[0], draw)
        conditions = goal.args if goal.op == "and" else [goal]
        lemmas = Lemmas(t.and_(*[c if value(c) else t.not_(c) for c in conditions]), value)
        for number, family in enumerate(itertools.chain(lemmas.equations(), lemmas.inequalities())):
            for lemma in list(family)[:15]:
                assert all(model[lemma] for model in models), (seed, number, lemma)
                families[number] += 1
    assert len(families) == 9


def test_the_lemmas_about_one_product_hold_around_each_of_their_edges():
    a, b = t.var("a", INT), t.var("b", INT)
    for lemma in [*order_lemmas(a, b, t.mul(a, b)), *first_lemmas(a, b, t.mul(a, b))]:
        assert all(Model({"a": x, "b": y})[lemma] for x, y in itertools.product(range(-4, 5), repeat=2))


def test_an_outline_never_refutes_a_goal_that_has_a_model():
    meter, found = Meter(Settings()), 0
    for seed in range(SEEDS):
        draw = random.Random(seed)
        goal, model = random_goal(draw, moduli=(4, 300, 1024)), random_model(draw)
        goal = t.and_(*[c if model[c] else t.not_(c) for c in (goal.args if goal.op == "and" else [goal])])
        meter.allow(100_000)
        answer = Linearisation(goal).refine(meter, 100_000)
        assert not answer.unsat, seed
        found += answer.sat and answer.model[goal]
    assert found > SEEDS // 2


class Word:
    """An unsigned term with operators."""

    def __init__(self, term):
        self.term = t.var(term, 32) if isinstance(term, str) else term

    def wide(self):
        return Word(t.resize(self.term, 64))


def operator(build):
    def apply(a, b):
        term = build(a.term, b.term if isinstance(b, Word) else t.const(b, a.term.sort))
        return Word(term) if term.sort else term

    return apply


OPERATORS = {"add": t.add, "sub": t.sub, "mul": t.mul, "floordiv": t.div, "mod": t.mod, "rshift": t.lshr}
for name, build in (OPERATORS | {"eq": t.eq, "ne": t.ne, "lt": t.lt, "le": t.le}).items():
    setattr(Word, f"__{name}__", operator(build))

n, d, row, column, width, stride, vstride = map(Word, ["n", "d", "row", "column", "width", "stride", "vstride"])
lane = row * width + column
in_a_row = [column < width, row.wide() * width.wide() + column.wide() < 2**32]
low, high = (lambda x: x % 2**16), (lambda x: x >> 16)

# Assumptions, a goal that they imply, and a near miss that they do not.
THEOREMS = {
    "rounding up": ([d != 0, n < 2**31, d < 2**31], n <= (n + d - 1) // d * d, n < (n + d - 1) // d * d),
    "a region's index": (
        in_a_row,
        lane // width * vstride + lane % width * stride == row * vstride + column * stride,
        lane // width * vstride + lane % width * stride == row * stride + column * vstride,
    ),
    "rows that join": (
        [width != 0, vstride == width * stride],
        n // width * vstride + n % width * stride == n * stride,
        n // width * vstride + n % width == n * stride,
    ),
    "the next row": (
        [n < 2**32 - 1, width != 0, n % width + 1 == width],
        (n + 1) // width * vstride == n // width * vstride + vstride,
        (n + 2) // width * vstride == n // width * vstride + vstride,
    ),
    "dividing twice": (
        [d != 0, width != 0, d < 2**16, width < 2**16],
        n // d // width == n // (d * width),
        n // d // width == n // (d + width),
    ),
    "a divisor's reciprocal": (
        [d != 0, n < 2**31, d < 2049, Word(t.const(1024, 32)) < d],
        n.wide() * ((d.wide() + (2**42 - 1)) // d.wide()) >> 42 == (n // d).wide(),
        n.wide() * ((d.wide() + (2**42 - 1)) // d.wide() - 1) >> 42 == (n // d).wide(),
    ),
    "halves of a product": (
        [],
        low(n) * low(d) + (high(n) * low(d) + low(n) * high(d)) * 2**16 == n * d,
        low(n) * low(d) + high(n) * low(d) * 2**16 == n * d,
    ),
}


@pytest.mark.parametrize("name", THEOREMS)
def test_a_theorem_is_proved_and_its_near_miss_is_not(name):
    assumptions, right, wrong = THEOREMS[name]
    assert Solver().check([*assumptions, t.not_(right)], effort=0.1).unsat
    assert Solver().check([*assumptions, t.not_(wrong)], effort=0.1).sat
