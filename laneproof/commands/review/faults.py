"""The plausible faults of a packer, made by mutating a right one; the tests that catch each; and tests for the rest."""

import contextlib
import inspect
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count, groupby
from typing import Any

from laneproof.commands.mutate import trials
from laneproof.commands.mutate.kill import MutantStatus, MutationAnalysis, cover
from laneproof.commands.mutate.mutants import Mutant, mutants_of
from laneproof.commands.mutate.oracles import Oracle, Test
from laneproof.commands.mutate.reach import defined_in
from laneproof.commands.review.lines import Check
from laneproof.ir import values
from laneproof.support.errors import Unsupported
from laneproof.support.settings import Settings
from laneproof.targets.initializers import GlobalData, as_constant, the_reviewer
from laneproof.targets.registry import DEFAULT_BACKEND, DEFAULT_TRIPLE

LARGEST_TRIED = 256
"""The bytes of a global on which each fault is run."""
_FAULTS_NAMED = 3
_LLC = f"llc < %s -mtriple={DEFAULT_TRIPLE}"
_DEFECT_PREFIX = "CHECK-DEFECT"


@dataclass(frozen=True, eq=False)
class Constant:
    """In the reviewer's terms."""

    kind: Any
    value: Any

    @cached_property
    def original(self) -> trials.Observation:
        return trials.run(self._pack)

    @property
    def right(self) -> bytes:
        return bytes(self.original.value)

    @cached_property
    def defect(self) -> str | None:
        return the_reviewer().known_defect(self.kind, self.value)

    @cached_property
    def cost(self) -> tuple[bool, bool, int]:
        """As a test: one that today's compiler passes is better than any that it fails, and then the smaller."""
        crashes = bool(self.defect) and the_reviewer().may_crash(self.kind, self.value)
        return crashes, bool(self.defect), len(self.right)

    def printed_by(self, mutant: Mutant) -> bytes | None:
        """None if a build with assertions would stop, as on a bad index or a full buffer, or would never end."""
        if not mutant.is_among(self.original.lines):
            return self.right
        with mutant.applied():
            trial = trials.run(self._pack, self.original.step_limit)
        return (
            None if trial.failure or len(trial.value) > len(self.right) else trial.value.ljust(len(self.right), b"\0")
        )

    def _pack(self) -> bytes:
        return bytes(iter(the_reviewer().packer(self.kind, self.value)))


@dataclass
class Faults:
    real: list[Mutant]
    harmless: list[Mutant]
    """The solver shows that they change no specified bit, within the bounds of the reviewer's claims."""
    undecided: list[Mutant]
    showing: list[Constant]
    """For each real fault, the best constant that shows it."""


def find_faults(settings: Settings) -> Faults:
    """They do not depend on the file under review."""
    reviewer = the_reviewer()
    module = inspect.getmodule(reviewer.packer)
    assert module is not None
    oracles = list(map(Oracle, reviewer.claims))
    probes = [probe for oracle in oracles for probe in oracle.probes()]
    hunt = MutationAnalysis(oracles, sorted(probes, key=lambda probe: (_constant_of(probe).cost, probe.size)), settings)
    fates = hunt.fates(mutants_of(defined_in(module)))

    def those(*statuses: MutantStatus) -> list[Mutant]:
        return [mutant for mutant, fate in fates.items() if fate.status in statuses]

    showing = sorted(map(_constant_of, hunt.killers(fates)), key=lambda constant: constant.cost)
    return Faults(
        those(MutantStatus.KILLED),
        those(MutantStatus.EQUIVALENT, MutantStatus.SURVIVED),
        those(MutantStatus.UNKNOWN),
        showing,
    )


def _constant_of(test: Test) -> Constant:
    shapes = {claim.name: shape for claim, shape in the_reviewer().claims.items()}
    return Constant(*shapes[test.oracle.name](**test.arguments()))


def caught_by(checks: Sequence[Check], faults: Sequence[Mutant]) -> list[Mutant]:
    """The faults on which one of a global's right lines would fail."""
    caught = {fault for check in checks for fault, passes in _outcomes(check, faults) if not passes}
    return [fault for fault in faults if fault in caught]


