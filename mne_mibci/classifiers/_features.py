"""What `MIDecoder` reads from band covariances, without labels."""

from typing import Any

import numpy as np
from pyriemann.geometry.base import invsqrtm, logm
from scipy import stats

from ..signal._bands import trial_blocks
from ..signal._csp import flat_channels

BANDS = ((8.0, 13.0), (13.0, 20.0), (20.0, 30.0))  # mu, low beta, high beta
FLANKS = ((4.0, 8.0), (30.0, 40.0))  # where eyes and muscles show; only for the prior

_SHRINKAGE = 0.07  # of the reference, towards its middle channel's variance
_FLOOR = 0.1  # added before the matrix log, as one trial's covariance is often singular


class TangentFeatures:
    """Re-centred trials: each channel's log power, and the covariances' logs."""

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

    def __call__(self, covariances: Any, dtype: type = np.float64) -> np.ndarray:
        """Give (trials, bands, features): the powers, then the logs' upper triangle."""
        n_channels = len(self.flat)
        out: np.ndarray = np.empty(
            (len(covariances), len(BANDS), n_channels + len(self.rows)), dtype
        )
        for block, some in trial_blocks(covariances):
            white = self.white @ some[:, : len(BANDS)] @ self.white
            powers = white.diagonal(axis1=2, axis2=3)
            out[block, :, :n_channels] = np.log(np.maximum(powers, 1e-3))
            # The floor follows a huge trial, whose rounding would otherwise exceed it.
            floor = _FLOOR + 1e-12 * powers.sum(axis=2)[..., None, None]
            logs = logm(white + floor * self.identity)
            out[block, :, n_channels:] = logs[..., self.rows, self.columns]
        return out


def channel_prior(mean: np.ndarray) -> np.ndarray:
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
