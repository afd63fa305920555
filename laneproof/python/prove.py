"""A claim's result."""

import inspect
from typing import Any

from laneproof.errors import Unsupported
from laneproof.files import shown_path
from laneproof.lang.claims import Claim
from laneproof.python.calls import invoke
from laneproof.python.cases import parameters_of
from laneproof.python.inputs import inputs_of
from laneproof.python.machine import Invoke
from laneproof.python.replay import replay
from laneproof.python.search import Found, Search
from laneproof.results import Counterexample, Location, Result, Verdict
from laneproof.solver import Solver


def prove(claim: Claim[Any], solver: Solver, *, invoke: Invoke = invoke) -> Result:
    search = Search(claim, solver, invoke=invoke)
    outcome = search.run()
    bounds = [text for text, is_bound in search.assumptions.items() if is_bound]
    domain = "; ".join(parameter.describe() for parameter in parameters_of(claim.function)) or "one run, with no inputs"
    code = inspect.unwrap(claim.function).__code__
    summary = inspect.cleandoc(vars(claim).get("__doc__") or "")
    result = Result(
        claim.name,
        outcome.verdict,
        Verdict(claim.expect or ("bounded" if bounds else "proved")),
        domain + (f"; checked only where {' and '.join(bounds)}" if bounds else ""),
        reason=outcome.reason,
        assumptions=[text for text in search.assumptions if text not in bounds],
        notes=[" ".join(summary.split("\n\n")[0].split())] if summary else [],
        location=Location(shown_path(code.co_filename), code.co_firstlineno),
    )
    if search.best:
        _confirm(result, claim, search.best, search.minimal)
    return result


def _confirm(result: Result, claim: Claim[Any], found: Found, minimal: bool) -> None:
    inputs = inputs_of(found.case, found.model)
    example: Counterexample | None
    try:
        example = replay(claim, inputs)
    except Unsupported as refusal:
        example = Counterexample(inputs, found.obligation.message, found.obligation.location, False, str(refusal))
    if example is None:
        result.verdict = Verdict.UNKNOWN
        result.reason = (
            f"the solver says that {found.obligation.message} at {found.obligation.location} on {inputs}, "
            "but Python does not fail on that input"
        )
    else:
        example.minimal = minimal
        result.verdict, result.reason, result.counterexample = Verdict.REFUTED, "", example
