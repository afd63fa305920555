"""Times `equiv`, `check --function`, `--against`, `--spec` and a C++ table, whole process.

    python -m benchmarks.no_harness [--packer NVPTXAsmPrinter.cpp] [--folder ConstantFoldingGenX.cpp]

The defaults are the project's own packer and folder. Give upstream's files for the figures that count.
"""

import argparse
import json
import os
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

from benchmarks.measure import LANEPROOF, measure

ROOT = Path(__file__).parent.parent
TILES = ROOT / "examples/tiles.cpp"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--packer", type=Path, default=ROOT / "examples/packer.cpp")
    parser.add_argument("--folder", type=Path, default=ROOT / "tests/harness/folder.cpp")
    args = parser.parse_args()
    headers = subprocess.check_output(["llvm-config-22", "--includedir"], text=True).strip()
    llvm = ["check", ROOT / "examples/registers.cpp", f"-I{headers}", "--function", "registersOf", "--ensure"]
    cache = tempfile.TemporaryDirectory()
    os.environ["XDG_CACHE_HOME"] = cache.name
    runs = {
        "equiv, proved": ["equiv", "(n + 7) / 8", "divideCeil(n, 8)", "--var", "n:u16"],
        "equiv, refuted and replayed": ["equiv", "(n + 7) / 8", "divideCeil(n, 8)", "--var", "n:u32"],
        "--function, refuted and replayed": ["check", TILES, "--function", "lowMask"],
        "--against": ["check", TILES, "--function", "tileFootprint", "--against", TILES],
        "table": ["table", TILES, "--function", "tileFootprint"],
        "LLVM's headers, cold, refuted": [*llvm, "result != 1u || Ty->isIntegerTy(32)"],
        "LLVM's headers, cached, refuted": [*llvm, "result != 1u || Ty->isIntegerTy(32)"],
        "LLVM's headers, cached, proved": [*llvm, "result != 0u"],
        "--spec packing": ["check", args.packer, "--spec", "packing"],
        "--spec regions": ["check", args.folder, "--spec", "regions"],
    }
    for name, arguments in runs.items():
        usage = measure([*LANEPROOF, *arguments, "--format", "json", "--jobs", "1"])
        verdicts = Counter(result["verdict"] for result in json.loads(usage.stdout)["results"])
        tally = ", ".join(f"{count} {verdict}" for verdict, count in verdicts.items())
        print(f"{name:34}{usage.cpu:6.2f} CPU s{usage.megabytes:6.0f} MB   {tally}", flush=True)


if __name__ == "__main__":
    main()
