"""Trials read a few at a time, so that lists and picks cost no copy of the whole."""

import math
from bisect import bisect
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Any, TypeAlias

import numpy as np

_SLICE_SAMPLES = 2**17  # a megabyte, which stays in cache


class Stack:
    """Some channels of some real arrays, seen as one float64 array of trials.

    The arrays are (trials, [planes,] channels, times). ``stack[trials]`` and
    ``stack[trials, channels]`` take slices, and may give a view: never write to it.
    """

    def __init__(
        self, blocks: Sequence[np.ndarray], columns: Sequence[Sequence[int]]
    ) -> None:
        self._blocks, self._columns = blocks, columns
        *self._starts, n_trials = accumulate(map(len, blocks), initial=0)
        *planes, _, n_times = blocks[0].shape[1:]
        self.shape = (n_trials, *planes, len(columns[0]), n_times)
        self.ndim = len(self.shape)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, key: slice | tuple[slice, slice]) -> np.ndarray:
        trials, channels = key if isinstance(key, tuple) else (key, slice(None))
        rows, pieces = range(len(self))[trials], []
        for k in range(bisect(self._starts, rows[0]) - 1, len(self._blocks)):
            first, stop = rows.start - self._starts[k], rows.stop - self._starts[k]
            if stop <= 0:
                break
            own = slice(first if first >= 0 else first % rows.step, stop, rows.step)
            pieces.append(_pick(self._blocks[k][own], self._columns[k][channels]))
        if len(pieces) == 1:
            return np.asarray(pieces[0], np.float64)
        return np.concatenate(pieces, dtype=np.float64)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self[:], dtype, copy=copy)

    def copy(self) -> np.ndarray:
        """Give a new array of all the trials."""
        out = np.empty(self.shape)
        for rows, some in trial_slices(self):
            out[rows] = some
        return out

    def with_channels(self, keep: Sequence[int] | np.ndarray) -> "Stack":
        """Keep some of the channels."""
        return Stack(self._blocks, [[own[k] for k in keep] for own in self._columns])


Signals: TypeAlias = np.ndarray | Stack


def trial_slices(x: Any) -> Iterator[tuple[slice, np.ndarray]]:
    """Yield a few trials at a time, with their place, of whatever has a shape."""
    step = max(1, _SLICE_SAMPLES // math.prod(x.shape[1:]))
    for first in range(0, len(x), step):
        rows = slice(first, first + step)
        yield rows, x[rows]


def mix_channels(matrix: np.ndarray, x: Signals) -> np.ndarray:
    """Give ``matrix @ x``."""
    out = np.empty((len(x), len(matrix), x.shape[-1]))
    for rows, some in trial_slices(x):
        np.matmul(matrix, some, out=out[rows])
    return out


def _pick(block: np.ndarray, columns: Sequence[int]) -> np.ndarray:
    """Pick channels; a run of neighbours needs no copy."""
    first, stop = columns[0], columns[0] + len(columns)
    if list(columns) == list(range(first, stop)):
        return block[..., first:stop, :]
    return block.take(columns, axis=-2)
