"""NVPTX's threads: the limits of a launch, and the intrinsics through which threads find and meet each other."""

import re
from collections.abc import Sequence
from functools import cache, partial, reduce
from math import prod

from laneproof.execute.source.atomics import UPDATES, compare_and_swap
from laneproof.execute.target import (
    AtomicUpdate,
    LaunchLimits,
    Peers,
    Position,
    ReadRegister,
    Rendezvous,
    ThreadOperation,
    Unspecified,
)
from laneproof.ir.module import Function
from laneproof.smt import terms as t
from laneproof.smt.terms import Term
from laneproof.targets.nvptx.spaces import SPACES

WARP_SIZE = 32
LIMITS = LaunchLimits(grid=(2**31 - 1, 65535, 65535), block=(1024, 1024, 64), threads=1024)


def _word(value: int) -> Term:
    return t.const(value, 32)


def _bit(condition: Term, width: int = 1) -> Term:
    return t.ite(condition, t.const(1, width), t.const(0, width))


def _is_set(value: Term) -> Term:
    return t.ne(value, t.const(0, value.sort))


def _lanes() -> list[Term]:
    return [_word(lane) for lane in range(WARP_SIZE)]


def _mask(conditions: Sequence[Term]) -> Term:
    return t.concat(*[_bit(condition) for condition in reversed(conditions)])


def _shuffle(mode: str, with_predicate: bool, operands: Sequence[Term], peers: Peers) -> list[Term]:
    """`shfl.sync`. The last operand holds the bound of a segment's lanes, and the mask that picks the segment."""
    _, own, distance, packed = operands
    distance, bound = t.bvand(distance, _word(31)), t.bvand(packed, _word(31))
    segment = t.bvand(t.lshr(packed, _word(8)), _word(31))
    first = t.bvand(peers.lane, segment)
    last = t.bvor(first, t.bvand(bound, t.bvnot(segment)))
    source = {
        "up": t.sub(peers.lane, distance),
        "down": t.add(peers.lane, distance),
        "bfly": t.bvxor(peers.lane, distance),
        "idx": t.bvor(first, t.bvand(distance, t.bvnot(segment))),
    }[mode]
    is_inside = t.sle(last, source) if mode == "up" else t.sle(source, last)
    value = t.ite(is_inside, peers.operand(1, t.bvand(source, _word(31))), own)
    return [value, _bit(is_inside)] if with_predicate else [value]


def _vote(mode: str, operands: Sequence[Term], peers: Peers) -> list[Term]:
    votes = [(peers.is_present(lane), _is_set(peers.operand(1, lane))) for lane in _lanes()]
    ayes = [t.and_(is_present, vote) for is_present, vote in votes]
    if mode == "ballot":
        return [_mask(ayes)]
    some, every = t.or_(*ayes), t.and_(*[t.implies(is_present, vote) for is_present, vote in votes])
    return [_bit({"any": some, "all": every, "uni": t.or_(every, t.not_(some))}[mode])]


def _match(mode: str, operands: Sequence[Term], peers: Peers) -> list[Term]:
    present = [peers.is_present(lane) for lane in _lanes()]
    same = _mask([t.and_(there, t.eq(peers.operand(1, _word(n)), operands[1])) for n, there in enumerate(present)])
    if mode == "any":
        return [same]
    agree = t.eq(same, _mask(present))
    return [t.ite(agree, operands[0], _word(0)), _bit(agree)]


_COMBINE = UPDATES | {"exch": UPDATES["xchg"], "inc": UPDATES["uinc_wrap"], "dec": UPDATES["udec_wrap"]}
_NEUTRAL = {"and": -1, "min": 2**31 - 1, "max": 2**31, "umin": -1}


def _reduce(mode: str, operands: Sequence[Term], peers: Peers) -> list[Term]:
    neutral = _word(_NEUTRAL.get(mode, 0))
    return [reduce(_COMBINE[mode], [t.ite(peers.is_present(n), peers.operand(0, n), neutral) for n in _lanes()])]


def _count(mode: str, width: int, operands: Sequence[Term], peers: Peers) -> list[Term]:
    ayes, noes = peers.count(len(operands) - 1)
    return [ayes if mode == "popc" else _bit(_is_set(ayes) if mode == "or" else t.not_(_is_set(noes)), width)]


def _is_named(operands: Sequence[Term]) -> Term:
    return _is_set(operands[0])


def _lane_mask(relation: str, lane: Term) -> Term:
    own = t.shl(_word(1), lane)
    lower = t.sub(own, _word(1))
    up_to = t.bvor(lower, own)
    return {"eq": own, "lt": lower, "le": up_to, "gt": t.bvnot(up_to), "ge": t.bvnot(lower)}[relation]


