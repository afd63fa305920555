"""The reviewed packer in plain Python, with a contract for CrossHair."""


def specified(lanes: list[int], bits: int) -> list[int]:
    joined = sum(lane * 2 ** (rank * bits) for rank, lane in enumerate(lanes))
    return [joined // 256**address % 256 for address in range((len(lanes) * bits + 7) // 8)]


def merge(lanes: list[int], bits: int) -> int:
    byte = 0
    for slot, lane in enumerate(lanes):
        byte |= lane << slot * bits
    return byte


def pack(lanes: list[int], bits: int) -> list[int]:
    """
    pre: bits in (1, 2, 4) and all(0 <= lane < 2**bits for lane in lanes)
    post: __return__ == specified(lanes, bits)
    """
    per_byte = 8 // bits
    whole, tail = divmod(len(lanes), per_byte)
    out = [merge(lanes[byte_index : byte_index + per_byte], bits) for byte_index in range(whole)]
    if tail:
        out.append(merge(lanes[whole * per_byte :], bits))
    return out
