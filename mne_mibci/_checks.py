"""Checks of arguments, with errors that name the cause."""

import re
from collections.abc import Collection, Sequence, Sized
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike


def check_count(name: str, value: Any, least: int = 1) -> int:
    """Give ``value`` as an int, if it is a whole number of at least ``least``."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(
            f"{name} must be an integer of at least {least}, got {value!r}."
        )
    return int(value)


def check_positive(name: str, value: Any) -> float:
    """Give ``value`` as a float, if it is finite and above zero."""
    if not isinstance(value, Real) or not 0 < float(value) < np.inf:
        raise ValueError(f"{name} must be a positive number, got {value!r}.")
    return float(value)


def check_option(name: str, value: Any, valid: Collection) -> None:
    """Refuse a value that is not among the valid ones."""
    if not any(isinstance(value, type(one)) and value == one for one in valid):
        listed = ", ".join(map(repr, valid))
        raise ValueError(f"Unknown {name} {value!r}. Valid values are: {listed}.")


def check_length(n_times: int, least: int, purpose: str) -> None:
    """Refuse signals that are too short for ``purpose``."""
    if n_times < least:
        raise ValueError(
            f"{purpose} needs at least {least} samples an epoch, got {n_times}. "
            "Cut longer epochs."
        )


def check_band(l_freq: float, h_freq: float, sfreq: float) -> None:
    """Refuse a band that does not lie between zero and the Nyquist frequency."""
    if not 0 <= l_freq < h_freq <= sfreq / 2:
        raise ValueError(
            f"The band {l_freq:g}-{h_freq:g} Hz is not valid at {sfreq:g} Hz: use "
            f"0 <= l_freq < h_freq <= {sfreq / 2:g} Hz, the Nyquist frequency."
        )


def check_channel_count(n_channels: Any, n_available: int) -> int:
    """Refuse to choose more channels than exist."""
    if check_count("n_channels", n_channels) > n_available:
        raise ValueError(
            f"n_channels={n_channels} asks for more than the {n_available} good "
            "channels in the data."
        )
    return int(n_channels)


def as_real_array(x: ArrayLike) -> np.ndarray:
    """Give a contiguous float64 array, copying only if needed."""
    array = np.asarray(x)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"Signals must be real numbers, got dtype {array.dtype}.")
    return np.asarray(array, dtype=np.float64, order="C")


def first_non_finite(x: np.ndarray) -> tuple[int, ...] | None:
    """Give the index of the first NaN or infinity, if there is one."""
    with np.errstate(over="ignore", invalid="ignore"):
        if np.isfinite(np.vecdot(x, x).sum()):  # the quickest pass; no temporary
            return None
    bad = ~np.isfinite(x)
    if not bad.any():
        return None
    return tuple(int(i) for i in np.unravel_index(bad.argmax(), x.shape))


def check_signals(x: ArrayLike) -> np.ndarray:
    """Give finite float64 signals of shape (..., n_times)."""
    signals = as_real_array(x)
    if signals.ndim == 0 or signals.size == 0:
        raise ValueError(f"Expected signals (..., n_times), got shape {signals.shape}.")
    if (bad := first_non_finite(signals)) is not None:
        place = (
            f"trial {bad[0]}, channel {bad[1]}, sample {bad[2]}"
            if len(bad) == 3
            else f"index {bad}"
        )
        raise ValueError(f"NaN or infinity at {place}. Repair or drop that signal.")
    return signals


def check_label_count(labels: Sized, n_trials: int) -> None:
    """Refuse labels that cannot belong to these trials."""
    if len(labels) != n_trials:
        raise ValueError(
            f"y has {len(labels)} labels for {n_trials} trials. If the Epochs reject "
            "trials as they load, call epochs.drop_bad() before taking y from them."
        )


def check_labels(y: ArrayLike, n_trials: int) -> np.ndarray:
    """Give one label for each trial."""
    labels = np.asarray(y)
    if labels.ndim != 1:
        raise ValueError(f"y must be one label per trial, got shape {labels.shape}.")
    check_label_count(labels, n_trials)
    for trial, label in enumerate(labels.tolist()):
        if label is None or (label == label) is not True:
            raise ValueError(f"The label of trial {trial} is missing ({label}).")
    return labels


def encode_classes(y: ArrayLike, n_trials: int) -> tuple[np.ndarray, np.ndarray]:
    """Give the sorted classes and each trial's index into them."""
    classes, codes, counts = np.unique(
        check_labels(y, n_trials), return_inverse=True, return_counts=True
    )
    if len(classes) < 2:
        raise ValueError(
            f"At least two classes are needed, but y holds only one class: "
            f"{classes.tolist()[0]!r}."
        )
    if counts.min() < 2:
        raise ValueError(
            f"Class {classes.tolist()[counts.argmin()]!r} has only one trial; "
            "each class needs at least two."
        )
    return classes, codes


def electrode_key(name: str) -> str:
    """Reduce spellings such as ``Fc5.``, ``EEG-C3`` or ``EEG CZ-Ref`` to one."""
    key = re.sub(r"^eeg[\s:_-]+", "", name.strip().lower())
    return re.sub(r"[\s_-]+(ref|avg|le|ar)$", "", key).strip(". ")


def match_channels(wanted: Sequence[str], names: Sequence[str]) -> list[int]:
    """Find each wanted channel in ``names``, exactly or else by `electrode_key`."""
    exact = {name: index for index, name in enumerate(names)}
    found, missing = [], []
    for name in wanted:
        if name in exact:
            found.append(exact[name])
            continue
        key = electrode_key(name)
        alike = [
            other
            for other in names
            if electrode_key(other) == key and other not in wanted
        ]
        if len(alike) > 1:
            raise ValueError(
                f"Channel {name!r} is ambiguous: it matches {alike}. Rename one."
            )
        if alike:
            found.append(exact[alike[0]])
        else:
            missing.append(name)
    if missing:
        raise ValueError(
            f"Channels {missing} are missing from the data, which has: "
            f"{', '.join(names)}."
        )
    return found
