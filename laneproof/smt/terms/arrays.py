"""Arrays as lambda terms: an array is its element at an arbitrary index, and a read is a substitution.

An unknown array is an uninterpreted function, a store is an `ite`, and a copy is an `ite` over a range. So the solver
needs no theory of arrays, and no quantifier.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from itertools import count

from laneproof.smt.terms.arithmetic import add, sub
from laneproof.smt.terms.logic import TRUE, and_, apply, const, eq, ite, le, lt, var
from laneproof.smt.terms.rewrite import rebuild, substitute
from laneproof.smt.terms.term import ARRAY_INDEX, INT, FunctionSymbol, Term, walk

_SERIAL = count()


@dataclass(frozen=True, slots=True)
class Array:
    """A total function from the sort `domain`. It has no length. Arrays with the same body are equal.

    All arrays over a sort share one index variable, which must stay inside bodies: never hand `body` to a solver.
    """

    domain: int
    body: Term

    @classmethod
    def of(cls, domain: int, element: Callable[[Term], Term]) -> Array:
        """The array whose element at `i` is `element(i)`, which may itself build and read arrays."""
        position = var(f"position {next(_SERIAL)}", domain)
        return cls.over(position, element(position))

    @classmethod
    def over(cls, variable: Term, element: Term) -> Array:
        """`element` as a function of `variable`, whose range must not have been used to fold it."""
        return cls(variable.sort, substitute([element], {variable: var(ARRAY_INDEX, variable.sort)})[0])

    @classmethod
    def filled(cls, domain: int, value: Term) -> Array:
        return cls(domain, value)

    @classmethod
    def unknown(cls, function: FunctionSymbol) -> Array:
        (domain,) = function.domain
        return cls(domain, apply(function, var(ARRAY_INDEX, domain)))

    @property
    def sort(self) -> int:
        """That of an element."""
        return self.body.sort

    @property
    def index(self) -> Term:
        return var(ARRAY_INDEX, self.domain)

    @property
    def is_uniform(self) -> bool:
        """Whether `body` is every element."""
        return not self.body.has_index

    def __getitem__(self, position: Term) -> Term:
        """Only what depends on the index is visited, and of that only the arms that `position` may take."""
        done, stack = {self.index: position}, [self.body]
        while stack:
            term = stack[-1]
            if term in done or not term.has_index:
                stack.pop()
                continue
            needed = term.args
            if term.op == "ite":
                condition = done.get(needed[0], needed[0])
                if needed[0].has_index and needed[0] not in done:
                    needed = needed[:1]
                elif condition.is_const:
                    needed = (needed[1 if condition.data else 2],)
            if missing := [arg for arg in needed if arg.has_index and arg not in done]:
                stack += missing
            elif len(needed) < len(term.args):
                done[term] = done.get(needed[0], needed[0])
            else:
                done[term] = rebuild(term, [done.get(arg, arg) for arg in needed])
        return done.get(self.body, self.body)

    def store(self, position: Term, value: Term, when: Term = TRUE) -> Array:
        return Array(self.domain, ite(and_(when, eq(self.index, position)), value, self.body))

    def store_all(self, values: Mapping[int, Term]) -> Array:
        """With values at constant positions, in a search tree: a read visits only those that it may be at."""

        def tree(positions: list[int]) -> Term:
            if len(positions) == 1:
                return ite(eq(self.index, const(positions[0], self.domain)), values[positions[0]], self.body)
            low, high = positions[: len(positions) // 2], positions[len(positions) // 2 :]
            return ite(lt(self.index, const(high[0], self.domain)), tree(low), tree(high))

        changed = sorted(position for position, value in values.items() if value is not self.body)
        return Array(self.domain, tree(changed)) if changed else self

    def store_range(self, start: Term, length: Term, values: Array, when: Term = TRUE) -> Array:
        """With `values[0]` at `start`, and so on for `length` elements."""
        distance = sub(self.index, start)
        inside = and_(le(start, self.index), lt(distance, length)) if self.domain == INT else lt(distance, length)
        return Array(self.domain, ite(and_(when, inside), values[distance], self.body))

    def shifted(self, start: Term) -> Array:
        """The elements from `start` on."""
        return Array(self.domain, self[add(self.index, start)])

    def map(self, change: Callable[[Term], Term]) -> Array:
        """`change` applied to each element. It must build no array."""
        return Array(self.domain, change(self.body))

    def merged(self, condition: Term, other: Array) -> Array:
        """This array where the condition holds, else the other."""
        return Array(self.domain, ite(condition, self.body, other.body))

    def substituted(self, replacements: Mapping[Term, Term]) -> Array:
        return Array(self.domain, substitute([self.body], replacements)[0])

    def with_arrays(self, arrays: Mapping[FunctionSymbol, Array]) -> Array:
        return Array(self.domain, substitute_arrays([self.body], arrays)[0])


def substitute_arrays(terms: Iterable[Term], arrays: Mapping[FunctionSymbol, Array]) -> list[Term]:
    """The terms, with each application of one of these functions replaced by a read of its array."""
    terms, done = list(terms), dict[Term, Term]()
    for term in walk(terms):
        args = [done[arg] for arg in term.args]
        done[term] = arrays[term.data][args[0]] if term.op == "apply" and term.data in arrays else rebuild(term, args)
    return [done[term] for term in terms]
