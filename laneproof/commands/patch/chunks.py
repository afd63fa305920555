"""Loops that take a sequence a chunk at a time: each chunk must start where the one before it ends.

Nothing declares a loop to be one, so the rule asks only where the chunk's size is also the loop's step, or a divisor
in its bound.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from laneproof.commands.patch.findings import literally, shortened
from laneproof.commands.patch.hazards import Reporter
from laneproof.commands.patch.questions import SMALL
from laneproof.cxx.slice import expressions as x
from laneproof.cxx.slice.expressions import Expr
from laneproof.cxx.slice.slices import CallSite, CountedLoop, Fact, Guard, UseSite

_ONE = x.constant(1)
_START = re.compile(r"(?i).*(start|begin|first|from|offset|off|base|lo|pos)\w*")
_LENGTH = re.compile(r"(?i)n|.*(len|count|size|num|width)\w*")
_START_AND_LENGTH = ("slice", "substr", "subspan")


@dataclass(frozen=True)
class Chunk:
    """What one pass of a loop takes."""

    start: Expr
    end: Expr
    guard: Guard
    lines: range
    text: str
    past: tuple[int, ...] = (0,)
    """How far past `end` the next chunk may start: 1 if `end` is its last item, and either if that is not known."""
    lenient: bool = False
    """It may be one of several interleaved parts, so a wide gap is no sign of a slip."""


class Chunks(Reporter):
    def run(self) -> None:
        for loop in self.versions.new.loops:
            if sizes := self._sizes(loop):
                edited = self.versions.touches(range(loop.line, loop.line + 1))
                for chunk in self._chunks(loop):
                    fed = any(self.versions.touches(site.lines) for site in self._feeding(chunk))
                    if edited or fed or self.versions.touches(chunk.lines):
                        self._examine(loop, sizes, chunk)

    def _feeding(self, chunk: Chunk) -> Iterator[UseSite]:
        parts = {
            node for node in x.nodes([chunk.start, chunk.end, *[f.holds for f in chunk.guard[-2:]]]) if node.inputs
        }
        return (s for s in self.versions.new.sites if s.kind == "assignment" and self.ask.likely(s.value) in parts)

    def _sizes(self, loop: CountedLoop) -> list[Expr]:
        """The sizes of chunk that the loop's header suggests."""
        step = self.ask.likely(loop.step)
        if x.uncast(step).data != 1:
            return [step]
        sizes = []
        for node in x.nodes([self.ask.likely(loop.condition)]):
            if node.op == "/" or (node.op == "call" and node.data.endswith("divideCeil")):
                sizes.append(node.args[1])
            elif node.op == ">>":
                sizes.append(x.binary("<<", x.constant(1, x.UNSIGNED), node.args[1]))
        return [size for size in sizes[::-1] if loop.passes not in size.inputs]

    def _chunks(self, loop: CountedLoop) -> Iterator[Chunk]:
        found, likely = self.versions.new, self.ask.likely
        for call in (call for call in found.calls if _is_inside(call, loop)):
            yield from self._of_call(call, loop)
        for inner in (
            inner
            for inner in found.loops
            if inner.outer and inner.outer.identity == loop.identity and x.uncast(inner.step).data == 1
        ):
            start, end = likely(inner.start), _end_of(likely(inner.condition), likely(inner.counter))
            if end is None:
                continue
            if loop.passes in start.inputs and loop.passes in end.inputs:
                yield Chunk(start, end, loop.guard, range(inner.line, inner.line + 1), f"the loop over {inner.name}")
            for use in (use for use in (*found.indexings, *found.calls) if _is_inside(use, loop, inner)):
                for value in (likely(value) for value in use.arguments if value.type.bits):
                    if {loop.passes, inner.passes} <= value.inputs and loop.passes not in end.inputs:
                        yield from self._of_row(use, value, inner, x.binary("-", end, start), loop)
        yield from self._of_neighbours(loop)

    def _of_call(self, call: CallSite, loop: CountedLoop) -> Iterator[Chunk]:
        places = [_split_pointer(self.ask.likely(value)) for value in call.arguments]
        names = [*call.parameters, *[""] * len(places)]
        for n, ((base, a), (other, b)) in enumerate(pairwise(places)):
            if not (a and b and loop.passes in a.inputs):
                continue
            text = f"{call.name}({call.texts[n]}, {call.texts[n + 1]})"
            if loop.passes in b.inputs and base is other and not _LENGTH.fullmatch(names[n + 1]):
                yield Chunk(a, b, call.guard, call.lines, text, (0,) if base else _ending(names[n + 1], call.body))
            elif not other and (
                call.name in _START_AND_LENGTH
                or (_LENGTH.fullmatch(names[n + 1]) and (base or _START.fullmatch(names[n])))
            ):
                yield Chunk(a, x.binary("+", a, b), call.guard, call.lines, text, lenient=True)

    def _of_row(
        self, use: CallSite, index: Expr, inner: CountedLoop, count: Expr, loop: CountedLoop
    ) -> Iterator[Chunk]:
        """`v[i * k + j]`, where `j` takes consecutive items."""
        first, second = (_at(inner, x.constant(n), index) for n in (0, 1))
        if self.ask.possible(x.differ(second, x.binary("+", first, _ONE)), loop.guard, SMALL) is False:
            text = f"{use.name}({', '.join(use.texts)})" if use in self.versions.new.calls else use.texts[0]
            yield Chunk(first, x.binary("+", first, count), loop.guard, use.lines, text, lenient=True)

    def _of_neighbours(self, loop: CountedLoop) -> Iterator[Chunk]:
        """`v[i]` and `v[i + 1]`: an inner loop that was unrolled."""
        groups: dict[tuple[str, Expr], dict[int, CallSite]] = defaultdict(dict)
        for use in (*self.versions.new.indexings, *self.versions.new.calls):
            if _is_inside(use, loop) and len(use.arguments) == 1 and use.arguments[0].type.bits:
                index, offset = x.uncast(self.ask.likely(use.arguments[0])), 0
                if index.op == "+" and x.uncast(index.args[1]).op == "const":
                    index, offset = x.uncast(index.args[0]), x.uncast(index.args[1]).data
                if loop.passes in index.inputs:
                    groups[use.name, index].setdefault(offset, use)
        for (name, index), uses in groups.items():
            if len(uses) > 1 and sorted(uses) == list(range(len(uses))) and x.uncast(loop.step).data == 1:
                end = x.binary("+", index, x.constant(len(uses)))
                lines = range(
                    min(use.lines.start for use in uses.values()), max(use.lines.stop for use in uses.values())
                )
                yield Chunk(index, end, loop.guard, lines, f"{len(uses)} neighbours in {name}", lenient=True)

    def _examine(self, loop: CountedLoop, sizes: Sequence[Expr], chunk: Chunk) -> None:
        following = x.binary("+", loop.passes, _ONE)
        start, end, after = chunk.start, chunk.end, _at(loop, following, chunk.start)
        goes_on = Fact(_at(loop, following, self.ask.likely(loop.condition)), "another pass follows")
        width, stride = (_at(loop, x.constant(0), x.binary("-", far, start)) for far in (end, after))
        for size in sizes:
            guard = (*chunk.guard, goes_on, Fact(x.binary(">", size, _ONE), "", "counter"))
            if not (stride.inputs <= size.inputs | width.inputs and self._fits(chunk, size, width, stride, guard)):
                continue
            joins = [x.differ(after, x.binary("+", end, x.constant(n))) for n in chunk.past]
            slip = x.conjunction([*joins, x.binary("<=", start, end), x.binary("<=", start, after)])
            if chunk.lenient:
                slip = x.binary(
                    "&&", slip, x.binary("||", x.binary("<", after, end), self._one_more(stride, width, guard))
                )
            if not self.ask.possible(slip, guard, SMALL) and not self._needs_large(size, slip, guard):
                continue
            overlap = self.ask.reachable(x.binary("&&", slip, x.binary("<", after, end)), guard)
            message = (
                f"{literally(shortened(chunk.text))}: this chunk runs from {{}} to {{}}, and the next starts at {{}}"
            )
            message += ", so they overlap" if overlap else ", which leaves a gap"
            condition = x.binary("&&", slip, x.binary("<", after, end)) if overlap else slip
            line = min(self.versions.changed.intersection(chunk.lines), default=chunk.lines.start)
            why = f"the loop at line {loop.line} takes a chunk in each pass, so each should start where the last ended"
            self.report("chunks", line, [condition], guard, message, (start, end, after), why)
            return

    def _needs_large(self, size: Expr, slip: Expr, guard: Guard) -> bool:
        """Chunks of a constant size may not fit twice in the small inputs."""
        if size.inputs or self.ask.possible(x.binary("||", slip, x.negation(slip)), guard, SMALL):
            return False
        return bool(self.ask.possible(slip, guard, 1 << 14))

    def _always(self, claim: Expr, guard: Guard) -> bool:
        return self.ask.possible(x.negation(claim), guard, SMALL if claim.inputs else None) is False

    def _one_more(self, stride: Expr, width: Expr, guard: Guard) -> Expr:
        return x.TRUE if self._always(x.binary("==", stride, x.binary("+", width, _ONE)), guard) else x.FALSE

    def _fits(self, chunk: Chunk, size: Expr, width: Expr, stride: Expr, guard: Guard) -> bool:
        """The first chunk has the size that the header suggests, give or take one."""
        facts = tuple(fact for fact in guard if fact.kind in ("assert", "counter"))

        def is_size(value: Expr, more: int = 0) -> bool:
            return self._always(x.binary("==", value, x.binary("+", size, x.constant(more))), facts)

        if is_size(width) or (x.uncast(width).op == "-" and self._is_clamped(chunk.end, size)):
            return True
        known = len(chunk.past) == 1 and not chunk.lenient
        return (is_size(width, -1) and (known or not is_size(stride))) or (
            known and is_size(width, 1) and is_size(stride)
        )

    def _is_clamped(self, end: Expr, size: Expr) -> bool:
        """`min(start + size, n)`."""
        end = x.uncast(end)
        arms = [x.uncast(arm) for arm in end.args[1:]] if end.op == "?:" else []
        return any(arm.op == "+" and x.uncast(size) in map(x.uncast, arm.args) for arm in arms)


