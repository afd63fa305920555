"""Guesses which value of an undef input each use in the source should see: that of the like use in the target.

An undef input is a set of values. The target's uses pick from it freely, so the hardest set for the source holds just
what they pick. A bad guess costs a proof, and cannot give a wrong one.
"""

from collections import defaultdict, deque
from collections.abc import Hashable, Iterable, Sequence
from random import Random

from laneproof.execute.memory.addresses import BITS
from laneproof.execute.memory.environment import ValueSet
from laneproof.execute.refine.choices import Choices
from laneproof.smt import terms as t
from laneproof.smt.terms import Model, Term

_Scope = tuple[Term, ...]
_TRIALS = 12


def seen_as(values: ValueSet, others: Iterable[tuple[Term, ValueSet]]) -> Term:
    """A member of `values`: the first of these uses of the target's that is of the same input.

    This alone is trusted: the source may see nothing else.
    """
    result = values.member
    for use, its in reversed(list(others)):
        if its is values:
            result = use
        elif values.place and its.place and values.place[0] == its.place[0]:
            result = t.ite(values.place[1].minus(its.place[1]).is_zero(), use, result)
    return result


class UseMatcher:
    """Pairs subterms that have one skeleton: the term with a name for the input in place of each of its uses."""

    def __init__(self, ours: Choices, theirs: Choices) -> None:
        self._ours, self._theirs, self._uses = ours, theirs, ours.env.uses
        self._skeletons: dict[Term, Term] = {}
        self._open: set[Term] = set()
        """The terms with a use or a frozen value in them."""
        self._indexes: dict[_Scope, dict[Term, list[Term]]] = {}
        self._addresses = _sample_addresses(ours.env.uses.values())
        self._names: dict[Hashable, Term] = {}

    def match(self, ours: Sequence[Term], theirs: Sequence[Term]) -> dict[Term, Term]:
        """Values for the choices in `ours`, from among the variables of `theirs`."""
        self._learn([*ours, *theirs])
        whole = tuple(theirs)
        waiting = deque((term, whole) for term in ours)
        leaves: dict[Term, _Scope] = {}
        seen: set[Term] = set()
        taken: set[Term] = set()
        guess: dict[Term, Term] = {}
        while waiting:
            term, scope = waiting.popleft()
            if term in seen or term not in self._open:
                continue
            seen.add(term)
            if not term.args:
                leaves[term] = scope
            elif (other := self._partner(term, scope, taken)) is None:
                waiting += [(arg, scope) for arg in term.args]
            else:
                waiting.extendleft(reversed(self._paired_operands(term, other)))
        for leaf in sorted(leaves, key=lambda leaf: leaves[leaf] is whole):  # the rest take what is left
            if leaf not in self._ours.hints:
                continue
            partners = (self._partner(leaf, scope, taken) for scope in (leaves[leaf], whole))
            other = next((each for each in partners if each is not None), None)
            if leaf in self._uses:
                uses = self._perhaps_alike(leaf, whole) if other is None else [other]
                guess |= {leaf: seen_as(self._uses[leaf], [(use, self._uses[use]) for use in uses])} if uses else {}
            elif other is not None:
                guess[leaf] = other
        return guess

    def _perhaps_alike(self, leaf: Term, scope: _Scope) -> list[Term]:
        """The uses of bytes that are the leaf's on some inputs, as where a load of a select is split."""
        own = self._addresses.get(self._uses[leaf])
        if own is None or leaf not in self._ours.undefs:
            return []
        uses = [term for alike in self._index(scope).values() for term in alike if term in self._uses]
        return [use for use in uses if not own.isdisjoint(self._addresses.get(self._uses[use], ()))]

    def _learn(self, terms: Sequence[Term]) -> None:
        skeletons = self._skeletons
        for term in t.walk(terms, skip=skeletons):
            if term in self._uses:
                key = self._addresses.get(self._uses[term], self._uses[term])
                skeletons[term] = self._names.setdefault(key, t.var(f"input {len(self._names)}", term.sort))
            elif any(term in side.hints and term not in side.undefs for side in (self._ours, self._theirs)):
                skeletons[term] = t.var("frozen", term.sort)
            elif self._open.isdisjoint(term.args):
                skeletons[term] = term
                continue
            else:
                skeletons[term] = t.rebuild(term, [skeletons[arg] for arg in term.args])
            self._open.add(term)

    def _partner(self, term: Term, scope: _Scope, taken: set[Term]) -> Term | None:
        skeleton = self._skeletons[term]
        is_paired = len(scope) == 1 and self._skeletons[scope[0]] is skeleton and scope[0].op == term.op
        alike = [each for each in (scope if is_paired else self._index(scope).get(skeleton, ())) if each.op == term.op]
        if not term.args and term not in self._ours.undefs:  # what is frozen cannot follow what is not
            alike = [each for each in alike if each in self._theirs.hints and each not in self._theirs.undefs]
        other = next((each for each in alike if each not in taken), alike[0] if alike else None)
        if other is not None:
            taken.add(other)
        return other

    def _index(self, scope: _Scope) -> dict[Term, list[Term]]:
        if scope not in self._indexes:
            index = self._indexes[scope] = defaultdict(list)
            for term in t.walk(scope):
                if term in self._open:
                    index[self._skeletons[term]].append(term)
        return self._indexes[scope]

    def _paired_operands(self, term: Term, other: Term) -> list[tuple[Term, _Scope]]:
        """Commutative operators need not keep their operands in one order."""
        left, pairs = list(other.args), list[tuple[Term, _Scope]]()
        for arg in term.args:
            partner = next((each for each in left if self._skeletons[each] is self._skeletons[arg]), other)
            if partner is not other:
                left.remove(partner)
            pairs.append((arg, (partner,)))
        return pairs


def _sample_addresses(sets: Iterable[ValueSet]) -> dict[ValueSet, frozenset[tuple[int, int, int]]]:
    """Where each byte lies on some inputs, since the sides may compute one address in two ways."""
    places = {values: (values.place[0], values.place[1].term) for values in set(sets) if values.place}
    names = sorted((term.data, term.sort) for term in t.walk(at for _, at in places.values()) if term.op == "var")
    random = Random(0)

    def value(bits: int) -> int:
        """An index is small, so that it does not overflow. No input is poison."""
        if bits == BITS:
            return random.getrandbits(40)
        return random.choice((0, 1, random.randrange(64))) % (1 << bits)

    trials = [Model({name: value(bits) for name, bits in names}) for _ in range(_TRIALS)]
    return {
        values: frozenset((epoch, n, trial[at]) for n, trial in enumerate(trials))
        for values, (epoch, at) in places.items()
    }
