"""What a check's caller chooses besides its inputs: which references name one object, and what globals hold.

A check is first run with separate objects and initial values. If that passes, it is run again without these limits.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import combinations, islice, product
from typing import NamedTuple

from laneproof.cxx.clang import driver
from laneproof.cxx.clang.parameters import CheckParameter, describe, elements_name, place
from laneproof.cxx.clang.program import Program
from laneproof.cxx.extract.escapes import Use, use_of
from laneproof.cxx.harness.layout import INTEGER, MAX_TARGETS, Span, may_lie_anywhere, offsets_in
from laneproof.execute.memory.elements import Elements
from laneproof.execute.memory.values import Pointer, Unknown, Value, choose, options
from laneproof.execute.source.decoder import Variables
from laneproof.execute.source.state import SourceRun, SourceState
from laneproof.execute.source.statics import all_initialisers, base_of, start_of, variables_of
from laneproof.ir import values as ir
from laneproof.ir.module import Function
from laneproof.reports.wording import value_text
from laneproof.smt import terms as t
from laneproof.smt.terms import Model, Term
from laneproof.support.errors import Unsupported
from laneproof.support.results import Narrowing, NarrowingKind
from laneproof.verify.inputs import path_text, value_of

_MAX_GLOBAL_BYTES = 4096
_LOCAL_LINKAGE = frozenset({"internal", "private"})
_MAY_BE_DISCARDED = _LOCAL_LINKAGE | {"linkonce_odr", "available_externally"}


class _Host(NamedTuple):
    """A reference parameter or a global, part of which another reference may name."""

    name: str
    type: str
    symbol: str = ""


class _Alias(NamedTuple):
    host: _Host
    offset: int


class CallerState:
    def __init__(self, program: Program, check: Function, parameters: Sequence[CheckParameter], run: SourceRun) -> None:
        """`run` is the first one."""
        self._program, self._types = program, program.types
        self.narrowings: list[Narrowing] = []
        self.untried: list[Narrowing] = []
        """Those that the second run keeps."""
        self._aliases: dict[str, list[_Alias]] = {}
        self._changing: dict[tuple[Program, str], CheckParameter | None] = {}
        on_device = self._add_device_variables(check) if program.uses_device else set()
        own = sorted(name for name in variables_of(program, check) - on_device if _is_own(program, name))
        mutable = [name for name in own if not program.is_const(program.variable(name))]
        self._find_aliases(parameters, mutable, {target.name for target in run.exposed})
        self._find_shared_elements(parameters, mutable, {target.name for target in run.exposed})
        for symbol in own:
            if (symbol in mutable or _varies_though_const(program, symbol)) and _may_have_changed(program, symbol):
                self._add_global(program, symbol, can_vary=symbol in mutable and not _guard_of(program, symbol))

    def _add_device_variables(self, check: Function) -> set[str]:
        from laneproof.cxx.cuda.runtime import variables_reached  # slow to import

        device = self._program.device
        for symbol in sorted(reached := variables_reached(self._program, device, check)):
            is_mutable = _is_own(device, symbol) and not device.is_const(device.variable(symbol))
            if is_mutable and _may_have_changed(device, symbol):
                self._add_global(device, symbol, can_vary=True)
        return reached

    def _host(self, symbol: str) -> _Host:
        variable = self._program.variable(symbol)
        return _Host(variable.string("name"), self._types.bare(variable.fields["type"]), symbol)

    def _find_aliases(self, parameters: Sequence[CheckParameter], symbols: Sequence[str], exposed: set[str]) -> None:
        """Two names for an object that is only read cannot be told from two objects with equal values."""
        hosts = list(map(self._host, symbols))
        exposed = exposed | {p.name for p in parameters if exposed & {elements_name(path_text(s)) for s in p.sequences}}
        for parameter in sorted((p for p in parameters if p.is_reference), key=lambda p: -p.size):
            for host in (host for host in hosts if exposed & {host.name, parameter.name}):
                offsets, is_complete = self._offsets(parameter, host)
                narrowing = Narrowing(NarrowingKind.ALIASING, f"`{parameter.name}` does not alias `{host.name}`")
                if offsets:
                    self._aliases.setdefault(parameter.name, []).extend(_Alias(host, at) for at in offsets)
                if not is_complete:
                    self.untried.append(narrowing)
                if offsets or not is_complete:
                    self.narrowings.append(narrowing)
            hosts.append(_Host(parameter.name, parameter.type))

    def _find_shared_elements(
        self, parameters: Sequence[CheckParameter], symbols: Sequence[str], exposed: set[str]
    ) -> None:
        """A view may show, and a reference name, elements that the check reaches in another way. That is not tried."""
        referring = [_Host(p.name, p.type) for p in parameters if p.is_reference and not p.sequences]
        owning, elements = list(map(self._host, symbols)), set[_Host]()
        for parameter in parameters:
            for path, length in parameter.sequences.items():
                elements.add(host := _Host(elements_name(path_text(path)), length.layout.element))
                if length.layout.storage is None:
                    referring.append(host)
                elif parameter.is_reference:
                    owning.append(host)
        for a, b in [*combinations(referring, 2), *product(referring, owning)]:
            if elements & {a, b} and exposed & {a.name, b.name} and self._may_share(a.type, b.type):
                narrowing = Narrowing(NarrowingKind.ALIASING, f"`{a.name}` and `{b.name}` do not overlap in memory")
                self.narrowings.append(narrowing)
                self.untried.append(narrowing)

    def _may_share(self, a: str, b: str) -> bool:
        def kind(type_: str) -> tuple[str, int]:
            return self._aliasing_type(type_), self._types.size(type_)

        def lies_in(inner: str, outer: str) -> bool:
            parts = [kind(part) for _, part in islice(self._types.subobjects(outer), MAX_TARGETS + 1)]
            is_anywhere = may_lie_anywhere(*kind(inner), self._program.options.strict_aliasing)
            return is_anywhere or len(parts) > MAX_TARGETS or kind(self._types.element(inner)) in parts

        return lies_in(a, b) or lies_in(b, a)

    def _offsets(self, parameter: CheckParameter, host: _Host) -> tuple[list[int], bool]:
        """Where in the host the reference may point, and whether these are all the places."""
        types, size, wanted = self._types, parameter.size, self._aliasing_type(parameter.type)
        parts = list(islice(types.subobjects(host.type), MAX_TARGETS + 1))
        if may_lie_anywhere(wanted, size, self._program.options.strict_aliasing):
            every = offsets_in(Span(0, types.size(host.type)), size, types.alignment(parameter.type))
            return list(every[:MAX_TARGETS]), len(every) <= MAX_TARGETS
        offsets = set[int]()
        for start, part in parts:
            if (
                types.is_array(parameter.type)
                and types.is_array(part)
                and types.base(part) == types.base(parameter.type)
            ):
                offsets.update(range(start, start + types.size(part) - size + 1, max(1, size)))  # the rows of a matrix
            elif (self._aliasing_type(part), types.size(part)) == (wanted, size):
                offsets.add(start)
        return sorted(offsets), len(parts) <= MAX_TARGETS

    def _aliasing_type(self, type_: str) -> str:
        """As `probe.h` names it."""
        node = self._types.node(type_)
        is_integer = node.kind == "DIBasicType" and "signed" in node.fields.get("encoding", "")
        return INTEGER if is_integer or node.string("name") == "byte" else type_

    def _add_global(self, program: Program, symbol: str, *, can_vary: bool) -> None:
        """No value can be given to a const one, or to a static whose initialiser is still to run."""
        variable = program.variable(symbol)
        name, type_ = variable.string("name"), program.types.bare(variable.fields["type"])
        narrowing = Narrowing(NarrowingKind.STATE, f"`{name}` has its initial value")
        self.narrowings.append(narrowing)
        if not can_vary:
            self.untried.append(narrowing)
            return
        self._changing[program, symbol] = None
        with suppress(Unsupported):
            if program.types.size(type_) <= _MAX_GLOBAL_BYTES:
                self._changing[program, symbol] = describe(program, f"global {symbol}", type_)

    def vary(self, state: SourceState, arguments: Sequence[Value]) -> list[Value]:
        """Gives the globals any values, and the references any of the objects that they may name."""
        for (program, symbol), value in self._changing.items():
            start = start_of(program, symbol)
            contents = state.writable(start.object)
            # A kernel can write only to an object that holds numbers.
            contents.replace(Elements.unknown(f"global {symbol}", 1) if program.is_device else None)
            contents.background = Unknown(f"what {start.object.name} holds is not known")
            watcher, start.object.on_access = start.object.on_access, None  # this is no access by the host
            try:
                for leaf in value.leaves.values() if value else ():
                    place(state, start, leaf)
            finally:
                start.object.on_access = watcher
        named: dict[str, Value] = {value.object.name: value for value in arguments if isinstance(value, Pointer)}
        for name, aliases in self._aliases.items():
            cases = []
            for number, (host, offset) in enumerate(aliases, 1):
                whole = start_of(self._program, host.symbol) if host.symbol else named[host.name]
                part = choose(
                    [(when, _moved(at, offset)) for when, at in options(whole) if isinstance(at, Pointer)], 64
                )
                cases.append((t.eq(_selector(name), t.const(number, 32)), part))
            named[name] = choose([*cases, (t.TRUE, named[name])], 64)
        return [named[value.object.name] if isinstance(value, Pointer) else value for value in arguments]

    @property
    def keys(self) -> list[Term]:
        """What the minimiser lowers."""
        values = [leaf.key for value in self._changing.values() if value for leaf in value.leaves.values()]
        return [*map(_selector, self._aliases), *values]

    def shown(self, model: Model) -> Iterator[str]:
        for name, aliases in self._aliases.items():
            if 0 < (number := model[_selector(name)]) <= len(aliases):
                host, offset = aliases[number - 1]
                yield f"{name} at byte {offset} of {host.name}" if offset else f"&{name} == &{host.name}"
        for (program, symbol), value in self._changing.items():
            if value:
                yield f"{program.variable(symbol).string('name')} = {value_text(value_of(value.shape, model))}"


def _is_own(program: Program, symbol: str) -> bool:
    variable = program.variable(symbol)
    return bool(variable.kind) and not driver.is_library(program.line_of(variable).file)


def _selector(reference: str) -> Term:
    return t.var(f"what {reference} names", 32)


def _moved(start: Pointer, distance: int) -> Pointer:
    offset = start.offset + distance if isinstance(start.offset, int) else t.add(start.offset, t.const(distance, 64))
    return Pointer(start.object, offset, None, start.step, start.phase + distance)


def _guard_of(program: Program, symbol: str) -> str | None:
    """That of a function's static which is initialised at run time."""
    guard = f"_ZGV{symbol[2:]}"
    return guard if symbol.startswith("_ZZ") and guard in program.module.globals else None


