"""Finds what a program only declares in the other files of its build, when a run first needs it.

Each file stays a module of its own. Their initialisers do not run, so what those write is unknown.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from laneproof.cxx.clang import driver
from laneproof.execute.memory.contents import Contents
from laneproof.execute.memory.values import Object, Unknown
from laneproof.execute.source.program import Executable, Linked
from laneproof.execute.source.state import SourceState
from laneproof.execute.source.statics import all_initialisers, start_of, variables_of
from laneproof.ir.debug_info import readable
from laneproof.ir.module import is_local
from laneproof.smt import terms as t
from laneproof.support.errors import InputError, Unsupported
from laneproof.support.files import read_text
from laneproof.support.results import Narrowing, NarrowingKind

_MAX_CANDIDATES = 4
_VARIANTS = (driver.WITH_NDEBUG, driver.WITHOUT_ASSERTIONS)


class Linker:
    def __init__(
        self, home: Executable, options: driver.Options, compile_: Callable[[str, str, driver.Options], Executable]
    ) -> None:
        self._home, self._options, self._compile = home, options, compile_
        self._units: dict[str, Executable] = {}
        self._found: dict[str, Linked | str | None] = {}
        self.files: dict[str, None] = {}
        """Those that have given a definition."""

    def definition(self, symbol: str, *, is_function: bool) -> Linked | None:
        """Raises `Unsupported` if one seems to be there, and cannot be used."""
        if symbol not in self._found:
            try:
                self._found[symbol] = self._search(symbol, is_function)
            except (InputError, Unsupported) as refusal:
                self._found[symbol] = f"{readable(symbol)} is not followed: {refusal}"
        if isinstance(found := self._found[symbol], str):
            raise Unsupported(found)
        return found

    def _search(self, symbol: str, is_function: bool) -> Linked | None:
        is_at_home = _defines(self._home, symbol)
        if is_at_home and not _is_weak(self._home, symbol):
            return Linked(self._home)
        defining = [each for each in self._candidates(symbol, is_function) if _defines(self._unit(each), symbol)]
        strong = [each for each in defining if not _is_weak(self._unit(each), symbol)]
        kept = Narrowing(NarrowingKind.DYNAMIC_TYPE, f"no other definition replaces the weak `{readable(symbol)}`")
        if not (strong or (defining and not is_at_home)):
            return Linked(self._home, kept) if is_at_home else None
        first, *rivals = strong or defining
        if rivals:
            raise Unsupported(f"both {first.path} and {rivals[0].path} define it")
        self.files[first.path] = None
        chosen = Narrowing(NarrowingKind.CONFIGURATION, f"{first.path} is built as {first.chosen_entry}")
        return Linked(self._unit(first), chosen if first.chosen_entry else None if strong else kept)

    def _candidates(self, symbol: str, is_function: bool) -> list[driver.OtherFile]:
        if not (others := self._options.others):
            return []
        candidates = others.may_define(symbol, is_function=is_function)
        if candidates and not self._options.has_real_layouts:
            raise Unsupported(f"{candidates[0].path} may define it, but classes are laid out otherwise there")
        if len(candidates) > _MAX_CANDIDATES:
            raise Unsupported(f"{len(candidates)} files of the build may define it")
        is_left_out = is_function and not candidates and symbol not in self._home.module.functions
        if is_left_out and others.own_file_may_define(symbol):
            raise Unsupported(f"only other files call it, so it was left out of {self._home.file}")
        return candidates

    def _unit(self, file: driver.OtherFile) -> Executable:
        if file.refusal:
            raise Unsupported(f"{file.path} may define it, but {file.refusal}")
        if file.path not in self._units:
            variant = [flag for flag in self._options.flags if flag in _VARIANTS and "-DNDEBUG" in file.options.flags]
            options = replace(file.options.with_flags(*variant), units=self._options.units, is_cached=True)
            unit = self._compile(read_text(file.path), file.path, replace(options, others=self._options.others))
            self._place_variables(unit)
            self._units[file.path] = unit
        return self._units[file.path]

    def _place_variables(self, unit: Executable) -> None:
        """One that an earlier module defines too is one object. What other code may have done to it is not known."""
        late = set[str]().union(*[variables_of(unit, each) for each in all_initialisers(unit)])
        for name, variable in unit.module.globals.items():
            if " global " not in variable.text or name.startswith("llvm.") or variable.definition.kind != "global":
                continue
            earlier = (each for each in (self._home, *self._units.values()) if _defines(each, name))
            owner = unit if is_local(variable.definition.attributes) else next(earlier, unit)
            if not (variable.definition.initializer or owner is not unit):
                continue
            target = unit.objects[name] = start_of(owner, name).object
            text = f"`{target.name}` of {owner.file} has its initial value, and no input points to it"
            target.on_access = partial(_narrow, Narrowing(NarrowingKind.STATE, text))
            if name in late:
                target.initial = Contents(None, Unknown(f"the initialiser of {target.name} in {unit.file} is not run"))


def _narrow(narrowing: Narrowing, state: SourceState, when: t.Term, target: Object, is_write: bool) -> None:
    state.run.narrow(narrowing, t.and_(state.guard.term, when))


def _is_weak(program: Executable, symbol: str) -> bool:
    return symbol in program.module.functions and program.is_replaceable(program.module.functions[symbol])


def _defines(program: Executable, symbol: str) -> bool:
    """For other modules to use."""
    if function := program.module.functions.get(symbol):
        return function.is_defined and not is_local(function.signature.attributes)
    variable = program.module.globals.get(symbol)
    return bool(variable and variable.definition.initializer and not is_local(variable.definition.attributes))
