"""Claims for test_row_loops.py."""

from laneproof import U8, U32, Lanes, assume, claim, invariant


def addresses(n, width, pitch, stride, extra=0):
    out = Lanes[U32]()
    start = address = column = U32(0)
    for i in range(n):  # noqa: B007
        out.append(address)
        column += 1
        address += stride
        if column == width + extra:
            start += pitch
            address, column = start, U32(0)
    return out


def wanted(i, width, pitch, stride):
    return U32(i // int(width) * int(pitch) + i % int(width) * int(stride))


@invariant(addresses)
def by_division(out, i, width, pitch, stride, start, address, column):
    return (
        column == i % int(width)
        and start == U32(i // int(width)) * pitch
        and address == start + column * stride
        and len(out) == i
        and all(out[j] == wanted(j, width, pitch, stride) for j in range(i))
    )


@invariant(addresses, start=lambda: {"row": 0}, step=lambda row, column: {"row": row + 1 if column == 0 else row})
def by_ghost(out, i, width, pitch, stride, start, address, column, row):
    return (
        column < width
        and i == row * int(width) + int(column)
        and address == U32(row) * pitch + column * stride
        and start == address - stride * column
        and len(out) == i
        and all(out[j] == wanted(j, width, pitch, stride) for j in range(i))
    )


def check_addresses(n, width, pitch, stride, extra=0):
    assume(0 < width < 2**31)
    out = addresses(n, width, pitch, stride, extra)
    assert all(out[i] == wanted(i, width, pitch, stride) for i in range(n))


@claim(using=[by_division])
def counters_follow_division(n: U32, width: U32, pitch: U32, stride: U32):
    check_addresses(n, width, pitch, stride)


@claim(using=[by_ghost])
def a_column_counter_serves_too(n: U32, width: U32, pitch: U32, stride: U32):
    check_addresses(n, width, pitch, stride)


@claim(using=[by_division], expect="refuted")
def a_row_too_long(n: U32, width: U32, pitch: U32, stride: U32):
    check_addresses(n, width, pitch, stride, 1)


def tile(image, rows, columns, pitch):
    out = Lanes[U8]()
    for row in range(rows):
        for column in range(columns):
            out.append(image[row * pitch + column])
    return out


def is_tile(out, image, columns, pitch):
    return all(out[i] == image[i // columns * pitch + i % columns] for i in range(len(out)))


@invariant(tile, "for row")
def whole_rows(out, image, columns, pitch, row):
    return len(out) == row * columns and is_tile(out, image, columns, pitch)


@invariant(tile, "for column")
def part_of_a_row(out, image, columns, pitch, row, column):
    return len(out) == row * columns + column and is_tile(out, image, columns, pitch)


@claim(using=[whole_rows, part_of_a_row])
def nested_loops_copy_a_tile(image: Lanes[U8], rows: int, columns: int, pitch: int):
    assume(rows >= 0 and 0 < columns <= pitch and rows * pitch <= len(image))
    out = tile(image, rows, columns, pitch)
    assert len(out) == rows * columns and is_tile(out, image, columns, pitch)


def transpose(matrix, rows, columns):
    out = Lanes.filled(len(matrix), U8(0))
    for i in range(len(matrix)):
        out[i % columns * rows + i // columns] = matrix[i]
    return out


@invariant(transpose)
def moved(out, matrix, rows, columns, i, row, column):
    return len(out) == len(matrix) and (
        row * columns + column >= i or out[column * rows + row] == matrix[row * columns + column]
    )


@claim(using=[moved])
def transposing_moves_each_element(matrix: Lanes[U8], rows: int, columns: int, row: int, column: int):
    assume(0 <= row < rows and 0 <= column < columns and len(matrix) == rows * columns)
    assert transpose(matrix, rows, columns)[column * rows + row] == matrix[row * columns + column]
