"""Compares the legality models with recorded ptxas runs: python -m benchmarks.recorded_tables FOLDER"""

import csv
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from laneproof import U32
from proofs.sparse.tables import spcompress, spdecompress
from proofs.tensor_core.tables import tcgen05, wgmma

SPARSE = {"spcompress": spcompress, "spdecompress": spdecompress}
QUALIFIERS = ("elem_bits", "idx_bits", "num_src", "num_tgt", "repeat")


def read(path: Path) -> list[dict[str, str]]:
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def comparisons(folder: Path) -> Iterator[tuple[str, bool, dict[str, str]]]:
    """For each run that a model can judge: the table, whether the two agree, and the run."""
    for run in read(folder / "sparse-ptxas.csv"):
        if run["group"] != "target":  # the models know nothing of PTX versions and targets
            row = SPARSE[run["op"]](run["op"], *[U32(int(run[name])) for name in QUALIFIERS])
            legal = bool(row) and all(row[name] == int(run[name]) for name in ("mdata_regs", "cdata_regs", "data_regs"))
            yield run["op"], _agrees(legal, run), run
    for run in read(folder / "other-tables.csv"):
        given = dict(item.split("=") for item in run["params"].split(";"))
        if run["table"] == "wgmma":
            row = wgmma(given["d"], given["a"], given["b"], *[U32(int(given[name])) for name in "mnk"])
        elif run["table"] == "tcgen05_ldst":
            row = tcgen05(given["op"], given["shape"], U32(int(given["num"])), given["pack"] == "1")
        else:
            continue
        yield run["table"], _agrees(bool(row) and row["regs"] == int(run["vector_regs"]), run), run


def _agrees(legal: bool, run: dict[str, str]) -> bool:
    return run["ptxas_verdict"] == ("accept" if legal else "reject")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    tally = Counter((table, agrees) for table, agrees, _ in comparisons(Path(sys.argv[1])))
    for table in dict.fromkeys(table for table, _ in tally):
        print(f"{table}: {tally[table, True]} agree, {tally[table, False]} disagree")
    sys.exit(any(not agrees for _, agrees in tally))
