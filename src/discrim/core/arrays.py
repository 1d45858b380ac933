"""Array types, and the size of a block that stays in cache."""

from typing import Any

from numpy.typing import NDArray

# The aliases say what an array holds; its width (float32, uint8, ...) is free.
Floats = NDArray[Any]
Ints = NDArray[Any]
Mask = NDArray[Any]
Labels = NDArray[Any]

_BLOCK_CELLS = 1 << 16


def block_rows(width: int) -> int:
    """Rows to a block: few enough for the cache, yet enough to keep a wide product busy."""
    return max(_BLOCK_CELLS // max(width, 1), min(2 * width, 1024, (1 << 22) // max(width, 1)), 1)


def spans(start: int, stop: int, size: int) -> list[slice]:
    return [slice(first, min(first + size, stop)) for first in range(start, stop, size)]
