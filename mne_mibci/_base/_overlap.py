"""Find trials that hold the same stretch of EEG, in time linear in their number."""

from collections import Counter
from collections.abc import Iterable
from itertools import pairwise
from typing import TypeAlias

import numpy as np
from scipy import fft, ndimage

from ._blocks import trial_slices

#: Two rows, and how much later the second starts, in lengths of a trial.
Link: TypeAlias = tuple[int, int, float]

_N_MIXTURES = 8
_N_BINS = 64  # frequencies that a fingerprint reads
_OVERSAMPLING = 3  # so that no lag falls far between two samples
_LEAST_COHERENCE = 0.6


def place_trials(n_trials: int, links: Iterable[Link]) -> np.ndarray:
    """Give starts on one time axis, in lengths of a trial; earlier links win.

    Linked trials form a stretch. Stretches lie at least a trial's length apart.
    """
    stretch, start = np.arange(n_trials), np.zeros(n_trials)
    members = [[row] for row in range(n_trials)]
    for stays, moves, lag in links:
        if stretch[stays] == stretch[moves]:
            continue
        if len(members[stretch[stays]]) < len(members[stretch[moves]]):
            stays, moves, lag = moves, stays, -lag
        rows = members[stretch[moves]]
        start[rows] += start[stays] + lag - start[moves]
        stretch[rows] = stretch[stays]
        members[stretch[stays]] += rows
    return start + stretch * (np.ptp(start) + 3)


def equal_samples(data: np.ndarray) -> list[Link]:
    """Link each trial to those in which its first samples recur.

    Trials are compared by the steps of one mixture of their channels, which a
    baseline does not change. A few shared samples are enough.
    """
    steps = np.diff(np.cos(np.arange(data.shape[1])) @ data)
    span, links = min(6, steps.shape[1]), []
    sizes = np.abs(steps[:, :span]).max(axis=1, initial=0)
    order = np.argsort(steps, axis=None)
    ranked = steps.ravel()[order]
    for trial in np.flatnonzero(sizes):
        start, slack = steps[trial, :span], 1e-5 * sizes[trial]
        if np.ptp(start) <= slack:  # a ramp, such as an interpolated gap
            continue
        low, high = np.searchsorted(ranked, [start[0] - slack, start[0] + slack])
        others, at = np.divmod(order[low:high], steps.shape[1])
        fits = (at <= steps.shape[1] - span) & (others != trial)
        others, at = others[fits], at[fits]
        found = steps[others[:, None], at[:, None] + np.arange(span)]
        for k in np.flatnonzero(np.abs(found - start).max(axis=1) <= slack):
            links.append((int(others[k]), int(trial), at[k] / data.shape[-1]))
    return links


def coherent_samples(data: np.ndarray) -> list[Link]:
    """Link trials that share EEG under another filter, unit or reference, best first.

    As in audio fingerprinting, each moment is hashed, and only trials with an equal
    hash are compared. A hash holds the quadrants of phase differences between
    mixtures of the channels, which a filter leaves as they are.
    """
    phases = _phases(data)
    n_trials, n_times, _ = phases.shape
    pairs = _equal_hashes(phases)
    coherence = _proven_coherence(phases, pairs, n_trials**2 * n_times)
    # Windows lie at regular steps, so try every row at the commonest ones.
    likely = pairs[:, np.isin(pairs[2], pairs[2, coherence > 0])]
    steps = Counter(zip(likely[1] - likely[0], likely[2], strict=True))
    for (step, lag), _ in steps.most_common(3):
        rows = np.arange(max(0, -step), min(n_trials, n_trials - step))
        more = np.array([rows, rows + step, np.full(len(rows), lag)])
        pairs = np.c_[pairs, more]
        coherence = np.r_[coherence, _proven_coherence(phases, more, n_trials)]
    best = np.argsort(-coherence)[: np.count_nonzero(coherence)]
    return [(early, late, lag / n_times) for early, late, lag in pairs.T[best].tolist()]


