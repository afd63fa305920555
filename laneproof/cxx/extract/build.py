"""Compiles a cut: with all the declarations if they compile, else with those that are needed, less those that fail."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Protocol

from laneproof.cxx.clang.diagnostics import Diagnostic, Severity, UndeclaredName
from laneproof.cxx.clang.driver import CompileError, Language, Options
from laneproof.cxx.clang.program import Program
from laneproof.cxx.extract import printer, standins
from laneproof.cxx.extract.extraction import Extraction, ExtractionRequest
from laneproof.cxx.extract.fidelity import narrowings_of
from laneproof.cxx.flags.c_in_harness import implicit_casts, with_casts
from laneproof.cxx.syntax.decls import Decl
from laneproof.cxx.syntax.headers import is_llvm
from laneproof.cxx.syntax.lexical import without_literals, words
from laneproof.cxx.syntax.source import SourceFile
from laneproof.cxx.syntax.trees import ATTRIBUTE_MACRO
from laneproof.support.errors import InputError
from laneproof.support.results import Narrowing

FLAGS = ("-fno-access-control", "-ferror-limit=0")
_MAX_ROUNDS = 24


class Wrapper(Protocol):
    """The C++ around a cut."""

    request: ExtractionRequest

    def before(self, extraction: Extraction, /) -> str: ...
    def after(self, extraction: Extraction, /) -> str: ...


@dataclass(frozen=True)
class Built:
    program: Program
    extraction: Extraction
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
    new_extraction = partial(Extraction, wrapper.request, options.flags, real_llvm=real_llvm)
    extraction = new_extraction(search=search)
    if extraction.may_be_complete and (built := build_complete(wrapper, new_extraction(search=search), options)):
        return built
    given_up: dict[Decl, _Error] = {}
    file, can_search = extraction.request.source.path, False
    errors = [_Error(file, 1, Diagnostic(Severity.ERROR, "too much of the project is needed"))]
    for _ in range(_MAX_ROUNDS):
        extraction.choose()
        text, prelude = assemble(wrapper, extraction)
        try:
            program = _compile(text, extraction.request.source, options)
        except CompileError as failure:
            errors = [_blamed(error, extraction) for error in failure.errors if error.file]
            if not errors:
                raise
            can_search = extraction.can_search
            if can_search or not _give_up(errors, extraction, given_up):
                break
        else:
            if extraction.wake(_undefined(program)):
                continue
            if prelude.names and extraction.can_search and _defines_any(new_extraction(search=True), prelude.names):
                return build(wrapper, options, real_llvm=False, search=True)
            return _built(program, extraction, prelude, options)
    if extraction.real_llvm:
        return build(wrapper, options, real_llvm=False)
    if can_search:
        return build(wrapper, options, real_llvm=False, search=True)
    raise InputError(_explain(errors, given_up, extraction))


def build_complete(wrapper: Wrapper, extraction: Extraction, options: Options) -> Built | None:
    """No overload, specialisation or pragma can be missed where clang sees them all. None if they do not compile."""
    extraction.is_complete = True
    while True:
        extraction.choose()
        text, prelude = assemble(wrapper, extraction)
        try:
            program = _compile(text, extraction.request.source, options)
        except CompileError:
            return None
        if not extraction.wake(_undefined(program)):
            return _built(program, extraction, prelude, options)


def _compile(text: str, source: SourceFile, options: Options) -> Program:
    try:
        return Program(text, source.path, options.with_flags(*FLAGS))
    except CompileError:
        if options.language is not Language.C or not (casts := implicit_casts(source.text, source.path, options)):
            raise
    return Program(with_casts(text, source.path, casts), source.path, options.with_flags(*FLAGS))


def _built(program: Program, extraction: Extraction, prelude: standins.Prelude, options: Options) -> Built:
    found = listed(
        "headers found by name", sorted({decl.source.path for decl in extraction.kept} & extraction.guessed.keys())
    )
    return Built(
        program,
        extraction,
        [*prelude.assumptions, *found],
        list(narrowings_of(extraction, program, prelude.names, options.flags)),
    )


def _defines_any(extraction: Extraction, names: Sequence[str]) -> bool:
    """Whether the project has its own function or type of one of these names, where the code would find it."""
    in_view = {
        (),
        ("llvm",),
        *extraction.used_namespaces,
        *extraction.outlines[extraction.request.source.path].namespaces,
    }
    own = (
        decl for decl in extraction.decls if decl.scope in in_view and not decl.owner and (decl.body or decl.members)
    )
    return any(not decl.names.isdisjoint(names) for decl in own)


def _undefined(program: Program) -> str:
    """The symbols of the functions and virtual tables that are used and not defined."""
    functions = [name for name, function in program.module.functions.items() if not function.is_defined]
    return "\n".join([*functions, *re.findall(r"(?m)^@(_ZTV\w+) = external", program.module.text)])


def listed(what: str, names: Sequence[str]) -> list[str]:
    """An assumption about these names, if there are any."""
    return [f"{what}: {', '.join(names)}"] * bool(names)


def assemble(wrapper: Wrapper, extraction: Extraction) -> tuple[str, standins.Prelude]:
    before, code, after = wrapper.before(extraction), printer.text_of(extraction), wrapper.after(extraction)
    has_all_it_needs = extraction.real_llvm or (extraction.is_complete and not extraction.lacks_llvm)
    prelude = standins.prelude(
        set() if has_all_it_needs else _left_to_llvm(extraction), before, ["real_llvm.h"] * extraction.real_llvm
    )
    own = "".join(f"\n#undef {name}\n" for name in standins.macros_among(_declared(extraction)))
    decls = extraction.decls if extraction.is_complete else extraction.kept
    written = without_literals(" ".join(decl.text for decl in decls if not decl.parent and not extraction.real_llvm))
    undefined = set(re.findall(ATTRIBUTE_MACRO, written)) - extraction.macros.keys()
    attributes = "".join(f"#define {name}\n" for name in sorted(undefined))
    return standins.standard_includes(before + code + after) + attributes + prelude.text + own + code + after, prelude


def _declared(extraction: Extraction) -> set[str]:
    return {name for decl in extraction.kept if decl.is_function for name in decl.names}


def _left_to_llvm(extraction: Extraction) -> set[str]:
    """The names that the cut uses and does not define. `llvm::f` is not a wrapper's own `f`."""
    written = [decl for decl in extraction.kept if not extraction.closure.is_waiting(decl)]
    used = set(extraction.request.names).union(*[decl.free_names for decl in written])
    used |= {name for decl in extraction.kept if decl.body for name in decl.uses_in_signature}
    used |= {word for name in extraction.needed for word in extraction.macros.get(name, ())}
    defining = [
        decl
        for decl in [*extraction.kept, *extraction.left_out]
        if not decl.owner and decl.node.type != "using_declaration"
    ]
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
    text = f"{error.file}:{error.line}: error: {error.diagnostic.message[:500]}"
    if undeclared := error.diagnostic.undeclared:
        text += "; " + ", or ".join(_remedies(undeclared, extraction))
    return text


def _remedies(undeclared: UndeclaredName, extraction: Extraction) -> Iterator[str]:
    name = undeclared.name
    if extraction.missing:
        yield f"give -I the folder of its header (not found: {', '.join([*extraction.missing][:3])})"
    if undeclared.is_type:
        yield f"say what it is with -D{name}=TYPE"
    elif not (undeclared.is_member or re.search(rf"\b{name}\s*[(:<]", extraction.request.source.text)):
        yield f"make it an input with --var {name}:u32"
    yield "leave it out with --lines"
