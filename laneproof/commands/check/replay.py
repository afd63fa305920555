"""`laneproof replay`: runs a saved input on the C++ file as it is now."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from laneproof.commands.check import against, cuda_checks, equivalence, expressions, function, reproducer
from laneproof.cxx.clang.driver import ON_DEVICE, Options
from laneproof.cxx.clang.program import Program
from laneproof.cxx.flags.configurations import saved_options
from laneproof.cxx.harness import native
from laneproof.cxx.harness.builder import ProbeBuilder, compile_alone
from laneproof.cxx.harness.experiment import Ask, Experiment
from laneproof.cxx.harness.fragment import some_lines
from laneproof.cxx.harness.inputs import Domain
from laneproof.cxx.harness.probe import Probe
from laneproof.cxx.harness.subject import BufferSize, Conditions, Subject, whole_function
from laneproof.cxx.syntax.source import SourceFile
from laneproof.cxx.syntax.trees import VarDecl
from laneproof.execute.source.float_choices import OpenResult
from laneproof.execute.threads.device import Emulation
from laneproof.smt.solver import Solver
from laneproof.support.errors import InputError, Unsupported
from laneproof.support.files import read_text, shown_path
from laneproof.support.results import Counterexample

_DAMAGED = "it does not say what was checked"


def replay_saved(saved: Counterexample, folder: Path) -> Counterexample | None:
    build = saved.origin.get("build")
    match saved.origin:
        case {"flags": list(flags), "file": str(file), "check": str(name)}:
            return _replay_check(saved, shown_path(str((folder / file).resolve())), name, saved_options(flags, build))
        case {"flags": list(flags), "spec": str(spec), "family": str(family), "functions": list(only)}:
            from laneproof.commands.check import specs

            source = _source(saved.origin, folder)
            return specs.replay_family(
                source, spec, family, list(map(str, only)), saved_options(flags, build), saved.inputs
            )
        case {"flags": list(flags), "values": dict(values)} if all(type(n) is int for n in values.values()):
            values = {path.removesuffix(".bits()"): n for path, n in values.items()}  # a float, as it was once saved
            saved.replayed = _still_fails(saved.origin, folder, saved_options(flags, build), values)
            return saved if saved.replayed else None
    raise InputError(_DAMAGED)


def _program(path: str, options: Options) -> Program:
    if not options.architecture:
        return Program(read_text(path), path, options)
    on_host = replace(options, flags=tuple(flag for flag in options.flags if flag != ON_DEVICE))
    host = cuda_checks.host_side(read_text(path), path, on_host).program
    return cuda_checks.device_side(host)[0] if options.is_device else host


def _replay_check(saved: Counterexample, path: str, name: str, options: Options) -> Counterexample | None:
    program, origin = _program(path, options), saved.origin
    check = next((check for check in program.checks() if program.label_of(check) == name), None)
    if check is None:
        raise InputError(f"{path} no longer has {name}")
    try:
        reproducer.prepare(saved, program, check, None)
    except (ValueError, KeyError) as error:
        raise InputError(f"the saved input does not suit {name}'s parameters: {error}") from None
    if "threads" in origin:
        emulation = Emulation.saved(origin)
        if not (
            failure := emulation.first_failure(lambda: reproducer.run_on(program, check, saved.inputs).obligations)
        ):
            return None
        saved.message, saved.location, saved.stack = failure.message, failure.location, list(failure.stack)
        saved.replayed, saved.not_replayed_because = True, ""
        return saved
    try:
        failure = reproducer.first_failure(program, check, saved.inputs)
    except OpenResult:
        if isinstance(reproducer.native_outcomes(program, {check: saved})[check], str):
            raise
        failure = None
    if failure:
        saved.message, saved.location, saved.stack = failure.message, failure.location, list(failure.stack)
        reproducer.prepare(saved, program, check, failure.detail)
    if not (failure or reproducer.native_outcomes(program, {check: saved})[check] is True):
        return None
    saved.replayed, saved.not_replayed_because = True, ""
    return saved


def _still_fails(origin: dict[str, Any], folder: Path, options: Options, values: dict[str, int]) -> bool:
    conditions, detail = _conditions(origin), origin.get("detail")

    def differ(probes: Sequence[Probe], is_refinement: bool) -> bool:
        ask = partial(equivalence.question, ("old", "new"), is_refinement)
        return _fails(origin, probes, ask, values, partial(equivalence.differ_natively, probes, values, detail))

    match origin:
        case {"expressions": [str(left), str(right)]}:
            return differ(expressions.compiled([left, right], conditions, options), is_refinement=False)
        case {"function": str(name), "old": {"path": str(path), "text": str(text), "line": int(line)}}:
            olds = [each for each in SourceFile(path, text).functions if each.location.line == line]
            if not olds:
                raise InputError(_DAMAGED)
            count = origin["arguments"] if type(origin.get("arguments")) is int else None
            call = against.call_with(count, _source(origin, folder).find(name), olds[0], conditions, name)
            return differ(against.probes_of(call, ProbeBuilder(options)), is_refinement=True)
        case {"function": str(name)}:
            subject = whole_function(_source(origin, folder).find(name), conditions, name)
        case {"lines": [int(first), int(last)]} if first <= last:
            lines = range(first, last + 1)
            subject = some_lines(_source(origin, folder).touched_by(lines)[0], lines, conditions)
        case _:
            raise InputError(_DAMAGED)
    return subject_fails(subject, origin, options, values)


def subject_fails(subject: Subject, origin: dict[str, Any], options: Options, values: dict[str, int]) -> bool:
    probe, ask, detail = compile_alone(subject, options), partial(function.question, subject), origin.get("detail")
    return _fails(origin, [probe], ask, values, lambda: native.run(probe, [(probe.entry, values)], detail)[0].failed)


def _fails(
    origin: dict[str, Any], probes: Sequence[Probe], ask: Ask, values: dict[str, int], natively: Callable[[], bool]
) -> bool:
    """By a native run or, if that cannot tell, by the interpreter. Only that can run kernels."""
    if "threads" in origin:
        emulation, domain = Emulation.saved(origin), Domain(given=values)
        return emulation.first_failure(lambda: ask(Experiment.run(probes, Solver(), domain)).obligations) is not None
    try:
        return natively()
    except Unsupported:
        return Experiment.run(probes, Solver(), Domain(given=values)).fails(ask)


def _source(origin: dict[str, Any], folder: Path) -> SourceFile:
    beside = folder / str(origin.get("file"))  # a file that was moved alone still works from where it was made
    source = SourceFile.read(beside if beside.exists() else str(origin.get("as_given", beside)))
    return SourceFile(source.path, source.text + str(origin["appended"])) if "appended" in origin else source


def _conditions(origin: dict[str, Any]) -> Conditions:
    match origin:
        case {"assume": list(assume), "ensure": list(ensure), "variables": dict(variables)}:
            declared = tuple(VarDecl(name, str(kind)) for name, kind in variables.items())
            sizes = origin.get("sizes", [])
            if isinstance(sizes, list) and all(isinstance(size, list) and len(size) == 3 for size in sizes):
                buffers = tuple(BufferSize(*map(str, size)) for size in sizes)
                return Conditions(
                    tuple(map(str, assume)), tuple(map(str, ensure)), declared, str(origin.get("launch", "")), buffers
                )
    raise InputError(_DAMAGED)
