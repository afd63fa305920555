"""`laneproof audit moves` and `laneproof audit floats`."""

from collections.abc import Iterator
from itertools import count, cycle, product

from laneproof.extend import Sample, Suite, known_defect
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


floats = Suite("floats", f"random chains of up to {MAX_STEPS} operations on floats", float_samples, known_defect, 108)
moves = Suite("moves", f"random chains of up to {MOST_STEPS} operations on integer lanes", samples, known_defect, 200)
