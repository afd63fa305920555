"""Runs a generated harness symbolically."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from laneproof.cxx.clang.driver import is_library
from laneproof.cxx.clang.program import Program
from laneproof.cxx.extract.globals import Globals
from laneproof.cxx.extract.standins import PLACE
from laneproof.cxx.harness.footprint import InputFootprint
from laneproof.cxx.harness.hooks import Watcher
from laneproof.cxx.harness.inputs import Inputs, Targets
from laneproof.cxx.harness.layout import Region
from laneproof.cxx.harness.llvm_hooks import LlvmHooks
from laneproof.cxx.harness.sequence_hooks import SequenceHooks
from laneproof.cxx.harness.subject import ASSUME, ENSURE, SIZE
from laneproof.cxx.harness.transcript import Transcript
from laneproof.cxx.harness.unbuilt import Unbuilt
from laneproof.cxx.syntax.headers import is_llvm_file
from laneproof.cxx.syntax.source import SourceFile
from laneproof.execute.memory.values import Object
from laneproof.execute.source.executor import execute
from laneproof.execute.source.library import COMPARE_MORE, Hook
from laneproof.smt import terms as t
from laneproof.smt.solver import Solver
from laneproof.smt.terms import Term
from laneproof.support.results import Location, Narrowing
from laneproof.verify.inputs import Leaf, Path
from laneproof.verify.problem import FailureKind, Obligation

STOPS = (FailureKind.STOP, FailureKind.TRAP, FailureKind.BREAKPOINT)


def users_frames(frames: Iterable[Location]) -> list[Location]:
    return [frame for frame in frames if not frame.file.startswith((PLACE, "--")) and not is_library(frame.file)]


def _frames(obligation: Obligation) -> list[Location]:
    return [*filter(None, [obligation.location]), *obligation.stack]


def at_users_line(obligation: Obligation, fallback: Location) -> Obligation:
    """A failure inside a stand-in or a library belongs to the line that called it."""
    frames, message = users_frames(_frames(obligation)), obligation.message
    frames = [frame for frame in frames if frame.file == fallback.file or not is_llvm_file(frame.file)] or [fallback]
    frames = [replace(f, function=fallback.function) if f.function == "laneproof_run" else f for f in frames]
    kind = obligation.kind
    if any(frame.file == ENSURE for frame in _frames(obligation)) and kind is not FailureKind.POSTCONDITION:
        message, kind = f"{ENSURE} cannot be evaluated: {message}", FailureKind.POSTCONDITION
    return replace(obligation, message=message, kind=kind, location=frames[0], stack=tuple(frames[1:]))


@dataclass(frozen=True)
class Probe:
    """A compiled harness."""

    program: Program
    entry: str
    location: Location
    assumptions: tuple[str, ...] = ()
    narrowings: tuple[Narrowing, ...] = ()
    """Those of the cut and the subject, which no input can try away."""
    source: SourceFile | None = None
    """The file that it was cut from."""
    buffers: frozenset[str] = frozenset()
    """The arrays that `--var` gives, which are distinct."""
    sized: frozenset[str] = frozenset()
    """The pointers that it gives a size that is an expression."""
    endless: frozenset[str] = frozenset()
    """Those among them that have no size, and are taken to be as long as the code needs."""
    released: frozenset[str] = frozenset()
    """The pointers and references whose objects earlier lines may have freed."""
    widths: Mapping[str, int] = field(default_factory=dict)
    """Those that `--var` gives to an `APInt` or `KnownBits`."""
    parameters: frozenset[str] = frozenset()
    exposed: frozenset[str] = frozenset()
    """The local variables that a pointer among the inputs may lead to."""
    restricted: frozenset[str] = frozenset()
    """The parameters that are `__restrict`."""
    partial_classes: tuple[str, ...] = ()
    """Those that the cut gave only the fields that the code names."""
    with_whole_classes: Callable[[], "Probe"] | None = None
    unused_variables: frozenset[str] = frozenset()
    """Those that `--var` gives and nothing names."""
    has_real_llvm: bool = False
    type_tests: tuple[str, ...] = ()
    """The names by which the code asks for kinds of `Type` that no input is."""
    records_output: bool = False
    """Whether what it prints is compared."""
    for_nvcc: Callable[[Mapping[str, int]], str] | None = None
    """For CUDA: a program that runs the code on these inputs."""
    text_alone: Callable[[], str] | None = None
    """If it shares its program: its text without the other entry points."""

    @property
    def text(self) -> str:
        return self.text_alone() if self.text_alone else self.program.text

    @cached_property
    def globals(self) -> Globals:
        return Globals(self.program, self.source)


@dataclass(frozen=True)
class ProbeRun:
    domain: Term
    """True on the inputs that meet the assumptions."""
    obligations: list[Obligation]
    ended: Term
    outputs: dict[Path, Leaf]
    assumptions: list[Term]
    """What the executor knows of addresses."""
    hidden: dict[str, Term]
    """Unknowns that are not inputs, such as volatile reads."""
    footprint: InputFootprint
    regions: list[Region]
    symbols: dict[Object, str]
    """The user's globals."""
    varied: set[Object]
    """The globals that are inputs."""
    transcript: Transcript
    narrowings: list[Narrowing]
    """The executor's own."""
    last_passes: Term
    """Where this is false, a summarised loop is stopped early: the run neither fails nor ends."""
    unbuilt: Unbuilt

    @cached_property
    def stops(self) -> Term:
        """It ends the program on purpose, which is behaviour like any other."""
        return t.or_(*map(self.ends_with, STOPS))

    def ends_with(self, kind: FailureKind) -> Term:
        """The first failure is of this kind. An input runs on after it, and may meet others."""
        ends = t.FALSE
        for failure in reversed([o for o in self.obligations if o.conclusive]):
            ends = t.ite(failure.violated, t.boolean(failure.kind is kind), ends)
        return ends

    @cached_property
    def fails(self) -> Term:
        return t.or_(*[obligation.violated for obligation in self.obligations if obligation.conclusive])


