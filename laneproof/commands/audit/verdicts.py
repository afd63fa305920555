"""From one item and what the compiler made of it, to its result."""

import re
from dataclasses import dataclass, replace
from typing import Any

from laneproof.commands.audit import lit
from laneproof.commands.audit.compilers import CompilerOutput, Llc, Tool
from laneproof.commands.audit.data import Bytes, bytes_against_ir, bytes_against_ptx
from laneproof.execute.memory.shared import Fault
from laneproof.execute.refine.against_ir import against_ir
from laneproof.execute.refine.comparison import Comparison
from laneproof.execute.refine.explain import blamed_lines, explain
from laneproof.execute.refine.refinement import fails_for_every_choice, settle
from laneproof.ir import semantics
from laneproof.ir.excerpts import Excerpts, Item, item_named, tidy
from laneproof.ir.layout import DataLayout
from laneproof.ir.module import Function, Global
from laneproof.ir.values import Instruction
from laneproof.smt import terms as t
from laneproof.smt.solver import Solver
from laneproof.smt.terms import Model
from laneproof.support.errors import Unsupported
from laneproof.support.results import Counterexample, Narrowing, NarrowingKind, Result, Verdict
from laneproof.targets.nvptx.abi import AgainstPtx
from laneproof.targets.nvptx.llc_flags import LlcFlags
from laneproof.targets.nvptx.syntax import NotPtx
from laneproof.targets.registry import target_of
from laneproof.verify.problem import Obligation, Problem
from laneproof.verify.replay import confirm
from laneproof.verify.verdict import Outcome, decide, narrowed

_LINES_SHOWN = 24
_DIFFERS_BY_RELEASE = re.compile(r"\bi(?!128\b)\d{3}|addrspace\s*\(\s*[67]\s*\)")
_TARGET_SPECIFIC = frozenset({"atomicrmw", "cmpxchg", "fence", "invoke", "unreadable"})


@dataclass(frozen=True)
class AuditedItem:
    excerpts: Excerpts
    item: Item
    tool: Tool | None
    """None if the output was given as a file."""
    compiled: CompilerOutput

    @property
    def is_ptx(self) -> bool:
        return isinstance(self.tool, Llc) or self.compiled.target is not None

    @property
    def target(self) -> LlcFlags:
        target = self.tool.target if self.tool else self.compiled.target
        assert target is not None
        return target

    @property
    def ptx_name(self) -> str:
        return self.compiled.names.get(self.item.name, self.item.name)

    @property
    def ptx_layout(self) -> DataLayout:
        """Releases differ in few types, so only for those is the compiler asked for its version."""
        if isinstance(self.tool, Llc) and _DIFFERS_BY_RELEASE.search(self.compiled.source):
            return self.target.layout(self.tool.version)
        return self.target.layout()

    def counterpart(self) -> Any:
        after = item_named(self.compiled.module, self.item.name)
        if type(after) is not type(self.item) or (isinstance(after, Function) and not after.is_defined):
            raise Unsupported(f"the new IR does not define @{self.item.name}")
        return after

    def bytes(self) -> Bytes:
        assert isinstance(self.item, Global)
        if self.is_ptx:
            return bytes_against_ptx(
                self.item, self.compiled.assembly, self.compiled.names, self.ptx_layout, self.target
            )
        return bytes_against_ir(self.item, self.counterpart())

    def comparison(self) -> Comparison:
        assert isinstance(self.item, Function)
        if self.is_ptx:
            return AgainstPtx(
                self.item, self.compiled.assembly, self.compiled.names, self.ptx_layout, self.target
            ).comparison
        return against_ir(self.item, self.counterpart(), target_of(self.compiled.module.triple))


def judge(subject: AuditedItem, solver: Solver, *, brief: bool = False) -> Result:
    """With `brief`, a counterexample is neither minimised nor replayed: only the kind of failure matters."""
    if subject.compiled.status == "crash" and not _may_be_refused(subject):
        return _crash(subject, solver)
    if subject.compiled.status != "done":
        stops = f"{subject.tool} stops with " * (subject.compiled.status == "crash")
        reason = stops + subject.compiled.output
        return Result(subject.item.name, Verdict.UNKNOWN, reason=reason, kind=subject.compiled.status)
    try:
        return _global(subject, solver) if isinstance(subject.item, Global) else _function(subject, solver, brief)
    except NotPtx as error:
        return _not_ptx(subject, solver, str(error))


