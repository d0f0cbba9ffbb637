"""The model behind `MIDecoder`, on band covariances and class codes."""

from collections.abc import Sequence

import numpy as np
from pyriemann.geometry.base import invsqrtm, logm
from scipy import linalg, optimize, special, stats

from ..signal._bands import eliminate_channels, typical_covariance
from ..signal._csp import flat_channels

BANDS = ((8.0, 13.0), (13.0, 20.0), (20.0, 30.0))  # mu, low beta, high beta
FLANKS = ((4.0, 8.0), (30.0, 40.0))  # where eyes and muscles show; only for the prior

_SHRINKAGE = 0.07  # of the reference, towards its middle channel's variance
_FLOOR = 0.1  # added before the matrix log, as one trial's covariance is often singular
_OUTLIER = 2.0  # a trial is pulled in to this many times the median distance
_POWER_WEIGHT = 0.4  # variance of the log powers, against 1 for the tangent vector
_RIDGE = 1.0  # fixed, so it matters less as trials are added
_OTHERS = 0.5  # weight of the mean of other people's models


class TangentFeatures:
    """Re-centred trials: each channel's log power, and the covariances' logs."""

    def __init__(self, mean: np.ndarray) -> None:
        self.flat = flat_channels(mean.sum(axis=0))
        if self.flat.all():
            raise ValueError(
                "Every channel is flat, so there is nothing to learn from."
            )
        n_channels = len(self.flat)
        level = np.median(mean.diagonal(axis1=1, axis2=2)[:, ~self.flat], axis=1)
        level = np.maximum(level, 1e-12 * level.max())[:, None, None]
        self.identity = np.eye(n_channels)
        # The shrinkage grows with the channel count, as the estimate's noise does.
        shrunk = mean / level + _SHRINKAGE * min(1, n_channels / 64) * self.identity
        self.reference, self.white = shrunk * level, invsqrtm(shrunk) / np.sqrt(level)
        self.rows, self.columns = np.triu_indices(n_channels)

    def __call__(self, covariances: np.ndarray) -> np.ndarray:
        """Give (trials, bands, features): the powers, then the logs' upper triangle."""
        n_channels = len(self.flat)
        out = np.empty((len(covariances), len(BANDS), n_channels + len(self.rows)))
        for first in range(0, len(out), 64):
            block = slice(first, first + 64)
            white = self.white @ covariances[block, : len(BANDS)] @ self.white
            powers = white.diagonal(axis1=2, axis2=3)
            out[block, :, :n_channels] = np.log(np.maximum(powers, 1e-3))
            # The floor follows a huge trial, whose rounding would otherwise exceed it.
            floor = _FLOOR + 1e-12 * powers.sum(axis=2)[..., None, None]
            logs = logm(white + floor * self.identity)
            out[block, :, n_channels:] = logs[..., self.rows, self.columns]
        return out


def _channel_prior(mean: np.ndarray) -> np.ndarray:
    """Weigh channels, with no labels or positions, by how much they look like cortex.

    Such a channel has more rhythm than eye and muscle activity, and shares its fast
    activity with the others, as the muscles at the rim of the cap do not.
    """
    mu, low_beta, high_beta, theta, gamma = mean
    n_channels, tiny = len(mu), 1e-12 * mean.max()
    both = mu + low_beta + high_beta
    white = invsqrtm(both / both.trace() + 0.03 / n_channels * np.eye(n_channels))

    def local_power(covariance: np.ndarray) -> np.ndarray:
        return np.vecdot(white @ covariance, white) + tiny

    def ranks(values: np.ndarray) -> np.ndarray:
        return stats.rankdata(values.round(9)) / n_channels  # rounding breaks no tie

    flanks = np.sqrt(local_power(theta)) * np.sqrt(local_power(gamma))
    rhythm = np.log(local_power(mu + low_beta) / flanks)
    spreads = np.sqrt((high_beta + gamma).diagonal() + tiny)
    sharing = ((high_beta + gamma) / np.outer(spreads, spreads)).mean(axis=0)
    # A small montage was chosen with care already, so its weights are nearly equal.
    return ranks(ranks(rhythm) * ranks(sharing)) ** (2 * min(1, n_channels / 64))


