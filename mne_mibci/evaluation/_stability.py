"""Whether the same electrodes are chosen again."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import mne
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .. import viz
from .._base._checks import check_channel_count, check_count, encode_classes
from .._base._epochs import EpochsLike
from .._base._picks import Picks
from .._base._progress import Verbose
from ._fitting import run_folds
from ._montages import MontageTester
from ._splits import LabelledTrials

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False, eq=False)
class SelectionStability:
    """Repeated selections, as `selection_stability` gives them.

    Attributes
    ----------
    ranks : array of int, shape (n_selections, n_fitted_channels)
        Each channel's place in each ranking; 0 is the best.
    shuffled_ranks : array, shape (n_permutations, n_selections, n_fitted_channels)
        The same on shuffled labels.
    n_channels : int
        The size of a selection.
    ch_names : list of str
        The channels.
    across : str
        What the selections were made on.
    info : Info | None
        The channels' Info.
    """

    ranks: np.ndarray
    shuffled_ranks: np.ndarray
    n_channels: int
    ch_names: list[str]
    across: str
    info: mne.Info | None

    @property
    def frequency(self) -> np.ndarray:
        """The share of selections that hold each channel, in order."""
        return np.mean(self.ranks < self.n_channels, axis=0)

    @property
    def index(self) -> float:
        """Kuncheva's index: 1 if all selections agree, 0 for random ones."""
        return float(_kuncheva(self.ranks, self.n_channels))

    @property
    def shuffled_index(self) -> float:
        """The mean index on shuffled labels: what ``index`` has to beat."""
        return float(_kuncheva(self.shuffled_ranks, self.n_channels).mean())

    @property
    def montage(self) -> list[str]:
        """One montage for all: the channels most often chosen, ties by mean rank."""
        return self.to_data_frame()["channel"].tolist()[: self.n_channels]

    def to_data_frame(self) -> pd.DataFrame:
        """Give a row for each channel, the most chosen first.

        Returns
        -------
        table : DataFrame
            Its ``frequency`` and ``mean_rank``, and its ``shuffled_frequency``.
        """
        table = pd.DataFrame(
            dict(
                channel=self.ch_names,
                frequency=self.frequency,
                mean_rank=self.ranks.mean(axis=0),
                shuffled_frequency=np.mean(
                    self.shuffled_ranks < self.n_channels, (0, 1)
                ),
            )
        )
        return table.sort_values(
            ["frequency", "mean_rank"], ascending=[False, True], ignore_index=True
        )

    def plot(self, *, axes: Any = None, show: bool = True) -> "Figure":
        """Draw the frequencies as a topomap, with the common montage marked.

        Parameters
        ----------
        axes : Axes | None
            Where to draw.
        show : bool
            Whether to show the figure.

        Returns
        -------
        figure : Figure
            The figure.
        """
        return viz.plot_scores(
            self.frequency,
            self.info,
            chosen=np.isin(self.ch_names, self.montage),
            titles=[f"Stability {self.index:.2f}; shuffled {self.shuffled_index:.2f}"],
            label="Share of selections",
            axes=axes,
            show=show,
        )

    def __repr__(self) -> str:
        shuffled = _kuncheva(self.shuffled_ranks, self.n_channels)
        words = (
            f"Stability of {self.n_channels} electrodes across {self.across}: "
            f"{self.index:.2f}, where 1 is perfect and shuffled labels give "
            f"{shuffled.mean():.2f} ({shuffled.min():.2f} to {shuffled.max():.2f} in "
            f"{len(shuffled)} shuffles). Most often chosen: {', '.join(self.montage)}."
        )
        if self.index <= shuffled.max():
            words += " The labels do not clearly make the choice more stable."
        return words


def _kuncheva(ranks: np.ndarray, n_channels: int) -> np.ndarray:
    """Give the mean over pairs, for ranks (..., selections, channels), in one pass."""
    count, total = ranks.shape[-2:]
    share, frequency = n_channels / total, np.mean(ranks < n_channels, axis=-2)
    variance = count / (count - 1) * np.mean(frequency * (1 - frequency), axis=-1)
    return 1 - variance / (share * (1 - share))


def selection_stability(
    epochs: EpochsLike,
    y: ArrayLike | None = None,
    *,
    n_channels: int | None = None,
    region: str = "sensorimotor",
    selector: Any = None,
    groups: str | ArrayLike | None = None,
    unit: str | ArrayLike | None = None,
    separately: bool | None = None,
    n_permutations: int = 5,
    cv: Any = None,
    picks: Picks = None,
    sfreq: float | None = None,
    info: mne.Info | None = None,
    random_state: int | None = 0,
    n_jobs: int | None = None,
    verbose: Verbose = None,
) -> SelectionStability:
    """Repeat a channel selection across folds, days or subjects.

    Parameters
    ----------
    epochs : Epochs | list of Epochs | array, shape (n_epochs, n_channels, n_times)
        The trials; for example a list with one Epochs for each subject.
    y : array, shape (n_epochs,) | None
        Labels; None takes the event names.
    n_channels : int | None
        The size of a selection; None takes the selector's, or half, at most 8.
    region, selector, groups, unit, cv, picks, sfreq, info, n_jobs, verbose
        As in `channel_curve`.
    separately : bool | None
        Select within each group alone, or on each fold's training trials. Folds
        share trials, which raises the index even on noise. None takes folds for
        runs, which are short, and for no groups; any other groups stand alone.
    n_permutations : int
        How often to repeat it all on shuffled labels, for comparison.
    random_state : int | None
        Seed of the permutations.

    Returns
    -------
    stability : SelectionStability
        How often each electrode was chosen, an index, and one montage for all.

    Examples
    --------
    >>> from mne_mibci.datasets import simulate_epochs
    >>> people = [simulate_epochs(30, n_runs=1, random_state=k) for k in (1, 2, 3)]
    >>> selection_stability(people, n_channels=4).index > 0
    True
    """
    check_count("n_permutations", n_permutations)
    task = LabelledTrials.of(epochs, y, groups, picks, sfreq, info, unit)
    names = task.layout.ch_names
    if n_channels is None:
        n_channels = getattr(selector, "n_channels", None) or min(8, len(names) // 2)
    if check_channel_count(n_channels, len(names)) == len(names):
        raise ValueError(f"Choosing all {len(names)} channels leaves nothing to vary.")
    if separately is None:
        separately = task.group_name not in ("run", "block") and cv is None
        separately &= task.unit != task.group_name  # such a group holds one class
    if not separately:
        subsets = [train for train, _ in task.split(cv, bounded=True)[0]]
        across = f"{len(subsets)} folds, which share trials"
    elif task.groups is None or len(set(task.groups)) < 2:
        raise ValueError("Selecting separately needs two or more groups.")
    else:
        subsets = [np.flatnonzero(task.groups == one) for one in np.unique(task.groups)]
        across = f"{len(subsets)} {task.group_name}s"
        for rows in subsets:
            encode_classes(task.y[rows], len(rows))
    tester = MontageTester(task, selector, selector, region, scored=False)
    rng = np.random.default_rng(random_state)
    labelings = [task.y, *(task.shuffled(rng) for _ in range(n_permutations))]
    codes = [task.classes.searchsorted(labels) for labels in labelings]
    jobs = [(rows, None, one) for one in codes for rows in subsets]
    rankings = run_folds(tester.rank, jobs, "Selections", n_jobs, verbose)
    ranks = np.argsort(rankings, axis=1).reshape(len(labelings), len(subsets), -1)
    return SelectionStability(
        ranks[0], ranks[1:], n_channels, list(names), across, task.layout.info
    )
