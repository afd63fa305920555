"""Arithmetic on symbolic floats. `lang.floats` says what it must equal, and Python does for its own `float`.

A Python float is symbolic only as a result, such as that of `float(x)`. Its term is an F64's, and nothing shows the
payload of its NaN.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

from laneproof.lang.floats import F64, Float, keeps_payload
from laneproof.lang.words import Word
from laneproof.python import numbers
from laneproof.python.machine import Machine
from laneproof.python.values import Symbolic, Value, int_term, is_float, is_number, number, term_of, type_of
from laneproof.smt import terms as t
from laneproof.smt.terms import Term
from laneproof.smt.terms import floats as fp
from laneproof.support.softfloat import Format, Rounding

_DOUBLE = F64.format
_EXACT = 1 << _DOUBLE.precision  # every int up to here is a double
_LONG = 1 << 64
_ARITHMETIC = {"add": fp.add, "sub": fp.sub, "mul": fp.mul, "truediv": fp.div}


def format_of(value: Value) -> Format:
    kind = type_of(value)
    return kind.format if issubclass(kind, Float) else _DOUBLE


def is_real(value: Value) -> bool:
    return is_number(value) or is_float(value)


def are_operands(m: Machine, *values: Value) -> bool:
    """Whether an operation on these is modelled here, given that it works in floating point."""
    symbolic = [value for value in values if isinstance(value, Symbolic)]
    if not symbolic or not all(map(is_real, values)):
        return False
    if any(issubclass(type_of(value), Float) for value in values):
        return True
    return (m.computes_ints_as_floats or any(map(is_float, symbolic))) and not any(map(numbers.word_type, values))


# Conversions


def convert(m: Machine, kind: type[Float], value: Value, *, saturate: bool = False) -> Term:
    """The bits of `kind(value)`."""
    target = kind.format
    if not isinstance(value, Symbolic):
        return term_of(kind(value, saturate=saturate))
    if value.kind is kind and not saturate:
        return value.term
    if not is_float(value):
        bits, signed = _integer_bits(m, value, target)
        result = fp.from_integer(target, bits, signed=signed, saturate=saturate)
        is_negative = t.slt(bits, t.const(0, bits.sort)) if signed else t.FALSE
        return result if target.has_infinity else _with_signed_nan(target, result, is_negative)
    source, x = format_of(value), value.term
    result, is_negative = fp.convert(source, target, x, saturate=saturate), fp.sign(source, x)
    if target.has_infinity and not source.has_nan:
        return result
    if not target.has_nan:
        zero = fp.with_sign(target, t.const(0, target.bits), t.not_(is_negative))
        return t.ite(fp.is_nan(source, x), zero, result)
    if value.kind is float or not keeps_payload(source, target):
        return _with_signed_nan(target, result, is_negative)
    padded = t.concat(t.extract(x, 0, source.fraction_bits), t.const(0, target.fraction_bits))
    nan = t.concat(t.const(-1, 1 + target.exponent_bits), t.extract(padded, source.fraction_bits, target.fraction_bits))
    return fp.with_nan(target, result, fp.as_nan(target, fp.with_sign(target, nan, is_negative)))


def _with_signed_nan(format: Format, x: Term, is_negative: Term) -> Term:
    if format.is_scale or not format.has_nan:
        return x
    return fp.with_nan(format, x, fp.with_sign(format, t.const(format.nan, format.bits), is_negative))


def _integer_bits(m: Machine, value: Symbolic, format: Format) -> tuple[Term, bool]:
    """A bit-vector that rounds to `format` as the integer does, and whether that is signed."""
    if word := numbers.word_type(value):
        return value.term, word.signed
    exact = int_term(value)
    if exact.lo is not None and exact.lo >= 0 and exact.hi is not None:
        return t.from_int(exact, max(exact.hi.bit_length(), 1)), False
    if (exact.lo is None or exact.hi is None) and m.possible(t.not_(numbers.within(exact, -_LONG, _LONG - 1))):
        limit = 4 << format.bias  # which overflows, as all beyond it do
        least, most = t.integer(-limit), t.integer(limit)
        clamped = t.ite(t.lt(exact, least), least, t.ite(t.lt(most, exact), most, exact))
        return t.from_int(clamped, limit.bit_length() + 1), True
    return t.from_int(exact, numbers.width(m, exact)), True


def _double(m: Machine, value: Value) -> Term:
    """The bits of `float(value)`."""
    if not isinstance(value, Symbolic):
        return term_of(m.natively(float, value))
    if value.kind is float:
        return value.term
    x = convert(m, F64, value)
    if value.kind is int and (value.term.lo is None or value.term.hi is None or numbers.width(m, value.term) > 64):
        m.require(fp.is_finite(_DOUBLE, x), "an int is too large to convert to a float")
    return x


def to_int(m: Machine, value: Symbolic, rounding: Rounding = Rounding.TOWARD_ZERO) -> Value:
    format, x = format_of(value), value.term
    m.require(fp.is_finite(format, x), "a NaN or an infinity is converted to an integer")
    enough = int(format.value(format.largest)).bit_length() + 1
    narrow = (w for w in (32, 64) if w < enough and not m.possible(t.not_(fp.fits_integer(format, x, w, signed=True))))
    width = next(narrow, enough) + 1  # for rounding away from zero
    return number(int, t.to_int(fp.to_integer(format, x, width, rounding, signed=True), signed=True))


def to_word(m: Machine, kind: type[Word], value: Value) -> Value:
    if not isinstance(value, Symbolic):
        return m.natively(kind, value)
    if value.kind is float:
        m.fail(f"{kind.__name__}() does not take a Python float: use int()")
    format, x = format_of(value), value.term
    fits = t.and_(fp.is_finite(format, x), fp.fits_integer(format, x, kind.bits, signed=kind.signed))
    m.require(fits, f"a float does not fit in {kind.__name__}")
    return number(kind, fp.to_integer(format, x, kind.bits, signed=kind.signed))


def _bits(value: Value) -> Value:
    word = type_of(value).word  # type: ignore[attr-defined]
    return number(word, t.resize(term_of(value), word.bits))


ATTRIBUTES: dict[str, Callable[[Value], Value]] = {
    "bits": _bits,
    "is_nan": lambda value: number(bool, fp.is_nan(format_of(value), term_of(value))),
    "from_bits": lambda value: type_of(value).from_bits,  # type: ignore[attr-defined]
}


# Operators


def _common_type(m: Machine, a: Value, b: Value) -> type[Float] | None:
    """None if both are Python's own numbers."""
    kinds = list(dict.fromkeys(kind for kind in (type_of(a), type_of(b)) if issubclass(kind, Float | Word)))
    if len(kinds) > 1:
        numbers.reject_mixture(m, *kinds)
    return next((kind for kind in kinds if issubclass(kind, Float)), None)


