"""Compiles a function, with a harness around it, out of a file that need not compile alone.

All the declarations stay if they compile. Otherwise only those that the code needs do, and the inessential ones that
fail are dropped until the rest compiles. Nothing is moved or renamed, and each way in which the outcome may differ
from the real build is a narrowing (`fidelity.py`).
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, Protocol

from laneproof.cxx.clang import driver
from laneproof.cxx.clang.diagnostics import Diagnostic, UndeclaredName
from laneproof.cxx.clang.driver import CompileError, Language, Options
from laneproof.cxx.clang.program import Program
from laneproof.cxx.extract import printer, standins
from laneproof.cxx.extract.extraction import Extraction, ExtractionRequest
from laneproof.cxx.extract.fidelity import narrowings_of
from laneproof.cxx.flags.c_in_harness import implicit_casts, with_casts
from laneproof.cxx.flags.configurations import NotBuilt
from laneproof.cxx.syntax.decls import Decl
from laneproof.cxx.syntax.headers import is_llvm
from laneproof.cxx.syntax.lexical import without_literals, words
from laneproof.cxx.syntax.source import SourceFile
from laneproof.cxx.syntax.trees import ATTRIBUTE_MACRO
from laneproof.support.errors import InputError
from laneproof.support.results import Narrowing

_FLAGS = ("-fno-access-control", "-ferror-limit=0")
WITH_STAND_INS = "-DLANEPROOF_WITH_STAND_INS"
_MAX_ROUNDS = 24


class Wrapper(Protocol):
    """The C++ around the extracted code."""

    request: ExtractionRequest

    def before(self, extraction: Extraction, /) -> str: ...
    def after(self, extraction: Extraction, /) -> str: ...


@dataclass(frozen=True)
class Built:
    program: Program
    extraction: Extraction
    stand_ins: list[str]
    assumptions: list[str]
    """The stand-ins for LLVM that it relies on, and the headers that were found by name."""
    narrowings: list[Narrowing]
    """How it may differ from the real build."""


class _Error(NamedTuple):
    """One of clang's, at the line of the extracted code that is to blame."""

    file: str
    line: int
    diagnostic: Diagnostic
    in_header: bool = False
    """The line is that of an `#include`."""


def build(wrapper: Wrapper, options: Options, *, real_llvm: bool = True, search: bool = False) -> Built:
    """First with LLVM's own headers, if they are on the include path; last with any that the repository has."""
    real_llvm &= WITH_STAND_INS not in options.flags
    extract = partial(Extraction, wrapper.request, options.flags, real_llvm=real_llvm, search=search)
    extraction = extract()
    if extraction.may_be_complete:
        if built := build_complete(wrapper, extraction, options):
            return built
        extraction = extract()
    given_up: dict[Decl, _Error] = {}
    for _ in range(_MAX_ROUNDS):
        try:
            built = _build(wrapper, extraction, options)
        except CompileError as failure:
            errors = [_blamed(error, extraction) for error in failure.errors if error.file]
            if not errors:
                raise
            if extraction.can_search:
                return build(wrapper, options, real_llvm=False, search=True)
            if not _give_up(errors, extraction, given_up):
                break
        else:
            if built.stand_ins and extraction.can_search and _defines_any(extract(search=True), built.stand_ins):
                return build(wrapper, options, real_llvm=False, search=True)
            return built
    failure_text = _explain(errors, given_up, extraction)
    if not extraction.real_llvm:
        raise InputError(failure_text)
    try:
        built = build(wrapper, options, real_llvm=False)
    except InputError:
        raise InputError(failure_text) from None
    return replace(built, assumptions=[*built.assumptions, f"LLVM's own headers are not used: {failure_text}"])


def build_complete(wrapper: Wrapper, extraction: Extraction, options: Options) -> Built | None:
    """No overload, specialisation or pragma can be missed where clang sees them all. None if they do not compile."""
    extraction.is_complete = True
    try:
        return _build(wrapper, extraction, options)
    except CompileError:
        return None


def _build(wrapper: Wrapper, extraction: Extraction, options: Options) -> Built:
    """Compiles again for as long as the code turns out to call functions whose bodies were left out."""
    while True:
        extraction.choose()
        text, prelude = assemble(wrapper, extraction)
        own = replace(options.with_flags(*_FLAGS), has_real_layouts=_has_real_layouts(extraction, prelude.names))
        program = _compile(text, extraction.source, own)
        if not extraction.wake(_undefined(program)):
            assumptions = list(prelude.assumptions)
            if guessed := extraction.guessed_in_use:
                assumptions.append(f"headers found by name: {', '.join(guessed)}")
            narrowings = [*narrowings_of(extraction, program), *standins.untested(prelude.names)]
            return Built(program, extraction, prelude.names, assumptions, narrowings)


