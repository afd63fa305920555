"""Compiles a cut: with all the declarations if they compile, else with those that are needed, less those that fail."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple, Protocol

from laneproof.cxx.clang.driver import CompileError, Options
from laneproof.cxx.clang.program import Program
from laneproof.cxx.extract import standins, writer
from laneproof.cxx.extract.cutter import Cut, Request
from laneproof.cxx.extract.gaps import gaps
from laneproof.cxx.syntax.headers import in_repository, is_llvm
from laneproof.cxx.syntax.lexical import without_literals, words
from laneproof.cxx.syntax.pieces import Piece
from laneproof.cxx.syntax.trees import ATTRIBUTE_MACRO
from laneproof.support.errors import InputError
from laneproof.support.results import Narrowing

FLAGS = ("-fno-access-control", "-ferror-limit=0")
_MAX_ROUNDS = 24
_DIAGNOSTIC = re.compile(
    r"(?m)^(?:In file included from (.+):(\d+):|(.+?):(\d+):\d+: (?:fatal )?(error|note|warning): (.*))$"
)
_CAUSE = re.compile(r"requested here|required here|first required|in instantiation|in implicit|in call to")
_LACKING = re.compile(r"(undeclared identifier|unknown type name|no (?:member|template|type) named) '(\w+)")


class Wrapper(Protocol):
    """The C++ around a cut."""

    request: Request

    def before(self, cut: Cut) -> str: ...
    def after(self, cut: Cut) -> str: ...


@dataclass(frozen=True)
class Built:
    program: Program
    cut: Cut
    assumptions: list[str]
    """The stand-ins for LLVM that it relies on, and the headers that were found by name."""
    narrowings: list[Narrowing]
    """How it may differ from the real build."""


class _Error(NamedTuple):
    file: str
    line: int
    message: str
    in_header: bool
    """The line is that of an `#include`."""


def build(wrapper: Wrapper, options: Options, *, real_llvm: bool = True, search: bool = False) -> Built:
    """First with LLVM's own headers, if they are on the include path; last with any that the repository has."""
    new_cut = partial(Cut, wrapper.request, list(include_folders(options.flags)), real_llvm)
    cut = new_cut(search)
    if cut.may_be_complete and (built := _build_complete(wrapper, new_cut(search), options)):
        return built
    given_up: dict[Piece, _Error] = {}
    file, can_search = cut.request.source.path, False
    errors = [_Error(file, 1, "too much of the project is needed", False)]
    for _ in range(_MAX_ROUNDS):
        cut.choose()
        text, prelude = _assemble(wrapper, cut)
        try:
            program = Program(text, file, options.with_flags(*FLAGS))
        except CompileError as failure:
            errors = list(_errors(failure.stderr, cut))
            if not errors:
                raise
            can_search = _can_search(cut, search)
            if can_search or not _give_up(errors, cut, given_up):
                break
        else:
            if cut.wake(_undefined(program)):
                continue
            if prelude.names and _can_search(cut, search) and _defines_any(new_cut(True), prelude.names):
                return build(wrapper, options, real_llvm=False, search=True)
            return _built(program, cut, prelude, options)
    if cut.real_llvm:
        return build(wrapper, options, real_llvm=False)
    if can_search:
        return build(wrapper, options, real_llvm=False, search=True)
    raise InputError(_explain(errors, given_up, cut))


def _build_complete(wrapper: Wrapper, cut: Cut, options: Options) -> Built | None:
    """No overload, specialisation or pragma can be missed where clang sees them all. None if they do not compile."""
    cut.is_complete = True
    while True:
        cut.choose()
        text, prelude = _assemble(wrapper, cut)
        try:
            program = Program(text, cut.request.source.path, options.with_flags(*FLAGS))
        except CompileError:
            return None
        if not cut.wake(_undefined(program)):
            return _built(program, cut, prelude, options)


