"""The inputs that the runs of one experiment share, and how widely they range."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from laneproof.cxx.harness.aliasing import AliasTarget
from laneproof.cxx.harness.layout import Span
from laneproof.execute.core.loops import LoopSummaries
from laneproof.execute.source.float_choices import FloatChoices
from laneproof.execute.source.sizes import Sizes
from laneproof.smt import terms as t
from laneproof.smt.terms import Model, Term
from laneproof.support.results import Narrowing, NarrowingKind
from laneproof.support.softfloat import BF16, F16, F32, F64
from laneproof.verify.inputs import OTHERS, TARGET, VALID, Leaf, Path, generic_text, nested, path_text, spelled_out
from laneproof.verify.problem import Obligation

FLOATS = {(format.bits, format.fraction_bits): format for format in (F16, BF16, F32, F64)}
"""By the two numbers with which `probe.h` names them."""
POSITION = "position()"
"""The step, in a table of inputs, that marks a sequence as one array."""
HAS_GETTERS = "getters()"
"""In a table of values: some belong to objects that cannot be built."""
Targets = dict[tuple[Path, str], list[AliasTarget]]
"""For one probe, by `Region.key`."""


class LazyField(NamedTuple):
    """A part of an object that cannot be built, which the code is seen to read."""

    owner: Path
    span: Span
    name: str
    bits: int
    """Fewer than the span has, for a bool or an enumeration."""
    is_signed: bool
    is_pointer: bool
    has_invariant: bool
    """It belongs to a value such as an `APInt`, so a failure that depends on it may be of no real object."""

    @property
    def path(self) -> Path:
        return (*self.owner, f"{self.name}@{self.span.offset}")

    @property
    def layout(self) -> tuple[Path, Span, int, bool]:
        return self.owner, self.span, self.bits, self.is_pointer


def disjoint(fields: Iterable[LazyField]) -> list[LazyField]:
    """Those that overlap, as a union's do, become one number. Not all its values are then valid for each of them."""
    found: list[LazyField] = []
    for each in sorted(fields, key=lambda each: (path_text(each.owner), each[1:])):
        if not (found and (last := found[-1]).owner == each.owner and last.span.overlaps(each.span)):
            found.append(each)
        elif last.layout != each.layout:
            size = max(last.span.size, each.span.offset + each.span.size - last.span.offset)
            has_invariant = any(f.has_invariant or f.is_pointer or f.bits < 8 * f.span.size for f in (last, each))
            span = Span(last.span.offset, size)
            found[-1] = LazyField(last.owner, span, last.name, 8 * size, False, False, has_invariant)
    return found


class GetterCall(NamedTuple):
    owner: Path
    name: str
    arguments: tuple[Term, ...]
    result: Leaf
    """Its guard says when the call is made."""
    is_unknown: bool = False

    @property
    def function(self) -> Hashable:
        return self.owner, self.name, tuple(each.sort for each in self.arguments), self.result.term.sort

    def path(self, model: Model) -> Path:
        return (*self.owner, f"{self.name}({', '.join(str(int(model[each])) for each in self.arguments)})")


@dataclass(frozen=True)
class Domain:
    """How to make the inputs. The sets grow with what runs show of the code."""

    sizes: Sizes = field(default_factory=Sizes)
    is_wide: bool = False
    """Inputs may overlap, globals and statics hold anything, and a view has any length."""
    touched: frozenset[Path] = frozenset()
    """The parts that are made only on demand, and that the code reads or writes."""
    nullable: frozenset[Path] = frozenset()
    """The pointers that the code tests."""
    varied: frozenset[Path] = frozenset()
    """The globals that some version writes, or that `--assume` speaks of."""
    short: frozenset[Path] = frozenset()
    """The sequences whose elements are more than numbers, and so are made one by one."""
    fields: frozenset[LazyField] = frozenset()
    getters: frozenset[str] = frozenset()
    """The symbols of those that read the fields."""
    targets: tuple[Targets, ...] = ()
    widened: Mapping[Path, Leaf] = field(default_factory=dict)
    """The inputs that range over a later version's wider type."""
    given: Mapping[str, int] | None = None
    """For a replay: each input's one value, as `Inputs.table` gives them."""
    summaries: LoopSummaries | None = None
    """Without them, loops are unrolled."""

    def gives(self, path: Path) -> bool:
        """Whether `given` has a value for this, or for a part of it."""
        name = path_text(path)
        return any(key == name or key.startswith((f"{name}.", f"{name}[")) for key in self.given or ())