def _equal_hashes(phases: np.ndarray) -> np.ndarray:
    """Give the earlier rows, later rows and lags (3, n) at which a hash recurs."""
    n_trials, n_times, n_mixtures = phases.shape
    n_taps = int(np.log2(n_trials * n_times) / 2) + 3  # few chance collisions
    width = n_times - _OVERSAMPLING * ((n_taps - 1) // max(n_mixtures, 1))
    if not n_mixtures or width < n_times / 2:
        return np.empty((3, 0), int)
    places = (divmod(tap, n_mixtures) for tap in range(n_taps))
    taps = [phases[:, _OVERSAMPLING * at :, k][:, :width] for at, k in places]
    hashes = np.zeros((n_trials, width), np.int64)
    for one, other in pairwise(taps):
        turn = one * other.conj()
        hashes = 4 * hashes + 2 * (turn.real > 0) + (turn.imag > 0)
    order = np.argsort(hashes, axis=None, kind="stable")
    rows, times = np.divmod(order, width)
    hit = np.flatnonzero((np.diff(hashes.ravel()[order]) == 0) & (np.diff(rows) != 0))
    lags = times[hit] - times[hit + 1]
    pairs = rows[hit + (lags < 0)], rows[hit + (lags >= 0)], np.abs(lags)
    shape = (n_trials, n_trials, n_times)
    keys = np.unique(np.ravel_multi_index(pairs, shape))
    return np.array(np.unravel_index(keys, shape))


def _proven_coherence(
    phases: np.ndarray, pairs: np.ndarray, n_tried: int
) -> np.ndarray:
    """Give each pair's coherence, or 0 where chance or interference explains it."""
    n_trials, n_times, n_mixtures = phases.shape
    coherence = _coherence(phases, *pairs)
    # Unrelated signals of n free values exceed c with probability (1 - c^2)^n.
    n_free = n_mixtures * (n_times - pairs[2]) / _OVERSAMPLING / 2
    surprise = -n_free * np.log1p(-(np.minimum(coherence, 0.999) ** 2))
    sure = (coherence > _LEAST_COHERENCE) & (surprise > np.log(n_tried) + 7)
    for step in (-2, -1, 1, 2):  # a hum or a stimulus recurs in the next trials too
        early, late, lags = pairs[:, sure]
        other = (late + step) % n_trials
        control = _coherence(phases, early, other, lags) * (other != early)
        sure[sure] = coherence[sure] > control + 0.2
    return coherence * sure


def _coherence(
    phases: np.ndarray, early: np.ndarray, late: np.ndarray, lags: np.ndarray
) -> np.ndarray:
    flat, coherence = phases.reshape(len(phases), -1), np.zeros(len(lags))
    for lag in np.unique(lags):
        some, skip = lags == lag, lag * phases.shape[2]
        shared = flat.shape[1] - skip
        products = np.vecdot(flat[early[some], skip:], flat[late[some], :shared])
        coherence[some] = np.abs(products) / shared
    return coherence


def channel_mixtures(n_channels: int) -> np.ndarray:
    """Give fixed random weights (mixtures, channels) that cancel the reference."""
    mixing = np.random.default_rng(0).standard_normal((_N_MIXTURES, n_channels))
    return mixing - mixing.mean(axis=1, keepdims=True) * (n_channels > 3)


def _phases(data: np.ndarray) -> np.ndarray:
    """Give unit phasors (trials, times, mixtures), white in the trials' common band."""
    n_trials, n_channels, n_times = data.shape
    nothing = np.empty((n_trials, 1, 0))
    if n_times < 16:
        return nothing
    mixing = channel_mixtures(n_channels)
    edge = np.minimum(np.arange(1, n_times), np.arange(n_times - 1, 0, -1)) / n_times
    taper = np.sin(np.pi / 2 * np.minimum(edge / 0.08, 1)) ** 2
    spectra = np.empty((n_trials, _N_MIXTURES, n_times // 2 + 1), np.complex64)
    for rows, some in trial_slices(data):
        steps = np.diff(mixing @ some) * taper
        sizes = np.abs(steps).max(axis=(1, 2), keepdims=True)
        steps /= np.where(sizes > 0, sizes, 1)
        spectra[rows] = fft.rfft(steps.astype(np.float32), n_times)
    power = np.sum(spectra.real**2 + spectra.imag**2, axis=1)
    if not power.any():
        return nothing
    # Under a Hann window the mains is a narrow line, which a median removes.
    some = spectra[power.any(axis=1)][:: n_trials // 200 + 1]
    hann = ndimage.convolve1d(some, [-0.25, 0.5, -0.25])
    common = np.quantile(np.sum(np.abs(hann) ** 2, axis=1), 0.1, axis=0)
    peak = ndimage.median_filter(common, 13).max()
    passed = np.flatnonzero(common >= 3e-3 * peak)
    band = slice(passed[0], min(passed[-1] + 1, passed[0] + _N_BINS))
    level = np.sqrt(np.abs(ndimage.uniform_filter1d(power[:, band], 5)) + 1e-20)
    white = (spectra[..., band] / level[:, None]).swapaxes(1, 2)
    samples = white.reshape(-1, _N_MIXTURES)
    values, vectors = np.linalg.eigh((samples.conj().T @ samples).real)
    kept = values > 1e-5 * values[-1]
    white = white @ (vectors[:, kept] / np.sqrt(values[kept]))
    signals = fft.ifft(white, _OVERSAMPLING * white.shape[1], axis=1)
    return signals / (np.abs(signals) + 1e-20)
