"""A portfolio for quantifier-free goals: strategies take turns, and each round has more work than the last.

Only counted work decides what is tried next, so the answer is the same on a busy machine.
"""

from collections import Counter, deque
from collections.abc import Callable, Iterator
from functools import cache, cached_property

from laneproof.smt import terms as t
from laneproof.smt.solver.abstraction import abstract_nonlinear
from laneproof.smt.solver.answer import UNDECIDED, UNSAT, Answer, Status
from laneproof.smt.solver.bit_encoding import as_bits, live_bits, multiplier_gates
from laneproof.smt.solver.case_splits import cases_of, folded_cases, small_divisors
from laneproof.smt.solver.edge_values import edge_value_trials
from laneproof.smt.solver.exhaustion import batches, count_inputs
from laneproof.smt.solver.float_abstraction import abstractions
from laneproof.smt.solver.float_circuits import lowered
from laneproof.smt.solver.integer_encoding import as_integers
from laneproof.smt.solver.linearisation import Linearisation
from laneproof.smt.solver.meter import Meter
from laneproof.smt.solver.one_bit import one_bit
from laneproof.smt.solver.propagation import propagated
from laneproof.smt.solver.transform import Transform
from laneproof.smt.terms import INT, Model, Term
from laneproof.smt.terms.model import model_from

# Work is in z3's units, of which it does about two million a second.
_FIRST_WORK = 40_000
_GROWTH = 4
_BOOST = 12
_WORK_PER_TERM = 20  # to rewrite it
_WORK_PER_GATE = 10  # to build a multiplier, which z3 hardly counts
_SMALL_MULTIPLIERS = 4000
_MAX_EDGE_VALUE_WORK = 1_000_000
_VALUES_PER_WORK = 2
_VECTORISED_VALUES_PER_WORK = 500
_WORK_TO_IMPORT_NUMPY = 200_000
_FEW_BITS = 18
_MANY_SUMS = 3
_MAX_FOLDING_MISSES = 2

# Rounds take these by turns. The first starts sooner and copes with many lanes; the second shares more of a circuit.
_BLASTS = [
    f"(then simplify propagate-values solve-eqs ackermannize_bv (if is-qfbv {tactic} smt))"
    for tactic in ("(then simplify bit-blast sat)", "qfbv")
]
_ARITHMETIC = "(then simplify propagate-values solve-eqs smt)"

Strategy = Callable[["Search", int], Answer]  # unbound, since a cycle would keep z3's context alive


def _restored(answer: Answer, steps: list[Transform]) -> Answer:
    model = answer.model
    if model is None:
        return answer
    for step in reversed(steps):
        if (model := step.restore(model)) is None:
            return UNDECIDED
    return Answer(Status.SAT, model)


def _then_in_bits(step: Transform | None) -> list[Transform]:
    return [step, bits] if step and (bits := as_bits(step.goal)) else []