def trace(probe: Probe, inputs: Inputs, solver: Solver, targets: Targets) -> ProbeRun:
    program = probe.program
    watcher = Watcher(program, probe.entry, probe.globals, inputs, targets, probe.sized)
    unbuilt = Unbuilt(program, watcher)
    llvm = LlvmHooks(watcher, probe.widths, probe.parameters, probe.type_tests)
    hooks = unbuilt.hooks | _hooks_of(watcher) | _hooks_of(llvm)
    hooks |= _hooks_of(SequenceHooks(watcher, program, probe.endless))
    transcript = Transcript()
    if probe.records_output:
        hooks |= transcript.hooks(program)
    entry, hooks = program.function(probe.entry), {**hooks, **COMPARE_MORE}
    run = execute(
        program,
        entry,
        [],
        solver,
        hooks=hooks,
        observer=watcher.footprint,
        on_return=dict.fromkeys(inputs.domain.getters, unbuilt.returned),
        choices=inputs.choices,
        summaries=inputs.domain.summaries,
        sizes=inputs.domain.sizes,
    )
    # An assumption that is undefined on some input only puts that input outside the domain.
    outside = [o for o in run.obligations if o.conclusive and any(f.file in (ASSUME, SIZE) for f in _frames(o))]
    domain = t.and_(t.or_(*watcher.begun), *[t.not_(o.violated) for o in outside])
    obligations = [replace(o, violated=t.and_(domain, o.violated)) if o.conclusive else o for o in run.obligations]
    unmade = [o for o in run.obligations[: watcher.early] if o.conclusive and o not in outside]
    obligations += [_while_making_inputs(o, t.or_(*watcher.begun)) for o in unmade]
    obligations = [at_users_line(o, probe.location) for o in obligations if o.violated is not t.FALSE]
    return ProbeRun(
        domain,
        obligations,
        t.and_(domain, t.or_(*watcher.ended)),
        watcher.outputs,
        run.assumptions,
        run.hidden,
        watcher.footprint,
        list(watcher.regions.values()),
        watcher.symbols,
        watcher.varied,
        transcript,
        run.narrowings(domain),
        t.and_(*run.last_passes),
        unbuilt,
    )


def _hooks_of(host: object) -> dict[str, Hook]:
    return {f"laneproof_{name}": getattr(host, name) for name in vars(type(host)) if name[0] != "_"}


def _while_making_inputs(failure: Obligation, begun: Term) -> Obligation:
    """Such a failure is not the code's, but it must not shrink the domain unseen."""
    message = f"the inputs cannot be made ({failure.message}); write a check_ function"
    return replace(failure, violated=t.and_(failure.violated, t.not_(begun)), message=message, conclusive=False)
