"""Checks random CUDA kernels and their launches against a native emulation of the grid, at every size.

A kernel is a sequence of common idioms, each of which is now and then spoilt. The emulation (kernel_emulation.h) checks
bounds, races, barriers and unwritten values, under UBSan. The host then asserts something of a result that the
emulation computed, which is false in some programs. So the verdict, and the sizes that fail, are known.

    python -m benchmarks.differential_kernels --programs 2000
"""

import random
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks import differential
from laneproof.commands.check.checks import result_of
from laneproof.cxx.clang import driver
from laneproof.cxx.clang.program import Program
from laneproof.smt.solver import Solver
from laneproof.support.results import Verdict
from laneproof.support.settings import Settings

_BATCH = 50
_SPOILT = 0.07
CUDA = """\
#include <cassert>
#include <cuda_runtime.h>
using Word = unsigned;
#define KERNEL __global__ void
#define BUFFER Word *
#define SHARED(words) __shared__ Word tile[words]
#define DYNAMIC_SHARED extern __shared__ Word dynamic[]; Word *tile = dynamic
#define RETURN return
#define USE(word) (word)
#define LOAD(buffer, index) buffer[index]
#define STORE(buffer, index, value) buffer[index] = value
#define ATOMIC_ADD(buffer, index, value) atomicAdd(&buffer[index], value)
#define SYNC __syncthreads()
#define SYNCWARP __syncwarp()
#define SHUFFLE_XOR(value, step) __shfl_xor_sync(~0u, value, step)
#define SHUFFLE_DOWN(value, step) __shfl_down_sync(~0u, value, step)
#define BALLOT(test) __ballot_sync(~0u, test)
#define ALLOCATE(name, words) Word *name; cudaMalloc(&name, sizeof(Word) * (words))
#define CLEAR(name, words) cudaMemset(name, 0, sizeof(Word) * (words))
#define LAUNCH(kernel, grid, block, words, dynamic, ...) kernel<<<grid, block, 4 * (words) * dynamic>>>(__VA_ARGS__)
static Word fetch(Word *at) { Word got; cudaMemcpy(&got, at, sizeof got, cudaMemcpyDeviceToHost); return got; }
"""
PRELUDE = """\
KERNEL count_up(BUFFER in, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) STORE(in, i, Word(3 * i + 1));
  RETURN;
}
"""


