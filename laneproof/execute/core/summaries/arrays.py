"""What a loop leaves in its arrays.

An array's history is a function of a pass and an index. Reads of elements that no earlier pass wrote become reads of
the first contents. Each store's index is inverted, which gives a closed form: an element has the value that its writer
stored, if that pass is over. Where no inverse is found, a Skolem function names the last writer.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import combinations, islice
from typing import NamedTuple

from laneproof.execute.core.summaries.inversion import Writers, writers_of
from laneproof.execute.core.summaries.outlines import as_sort, is_closed, mentions, offset, replaced, zero_like
from laneproof.execute.core.summaries.prover import Guess, Prover
from laneproof.execute.core.summaries.relations import element_invariants
from laneproof.smt import terms as t
from laneproof.smt.solver.propagation import conjuncts, implied
from laneproof.smt.terms import BOOL, INT, Array, FunctionSymbol, Model, Term

_MAX_INVERSES = 6  # that are tried for one store
_MAX_LINKS = 40
_FEW_PASSES = 16  # a closed form that holds for no more is not worth having


class _Store(NamedTuple):
    """In the counter and the element. No two stores of a pass have conditions that hold together."""

    condition: Term
    value: Term


class _Link(NamedTuple):
    """A store, and a pass that may make it to the element."""

    writer: Term
    store: _Store


@dataclass
class Written:
    """An array that a loop writes."""

    name: str
    history: FunctionSymbol
    first: Array
    element: Term
    """A variable for any index."""
    next: Term
    """That element after a pass."""
    value: Term = t.FALSE
    """That element at the head of any pass."""
    each_pass: list[Term] = field(default_factory=list)
    """What holds of each earlier pass. In these, `KnownPasses.total` is the present one."""
    at_head: list[Term] = field(default_factory=list)
    is_exact: bool = True
    is_solved: bool = True
    """Whether `value` is a closed form, which reads no history of an array."""

    def at(self, time: Term, index: Term, counter: Term) -> Term:
        return t.substitute([self.value], {counter: time, self.element: index})[0]


@dataclass
class KnownPasses:
    """What is known of a loop's passes once its scalars are solved."""

    prover: Prover
    counter: Term
    total: Term
    step: Callable[[], Term]
    """True of the counter of any pass that is followed by another."""
    strengthen: Callable[[], bool]
    """Tries to make `step` say more."""
    fresh: Callable[[str, tuple[int, ...], int], FunctionSymbol]

    def step_at(self, time: Term) -> Term:
        ground = t.and_(*[fact for fact in conjuncts(self.step()) if not fact.quantified])
        return t.and_(t.le(zero_like(time), time), replaced(ground, self.counter, time))


def is_before(time: Term, end: Term) -> Term:
    return t.and_(t.le(zero_like(time), time), t.lt(time, end))


def for_each(name: str, start: Term, stop: Term, variable: Term, body: Term) -> Term:
    """`body` holds for each value of `variable` from `start` up to but not including `stop`."""
    bound = t.index(name)
    body = replaced(body, variable, as_sort(bound, variable.sort))
    return t.forall(bound, as_sort(start, INT), as_sort(stop, INT), body)


def reads_of(arrays: Sequence[Written], terms: Sequence[Term]) -> Iterator[tuple[Written, Term]]:
    """Each read of an array's history, the inner ones first."""
    by_history = {array.history: array for array in arrays}
    for term in t.walk(terms):
        if term.op == "apply" and term.data in by_history:
            yield by_history[term.data], term


