"""Saved queries, and the second solver."""

import importlib.util
import re

import pytest

from laneproof.commands.table import search, sweep
from laneproof.smt import terms as t
from laneproof.smt.solver import Solver, cross_check
from laneproof.smt.solver.answer import UNSAT
from laneproof.smt.solver.z3_backend import Z3
from laneproof.support.errors import InputError
from laneproof.support.results import Verdict
from laneproof.support.settings import Settings
from laneproof.verify.problem import Obligation, Problem
from laneproof.verify.verdict import decide

x, y = t.var("x", 8), t.var("a name | with ; anything", 8)
index, number, other = t.var("i", t.INT, 0, 2**32 - 1), t.var("n", t.INT), t.var("m", t.INT)
lanes = t.FunctionSymbol("v", (t.INT,), 8, 0, 15)
ONE = t.integer(1)

WORDS = t.ne(t.add(t.bvand(x, y), t.bvor(x, y)), t.add(x, y))
LANES = t.and_(
    t.eq(t.to_int(t.from_int(index, 8)), ONE),
    t.lt(t.const(29, 8), t.add(t.apply(lanes, index), x)),
    t.lt(x, t.const(15, 8)),
)
UNBOUNDED = t.and_(t.eq(t.mod(number, t.integer(2)), ONE), t.eq(t.to_int(t.from_int(number, 8)), t.integer(4)))
PRODUCT = t.and_(t.lt(ONE, other), t.lt(number, t.mul(t.div(number, other), other)))


@pytest.mark.parametrize(("goal", "has_integers"), [(WORDS, False), (LANES, False), (UNBOUNDED, True), (PRODUCT, True)])
def test_saved_queries_are_read_by_other_solvers(tmp_path, goal, has_integers):
    solver = Solver(Settings(smtlib=tmp_path), "../a claim")
    assert solver.check([goal]).unsat and solver.check([t.not_(goal)]).sat
    scripts = [path.read_text() for path in sorted(tmp_path.iterdir())]
    assert [cross_check._cvc5(script, 60_000) for script in scripts] == ["unsat", "sat"]
    if not has_integers:
        assert [cross_check._bitwuzla(script, 60_000) for script in scripts] == ["unsat", "sat"]


def test_each_unsat_is_confirmed_and_counted():
    solver = Solver(Settings(cross_check=True))
    assert all(solver.check([goal]).unsat for goal in (WORDS, LANES, UNBOUNDED, PRODUCT))
    assert solver.session([t.lt(x, y)]).check([t.lt(y, x)]).unsat
    assert solver.remarks() == ["cross-check: a second solver confirmed 5 of 5 unsat answers"]


def test_what_the_second_solver_cannot_decide_is_not_called_confirmed(monkeypatch):
    monkeypatch.setattr(cross_check, "_bitwuzla", lambda *_: "unknown")
    solver = Solver(Settings(cross_check=True))
    assert solver.check([WORDS]).unsat
    assert solver.remarks() == ["cross-check: a second solver confirmed 0 of 1 unsat answers and could not decide 1"]


def test_a_wrong_unsat_becomes_unknown_and_its_query_is_saved(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Z3, "check", lambda *_: (UNSAT, 0))
    problem = Problem([Obligation(t.eq(t.mul(t.var("w", 32), t.const(77, 32)), t.const(6, 32)), "is six")], t.TRUE)
    assert decide(problem, Solver()).verdict is Verdict.PROVED
    outcome = decide(problem, Solver(Settings(cross_check=True)))
    [saved] = tmp_path.glob("*/*.smt2")
    assert outcome.verdict is Verdict.UNKNOWN and saved.name in outcome.reason


def test_the_boxes_that_ranges_rule_out_of_a_table_are_confirmed(monkeypatch):
    m, n = t.var("m", t.INT, 1, 10**6), t.var("n", t.INT, 1, 10**6)
    condition, solver = t.le(t.mul(m, n), t.integer(6)), Solver(Settings(cross_check=True))
    assert len(search._swept([m, n], condition, solver, 99)) == 14
    assert re.fullmatch(r".* confirmed (\d+) of \1 unsat answers", *solver.remarks())
    monkeypatch.setattr(sweep, "_within", lambda *_: t.FALSE)  # ranges that wrongly rule out everything
    assert search._swept([m, n], condition, Solver(), 99) == []
    assert len(search._swept([m, n], condition, solver, 99)) == 14


def test_a_missing_extra_says_how_to_install_it(monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(InputError, match="pip install bitwuzla"):
        Solver(Settings(cross_check=True))