class Writer:
    """A kernel `kSEED`, and a host `hSEED` that launches it for a size from 1 to `most` and gives its result."""

    def __init__(self, seed: int) -> None:
        self.seed, self._random = seed, random.Random(seed)
        draw = self._random
        self.block = draw.choice([2, 3, 4, 8, 8, 32, 32, 64])
        self.most = draw.choice([20, 100, 100, 300]) if self.block < 32 else draw.choice([70, 140])
        self._covers = draw.random() < 0.7  # whether the grid has a thread for each element
        self._words = 2 * self.block
        steps = [self._load, self._exchange, self._exchange, self._tiles, self._tree, self._sum, self._flag]
        steps += [self._scan, self._gather, self._product, self._leave, self._broadcast, self._ticket, self._rounds]
        steps += [self._shuffle, self._shuffle, self._in_warp, self._vote] if self.block >= 32 else []
        body = [draw.choice(steps)() for _ in range(draw.randint(1, 3))]
        self.text = self._program("\n".join([*body, self._store()]).replace("; SYNC", ";\nSYNC"))

    def _usually(self, right: object, *wrong: object) -> object:
        return self._random.choice(wrong) if self._random.random() < _SPOILT else right

    def _sync(self) -> object:
        return self._usually("SYNC;", "", "SYNCWARP;", "if (t < B / 2) { SYNC; }", "if (i < n) { SYNC; }")

    def _inside(self, index: str = "i") -> object:
        return self._usually(f"{index} < n", f"{index} <= n", "true", f"{index} + 1 < n")

    def _slot(self) -> object:
        right = self._random.choice(["t", "B - 1 - t", "(t + 1) % B", "t / 2", "0", "(t * 5 + 2) % B"])
        return self._usually(right, "t + 1", "t - 1", "2 * t + 2", "t + B")

    def _load(self) -> str:
        index = self._usually(self._random.choice(["i", "n - 1 - i", "i / 2", "(i + 1) % n"]), "i + 1", "n - i")
        return f"if ({self._inside()}) v = v + LOAD(in, {index});"

    def _gather(self) -> str:
        return f"v = v + LOAD(in, USE(v) % {self._usually('n', '(n + 1)', '8')});"

    def _exchange(self) -> str:
        slot = self._usually(self._random.choice(["t", "t", "B - 1 - t", "(t + 1) % B"]), "t / 2", "2 * t")
        store = f"if ({self._usually('true', 'i < n', 't > 0')}) STORE(tile, {slot}, v);"
        return f"{store}\n{self._sync()}\nv = v + LOAD(tile, {self._slot()});\n{self._sync()}"

    def _broadcast(self) -> str:
        store = f"if (t {self._usually('==', '<=')} {self._random.randrange(self.block)}) STORE(tile, 1, v);"
        return f"{store}\n{self._sync()}\nv = v + LOAD(tile, {self._usually(1, 0)});\n{self._sync()}"

    def _tiles(self) -> str:
        is_double = self._random.random() < 0.5
        side = self._usually("side * B + ", "") if is_double else ""
        return f"""for (int base = 0, side = 0; base < {self._usually("n", "n - t")}; base += B, side ^= 1) {{
  STORE(tile, {side}t, {self._inside("base + t")} ? LOAD(in, base + t) : Word(0));
  {self._sync()}
  v = v + LOAD(tile, {side}{self._slot()});
  {"" if is_double else self._sync()}
}}
{self._sync()}"""

    def _rounds(self) -> str:
        return f"""STORE(tile, t, v);
for (int round = 0; round < n; ++round) {{
  {self._sync()}
  const Word other = LOAD(tile, {self._slot()});
  {self._sync()}
  STORE(tile, t, other + Word(round));
}}
v = LOAD(tile, t);
{self._sync()}"""

    def _tree(self) -> str:
        return f"""STORE(tile, t, v);
{self._sync()}
for (int span = B / 2; span > 0; span /= 2) {{
  if (t {self._usually("<", "<=")} span) STORE(tile, t, LOAD(tile, t) + LOAD(tile, t + span));
  {self._sync()}
}}
v = LOAD(tile, 0);
{self._sync()}"""

    def _scan(self) -> str:
        return f"""STORE(tile, t, v);
for (int span = 1; span < B && span < 8; span *= 2) {{
  {self._sync()}
  if (t {self._usually(">=", ">", "+ 1 >=")} span) v = v + LOAD(tile, t - span);
  {self._sync()}
  STORE(tile, t, v);
}}
{self._sync()}"""

    def _sum(self) -> str:
        return f"for (int j = t; {self._inside('j')}; j += B) v = v + LOAD(in, j);"

    def _shuffle(self) -> str:
        kind, test = self._random.choice(["XOR", "DOWN"]), self._usually("true", "t < 16", "i < n", "t < 32")
        first = self._random.choice([1, 2, 16])
        return f"if ({test}) for (int step = {first}; step; step /= 2) v = v + SHUFFLE_{kind}(v, step);"

    def _vote(self) -> str:
        return f"if ({self._usually('true', 't % 2', 'i < n')}) v = v + BALLOT(i % 3 == n % 3);"

    def _in_warp(self) -> str:
        wait, slot = self._usually("SYNCWARP;", ""), self._usually("t ^ 1", "(t + 1) % B")
        return f"STORE(tile, t, v);\n{wait}\nv = v + LOAD(tile, {slot});\n{self._sync()}"

    def _flag(self) -> str:
        test = self._random.choice(["USE(v) % 4 == 1", "i % 7 == 6"])
        return f"if ({test}) STORE(flags, 0, Word({self._usually(1, 'i', 'n + blockIdx.x')}));"

    def _ticket(self) -> str:
        test, step = self._inside(), self._usually(1, 2)
        return f"if ({test}) STORE(list, USE(ATOMIC_ADD(flags, {self._usually(1, 0)}, Word({step}))), Word(i));"

    def _product(self) -> str:
        return f"v = v + Word(i * {self._usually(1000, 2**31 // self.most + 50_000)} + n);"

    def _leave(self) -> str:
        return f"if ({self._random.choice(['i >= n', 'int(blockIdx.x * B) >= n', 't == B - 1 && n > 9'])}) RETURN;"

    def _store(self) -> str:
        if not self._covers or self._random.random() < 0.2:
            stride = self._usually("gridDim.x * B", "B", "gridDim.x * B + 1")
            value = self._random.choice(["v", "v + Word(j)", "v + LOAD(in, j)", "LOAD(in, n - 1 - j)"])
            return f"for (int j = i; {self._inside('j')}; j += {stride}) STORE(out, j, {value});"
        index = self._usually(self._random.choice(["i", "i", "n - 1 - i", "(i + 1) % n"]), "t", "i / 2", "i + 1")
        again = self._random.choice(["", "", f"STORE(out, {index}, LOAD(out, {self._usually(index, 'i')}) + v);"])
        return f"if ({self._inside()}) {{ STORE(out, {index}, v); {again} }}"

    def _program(self, body: str) -> str:
        draw, block, seed = self._random, self.block, self.seed
        grid = self._usually(f"(n + {block - 1}) / {block}", f"n / {block}", f"n / {block} + 1")
        is_dynamic, words = draw.random() < 0.3, self._usually(self._words, block, block - 1)
        grid = grid if self._covers else draw.randint(1, 3)
        return f"""KERNEL k{seed}(BUFFER in, BUFFER out, BUFFER flags, BUFFER list, int n) {{
{"DYNAMIC_SHARED" if is_dynamic else f"SHARED({words})"};
const int B = {draw.choice([block, "blockDim.x"])}, t = threadIdx.x, i = blockIdx.x * B + t;
Word v = i;
{body}
RETURN;
}}
static BUFFER h{seed}(int n) {{
  ALLOCATE(in, n); ALLOCATE(out, n); ALLOCATE(flags, 2); ALLOCATE(list, n);
  {self._usually("CLEAR(flags, 2);", "")} {draw.choice(["CLEAR(out, n);", ""])}
  LAUNCH(count_up, {self._usually("(n + 15) / 16", "n / 16 + (n < 16)")}, 16, 0, 0, in, n);
  LAUNCH(k{seed}, {grid}, {block}, {words}, {int(is_dynamic)}, in, out, flags, list, n);
  return out;
}}
"""


