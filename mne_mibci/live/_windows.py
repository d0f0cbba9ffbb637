"""The label-free stage: blocks of samples to the features of a sliding window."""

from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.signal import butter

from ..decoder._covariances import DELAY, N_DELAYED, N_DELAYS, Covariances
from ..decoder._electrodes import imitate
from ..decoder._features import Readout
from ..decoder._mixing import Mixing
from ._filter import BlockFilter
from ._monitor import Block, Quality, SignalMonitor, decimation

STEP = 0.125  # seconds from one decision to the next

# Steps.
WINDOW = 12
LAG = 10  # between the two windows that stand for the halves of MIDecoder's trial
_REFERENCE_MEMORY = 320
_REFERENCE_START = 32  # what the stored reference counts for on a new day
_WHITEN_EVERY = 8
_STALE = 16  # an artefact this long outdates the window
_SETTLING = 120  # without a main electrode, before commands are given again

# A block's power relative to the reference.
_CLIP, _CLIP_REFERENCE, _JUMP = 2.0, 4.0, 6.0


def block_length(sfreq: float) -> int:
    """Give the number of samples in a step."""
    return round(STEP * sfreq)


@dataclass(frozen=True)
class Setup:
    """The electrodes, their signal in calibration, and the filters."""

    ch_names: list[str]
    sfreq: float
    levels: np.ndarray  # (channels,) log power
    covariances: np.ndarray  # (bands, channels, channels), to stand in for a failed one
    filters: np.ndarray  # (components, channels)
    sites: np.ndarray  # (components, sites)
    bands: np.ndarray  # (bands, 2) in hertz


class Window(NamedTuple):
    """What one step knows before any classifier."""

    features: np.ndarray | None  # None if the block added nothing
    valid: bool  # whether the latest features still describe the present
    rate: float  # the block's weight in the reference
    reason: str | None  # why no command may be given
    failed: tuple[str, ...]


class CovarianceStream:
    """Blocks of samples to the components' band and delay covariances.

    They come packed in one vector, so that averaging them is one operation.
    """

    def __init__(self, setup: Setup) -> None:
        n_times, sfreq = block_length(setup.sfreq), setup.sfreq
        self._setup, self._filters = setup, setup.filters
        self._failed: tuple[int, ...] = ()
        self._monitor = SignalMonitor(setup.ch_names, sfreq, n_times, setup.levels)
        decim = decimation(sfreq, n_times)
        n_times, sfreq = n_times // decim, sfreq / decim
        bank = [butter(2, b, "bandpass", fs=sfreq, output="sos") for b in setup.bands]
        edges = setup.bands.min(), setup.bands.max()
        broad = butter(3, edges, "bandpass", fs=sfreq, output="sos")
        for copy in range(N_DELAYS):
            pairs, odd = divmod(round(copy * DELAY * sfreq), 2)
            delay = [[0, 0, 1, 1, 0, 0]] * pairs + [[0, 1, 0, 1, 0, 0]] * odd
            bank.append(np.vstack([broad, *delay]))
        self._bank = BlockFilter(bank, len(setup.filters), n_times)

    def __call__(
        self, samples: np.ndarray, stamps: np.ndarray
    ) -> tuple[np.ndarray, Block]:
        """Give the block's covariances, and the monitor's verdict."""
        block, setup = self._monitor(samples, stamps), self._setup
        if block.failed != self._failed:
            kept = np.setdiff1d(range(len(samples)), block.failed)
            self._failed, self._filters = block.failed, np.zeros_like(setup.filters)
            self._filters[:, kept] = imitate(setup.filters, setup.covariances, kept)[0]
        filtered = self._bank(self._filters @ block.signal)
        if block.quality is Quality.BROKEN:
            self._bank.clear()
        bands = filtered[:-N_DELAYS]
        delayed = filtered[-N_DELAYS:, :N_DELAYED].reshape(-1, filtered.shape[2])
        return np.concatenate([bands @ bands.mT, delayed @ delayed.T], None), block

    def unpack(self, packed: np.ndarray) -> Covariances:
        """Give views of a packed vector."""
        n_bands, size = len(self._setup.bands), len(self._filters)
        bands, delays = packed[: n_bands * size**2], packed[n_bands * size**2 :]
        return Covariances(
            bands.reshape(n_bands, size, size),
            delays.reshape(N_DELAYS * min(size, N_DELAYED), -1),
        )


