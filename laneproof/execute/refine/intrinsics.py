"""Runs the intrinsics that LLVM's own table lacks: a target's, and those that a behaviour gives a Python meaning."""

from collections.abc import Callable, Sequence
from functools import cache
from inspect import signature

from laneproof.execute.refine.float_rules import FloatEvaluator
from laneproof.execute.target import TargetIntrinsic
from laneproof.ir.lanes import Lane, choose, regroup
from laneproof.ir.semantics import bit, truth
from laneproof.lang.intrinsics import Intrinsic, MachineInstruction
from laneproof.lang.lanes import POISON, UNDEF, Lanes
from laneproof.lang.words import U8, U16, U32, U64
from laneproof.smt import terms as t
from laneproof.smt.solver import Solver
from laneproof.smt.terms import Term
from laneproof.support import behaviours
from laneproof.support.errors import Unsupported

_KINDS: dict[int, type] = {1: bool, 8: U8, 16: U16, 32: U32, 64: U64}


@cache
def _offered() -> list[Intrinsic]:
    return behaviours.collect(Intrinsic, "intrinsics")


def meaning_of(callee: str) -> Intrinsic | None:
    """The one with the longest name that fits."""
    fitting = [each for each in _offered() if f"{callee}.".startswith(f"{each.name}.")]
    return max(fitting, key=lambda each: len(each.name), default=None)


@cache
def offered_instructions() -> dict[str, MachineInstruction]:
    return {each.name: each for each in behaviours.collect(MachineInstruction, "intrinsics")}


def apply_own(
    intrinsic: TargetIntrinsic,
    name: str,
    operands: Sequence[Sequence[Lane]],
    widths: Sequence[int],
    rules: FloatEvaluator,
) -> list[Lane]:
    """Poison stays in its lane if each operand has as many lanes as the result."""
    try:
        words = [t.concat(*[lane.value for lane in reversed(lanes)]) for lanes in operands]
        parts, own = intrinsic.compute(*words), intrinsic.poison(*words) if intrinsic.poison else t.FALSE
        if format := intrinsic.format:
            parts = [rules.with_any_nan(format, part) for part in parts]
        values = regroup(parts, widths[0])
        if [value.sort for value in values] != [*widths]:
            raise TypeError("the result has another width")
    except (TypeError, ValueError, IndexError):
        raise Unsupported(f"the operands do not suit {name}") from None
    if all(len(lanes) == len(values) for lanes in operands):
        return [Lane(value, t.or_(own, *[lanes[n].poison for lanes in operands])) for n, value in enumerate(values)]
    return [Lane(value, t.or_(own, *[lane.poison for lanes in operands for lane in lanes])) for value in values]


def apply(
    intrinsic: Intrinsic | MachineInstruction,
    operands: Sequence[Sequence[Lane]],
    widths: Sequence[int],
    undef: Callable[[int], Term] | None = None,
) -> tuple[list[Lane], list[tuple[Term, str]]]:
    """The result's lanes, and each condition under which the call has undefined behaviour.

    With no `undef`, an undef lane is poison.
    """
    from laneproof.python import values
    from laneproof.python.execute import execute, lanes_of

    def as_value(lane: Lane) -> values.Value:
        kind = _KINDS[lane.value.sort]
        return values.merge(lane.poison, POISON, values.number(kind, truth(lane.value) if kind is bool else lane.value))

    def as_lane(value: values.Value, width: int) -> Lane:
        result = Lane(t.const(0, width), t.TRUE)
        for guard, each in values.alternatives(value):
            if each is UNDEF:
                result = choose(guard, Lane(undef(width)) if undef else Lane(t.const(0, width), t.TRUE), result)
            elif values.is_number(each):
                term = values.term_of(each)
                if term.sort in (t.BOOL, t.INT):
                    term = bit(term) if term.sort == t.BOOL else t.from_int(term, width)
                if term.sort != width:
                    raise Unsupported(f"the meaning of {intrinsic.name} gives i{term.sort} where i{width} is due")
                result = choose(guard, Lane(term), result)
            elif each is not POISON and each is not values.Absent.NOTHING:
                raise Unsupported(f"the meaning of {intrinsic.name} gives a lane that is no number")
        return result

    if any(len({lane.value.sort for lane in lanes} & _KINDS.keys()) != 1 for lanes in operands) or len({*widths}) > 1:
        raise Unsupported(f"{intrinsic.name} is modelled only on scalars and vectors of 1, 8, 16, 32 or 64 bits")
    given = [lanes_of(map(as_value, lanes), lanes[0].value.sort) for lanes in operands]
    try:
        arguments = signature(intrinsic.meaning).bind(len(widths), max(widths, default=0), *given).arguments
    except TypeError:
        raise Unsupported(f"{intrinsic.name} is not modelled with {len(given)} operands") from None
    run = execute(intrinsic.meaning, arguments, Solver())
    if limit := next((each for each in run.obligations if not each.conclusive and each.violated is not t.FALSE), None):
        raise Unsupported(f"in the meaning of {intrinsic.name}: {limit.message}", limit.location)
    undefined = [(each.violated, f"{intrinsic.name}: {each.message}") for each in run.obligations]
    undefined.append((t.not_(run.returns), f"{intrinsic.name} is called outside its domain"))
    if run.returns is t.FALSE or not widths:
        return [Lane(t.const(0, width), t.TRUE) for width in widths], undefined
    is_lanes = isinstance(run.value, values.Ref) and run.value.kind is Lanes
    if not is_lanes or run.load(run.value).length is not t.integer(len(widths)):
        raise Unsupported(f"the meaning of {intrinsic.name} does not return Lanes of length {len(widths)}")
    return [as_lane(run.load(run.value).read(t.integer(n)), width) for n, width in enumerate(widths)], undefined
