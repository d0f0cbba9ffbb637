"""Scores that survive an interruption, and their tables."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

import mne
import numpy as np
from sklearn.base import clone

from mne_mibci.evaluation._statistics import mean_interval

STORE = Path(__file__).parents[1] / "build" / "network_scores"


@dataclass(frozen=True)
class Recording:
    """One person's trials, and the (train, test) rows of each fold."""

    name: str
    epochs: mne.BaseEpochs
    folds: list

    @property
    def y(self):
        return self.epochs.events[:, 2]

    @property
    def key(self):
        """What tells this recording from others in the store, rounding errors apart."""
        spreads = [f"{one:.3e}" for one in self.epochs.get_data()[0].std(axis=1)]
        folds = [[rows.tolist() for rows in fold] for fold in self.folds]
        return self.name, len(self.epochs.times), spreads, self.y.tolist(), folds

    def percent_right(self, estimator, X):
        """Give the accuracy over the test trials of all folds."""
        y = self.y
        right = [
            clone(estimator).fit(X[train], y[train]).predict(X[test]) == y[test]
            for train, test in self.folds
        ]
        return 100 * np.concatenate(right).mean()


def stored(key, compute):
    """Give ``compute()``, an array, from the store if an earlier run left it there."""
    path = STORE / f"{hashlib.sha256(repr(key).encode()).hexdigest()[:16]}.npy"
    if not path.exists():
        result = compute()
        STORE.mkdir(parents=True, exist_ok=True)
        np.save(path, result)
    return np.load(path)


def difference(percent, reference):
    """Give the mean difference in points, with its 95% t interval over people."""
    gaps = np.subtract(percent, reference, dtype=float)
    if len(gaps) < 2:
        return f"{gaps.mean():+.1f}"
    return "{:+.1f} ({:+.1f} to {:+.1f})".format(*mean_interval(gaps))


def print_table(header, rows):
    """Print a reStructuredText table."""
    cells = [[str(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    rule = ["=" * width for width in widths]
    for row in (rule, cells[0], rule, *cells[1:], rule):
        print("  ".join(map(str.ljust, row, widths)).rstrip())
    print(flush=True)
