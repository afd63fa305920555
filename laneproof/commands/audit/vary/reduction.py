"""The smaller drafts to try when one fails. Each is put in a canonical form, so that reductions soon meet."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import count

from laneproof.commands.audit.vary.drafts import LABEL, Draft, FunctionDraft, GlobalDraft, Inapplicable, IrStep
from laneproof.commands.audit.vary.edits import without
from laneproof.commands.audit.vary.initializers import smaller_globals
from laneproof.commands.audit.vary.retyping import (
    USUAL_WIDTHS,
    bits_of,
    connected,
    generic_name,
    is_integer,
    lanes_of,
    parts_of,
    replacing_count,
    replacing_lane,
    retyped,
    with_result,
    with_usual_lanes,
)
from laneproof.ir.module import Parameter
from laneproof.ir.parser import OPERATORS
from laneproof.ir.types import VOID, IntType, OtherType, StructType, scalar_of
from laneproof.ir.values import Aggregate, Local, Poison, Scalar, Undef, Value
from laneproof.support.errors import Unsupported

_PURE = OPERATORS | {"phi", "alloca", "extractvalue", "insertvalue"}
_Candidate = Callable[[], Draft]


def smaller(draft: Draft) -> Iterator[Draft]:
    """The boldest first."""
    makers = (edit.apply for edit in smaller_globals(draft)) if isinstance(draft, GlobalDraft) else _candidates(draft)
    for make in makers:
        try:
            made = make()
            yield made if isinstance(made, GlobalDraft) else canonical(made)
        except (Inapplicable, Unsupported):
            continue


def canonical(draft: FunctionDraft) -> FunctionDraft:
    """With no dead code and no unused parameter, and with names that tell only a value's place."""
    steps = list(draft.steps)
    while dead := [step for step in steps if _is_pure(step) and not any(each.uses(step.name) for each in steps)]:
        steps = [step for step in steps if all(step is not each for each in dead)]
    parameters = [each for each in draft.parameters if any(step.uses(each.name) for step in steps)]
    parameters = parameters or list(draft.parameters[:1] if len(steps) == 1 else ())
    names = {each.name: chr(ord("a") + n) if n < 8 else f"a{n}" for n, each in enumerate(parameters)}
    numbers = count(1)
    names |= {step.name: f"{'block' if step.op == LABEL else 'v'}{next(numbers)}" for step in steps if step.name}
    return replace(draft, parameters=tuple(parameters), steps=tuple(steps)).renamed(names)


def _is_pure(step: IrStep) -> bool:
    is_plain_load = step.op == "load" and not step.flags
    return step.op in _PURE or is_plain_load or bool(generic_name(step))


def _candidates(draft: FunctionDraft) -> Iterator[_Candidate]:
    indices = [n for n, step in enumerate(draft.steps) if step.op not in (LABEL, "ret", "br", "switch", "unreachable")]
    if indices or len(draft.parameters) > 1:
        yield from (partial(_passed_through, draft, each) for each in draft.parameters if bits_of(each.type))
    if len(indices) > 1:
        yield from (partial(_alone, draft, n) for n in indices if draft.steps[n].op not in ("phi", "alloca"))
    for n, step in enumerate(draft.steps):
        if step.op in ("br", "switch") and len(set(step.labels)) > 1:
            yield from (partial(_with_jump, draft, n, label) for label in dict.fromkeys(step.labels))
    if draft.is_straight:
        yield from (partial(_ending_at, draft, n) for n in indices[:-1])
        if draft.result != VOID and any(not _is_pure(draft.steps[n]) for n in indices):
            yield partial(with_result(draft, VOID).splice, len(draft.steps) - 1, IrStep("ret"))
    for n in reversed(indices):
        if draft.steps[n].has_value and draft.steps[n].op != "alloca":
            yield partial(_as_parameter, draft, n)
        if draft.steps[n].op not in ("phi", "alloca"):
            yield from (partial(without, draft, n, choice) for choice in range(2 if draft.steps[n].name else 1))
    yield from _simpler_types(draft)
    yield from _plainer(draft)


def _returning(draft: FunctionDraft, steps: list[IrStep], value: Value | None) -> FunctionDraft:
    """Lanes of odd width are widened, since a result that has them would show a defect of its own."""
    if value is None:
        return replace(with_result(draft, VOID), steps=(*steps, IrStep("ret")))
    assert isinstance(value, Local)
    if isinstance(value.type, OtherType):
        raise Inapplicable
    type_ = value.type if value.type == draft.result else with_usual_lanes(value.type)
    plain = {name: each for name, each in draft.attributes.items() if not name.endswith("_kernel")}
    result = with_result(replace(draft, attributes=plain), type_)
    return connected(replace(result, steps=(*steps, IrStep("ret", operands=(Local(type_, value.name),)))))


def _passed_through(draft: FunctionDraft, parameter: Parameter) -> FunctionDraft:
    alone = replace(with_result(draft, parameter.type), parameters=(parameter,), trailer="")
    return _returning(alone, [], Local(parameter.type, parameter.name))


