"""NVPTX's address spaces and special registers."""

from laneproof.execute.target import SpecialRegister

SPACES = {"global": 1, "shared": 3, "const": 4, "local": 5, "shared::cluster": 7, "param": 101}
"""LLVM's number for each of PTX's state spaces."""
SPACE_NAMES = {number: name for name, number in SPACES.items()}
_EXTENTS = {"tid.x": 1024, "tid.y": 1024, "tid.z": 64, "ctaid.x": 2**31 - 1, "ctaid.y": 65535, "ctaid.z": 65535}
_UNBOUNDED = [
    *[f"{name}.w" for name in ("tid", "ntid", "ctaid", "nctaid")],
    *[f"{name}.{axis}" for name in ("clusterid", "nclusterid", "cluster_ctaid", "cluster_nctaid") for axis in "xyzw"],
    *[f"lanemask_{relation}" for relation in ("eq", "le", "lt", "ge", "gt")],
    *[f"envreg{number}" for number in range(32)],
    *[f"{kind}_smem_size" for kind in ("total", "aggr", "dynamic")],
    *("cluster_ctarank", "cluster_nctarank", "gridid", "smid", "nsmid", "warpid", "nwarpid"),
]
SPECIAL_REGISTERS = {
    register.name: register
    for register in [
        SpecialRegister("laneid", 0, 31),
        *[SpecialRegister(name, 0, extent - 1) for name, extent in _EXTENTS.items()],
        *[SpecialRegister(f"n{name}", 1, extent) for name, extent in _EXTENTS.items()],
        *[SpecialRegister(name, 0, 2**32 - 1) for name in _UNBOUNDED],
    ]
}
"""By PTX's name. LLVM takes a thread's `smid` and `warpid` to stay the same too."""
