"""The only code that unwraps, checks and rebuilds Epochs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import mne
import numpy as np
import pandas as pd

from ._checks import (
    as_real_array,
    check_positive,
    first_non_finite,
    match_channels,
)
from ._picks import Picks, pick_channels, pick_columns

EpochsLike: TypeAlias = mne.BaseEpochs | Sequence[mne.BaseEpochs] | np.ndarray


@dataclass(frozen=True)
class Layout:
    """The channels and rate that an estimator was fitted on."""

    #: The picked channels, or None if they came as an array.
    info: mne.Info | None
    sfreq: float | None
    #: Where the picked channels stood among the ``n_given`` that were given.
    columns: tuple[int, ...]
    n_given: int
    #: Picked on purpose although marked bad.
    bads: frozenset[str] = frozenset()

    @property
    def ch_names(self) -> list[str]:
        """Channel names; an array's are its column numbers."""
        if self.info is None:
            return [f"ch{column}" for column in self.columns]
        return self.info["ch_names"]


@dataclass(frozen=True)
class Trials:
    """Checked data (trials, [planes,] channels, times) and where it came from.

    ``data`` may share memory with the caller's input: never write to it.
    """

    data: np.ndarray
    #: The loaded Epochs, in order; empty for an array.
    parts: tuple[mne.BaseEpochs, ...] = ()
    #: Where the channels of ``data`` stand in the first part.
    columns: tuple[int, ...] = ()
    #: Whether ``data`` is a copy already.
    copied: bool = False

    @property
    def tmin(self) -> float:
        """Time of the first sample, in seconds; 0 for an array."""
        return self.parts[0].tmin if self.parts else 0.0

    def event_names(self) -> np.ndarray:
        """Give each trial's event name."""
        if not self.parts:
            raise ValueError("An array has no event names: pass the labels as y.")
        names = []
        for part in self.parts:
            name_of = {code: name for name, code in reversed(part.event_id.items())}
            names += [name_of[code] for code in part.events[:, 2]]
        return np.array(names)

    def labels_like(self, classes: np.ndarray) -> np.ndarray:
        """Give the event names, or the event codes if ``classes`` are numbers."""
        if self.parts and classes.dtype.kind in "iuf":
            return np.concatenate([part.events[:, 2] for part in self.parts])
        return self.event_names()

    def onsets(self) -> np.ndarray:
        """Give each trial's event time, in lengths of a trial."""
        return np.concatenate(
            [
                part.events[:, 0]
                / _event_rate(part)
                * part.info["sfreq"]
                / len(part.times)
                for part in self.parts
            ]
        )

    def metadata(self) -> pd.DataFrame | None:
        """Give the trials' metadata, if all have some."""
        tables = [part.metadata for part in self.parts]
        if not tables or any(table is None for table in tables):
            return None
        return pd.concat(tables)

    def events(self) -> tuple[np.ndarray, dict[str, int]]:
        """Give the joined events, recoded only if the parts' codes disagree."""
        events = np.concatenate([part.events for part in self.parts])
        pairs = dict.fromkeys(
            pair for part in self.parts for pair in part.event_id.items()
        )
        event_id = dict(pairs.keys())
        if len(self.parts) > 1 and len(set(event_id.values())) < len(pairs):
            event_id = {name: code for code, name in enumerate(sorted(event_id), 1)}
            events[:, 2] = [event_id[name] for name in self.event_names()]
        return events, event_id

    def wrap(self, data: np.ndarray, rows: np.ndarray | None = None) -> Any:
        """Give ``data`` as the input came: Epochs or an array, never a view of it.

        ``rows`` says which trials ``data`` holds, if not all.
        """
        if not self.copied and np.may_share_memory(data, self.data):
            data = data.copy()
        if not self.parts:
            return data
        first = self.parts[0]
        events, event_id = self.events()
        metadata = self.metadata()
        if rows is not None:
            events = events[rows]
            metadata = None if metadata is None else metadata.iloc[rows]
        whole = len(self.parts) == 1 and rows is None
        # Folds and joined runs repeat samples, which the constructor would refuse.
        numbered = np.c_[np.arange(len(events)), events[:, 1:]]
        epochs = mne.EpochsArray(
            data,
            _pick_info(first.info, self.columns),
            numbered,
            first.tmin,
            event_id,
            baseline=None,
            proj=False,  # re-applying a projector would re-reference a subset
            on_missing="ignore",
            metadata=metadata,
            selection=first.selection if whole else None,
            drop_log=first.drop_log if whole else None,
            raw_sfreq=_event_rate(first),
            verbose="error",
        )
        epochs.events = events
        return epochs

    def joined(self) -> mne.EpochsArray:
        """Give the parts as one Epochs, with all the channels that they share."""
        names = self.parts[0].ch_names
        shared = [n for n in names if all(n in part.ch_names for part in self.parts)]
        data = np.concatenate([part.get_data(shared) for part in self.parts])
        epochs = replace(self, columns=tuple(map(names.index, shared))).wrap(data)
        bads = {bad for part in self.parts for bad in part.info["bads"]}
        epochs.info["bads"] = [name for name in shared if name in bads]
        return epochs

    def take(self, rows: np.ndarray) -> mne.EpochsArray | np.ndarray:
        """Give some of the trials, as the input came."""
        return self.wrap(self.data[rows], rows)

    def with_channels(self, keep: Sequence[int] | np.ndarray) -> "Trials":
        """Keep some channels."""
        columns = tuple(self.columns[k] for k in keep)
        return replace(self, data=self.data.take(keep, axis=-2), columns=columns)


