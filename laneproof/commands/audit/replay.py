"""Runs a saved counterexample again, with no solver.

If the same llc is on the path it compiles the IR anew, so that a repair shows. Otherwise the saved output is run.
No other command is ever taken from a saved file.
"""

import re
import shutil
from dataclasses import replace
from pathlib import Path

from laneproof.commands.audit.compilers import CompilerOutput, Llc
from laneproof.commands.audit.configurations import is_harmless
from laneproof.commands.audit.verdicts import AuditedItem
from laneproof.execute.refine.refinement import fails_for_every_choice
from laneproof.ir.excerpts import Excerpts, item_named
from laneproof.ir.module import Global, Module
from laneproof.smt.terms import Model
from laneproof.support.errors import InputError, Unsupported
from laneproof.support.lit_script import read_options
from laneproof.support.results import Counterexample
from laneproof.targets.nvptx.llc_flags import LlcFlags
from laneproof.targets.nvptx.syntax import NotPtx


def replay_saved(saved: Counterexample, folder: Path) -> Counterexample | None:
    match saved.origin:
        case {"name": str(name), "kind": str(kind), "source": str(source), "output": str(output)}:
            values = saved.origin.get("values", {})
        case _:
            raise InputError("the counterexample does not hold the IR that it is about")
    module = Module(source, "the saved IR")
    item = item_named(module, name)
    if item is None or not isinstance(values, dict) or not all(type(n) is int and n >= 0 for n in values.values()):
        raise InputError(f"the saved IR does not define @{name}, or its inputs are not numbers")
    llc, can_run = _saved_llc(saved.origin.get("llc"))
    if llc and can_run:
        compiled = llc.compile(source)
    elif kind == "crash":
        raise Unsupported("a crash is replayed only by an llc or a clang that is on the path, with no extra flags")
    else:
        compiled = CompilerOutput(source, "done", output)
    if compiled.status not in ("done", "crash"):
        raise Unsupported(compiled.output)
    subject = AuditedItem(Excerpts(module), item, llc, compiled)
    try:
        if compiled.status == "crash" or kind == "crash":
            fails = compiled.status == "crash"
        elif isinstance(item, Global):
            fails = bool(subject.bytes().problem().obligations)
        else:
            fails = fails_for_every_choice(subject.comparison(), Model(values))
    except NotPtx:
        fails = True
    return replace(saved, replayed=True, not_replayed_because="") if fails else None


def _saved_llc(saved: object) -> tuple[Llc | None, bool]:
    match saved:
        case None:
            return None, False
        case {"name": str(name), "options": list(words), "flags": list(flags)}:
            options, files = read_options(list(map(str, words)))
            target, is_safe = LlcFlags().with_options(options), not files and all(map(is_harmless, options))
        case {"name": str(name), "cpu": str(cpu), "ptx": int(ptx), "flags": list(flags)}:  # before RUN lines counted
            target, is_safe = LlcFlags(features=(f"+ptx{ptx}",) if ptx else ()).for_cpu(cpu), True
        case _:
            raise InputError("the counterexample does not say which compiler it is about")
    target = target.with_flags(list(map(str, flags)))
    is_safe = is_safe and not flags and target.is_nvptx
    path = shutil.which(name) if re.fullmatch(r"(?:llc|clang)(?:-\d+)?", name) and is_safe else None
    return Llc(path or "llc", target), path is not None
