"""Runs a loop by the summary that `execute.core.summaries` finds for it."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from laneproof.execute.core.summaries import CarriedArray, CarriedScalar, LoopPass, LoopSummary, NoSummary
from laneproof.python.carried import LANES, LENGTH, WHOLE, Carried, Place, unconstrained
from laneproof.python.machine import Exit, Machine, PathEnded, SummarisedLoop
from laneproof.python.values import Ref
from laneproof.smt import terms as t
from laneproof.smt.solver.propagation import conjuncts
from laneproof.smt.terms import Array, FunctionSymbol, Term

_MAX_TRIALS = 8
_MAX_FAMILIES = 6
_POSITION = t.var("any position", t.INT)
_PASSES = "passes"


def summarise(m: Machine, test: Callable[[Term], Term], body: Callable[[Term], object], done: Exit) -> None:
    """Sends the loop's last state to `done`, and ends the path. With no summary it returns, in the state that it had.

    `test` and `body` are given the number of passes so far.
    """
    assert m.summariser
    call, where = m.calls[-1], m.here()
    carried = Carried(m)
    found = _Trials(m, carried, test, body).loop_pass()
    summary = m.summariser.summarise(found) if isinstance(found, LoopPass) else found
    call.line = where.line
    if isinstance(summary, NoSummary):
        m.restore(carried.entry)
        m.obstacles[where] = summary.reason
        return
    passes = _enter(m, carried, summary)
    m.summaries.append(SummarisedLoop(where, summary))
    goes_on = test(passes)
    if summary.limit is not None and goes_on is t.lt(passes, summary.limit):  # an equation helps the solver more
        goes_on = t.ne(passes, summary.limit)
    m.leave_if(t.not_(goes_on), done)
    body(passes)
    raise PathEnded


def _enter(m: Machine, carried: Carried, summary: LoopSummary) -> Term:
    """Puts the machine at the head of an arbitrary pass."""
    scalars = {variable.data: value for variable, value in summary.state.scalars.items()}
    arrays = {symbol.name: contents for symbol, contents in summary.state.arrays.items()}
    carried.start(lambda name, sort, position: scalars[name] if position is None else arrays[name][position])
    m.cut = True
    for fact in summary.facts:
        m.restrict(fact)
    return summary.passes


class _Trials:
    def __init__(
        self, m: Machine, carried: Carried, test: Callable[[Term], Term], body: Callable[[Term], object]
    ) -> None:
        self._m, self._carried, self._test, self._body = m, carried, test, body
        self._passes = t.var(m.fresh(_PASSES), t.INT, 0)
        self._unknowns: dict[str, Term] = {}

    def loop_pass(self) -> LoopPass | NoSummary:
        m, carried, line = self._m, self._carried, self._m.calls[-1].line
        for _ in range(_MAX_TRIALS):
            self._unknowns = {}
            carried.start(self._unknown, exclusive=False)
            carried.terms(m.state.heap, _POSITION)  # which asks for the unknowns of the lanes
            m.calls[-1].line, m.cut = line, True
            first_made = m.names_made
            try:
                m.restrict(m.state.path.simplify(self._test(self._passes)))
                self._body(self._passes)
            except PathEnded:
                return NoSummary(None, "no pass was seen to go round again")
            if not carried.widen():
                return self._described(first_made)
            if any(len(shape) > _MAX_FAMILIES for shape in carried.shapes.values()):
                break
        name = self._name(max(carried.shapes, key=lambda place: len(carried.shapes[place])))
        return NoSummary(name, f"`{name}` keeps changing its size or its kind")

    def _unknown(self, name: str, sort: int, position: Term | None) -> Term:
        self._unknowns[name] = unconstrained(name, sort, None if position is None else _POSITION)
        return unconstrained(name, sort, position)

    def _described(self, first_made: int) -> LoopPass:
        m, carried, entry = self._m, self._carried, self._carried.entry.state
        firsts = carried.terms(entry.heap, _POSITION)
        nexts = carried.terms(m.state.heap, _POSITION)
        scalars, arrays = [], []
        for key, unknown in self._unknowns.items():
            place = next(place for place, name in carried.names.items() if key.partition(".")[0] == name)
            name = self._name(place) + (" (its kind)" if ".is" in key else "")
            first, after = firsts.get(key, t.const(0, unknown.sort)), nexts.get(key, unknown)
            if unknown.op == "var":
                scalars.append(CarriedScalar(name, unknown, first, after))
            else:
                arrays.append(CarriedArray(name, unknown.data, *[Array.over(_POSITION, x) for x in (first, after)]))
        name = next((scalar.name for scalar in scalars if scalar.next is self._passes), _PASSES)
        scalars.insert(0, CarriedScalar(name, self._passes, t.integer(0), t.add(self._passes, t.integer(1))))
        loop = LoopPass(entry.path.guard, self._continues(), scalars, arrays)
        return replace(loop, locals=list(self._made_since(first_made, loop)))

    def _continues(self) -> Term:
        """The conditions of the path, and that it has failed no check on indices and counters."""
        m, entry = self._m, self._carried.entry
        path, taken = m.state.path, []
        while path is not entry.state.path and path.parent:
            taken.append(path.condition)
            path = path.parent
        way = t.and_(*reversed(taken))
        known = {entry.state.path.guard: t.TRUE} | dict.fromkeys([*taken, *conjuncts(way)], t.TRUE)
        failures = t.substitute([obligation.violated for obligation in m.obligations[entry.obligations :]], known)
        plain = [x for x in failures if not x.quantified and all(term.op != "apply" for term in t.walk([x]))]
        return t.and_(way, *map(t.not_, plain))

    def _made_since(self, first_made: int, loop: LoopPass) -> Iterator[Term | FunctionSymbol]:
        nexts = [*[scalar.next for scalar in loop.scalars], *[array.next.body for array in loop.arrays]]
        for term in t.walk([loop.continues, *nexts]):
            if term.op == "var" and self._m.is_made_since(term.data, first_made):
                yield term
            elif term.op == "apply" and self._m.is_made_since(term.data.name, first_made):
                yield term.data

    def _name(self, place: Place) -> str:
        """As the running function has it."""
        ref, part = place
        variables = self._m.calls[-1].variables
        held = self._carried.entry.state.heap.get(variables, variables.initial)
        holder = next((name for name, value in held.items() if isinstance(value, Ref) and value is ref), None)
        if part in (LANES, WHOLE, LENGTH):
            return f"len({holder or 'result'})" if part == LENGTH else holder or "result"
        return f"{holder}.{part}" if holder else part
