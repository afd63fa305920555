"""How much work a run may do, and what it keeps."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Settings:
    budget: int = 30_000_000
    """Solver work (z3's rlimit) for one query. Unlike time, it gives the same verdict on a busy machine.

    A whole result gets a few times as much, and about a CPU minute; more in proportion if this is raised.
    """
    timeout: float | None = None
    """Wall seconds for one result."""
    jobs: int = 1
    smtlib: Path | None = None
    """A folder in which to save each query."""
    cross_check: bool = False
    """Have a second solver confirm each "unsat"."""
    verbose: bool = False
    """Show the invariants that were inferred."""
    cpu_limit: float | None = None
    """CPU seconds for one result, in a search that has many more to try."""
