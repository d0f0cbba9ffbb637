"""The two envelopes of a group of channels, for multivariate EMD.

Signals are (times, lanes): a vector holds the channels, padded with zeros. The knots
and equations are those of a projection, from `_knots`, and serve every channel.
The sum of all envelopes is itself one cubic spline, so it is built from the jumps of
its third derivative and evaluated once.
"""

from typing import NamedTuple

import numpy as np
from numpy import int64, uint64

from ._jit import kernel
from ._knots import ABOVE, BELOW, CURVE, GAP, SLOPE, WHERE
from ._vector import LANES, load, ramp, store

BLOCK = 128  # the sum starts afresh this often, which holds its error near 1e-11
_CUBE, _SQUARE, _SLOPE, _LEVEL = range(4)  # a piece's coefficients


class Envelopes(NamedTuple):
    """Two splines through ``x``, one on the even knots and one on the odd."""

    x: np.ndarray
    knots: np.ndarray  #: with the inverse of each gap in its row of slopes
    n_knots: int
    samples: np.ndarray  #: the sample of ``x`` whose value each knot takes
    squares: np.ndarray  #: (knots, lanes): half the curvature, once it is solved


@kernel()
def solve_curvatures(envelopes: Envelopes, firsts: tuple, lasts: tuple) -> None:
    """Fill ``squares``; ``firsts`` and ``lasts`` are each envelope's end knots.

    The two envelopes take turns, so each carries its state past the other's knot.
    """
    x, knots, n_knots, samples, squares = envelopes
    level, other_level = load(x, samples[2]), load(x, samples[3])
    slope = (level - load(x, samples[0])) * knots[SLOPE, 0]
    other_slope = (other_level - load(x, samples[1])) * knots[SLOPE, 1]
    right = other_right = ramp(0.0)
    for k in range(uint64(2), uint64(n_knots - 2)):
        there = load(x, samples[k + uint64(2)])
        chord = (there - level) * knots[SLOPE, k]
        change = 3 * knots[CURVE, k] * (chord - slope) - knots[BELOW, k] * right
        store(squares, k, change)
        level, other_level = other_level, there
        slope, other_slope, right, other_right = other_slope, chord, other_right, change
    square = other_square = ramp(0.0)
    for back in range(n_knots - 4):
        j = uint64(n_knots - 3 - back)
        solved = load(squares, j) - knots[ABOVE, j] * square
        store(squares, j, solved)
        square, other_square = other_square, solved
    _extend_curvatures(knots, firsts[0], lasts[0], squares)
    _extend_curvatures(knots, firsts[1], lasts[1], squares)


@kernel()
def _extend_curvatures(
    knots: np.ndarray, first: int, last: int, squares: np.ndarray
) -> None:
    """Give an envelope's end knots the curvature that not-a-knot implies."""
    for end, step in ((first, 2), (last, -2)):
        near, far = end + step, end + 2 * step
        ratio = (knots[WHERE, end] - knots[WHERE, near]) / (
            knots[WHERE, near] - knots[WHERE, far]
        )
        if last - first <= 4:  # three knots make a parabola
            far = near
        inner = load(squares, near)
        store(squares, end, inner + ratio * (inner - load(squares, far)))


@kernel()
def _piece(envelopes: Envelopes, k: int) -> tuple:
    """Give the cubic from knot ``k`` to the next of its envelope."""
    x, knots, _, samples, squares = envelopes
    after = uint64(k) + uint64(2)
    here, there, level = load(squares, k), load(squares, after), load(x, samples[k])
    chord = (load(x, samples[after]) - level) * knots[SLOPE, k]
    slope = chord - knots[GAP, k] * (1 / 3) * (here + here + there)
    return (there - here) * (knots[SLOPE, k] * (1 / 3)), here, slope, level


@kernel()
def _moved(cubic: tuple, shift: float) -> tuple:
    """Give a cubic's coefficients about an origin ``shift`` samples on."""
    cube, square, slope, level = cubic
    once = square + shift * cube  # Horner's rule, three times over
    twice = once + shift * cube
    rise = slope + shift * once
    return cube, twice + shift * cube, rise + shift * twice, level + shift * rise


