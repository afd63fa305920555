"""A lit test that catches the faults which a file misses."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import count, groupby

from laneproof.commands.mutate.kill import cover
from laneproof.commands.mutate.mutants import Mutant
from laneproof.commands.review.faults import Constant
from laneproof.targets.nvptx.initializers import the_reviewer
from laneproof.targets.nvptx.printing import GlobalData, declaration

_FAULTS_NAMED = 3
_LLC = "llc < %s -mtriple=nvptx64"
_DEFECT_PREFIX = "CHECK-DEFECT"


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
    head.append(f"; RUN: {_LLC}" + " | FileCheck %s" * checked)
    if any(suggestion.constant.defect for suggestion in suggestions):
        head += [
            "; The tests that are marked as showing a known defect run only with the lit feature known-defects.",
            f"; RUN: %if known-defects %{{ {_LLC} | FileCheck %s --check-prefix={_DEFECT_PREFIX} %}}",
        ]
    return "\n\n".join(["\n".join(head), 'target triple = "nvptx64-nvidia-cuda"', *map(_test, suggestions)]) + "\n"


def _test(suggestion: Suggestion) -> str:
    constant, caught = suggestion.constant, suggestion.catches
    comments = [f"Catches {fault.name}" for fault in caught[:_FAULTS_NAMED]]
    comments += [f"and {len(caught) - _FAULTS_NAMED} more."] * (len(caught) > _FAULTS_NAMED)
    comments += [f"Shows the known defect {constant.defect}."] * bool(constant.defect)
    right = declaration(suggestion.name, GlobalData.exactly(constant.right))
    comments.append(f"{_DEFECT_PREFIX if constant.defect else 'CHECK'}: .b8 {right}")
    definition = f"@{suggestion.name} = addrspace(1) constant {suggestion.initializer}"
    return "\n".join([*(f"; {comment}" for comment in comments), definition])
