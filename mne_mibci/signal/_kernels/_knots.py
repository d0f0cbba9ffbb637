"""The knots of a signal's two envelopes, and the equations of their splines.

Maxima and minima alternate, so both envelopes share one list of knots: the even
knots belong to one and the odd knots to the other. Unsigned indices spare numba
its test for negative ones, which would stop loops from vectorising.
"""

import numpy as np
from numpy import uint64

from ._jit import kernel, lowest_bit
from ._vector import LANES, exceeds, load

_RESCALED = 48  # knots over which a minor, at most (8 n) ** 24, cannot overflow
MIRRORED = 4  # knots added at each end: two maxima and two minima
WORD = 64

# Which extremum, counted from the end, each added knot is an image of.
_ABOUT_EXTREMUM = (1, 2, 3, 4)
_ABOUT_END = (1, 0, 3, 2)
_END_IS_EXTREMUM = (-1, 0, 1, 2)


@kernel()
def _rising_steps(x: np.ndarray, start: int) -> uint64:
    """Pack whether ``x`` rises after each of 64 samples into one word."""
    word = uint64(0)
    for bit in range(0, WORD, LANES):
        i = start + bit
        word |= exceeds(load(x, i + 1), load(x, i)) << uint64(bit)
    return word


@kernel()
def _plateau_extremum(x: np.ndarray, n: int, i: int) -> int:
    """Give the middle of the plateau at ``i``, or -1 if it is a shelf or an end."""
    first = last = i
    while first > 0 and x[first - 1] == x[i]:
        first -= 1
    while last < n - 1 and x[last + 1] == x[i]:
        last += 1
    # As in EMD-signal, a plateau from the second sample on counts as an end.
    if first <= 1 or last == n - 1 or (x[first - 1] < x[i]) != (x[last + 1] < x[i]):
        return -1
    return int(np.rint((first + last) / 2))


@kernel()
def find_extrema(x: np.ndarray, n: int, where: np.ndarray, value: np.ndarray) -> int:
    """List the extrema from slot `MIRRORED` on, and count them.

    Direction changes are found 64 at a time, so only they cost a branch.
    """
    slot = uint64(MIRRORED)
    rose_before = uint64(x[1] > x[0])
    for start in range(0, n - 1, WORD):
        rises = _rising_steps(x, start)
        turns = rises ^ ((rises << uint64(1)) | rose_before)
        rose_before = rises >> uint64(WORD - 1)
        if n - 1 - start < WORD:
            turns &= (uint64(1) << uint64(n - 1 - start)) - uint64(1)
        while turns:
            i = start + lowest_bit(turns)
            turns &= turns - uint64(1)
            height = x[uint64(i)]
            if height == x[uint64(i - 1)] or height == x[uint64(i + 1)]:
                i = _plateau_extremum(x, n, i)
            where[slot] = i
            value[slot] = height
            slot += uint64(i >= 0)
    return int(slot) - MIRRORED


@kernel()
def _mirror(
    where: np.ndarray,
    value: np.ndarray,
    outer: int,
    inward: int,
    n_extrema: int,
    end: int,
    end_value: float,
) -> tuple[int, int, int]:
    """Add knots beyond slot ``outer`` by Rilling's rule.

    Returns the outermost real slot of the even and of the odd envelope, and the
    sample about which the knots were mirrored.
    """
    nearest, second = value[outer], value[outer + inward]
    reach = where[outer + inward * (min(MIRRORED, n_extrema - 1) - 1)]
    if end_value <= second if nearest > second else end_value >= second:
        sources, axis = _END_IS_EXTREMUM, float(end)
    elif (2 * where[outer] - reach - end) * inward <= 0:
        sources, axis = _ABOUT_EXTREMUM, where[outer]
    else:  # images about the extremum would not reach the end
        sources, axis = _ABOUT_END, float(end)

    even = odd = outer
    for k in range(MIRRORED):
        slot, source = outer - inward * (k + 1), outer + inward * sources[k]
        if sources[k] >= n_extrema:  # a filler that no envelope uses
            where[slot] = where[slot + 2 * inward] - inward
            value[slot] = value[slot + 2 * inward]
            continue
        where[slot] = end if sources[k] < 0 else 2 * axis - where[source]
        value[slot] = end_value if sources[k] < 0 else value[source]
        even, odd = (even, slot) if slot % 2 else (slot, odd)
    return even, odd, int(axis)


