"""Steps that compute with floats, as the build does: its contraction, its machine's NaNs, and its C library."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

from laneproof.execute.memory.declared import UNTYPED
from laneproof.execute.memory.values import Value
from laneproof.execute.source import access, aliasing, arithmetic, libm, vectors
from laneproof.execute.source.decoder import Decoder, Step
from laneproof.execute.source.float_choices import factors_of
from laneproof.execute.source.state import SourceRun, SourceState
from laneproof.ir import lanes, semantics
from laneproof.ir.floats import format_of
from laneproof.ir.lanes import Lane
from laneproof.ir.semantics import ROWS, Effect, Row, Variant
from laneproof.ir.types import FloatType, IntType, PointerType, StructType, Type, VectorType, scalar_of
from laneproof.ir.values import Instruction, Local
from laneproof.smt import terms as t
from laneproof.smt.terms import Term, floats
from laneproof.support.errors import Unsupported
from laneproof.support.softfloat import Format

CAST_OVERFLOW = "float-cast-overflow"
"""The sanitizer that shows a conversion out of range."""
WIDE_FLOATS = "arithmetic on long double or __float128"
_COST = 24  # in concrete steps
_FAST_MATH = frozenset({"fast", "reassoc", "arcp", "afn", "nnan", "ninf"})
_LETTERS: dict[type, str] = {FloatType: "f", IntType: "i", PointerType: "p"}
_FUSING = "whether a product and a sum are fused"


def build(decoder: Decoder, instruction: Instruction) -> Step | None:
    """None unless the instruction computes with floats."""
    types = [_lane_type(value.type) for value in (instruction, *instruction.operands)]  # type: ignore[attr-defined]
    if not any(isinstance(type_, FloatType) for type_ in types):
        return None
    name = semantics.name_of(instruction) or _library_function(decoder, instruction, types)
    if name is None:
        if instruction.op != "call" and instruction.flags & _FAST_MATH:
            return _loose_phi(decoder, instruction)
        return None
    if any(isinstance(type_, FloatType) and type_.bits > 64 for type_ in types):
        raise Unsupported(f"{WIDE_FLOATS} is not modelled")
    return _FloatStep(decoder, instruction, name, types)


def _why_inexact(decoder: Decoder, instruction: Instruction) -> str:
    """Empty if the instruction gives IEEE's result."""
    if refusal := decoder.program.source.float_rules.refusal:
        return refusal
    loose = sorted(instruction.flags & _FAST_MATH)
    return f"floating point with the fast-math flag {loose[0]} is not modelled" if loose else ""


def _loose_phi(decoder: Decoder, phi: Instruction) -> Step:
    """The jump that leads here has set it, and its flags let it be another value."""
    reason = _why_inexact(decoder, phi)
    if phi.op != "phi" or not phi.name or not isinstance(phi.type, FloatType):
        raise Unsupported(reason)
    register, width = decoder.read(Local(phi.type, phi.name)), phi.type.bits

    def step(state: SourceState, registers: list[Value]) -> None:
        if isinstance(registers[register], int | Term):
            registers[register] = state.run.choices.inexact(width, reason)

    return step


def _lane_type(type_: Type) -> Type:
    return scalar_of(type_.fields[0] if isinstance(type_, StructType) and type_.fields else type_)


def _library_function(decoder: Decoder, call: Instruction, types: Sequence[Type]) -> str | None:
    symbol = call.callee_name if call.op == "call" else None
    name = symbol and libm.function_of(symbol)
    if not (symbol and name) or decoder.program.module.functions[symbol].is_defined:
        return None
    letters = "".join(_LETTERS.get(type(type_), "?") for type_ in types)
    if isinstance(call.type, StructType):  # an intrinsic returns its second result
        letters += "p"
    has_one_format = len({type_ for type_ in types if isinstance(type_, FloatType)}) == 1
    return name if letters == libm.SIGNATURES[name] and has_one_format else None


