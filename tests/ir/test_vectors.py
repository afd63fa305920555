"""Vector expressions under `check`, on concrete and on symbolic lanes, against a native run."""

import random
import subprocess

from laneproof.commands.check.checks import check_file
from laneproof.cxx.clang.driver import Options
from laneproof.support.settings import Settings

TYPES = {"signed char": 8, "unsigned short": 3, "int": 4, "unsigned long": 2}
EXPRESSIONS = [
    *(f"a {op} b" for op in ("+", "-", "*", "&", "|", "^", "<", ">=", "==")),
    *(f"a {op} ((b & 31) + 1)" for op in "/%"),
    *(f"a {op} (b & 7)" for op in ("<<", ">>")),
    "~a + -b",
    "(a > b ? a : b)",
    "__builtin_shufflevector(a, b & 1)",
    "V(a.yx[b[0] & 1])",
    "V(__builtin_shufflevector(a, b, 3, 0)[0])",
    *(f"__builtin_convertvector(__builtin_convertvector(a, {via}) >> 3, V)" for via in ("Narrow", "Wide")),
    *(f"V(__builtin_reduce_{name}(a))" for name in ("add", "mul", "and", "or", "xor", "min", "max")),
    *(f"__builtin_elementwise_{name}(a, b)" for name in ("min", "max", "add_sat", "sub_sat")),
    *(f"__builtin_elementwise_{name}(a)" for name in ("popcount", "bitreverse")),
    "__builtin_elementwise_fshl(a, b, b)",
]


def digest_function(index, element, count):
    """One that hashes every lane of every expression."""
    vector = f"__attribute__((ext_vector_type({count})))"
    mixes = "".join(f"mix((V)({expression}));\n" for expression in EXPRESSIONS)
    return f"""namespace n{index} {{
        typedef {element} V {vector}; typedef signed char Narrow {vector}; typedef long Wide {vector};
        static unsigned long digest(V a, V b) {{
            unsigned long hash = 0;
            auto mix = [&](V v) {{ for (int i = 0; i < {count}; i++) hash = (hash << 5 | hash >> 59) + v[i]; }};
            {mixes}
            return hash;
        }} }}\n"""


def test_each_expression_gives_the_native_lanes(tool, tmp_path):
    generator, common, inputs = random.Random(1), "#include <cassert>\n#include <cstdio>\n", []
    for index, (element, count) in enumerate(TYPES.items()):
        common += digest_function(index, element, count)
        lanes = [[f"({element}){generator.getrandbits(64)}ul" for _ in range(count)] for _ in "ab"]
        inputs.append([f"n{index}::V{{{', '.join(each)}}}" for each in lanes])
    prints = "".join(f'printf("%lu ", n{n}::digest({a}, {b}));' for n, (a, b) in enumerate(inputs))
    (path := tmp_path / "vectors.cpp").write_text(f"{common}int main() {{ {prints} }}")
    subprocess.run([tool("clang-22"), "-x", "c++", path, "-o", tmp_path / "native"], check=True)
    digests = subprocess.run([tmp_path / "native"], capture_output=True, text=True, check=True).stdout.split()

    for n, ((a, b), digest) in enumerate(zip(inputs, digests, strict=True)):
        common += f"""void check_concrete_{n}() {{ assert(n{n}::digest({a}, {b}) == {digest}ul); }}
            void check_symbolic_{n}(bool flip) {{
                n{n}::V noise = flip;
                assert(n{n}::digest({a} ^ noise, {b} ^ noise) == {digest}ul || flip);
            }}\n"""
    path.write_text(common)
    options = Options(tool("clang-22"), flags=("-fwrapv",), replay=False)  # or signed lanes wrap only in clang
    results = check_file(str(path), options, Settings())
    assert len(results) == 2 * len(TYPES)
    assert [(result.name, result.reason) for result in results if result.verdict != "proved"] == []
