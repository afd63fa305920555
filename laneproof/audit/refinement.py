"""Decides a comparison. The target must be right for some values of the source's choices, which are searched for.

Each guess gives every choice a term. If no input fails under all the guesses so far, the target refines the source.
An input that does is a counterexample only if no other values would do for it; else those values make a new guess.
"""

from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import product

from laneproof import terms as t
from laneproof.audit.comparison import Comparison
from laneproof.audit.slices import Slicer
from laneproof.audit.sweeping import sweep
from laneproof.engine.problem import Problem
from laneproof.engine.verdict import Outcome, decide
from laneproof.errors import Unsupported
from laneproof.ir.semantics import bit
from laneproof.results import Verdict
from laneproof.solver import Solver
from laneproof.terms import Model, Term

MOST_GUESSES = 24
_BUDGETS = 3  # that all the guesses together may spend
_MOST_BITS_TRIED = 16
_GLANCE = 100_000  # the solver's work after which a sweep is worth its cost
_Guess = dict[Term, Term]


def settle(comparison: Comparison, solver: Solver, *, shrink: bool = True) -> Outcome:
    """A refutation's model also holds the values of the source's choices under the first guess."""
    obligations, reached = comparison.obligations(), _reached(comparison)
    assumptions = list(comparison.world.assumptions)
    hints = comparison.source.choices.hints
    variables = [term for term in t.walk([reached, *[o.violated for o in obligations]]) if term.op == "var"]
    choices = [variable for variable in variables if variable in hints]
    slicer = Slicer()

    def ask(violations: Sequence[Term], reached: Term, shrink: bool) -> Outcome:
        keys = _in_order(comparison, t.walk(violations), assumptions)
        violations = slicer.rewrite(violations)
        glance = solver.check([*assumptions, t.or_(*violations)], effort=min(_GLANCE / solver.settings.budget, 1))
        if not glance.sat:
            violations = [t.FALSE] * len(violations) if glance.unsat else sweep(violations, slicer, solver)
        simpler = [replace(o, violated=term) for o, term in zip(obligations, violations, strict=True)]
        return decide(Problem(simpler, reached, assumptions, lambda best: [keys]), solver, shrink=shrink)

    if not choices:
        return ask([obligation.violated for obligation in obligations], reached, shrink)

    anything = t.or_(*[obligation.violated for obligation in obligations])
    failure = t.or_(*[obligation.violated for obligation in obligations if obligation.conclusive])
    likely = _closed(hints)
    first = likely | _read_off(comparison)
    firsts = t.substitute([obligation.violated for obligation in obligations], first)
    reached, others = t.substitute([reached], first)[0], t.substitute([anything], likely)
    is_real = False  # once some counterexample is known to be, it is worth looking for the smallest
    allowance = solver.work_done + _BUDGETS * solver.settings.budget
    for _ in range(MOST_GUESSES):
        if solver.work_done > allowance and not is_real:
            break
        outcome = ask([t.and_(term, *others) for term in firsts], reached, is_real)
        if outcome.verdict is not Verdict.REFUTED or outcome.model is None:
            return outcome
        model = outcome.model
        acceptable = t.not_(with_inputs([failure], model, hints)[0])
        answer = solver.check([acceptable])
        if answer.unsat and (is_real or not shrink):
            return replace(outcome, model=Model(model.values | {c.data: model[first[c]] for c in first}))
        if answer.unsat:
            is_real = True
        elif answer.sat and answer.model:
            guess = _generalise(choices, [first, likely], comparison, model, acceptable, answer.model, solver)
            others += t.substitute([anything], guess)
            reached = t.and_(reached, t.substitute([_reached(comparison)], likely | guess)[0])
        else:
            break
    return Outcome(Verdict.UNKNOWN, "no values were found for undef or frozen lanes that would account for every input")


def fails_for_every_choice(comparison: Comparison, model: Model) -> bool:
    """Whether these inputs are a counterexample. No solver is used."""
    if not all(model[assumption] for assumption in comparison.world.assumptions):
        return False
    failure = t.or_(*[obligation.violated for obligation in comparison.obligations() if obligation.conclusive])
    [failure] = with_inputs([failure], model, comparison.source.choices.hints)
    choices = [term for term in t.walk([failure]) if term.op == "var"]
    if sum(choice.sort for choice in choices) > _MOST_BITS_TRIED:
        raise Unsupported("there are too many values to try for its undef and frozen lanes")
    tries = product(*[range(1 << choice.sort) for choice in choices])
    return all(Model({c.data: value for c, value in zip(choices, values, strict=True)})[failure] for values in tries)


def with_inputs(terms: Sequence[Term], model: Model, choices: Mapping[Term, Term]) -> list[Term]:
    """Terms with the model's values put in for all but the choices."""
    variables = [leaf for leaf in t.walk(terms) if leaf.op == "var" and leaf not in choices]
    return t.substitute(terms, {leaf: t.const(model[leaf], leaf.sort) for leaf in variables})


