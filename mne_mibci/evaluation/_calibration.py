"""Accuracy against the number of calibration trials."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import mne
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .._base._checks import check_count, match_channels
from .._base._epochs import EpochsLike
from .._base._picks import Picks
from .._base._progress import Verbose
from ._fitting import run_jobs
from ._montages import MontageTester
from ._splits import Fold, LabelledTrials
from ._statistics import Scorer

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_UNLABELLED = 120  # the most trials that the pretrained decoder adapts to


@dataclass(frozen=True, repr=False, eq=False)
class CalibrationCurve:
    """Accuracy against the number of trials, as `calibration_curve` gives it.

    Attributes
    ----------
    needed : int | None
        The fewest labelled trials of each class with which the score beats chance
        and is not clearly worse than with all; None if not even all beat chance.
    still_rising : bool
        Whether every smaller number is clearly worse than all, so more may help.
    chance_level : float
        One over the number of classes.
    split : str
        How the folds were made.
    """

    needed: int | None
    still_rising: bool
    chance_level: float
    split: str
    _table: pd.DataFrame

    def to_data_frame(self) -> pd.DataFrame:
        """Give the held-out score at each number of trials.

        Returns
        -------
        table : DataFrame
            ``n_trials`` of each class, and ``balanced_accuracy`` with its 95%
            interval, ``low`` to ``high``. The last row uses all training trials.
        """
        return self._table.copy()

    def plot(self, *, axes: Any = None, show: bool = True) -> "Figure":
        """Draw the curve with its 95% interval.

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
        from ..viz._analyses import plot_calibration

        return plot_calibration(self, axes, show)

    def summary(self) -> str:
        """Say how much calibration is needed."""
        scores = self._table.set_index("n_trials")["balanced_accuracy"]
        most, best = scores.index[-1], scores.iloc[-1]
        if self.needed is None:
            return f"Even {most} trials of each class do not beat chance ({best:.0%})."
        if self.needed == most:
            more = ", and more may help" * self.still_rising
            return f"All {most} trials of each class are needed ({best:.0%}){more}."
        few = f"{self.needed} trials of each class give"
        if self.needed == 0:
            few = "No labelled trial is needed: the pretrained decoder gives"
        return f"{few} {scores[self.needed]:.0%}, against {best:.0%} with {most}."

    def __repr__(self) -> str:
        table = self._table.to_string(index=False, float_format="{:.3f}".format)
        return f"{self.summary()}\n{table}"


