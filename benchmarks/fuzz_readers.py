"""Damages each kind of file that laneproof reads. Each must be used or clearly refused, and soon.

python -m benchmarks.fuzz_readers [READER...] [--runs 3000] [--seed 0] [--llc llc-22] [--ir FILE.ll...]
"""

import argparse
import io
import json
import re
import signal
import sys
import tempfile
import time
import traceback
from collections import Counter
from contextlib import redirect_stderr, redirect_stdout, suppress
from functools import cached_property
from pathlib import Path
from random import Random

from benchmarks.review_filecheck import PIECES, written_by_hand
from laneproof.cli.main import main as laneproof
from laneproof.commands.audit.compilers import CompilerOutput, Llc
from laneproof.commands.audit.verdicts import AuditedItem
from laneproof.commands.review.judge import judge
from laneproof.ir.excerpts import Excerpts, items_of
from laneproof.ir.module import Global, Module
from laneproof.reports import FORMATS
from laneproof.support.errors import InputError, Unsupported
from laneproof.support.files import read_text
from proofs.moves.generator import program

ROOT = Path(__file__).parents[1]
IR_FILES = [ROOT / "tests/ir/sample.ll", ROOT / "tests/audit/lit_style.ll"]
READERS = ("ir", "ptx", "filecheck", "saved")
MAX_SECONDS = 20
ODD_WORDS = [*'"\\{}<>[]()!%@\n,=#²é_;:', "", "0", "-1", "9" * 30, "[" * 300, "0x", "1e999", "/*", "\udcff"]
ODD_IR = ["i0", "i1", "i4096", "i99999999", "#0", "<0 x i8>", "[0 x i8]", "{}", "void", "ptr", "float", "label"]
ODD_IR += ["zeroinitializer", "undef", "poison", "null", "align 3", "byval(i8)", "sret({})", "range(i8 0, 0)"]
ODD_PTX = ["128", "b128", "pred", "v8", "[]", "{}", "0f00000000", "param", "local", "const", "call", "bra", "@!"]
ODD_CHECKS = [*PIECES, *"|*+?^$'", "RUN:", "PTX:", "CHECK:", "-NOT", "-SAME", "-D", "-D#", ".u0 ", "%{x}", "DEFINE:"]
ODD_VALUES = [None, True, -1, 1 << 80, 0.5, "", "undef", "a\0b", "\ud800", "../x", [], [[]], {}, {"length": 1}]


def damaged(text, odd, draw):
    """Words are dropped, added, or swapped for others of their sort, which often leaves the text readable."""
    words = re.findall(r"\s+|<\d+ x \w+>|[%@]?\w+|.", text) or [""]
    for _ in range(draw.choice((1, 1, 2, 3))):
        at, other = draw.randrange(len(words)), draw.randrange(len(words))
        if draw.random() < 0.5 and (places := [n for n, word in enumerate(words) if word[-1:].isalnum()]):
            at = draw.choice(places)
            words[at] = draw.choice([word for word in words + odd if word[-1:].isdigit() == words[at][-1].isdigit()])
        else:
            new = draw.choice(([draw.choice(ODD_WORDS)], [draw.choice(odd)], words[other : other + 3], [" "]))
            words[at : at + draw.choice((0, 1, 1, 4))] = new
    return "".join(words)[: draw.randrange(len(text) + 1) if draw.random() < 0.1 else None]


def damaged_json(node, draw):
    """With one field dropped, given an odd value or, if it is text, damaged."""
    if not (node and isinstance(node, dict | list)) or draw.random() < 0.1:
        is_text = isinstance(node, str) and draw.random() < 0.6
        return damaged(node, ODD_IR + ODD_PTX, draw) if is_text else draw.choice(ODD_VALUES)
    keys = list(node) if isinstance(node, dict) else range(len(node))
    key, node = draw.choices(keys, [len(str(node[key])) ** 0.5 for key in keys])[0], node.copy()
    node[key] = damaged_json(node[key], draw)
    if draw.random() < 0.05:
        del node[key]
    return node


def compare(module, tool, output):
    """Goes as far as the solver on each global and function."""
    outcome = "refused"
    for item in items_of(module):
        subject = AuditedItem(
            Excerpts(module), item, tool, CompilerOutput(module.text, "done", output, target=tool and tool.target)
        )
        with suppress(Unsupported):
            subject.bytes().problem() if isinstance(item, Global) else subject.comparison().obligations()
            outcome = "used"
    return outcome


