"""Real EEG of any size, a stopwatch, and each kernel with its fastest peer."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import antropy
import mne
import neurokit2
import numpy as np
import pyemd_rs
from numpy.lib.stride_tricks import sliding_window_view
from scipy.spatial.distance import pdist
from scipy.stats import zscore

import mne_mibci as mi

SFREQ = 250.0


@cache
def _recording(filtered):
    """Give 128 channels: two people side by side, for six minutes."""
    people = []
    for subject in (11, 13):
        files = mne.datasets.eegbci.load_data([subject], [4, 8, 12], update_path=False)
        raw = mne.concatenate_raws([mne.io.read_raw(f, preload=True) for f in files])
        raw.resample(SFREQ)
        people.append((raw.filter(8, 30) if filtered else raw).get_data())
    return np.vstack([one[:, :88_000] for one in people])


def trials(n_trials=288, n_channels=22, n_times=750, filtered=True):
    """Give evenly spaced windows of real EEG in volts, and arbitrary labels."""
    data = _recording(filtered)[:n_channels]
    starts = np.linspace(1000, data.shape[1] - n_times, n_trials).astype(int)
    windows = np.stack([data[:, start : start + n_times] for start in starts])
    return windows, np.arange(n_trials) % 2


def as_epochs(data):
    names = ["C3", "Cz", "C4", *(f"E{k}" for k in range(3, data.shape[1]))]
    return mne.EpochsArray(data, mne.create_info(names, SFREQ, "eeg"))


def seconds(call, budget=1.0):
    """Give the best time of calls repeated for ``budget`` seconds, twice at least."""
    times = []
    while len(times) < 2 or sum(times) < budget:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def in_volts(imfs, count=5):
    return np.pad(imfs, [(0, count - len(imfs)), (0, 0)]) / 1e6


@dataclass
class Kernel:
    """Our step, and a peer's function of one signal in volts, which gives the same."""

    step: object
    peer_name: str
    peer: Callable
    target: float
    slack: float
    #: What to agree with, if the peer follows another definition.
    oracle: Callable | None = None

    def compare(self, data, n_signals, budget=1.0):
        """Give our and the peer's seconds a signal, and the share that agrees."""
        epochs = as_epochs(data)
        ours = self.step.fit(epochs).transform(epochs)
        ours = np.moveaxis(ours, 1, 2) if ours.ndim == 4 else ours
        signals = data.reshape(-1, data.shape[-1])
        ours = ours.reshape(len(signals), -1)
        some = np.unique(np.linspace(0, len(signals) - 1, n_signals).astype(int))
        self.peer(signals[0, :200])
        theirs = []
        peer_time = seconds(
            lambda: theirs.append([np.ravel(self.peer(signals[k])) for k in some]),
            budget,
        )
        if self.oracle:
            theirs[0] = [[self.oracle(signals[k])] for k in some]
        agree = np.mean(np.abs(ours[some] - theirs[0]).max(axis=1) <= self.slack)
        our_time = seconds(lambda: self.step.transform(epochs), budget)
        return our_time / len(signals), peer_time / len(some), agree


def fuzzy_by_definition(x):
    """Follow Chen et al.; neurokit2 does the same work with exp(-d / r)."""
    z, sums = zscore(x), []
    for size in (3, 4):
        templates = sliding_window_view(z, size)[: len(z) - 3]
        distances = pdist(templates - templates.mean(1, keepdims=True), "chebyshev")
        sums.append(np.exp(-(distances**2) / 0.5).sum())
    return np.log(sums[0] / sums[1])


def entropy_step(measure):
    return mi.EntropyFeatures(measure, verbose=False)


def ceemdan_kernel(n_imfs):
    def peer(x):
        found = pyemd_rs.ceemdan(1e6 * x, 100, n_imfs, 0, 0.2, parallel=False)[0]
        return in_volts(found, n_imfs)

    step = mi.IMFStacker(n_imfs, method="ceemdan", verbose=False)
    return Kernel(step, "pyemd-rs", peer, 8, 1e-12)


KERNELS = {
    "EMD, 5 IMFs": Kernel(
        mi.IMFStacker(verbose=False),
        "pyemd-rs",
        lambda x: in_volts(pyemd_rs.emd(1e6 * x, max_imf=5)[0]),
        8,
        1e-12,
    ),
    "CEEMDAN, 100 trials": ceemdan_kernel(5),
    "Sample entropy": Kernel(
        entropy_step("sample"),
        "antropy",
        lambda x: antropy.sample_entropy(x, 3, 0.5 * x.std()),
        10,
        1e-10,
    ),
    "Approximate entropy": Kernel(
        entropy_step("approximate"),
        "antropy",
        lambda x: antropy.app_entropy(x, 3, 0.5 * x.std()),
        40,
        1e-10,
    ),
    "Fuzzy entropy": Kernel(
        entropy_step("fuzzy"),
        "neurokit2",
        lambda x: neurokit2.entropy_fuzzy(zscore(x), dimension=3, tolerance=0.5)[0],
        25,
        1e-6,
        fuzzy_by_definition,
    ),
}
