"""Work on a few trials at a time, so that temporary arrays stay in cache."""

import math
from collections.abc import Iterator

import numpy as np

_BLOCK_VALUES = 2**17  # a megabyte


def trials_in_block(n_values: int) -> int:
    """Give how many trials of so many values to work on at a time."""
    return max(1, _BLOCK_VALUES // n_values)


def trial_slices(x: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
    """Yield a few trials at a time, with their place."""
    step = trials_in_block(math.prod(x.shape[1:]))
    for first in range(0, len(x), step):
        rows = slice(first, first + step)
        yield rows, x[rows]