@kernel()
def _knot_before(envelopes: Envelopes, sample: int) -> uint64:
    """Find the knot whose piece holds ``sample``, by halving without a branch."""
    sample = min(sample, len(envelopes.x) - 2)  # no piece starts at the last sample
    k, count = uint64(1), uint64(envelopes.n_knots - 3)
    while count > 1:
        half = count >> uint64(1)
        k += half * uint64(envelopes.knots[WHERE, k + half] <= sample)
        count -= half
    return k


@kernel()
def add_envelopes(
    envelopes: Envelopes, cubic: bool, starts: np.ndarray, jumps: np.ndarray
) -> None:
    """Add both to a sum: its cubic at each block's start, and its jump at each sample.

    What jumps at a knot is the cubic coefficient, or the slope of straight envelopes.
    """
    knots, end = envelopes.knots, len(jumps) - 1
    before = other_before = ramp(0.0)
    for k in range(_knot_before(envelopes, end) + uint64(1)):
        top = _piece(envelopes, k)[_CUBE] if cubic else _piece(envelopes, k)[_SLOPE]
        place = max(int(knots[WHERE, k]), 0)  # the first sample's jump is never read
        store(jumps, place, load(jumps, place) + (top - before))
        before, other_before = other_before, top
    for block in range(-(-end // BLOCK)):
        last = _knot_before(envelopes, block * BLOCK)
        for k in (last - uint64(1), last):
            piece = _moved(_piece(envelopes, k), block * BLOCK - knots[WHERE, k])
            for row in range(4):
                place = 4 * block + row
                store(starts, place, load(starts, place) + piece[row])


@kernel()
def integrate(starts: np.ndarray, jumps: np.ndarray, cubic: bool) -> None:
    """Overwrite ``jumps`` with the values of the sum that `add_envelopes` built."""
    cube = square = slope = level = ramp(0.0)
    for i in range(len(jumps)):
        if cubic:
            cube = cube + load(jumps, i)
        else:
            slope = slope + load(jumps, i)
        if i % BLOCK == 0 and i < len(jumps) - 1:
            row = 4 * (i // BLOCK)
            cube, square = load(starts, row + _CUBE), load(starts, row + _SQUARE)
            slope, level = load(starts, row + _SLOPE), load(starts, row + _LEVEL)
        store(jumps, i, level)
        cube, square, slope, level = _moved((cube, square, slope, level), 1.0)


@kernel()
def write_squared_distance(
    envelopes: Envelopes,
    n_channels: int,
    window: tuple[int, int],
    pieces: np.ndarray,
    out: np.ndarray,
) -> None:
    """Evaluate the envelopes' squared distance at the samples in ``window``.

    ``pieces`` is flat room for four vectors a knot. Here a vector holds samples, and
    each piece overwrites the overshoot of the last.
    """
    knots, one, (start, end) = envelopes.knots, uint64(1), window
    first, last = _knot_before(envelopes, start), _knot_before(envelopes, end - 1)
    other = _piece(envelopes, first - one)
    for k in range(first, last + one):
        piece = _piece(envelopes, k)
        other = _moved(other, knots[WHERE, k] - knots[WHERE, k - one])
        for row in range(4):
            store(pieces, (4 * int64(k) + row) * LANES, piece[row] - other[row])
        other = piece
    for k in range(first, last + one):
        stop = end if k == last else int(knots[WHERE, k + one])
        while start < stop:
            t, squares = ramp(1.0) + (start - knots[WHERE, k]), ramp(0.0)
            for c in range(LANES):  # a fixed count, so that it is unrolled
                if c == n_channels:
                    break
                place = 4 * int64(k) * LANES + c
                gap = t * pieces[uint64(place)] + pieces[uint64(place + LANES)]
                gap = t * gap + pieces[uint64(place + _SLOPE * LANES)]
                gap = t * gap + pieces[uint64(place + _LEVEL * LANES)]
                squares = squares + gap * gap
            store(out, start, squares)
            start += LANES
        start = stop
