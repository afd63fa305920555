"""Implements the callbacks of llvm_inputs.h, which makes LLVM's value types."""

import re
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import replace

from laneproof.cxx.harness import notation
from laneproof.cxx.harness.hooks import Watcher
from laneproof.cxx.harness.layout import Holder, Region
from laneproof.cxx.syntax.lexical import without_literals
from laneproof.execute.memory.values import Pointer, options
from laneproof.execute.source.library import HookCall
from laneproof.smt import terms as t
from laneproof.smt.terms import Term
from laneproof.support.results import Narrowing, NarrowingKind
from laneproof.verify.inputs import WIDTH, Leaf, Notation, Path, generic_text, path_text

_USUAL_WIDTHS, _RARE_WIDTHS = (8, 16, 32, 64), (1, 128)
_OTHER_TYPES = re.compile(
    r"\b(?:(?:is)?(?:Pointer|PtrOrPtrVector|Struct|Array|Aggregate|Void|Function|Label|Metadata|Token|TargetExt"
    r"|Scalable|ScalableVector)(?:Ty|Type|TyID))\b"
)


def tests_of_other_types(functions: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted({name for text in functions for name in _OTHER_TYPES.findall(without_literals(text))}))


def _is_among(term: Term, numbers: tuple[int, ...]) -> Term:
    return t.or_(*[t.eq(term, t.const(number, term.sort)) for number in numbers])


class LlvmHooks:
    """Each public method is a function of `llvm_inputs.h`."""

    def __init__(
        self, watcher: Watcher, widths: Mapping[str, int], parameters: Set[str], type_tests: Sequence[str]
    ) -> None:
        self._watcher, self._inputs, self._widths = watcher, watcher.inputs, widths
        self._parameters, self._type_tests = parameters, type_tests

    def _given_width(self, path: Path) -> int | None:
        """A parameter's width is not that of a field with its name."""
        steps = [path[0], *[step for step in path[1:] if step not in self._parameters]]
        return next((self._widths[step] for step in reversed(steps) if step in self._widths), None)  # type: ignore[index]

    def bit_width(self, call: HookCall) -> int | Term:
        """Those with no given width share one, since most operations need equal widths."""
        path = self._watcher.path_of(call)
        if (given := self._given_width(path)) is not None:
            self._inputs.constants[(*path, WIDTH)] = given
            return given
        usual, rare = (tuple(sorted({*self._widths.values()})), ()) if self._widths else (_USUAL_WIDTHS, _RARE_WIDTHS)
        width = self._watcher.share((*path, WIDTH), Leaf(t.var("the width of each APInt", 32))).term
        call.assume(_is_among(width, (*usual, *rare)))
        name = next(step for step in reversed(path) if isinstance(step, str))
        example = f"--var '{name}:{call.string(1)}({usual[len(usual) // 2]})'"
        listed = " or ".join(filter(None, [", ".join(map(str, usual[:-1])), str(usual[-1])]))
        text = f"`{generic_text(path)}` has {listed} bits"
        self._inputs.add_usual(Narrowing(NarrowingKind.SIZE, text), _is_among(width, usual))
        shared = f"of {listed} bits" if self._widths else "usual one"
        text = f"all of no given width have the same, {shared}; choose another as in {example}"
        call.state.run.narrow(Narrowing(NarrowingKind.SIZE, text), call.guard)
        return width

    def split(self, call: HookCall) -> int:
        return call.state.concrete(call.values[0], 32, "a width", for_good=True)

    def word_input(self, call: HookCall) -> Term:
        path, bits, low = self._watcher.path_of(call), call.concrete(1), 64 * call.concrete(2)
        room = self._given_width(path) or max(*_RARE_WIDTHS, *self._widths.values())
        value = self._watcher.share(path, Leaf(t.var(path_text(path), room))).term
        if bits < room:
            call.assume(t.eq(t.extract(value, bits, room - bits), t.const(0, room - bits)))
        return t.resize(t.extract(value, low, min(64, bits - low)), 64)

    def restrict(self, call: HookCall) -> None:
        call.assume(_holds(call, 0))

    def usually(self, call: HookCall) -> None:
        text = f"`{generic_text(self._watcher.path_of(call))}` {call.string(2)}"
        self._inputs.add_usual(Narrowing(NarrowingKind.ENUMERATORS, text), t.or_(t.not_(call.guard), _holds(call, 1)))

    def is_type(self, call: HookCall) -> None:
        self._write_as(call, notation.IR_TYPES)
        if self._type_tests and not call.concrete(1):
            text = f"each type is an integer, a float or a fixed vector, though the code names {self._type_tests[0]}"
            call.state.run.narrow(Narrowing(NarrowingKind.ENUMERATORS, text), call.guard)

    def is_value_type(self, call: HookCall) -> None:
        names: dict[int, str] = {}
        for name, number in self._watcher.enumerators(call):
            if not (name.isupper() and "_" in name):  # FIRST_VALUETYPE and its like
                names.setdefault(number, name)
        leaf = self._write_as(call, notation.value_types(names))
        if not call.concrete(1):
            starts, ends = ([n for n in sorted(names) if n + step not in names] for step in (-1, 1))
            bounds = [[t.const(n, leaf.term.sort) for n in run] for run in zip(starts, ends, strict=True)]
            call.assume(t.or_(*[t.and_(t.le(first, leaf.term), t.le(leaf.term, last)) for first, last in bounds]))

    def _write_as(self, call: HookCall, written: Notation) -> Leaf:
        path, leaves = self._watcher.path_of(call), self._watcher.outputs if call.concrete(1) else self._inputs.leaves
        leaves[path] = replace(leaves[path], notation=written)
        return leaves[path]

    def interned(self, call: HookCall) -> None:
        for _, pointer in options(call.values[1]):
            if isinstance(pointer, Pointer):
                pointer.object.is_observed = True
                self._watcher.regions[pointer.object] = Region(
                    pointer.object, self._watcher.path_of(call), "", Holder.INTERNED
                )


def _holds(call: HookCall, index: int) -> Term:
    return Leaf(call.term(index)).is_set
