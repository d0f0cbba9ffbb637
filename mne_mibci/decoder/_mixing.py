"""From the electrodes' spectra to the covariances that stand for the components."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from .._base._blocks import trials_in_block
from ._covariances import (
    N_DELAYED,
    N_DELAYS,
    Covariances,
    Spectra,
    band_covariances,
    delay_covariances,
    levelled,
)


@dataclass(frozen=True)
class Mixing:
    """Spatial filters, and what they miss of a fuller cap's.

    A few electrodes span only a few directions among the components. Their trials'
    covariances C stay that small, and stand for ``basis @ C @ basis.T + missed``.
    """

    #: (components, channels)
    filters: np.ndarray
    #: (bands, components, components)
    residual: np.ndarray

    @classmethod
    def whole(cls, filters: np.ndarray, n_bands: int) -> Self:
        """Give the mixing of filters that miss nothing."""
        return cls(filters, np.zeros((n_bands, len(filters), len(filters))))

    @cached_property
    def band_basis(self) -> np.ndarray:
        """(components, the fewer of components and channels)."""
        return self.filters if self._is_small else np.eye(len(self.filters))

    @cached_property
    def delay_basis(self) -> np.ndarray:
        """Orthonormal columns, for all delayed copies."""
        return np.kron(np.eye(N_DELAYS), self._delay_factors[0])

    @cached_property
    def missed(self) -> Covariances:
        """The residual, as part of the components' covariances."""
        broad = self.residual.sum(axis=0)[:N_DELAYED, :N_DELAYED]
        return Covariances(self.residual, np.kron(np.eye(N_DELAYS), broad))

    def covariances(
        self,
        spectra: Spectra,
        rows: np.ndarray | None = None,
        channels: np.ndarray | None = None,
    ) -> Covariances:
        """Give each trial's; ``rows``, and with them ``channels``, choose some."""
        if spectra.known and spectra.known[0] is self.filters:
            return spectra.known[1] if rows is None else spectra.known[1][rows]
        n_trials = len(spectra if rows is None else rows)
        size, n_delayed = self.band_basis.shape[1], self.delay_basis.shape[1]
        bands = np.empty((n_trials, 2, len(spectra.edges), size, size))
        delays = np.empty((n_trials, n_delayed, n_delayed))
        step = trials_in_block(2 * self.filters.shape[1] * spectra.values.shape[-1])
        for block in (slice(k, k + step) for k in range(0, n_trials, step)):
            if rows is None:
                values = spectra.values[block]
            else:
                values = spectra.take(rows[block], channels).values
            if self._is_small:
                delayed = self._delay_factors[1] @ values
            else:
                delayed = values = self.filters @ values
            band_covariances(values, spectra.edges, out=bands[block])
            delays[block] = delay_covariances(delayed, spectra.freqs)
        return Covariances(bands, delays)

    def power(self, trials: Covariances) -> np.ndarray:
        """Give each trial's overall power in the components."""
        return trials.power + self.missed.power

    def mean(self, trials: Covariances, weights: np.ndarray) -> Covariances:
        """Give the components' mean, with the trials scaled to one power.

        So no artefact takes over.
        """
        scaled = levelled(weights, self.power(trials))
        bands = np.tensordot(scaled, trials.bands, 1).mean(axis=0)
        delays = np.tensordot(scaled, trials.delays, 1)
        return Covariances(
            self.band_basis @ bands @ self.band_basis.T
            + scaled.sum() * self.missed.bands,
            self.delay_basis @ delays @ self.delay_basis.T
            + scaled.sum() * self.missed.delays,
        )

    @property
    def _is_small(self) -> bool:
        return self.filters.shape[1] < len(self.filters)

    @cached_property
    def _delay_factors(self) -> tuple[np.ndarray, np.ndarray]:
        """Split the delayed components' filters into a basis and fewer filters."""
        delayed = self.filters[:N_DELAYED]
        if delayed.shape[1] < len(delayed):
            return np.linalg.qr(delayed)
        return np.eye(len(delayed)), delayed
