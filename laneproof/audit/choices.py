"""The values that IR leaves open: undef, which each use may see differently, and what `freeze` settles on."""

from collections.abc import Iterable, Sequence

from laneproof import terms as t
from laneproof.audit.world import World
from laneproof.errors import Unsupported
from laneproof.ir.lanes import Lane
from laneproof.terms import Term

MOST_CHOICES = 20_000


class Choices:
    def __init__(self, world: World) -> None:
        self.hints: dict[Term, Term] = {}
        """Each choice, a variable, with a value that a compiler is likely to give it."""
        self.undefs: set[Term] = set()
        self._world = world
        self._settled: set[Term] = set()

    def undef(self, width: int) -> Term:
        choice = self._new("undef", t.const(0, width))
        self.undefs.add(choice)
        return choice

    def again(self, lanes: Sequence[Lane]) -> Sequence[Lane]:
        """The value as another use sees it."""
        return _replace(lanes, {old: self.undef(old.sort) for old in self.undefs_in(lanes)})

    def freeze(self, lanes: Sequence[Lane]) -> list[Lane]:
        lanes = _replace(lanes, {old: self._new("frozen", t.const(0, old.sort)) for old in self.undefs_in(lanes)})
        return [
            lane if lane.poison is t.FALSE else Lane(t.ite(lane.poison, self._new("frozen", lane.value), lane.value))
            for lane in lanes
        ]

    def ill_defined(self, lanes: Sequence[Lane]) -> Term:
        """Whether a value holds poison, or can look different to two uses."""
        pairs = zip(lanes, self.again(lanes), strict=True)
        return t.or_(*[t.or_(lane.poison, t.ne(lane.value, other.value)) for lane, other in pairs])

    def undefs_in(self, lanes: Iterable[Lane]) -> list[Term]:
        if not self.undefs:
            return []
        open_: dict[Term, None] = {}
        for term in t.walk([part for lane in lanes for part in lane], skip=self._settled):
            if term in self.undefs or any(arg in open_ for arg in term.args):
                open_[term] = None
            else:
                self._settled.add(term)
        return [term for term in open_ if term in self.undefs]

    def _new(self, name: str, hint: Term) -> Term:
        if len(self.hints) >= MOST_CHOICES:
            raise Unsupported(f"undef lanes are used more than {MOST_CHOICES} times")
        choice = self._world.fresh(name, hint.sort)
        self.hints[choice] = hint
        return choice


def _replace(lanes: Sequence[Lane], replacements: dict[Term, Term]) -> Sequence[Lane]:
    if not replacements:
        return lanes
    terms = t.substitute([part for lane in lanes for part in lane], replacements)
    return list(map(Lane, terms[::2], terms[1::2]))
