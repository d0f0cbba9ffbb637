"""From a reading of calibration trials to models on any of its channels."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from ._electrodes import imitate, rank_channels
from ._linear import (
    Expectation,
    class_offsets,
    fit_ridge,
    held_out_scores,
    inverse_temperature,
)
from ._mixing import Mixing
from ._model import Model
from ._reading import Reading

_PRETRAINED_EFFECT = 1.0  # the classes' distance in a typical person, in deviations


@dataclass(frozen=True)
class Calibration:
    """A linear model of the whole cap's features.

    A smaller montage imitates the whole cap's filters and keeps these weights.
    Fitted afresh, it would learn whatever leaks into its few electrodes.
    """

    reading: Reading
    #: (features, classes)
    coef: np.ndarray
    #: (classes, features)
    offsets: np.ndarray
    #: What the fit expected; None if there were no labels.
    expected: Expectation | None

    @classmethod
    def fit(cls, reading: Reading, expected: Expectation) -> Self:
        """Learn from the trials' labels."""
        features, codes = reading.features, reading.codes
        coef = fit_ridge(features, codes, expected)
        return cls(reading, coef, class_offsets(features, codes), expected)

    @classmethod
    def transfer(cls, reading: Reading, template: np.ndarray) -> Self:
        """Take other people's effect of the second of two classes, with no labels."""
        direction = np.zeros(reading.features.shape[1])
        direction[: len(template)] = template
        deviation = (reading.features @ direction).std().clip(1e-12)
        halves = _PRETRAINED_EFFECT * np.array([-0.5, 0.5])
        offsets = np.outer(halves, direction * deviation / (direction @ direction))
        return cls(reading, np.outer(direction / deviation, halves), offsets, None)

    @cached_property
    def shares(self) -> np.ndarray:
        """Each band's and site's share (bands, sites) in telling the classes apart."""
        reading = self.reading
        parts = np.vecdot(self.coef, self.offsets.T)[: reading.n_powers]
        parts = parts.reshape(reading.power_shape).sum(axis=0).clip(0) + 1e-30
        return parts / parts.sum()

    @cached_property
    def ranking(self) -> np.ndarray:
        """The channels, best first."""
        reading, components = self.reading, self.reading.components
        at_sites = (reading.readout.whiteners @ components.sites).mT
        filters = np.sqrt(self.shares[..., None]) * at_sites @ components.filters
        return rank_channels(filters, reading.channel_covariances, reading.distances)

    def model(
        self, keep: np.ndarray | None = None, probabilities: bool = True
    ) -> Model:
        """Give a model of the channels in ``keep``, in their order; None keeps all.

        Without ``probabilities`` only the order of its scores is right.
        """
        reading, covariances = self.reading, self.reading.channel_covariances
        model, features = self._whole_cap, reading.features
        if keep is not None:
            whole, works = model.mixing.filters, ~reading.unusable[keep]
            filters = np.zeros((len(whole), len(keep)))
            filters[:, works], residual = imitate(whole, covariances, keep[works])
            readout, trials = reading.through(Mixing(filters, residual), keep)
            own = covariances[:, keep[:, None], keep]
            model = replace(model, readout=readout, channel_covariances=own)
            if not probabilities:
                return replace(model, centre=readout.mean(trials, reading.weights))
            centre, features = reading.recentre(readout, trials)
            model = replace(model, centre=centre, **self._spread(features))
        if self.expected is None or not probabilities:
            return model
        scores, codes = held_out_scores(
            reading.features, features, reading.codes, self.expected
        )
        factor = inverse_temperature(scores, codes)
        means = class_offsets(factor * scores, codes)
        variance = float(np.var(factor * scores - means[codes]))
        return replace(
            model, coef=factor * self.coef, class_scores=means, score_variance=variance
        )

    @cached_property
    def _whole_cap(self) -> Model:
        reading = self.reading
        return Model(
            reading.readout,
            reading.channel_covariances,
            reading.centre,
            self.coef,
            np.zeros(len(self.offsets)),
            self.offsets,
            self.offsets @ self.coef,
            **self._spread(reading.features),
        )

    def _spread(self, features: np.ndarray) -> dict[str, Any]:
        return dict(
            score_variance=float((features @ self.coef).var()),
            radius=2 * float(np.median(np.linalg.norm(features, axis=1))) or 1.0,
        )
