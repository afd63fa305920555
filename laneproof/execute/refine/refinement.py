"""Decides refinement: for all inputs, some values of the source's choices (undef, freeze, NaNs) must match the target.

The search is counterexample-guided quantifier instantiation.
Each guess gives every choice a term. If no input fails under all the guesses so far, the target refines the source.
An input that does is a counterexample only if no other values would do for it; else those values make a new guess.
"""

from collections import defaultdict
from collections.abc import Container, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property
from itertools import islice, pairwise, product
from math import prod

from laneproof.execute.memory.environment import ValueSet
from laneproof.execute.memory.narrowings import NO_UNDEF
from laneproof.execute.memory.shared import Fault
from laneproof.execute.refine.comparison import Cell, Comparison
from laneproof.execute.refine.explain import explain
from laneproof.execute.refine.float_matching import match_floats
from laneproof.execute.refine.undef_uses import UseMatcher, seen_as
from laneproof.ir.floats import lane_format
from laneproof.ir.lanes import Lane
from laneproof.ir.semantics import NAN_BITS, OTHER_ZERO, ZERO_SIGN, bit
from laneproof.smt import terms as t
from laneproof.smt.sat_sweeping import GoalSimplifier
from laneproof.smt.solver import Solver
from laneproof.smt.symmetry import up_to_renaming
from laneproof.smt.terms import Model, Term, floats
from laneproof.support.errors import Unsupported
from laneproof.support.results import Counterexample, Narrowing, Result, Verdict
from laneproof.verify.problem import Obligation, Problem
from laneproof.verify.replay import confirm
from laneproof.verify.verdict import Outcome, decide, narrowed

MAX_GUESSES = 24
_MAX_UNDEF_GUESSES = 10  # where inputs may be undef, and the verdict is `bounded` at worst
_BUDGETS = 3  # that all the guesses together may spend
_MAX_BITS_TRIED = 16
_MAX_UNDECIDED_LANES = 2  # after which no other is searched for a counterexample
_EXCUSED_EFFORT = 0.01
_Guess = dict[Term, Term]


def settle(comparison: Comparison, solver: Solver, *, shrink: bool = True) -> Outcome:
    """A refutation's model also holds the values of the source's choices under the first guess."""
    if comparison.widened and (needless := comparison.needless & comparison.env.narrowings.keys()):
        wider = comparison.widened(needless)
        if (outcome := settle(wider, solver, shrink=False)).verdict is Verdict.PROVED:
            return outcome
    obligations = comparison.obligations()
    outcome = _search(comparison, obligations, solver, shrink)
    limits, widened = comparison.env.narrowings, comparison.widened
    if not (outcome.verdict.passed and limits and widened):
        return narrowed(outcome, limits)
    # Where the source has choices, one guess must meet all the obligations at once.
    shown = set() if comparison.source.choices.hints else {obligation.violated for obligation in obligations}

    failures: list[tuple[Comparison, list[Obligation]]] = []

    @cache
    def passes(lifted: frozenset[Narrowing]) -> bool:
        try:
            wider = widened({*comparison.env.lifted, *lifted})
            left = [obligation for obligation in wider.obligations() if obligation.violated not in shown]
        except Unsupported:
            return False
        if further := wider.env.narrowings.keys() - limits.keys():  # which matter only on the wider domain
            return passes(lifted | further)
        verdict = _search(wider, left, solver, shrink=False).verdict
        if verdict is Verdict.REFUTED:
            failures.append((wider, left))
        return verdict.passed

    candidates = [narrowing for narrowing, is_worth_trying in limits.items() if is_worth_trying]
    cheap = frozenset(candidates) - {NO_UNDEF}
    lifted = cheap if cheap and passes(cheap) else frozenset()
    for narrowing in sorted(candidates, key=lambda each: each == NO_UNDEF):
        if narrowing not in lifted and passes(lifted | {narrowing}):
            lifted |= {narrowing}
    simplest = min(failures, key=lambda failure: len(failure[0].env.lifted), default=None)
    outside = _outside_example(*simplest, solver) if simplest and shrink else None
    return narrowed(outcome, [narrowing for narrowing in limits if narrowing not in lifted], outside)


