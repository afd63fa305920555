"""What a behaviour adds to one of its tables."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from laneproof.lang.claims import Table

Row = Mapping[str, Any]


@dataclass(frozen=True, kw_only=True)
class Publication:
    """Goes in a behaviour's `publications` submodule. A row maps each column to its value, as in JSON."""

    table: Table[..., Any]
    lit: Callable[[Sequence[Row], Mapping[str, Sequence[Row]]], str] | None = None
    """Writes `--format lit`, given the rows and, by rule, the nearby configurations that the rule refuses."""
    ptx: Callable[[Row], str] | None = None
    """For `audit tables`: the body of a kernel that uses a configuration, legal or not, and keeps its results live.

    The kernel has one parameter, `.param .u64 buffer`.
    """
    ptx_target: str = "sm_90"
    ptx_version: str = "8.0"