def _built(program: Program, cut: Cut, prelude: standins.Prelude, options: Options) -> Built:
    found = listed("headers found by name", sorted({piece.source.path for piece in cut.kept} & cut.guessed.keys()))
    return Built(program, cut, [*prelude.assumptions, *found], list(gaps(cut, program, prelude.names, options.flags)))


def _can_search(cut: Cut, searched: bool) -> bool:
    return not (searched or cut.real_llvm) and any(in_repository(name, cut.request.source.path) for name in cut.missing)


def _defines_any(cut: Cut, names: Sequence[str]) -> bool:
    """Whether the project has its own function or type of one of these names, where the code would find it."""
    in_view = {(), ("llvm",), *cut.used_namespaces, *cut.outlines[cut.request.source.path].namespaces}
    own = (
        piece for piece in cut.pieces if piece.scope in in_view and not piece.owner and (piece.body or piece.members)
    )
    return any(not piece.names.isdisjoint(names) for piece in own)


def _undefined(program: Program) -> str:
    """The symbols of the functions and virtual tables that are used and not defined."""
    functions = [name for name, function in program.module.functions.items() if not function.is_defined]
    return "\n".join([*functions, *re.findall(r"(?m)^@(_ZTV\w+) = external", program.module.text)])


def listed(what: str, names: Sequence[str]) -> list[str]:
    """An assumption about these names, if there are any."""
    return [f"{what}: {', '.join(names)}"] * bool(names)


def include_folders(flags: tuple[str, ...]) -> Iterator[Path]:
    for flag, following in pairwise([*flags, ""]):
        if found := re.fullmatch(r"(?s)(?:-I|-iquote|-isystem|-idirafter)(.*)", flag):
            yield Path(found[1] or following)


def _assemble(wrapper: Wrapper, cut: Cut) -> tuple[str, standins.Prelude]:
    before, code, after = wrapper.before(cut), writer.text_of(cut), wrapper.after(cut)
    has_all_it_needs = cut.real_llvm or (cut.is_complete and not cut.lacks_llvm)
    prelude = standins.prelude(
        set() if has_all_it_needs else _left_to_llvm(cut), before, ["real_llvm.h"] * cut.real_llvm
    )
    own = "".join(f"\n#undef {name}\n" for name in standins.macros_among(_declared(cut)))
    pieces = cut.pieces if cut.is_complete else cut.kept
    written = without_literals(" ".join(piece.text for piece in pieces if not piece.parent and not cut.real_llvm))
    undefined = set(re.findall(ATTRIBUTE_MACRO, written)) - cut.macros.keys()
    attributes = "".join(f"#define {name}\n" for name in sorted(undefined))
    return standins.standard_includes(before + code + after) + attributes + prelude.text + own + code + after, prelude


def _declared(cut: Cut) -> set[str]:
    return {name for piece in cut.kept if piece.is_function for name in piece.names}


def _left_to_llvm(cut: Cut) -> set[str]:
    """The names that the cut uses and does not define. `llvm::f` is not a wrapper's own `f`."""
    written = [piece for piece in cut.kept if not cut.closure.is_waiting(piece)]
    used = set(cut.request.names).union(*[piece.free_names for piece in written])
    used |= {name for piece in cut.kept if piece.body for name in piece.uses_in_signature}
    used |= {word for name in cut.needed for word in cut.macros.get(name, ())}
    defining = [
        piece for piece in [*cut.kept, *cut.left_out] if not piece.owner and piece.node.type != "using_declaration"
    ]
    qualified = {name for piece in written for name in re.findall(r"\bllvm::(\w+)", piece.text)} & used
    own = {name for piece in defining for name in piece.names if piece.scope == ("llvm",) or name not in qualified}
    return used - own - cut.macros.keys() - cut.request.variables