def _outside_example(wider: Comparison, obligations: Sequence[Obligation], solver: Solver) -> Counterexample | None:
    if any(values.is_summary for values in wider.env.uses.values()):  # so that the failure need not be real
        return None
    outcome = _search(wider, obligations, solver, shrink=True)
    if outcome.verdict is not Verdict.REFUTED or outcome.obligation is None or (model := outcome.model) is None:
        return None
    example = replace(explain(wider, outcome.obligation, model), minimal=outcome.minimal)
    result = Result(wider.source.function.name, outcome.verdict, counterexample=example)
    return confirm(result, lambda: fails_for_every_choice(wider, Model(model.values))).counterexample


def _search(comparison: Comparison, obligations: Sequence[Obligation], solver: Solver, shrink: bool) -> Outcome:
    if not all(map(solver.confirm, comparison.source.trace.lemmas | comparison.target.lemmas)):
        return Outcome(Verdict.UNKNOWN, "the solvers disagree on how far a loop can go")
    search = _Search(comparison, obligations, solver)
    if comparison.source.floats.steps and not comparison.env.uses:
        return search.by_lanes(shrink)
    return search.run(obligations, _reached(comparison), list(comparison.env.assumptions), shrink)


class _Search:
    def __init__(self, comparison: Comparison, obligations: Sequence[Obligation], solver: Solver) -> None:
        self._comparison, self._solver, self._simplifier = comparison, solver, GoalSimplifier(solver)
        self._hints, self._uses = comparison.source.choices.hints, comparison.env.uses
        self._obligations = obligations

    @cached_property
    def _likely(self) -> _Guess:
        return self._comparison.source.choices.likely() | _float_bits(self._comparison)

    @cached_property
    def _first(self) -> tuple[_Guess, dict[Term, Term]]:
        """The first guess, and what each obligation becomes under it."""
        violations = [obligation.violated for obligation in self._obligations]
        if self._uses:
            first, guessed = _matching_uses(self._comparison, self._obligations, self._likely)
        else:
            first = _with_floats(self._comparison, self._likely | _read_off(self._comparison))
            guessed = t.substitute(violations, first)
        return first, dict(zip(violations, guessed, strict=True))

    def by_lanes(self, shrink: bool) -> Outcome:
        """Lanes that share no choice need no common guess, and those that are alike need only one proof."""
        assumptions = list(self._comparison.env.assumptions)
        lanes = _open_lanes(self._obligations, self._hints, self._first[1])
        outcomes: dict[Hashable, Outcome] = {}
        undecided, proved = list[Outcome](), set[Term]()
        for lane in lanes if len(lanes) > 1 else ():
            violations = [obligation.violated for obligation in lane]
            own = _bearing_on(violations, assumptions)
            if (form := up_to_renaming(t.and_(*own, t.or_(*violations)), self._hints)) not in outcomes:
                outcome = outcomes[form] = self.run(lane, t.TRUE, own, shrink=False)
                if outcome.verdict is Verdict.UNKNOWN:
                    undecided.append(outcome)
                elif not outcome.verdict.passed:  # the smallest counterexample may lie in another lane
                    undecided.clear()
                    break
            if outcomes[form].verdict.passed:
                proved.update(violations)
            elif len(undecided) == _MAX_UNDECIDED_LANES:
                break
        if undecided:
            return undecided[0]
        wanted = {obligation.violated for lane in lanes for obligation in lane} - proved
        left = [obligation for obligation in self._obligations if obligation.violated in wanted]
        return self.run(left, _reached(self._comparison), assumptions, shrink)

    def run(self, obligations: Sequence[Obligation], reached: Term, assumptions: list[Term], shrink: bool) -> Outcome:
        comparison, solver, hints, uses = self._comparison, self._solver, self._hints, self._uses
        variables = [term for term in t.walk([reached, *[o.violated for o in obligations]]) if term.op == "var"]
        choices = [variable for variable in variables if variable in hints]

        def ask(violations: Sequence[Term], reached: Term, shrink: bool) -> Outcome:
            keys = _in_order(comparison, t.walk(violations), assumptions)
            violations = self._simplifier.simplify(violations, assumptions)
            simpler = [replace(o, violated=term) for o, term in zip(obligations, violations, strict=True)]
            if comparison.source.floats.inexact or (
                comparison.source.trace.is_cut_short and comparison.source.floats.steps
            ):
                simpler = _worth_asking(simpler, assumptions, solver)
            return decide(Problem(simpler, reached, assumptions, lambda best: [keys]), solver, shrink=shrink)

        if not choices:
            return ask([obligation.violated for obligation in obligations], reached, shrink)

        anything = t.or_(*[obligation.violated for obligation in obligations])
        failure = t.or_(*[obligation.violated for obligation in obligations if obligation.conclusive])
        likely, (first, guessed) = self._likely, self._first
        firsts = [guessed[obligation.violated] for obligation in obligations]
        reached, others = t.substitute([reached], first)[0], [] if uses else t.substitute([anything], likely)
        theirs = [(variable, uses[variable]) for variable in variables if variable in uses and variable not in hints]
        pinned = {c: first[c] for c in choices if uses and c not in comparison.source.choices.undefs}
        is_real = False  # once some counterexample is known to be, it is worth looking for the smallest
        allowance = solver.work_done + _BUDGETS * solver.settings.budget
        for _ in range(_MAX_UNDEF_GUESSES if uses else MAX_GUESSES):
            if solver.work_done > allowance and not is_real:
                break
            outcome = ask([t.and_(term, *others) for term in firsts], reached, is_real)
            if outcome.verdict is not Verdict.REFUTED or outcome.model is None:
                return outcome
            model = outcome.model
            if uses and not others:  # the target may merge or reorder uses, as a rotate does
                guesses = [likely | pinned, *[first | alike for alike in _rearranged(choices, first, comparison)]]
                if of_floats := comparison.source.choices.of_floats:
                    guesses.append(first | {choice: likely[choice] for choice in of_floats})
                others = [t.substitute([anything], guess)[0] for guess in guesses]
                continue
            acceptable = t.not_(with_inputs([failure], model, hints)[0])
            allowed = {c: [first[c], *_visible_values(uses[c], theirs)] for c in choices if c in uses}
            possible = [
                t.or_(*[t.eq(c, t.const(n, c.sort)) for n in {model[v] for v in own}]) for c, own in allowed.items()
            ]
            acceptable = t.and_(acceptable, *possible)
            answer = solver.check([acceptable])
            if answer.unsat and (is_real or not shrink):
                return replace(outcome, model=Model(model.values | {c.data: model[first[c]] for c in first}))
            if answer.unsat:
                is_real = True
            elif answer.sat and answer.model:
                options = {c: allowed.get(c) or _candidates(c, [first, likely], comparison) for c in choices}
                guess = _generalise(options, model, acceptable, answer.model, solver) | pinned
                [fails] = t.substitute([anything], guess)
                if fails in others:
                    break
                others.append(fails)
                reached = t.and_(reached, t.substitute([_reached(comparison)], likely | guess)[0])
            else:
                break
        return Outcome(
            Verdict.UNKNOWN,
            "no values were found for undef lanes, frozen lanes or float results that would account for every input",
        )


