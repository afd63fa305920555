"""Tests the audit's IR semantics and its verdicts against native runs in lli, on seeded random programs.

    python -m benchmarks.differential_ir [--floats] [--programs N] [--seed S] [--llc llc-22] [--lli lli-22]

Each program of the `moves` or the `floats` generator gets one small change. The audit compares it with the changed IR,
or every other time with the changed program's PTX. Both then run natively, on random inputs and on any counterexample:

- the semantics must give the native bits, wherever it says that they are neither poison nor undef;
- after `proved`, the two programs must agree on those bits;
- after `refuted`, they must differ on the counterexample, unless all that is wrong is poison or undef, or llc's output.
"""

import itertools
import math
import re
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from random import Random

from benchmarks import differential
from laneproof.commands.audit.batches import compile_together
from laneproof.commands.audit.compilers import DEFAULT_TARGET, Llc
from laneproof.commands.audit.extension import Sample
from laneproof.commands.audit.suites import joined
from laneproof.execute.refine.against_ir import against_ir
from laneproof.execute.refine.ir_machine import IrMachine
from laneproof.execute.refine.refinement import settle, with_inputs
from laneproof.ir.encoding import encode
from laneproof.ir.excerpts import Excerpts
from laneproof.ir.floats import lane_format
from laneproof.ir.module import Module
from laneproof.ir.types import PointerType
from laneproof.smt import terms as t
from laneproof.smt.solver import Solver
from laneproof.support.errors import Unsupported
from laneproof.support.results import Verdict
from laneproof.support.settings import Settings
from laneproof.targets.nvptx.abi import AgainstPtx
from laneproof.targets.nvptx.backend import nvptx_layout
from laneproof.targets.registry import target_of
from proofs.moves.floats import float_program
from proofs.moves.generator import program

BATCH, TRIALS, BUDGET = 100, 3, 150_000
# A run is one record: the function's number, its result, its arguments, and the memory that they point into.
RESULT, ARGUMENTS, SLOT, MEMORY, RECORD = 32, 64, 32, 1792, 2048
OPEN = (None, 0)  # a byte that depends on a choice: undef, what freeze makes of poison, or a NaN's bits
FAMILIES = [
    family.split()
    for family in (
        "shl lshr ashr", "and or xor", "add sub", "zext sext", "eq ne ult ule ugt uge slt sle sgt sge",
        "smin smax umin umax", "fshl fshr", "ctlz cttz", "uadd sadd usub ssub", "ctpop bitreverse",
        "fadd fsub fmul fdiv", "oeq one olt ole ogt oge ueq une", "floor ceil rint roundeven round fabs canonicalize",
        "minnum maxnum minimum maximum copysign", "fma fmuladd", "sitofp uitofp", "fptosi fptoui",
    )
]  # fmt: skip
MISLOADED = re.compile(
    r"(?P<name>%\w+) = (?:load (?:volatile )?<(?P<loaded>6|12) x i12>, (?P<place>.*)"
    r"|bitcast (?P<value>.*) to <(?P<cast>6|12) x i12>)"
)
# lli reverses the bits of the first as a whole, not lane by lane, and folds the second to the wrong constant.
# In the third, a lane that is poison spoils its neighbours.
MISCOMPILED = re.compile(
    r"(?s:bitcast <\d+ x i1>.*@llvm.bitreverse.v)|bitcast <\d+ x i12> .* to <\d+ x i(8|16|32)>"
    r"|fpto[su]i .* to <\d+ x i1>"
)
MAIN = f"""
@record = global [{RECORD} x i8] zeroinitializer, align 64
@stdin = external global ptr
@stdout = external global ptr
declare i64 @fread(ptr, i64, i64, ptr)
declare i64 @fwrite(ptr, i64, i64, ptr)
define i32 @main() {{
  %in = load ptr, ptr @stdin
  %out = load ptr, ptr @stdout
  br label %next
next:
  %count = call i64 @fread(ptr @record, i64 {RECORD}, i64 1, ptr %in)
  %more = icmp eq i64 %count, 1
  br i1 %more, label %run, label %done
run:
  %number = load i64, ptr @record
  %entry = getelementptr ptr, ptr @table, i64 %number
  %function = load ptr, ptr %entry
  call void %function()
  call i64 @fwrite(ptr @record, i64 {RECORD}, i64 1, ptr %out)
  br label %next
done:
  ret i32 0
}}
"""