def binary(m: Machine, op: str, a: Value, b: Value) -> Value:
    kind = _common_type(m, a, b)
    if kind is None:
        return _on_python_numbers(m, op, a, b)
    if op not in _ARITHMETIC:
        m.fail(f"{kind.__name__} has no arithmetic but +, -, * and /")
    working = kind.working
    x, y = (convert(m, working, number(kind, convert(m, kind, operand))) for operand in (a, b))
    return number(kind, convert(m, kind, number(working, _ARITHMETIC[op](working.format, x, y))))


def _on_python_numbers(m: Machine, op: str, a: Value, b: Value) -> Value:
    if op == "pow" and type(a) is float and a == 2 and is_number(b):
        return number(float, _power_of_two(m, b))
    if op not in _ARITHMETIC:
        m.refuse("arithmetic on a symbolic Python float is not supported, but for +, -, *, / and 2.0 ** n")
    if is_number(a) and is_number(b):  # Python rounds their exact quotient
        are_exact = t.and_(*[numbers.within(int_term(operand), -_EXACT, _EXACT) for operand in (a, b)])
        m.require(are_exact, "the operator / on an int beyond 2 ** 53 is not supported", conclusive=False)
    x, y = _double(m, a), _double(m, b)
    if op == "truediv":
        m.require(t.not_(fp.is_zero(_DOUBLE, y)), "division by zero")
    return _from_hardware(op, _ARITHMETIC[op](_DOUBLE, x, y), x, y)


def _from_hardware(name: str, result: Term, *operands: Term) -> Value:
    """The sign of a NaN that Python computes depends on the processor, so it is an uninterpreted function."""
    sign = t.apply(t.FunctionSymbol(f"sign of a NaN from {name}", (_DOUBLE.bits,) * len(operands), 1), *operands)
    return number(float, _with_signed_nan(_DOUBLE, result, t.eq(sign, t.const(1, 1))))


def _power_of_two(m: Machine, exponent: Value) -> Term:
    is_normal = numbers.within(int_term(exponent), 1 - _DOUBLE.bias, _DOUBLE.bias)
    m.require(is_normal, "a power of two outside a double's normal range is not supported", conclusive=False)
    biased = t.from_int(t.add(int_term(exponent), t.integer(_DOUBLE.bias)), _DOUBLE.exponent_bits)
    return t.concat(t.const(0, 1), biased, t.const(0, _DOUBLE.fraction_bits))


def unary(m: Machine, op: str, a: Symbolic) -> Value:
    if op == "invert":
        m.fail("~ is applied to a float")
    return a if op == "pos" else number(a.kind, (fp.neg if op == "neg" else fp.absolute)(format_of(a), a.term))


