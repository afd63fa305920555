"""A launch, the places of its threads, and the launches that a device refuses."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from laneproof.execute.memory.values import Number, Value
from laneproof.execute.source.library import Hook
from laneproof.execute.source.program import Executable
from laneproof.execute.target import ThreadTarget
from laneproof.ir.module import Function


@dataclass(frozen=True)
class Launch:
    target: ThreadTarget
    program: Executable
    kernel: Function
    grid: Sequence[Number]
    block: Sequence[Number]
    """Three sizes of 32 bits, as `grid` has."""
    shared_bytes: Number
    """Of dynamic shared memory, in 64 bits."""
    arguments: Sequence[Value]
    """As the kernel's own signature has them: a struct that goes `byval` is a pointer to a copy."""
    max_shared_bytes: Number | None = None
    """The limit on `shared_bytes` that the host has asked for, if it has."""
    hooks: Mapping[str, Hook] = field(default_factory=dict)
    """Models of the functions that device code calls."""
