"""Decides facts with `forall` by asking only questions without it.

Each quantifier becomes a Boolean variable. If that is false, the body fails at a fresh index, the witness. If it is
true, the body holds at the indices chosen so far. Both follow from the quantifier's meaning, so "unsat" carries over
whatever indices are chosen. "Sat" does not: a model counts only once the original facts evaluate to true in it.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from laneproof.smt import terms as t
from laneproof.smt.solver.answer import Answer, Status
from laneproof.smt.solver.propagation import implied
from laneproof.smt.terms import FunctionSymbol, Model, Term
from laneproof.smt.terms.model import Reader, TooLargeToEvaluate
from laneproof.smt.terms.rewrite import dependents, instances

_ROUNDS = 16
_SYMBOLIC_ROUNDS = 3  # before any index is taken by number
_MATCHING_ROUNDS = 2
_SPANS = (2, 8, 64, 256, 1024, 4096, 1 << 14, 1 << 16)
_MAX_UNROLLED = 4096
_MAX_FILLS = 3
_MAX_INSTANCES = 20_000
_MAX_PER_ROUND = 24
_MAX_AT_FIRST = 4
_MAX_TRIED_AT_FIRST = 256  # indices, since an instance often refutes a long candidate sooner than evaluation does


def solve_quantified(goal: Term, solve: Callable[[Term], Answer]) -> Answer:
    """The answer for `goal`, given a way to `solve` facts that have no quantifier."""
    ground = _Ground(goal)
    spans = list(_SPANS)
    candidate = None
    # A round may instantiate just one quantifier, and one that is nested appears only then.
    count = sum(term.op == "forall" for term in t.walk([goal]))
    symbolic_rounds = max(_SYMBOLIC_ROUNDS, min(count + 1, 2 * _SYMBOLIC_ROUNDS))
    for attempt in range(_ROUNDS):
        answer = solve(ground.goal())
        if not (answer.sat and answer.model):
            return answer if answer.unsat else Answer(Status.UNKNOWN, candidate, answer.reason)
        candidate = ground.with_witnesses(answer.model)
        if candidate.satisfies(goal, _MAX_TRIED_AT_FIRST):
            return Answer(Status.SAT, candidate)
        if ground.refine(candidate) and attempt < symbolic_rounds:
            continue
        if candidate.satisfies(goal):
            return Answer(Status.SAT, candidate)
        while spans and not (short := solve(t.and_(ground.goal(), *ground.within(spans[0]))).model):
            del spans[0]
        if not spans or not short or ground.size > _MAX_INSTANCES:
            break
        candidate = ground.with_witnesses(short)
        for model in (candidate, *(_completions(candidate, goal) if spans[0] > _MAX_TRIED_AT_FIRST else ())):
            if model.satisfies(goal):
                return Answer(Status.SAT, model)
        if spans[0] > _MAX_UNROLLED:
            break
        ground.unroll(candidate, spans[0])
        if (short := solve(t.and_(ground.goal(), *ground.within(spans[0]))).model) is not None:
            candidate = ground.with_witnesses(short)
            if candidate.satisfies(goal):
                return Answer(Status.SAT, candidate)
    return Answer(Status.UNKNOWN, candidate, "an `all` or `any` over many indices was neither proved nor refuted")


def _completions(candidate: Model, goal: Term) -> Iterator[Model]:
    """The candidate with one value other than zero wherever it leaves a function open, as a long search needs."""
    chosen = [value for key, value in candidate.values.items() if isinstance(key, tuple) and value]
    for fill in list(dict.fromkeys([*chosen[:1], 1, *chosen]))[:_MAX_FILLS]:
        reader = Reader(lambda term, _, fill=fill: fill if term.op == "apply" else 0)  # type: ignore[misc]
        reader.values, reader.witnesses = dict(candidate.values), candidate.witnesses
        if reader.satisfies(goal):
            yield Model(reader.values, candidate.witnesses)
            return


def instantiated(goal: Term) -> Term:
    """A consequence of `goal` that has no quantifier, for a quick look: only its "unsat" means anything."""
    if not goal.quantified:
        return goal
    ground = _Ground(goal)
    for _ in range(_MATCHING_ROUNDS):
        ground.match()
    return ground.goal()


@dataclass
class _Quantifier:
    term: Term
    holds: Term
    witness: Term | None = None
    assumed: bool = False
    """It occurs where being true helps the facts to hold, so it needs instances."""
    taken: set[Term] = field(default_factory=set)


class _Ground:
    """Facts without quantifiers that follow from the goal."""

    def __init__(self, goal: Term) -> None:
        self.size = 0
        self._facts: list[Term] = []
        self._quantifiers: dict[Term, _Quantifier] = {}
        self._replaced: dict[Term, Term] = {}
        self._signs: set[tuple[Term, bool]] = set()
        self._add(goal)
        witnesses = self._witnesses()
        known = [term for term, truth in implied(self.goal()) if truth]
        factors = set(t.walk(filter(t.is_nonlinear, t.walk(self._facts))))
        for quantifier in self._assumed():
            indices = witnesses if len(witnesses) <= _MAX_AT_FIRST else []
            if all(term.op != "apply" for term in dependents(quantifier.term)):  # so nothing will match it
                counters = list(dict.fromkeys(_counters(quantifier.term, known)))
                indices = counters if len(counters) <= _MAX_AT_FIRST else []
                indices += [witness for witness in witnesses if witness in factors]
            self._instantiate(quantifier, indices)

    def goal(self) -> Term:
        return t.and_(*self._facts)

    def with_witnesses(self, model: Model) -> Model:
        return Model(model.values, dict.fromkeys(model[witness] for witness in self._witnesses()))

    def within(self, span: int) -> list[Term]:
        """Limits on the number of indices of each assumed quantifier."""
        return [
            t.implies(q.holds, t.le(self._strip(t.sub(q.term.args[2], q.term.args[1])), t.integer(span)))
            for q in self._assumed()
        ]

    def match(self) -> None:
        """Adds the instances that read what the facts read, with no model to say which are needed."""
        arguments = self._arguments()
        for quantifier in self._assumed():
            self._instantiate(quantifier, list(dict.fromkeys(_matches(quantifier.term, arguments)))[:_MAX_AT_FIRST])

    def _arguments(self) -> dict[FunctionSymbol, list[tuple[Term, ...]]]:
        arguments = defaultdict(list)
        for term in t.walk(self._facts):
            if term.op == "apply":
                arguments[term.data].append(term.args)
        return arguments

    def refine(self, model: Model) -> bool:
        """Adds instances that `model` violates, at indices written in terms of the facts. Were there any?"""
        arguments = self._arguments()
        numbers = [term for term in t.walk(self._facts) if term.sort == t.INT]
        variables = [term for term in numbers if (term.args[0] if term.op == "to_int" else term).op == "var"]
        before, witnesses = self.size, self._witnesses()
        for quantifier in self._assumed():
            if model[quantifier.holds]:
                _, start, stop, _ = quantifier.term.args
                ends = [start, t.add(stop, t.integer(-1))]
                matches = [*witnesses, *_matches(quantifier.term, arguments)]
                for indices in (matches, _counters(quantifier.term, t.walk(self._facts)), ends, variables):
                    if wrong := self._violated(quantifier, indices, model):
                        self._instantiate(quantifier, wrong)
                        break
        return self.size > before

    def unroll(self, model: Model, span: int) -> None:
        """Adds the first `span` instances of each quantifier that `model` takes to be true."""
        for quantifier in self._assumed():
            if model[quantifier.holds] and self.size < _MAX_INSTANCES:
                self._instantiate(quantifier, [t.add(quantifier.term.args[1], t.integer(n)) for n in range(span)])

    def _assumed(self) -> list[_Quantifier]:
        return [quantifier for quantifier in self._quantifiers.values() if quantifier.assumed]

    def _witnesses(self) -> list[Term]:
        return [q.witness for q in self._quantifiers.values() if q.witness is not None]

    def _violated(self, quantifier: _Quantifier, indices: Iterable[Term], model: Model) -> list[Term]:
        by_value = defaultdict(list)
        for index in dict.fromkeys(indices):
            if index not in quantifier.taken:
                by_value[model[self._strip(index)]].append(index)
        wrong: list[Term] = []
        unseen = iter(by_value)
        try:
            while len(wrong) < _MAX_PER_ROUND and (found := model.counterexample(quantifier.term, unseen)) is not None:
                wrong += by_value[found]
        except TooLargeToEvaluate:  # a long quantifier inside this one, which only an instance can open up
            wrong = [index for same in by_value.values() for index in same]
        return wrong[:_MAX_PER_ROUND]

    def _instantiate(self, quantifier: _Quantifier, indices: Iterable[Term]) -> None:
        _, start, stop, _ = quantifier.term.args
        fresh = [index for index in dict.fromkeys(indices) if index not in quantifier.taken]
        quantifier.taken.update(fresh)
        self.size += len(fresh)
        for index, body in zip(fresh, instances(quantifier.term, fresh), strict=True):
            self._add(t.or_(t.not_(quantifier.holds), t.lt(index, start), t.le(stop, index), body))

    def _add(self, fact: Term) -> None:
        self._facts.append(self._strip(fact))
        for term, positive in list(self._occurrences(fact)):
            quantifier = self._quantifiers[term]
            _, start, stop, _ = term.args
            if positive:
                quantifier.assumed = True
            else:
                last = t.add(stop, t.integer(-1))
                index = quantifier.witness = t.var(f"witness of {quantifier.holds.data}", t.INT, start.lo, last.hi)
                [body] = instances(term, [index])
                self._add(t.or_(quantifier.holds, t.and_(t.le(start, index), t.lt(index, stop), t.not_(body))))

    def _strip(self, root: Term) -> Term:
        """`root` with a variable for each outermost quantifier."""
        if not root.quantified:
            return root
        done = self._replaced
        for term in t.walk([root], skip=done, closed="forall"):
            if term.op == "forall":
                done[term] = t.var(f"quantifier #{len(self._quantifiers)}", t.BOOL)
                self._quantifiers[term] = _Quantifier(term, done[term])
            else:
                done[term] = t.rebuild(term, [done[arg] for arg in term.args])
        return done[root]

    def _occurrences(self, fact: Term) -> Iterator[tuple[Term, bool]]:
        """The outermost quantifiers of `fact`, each with a sign in which it had not been seen."""
        stack = [(fact, True)]
        while stack:
            term, positive = entry = stack.pop()
            if entry in self._signs or not term.quantified:
                continue
            self._signs.add(entry)
            if term.op == "forall":
                yield entry
            elif term.op in ("and", "or", "not"):
                stack += [(arg, positive != (term.op == "not")) for arg in term.args]
            else:
                stack += [(arg, sign) for arg in term.args for sign in (True, False)]


def _counters(quantifier: Term, comparisons: Iterable[Term]) -> Iterator[Term]:
    """Indices that stand for what is said to lie below the end of the range, as a loop's counter does."""
    bound, _, stop, body = quantifier.args
    ends = {term for term in t.walk([stop]) if not term.is_const}
    parameters = set(t.walk([body, stop]))
    uses = [term for term in dependents(quantifier) if bound in term.args]
    is_offset = len(uses) == 1 and uses[0].op == "add"  # as in `range(first, n)`
    offset = t.sub(uses[0], bound) if is_offset else t.integer(0)
    for counter, end in (term.args for term in comparisons if term.op == "lt"):
        if end in ends and not parameters.issuperset(term for term in t.walk([counter]) if term.op == "var"):
            index = t.sub(counter if counter.sort == t.INT else t.to_int(counter), offset)
            yield from filter(_is_closed, [index])