def truth(value: Symbolic) -> Term:
    return t.not_(fp.is_zero(format_of(value), value.term))


def compare(m: Machine, op: str, a: Value, b: Value) -> Term:
    """`op` is "eq", "lt" or "le". Both sides keep their exact values."""
    _common_type(m, a, b)
    if type_of(a) is type_of(b):
        return {"eq": fp.equal, "lt": fp.less, "le": fp.less_or_equal}[op](format_of(a), term_of(a), term_of(b))
    (a_below, a_above), (b_below, b_above) = _enclosure(m, a), _enclosure(m, b)
    if op == "lt":
        return fp.less(_DOUBLE, a_below, b_above)
    if op == "le":
        return fp.less_or_equal(_DOUBLE, a_above, b_below)
    is_exact = t.and_(t.eq(a_below, a_above), t.eq(b_below, b_above))
    return t.and_(is_exact, fp.equal(_DOUBLE, a_below, b_below))


def _enclosure(m: Machine, value: Value) -> tuple[Term, Term]:
    """The nearest doubles below and above it. They differ only for a large int."""
    if is_float(value):
        return (_double(m, value),) * 2
    bits, signed = _integer_bits(m, Symbolic(int, int_term(value)), _DOUBLE)
    if bits.sort <= _DOUBLE.precision:
        return (fp.from_integer(_DOUBLE, bits, signed=signed),) * 2
    below, above = (fp.from_integer(_DOUBLE, bits, way, signed=signed) for way in (Rounding.DOWN, Rounding.UP))
    return below, above


def same_item(m: Machine, a: Value, b: Value) -> Term:
    """Equality in a container, of two floats of one type. It holds of one object, even if that is a NaN."""
    if type_of(a) is float:
        are_nans = t.and_(*[fp.is_nan(_DOUBLE, term_of(side)) for side in (a, b)])
        m.require(t.not_(are_nans), "comparing containers of Python's NaNs is not supported", conclusive=False)
    return t.or_(t.eq(term_of(a), term_of(b)), compare(m, "eq", a, b))


def refines(got: Value, wanted: Value) -> Term:
    format, x, y = format_of(got), term_of(got), term_of(wanted)
    return t.or_(t.eq(x, y), t.and_(fp.is_nan(format, x), fp.is_nan(format, y)))


# Functions. Each gives `NotImplemented` for operands that it does not model.


def _to_integer(rounding: Rounding, m: Machine, x: Value) -> Value:
    return to_int(m, x, rounding) if is_float(x) else NotImplemented


def _classify(test: Callable[[Format, Term], Term], m: Machine, x: Value) -> Value:
    return number(bool, test(format_of(x), x.term)) if is_float(x) else NotImplemented


def _square_root(m: Machine, value: Value) -> Value:
    x = _double(m, value)
    m.require(t.not_(fp.less(_DOUBLE, x, fp.number(_DOUBLE, 0))), "the square root of a negative number")
    return _from_hardware("sqrt", fp.sqrt(_DOUBLE, x), x)


def _ldexp(m: Machine, value: Value, exponent: Value) -> Value:
    if not issubclass(type_of(exponent), int):
        m.fail("the exponent of ldexp() is not an int")
    x, scale = _double(m, value), _power_of_two(m, exponent)
    result = fp.mul(_DOUBLE, x, scale)
    m.require(t.implies(fp.is_finite(_DOUBLE, x), fp.is_finite(_DOUBLE, result)), "ldexp() overflows")
    return _from_hardware("ldexp", result, x, scale)


FUNCTIONS: dict[tuple[Any, int], Callable[..., Value]] = {
    (float, 1): lambda m, x: number(float, _double(m, x)),
    (round, 1): partial(_to_integer, Rounding.NEAREST_EVEN),
    (math.floor, 1): partial(_to_integer, Rounding.DOWN),
    (math.ceil, 1): partial(_to_integer, Rounding.UP),
    (math.trunc, 1): partial(_to_integer, Rounding.TOWARD_ZERO),
    (math.isnan, 1): partial(_classify, fp.is_nan),
    (math.isinf, 1): partial(_classify, fp.is_infinite),
    (math.isfinite, 1): partial(_classify, fp.is_finite),
    (math.fabs, 1): lambda m, x: number(float, fp.absolute(_DOUBLE, _double(m, x))),
    (math.copysign, 2): lambda m, x, y: number(float, fp.copy_sign(_DOUBLE, _double(m, x), _double(m, y))),
    (math.sqrt, 1): _square_root,
    (math.ldexp, 2): _ldexp,
}
"""By the function and the number of its arguments."""
