"""LLVM's own headers must not make an answer worse, so what they leave undecided is tried with the stand-ins."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from laneproof.cxx.clang import allowed_flags
from laneproof.cxx.extract.build import WITH_STAND_INS
from laneproof.cxx.harness.builder import ProbeBuilder
from laneproof.smt.solver import Solver
from laneproof.support.errors import InputError, Unsupported
from laneproof.support.results import Narrowing, NarrowingKind, Result, Verdict
from laneproof.verify.verdict import Outcome, narrowed


def or_with_stand_ins(check: Callable[[ProbeBuilder], Result], builder: ProbeBuilder, solver: Solver) -> Result:
    result = check(builder)
    if result.verdict is not Verdict.UNKNOWN or not builder.has_used_real_llvm or solver.out_of_time():
        return result
    with suppress(InputError, Unsupported):
        other = check(ProbeBuilder(builder.options.with_flags(WITH_STAND_INS)))
        if other.verdict.passed or other.counterexample:
            folders = map(Path, allowed_flags.search_path(builder.options.flags).folders)
            sources = [folder.parent for folder in folders if (folder.parent / "lib" / "Support").is_dir()]
            limits = [
                Narrowing(NarrowingKind.STAND_IN, f"LLVM in {each} does what its stand-ins do") for each in sources
            ]
            return narrowed(Outcome.of(other), limits).record(other)
    return result