def emulated(writers: list[Writer], clang: str) -> list[list[list[str]]]:
    """For each program and size, the words of the line that the emulation prints."""
    calls = "".join(f"report({each.most}, h{each.seed});" for each in writers)
    text = f"{PRELUDE}{''.join(each.text for each in writers)}int main() {{ {calls} }}"
    flags = ["-std=c++20", "-w", "-fsanitize=signed-integer-overflow,integer-divide-by-zero", "-fsanitize-trap=all"]
    with tempfile.TemporaryDirectory() as folder:
        header, program = Path(__file__).with_name("kernel_emulation.h"), Path(folder, "emulation")
        command = [clang, *flags, "-O1", "-include", header, "-x", "c++", "-", "-o", program]
        subprocess.run(command, input=text, text=True, check=True)
        lines = iter(subprocess.run([program], capture_output=True, text=True, check=True).stdout.splitlines())
    return [[next(lines).split() for _ in range(each.most)] for each in writers]


def check_of(writer: Writer, results: list[list[str]]) -> tuple[str, set[int]]:
    """The check, and the sizes at which it fails."""
    draw, failing = random.Random(-writer.seed), {n for n, words in enumerate(results, 1) if words == ["fails"]}
    claim, kind, size = "", draw.random(), draw.randint(1, writer.most)
    if kind < 0.25:
        claim = "if (at >= 0 && at < n && fetch(out + at) == 77) cudaFree(out);"
        failing |= {n for n, words in enumerate(results, 1) if "?" in words}
    elif kind < 0.75 and size not in failing:
        value, is_true = results[size - 1][at := draw.randrange(size)], draw.random() < 0.7
        claim = f"if (n == {size}) assert(fetch(out + {at}) {'==' if is_true else '!='} {value.replace('?', '0')}u);"
        failing |= set() if is_true and value != "?" else {size}
    start = f"if (n < 1 || n > {writer.most}) return; Word *out = h{writer.seed}(n);"
    return f"void check_{writer.seed}(int n, int at) {{ {start} {claim} }}\n", failing


def outcomes(seeds: range, clang: str) -> Iterator[tuple[int, str, str]]:
    """For each program: right, unknown or WRONG, and its verdict or what happened."""
    writers = list(map(Writer, seeds))
    checks = list(map(check_of, writers, emulated(writers, clang)))
    text = "".join([CUDA, PRELUDE, *[each.text for each in writers], *[check for check, _ in checks]])
    program = Program(text, "random.cu", driver.Options(flags=(driver.CUDA + "sm_80",)))
    for seed, check, (source, failing) in zip(seeds, program.checks(), checks, strict=True):
        result = result_of(program, check, Solver(Settings(budget=4_000_000)))
        example = result.counterexample
        if result.verdict is Verdict.UNKNOWN:
            yield seed, "unknown", f"{result.reason}; it {'fails' if failing else 'holds'}"
        elif example.inputs["n"] in failing if example else result.verdict is Verdict.PROVED and not failing:
            yield seed, "right", result.verdict
        else:
            found = example and f"{example.inputs} ({example.message})"
            yield seed, "WRONG", f"{result.verdict} at {found}; natively at {sorted(failing)[:5]}\n{source}"


if __name__ == "__main__":
    differential.main(__doc__, outcomes, _BATCH, show=lambda seed: Writer(seed).text, clang="clang++-22")
