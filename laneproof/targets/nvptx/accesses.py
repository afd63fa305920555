"""Reads the modifiers of the opcodes that touch memory or order it: ld, ldu, st, atom, red, fence and membar."""

import re
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from laneproof.execute.memory.environment import GENERIC
from laneproof.execute.target import Strength, SyncScope
from laneproof.ir import semantics
from laneproof.ir.atomics import Ordering
from laneproof.smt import terms as t
from laneproof.smt.terms import Term
from laneproof.support.errors import Unsupported
from laneproof.targets.nvptx.forms import Opcode, PtxType
from laneproof.targets.nvptx.opcodes import operation
from laneproof.targets.nvptx.spaces import SPACES

_SCOPES = {"cta": SyncScope.BLOCK, "cluster": SyncScope.CLUSTER, "gpu": SyncScope.DEVICE, "sys": SyncScope.SYSTEM}
_ORDERINGS = {"relaxed": Ordering.RELAXED, "acquire": Ordering.ACQUIRE, "release": Ordering.RELEASE}
_ORDERINGS |= {"acq_rel": Ordering.ACQ_REL}
_SLOTS = {
    "space": r"global|const|local|shared(?:::cta|::cluster)?|param(?:::func|::entry)?",
    "scope": "|".join(_SCOPES),
    "ordering": "|".join([*_ORDERINGS, "volatile", "weak"]),
    "mmio": "mmio",
    "nc": "nc",
    "noftz": "noftz",
    "count": "v[248]",
    "cache": "c[agsv]|lu|w[bt]",
    "level 1": r"L1::(?:evict_(?:normal|unchanged|first|last)|no_allocate)",
    "level 2": r"L2::evict_(?:normal|first|last)",
    "prefetch": r"L2::(?:64|128|256)B",
    "update": "and|or|xor|cas|exch|add|inc|dec|min|max",
    "type": r"[bsuf](?:8|16|32|64)|b128|bf16|b?f16x2",
}
_UPDATE_TYPES = {
    **dict.fromkeys(("and", "or", "xor"), "b32 b64"),
    **dict.fromkeys(("min", "max"), "s32 u32 s64 u64"),
    **dict.fromkeys(("inc", "dec"), "u32"),
    "add": "s32 u32 u64 f32 f64 f16 bf16 f16x2 bf16x2",
    "exch": "b32 b64 b128",
    "cas": "b16 b32 b64 b128",
}
_UPDATES_SINCE = {"f64": 60, "f16x2": 60, "f16": 70, "b16": 70, "bf16": 90, "bf16x2": 90}
_FENCE = re.compile(rf"fence(?:\.(sc|acq_rel|acquire|release))?\.({_SLOTS['scope']})|membar\.(cta|gl|sys)")


class AccessForm(NamedTuple):
    op: str
    """ld, ldu, st, atom or red."""
    space: int
    type: PtxType
    elements: int = 1
    is_volatile: bool = False
    is_cached: bool = False
    """Whether it goes through the read-only cache."""
    strength: Strength | None = None
    """None unless it is atomic. A volatile access of one element is relaxed, for the whole system."""
    update: str = ""
    written: frozenset[str] = frozenset()
    """Which of `scope` and `ordering` the opcode spells out. `.volatile` and `.weak` are no such ordering."""

    @property
    def since(self) -> int:
        """The oldest architecture that has it."""
        if self.type.bits == 128:
            return 90 if self.update else 70
        if self.elements * self.type.bits == 256:
            return 100
        if self.strength and self.strength.scope is SyncScope.CLUSTER:
            return 90
        by_type = _UPDATES_SINCE.get(str(self.type), 0) if self.update else 0
        by_words = 70 if "ordering" in self.written else 60 if self.written else 0
        return max(by_type, by_words, 32 if self.is_cached and self.op == "ld" else 0)

    @property
    def is_misplaced(self) -> bool:
        """Atomics are only for memory that threads share, and 256 bits only for global memory."""
        if self.elements * self.type.bits > (256 if self.space in (GENERIC, SPACES["global"]) else 128):
            return True
        return bool(self.update or self.written) and self.space in (SPACES["local"], SPACES["const"], SPACES["param"])

    @property
    def may_flush(self) -> bool:
        """`add.f32` flushes subnormals in global memory, and not in shared."""
        return self.type == PtxType("f32") and self.space in (GENERIC, SPACES["global"])

    @property
    def arithmetic(self) -> Opcode:
        """Of an update: the new value, from the old one and the operands."""
        type_ = self.type
        if type_.kind == "f":
            return operation(f"add.rn.{type_}")
        if self.update not in _UPDATES:
            return operation(f"{self.update}.{type_}")
        return Opcode(type_, (type_,) * (3 if self.update == "cas" else 2), _UPDATES[self.update])


