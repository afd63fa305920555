"""Damages IR files at random. The reader must read each, or refuse it clearly, and soon.

python -m benchmarks.fuzz_ir FILE.ll... [--runs 20000]
"""

import argparse
import random
import re
import sys
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress

from laneproof.errors import InputError, Unsupported
from laneproof.files import read_text
from laneproof.ir.module import Module
from laneproof.ir.values import elements

_ODD = ["", "0", "-1", "9" * 30, "i0", "i99999999", '"', "\\", "{", "}", "<", ">", "[", "(", ")", "!", "%", "@", "\n"]
_ODD += ["x", ",", "=", "#0", "²", "[" * 300, "<0 x i8>", "void", "ptr", "0x", "1e999", "zeroinitializer", "label"]


def damaged(text: str, draw: random.Random) -> str:
    words = re.findall(r"\s+|\w+|.", text)
    for _ in range(draw.randint(1, 3)):
        at, other = draw.randrange(len(words)), draw.randrange(len(words))
        words[at : at + draw.choice((0, 1, 1, 4))] = draw.choice(([draw.choice(_ODD)], words[other : other + 3], [" "]))
    return "".join(words)[: draw.choice((None, None, None, draw.randrange(len(text))))]


def read_everything(text: str) -> None:
    module = Module(text)
    for variable in module.globals.values():
        with suppress(Unsupported):
            module.layout.alloc_size(variable.definition.type)
            if value := variable.definition.initializer:
                str(value), elements(value)
    for function in module.functions.values():
        with suppress(Unsupported):
            for instruction in function.instructions() if function.signature else ():
                [*map(str, instruction.operands), *map(module.node, instruction.metadata.values())]


def outcomes(samples: Sequence[str], runs: int) -> Iterator[tuple[str, float]]:
    for seed in range(runs):
        draw, started = random.Random(seed), time.process_time()
        try:
            read_everything(damaged(draw.choice(samples), draw))
            outcome = "read"
        except InputError:
            outcome = "refused"
        except Exception as error:
            outcome = f"CRASH at seed {seed}: {error!r:.200}"
        yield outcome, time.process_time() - started


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="+")
    parser.add_argument("--runs", type=int, default=20_000)
    args = parser.parse_args()
    sys.setrecursionlimit(20_000)
    found, seconds = zip(*outcomes([read_text(file) for file in args.files], args.runs), strict=True)
    print(
        *[f"{count} {outcome}" for outcome, count in Counter(found).items()], f"slowest {max(seconds):.2f} s", sep="\n"
    )
    return int(any(outcome.startswith("CRASH") for outcome in found))


if __name__ == "__main__":
    sys.exit(main())