def native_float_program(name):
    """One that lli can run: with no NVVM intrinsic, no denormal mode, and no bfloat, which needs a recent libgcc."""
    lanes = Random(name).choice((0, 0, 2, 3, 4))
    drawn = (float_program(f"{name} {n}", lanes) for n in itertools.count())
    return next(each for each in drawn if not re.search("llvm.nvvm|bfloat|denormal", str(each)))


def changed(original, random):
    """The program with another opcode, constant or order of operands in one step, if it has such a step."""
    options = []
    for n, step in enumerate(original.steps):
        if not step.shape or step.text.startswith("load"):
            continue
        plain = re.sub(r" (nsw|nuw|exact|disjoint|nneg)\b", "", step.text)
        for family in FAMILIES:
            if found := re.search(rf"\b(?!(?<=reduce\.)add)({'|'.join(family)})\b", plain):  # there is no reduce.sub
                other = random.choice([word for word in family if word != found[0]])
                options.append((n, plain.replace(found[0], other, 1)))
        if swappable := re.fullmatch(r"(f(?:add|sub|mul|div|cmp) .*) (%\w+), (%\w+)", step.text):
            options += [(n, swappable.expand(r"\1 \3, \2"))] * 2
        if numbers := list(re.finditer(r"(?<= )-?[1-9]\d*(?=[,>)]|$)", step.text)):
            found = random.choice(numbers)
            nearer = int(found[0]) + (1 if found[0][0] == "-" else -1)
            options.append((n, f"{step.text[: found.start()]}{nearer}{step.text[found.end() :]}"))
    if not options:
        return original
    n, text = random.choice(options)
    return replace(
        original, steps=(*original.steps[:n], original.steps[n]._replace(text=text), *original.steps[n + 1 :])
    )


def as_module(programs):
    """The nth is named f_n, unless it is alone."""
    return joined([Sample("", str(each)) for each in programs])


def widened(found):
    """Every target misloads a vector such as <6 x i12>, so it is cut from one that has a power of two of lanes."""
    name, count = found["name"], int(found["loaded"] or found["cast"])
    whole, vector = f"i{12 * count}", "<32 x i12>"
    first = f"load {whole}, {found['place']}" if found["loaded"] else f"bitcast {found['value']} to {whole}"
    mask = ", ".join(f"i32 {lane}" for lane in range(count))
    return (
        f"{name}.0 = {first}\n{name}.1 = zext {whole} {name}.0 to i384\n{name}.2 = bitcast i384 {name}.1 to {vector}\n"
        f"{name} = shufflevector {vector} {name}.2, {vector} poison, <{count} x i32> <{mask}>"
    )


def native(programs, records, lli):
    """Each record after its run; None if lli fails."""
    lines, table = [], []
    for number, each in enumerate(programs):
        lines.append(f"define void @run{number}() {{")
        for n, parameter in enumerate(each.parameters):
            type_, name = re.sub(r" (signext|zeroext)", "", parameter).rsplit(" ", 1)
            slot = f"ptr getelementptr (i8, ptr @record, i64 {ARGUMENTS + SLOT * n})"
            if type_.startswith("ptr"):
                lines += [f"%o{n} = load i64, {slot}", f"%s{n} = add i64 %o{n}, ptrtoint (ptr @record to i64)"]
                lines.append(f"{name} = inttoptr i64 %s{n} to {type_}")
            else:
                lines.append(f"{name} = load {type_}, {slot}, align 1")
        call = f"call {each.result.shape if each.result else 'void'} @f_{number}({', '.join(each.parameters)})"
        result = f"ptr getelementptr (i8, ptr @record, i64 {RESULT}), align 1"
        lines += [f"%r = {call}", f"store {each.result.shape} %r, {result}"] if each.result else [call]
        lines += ["ret void", "}"]
        table.append(f"ptr @run{number}")
    text = MISLOADED.sub(widened, as_module(programs).replace(" ptx_kernel", ""))
    # Back ends take the rest of a narrow integer's byte for zero, and where it is not, spoil the lanes beside it.
    narrow = r"(%\w+) = load (?:volatile )?(i[124]), (.*)"
    lines.append(re.sub(narrow, r"\1.0 = load volatile i8, \3\n\1 = trunc i8 \1.0 to \2", text))
    with tempfile.NamedTemporaryFile("w", suffix=".ll") as file:
        print(
            MAIN,
            f"@table = constant [{len(table)} x ptr] [{', '.join(table)}]",
            *lines,
            sep="\n",
            file=file,
            flush=True,
        )
        stream = b"".join(number.to_bytes(8, "little") + record[8:] for number, record in records)
        done = subprocess.run([lli, "-O0", "-mcpu=x86-64", file.name], input=stream, capture_output=True, timeout=600)
    return None if done.returncode else [done.stdout[n : n + RECORD] for n in range(0, len(stream), RECORD)]


