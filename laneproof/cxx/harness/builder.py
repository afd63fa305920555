"""Compiles subjects, with their harnesses, into probes.

Most of what a small function costs is clang's start and `probe.h`'s templates, to compile and then to decode. So the
subjects of a file that compiles whole share one program, in which each has the entry point that it would have alone.
"""

import copy
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial

from laneproof.cxx.clang.driver import Options
from laneproof.cxx.clang.program import Program
from laneproof.cxx.extract.build import Built, assemble, build, build_complete
from laneproof.cxx.extract.extraction import Extraction, ExtractionRequest
from laneproof.cxx.extract.globals import whole_file
from laneproof.cxx.flags.configurations import NotBuilt
from laneproof.cxx.harness import cuda_reproducer
from laneproof.cxx.harness.harness import ENTRY, Harness, calls_virtuals
from laneproof.cxx.harness.llvm_hooks import tests_of_other_types
from laneproof.cxx.harness.plain_structs import plain_structs
from laneproof.cxx.harness.probe import Probe
from laneproof.cxx.harness.subject import Subject
from laneproof.cxx.syntax.lexical import words
from laneproof.cxx.syntax.source import FunctionDef
from laneproof.ir import values as ir
from laneproof.ir.module import Function
from laneproof.support.errors import InputError, Unsupported

_MAX_BATCH = 64

_Key = tuple[FunctionDef, str]


def _key(subject: Subject) -> _Key:
    return subject.function, subject.code


class ProbeBuilder:
    def __init__(self, options: Options, expected: Callable[[], Iterable[Subject]] = tuple) -> None:
        """`expected` lists the subjects that will be asked for. It is called with the first of them."""
        self.options, self._expected = options, expected
        self.has_used_real_llvm = False
        self._built: dict[tuple[_Batch, str], dict[_Key, Callable[[], Probe]]] = {}

    def probe(self, subject: Subject) -> Probe:
        probe = self.shared(subject) or compile_alone(subject, self.options)
        self.has_used_real_llvm |= probe.has_real_llvm
        return probe

    def shared(self, subject: Subject, specialisations: str = "") -> Probe | None:
        """None if it has no program to share."""
        if (batch := self._batches.get(_key(subject))) is None:
            return None
        if (batch, specialisations) not in self._built:
            self._built[batch, specialisations] = batch.compile(self.options, specialisations)
        make = self._built[batch, specialisations].get(_key(subject))
        return make() if make else None

    @cached_property
    def _batches(self) -> dict[_Key, "_Batch"]:
        subjects = {_key(s): s for s in self._expected() if "function" in s.chosen_by and not s.conditions.variables}
        found: dict[_Key, _Batch] = {}
        for source in {function.source for function, _ in subjects}:
            own = [subject for subject in subjects.values() if subject.function.source is source]
            for start in range(0, len(own) - 1, _MAX_BATCH):
                batch = _Batch(own[start : start + _MAX_BATCH])
                found |= {_key(subject): batch for subject in batch.subjects}
        return found


class _Batch:
    def __init__(self, subjects: Sequence[Subject]) -> None:
        self.subjects = subjects

    def compile(self, options: Options, specialisations: str) -> dict[_Key, Callable[[], Probe]]:
        """Nothing, if it does not compile or if one subject's code could weaken another's verdict."""
        harnesses = [Harness(subject, specialisations, f"{ENTRY}{n}") for n, subject in enumerate(self.subjects)]
        joined = _JoinedHarness(harnesses)
        extraction = Extraction(joined.request, options.flags, real_llvm=True)
        try:
            built = build_complete(joined, extraction, options) if extraction.may_be_complete else None
        except NotBuilt:  # one of them is for CUDA's other side
            return {}
        if built is None or built.assumptions or built.narrowings or calls_virtuals(extraction):
            return {}
        if plain_structs(built.program) or built.program.throws or any(built.program.source.unplaced_faults()):
            return {}
        return {_key(harness.subject): partial(_shared_probe, harness, built) for harness in harnesses}


class _JoinedHarness:
    def __init__(self, harnesses: Sequence[Harness]) -> None:
        self._harnesses = harnesses
        requests = [harness.request for harness in harnesses]
        self.request = ExtractionRequest(
            requests[0].source,
            frozenset(name for each in requests for name in each.names),
            tuple(function for each in requests for function in each.essential),
            frozenset.intersection(*[each.variables for each in requests]),
            scope=frozenset(name for each in requests for name in each.scope),
        )

    def before(self, extraction: Extraction) -> str:
        return self._harnesses[0].before(extraction)

    def after(self, extraction: Extraction) -> str:
        entries = [harness.entry_point(_part_for(harness, extraction)) for harness in self._harnesses]
        return self._harnesses[0].declarations(extraction) + "".join(entries)


def _part_for(harness: Harness, joined: Extraction) -> Extraction:
    own = copy.copy(joined)
    own.request = harness.request
    own.choose()
    return own


def _shared_probe(harness: Harness, built: Built) -> Probe:
    def alone() -> str:
        return assemble(harness, _part_for(harness, built.extraction))[0]

    probe = replace(_probe(harness, built), text_alone=alone)
    return replace(probe, type_tests=_type_tests(_part_for(harness, built.extraction))) if probe.type_tests else probe


