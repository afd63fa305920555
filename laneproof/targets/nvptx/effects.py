"""The operations that involve other threads or the hardware, each as NVVM and as PTX spell it.

None has a meaning here: see `TargetEffect`. A new one is one `EffectForm`.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

from laneproof.execute.target import TargetEffect
from laneproof.ir.semantics import bit, truth
from laneproof.smt import terms as t
from laneproof.smt.terms import Term
from laneproof.support.errors import Unsupported

_SINCE = {"redux.sync.f": 100, "redux": 80, "cp.async": 80, "match": 70, "nanosleep": 70}
_SINCE |= dict.fromkeys(("elect", "barrier.cluster", "fence.proxy.async", "griddepcontrol", "setmaxnreg"), 90)


class EffectForm(NamedTuple):
    name: str
    """The intrinsic's, less `llvm.nvvm.` and any types."""
    opcode: str
    sources: tuple[int, ...] = ()
    """The widths of the opcode's source operands."""
    results: tuple[int, ...] = ()
    """Those of its destination, and of the predicate that may follow that."""
    mask_first: bool = False
    """Whether the intrinsic takes first what the opcode takes last."""
    orders_memory: bool = False
    ends_thread: bool = False

    @property
    def since(self) -> int:
        """The oldest architecture that has it."""
        return next((since for start, since in _SINCE.items() if self.name.startswith(start)), 0)

    def effect(self, sources: Sequence[Term]) -> TargetEffect:
        """From the opcode's operands."""
        return self.applied([sources[-1], *sources[:-1]] if self.mask_first else sources)

    def applied(self, operands: Sequence[Term]) -> TargetEffect:
        aligned = re.sub(r"^(barrier\.cta\..*)(\.all|\.count)$", r"\1.aligned\2", self.name)  # which promises more
        return TargetEffect(self.name, operands, self.results, self.orders_memory, self.ends_thread, aligned)


def _warp_forms() -> Iterator[EffectForm]:
    for mode in ("up", "down", "bfly", "idx"):
        yield EffectForm(f"shfl.sync.{mode}", f"shfl.sync.{mode}.b32", (32,) * 4, (32, 1), mask_first=True)
        yield EffectForm(f"shfl.{mode}", f"shfl.{mode}.b32", (32,) * 3, (32, 1))
    for mode in ("all", "any", "uni", "ballot"):
        type_, bits = ("b32", 32) if mode == "ballot" else ("pred", 1)
        yield EffectForm(f"vote.{mode}.sync", f"vote.sync.{mode}.{type_}", (1, 32), (bits,), mask_first=True)
        yield EffectForm(f"vote.{mode}", f"vote.{mode}.{type_}", (1,), (bits,))
    reductions = [(op, f"{op}.b32") for op in ("and", "or", "xor")] + [("add", "add.s32"), ("add", "add.u32")]
    for op in ("min", "max"):
        reductions += [(op, f"{op}.s32"), (f"u{op}", f"{op}.u32")]
        reductions += [(f"f{op}{words}", f"{op}{words}.f32") for words in ("", ".abs", ".NaN", ".abs.NaN")]
    for name, opcode in reductions:
        yield EffectForm(f"redux.sync.{name}", f"redux.sync.{opcode}", (32, 32), (32,))
    for bits in (32, 64):
        yield EffectForm(f"match.any.sync.i{bits}", f"match.any.sync.b{bits}", (bits, 32), (32,), mask_first=True)
        yield EffectForm(f"match.all.sync.i{bits}p", f"match.all.sync.b{bits}", (bits, 32), (32, 1), mask_first=True)
    yield EffectForm("activemask", "activemask.b32", (), (32,))
    yield EffectForm("elect.sync", "elect.sync", (32,), (32, 1))


