"""The model behind `MIDecoder`, on band covariances and class codes."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from scipy import linalg, optimize, special

from ..signal._bands import eliminate_channels, typical_covariance
from ._features import BANDS, TangentFeatures, channel_prior

_OUTLIER = 2.0  # a trial is pulled in to this many times the median distance
_RIDGE = 3.0  # against a total variance of 1; fixed, so it fades as trials are added
_POWER_WEIGHT = 0.4  # the powers' view overfits more, so its scores count for less
_FOCUS_WEIGHT = 0.3  # likewise for the view along the strongest spatial filters
_OTHERS = 0.5  # weight of the mean of other people's models
_BLOCK = 2**21  # feature values handled at once


class TangentModel:
    """The sum of three ridge classifiers on re-centred band covariances.

    One reads the channels' log powers, each weighted by how well it separates the
    classes, and finds a strong effect anywhere. The second reads the whole tangent
    vector, weighted by a prior over channels, and gathers weak effects. The third
    reads it along the few spatial filters on which the classes differ most. They
    are fitted apart, or one would explain the training trials away.
    """

    def __init__(self, covariances: Any, codes: np.ndarray) -> None:
        """Fit on covariances (trials, `BANDS` then `FLANKS`, channels, channels)."""
        self.codes, self.n_classes = codes, codes.max() + 1
        mean = typical_covariance(covariances)
        self.features = TangentFeatures(mean[: len(BANDS)])
        self.prior = channel_prior(mean)
        found = self.features(covariances, np.float32)  # the largest thing held
        self.centre = np.stack([_median(band) for band in found.swapaxes(0, 1)])
        found -= self.centre
        self.radius = _OUTLIER * np.median(_norms(found)) or 1.0
        self.training = self._pull_in(found)
        self.borrowed = np.zeros((*found.shape[1:], self.n_classes))
        self.coef, self.intercept = self._solve(np.arange(len(codes)))

    def borrow(self, others: Sequence["TangentModel"]) -> None:
        """Add the mean of other people's models, each re-centred on its own data."""
        for other in others:
            self.borrowed += _OTHERS / len(others) * other.coef
        self.coef, self.intercept = self._solve(np.arange(len(self.codes)))

    def decide(self, covariances: Any) -> np.ndarray:
        """Give scores (trials, classes)."""
        found = self._pull_in(self.features(covariances) - self.centre)
        return _project(found, self.coef) + self.intercept

    def sharpness(self) -> float:
        """Find the factor that makes held-out scores the best log probabilities."""
        codes = self.codes
        folds = np.empty(len(codes), int)
        for k in range(self.n_classes):  # blocks of neighbours, within each class
            count = np.sum(codes == k)
            folds[codes == k] = np.arange(count) * 5 // count
        scores = np.empty((len(codes), self.n_classes))
        for held in (folds == fold for fold in np.unique(folds)):
            coef, intercept = self._solve(np.flatnonzero(~held))
            scores[held] = _project(self.training[held], coef) + intercept
        # Softened targets keep the factor finite when every trial is right.
        targets = np.eye(self.n_classes)[codes] * len(codes) + 2 / self.n_classes
        targets /= np.bincount(codes)[codes, None]

        def loss(factor: float) -> float:
            return -np.sum(targets * special.log_softmax(factor * scores, axis=1))

        return optimize.minimize_scalar(loss, bounds=(0.05, 50), method="bounded").x

    def rank_channels(self) -> np.ndarray:
        """Order the channels by how much the class differences need them."""
        features = self.features
        trust = 0.2 + 0.8 * self.prior  # a strong effect can win anywhere
        strongest = self._strongest(self._class_offsets(), trust)
        filters = np.concatenate(strongest @ features.white, axis=1)
        ranking = eliminate_channels(features.reference, filters)
        return ranking[np.argsort(features.flat[ranking], kind="stable")]

    def channel_usage(self) -> np.ndarray:
        """Give each channel's share of what separates the classes' scores."""
        features, n_channels = self.features, len(self.prior)
        offsets = self._class_offsets()
        shares = (offsets * np.moveaxis(self.coef, 2, 0)).sum(axis=(0, 1)).clip(0)
        usage = shares[:n_channels]
        for ends in (features.rows, features.columns):
            usage = usage + np.bincount(ends, shares[n_channels:]) / 2
        return usage / (usage.sum() or 1.0)

    def _pull_in(self, centred: np.ndarray) -> np.ndarray:
        centred /= np.maximum(_norms(centred) / self.radius, 1)[:, None, None]
        return centred

    def _class_offsets(self) -> np.ndarray:
        """Give each class's mean features less the mean of the classes."""
        means = self._class_means(np.arange(len(self.codes)))
        return means - means.mean(axis=0)

    def _strongest(self, offsets: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Give the cubes of the offsets' tangent matrices, with channels weighted.

        Cubing keeps eigenvectors and signs, and lets the many noisy directions fade.
        """
        matrices = self.features.as_matrices(offsets[..., len(weights) :])
        matrices *= np.sqrt(np.outer(weights, weights))
        return matrices @ matrices @ matrices

    def _class_means(self, rows: np.ndarray) -> np.ndarray:
        members = np.zeros((self.n_classes, len(self.codes)), np.float32)
        members[self.codes[rows], rows] = (
            1 / np.bincount(self.codes[rows])[self.codes[rows]]
        )
        return np.tensordot(members, self.training, 1).astype(float)

    def _solve(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Fit the views on some of the training trials, and add up their weights."""
        means, n = self._class_means(rows), len(self.prior)
        mean = means.mean(axis=0)
        coef = self.borrowed.copy()
        coef[:, :n] += _POWER_WEIGHT * self._power_view(rows, mean[:, :n])
        coef[:, n:] += self._whole_view(rows, mean[:, n:])
        coef += _FOCUS_WEIGHT * self._focused_view(rows, means)
        return coef, -_project(mean[None], coef)[0]

    def _power_view(self, rows: np.ndarray, mean: np.ndarray) -> np.ndarray:
        """Read each power as it is, and relative to the head's, which drifts."""
        n, codes = len(self.prior), self.codes[rows]
        relative = np.eye(n) - self.prior[:, None] / self.prior.sum()
        both = np.hstack([np.eye(n), relative])
        powers = (self.training[rows, :, :n] - mean) @ both
        return both @ _ridge_of_centred(powers, codes, _f_ratios(powers, codes))

    def _whole_view(self, rows: np.ndarray, mean: np.ndarray) -> np.ndarray:
        first, second = self.features.rows, self.features.columns
        expected = self.prior[first] * self.prior[second] * self.features.copies
        tangents = self.training[..., len(self.prior) :]
        return _ridge(tangents, rows, self.codes[rows], mean, expected)

    def _focused_view(self, rows: np.ndarray, means: np.ndarray) -> np.ndarray:
        """Read one number for each class: the likeness to its strongest directions."""
        features, n, mean = self.features, len(self.prior), means.mean(axis=0)
        cubes = self._strongest(means - mean, self.prior)
        cubes *= np.sqrt(np.outer(self.prior, self.prior))
        axes = np.zeros((*mean.shape, self.n_classes))
        axes[:, n:] = np.moveaxis(cubes[..., features.rows, features.columns], 0, 2)
        axes[:, n:] *= features.copies[:, None]
        axes /= np.abs(axes).max() or 1.0
        likeness = _project(self.training, axes.astype(np.float32))[rows]
        likeness = likeness - _project(mean[None], axes)
        return axes @ _ridge_of_centred(likeness[:, None], self.codes[rows], 1.0)[0]


def _ridge_of_centred(
    features: np.ndarray, codes: np.ndarray, variances: np.ndarray | float
) -> np.ndarray:
    everyone, origin = np.arange(len(codes)), np.zeros(features.shape[1:])
    return _ridge(features, everyone, codes, origin, variances)


def _ridge(
    features: np.ndarray,
    rows: np.ndarray,
    codes: np.ndarray,
    mean: np.ndarray,
    variances: np.ndarray | float,
) -> np.ndarray:
    """Fit a ridge with these prior variances of its weights; classes count alike."""
    gains = np.sqrt(np.broadcast_to(variances, mean.shape))

    def design() -> Iterator[tuple[slice, np.ndarray]]:
        step = max(1, _BLOCK // (len(rows) * len(mean)))
        for part in (slice(k, k + step) for k in range(0, mean.shape[1], step)):
            block = features[rows, :, part] - mean[:, part]
            block *= gains[:, part]
            yield part, block.reshape(len(rows), -1)

    kernel = np.zeros((len(rows), len(rows)))
    for _, block in design():
        kernel += block @ block.T
    counts = np.bincount(codes)
    penalty = _RIDGE * (kernel.trace() / len(rows) + 1e-9)
    kernel[np.diag_indices(len(rows))] += penalty * counts[codes] / counts.mean()
    targets = np.eye(len(counts))[codes] - 1 / len(counts)
    dual = linalg.cho_solve(linalg.cho_factor(kernel.T, overwrite_a=True), targets)
    coef = np.empty((*mean.shape, len(counts)))
    for part, block in design():
        coef[:, part] = (block.T @ dual).reshape(len(mean), -1, len(counts))
    return coef * gains[..., None]


def _median(features: np.ndarray) -> np.ndarray:
    """Give each column's median; a vectorised sort beats `np.median`'s selection."""
    ranked = np.sort(features, axis=0)
    return (ranked[len(ranked) // 2] + ranked[(len(ranked) - 1) // 2]) / 2


def _f_ratios(features: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Give the variance between classes over that within them."""
    groups = [features[codes == k] for k in np.unique(codes)]
    within = sum(len(group) * group.var(axis=0) for group in groups)
    between = np.maximum(len(codes) * features.var(axis=0) - within, 0)
    degrees = max(len(codes) - len(groups), 1) / (len(groups) - 1)
    return degrees * between / (within + 1e-9)


def _project(features: np.ndarray, coef: np.ndarray) -> np.ndarray:
    return features.reshape(len(features), -1) @ coef.reshape(-1, coef.shape[-1])


def _norms(features: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("nbf,nbf->n", features, features))
