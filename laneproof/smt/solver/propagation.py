"""Constraint propagation: simplifies a goal by the literals that it implies, and the ranges and values they fix."""

from collections.abc import Iterator

from laneproof.smt import terms as t
from laneproof.smt.solver.comparisons import Comparisons
from laneproof.smt.solver.few_values import confined_by
from laneproof.smt.solver.transform import Transform
from laneproof.smt.terms import BOOL, INT, Term
from laneproof.smt.terms.ranges import Range, signed_range, unsigned_range, wrapped

Literal = tuple[Term, bool]

_MAX_PASSES = 4
_SWEEPS = 3
_MAX_SHARED = 4096  # conditions that are followed through disjunctions


def propagated(goal: Term) -> Iterator[Transform]:
    """Passes until nothing changes, since the result of one may imply more."""
    for _ in range(_MAX_PASSES):
        if goal.is_const or (step := propagate(goal)).goal is goal:
            return
        yield step
        goal = step.goal


def propagate(goal: Term) -> Transform:
    literals = implied(goal)
    bounds = _Bounds()
    for _ in range(_SWEEPS):
        before = bounds.changes
        for literal in literals:
            bounds.assume(*literal)
        if bounds.changes == before:
            break
    done = bounds.variables()
    if done is None:
        return Transform(goal, t.FALSE, lambda leaf: leaf)

    values = {term: t.boolean(truth) for term, truth in literals}
    equations = [term.args for term, truth in literals if truth and term.op == "eq"]
    values |= {a: b for a, b in equations if b.is_const}
    definitions = _definitions(equations)
    facts: list[Term] = []
    terms = list(t.walk([*definitions.values(), goal]))
    comparisons = Comparisons(len(terms))
    for term in terms:
        if term in definitions:
            done[term] = done[definitions[term]]
            facts += _within(done[term], term.lo, term.hi)
            continue
        new = t.rebuild(term, [done[arg] for arg in term.args]) if term.args else done.get(term, term)
        if term.op in ("div", "mod") and (digit := _row_or_column(term, done, values)) is not None:
            new = digit
        done[term] = new = comparisons.simplified(new)
        if term in values:
            facts.append(t.eq(new, values[term]))
            done[term] = values[term]
    return Transform(goal, t.and_(*facts, done[goal]), done.__getitem__)


def _row_or_column(division: Term, done: dict[Term, Term], values: dict[Term, Term]) -> Term | None:
    """`(row * width + column) / width`, or the remainder, where `column < width` is a literal and nothing wraps."""
    total, divisor = map(_without_zeros, division.args)
    for product, column in (total.args, total.args[::-1]) if total.op == "add" and not divisor.is_const else ():
        for row, width in (product.args, product.args[::-1]) if product.op == "mul" else ():
            pairs = ((column, width), (_without_zeros(column), divisor))
            is_digit = any(a.sort == b.sort and values.get(t.lt(a, b)) is t.TRUE for a, b in pairs)
            if not (is_digit and _without_zeros(width) is divisor):
                continue
            row, width, column = done[row], done[width], done[column]
            if division.sort == INT:
                if column.lo is not None and column.lo >= 0:
                    return row if division.op == "div" else column
            elif not (unsigned_range(row)[1] * unsigned_range(width)[1] + unsigned_range(column)[1]) >> total.sort:
                return t.resize(row if division.op == "div" else column, division.sort)
            return None
    return None


def _without_zeros(word: Term) -> Term:
    return word.args[1] if word.op == "concat" and word.args[0].hi == 0 else word


def _within(term: Term, lo: int | None, hi: int | None) -> list[Term]:
    if term.sort == BOOL:
        return [t.eq(term, t.boolean(bool(lo)))] if lo == hi else []
    above = [] if lo is None else [t.le(t.const(lo, term.sort), term)]
    return above if hi is None else [*above, t.le(term, t.const(hi, term.sort))]


def _definitions(equations: list[tuple[Term, ...]]) -> dict[Term, Term]:
    """Variables that equal a term in which no such variable occurs."""
    definitions: dict[Term, Term] = {}
    used: set[Term] = set()
    for a, b in equations:
        for variable, value in ((a, b), (b, a)):
            if variable.op == "var" and not value.is_const and variable not in used and variable not in definitions:
                parts = list(t.walk([value], skip=used))
                if not any(part is variable or part in definitions for part in parts):
                    definitions[variable] = value
                    used.update(parts)
                    break
    return definitions


def _parts(term: Term, truth: bool) -> tuple[bool, list[Literal]]:
    """Whether a literal says that all of some others hold, rather than one of them; and those others."""
    if term.op == "not":
        return True, [(term.args[0], not truth)]
    if term.op in ("and", "or"):
        return (term.op == "and") == truth, [(arg, truth) for arg in term.args]
    return False, []


def _conjuncts(literal: Literal) -> Iterator[Literal]:
    seen, stack = set(), [literal]
    while stack:
        if (literal := stack.pop()) not in seen:
            seen.add(literal)
            every, parts = _parts(*literal)
            if every:
                stack += reversed(parts)
            else:
                yield literal


def conjuncts(goal: Term) -> list[Term]:
    return [term if truth else t.not_(term) for term, truth in _conjuncts((goal, True))]


