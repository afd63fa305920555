"""Loop summaries: the state after any number of passes, found from one symbolic pass. It knows terms alone.

A front end does this at a loop's head:

1. Replace whatever a pass changes by fresh variables and function symbols, run the body once, and discard the
   obligations and exits of that run. Describe it as a `LoopPass`.
2. Call `Summariser.summarise`. On `NoSummary`, unroll.
3. Assume the summary's `facts`, take its `state`, and run the body once more for its obligations and exits. Drop the
   paths that go round again, as an assumption does.

A summary admits every real run and shows that the loop ends, so a pass after it is a proof. A failure after one that
is not `exact` may be spurious, and counts only if it replays.
"""

from laneproof.execute.core.summaries.engine import Summariser
from laneproof.execute.core.summaries.loop import (
    CarriedArray,
    CarriedScalar,
    LoopPass,
    LoopState,
    LoopSummary,
    NoSummary,
)
from laneproof.execute.core.summaries.printing import describe
from laneproof.execute.core.summaries.scatter import GuardedStore, RangedVariable, Scattered, find_writer, scatter

__all__ = [
    "CarriedArray",
    "CarriedScalar",
    "GuardedStore",
    "LoopPass",
    "LoopState",
    "LoopSummary",
    "NoSummary",
    "RangedVariable",
    "Scattered",
    "Summariser",
    "describe",
    "find_writer",
    "scatter",
]
