"""Asks the engine about slices, and puts its answers in the words of the source."""

from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass

from laneproof.commands.patch.findings import shortened
from laneproof.commands.patch.replay import origin_of
from laneproof.cxx.slice import expressions as x
from laneproof.cxx.slice import readings
from laneproof.cxx.slice.expressions import CType, Expr
from laneproof.cxx.slice.meaning import Meaning, Operations
from laneproof.cxx.slice.nonintegers import Evidence
from laneproof.cxx.slice.slices import Fact, Guard, Slice
from laneproof.smt import terms as t
from laneproof.smt.solver import Solver
from laneproof.support.results import Counterexample, Location, Narrowing, Result, Verdict
from laneproof.verify.problem import Obligation, Problem
from laneproof.verify.verdict import Outcome, decide

_TINY, SMALL = 4, 64
_MAX_LISTED = 6
_QUERIES_IN_FULL = 4  # what one function may spend
_LINES_PER_QUERY = 20  # and a long edit earns more


@dataclass
class Witness:
    condition: Expr
    guard: Guard
    meaning: Meaning
    model: t.Model
    minimal: bool

    def __getitem__(self, value: Expr) -> int | bool | None:
        """None where it is undefined."""
        if not self.model[self.meaning.value(x.defined(value))]:
            return None
        term = self.meaning.value(value)
        if value.type.bits == 1:
            return bool(self.model[term])
        return self.model.signed(term) if value.type.signed else self.model[term]

    def text(self, value: Expr) -> str:
        return "undefined" if self[value] is None else str(self[value]).lower()


def relevant(guard: Iterable[Fact], about: Iterable[Expr]) -> Guard:
    """The facts that are linked to these values through shared inputs. The rest cannot bear on them."""
    keys = {item.key for value in about for item in value.inputs}
    facts = {fact: {item.key for item in fact.holds.inputs} for fact in guard if fact.holds is not x.TRUE}
    size = -1
    while size != len(keys):
        size = len(keys)
        keys.update(*[own for own in facts.values() if own & keys])
    return tuple(fact for fact, own in facts.items() if own <= keys)