def unwritten_reads(passes: KnownPasses, arrays: Sequence[Written], others: Sequence[Term]) -> dict[Term, Term]:
    """The reads, by the stores and by `others`, that no earlier pass can have written; each with what it finds."""
    counter, earlier = passes.counter, t.var("an earlier pass", passes.counter.sort)
    stores = {array.history: _stores(array, counter) for array in arrays}
    used_when: dict[Term, Term] = {read: t.TRUE for _, read in reads_of(arrays, others)}
    for store in (store for own in stores.values() for store in own):
        for _, read in reads_of(arrays, [store.value]):
            used_when[read] = t.or_(used_when.get(read, t.FALSE), store.condition)
        used_when |= {read: t.TRUE for _, read in reads_of(arrays, [store.condition])}
    claims = {}
    for array, read in reads_of(arrays, list(used_when)):
        if is_closed(read):
            written = t.or_(*[store.condition for store in stores[array.history]])
            [was_written] = t.substitute([written], {counter: earlier, array.element: read.args[1]})
            claims[read] = t.not_(t.and_(used_when[read], was_written))
    assumed = t.and_(passes.step(), passes.step_at(earlier), t.lt(earlier, counter))
    proved = set(passes.prover.proved(assumed, claims.values()))
    found: dict[Term, Term] = {}
    for array, read in reads_of(arrays, list(claims)):
        if claims.get(read) in proved:
            found[read] = array.first[t.substitute([read.args[1]], found)[0]]
    return found


def solve(passes: KnownPasses, array: Written, reads: dict[Term, Term]) -> None:
    """Fills in the array's value at the head of any pass. `reads` are the `unwritten_reads`."""
    counter = passes.counter
    stores = [_Store(*t.substitute(store, reads)) for store in _stores(array, counter)]
    links = _links(passes, array, stores, t.TRUE)
    if links is None and passes.strengthen():
        links = _links(passes, array, stores, t.TRUE)
    if links is not None:
        array.value = _chain(array, links, counter)
        array.is_solved = not list(reads_of([array], [array.value]))
        return
    array.is_solved = False
    array.value = _by_last_writer(passes, array, stores)
    # An index that wraps late is a typical bug. Its witness needs the array exactly, up to the first pass that wraps.
    regular = _regular_passes(passes, array, stores)
    if regular is not None and (links := _links(passes, array, stores, t.lt(counter, regular))) is not None:
        closed = _chain(array, links, counter)
        one_more = replaced(
            replaced(array.next, t.apply(array.history, counter, array.element), closed), counter, regular
        )
        later = t.ite(
            t.eq(counter, offset(regular, 1)), t.substitute([one_more], _at(reads, counter, regular))[0], array.value
        )
        array.value, array.each_pass, array.at_head = t.ite(t.le(counter, regular), closed, later), [], []
        array.is_exact = False


def bound_elements(passes: KnownPasses, array: Written, reads: dict[Term, Term]) -> None:
    """Where elements are made from earlier ones, as in a histogram: builds what holds of them all into the value."""
    counter, element, first = passes.counter, array.element, array.first[array.element]
    if first.sort == BOOL or not list(reads_of([array], [array.value])):
        return
    now = t.apply(array.history, counter, element)
    values = [_updating(array, store, counter).value for store in _stores(array, counter)]
    facts = list(dict.fromkeys(element_invariants(now, first, t.substitute(values, reads), counter)))
    others = [read.args[1] for _, read in reads_of([array], [array.next]) if is_closed(read)]
    guesses = [
        Guess(
            t.substitute([fact], {now: first, counter: zero_like(counter)})[0],
            t.and_(fact, *[replaced(fact, element, index) for index in others]),
            t.substitute([fact], {now: array.next, counter: offset(counter, 1)})[0],
        )
        for fact in facts
    ]
    kept = passes.prover.inductive(passes.step(), guesses)
    holds = t.and_(*[fact for fact, guess in zip(facts, guesses, strict=True) if guess in kept])
    array.value = t.ite(replaced(holds, now, array.value), array.value, first)  # a real run takes the first arm


def _at(reads: dict[Term, Term], counter: Term, time: Term) -> dict[Term, Term]:
    return {replaced(read, counter, time): replaced(value, counter, time) for read, value in reads.items()}