def _varies_though_const(program: Program, symbol: str) -> bool:
    """For one that is not in constant storage: it has a mutable member, or takes its value from the first call."""
    if (guard := _guard_of(program, symbol)) is None:
        return not any(symbol in program.mentioned_from(function) for function in all_initialisers(program))
    for function in (f for f in program.module.functions.values() if f.is_defined and guard in f.text):
        variables, is_inside = Variables(program, function), False
        for instruction in function.instructions():
            if guard in map(base_of, instruction.operands):
                is_inside = instruction.op == "load"
            elif is_inside and any(isinstance(v, ir.Local) and v.name in variables for v in instruction.operands):
                return True
    return False


def _may_have_changed(program: Program, symbol: str) -> bool:
    """Whether another file can write a global, or call a function that may. Each check starts a program of its own."""
    module = program.module
    if not module.globals[symbol].definition.attributes.keys() & _LOCAL_LINKAGE:
        return True
    reachable, checks = set[str](), program.checks()
    for name, function in module.functions.items():
        is_entry = function.is_defined and not function.signature.attributes.keys() & _MAY_BE_DISCARDED
        if is_entry and function not in checks:
            reachable |= {name, *program.mentioned_from(function)}
    for name, variable in module.globals.items():
        if not name.startswith("llvm.") and not variable.definition.attributes.keys() & _MAY_BE_DISCARDED:
            reachable |= {name, *program.mentioned_from(variable)}
    return bool(use_of(program, symbol, reachable) & (Use.WRITTEN | Use.ESCAPED))
