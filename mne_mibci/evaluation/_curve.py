"""Accuracy against the number of electrodes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import chain
from typing import TYPE_CHECKING, Any

import mne
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .. import viz
from .._base._cache import remembering
from .._base._checks import (
    check_channel_count,
    check_count,
    check_option,
    match_channels,
)
from .._base._epochs import EpochsLike
from .._base._picks import Picks
from .._base._progress import Verbose
from ..transformers._selection import CSPChannelSelector, correlation_scores, take_turns
from ._fitting import run_folds
from ._montages import MontageTester
from ._scores import Evaluation
from ._splits import Fold, LabelledTrials
from ._statistics import Scorer

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_COUNTS = (2, 3, 4, 6, 8, 12, 16, 20, 32)
_ANCHORS = ("C3", "Cz", "C4")
_BASELINES = ("C3/Cz/C4", "correlation", "random", "csp", "pyriemann")
_NESTED = "nested"
_ENOUGH_UNITS = 200  # to choose a count on, which spares large data some inner folds


@dataclass(frozen=True, repr=False, eq=False)
class ChannelCurve:
    """Accuracy against the number of electrodes, as `channel_curve` gives it.

    Attributes
    ----------
    recommended : list of str
        The smallest montage that is not clearly worse than the best, by rank.
    nested : Evaluation
        The score of the whole procedure, under the name ``"nested"``: in each fold,
        the count and the channels are chosen on training trials alone. It is not the
        score of ``recommended`` itself, and the curve's own peak is optimistic.
    nested_counts : list of int
        The count that each fold chose.
    ranking : list of str
        All channels, best first, ranked on all trials.
    margin : float
        The loss that was allowed beyond one standard error.
    split : str
        How the folds were made.
    info : Info | None
        The channels.
    """

    recommended: list[str]
    nested: Evaluation
    nested_counts: list[int]
    ranking: list[str]
    margin: float
    split: str
    info: mne.Info | None
    _table: pd.DataFrame

    @property
    def nested_accuracy(self) -> float:
        """The procedure's share of right predictions."""
        return self.nested.accuracy[_NESTED]

    @property
    def beats_chance(self) -> bool:
        """Whether the procedure's balanced accuracy beats chance."""
        return self.nested.beats_chance[_NESTED]

    @property
    def chance_bound(self) -> float:
        """The plain accuracy that guessing exceeds under 5% of the time."""
        return self.nested.chance_bound

    def to_data_frame(self) -> pd.DataFrame:
        """Give the held-out scores.

        Returns
        -------
        table : DataFrame
            For each ``method`` and ``n_channels``: ``accuracy``, ``balanced_accuracy``
            and the latter's 95% interval, from ``low`` to ``high``.
        """
        return self._table.copy()

    def plot(self, *, axes: Any = None, show: bool = True) -> "Figure":
        """Draw the curve and its 95% band, beside the baselines.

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
        columns = ["n_channels", "balanced_accuracy", "low", "high"]
        curves = {
            str(method): [rows[k] for k in columns[: 4 if method == "selected" else 2]]
            for method, rows in self._table.groupby("method", sort=False)
        }
        return viz.plot_curve(
            curves,
            len(self.recommended),
            self.nested.balanced_chance_bound,
            label="Balanced accuracy",
            axes=axes,
            show=show,
        )

    def plot_selection(self, *, axes: Any = None, show: bool = True) -> "Figure":
        """Draw the recommended montage on the head.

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
        names = self.ranking if self.info is None else self.info["ch_names"]
        chosen = np.isin(names, self.recommended)
        return viz.plot_selection(self.info, chosen, axes=axes, show=show)

    def advice(self) -> str:
        """Put the recommendation and the score of the procedure in words.

        Returns
        -------
        text : str
            A few sentences.
        """
        nested, (low, high) = self.nested, self.nested.interval[_NESTED]
        words = (
            "Recommended montage, the smallest that is not clearly worse than the "
            f"best: {', '.join(self.recommended)} ({len(self.recommended)} of "
            f"{len(self.ranking)}). The procedure, repeated on the training trials of "
            "each fold, has a nested balanced accuracy of "
            f"{nested.balanced_accuracy[_NESTED]:.1%} (95% interval {100 * low:.0f}-"
            f"{high:.0%}; {nested.n_units} {nested.unit}s, {self.split})."
        )
        if nested.adapted:
            words += " It adapted to the unlabelled trials of each held-out session."
        if not self.beats_chance:
            words += (
                f" That does not beat chance (bound {nested.balanced_chance_bound:.1%})"
                ", so do not rely on the montage."
            )
        return f"{words} {nested.caveat}".strip()

    def __repr__(self) -> str:
        score = "balanced_accuracy"
        wide = self._table.pivot_table(score, "n_channels", "method", sort=False)
        table = wide.sort_index().to_string(float_format="{:.3f}".format, na_rep="")
        return f"{self.advice()}\n{table}"