def _wrapping(name: str) -> Callable[..., Term]:
    return lambda old, limit: semantics.ROWS[f"atomicrmw {name}"](semantics.Variant(old.sort), old, limit).value


_UPDATES: dict[str, Callable[..., Term]] = {
    "exch": lambda old, new: new,
    "cas": lambda old, expected, new: t.ite(t.eq(old, expected), new, old),
    "inc": _wrapping("uinc_wrap"),
    "dec": _wrapping("udec_wrap"),
}


@cache
def access_form(opcode: str) -> AccessForm | None:
    """Modifiers may come in any order. Those that only advise a cache change nothing."""
    op, *words = opcode.split(".")
    if op not in ("ld", "ldu", "st", "atom", "red"):
        return None
    slots = {next((slot for slot, form in _SLOTS.items() if re.fullmatch(form, word)), ""): word for word in words}
    if "" in slots or len(slots) < len(words) or "type" not in slots:
        raise Unsupported(f"the PTX opcode {opcode} is not modelled")
    written = slots.get("space", "")
    space = SPACES.get(written) or SPACES.get(written.partition("::")[0], GENERIC)
    ordering, update, count = slots.get("ordering"), slots.get("update", ""), int(slots.get("count", "v1")[1:])
    is_cached, is_update = op == "ldu" or "nc" in slots, op in ("atom", "red")
    if is_update:
        is_right = slots["type"] in _UPDATE_TYPES.get(update, "").split() and ordering in (None, *_ORDERINGS)
        is_right &= count == 1 and not is_cached and ("noftz" in slots) == ("f16" in slots["type"])
        is_right &= op == "atom" or (update not in ("cas", "exch") and ordering not in ("acquire", "acq_rel"))
    else:
        is_right = not update and "noftz" not in slots and ("scope" in slots) == (ordering in _ORDERINGS)
        is_right &= ordering not in ("acq_rel", "acquire" if op == "st" else "release") and "f16" not in slots["type"]
        is_right &= not is_cached or (
            op != "st" and not ordering and written in ("global", "" if op == "ldu" else None)
        )
    if not is_right:
        raise Unsupported(f"the modifiers of {opcode} do not go together")
    strength = None
    if count == 1 and (is_update or ordering not in (None, "weak")):
        scope = _SCOPES[slots.get("scope", "gpu" if is_update else "sys")]
        strength = Strength(_ORDERINGS.get(ordering or "", Ordering.RELAXED), scope)
    is_volatile = ordering == "volatile" or "mmio" in slots
    spelled = frozenset(slot for slot, word in slots.items() if word in (*_SCOPES, *_ORDERINGS))
    return AccessForm(op, space, PtxType.named(slots["type"]), count, is_volatile, is_cached, strength, update, spelled)


def fence_form(opcode: str) -> Strength | None:
    if (found := _FENCE.fullmatch(opcode)) is None:
        return None
    if found[3]:
        return Strength(Ordering.SEQ_CST, _SCOPES.get(found[3], SyncScope.DEVICE))
    return Strength(_ORDERINGS.get(found[1] or "acq_rel", Ordering.SEQ_CST), _SCOPES[found[2]])


def fence_since(opcode: str) -> int:
    return 0 if opcode.startswith("membar") else 90 if opcode.endswith(".cluster") else 70
