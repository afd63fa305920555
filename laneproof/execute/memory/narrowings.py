"""What a first comparison takes for granted. A pass is then tried again without these."""

from laneproof.support.results import Narrowing, NarrowingKind

NO_UNDEF = Narrowing(NarrowingKind.UNDEF, "no argument, byte of memory or result of a call is undef")
FLAT_MEMORY = Narrowing(NarrowingKind.POINTEE, "pointers with one address may access the same object")
IN_BOUNDS = Narrowing(NarrowingKind.ATTRIBUTE, "an inbounds pointer stays inside an object whose size is not known")
NOT_FREED = Narrowing(NarrowingKind.POINTEE, "no callee frees memory that is marked dereferenceable or unaliased")
SIGNS_FLUSH = Narrowing(
    NarrowingKind.EFFECT, "a denormal mode lets fneg, fabs and copysign flush, which LangRef does not"
)
SIGNS_CHANGE_NAN = Narrowing(
    NarrowingKind.EFFECT, "fneg, fabs and copysign on 16 bits may change a NaN's bits, which LangRef does not allow"
)
MAY_KEEP_DENORMALS = Narrowing(
    NarrowingKind.EFFECT, "an instruction may ignore the denormal mode of its operands, which LangRef does not allow"
)
ABOUT_ASSEMBLY = (NOT_FREED, SIGNS_FLUSH, SIGNS_CHANGE_NAN, MAY_KEEP_DENORMALS)
"""Those that matter also where the target is not IR."""


def added(name: str) -> Narrowing:
    return Narrowing(NarrowingKind.ATTRIBUTE, f"what the new IR promises with {name} is true")


def changed(name: str) -> Narrowing:
    return Narrowing(NarrowingKind.ATTRIBUTE, f"it does no harm that the new IR changes or drops {name}")
