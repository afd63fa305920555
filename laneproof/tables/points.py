"""Points, which give each variable of a case a value, and the two ways between them and terms."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from laneproof import terms as t
from laneproof.terms.meaning import compute

Point = tuple[int, ...]
"""Unsigned for a bit-vector, 0 or 1 for a Boolean."""

_SHORTEST_RUN = 4  # evenly spaced values are cheaper to list than to describe, up to here


def model_at(variables: Sequence[t.Term], point: Point) -> t.Model:
    return t.Model({variable.data: value for variable, value in zip(variables, point, strict=True)})


def predicate(condition: t.Term, variables: Sequence[t.Term]) -> Callable[[Point], bool]:
    """`condition` as a function of a point. It is a `Model`'s answer, with the order of the work planned once."""
    if any(term.op == "forall" for term in t.walk([condition])):
        return lambda point: bool(model_at(variables, point)[condition])
    slots = {variable: slot for slot, variable in enumerate(variables)}
    constants = [term for term in t.walk([condition]) if term.is_const]
    slots |= {term: len(variables) + slot for slot, term in enumerate(constants)}
    known = [term.data for term in constants]
    stages = []
    for conjunct in _conjuncts(condition):
        steps = []
        for term in list(t.walk([conjunct], skip=slots)):
            steps.append((term.op, term.sort, term.args, term.data, [slots[arg] for arg in term.args]))
            slots[term] = len(slots)
        stages.append((steps, slots[conjunct]))

    def holds(point: Point) -> bool:
        values = [*point, *known]
        for steps, outcome in stages:
            for op, sort, args, data, operands in steps:
                values.append(compute(op, sort, args, data, [values[slot] for slot in operands]))
            if not values[outcome]:
                return False
        return True

    return holds


def _conjuncts(condition: t.Term) -> list[t.Term]:
    found: dict[t.Term, None] = {}
    entered: set[t.Term] = set()
    stack = [condition]
    while stack:
        term = stack.pop()
        if term.op != "and":
            found[term] = None
        elif term not in entered:
            entered.add(term)
            stack += reversed(term.args)
    return list(found)


def without_products(condition: t.Term) -> t.Term:
    """A condition that holds wherever this one does, and has no product of unknowns or division by one."""
    # For each term that has one: something that it implies, and something that implies it.
    bounds: dict[t.Term, tuple[t.Term, t.Term]] = {}
    for term in t.walk([condition]):
        if not t.is_nonlinear(term) and not any(arg in bounds for arg in term.args):
            continue
        wider, narrower = zip(*[bounds.get(arg, (arg, arg)) for arg in term.args], strict=True)
        if term.op in ("and", "or"):
            bounds[term] = t.rebuild(term, wider), t.rebuild(term, narrower)
        elif term.op == "not":
            bounds[term] = t.not_(narrower[0]), t.not_(wider[0])
        elif term.op == "ite" and term.sort == t.BOOL and term.args[0] not in bounds:
            bounds[term] = t.ite(*wider), t.ite(*narrower)
        else:
            bounds[term] = t.TRUE, t.FALSE
    return bounds[condition][0] if condition in bounds else condition


def among(variables: Sequence[t.Term], points: Sequence[Point]) -> t.Term:
    """True on these points and on no others. Values that go on in the same way share one branch."""
    if not variables or not points:
        return t.boolean(bool(points))
    tails = defaultdict(list)
    for point in sorted(points):
        tails[point[0]].append(point[1:])
    heads = defaultdict(list)
    for head, tail in tails.items():
        heads[tuple(tail)].append(head)
    return t.or_(
        *[t.and_(t.or_(*_runs(variables[0], values)), among(variables[1:], tail)) for tail, values in heads.items()]
    )


def _runs(variable: t.Term, values: Sequence[int]) -> Iterator[t.Term]:
    """Terms that together hold on just these ascending values."""
    start = 0
    while start < len(values):
        end = start + 1
        step = values[end] - values[start] if end < len(values) else 1
        while end < len(values) and values[end] - values[end - 1] == step:
            end += 1
        if end - start < _SHORTEST_RUN:
            yield t.eq(variable, t.const(values[start], variable.sort))
            start += 1
            continue
        remainder = t.mod(variable, t.const(step, variable.sort))
        in_step = t.TRUE if step == 1 else t.eq(remainder, t.const(values[start] % step, variable.sort))
        first, last = t.const(values[start], variable.sort), t.const(values[end - 1], variable.sort)
        yield t.and_(t.le(first, variable), t.le(variable, last), in_step)
        start = end
