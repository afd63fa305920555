"""The values that IR leaves open: undef, which each use may see differently, and what `freeze` settles on."""

from collections.abc import Iterable, Sequence

from laneproof.execute.memory.addresses import BITS
from laneproof.execute.memory.environment import GENERIC, Environment, ValueSet
from laneproof.ir.encoding import Byte
from laneproof.ir.lanes import Lane, choose
from laneproof.smt import terms as t
from laneproof.smt.terms import Term
from laneproof.support.errors import Unsupported

MAX_CHOICES = 20_000
_MAX_USES_IN_VALUE = 48  # of undef inputs, if most are repeats


class Choices:
    def __init__(self, env: Environment) -> None:
        self.hints: dict[Term, Term] = {}
        """Each choice, a variable, with a value that a compiler is likely to give it."""
        self.undefs: set[Term] = set()
        self.of_floats: set[Term] = set()
        """These may follow an instruction's operands, as a NaN's payload does, so they are not frozen."""
        self.env = env
        self._settled: set[Term] = set()

    def undef(self, width: int) -> Term:
        choice = self.free("undef", t.const(0, width))
        self.undefs.add(choice)
        return choice

    def again(self, lanes: Sequence[Lane]) -> Sequence[Lane]:
        """The value as another use sees it."""
        return _replace(lanes, {old: self._like(old, frozen=False) for old in self.undefs_in(lanes)})

    def copied(self, stored: Sequence[Byte]) -> Sequence[Byte]:
        """Bytes as `memcpy` leaves them: each copy of an undef input is a use of its own."""
        if not self.env.uses:
            return stored
        lanes = self.again([Lane(byte.value, byte.poison, byte.provenance) for byte in stored])
        return [byte._replace(**lane._asdict()) for byte, lane in zip(stored, lanes, strict=True)]

    def representative(self, lanes: Sequence[Lane]) -> Sequence[Lane]:
        """With one fixed value for each undef input. If all uses see the same value, it is this."""
        uses = self.env.uses
        return (
            _replace(lanes, {use: uses[use].member for use in self.undefs_in(lanes) if use in uses}) if uses else lanes
        )

    def summarised(self, lanes: Sequence[Lane]) -> Sequence[Lane]:
        """Code such as a hash doubles the uses in a value at each step. A new set then stands for that value."""
        return [self._summary(lane) for lane in lanes] if self.env.uses else lanes

    def _summary(self, lane: Lane) -> Lane:
        """The two sides get the same set only if they compute it alike, use for use."""
        found, uses = self.undefs_in([Lane(lane.value)]), self.env.uses
        if len(found) <= max(_MAX_USES_IN_VALUE, 4 * len({uses.get(use) for use in found})):
            return lane
        if not all(use in uses for use in found) or self.undefs_in([Lane(lane.provenance, lane.poison)]):
            return lane
        # Operands are visited in an order that does not depend on the names of the uses.
        inner = list(t.walk([lane.value], skip=self._settled))
        members = dict(zip(inner, t.substitute(inner, {use: uses[use].member for use in found}), strict=True))
        visited, waiting = dict[Term, None](), [lane.value]
        while waiting:
            if (term := waiting.pop()) not in visited:
                visited[term] = None
                waiting += sorted((arg for arg in term.args if arg in members), key=lambda arg: members[arg].rank)
        found = [term for term in visited if not term.args]
        [shape] = t.substitute([lane.value], {use: t.var(f"summarised {n}", use.sort) for n, use in enumerate(found)})
        summary = ValueSet(members[lane.value], is_summary=True)
        unseen = self.env.perhaps_undef(summary, (shape, *[uses[use] for use in found]))
        return lane._replace(value=self._like(unseen, frozen=False))

    def freeze(self, lanes: Sequence[Lane]) -> list[Lane]:
        lanes = _replace(lanes, {old: self._like(old, frozen=True) for old in self.undefs_in(lanes)})
        return [
            lane
            if lane.poison is t.FALSE
            else choose(lane.poison, Lane(self.free("frozen", lane.value)), lane._replace(poison=t.FALSE))
            for lane in lanes
        ]

    def ill_defined(self, lanes: Sequence[Lane]) -> Term:
        """Whether a value holds poison, or can look different to two uses."""
        pairs = zip(lanes, self.again(self.representative(lanes)), strict=True)
        return t.or_(*[t.or_(lane.poison, self._differ(lane.value, other.value)) for lane, other in pairs])

    def _differ(self, a: Term, b: Term) -> Term:
        env = self.env
        if a is not b and a.sort <= BITS and env.is_private(a):
            return t.not_(env.address(a, GENERIC).minus(env.address(b, GENERIC)).is_zero())  # which cancels the base
        return t.ne(a, b)

    def likely(self) -> dict[Term, Term]:
        """The hints, with no choice left in them."""
        guess: dict[Term, Term] = {}
        done: dict[Term, Term] = {}
        for choice, hint in self.hints.items():
            for term in t.walk([hint], skip=done):
                done[term] = t.rebuild(term, [done[arg] for arg in term.args])
            guess[choice] = done[choice] = done[hint]
        return guess

    def has_frozen(self, lanes: Iterable[Lane]) -> bool:
        terms = t.walk(lane.value for lane in lanes)
        return any(term in self.hints and term not in self.undefs and term not in self.of_floats for term in terms)

    def undefs_in(self, lanes: Iterable[Lane]) -> list[Term]:
        if not self.undefs and not self.env.unseen:
            return []
        open_: dict[Term, None] = {}
        for term in t.walk([part for lane in lanes for part in lane], skip=self._settled):
            if (
                term in self.undefs
                or (term in self.env.uses and term not in self.hints)
                or any(arg in open_ for arg in term.args)
            ):
                open_[term] = None
            else:
                self._settled.add(term)
        return [term for term in open_ if not term.args]

    def _like(self, old: Term, *, frozen: bool) -> Term:
        """A new choice among the values that the undef `old` can have."""
        if (values := self.env.uses.get(old)) is None:
            return self.free("frozen", t.const(0, old.sort)) if frozen else self.undef(old.sort)
        use = self.env.new_use(values)
        self.hints[use] = values.member
        if not frozen:
            self.undefs.add(use)
        return use

    def free(self, name: str, hint: Term) -> Term:
        """A new choice, which all uses see alike unless it is put among `undefs`."""
        if len(self.hints) >= MAX_CHOICES:
            raise Unsupported(f"undef lanes are used more than {MAX_CHOICES} times")
        choice = self.env.fresh(name, hint.sort)
        self.hints[choice] = hint
        return choice


def _replace(lanes: Sequence[Lane], replacements: dict[Term, Term]) -> Sequence[Lane]:
    if not replacements:
        return lanes
    terms = t.substitute([part for lane in lanes for part in lane], replacements)
    return list(map(Lane, terms[::3], terms[1::3], terms[2::3]))
