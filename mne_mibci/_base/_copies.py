"""Find stretches of trials that hold the same EEG, however each was filtered.

One trial may share too little with its copy to tell: a narrow band, or the part that
a filter's ringing spares. A filter turns every trial's phases alike, though, so two
copies agree over a sequence of trials at each frequency that both have kept.
"""

from itertools import combinations

import numpy as np
from scipy import fft

from ._overlap import Link, channel_mixtures

_N_MIXTURES = 4
_N_BINS, _BAND = 128, 15  # Fourier bins read, and how many neighbours must agree
_LEAST_TRIALS, _MOST_TRIALS = 6, 24
_OVERSAMPLING = 4
_FILTER_DELAY = 0.1  # of a trial; so short a lag makes no other window


def copied_sequences(
    data: np.ndarray, codes: np.ndarray, sources: np.ndarray, onsets: np.ndarray
) -> list[Link]:
    """Link the trials of any two sources that are copies of each other.

    Trials are paired by their ``onsets`` if the sources have those in common, and in
    their order. The two halves of a lone source are compared too.
    """
    if lone := len(np.unique(sources)) == 1:
        sources = np.arange(len(data)) >= len(data) // 2
    members = [np.flatnonzero(sources == source) for source in np.unique(sources)]
    members = [rows for rows in members if len(rows) >= _LEAST_TRIALS]
    phases = [_phases(data, codes, rows[:_MOST_TRIALS]) for rows in members]
    cues = [onsets[rows].round(2) for rows in members]
    links: list[Link] = []
    for one, other in combinations(range(len(members)), 2):
        for first, second in _pairings(cues[one], cues[other]):
            read = np.maximum(first, second) < _MOST_TRIALS
            lag = _lag(phases[one][first[read]], phases[other][second[read]])
            if lag is None:
                continue
            if abs(lag) < _FILTER_DELAY and (
                lone or cues[one][first[0]] in cues[other]
            ):
                lag = 0.0
            pairs = zip(members[one][first], members[other][second], strict=True)
            links += [(int(early), int(late), lag) for early, late in pairs]
            break
    return links


def _pairings(first: np.ndarray, second: np.ndarray) -> list[tuple]:
    """Give the ways to pair two sources' trials: by cue time, and in order."""
    in_order = np.arange(min(len(first), len(second)))
    by_time = np.intersect1d(first, second, return_indices=True)[1:]
    differs = not np.array_equal(*by_time)
    return [by_time] * differs + [(in_order, in_order)]


def _phases(data: np.ndarray, codes: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Give unit phasors (trials, mixtures, bins) of what no cue or filter repeats."""
    mixing = channel_mixtures(data.shape[1])[:_N_MIXTURES]
    steps = np.diff([mixing @ data[row] for row in rows])
    for code in np.unique(codes[rows]):
        steps[codes[rows] == code] -= steps[codes[rows] == code].mean(axis=0)
    spectra = fft.rfft(steps * np.hanning(steps.shape[-1]) ** 2, data.shape[-1])
    return np.sign(spectra[..., :_N_BINS]).astype(np.complex64)


def _lag(first: np.ndarray, second: np.ndarray) -> float | None:
    """Give how much later the second trials start, or None if they are no copies."""
    n_trials, _, n_bins = first.shape
    if n_trials < _LEAST_TRIALS or n_bins < _BAND:
        return None
    agreement = np.mean(first * second.conj(), axis=0)
    # Unrelated trials give 1 / n_trials, and more as their class means are gone.
    coherent = np.mean(np.abs(agreement) ** 2, axis=0) > min(0.3 + 3.5 / n_trials, 0.9)
    if np.convolve(coherent, np.ones(_BAND), "valid").max() < 0.75 * _BAND:
        return None
    size = _OVERSAMPLING * _N_BINS
    envelope = np.abs(fft.ifft(agreement.mean(axis=0) * coherent, size))
    return float(fft.fftfreq(size)[envelope.argmax()])