def _stores(array: Written, counter: Term) -> list[_Store]:
    """The arms of the next contents that do not leave the element as it is, in the order of the program."""
    unchanged = t.apply(array.history, counter, array.element)
    if array.next.sort == BOOL:
        if_false, if_true = (replaced(array.next, unchanged, way) for way in (t.FALSE, t.TRUE))
        changes = t.or_(if_false, t.not_(if_true))
        return [] if changes is t.FALSE else [_Store(changes, array.next)]
    may_keep = {unchanged: None}
    for term in t.walk([array.next]):
        if term.op == "ite" and (term.args[1] in may_keep or term.args[2] in may_keep):
            may_keep[term] = None
    if array.next not in may_keep:
        return [_Store(t.TRUE, array.next)]
    reached, stores = {array.next: t.TRUE}, []
    for choice in reversed(may_keep):
        if choice in reached and choice is not unchanged:
            test, then, otherwise = choice.args
            for arm, way in ((then, t.and_(reached[choice], test)), (otherwise, t.and_(reached[choice], t.not_(test)))):
                if arm in may_keep:
                    reached[arm] = t.or_(reached.get(arm, t.FALSE), way)
                elif way is not t.FALSE:
                    stores.append(_Store(way, arm))
    return stores[::-1]


def _point(store: _Store, element: Term) -> Term | None:
    """The one element that a store can write in a pass."""
    for test, truth in implied(store.condition):
        if truth and test.op == "eq" and element in test.args:
            other = test.args[test.args[0] is element]
            if not mentions(other, {element}):
                return other
    return None


def _inverses(array: Written, store: _Store, counter: Term) -> Iterator[Writers]:
    """The condition also says that no later store hides this one. Its own part is the last."""
    parts = [part for part in conjuncts(store.condition) if mentions(part, {array.element})]
    parts.reverse()
    own = sorted(parts, key=lambda part: part.op == "not")
    return iter(dict.fromkeys(writers for part in own for writers in writers_of(part, array.element, counter)))


def _links(passes: KnownPasses, array: Written, stores: Sequence[_Store], given: Term) -> list[_Link] | None:
    """All that can write the element in the passes for which `given` holds, in the order in which they would."""
    counter, prover = passes.counter, passes.prover
    grouped: dict[Writers, _Store] = {}
    for store in stores:
        store = _updating(array, store, counter)
        options = dict.fromkeys([*list(grouped)[-1:], *islice(_inverses(array, store, counter), _MAX_INVERSES)])
        every = tuple(dict.fromkeys(writer for writers in options for writer in writers))
        assumed = t.and_(passes.step(), given, store.condition)
        for writers in dict.fromkeys([*options, every]):
            if prover.proves(assumed, t.or_(*[t.eq(counter, writer) for writer in writers])):
                break
        else:
            return None
        if writers in grouped:
            other = grouped[writers]
            store = _Store(t.or_(other.condition, store.condition), t.ite(store.condition, store.value, other.value))
        grouped[writers] = store
    links = [_Link(writer, store) for writers, store in grouped.items() for writer in writers]
    if len(links) > len(grouped):  # of the passes that share an element, often just one stores it
        idle = prover.proved(t.TRUE, [t.not_(_fires(passes, link, given)) for link in links])
        links = [link for link in links if t.not_(_fires(passes, link, given)) not in idle]
    sample = Model({array.element.data: 1 << 10})
    for order in (links, sorted(links, key=lambda link: sample[link.writer])):
        if len(links) <= _MAX_LINKS and _is_in_order(passes, order, given):
            return order
    return None


def _updating(array: Written, store: _Store, counter: Term) -> _Store:
    """The store, with a read of the element that it writes spelt as one."""
    if (point := _point(store, array.element)) is None:
        return store
    same = {t.apply(array.history, counter, point): t.apply(array.history, counter, array.element)}
    return _Store(*t.substitute(store, same))