def _matches(quantifier: Term, arguments: dict[FunctionSymbol, list[tuple[Term, ...]]]) -> Iterator[Term]:
    """Indices at which the body may apply a function to the same argument as the facts do, or meet an equation."""
    changing = dict.fromkeys(dependents(quantifier))
    for term in changing:
        if term.op == "eq" and term.args[0].sort != t.BOOL and (term.args[0] in changing) != (term.args[1] in changing):
            pattern, wanted = term.args if term.args[0] in changing else term.args[::-1]
            yield from filter(_is_closed, _solutions(pattern, wanted, changing))
        if term.op == "apply":
            for args in arguments[term.data]:
                for pattern, wanted in zip(term.args, args, strict=True):
                    yield from filter(_is_closed, _solutions(pattern, wanted, changing))


def _is_closed(index: Term) -> bool:
    return all(term.op != "index" for term in t.walk([index]))


def _solutions(pattern: Term, wanted: Term, changing: dict[Term, None]) -> Iterator[Term]:
    """Guesses at the index that makes `pattern` equal `wanted`."""
    if pattern.op == "index" and pattern in changing:
        yield wanted
    inner = [arg for arg in pattern.args if arg in changing]
    if len(inner) != 1 or pattern.op == "forall":
        return
    first, other = pattern.args[0] is inner[0], pattern.args[-1 if pattern.args[0] is inner[0] else 0]
    sort, targets = inner[0].sort, []
    if other is not inner[0] and (deeper := [term for term in t.walk([other]) if term.op == "index"]):
        [other] = t.substitute([other], dict.fromkeys(deeper, t.integer(0)))  # as in `row * width + column`
    match pattern.op:
        case "add":
            targets = [t.sub(wanted, other)]
        case "sub":
            targets = [t.add(wanted, other) if first else t.sub(other, wanted)]
        case "mul":
            targets = [t.div(wanted, other)]
        case "div" if first:
            rests = range(other.data if other.is_const and other.data <= 16 else 1)
            targets = [t.add(t.mul(wanted, other), t.const(rest, sort)) for rest in rests]
        case "mod" if first:
            targets = [wanted]
        case "to_int":
            targets = [t.from_int(wanted, sort)]
        case "from_int":
            targets = [t.to_int(wanted)]
        case "concat":
            targets = [t.extract(wanted, other.sort if first else 0, sort)]
        case "sext":
            targets = [t.resize(wanted, sort)]
        case "extract":
            shifted = t.shl(t.resize(wanted, sort), t.const(pattern.data, sort))
            targets = [t.add(shifted, t.const(rest, sort)) for rest in range(1 << min(pattern.data, 4))]
    for target in targets:
        yield from _solutions(inner[0], target, changing)
