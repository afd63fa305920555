"""The proof for every lane count, written straight in z3: `python in_z3.py induction | one-byte`.

`induction` asks what laneproof asks: each index is in bounds, a pass keeps the invariant, and after the tail the buffer
has the right length and bytes. `one-byte` asks less: it takes for granted that pass j writes byte j and no other.
"""

import sys

import z3


def prove(*facts):
    solver = z3.Solver()
    solver.add(*facts)
    if solver.check() != z3.unsat:
        sys.exit("not proved")


def check(bits, form):
    lane = z3.Function("lane", z3.BitVecSort(32), z3.BitVecSort(bits))
    count, done, address = z3.BitVecs("count done address", 32)
    per_byte = 8 // bits
    whole, tail = z3.UDiv(count, per_byte), z3.URem(count, per_byte)

    def wide(word):
        return z3.ZeroExt(32, word)

    def merge(start, end):
        byte = z3.BitVecVal(0, 8)
        for slot in range(per_byte):
            byte |= z3.If(z3.ULT(slot, end - start), z3.ZeroExt(8 - bits, lane(start + slot)), 0) << slot * bits
        return byte

    def is_right(byte):
        """At `address`, one bit at a time, with the bits counted in 64-bit arithmetic."""
        facts = []
        for bit in range(8):
            rank = z3.UDiv(8 * wide(address) + bit, bits)
            wanted = z3.Extract(bit % bits, bit % bits, lane(z3.Extract(31, 0, rank)))
            facts.append(z3.Implies(z3.ULT(rank, wide(count)), z3.Extract(bit, bit, byte) == wanted))
        return z3.And(facts)

    size = z3.UDiv(wide(count) * bits + 7, 8)
    last = merge(count - tail, count)
    if form == "one-byte":
        byte = z3.If(z3.ULT(address, whole), merge(address * per_byte, (address + 1) * per_byte), last)
        prove(z3.ULT(wide(address), size), z3.Not(is_right(byte)))
        return
    out = z3.Array("out", z3.BitVecSort(32), z3.BitVecSort(8))
    start, end = done * per_byte, (done + 1) * per_byte
    held = z3.Implies(z3.ULT(address, done), is_right(out[address]))
    for first, stop, reached in ((start, end, z3.ULT(done, whole)), (count - tail, count, tail != 0)):
        prove(reached, z3.Or([z3.And(z3.ULT(s, stop - first), z3.UGE(first + s, count)) for s in range(per_byte)]))
    after = z3.Store(out, done, merge(start, end))
    prove(z3.ULT(done, whole), held, z3.ULE(address, done), z3.Not(is_right(after[address])))
    prove(wide(whole) + z3.If(tail != 0, z3.BitVecVal(1, 64), 0) != size)
    final = z3.If(tail != 0, z3.Store(out, done, last), out)
    prove(done == whole, held, z3.ULT(wide(address), size), z3.Not(is_right(final[address])))


for width in (4, 2, 1):
    check(width, sys.argv[1])
