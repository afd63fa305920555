"""What flags and modes let a float instruction give besides its IEEE result.

Each form that compilers use (a fused product, a reciprocal, a flushed subnormal) is a choice, so that a match with any
of them is a proof. A rewriting flag allows more forms than those. It therefore also excuses any difference on inputs
where the instruction rounds, and a failure counts only where no form could have given another result.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from functools import partial
from typing import NamedTuple

from laneproof.execute.memory import narrowings
from laneproof.execute.memory.environment import Environment
from laneproof.execute.refine.choices import Choices
from laneproof.ir import float_modes, semantics
from laneproof.ir import lanes as ops
from laneproof.ir.float_modes import REWRITING_FLAGS, VALUE_FLAGS
from laneproof.ir.floats import format_of
from laneproof.ir.lanes import Lane
from laneproof.ir.semantics import Effect, Variant, truth
from laneproof.ir.types import FloatType, Type, scalar_of
from laneproof.ir.values import Attributes, Instruction
from laneproof.smt import terms as t
from laneproof.smt.terms import Term, floats
from laneproof.support.errors import Unsupported
from laneproof.support.softfloat import Format, Rounding

_ROUNDED: dict[str, Callable[..., Term]] = {
    "fadd": floats.add,
    "fsub": floats.sub,
    "fmul": floats.mul,
    "fdiv": floats.div,
    "llvm.fma": floats.fma,
    "llvm.fmuladd": floats.fma,
    "llvm.sqrt": floats.sqrt,
}
_ON_SIGN = ("fneg", "llvm.fabs", "llvm.copysign")
_MAX_WHOLE_BITS = 8


class FloatStep(NamedTuple):
    """One lane of one instruction."""

    result: Term
    choices: list[tuple[str, Term]]
    """Those that it made, each after what it stands for."""
    rewriting: frozenset[str] = frozenset()
    """Its rewriting flags, if it is arithmetic or changes the format."""
    is_arithmetic: bool = False


def has_floats(instruction: Instruction) -> bool:
    types = [instruction.type, *[operand.type for operand in instruction.operands]]
    return any(isinstance(scalar_of(type_), FloatType) for type_ in types)


class FloatEvaluator:
    """`guard` gives the condition under which the present instruction is reached."""

    def __init__(
        self, attributes: Attributes, env: Environment, choices: Choices, guard: Callable[[], Term], *, is_source: bool
    ) -> None:
        self.steps: list[FloatStep] = []
        self._inexact: list[Term] = []
        self._flagged: list[str] = []
        """The instructions run so far that have a rewriting flag."""
        self._attributes, self._env, self.choices = {**env.default_attributes, **attributes}, env, choices
        self._guard, self._is_source = guard, is_source
        self._made: list[tuple[str, Term]] = []
        self._products: dict[Term, tuple[Term, Term]] = {}
        """The factors of each product that may be contracted."""

    @property
    def inexact(self) -> list[Term]:
        """The inputs on which a flag may excuse another result. It takes two sums or products to rewrite one."""
        return [] if self._flagged in (["fadd"], ["fsub"], ["fmul"]) else self._inexact

    def prepared(self, instruction: Instruction) -> tuple[Instruction, Callable[[str], semantics.Row]]:
        """The instruction with the flags that the table knows, and rows that add the rest."""
        if "strictfp" in self._attributes or "strictfp" in instruction.attributes:
            raise Unsupported("floating point under strictfp is not modelled")
        flags, plain = self._flags(instruction), copy(instruction)
        plain.flags = flags - REWRITING_FLAGS
        rewriting = flags & REWRITING_FLAGS | {"!fpmath" for kind in instruction.metadata if kind == "fpmath"}
        if rewriting:
            self._flagged.append(instruction.op)
        return plain, lambda name: partial(self._row, name, rewriting)

    def passed_on(self, instruction: Instruction, lanes: Sequence[Lane], type_: Type) -> Sequence[Lane]:
        """What the flags of a select, a phi or a call make of a value."""
        type_ = scalar_of(type_)
        if not isinstance(type_, FloatType):
            if type_ is scalar_of(instruction.type) and _expanded(instruction) & VALUE_FLAGS:
                raise Unsupported(f"fast-math flags on {type_} are not modelled")
            return lanes
        if not (flags := self._flags(instruction) & VALUE_FLAGS):
            return lanes
        variant, results = Variant(format_of(type_).bits, flags, "", type_, type_, self._choose), []
        for lane in lanes:
            effect = self._recorded(semantics.passed_on(variant, lane.value))
            results.append(ops.poisoned(lane._replace(value=effect.value), effect.poison))
        return results

    def returned(self, call: Instruction, operands: Sequence[Sequence[Lane]], lanes: Sequence[Lane]) -> Sequence[Lane]:
        """The result of a call that has no row, given the call's own flags."""
        if not _expanded(call) & VALUE_FLAGS:
            return lanes
        if not isinstance(call.type, FloatType) or any(len(operand) > 1 for operand in operands):
            raise Unsupported(f"{call.callee_name} with fast-math flags is modelled only on scalars")
        pairs = zip(operands, call.operands, strict=True)
        seen = [lane for own, value in pairs for lane in self.passed_on(call, [Lane(own[0].value)], value.type)]
        return [ops.poisoned(self.passed_on(call, lanes, call.type)[0], *[lane.poison for lane in seen])]

    def _flags(self, instruction: Instruction) -> frozenset[str]:
        return _expanded(instruction) | float_modes.implied_flags(self._attributes)

    def with_any_nan(self, format: Format, x: Term) -> Term:
        """A lane of the result of a target's intrinsic."""
        nan = floats.as_nan(format, self._choose(semantics.NAN_BITS, t.const(format.nan, format.bits)))
        return self._recorded(Effect(floats.with_nan(format, x, nan))).value

    def _choose(self, what: str, likely: Term) -> Term:
        self._made.append((what, choice := self.choices.free(what, likely)))
        self.choices.of_floats.add(choice)
        return choice

    def _recorded(self, effect: Effect, rewriting: frozenset[str] = frozenset(), is_arithmetic: bool = False) -> Effect:
        self.steps.append(FloatStep(effect.value, self._made, rewriting, is_arithmetic))
        self._made = []
        return effect

    def _row(self, name: str, rewriting: frozenset[str], variant: Variant, *given: Term) -> Effect:
        variant, row = variant._replace(choose=self._choose), semantics.ROWS.get(name) or semantics.INEXACT[name]
        if not isinstance(variant.operand, FloatType) or name == "llvm.is.fpclass":
            return self._recorded(row(variant, *given))
        format, is_arithmetic = format_of(variant.operand), name in (*_ROUNDED, "frem", *semantics.INEXACT)
        flush = self._flush(name, format, is_input=True)
        operands = [flush(x) if x.sort == format.bits else x for x in given]
        effect = row(variant, *operands)
        if isinstance(variant.result, FloatType) and name not in _ON_SIGN:
            result = format_of(variant.result)
            value = written = floats.without_zero_sign(result, floats.without_payload(result, effect.value))
            if rewriting and (is_arithmetic or name == "fptrunc"):
                is_exact = _is_exact(name, rewriting, format, result, given, written)
                self._inexact.append(t.and_(self._guard(), t.not_(is_exact)))
            if self._is_source:  # the target's flags need no forms, since `unmatched_flags` holds them to the source's
                value = self._any_of(self._forms(name, rewriting, format, given, flush), value)
            value = self._flush(name, result, is_input=False)(value)
            if value is not written:
                effect = effect._replace(value=semantics.left_open(variant, value))
        elif name in _ON_SIGN and self._may_be_widened(format) and self._env.assumes(narrowings.SIGNS_CHANGE_NAN):
            effect = effect._replace(value=semantics.left_open(variant._replace(flags=frozenset()), effect.value))
        self._note_product(name, rewriting, variant, given, effect.value)
        may_round = is_arithmetic or name in ("fptrunc", "fpext")
        return self._recorded(effect, rewriting if may_round else frozenset(), is_arithmetic)

    def _may_be_widened(self, format: Format) -> bool:
        """Back ends compute with 16-bit floats in f32, and the conversions need not keep a NaN's bits."""
        return self._is_source and not self._env.both_ir and format.bits == 16

    def _flush(self, name: str, format: Format, *, is_input: bool) -> Callable[[Term], Term]:
        """A result need not be flushed. An operand must be, though compilers often leave that out."""
        mode = float_modes.denormal_mode(self._attributes, format)
        kinds = mode.inputs if is_input else mode.outputs
        if kinds and name in _ON_SIGN and (self._env.both_ir or not self._env.assumes(narrowings.SIGNS_FLUSH)):
            kinds = ()
        if not kinds:
            return lambda x: x
        is_dynamic, side = len(kinds) > 1, "operands" if is_input else "a result"
        is_bound = is_input and name not in _ON_SIGN and (self._env.both_ir or not is_dynamic)
        if is_bound and (self._is_source or is_dynamic) and self._env.assumes(narrowings.MAY_KEEP_DENORMALS):
            is_bound = False
        if not is_bound:
            taken = [truth(self._choose(f"{kind} for {side}", t.const(1, 1))) for kind in kinds]
        elif is_dynamic:  # both sides run in one mode
            taken = [truth(t.var(f"whether the mode of {format} is {kind}", 1)) for kind in kinds]
        else:
            taken = [t.TRUE]

        def flush(x: Term) -> Term:
            value, positive = x, t.ite(floats.is_subnormal(format, x), t.const(0, format.bits), x)
            for kind, is_taken in zip(kinds, taken, strict=True):
                value = t.ite(is_taken, floats.flushed(format, x) if kind == "preserve-sign" else positive, value)
            return value

        return lambda x: floats.on_value(format, x, flush)

    def _any_of(self, forms: Iterable[Term], value: Term) -> Term:
        for form in forms:
            value = t.ite(truth(self._choose("a form that a flag allows", t.const(0, 1))), form, value)
        return value

    def _forms(
        self, name: str, rewriting: frozenset[str], format: Format, given: Sequence[Term], flush: Callable[[Term], Term]
    ) -> Iterator[Term]:
        if name in ("fadd", "fsub") and "contract" in rewriting:
            a, b = given
            if factors := self._products.get(a):
                addend = floats.neg(format, b) if name == "fsub" else b
                yield floats.fma(format, flush(factors[0]), flush(factors[1]), flush(addend))
            if factors := self._products.get(b):
                first = floats.neg(format, factors[0]) if name == "fsub" else factors[0]
                yield floats.fma(format, flush(first), flush(factors[1]), flush(a))
        if "afn" in rewriting and not self._env.both_ir:
            may_flush = all(float_modes.denormal_mode(self._attributes, format))
            yield from self._env.target.approximations(name, format, *given, may_flush=may_flush)
        if name == "fdiv" and "arcp" in rewriting:
            dividend, divisor = map(flush, given)
            yield floats.mul(format, dividend, floats.div(format, floats.number(format, 1), divisor))

    def _note_product(
        self, name: str, rewriting: frozenset[str], variant: Variant, operands: Sequence[Term], result: Term
    ) -> None:
        format, factors = format_of(variant.operand), self._products.get(operands[0])
        if name == "fmul" and "contract" in rewriting:
            self._products[result] = operands[0], operands[1]
        elif factors and name == "fneg":
            self._products[result] = floats.neg(format, factors[0]), factors[1]
        elif factors and name == "fpext":
            widen = partial(floats.convert, format, format_of(variant.result))
            self._products[result] = widen(factors[0]), widen(factors[1])


