"""`laneproof replay`: cuts the file again as it is now, and runs the saved input on it."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from laneproof.commands.check import against, expressions, function
from laneproof.cxx.clang.driver import Options
from laneproof.cxx.flags.configurations import saved_options
from laneproof.cxx.harness.fragment import some_lines
from laneproof.cxx.harness.subject import Conditions, whole_function
from laneproof.cxx.syntax.source import SourceFile
from laneproof.cxx.syntax.trees import VarDecl
from laneproof.support.errors import InputError
from laneproof.support.results import Counterexample

_DAMAGED = "it does not say what was checked"


def replay_saved(saved: Counterexample, folder: Path) -> Counterexample | None:
    match saved.origin:
        case {"flags": list(flags), "spec": str(spec), "family": str(family), "functions": list(only)}:
            from laneproof.commands.check import specs

            source = _source(saved.origin, folder)
            return specs.replay_family(source, spec, family, list(map(str, only)), saved_options(flags), saved.inputs)
        case {"flags": list(flags), "values": dict(values)} if all(type(n) is int for n in values.values()):
            saved.replayed = _still_fails(saved.origin, folder, saved_options(flags), values)
            return saved if saved.replayed else None
    raise InputError(_DAMAGED)


def _still_fails(origin: dict[str, Any], folder: Path, options: Options, values: dict[str, int]) -> bool:
    conditions, detail = _conditions(origin), origin.get("detail")
    match origin:
        case {"expressions": [str(left), str(right)]}:
            return against.differ_natively(expressions.compiled([left, right], conditions, options), values, detail)
        case {"function": str(name), "old": {"path": str(path), "text": str(text), "line": int(line)}}:
            olds = [each for each in SourceFile(path, text).functions if each.location.line == line]
            if not olds:
                raise InputError(_DAMAGED)
            count = origin["arguments"] if type(origin.get("arguments")) is int else None
            new, old = (replace(each, arguments=count) for each in (_source(origin, folder).find(name), olds[0]))
            return against.differ_natively(against.versions(new, old, options, conditions, name)[1], values, detail)
        case {"function": str(name)}:
            subject = whole_function(_source(origin, folder).find(name), conditions, name)
        case {"lines": [int(first), int(last)]} if first <= last:
            subject = some_lines(_source(origin, folder), range(first, last + 1), conditions)
        case _:
            raise InputError(_DAMAGED)
    return function.fails_on(subject, options, values, detail)


def _source(origin: dict[str, Any], folder: Path) -> SourceFile:
    beside = folder / str(origin.get("file"))  # a file that was moved alone still works from where it was made
    return SourceFile.read(beside if beside.exists() else str(origin.get("as_given", beside)))


def _conditions(origin: dict[str, Any]) -> Conditions:
    match origin:
        case {"assume": list(assume), "ensure": list(ensure), "variables": dict(variables)}:
            declared = tuple(VarDecl(name, str(kind)) for name, kind in variables.items())
            return Conditions(tuple(map(str, assume)), tuple(map(str, ensure)), declared)
    raise InputError(_DAMAGED)