class Search:
    """The attempts on one goal, which can be taken up again."""

    def __init__(self, goal: Term, meter: Meter, depth: int = 0) -> None:
        self._meter, self._depth = meter, depth
        self._steps = list(propagated(goal))
        self._goal = self._steps[-1].goal if self._steps else goal
        self._terms = list(t.walk([self._goal]))
        self._pass = _WORK_PER_TERM * len(self._terms)
        meter.spend(self._pass * (1 + len(self._steps)))
        self._gates = sum(map(multiplier_gates, self._terms))
        self._has_integers = any(term.sort == INT for term in self._terms)
        self._work = (_FIRST_WORK + 4 * self._pass) // _GROWTH
        self._rounds = 0
        self._round: deque[tuple[Strategy, float]] = deque()
        self._tally: Counter[Status] = Counter()

    def run(self, work: int) -> Answer:
        """Goes on from where it last stopped, until an attempt ends with `work` spent."""
        if self._goal.is_const:
            return _restored(Answer(Status.SAT, Model()), self._steps) if self._goal is t.TRUE else UNSAT
        meter, last = self._meter, self._meter.spent + work
        while meter.spent < last and meter.left() > 0:
            if not self._round:
                self._work, self._rounds = self._work * _GROWTH, self._rounds + 1
                favourite = meter.favourites.get((self._is_narrow, self._depth))
                self._round = deque(sorted(self._strategies(), key=lambda strategy: strategy[0].__name__ != favourite))
            strategy, share = self._round[0]
            answer = _restored(strategy(self, int(self._work * share)), self._steps)
            if answer is not UNDECIDED:
                is_exhaustion = strategy in (Search._by_exhaustion, Search._by_vectorised_exhaustion)
                if not is_exhaustion and strategy not in (Search._by_edge_values, Search._by_small_divisors):
                    meter.favourites[self._is_narrow, self._depth] = strategy.__name__
                if (is_exhaustion or strategy is Search._by_folding) and not self._depth:
                    meter.refuted.clear()  # what z3 has refuted so far is no part of this proof
                return answer
            if meter.left() > 0:  # otherwise it was cut short, and is owed its turn
                self._round.popleft()
        return UNDECIDED

    def _strategies(self) -> list[tuple[Strategy, float]]:
        """Each strategy with its share of a round's work, the likeliest first."""
        strategies: dict[Strategy, float]
        if (inputs := count_inputs(self._terms)) is not None:
            affordable = min(self._work / 2 if self._rounds == 1 else 16 * self._work, self._meter.left())
            one_by_one = inputs * len(self._terms) // _VALUES_PER_WORK
            at_once = _WORK_TO_IMPORT_NUMPY + inputs * len(self._terms) // _VECTORISED_VALUES_PER_WORK
            if at_once <= min(one_by_one, affordable) and (terms := self._vectorisable):
                if inputs * len(terms) // _VECTORISED_VALUES_PER_WORK <= affordable:
                    return [(Search._by_vectorised_exhaustion, 1)]
            elif one_by_one <= affordable:
                return [(Search._by_exhaustion, 1)]
        if self._goal.has_floats:
            return [(Search._by_edge_values, 1 / 2), (Search._by_float_abstraction, 8)]
        if self._is_narrow:
            strategies = {Search._by_one_bit: 8, Search._in_bits: 16, Search._in_integers: 1, Search._by_cases: 1}
        elif self._gates > _SMALL_MULTIPLIERS:
            strategies = {
                Search._by_abstraction: 2,
                Search._in_integers: 1 / 2 if self._cases_yield else 3,
                Search._by_cases: 1,
            }
            strategies |= {Search._by_small_divisors: 4, Search._in_bits: 1}
        else:
            strategies = {Search._in_integers: 4, Search._in_bits: 4, Search._by_cases: 1}
        return [(Search._by_edge_values, 1 / 2), (Search._by_folding, 2), *strategies.items()]

    @cached_property
    def _is_narrow(self) -> bool:
        """Whether it suits bit-vectors: it only moves and adds words, or its inputs or its numbers have few bits."""
        if not (self._gates or self._has_integers):
            return not self._is_index_arithmetic
        inputs = sum(live_bits(term) for term in self._terms if term.op in ("var", "apply"))
        numbers = [term for term in self._terms if (term.sort == INT and term.args) or multiplier_gates(term)]
        widest = max(map(live_bits, numbers), default=0)
        return inputs <= _FEW_BITS or (widest <= _FEW_BITS and self._gates <= 2 * _SMALL_MULTIPLIERS)

    @property
    def _is_index_arithmetic(self) -> bool:
        """Whether it orders sums of wide words and does little else with them. Long carry chains are slow in bits."""
        wide = Counter(term.op for term in self._terms if any(live_bits(arg) > _FEW_BITS for arg in term.args))
        is_bitwise = any(wide[op] for op in ("bvand", "bvor", "bvxor", "shl", "lshr", "ashr"))
        return wide["add"] + wide["sub"] >= _MANY_SUMS and wide["lt"] + wide["slt"] >= 2 and not is_bitwise

    @cached_property
    def _bits(self) -> list[Transform]:
        self._meter.spend(self._pass)
        return _then_in_bits(Transform(self._goal, self._goal, lambda leaf: leaf))

    def _in_bits(self, work: int) -> Answer:
        return UNDECIDED if work < _WORK_PER_GATE * self._gates else self._blasted(self._bits, work)

    @cached_property
    def _one_bit(self) -> list[Transform]:
        return _then_in_bits(one_bit(self._goal))

    def _by_one_bit(self, work: int) -> Answer:
        return self._blasted(self._one_bit, work)

    @cached_property
    def _abstracted(self) -> list[Transform]:
        return _then_in_bits(abstract_nonlinear(self._goal))

    def _by_abstraction(self, work: int) -> Answer:
        return self._blasted(self._abstracted, work)

    def _blasted(self, steps: list[Transform], work: int) -> Answer:
        """A model that is none of the goal would only be found again, so it empties `steps`."""
        if not steps:
            return UNDECIDED
        gates = _WORK_PER_GATE * sum(map(multiplier_gates, t.walk([steps[0].goal])))
        if work < gates:
            return UNDECIDED
        self._meter.spend(gates)
        answer = self._meter.ask(steps[-1].goal, _BLASTS[1 - self._rounds % 2], work)
        restored = _restored(answer, steps)
        if answer.sat and not restored.sat:
            steps.clear()
        return restored

    @cached_property
    def _integers(self) -> list[Transform]:
        self._meter.spend(4 * self._pass)
        step = as_integers(self._goal)
        terms = list(t.walk([step.goal]))
        if not step.goal.is_const and not any(term.sort == INT for term in terms):
            return []
        if self._gates <= _SMALL_MULTIPLIERS and not self._has_integers and any(x.op == "from_int" for x in terms):
            return []  # some of its words are combined bit by bit
        return [step, *propagated(step.goal)]

    @cached_property
    def _linearisation(self) -> Linearisation | None:
        return Linearisation(self._integers[-1].goal) if self._integers else None

    def _in_integers(self, work: int) -> Answer:
        if self._linearisation is None:
            return UNDECIDED
        if self._linearisation.is_exact:
            return _restored(self._meter.ask(self._linearisation.facts, _ARITHMETIC, work), self._integers)
        return _restored(self._linearisation.refine(self._meter, 2 * work), self._integers)

    @cached_property
    def _float_abstractions(self) -> "deque[tuple[Callable[[], Transform], Search | None]]":
        return deque((cache(build), None) for build in abstractions(self._goal))

    def _by_float_abstraction(self, work: int) -> Answer:
        """An abstraction with a spurious model is dropped. One that resists shares the work with the finer ones."""
        waiting = self._float_abstractions
        for _ in range(len(waiting)):
            step, search = waiting.popleft()
            search = search or Search(step().goal, self._meter, self._depth)
            answer = search.run(work)
            if answer is UNDECIDED:
                waiting.append((step, search))
            elif (answer := _restored(answer, [step()])) is not UNDECIDED:
                return answer
        return UNDECIDED

    @cached_property
    def _edge_values(self) -> Iterator[tuple[Model | None, int]]:
        return edge_value_trials(self._goal)

    def _by_edge_values(self, work: int) -> Answer:
        last = self._meter.spent + min(work, _MAX_EDGE_VALUE_WORK)
        while self._meter.spent < last:
            model, evaluated = next(self._edge_values)
            self._meter.spend(100 + 4 * evaluated)
            if model is not None:
                return Answer(Status.SAT, model)
        return UNDECIDED

    def _by_exhaustion(self, work: int) -> Answer:
        return self._exhausted(batches(self._terms), len(self._terms) / _VALUES_PER_WORK)

    @cached_property
    def _vectorisable(self) -> list[Term]:
        """The goal's terms with circuits for floats, or none if some term is too wide."""
        from laneproof.smt.solver import vectorised

        terms = list(t.walk(lowered([self._goal])))
        return terms if all(map(vectorised.fits, terms)) else []

    def _by_vectorised_exhaustion(self, work: int) -> Answer:
        from laneproof.smt.solver import vectorised

        terms = self._vectorisable
        return self._exhausted(vectorised.batches(terms), len(terms) / _VECTORISED_VALUES_PER_WORK)

    def _exhausted(self, tries: Iterator[tuple[Model | None, int]], work_per_input: float) -> Answer:
        for model, tried in tries:
            self._meter.spend(int(tried * work_per_input))
            if model is not None:
                model = model_from(model.leaf, self._goal)
                return Answer(Status.SAT, model) if model else UNDECIDED
            if self._meter.left() <= 0:
                return UNDECIDED
        return UNSAT

    @cached_property
    def _folded_cases(self) -> Iterator[int | None] | None:
        return folded_cases(self._goal)

    def _by_folding(self, work: int) -> Answer:
        """Where it has failed the queries before, it waits until the other strategies have had a round."""
        meter, last = self._meter, self._meter.spent + work
        if self._depth or (self._rounds == 1 and meter.folding_misses >= _MAX_FOLDING_MISSES):
            return UNDECIDED
        for size in self._folded_cases or [None]:
            if size is None:
                self._folded_cases, meter.folding_misses = None, meter.folding_misses + 1
                return UNDECIDED
            meter.spend(_WORK_PER_TERM * size)
            if meter.spent >= last or meter.left() <= 0:
                return UNDECIDED
        meter.folding_misses = 0
        return UNSAT

    @cached_property
    def _small_divisors(self) -> Iterator[Term]:
        return iter(() if self._depth else small_divisors(self._goal))

    def _by_small_divisors(self, work: int) -> Answer:
        """Only looks for a model, so no verdict rests on what z3 refutes here."""
        meter, last, refuted = self._meter, self._meter.spent + work, len(self._meter.refuted)
        while meter.spent < last and meter.left() > 0 and (case := next(self._small_divisors, None)) is not None:
            answer = Search(t.and_(case, self._goal), meter, self._depth + 1).run(_FIRST_WORK)
            del meter.refuted[refuted:]
            if answer.sat:
                return answer
        return UNDECIDED

    @cached_property
    def _open_cases(self) -> "deque[Term | Search] | None":
        return deque(cases_of(self._goal)) or None

    def _by_cases(self, work: int) -> Answer:
        """A case that resists waits behind the others. While most yield, they get several times their share."""
        cases, meter, start = self._open_cases, self._meter, self._meter.spent
        if cases is None:
            return UNDECIDED
        while cases and meter.spent - start < work * (_BOOST if self._cases_yield else 1) and meter.left() > 0:
            case = cases.popleft()
            search = case if isinstance(case, Search) else Search(t.and_(case, self._goal), meter, self._depth + 1)
            answer = search.run(self._work // 2)
            self._tally[answer.status] += not search._goal.is_const
            if not answer.unsat:
                cases.append(search)
                if answer.sat or not self._cases_yield:
                    return answer
        return UNDECIDED if cases else UNSAT

    @property
    def _cases_yield(self) -> bool:
        return self._tally[Status.UNSAT] > 1 + 2 * self._tally[Status.UNKNOWN]