def read_first(
    X: EpochsLike, picks: Picks = None, sfreq: float | None = None, planes: bool = False
) -> tuple[Trials, Layout]:
    """Unwrap input that no layout is known for, and record its layout.

    ``planes`` also admits arrays of shape (trials, planes, channels, times).
    """
    if sfreq is not None:
        sfreq = check_positive("sfreq", sfreq)
    parts = _load_parts(X)
    if not parts:
        array = _check_array(X, planes)
        columns = pick_columns(picks, array.shape[-2])
        layout = Layout(None, sfreq, columns, array.shape[-2])
        return _from_array(array, columns, layout.ch_names), layout

    info = parts[0].info
    _check_rate(parts, sfreq)
    columns = pick_channels(picks, info, {b for p in parts for b in p.info["bads"]})
    picked = _pick_info(info, columns)
    layout = Layout(
        picked, info["sfreq"], columns, info["nchan"], frozenset(picked["bads"])
    )
    return _from_parts(parts, layout.ch_names, layout.bads), layout


def read_again(
    X: EpochsLike,
    layout: Layout,
    keep: Sequence[int] | np.ndarray | None = None,
    planes: bool = False,
) -> Trials:
    """Unwrap input with the channels of ``layout``, or only those in ``keep``."""
    n_picked = len(layout.columns)
    wanted = list(range(n_picked)) if keep is None else [int(k) for k in keep]
    all_names = layout.ch_names
    names = [all_names[k] for k in wanted]
    parts = _load_parts(X)
    _check_rate(parts, layout.sfreq)
    if parts and layout.info is not None:
        return _from_parts(parts, names, layout.bads)

    # With no names on one side, channels go by position.
    by_width = {
        len(wanted): list(range(len(wanted))),
        n_picked: wanted,
        layout.n_given: [layout.columns[k] for k in wanted],
    }
    if parts:
        good = pick_channels(None, parts[0].info, set(parts[0].info["bads"]))
        width = len(good)
    else:
        array = _check_array(X, planes)
        width = array.shape[-2]
    if width not in by_width:
        expected = " or ".join(map(str, sorted(by_width)))
        raise ValueError(
            f"The data has {width} good channels, but the fit expects {expected}. "
            "An array's channels are matched by position; fit and predict on Epochs "
            "to match them by name."
        )
    if parts:
        return _from_parts(parts, [parts[0].ch_names[good[k]] for k in by_width[width]])
    return _from_array(array, tuple(by_width[width]), names)


def read_events(X: EpochsLike) -> Trials:
    """Unwrap only the events and metadata."""
    return Trials(np.empty(0), _load_parts(X))


