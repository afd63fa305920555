"""The obligations under which one run refines another."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from laneproof.execute.memory import narrowings
from laneproof.execute.memory.addresses import Address
from laneproof.execute.memory.provenance import may_replace
from laneproof.execute.memory.shared import Access, Fault
from laneproof.execute.refine.choices import Choices
from laneproof.execute.refine.float_rules import FloatStep
from laneproof.execute.refine.ir_machine import IrMachine
from laneproof.execute.refine.permissions import Permissions
from laneproof.execute.refine.trace import Event, EventKind, Trace
from laneproof.ir.encoding import Byte
from laneproof.ir.lanes import NO_PROVENANCE
from laneproof.ir.semantics import bit, truth
from laneproof.smt import terms as t
from laneproof.smt.terms import Term
from laneproof.support.errors import Unsupported
from laneproof.support.results import Narrowing
from laneproof.verify.problem import Obligation

_ALIAS_METADATA = frozenset({"tbaa", "noalias", "alias.scope", "invariant.load", "invariant.group"})


@dataclass
class Output:
    """Something that a caller or a callee sees."""

    name: str
    labels: list[str]
    wanted: Sequence[Byte]
    got: Sequence[Byte]
    binding: Term
    """Where the source produces it and has had no undefined behaviour."""
    line: int = 0
    is_memory: bool = False

    def is_defined(self) -> Term:
        return t.and_(self.binding, t.or_(*[t.ne(cell.poison, t.const(-1, cell.poison.sort)) for cell in self.wanted]))


class Cell(NamedTuple):
    """The `detail` of an obligation about a value. That of any other is a `Fault` of the target."""

    output: Output
    place: int


def kind_of(obligation: Obligation) -> str:
    return obligation.detail.kind if isinstance(obligation.detail, Fault) else "value"


def differs(wanted: Byte, got: Byte) -> Term:
    """Whether a bit that is not poison in `wanted` is poison or different in `got`."""
    mask = wanted.poison
    cases = mask.args[1:] if mask.op == "ite" else [mask]
    if all(case.is_const and case.data in (0, (1 << mask.sort) - 1) for case in cases):  # the usual case, kept simple
        return t.and_(t.not_(truth(mask)), t.or_(t.ne(wanted.value, got.value), truth(got.poison)))
    return truth(t.bvand(t.bvor(t.bvxor(wanted.value, got.value), got.poison), t.bvnot(mask)))


@dataclass
class Comparison:
    source: IrMachine
    target: Trace
    subject: str
    """What to call the target in a message."""
    outputs: list[Output] = field(default_factory=list)
    limits: list[tuple[Term, str]] = field(default_factory=list)
    """Conditions under which the two runs cannot be compared, and why."""
    doubts: list[tuple[Term, str]] = field(default_factory=list)
    """Like those, but a difference on the same input still counts."""
    omissions: list[Fault] = field(default_factory=list)
    """The source's events that the target lacks."""
    computed: list[tuple[int, Term]] = field(default_factory=list)
    """Each value that the target computes, after its line. The source's choices are looked for among them."""
    assumptions: list[str] = field(default_factory=list)
    excuses: dict[str, Term] = field(default_factory=dict)
    """What a compiler may know and is not modelled, and the inputs on which a failure therefore shows no bug."""
    their_choices: Choices | None = None
    their_float_steps: Sequence[FloatStep] = ()
    widened: "Callable[[Collection[Narrowing]], Comparison] | None" = None
    """Builds the same comparison without some of the environment's narrowings."""
    needless: frozenset[Narrowing] = frozenset({narrowings.MAY_KEEP_DENORMALS})
    """Those without which it probably holds, and is then easier to prove."""
    only_kind: str = ""
    """If set, failures of any other kind are left out."""

    def __post_init__(self) -> None:
        self.env = self.source.env
        self.defined = self.defined_before(len(self.source.trace.memory.faults))
        self._before_calls: list[tuple[int, Term]] = []
        """How many of the target's faults come before each call that need not return, and where that call is due."""

    def doubt(self, narrowing: Narrowing, condition: Term) -> None:
        """Notes the inputs on which something that is taken for granted may be false."""
        if condition is not t.FALSE and not self.env.assumes(narrowing):
            self.doubts.append((condition, f"it is not shown that {narrowing.text}"))
        elif condition is t.TRUE:
            self.env.narrowings[narrowing] = False

    def defined_before(self, faults: int) -> Term:
        return t.not_(t.or_(*[fault.condition for fault in self.source.trace.memory.faults[:faults]]))

    def observe(
        self,
        name: str,
        wanted: Sequence[Byte],
        got: Sequence[Byte],
        event: Event | None = None,
        when: Term = t.TRUE,
        unit: str = "lane",
    ) -> None:
        """A result, or something that an event shows."""
        labels = [f"{unit} {n}" for n in range(len(wanted))] if len(wanted) > 1 else ["value"]
        binding = t.and_(when, self.binding(event))
        self.outputs.append(Output(name, labels, wanted, got, binding, event.line if event else 0))

    def pair(self, event: Event, when: Term, moment: int, faults: int) -> None:
        """Takes something that the target does for an event, where `when` holds. The rest is as in an `Event`."""
        binding = t.and_(when, self.binding(event))
        if not event.comes_back:
            self._before_calls.append((faults, binding))
        name = f"memory when {event.name} is called" if event.kind is EventKind.CALL else f"memory at {event.name}"
        if event.sees_memory:
            self._observe_memory(name, event.moment, moment, binding)
        elif event.atomic:
            self._observe_places(name, event.atomic.store.places, event.moment, moment, binding, event.line)

    def finish(self, *, over_reads: bool) -> None:
        """Adds what concerns memory. With `over_reads`, a read may fill an aligned block that the source touches."""
        ours, theirs = self.source.trace.memory, self.target.memory
        self._observe_memory("memory", len(ours.log), len(theirs.log), self.defined)
        theirs.faults += [] if ours.overclaims else theirs.overclaims
        permissions = Permissions(self.source, over_reads=over_reads, has_alias_attributes=self.has_alias_attributes)
        theirs.faults += [fault for access in theirs.accesses for fault in permissions.faults(access)]
        if any(self._other_provenances()):
            self.env.assumes(narrowings.FLAT_MEMORY)
        self._pair_volatile_accesses()
        self.limits += [*self.source.trace.cuts, *self.target.cuts]
        self.excuses |= self.source.trace.excuses
        if inexact := self.source.floats.inexact:
            self.excuses["the other roundings that fast-math flags allow"] = t.or_(*inexact)
        if ours.forwardable:
            self.excuses["a plain load giving what a volatile one gave"] = t.or_(*map(truth, ours.forwardable))
        if ours.accesses:
            self.assumptions.append("no other thread writes the memory that it uses, except what is volatile")

    def obligations(self) -> list[Obligation]:
        comparable = t.not_(t.or_(*[condition for condition, _ in self.limits]))
        faults = [
            Obligation(
                t.and_(comparable, self._matters(n), fault.condition), f"{self.subject} {fault.message}", detail=fault
            )
            for n, fault in enumerate(self.target.memory.faults)
            if not self._is_shared(fault)
        ]
        faults += [
            Obligation(t.and_(comparable, fault.condition), f"{self.subject} {fault.message}", detail=fault)
            for fault in self.omissions
        ]
        wrong = [
            Obligation(t.and_(comparable, output.binding, differs(*pair)), _describe(output, n), detail=Cell(output, n))
            for output in self.outputs
            for n, pair in enumerate(zip(output.wanted, output.got, strict=True))
        ]
        if narrowings.FLAT_MEMORY in self.env.lifted:
            wrong += [replace(each, violated=t.and_(comparable, each.violated)) for each in self._other_provenances()]
        found = _excuse_approximations([*faults, *self._excuse_aliasing(wrong)])
        found = [each for each in found if self.only_kind in ("", kind_of(each))]
        for excuse, condition in self.excuses.items():
            why = f"the results differ, but the compiler may count on {excuse}, which is not modelled"
            found = list(_excused(found, condition, why))
        # What comes before a call is binding even if undefined behaviour follows.
        first_call = self.source.trace.events[:1]
        reached = self.defined_before(first_call[0].faults) if first_call else self.defined
        found += [
            Obligation(t.and_(reached, condition), why, conclusive=False)
            for condition, why in [*self.limits, *self.doubts]
        ]
        found = [obligation for obligation in found if obligation.violated is not t.FALSE]
        private = {base for base, block in self.env.blocks.items() if not block.is_constant}
        for term in t.walk(obligation.violated for obligation in found):
            if term in private:
                raise Unsupported(f"the address of {self.env.blocks[term].name} escapes, which is not modelled")
        return found

    @property
    def has_alias_attributes(self) -> bool:
        function, calls = self.source.function, self.source.trace.events
        passed = [*[each.attributes for each in function.signature.parameters], *[c.result.attributes for c in calls]]
        return any("noalias" in attributes for attributes in passed) or any(
            _ALIAS_METADATA & instruction.metadata.keys() for instruction in function.instructions()
        )

    def _matters(self, fault: int) -> Term:
        """Undefined behaviour in the source excuses one of the target's faults unless a call lies between them."""
        return t.or_(self.defined, *[due for before, due in self._before_calls if fault < before])

    def binding(self, event: Event | None) -> Term:
        """Where the target must match an event, or else the result."""
        if event is None:
            return self.defined
        may_be_last = event.kind is EventKind.CALL or not event.comes_back
        return t.and_(event.guard, self.defined_before(event.faults) if may_be_last else self.ends_well(event.position))

    def ends_well(self, position: Term) -> Term:
        """Where the source is defined until it returns, or until an event from this position on that never does."""
        ends = [event for event in self.source.trace.events if "noreturn" in event.stated]
        return t.or_(
            self.defined,
            *[t.and_(end.guard, self.defined_before(end.faults), t.le(position, end.position)) for end in ends],
        )

    def _observe_memory(self, name: str, moment: int, their_moment: int, binding: Term) -> None:
        ours, theirs = self.source.trace.memory, self.target.memory
        seen: set[Address] = set()
        for entry in [*ours.log[:moment], *theirs.log[:their_moment]]:
            if isinstance(entry, Access):
                places = [address for address in entry.places if address not in seen]
                seen.update(places)
                if places:
                    line = entry.line if any(entry is own for own in ours.log) else 0
                    self._observe_places(name, places, moment, their_moment, binding, line)

    def _observe_places(
        self, name: str, places: Sequence[Address], moment: int, their_moment: int, binding: Term, line: int
    ) -> None:
        wanted = [self.source.trace.memory.byte(address, moment) for address in places]
        got = [self.target.memory.byte(address, their_moment) for address in places]
        self.outputs.append(Output(name, list(map(self.env.spell, places)), wanted, got, binding, line, True))

    def _is_shared(self, fault: Fault) -> bool:
        """Whether an access is misaligned only where one of the source's is. Seeing that here saves most queries."""
        theirs = fault.misaligned
        return theirs is not None and any(
            ours.guard is t.TRUE
            and ours.address.parts == theirs.address.parts
            and ours.align % theirs.align == (ours.address.offset - theirs.address.offset) % theirs.align == 0
            for ours in self.source.trace.memory.accesses
        )

    def _other_provenances(self) -> Iterator[Obligation]:
        """The pointers that have the right address, but may not access the object that they should."""
        for output in self.outputs:
            for n, (wanted, got) in enumerate(zip(output.wanted, output.got, strict=True)):
                if (is_other := t.not_(may_replace(wanted.provenance, got.provenance))) is t.FALSE:
                    continue
                # Null may replace a pointer that equals it. In memory the pointer is this byte and the next ones.
                whole = output.got[n : n + self.source.layout.pointer_bits() // 8] if output.is_memory else [got]
                is_null = t.and_(t.eq(got.provenance, NO_PROVENANCE), *[t.not_(truth(cell.value)) for cell in whole])
                violated = t.and_(output.binding, is_other, t.not_(is_null), t.not_(truth(wanted.poison)))
                message = f"{_describe(output, n)}: it is based on a pointer to another object"
                yield Obligation(violated, message, detail=Cell(output, n))

    def _pair_volatile_accesses(self) -> None:
        """A back end may split one, but none may be lost, added or moved past another."""
        theirs = (access for access in self.target.memory.accesses if access.volatile)
        why = "the volatile accesses could not be paired up"
        both_ir = self.env.both_ir  # assembly has no volatile access to a thread's own memory
        private = [
            [(a.verb, a.size) for a in run.memory.private_accesses if a.volatile]
            for run in (self.source.trace, self.target)
        ]
        if both_ir and private[0] != private[1]:
            raise Unsupported(why)
        volatile_places = {
            place for each in self.source.trace.memory.accesses if each.volatile for place in each.places
        }
        for ours in self.source.trace.memory.accesses:
            if not ours.volatile or not (both_ir or ours.space in self.env.target.volatile_spaces):
                continue
            missing = set(range(ours.size))
            while missing:
                part = next(theirs, None)
                gap = part and part.address.minus(ours.address)
                if not part or not gap or gap.parts or gap.offset not in missing or part.verb != ours.verb:
                    raise Unsupported(why)
                if both_ir and part.size != ours.size:
                    raise Unsupported(why)
                over_read = part.places[ours.size - gap.offset :]
                if not volatile_places.isdisjoint(over_read):  # the sides would number that byte's loads differently
                    raise Unsupported(why)
                missing -= set(range(gap.offset, gap.offset + part.size))
                events = self.source.trace.events
                passed = [
                    t.and_(each.guard, t.ne(bit(each.precedes(ours)), bit(each.precedes(part)))) for each in events
                ]
                passes_call = t.and_(ours.guard, t.or_(*passed))
                self.limits.append((t.or_(t.ne(ours.guard, part.guard), passes_call), why))
                if wanted := ours.stored[gap.offset : gap.offset + part.size]:
                    labels = [self.env.spell(part.address.plus(n)) for n in range(len(wanted))]
                    binding, got = t.and_(self.defined, ours.guard), part.stored[: len(wanted)]
                    self.outputs.append(Output("a volatile store", labels, wanted, got, binding, ours.line, True))
        if next(theirs, None):
            raise Unsupported(why)

    def _excuse_aliasing(self, obligations: list[Obligation]) -> Iterator[Obligation]:
        """Promises about aliasing are not modelled, so where there are some, a failure that needs it shows no bug."""
        trace, overlap = self.source.trace, t.FALSE
        if trace.memory.accesses and self.has_alias_attributes:
            overlap = t.TRUE if any(event.sees_memory or event.atomic for event in trace.events) else t.or_(*[
                a.extent.overlaps(b.extent)
                for a in trace.memory.accesses if a.stored
                for b in trace.memory.accesses if a.address.parts != b.address.parts
            ])  # fmt: skip
        overlap = t.or_(overlap, *self.env.overlaps)
        why = "the results differ only if memory aliases, which noalias, metadata or the target may rule out"
        return _excused(obligations, overlap, why)


def _excuse_approximations(obligations: list[Obligation]) -> list[Obligation]:
    """An uninterpreted function may differ where the real one does not."""
    approximate: set[Term] = set()
    for term in t.walk(each.violated for each in obligations):
        if term.op == "apply" or (approximate and not approximate.isdisjoint(term.args)):
            approximate.add(term)
    why = "the results may differ, but they depend on an approximate function, whose values are not modelled"
    return [
        replace(each, message=why, conclusive=False) if each.violated in approximate else each for each in obligations
    ]


def _excused(obligations: list[Obligation], condition: Term, why: str) -> Iterator[Obligation]:
    for each in obligations:
        if not each.conclusive:
            yield each
            continue
        yield replace(each, violated=t.and_(each.violated, t.not_(condition)))
        yield replace(each, violated=t.and_(each.violated, condition), message=why, conclusive=False)


def _describe(output: Output, place: int) -> str:
    label = output.labels[place]
    if output.is_memory:
        return f"{output.name} is wrong at {label}"
    return f"{output.name} is wrong" if label == "value" else f"{label} of {output.name} is wrong"