def _barrier_forms() -> Iterator[EffectForm]:
    yield EffectForm("bar.warp.sync", "bar.warp.sync", (32,))
    for aligned, (count, sources) in product(("", ".aligned"), (("all", (32,)), ("count", (32, 32)))):
        for op in ("sync", "arrive") if count == "count" else ("sync",):
            yield EffectForm(f"barrier.cta.{op}{aligned}.{count}", f"barrier.{op}{aligned}", sources)
        for op, type_, bits in (("popc", "u32", 32), ("and", "pred", 1), ("or", "pred", 1)):
            name, opcode = f"barrier.cta.red.{op}{aligned}.{count}", f"barrier.red.{op}{aligned}.{type_}"
            yield EffectForm(name, opcode, (*sources, 1), (bits,))
    for aligned, op in product(("", ".aligned"), ("arrive", "arrive.relaxed", "wait")):
        yield EffectForm(f"barrier.cluster.{op}{aligned}", f"barrier.cluster.{op}{aligned}")
    for opcode in ("alias", "async", "async.global", "async.shared::cta", "async.shared::cluster"):
        yield EffectForm(f"fence.proxy.{opcode.replace('::', '_')}", f"fence.proxy.{opcode}")
    for opcode in ("griddepcontrol.wait", "griddepcontrol.launch_dependents", "cp.async.commit_group"):
        yield EffectForm(opcode.replace("_", "."), opcode)
    yield EffectForm("cp.async.wait.all", "cp.async.wait_all")
    yield EffectForm("cp.async.wait.group", "cp.async.wait_group", (32,))


_CLOCKS = {"clock": 32, "clock64": 64, "globaltimer": 64, "globaltimer_lo": 32, **{f"pm{n}": 32 for n in range(4)}}
_FORMS = [
    *_warp_forms(),
    *[form._replace(orders_memory=True) for form in _barrier_forms()],
    *[EffectForm(f"read.ptx.sreg.{name.replace('_', '.')}", f"%{name}", (), (bits,)) for name, bits in _CLOCKS.items()],
    *[EffectForm(name, name, (32,)) for name in ("setmaxnreg.inc.sync.aligned.u32", "setmaxnreg.dec.sync.aligned.u32")],
    EffectForm("nanosleep", "nanosleep.u32", (32,)),
    EffectForm("llvm.debugtrap", "brkpt"),
    EffectForm("llvm.trap", "trap", ends_thread=True),
    EffectForm("exit", "exit", ends_thread=True),
]
_BY_NAME = {form.name: form for form in _FORMS}
_BY_OPCODE = {(form.opcode, len(form.sources) + bool(form.results)): form for form in _FORMS}
_OLD_NAMES = {
    **dict.fromkeys(("barrier0", "barrier.n", "bar.sync"), "barrier.cta.sync.aligned.all"),
    **{f"barrier0.{op}": f"barrier.cta.red.{op}.aligned.all" for op in ("popc", "and", "or")},
    "barrier": "barrier.cta.sync.aligned.count",
    "barrier.sync": "barrier.cta.sync.all",
    "barrier.sync.cnt": "barrier.cta.sync.count",
    "llvm.readcyclecounter": "read.ptx.sreg.clock64",
    "llvm.readsteadycounter": "read.ptx.sreg.globaltimer",
}


def of_opcode(opcode: str, operands: int) -> EffectForm | None:
    """A special register that changes by itself, such as `%clock`, counts as an opcode with one operand."""
    opcode = re.sub(r"^(bar|barrier)\.cta\.", r"\1.", opcode)
    opcode = re.sub(r"^bar\.(sync|arrive|red\.\w+)", r"barrier.\1.aligned", opcode)
    return _BY_OPCODE.get((opcode, operands))


def of_intrinsic(name: str, operands: Sequence[Term]) -> TargetEffect | None:
    name = name.removeprefix("llvm.nvvm.")
    if name.startswith("barrier0"):
        operands = [t.const(0, 32), *[bit(truth(operand)) for operand in operands]]
    if (form := _BY_NAME.get(_OLD_NAMES.get(name) or re.sub(r"^(shfl\..*)\.[if]32p?$", r"\1", name))) is None:
        return None
    if sorted(operand.sort for operand in operands) != sorted(form.sources):
        raise Unsupported(f"the operands do not suit {name}")
    return form.applied(operands)
