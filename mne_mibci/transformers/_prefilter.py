"""The band-pass that a published method expects, for trials that lack it."""

import warnings
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from scipy import fft
from scipy.linalg import orth
from scipy.ndimage import median_filter
from scipy.signal import butter, get_window, sosfiltfilt

from .._base._cache import per_signal
from .._base._checks import check_band
from .._base._epochs import EpochsLike
from .._base._estimator import EpochsEstimator
from .._base._trials import Trials
from ..signal._batch import map_signals

Band = tuple[float, float] | None

_DRIFT, _HUM = 2.0, 45.0  # hertz
_UNFILTERED = 0.15  # share of the power; band-passed EEG has about 0.01
# Without a rate, only part of the drift can be told, so it counts threefold.
_DRIFT_CYCLES, _UNSEEN = 2, 3
_LEAST_HUM_CYCLES, _LINE = 20, 10  # in a trial; a line's power over its neighbours'


def _stray_share(data: np.ndarray, sfreq: float | None) -> float:
    """Give the share of drift and hum in the power of a typical trial."""
    some = data[:: -(-len(data) // 8)]
    some, n_times = some - some.mean(axis=-1, keepdims=True), data.shape[-1]
    # Every predict runs this, and SciPy's periodogram takes twice as long.
    parts = fft.rfft(some if sfreq else some * get_window("hann", n_times)).view(float)
    power = np.einsum("ncv,ncv->nv", parts, parts).reshape(len(some), -1, 2).sum(axis=2)
    power /= power.sum(axis=1, keepdims=True).clip(np.finfo(float).tiny)
    if sfreq:
        freqs = fft.rfftfreq(n_times, 1 / sfreq)
        return np.median(power[:, (freqs <= _DRIFT) | (freqs > _HUM)].sum(axis=1))
    typical = np.median(power, axis=0)
    # What white noise would hold there is no drift.
    drift = np.sum(typical[: _DRIFT_CYCLES + 1] - 1 / len(typical))
    lines = (typical - _LINE * median_filter(typical, 13, mode="mirror")).clip(0)
    return _UNSEEN * max(drift, 0) + lines[_LEAST_HUM_CYCLES:].sum()


def _band_pass(data: np.ndarray, band: tuple[float, float], sfreq: float) -> np.ndarray:
    sections = butter(5, band, "bandpass", fs=sfreq, output="sos")
    pad = min(data.shape[-1] - 1, round(2 * sfreq / band[0]))
    # Strong hum would ring at a trial's edges, so it is regressed out beforehand.
    t = np.arange(data.shape[-1]) / sfreq
    waves = [
        wave(2 * np.pi * mains * t)
        for mains in (50, 60)
        for wave in (np.sin, np.cos)
        if mains < sfreq / 2
    ]
    stray = orth(np.array([w * t**k for w in (t**0, *waves) for k in (0, 1)]).T)

    def run(rows: np.ndarray) -> np.ndarray:
        rows = rows - rows[:, :1]  # so that a flat row stays exactly flat
        return sosfiltfilt(sections, rows - rows @ stray @ stray.T, padlen=pad)

    compute = partial(map_signals, run, name="Band-pass")
    return per_signal(compute, data, ("band-pass", *band, sfreq))


class Prefiltered(EpochsEstimator):
    """A step that applies its ``prefilter`` if the training trials are unfiltered."""

    prefilter: Band = None
    prefiltered_: bool

    def _read_fit(self, X: EpochsLike, y: Any = None) -> Trials:
        trials = super()._read_fit(X, y)
        self.prefiltered_, self._stray = False, 1.0  # at 1, no later trials are checked
        if self.prefilter is None or not self._is_unfiltered(trials, self.prefilter):
            return trials
        if self.layout_.sfreq is None:
            warnings.warn(
                "The array seems unfiltered, and drift or hum spoils this method. "
                "Band-pass it, or pass sfreq to have that done.",
                RuntimeWarning,
                stacklevel=4,
            )
            self._stray = 1.0
            return trials
        check_band(*self.prefilter, self.layout_.sfreq)
        self.prefiltered_, self._band = True, self.prefilter
        return self._apply(trials)

    def _read(
        self, X: EpochsLike, keep: Sequence[int] | np.ndarray | None = None
    ) -> Trials:
        trials = super()._read(X, keep)
        if self.prefiltered_:
            return self._apply(trials)
        if self._stray < 1:
            stray = _stray_share(trials.data, self.layout_.sfreq)
            if stray > _UNFILTERED + 4 * self._stray:
                warnings.warn(
                    f"{type(self).__name__} was fitted on band-passed trials, but "
                    "these seem unfiltered. Filter both alike.",
                    RuntimeWarning,
                    stacklevel=3,
                )
        return trials

    def _is_unfiltered(self, trials: Trials, band: tuple[float, float]) -> bool:
        low, high = band
        info = self.layout_.given
        if info is not None and (info["highpass"] >= high or info["lowpass"] <= low):
            return False  # filtered to another band, on purpose
        self._stray = _stray_share(trials.data, self.layout_.sfreq)
        return self._stray > _UNFILTERED

    def _apply(self, trials: Trials) -> Trials:
        filtered = _band_pass(trials.data, self._band, self._rate())
        return Trials(filtered, trials.parts, trials.columns)
