"""Points, which give each variable of a case a value, and the two ways between them and terms."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from math import inf
from typing import Any, cast

from laneproof.smt import terms as t
from laneproof.smt.terms.meaning import MEANING

Point = tuple[int, ...]
"""Unsigned for a bit-vector, 0 or 1 for a Boolean."""
Box = tuple[tuple[float, float], ...]
"""The least and greatest value on each axis. An integer's may be infinite."""

_SHORTEST_RUN = 4  # evenly spaced values are cheaper to list than to describe, up to here


def model_at(variables: Sequence[t.Term], point: Point) -> t.Model:
    return t.Model({variable.data: value for variable, value in zip(variables, point, strict=True)})


def whole_box(variables: Sequence[t.Term]) -> Box:
    return tuple((-inf if v.lo is None else v.lo, inf if v.hi is None else v.hi) for v in variables)


def predicate(condition: t.Term, variables: Sequence[t.Term]) -> Callable[[Point], bool]:
    """`condition` as a function of a point. It gives a `Model`'s answer, as straight-line Python for speed."""
    if condition.quantified:
        return lambda point: bool(model_at(variables, point)[condition])
    names = {variable: f"point[{axis}]" for axis, variable in enumerate(variables)}
    lines = ["def holds(point):"]
    scope: dict[str, Any] = {f"{op}_": meaning for op, meaning in MEANING.items()}
    for conjunct in _conjuncts(condition):
        for term in list(t.walk([conjunct], skip=names)):
            names[term] = hex(term.data) if term.is_const else f"v{len(names)}"
            if term.op == "float":
                scope[f"{names[term]}_"] = term.data
                lines.append(f"{names[term]} = {names[term]}_({', '.join(names[arg] for arg in term.args)})")
            elif not term.is_const:
                lines.append(f"{names[term]} = {_expression(term, [names[arg] for arg in term.args])}")
        lines.append(f"if not {names[conjunct]}: return False")
    exec("\n ".join([*lines, "return True"]), scope)
    return cast(Callable[[Point], bool], scope["holds"])


def _expression(term: t.Term, operands: list[str]) -> str:
    if term.op == "extract":
        value = f"{operands[0]} >> {term.data}"
    else:
        value = f"{term.op}_({term.args[-1].sort}, {', '.join(operands)})"
    return f"{value} & {hex((1 << term.sort) - 1)}" if term.sort > 0 else value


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


def relaxed(condition: t.Term, variables: Sequence[t.Term]) -> t.Term:
    """A condition that this one implies, with no other variables, and no product of unknowns or division by one."""
    # For each term that has any of those: something that it implies, and something that implies it.
    bounds: dict[t.Term, tuple[t.Term, t.Term]] = {}
    for term in t.walk([condition]):
        if t.is_nonlinear(term) or (term.op == "var" and term not in variables):
            bounds[term] = t.TRUE, t.FALSE
        if not any(arg in bounds for arg in term.args):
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
