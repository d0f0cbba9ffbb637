"""The stage that needs no labels: from trials to spectra, and on to covariances."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import fft
from scipy.signal import windows

from .._base._checks import check_length
from ..signal._csp import centred_slices
from ._regions import Bands

N_DELAYS, DELAY = 4, 0.025  # copies, and seconds between them
N_DELAYED = 10  # the strongest components; the cost grows with the cube
# The first two of these delays, less the last two, give each of the four lags once.
_COPIES = np.array([1, 0, -2])
_LEAST_SECONDS = 0.25
_BLOCK = 8  # trials
_HALVES = np.array([[0], [1]])


@dataclass(frozen=True)
class Spectra:
    """Fourier coefficients of each trial's early and late half, within some bands."""

    #: (trials, 2, channels, 2 * bins): real and imaginary parts in turn.
    values: np.ndarray
    #: Each bin's hertz.
    freqs: np.ndarray
    #: (bands, 2): where each band starts and stops along the last axis.
    edges: np.ndarray
    #: (trials, channels): the power, added up over the bands.
    powers: np.ndarray
    #: Some filters on all channels, and each trial's covariances through them.
    known: "tuple[np.ndarray, Covariances] | None" = None

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: np.ndarray) -> "Spectra":
        values, powers = self.values[rows], self.powers[rows]
        known = self.known and (self.known[0], self.known[1][rows])
        return Spectra(values, self.freqs, self.edges, powers, known)

    def take(self, rows: np.ndarray, channels: np.ndarray | None = None) -> "Spectra":
        """Copy some trials, on some or all channels."""
        if channels is None:
            return self[rows]
        values = self.values[rows[:, None, None], _HALVES, channels]
        return Spectra(values, self.freqs, self.edges, self.powers[rows][:, channels])


@dataclass(frozen=True)
class Covariances:
    """What the decoder keeps of some signals: for each trial, or on average."""

    #: ([trials, 2,] bands, signals, signals)
    bands: np.ndarray
    #: ([trials,] n, n), as `delay_covariances` gives them.
    delays: np.ndarray

    def __getitem__(self, rows: np.ndarray | slice) -> "Covariances":
        return Covariances(self.bands[rows], self.delays[rows])

    @property
    def power(self) -> np.ndarray:
        """Each trial's overall power."""
        return np.einsum("...ii", self.delays)


def levelled(weights: np.ndarray, powers: np.ndarray) -> np.ndarray:
    """Give weights that also bring each trial to the geometric mean power."""
    alive = (powers > 0) & (weights > 0)
    if not alive.any():
        raise ValueError("Every channel is flat, so there is nothing to learn from.")
    weights = weights * alive / weights[alive].sum()
    powers = np.where(alive, powers, 1)
    return weights * np.exp(weights @ np.log(powers)) / powers


def half_spectra(data: np.ndarray, sfreq: float, bands: Bands) -> Spectra:
    """Transform trials (trials, channels, times) under two overlapping windows.

    Imagery is strongest soon after the cue and then fades, so the halves are kept
    apart. Their powers add up to the whole trial's.
    """
    n_times, low, high = data.shape[-1], bands[0][0], bands[-1][1]
    if sfreq < 2 * high:
        raise ValueError(
            f"The decoder reads up to {high:g} Hz, so it needs a rate of at least "
            f"{2 * high:g} Hz; got {sfreq:g} Hz. Resample less, or use "
            "make_selection_pipeline()."
        )
    check_length(n_times, math.ceil(_LEAST_SECONDS * sfreq), "Band power")
    # At least a bin a hertz, and a length that the FFT is quick at.
    n_fft = fft.next_fast_len(max(n_times, math.ceil(sfreq)), real=True)
    edges = np.ceil(np.multiply([(low, high), *bands], n_fft / sfreq) - 1e-6)
    (first, stop), edges = edges[0].astype(int), edges[1:].astype(int)
    halves = _half_windows(n_times) * 2 / math.sqrt(n_times * n_fft)
    values = np.empty((len(data), 2, data.shape[1], stop - first), complex)
    for rows, centred in centred_slices(data):
        values[rows] = fft.rfft(centred[:, None] * halves, n_fft)[..., first:stop]
    freqs = np.arange(first, stop) * sfreq / n_fft
    parts, edges = values.view(float), 2 * (edges - first)
    return Spectra(parts, freqs, edges, band_power(parts, edges))