def _variables(terms: Iterable[Term]) -> frozenset[Term]:
    return frozenset(leaf for leaf in t.walk(terms) if leaf.op == "var")


def _open_lanes(
    obligations: Sequence[Obligation], choices: Container[Term], guessed: Mapping[Term, Term]
) -> list[list[Obligation]]:
    """Groups that share no choice, but for those that are plainly met under a guess."""
    if all(term is t.FALSE for term in guessed.values()):
        return []
    lanes: dict[frozenset[Term], list[Obligation]] = {}
    for obligation in obligations:
        variables, lane = _variables([obligation.violated]), [obligation]
        own = [variable for variable in variables if variable in choices]
        for other in [other for other in lanes if not other.isdisjoint(own)]:
            variables, lane = variables | other, lanes.pop(other) + lane
        lanes.setdefault(variables, []).extend(lane)
    return [lane for lane in lanes.values() if any(guessed[each.violated] is not t.FALSE for each in lane)]


def _bearing_on(terms: Sequence[Term], assumptions: Sequence[Term]) -> list[Term]:
    """The assumptions that share a variable with the terms, directly or through each other."""
    variables, others = _variables(terms), {assumption: _variables([assumption]) for assumption in assumptions}
    while joining := [assumption for assumption, own in others.items() if own & variables]:
        variables = variables.union(*map(others.pop, joining))
    return [assumption for assumption in assumptions if assumption not in others]


def _worth_asking(obligations: list[Obligation], assumptions: Sequence[Term], solver: Solver) -> list[Obligation]:
    """Once an excused difference rules a proof out, a failure gets a short search. To exclude one takes circuits."""

    def is_violated(some: Sequence[Obligation]) -> bool:
        return solver.check([*assumptions, t.or_(*[each.violated for each in some])], effort=_EXCUSED_EFFORT).sat

    excused = [each for each in obligations if not each.conclusive]
    if is_violated(excused) and not is_violated([each for each in obligations if each.conclusive]):
        return excused
    return obligations


