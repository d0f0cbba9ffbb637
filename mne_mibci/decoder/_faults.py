"""Electrodes, trials and filters that would make a decision meaningless."""

import warnings
from collections.abc import Sequence

import mne
import numpy as np
from scipy import fft

from ._covariances import Spectra, band_power
from ._electrodes import regularised
from ._regions import Bands

# All are ratios of power.
_DEAD, _WILD = 1e-3, 100  # an electrode against the middle one, in calibration
_GONE_FLAT, _GONE_WILD = 1e-2, 50  # an electrode against its calibration
_SUSPECT = 3  # from here on, it is wild if no other electrode shares the rise
_SILENT, _ARTEFACT = 1e-4, 100  # a trial against the calibration
_ROUNDING = 1e-10  # the channels' differences against their signal
_STOP_BAND = 1e-2  # the decoder's bands against a stretch above them


def unusable_channels(powers: np.ndarray) -> np.ndarray:
    """Mark channels that are flat or wild in most of (trials, channels)."""
    typical = np.median(powers, axis=0)
    if not typical.any():
        raise ValueError("Every channel is flat, so there is nothing to learn from.")
    ratios = typical / np.median(typical[typical > 1e-20 * typical.max()])
    return (ratios < _DEAD) | (ratios > _WILD)


def check_distinct(covariance: np.ndarray) -> None:
    """Refuse channels that are all one signal, which is the reference's alone."""
    if len(covariance) > 1 and np.ptp(covariance) < _ROUNDING * covariance.max():
        raise ValueError(
            "Every channel holds the same signal, so nothing tells where it comes "
            "from. Check the reference electrode, and how the data was exported."
        )


def power_ratios(
    powers: np.ndarray, typical: np.ndarray, used: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Give each trial's level against calibration, and each channel's against that."""
    own, ratios = powers[:, used] / typical[used], np.ones(powers.shape)
    levels = np.median(own, axis=1)
    ratios[:, used] = own / np.where(levels > 0, levels, 1)[:, None]
    return levels, ratios


def failed_channels(ratios: np.ndarray, influence: np.ndarray) -> np.ndarray:
    """Mark channels gone flat, or so wild that they would double the power read.

    ``influence`` is the share of that power which each channel's own would add.
    """
    return (ratios < _GONE_FLAT) | ((ratios > _GONE_WILD) & (ratios * influence > 1))


def noisy_channels(
    spectra: Spectra,
    covariances: np.ndarray,
    ratios: np.ndarray,
    levels: np.ndarray,
    influence: np.ndarray,
) -> np.ndarray:
    """Mark channels that are wild only in the part that the others do not explain.

    Neighbours share most of the EEG and the filters cancel that, so noise that is
    small beside a channel's power can still swamp what is read.
    """
    suspects = (ratios > _SUSPECT) & ((ratios - 1) * influence > 1)
    if not suspects.any():
        return suspects
    precision = np.linalg.inv(regularised(covariances.sum(axis=0)))
    for channel in np.flatnonzero(suspects.any(axis=0)):
        rows = np.flatnonzero(suspects[:, channel])
        own = precision[channel] @ spectra.values[rows] / precision[channel, channel]
        excess = band_power(own, spectra.edges) / levels[rows].clip(1e-30)
        unshared = excess * precision[channel, channel] > _GONE_WILD
        rise = (ratios[rows, channel] - 1) * covariances[:, channel, channel].sum()
        suspects[rows, channel] = unshared & (excess > rise / 2)
    return suspects


def is_outlier(levels: np.ndarray) -> np.ndarray:
    """Mark the trials, by their power over the usual, that are silent or artefacts."""
    return (levels < _SILENT) | (levels > _ARTEFACT)


def check_passband(
    data: np.ndarray, sfreq: float, info: mne.Info | None, bands: Bands
) -> None:
    """Refuse trials whose filter has removed the bands; whitening would undo it."""
    low, high = bands[0][0], bands[-1][1]
    if info is not None and not (info["highpass"] < high and info["lowpass"] > low):
        found = f"is filtered to {info['highpass']:g}-{info['lowpass']:g} Hz"
    elif (peak := _peak_above(data, sfreq, low, high)) is not None:
        found = f"seems filtered to a band around {peak:.0f} Hz"
    else:
        return
    raise ValueError(
        f"The decoder reads {low:g}-{high:g} Hz, but the data {found}. Give it 4-40 "
        "Hz. To look for muscle or eye signals, use check_origin."
    )


def _peak_above(
    data: np.ndarray, sfreq: float, low: float, high: float
) -> float | None:
    """Find a stretch, too wide to be mains hum, that dwarfs the bands."""
    n_times = data.shape[-1]
    some = data[:: -(-len(data) // 3), :: -(-data.shape[1] // 8)]
    tapered = (some - some.mean(axis=-1, keepdims=True)) * np.hanning(n_times) ** 2
    density = np.median(np.abs(fft.rfft(tapered)) ** 2, axis=(0, 1))
    freqs = fft.rfftfreq(n_times, 1 / sfreq)
    width = max(round(5 / freqs[1]), 9)
    if len(above := density[freqs > high]) < width:
        return None
    floors = np.lib.stride_tricks.sliding_window_view(above, width).min(axis=1)
    if density[(freqs >= low) & (freqs < high)].mean() >= _STOP_BAND * floors.max():
        return None
    return freqs[freqs > high][floors.argmax() + width // 2]


def warn_of_unusable(unusable: np.ndarray, ch_names: Sequence[str]) -> None:
    """Name the channels that calibration leaves out."""
    if unusable.any():
        warnings.warn(
            f"Channels {np.array(ch_names)[unusable].tolist()} are flat, or far from "
            "the others' size: they get no weight and rank last.",
            RuntimeWarning,
            stacklevel=5,
        )