class Questions:
    """About the versions of one function, the new one first."""

    def __init__(self, operations: Operations, solver: Solver, changed_lines: int, *versions: Slice) -> None:
        self._operations, self.solver, self._versions = operations, solver, versions
        self.likely = readings.Likely()
        self._cautious: dict[frozenset[Narrowing], x.Rewriter] = {}
        self._evidence: dict[frozenset[Narrowing], Evidence] = {}
        self.undecided = 0
        self._allowance = _QUERIES_IN_FULL + changed_lines // _LINES_PER_QUERY
        self._answers: dict[Hashable, bool | None] = {}
        self._proofs: dict[tuple[Expr, Expr], Outcome] = {}

    def cautious(self, granted: Collection[Narrowing] = ()) -> x.Rewriter:
        return self._cautious.setdefault(frozenset(granted), readings.cautious(frozenset(granted)))

    def with_other_types(self, values: Iterable[Expr], *further: CType) -> Iterator["Questions"]:
        """The same questions, each time with some other types for the unknowns in these values."""
        choices = readings.candidates(map(self.likely, values))
        for typing in readings.some_typings({unknown: (*kinds, *further) for unknown, kinds in choices.items()}):
            other = copy(self)
            other.likely = self.likely.with_types(typing)
            yield other

    def evidence(self, granted: Collection[Narrowing]) -> Evidence:
        if (key := frozenset(granted)) not in self._evidence:
            values = [site.value for version in self._versions for site in version.sites]
            self._evidence[key] = Evidence(map(self.cautious(granted), values))
        return self._evidence[key]

    @property
    def exhausted(self) -> bool:
        return self.solver.work_done > self._allowance * self.solver.settings.budget or self.solver.out_of_time()

    def likely_facts(self, guard: Iterable[Fact]) -> Guard:
        return tuple(Fact(self.likely(fact.holds), fact.text, fact.kind) for fact in guard)

    def likely_guard(self, guard: Iterable[Fact], *about: Expr) -> Guard:
        return relevant(self.likely_facts(guard), map(self.likely, about))

    def _decide(
        self, condition: Expr, facts: Sequence[Expr], shown: Sequence[Expr], limit: int | None, shrink: bool
    ) -> tuple[Outcome, Meaning]:
        meaning = Meaning(self._operations, [*shown, condition, *facts], limit)
        keys = [
            t.distance_from_zero(variable) if meaning.inputs[key].type.signed and not limit else variable
            for key, variable in meaning.variables.items()
        ]
        keys = [t.ite(key, t.const(1, 1), t.const(0, 1)) if key.sort == t.BOOL else key for key in keys]
        obligation = Obligation(meaning.holds(condition), "a difference")
        problem = Problem([obligation], t.TRUE, [*map(meaning.holds, facts)], lambda best: [keys])
        return decide(problem, self.solver, shrink=shrink), meaning

    def possible(self, condition: Expr, guard: Guard, limit: int | None = None) -> bool | None:
        """Whether some input, up to `limit`, meets the guard and the condition. None if the solver cannot tell."""
        condition = self.likely(condition)
        guard = self.likely_guard(guard, condition)
        if (condition, guard, limit) not in self._answers and self.exhausted:
            self.undecided += 1
            return None
        if (condition, guard, limit) not in self._answers:
            meaning = Meaning(self._operations, [condition, *[fact.holds for fact in guard]], limit)
            answer = self.solver.check([meaning.holds(condition), *[meaning.holds(fact.holds) for fact in guard]])
            is_decided = answer.sat or answer.unsat
            if not is_decided:
                self.undecided += 1
            self._answers[condition, guard, limit] = answer.sat if is_decided else None
        return self._answers[condition, guard, limit]

    def reachable(self, condition: Expr, guard: Guard) -> bool | None:
        """As `possible`, trying small inputs first since they are cheap."""
        return self.possible(condition, guard, SMALL) or self.possible(condition, guard)

    def never(self, condition: Expr, where: Expr) -> Outcome:
        """A proof that `condition` is false wherever `where` is true. Both must be read cautiously, and typed."""
        if (condition, where) not in self._proofs:
            self._proofs[condition, where] = self._decide(condition, [where], (), None, shrink=False)[0]
        return self._proofs[condition, where]

    def witness(self, conditions: Sequence[Expr], guard: Guard, *shown: Expr) -> Witness | None:
        """The smallest input for the first condition that small inputs can meet, or else that any can."""
        shown = tuple(map(self.likely, shown))
        for limit in (SMALL, None):
            for condition in dict.fromkeys(map(self.likely, conditions)):
                facts = self.likely_guard(guard, condition, *shown)
                if not self.possible(condition, facts, limit):
                    continue
                tiny = _TINY if limit and self.possible(condition, facts, _TINY) else limit
                outcome, meaning = self._decide(condition, [fact.holds for fact in facts], shown, tiny, shrink=True)
                if outcome.verdict is Verdict.REFUTED and outcome.model:
                    return Witness(condition, facts, meaning, outcome.model, outcome.minimal)
        return None

    def explain(self, result: Result, witness: Witness, message: str, *shown: Expr) -> None:
        result.counterexample = self.counterexample(witness, message, result.location, *shown)
        result.assumptions = self._needs(witness, *shown)

    def counterexample(self, witness: Witness, message: str, location: Location | None, *shown: Expr) -> Counterexample:
        shown = tuple(map(self.likely, shown))
        direct = {item.key for value in (*shown, witness.condition) for item in value.inputs}
        inputs: dict[str, int | bool | None] = {}
        main = []
        for key, item in witness.meaning.inputs.items():
            for name, line, number in self._labelled(item, witness):
                name = name if name not in inputs else f"{name} (line {line})"
                while name in inputs:
                    name += "'"
                inputs[name] = number
                if key in direct or len(witness.meaning.inputs) <= _MAX_LISTED:
                    main.append(name)
        example = Counterexample(inputs, message, location, minimal=witness.minimal)
        example.shown = ", ".join(f"{shortened(name, 60)} = {str(inputs[name]).lower()}" for name in main)
        checks = [witness.condition, *[fact.holds for fact in witness.guard]]
        for value in shown:
            if (number := witness[value]) is None:
                checks.append(x.negation(x.defined(value)))
            else:
                checks.append(x.binary("==", value, x.constant(int(number), value.type.plain)))
        numbers = {key: int(witness[item] or 0) for key, item in witness.meaning.inputs.items()}
        example.origin = origin_of(
            checks, numbers, {key: self.name(item) for key, item in witness.meaning.inputs.items()}
        )
        return example

    def _labelled(self, item: Expr, witness: Witness) -> list[tuple[str, int, int | bool | None]]:
        """The number of a loop's passes is shown as the value of its counter."""
        counters: dict[tuple[str, int | bool | None], tuple[str, int, int | bool | None]] = {}
        for age, version in enumerate(self._versions):
            for loop in (loop for loop in version.loops if loop.passes.key == item.key):
                counter = self.likely(loop.counter)
                if all(part.key in witness.meaning.inputs for part in counter.inputs):
                    is_repeat = age and any(loop.name == seen for seen, _ in counters)
                    name = f"{loop.name} before the patch" if is_repeat else loop.name
                    counters.setdefault((loop.name, witness[counter]), (name, loop.line, witness[counter]))
        return [*counters.values()] or [(*self._named(item), witness[item])]

    def _named(self, item: Expr) -> tuple[str, int]:
        tables = [*[v.names for v in self._versions], *[v.inner_names for v in self._versions]]
        return next((names[item.key] for names in tables if item.key in names), ("an unnamed value", 0))

    def name(self, item: Expr) -> str:
        return self._named(item)[0]

    def guessed_inputs(self, values: Iterable[Expr]) -> list[Expr]:
        return [node for node in x.nodes(map(self.likely, values)) if node.op == "input" and node.type.guessed]

    def guesses(self, values: Sequence[Expr], guard: Guard = ()) -> list[str]:
        """The guessed types in these values and in the facts that bear on them, as `--var` takes them."""
        inputs = self.guessed_inputs([*values, *[fact.holds for fact in self.likely_guard(guard, *values)]])
        return list(dict.fromkeys(f"{self.name(item)}: {item.type}" for item in inputs))

    def _needs(self, witness: Witness, *shown: Expr) -> list[str]:
        """What must be so for a witness to be one."""
        values = [*map(self.likely, shown), witness.condition]
        calls = [i for i in x.nodes(values) if i.op == "input" and isinstance(i.data, tuple) and i.data[0] == "call"]
        listed = {
            "guessed types (set them with --var)": self.guesses(values, witness.guard),
            "calls taken as pure": list(dict.fromkeys(map(self.name, calls))),
        }
        return stated(witness.guard) + [f"{title}: {'; '.join(items)}" for title, items in listed.items() if items]


def stated(guard: Guard) -> list[str]:
    """The conditions that the source or the user wrote, as a result's assumptions."""
    texts = list(dict.fromkeys(shortened(fact.text) for fact in guard if fact.kind not in ("counter", "earlier")))
    if len(texts) > _MAX_LISTED:
        texts = [*texts[-_MAX_LISTED:], f"and {len(texts) - _MAX_LISTED} more"]
    return ["; ".join(texts)] if texts else []
