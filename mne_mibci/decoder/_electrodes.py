"""Which electrodes a decoder needs, and how a few of them stand in for the rest."""

import numpy as np

_SHRINKAGE = 1e-4  # of the mean variance: an average reference is singular


def imitate(
    filters: np.ndarray, covariances: np.ndarray, keep: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Regress the filters' outputs on the channels in ``keep``.

    ``covariances`` is (bands, channels, channels). Gives filters on those channels
    alone, and the band covariances of the part that they miss.
    """
    rows = regularised(covariances.sum(axis=0))[keep]
    few = np.linalg.solve(rows[:, keep], rows @ filters.T).T
    missed = filters.copy()
    missed[:, keep] -= few
    return few, missed @ covariances @ missed.T


def rank_channels(
    filters: np.ndarray, covariances: np.ndarray, distances: np.ndarray
) -> np.ndarray:
    """Rank channels, best first, by how much some filters' outputs need them.

    ``filters`` is (bands, filters, channels). Channels at distance 0 from the
    region compete; the others follow them, nearest first.
    """
    near, covariances = np.flatnonzero(distances == 0), regularised(covariances)
    rows = covariances[:, near]
    own = rows[:, :, near]
    order = eliminate_channels(own, np.linalg.solve(own, rows @ filters.mT).mT)
    return np.r_[near[order], np.argsort(distances, kind="stable")[len(near) :]]


def eliminate_channels(covariances: np.ndarray, filters: np.ndarray) -> np.ndarray:
    """Rank by backward elimination, best first.

    The channel that the others can best stand in for goes, and its weight passes
    to them by regression; and so on. ``covariances`` must have full rank.
    """
    precision, filters = np.linalg.inv(covariances), filters.copy()
    gone = np.zeros(filters.shape[-1], bool)
    order = []
    for _ in range(len(gone)):
        pivots = np.where(gone, 1, precision.diagonal(axis1=1, axis2=2))
        losses = ((filters**2).sum(axis=1) / pivots).sum(axis=0)
        channel = np.where(gone, np.inf, losses).argmin()
        regression = (precision[:, channel] / pivots[:, channel, None])[:, None]
        filters -= filters[:, :, channel, None] * regression
        precision -= precision[:, :, channel, None] * regression
        gone[channel] = True
        order.append(channel)
    return np.array(order[::-1])


def regularised(covariances: np.ndarray) -> np.ndarray:
    """Add a small ridge, which gives them full rank."""
    variances = covariances.diagonal(axis1=-2, axis2=-1)
    level = np.median(variances[variances > 0])
    return covariances + _SHRINKAGE * level * np.eye(covariances.shape[-1])
