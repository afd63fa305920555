"""SAT sweeping: merge the equal subterms that random simulation suggests.

A solver is slow on a whole function in which two sides part and meet again many times, but quick on each part.
Simulation only suggests the pairs: nothing is merged without a proof that holds for all inputs.
"""

from collections.abc import Sequence
from random import Random

from laneproof.smt import terms as t
from laneproof.smt.bit_slices import BitSlicer
from laneproof.smt.congruence import merge_congruent, opaque
from laneproof.smt.solver import Answer, Solver
from laneproof.smt.terms import Model, Term

_TRIALS = 24
_MAX_TERMS = 20_000
_WORK = 600_000  # for one pair
_GLANCE = 100_000  # the solver's work after which a sweep is worth its cost
_DIVISIONS = {"div": t.div, "sdiv": t.div, "mod": t.mod, "srem": t.mod}
_WIRING = ("const", "extract", "concat", "sext")


class GoalSimplifier:
    """Bit slicing, and then sweeping if the solver does not answer at a glance."""

    def __init__(self, solver: Solver) -> None:
        self._solver, self._slicer = solver, BitSlicer()

    def simplify(self, goals: Sequence[Term], assumptions: Sequence[Term]) -> Sequence[Term]:
        """Goals that are equivalent to these under the assumptions. `--cross-check` confirms that no model is lost."""
        solver, simpler = self._solver, self._slicer.rewrite(goals)
        bypassed = _with_bypasses(t.and_(*assumptions, t.or_(*goals)))
        if bypassed is not None and self._check(bypassed, _GLANCE).unsat:
            simpler = [t.FALSE] * len(goals)
        if has_floats := any(goal.has_floats for goal in simpler):
            simpler = merge_congruent(simpler, self._is_impossible)
            if self._is_impossible(*opaque([t.and_(*assumptions, t.or_(*simpler))])):
                simpler = [t.FALSE] * len(goals)
        glance = self._check(t.and_(*assumptions, t.or_(*simpler)), _WORK if has_floats else _GLANCE)
        if glance.sat and not has_floats:
            return simpler
        if not glance.sat:  # a sweep leaves float terms alone
            cases = [] if glance.unsat else _by_byte_offset(t.and_(*assumptions, t.or_(*simpler)))
            is_unsat = glance.unsat or (bool(cases) and all(self._check(case, _WORK).unsat for case in cases))
            simpler = [t.FALSE] * len(goals) if is_unsat else sweep(simpler, self._slicer, solver)
        lost = t.and_(*assumptions, t.or_(*goals), t.not_(t.or_(*simpler)))
        return simpler if solver.confirm(lost) else goals

    def _check(self, goal: Term, work: int) -> Answer:
        return self._solver.check([goal], effort=min(work / self._solver.settings.budget, 1))

    def _is_impossible(self, goal: Term) -> bool:
        answer = self._check(goal, _WORK)
        if not (answer.sat or answer.unsat):
            answer = self._check(sweep([goal], self._slicer, self._solver)[0], _WORK)
        return answer.unsat


def _with_bypasses(goal: Term) -> Term | None:
    """Back ends divide the low halves where the high ones are zero. If so, the goal with no other fact of division."""
    divisions = dict.fromkeys(term for term in t.walk([goal]) if term.op in _DIVISIONS and term.sort > 1)
    split = {}
    for wide in divisions:
        (a, b), half = wide.args, wide.sort // 2
        narrow = _DIVISIONS[wide.op](t.extract(a, 0, half), t.extract(b, 0, half))
        if narrow in divisions:
            fits = t.and_(*[t.lt(x, t.const(1 << half, x.sort)) for x in (a, b)], t.ne(b, t.const(0, b.sort)))
            split[wide] = t.ite(fits, t.resize(narrow, wide.sort), wide)
    if not split:
        return None
    [goal] = t.substitute([goal], split)
    left = [term for term in t.walk([goal]) if term.op in _DIVISIONS]
    return t.substitute([goal], {term: t.var(f"quotient#{n}", term.sort) for n, term in enumerate(left)})[0]


