"""Re-centring of recordings, without labels."""

import mne
import numpy as np
from numpy.typing import ArrayLike

from .._epochs import EpochsLike, read_first
from .._picks import Picks
from ..signal._bands import recentring
from ._splits import find_groups

_SPREAD = 1e-5  # volts, so that the result still looks like EEG to MNE


def align_epochs(
    epochs: EpochsLike, *, groups: str | ArrayLike | None = None, picks: Picks = None
) -> mne.BaseEpochs | np.ndarray:
    """Whiten each day's recording by its own mean covariance (He and Wu 2020).

    This undoes much of a change in cap position or electrode gain. Align the
    training days and the new day alike, on the same channels. It uses no labels,
    but every trial of a day: those must hold the classes in similar shares.

    Parameters
    ----------
    epochs : Epochs | list of Epochs | array, shape (n_epochs, n_channels, n_times)
        The trials, in any unit.
    groups : str | array, shape (n_epochs,) | None
        A metadata column, or the groups themselves; each is aligned alone. None
        takes each ``subject`` and ``session`` in the metadata, and each member of a
        list of recordings.
    picks : str | list | slice | None
        Channels to keep; None takes the good ones of the one data type present.

    Returns
    -------
    aligned : Epochs | array
        Uncorrelated channels of about 10 µV each, in volts.

    Examples
    --------
    >>> from mne_mibci.datasets import simulate_epochs
    >>> aligned = align_epochs(simulate_epochs(20)).get_data()
    >>> round(1e6 * aligned.std())
    10
    """
    trials, _ = read_first(epochs, picks)
    keys = [
        find_groups(trials, groups, (level,))[0] for level in ("subject", "session")
    ]
    codes = [np.unique(key, return_inverse=True)[1] for key in keys if key is not None]
    days = np.column_stack([np.zeros(len(trials.data), int), *codes])
    aligned = np.empty(trials.data.shape)
    for day in np.unique(days, axis=0):
        rows = (days == day).all(axis=1)
        own = trials.data[rows]
        aligned[rows] = _SPREAD * recentring(own) @ own
    return trials.wrap(aligned)
