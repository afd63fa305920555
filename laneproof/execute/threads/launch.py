"""The one way in: a host's state launches a kernel."""

from laneproof.execute.source.state import SourceState
from laneproof.execute.threads.grid import Launch


def launch(state: SourceState, call: Launch) -> None:
    """Records what can fail in any thread among the run's obligations, and leaves the kernel's writes in `state`.

    Like any step, it raises `PathEnds` if no path goes on.
    """
    state.end("a launch is not modelled", conclusive=False)