def _end_of(condition: Expr, counter: Expr) -> Expr | None:
    """The first value that a counter does not take, by the first test of it in its loop's condition."""
    if condition.op == "&&":
        return _end_of(condition.args[0], counter) or _end_of(condition.args[1], counter)
    if condition.op not in ("<", "<=", "!=") or x.uncast(condition.args[0]) is not x.uncast(counter):
        return None
    return x.binary("+", condition.args[1], _ONE) if condition.op == "<=" else condition.args[1]


def _is_inside(use: CallSite, *loops: CountedLoop) -> bool:
    """These are the innermost counted loops around it."""
    return list(dict.fromkeys(loop.identity for loop in use.loops))[-len(loops) :] == [loop.identity for loop in loops]


def _at(loop: CountedLoop, passes: Expr, value: Expr) -> Expr:
    return x.substitution({loop.passes: x.cast(passes, loop.passes.type)})(value)


def _split_pointer(value: Expr) -> tuple[Expr | None, Expr | None]:
    """`p + i + k` as `p` and `i + k`. A number has no base, and any other object no offset."""
    if value.type.bits:
        return None, value if value.type.bits > 1 else None
    if value.op == "input" and value.data == "+" and value.args[1].type.bits:
        base, offset = _split_pointer(value.args[0])
        return base, x.binary("+", offset, value.args[1]) if offset else value.args[1]
    return value, None


def _ending(parameter: str, body: str) -> tuple[int, ...]:
    """Whether a callee stops before this parameter or after it, as far as its loops show."""
    name = re.escape(parameter)
    before = re.search(rf"for\s*\([^;]*;\s*\w+\s*(<|!=)\s*{name}\s*;|\bseq(<\w+>)?\(\w+,\s*{name}\)", body)
    after = re.search(rf"for\s*\([^;]*;\s*\w+\s*<=\s*{name}\s*;|\bseq_inclusive\(\w+,\s*{name}\)", body)
    if not parameter or bool(before) == bool(after):
        return (0, 1)
    return (0,) if before else (1,)
