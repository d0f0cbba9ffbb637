"""Unwrapped trials, and the way back to Epochs."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import mne
import numpy as np
import pandas as pd

_MNE_LOCK = threading.RLock()
#: What `align_epochs` adds to the Info's description, which a saved file keeps.
ALIGNED = "Aligned by align_epochs."


@dataclass(frozen=True)
class Trials:
    """Checked data (trials, [IMFs,] channels, times) and where it came from."""

    #: In float64. It may be the caller's array: never write to it.
    data: np.ndarray
    #: The loaded Epochs, in order; empty for an array.
    parts: tuple[mne.BaseEpochs, ...] = ()
    #: Where the channels of the data stand in the first part.
    columns: tuple[int, ...] = ()

    def __len__(self) -> int:
        return len(self.data)

    @property
    def tmin(self) -> float:
        """Time of the first sample, in seconds; 0 for an array."""
        return self.parts[0].tmin if self.parts else 0.0

    def is_rereferenced(self) -> bool | None:
        """Tell whether MNE has set a new reference; None for an array."""
        if not self.parts:
            return None
        info = self.parts[0].info
        averaged = (p["active"] and "reference" in p["desc"] for p in info["projs"])
        return bool(info["custom_ref_applied"]) or any(averaged)

    def is_aligned(self) -> bool | None:
        """Tell whether `align_epochs` made the trials; None for an array."""
        if not self.parts:
            return None
        return ALIGNED in (self.parts[0].info["description"] or "")

    def event_names(self) -> np.ndarray:
        """Give each trial's event name."""
        if not self.parts:
            raise ValueError(
                "An array has no event names: pass the labels as y. A pipeline needs y "
                "even with Epochs, as its later steps get arrays."
            )
        names = []
        for part in self.parts:
            name_of = {code: name for name, code in reversed(part.event_id.items())}
            codes = part.events[:, 2].tolist()
            if unnamed := sorted(set(codes) - set(name_of)):
                raise ValueError(
                    f"Event codes {unnamed} are not in event_id {part.event_id}. If "
                    "you changed epochs.events, set epochs.event_id to match."
                )
            names += [name_of[code] for code in codes]
        return np.array(names)

    def labels_like(self, classes: np.ndarray) -> np.ndarray:
        """Give the event names, or the event codes if ``classes`` are numbers."""
        if self.parts and classes.dtype.kind in "iuf":
            return np.concatenate([part.events[:, 2] for part in self.parts])
        return self.event_names()

    def onsets(self) -> np.ndarray:
        """Give each trial's start, in lengths of a trial."""
        seconds = [p.events[:, 0] / _event_rate(p) + p.tmin for p in self.parts]
        first = self.parts[0]
        return np.concatenate(seconds) * first.info["sfreq"] / len(first.times)

    def metadata(self) -> pd.DataFrame | None:
        """Give the trials' metadata, if all have some."""
        tables = [part.metadata for part in self.parts]
        if not tables or any(table is None for table in tables):
            return None
        return pd.concat(tables)

    def events(self) -> tuple[np.ndarray, dict[str, int]]:
        """Give the joined events, recoded only if the parts' codes disagree."""
        # The output has the first part's times, so a later window's event moves along.
        lags = [round((p.tmin - self.tmin) * _event_rate(p)) for p in self.parts]
        events = np.concatenate([part.events for part in self.parts])
        events[:, 0] += np.repeat(lags, [len(part) for part in self.parts])
        pairs = dict.fromkeys(
            pair for part in self.parts for pair in part.event_id.items()
        )
        event_id = dict(pairs.keys())
        names = self.event_names()  # also refuses codes that have no name
        if len(self.parts) > 1 and len(set(event_id.values())) < len(pairs):
            event_id = {name: code for code, name in enumerate(sorted(event_id), 1)}
            events[:, 2] = [event_id[name] for name in names]
        return events, event_id

    def wrap(self, data: np.ndarray, rows: np.ndarray | None = None) -> Any:
        """Give a new array as the input came: as Epochs, or as it is.

        ``rows`` says which trials ``data`` holds, if not all.
        """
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
        unpicked = self.columns == tuple(range(len(first.ch_names)))
        with quietly():
            epochs = mne.EpochsArray(  # which copies the Info
                data,
                first.info if unpicked else mne.pick_info(first.info, self.columns),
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
            )
        epochs.events = events
        return epochs

    def chosen(self, rows: np.ndarray | None = None) -> Any:
        """Copy trials for a later step, which then uses every channel that is left."""
        out = self.wrap(self.data.copy() if rows is None else self.data[rows], rows)
        if self.parts:
            out.info["bads"] = []
        return out

    def with_channels(self, keep: Sequence[int] | np.ndarray) -> "Trials":
        """Keep some channels."""
        columns = tuple(self.columns[k] for k in keep)
        return replace(self, data=self.data.take(keep, axis=-2), columns=columns)


def take_rows(X: Any, rows: np.ndarray) -> Any:
    """Give some trials of Epochs, an array or a table."""
    with _MNE_LOCK:  # indexing empties an Epochs for a moment, as other threads see
        return X.iloc[rows] if hasattr(X, "iloc") else X[rows]


@contextmanager
def quietly() -> Iterator[None]:
    """Mute MNE. Its log level is global, so threads take turns to restore it."""
    with _MNE_LOCK, mne.use_log_level("error"):
        yield


def _event_rate(epochs: mne.BaseEpochs) -> float:
    """Give the rate of the event samples, which resampling leaves as it was."""
    rate = getattr(epochs, "_raw_sfreq", epochs.info["sfreq"])  # MNE has no getter
    return np.asarray(rate, float).item()  # FIF's reader leaves it in an array