def _register(name: str) -> ThreadOperation | None:
    kinds = {"tid": Position.THREAD, "ntid": Position.BLOCK_SIZE, "ctaid": Position.BLOCK, "nctaid": Position.GRID_SIZE}
    kinds |= {"laneid": Position.LANE, "warpsize": Position.WARP_SIZE, "dynamic_smem_size": Position.DYNAMIC_SHARED}
    kind, _, part = name.partition(".")
    if kind in kinds and part in ("", "x", "y", "z"):
        return ReadRegister(kinds[kind], "xyz".index(part))
    if kind == "lanemask":
        return ReadRegister(Position.LANE, derive=partial(_lane_mask, part))
    return Unspecified(f"%{name}") if re.fullmatch(r"clock(64)?|globaltimer.*|reserved_smem_offset_\w+", name) else None


@cache  # so that threads at the same kind of meeting have the same operation
def _operation(name: str) -> ThreadOperation | None:
    if name.startswith("read.ptx.sreg."):
        return _register(name.removeprefix("read.ptx.sreg."))
    if name == "barrier0":
        return Rendezvous("__syncthreads", None, True)
    if re.fullmatch(r"barrier\.cta\.sync(\.aligned)?\.all|bar\.sync|barrier\.sync|barrier\.n", name):
        return Rendezvous("__syncthreads", None, True, unmodelled=_is_named)
    if found := re.fullmatch(r"barrier0\.(popc|and|or)", name):
        return Rendezvous("__syncthreads", None, True, partial(_count, found[1], 32))
    if found := re.fullmatch(r"barrier\.cta\.red\.(popc|and|or)(\.aligned)?\.all", name):
        return Rendezvous("__syncthreads", None, True, partial(_count, found[1], 1), _is_named)
    if name == "bar.warp.sync":
        return Rendezvous("__syncwarp", 0, True)
    if found := re.fullmatch(r"shfl\.sync\.(up|down|bfly|idx)\.[if]32(p?)", name):
        return Rendezvous("shuffle", 0, False, partial(_shuffle, found[1], bool(found[2])))
    if found := re.fullmatch(r"vote\.(all|any|uni|ballot)\.sync", name):
        return Rendezvous("vote", 0, False, partial(_vote, found[1]))
    if found := re.fullmatch(r"match\.(any|all)\.sync\.i(32|64)p?", name):
        return Rendezvous("match", 0, False, partial(_match, found[1]))
    if found := re.fullmatch(r"redux\.sync\.(add|and|or|xor|u?min|u?max)", name):
        return Rendezvous("warp reduction", 1, False, partial(_reduce, found[1]))
    if found := re.fullmatch(r"atomic\.load\.(inc|dec)\.32\..*", name):
        return AtomicUpdate(_COMBINE[found[1]])
    if found := re.fullmatch(r"atomic\.(add|and|or|xor|exch|inc|dec)\.gen\.i\.(cta|sys)\..*", name):
        return AtomicUpdate(_COMBINE[found[1]], found[2])
    if found := re.fullmatch(r"atomic\.cas\.gen\.i\.(cta|sys)\..*", name):
        return AtomicUpdate(compare_and_swap, found[1])
    if re.fullmatch(r"membar\.(cta|gl|sys)", name):
        return Unspecified("a fence", is_fence=True)
    return Unspecified("a pause") if name == "nanosleep" else None


def _stated(kernel: Function, key: str) -> list[int]:
    """The sizes that `__launch_bounds__` and its like give, as an attribute or, before LLVM 21, as annotations."""
    if text := kernel.signature.function_attributes.get(f"nvvm.{key}"):
        return [int(size) for size in str(text).strip('"').split(",")]
    annotations = re.findall(rf'^!\d+ = !\{{ptr @"?{re.escape(kernel.name)}"?, (.*)\}}$', kernel.module.text, re.M)
    return [int(size) for size in re.findall(rf'!"{key}[xyz]", i32 (\d+)', " ".join(annotations))]


class NvptxThreads:
    """The executor's `ThreadTarget`."""

    warp_size = WARP_SIZE
    shared_space = SPACES["shared"]

    def limits(self, kernel: Function) -> LaunchLimits:
        most, required = _stated(kernel, "maxntid"), _stated(kernel, "reqntid")
        threads = min(prod(most), LIMITS.threads) if most else LIMITS.threads
        return LIMITS._replace(threads=threads, required_block=(*required, 1, 1)[:3] if required else None)

    def operation(self, intrinsic: str) -> ThreadOperation | None:
        return _operation(intrinsic.removeprefix("llvm.nvvm.")) if intrinsic.startswith("llvm.nvvm.") else None

    def is_block_scope(self, scope: str) -> bool:
        return scope in ("cta", "block", "cluster", "singlethread")
