"""What `laneproof review` and `laneproof audit` need to know about global initializers."""

from laneproof.extend import Reviewer
from models.packing import repaired
from models.packing.defects import known_defect
from models.packing.layout import Array, Scalar, Struct, Type, Vector
from models.packing.notation import constant_text
from models.packing.spec import wanted_bytes

initializers = Reviewer[Type](
    scalar=Scalar,
    vector=Vector,
    array=Array,
    struct=Struct,
    wanted=wanted_bytes,
    packer=repaired.emit,
    claims={},
    spell=constant_text,
    known_defect=known_defect,
)
