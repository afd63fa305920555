"""The plausible faults of a packer, made by mutating a right one, and which tests would catch each."""

import contextlib
import inspect
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from laneproof.commands.mutate import trials
from laneproof.commands.mutate.kill import MutantStatus, MutationAnalysis
from laneproof.commands.mutate.mutants import Mutant, mutants_of
from laneproof.commands.mutate.oracles import Oracle, Test
from laneproof.commands.mutate.reach import defined_in
from laneproof.commands.review.lines import Check
from laneproof.ir import values
from laneproof.support.errors import Unsupported
from laneproof.support.settings import Settings
from laneproof.targets.nvptx.initializers import as_constant, the_reviewer
from laneproof.targets.nvptx.printing import GlobalData

LARGEST_TRIED = 256
"""The bytes of a global on which each fault is run."""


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
            trial = trials.run(self._pack, self.original.patience)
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
