"""Cross-validated scores that survive an interruption, and their tables."""

import hashlib
from pathlib import Path

import numpy as np
from scipy import stats

SEEDS = (0, 1, 2)
STORE = Path(__file__).parents[1] / "build" / "network_scores"


def stored(key, compute):
    """Give ``compute()``, an array, from the store if an earlier run left it there."""
    path = STORE / f"{hashlib.sha256(repr(key).encode()).hexdigest()[:16]}.npy"
    if not path.exists():
        result = compute()
        STORE.mkdir(parents=True, exist_ok=True)
        np.save(path, result)
    return np.load(path)


def hits(make, X, y, folds):
    """Say for each trial whether a new ``make()`` that never saw it gets it right."""
    right = np.zeros(len(y), bool)
    for train, test in folds:
        right[test] = make().fit(X[train], y[train]).predict(X[test]) == y[test]
    return right


def difference(scores, reference):
    """Give the mean difference in points, with a 95% t interval over the columns.

    Both are (seeds, trials or subjects). Seeds share their data, so they are
    averaged first and do not narrow the interval.
    """
    gaps = 100 * (scores.mean(axis=0) - reference.mean(axis=0))
    half = stats.t.ppf(0.975, len(gaps) - 1) * stats.sem(gaps)
    return (
        f"{gaps.mean():+.1f} ({gaps.mean() - half:+.1f} to {gaps.mean() + half:+.1f})"
    )


def accuracy(scores):
    """Give the mean in percent, and the lowest and highest seed."""
    by_seed = 100 * scores.mean(axis=1)
    return f"{by_seed.mean():.1f} ({by_seed.min():.1f}–{by_seed.max():.1f})"


def print_table(header, rows):
    """Print a reStructuredText table."""
    cells = [[str(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    rule = ["=" * width for width in widths]
    for row in (rule, cells[0], rule, *cells[1:], rule):
        print("  ".join(map(str.ljust, row, widths)).rstrip())
    print(flush=True)
