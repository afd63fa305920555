"""What can tell a mutant from the original: a claim, by failing, or a table, by another row. And inputs for them."""

import inspect
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, product
from types import CodeType
from typing import Any

from laneproof.commands.mutate import trials
from laneproof.commands.mutate.mutants import Mutant
from laneproof.commands.mutate.reach import Reach, reach_of
from laneproof.commands.mutate.routes import Route
from laneproof.commands.mutate.trials import Observation
from laneproof.lang.claims import Claim, Table
from laneproof.lang.floats import Float
from laneproof.lang.lanes import width_of
from laneproof.python.cases import ClaimParameter, arguments_from, parameters_of, to_json
from laneproof.python.prove import ClaimSearch
from laneproof.python.scalars import encoding
from laneproof.smt.solver import Solver

_SIZES = (*range(10), 12, 16, 17, 24, 32)
_MAX_CASES = 64
_MAX_ALIKE = 4  # probes that take the same path
_MAX_PROBE_STEPS = 150_000  # for all of one oracle's probes, which a mutant that none kills must run through


@dataclass(frozen=True, eq=False)
class Oracle:
    judge: Claim[Any] | Table[Any, Any]
    routes: Sequence[Route] | None = None
    """Every way in which it calls the model, if that is known."""

    @property
    def name(self) -> str:
        return self.judge.name

    @cached_property
    def has_long_loops(self) -> bool:
        return isinstance(self.judge, Claim) and ClaimSearch(self.judge, Solver()).has_long_loops()

    @cached_property
    def parameters(self) -> tuple[ClaimParameter, ...]:
        return parameters_of(self.judge.function)

    @cached_property
    def signature(self) -> inspect.Signature:
        return inspect.signature(self.judge.function)

    @cached_property
    def reach(self) -> Reach:
        return reach_of([self.judge])

    def probes(self) -> Iterator["Test"]:
        """Small inputs with telling values, which show most faults at a fraction of the solver's cost."""
        cases = list(islice(product(*[parameter.options for parameter in self.parameters]), _MAX_CASES))
        fills = ["rising", "falling"]
        if any(parameter.may_be_undefined for parameter in self.parameters):
            fills.append("holed")
        inputs = (
            {
                parameter.name: _value(parameter, option, size, place, fill)
                for place, (parameter, option) in enumerate(zip(self.parameters, case, strict=True))
            }
            for size, case, fill in product(_SIZES, cases, fills)
        )
        steps, alike = 0, Counter[object]()
        for given in {repr(given): given for given in inputs}.values():
            probe = Test(self, given, _MAX_PROBE_STEPS)
            if (steps := steps + probe.original.steps) > _MAX_PROBE_STEPS:
                return
            alike[path := (probe.original.lines, probe.original.steps)] += 1
            if probe.passes and alike[path] <= _MAX_ALIKE:
                yield probe


@dataclass(frozen=True, eq=False)
class Test:
    oracle: Oracle
    inputs: dict[str, Any]
    """As JSON."""
    max_steps: int = trials.MAX_STEPS

    @property
    def size(self) -> int:
        return sum(value.get("length", 0) for value in self.inputs.values() if isinstance(value, dict))

    def arguments(self) -> dict[str, Any]:
        return arguments_from(self.oracle.parameters, self.inputs) or {}

    def run(self, max_steps: int, watched: Collection[CodeType] = ()) -> Observation:
        bound = inspect.BoundArguments(self.oracle.signature, self.arguments())
        self.oracle.reach.clear_caches()
        return trials.run(lambda: self.oracle.judge(*bound.args, **bound.kwargs), max_steps, watched)

    @cached_property
    def original(self) -> Observation:
        return self.run(self.max_steps)

    @property
    def passes(self) -> bool:
        return not (self.original.failure or self.original.outside)

    def kills(self, mutant: Mutant) -> bool:
        if not (self.passes and mutant.is_among(self.original.lines)):
            return False
        with mutant.applied():
            trial = self.run(5 * self.original.step_limit)  # a test must not count a mutant that is only slower
        return bool(trial.failure) or trials.spelled(trial.value) != trials.spelled(self.original.value)


def _value(parameter: ClaimParameter, option: Any, size: int, place: int, fill: str) -> Any:
    """A vector has `size` lanes, and a number is near `size`."""
    if parameter.kind is None:
        return to_json(option)
    bits = option or width_of(parameter.kind)
    if not parameter.is_vector:
        return _element(parameter, None, size + place, "holed" if fill == "holed" and not size else "rising")
    lanes = [_element(parameter, option, index + place, fill) for index in range(size)]
    return {"length": size, "bits": bits, "lanes": lanes}


def _element(parameter: ClaimParameter, bits: int | None, rank: int, fill: str) -> Any:
    """Rising from 1, falling from all ones, or falling with an undef for the first."""
    if parameter.members:
        return [_element(member, None, rank + n, fill) for n, member in enumerate(parameter.members)]
    if fill == "holed" and parameter.may_be_undefined and rank == 0:
        return "undef"
    if parameter.kind and issubclass(parameter.kind, Float):
        return to_json(parameter.kind(rank + 1 if fill == "rising" else -0.5 - rank))
    span = 1 << (bits or width_of(parameter.kind) or 8)
    number = (rank + 1 if fill == "rising" else -1 - rank) % span
    if parameter.kind is bool:
        return bool(number)
    is_negative = parameter.kind and encoding(parameter.kind).signed and number >= span // 2
    return number - span if is_negative else number