def implied(goal: Term) -> list[Literal]:
    """The conjuncts of `goal`, and the conditions that all arms of a disjunction among them share."""
    literals = list(_conjuncts((goal, True)))
    numbered: list[Literal] = []
    implies: dict[Literal, int] = {}  # as sets of numbers, one to a bit
    choices = [literal for literal in literals if literal[0].op in ("and", "or")]
    stack = choices[::-1]
    while stack:
        literal = stack[-1]
        if literal in implies:
            stack.pop()
            continue
        every, parts = _parts(*literal)
        if missing := [part for part in parts if part not in implies]:
            stack += reversed(missing)
            continue
        shared = implies[parts[0]] if parts else 0
        for part in parts[1:]:
            shared = shared | implies[part] if every else shared & implies[part]
        if not every and len(numbered) < _MAX_SHARED:
            shared |= 1 << len(numbered)
            numbered.append(literal)
        implies[stack.pop()] = shared
    shared = 0
    for literal in choices:
        shared |= implies[literal]
    return list(dict.fromkeys(literals + [numbered[n] for n, bit in enumerate(f"{shared:b}"[::-1]) if bit == "1"]))


def _shifted(bounds: Range, low: int | None, high: int | None) -> Range:
    lo, hi = bounds
    return None if lo is None or low is None else lo + low, None if hi is None or high is None else hi + high


def _negated(bounds: Range) -> Range:
    lo, hi = bounds
    return None if hi is None else -hi, None if lo is None else -lo


def _meet(a: Range, b: Range) -> Range:
    lows, highs = [lo for lo in (a[0], b[0]) if lo is not None], [hi for hi in (a[1], b[1]) if hi is not None]
    return max(lows, default=None), min(highs, default=None)


class _Bounds:
    """What literals say of the ranges of terms, each read as unsigned or as signed."""

    def __init__(self) -> None:
        self.changes = 0
        self._known: dict[tuple[Term, bool], Range] = {}

    def assume(self, term: Term, truth: bool) -> None:
        if term.op in ("lt", "slt"):
            (lower, upper), signed = term.args if truth else term.args[::-1], term.op == "slt"
            self._limit(lower, signed, _shifted(self._of(upper, signed), None, -truth))
            self._limit(upper, signed, _shifted(self._of(lower, signed), +truth, None))
        elif term.op == "eq" and term.args[0].sort != BOOL:
            a, b = term.args
            lo, hi = self._of(a, False)
            if truth:
                self._limit(a, False, self._of(b, False))
                self._limit(b, False, (lo, hi))
            elif b.is_const:
                self._limit(a, False, (b.data + 1 if b.data == lo else lo, b.data - 1 if b.data == hi else hi))
        elif term.op == "var":
            self._limit(term, False, (+truth, +truth))
        elif term.op in ("and", "or"):
            for subject, values in confined_by(term, truth).items():
                self._limit(subject, False, (min(values), max(values)))

    def variables(self) -> dict[Term, Term] | None:
        """A narrower term for each variable that has one; None if some term has no value left."""
        narrower = {}
        for (term, signed), (lo, hi) in self._known.items():
            if lo is not None and hi is not None and lo > hi:
                return None
            if term.op != "var":
                continue
            if not signed and lo is not None and lo == hi:
                narrower[term] = t.const(lo, term.sort)
            elif not signed:
                width = INT if term.sort == INT or hi is None else hi.bit_length()
                fresh = t.var(term.data, width, lo, hi)
                narrower[term] = fresh if width == INT else t.resize(fresh, term.sort)
            elif lo is not None and hi is not None and lo < 0 <= hi and (term, False) not in self._known:
                width = max(hi, ~lo).bit_length() + 1
                if width < term.sort and unsigned_range(term) == (0, (1 << term.sort) - 1):
                    narrower[term] = t.resize(t.var(term.data, width), term.sort, signed=True)
        return narrower

    def _of(self, term: Term, signed: bool) -> Range:
        return self._known.get((term, signed)) or (signed_range(term) if signed else (term.lo, term.hi))

    def _limit(self, term: Term, signed: bool, bounds: Range, depth: int = 0) -> None:
        old = self._of(term, signed)
        new = lo, hi = _meet(old, bounds)
        if new == old or depth > 16:
            return
        self._known[term, signed] = new
        self.changes += 1
        if lo is not None and hi is not None and lo > hi:
            return
        if term.sort > 0:
            self._limit(term, not signed, wrapped(lo, hi, term.sort, signed=not signed), depth + 1)
        for operand, operand_signed, operand_bounds in self._consequences(term, signed, new):
            self._limit(operand, operand_signed, operand_bounds, depth + 1)

    def _consequences(self, term: Term, signed: bool, bounds: Range) -> Iterator[tuple[Term, bool, Range]]:
        """What a term's range says of its operands'."""
        if not term.args:
            return
        (lo, hi), a, b = bounds, term.args[0], term.args[-1]
        if term.op == "add" and term.sort > 0 and b.is_const:
            for reading in (False, True):
                yield a, reading, wrapped(*_shifted(bounds, -b.data, -b.data), a.sort, signed=reading)
        elif term.op == "add" and term.sort == INT:
            yield a, False, _shifted(bounds, *_negated(self._of(b, False)))
            yield b, False, _shifted(bounds, *_negated(self._of(a, False)))
        elif term.op == "sub" and term.sort == INT:
            yield a, False, _shifted(bounds, *self._of(b, False))
            yield b, False, _shifted(_negated(bounds), *self._of(a, False))
        elif term.op == "mul" and term.sort == INT and b.is_const and b.data > 0:
            yield a, False, (None if lo is None else -(-lo // b.data), None if hi is None else hi // b.data)
        elif term.op == "to_int" or (term.op == "sext" and signed):
            yield a, signed, bounds
        elif term.op == "concat" and a.hi == 0 and not signed:
            yield b, False, bounds
        elif term.op == "extract" and term.data + term.sort == a.sort and lo is not None and hi is not None:
            yield a, signed, (lo << term.data, ((hi + 1) << term.data) - 1)