def channel_curve(
    epochs: EpochsLike,
    y: ArrayLike | None = None,
    *,
    n_channels: Sequence[int] | None = None,
    margin: float = 0.02,
    region: str = "sensorimotor",
    adapt: bool = False,
    selector: Any = None,
    estimator: Any = None,
    baselines: Sequence[str] | None = None,
    n_random: int = 1,
    groups: str | ArrayLike | None = None,
    unit: str | ArrayLike | None = None,
    cv: Any = None,
    picks: Picks = None,
    sfreq: float | None = None,
    info: mne.Info | None = None,
    random_state: int | None = 0,
    n_jobs: int | None = None,
    verbose: Verbose = None,
) -> ChannelCurve:
    """Find how few electrodes a recording needs.

    In each fold the channels are ranked once, on the training trials, and the test
    trials are decoded from the best 2, 3, 4, ... of them.

    Parameters
    ----------
    epochs : Epochs | list of Epochs | array, shape (n_epochs, n_channels, n_times)
        The trials; 4–40 Hz for the default decoder.
    y : array, shape (n_epochs,) | None
        Labels; None takes the event names.
    n_channels : sequence of int | None
        The counts to try, besides all channels; None tries nine from 2 to 32.
    margin : float
        A montage is clearly worse if it loses more balanced accuracy than this plus
        one standard error of the loss; 0.02 is two points.
    region : str
        The sources that `MIDecoder` may read; ``"all"`` reads every one.
    adapt : bool
        Let `MIDecoder` re-centre on the unlabelled trials of each held-out session.
    selector : CSPChannelSelector | CorrelationChannelSelector | None
        What ranks the channels; None ranks as `MIDecoder` does.
    estimator : classifier | None
        What decodes each montage, baselines included; None is `MIDecoder`.
    baselines : sequence of str | None
        Of ``"C3/Cz/C4"``, ``"correlation"``, ``"random"``, ``"csp"`` and the slow
        ``"pyriemann"``. None takes the first three, as far as C3, Cz and C4 exist.
    n_random : int
        Number of random subsets to average, drawn anew for each fold and count.
    groups, unit, cv, info, n_jobs, verbose
        As in `evaluate`, but over ten groups of any kind make five folds.
    picks : str | list | slice | None
        Channels to choose from; None takes the good ones of the one data type present.
    sfreq : float | None
        Sampling rate in hertz, for arrays.
    random_state : int | None
        Seed of the random subsets.

    Returns
    -------
    curve : ChannelCurve
        The curve, the recommended montage and its nested score.

    Examples
    --------
    >>> from mne_mibci.datasets import simulate_epochs
    >>> curve = channel_curve(simulate_epochs(60, difficulty=0.2), n_channels=[4, 8])
    >>> {"C3", "C4"} <= set(curve.recommended)
    True
    """
    if not 0 <= margin < 1:
        raise ValueError(f"margin is a share of trials, from 0 to 1; got {margin!r}.")
    task = LabelledTrials.of(epochs, y, groups, picks, sfreq, info, unit)
    names = task.layout.ch_names
    if n_channels is None:
        n_channels = [count for count in _COUNTS if count < len(names)]
    asked = {check_channel_count(k, len(names)) for k in np.ravel(n_channels).tolist()}
    counts = sorted(asked | {len(names)})
    baselines = _check_baselines(baselines, names)
    check_count("n_random", n_random)
    folds, words = task.split(cv, bounded=True)
    inner = [_inner_folds(task, train) for train, _ in folds]
    tester = MontageTester(task, selector, estimator, region, adapt=adapt)
    if adapt and tester.estimator is not None:
        raise ValueError("adapt=True works only with a plain MIDecoder as estimator.")
    plan = _Plan(tester, counts, baselines, n_random)
    with remembering({}):
        (outer, *within), others = plan.run(folds, inner, random_state, n_jobs, verbose)
        ranking = [names[k] for k in tester.rank(np.arange(len(task.y)))]

    scorer = Scorer.of(task, folds)
    selected = outer == task.codes[scorer.trials]
    hits = {("selected", k): row for k, row in zip(counts, selected, strict=True)}
    hits["all channels", len(names)] = selected[-1]
    hits |= {key: np.concatenate([one[key] for one in others]) for key in others[0]}
    table = pd.DataFrame(list(hits), columns=["method", "n_channels"])
    values = np.array(list(hits.values()), float)
    table["accuracy"], table["balanced_accuracy"] = values.mean(1), scorer.score(values)
    table["low"], table["high"] = scorer.interval(values)

    chosen = np.array(
        [
            _smallest_good(Scorer.of(task, own), predicted, task, margin)
            for own, predicted in zip(inner, within, strict=True)
        ]
    )
    fold_of = np.repeat(np.arange(len(folds)), [len(test) for _, test in folds])
    nested = Evaluation(
        task.y[scorer.trials],
        {_NESTED: task.classes[outer[chosen[fold_of], np.arange(len(fold_of))]]},
        fold_of,
        task.fold_names(folds),
        words,
        scorer,
        task.classes,
        adapted=[_NESTED] if adapt and tester.sessions.any() else [],
    )
    return ChannelCurve(
        ranking[: counts[_smallest_good(scorer, outer, task, margin)]],
        nested,
        [counts[k] for k in chosen],
        ranking,
        margin,
        words,
        task.layout.info,
        table,
    )