def _expanded(instruction: Instruction) -> frozenset[str]:
    flags = instruction.flags
    return flags - {"fast"} | REWRITING_FLAGS | VALUE_FLAGS if "fast" in flags else flags


def _is_exact(
    name: str, rewriting: frozenset[str], format: Format, result: Format, operands: Sequence[Term], value: Term
) -> Term:
    """Whether every form that the flags allow gives this value."""

    def is_unrounded(operator: Callable[..., Term], *arguments: Term) -> Term:
        up, down = (operator(format, *arguments, rounding) for rounding in (Rounding.UP, Rounding.DOWN))
        return floats.equal(result, up, down)

    if name in semantics.INEXACT:
        return t.FALSE
    facts = [is_unrounded(_ROUNDED[name], *operands)] if name in _ROUNDED else []
    if name == "fptrunc":
        facts.append(is_unrounded(lambda source, *rest: floats.convert(source, result, *rest), *operands))
    if name == "fdiv" and rewriting != {"contract"}:
        facts.append(is_unrounded(floats.div, floats.number(format, 1), operands[1]))
    if "reassoc" in rewriting or name == "frem":  # in another order, large values could round and zeros change sign
        facts += [_is_small_and_whole(format, x, format.precision // 3) for x in operands if not x.is_const]
        facts += [_is_small_and_whole(result, value, result.precision // 2), t.not_(floats.is_zero(result, value))]
    return t.and_(*facts)


def _is_small_and_whole(format: Format, x: Term, bits: int) -> Term:
    limit = floats.number(format, 1 << min(bits, _MAX_WHOLE_BITS))
    is_small = floats.less_or_equal(format, floats.absolute(format, x), limit)
    return t.and_(is_small, floats.equal(format, x, floats.integral(format, x, Rounding.TOWARD_ZERO)))


def unmatched_flags(source: FloatEvaluator, target: FloatEvaluator) -> set[str]:
    """The target's rewriting flags that the source has neither throughout nor on every step with the same result."""
    arithmetic = [step.rewriting for step in source.steps if step.is_arithmetic]
    throughout = frozenset.intersection(*arithmetic) if arithmetic else frozenset()
    theirs = [step for step in target.steps if step.rewriting - throughout]
    if not theirs:
        return set()
    results = [step.result for step in [*source.steps, *theirs]]
    plain = dict(zip(results, t.substitute(results, source.choices.likely() | target.choices.likely()), strict=True))
    allowed: dict[Term, frozenset[str]] = {}
    for step in source.steps:
        allowed[plain[step.result]] = step.rewriting & allowed.get(plain[step.result], step.rewriting)
    return {flag for step in theirs for flag in step.rewriting - throughout - allowed.get(plain[step.result], set())}
