"""What a behaviour adds beyond claims and tables. With the names in `laneproof`, this is the public API."""

import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any, NoReturn

from laneproof.lang.explain import Explanation, Failure, Frame, explained_by, index_difference
from laneproof.lang.intrinsics import Intrinsic, MachineInstruction
from laneproof.support.results import Grid

if TYPE_CHECKING:
    from laneproof.commands.audit.causes import known_defect
    from laneproof.commands.audit.extension import Sample, Suite, Symptom
    from laneproof.commands.check.extension import Spec
    from laneproof.commands.table.extension import Publication
    from laneproof.targets.initializers import Reviewer

__all__ = [
    "Explanation",
    "Failure",
    "Frame",
    "Grid",
    "Intrinsic",
    "MachineInstruction",
    "Publication",
    "Reviewer",
    "Sample",
    "Spec",
    "Suite",
    "Symptom",
    "explained_by",
    "index_difference",
    "known_defect",
    "main",
]

# Loaded on first use, so that a behaviour's claims do not pay for the other commands.
_HOMES = {
    **dict.fromkeys(("Sample", "Suite", "Symptom"), "commands.audit.extension"),
    "known_defect": "commands.audit.causes",
    "Publication": "commands.table.extension",
    "Reviewer": "targets.initializers",
    "Spec": "commands.check.extension",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"laneproof.{_HOMES[name]}"), name)


def main(behaviour: str) -> NoReturn:
    """The whole of a behaviour's `__main__.py`: the same as `laneproof prove BEHAVIOUR`."""
    from laneproof.cli.main import main as run

    sys.argv[1:1] = "prove", behaviour
    sys.exit(run())
