"""Values for variables and functions, and the value that they give any term. No solver is involved."""

from collections.abc import Callable, Iterable, Iterator

from laneproof.smt.terms.logic import TRUE, const, var
from laneproof.smt.terms.meaning import compute, signed
from laneproof.smt.terms.rewrite import dependents, rebuild
from laneproof.smt.terms.term import INT, Term
from laneproof.support.errors import Unsupported

MAX_INSTANCES = 1 << 16
_SHORT_RUN = 256  # indices that are cheaper to try one by one than to reason about

Key = str | tuple[str | int, ...]


class TooLargeToEvaluate(Unsupported):
    """A quantifier would have to be tried at more than `MAX_INSTANCES` indices."""

    def __init__(self) -> None:
        super().__init__(f"an `all` or `any` over more than {MAX_INSTANCES:,} indices could not be evaluated")


def key_of(leaf: Term, arguments: list[int]) -> Key:
    """Where a model keeps the value of a variable, or of a function at these arguments."""
    return str(leaf.data) if leaf.op == "var" else (leaf.data.name, *arguments)


def _nearest(term: Term, value: int) -> int:
    if term.lo is not None and value < term.lo:
        return term.lo
    return term.hi if term.hi is not None and value > term.hi else value


class Model:
    """`values` maps a variable's name, or a function's name and arguments, to a number.

    Whatever it leaves out is as near zero as its range allows. `witnesses` are the indices at which to try a
    quantifier first; they change no value, but show a long one to be false at once.
    """

    def __init__(self, values: dict[Key, int] | None = None, witnesses: Iterable[int] = ()) -> None:
        self.values = values or {}
        self.witnesses = tuple(witnesses)
        self._most_instances = MAX_INSTANCES
        self._known: dict[Term, int] = {}
        self._instances = 0

    @property
    def evaluated(self) -> int:
        """Roughly how many terms it has had to evaluate."""
        return len(self._known) + self._instances

    def __getitem__(self, root: Term) -> int:
        """A term's value: unsigned for a bit-vector, 0 or 1 for a Boolean. Arms not taken are not evaluated."""
        known = self._known
        stack = [root]
        unread: dict[Term, Iterator[Term]] = {}
        value = 0  # of the term that was last taken off the stack
        while stack:
            term = stack[-1]
            op, args = term.op, term.args
            if term in known:
                value = known[stack.pop()]
                continue
            if op == "const":
                value = term.data
            elif op == "ite":
                needed = args[0] if args[0] not in known else args[1] if known[args[0]] else args[2]
                if needed not in known:
                    stack.append(needed)
                    continue
                value = known[needed]
            elif op == "and" or op == "or":
                if term not in unread:
                    unread[term], value = iter(args), op == "and"
                if value == (op == "and") and (operand := next(unread[term], None)) is not None:
                    stack.append(operand)
                    continue
            elif op == "forall":
                value = int(self.counterexample(term) is None)
            elif missing := [arg for arg in args if arg not in known]:
                stack += missing
                continue
            elif op == "var" or op == "apply":
                value = self.leaf(term, [known[arg] for arg in args])
            else:
                value = compute(op, term.sort, args, term.data, [known[arg] for arg in args])
            known[stack.pop()] = value
        return value

    def signed(self, term: Term) -> int:
        return signed(self[term], term.sort)

    def satisfies(self, fact: Term, most_instances: int = MAX_INSTANCES) -> bool:
        """Whether `fact` can be seen to be true, with each quantifier tried at no more than so many indices."""
        self._most_instances = most_instances
        try:
            return bool(self[fact])
        except TooLargeToEvaluate:
            return False
        finally:
            self._most_instances = MAX_INSTANCES

    def leaf(self, term: Term, arguments: list[int]) -> int:
        """The value of a variable, or of a function at these arguments."""
        return _nearest(term, self.values.get(key_of(term, arguments), 0))

    def counterexample(self, quantifier: Term, among: Iterable[int] | None = None) -> int | None:
        """An index at which the body of a `forall` is false: any, or the first such `among` those given."""
        bound, start, stop, body = quantifier.args
        span = range(self[start], self[stop])
        changing = dependents(quantifier)
        outer = {term: self._known.pop(term) for term in changing if term in self._known}
        try:
            for index in self._worth_trying(body, changing, span) if among is None else among:
                if index in span:
                    self._known[bound] = index
                    self._instances += len(changing)
                    try:
                        if not self[body]:
                            return index
                    finally:
                        for term in changing:
                            self._known.pop(term, None)
            return None
        finally:
            self._known |= outer

    def _worth_trying(self, body: Term, changing: list[Term], span: range) -> Iterator[int]:
        """The indices of `span`, less long runs on which ranges alone show `body` to hold."""
        yield from self.witnesses
        runs, tried = [(span.start, span.stop)], 0
        while runs:
            start, stop = runs.pop()
            if stop - start <= _SHORT_RUN:
                tried += stop - start
                if tried > self._most_instances:
                    raise TooLargeToEvaluate
                yield from range(start, stop)
            elif not self._holds_throughout(body, changing, var("run", INT, start, stop - 1)):
                runs += [((start + stop) // 2, stop), (start, (start + stop) // 2)]

    def _holds_throughout(self, body: Term, changing: list[Term], run: Term) -> bool:
        if any(term.op == "forall" for term in changing):
            return False
        done = {changing[0]: run}
        for term in changing[1:]:
            args = [done[arg] if arg in done else const(self[arg], arg.sort) for arg in term.args]
            is_unset = term.op == "apply" and not self._has_entry(term.data.name, args)
            done[term] = const(_nearest(term, 0), term.sort) if is_unset else rebuild(term, args)
        return done[body] is TRUE if body in done else bool(self[body])

    def _has_entry(self, name: str, args: list[Term]) -> bool:
        """Whether a function was given a value somewhere in the ranges of `args`."""
        return any(
            all(
                (arg.lo is None or arg.lo <= int(n)) and (arg.hi is None or int(n) <= arg.hi)
                for arg, n in zip(args, key[1:], strict=True)
            )
            for key, value in self.values.items()
            if value != 0 and isinstance(key, tuple) and key[0] == name
        )


def model_from(source: Callable[[Term, list[int]], int], fact: Term) -> Model | None:
    """A model of `fact` with just the values that evaluating it asks of `source`; None if they make it false."""
    reader = Reader(source)
    return Model(reader.values) if reader[fact] else None


class Reader(Model):
    """Asks `source` for each value when it is first needed."""

    def __init__(self, source: Callable[[Term, list[int]], int]) -> None:
        super().__init__()
        self._source = source

    def leaf(self, term: Term, arguments: list[int]) -> int:
        if (key := key_of(term, arguments)) not in self.values:
            self.values[key] = _nearest(term, self._source(term, arguments))
        return self.values[key]
