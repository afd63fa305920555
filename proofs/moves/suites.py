"""`laneproof audit moves`."""

from collections.abc import Iterator
from itertools import count

from laneproof.extend import Sample, Suite
from proofs.moves.defects import known_defect
from proofs.moves.generator import MOST_STEPS, program
from proofs.moves.programs import Program


def sample(name: str, function: Program) -> Sample:
    return Sample(name, str(function), function, lambda: (sample(name, each) for each in function.smaller()))


def samples(seed: int) -> Iterator[Sample]:
    for number in count(1):
        name = f"seed {seed} number {number}"
        yield sample(name, program(name))


moves = Suite("moves", f"random chains of up to {MOST_STEPS} operations on integer lanes", samples, known_defect, 200)