class _FloatStep:
    """One for scalars and vectors alike. `name` is that of a row, a reduction or a function of `libm`."""

    def __init__(self, decoder: Decoder, instruction: Instruction, name: str, types: Sequence[Type]) -> None:
        self._instruction, self._layout, self._rules = instruction, decoder.layout, decoder.program.source.float_rules
        self._name, self._is_reduction = semantics.REDUCTIONS.get(name, name), name in semantics.REDUCTIONS
        self._variant = Variant(
            decoder.layout.bits(types[0]),
            instruction.flags & {"nsz", "nneg"},
            instruction.predicate,
            types[1],
            types[0],
        )
        self._is_device = decoder.program.is_device
        self._operands = [(decoder.read(operand), operand.type) for operand in instruction.operands]
        self._destination = self._operands.pop()[0] if isinstance(types[-1], PointerType) else None
        self._target, self._types = decoder.result(instruction), types[1:]
        self._why_inexact = "" if name in ("fptosi", "fptoui") else _why_inexact(decoder, instruction)
        self._has_vectors = any(isinstance(type_, VectorType) for _, type_ in self._operands)
        self._contracts = self._rules.has_fma and (self._rules.contracts_freely or "contract" in instruction.flags)
        if self._contracts and (instruction.name or "").startswith("unpromotion"):
            raise Unsupported("arithmetic on 16-bit floats is not modelled in a build that fuses products freely")

    def __call__(self, state: SourceState, registers: list[Value]) -> None:
        operands = [self._lanes(state, registers[source], type_) for source, type_ in self._operands]
        if self._is_reduction:
            total, *rest = (lane for operand in operands for lane in operand)
            for lane in rest:
                [total] = self._apply(state, [total, lane])
            results = [[total]]
        else:
            columns = zip(*[lanes.spread(operand, len(operands[0])) for operand in operands], strict=True)
            results = [self._apply(state, column) for column in columns]
        first, *second = map(vectors.pack, zip(*results, strict=True))
        if self._destination is not None:
            size = results[0][1].value.sort // 8
            access.store(state, registers[self._destination], size, second.pop())
            aliasing.check(state, registers[self._destination], size, UNTYPED, write=True)
        registers[self._target] = (first, *second) if second else first

    def _lanes(self, state: SourceState, value: Value, type_: Type) -> list[Lane]:
        if self._has_vectors:
            return vectors.unpack(state, value, type_, self._layout)
        width = self._layout.bits(type_)
        return [Lane(arithmetic.vector(state.number(value, width), width))]

    def _apply(self, state: SourceState, column: Sequence[Lane]) -> list[Lane]:
        state.run.work += _COST
        effect = self._compute(state.run, self._name, [lane.value for lane in column])
        if self._why_inexact:
            inexact = partial(state.run.choices.inexact, reason=self._why_inexact)
            second = None if effect.second is None else inexact(effect.second.sort)
            effect = effect._replace(value=inexact(effect.value.sort), second=second)
        unset = t.or_(*[lane.poison for lane in column])
        if self._is_device and effect.hazards:
            effect = self._clamped(state.run, effect)
        for hazard in effect.hazards:
            state.fail(t.and_(hazard.condition, t.not_(unset)), hazard.message, detail=CAST_OVERFLOW)
        return [Lane(value, unset) for value in (effect.value, effect.second) if value is not None]

    def _clamped(self, run: SourceRun, conversion: Effect) -> Effect:
        """A device clamps a float that is out of the range of 32 bits. For other types the result is left open."""
        value, unfit = conversion.value, t.or_(*[hazard.condition for hazard in conversion.hazards])
        if unfit is t.FALSE or (value.sort == 32 and self._types[0] == FloatType("float")):
            return Effect(value)
        return Effect(t.ite(unfit, run.choice(value, "a conversion out of range", value, is_predictable=False), value))

    def _compute(self, run: SourceRun, name: str, operands: Sequence[Term]) -> Effect:
        if name == "llvm.fmuladd" and (self._contracts or not self._rules.has_fma):
            apart = self._compute(run, "fadd", [self._compute(run, "fmul", operands[:2]).value, operands[2]]).value
            if self._rules.folds_fused and apart.is_const and all(x.is_const for x in operands):
                a, b, c = operands
                apart = _perhaps_fused(run, t.TRUE, floats.fma(format_of(self._variant.result), a, b, c), apart, apart)
            return Effect(apart)
        variant = self._variant._replace(choose=partial(self._choose, run, name, operands))
        row: Row = ROWS.get(name) or libm.exact_row(name) or partial(_uninterpreted, run, name, self._types)
        effect = row(variant, *operands)
        if name in ("fmul", "fadd") and self._rules.has_fma:
            run.note_product(name.removeprefix("f"), format_of(variant.operand), operands)
        if name in ("fadd", "fsub") and self._contracts:
            format, (a, b) = format_of(variant.operand), operands
            return Effect(_contracted(run, variant, effect.value, a, floats.neg(format, b) if name == "fsub" else b))
        return effect

    def _choose(self, run: SourceRun, name: str, operands: Sequence[Term], topic: str, likely: Term) -> Term:
        given = [
            (format_of(type_), x)
            for type_, x in zip(self._types, operands, strict=False)
            if isinstance(type_, FloatType)
        ]
        result = self._variant.result
        operation = name, frozenset(floats.without_payload(*each) for each in given)
        if topic is semantics.NAN_BITS:  # it is quiet, unless an operand that signals is passed on
            nan = run.choice(operation, topic, _usual_nan(format_of(result), given, is_negative=self._rules.is_x86))
            return t.ite(t.or_(*[floats.is_signalling(*each) for each in given]), nan, t.bvor(nan, likely))
        if self._rules.is_x86 and isinstance(result, IntType) and likely.sort > 1:  # a conversion out of range
            likely = t.const(1 << likely.sort - 1, likely.sort)
        return run.choice(operation, topic, likely)