def known_bits(machine, models):
    """For each model, the bytes of the record that the function sets: a value, and the bits of it that count.

    None where the function's behaviour is undefined.
    """
    memory, hints = machine.trace.memory, machine.choices.hints
    undefined = t.or_(*[fault.condition for fault in memory.faults])
    written = {entry.address.plus(n) for entry in memory.log for n in range(entry.size)}
    cells = [(address.term, memory.byte(address, len(memory.log))) for address in written]
    if machine.returned:
        result = encode(machine.returned, machine.function.signature.result, machine.layout)
        cells += [(t.const(place, 64), byte) for place, byte in enumerate(result, RESULT)]
    terms = [undefined, *[term for _, byte in cells for term in byte[:2]]]
    is_open = any(term in hints for term in t.walk(terms))
    for model in models:
        if is_open:
            values = [term.data if term.is_const else None for term in with_inputs(terms, model, hints)]
        else:
            values = [model[term] for term in terms]
        pairs = [OPEN if None in (a, b) else (a, ~b & 255) for a, b in zip(values[1::2], values[2::2], strict=True)]
        yield {model[place]: pair for (place, _), pair in zip(cells, pairs, strict=True)} if values[0] == 0 else None


@dataclass
class Run:
    record: bytes
    wanted: dict | None
    changed: dict | None
    is_counterexample: bool


@dataclass
class Case:
    name: str
    programs: tuple
    verdict: str = "unknown"
    runs: list[Run] = field(default_factory=list)
    llc_is_wrong: Callable[[], bool] = bool


def audited(name, programs, compiled, symbol):
    """The verdict, and the inputs to try natively. `compiled`, if given, holds the changed program as `symbol`."""
    case, random = Case(name, programs), Random(name)
    original, other = (Module(str(each)).functions["f"] for each in programs)

    def against_ptx(function):
        return AgainstPtx(function, compiled.assembly.file, {"f": symbol}, nvptx_layout(), DEFAULT_TARGET).comparison

    if compiled and compiled.status != "done":
        return case
    comparison = against_ptx(original) if compiled else against_ir(original, other, target_of(other.module.triple))
    source, env = comparison.source, comparison.env
    second = IrMachine(other, source.layout, env, list(env.inputs))
    pointers = [given.lanes[0].value for given in env.inputs.values() if isinstance(given.type, PointerType)]
    for pointer in pointers:
        env.assumptions[t.lt(t.sub(pointer, t.const(MEMORY + 32, 64)), t.const(160, 64))] = None
    env.assumptions |= dict.fromkeys(t.eq(start, t.const(0, 64)) for start in env.windows)
    env.assumptions |= dict.fromkeys(t.eq(bits, t.const(0, 8)) for bits in env.interferences.values())
    outcome = settle(comparison, Solver(Settings(budget=BUDGET)), shrink=False)
    case.verdict = str(outcome.verdict)
    if compiled and outcome.verdict is Verdict.REFUTED:
        case.llc_is_wrong = lambda: settle(against_ptx(other), Solver(), shrink=False).verdict is Verdict.REFUTED

    data = [lane.value for given in env.inputs.values() for lane in given.lanes]
    data += [
        term for term in t.walk(byte.value for byte in env.found[0].values()) if term.op == "var" and term.sort == 8
    ]
    models = [outcome.model] if outcome.verdict is Verdict.REFUTED else []
    for trial in range(TRIALS):
        edges = (0, 1, 2, 3, -1, 128)[: 4 + trial]
        values = {
            v.data: random.choice([*edges, *[random.getrandbits(v.sort)] * (3 * trial**2)]) % (1 << v.sort)
            for v in data
        }
        for given in env.inputs.values():
            if format := lane_format(given.type):
                numbers = (0, -0.0, 1, -1, 2.5, 2.0**format.least_exponent, math.inf, math.nan, 1e5)[: 4 * trial + 1]
                for lane in given.lanes:
                    values[lane.value.data] = format.nearest(random.choice([*numbers, *[random.uniform(-4, 4)] * 4]))
        models.append(t.Model(values | {pointer.data: MEMORY + 32 * random.randint(1, 5) for pointer in pointers}))
    for model, wanted, got in list(zip(models, known_bits(source, models), known_bits(second, models), strict=True)):
        if all(model[assumption] for assumption in env.assumptions) and wanted is not None:
            record = bytearray(RECORD)
            for n, given in enumerate(env.inputs.values()):
                stored = bytes(model[byte.value] for byte in encode(given.lanes, given.type, source.layout))
                record[ARGUMENTS + SLOT * n : ARGUMENTS + SLOT * n + len(stored)] = stored
            for address, byte in env.found[0].items():
                record[model[address.term]] = model[byte.value]
            case.runs.append(Run(bytes(record), wanted, got, model is outcome.model))
    return case