@dataclass
class Inputs:
    """Two versions of a function that are given the same `Inputs` run on the same values."""

    domain: Domain
    leaves: dict[Path, Leaf] = field(default_factory=dict)
    pointers: set[Path] = field(default_factory=set)
    flags: dict[Path, int] = field(default_factory=dict)
    """The enumerations that have an `operator|`, each with all its enumerators' bits."""
    wider: dict[Path, Leaf] = field(default_factory=dict)
    """What each leaf would be in a later version's type, where that has more values."""
    unused: set[Path] = field(default_factory=set)
    """The leaves that the code has no use for, and that a reader would not miss."""
    unplain: set[Path] = field(default_factory=set)
    """The sequences that turn out to belong in `Domain.short`."""
    positions: dict[Path, Term] = field(default_factory=dict)
    """For each sequence of any length, among the inputs or the outputs: where it is sampled."""
    constants: dict[Path, int] = field(default_factory=dict)
    """What the user fixed, and a native run must be told."""
    usual: dict[Narrowing, Term] = field(default_factory=dict)
    calls: list[GetterCall] = field(default_factory=list)
    getter_symbols: dict[tuple[Path, str, int], str] = field(default_factory=dict)
    """Which function each unknown getter is, by its object, name and number of arguments."""
    behind_getters: set[Path] = field(default_factory=set)
    """The leaves that a reader knows by the calls that return them."""
    choices: FloatChoices = field(default_factory=FloatChoices)

    @property
    def shown(self) -> dict[Path, Leaf]:
        return {path: leaf for path, leaf in self.leaves.items() if path not in self.unused}

    def add_usual(self, narrowing: Narrowing, within: Term) -> None:
        self.usual[narrowing] = t.and_(self.usual.get(narrowing, t.TRUE), within)

    @property
    def narrowings(self) -> dict[Narrowing, Term]:
        """Each with what is true of the values within it."""
        found = dict(self.usual)
        for path, leaf in self.shown.items():
            if path in self.flags:
                text = "is a combination of its enumerators"
                within = t.eq(t.bvand(leaf.bits(64), t.const(~self.flags[path], 64)), t.const(0, 64))
            elif leaf.labels and path[-1] != TARGET:
                text = "is one of its enumerators"
                within = t.or_(*[t.eq(leaf.bits(), t.const(n, leaf.bits().sort)) for n in leaf.labels])
            else:
                continue
            narrowing = Narrowing(NarrowingKind.ENUMERATORS, f"`{generic_text(path)}` {text}")
            found[narrowing] = t.and_(found.get(narrowing, t.TRUE), within)
        return found

    def trusted(self, obligation: Obligation) -> Obligation:
        """It is inconclusive if it depends on a field whose invariant is not modelled."""
        filled = (f for f in disjoint(self.domain.fields) if f.path in self.leaves)
        fields = {self.leaves[f.path].term: f for f in filled if f.has_invariant}
        used = (fields[term] for term in t.walk([obligation.violated]) if term in fields and not term.is_const)
        if not (fields and obligation.conclusive and (doubtful := next(used, None))):
            return obligation
        text = f"`{path_text(doubtful.path)}` may not hold every value; write a check_ function ({obligation.message})"
        return replace(obligation, message=text, conclusive=False)

    def values(self, model: Model) -> dict[str, Any]:
        calls = [call for call in self.calls if model[call.result.guard]]
        owners = {call.owner for call in calls}
        hidden = {path for path in self.behind_getters if path[:-1] in owners or "(" in str(path[-1])}
        leaves = {path: leaf for path, leaf in self.shown.items() if path not in hidden}
        return nested(leaves, model) | {path_text(call.path(model)): call.result.value(model) for call in calls}

    def table(self, model: Model) -> dict[str, int]:
        """For a replay."""
        numbers = {(*path, VALID): 1 for path in sorted(self.pointers, key=str)} | self.constants
        numbers |= {(*path, POSITION): model[position] for path, position in self.positions.items()}
        leaves = spelled_out(self.leaves, model, with_samples=True).items()
        numbers |= {path: leaf.number(model) for path, leaf in leaves if path[-1] != OTHERS}
        numbers |= {call.path(model): call.result.number(model) for call in self.calls if call.is_unknown}
        if self.behind_getters:
            numbers[HAS_GETTERS,] = 1
        return {path_text(path): number for path, number in numbers.items()}
