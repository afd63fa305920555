"""Applies what PTX leaves open in a float result. A proof must hold for every way of settling it."""

from collections.abc import Callable, Iterator, Sequence

from laneproof.ir.lanes import regroup
from laneproof.ir.semantics import truth
from laneproof.smt import terms as t
from laneproof.smt.terms import Term, floats
from laneproof.support.results import Narrowing, NarrowingKind
from laneproof.support.softfloat import F32, F64, Format
from laneproof.targets.nvptx.float_unit import LANE_FORMATS, has_open_nan
from laneproof.targets.nvptx.forms import Latitude, Opcode, PtxType
from laneproof.targets.nvptx.syntax import Immediate, Operand

_MAX_MERGES = 6  # of paths between a product and its sum, which ptxas may copy into each
KEEPS_NAN = Narrowing(NarrowingKind.EFFECT, "PTX's neg and abs change only the sign of a NaN, which is not promised")


def as_due(operand: Operand, type_: PtxType) -> Operand:
    """A decimal or 0d literal is a double, which is rounded where an f32 is due."""
    if isinstance(operand, Immediate) and operand.float_bits == 64 and type_ == PtxType("f32"):
        return Immediate(F32.nearest(F64.value(operand.value)), 32)
    return operand


class FloatResults:
    def __init__(
        self,
        fresh: Callable[[str, int], Term],
        *,
        keeps_nan: Callable[[], bool] = lambda: False,
        any_nan: Callable[[Format, Term], Term] | None = None,
    ) -> None:
        """`keeps_nan` tells whether `KEEPS_NAN` is in force. `any_nan` is an executor's own way to leave a NaN open."""
        self._fresh, self._keeps_nan, self._own_nan = fresh, keeps_nan, any_nan
        self._products: dict[Term, tuple[Term, Term]] = {}
        """The factors of each product that ptxas may fuse, and of its negation."""

    def settled(self, opcode: Opcode, operands: Sequence[Term], value: Term) -> Term:
        format = LANE_FORMATS[opcode.result.lane]
        if not has_open_nan(format):
            return value
        if opcode.latitude is Latitude.NAN_OF_SIGN and self._keeps_nan():
            return value
        lanes = regroup([value], format.bits)
        if opcode.contractible:
            columns = zip(lanes, *[regroup([operand], format.bits) for operand in operands], strict=True)
            lanes = [self._contracted(opcode, format, *column) for column in columns]
        may_signal = opcode.latitude is Latitude.NAN_OF_SIGN or opcode.operands == (PtxType("bf16"),)  # a mere shift
        return t.concat(*[self._any_nan(format, lane, may_signal) for lane in reversed(lanes)])

    def _any_nan(self, format: Format, x: Term, may_signal: bool) -> Term:
        if floats.is_nan(format, x) is t.FALSE:
            return x
        if self._own_nan:
            return self._own_nan(format, x)
        bits = self._fresh("a NaN's bits", format.bits)
        if not may_signal:
            bits = t.bvor(bits, t.const(format.nan, format.bits))
        return floats.with_nan(format, x, floats.as_nan(format, bits))

    def _contracted(self, opcode: Opcode, format: Format, result: Term, a: Term, b: Term) -> Term:
        """ptxas may fuse a product and a sum if neither has a rounding modifier."""
        assert opcode.fused is not None
        if opcode.contractible == "mul":
            self._products[floats.without_payload(format, result)] = a, b
            self._products[floats.without_payload(format, floats.neg(format, result))] = floats.neg(format, a), b
            return result
        if opcode.contractible == "sub":
            b = floats.neg(format, b)
        for product, addend in ((a, b), (b, a)):
            for is_taken, factors in self._factors(format, product, _MAX_MERGES):
                is_fused = truth(self._fresh("whether ptxas fuses a product", 1))
                result = t.ite(t.and_(is_taken, is_fused), opcode.fused(*factors, addend), result)
        return result

    def _factors(self, format: Format, x: Term, merges: int) -> Iterator[tuple[Term, tuple[Term, Term]]]:
        """Of each product that `x` may be, after the condition under which it is."""
        if factors := self._products.get(floats.without_payload(format, x)):
            yield t.TRUE, factors
        elif merges and x.op == "ite" and floats.without_payload(format, x) is x:
            for condition, arm in ((x.args[0], x.args[1]), (t.not_(x.args[0]), x.args[2])):
                yield from ((t.and_(condition, inner), each) for inner, each in self._factors(format, arm, merges - 1))