def fails_for_every_choice(comparison: Comparison, model: Model) -> bool:
    """Whether these inputs are a counterexample. No solver is used."""
    if not all(model[assumption] for assumption in comparison.env.assumptions):
        return False
    failure = t.or_(*[obligation.violated for obligation in comparison.obligations() if obligation.conclusive])
    hints, uses = comparison.source.choices.hints, comparison.env.uses
    theirs = [(term, uses[term]) for term in t.walk([failure]) if term in uses and term not in hints]
    guess = _with_floats(comparison, comparison.source.choices.likely() | _float_bits(comparison))
    if not uses and not model[t.substitute([failure], guess)[0]]:
        return False
    [failure] = with_inputs([failure], model, hints)
    choices = [term for term in t.walk([failure]) if term.op == "var"]
    seen = {c: {model[term] for term in _visible_values(uses[c], theirs)} for c in choices if c in uses}
    if prod(len(seen[c]) if c in seen else 1 << c.sort for c in choices) > 1 << _MAX_BITS_TRIED:
        raise Unsupported("there are too many values to try for its undef and frozen lanes, or its NaNs")
    tries = product(*[seen.get(choice) or range(1 << choice.sort) for choice in choices])
    return all(Model({c.data: value for c, value in zip(choices, values, strict=True)})[failure] for values in tries)


def _visible_values(values: ValueSet, theirs: Sequence[tuple[Term, ValueSet]]) -> list[Term]:
    """A use of an undef input in the source may see only what the target's uses show to be among its values."""
    return [values.member, *[seen_as(values, [use]) for use in theirs]]


def with_inputs(terms: Sequence[Term], model: Model, choices: Mapping[Term, Term]) -> list[Term]:
    """Terms with the model's values put in for all but the choices."""
    variables = [leaf for leaf in t.walk(terms) if leaf.op == "var" and leaf not in choices]
    return t.substitute(terms, {leaf: t.const(model[leaf], leaf.sort) for leaf in variables})


def _reached(comparison: Comparison) -> Term:
    """A function with no output is still checked for having none."""
    undefs = comparison.source.choices.undefs if not comparison.env.both_ir else ()
    outputs = [
        replace(output, wanted=[cell for cell in output.wanted if cell.value not in undefs]).is_defined()
        for output in comparison.outputs
    ]
    calls = list(map(comparison.binding, comparison.source.trace.events))
    return t.or_(*outputs, *calls) if outputs or calls else comparison.defined


def _in_order(comparison: Comparison, terms: Iterable[Term], assumptions: Sequence[Term]) -> list[Term]:
    """Smallest means least poison, then the least arguments, and then the least of all that is hidden."""
    present = dict.fromkeys(term for term in [*terms, *t.walk(assumptions)] if term.op == "var")
    lanes = [lane for given in comparison.env.inputs.values() for lane in given.lanes]
    flags = [term for term in present if term.sort == t.BOOL]
    ordered = dict.fromkeys([*flags, *comparison.env.windows, *[lane.value for lane in lanes], *present])
    keys = {flag: bit(flag) for flag in flags}
    for given in comparison.env.inputs.values():
        if format := lane_format(given.type):
            keys |= {lane.value: t.concat(*floats.simplicity(format, lane.value)) for lane in given.lanes}
    return [keys.get(variable, variable) for variable in ordered if variable in present]


def _with_floats(comparison: Comparison, guess: _Guess) -> _Guess:
    if not (steps := comparison.source.floats.steps):
        return guess
    computed = [term for _, term in comparison.computed]
    return match_floats(steps, comparison.their_float_steps, computed, guess)


def _float_bits(comparison: Comparison) -> _Guess:
    """The payloads of NaNs and the signs of zeros, as the target's outputs show them."""
    made = [choice for step in comparison.source.floats.steps for choice in step.choices]
    shown = _read_off(comparison) if made else {}
    bits = {choice: shown[choice] for what, choice in made if what in (NAN_BITS, ZERO_SIGN) and choice in shown}
    return bits | {
        flag: t.const(1, 1) for (what, flag), (_, sign) in pairwise(made) if what == OTHER_ZERO and sign in bits
    }


