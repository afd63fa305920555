"""LLVM's own headers must not make an answer worse, so what they leave undecided is tried with the stand-ins."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from laneproof.cxx.clang import allowed_flags
from laneproof.cxx.clang.driver import Options
from laneproof.cxx.extract.build import WITH_STAND_INS
from laneproof.cxx.extract.standins import TESTED_RELEASE
from laneproof.cxx.harness.builder import ProbeBuilder
from laneproof.smt.solver import Solver
from laneproof.support.errors import InputError, Unsupported
from laneproof.support.files import read_text
from laneproof.support.results import Narrowing, NarrowingKind, Result, Verdict
from laneproof.verify.verdict import Outcome, narrowed


def or_with_stand_ins(check: Callable[[ProbeBuilder], Result], builder: ProbeBuilder, solver: Solver) -> Result:
    result = check(builder)
    if result.verdict is not Verdict.UNKNOWN or not builder.has_used_real_llvm or solver.out_of_time():
        return result
    with suppress(InputError, Unsupported):
        other = check(ProbeBuilder(builder.options.with_flags(WITH_STAND_INS)))
        if other.verdict.passed or other.counterexample:
            return narrowed(Outcome.of(other), stand_in_limits(builder.options)).record(other)
    return result


def stand_in_limits(options: Options) -> list[Narrowing]:
    """For an LLVM that the stand-ins are not tested against: a source tree, which may be edited, or another release."""
    folders = map(Path, allowed_flags.search_path(options.flags).folders)
    untested = [
        each.parent for each in folders if (each.parent / "lib" / "Support").is_dir() or _is_other_release(each)
    ]
    return [Narrowing(NarrowingKind.STAND_IN, f"LLVM in {each} does what its stand-ins do") for each in untested]


def _is_other_release(folder: Path) -> bool:
    config = folder / "llvm" / "Config" / "llvm-config.h"
    return config.is_file() and f"#define LLVM_VERSION_MAJOR {TESTED_RELEASE}" not in read_text(config).splitlines()
