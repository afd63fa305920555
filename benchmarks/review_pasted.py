"""Pastes a real compiler's output into CHECK lines, as people do, and reviews them.

A line must be right unless that release has a known defect on its constant, and must be refuted once one of its
digits is changed.

python -m benchmarks.review_pasted [FILES [SEED]]
"""

import random
import re
import sys
from collections import Counter

from laneproof.commands.review.judge import judge
from laneproof.ir.module import Module
from laneproof.support.tools import find_tool, run_tool
from laneproof.targets.initializers import as_constant, wanted_image
from laneproof.targets.nvptx.backend import nvptx_layout
from models.packing.defects import known_defect

HEAD = 'target triple = "nvptx64"\ndeclare void @func()\n@base = addrspace(1) global [8 x i32] zeroinitializer\n'
FLOATS = {"half": "0xH%04X", "bfloat": "0xR%04X", "float": "%d.0", "double": "%d.5"}
POINTERS = {
    "ptr": ["null", "@func", "addrspacecast (ptr addrspace(1) @base to ptr)"],
    "ptr addrspace(1)": ["null", "@base", "getelementptr (i32, ptr addrspace(1) @base, i32 3)"],
}


def scalar(rng, pointers=True):
    """A type, and a function that makes values of it."""
    kind = rng.choice(["i8", "i16", "i32", "i64", "i1", "i128", *FLOATS, *(POINTERS if pointers else ())])
    if kind in POINTERS:
        return kind, lambda: rng.choice(POINTERS[kind])
    if kind in FLOATS:
        return kind, lambda: FLOATS[kind] % rng.randrange(1000)
    return kind, lambda: str(rng.choice([0, 1, -1, rng.getrandbits(int(kind[1:]) - 1)]))


def constant(rng, depth=0):
    form, count = (
        rng.choice(["scalar", "vector", "string", *["array", "struct", "packed"] * (depth < 2)]),
        rng.randint(1, 4),
    )
    if form == "scalar":
        return scalar(rng)
    if form == "string":
        return f"[{count} x i8]", lambda: 'c"' + "".join(rng.choices(["a", ";", r"\00", r"\22"], k=count)) + '"'
    parts = [scalar(rng, pointers=False) if form == "vector" else constant(rng, depth + 1)] * count
    if form in ("struct", "packed"):
        parts = [constant(rng, depth + 1) for _ in parts]
    brackets = {"vector": "<%s>", "array": "[%s]", "struct": "{%s}", "packed": "<{%s}>"}[form]
    kind = brackets % (f"{count} x {parts[0][0]}" if form in ("vector", "array") else ", ".join(k for k, _ in parts))

    def value():
        listed = brackets % ", ".join(f"{inner} {make()}" for inner, make in parts)
        return rng.choices([listed, "zeroinitializer", "undef"], [12, 1, 1])[0]

    return kind, value


def shows_defect(line, llvm):
    """One of the model's, with each address taken for a number; or the loss of the padding after an address."""
    variable = Module(HEAD + line).globals[line.split()[0][1:]]
    image = wanted_image(variable, nvptx_layout())
    if any(at + 1 not in image.pointers and image.care[at + 1 : at + 2] == b"\0" for at in image.pointers):
        return True
    for kind, spellings in POINTERS.items():
        for address in spellings[:0:-1]:
            line = line.replace(f"{kind} {address}", f"{kind} inttoptr (i64 -1 to {kind})")
    numbers = Module(HEAD + line).globals[variable.name].definition.initializer
    return bool(known_defect(*as_constant(numbers, nvptx_layout()), llvm))


def compare(rng, llc):
    """The outcomes for one file. Constants on which the release has a defect are left out: they can crash it."""
    llvm = int(re.search(r"LLVM version (\d+)", run_tool([llc, "--version"]).stdout)[1])
    made = [constant(rng) for _ in range(40)]
    lines = [f"@g{number} = addrspace(1) global {kind} {value()}\n" for number, (kind, value) in enumerate(made)]
    text = HEAD + "".join(line for line in lines if not shows_defect(line, llvm))
    compiled = run_tool([llc, "-mcpu=sm_80", "-mattr=+ptx71"], stdin=text)
    if compiled.status:
        return ["llc fails"]
    pasted = re.findall(r"^\.visible \.global.*", compiled.stdout, re.MULTILINE)
    outcomes = [_outcome(result, "proved", pasted) for result in _review(text, pasted)]
    changed = [re.sub(r"(= \{?-?)(\d+)(?=[,};])", lambda m: f"{m[1]}{int(m[2]) ^ 1}", line) for line in pasted]
    altered = {re.search(r"(\w+)(\[\d+\])? =", new)[1] for old, new in zip(pasted, changed, strict=True) if old != new}
    judged = {result.name: result for result in _review(text, changed)}
    open_bits = {line.split()[0][1:] for line in lines if "undef" in line}
    return outcomes + [_outcome(judged[name], "refuted", changed) for name in sorted(altered - open_bits)]


def _review(text, checks):
    return judge(Module("".join(f"; CHECK-DAG: {line}\n" for line in checks) + text))[0]


def _outcome(result, wanted, lines):
    if result.verdict == wanted:
        return f"{wanted}, rightly"
    if result.verdict == "unknown":
        return f"unknown: {result.reason.partition(': ')[2]}"
    line = next(line for line in lines if re.search(rf"\b{result.name}\b[\[ ;]", line))
    return f"NOT {wanted} but {result.verdict}: {line}: {result.reason or result.counterexample}"


def campaign(llc, files, seed):
    rng = random.Random(seed)
    return Counter(outcome for _ in range(files) for outcome in compare(rng, llc))


def main(files=100, seed=0):
    outcomes = campaign(find_tool("llc"), files, seed)
    for outcome, count in sorted(outcomes.items()):
        print(f"{count:6} {outcome}")
    return any(outcome.startswith("NOT") for outcome in outcomes)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
