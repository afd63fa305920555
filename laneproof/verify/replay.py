"""The one replay policy: a refutation stands unless a run without the solver contradicts it."""

from collections.abc import Callable

from laneproof.support.errors import Unsupported
from laneproof.support.results import Result, Verdict

Replay = Callable[[], bool]
"""Runs a counterexample's input with no solver: does it fail? Raises `Unsupported` if the run cannot tell."""


def confirm(result: Result, *replays: Replay) -> Result:
    """Judges a refuted result by the first of `replays` that can tell. Give the most independent one first."""
    example = result.counterexample
    assert example is not None
    refusals = []
    for replay in replays:
        try:
            fails = replay()
        except Unsupported as refusal:
            refusals.append(str(refusal))
            continue
        if fails:
            example.replayed, example.not_replayed_because = True, ""
        else:
            place = f" at {example.location}" if example.location else ""
            result.verdict, result.counterexample = Verdict.UNKNOWN, None
            result.reason = (
                f"the solver finds a failure{place} ({example.message}) on {example.shown or example.inputs}, "
                "but a replay does not fail on that input"
            )
        return result
    example.replayed, example.not_replayed_because = False, next(iter(refusals), "")
    return result