def _reached(comparison: Comparison) -> Term:
    """A function with no output is still checked for having none."""
    undefs = comparison.source.choices.undefs if not comparison.world.both_ir else ()
    outputs = [
        replace(output, wanted=[cell for cell in output.wanted if cell.value not in undefs]).is_defined()
        for output in comparison.outputs
    ]
    calls = [t.and_(call.guard, comparison.defined_before(call.faults)) for call in comparison.source.trace.calls]
    return t.or_(*outputs, *calls) if outputs or calls else comparison.defined


def _in_order(comparison: Comparison, terms: Iterable[Term], assumptions: Sequence[Term]) -> list[Term]:
    """Smallest means least poison, then the least arguments, and then the least of all that is hidden."""
    present = dict.fromkeys(term for term in [*terms, *t.walk(assumptions)] if term.op == "var")
    lanes = [lane for given in comparison.world.inputs.values() for lane in given.lanes]
    flags = [term for term in present if term.sort == t.BOOL]
    ordered = dict.fromkeys([*flags, *comparison.world.windows, *[lane.value for lane in lanes], *present])
    return [bit(v) if v.sort == t.BOOL else v for v in ordered if v in present]


def _closed(hints: Mapping[Term, Term]) -> _Guess:
    """A hint may mention earlier choices; a guess may not."""
    guess: _Guess = {}
    for choice, hint in hints.items():
        guess[choice] = hint if hint.is_const else t.substitute([hint], guess)[0]
    return guess


def _read_off(comparison: Comparison) -> _Guess:
    """Where a choice shows in an output, the target's output tells what it chose."""
    hints = comparison.source.choices.hints
    pairs = [pair for output in comparison.outputs for pair in zip(output.wanted, output.got, strict=True)]
    due: dict[Term, dict[int, Term]] = {}  # for each term with a choice in it: what its bits from some bit on should be
    for term in t.walk(wanted.value for wanted, _ in pairs):
        if term in hints or any(arg in due for arg in term.args):
            due[term] = {}
    for wanted, got in pairs:
        due.get(wanted.value, {}).setdefault(0, got.value)
    for term, parts in reversed(due.items()):
        for operand, low, bits in _undone(term, parts, due):
            due.get(operand, {}).setdefault(low, bits)
    return {term: _assemble(parts, term.sort) for term, parts in due.items() if parts and term in hints}


def _undone(term: Term, parts: Mapping[int, Term], open_: Container[Term]) -> Iterator[tuple[Term, int, Term]]:
    """Bits that the operands might have, for the term to have these."""
    if parts and term.op in ("add", "sub", "bvxor") and not all(arg in open_ for arg in term.args):
        (a, b), whole = term.args, _assemble(parts, term.sort)
        yield a, 0, {"add": t.sub, "sub": t.add, "bvxor": t.bvxor}[term.op](whole, b)
        yield b, 0, {"add": t.sub(whole, a), "sub": t.sub(a, whole), "bvxor": t.bvxor(whole, a)}[term.op]
    for low, bits in parts.items():
        if term.op == "extract":
            yield term.args[0], low + term.data, bits
        elif term.op in ("ite", "bvand", "bvor", "bvnot"):
            yield from ((arg, low, t.bvnot(bits) if term.op == "bvnot" else bits) for arg in term.args[-2:])
        elif term.op in ("concat", "sext"):
            start = 0
            for part in reversed(term.args):
                if (first := max(low, start)) < (stop := min(low + bits.sort, start + part.sort)):
                    yield part, first - start, t.extract(bits, first - low, stop - first)
                start += part.sort


def _assemble(parts: Mapping[int, Term], width: int) -> Term:
    pieces, done = [], 0
    for low, part in sorted(parts.items()):
        if low >= done:
            pieces += [t.const(0, low - done), part] if low > done else [part]
            done = low + part.sort
    return t.resize(t.concat(*reversed(pieces)), width)


def _generalise(
    choices: Sequence[Term],
    earlier: Sequence[_Guess],
    comparison: Comparison,
    inputs: Model,
    acceptable: Term,
    values: Model,
    solver: Solver,
) -> _Guess:
    """Terms for the choices that are `acceptable` on these inputs, and that stand a chance on others too."""
    pool = [lane.value for given in comparison.world.inputs.values() for lane in given.lanes]
    pool += [term for _, term in comparison.computed]
    options: dict[Term, dict[int, Term]] = {}
    for choice in choices:
        fitting = [t.extract(term, 0, choice.sort) for term in reversed(pool) if term.sort >= choice.sort]
        edges = [t.const(value, choice.sort) for value in (-1, 1, 1 << choice.sort - 1, (1 << choice.sort - 1) - 1)]
        ranked = [*[guess[choice] for guess in earlier], t.const(0, choice.sort), *fitting[:64], *edges]
        options[choice] = {inputs[term]: term for term in reversed(ranked)}
    among = [t.or_(*[t.eq(choice, t.const(value, choice.sort)) for value in options[choice]]) for choice in choices]
    answer = solver.check([acceptable, *among])
    values = answer.model if answer.sat and answer.model else values
    return {choice: options[choice].get(values[choice], t.const(values[choice], choice.sort)) for choice in choices}
