"""The packing proofs beside their peers, in one run. Each figure is the least CPU time of a whole process.

python -m benchmarks.packing_peers [CROSSHAIR]

CROSSHAIR is the `crosshair` program, which is no dependency: install `crosshair-tool` in an environment of its own.
"""

import sys
from pathlib import Path

from benchmarks.measure import LANEPROOF, measure

PEERS = Path(__file__).parent / "packing"
PROVE = [*LANEPROOF, "prove", "packing", "--jobs", "1"]


def best(command, status=0, runs=3):
    usages = [measure(command) for _ in range(runs)]
    if any(usage.status != status for usage in usages):
        sys.exit(f"{' '.join(map(str, command))} gave exit status {usages[0].status}:\n{usages[0].stdout}")
    return min(usages, key=lambda usage: usage.cpu)


def main(crosshair=None):
    whole = best(PROVE, runs=2)
    print(f"all of proofs.packing: {whole.cpu:.1f} s, {whole.megabytes:.0f} MB (goal: 10 s, 300 MB)")

    ours, found = best([*PROVE, "-k", "as-lane-index-i4"]), best([*LANEPROOF, "prove", PEERS / "as_a_claim.py"], 1)
    print(f"the reviewed bug: {ours.cpu:.2f} s in the model of LLVM, with its diagram and sympy's explanation")
    print(f"the reviewed bug: {found.cpu:.2f} s in the plain packer")
    if crosshair:
        peer = best([crosshair, "check", PEERS / "for_crosshair.py", "--per_condition_timeout", "600"], 1, runs=1)
        print(
            f"  CrossHair: {peer.cpu:.2f} s, a ratio of {found.cpu / peer.cpu:.3f} (goal: 0.1)\n  {peer.stdout.strip()}"
        )

    proof = best([*PROVE, "-k", "fixed-loop-right"])
    print(f"the proof for every length: {proof.cpu:.2f} s")
    for form in ("induction", "one-byte"):
        direct = best([sys.executable, PEERS / "in_z3.py", form])
        print(f"  straight in z3, {form}: {direct.cpu:.2f} s, a ratio of {proof.cpu / direct.cpu:.1f} (goal: 3)")


if __name__ == "__main__":
    main(*sys.argv[1:])
