"""The one rule by which large matrices are cut into blocks.

A block's size depends only on the matrix's shape, never on the machine. Sums are rounded block by block, so a change
here moves the last digits of results.
"""

BLOCK = 1 << 21  # values in a block, so that no temporary array is as large as the data
CACHED = 1 << 17  # values in a block that is to stay in the processor's cache while it is used several times


def lines_per_block(length: int, values: int | None = None, *, least: int = 1) -> int:
    """How many rows or columns of this `length` make a block of `values` values, which defaults to BLOCK.

    `least` keeps a block wide enough for its matrix products to run at full speed.
    """
    return max((values or BLOCK) // max(length, 1), least)


def ranges(count: int, size: int) -> list[slice]:
    """Slices of `size` that together cover range(count). The last may reach beyond it."""
    return [slice(start, start + size) for start in range(0, count, size)]


def column_blocks(height: int, width: int) -> tuple[slice, ...]:
    """Ranges of columns that cut a float64 matrix into blocks for the processor's cache.

    In a tall matrix few columns would fit, so a block then has up to 512 columns all the same.
    """
    least = min(lines_per_block(height, least=64), 512)
    return tuple(ranges(width, lines_per_block(height, CACHED, least=least)))