def _has_real_layouts(extraction: Extraction, stand_ins: Sequence[str]) -> bool:
    """Whether an object may be handed to code from another file of the build."""
    lacks_parts = any(decl.is_variable and decl.parent for decl in extraction.left_out)
    return not (lacks_parts or any(decl.bases for decl in extraction.hollow) or standins.has_class(stand_ins))


def _compile(text: str, source: SourceFile, options: Options) -> Program:
    try:
        return Program(text, source.path, options)
    except CompileError as failure:
        if any(error.is_on_wrong_side and error.file == standins.CALL for error in failure.errors):
            raise NotBuilt from None
        if options.language is not Language.C or not (casts := implicit_casts(source.text, source.path, options)):
            raise
    return Program(with_casts(text, source.path, casts), source.path, options)


def _in_view(extraction: Extraction) -> set[tuple[str, ...]]:
    return {(), ("llvm",), *extraction.used_namespaces, *extraction.outlines[extraction.source.path].namespaces}


def _defines_any(extraction: Extraction, names: Sequence[str]) -> bool:
    """Whether the project has its own function or type of one of these names, where the code would find it."""
    in_view = _in_view(extraction)
    outer = (decl for decl in extraction.decls if decl.scope in in_view and not decl.owner)
    return any((decl.body or decl.members) and not decl.names.isdisjoint(names) for decl in outer)


def _undefined(program: Program) -> str:
    """The symbols of the functions and virtual tables that are used and not defined."""
    functions = [name for name, function in program.module.functions.items() if not function.is_defined]
    on_device = [_undefined(program.device)] if program.uses_device else []
    return "\n".join([*functions, *on_device, *re.findall(r"(?m)^@(_ZTV\w+) = external", program.module.text)])


def assemble(wrapper: Wrapper, extraction: Extraction) -> tuple[str, standins.Prelude]:
    before, code, after = wrapper.before(extraction), printer.text_of(extraction), wrapper.after(extraction)
    if extraction.real_llvm:
        prelude, attributes = standins.prelude((), before, ["real_llvm.h"]), ""
    else:
        lacks_nothing = extraction.is_complete and not extraction.lacks_llvm
        prelude = standins.prelude(() if lacks_nothing else _left_to_llvm(extraction), before)
        decls = extraction.decls if extraction.is_complete else extraction.kept
        written = without_literals(" ".join(decl.text for decl in decls if not decl.parent))
        undefined = set(re.findall(ATTRIBUTE_MACRO, written)) - extraction.macros.keys()
        if driver.is_cuda(extraction.flags):
            undefined -= {"__host__", "__device__", "__forceinline__"}
        attributes = "".join(f"#define {name}\n" for name in sorted(undefined))
    functions = {name for decl in extraction.kept if decl.is_function for name in decl.names}
    own = "".join(f"\n#undef {name}\n" for name in standins.macros_among(functions))
    ours = prelude.text
    if driver.is_cuda(extraction.flags):
        attributes = _cuda_includes(extraction) + attributes
    if driver.ON_DEVICE in extraction.flags:
        ours, after = standins.on_both_sides(ours), standins.on_both_sides(after)
    return standins.standard_includes(before + code + after) + attributes + ours + own + code + after, prelude


def standalone(extraction: Extraction) -> str:
    """CUDA code with nothing of ours around it."""
    code = printer.text_of(extraction)
    return (
        f"#include <cassert>\n#include <cstdint>\n{standins.standard_includes(code)}{_cuda_includes(extraction)}{code}"
    )


def _cuda_includes(extraction: Extraction) -> str:
    """What a missing header, or the file that includes this one, would bring."""
    declared = {name for decl in extraction.kept if not decl.is_macro_call for name in decl.names}
    headers = ["cfloat", *standins.cuda_headers(extraction.needed - declared - extraction.macros.keys())]
    return "".join(f"#include <{header}>\n" for header in headers)


def _left_to_llvm(extraction: Extraction) -> set[str]:
    """The names that the extracted code uses and does not define. `llvm::f` is not a wrapper's own `f`."""
    written = [decl for decl in extraction.kept if not extraction.closure.is_waiting(decl)]
    used = set(extraction.request.names).union(*[decl.free_names for decl in written])
    used |= {name for decl in extraction.kept if decl.body for name in decl.uses_in_signature}
    used |= {word for name in extraction.needed for word in extraction.macros.get(name, ())}
    outer = (decl for decl in [*extraction.kept, *extraction.left_out] if not decl.owner)
    defining = [decl for decl in outer if decl.node.type != "using_declaration"]
    if extraction.lacks_llvm:  # a `Type` in some far namespace is not the one that the code means
        in_view = _in_view(extraction)
        defining = [decl for decl in defining if decl.scope in in_view or not standins.has_values(decl.names)]
    qualified = {name for decl in written for name in re.findall(r"\bllvm::(\w+)", decl.text)} & used
    own = {name for decl in defining for name in decl.names if decl.scope == ("llvm",) or name not in qualified}
    return used - own - extraction.macros.keys() - extraction.request.variables