def pasted_from(check: Check, faults: Sequence[Mutant]) -> list[Mutant]:
    """The faults with which a wrong line would pass."""
    return [fault for fault, passes in _outcomes(check, faults) if passes]


def is_too_large(check: Check) -> bool:
    return _is_packed(check) and check.subject.size > LARGEST_TRIED


def _is_packed(check: Check) -> bool:
    """The back end prints a blank constant, and a scalar of up to 64 bits, without its packer."""
    subject = check.subject
    blank = isinstance(subject.value, values.Zero | values.Undef | values.Poison)
    return subject.usual_style.listed and not blank and subject.size > 0


def _outcomes(check: Check, faults: Sequence[Mutant]) -> Iterator[tuple[Mutant, bool]]:
    """For each fault that changes what the global prints, whether the line would pass."""
    if _is_packed(check) and not is_too_large(check):
        constant = Constant(*as_constant(check.subject.value, check.subject.layout))
        for fault in faults:
            data = constant.printed_by(fault)
            if data is None:
                yield fault, False
            elif data != constant.right:
                with contextlib.suppress(Unsupported):  # a pattern that is too slow on these bytes shows nothing
                    yield fault, check.accepts(GlobalData.exactly(data, check.subject.contents.addresses))


@dataclass(frozen=True)
class Suggestion:
    name: str
    constant: Constant
    catches: list[Mutant]

    @property
    def initializer(self) -> str:
        return the_reviewer().spell(self.constant.kind, self.constant.value)


def suggest(missed: Sequence[Mutant], candidates: Sequence[Constant], taken: Collection[str]) -> list[Suggestion]:
    """`candidates` come cheapest first. One that shows a known defect is taken only for what no other catches."""
    chosen: dict[Constant, list[Mutant]] = {}
    left = list(missed)
    for _, alike in groupby(candidates, key=lambda constant: constant.cost[:2]):
        catches = {one: {fault for fault in left if one.printed_by(fault) != one.right} for one in alike}
        chosen |= {one: [fault for fault in left if fault in catches[one]] for one in cover(catches)}
        left = [fault for fault in left if not any(fault in caught for caught in catches.values())]
    names = (name for number in count() if (name := f"suggested{number}") not in taken)
    return [Suggestion(next(names), constant, caught) for constant, caught in chosen.items()]


def lit_test(suggestions: Sequence[Suggestion]) -> str:
    """Tests that show a known defect have a prefix of their own, so that the file passes until that is fixed."""
    head = ["; Made by `laneproof review --suggest`. The CHECK lines come from the specification, not from llc."]
    if not suggestions:
        return "\n".join([*head, "; No fault is missed, so there is nothing to add.", f"; RUN: {_LLC}", ""])
    checked = any(not suggestion.constant.defect for suggestion in suggestions)
    head.append(f"; RUN: {_LLC} | FileCheck %s" if checked else f"; RUN: {_LLC}")
    if any(suggestion.constant.defect for suggestion in suggestions):
        head += [
            "; The tests that are marked as showing a known defect run only with the lit feature known-defects.",
            f"; RUN: %if known-defects %{{ {_LLC} | FileCheck %s --check-prefix={_DEFECT_PREFIX} %}}",
        ]
    return (
        "\n\n".join(["\n".join(head), f'target triple = "{DEFAULT_BACKEND.usual_triple}"', *map(_test, suggestions)])
        + "\n"
    )


def _test(suggestion: Suggestion) -> str:
    constant, caught = suggestion.constant, suggestion.catches
    comments = [f"Catches {fault.name}" for fault in caught[:_FAULTS_NAMED]]
    if len(caught) > _FAULTS_NAMED:
        comments.append(f"and {len(caught) - _FAULTS_NAMED} more.")
    if constant.defect:
        comments.append(f"Shows the known defect {constant.defect}.")
    right = DEFAULT_BACKEND.declarations.byte_array(suggestion.name, constant.right)
    comments.append(f"{_DEFECT_PREFIX if constant.defect else 'CHECK'}: {right}")
    definition = f"@{suggestion.name} = addrspace({DEFAULT_BACKEND.global_space}) constant {suggestion.initializer}"
    return "\n".join([*(f"; {comment}" for comment in comments), definition])
