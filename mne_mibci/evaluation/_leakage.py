"""Keep a strong source from being counted in the regions that it spreads to.

No head model matches a real head, so each region's filter passes a little of the
others' sources. The data shows a source's true pattern, which cancels it exactly.
"""

from copy import copy
from dataclasses import replace

import numpy as np
from scipy import linalg

from ..decoder._covariances import half_spectra, mean_band_covariances
from ..decoder._faults import unusable_channels
from ..decoder._head import angles, standard_places
from ..decoder._regions import REGIONS, region_bands, region_components
from ._montages import MontageTester
from ._splits import LabelledTrials

_LARGEST_TRIAL = 3  # times the median power; a larger one is scaled down to that
_LARGEST_CHANNEL = 20  # times the median power
_SHRINKAGE = 0.01


def effect_patterns(
    tester: MontageTester, gains: np.ndarray | float, regions: list[str]
) -> list[tuple[str, np.ndarray]]:
    """Give, for each class, the scalp pattern that the tester's region decodes.

    The strongest is first. Each comes with its home: that of ``regions`` which is
    nearest to its peak. ``gains`` were applied to the tester's channels.
    """
    spectra, codes, setting = tester.spectra, tester.task.codes, tester.setting
    cap = setting.cap.without(unusable_channels(spectra.powers))
    filters = region_components(cap, setting.region).filters
    totals = spectra.powers[:, cap.placed].sum(axis=1)
    weights = 1 / np.maximum(totals, _LARGEST_TRIAL * np.median(totals))
    members = [np.flatnonzero(codes == code) for code in np.unique(codes)]
    means = np.stack(
        [mean_band_covariances(spectra, weights[k] / len(k), k) for k in members]
    )
    common = filters @ means.mean(axis=0) @ filters.T
    common += _SHRINKAGE * common.diagonal(0, 1, 2).mean() * np.eye(len(filters))
    white = np.linalg.inv(np.linalg.cholesky(common)) @ filters
    cores = [standard_places(REGIONS[region].core) for region in regions]
    distances = np.array([angles(cap.directions, core).min(axis=1) for core in cores])
    found, sizes = [], []
    for excess in means - means.mean(axis=0):
        values, vectors = np.linalg.eigh(white @ excess @ white.mT)
        band = values[:, -1].argmax()
        pattern = excess[band] @ white[band].T @ vectors[band, :, -1] / gains
        pattern = (pattern - pattern[cap.placed].mean()) * cap.placed
        found.append((regions[distances[:, abs(pattern).argmax()].argmin()], pattern))
        sizes.append(values[band, -1])
    return [found[k] for k in np.argsort(sizes)[::-1]]


def without_patterns(
    tester: MontageTester, patterns: list[np.ndarray]
) -> LabelledTrials:
    """Give the tester's task, with patterns projected out of its usable channels."""
    used = tester.setting.cap.placed & ~unusable_channels(tester.spectra.powers)
    rows = np.array(patterns)
    basis = linalg.orth(((rows - rows[:, used].mean(axis=1, keepdims=True)) * used).T)
    return mixed(tester.task, np.eye(len(basis)) - basis @ basis.T)


def limiting_gains(task: LabelledTrials, region: str) -> np.ndarray:
    """Give the gains that keep the decoder from dropping a channel as too large."""
    spectra = half_spectra(task.trials.data, task.rate(), region_bands(region))
    typical = np.median(spectra.powers, axis=0)
    limit = _LARGEST_CHANNEL * np.median(typical) or 1.0
    return np.sqrt(limit / np.maximum(typical, limit))


def mixed(task: LabelledTrials, matrix: np.ndarray) -> LabelledTrials:
    """Give the same task with its channels mixed."""
    other = copy(task)
    other.trials = replace(task.trials, data=matrix @ task.trials.data)
    other.spectra = {}
    return other