# Rows of the knot table.
WHERE, VALUE, GAP, SLOPE, BELOW, MAIN, ABOVE, CURVE, CUBE = range(9)


@kernel()
def knot_table(n: int) -> np.ndarray:
    """Make room for the knots of ``n`` samples."""
    return np.zeros((CUBE + 1, n + 2 * MIRRORED + 1))


@kernel()
def write_equations(
    x: np.ndarray, n: int, knots: np.ndarray, n_knots: int, cubic: bool
) -> tuple[tuple, tuple]:
    """Write and factor the tridiagonal equations for a sixth of each curvature.

    Their right side is `CURVE` times the change of slope. Returns what `_mirror`
    gives at each end.
    """
    where, value, n_extrema = knots[WHERE], knots[VALUE], n_knots - 2 * MIRRORED
    firsts = _mirror(where, value, MIRRORED, 1, n_extrema, 0, x[0])
    lasts = _mirror(
        where, value, n_knots - MIRRORED - 1, -1, n_extrema, n - 1, x[n - 1]
    )
    two = uint64(2)
    for k in range(uint64(n_knots - 2)):
        knots[GAP, k] = knots[WHERE, k + two] - knots[WHERE, k]
    for k in range(uint64(n_knots - 4)):
        before, after = knots[GAP, k], knots[GAP, k + two]
        knots[BELOW, k + two] = before
        knots[MAIN, k + two] = 2 * (before + after)
        knots[ABOVE, k + two] = after
        knots[CURVE, k + two] = cubic
    for side in range(2):
        _close_equations(knots, firsts[side], lasts[side])
    _divide_by_pivots(knots, n_knots)
    return firsts, lasts


@kernel()
def _close_equations(knots: np.ndarray, first: int, last: int) -> None:
    """Fold the not-a-knot condition into an envelope's outer equations."""
    if last - first > 4:  # three knots make a natural spline
        for row, outer, inner in (
            (first + 2, BELOW, ABOVE),
            (last - 2, ABOVE, BELOW),
        ):
            outer_gap, inner_gap = knots[outer, row], knots[inner, row]
            knots[MAIN, row] = outer_gap + 2 * inner_gap
            knots[inner, row] = inner_gap - outer_gap
            knots[CURVE, row] *= inner_gap / (outer_gap + inner_gap)
    knots[BELOW, first + 2] = knots[ABOVE, last - 2] = 0


@kernel()
def _divide_by_pivots(knots: np.ndarray, n_knots: int) -> None:
    """Factor the equations, which leaves one product a knot in each direction.

    A pivot is the ratio of two leading minors. Their recurrence has no division to
    wait for, and the envelopes take turns in it. `MAIN` and `CUBE` are overwritten.
    """
    two, stop = uint64(2), uint64(n_knots - 2)
    for k in range(two, stop):
        knots[CUBE, k] = knots[BELOW, k] * knots[ABOVE, k - two]
    minor = other_minor = before = other_before = 1.0
    for first in range(2, n_knots - 2, _RESCALED):
        for k in range(uint64(first), uint64(min(first + _RESCALED, n_knots - 2))):
            after = knots[MAIN, k] * minor - knots[CUBE, k] * before
            knots[CUBE, k], knots[MAIN, k] = minor, after
            before, other_before = other_before, minor
            minor, other_minor = other_minor, after
        before, other_before = before / minor, other_before / other_minor
        minor = other_minor = 1.0
    for k in range(two, stop):
        inverse = knots[CUBE, k] / knots[MAIN, k]
        knots[BELOW, k] *= inverse
        knots[ABOVE, k] *= inverse
        knots[CURVE, k] *= inverse
