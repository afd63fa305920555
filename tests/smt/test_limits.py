"""z3 when it is stopped, or runs out of memory."""

import contextlib
import gc
import resource
import sys
import weakref
from functools import partial
from pathlib import Path

import pytest

from laneproof.smt import terms as t
from laneproof.smt.solver import Solver
from laneproof.smt.solver.z3_backend import Z3
from laneproof.support.results import Result, Verdict
from laneproof.support.settings import Settings
from laneproof.verify.workers import Job, run_jobs


def factorisation(width):
    a, b = t.var("a", width, 2), t.var("b", width, 2)
    return t.eq(t.mul(t.resize(a, 2 * width), t.resize(b, 2 * width)), t.const(2**127 - 1, 2 * width))


def test_z3_answers_again_after_an_interrupt():
    z3, x = Z3(), t.var("x", 8)
    answer, _ = z3.check(factorisation(96), "qfbv", 2**31, 0.01)
    assert not answer.sat and not answer.unsat
    z3.keep([t.lt(t.const(7, 8), x)])
    assert z3.check(t.lt(x, t.const(9, 8)), None, 100_000, None)[0].model[x] == 8


def test_a_context_goes_with_its_solver():
    x, y = t.var("x", 32), t.var("y", 32)
    gc.disable()
    try:
        solver = Solver()
        assert solver.check([t.lt(x, t.mul(t.div(x, y), y))]).unsat
        context = weakref.ref(solver._meter._z3)
        del solver
        assert context() is None
    finally:
        gc.enable()


def test_running_out_of_memory_is_unknown():
    if sys.platform != "linux":
        pytest.skip("needs Linux's limit on address space")

    def starved(_):
        z3 = Z3()
        size = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (size + 2**26, size + 2**26))
        answer, _ = z3.check(factorisation(4096), "qfbv", 2**31, None)
        return Result("starved", Verdict.PROVED if answer.unsat else Verdict.UNKNOWN, reason="memory")

    [result] = run_jobs([Job("starved", starved)], Settings())
    assert result.verdict is Verdict.UNKNOWN and ("memory" in result.reason or "died" in result.reason)


def test_an_interrupted_query_leaves_no_limit_behind():
    """z3 keeps the limit for the whole process, where it would cancel a later `push` that has facts to take in."""
    z3 = Z3()
    z3._watched = partial(interrupted, z3._watched)
    z3.check(factorisation(96), "qfbv", 1, None)
    z3, x = Z3(), t.var("x", 64)
    z3.keep([t.lt(t.const(7, 64), t.mul(x, x))])
    assert z3.check(t.lt(x, t.const(4, 64)), None, 10_000_000, None)[0].model[x] == 3


@contextlib.contextmanager
def interrupted(watched, *limits):
    with watched(*limits) as stopped:
        yield stopped
        stopped.set()
