"""Place the cap, choose electrodes and consult the prior, as `MIDecoder` does."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import mne
import numpy as np
from scipy.signal import sosfilt

from .._base._checks import check_channel_count
from .._base._picks import Picks, pick_channels
from ..datasets._runs import Run
from ..decoder._calibration import Calibration
from ..decoder._electrodes import imitate
from ..decoder._faults import warn_of_unusable
from ..decoder._reading import Reading
from ..decoder._regions import region_bands
from ..decoder._setting import Setting
from ._monitor import design_prefilter
from ._runs import REACTION
from ._windows import Setup, block_length

PIECE = 2.0  # seconds
_MOST_PIECES = 200
_LEAST_RATE = 70


class Survey:
    """What short pieces of some runs tell of the cap and the person."""

    def __init__(
        self,
        runs: Sequence[Run],
        onsets: Sequence[tuple[int, float, int]],
        picks: Picks,
        region: str,
        prior: Any,
    ) -> None:
        """Read a piece at each (run, seconds, state)."""
        whole, sfreq = runs[0].info, runs[0].info["sfreq"]
        if sfreq < _LEAST_RATE:
            raise ValueError(
                f"{runs[0].name}: a live decoder needs a rate of at least "
                f"{_LEAST_RATE} Hz to read beta; got {sfreq:g} Hz."
            )
        rows = list(pick_channels(picks, whole, set(whole["bads"])))
        info = mne.pick_info(whole, rows, verbose="error")
        # Whitened filters lean on each electrode's gain, which drifts in a stream.
        setting = Setting.of(info.ch_names, sfreq, info, region, prior)
        self.setting = replace(setting, whiten=False)

        # An even share of each state, in order of time.
        table = np.array(onsets)
        states = [np.flatnonzero(table[:, 2] == k) for k in np.unique(table[:, 2])]
        most = _MOST_PIECES // len(states)
        table = table[
            np.sort(np.concatenate([k[:: 1 + len(k) // most] for k in states]))
        ]
        days, codes = table[:, 0].astype(int), table[:, 2].astype(int)
        pieces = np.array(
            [_piece(runs[k], at, rows) for k, at in zip(days, table[:, 1], strict=True)]
        )
        self.reading: Reading = self.setting.read(
            self.setting.spectra(pieces), codes, days
        )
        warn_of_unusable(self.reading.unusable, info.ch_names)
        subjects = runs[0].metadata.get("subject", ())
        self.subject = str(next(iter(subjects))) if len(subjects) else None

        length = block_length(sfreq)
        blocks = pieces[..., : pieces.shape[2] // length * length]
        blocks = blocks.reshape(*pieces.shape[:2], -1, length)
        powers = np.median(np.vecdot(blocks, blocks) / length, axis=(0, 2))
        self._cap = Setup(
            info.ch_names,
            sfreq,
            np.log(powers + np.finfo(float).tiny),
            self.reading.channel_covariances,
            self.reading.components.filters,
            self.reading.components.sites,
            np.array(region_bands(self.setting.region), float),
        )

    def whole_cap(self) -> Setup:
        """Give the setup of every working electrode."""
        keep = np.flatnonzero(~self.reading.unusable)
        return self._on(keep, self._cap.filters[:, keep])

    def montage(self, calibration: Calibration, n_channels: int) -> Setup:
        """Give the setup of the best few electrodes, which imitate the whole cap."""
        count = check_channel_count(n_channels, np.sum(~self.reading.unusable))
        keep = np.sort(calibration.ranking[:count])
        return self._on(
            keep, imitate(self._cap.filters, self._cap.covariances, keep)[0]
        )

    def _on(self, keep: np.ndarray, filters: np.ndarray) -> Setup:
        return replace(
            self._cap,
            ch_names=[self._cap.ch_names[k] for k in keep],
            levels=self._cap.levels[keep],
            covariances=self._cap.covariances[:, keep[:, None], keep],
            filters=filters,
        )


def piece_onsets(run: Run, onset: float, stop: float) -> list[float]:
    """Tile a span with pieces, less those that a break or a BAD mark touches."""
    sfreq = run.info["sfreq"]
    stop = min(stop, (run.n_times - 2) / sfreq - REACTION)
    starts = np.arange(onset, stop - PIECE + 1e-9, PIECE)
    avoid = (
        np.r_[run.bad[["start", "stop"]].to_numpy(float), np.c_[run.breaks, run.breaks]]
        / sfreq
    )
    touched = (avoid[:, :1] < starts + REACTION + PIECE) & (avoid[:, 1:] > starts)
    return starts[~touched.any(axis=0)].tolist()


def _piece(run: Run, onset: float, rows: list[int]) -> np.ndarray:
    """Filter causally from the onset, and keep what follows the reaction time."""
    sfreq = run.info["sfreq"]
    start, lead = round(onset * sfreq), round(REACTION * sfreq)
    samples = run.read(start, start + lead + round(PIECE * sfreq))[rows]
    samples[~np.isfinite(samples).all(axis=1)] = 0
    return sosfilt(design_prefilter(sfreq), samples - samples[:, :1])[:, lead:]