def _by_byte_offset(goal: Term) -> list[Term]:
    """Its cases, if it shifts by a pointer's place within a word, as a narrow atomic does."""
    counts = [term.args[1] for term in t.walk([goal]) if term.op in ("shl", "lshr")]
    for term in t.walk(counts):
        if (
            term.op == "extract"
            and (term.data, term.sort) == (0, 2)
            and (whole := term.args[0]).op == "var"
            and whole.sort >= 32
        ):
            high = t.extract(whole, 2, whole.sort - 2)
            return [t.substitute([goal], {whole: t.concat(high, t.const(low, 2))})[0] for low in range(4)]
    return []


def sweep(terms: Sequence[Term], slicer: BitSlicer, solver: Solver) -> list[Term]:
    """Terms with the same values as these."""
    everything = list(t.walk(terms))
    if len(everything) > _MAX_TERMS:
        return list(terms)
    allowance = solver.work_done + solver.settings.budget
    trials = _trials([term for term in everything if term.op == "var"])
    done: dict[Term, Term] = {}
    first_with: dict[tuple[int, ...], Term] = {}
    answers: dict[Term, bool] = {}  # lanes that are treated alike ask the same question
    for term in everything:
        [new] = slicer.rewrite([t.rebuild(term, [done[arg] for arg in term.args])])
        values = tuple(trial[term] for trial in trials)
        is_telling = len(set(values)) > 1 and not (term.op == "ite" and len({m[term.args[0]] for m in trials}) == 1)
        other = first_with.setdefault(values, new) if is_telling else new
        if other is not new and new.op not in _WIRING and bool(other.sort) == bool(new.sort):
            question = _differ(new, other)
            # Random values seldom show two roundings apart, and the solver would need whole circuits to do so.
            if question not in answers and solver.work_done < allowance and not question.has_floats:
                answers[question] = solver.check([question], effort=min(_WORK / solver.settings.budget, 1)).unsat
            if answers.get(question):
                [new] = slicer.rewrite([t.resize(other, new.sort) if new.sort else other])
        done[term] = new
    return [done[term] for term in terms]


def _trials(variables: Sequence[Term]) -> list[Model]:
    random = Random(0)

    def value(bits: int, small: float) -> int:
        edges = (0, 1, random.randrange(16), 1 << random.randrange(bits), -1, 1 << bits - 1)
        return (
            random.choice(edges[: random.choice((3, 6))]) % (1 << bits)
            if random.random() < small
            else random.getrandbits(bits)
        )

    shares = [n / _TRIALS for n in range(1, _TRIALS + 1)]
    return [Model({variable.data: value(variable.sort or 1, share) for variable in variables}) for share in shares]


def _differ(a: Term, b: Term) -> Term:
    """Whether two terms can differ, if each value that both of them use could be anything within its range."""
    width = max(a.sort, b.sort)
    common = {term for term in {*t.walk([a])} & {*t.walk([b])} if term.op not in _WIRING and term not in (a, b)}
    common -= {term for term in common if term.op != "var" and _is_shallow(term)}
    own = list(t.walk([a, b], skip=common))
    inputs = dict.fromkeys(arg for term in own for arg in term.args if arg in common)
    anything = {term: t.var(f"common#{n}", term.sort, term.lo, term.hi) for n, term in enumerate(inputs)}
    a, b = t.substitute([a, b], anything)
    return t.ne(t.resize(a, width), t.resize(b, width)) if width else t.ne(a, b)


def _is_shallow(term: Term) -> bool:
    """A test or a choice between constants says little unless its operands are kept."""
    return term.sort == t.BOOL or (term.op == "ite" and term.args[1].is_const and term.args[2].is_const)
