"""Compares the parameter model with recorded runs of llc: `python -m benchmarks.params_recording FILE`."""

import json
import re
import sys
from collections import Counter
from pathlib import Path

from models.params import spec
from models.params.pieces import pieces
from models.params.registers import Revision, Target, registers
from models.params.types import Element, Vector
from proofs.params.survey import faults


def load(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def compare(row):
    """For each modelled compiler of the row: its name, what was compared, and whether the model agrees."""
    count, element = re.fullmatch(r"<(\d+) x (\w+)>", row["type"]).groups()
    vector = Vector(int(count), Element[element])
    for compiler in row["llvm"]:
        major = int(compiler.split(".")[0])
        if major < 19:
            continue
        target = Target(Revision(major), packed_f32=compiler.endswith("sm_100"))
        held, split = registers(vector, target), pieces(vector, target)
        if row["registers"]:
            yield compiler, "registers", row["registers"] == {"count": held.number, "bits": held.lanes * held.bits}
        if row["param"]:
            yield compiler, "array size", row["param"]["size"] == spec.allocation(vector)
        broken = faults(vector, target)
        if broken:
            yield compiler, "fails where S1 to S5 are broken", not row["ok"]
        else:
            yield compiler, "works where S1 to S5 hold", row["ok"]
        if split.number != held.number:
            yield compiler, "has an error where S1 is broken", any("error" in side for side in row["sides"])


def main(path):
    compared, differing = Counter(), Counter()
    for row in load(path):
        for compiler, what, agrees in compare(row):
            compared[what] += 1
            if not agrees:
                differing[what] += 1
                print(f"{what}: differs for {row['type']} on {compiler}")
    for what, runs in compared.items():
        print(f"{what}: {runs - differing[what]} of {runs} runs agree")
    return bool(differing["registers"] or differing["array size"])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]) if len(sys.argv) == 2 else __doc__)