def _may_be_refused(subject: AuditedItem) -> bool:
    """A fatal error is also how LLVM turns down what a target does not have, and that is no defect."""
    if not subject.compiled.is_fatal_error:
        return False
    if "did not reach a fixpoint" in subject.compiled.output:  # a check of instcombine's speed, not of its result
        return True
    try:
        if isinstance(subject.item, Global):
            return subject.item.definition.address_space not in (0, 1, 4) or "@" in subject.item.text[1:]
        return not all(map(_every_target_has, subject.item.instructions()))
    except Unsupported:
        return True


def _every_target_has(instruction: Instruction) -> bool:
    op, callee = instruction.op, instruction.callee_name or "llvm."
    if op == "call" and callee.startswith("llvm."):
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


def _not_ptx(subject: AuditedItem, solver: Solver, what: str) -> Result:
    message, assembly = f"the PTX {what}", subject.compiled.assembly
    outcome = decide(Problem([Obligation(t.TRUE, message)], t.TRUE), solver)
    example = Counterexample({}, message, subject.item.location, replayed=True, shown=tidy(subject.item.text).strip())
    lines = [assembly.line(number) for number in assembly.spans.get(subject.ptx_name, ())]
    return _refuted(subject, outcome, example, "syntax", lit.never_again(lines))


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
    if subject.is_ptx:
        assembly = subject.compiled.assembly
        line = assembly.line(assembly.spans[subject.ptx_name][0])
        example.notes, checks = [f"the PTX has {line[:400]}"], lit.never_again([line])
        if not compared.faults and not compared.wanted.pointers:
            checks = lit.for_global(subject.ptx_name, compared.wanted, assembly.variable(subject.ptx_name))
    else:
        checks = lit.never_again(tidy(subject.counterpart().text).splitlines())
    return _refuted(subject, outcome, example, outcome.obligation.detail, checks, domain)


def _function(subject: AuditedItem, solver: Solver, brief: bool) -> Result:
    comparison = subject.comparison()
    outcome = settle(comparison, solver, shrink=not brief)
    domain = f"every input, {'as compiled by' if subject.is_ptx else 'after'} {subject.tool or subject.compiled.file}"
    if outcome.verdict is not Verdict.REFUTED:
        vacuous = "on every input, all that it produces is poison or undef, or its behaviour is undefined"
        result = _unrefuted(subject, outcome, domain, vacuous=vacuous)
        result.assumptions = comparison.assumptions
        if outcome.verdict.passed and outcome.model and not brief:
            result.notes = _always_poison(comparison, outcome.model, solver)
        return result
    assert outcome.obligation is not None and outcome.model is not None
    failed = outcome.obligation
    example = explain(comparison, failed, outcome.model)
    kind = failed.detail.kind if isinstance(failed.detail, Fault) else "value"
    if subject.is_ptx:
        assembly, blamed = subject.compiled.assembly, blamed_lines(failed, comparison.computed)
        listing = [f"  {number:>5}  {assembly.line(number)}" for number in blamed[-_LINES_SHOWN:]]
        example.notes += ["the PTX lines behind it:", *listing] if listing else []
        instructions = assembly.function(subject.ptx_name).body.instructions
        wrong = [assembly.line(n) for n in (blamed if kind != "value" and blamed else [i.line for i in instructions])]
    else:
        wrong = tidy(subject.counterpart().text).splitlines()
        example.notes += ["the new IR is:", *[f"  {line}" for line in wrong[:_LINES_SHOWN]]]
    result = _refuted(subject, outcome, example, kind, lit.never_again(wrong), domain)
    values = example.origin["values"] = {name: value for name, value in outcome.model.values.items() if value}
    return result if brief else confirm(result, lambda: fails_for_every_choice(subject.comparison(), Model(values)))


def _unrefuted(subject: AuditedItem, outcome: Outcome, domain: str, *, vacuous: str) -> Result:
    if subject.is_ptx and (unread := subject.compiled.assembly.unread):
        text = f"line {unread[0]} of the PTX, which cannot be read, is valid and changes nothing"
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
        notes.append(f"always poison, so not checked: {output.name}{' at ' * bool(places)}{', '.join(places)}")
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
    elif subject.is_ptx:
        output = compiled.assembly.excerpt(subject.ptx_name)
    else:
        output = tidy(Excerpts(compiled.module).text([name]))
    example.minimal = outcome.minimal
    example.origin = {"front_end": "audit", "name": name, "kind": kind, "source": source, "output": output}
    if subject.is_ptx:
        example.origin["llc"] = _saved_target(subject.target) | {"name": tool.name if tool else ""}
    example.files = {".ll": lit.test(tool, example, checks, source)} if tool else {}
    return Result(name, outcome.verdict, domain=domain, counterexample=example)


def _saved_target(target: LlcFlags) -> dict[str, Any]:
    options = replace(target, flags=()).arguments
    return {"cpu": target.cpu, "ptx": 0, "options": options, "flags": list(target.flags)}
