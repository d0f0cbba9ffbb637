"""The result of an evaluation."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import stats

from .. import viz

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def _chance_level(y: np.ndarray) -> float:
    return float(np.unique(y, return_counts=True)[1].max() / len(y))


def chance_bound(y: np.ndarray) -> float:
    """Give the accuracy that the best blind guess exceeds under 5% of the time."""
    return float(stats.binom.ppf(0.95, len(y), _chance_level(y)) / len(y))


def paired_differences(scores: Mapping[str, Any]) -> pd.DataFrame:
    """Give each pair's mean difference over paired scores, with a 95% t interval."""
    rows = []
    for first, second in combinations(scores, 2):
        changes = np.subtract(scores[first], scores[second], dtype=float)
        mean, half = changes.mean(), np.nan
        if len(changes) > 1:
            half = stats.t.ppf(0.975, len(changes) - 1) * changes.std(ddof=1)
            half /= np.sqrt(len(changes))
        rows.append((first, second, mean, mean - half, mean + half))
    return pd.DataFrame(rows, columns=["first", "second", "difference", "low", "high"])


@dataclass(frozen=True, repr=False, eq=False)
class Evaluation:
    """Held-out predictions and their scores, as `evaluate` gives them.

    Attributes
    ----------
    y : array, shape (n_predictions,)
        The true labels, fold by fold.
    predictions : dict
        From each pipeline's name to its predicted labels.
    trials, folds : array of int, shape (n_predictions,)
        Which trial and fold each prediction is of.
    split : str
        How the folds were made.
    permutation_accuracies : dict
        From each name to its accuracies on shuffled labels.
    """

    y: np.ndarray
    predictions: dict[str, np.ndarray]
    trials: np.ndarray
    folds: np.ndarray
    split: str
    permutation_accuracies: dict[str, np.ndarray]

    @property
    def accuracy(self) -> dict[str, float]:
        """Each pipeline's share of right predictions."""
        return {k: float(np.mean(p == self.y)) for k, p in self.predictions.items()}

    @property
    def chance_level(self) -> float:
        """The accuracy of always guessing the commonest class."""
        return _chance_level(self.y)

    @property
    def chance_bound(self) -> float:
        """The accuracy that guessing exceeds under 5% of the time on so many trials."""
        return chance_bound(self.y[np.unique(self.trials, return_index=True)[1]])

    @property
    def confusion(self) -> dict[str, pd.DataFrame]:
        """Each pipeline's trial counts, true classes down and predicted across."""
        classes = np.unique([self.y, *self.predictions.values()])
        truth = (self.y[:, None] == classes).astype(int)
        return {
            name: pd.DataFrame(truth.T @ (p[:, None] == classes), classes, classes)
            for name, p in self.predictions.items()
        }

    def to_data_frame(self, by_fold: bool = False) -> pd.DataFrame:
        """Give a row of scores for each pipeline, or its accuracy in each fold."""
        if by_fold:
            hits = self._hits().groupby(self.folds).mean().rename_axis("fold")
            return hits.reset_index().melt("fold", None, "estimator", "accuracy")
        rows, matrices = [], self.confusion
        for name, accuracy in self.accuracy.items():
            counts, null = matrices[name].to_numpy(), self.permutation_accuracies[name]
            true, given = counts.sum(axis=1), counts.sum(axis=0)
            by_luck = min(true @ given / len(self.y) ** 2, 1 - 1e-12)
            row = dict(
                estimator=name,
                accuracy=accuracy,
                balanced_accuracy=np.mean(counts.diagonal()[true > 0] / true[true > 0]),
                kappa=(accuracy - by_luck) / (1 - by_luck),
                chance_bound=self.chance_bound,
                n_trials=len(np.unique(self.trials)),
            )
            if len(null):
                row["p_value"] = (1 + np.sum(null >= accuracy)) / (1 + len(null))
            rows.append(row)
        return pd.DataFrame(rows)

    def differences(self) -> pd.DataFrame:
        """Give each pair's difference in accuracy, with a 95% interval over trials."""
        return paired_differences(
            dict(self._hits().groupby(self.trials).mean().items())
        )

    def plot(self, *, axes: Any = None, show: bool = True) -> "Figure":
        """Draw the accuracies, with a dot for each fold and the chance bound."""
        by_fold = dict(self._hits().groupby(self.folds).mean().items())
        return viz.plot_accuracies(
            self.accuracy, by_fold, self.chance_bound, axes=axes, show=show
        )

    def plot_confusion(self, *, axes: Any = None, show: bool = True) -> "Figure":
        """Draw each pipeline's confusion matrix."""
        matrices = self.confusion
        classes = list(next(iter(matrices.values())))
        return viz.plot_confusion(matrices, classes, axes=axes, show=show)

    def _hits(self) -> pd.DataFrame:
        return pd.DataFrame({k: p == self.y for k, p in self.predictions.items()})

    def __repr__(self) -> str:
        table = self.to_data_frame().set_index("estimator").rename_axis(None)
        scores = table.drop(columns=["chance_bound", "n_trials"])
        return (
            f"{table['n_trials'].iloc[0]} trials, {self.split}. Chance is "
            f"{self.chance_level:.1%}; above {self.chance_bound:.1%} beats it "
            f"(p < 0.05).\n{scores.to_string(float_format='{:.3f}'.format)}"
        )