def _usual_nan(format: Format, operands: Sequence[tuple[Format, Term]], *, is_negative: bool) -> Term:
    """Processors pass on the first NaN among the operands, made quiet."""
    nan = t.const(format.nan | format.sign_mask if is_negative else format.nan, format.bits)
    for source, x in reversed(operands):
        padded = t.concat(t.extract(x, 0, source.fraction_bits), t.const(0, format.fraction_bits))
        payload = t.resize(t.extract(padded, source.fraction_bits, format.fraction_bits), format.bits)
        quiet = floats.with_sign(format, t.bvor(payload, t.const(format.nan, format.bits)), floats.sign(source, x))
        nan = t.ite(floats.is_nan(source, x), quiet, nan)
    return nan


def _uninterpreted(run: SourceRun, name: str, types: Sequence[Type], variant: Variant, *operands: Term) -> Effect:
    """The same arguments give the same result, and nothing more is known."""
    format, domain = format_of(variant.result), tuple(x.sort for x in operands)
    symbol = t.FunctionSymbol(f"{name} of {format}", domain, format.bits)
    run.choices.functions[symbol] = name

    def without_payload(x: Term) -> Term:
        signals = floats.is_signalling(format, x) if name in libm.ABSORB_QUIET_NANS else t.FALSE
        nan = t.ite(signals, t.const(format.infinity + 1, format.bits), t.const(format.nan, format.bits))
        return floats.with_nan(format, x, nan)

    plain = [
        without_payload(x) if isinstance(type_, FloatType) else x for type_, x in zip(types, operands, strict=True)
    ]
    return Effect(semantics.left_open(variant, t.apply(symbol, *plain)))


def _contracted(run: SourceRun, variant: Variant, total: Term, a: Term, b: Term) -> Term:
    """The sum, in which either term may be a product that was not rounded, wherever that was computed."""
    format = format_of(variant.operand)
    a, b = floats.without_payload(format, a), floats.without_payload(format, b)
    value = rounded = floats.without_payload(format, total)
    for term, addend in ((a, b), (b, a)):
        for x, y in _factors(run, format, term):
            product = floats.mul(format, x, y)
            is_same = t.eq(floats.magnitude(format, term), floats.magnitude(format, product))
            is_negated = t.ne(floats.sign(format, term), floats.sign(format, product))
            fused = floats.fma(format, t.ite(is_negated, floats.neg(format, x), x), y, addend)
            value = _perhaps_fused(run, is_same, fused, rounded, value)
    return total if value is rounded else semantics.left_open(variant, value)


def _perhaps_fused(run: SourceRun, when: Term, fused: Term, rounded: Term, otherwise: Term) -> Term:
    if fused is rounded:
        return otherwise
    choice = run.choice((fused, rounded), _FUSING, t.const(0, 1), is_predictable=False)
    return t.ite(t.and_(semantics.truth(choice), when), fused, otherwise)


def _factors(run: SourceRun, format: Format, root: Term) -> Iterator[tuple[Term, Term]]:
    """Those of each product that may have been copied to `root`, with either sign."""
    seen = [root]
    for term in seen:
        if term.op == "float" and term.data.format == format:
            yield from filter(None, [factors_of(term.data.name, format, term.args)])
        elif term.is_const:
            for low in range(0, term.sort, format.bits):
                yield from run.products.get((format, term.data >> low & format.sign_mask - 1), ())
        elif term.op in ("ite", "concat", "extract", "bvand", "bvor", "bvxor"):
            seen += [arg for arg in term.args if arg.sort >= format.magnitude_bits and arg not in seen]
