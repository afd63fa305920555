"""A claim's result."""

import inspect
from dataclasses import replace
from typing import Any

from laneproof.lang.claims import Claim
from laneproof.python.calls import invoke
from laneproof.python.cases import parameters_of
from laneproof.python.discovery import location_of
from laneproof.python.machine import Invoke
from laneproof.python.replay import confirm_in_python
from laneproof.python.search import Search, example_of
from laneproof.smt.solver import Solver
from laneproof.support.results import NarrowingKind, Result, Verdict
from laneproof.verify.verdict import Outcome


def prove(claim: Claim[Any], solver: Solver, *, invoke: Invoke = invoke) -> Result:
    search = Search(claim, solver, invoke=invoke)
    outcome = search.run()
    bounds = [narrowing.text for narrowing in search.narrowings if narrowing.kind is NarrowingKind.SIZE]
    domain = "; ".join(parameter.describe() for parameter in parameters_of(claim.function)) or "one run, with no inputs"
    summary = inspect.cleandoc(vars(claim).get("__doc__") or "")
    result = Result(
        claim.name,
        outcome.verdict,
        Verdict(claim.expect or ("bounded" if bounds else "proved")),
        domain + (f"; checked only where {' and '.join(bounds)}" if bounds else ""),
        assumptions=list(search.assumptions),
        notes=[" ".join(summary.split("\n\n")[0].split())] if summary else [],
        location=location_of(claim),
    )
    if not (found := search.best):
        return outcome.record(result)
    Outcome(Verdict.REFUTED).record(result)
    result.counterexample = replace(example_of(found.case, found.obligation, found.model), minimal=search.minimal)
    return confirm_in_python(result, claim, isolated=search.changes_state)
