"""Finds and reads the IR files that a command line names: text, bitcode, folders and standard input."""

import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from laneproof.ir.excerpts import items_of
from laneproof.ir.module import Module
from laneproof.support.errors import InputError, Unsupported
from laneproof.support.files import LARGEST_FILE, read_text
from laneproof.support.results import Location, Report, Result, Verdict
from laneproof.support.tools import find_tool, run_tool

STANDARD_INPUT = "-"
_BITCODE = (b"BC\xc0\xde", b"\xde\xc0\x17\x0b")
_NOT_TESTS = "Inputs"  # as lit has it


def find_files(names: Sequence[str], shard: tuple[int, int] | None) -> list[str]:
    """A folder stands for the .ll files under it. A shard is the Kth of all the files, and then every Nth."""
    files: list[str] = []
    for name in names:
        if name != STANDARD_INPUT and (folder := Path(name)).is_dir():
            tests = [path for path in folder.rglob("*.ll") if _NOT_TESTS not in path.relative_to(folder).parts]
            if not tests:
                raise InputError(f"there is no .ll file under {name}")
            files += map(str, sorted(tests))
        elif name == STANDARD_INPUT or Path(name).exists() or len(names) == 1:
            files.append(name)
        else:
            raise InputError(f"cannot read {name}: No such file or directory")
    part, parts = shard or (1, 1)
    if not (files := list(dict.fromkeys(files))[part - 1 :: parts]):
        raise InputError(f"shard {part} of {parts} has no files")
    return files


def read_input(name: str) -> Module:
    """Bitcode goes through the newest llvm-dis on the path."""
    if name == STANDARD_INPUT:
        name, data = "standard input", sys.stdin.buffer.read(LARGEST_FILE + 1)
    else:
        try:
            with open(name, "rb") as file:
                is_text = file.seekable() and not file.peek(4).startswith(_BITCODE)
                data = b"" if is_text else file.read(LARGEST_FILE + 1)
        except OSError as error:
            raise InputError(f"cannot read {name}: {error.strerror}") from None
        if is_text:
            return Module(read_text(name), name)
    if len(data) > LARGEST_FILE:
        raise InputError(f"{name} is larger than the limit of {LARGEST_FILE >> 20} MiB")
    if not data.startswith(_BITCODE):
        return Module(data.decode("utf-8-sig", "surrogateescape").replace("\r\n", "\n"), name)
    if not (disassembler := find_tool("llvm-dis")):
        raise InputError(f"{name} is bitcode, and there is no llvm-dis on the path")
    run = run_tool([disassembler, "-o", "-", "-"], stdin=data.decode("utf-8", "surrogateescape"))
    if run.status != 0:
        raise InputError(f"cannot read the bitcode in {name}: {run.stderr.strip()[:200] or 'llvm-dis did not finish'}")
    return Module(run.stdout, name)


def report_on_each(
    files: Sequence[str], read: Callable[[str], Module], audit: Callable[[Module, str], Report]
) -> Report:
    """Results are grouped by file. One that cannot be audited is `unknown`, and the others go on."""
    whole = Report([], fields={"configurations": []})
    for file in files:
        try:
            report = audit(module := read(file), file)
        except (InputError, Unsupported) as error:
            lost = Result("the whole file", Verdict.UNKNOWN, reason=str(error), group=file, location=Location(file, 1))
            whole.results.append(lost)
            continue
        whole.results += report.results
        whole.notes += report.notes if items_of(module) else [f"{file} defines no global and no function"]
        whole.fields["configurations"] += report.fields["configurations"]
    return whole
