"""Runs a saved counterexample again, with no solver.

If the same llc is on the path it compiles the IR anew, so that a repair shows. Otherwise the saved output is run.
No other command is ever taken from a saved file.
"""

import re
import shutil
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from laneproof.commands.audit.compilers import CompilerOutput, Llc
from laneproof.commands.audit.configurations import Overrides, is_harmless
from laneproof.commands.audit.verdicts import AuditedItem
from laneproof.execute.refine.refinement import fails_for_every_choice, settle
from laneproof.ir.excerpts import Excerpts, item_named
from laneproof.ir.module import Global, Module
from laneproof.smt import terms as t
from laneproof.smt.solver import Solver
from laneproof.smt.terms import Model
from laneproof.smt.terms.model import Key
from laneproof.support.errors import InputError, Unsupported
from laneproof.support.lit_script import read_options
from laneproof.support.results import Counterexample, Verdict
from laneproof.targets.backend import InvalidAssembly
from laneproof.targets.llc_flags import LlcFlags
from laneproof.targets.registry import DEFAULT_TRIPLE


def replay_saved(saved: Counterexample, folder: Path) -> Counterexample | None:
    subject = original = saved_item(saved.origin)
    values = saved.origin.get("values", {})
    if not isinstance(values, dict) or not all(type(n) is int and n >= 0 for n in values.values()):
        raise InputError("the counterexample's inputs are not numbers")
    was_crash = saved.origin["kind"] == "crash"
    if llc := _saved_llc(saved.origin.get("llc"))[1]:
        subject = replace(subject, tool=llc, compiled=llc.compile(subject.compiled.source))
    elif was_crash:
        raise Unsupported("a crash is replayed only by an llc or a clang that is on the path, with no extra flags")
    status = subject.compiled.status
    if status not in ("done", "crash"):
        raise Unsupported(subject.compiled.output)
    try:
        if status == "crash" or was_crash:
            fails = status == "crash"
        elif isinstance(subject.item, Global):
            fails = bool(subject.bytes().problem().obligations)
        else:
            fails = fails_for_every_choice(subject.comparison(), Model(values))
            if not fails and (renumbered := _renumbered(original, values)):
                fails = fails_for_every_choice(subject.comparison(), renumbered)
    except InvalidAssembly:
        fails = True
    return replace(saved, replayed=True, not_replayed_because="") if fails else None


def _renumbered(original: AuditedItem, values: dict[Key, int]) -> Model | None:
    """Migrates values that no longer fail even on the output that they were found for.

    Loads and calls are numbered in the order in which loops are unrolled, and the first release unrolled further.
    The arguments stay as saved, and the solver finds the rest again.
    """
    comparison, saved = original.comparison(), Model(values)
    if fails_for_every_choice(comparison, saved):
        return None
    arguments = [lane for name, given in comparison.env.inputs.items() if name[0] == "%" for lane in given.lanes]
    for lane in arguments:
        comparison.env.assumptions[t.eq(lane.value, t.const(saved[lane.value], lane.value.sort))] = None
    outcome = settle(comparison, Solver(), shrink=False)
    return outcome.model if outcome.verdict is Verdict.REFUTED else None


def saved_item(origin: Mapping[str, Any]) -> AuditedItem:
    """With the output that was saved."""
    match origin:
        case {"name": str(name), "kind": str(), "source": str(source), "output": str(output)}:
            module = Module(source, "the saved IR")
        case _:
            raise InputError("the counterexample does not hold the IR that it is about")
    if (item := item_named(module, name)) is None:
        raise InputError(f"the saved IR does not define @{name}")
    target, llc = _saved_llc(origin.get("llc"))
    return AuditedItem(Excerpts(module), item, llc, CompilerOutput(source, "done", output, target=target))


def _saved_llc(saved: object) -> tuple[LlcFlags | None, Llc | None]:
    """What was compiled for, and the same compiler if it is there and safe to run."""
    match saved:
        case None:
            return None, None
        case {"name": str(name), "options": list(words), "flags": list(flags)}:
            options, files = read_options(list(map(str, words)))
            target = LlcFlags(DEFAULT_TRIPLE).with_options(options)
            is_safe = not files and all(map(is_harmless, options))
        case {"name": str(name), "cpu": str(cpu), "ptx": int(version), "flags": list(flags)}:  # the first release's
            features = (f"+ptx{version}",) if version else ()
            target, is_safe = Overrides(cpu).applied_to(LlcFlags(DEFAULT_TRIPLE, features=features)), True
        case _:
            raise InputError("the counterexample does not say which compiler it is about")
    target = target.with_flags(list(map(str, flags)))
    path = shutil.which(name) if re.fullmatch(r"(?:llc|clang)(?:-\d+)?", name) and is_safe and not flags else None
    return target, Llc(path, target) if path else None
