"""The compiled sifting of empirical mode decomposition."""

import math

import numpy as np
from numpy import uint64

from ._jit import kernel
from ._knots import (
    ABOVE,
    BELOW,
    CUBE,
    CURVE,
    GAP,
    MIRRORED,
    SLOPE,
    VALUE,
    WHERE,
    WORD,
    find_extrema,
    knot_table,
    write_equations,
)
from ._vector import LANES, ramp, store

MAX_SIFTINGS = 999
# Splines swing wildly across a long stretch with no extremum. If an IMF or what it
# leaves has this many times the signal's variance, it is sifted again with straight
# lines for envelopes.
OVERSHOOT = 2.0
_ENERGY_SHARE = 0.2  # a sifting that removes less can be the last
_ROUNDING = 1e-26  # mean square step, over the squared peak, that is rounding error


@kernel()
def _solve_equations(knots: np.ndarray, n_knots: int) -> None:
    """Solve both envelopes at once, so that one's products hide the other's."""
    two = uint64(2)
    for k in range(uint64(n_knots - 2)):
        knots[SLOPE, k] = (knots[VALUE, k + two] - knots[VALUE, k]) / knots[GAP, k]
    for k in range(uint64(n_knots - 4)):
        knots[CURVE, k + two] *= knots[SLOPE, k + two] - knots[SLOPE, k]
    right = other_right = 0.0
    for k in range(two, uint64(n_knots - 2)):
        right, other_right = other_right, knots[CURVE, k] - knots[BELOW, k] * right
        knots[CURVE, k] = other_right
    curve = other_curve = 0.0
    for back in range(n_knots - 4):
        j = uint64(n_knots - 3 - back)
        curve, other_curve = other_curve, knots[CURVE, j] - knots[ABOVE, j] * curve
        knots[CURVE, j] = other_curve


@kernel()
def _extend_curvature(knots: np.ndarray, first: int, last: int) -> None:
    """Give an envelope's end knots the curvature that not-a-knot implies."""
    for end, step in ((first, 2), (last, -2)):
        near, far = end + step, end + 2 * step
        knots[CURVE, end] = 0
        if last - first > 4:
            ratio = (knots[WHERE, end] - knots[WHERE, near]) / (
                knots[WHERE, near] - knots[WHERE, far]
            )
            change = knots[CURVE, near] - knots[CURVE, far]
            knots[CURVE, end] = knots[CURVE, near] + ratio * change


@kernel()
def _write_envelope_sum(
    knots: np.ndarray, n_knots: int, n: int, total: np.ndarray
) -> None:
    """Evaluate the sum of the envelopes, which is one cubic between extrema.

    Each piece is written in whole vectors; the next overwrites its overshoot.
    """
    one, two = uint64(1), uint64(2)
    for k in range(uint64(n_knots - 2)):
        gap, here, there = knots[GAP, k], knots[CURVE, k], knots[CURVE, k + two]
        knots[CUBE, k] = (there - here) / gap
        knots[SLOPE, k] -= gap * (2 * here + there)

    for k in range(one, uint64(n_knots - 2)):
        origin, j = knots[WHERE, k], k - one
        # Move the other envelope's cubic to this origin.
        shift = origin - knots[WHERE, j]
        cube, square, slope = knots[CUBE, j], 3 * knots[CURVE, j], knots[SLOPE, j]
        level = knots[VALUE, j] + shift * (slope + shift * (square + shift * cube))
        slope += shift * (2 * square + 3 * shift * cube)
        square += 3 * shift * cube
        cube, square = cube + knots[CUBE, k], square + 3 * knots[CURVE, k]
        slope, level = slope + knots[SLOPE, k], level + knots[VALUE, k]
        start, stop = max(int(origin), 0), int(knots[WHERE, k + one])
        if stop >= n - 1:
            stop = n
        while start < stop:
            for lane in (start, start + LANES):  # two at a time halve the branches
                t = ramp(1.0) + (lane - origin)
                store(total, lane, ((cube * t + square) * t + slope) * t + level)
            start += 2 * LANES
        if stop == n:
            break


@kernel(reorder=True)
def _subtract_mean(x: np.ndarray, n: int, total: np.ndarray) -> float:
    """Subtract the envelopes' mean; give the share of the energy that it held."""
    removed = before = 0.0
    for i in range(n):
        mean = 0.5 * total[i]
        removed += mean * mean
        before += x[i] * x[i]
        x[i] -= mean
    return removed / before


