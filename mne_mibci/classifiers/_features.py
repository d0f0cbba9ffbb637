"""What `MIDecoder` reads from band covariances, without labels."""

from typing import Any

import numpy as np
from pyriemann.geometry.base import invsqrtm

from .._stack import trial_slices
from ..signal._csp import flat_channels

BANDS = ((8, 11), (11, 14), (14, 20), (20, 26), (26, 32))  # two mu, three beta
FLANKS = ((4, 8), (32, 40))  # where eyes and muscles show; only for the prior

_SHRINKAGE = 0.07  # of the reference, towards its middle channel's variance
_NEIGHBOURS = 8  # the most alike channels, with which one is compared
_KNEE = 3.0  # power, relative to the reference, at which the tangent map levels off


class TangentFeatures:
    """Re-centred trials: each channel's log power, and a tangent vector.

    The tangent map is ``-inv(C + knee)``. Like the matrix log it turns a gain in
    power into a nearly linear step, but it is bounded, takes the singular
    covariances of short trials, and needs no eigendecomposition.
    """

    def __init__(self, mean: np.ndarray) -> None:
        self.flat = flat_channels(mean.sum(axis=0))
        n_channels = len(self.flat)
        level = np.median(mean.diagonal(axis1=1, axis2=2)[:, ~self.flat], axis=1)
        level = np.maximum(level, 1e-12 * level.max())[:, None, None]
        self.identity = np.eye(n_channels)
        # The shrinkage grows with the channel count, as the estimate's noise does.
        shrunk = mean / level + _SHRINKAGE * min(1, n_channels / 64) * self.identity
        self.reference, self.white = shrunk * level, invsqrtm(shrunk) / np.sqrt(level)
        self.rows, self.columns = np.triu_indices(n_channels)
        #: How often each entry of the triangle stands in the matrix.
        self.copies = 1 + (self.rows != self.columns)

    def as_matrices(self, triangles: np.ndarray) -> np.ndarray:
        """Unpack tangent vectors to symmetric matrices."""
        matrices = np.empty((*triangles.shape[:-1], *self.identity.shape))
        matrices[..., self.rows, self.columns] = triangles
        matrices[..., self.columns, self.rows] = triangles
        return matrices

    def __call__(self, covariances: Any, dtype: type = np.float64) -> np.ndarray:
        """Give (trials, bands, features): the powers, then the map's upper triangle."""
        n_channels = len(self.flat)
        out: np.ndarray = np.empty(
            (len(covariances), len(BANDS), n_channels + len(self.rows)), dtype
        )
        for block, some in trial_slices(covariances):
            white = self.white @ some[:, : len(BANDS)] @ self.white
            powers = white.diagonal(axis1=2, axis2=3)
            out[block, :, :n_channels] = np.log(np.maximum(powers, 1e-3))
            # The knee follows a huge trial, whose rounding would otherwise exceed it.
            knee = _KNEE + 1e-12 * powers.sum(axis=2)[..., None, None]
            inverse = np.linalg.inv(white + knee * self.identity)
            out[block, :, n_channels:] = -_KNEE * inverse[..., self.rows, self.columns]
        return out


def channel_prior(mean: np.ndarray) -> np.ndarray:
    """Weigh channels, with no labels or positions, by how much they look like cortex.

    Such a channel has more rhythm than eye and muscle activity, and shares its fast
    activity with the others, as the muscles at the rim of the cap do not.
    """
    rhythms, high_beta = mean[:3].sum(axis=0), mean[3:5].sum(axis=0)  # parted at 20 Hz
    theta, gamma = mean[5:]
    n_channels, tiny = len(theta), 1e-12 * mean.max()
    both = rhythms + high_beta
    white = invsqrtm(both / both.trace() + 0.03 / n_channels * np.eye(n_channels))

    def local_power(covariance: np.ndarray) -> np.ndarray:
        return np.vecdot(white @ covariance, white) + tiny

    flanks = np.sqrt(local_power(theta)) * np.sqrt(local_power(gamma))
    rhythm = np.log(local_power(rhythms) / flanks)
    sharing = _sharing(high_beta + gamma + tiny * np.eye(n_channels))
    # A small montage was chosen with care already, so its weights are nearly equal.
    return _ranks(_ranks(rhythm) * sharing) ** (2 * min(1, n_channels / 64))


def _sharing(covariance: np.ndarray) -> np.ndarray:
    """Rank channels by how much of their activity the others have too.

    Correlations show it best, but mislead near the reference. So they count as far
    as they agree with the differences between channels, which no reference changes.
    """
    variances = covariance.diagonal()
    differences = np.sort(variances[:, None] + variances - 2 * covariance, axis=1)
    near = _ranks(-differences[:, : _NEIGHBOURS + 1].sum(axis=1) / variances.sum())
    spreads = np.sqrt(variances)
    correlated = _ranks((covariance / np.outer(spreads, spreads)).mean(axis=0))
    agreement = 12 * np.cov(near, correlated, bias=True)[0, 1]  # Spearman's
    return _ranks(near + 2 * max(agreement, 0) * correlated)


def _ranks(values: np.ndarray) -> np.ndarray:
    """Give ranks from 1 / n to 1; ties, which rounding must not break, share one."""
    rounded, count = values.round(9), len(values)
    lead = np.sign(rounded[:, None] - rounded).sum(axis=1)
    return (lead + count + 1) / (2 * count)
