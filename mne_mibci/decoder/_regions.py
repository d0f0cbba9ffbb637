"""Spatial filters that pass the sources of one region of the head."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import TypeAlias

import numpy as np
from scipy import linalg

from ._head import Cap, angles, dipole_grid, standard_places

Bands: TypeAlias = tuple[tuple[float, float], ...]

# Low and high mu, which react differently. Beta peaks are broad, so its bands overlap.
RHYTHMS: Bands = ((8, 11), (11, 14), (13, 20), (17, 25), (22, 32))

_INSIDE, _OUTSIDE = 22, 35  # degrees from a region's core; between is neither
_OVER = 8  # degrees from a source of the region within which an electrode is over it
_RIVAL_RADIUS, _RIVAL_POWER = 25, 30  # degrees, and power relative to other sources
_MUSCLE_RADIUS, _MUSCLE_POWER = 0.85, 100
_SENSOR_NOISE = 0.03  # relative to the brain's power at an electrode
_LEAST_PURITY = 0.05  # the region's share of a component's modelled power
_WHITENER_RIDGE = 0.01  # of the middle electrode's power
_SITE_WIDTH = 15  # degrees
_SMALL_CAP = 12  # so few electrodes, all near the region, cannot cancel anything
_N_PRINCIPAL = 64  # weak ones matter too, but memory grows with the square


@dataclass(frozen=True)
class Region:
    """Part of the head, in the names of the electrodes above it."""

    core: str
    #: Where power is read. Rows run from left to right.
    sites: str
    #: The sources most likely to be mistaken for it, which are cancelled hardest.
    rival: str
    bands: Bands = RHYTHMS
    #: Where shallow sources are cancelled too.
    muscles: str = ""


_MOTOR, _OCCIPITAL = "C5h C3 C1 Cz C2 C4 C6h CP3 CP4", "PO7 O1 Oz O2 PO8"
_TEMPORAL = "F7 FT7 T7 TP7 T9 F8 FT8 T8 TP8 T10"
_STRIP = " ".join(row + column for row in ("FC", "C", "CP") for column in "531z246")
REGIONS = {
    "sensorimotor": Region(_MOTOR, _STRIP, _OCCIPITAL, muscles=_TEMPORAL),
    "visual": Region(_OCCIPITAL, f"{_OCCIPITAL} PO3 POz PO4 Iz", _MOTOR),
    "eyes": Region(
        "AFp9 Fp1 Fpz Fp2 AFp10", "AF7 Fp1 Fpz Fp2 AF8", _MOTOR, ((4, 8), (8, 12))
    ),
    "muscle": Region(
        "FT9 T9 TP9 FT10 T10 TP10",
        "FT7 T7 TP7 T9 FT8 T8 TP8 T10",
        _MOTOR,
        ((20, 30), (30, 40)),
    ),
}


@dataclass(frozen=True)
class Components:
    """A few mixtures of the channels, and the sites at which they are read."""

    #: (components, channels), the strongest first.
    filters: np.ndarray
    #: (components, sites): each site's direction among the whitened components.
    sites: np.ndarray
    #: (channels, sites): how near each channel is to each site, from 0 to 1.
    nearness: np.ndarray


def region_bands(region: str) -> Bands:
    """Give the bands, in hertz, in which a region is read."""
    return REGIONS[region].bands if region in REGIONS else RHYTHMS


@lru_cache(maxsize=64)
def region_distances(cap: Cap, region: str) -> np.ndarray:
    """Give each channel's degrees from the region's edge: 0 over it, 180 unplaced."""
    inside = dipole_grid()[_from_core(REGIONS[region].core) < _INSIDE]
    distances = (angles(cap.directions, inside).min(axis=1) - _OVER).clip(0)
    distances = np.where(cap.placed, distances, 180)
    if region == "sensorimotor" and 0 < distances.min() < _OVER:
        distances[distances < _OVER] = 0  # a consumer headset's FC5 and FC6 must do
    return distances


@lru_cache(maxsize=64)
def region_components(cap: Cap, region: str, whitened: bool = False) -> Components:
    """Give the minimum-variance estimate of the region's share of each electrode.

    It comes from the head model alone, and does not depend on the reference. If
    ``whitened``, it is for channels that were whitened, as the model's then are.
    """
    distances, placed = region_distances(cap, region), cap.placed
    if distances.min() > 0:
        raise ValueError(
            f"No working electrode lies over the {region} region. Check the montage, "
            "or pass region='all' to read every source."
        )
    reach = angles(cap.directions, standard_places(REGIONS[region].sites))
    nearness = np.exp(-((reach / _SITE_WIDTH) ** 2)) * placed[:, None]
    basis = mixtures = _free_of_reference(cap)
    field = np.tensordot(basis, cap.lead_field(dipole_grid()), (0, 0))
    if whitened:
        white = _whitener(np.tensordot(field, field, ((1, 2), (1, 2))), basis)
        mixtures, field = basis @ white, np.tensordot(white, field, 1)

    def gram(powers: np.ndarray) -> np.ndarray:
        return np.tensordot(field * powers[:, None], field, ((1, 2), (1, 2)))

    from_core = _from_core(REGIONS[region].core)
    inside = gram(from_core < _INSIDE)
    if _is_small(cap, region):
        filters = (basis @ np.linalg.eigh(inside)[1]).T[::-1]
        return Components(filters, _unit_sites(filters @ nearness), nearness)

    is_rival = _from_core(REGIONS[region].rival) < _RIVAL_RADIUS
    outside = gram((from_core > _OUTSIDE) + _RIVAL_POWER * is_rival)
    if muscles := REGIONS[region].muscles:
        shallow = cap.lead_field(standard_places(muscles), _MUSCLE_RADIUS)
        shallow = mixtures.T @ shallow.reshape(len(placed), -1)
        outside += _MUSCLE_POWER * shallow @ shallow.T
    noise = _SENSOR_NOISE * np.sum(field**2) / placed.sum() * np.eye(len(field))
    purity, vectors = linalg.eigh(inside, inside + outside + noise)
    vectors = vectors[:, purity >= min(_LEAST_PURITY, purity[-1])]
    over = distances == 0
    estimate = basis[over] @ inside @ vectors @ vectors.T @ basis.T
    left, gains, right = np.linalg.svd(estimate, full_matrices=False)
    kept = gains > 1e-8 * gains[0]
    sites = _unit_sites(left[:, kept].T @ nearness[over])
    return Components(gains[kept, None] * right[kept], sites, nearness)


def is_personal(cap: Cap, region: str) -> bool:
    """Tell whether the decoder reads a region through `personal_components`."""
    return region == "sensorimotor" and not _is_small(cap, region)


def personal_components(cap: Cap, region: str, covariance: np.ndarray) -> Components:
    """Give the region's components behind a whitener of the person's own signal.

    No head model knows which sources are loud in this person, or each electrode's
    gain and noise. Whitening both the channels and the model evens those out.
    """
    components, basis = region_components(cap, region, True), _free_of_reference(cap)
    white = _whitener(basis.T @ covariance @ basis, basis)
    return replace(components, filters=components.filters @ basis @ white @ basis.T)


def principal_components(covariance: np.ndarray, usable: np.ndarray) -> Components:
    """Read every source: the strongest components, with a site at each channel."""
    values, vectors = np.linalg.eigh(covariance * np.outer(usable, usable))
    filters = (vectors[:, values > 1e-9 * values[-1]].T[::-1] * usable)[:_N_PRINCIPAL]
    return Components(filters, _unit_sites(filters), np.diag(usable.astype(float)))


def _is_small(cap: Cap, region: str) -> bool:
    distances = region_distances(cap, region)[cap.placed]
    return len(distances) <= _SMALL_CAP and distances.max(initial=0) < _INSIDE - _OVER


@lru_cache(maxsize=64)
def _free_of_reference(cap: Cap) -> np.ndarray:
    """Give mixtures (channels, n) without the reference; a handful can spare none."""
    basis = np.eye(len(cap.placed))[:, cap.placed]
    if basis.shape[1] <= 5:
        return basis
    unipolar = np.array([len(own) == 1 for own in cap.electrodes], float)
    return basis @ linalg.null_space([unipolar @ basis])


def _whitener(covariance: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """Give the symmetric whitener of some mixtures, free of their unit."""
    variances = np.vecdot(basis @ covariance, basis)[basis.any(axis=1)]
    values, vectors = np.linalg.eigh(covariance / (np.median(variances) or 1))
    return vectors / np.sqrt(values.clip(0) + _WHITENER_RIDGE) @ vectors.T


def _from_core(core: str) -> np.ndarray:
    return angles(dipole_grid(), standard_places(core)).min(axis=1)


def _unit_sites(sites: np.ndarray) -> np.ndarray:
    """Scale to unit length, except that a site far from every electrode fades."""
    squares = np.sum(sites**2, axis=0)
    return sites / np.sqrt(squares + 0.01 * squares.max())
