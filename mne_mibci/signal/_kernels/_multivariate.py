"""The compiled sifting of multivariate empirical mode decomposition.

Signals are (groups, times, lanes): a vector holds a group of channels.
"""

import numpy as np
from numpy import uint64

from ._envelopes import (
    BLOCK,
    Envelopes,
    add_envelopes,
    integrate,
    solve_curvatures,
    write_squared_distance,
)
from ._jit import kernel
from ._knots import (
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
from ._sifting import MAX_SIFTINGS, OVERSHOOT, power_of_two
from ._vector import LANES, load, ramp, store

# Rehman and Mandic's thresholds on the envelopes' mean over their amplitude.
_MOSTLY_BELOW, _ALWAYS_BELOW, _EXCEPTIONS = 0.075, 0.75, 0.075
_ROUNDING = 1e-10  # a step, over the peak, that is rounding error


@kernel()
def _project(channels: np.ndarray, direction: np.ndarray, out: np.ndarray) -> None:
    for i in range(0, channels.shape[1], 2 * LANES):
        first = second = ramp(0.0)
        for c in range(uint64(len(direction))):
            first = first + direction[c] * load(channels[c], i)
            second = second + direction[c] * load(channels[c], i + LANES)
        store(out, i, first)
        store(out, i + LANES, second)


@kernel()
def _locate_knots(
    knots: np.ndarray, n_knots: int, n: int, axes: tuple[int, int], samples: np.ndarray
) -> None:
    """Write the inverse gaps and the ``samples`` that `Envelopes` holds."""
    for k in range(uint64(n_knots - 2)):
        knots[SLOPE, k] = 1 / knots[GAP, k]
    for k in range(uint64(n_knots)):
        samples[k] = knots[WHERE, k]
    for near in range(MIRRORED):  # an image takes the values of its extremum
        far = n_knots - 1 - near
        samples[near] = min(2 * axes[0] - samples[near], n - 1)
        samples[far] = max(2 * axes[1] - samples[far], 0)


@kernel()
def _apply_stopping_rule(
    size: np.ndarray, amplitude: np.ndarray, window: tuple[int, int]
) -> tuple[bool, tuple[int, int]]:
    """Tell whether ``window`` alone breaks Rilling's rule, and where to look next.

    The amplitude costs half of a sifting, and a short window is usually enough to
    show that the sifting must go on. Outside the window it is an earlier sifting's,
    and only helps to choose the next: the shortest with twice the exceptions allowed.
    """
    n, inside = len(size), slice(window[0], window[1])
    above = size > _MOSTLY_BELOW * amplitude
    broken = above[inside].sum() > _EXCEPTIONS * n or bool(
        (size[inside] > _ALWAYS_BELOW * amplitude[inside]).any()
    )
    places, count = np.flatnonzero(above), int(2 * _EXCEPTIONS * n)
    if not broken or len(places) <= count:
        return broken, (0, n)
    first = np.argmin(places[count:] - places[: len(places) - count])
    return broken, (places[first], places[first + count] + 1)


@kernel()
def _aligned_zeros(shape: tuple) -> np.ndarray:
    """Start at a cache line, so that no vector straddles two."""
    size = 1
    for length in shape:
        size *= length
    spare = np.zeros(size + LANES)
    first = -(np.int64(spare.ctypes.data) // 8) % LANES
    return spare[first : first + size].reshape(shape)


@kernel()
def _sift_one_mode(
    imf: np.ndarray, directions: np.ndarray, n_siftings: int, cubic: bool
) -> bool:
    """Sift ``imf`` (channels, times) in place into its first IMF; False if none."""
    n_channels, n = imf.shape
    n_groups, padded = -(-n_channels // LANES), (n // WORD + 1) * WORD
    channels = _aligned_zeros((n_channels, padded))
    lines = _aligned_zeros((4, padded + WORD))
    projection, part, squared, distance = lines[0], lines[1], lines[2], lines[3]
    knots, size = knot_table(n), np.zeros(n)
    where, value = knots[WHERE], knots[VALUE]
    samples = np.zeros(len(where), np.int64)
    squares = _aligned_zeros((len(where), LANES))
    pieces = _aligned_zeros((4 * len(where), LANES)).ravel()
    x = _aligned_zeros((n_groups, n, LANES))
    total = _aligned_zeros((n_groups, n, LANES))
    starts = _aligned_zeros((n_groups, 4 * (n // BLOCK + 1), LANES))
    done, window = 0, (0, 0 if n_siftings else n)
    while done < (n_siftings if n_siftings else MAX_SIFTINGS):
        for c in range(n_channels):
            for i in range(n):
                channels[c, i] = x[c // LANES, i, c % LANES] = imf[c, i]
        start, stop = uint64(window[0]), uint64(window[1])
        starts.fill(0)
        total.fill(0)
        distance[start:stop] = 0
        n_envelopes = 0
        for row in range(len(directions)):
            _project(channels, directions[row], projection)
            n_knots = find_extrema(projection, n, where, value) + 2 * MIRRORED
            if n_knots < 3 + 2 * MIRRORED:
                continue
            n_envelopes += 2
            firsts, lasts = write_equations(projection, n, knots, n_knots, cubic)
            _locate_knots(knots, n_knots, n, (firsts[2], lasts[2]), samples)
            for group in range(n_groups):
                envelopes = Envelopes(x[group], knots, n_knots, samples, squares)
                solve_curvatures(envelopes, firsts, lasts)
                add_envelopes(envelopes, cubic, starts[group], total[group])
                if not n_siftings:
                    used = min(LANES, n_channels - group * LANES)
                    out = part if group else squared
                    write_squared_distance(envelopes, used, window, pieces, out)
                    for j in range(start, stop if group else start):
                        squared[j] += part[j]
            for j in range(start, stop):
                distance[j] += np.sqrt(squared[j])
        if not n_envelopes:
            return done > 0
        for group in range(n_groups):
            integrate(starts[group], total[group], cubic)
        if not n_siftings:
            size.fill(0)
            for c in range(n_channels):
                for i in range(n):
                    size[i] += total[c // LANES, i, c % LANES] ** 2
            whole = window == (0, n)
            broken, window = _apply_stopping_rule(np.sqrt(size), distance[:n], window)
            if whole and not broken:
                break
            if not broken:  # the same sifting again, judged at every sample
                continue
        for c in range(n_channels):
            for i in range(n):
                imf[c, i] -= total[c // LANES, i, c % LANES] * (1 / n_envelopes)
        done += 1
    return True


def sift_trial(
    trial: np.ndarray, directions: np.ndarray, n_imfs: int, n_siftings: int
) -> np.ndarray:
    """Give the IMFs (channels, IMFs, times) of one trial (channels, times).

    ``n_siftings`` is 0 for the stopping rule, or a fixed count.
    """
    n_channels, n = trial.shape
    imfs = np.zeros((n_channels, n_imfs, n))
    unit = power_of_two(np.abs(trial).max())
    # A flat channel is set aside, so that its IMFs are exactly zero.
    residue = trial / unit * (np.ptp(trial, axis=1, keepdims=True) > 0)
    limit = OVERSHOOT * residue.var(axis=1).sum()
    for mode in range(n_imfs):
        if np.abs(np.diff(residue)).max() < _ROUNDING:
            break
        for cubic in (True, False):
            imf = residue.copy()
            if not _sift_one_mode(imf, directions, n_siftings, cubic):
                return imfs
            if max(one.var(axis=1).sum() for one in (imf, residue - imf)) <= limit:
                break
        imfs[:, mode] = imf * unit
        residue -= imf
    return imfs
