"""The order of the attempts at a result: short sequences, then any length, then each size by cases."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from laneproof.execute.core.loops import LoopSummaries, settle
from laneproof.execute.source.sizes import Lengths, NeedsAnyLength, Sizes
from laneproof.smt.solver import Solver
from laneproof.support.results import Result, Verdict

Attempt = Callable[[Sizes, LoopSummaries | None], Result]
"""It must replay its counterexample, if the runs had symbolic sizes or summaries."""


def at_every_size(attempt: Attempt, solver: Solver) -> Result:
    """Code with no sequence among its inputs mostly needs only the first attempt."""
    sizes, result = Sizes(Lengths.SHORT), None
    with suppress(NeedsAnyLength):
        result = settle(partial(_search, attempt, sizes), solver)
    if result is None:
        result = _at_any_length(attempt, sizes := Sizes(Lengths.ANY), solver)
    if result.verdict is not Verdict.UNKNOWN or not sizes.were_symbolic or sizes.has_launched:
        return result
    by_cases = settle(partial(attempt, Sizes(Lengths.BY_CASES)), solver)
    if by_cases.verdict is Verdict.BOUNDED:
        by_cases.notes = [*by_cases.notes, f"not decided for every length: {result.reason}"]
    return by_cases if by_cases.verdict.passed or by_cases.counterexample else result


def _at_any_length(attempt: Attempt, sizes: Sizes, solver: Solver) -> Result:
    """Unrolling every loop is left to the attempt by cases, if one follows."""
    results: list[Result] = []

    def once(summaries: LoopSummaries | None) -> Result:
        is_left = summaries is None and sizes.were_symbolic and not sizes.has_launched
        if is_left and results[0].verdict is Verdict.UNKNOWN:
            return results[0]
        results.append(attempt(sizes, summaries))
        return results[-1]

    return settle(once, solver)


def _search(attempt: Attempt, sizes: Sizes, summaries: LoopSummaries | None) -> Result:
    result = attempt(sizes, summaries)
    if sizes.is_search and not result.counterexample:
        raise NeedsAnyLength
    return result