def _inner_folds(task: LabelledTrials, train: np.ndarray) -> list[Fold]:
    folds = task.split_within(train)
    tested = np.cumsum([len(np.unique(task.units[test])) for _, test in folds])
    return folds[: tested.searchsorted(_ENOUGH_UNITS) + 1]


def _smallest_good(
    scorer: Scorer, predicted: np.ndarray, task: LabelledTrials, margin: float
) -> int:
    """Give the first row of predicted codes that is not clearly worse than the best."""
    hits = predicted == task.codes[scorer.trials]
    best = hits[scorer.score(hits).argmax()]
    return int(np.argmin([scorer.clearly_worse(row, best, margin) for row in hits]))


def _check_baselines(baselines: Sequence[str] | None, names: list[str]) -> list[str]:
    if baselines is None:
        try:
            match_channels(_ANCHORS, names)
        except ValueError:
            return ["random"]
        return list(_BASELINES[:3])
    chosen = np.ravel(baselines).tolist()
    for baseline in chosen:
        check_option("baseline", baseline, _BASELINES)
    if {"C3/Cz/C4", "correlation"} & set(chosen):
        match_channels(_ANCHORS, names)
    return chosen


@dataclass(frozen=True)
class _Plan:
    """What is tried in each fold."""

    tester: MontageTester
    counts: list[int]
    baselines: list[str]
    n_random: int

    def run(
        self,
        outer: list[Fold],
        inner: list[list[Fold]],
        random_state: int | None,
        n_jobs: int | None,
        verbose: Verbose,
    ) -> tuple[list[np.ndarray], list[dict]]:
        """Give each split's codes (counts, test trials), and each fold's baselines.

        Inner folds often share a training set, which is then fitted once.
        """
        jobs: dict[bytes, list] = {}
        for train, test in chain(outer, *inner):
            job = jobs.setdefault(train.tobytes(), [train, test, None])
            job[1] = np.union1d(job[1], test)
        rngs = np.random.default_rng(random_state).spawn(len(outer))
        for (train, _), rng in zip(outer, rngs, strict=True):
            jobs[train.tobytes()][2] = rng
        calls = list(map(tuple, jobs.values()))
        done = run_folds(self._fit, calls, "Channel curve", n_jobs, verbose)
        found = dict(zip(jobs, done, strict=True))

        def of(train: np.ndarray, test: np.ndarray) -> tuple[np.ndarray, dict]:
            codes, hits = found[train.tobytes()]
            rows = jobs[train.tobytes()][1].searchsorted(test)
            return codes[:, rows], {key: values[rows] for key, values in hits.items()}

        splits = [np.hstack([of(*fold)[0] for fold in one]) for one in (outer, *inner)]
        return splits, [of(*fold)[1] for fold in outer]

    def _fit(
        self, train: np.ndarray, test: np.ndarray, rng: np.random.Generator | None
    ) -> tuple[np.ndarray, dict[tuple[str, int], np.ndarray]]:
        """Predict at each count; with ``rng``, give the baselines' mean hits too."""
        once = cache(partial(self.tester.predict, train, test))

        def predict(montages: list) -> np.ndarray:
            return np.array([once(tuple(sorted(one))) for one in montages])

        ranking, hits = self.tester.rank(train), {}
        for baseline in self.baselines if rng else ():
            for montages in self._montages(baseline, train, rng):
                right = predict(montages) == self.tester.task.codes[test]
                hits[baseline, len(montages[0])] = right.mean(axis=0)
        return predict([ranking[:count] for count in self.counts]), hits

    def _montages(self, baseline: str, train: np.ndarray, rng: Any) -> list[list[Any]]:
        """Give, for each size, the montages whose accuracies are averaged."""
        task, counts = self.tester.task, self.counts[:-1]
        names = task.layout.ch_names
        if baseline == "C3/Cz/C4":
            return [[match_channels(_ANCHORS, names)]]
        if baseline == "pyriemann":
            from pyriemann.channelselection import ElectrodeSelection
            from pyriemann.estimation import Covariances

            matrices = Covariances("oas").transform(task.trials.data[train])
            pickers = [
                ElectrodeSelection(k).fit(matrices, task.y[train]) for k in counts
            ]
            return [[picker.subelec_] for picker in pickers]
        if baseline == "random":
            draw = partial(rng.choice, self.counts[-1], replace=False)
            return [[draw(k) for _ in range(self.n_random)] for k in counts]
        if baseline == "csp":
            ranking = self.tester.rank(train, CSPChannelSelector())
        else:  # on the array: new Epochs for a selector cost more than the ranking
            anchors = match_channels(_ANCHORS, names)
            scores, _, flat = correlation_scores(
                task.trials.data[train], anchors, names
            )
            ranking = take_turns(scores, flat)
        return [[ranking[:k]] for k in counts]
