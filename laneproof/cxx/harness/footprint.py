"""What the checked code reads, writes and compares, as the executor sees it."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import product

from laneproof.cxx.extract.standins import PLACE
from laneproof.cxx.harness.layout import ANYWHERE, Span, span_of
from laneproof.cxx.harness.subject import ASSUME, SIZE
from laneproof.execute.memory.values import Number, Object, Pointer, Value, options
from laneproof.execute.source import failures
from laneproof.execute.source.state import CallFrame, SourceState
from laneproof.ir import values as ir
from laneproof.smt import terms as t
from laneproof.smt.terms import Term
from laneproof.verify.problem import FailureKind

_PROBE = PLACE + "probe.h"
_IMPLICIT_TESTS = ("cast.", "delete.", "new.")  # how clang names the blocks behind its own tests for null


class InputFootprint:
    """An `Observer` of the executor. What `probe.h` does, to make inputs and show outputs, is kept apart."""

    def __init__(self) -> None:
        self.accesses: dict[Object, set[Span]] = defaultdict(set)
        self.writes: dict[Object, dict[Span, Term]] = defaultdict(dict)
        """Each with the condition under which it happens."""
        self.shown: dict[Object, set[Span]] = defaultdict(set)
        self.assumed: set[Object] = set()
        """What `--assume` reads."""
        self.maybe_unset: set[Object] = set()
        """The local variables that may have no value when the code starts."""
        self.read_unset: set[Object] = set()
        """Those of them that it may read before it writes them."""
        self.on_read: Callable[[SourceState, Object, Span], None] = lambda state, target, span: None
        self.compared_pairs: set[frozenset[Object]] = set()
        self.tested_for_null: set[frozenset[Object]] = set()
        """For each test, the objects that the pointer may lead to."""

    def accessed(
        self, state: SourceState, places: Sequence[tuple[Term, Object, Number]], size: Number, is_write: bool
    ) -> None:
        observed = [(when, target, span_of(at, size)) for when, target, at in places if target.is_observed]
        if not is_write:  # the stack is slow to make, and a repeated read tells nothing new
            for when, target, span in observed:
                if target in self.maybe_unset and not _is_ours(state):
                    written = t.FALSE if span == ANYWHERE else self.writes.get(target, {}).get(span, t.FALSE)
                    if t.and_(state.guard.term, when, t.not_(written)) is not t.FALSE:
                        self.read_unset.add(target)
                if span in self.accesses.get(target, ()):
                    self.on_read(state, target, span)  # perhaps as another type
            observed = [place for place in observed if place[2] not in self.accesses.get(place[1], ())]
        files = {frame.file for frame in state.run.stack(state)} if observed else set()
        is_ours = _PROBE in files
        for when, target, span in observed:
            if is_ours and not is_write:
                self.shown[target].add(span)
            elif not is_ours:
                self.accesses[target].add(span)
                if not is_write:
                    self.on_read(state, target, span)
                if ASSUME in files or SIZE in files:
                    self.assumed.add(target)
                    state.refuse(when if is_write else t.FALSE, f"{ASSUME} changes {target.name}")
                if is_write:
                    earlier = self.writes[target].get(span, t.FALSE)
                    self.writes[target][span] = t.or_(earlier, t.and_(state.guard.term, when))

    def compared(self, state: SourceState, a: Value, b: Value) -> None:
        left, right = ({p.object for _, p in options(side) if isinstance(p, Pointer)} for side in (a, b))
        test = state.at
        if not any(each.is_observed for each in left | right) or not test or "nosanitize" in test.metadata:
            return
        if _is_ours(state) or state.run.frames[-1].function.name in state.run.uniqued.values():
            return
        self.compared_pairs.update(frozenset(pair) for pair in product(left, right))
        for value, tested, other, others in ((a, left, b, right), (b, right, a, left)):
            # A result that is null or an input that has been read, as dyn_cast's is, tests nothing of that input.
            if any(not isinstance(each, Pointer) for _, each in options(value)) and tested <= self.accesses.keys():
                continue
            # To compare two inputs, one of which may be null, is no test of the other.
            may_be_null = any(not isinstance(value, Pointer) for _, value in options(other))
            is_test = may_be_null and not any(each.is_observed for each in others)
            if is_test and frozenset(tested) not in self.tested_for_null and _handles_null(state.run.frames, test):
                self.tested_for_null.add(frozenset(tested))

    def touches(self, target: Object, span: Span) -> bool:
        return any(map(span.overlaps, self.accesses.get(target, ())))


def _is_ours(state: SourceState) -> bool:
    return any(frame.file == _PROBE for frame in state.run.stack(state))


def _handles_null(frames: Sequence[CallFrame], test: ir.Instruction) -> bool:
    """Whether a comparison with null is the program's own, and not an assert's, which states a precondition."""
    if test.op != "icmp" or test.predicate not in ("eq", "ne"):
        return True
    at_null, frame = int(test.predicate == "eq"), frames[-1]
    for caller in reversed(frames[:-1]):  # a predicate with no branch, like LLVM's isPresent, passes the test on
        site = frame.site
        if site is None or site.type != test.type or not _has_no_branch(frame):
            break
        frame, test = caller, site
    blocks = frame.function.blocks
    block = next(block for block in blocks.values() if any(each is test for each in block.instructions))
    start = next(index for index, each in enumerate(block.instructions) if each is test) + 1
    known, previous = {test.name: at_null}, ""

    def value(operand: ir.Value) -> int | None:
        return operand.bits if isinstance(operand, ir.Scalar) else known.get(getattr(operand, "name", ""))

    for _ in blocks:  # follows the way that a null pointer takes, for as long as that alone decides it
        *body, jump = block.instructions[start:]
        for instruction in body:
            operands = list(map(value, instruction.operands))
            if instruction.op == "phi":
                operands = [operands[list(instruction.labels).index(previous)]]
            elif (instruction.callee_name or "").startswith("llvm.expect."):
                operands = operands[:1]
            elif instruction.op not in ("zext", "xor", "icmp"):
                return not (_fails_an_assert(frame, instruction) and _is_inside(frame, test, instruction))
            if (result := _folded(instruction, operands)) is not None:
                known[instruction.name] = result
        taken = value(jump.operands[0]) if jump.operands else 1
        if jump.op != "br" or taken is None:
            return True
        if not previous and any(label.startswith(_IMPLICIT_TESTS) for label in jump.labels):
            return False
        previous, block, start = block.name, blocks[jump.labels[not taken]], 0
    return True


def _has_no_branch(frame: CallFrame) -> bool:
    """Other than UBSan's."""
    jumps = (block.instructions[-1] for block in frame.function.blocks.values())
    return not any(
        jump.op in ("br", "switch") and jump.operands and "nosanitize" not in jump.metadata for jump in jumps
    )


def _folded(instruction: ir.Instruction, operands: list[int | None]) -> int | None:
    match instruction.op, operands:
        case _, [int(only)]:
            return only
        case "xor", [int(a), int(b)]:
            return a ^ b
        case "icmp", [int(a), int(b)] if instruction.predicate in ("eq", "ne"):
            return int((a == b) == (instruction.predicate == "eq"))
    return None


def _fails_an_assert(frame: CallFrame, instruction: ir.Instruction) -> bool:
    if failures.is_failure(frame.program, instruction):
        return failures.kind(instruction) is FailureKind.ASSERTION
    return instruction.callee_name == "laneproof_fail"


def _is_inside(frame: CallFrame, test: ir.Instruction, failure: ir.Instruction) -> bool:
    """An assert fails at its macro's name, and an `if` around it comes earlier."""
    program = frame.program
    places = (program.module.node(each.metadata.get("dbg", "")).fields for each in (test, failure))
    tested, failed = ((int(place.get("line", 0)), int(place.get("column", 0))) for place in places)
    return failed <= tested or program.place_of(frame.function).file.startswith(PLACE)