def _fires(passes: KnownPasses, link: _Link, given: Term) -> Term:
    condition = replaced(t.and_(given, link.store.condition), passes.counter, link.writer)
    return t.and_(passes.step_at(link.writer), condition)


def _is_in_order(passes: KnownPasses, links: Sequence[_Link], given: Term) -> bool:
    firing = [(_fires(passes, link, given), link.writer) for link in links]
    claims = {t.implies(t.and_(a, b), t.lt(sooner, later)): None for (a, sooner), (b, later) in combinations(firing, 2)}
    return passes.prover.proves(t.TRUE, t.and_(*claims))


def _chain(array: Written, links: Sequence[_Link], counter: Term) -> Term:
    value = array.first[array.element]
    before = t.apply(array.history, counter, array.element)
    for writer, store in links:
        condition, stored = t.substitute(store, {counter: writer, before: value})
        value = t.ite(t.and_(is_before(writer, counter), condition), stored, value)
    return value


def _regular_passes(passes: KnownPasses, array: Written, stores: Sequence[_Store]) -> Term | None:
    """For how many passes each store has an inverse, if that is many."""
    counter, prover = passes.counter, passes.prover
    regular: int | None = None
    for store in stores:
        longest = _FEW_PASSES
        for writers in islice(_inverses(array, store, counter), _MAX_INVERSES):
            missed = t.and_(passes.step(), store.condition, *[t.ne(counter, writer) for writer in writers])
            if regular is not None and prover.proves(missed, t.le(t.const(regular, counter.sort), counter)):
                longest = regular
                break
            if prover.proves(missed, t.lt(t.const(longest, counter.sort), counter)):
                longest = prover.least(missed, counter) or longest
        if longest == _FEW_PASSES:
            return None
        regular = longest
    return None if regular is None or regular == counter.hi else t.const(regular, counter.sort)


def _by_last_writer(passes: KnownPasses, array: Written, stores: Sequence[_Store]) -> Term:
    counter, total, element = passes.counter, passes.total, array.element
    written, stored = t.or_(*[store.condition for store in stores]), stores[0].value
    for store in stores[1:]:
        stored = t.ite(store.condition, store.value, stored)
    cursor = _append_cursor(passes, array, stores)
    times = (counter,) if cursor is None else ()  # what is appended has one writer for good
    domain = tuple(term.sort for term in (*times, element))
    last = t.apply(passes.fresh(f"last write of {array.name}", domain, counter.sort), *times, element)
    was_written = t.and_(is_before(last, counter), replaced(written, counter, last))
    for store in stores:
        if (point := _point(store, element)) is None:
            array.is_exact = False
            continue
        found, latest = t.substitute([was_written, last], {counter: total, element: point})
        in_time = t.le(counter, latest) if cursor is None else t.eq(counter, latest)
        array.each_pass.append(t.implies(replaced(store.condition, element, point), t.and_(found, in_time)))
    if cursor is not None:
        start, stop = replaced(cursor, counter, zero_like(counter)), replaced(cursor, counter, total)
        covered = replaced(was_written, counter, total)
        array.at_head.append(for_each(f"each {element.data}", start, stop, element, covered))
        was_written = t.and_(t.le(start, element), t.lt(element, cursor))
    return t.ite(was_written, replaced(stored, counter, last), array.first[element])


def _append_cursor(passes: KnownPasses, array: Written, stores: Sequence[_Store]) -> Term | None:
    """An index that never goes back, and in each pass moves over just the elements that are written."""
    counter, element = passes.counter, array.element
    cursor = _point(stores[0], element)
    if cursor is None or not mentions(cursor, {counter}):
        return None
    moved = replaced(cursor, counter, offset(counter, 1))
    passed, written = t.and_(t.le(cursor, element), t.lt(element, moved)), t.or_(*[x.condition for x in stores])
    return cursor if passes.prover.proves(passes.step(), t.and_(t.le(cursor, moved), t.eq(written, passed))) else None