def _blamed(error: Diagnostic, extraction: Extraction) -> _Error:
    """At the extracted line that led to the error, else at the `#include` that brought it, else where it stands."""
    for file, line in [error.place, *error.instantiated_from]:
        if file in extraction.pasted or file.startswith("--"):
            return _Error(file, line, error)
    includes = [place for place in error.included_from if place[0] in extraction.pasted]
    if includes and not (error.file.startswith(standins.PLACE) or error.instantiated_from):
        return _Error(*includes[-1], error, in_header=True)
    return _Error(*error.place, error)


def _give_up(errors: list[_Error], extraction: Extraction, given_up: dict[Decl, _Error]) -> bool:
    """Whether there was anything left to give up."""
    if driver.is_cuda(extraction.flags) and extraction.paste(
        error.diagnostic.file for error in errors if error.in_header
    ):
        return True
    headers = {(error.file, extraction.included_at(error.file, error.line)) for error in errors if error.in_header}
    if headers := headers - extraction.dropped_includes:
        if extraction.real_llvm and any(is_llvm(header) for _, header in headers):
            return False
        extraction.give_up_includes(headers)
        return True
    blamed: dict[Decl, _Error] = {}
    declared = set[str]().union(*[decl.names for decl in extraction.kept])
    for error in errors:
        decl = _culprit(error, extraction)
        if decl and not extraction.is_essential(decl):
            blamed.setdefault(decl, error)
        elif decl and _lacks_for_good(error.diagnostic, declared):
            errors.insert(0, error)
            return False
    for decl, error in blamed.items():
        given_up.setdefault(decl, error)
        if (decl.body or decl.members or decl.bases) and decl not in extraction.hollow:
            extraction.hollow.add(decl)
        else:
            extraction.left_out.add(decl)
    lists = {decl.source for decl in blamed if decl.is_macro_call}  # clang reports few of a list's lines at a time
    extraction.left_out |= {decl for decl in extraction.kept if decl.is_macro_call and decl.source in lists}
    if not blamed and extraction.outlines.keys() - extraction.pasted and errors[0].file.startswith(standins.PLACE):
        extraction.pasted |= extraction.outlines.keys()  # the harness names what the preprocessor skips in a header
        return True
    return bool(blamed)


def _culprit(error: _Error, extraction: Extraction) -> Decl | None:
    """The innermost declaration on the error's line, unless the error is among the bases of a class."""
    around = [decl for decl in extraction.kept if decl.source.path == error.file and error.line in decl.lines]
    for decl in around:
        if decl.bases and decl.members and decl not in extraction.hollow:
            row, column = decl.members[0].node.start_point
            if error.diagnostic.place == (error.file, row + 1) and error.diagnostic.column <= column:
                return decl
    return min(around, key=lambda decl: decl.end - decl.start, default=None)


def _lacks_for_good(error: Diagnostic, declared: set[str]) -> bool:
    """Nothing in view declares the name, so it is no use to give up more."""
    is_ours = any("laneproof" in name for name in error.quoted)
    return error.undeclared is not None and error.undeclared.name not in declared and not is_ours


def _explain(errors: list[_Error], given_up: dict[Decl, _Error], extraction: Extraction) -> str:
    """The first error or, if that is about something that was given up, the reason for that."""
    error = next((error for error in errors if not error.file.startswith(standins.PLACE)), errors[0])
    causes = dict(given_up)
    while named := [decl for decl in causes if decl.names & words(" ".join(error.diagnostic.quoted))]:
        error = causes.pop(named[0])
    file, line = error.diagnostic.place if error.in_header else (error.file, error.line)
    text = f"{file}:{line}: error: {error.diagnostic.message[:500]}"
    if undeclared := error.diagnostic.undeclared:
        text += "; " + ", or ".join(_remedies(undeclared, extraction))
    return text


def _remedies(undeclared: UndeclaredName, extraction: Extraction) -> Iterator[str]:
    name = undeclared.name
    if extraction.missing:
        yield f"give -I the folder of its header (not found: {', '.join([*extraction.missing][:3])})"
    if undeclared.is_type:
        if not re.search(rf"\b{name}\s*(::|<|[&*])", extraction.source.text):
            yield f"say what it is, as in -D{name}=unsigned"
    elif not (undeclared.is_member or re.search(rf"\b{name}\s*[(:<]", extraction.source.text)):
        yield f"make it an input with --var {name}:u32"
    yield "leave it out with --lines"
