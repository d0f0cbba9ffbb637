"""A fitted decoder, as plain arrays: from spectra to class scores."""

from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
from scipy.special import softmax

from ._covariances import Covariances, Spectra, levelled, mean_band_covariances
from ._electrodes import imitate
from ._faults import failed_channels, is_outlier, noisy_channels, power_ratios
from ._features import Readout
from ._mixing import Mixing

_OLD_TRIALS = 4  # in `adapted`, the old reference counts as this many new trials
_BALANCED = 0.7  # prior probability that new trials hold the classes equally
_DOMINANCE = (0.8, 0.25)  # else, how far they lean to one class: mean and deviation
_SCATTER_DRIFT = 0.25  # between days, as a deviation of the log variance


@dataclass(frozen=True)
class Model:
    """Everything that a decision needs. It holds averages, and no trial."""

    readout: Readout
    #: (bands, channels, channels), by which channels stand in for one that fails.
    channel_covariances: np.ndarray
    #: (features,): the features' mean.
    centre: np.ndarray
    #: (features, classes)
    coef: np.ndarray
    #: (classes,)
    intercept: np.ndarray
    #: (classes, features): each class's mean less the centre.
    offsets: np.ndarray
    #: (classes, classes): each class's mean scores on held-out trials.
    class_scores: np.ndarray
    #: The variance of those scores within a class.
    score_variance: float
    #: The distance from the centre beyond which scores fade.
    radius: float

    def to_state(self) -> dict[str, Any]:
        """Give the arrays and numbers by name."""
        state = {field.name: getattr(self, field.name) for field in fields(self)}
        readout = state.pop("readout")
        return state | dict(
            filters=readout.mixing.filters,
            residual=readout.mixing.residual,
            sites=readout.sites,
            reference_bands=readout.reference.bands,
            reference_delays=readout.reference.delays,
        )

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        """Undo `to_state`."""
        mixing = Mixing(state["filters"], state["residual"])
        reference = Covariances(state["reference_bands"], state["reference_delays"])
        readout = Readout(mixing, state["sites"], reference)
        values: dict[str, Any] = state | {"readout": readout}
        return cls(**{field.name: values[field.name] for field in fields(cls)})

    @property
    def mixing(self) -> Mixing:
        """The spatial filters."""
        return self.readout.mixing

    @property
    def reference(self) -> Covariances:
        """The components' mean covariances."""
        return self.readout.reference

    def scores(self, spectra: Spectra) -> np.ndarray:
        """Give log probabilities (trials, classes), up to a constant; 0 if unusable."""
        covariances = self.mixing.covariances(spectra)
        features = self.readout(covariances) - self.centre
        fade = self.radius**2 / np.vecdot(features, features).clip(self.radius**2)
        fade[is_outlier(self.mixing.power(covariances) / self.reference.power)] = 0
        return (features @ self.coef + self.intercept) * fade[:, None]

    def inspect(self, spectra: Spectra) -> tuple[np.ndarray, np.ndarray]:
        """Give each trial's power over the usual, and its failed channels."""
        typical = np.einsum("bii->i", self.channel_covariances)
        influence = typical * np.sum(self.mixing.filters**2, axis=0)
        levels, ratios = power_ratios(spectra.powers, typical, influence > 0)
        influence /= self.reference.bands.trace(0, 1, 2).sum()
        failed = failed_channels(ratios, influence) | noisy_channels(
            spectra, self.channel_covariances, ratios, levels, influence
        )
        return levels, failed & ~is_outlier(levels)[:, None]

    def decide(self, spectra: Spectra) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Give each trial's scores without its failed channels, and `inspect`'s two."""
        levels, failed = self.inspect(spectra)
        scores = self.scores(spectra)
        affected = failed.any(axis=1)
        for pattern in np.unique(failed[affected], axis=0) if affected.any() else ():
            rows = (failed == pattern).all(axis=1)
            scores[rows] = self.without(pattern).scores(spectra[rows])
        return scores * ~is_outlier(levels)[:, None], levels, failed

    def without(self, failed: np.ndarray) -> Self:
        """Let the other channels stand in for those marked."""
        whole = self.mixing.filters
        keep = np.flatnonzero(~failed & whole.any(axis=0))
        filters = np.zeros_like(whole)
        filters[:, keep], missed = imitate(whole, self.channel_covariances, keep)
        mixing = Mixing(filters, self.mixing.residual + missed)
        return replace(self, readout=replace(self.readout, mixing=mixing))

    def adapted(self, spectra: Spectra) -> Self:
        """Re-centre on unlabelled trials, without channels that fail in most."""
        levels, failed = self.inspect(spectra)
        if (broken := failed.mean(axis=0) > 0.5).any():
            return self.without(broken).adapted(spectra)
        if not (usable := ~is_outlier(levels / (np.median(levels) or 1))).any():
            raise ValueError("Every trial is flat, so there is nothing to adapt to.")
        spectra, level = spectra[usable], np.median(levels[usable])
        before = self.readout(self.mixing.covariances(spectra)) - self.centre
        even, rows = np.ones(len(spectra)), np.arange(len(spectra))
        weights = levelled(even, spectra.powers.sum(axis=1))
        channels = mean_band_covariances(spectra, weights, rows)
        gains = self._gain_drift(channels / level)
        mixing = Mixing(self.mixing.filters / gains, self.mixing.residual * level)
        covariances = mixing.covariances(spectra)
        new, old = mixing.mean(covariances, even), self.reference
        share = len(spectra) / (len(spectra) + _OLD_TRIALS)
        kept = (1 - share) * level
        reference = Covariances(
            share * new.bands + kept * old.bands, share * new.delays + kept * old.delays
        )
        readout = Readout(mixing, self.readout.sites, reference)
        after = readout(covariances)
        return replace(
            self,
            readout=readout,
            channel_covariances=share * channels
            + kept * self.channel_covariances * np.outer(gains, gains),
            centre=after.mean(axis=0),
            intercept=self._class_part(before, (after @ self.coef).var(axis=0).mean()),
        )

    def _gain_drift(self, channels: np.ndarray) -> np.ndarray:
        """Give each channel's change of gain, from new band covariances; or ones.

        A change in the brain alters the channels' sizes too, but dividing that out
        takes the components no nearer to their old covariance.
        """
        old, new = (
            np.einsum("bii->i", c) for c in (self.channel_covariances, channels)
        )
        own, residual = self.mixing.filters, self.mixing.residual
        used = own.any(axis=0) & (new > 0)
        gains = np.sqrt(np.divide(new, old, out=np.ones(len(old)), where=used))
        white, distances = self.readout.whiteners, []
        for filters in (own, own / gains):
            change = filters @ channels @ filters.T + residual - self.reference.bands
            ratios = np.linalg.eigvalsh(white @ change @ white) + 1
            distances.append(np.log(ratios.clip(1e-6)).var(axis=1).mean())
        return gains if distances[1] < distances[0] / 2 else np.ones(len(old))

    def _class_part(self, features: np.ndarray, scatter: float) -> np.ndarray:
        """Estimate how much of the trials' mean score comes from their classes.

        The rest is drift. Its likely size shows in how far the features have moved
        in the directions in which classes do not differ. One class also shows in a
        small ``scatter``, the variance of the re-centred scores.
        """
        n_trials, mean = len(features), features.mean(axis=0)
        basis = np.linalg.svd(self.offsets, full_matrices=False)[2][:-1]
        aside = mean - basis.T @ (basis @ mean)
        moved = max(aside @ aside / (self.radius / 2) ** 2 - 1 / n_trials, 0)
        drift = moved * self.score_variance
        # The hypotheses: balanced classes, or mostly one of them.
        n_classes, (lean, deviation) = len(self.intercept), _DOMINANCE
        priors = np.r_[_BALANCED, np.full(n_classes, (1 - _BALANCED) / n_classes)]
        means = np.vstack([np.zeros(n_classes), lean * self.class_scores])
        between = np.mean(self.class_scores**2)
        variances = np.r_[0, np.full(n_classes, deviation**2 * between)]
        variances += (self.score_variance + between) / n_trials + 1e-12
        errors = mean @ self.coef + self.intercept - means
        squares = np.mean(errors**2, axis=1)
        # A mean that no mix of the classes explains is itself proof of a drift.
        totals = variances + max(drift, np.min(squares - 4 * variances))
        # Scores add up to zero, which leaves them one degree of freedom fewer.
        misfit = (n_classes - 1) * (squares / totals + np.log(totals))
        if n_trials > 2:
            mixed = np.r_[1, np.full(n_classes, 1 - lean**2)]
            surprise = np.log(
                (scatter + 1e-12) / (self.score_variance + mixed * between)
            )
            misfit += surprise**2 / (_SCATTER_DRIFT**2 + 2 / n_trials)
        posterior = softmax(np.log(priors) - misfit / 2)
        return posterior @ (means + (variances / totals)[:, None] * errors)