def _errors(stderr: str, cut: Cut) -> Iterator[_Error]:
    """Each error, at the line of the cut that led to it, else where it stands."""
    lines = _DIAGNOSTIC.findall(stderr)
    included: list[tuple[str, int]] = []
    for index, (includer, include_line, file, line, kind, message) in enumerate(lines):
        if includer:
            included = [*included * bool(index and lines[index - 1][0]), (includer, int(include_line))]
        if kind != "error":
            continue
        places = [(file, int(line))]
        for _, _, other, other_line, other_kind, note in lines[index + 1 :]:
            if other_kind in ("error", "warning"):
                break
            places += [(other, int(other_line))] * bool(_CAUSE.search(note)) if other else []
        users = [place for place in places if place[0] in cut.pasted or place[0].startswith("--")]
        is_a_headers_own = not (file.startswith(standins.PLACE) or places[1:])
        through = [place for place in included if is_a_headers_own and place[0] in cut.pasted]
        blamed_file, blamed_line = (users or through[-1:] or places)[0]
        yield _Error(blamed_file, blamed_line, message, bool(through and not users))


def _give_up(errors: list[_Error], cut: Cut, given_up: dict[Piece, _Error]) -> bool:
    """Whether there was anything left to give up."""
    headers = {(error.file, cut.included_at(error.file, error.line)) for error in errors if error.in_header}
    if headers := headers - cut.dropped_includes:
        if cut.real_llvm and any(is_llvm(header) for _, header in headers):
            return False
        cut.give_up_includes(headers)
        return True
    blamed: dict[Piece, _Error] = {}
    declared = set[str]().union(*[piece.names for piece in cut.kept])
    for error in errors:
        around = [piece for piece in cut.kept if piece.source.path == error.file and error.line in piece.lines]
        piece = min(around, key=lambda piece: piece.end - piece.start, default=None)
        if piece and not cut.is_essential(piece):
            blamed.setdefault(piece, error)
        elif piece and _lacks_for_good(error, declared):
            errors.insert(0, error)
            return False
    for piece, error in blamed.items():
        given_up.setdefault(piece, error)
        (cut.hollow if (piece.body or piece.members) and piece not in cut.hollow else cut.left_out).add(piece)
    lists = {piece.source for piece in blamed if piece.is_macro_call}  # clang reports few of a list's lines at a time
    cut.left_out |= {piece for piece in cut.kept if piece.is_macro_call and piece.source in lists}
    if not blamed and cut.outlines.keys() - cut.pasted and errors[0].file.startswith(standins.PLACE):
        cut.pasted |= cut.outlines.keys()  # the harness names what the preprocessor skips in a header
        return True
    return bool(blamed)


def _lacks_for_good(error: _Error, declared: set[str]) -> bool:
    """Nothing in view declares the name, so it is no use to give up more."""
    lacking = _LACKING.search(error.message)
    return lacking is not None and lacking[2] not in declared and "laneproof" not in error.message


def _explain(errors: list[_Error], given_up: dict[Piece, _Error], cut: Cut) -> str:
    """The first error or, if that is about something that was given up, the reason for that."""
    error = next((error for error in errors if not error.file.startswith(standins.PLACE)), errors[0])
    causes = dict(given_up)
    while named := [piece for piece in causes if piece.names & words(" ".join(re.findall("'(.*?)'", error.message)))]:
        error = causes.pop(named[0])
    return f"{error.file}:{error.line}: error: {error.message[:500]}{_advice(error.message, cut)}"


def _advice(message: str, cut: Cut) -> str:
    if not (lacking := _LACKING.search(message)):
        return ""
    name, missing = lacking[2], [*cut.missing]
    ways = [f"give -I the folder of its header (not found: {', '.join(missing[:3])})"] * bool(missing)
    if lacking[1] == "undeclared identifier" and not re.search(rf"\b{name}\s*[(:<]", cut.request.source.text):
        ways.append(f"make it an input with --var {name}:u32")
    elif lacking[1] == "unknown type name":
        ways.append(f"say what it is with -D{name}=TYPE")
    return "; " + ", or ".join([*ways, "leave it out with --lines"])