def command(*words):
    with redirect_stdout(io.TextIOWrapper(io.BytesIO(), "utf-8")), redirect_stderr(io.StringIO()) as errors:
        status = laneproof([str(word) for word in words])
    said = errors.getvalue()
    assert said.count("\n") == (status == 2) and "internal error" not in said, said
    return "refused" if status == 2 else "used"


class Fuzzer:
    """It has a method for each of `READERS`."""

    def __init__(self, folder, llc, ir_files=IR_FILES):
        self.folder, self.llc = Path(folder), Llc(llc)
        excerpts = [Excerpts(Module(read_text(file))) for file in ir_files]
        self.sources = [each.text([item.name]) for each in excerpts for item in items_of(each.module)]
        self.sources += [str(program(f"fuzz {n}")) for n in range(12)]

    @cached_property
    def compiled(self):
        return [done for done in map(self.llc.compile, self.sources) if done.status == "done"]

    @cached_property
    def counterexamples(self):
        """The built-in ones, and the audit's."""
        for file in sorted(ROOT.glob("findings/*.ll"))[:3]:
            command("audit", file, "--llc", self.llc.command[0], "--jobs", 1, "--save", self.folder / file.stem)
        found = [sorted(folder.rglob("*.json")) for folder in (ROOT / "counterexamples", self.folder)]
        return [[json.loads(file.read_text()) for file in files] for files in found]

    def ir(self, draw):
        source = draw.choice(self.sources)
        broken = damaged(re.sub(r"(?m)^;.*\n|^\n", "", source), ODD_IR, draw)
        before, after = draw.choice([(broken, broken), (source, broken), (broken, source)])
        return compare(Module(before), None, after)

    def ptx(self, draw):
        done = draw.choice(self.compiled)
        return compare(Module(done.source), self.llc, damaged(re.sub("//.*", "", done.output), ODD_PTX, draw))

    def filecheck(self, draw):
        checks = re.sub("(?m)^", ";", damaged(written_by_hand(draw, "g0", 2, b"!C")[0], ODD_CHECKS, draw))
        judge(Module(f"{checks}\n@g0 = constant <4 x i4> <i4 1, i4 2, i4 3, i4 4>\n"))
        return "used"

    def saved(self, draw):
        text = json.dumps(damaged_json(draw.choice(draw.choice(self.counterexamples)), draw))
        file = self.folder / "damaged"
        file.write_text(damaged(text, ODD_WORDS, draw) if draw.random() < 0.1 else text, errors="surrogateescape")
        return command("replay", file, "--format", draw.choice(FORMATS))

    def outcome(self, reader, seed):
        """A fault is in capitals."""
        signal.signal(signal.SIGVTALRM, _too_slow)
        signal.setitimer(signal.ITIMER_VIRTUAL, MAX_SECONDS)
        try:
            return getattr(self, reader)(Random(f"{reader} {seed}"))
        except InputError:
            return "refused"
        except Exception as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            return f"FAULT at {Path(place.filename).name}:{place.lineno}: {error!r:.200}"
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)


def _too_slow(*_):
    raise RuntimeError(f"more than {MAX_SECONDS} CPU seconds")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("readers", nargs="*", default=READERS, metavar="READER", help=", ".join(READERS))
    parser.add_argument("--runs", type=int, default=3000)
    parser.add_argument("--seed", type=int, default=0, help="that of the first run")
    parser.add_argument("--llc", default="llc-22")
    parser.add_argument("--ir", nargs="+", default=IR_FILES, metavar="FILE.ll")
    args = parser.parse_args()
    sys.setrecursionlimit(20_000)  # as the command line does
    faults = set()
    with tempfile.TemporaryDirectory() as folder:
        fuzzer = Fuzzer(folder, args.llc, args.ir)
        for reader in args.readers:
            tally, slowest = Counter(), 0
            for seed in range(args.seed, args.seed + args.runs):
                started, outcome = time.process_time(), fuzzer.outcome(reader, seed)
                tally[outcome.split()[0]] += 1
                slowest = max(slowest, time.process_time() - started)
                if outcome.startswith("FAULT") and outcome not in faults:
                    faults.add(outcome)
                    print(f"{reader}, seed {seed}: {outcome}", flush=True)
            print(f"{reader}: {dict(tally)}, slowest {slowest:.2f} CPU seconds", flush=True)
    return int(bool(faults))


if __name__ == "__main__":
    sys.exit(main())