def _class_offsets(features: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Give each class's mean less the mean of the classes."""
    means = np.stack([features[codes == k].mean(axis=0) for k in np.unique(codes)])
    return means - means.mean(axis=0)


def _f_ratios(features: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Give the variance between classes over that within them."""
    groups = [features[codes == k] for k in np.unique(codes)]
    within = sum(len(group) * group.var(axis=0) for group in groups)
    between = np.maximum(len(codes) * features.var(axis=0) - within, 0)
    degrees = max(len(codes) - len(groups), 1) / (len(groups) - 1)
    return degrees * between / (within + 1e-9)


class TangentModel:
    """A ridge classifier on two views of the re-centred band covariances.

    The channels' log powers, each weighted by how well it separates the classes,
    find a strong effect anywhere. The whole tangent vector, weighted by a prior
    over channels, gathers weak ones where they are likely.
    """

    def __init__(
        self,
        covariances: np.ndarray,
        codes: np.ndarray,
    ) -> None:
        """Fit on covariances (trials, `BANDS` then `FLANKS`, channels, channels)."""
        self.codes, self.n_classes = codes, codes.max() + 1
        mean = typical_covariance(covariances)
        self.features = TangentFeatures(mean[: len(BANDS)])
        self.prior = _channel_prior(mean)
        found = self.features(covariances)
        self.centre = np.median(found, axis=0)
        found -= self.centre
        self.radius = _OUTLIER * np.median(_norms(found)) or 1.0
        self.training = self._pull_in(found)
        self.borrowed = np.zeros((found[0].size, self.n_classes))
        self.coef, self.intercept = self._solve(self.training, codes)

    def borrow(self, others: Sequence["TangentModel"]) -> None:
        """Add the mean of other people's models, each re-centred on its own data."""
        for other in others:
            self.borrowed += _OTHERS / len(others) * other.coef
        self.coef, self.intercept = self._solve(self.training, self.codes)

    def decide(self, covariances: np.ndarray) -> np.ndarray:
        """Give scores (trials, classes)."""
        found = self._pull_in(self.features(covariances) - self.centre)
        return found.reshape(len(found), -1) @ self.coef + self.intercept

    def sharpness(self) -> float:
        """Find the factor that makes held-out scores the best log probabilities."""
        codes = self.codes
        folds = np.empty(len(codes), int)
        for k in range(self.n_classes):  # blocks of neighbours, within each class
            count = np.sum(codes == k)
            folds[codes == k] = np.arange(count) * 5 // count
        scores = np.empty((len(codes), self.n_classes))
        for held in (folds == fold for fold in np.unique(folds)):
            coef, intercept = self._solve(self.training[~held], codes[~held])
            scores[held] = (
                self.training[held].reshape(held.sum(), -1) @ coef + intercept
            )
        # Softened targets keep the factor finite when every trial is right.
        targets = np.eye(self.n_classes)[codes] * len(codes) + 2 / self.n_classes
        targets /= np.bincount(codes)[codes, None]

        def loss(factor: float) -> float:
            return -np.sum(targets * special.log_softmax(factor * scores, axis=1))

        return optimize.minimize_scalar(loss, bounds=(0.05, 50), method="bounded").x

    def rank_channels(self) -> np.ndarray:
        """Order the channels by how much the class differences need them."""
        features, n_channels = self.features, len(self.prior)
        trust = 0.2 + 0.8 * self.prior  # a strong effect can win anywhere
        offsets = _class_offsets(self.training[..., n_channels:], self.codes)
        squares = np.zeros((*offsets.shape[:2], n_channels, n_channels))
        squares[..., features.rows, features.columns] = offsets
        squares[..., features.columns, features.rows] = offsets
        squares *= np.sqrt(np.outer(trust, trust))
        # Squaring favours the few strong directions over the many noisy ones.
        filters = np.concatenate(squares @ squares @ features.white, axis=1)
        ranking = eliminate_channels(features.reference, filters)
        return ranking[np.argsort(features.flat[ranking], kind="stable")]

    def channel_usage(self) -> np.ndarray:
        """Give each channel's share of what separates the classes' scores."""
        features, n_channels = self.features, len(self.prior)
        offsets = _class_offsets(self.training, self.codes)
        shares = (offsets * self.coef.T.reshape(offsets.shape)).sum(axis=(0, 1)).clip(0)
        usage = shares[:n_channels]
        for ends in (features.rows, features.columns):
            usage = usage + np.bincount(ends, shares[n_channels:]) / 2
        return usage / (usage.sum() or 1.0)

    def _pull_in(self, centred: np.ndarray) -> np.ndarray:
        centred /= np.maximum(_norms(centred) / self.radius, 1)[:, None, None]
        return centred

    def _weights(self, found: np.ndarray, codes: np.ndarray) -> np.ndarray:
        """Weigh the features, so that the two views have a fixed share of variance."""
        rows, columns, n = self.features.rows, self.features.columns, len(self.prior)
        squared = np.empty(found.shape[1:])
        squared[:, :n] = _f_ratios(found[..., :n], codes)
        squared[:, n:] = (
            self.prior[rows] * self.prior[columns] * (1 + (rows != columns))
        )
        variances = squared * found.var(axis=0)
        squared[:, :n] *= _POWER_WEIGHT / (variances[:, :n].sum() + 1e-12)
        squared[:, n:] /= variances[:, n:].sum() + 1e-12
        return np.sqrt(squared).ravel()

    def _solve(
        self, found: np.ndarray, codes: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Fit the ridge, with every class weighing the same."""
        weights = self._weights(found, codes)
        flat = found.reshape(len(found), -1)
        shares = len(codes) / (self.n_classes * np.bincount(codes)[codes])
        mean = shares @ flat / len(codes)
        design = flat - mean
        targets = np.eye(self.n_classes)[codes] - 1 / self.n_classes
        design *= weights
        kernel = design @ design.T + np.diag(_RIDGE / shares)
        dual = linalg.solve(kernel, targets, assume_a="pos", check_finite=False)
        coef = design.T @ dual * weights[:, None] + self.borrowed
        return coef, -mean @ coef


def _norms(features: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("nbf,nbf->n", features, features))