def band_power(values: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Give the power in (trials, 2, ..., values), added up over the bands."""
    bins = (values[..., first:stop] for first, stop in edges)
    return np.sum([np.vecdot(band, band).mean(axis=1) for band in bins], axis=0)


def band_covariances(values: np.ndarray, edges: np.ndarray, out: np.ndarray) -> None:
    """Fill (trials, 2, bands, channels, channels) with sums over a spectrum's bins."""
    for band, (first, stop) in enumerate(edges.tolist()):
        bins = values[..., first:stop]
        np.matmul(bins, bins.mT, out=out[:, :, band])


def mean_band_covariances(
    spectra: Spectra, weights: np.ndarray, rows: np.ndarray
) -> np.ndarray:
    """Give a weighted sum (bands, channels, channels) over some trials."""
    n_channels = spectra.values.shape[2]
    out = np.zeros((len(spectra.edges), n_channels, n_channels))
    for start in range(0, len(rows), _BLOCK):
        block = slice(start, start + _BLOCK)
        scaled = spectra.values[rows[block]]
        scaled *= np.sqrt(weights[block] / 2)[:, None, None, None]
        for band, (first, stop) in enumerate(spectra.edges):
            bins = np.moveaxis(scaled[..., first:stop], 2, 0).reshape(n_channels, -1)
            out[band] += bins @ bins.T
    return out


def delay_covariances(values: np.ndarray, freqs: np.ndarray) -> np.ndarray:
    """Give the covariances (trials, n, n) of the first channels and delayed copies.

    They hold what bands cannot: a person's own peak frequencies, and phase lags.
    """
    values = values[:, :, :N_DELAYED]
    n_trials, _, n_channels, n_values = values.shape
    shifts = _delay_shifts(freqs.tobytes(), n_channels)
    delayed = (values.view(complex).reshape(n_trials, 2, 1, -1) * shifts).view(float)
    copies = delayed.reshape(n_trials, 2, -1, n_values)
    halves = copies[:, :, :-n_channels] @ copies[:, :, n_channels:].mT
    lagged = (halves[:, 0] + halves[:, 1]).reshape(n_trials, -1)
    return lagged.take(_block_toeplitz(n_channels), axis=1)


@lru_cache(maxsize=32)
def _delay_shifts(freqs: bytes, n_channels: int) -> np.ndarray:
    """Give the factors (copies, channels * bins), scaled to average the halves."""
    turns = DELAY * np.outer(_COPIES, np.frombuffer(freqs))
    return np.tile(np.exp(2j * np.pi * turns) / np.sqrt(2), n_channels)


@lru_cache(maxsize=16)
def _block_toeplitz(size: int) -> np.ndarray:
    """Index all pairs of copies into a block for each lag: only the lag matters."""
    copy, channel = np.divmod(np.arange(N_DELAYS * size), size)
    lags = copy[:, None] - copy
    blocks = np.argsort(_COPIES[:2, None] - _COPIES[1:], axis=None)
    rows, columns = np.divmod(blocks[np.abs(lags)], 2)
    places = (rows * size + channel[:, None]) * 2 * size + columns * size + channel
    return np.where(lags >= 0, places, places.T)


@lru_cache(maxsize=16)
def _half_windows(n_times: int) -> np.ndarray:
    """Give a falling cosine and a rising sine (2, 1, times), with tapered ends."""
    time = np.linspace(0, 1, n_times)
    taper = windows.tukey(n_times, 0.1)
    return (taper * [np.cos(np.pi / 2 * time), np.sin(np.pi / 2 * time)])[:, None]
