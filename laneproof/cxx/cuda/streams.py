"""Which work is ordered before which. Work is run at once, in the order in which the host issues it.

That order is the real one only where a stream, an event or a synchronisation enforces it. Where two pieces of work
share an object, one writes it, and nothing orders them, a pass rests on a narrowing.
"""

from collections.abc import Hashable
from dataclasses import dataclass

from laneproof.execute.memory.values import Object
from laneproof.execute.source.state import SourceRun
from laneproof.smt import terms as t
from laneproof.smt.terms import FALSE, Term
from laneproof.support.results import Narrowing, NarrowingKind

HOST, DEFAULT_STREAM = "the host", "the default stream"
Queue = Hashable
"""A stream, an event or the host."""


@dataclass
class _Use:
    when: Term
    precedes: dict[Queue, Term]
    """When it is ordered before all that is issued to each from now on."""


class Streams:
    """Conditions are those of whole paths, so one record serves all the states of a run."""

    def __init__(self, run: SourceRun) -> None:
        self._run = run
        self._uses: dict[Object, dict[tuple[Queue, bool, Term], _Use]] = {}
        self.blocking: list[Queue] = []
        """The streams that wait for the default one, and it for them."""

    def order(self, earlier: Queue | None, later: Queue, when: Term) -> None:
        """None stands for every stream."""
        for use in (use for uses in self._uses.values() for use in uses.values()):
            before = when if earlier is None else t.and_(when, use.precedes.get(earlier, FALSE))
            use.precedes[later] = t.or_(use.precedes.get(later, FALSE), before)

    def issue(self, stream: Queue, when: Term) -> None:
        partners = self.blocking if stream == DEFAULT_STREAM else [DEFAULT_STREAM] if stream in self.blocking else []
        for earlier in (HOST, *partners):
            self.order(earlier, stream, when)

    def use(self, queue: Queue, target: Object, when: Term, *, is_write: bool) -> None:
        uses = self._uses.setdefault(target, {})
        for (other, was_write, _), earlier in uses.items():
            if other != queue and (is_write or was_write):
                unordered = t.and_(when, earlier.when, t.not_(earlier.precedes.get(queue, FALSE)))
                if unordered is not FALSE:
                    who = "the host and a stream use" if queue == HOST else "two streams use"
                    text = f"{who} {target.name} in the order of the calls, though nothing synchronises them"
                    self._run.narrow(Narrowing(NarrowingKind.ORDER, text), unordered)
        if queue != HOST:
            uses[queue, is_write, when] = _Use(when, {queue: t.TRUE})
