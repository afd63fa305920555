"""Compares the region models with recorded runs of IGC's own folder: `python -m benchmarks.regions_recording FILE`."""

import json
import sys
from collections import Counter
from pathlib import Path

from laneproof import I32, POISON, U8, UNDEF, Lanes
from models.regions import neighbours, released, repaired, spec
from models.regions.shape import is_contiguous, normalise

BYTES = {"i1": 0, "i8": 1, "i16": 2, "half": 2, "i32": 4, "float": 4, "i64": 8, "double": 8}
BINDING = ("defined", "extended")


def load(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def constant(value, kind=U8):
    if isinstance(value, list):
        return Lanes(constant(lane, kind) for lane in value)
    return UNDEF if value is None else POISON if value == "poison" else kind(value)


def outcome(function, *arguments):
    try:
        folded = function(*arguments)
    except AssertionError:
        return "SIGSEGV"
    except ZeroDivisionError:
        return "SIGFPE"
    return "nofold" if folded is None else Lanes([U8(folded)]) if isinstance(folded, bool) else folded


def recorded(value):
    return value if isinstance(value, str) else constant(value)


def alternatives(lanes):
    return [set(constant(lane)) if isinstance(lane, list) else {constant(lane)} for lane in lanes]


def as_bits(values):
    return Lanes(UNDEF if value is None else bool(value) for value in values)


def region_of(row):
    offset = constant(row["offset"], int)
    return spec.Region(row["n"], row["vstride"], row["width"], row["stride"], offset, BYTES[row["type"]])


def compare(row):
    """Whether the models agree with the row, by what was compared."""
    source, operation = constant(row["src"]), row["op"]
    if operation in ("all", "any"):
        meaning, name = getattr(spec, f"{operation}_of"), f"fold_{operation}"
        defined, permitted = True, [{U8(meaning(spec.choosing(as_bits(row["src"]), bit))) for bit in (False, True)}]
        real, fixed = outcome(getattr(released, name), source), outcome(getattr(repaired, name), source)
        agrees = {}
    else:
        region = region_of(row)
        shape = normalise(region)
        agrees = {
            "shape": [I32(shape.vstride), I32(shape.width), I32(shape.stride), is_contiguous(shape)] == row["region"]
        }
        defined, permitted, real, fixed = (read if operation == "rdregion" else write)(row, source, region)
        if defined and operation == "rdregion" and not isinstance(region.offset, Lanes):
            agrees["S1"] = neighbours.evaluate_read(source, region) == constant(row.get("sibling", row["spec"]))
    agrees |= {"domain": defined == (row["domain"] in BINDING), "released folder": real == recorded(row["real"])}
    if defined:
        agrees["specification"] = permitted == alternatives(row["spec"])
        agrees["repaired folder"] = (fixed == "nofold" == row["real"]) or all(
            lane in allowed or (UNDEF in allowed and lane is not POISON)
            for lane, allowed in zip(fixed, permitted, strict=True)
        )
    return agrees


def read(row, source, region):
    defined = spec.read_defined(region, len(source))
    permitted = [{lane} for lane in spec.read(source, region)] if defined else None
    real = outcome(released.fold_read, source, region, row["scalar"])
    return defined, permitted, real, outcome(repaired.fold_read, source, region) if defined else None


def write(row, old, region):
    new = constant(row["new"])
    bits = as_bits(row["mask"] if isinstance(row["mask"], list) else [row["mask"]] * row["n"])
    defined = spec.write_defined(region, len(old), spec.choosing(bits, True))
    choices = [spec.write(old, new, region, spec.choosing(bits, bit)) for bit in (False, True) if defined]
    operands = old, new, region, constant(row["mask"]), row["scalar"]
    fixed = outcome(repaired.fold_write, *operands) if defined else None
    permitted = [{UNDEF} if UNDEF in lanes else set(lanes) for lanes in zip(*choices, strict=True)]
    return defined, permitted, outcome(released.fold_write, *operands), fixed


def main(path):
    compared, differing = Counter(), Counter()
    for row in load(path):
        for what, agrees in compare(row).items():
            compared[what] += 1
            if not agrees:
                differing[what] += 1
                print(f"{what} differs: {row}")
    for what, rows in compared.items():
        print(f"{what}: {rows - differing[what]} of {rows} rows agree")
    return bool(differing)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]) if len(sys.argv) == 2 else __doc__)