def _alone(draft: FunctionDraft, index: int) -> FunctionDraft:
    step, own = draft.steps[index], {each.name: each for each in draft.parameters}
    used = {each.name: each.type for each in (*step.operands, step.callee) if isinstance(each, Local)}
    parameters = [own.get(name) or Parameter(name, with_usual_lanes(type_), {}) for name, type_ in used.items()]
    return _returning(replace(draft, parameters=tuple(parameters)), [step], step.value if step.name else None)


def _ending_at(draft: FunctionDraft, index: int) -> FunctionDraft:
    step = draft.steps[index]
    return _returning(draft, list(draft.steps[: index + 1]), step.value if step.name and step.op != "alloca" else None)


def _as_parameter(draft: FunctionDraft, index: int) -> FunctionDraft:
    value = draft.steps[index].value
    parameter = Parameter(value.name, with_usual_lanes(value.type), {})
    made = canonical(connected(replace(draft.splice(index), parameters=(*draft.parameters, parameter))))
    if len(made.steps) >= len(draft.steps):  # the step was the conversion that the parameter would need
        raise Inapplicable
    return made


def _with_jump(draft: FunctionDraft, index: int, label: str) -> FunctionDraft:
    """A branch always goes one way. What it no longer reaches is dropped, and a chain of blocks becomes one."""
    blocks: dict[str, list[IrStep]] = {}
    for step in draft.splice(index, IrStep("br", labels=(label,))).steps:
        if step.op == LABEL:
            block = blocks[step.name or ""] = []
        else:
            block.append(step)
    reached = [next(iter(blocks))]
    for name in reached:
        reached += [each for each in dict.fromkeys(blocks[name][-1].labels) if each not in reached]
    is_chain = all(len(blocks[name][-1].labels) <= 1 for name in reached) and not blocks[reached[-1]][-1].labels
    steps, resolved = [], []
    for name in reached if is_chain else [name for name in blocks if name in reached]:
        steps += [] if is_chain else [IrStep(LABEL, name)]
        for step in blocks[name]:
            if step.op == "phi":
                incoming = dict(zip(step.labels, step.operands, strict=True))
                sources = [each for each in reached for target in blocks[each][-1].labels if target == name]
                step = replace(step, labels=tuple(sources), operands=tuple(incoming[each] for each in sources))
            if is_chain and step.op == "phi":
                resolved.append(step)
            elif not (is_chain and step.labels):
                steps.append(step)
    draft = replace(draft, steps=tuple(steps))
    for phi in reversed(resolved):
        draft = draft.substitute(phi.name, phi.operands[0])
    return draft


def _simpler_types(draft: FunctionDraft) -> Iterator[_Candidate]:
    types = [draft.result, *[each.type for each in draft.parameters], *[step.type for step in draft.steps]]
    parts = list(dict.fromkeys(part for type_ in types for part in parts_of(type_)))
    for lanes in sorted({lanes_of(part) for part in parts} - {0}, reverse=True):
        for fewer in [each for each in dict.fromkeys((0, 2, lanes // 2, lanes - 1)) if each < lanes and each != 1]:
            yield partial(_no_longer, draft, partial(retyped, draft, replacing_count(lanes, fewer)))
    for lane in dict.fromkeys(scalar_of(part) for part in parts if is_integer(part)):
        if bits_of(lane) not in (1, *USUAL_WIDTHS):
            usual = IntType(next((bits for bits in USUAL_WIDTHS if bits > bits_of(lane)), 64))
            yield partial(_no_longer, draft, partial(retyped, draft, replacing_lane(lane, usual)))
    if isinstance(draft.result, StructType) or any(isinstance(each.type, StructType) for each in draft.parameters):
        yield from (partial(_passed_through, draft, each) for each in draft.parameters if len(draft.steps) > 1)


def _no_longer(draft: FunctionDraft, make: Callable[[], FunctionDraft]) -> FunctionDraft:
    if len((made := canonical(make())).steps) > len(draft.steps):
        raise Inapplicable
    return made


def _plainer(draft: FunctionDraft) -> Iterator[_Candidate]:
    """Without a flag, an attribute, or a lane that is poison."""
    if draft.trailer:
        yield partial(replace, draft, trailer="")
    if draft.attributes:
        yield partial(replace, draft, attributes={})
    if any(each.attributes and "byval" not in each.attributes for each in draft.parameters):
        bare = [each if "byval" in each.attributes else replace(each, attributes={}) for each in draft.parameters]
        yield partial(replace, draft, parameters=tuple(bare))
    for n, step in enumerate(draft.steps):
        for flag in sorted(step.flags - {"atomic"}):
            yield partial(draft.splice, n, replace(step, flags=step.flags - {flag}))
        if step.metadata:
            yield partial(draft.splice, n, replace(step, metadata={}))
        for place, operand in enumerate(step.operands):
            lanes = operand.elements if isinstance(operand, Aggregate) and lanes_of(operand.type) else ()
            if any(isinstance(lane, Poison | Undef) for lane in lanes):
                defined = tuple(Scalar(lane.type, 0) if isinstance(lane, Poison | Undef) else lane for lane in lanes)
                yield partial(draft.splice, n, step.with_operand(place, Aggregate(operand.type, defined)))