def _type_tests(extraction: Extraction) -> tuple[str, ...]:
    return tests_of_other_types(decl.text for decl in extraction.closure.in_use if decl.is_function)


def compile_alone(subject: Subject, options: Options, specialisations: str = "", whole_classes: bool = False) -> Probe:
    harness = Harness(subject, specialisations)
    harness.request = replace(harness.request, sees_layout=whole_classes)
    built = build(harness, options)
    if plain := plain_structs(built.program):
        with suppress(InputError):  # one of them cannot be named
            harness = Harness(subject, specialisations + plain)
            harness.request = replace(harness.request, sees_layout=whole_classes)
            built = build(harness, options)

    def with_whole_classes() -> Probe:
        try:
            return compile_alone(subject, options, specialisations, whole_classes=True)
        except InputError as error:
            raise Unsupported(str(error)) from None

    probe = replace(_probe(harness, built), unused_variables=_unused_variables(subject, built.extraction))
    if partial_classes := tuple(sorted(built.extraction.closure.partial_classes)):
        return replace(probe, partial_classes=partial_classes, with_whole_classes=with_whole_classes)
    return probe


def _probe(harness: Harness, built: Built) -> Probe:
    subject, conditions = harness.subject, harness.subject.conditions
    restricted, exposed = _local_variables(subject, built.program)
    launched = [f"<<<{conditions.launch}>>>"] if conditions.launch else []
    program, for_nvcc = built.program, None
    if program.is_device and _uses_shared_memory(program, harness.entry):
        raise Unsupported("it uses shared memory, so it needs --function and --launch", subject.location)
    if program.options.architecture and subject.callee:
        for_nvcc = partial(cuda_reproducer.program, subject, built.extraction, program.options)
    return Probe(
        program,
        harness.entry,
        subject.location,
        assumptions=(*conditions.stated, *launched, *subject.assumptions, *built.assumptions),
        narrowings=(*conditions.narrowings, *subject.narrowings, *built.narrowings),
        source=subject.function.source,
        buffers=frozenset(variable.name for variable in conditions.variables if variable.type.endswith("]")),
        sized=frozenset(size.name for size in conditions.sizes),
        endless=frozenset(
            size.name for size in conditions.sizes if not (size.is_given or program.options.architecture)
        ),
        released=subject.released,
        widths=conditions.widths,
        parameters=subject.bound,
        has_real_llvm=built.extraction.real_llvm,
        type_tests=_type_tests(built.extraction),
        exposed=exposed,
        restricted=restricted,
        for_nvcc=for_nvcc,
    )


def _uses_shared_memory(program: Program, entry: str) -> bool:
    variables = program.mentioned_from(program.function(entry)) & program.module.globals.keys()
    return any("addrspace(3) global" in program.module.globals[name].text for name in variables)


def _unused_variables(subject: Subject, extraction: Extraction) -> frozenset[str]:
    given = frozenset(variable.name for variable in subject.conditions.variables) - subject.bound
    if not given:
        return given
    code = " ".join([subject.text, *[decl.text for decl in extraction.kept], *subject.conditions.expressions])
    return given - extraction.with_macros(words(f"{code} {subject.conditions.launch}"))


def _local_variables(subject: Subject, harness: Program) -> tuple[frozenset[str], frozenset[str]]:
    """Those that are `__restrict`, and those whose address may be in another variable when the code starts."""
    if "function" in subject.chosen_by:
        own = _restricted(list(_compiled(subject, harness)))
        pairs = zip(subject.inputs, subject.function.parameters, strict=False)
        return frozenset(given.name for given, parameter in pairs if parameter.name in own), frozenset()
    has_pointers = any(variable.is_indirect for variable in subject.inputs)  # only spares a compilation
    program = whole_file(subject.function.source, harness.options) if has_pointers else None
    functions = list(_compiled(subject, program)) if program else []
    slots = [slot for function in functions for slot in _slots(function)]
    private = {name for name, _ in slots} - {name for name, is_taken in slots if is_taken}
    return _restricted(functions), subject.bound - private


def _compiled(subject: Subject, program: Program) -> Iterator[Function]:
    """The function, or its instances, with its lambdas."""
    function = subject.function
    mangled = f"{len(function.name)}{function.name}"
    for each in program.module.functions.values():
        if each.is_defined and (mangled in each.name or each.name == function.name):
            place = program.place_of(each)
            if place.file == function.location.file and place.line in function.lines:
                yield each


def _restricted(functions: list[Function]) -> frozenset[str]:
    parameters = (parameter for function in functions for parameter in function.signature.parameters)
    return frozenset(parameter.name for parameter in parameters if "noalias" in parameter.attributes)


def _slots(function: Function) -> Iterator[tuple[str, bool]]:
    """Each variable's name, and whether it is more than loaded and stored. A taken one spoils its namesakes."""
    taken = set()
    for user in function.instructions():
        if user.op != "load" and not (user.callee_name or "").startswith("llvm.lifetime."):
            operands = user.operands[:1] if user.op == "store" else user.operands
            taken |= {operand.name for operand in operands if isinstance(operand, ir.Local)}
    for slot in function.instructions():
        if slot.op == "alloca" and slot.name:
            name = slot.name.partition(".")[0]
            yield name, slot.name in taken
            while slot.name in taken and name[-1:].isdigit():  # clang numbers a second variable of one name
                yield (name := name[:-1]), True
