"""From one item and what the compiler made of it, to its result."""

from dataclasses import dataclass, replace
from typing import Any

from laneproof.commands.audit import lit
from laneproof.commands.audit.compilers import CompilerOutput, Llc, Tool
from laneproof.execute.refine.against_ir import against_ir
from laneproof.execute.refine.comparison import Comparison, kind_of
from laneproof.execute.refine.explain import blamed_lines, explain
from laneproof.execute.refine.refinement import fails_for_every_choice, settle
from laneproof.ir import semantics
from laneproof.ir.excerpts import Excerpts, Item, item_named, tidy
from laneproof.ir.layout import DataLayout
from laneproof.ir.module import Function, Global
from laneproof.ir.types import FloatType, scalar_of
from laneproof.ir.values import Instruction
from laneproof.smt import terms as t
from laneproof.smt.solver import Solver
from laneproof.smt.terms import Model
from laneproof.support.errors import Unsupported
from laneproof.support.results import Counterexample, Narrowing, NarrowingKind, Result, Verdict
from laneproof.targets.backend import Assembly, InvalidAssembly
from laneproof.targets.initializers import ByteComparison, bytes_against_ir
from laneproof.targets.llc_flags import LlcFlags
from laneproof.targets.registry import target_of
from laneproof.verify.problem import Obligation, Problem
from laneproof.verify.replay import confirm
from laneproof.verify.verdict import Outcome, decide, narrowed

_LINES_SHOWN = 24
_IF_STOPPED = "run the compiler on it by hand; if it needs a newer target, give --mcpu or --llc-flag"
_IF_REFUSED = "move that into a function of its own, so that the rest is checked; --baseline accepts what is left"
_IF_LIMITED = "rule that case out with a constant, an attribute or llvm.assume; or read the output, and use --baseline"
_TARGET_SPECIFIC = frozenset({"atomicrmw", "cmpxchg", "fence", "invoke", "unreadable"})


@dataclass(frozen=True)
class AuditedItem:
    excerpts: Excerpts
    item: Item
    tool: Tool | None
    """None if the output was given as a file."""
    compiled: CompilerOutput

    @property
    def assembly(self) -> Assembly | None:
        """None if the output is IR."""
        return self.compiled.assembly if self.compiled.target else None

    def _layout(self, target: LlcFlags) -> DataLayout:
        """Releases differ in few types, so only for those is the compiler asked for its version."""
        backend = self.compiled.backend
        if isinstance(self.tool, Llc) and backend.layout_may_differ(self.compiled.source):
            return backend.layout(target, self.tool.version)
        return backend.layout(target)

    def counterpart(self) -> Any:
        after = item_named(self.compiled.module, self.item.name)
        if type(after) is not type(self.item) or (isinstance(after, Function) and not after.is_defined):
            raise Unsupported(f"the new IR does not define @{self.item.name}")
        return after

    def bytes(self) -> ByteComparison:
        assert isinstance(self.item, Global)
        if target := self.compiled.target:
            return self.compiled.assembly.compare_global(self.item, self._layout(target), target)
        return bytes_against_ir(self.item, self.counterpart())

    def comparison(self) -> Comparison:
        assert isinstance(self.item, Function)
        if target := self.compiled.target:
            return self.compiled.assembly.compare_function(self.item, self._layout(target), target)
        return against_ir(self.item, self.counterpart(), target_of(self.compiled.module.triple))


def judge(subject: AuditedItem, solver: Solver, *, brief: bool = False) -> Result:
    """With `brief`, a counterexample is neither minimised nor replayed: only the kind of failure matters."""
    if subject.compiled.status == "crash" and not _may_be_refused(subject):
        return _crash(subject, solver)
    if subject.compiled.status != "done":
        stops = f"{subject.tool} stops with " if subject.compiled.status == "crash" else ""
        reason = stops + subject.compiled.output
        return Result(
            subject.item.name,
            Verdict.UNKNOWN,
            reason=reason,
            kind=subject.compiled.status,
            notes=[f"next: {_IF_STOPPED}"],
        )
    try:
        return _global(subject, solver) if isinstance(subject.item, Global) else _function(subject, solver, brief)
    except InvalidAssembly as error:
        return _invalid(subject, solver, str(error))
    except Unsupported as refusal:
        reason = f"{refusal} at {refusal.location}" if refusal.location else str(refusal)
        return Result(
            subject.item.name, Verdict.UNKNOWN, reason=reason, notes=[f"next: {refusal.advice or _IF_REFUSED}"]
        )


