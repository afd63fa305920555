"""`laneproof audit moves`, `floats` and `intrinsics`."""

from collections.abc import Iterator
from itertools import count, cycle, product

from laneproof.extend import Sample, Suite, known_defect
from proofs.moves import nvvm
from proofs.moves.floats import LANE_COUNTS, MAX_STEPS, float_program
from proofs.moves.generator import MOST_STEPS, program
from proofs.moves.programs import Program

CPUS = ("sm_80", "sm_90", "sm_100")


def sample(name: str, function: Program, cpu: str = "") -> Sample:
    return Sample(name, str(function), function, lambda: (sample(name, each, cpu) for each in function.smaller()), cpu)


def samples(seed: int) -> Iterator[Sample]:
    for number in count(1):
        name = f"seed {seed} number {number}"
        yield sample(name, program(name))


def float_samples(seed: int) -> Iterator[Sample]:
    for number, (lanes, cpu) in enumerate(cycle(product(LANE_COUNTS, CPUS)), 1):
        name = f"seed {seed} number {number}"
        yield sample(name, float_program(name, lanes), cpu)


def intrinsic_samples(seed: int) -> Iterator[Sample]:
    for number, use in enumerate(nvvm.uses(seed), 1):
        yield Sample(f"seed {seed} number {number} ({use.label})", str(use), cpu="sm_90")


intrinsics = Suite(
    "intrinsics",
    "NVVM's integer and warp intrinsics, barriers, inline PTX and atomics",
    intrinsic_samples,
    known_defect,
    2 * (len(nvvm.FIXED) + nvvm.ATOMICS_IN_ROUND),
)
floats = Suite("floats", f"random chains of up to {MAX_STEPS} operations on floats", float_samples, known_defect, 108)
moves = Suite("moves", f"random chains of up to {MOST_STEPS} operations on integer lanes", samples, known_defect, 200)