def calibration_curve(
    epochs: EpochsLike,
    y: ArrayLike | None = None,
    *,
    n_trials: Sequence[int] | None = None,
    electrodes: Sequence[str] | None = None,
    estimator: Any = None,
    region: str = "sensorimotor",
    adapt: bool = False,
    margin: float = 0.0,
    groups: str | ArrayLike | None = None,
    cv: Any = None,
    picks: Picks = None,
    sfreq: float | None = None,
    info: mne.Info | None = None,
    n_jobs: int | None = None,
    verbose: Verbose = None,
) -> CalibrationCurve:
    """Find how short a calibration can be.

    In each fold the decoder learns from only the earliest training trials of each
    class. Every point is scored on the same held-out trials.

    Parameters
    ----------
    epochs : Epochs | list of Epochs | array, shape (n_epochs, n_channels, n_times)
        The trials; 4–40 Hz for the default decoder.
    y : array, shape (n_epochs,) | None
        Labels; None takes the event names.
    n_trials : sequence of int | None
        Numbers of trials of each class to try, besides all; None tries 0, 5, 10,
        20, 40 and so on. At 0, `MIDecoder.pretrained` is adapted to up to 120 training
        trials without their labels. That needs a placed cap, and classes whose names
        say left and right, or hands and feet.
    electrodes : sequence of str | None
        The montage to decode from; None uses every channel.
    estimator : classifier | None
        What decodes; None is `MIDecoder`.
    region : str
        The sources that `MIDecoder` reads.
    adapt : bool
        Whether `MIDecoder` re-centres on each held-out session's unlabelled trials.
    margin : float
        Accuracy that may be given up for a shorter calibration, beyond one standard
        error of the loss.
    groups, cv, n_jobs, verbose
        As in `evaluate`.
    picks, sfreq, info
        As in `MIDecoder`.

    Returns
    -------
    curve : CalibrationCurve
        The curve, and the number of trials needed.

    Examples
    --------
    >>> from mne_mibci.datasets import simulate_epochs
    >>> curve = calibration_curve(simulate_epochs(60, difficulty=0.2))
    >>> curve.to_data_frame()["n_trials"].tolist()
    [0, 5, 10, 20]
    """
    if not 0 <= margin < 1:
        raise ValueError(f"margin is a share of trials, from 0 to 1; got {margin!r}.")
    task = LabelledTrials.of(epochs, y, groups, picks, sfreq, info)
    names = task.layout.ch_names
    channels = match_channels(names if electrodes is None else electrodes, names)
    folds, words = task.split(cv, bounded=True)
    most = min(np.bincount(task.codes[train]).min() for train, _ in folds)
    asked = [0, *5 * 2 ** np.arange(12)] if n_trials is None else np.ravel(n_trials)
    counts = sorted({check_count("n_trials", count, 0) for count in asked})
    full = round(np.mean([len(train) for train, _ in folds]) / len(task.classes))
    if n_trials is not None and (1 in counts or max(counts, default=0) > most):
        raise ValueError(
            f"n_trials must be 0, or from 2 to the {most} trials of each class that "
            f"every fold trains on; got {counts}."
        )
    limit = full if n_trials is not None else 0.8 * full  # or the points would crowd
    counts = [count for count in counts if count <= most and count < limit]

    tester, hits = MontageTester(task, None, estimator, region, adapt=adapt), {}
    if 0 in counts and tester.estimator is None:
        guesses = [
            tester.pretrained(train[:: -(-len(train) // _UNLABELLED)], test, channels)
            for train, test in folds
        ]
        if ready := [codes for codes in guesses if codes is not None]:
            tested = np.concatenate([test for _, test in folds])
            hits[0] = np.concatenate(ready) == task.codes[tested]
    if n_trials is not None and 0 in counts and not hits:
        raise ValueError(
            "n_trials=0 needs the default decoder, electrode positions, and classes "
            f"named left and right, or hands and feet; got {task.classes.tolist()}."
        )
    jobs = [(tester, folds, channels, k) for k in (*filter(None, counts), None)]
    outcomes = run_jobs(_hits, jobs, "Calibration curve", n_jobs, verbose)
    hits.update(zip((*filter(None, counts), full), outcomes, strict=True))

    scorer, stacked = Scorer.of(task, folds), np.array(list(hits.values()))
    good = [k for k in hits if not scorer.clearly_worse(hits[k], hits[full], margin)]
    enough = [k for k in good if scorer.beats_chance([hits[k], hits[full]]).all()]
    low, high = scorer.interval(stacked)
    table = dict(n_trials=list(hits), balanced_accuracy=scorer.score(stacked))
    return CalibrationCurve(
        min(enough, default=None),
        len(hits) > len(good) == 1,
        scorer.chance,
        words,
        pd.DataFrame(table | dict(low=low, high=high)),
    )


def _hits(
    tester: MontageTester, folds: list[Fold], channels: list[int], count: int | None
) -> np.ndarray:
    """Mark the right test trials, after the first few training trials of each class."""
    task, sharing = tester.task, defaultdict(list)
    for number, (train, _) in enumerate(folds):
        rows = task.order[np.isin(task.order, train)]
        first = [rows[task.codes[rows] == k][:count] for k in range(len(task.classes))]
        # Most folds start with the same trials, and then share one fit.
        sharing[tuple(np.sort(np.concatenate(first)))].append(number)
    hits: dict[int, np.ndarray] = {}
    for subset, numbers in sharing.items():
        tests = [folds[number][1] for number in numbers]
        right = tester.hits(np.array(subset), np.concatenate(tests), channels)
        cuts = np.cumsum([len(test) for test in tests[:-1]], dtype=int)
        hits.update(zip(numbers, np.split(right, cuts), strict=True))
    return np.concatenate([hits[number] for number in range(len(folds))])