@kernel()
def _straddle_zero(knots: np.ndarray, n_knots: int) -> bool:
    """Tell whether no maximum is negative and no minimum positive."""
    sign = 1.0 if knots[VALUE, MIRRORED] > knots[VALUE, MIRRORED + 1] else -1.0
    for k in range(n_knots):
        if sign * knots[VALUE, k] < 0:
            return False
        sign = -sign
    return True


@kernel()
def _count_crossings(x: np.ndarray, n: int) -> int:
    """Count zero crossings; a run of zeros is one."""
    count = int(x[0] == 0)
    for i in range(n - 1):
        here, after = x[i], x[i + 1]
        count += ((here > 0) & (after <= 0)) | ((here < 0) & (after >= 0))
    return count


@kernel()
def _sift_one_mode(
    x: np.ndarray,
    n: int,
    n_siftings: int,
    cubic: bool,
    knots: np.ndarray,
    total: np.ndarray,
) -> bool:
    """Sift ``x`` in place into its first IMF; False if it has none."""
    where, value = knots[WHERE], knots[VALUE]
    n_extrema = find_extrema(x, n, where, value)
    for _ in range(n_siftings if n_siftings else MAX_SIFTINGS):
        if n_extrema < 3:
            break
        n_knots = n_extrema + 2 * MIRRORED
        firsts, lasts = write_equations(x, n, knots, n_knots, cubic)
        _solve_equations(knots, n_knots)
        for side in range(2):
            _extend_curvature(knots, firsts[side], lasts[side])
        _write_envelope_sum(knots, n_knots, n, total)

        small_step = _subtract_mean(x, n, total) < _ENERGY_SHARE
        settled = not n_siftings and small_step and _straddle_zero(knots, n_knots)
        n_extrema = find_extrema(x, n, where, value)
        if settled and abs(n_extrema - _count_crossings(x, n)) <= 1:
            return True
    return n_extrema >= 3


@kernel(reorder=True)
def _peak(x: np.ndarray) -> float:
    peak = 0.0
    for i in range(len(x)):
        peak = max(peak, abs(x[i]))
    return peak


@kernel(reorder=True)
def _load(source: np.ndarray, factor: float, x: np.ndarray) -> float:
    """Copy a scaled signal into the workspace; give its mean square step."""
    for i in range(len(source)):
        x[i] = source[i] * factor
    steps = 0.0
    for i in range(len(source) - 1):
        steps += (x[i + 1] - x[i]) ** 2
    return steps / len(source)


@kernel(reorder=True)
def _larger_variance(x: np.ndarray, source: np.ndarray, factor: float) -> float:
    """Give the variance of ``x`` or of what it leaves of the scaled ``source``."""
    total = squares = rest_total = rest_squares = 0.0
    offset = source[0] * factor - x[0]
    for i in range(len(source)):
        own, rest = x[i] - x[0], source[i] * factor - x[i] - offset
        total, squares = total + own, squares + own * own
        rest_total, rest_squares = rest_total + rest, rest_squares + rest * rest
    n = len(source)
    return max(squares - total**2 / n, rest_squares - rest_total**2 / n) / n


@kernel()
def power_of_two(peak: float) -> float:
    """Give a scale that divides without rounding, so no unit overflows an energy."""
    return math.ldexp(1.0, max(math.frexp(peak)[1] - 1, -1000))


@kernel()
def sift_rows(
    signals: np.ndarray, n_siftings: int, imfs: np.ndarray, residues: np.ndarray
) -> None:
    """Fill ``imfs`` (signals, IMFs, times) and ``residues`` (signals, times).

    ``n_siftings`` is 0 for the stopping rule, or a fixed count.
    """
    n = signals.shape[1]
    x = np.zeros(n + WORD + 1)
    total = np.zeros(n + 2 * LANES)
    knots = knot_table(n)
    for row in range(len(signals)):
        residue = residues[row]
        for i in range(n):
            residue[i] = signals[row, i]
        unit = power_of_two(_peak(residue))
        _load(residue, 1 / unit, x)
        limit = OVERSHOOT * _larger_variance(x, residue, 1 / unit)
        found = True
        for mode in range(imfs.shape[1]):
            imf = imfs[row, mode]
            for cubic in (True, False):
                found = (
                    found
                    and _load(residue, 1 / unit, x) > _ROUNDING
                    and _sift_one_mode(x, n, n_siftings, cubic, knots, total)
                )
                if not found or _larger_variance(x, residue, 1 / unit) <= limit:
                    break
            weight = unit if found else 0.0
            for i in range(n):
                imf[i] = x[i] * weight
                residue[i] -= imf[i]