def _may_be_refused(subject: AuditedItem) -> bool:
    """A fatal error is also how LLVM turns down what a target does not have, and that is no defect."""
    if not subject.compiled.is_fatal_error:
        return False
    if "did not reach a fixpoint" in subject.compiled.output:  # a check of instcombine's speed, not of its result
        return True
    try:
        if isinstance(subject.item, Global):
            return subject.compiled.target is not None and subject.compiled.backend.may_refuse(subject.item)
        return not all(map(_every_target_has, subject.item.instructions()))
    except Unsupported:
        return True


def _every_target_has(instruction: Instruction) -> bool:
    op, callee = instruction.op, instruction.callee_name or "llvm."
    if op == "call" and callee.startswith("llvm."):
        types = [instruction.type, *[operand.type for operand in instruction.operands]]
        if any(isinstance(scalar_of(type_), FloatType) for type_ in types):
            return False
        return bool(semantics.name_of(instruction)) or callee.startswith(("llvm.lifetime.", "llvm.mem"))
    is_floating = op.startswith("f") and op != "freeze"
    is_dynamic = op == "alloca" and bool(instruction.operands)
    return not (op in _TARGET_SPECIFIC or "atomic" in instruction.flags or is_floating or is_dynamic)


def _crash(subject: AuditedItem, solver: Solver) -> Result:
    message = f"{subject.tool} crashes with {subject.compiled.output}"
    outcome = decide(Problem([Obligation(t.TRUE, message)], t.TRUE), solver)
    item = subject.item
    example = Counterexample({}, message, item.location, shown=tidy(item.text).strip())
    tool = subject.tool
    assert tool is not None
    result = _refuted(subject, outcome, example, "crash", lit.for_crash(item.name))
    return confirm(result, lambda: tool.compile(subject.compiled.source).status == "crash")


def _invalid(subject: AuditedItem, solver: Solver, what: str) -> Result:
    message, assembly = f"the {subject.compiled.backend.language} {what}", subject.compiled.assembly
    outcome = decide(Problem([Obligation(t.TRUE, message)], t.TRUE), solver)
    example = Counterexample({}, message, subject.item.location, replayed=True, shown=tidy(subject.item.text).strip())
    lines = [assembly.line(number) for number in assembly.lines_of(subject.item.name)]
    return _refuted(subject, outcome, example, "syntax", lit.never_again(lines, assembly))


def _global(subject: AuditedItem, solver: Solver) -> Result:
    item, compared = subject.item, subject.bytes()
    assert isinstance(item, Global)
    outcome = decide(compared.problem(), solver)
    domain = f"the {len(compared.wanted.data)} bytes of {str(item.definition.type)[:200]}, but for padding and undef"
    if outcome.obligation is None:
        return _unrefuted(subject, outcome, domain, vacuous="the initializer specifies no bit")
    initializer = str(item.definition.initializer)
    example = Counterexample({item.name: initializer}, outcome.obligation.message, item.location, replayed=True)
    example.shown, example.diagrams = initializer[:400], compared.diagrams()
    if assembly := subject.assembly:
        line = assembly.line(assembly.lines_of(item.name)[0])
        example.notes = [f"the {subject.compiled.backend.language} has {line[:400]}"]
        if compared.faults or compared.wanted.pointers:
            checks = lit.never_again([line], assembly)
        else:
            checks = lit.for_global(assembly.corrected(item.name, compared.wanted))
    else:
        checks = lit.never_again(tidy(subject.counterpart().text).splitlines())
    return _refuted(subject, outcome, example, outcome.obligation.detail, checks, domain)