def _load_parts(X: Any) -> tuple[mne.BaseEpochs, ...]:
    """Give the Epochs in ``X``, loaded without changing the caller's objects."""
    if isinstance(X, np.ndarray):
        return ()
    if isinstance(X, mne.io.BaseRaw | mne.Evoked):
        raise TypeError(
            f"Expected Epochs, a list of Epochs or an array, got {type(X).__name__}. "
            "Cut trials first, with mne.Epochs or mne_mibci.datasets.read_trials."
        )
    members = X if isinstance(X, list | tuple) else [X]
    is_epochs = [isinstance(member, mne.BaseEpochs) for member in members]
    if not any(is_epochs):
        return ()
    if not all(is_epochs):
        raise TypeError("A list must hold only Epochs, or only arrays.")
    with mne.use_log_level("error"):
        loaded = [m if m.preload else m.copy().load_data() for m in members]
    parts = tuple(part for part in loaded if len(part.events))
    if not parts:
        raise ValueError("The Epochs hold no trials; see epochs.drop_log for why.")
    return parts


def _event_rate(epochs: mne.BaseEpochs) -> float:
    """Give the rate of the event samples, which resampling leaves as it was."""
    return getattr(epochs, "_raw_sfreq", epochs.info["sfreq"])  # MNE has no getter


def _check_rate(parts: Sequence[mne.BaseEpochs], sfreq: float | None) -> None:
    for part in parts:
        rate = part.info["sfreq"]
        sfreq = sfreq or rate
        if abs(rate - sfreq) > 1e-6 * sfreq:  # FIF stores the rate in single precision
            raise ValueError(
                f"The data's sampling rate is {rate:g} Hz, but sfreq={sfreq:g} Hz is "
                f"expected. Resample with epochs.resample({sfreq:g}), or fit again."
            )


def _check_array(X: Any, planes: bool) -> np.ndarray:
    array = np.asarray(X)
    if array.dtype == object:
        raise TypeError(
            f"Expected Epochs, a list of Epochs or an array of numbers, got a "
            f"{type(X).__name__} of objects."
        )
    array = as_real_array(array)
    if array.ndim not in ((3, 4) if planes else (3,)) or array.size == 0:
        raise ValueError(
            "Expected Epochs, a list of Epochs or an array of shape (n_epochs, "
            f"n_channels, n_times), got shape {array.shape}. For one trial, pass "
            "trial[np.newaxis]."
        )
    return array


def _pick_info(info: mne.Info, columns: Sequence[int]) -> mne.Info:
    return mne.pick_info(info, list(columns), verbose="error")


def _take_columns(data: np.ndarray, columns: Sequence[int]) -> np.ndarray:
    """Pick channels; a run of neighbours needs no copy."""
    first = columns[0]
    if list(columns) == list(range(first, first + len(columns))):
        return data[..., first : first + len(columns), :]
    return data.take(columns, axis=-2)


def _from_array(
    array: np.ndarray, columns: tuple[int, ...], names: Sequence[str]
) -> Trials:
    data = _check_finite(_take_columns(array, columns), names)
    return Trials(data, (), columns, data.base is None)


def _from_parts(
    parts: tuple[mne.BaseEpochs, ...],
    names: Sequence[str],
    allowed_bads: frozenset[str] = frozenset(),
) -> Trials:
    first = parts[0]
    first_columns = match_channels(names, first.ch_names)
    blocks = []
    for part in parts:
        same = part.ch_names == first.ch_names
        columns = first_columns if same else match_channels(names, part.ch_names)
        if bads := set(part.info["bads"]) - allowed_bads:
            marked = [part.ch_names[k] for k in columns if part.ch_names[k] in bads]
            if marked:
                raise ValueError(
                    f"Channels {marked} were used in the fit but are now marked bad. "
                    "Repair them with epochs.interpolate_bads(), or fit again."
                )
        if len(part.times) != len(first.times):
            raise ValueError(
                f"The Epochs in the list differ in length: {len(first.times)} and "
                f"{len(part.times)} samples. Crop them alike."
            )
        blocks.append(_take_columns(part.get_data(copy=False), columns))
    data = blocks[0] if len(blocks) == 1 else np.concatenate(blocks)
    if data.dtype != np.float64:
        data = as_real_array(data)
    return Trials(
        _check_finite(data, names), parts, tuple(first_columns), data.base is None
    )


def _check_finite(data: np.ndarray, names: Sequence[str]) -> np.ndarray:
    if (bad := first_non_finite(data)) is not None:
        raise ValueError(
            f"NaN or infinity in trial {bad[0]}, channel {names[bad[-2]]!r} (index "
            f"{bad[-2]}). Drop the trial, or mark the channel bad."
        )
    return data
