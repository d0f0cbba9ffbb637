"""Calibration trials, seen through a region's filters and re-centred day by day."""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .._base._trials import Trials
from ._covariances import Covariances, Spectra, levelled, mean_band_covariances
from ._faults import check_distinct, is_outlier, unusable_channels
from ._features import Readout
from ._head import Cap
from ._linear import class_weights
from ._mixing import Mixing
from ._regions import (
    is_personal,
    personal_components,
    principal_components,
    region_components,
    region_distances,
)

_LEAST_TRIALS = 8  # for a day to be re-centred by itself


def session_codes(trials: Trials, sessions: ArrayLike | None = None) -> np.ndarray:
    """Give each trial a day from 0: as given, or by the metadata."""
    if sessions is None:
        metadata = trials.metadata()
        levels = [
            k for k in ("subject", "session") if k in getattr(metadata, "columns", ())
        ]
        if metadata is None or not levels:
            return np.zeros(len(trials), int)
        return metadata.groupby(levels, dropna=False, observed=True).ngroup().to_numpy()
    if np.shape(sessions) != (len(trials),):
        raise ValueError(
            f"sessions needs a value for each of the {len(trials)} trials, got shape "
            f"{np.shape(sessions)}."
        )
    return pd.factorize(np.asarray(sessions), use_na_sentinel=False)[0]


class Reading:
    """The features of some trials, and the stages that led to them.

    Labels serve only to weigh the classes equally. Flat or wild channels and
    trials are left out; ``rows`` says which trials are left.
    """

    def __init__(
        self,
        spectra: Spectra,
        cap: Cap,
        region: str,
        codes: np.ndarray,
        sessions: np.ndarray,
        rows: np.ndarray | None = None,
        whiten: bool = True,
    ) -> None:
        """Read ``rows`` of the spectra, codes and sessions; None reads all."""
        rows = np.arange(len(spectra)) if rows is None else rows
        powers = spectra.powers[rows]
        self.unusable = unusable_channels(powers)
        totals = powers[:, ~self.unusable].sum(axis=1)
        usual = ~is_outlier(totals / np.median(totals))
        if np.bincount(codes[rows[usual]], minlength=codes[rows].max() + 1).min() > 1:
            rows, totals = rows[usual], totals[usual]
        self.spectra, self.rows = spectra, rows
        self.codes, self.sessions = codes[rows], sessions[rows]
        self.weights = class_weights(self.codes)
        self.channel_covariances = mean_band_covariances(
            spectra, levelled(self.weights, totals), rows
        )
        covariance = self.channel_covariances.sum(axis=0)
        if region == "all":
            self.components = principal_components(covariance, ~self.unusable)
            self.distances = np.zeros(len(self.unusable))
        else:
            cap = cap.without(self.unusable)
            check_distinct(covariance[np.ix_(cap.placed, cap.placed)])
            self.components = (
                personal_components(cap, region, covariance)
                if whiten and is_personal(cap, region)
                else region_components(cap, region)
            )
            self.distances = region_distances(cap, region)
        self.distances = np.where(self.unusable, np.inf, self.distances)
        self.power_shape = (2, len(spectra.edges), self.components.sites.shape[1])
        self.n_powers = int(np.prod(self.power_shape))
        mixing = Mixing.whole(self.components.filters, len(spectra.edges))
        self.readout, trials = self.through(mixing)
        self.centre, self.features = self.recentre(self.readout, trials)

    def through(
        self, mixing: Mixing, channels: np.ndarray | None = None
    ) -> tuple[Readout, Covariances]:
        """Give the trials' readout and covariances, from some or all channels."""
        trials = mixing.covariances(self.spectra, self.rows, channels)
        reference = mixing.mean(trials, self.weights)
        return Readout(mixing, self.components.sites, reference), trials

    def recentre(
        self, readout: Readout, trials: Covariances
    ) -> tuple[np.ndarray, np.ndarray]:
        """Give the features' mean, and the features centred within each day.

        A day that lacks a class keeps the common reference: its own would erase
        the class.
        """
        features = readout(trials)
        centre = self.weights @ features
        features -= centre
        days = np.unique(self.sessions)
        for day in days if len(days) > 1 else ():
            own = np.flatnonzero(self.sessions == day)
            if len(own) >= _LEAST_TRIALS and set(self.codes[own]) == set(self.codes):
                weights, some = class_weights(self.codes[own]), trials[own]
                reference = readout.mixing.mean(some, weights)
                found = replace(readout, reference=reference)(some)
                features[own] = found - weights @ found
        return centre, features