def _function(subject: AuditedItem, solver: Solver, brief: bool) -> Result:
    comparison = subject.comparison()
    outcome = settle(comparison, solver, shrink=not brief)
    domain = f"every input, {'as compiled by' if subject.assembly else 'after'} {subject.tool or subject.compiled.file}"
    if outcome.verdict is not Verdict.REFUTED:
        vacuous = "on every input, all that it produces is poison or undef, or its behaviour is undefined"
        result = _unrefuted(subject, outcome, domain, vacuous=vacuous)
        result.assumptions = comparison.assumptions
        if outcome.verdict.passed and outcome.model and not brief:
            result.notes = _always_poison(comparison, outcome.model, solver)
        elif outcome.verdict is Verdict.UNKNOWN and (outcome.model or not outcome.obligation):  # not for want of budget
            result.notes = [f"next: {_IF_LIMITED}"]
        return result
    assert outcome.obligation is not None and outcome.model is not None
    failed = outcome.obligation
    example = explain(comparison, failed, outcome.model)
    kind = kind_of(failed)
    if assembly := subject.assembly:
        if blamed := blamed_lines(failed, comparison.computed):
            example.notes.append(f"the {subject.compiled.backend.language} lines behind it:")
            example.notes += [f"  {number:>5}  {assembly.line(number)}" for number in blamed[-_LINES_SHOWN:]]
        numbers = blamed if kind != "value" and blamed else assembly.instruction_lines(subject.item.name)
        wrong = [assembly.line(number) for number in numbers]
    else:
        wrong = tidy(subject.counterpart().text).splitlines()
        example.notes += ["the new IR is:", *[f"  {line}" for line in wrong[:_LINES_SHOWN]]]
    result = _refuted(subject, outcome, example, kind, lit.never_again(wrong, assembly), domain)
    given = outcome.model.values.items()
    values = example.origin["values"] = {name: value for name, value in given if value and isinstance(name, str)}
    return result if brief else confirm(result, lambda: fails_for_every_choice(subject.comparison(), Model(values)))


def _unrefuted(subject: AuditedItem, outcome: Outcome, domain: str, *, vacuous: str) -> Result:
    if subject.assembly and (unread := subject.assembly.unread):
        language = subject.compiled.backend.language
        text = f"line {unread[0]} of the {language}, which cannot be read, is valid and changes nothing"
        outcome = narrowed(outcome, [Narrowing(NarrowingKind.EFFECT, text)])
    result = outcome.record(Result(subject.item.name, outcome.verdict, domain=domain))
    if outcome.verdict is Verdict.VACUOUS:
        result.reason = vacuous
    return result


def _always_poison(comparison: Comparison, model: Model, solver: Solver) -> list[str]:
    notes = []
    for output in comparison.outputs:
        defined = output.is_defined()
        if not model[defined] and solver.check([*comparison.env.assumptions, defined], effort=0.1).unsat:
            places = output.labels if output.is_memory else []
        elif not (
            places := [a for a, cell in zip(output.labels, output.wanted, strict=True) if _is_poison(cell.poison)]
        ):
            continue
        where = f" at {', '.join(places)}" if places else ""
        notes.append(f"always poison, so not checked: {output.name}{where}")
    return notes


def _is_poison(mask: t.Term) -> bool:
    return mask is t.const(-1, mask.sort)


def _refuted(
    subject: AuditedItem, outcome: Outcome, example: Counterexample, kind: str, checks: lit.Checks, domain: str = ""
) -> Result:
    name, compiled, tool = subject.item.name, subject.compiled, subject.tool
    source = tidy(compiled.source if kind == "crash" else subject.excerpts.text([name]))
    if kind == "crash":
        output = ""
    elif subject.assembly:
        output = compiled.assembly.excerpt(name)
    else:
        output = tidy(Excerpts(compiled.module).text([name]))
    example.minimal = outcome.minimal
    example.origin = {"front_end": "audit", "name": name, "kind": kind, "source": source, "output": output}
    if target := compiled.target:
        options, flags = replace(target, flags=()).arguments, list(target.flags)
        example.origin["llc"] = {"name": tool.name if tool else "", "options": options, "flags": flags}
    example.files = {".ll": lit.test(tool, example, checks, source)} if tool else {}
    return Result(name, outcome.verdict, domain=domain, counterexample=example)
