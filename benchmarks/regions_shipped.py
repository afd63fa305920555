"""Puts each saved region counterexample to a whole IGC: `python -m benchmarks.regions_shipped counterexamples/regions`.

It needs `ocloc` (Debian 12's intel-opencl-icd), `llvm-as-14` and `FileCheck-22`, but no GPU. That IGC has no `opt`,
so the lit test's call goes into a kernel, and what the optimised kernel stores is checked in place of its `ret`.
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

KERNEL = """\
target datalayout = "e-p:64:64-i64:64-n8:16:32:64"
target triple = "genx64-unknown-unknown"
{declarations}
define dllexport spir_kernel void @folded(i64 %address) "CMGenxMain" "oclrt"="1" {{
{call}
  %pointer = inttoptr i64 %address to {type} addrspace(1)*
  store {type} %result, {type} addrspace(1)* %pointer
  ret void
}}
!genx.kernels = !{{!0}}
!genx.kernel.internal = !{{!1}}
!0 = !{{void (i64)* @folded, !"folded", !{{i32 0}}, i32 0, !{{i32 64}}, !{{i32 0}}, !{{!"svmptr_t"}}, i32 0}}
!1 = !{{void (i64)* @folded, null, null, null, null}}
"""


def outcome(test, folder):
    declarations, type_, call = re.search(
        r"(.*)^define (.+?) @folded\(\) \{\n(.*?)\n", test.read_text(), re.S | re.M
    ).groups()
    kernel = KERNEL.format(declarations=declarations, type=type_, call=call)
    subprocess.run(["llvm-as-14", "-o", folder / "kernel.bc"], input=kernel, text=True, check=True)
    command = ["ocloc", "compile", "-file", "kernel.bc", "-llvm_input", "-device", "tgllp", "-options", "-vc-codegen"]
    dumping = {"IGC_ShaderDumpEnable": "1", "IGC_DumpToCustomDir": f"{folder}/"}
    subprocess.run(command, cwd=folder, env=os.environ | dumping, capture_output=True)
    dump = next(folder.glob("*optimized.ll"), None)
    if dump is None:
        return "crashes"
    found = re.search(
        r"call .*@llvm.genx.(?:..region|a[ln]).*|(?<=store ).*(?=, .* addrspace.1.\* %)", dump.read_text()
    )
    if found is None:
        return "stores nothing, which hides the result"
    got = found[0] if type_.startswith("<") else re.sub(r"^<1 x \w+> <(.*)>$", r"\1", found[0])
    checked = subprocess.run(["FileCheck-22", test], input=f"@folded(\nret {got}\n", text=True, capture_output=True)
    return f"{'is right' if checked.returncode == 0 else 'is wrong'}: {got}"


if __name__ == "__main__":
    for test in sorted(Path(sys.argv[1]).rglob("*.ll")) if len(sys.argv) == 2 else sys.exit(__doc__):
        with tempfile.TemporaryDirectory() as folder:
            print(test.stem, outcome(test, Path(folder)))