def judged(case, results):
    """What the native runs make of a case. Faults are in capitals."""
    if any(MISCOMPILED.search(str(each)) for each in case.programs):
        return "not judged"
    for run, (first, second) in zip(case.runs, zip(results[::2], results[1::2], strict=True), strict=True):
        for known, record in ((run.wanted, first), (run.changed or {}, second)):
            if any(care and (record[place] ^ value) & care for place, (value, care) in known.items()):
                return "SEMANTICS DIFFER"
        cares = {place: (care, (run.changed or {}).get(place, (0, 0))[1]) for place, (_, care) in run.wanted.items()}
        differs = any((first[place] ^ second[place]) & care & theirs for place, (care, theirs) in cares.items())
        if differs and case.verdict in ("proved", "bounded", "vacuous"):
            return "WRONGLY PROVED"
        if run.is_counterexample and not differs:
            if case.llc_is_wrong():
                return "defect of llc"
            is_open = any(care & ~theirs for care, theirs in cares.values()) or run.changed is None
            return "refuted, for poison or undef" if is_open or OPEN in run.wanted.values() else "WRONGLY REFUTED"
    return case.verdict


def run_natively(cases, lli):
    programs = [each for case in cases for each in case.programs]
    records = [(2 * n + side, run.record) for n, case in enumerate(cases) for run in case.runs for side in (0, 1)]
    results = native(programs, records, lli)
    if results is None and len(cases) > 1:
        yield from run_natively(cases[: len(cases) // 2], lli)
        yield from run_natively(cases[len(cases) // 2 :], lli)
        return
    for case in cases:
        own, results = (
            (results[: 2 * len(case.runs)], results[2 * len(case.runs) :]) if results is not None else (None, None)
        )
        yield case, "lli fails" if own is None else judged(case, own)


def outcomes(seeds, llc, lli, floats=False):
    generate, names = native_float_program if floats else program, {f"differential {seed}": seed for seed in seeds}
    pairs = [(original := generate(name), changed(original, Random(name))) for name in names]
    excerpts = Excerpts(Module(as_module([other for _, other in pairs])))
    compiled, cases = compile_together(Llc(llc), excerpts, [f"f_{n}" for n in range(1, len(pairs), 2)]), []
    for n, (name, programs) in enumerate(zip(names, pairs, strict=True)):
        try:
            cases.append(audited(name, programs, compiled.get(f"f_{n}"), f"f_{n}"))
        except Unsupported as refusal:
            yield names[name], "unknown", refusal
    for case, outcome in run_natively(cases, lli):
        seed, texts = names[case.name], "\n".join(map(str, case.programs))
        if outcome.isupper():
            yield seed, "WRONG", f"{outcome}\n{texts}"
        elif outcome in ("not judged", "lli fails"):
            yield seed, "unjudged", outcome
        elif outcome in ("unknown", "defect of llc"):
            yield seed, outcome, texts
        else:
            yield seed, "right", outcome


if __name__ == "__main__":
    differential.main(__doc__, outcomes, BATCH, llc="llc-22", lli="lli-22", floats=False)