def _matching_uses(
    comparison: Comparison, obligations: Sequence[Obligation], likely: _Guess
) -> tuple[_Guess, list[Term]]:
    """A first guess where inputs may be undef, and the obligations under it.

    No frozen value is made to depend on an undef of the target's, which a later use could see otherwise.
    """
    ours, theirs, env = comparison.source.choices, comparison.their_choices, comparison.env
    assert theirs is not None
    matcher, guess = UseMatcher(ours, theirs), dict(likely)
    for choice, value in _read_off(comparison).items():
        if choice not in env.uses and (choice in ours.undefs or not theirs.undefs_in([Lane(value)])):
            guess[choice] = value
    in_outputs: set[Term] = set()
    for output in reversed(comparison.outputs):
        for part in ("provenance", "poison", "value"):  # the last to match a choice decides
            wanted, got = ([getattr(cell, part) for cell in cells] for cells in (output.wanted, output.got))
            guess |= matcher.match(wanted, got)
            in_outputs.update(t.walk(wanted, skip=in_outputs))
    guess = _with_floats(comparison, guess | _float_bits(comparison))

    # Undefined behaviour under any choice excuses the target, so for each obligation the uses that lead only to it may
    # follow the uses that this obligation is about.
    faults = [fault.condition for fault in comparison.source.trace.memory.faults]
    free = {use for use in t.walk(faults) if use in env.uses and use in ours.undefs and use not in in_outputs}
    faults = [fault for fault in faults if not free.isdisjoint(t.walk([fault]))]
    firsts = t.substitute([each.violated for each in obligations], {c: v for c, v in guess.items() if c not in free})
    by_uses: dict[frozenset[Term], _Guess] = {}
    for n, obligation in enumerate(obligations if free else ()):
        about = _target_terms(obligation)
        uses = frozenset(term for term in t.walk(about) if term in env.uses)
        if uses not in by_uses:
            matched = {use: value for fault in faults for use, value in matcher.match([fault], about).items()}
            by_uses[uses] = {use: matched.get(use, guess[use]) for use in free}
        [firsts[n]] = t.substitute([firsts[n]], by_uses[uses])
    return guess, firsts


def _rearranged(choices: Sequence[Term], first: _Guess, comparison: Comparison) -> Iterator[_Guess]:
    """Guesses in which the uses of each input all see the first one's value, all the last one's, or go in reverse."""
    present, by_input = set(choices) & comparison.source.choices.undefs, defaultdict(list)
    for use, values in comparison.env.uses.items():
        if use in present and first[use] is not values.member:
            by_input[values].append(use)
    for end in (0, -1):
        yield {use: first[group[end]] for group in by_input.values() for use in group}
    yield {use: first[other] for group in by_input.values() for use, other in zip(group, group[::-1], strict=True)}


def _target_terms(obligation: Obligation) -> list[Term]:
    match obligation.detail:
        case Cell(output, place):
            return [output.got[place].value, output.got[place].poison]
        case Fault(condition):
            return [condition]
    return []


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


def _candidates(choice: Term, earlier: Sequence[_Guess], comparison: Comparison) -> list[Term]:
    """Terms that a compiler may have put for a choice, the likeliest first."""
    pool = [lane.value for given in comparison.env.inputs.values() for lane in given.lanes]
    pool += [term for _, term in comparison.computed]
    fitting = islice((t.extract(term, 0, choice.sort) for term in reversed(pool) if term.sort >= choice.sort), 64)
    edges = [t.const(value, choice.sort) for value in (-1, 1, 1 << choice.sort - 1, (1 << choice.sort - 1) - 1)]
    return [*[guess[choice] for guess in earlier], t.const(0, choice.sort), *fitting, *edges]


def _generalise(
    candidates: Mapping[Term, Sequence[Term]], inputs: Model, acceptable: Term, values: Model, solver: Solver
) -> _Guess:
    """Terms for the choices that are `acceptable` on these inputs, and that stand a chance on others too."""
    options = {choice: {inputs[term]: term for term in reversed(ranked)} for choice, ranked in candidates.items()}
    among = [t.or_(*[t.eq(choice, t.const(value, choice.sort)) for value in own]) for choice, own in options.items()]
    answer = solver.check([acceptable, *among])
    values = answer.model if answer.sat and answer.model else values
    return {choice: own.get(values[choice], t.const(values[choice], choice.sort)) for choice, own in options.items()}
