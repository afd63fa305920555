"""How the cost of an unrolled claim grows with its lanes: python -m benchmarks.lanes_growth"""

import tempfile
from pathlib import Path

from benchmarks.measure import LANEPROOF, measure

CLAIMS = """
@claim
def pack(v: Lanes[U8]):
    assume(len(v) == N)
    out = Lanes([v[2 * i] & 15 | v[2 * i + 1] << 4 for i in range(N // 2)])
    assert all(out[i // 2] >> 4 * (i % 2) & 15 == v[i] & 15 for i in range(N))

@claim
def masked_copy(v: Lanes[U8 | Undefined], mask: Lanes[bool]):
    assume(len(v) == N and len(mask) == N)
    out = Lanes.filled(N, U8(0))
    for i in range(N):
        if mask[i] and not isinstance(v[i], Undefined):
            out[i] = v[i]
    assert all(refines(out[i], v[i]) if mask[i] else out[i] == 0 for i in range(N))

@claim
def every_length(v: Lanes[U8]):
    bound(len(v) <= N)
    out = Lanes([lane + 1 for lane in v])
    assert all(out[i] - 1 == v[i] for i in range(len(v)))

@claim(expect="refuted")
def last_lane_wrong(v: Lanes[U8]):
    bound(len(v) <= N)
    assert Lanes([v[i % (N - 1)] for i in range(len(v))]) == v
"""

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "lanes.py")
        for name in ("pack", "masked_copy", "every_length", "last_lane_wrong"):
            for lanes in (32, 320):
                path.write_text(f"from laneproof import *\nN = {lanes}\n{CLAIMS}")
                usage = measure([*LANEPROOF, "prove", path, "-k", name])
                print(f"{name:16}{lanes:4} lanes{usage.cpu:6.2f} CPU s{usage.megabytes:5.0f} MB   exit {usage.status}")
