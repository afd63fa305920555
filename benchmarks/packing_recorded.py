"""Holds the packing models against recorded compiler runs: `python -m benchmarks.packing_recorded FILE.jsonl`."""

import json
import re
import sys
from collections import Counter
from pathlib import Path

from laneproof import Undefined
from models.packing import repaired
from models.packing.defects import known_defect, printed, with_lanes
from models.packing.layout import Array, Scalar, Struct, Vector, store_size
from models.packing.spec import wanted_bytes
from models.packing.upstream import FatalError, printer_of


def read_type(tokens):
    token = next(tokens)
    if token == "{":
        fields = [read_type(tokens)]
        while next(tokens) == ",":
            fields.append(read_type(tokens))
        return Struct(tuple(fields))
    if token in "<[":
        length, _, element, _ = int(next(tokens)), next(tokens), read_type(tokens), next(tokens)
        return Vector(length, element.bits) if token == "<" else Array(length, element)
    return Scalar(int(token[1:]))


def read_value(value):
    if isinstance(value, list):
        return list(map(read_value, value))
    return Undefined(value) if isinstance(value, str) else value


def disagreements(row):
    """Each way in which the specification or a model departs from one recorded row."""
    kind = read_type(iter(re.findall(r"\w+|\S", row["type"])))
    value = with_lanes(kind, read_value(row["values"]))
    wanted, size = wanted_bytes(kind, value), store_size(kind)
    if (bytes(b.value for b in wanted).hex(), bytes(b.care for b in wanted).hex()) != (row["expected"], row["care"]):
        yield "the specification"
    if bytes(repaired.emit(kind, value)).hex() != row["expected"]:
        yield "the repaired printer"
    for target, big_endian in ("x86_64", False), ("ppc64_be", True):
        if target in row:
            pairs = zip(wanted_bytes(kind, value, big_endian), bytes.fromhex(row[target])[:size], strict=True)
            if any(got & byte.care != byte.value for byte, got in pairs):
                yield target
    for version in row["llvm"]:
        llvm = int(version.split(".")[0])
        if _outcome_differs(printer_of(llvm), kind, value, row):
            yield f"LLVM {version}"
        if (known_defect(kind, value, llvm) is None) != (row["verdict"] == "ok" and not row["model_overrun"]):
            yield f"the known defects of LLVM {version}"


def _outcome_differs(printer, kind, value, row):
    try:
        out = printer.emit(kind, value)
    except FatalError as error:
        return str(error) != row.get("error")
    if "bytes" in row:
        return bytes(printed(out, address) for address in range(store_size(kind))).hex() != row["bytes"]
    return row["verdict"] != "crash" or len(out) <= store_size(kind)


def main(path):
    rows = [json.loads(line) for line in Path(path).read_text().splitlines()]
    faults = [f"{row['type']} {row['values']}: {what}" for row in rows for what in disagreements(row)]
    runs = sum(len(row["llvm"]) for row in rows)
    print(*faults, f"{len(rows)} rows, {runs} runs: {dict(Counter(row['verdict'] for row in rows))}", sep="\n")
    print(f"{len(faults)} disagreements")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]) if len(sys.argv) == 2 else __doc__)
