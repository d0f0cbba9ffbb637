"""Covariances, re-centred on a reference, as features for a linear model."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from .._base._blocks import trials_in_block
from ._covariances import Covariances
from ._mixing import Mixing

_SHRINKAGE = 0.1  # of a reference, towards its mean variance
_STOP_BAND = 1e-3  # a band this far below the strongest was filtered out
_POWER_RANGE = (0.02, 20)  # of the reference's; beyond lie only artefacts


class _Woodbury(NamedTuple):
    """Writes ``inv(C + I)`` as ``outer @ inv(trial + inner) @ outer.T + constant``.

    With few electrodes, a trial's matrix is much smaller than C.
    """

    inner: np.ndarray
    outer: np.ndarray
    constant: np.ndarray  # its upper triangle


@dataclass(frozen=True)
class Readout:
    """Gives the features of trials: log powers by half, band and site, then delays.

    The whitened delay covariance C goes through ``-inv(C + I)``. Up to a constant that
    is the Cayley transform, which equals the matrix logarithm to second order, is
    bounded, and needs no eigendecomposition.
    """

    mixing: Mixing
    #: (components, sites)
    sites: np.ndarray
    #: The components' mean covariances, by which trials are whitened.
    reference: Covariances

    def __call__(self, trials: Covariances) -> np.ndarray:
        """Give (trials, features) for covariances as the mixing gives them."""
        parts = []
        for _, logs, factors in self._blocks(trials):
            roots = self._woodbury.outer @ factors
            parts.append(self._join(logs, roots @ roots.mT))
        return np.concatenate(parts)

    def mean(self, trials: Covariances, weights: np.ndarray) -> np.ndarray:
        """Give the features' mean, which is cheaper than each trial's."""
        powers, inverse = np.zeros(1), np.zeros(1)
        for rows, logs, factors in self._blocks(trials):
            scaled = factors.mT * np.sqrt(weights[rows])[:, None, None]
            stacked = scaled.reshape(-1, scaled.shape[-1])
            powers = powers + weights[rows] @ logs
            inverse = inverse + stacked.T @ stacked
        outer = self._woodbury.outer
        return self._join(powers[None], (outer @ inverse @ outer.T)[None])[0]

    @cached_property
    def whiteners(self) -> np.ndarray:
        """The inverse square roots of the reference's shrunk band covariances."""
        # pyriemann has this, but importing it takes seconds where torch is installed.
        values, vectors = np.linalg.eigh(self.reference.bands)
        levels = values.mean(axis=1, keepdims=True)
        values += _SHRINKAGE * levels + _STOP_BAND * levels.max()
        return vectors / np.sqrt(values)[:, None] @ vectors.mT

    def _blocks(
        self, trials: Covariances
    ) -> Iterator[tuple[slice, np.ndarray, np.ndarray]]:
        """Yield rows, their log powers, and F with ``F @ F.T = inv(trial + inner)``."""
        filters, missed, lengths = self._at_sites
        step = trials_in_block(2 * self.reference.delays.size)
        for start in range(0, len(trials.delays), step):
            some = trials[rows := slice(start, start + step)]
            powers = np.einsum("nhbks,bks->nhbs", some.bands @ filters, filters)
            logs = np.log((powers + missed).clip(*_POWER_RANGE)) * lengths
            factors = _inverse_factors(some.delays + self._woodbury.inner)
            yield rows, logs.reshape(len(logs), -1), factors

    def _join(self, logs: np.ndarray, inverses: np.ndarray) -> np.ndarray:
        upper, weights = _upper_triangle(inverses.shape[-1])
        flat = inverses.reshape(len(logs), -1).take(upper, axis=1)
        return np.concatenate([logs, (flat + self._woodbury.constant) * weights], 1)

    @cached_property
    def _at_sites(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Give the sites' filters, the residual's power there, and their weights."""
        lengths = np.sqrt(np.sum(self.sites**2, axis=0))
        filters = self.whiteners @ (self.sites / lengths.clip(1e-6))
        missed = np.sum(self.mixing.residual @ filters * filters, axis=1)
        return self.mixing.band_basis.T @ filters, missed, lengths

    @cached_property
    def _woodbury(self) -> _Woodbury:
        values, vectors = np.linalg.eigh(self.reference.delays)
        values += _SHRINKAGE * values.mean()
        root, basis = vectors * np.sqrt(values) @ vectors.T, self.mixing.delay_basis
        precision = np.linalg.inv(root @ root + self.mixing.missed.delays)
        spread = precision @ basis
        inner = np.linalg.inv(basis.T @ spread)
        constant = root @ (precision - spread @ inner @ spread.T) @ root
        upper = _upper_triangle(len(root))[0]
        return _Woodbury(inner, root @ spread @ inner, constant.take(upper))


def _inverse_factors(matrices: np.ndarray) -> np.ndarray:
    """Turn each matrix, in place, into F such that ``F @ F.T`` is its inverse."""
    # The ridge follows a huge trial, whose rounding could make it indefinite.
    diagonals = np.einsum("nii->ni", matrices)
    diagonals += 1e-12 * diagonals.sum(axis=1, keepdims=True)
    # NumPy's inverse takes twice as long, and on small matrices so do keywords.
    lower = clean = overwrite = True
    for one in matrices.mT:
        cholesky = lapack.dpotrf(one, lower, clean, overwrite)[0]
        one[:] = lapack.dtrtri(cholesky, lower, False, overwrite)[0]
    return matrices


@lru_cache(maxsize=16)
def _upper_triangle(size: int) -> tuple[np.ndarray, np.ndarray]:
    """Give its flat indices, and weights that negate a matrix and keep its norm."""
    rows, columns = np.triu_indices(size)
    return rows * size + columns, np.where(rows == columns, -1, -np.sqrt(2))