class WindowStream:
    """Average the latest clean blocks, and re-centre them on a running reference."""

    def __init__(self, setup: Setup, reference: np.ndarray) -> None:
        self._setup, self._covariances = setup, CovarianceStream(setup)
        weights = np.linalg.norm(setup.filters, axis=0)
        self._main = set(np.flatnonzero(weights > weights.max() / 4).tolist())
        # The blocks hold the components already.
        self._mixing = Mixing.whole(np.eye(len(setup.filters)), len(setup.bands))
        self._reference = reference.copy()
        self._whiten()
        self._blocks = np.zeros((WINDOW, len(reference)))
        self._past: deque[np.ndarray] = deque(maxlen=LAG + 1)
        self._n_blocks = self._n_skipped = self._settling = 0
        self._weight, self._level = _REFERENCE_START, 0.0
        self._failed: tuple[int, ...] = ()
        self._reason: str | None = None

    def __call__(self, samples: np.ndarray, stamps: np.ndarray) -> Window:
        """Take the next block (channels, times)."""
        packed, (_, quality, reason, failed) = self._covariances(samples, stamps)
        names = tuple(self._setup.ch_names[k] for k in failed)
        if failed != self._failed:
            self._change_electrodes(failed)
        power = packed[: len(self._precision)] @ self._precision
        # A blink that the spatial filter cancels withholds commands, but costs no data.
        usable = quality is Quality.CLEAN or (
            quality is Quality.ARTEFACT and 1 / _JUMP < power < _CLIP
        )
        self._n_skipped = 0 if usable else self._n_skipped + 1
        if usable:
            self._add(packed, max(power, 1e-12))
        elif quality is Quality.BROKEN or self._n_skipped > _STALE:
            self._n_blocks, self._reason = 0, reason

        valid = self._n_blocks >= WINDOW
        if self._settling:
            self._settling -= 1
            valid, reason = False, f"failed: {', '.join(names) or 'an electrode'}"
        elif not valid:
            reason = reason or self._reason
        if not valid:
            self._past.clear()
        features = self._features() if valid and usable else None
        return Window(features, valid, usable / self._weight, reason, names)

    def gain_direction(self) -> np.ndarray:
        """Give the change in the features for one unit of overall log power."""
        up, down = (self._recentre(self._reference * np.exp(x)) for x in (0.5, -0.5))
        return self._join(up - down, up - down)

    def _features(self) -> np.ndarray:
        self._past.append(self._recentre(self._blocks.sum(axis=0) / WINDOW))
        return self._join(self._past[0], self._past[-1])

    def _recentre(self, packed: np.ndarray) -> np.ndarray:
        window = self._covariances.unpack(packed)
        return self._readout(
            Covariances(window.bands[None, None], window.delays[None])
        )[0]

    def _join(self, before: np.ndarray, now: np.ndarray) -> np.ndarray:
        """Lay out two windows as `MIDecoder` does the halves of a trial."""
        n_powers = len(self._setup.bands) * self._setup.sites.shape[1]
        delays = (before[n_powers:] + now[n_powers:]) / 2
        return np.concatenate([before[:n_powers], now[:n_powers], delays])

    def _whiten(self) -> None:
        reference = self._covariances.unpack(self._reference.copy())
        self._readout = Readout(self._mixing, self._setup.sites, reference)
        precision = (self._readout.whiteners @ self._readout.whiteners).ravel()
        self._precision = precision / (precision @ reference.bands.ravel())

    def _change_electrodes(self, failed: tuple[int, ...]) -> None:
        if self._main & (set(failed) ^ set(self._failed)):
            self._weight = _REFERENCE_START
        if self._main & (set(failed) - set(self._failed)):
            self._settling = _SETTLING
        self._failed = failed

    def _add(self, packed: np.ndarray, power: float) -> None:
        self._level += (np.log(power) - self._level) / WINDOW
        if abs(self._level) > np.log(_JUMP):  # no imagery does that: start afresh
            self._reference *= power
            self._whiten()
            self._weight, self._level, power = _REFERENCE_START, 0.0, 1.0
            self._n_blocks, self._reason = 0, "the signal's level changed"
        self._blocks[self._n_blocks % WINDOW] = packed * min(1, _CLIP / power)
        self._n_blocks += 1
        self._weight = min(self._weight + 1, _REFERENCE_MEMORY)
        self._reference *= 1 - 1 / self._weight
        self._reference += packed * (min(1, _CLIP_REFERENCE / power) / self._weight)
        if self._n_blocks % _WHITEN_EVERY == 0:
            self._whiten()
