"""Tell whether someone is among a prior's people, so that they can be left out."""

from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from .._base._trials import Trials
from ._reading import Reading

if TYPE_CHECKING:
    from ._effects import Effect

# The nearest fingerprint is the person's own if it is nearer than this, and also
# nearer than this share of the next person's distance.
_SAME_PERSON = 0.7
_LEAST_SHARED = 6  # electrodes, for fingerprints to be compared


def fingerprint(
    reading: Reading, ch_names: Sequence[str]
) -> tuple[tuple[str, ...], np.ndarray]:
    """Give the electrodes at the sites, and their covariance, which is personal."""
    at_sites = np.flatnonzero(reading.components.nearness.max(axis=1) > 0.95)
    covariance = reading.channel_covariances.sum(axis=0)[np.ix_(at_sites, at_sites)]
    names = tuple(ch_names[k].lower().strip(". ") for k in at_sites.tolist())
    return names, covariance / (covariance.trace() or 1.0)


def subject_label(trials: Trials) -> str | None:
    """Give the one ``subject`` in the trials' metadata, if there is just one."""
    metadata = trials.metadata()
    if metadata is None or "subject" not in metadata:
        return None
    return str(found[0]) if len(found := metadata["subject"].unique()) == 1 else None


def strangers(
    effects: Sequence["Effect"],
    names: Sequence[str],
    own: np.ndarray,
    subject: str | None,
) -> tuple["Effect", ...]:
    """Drop the person with this fingerprint, or with this label on the same cap."""
    found = {
        one.subject
        for one in effects
        if one.subject == subject and set(names) <= set(one.ch_names)
    }
    people: dict[str, float] = {}  # nearest first
    distances = fingerprint_distances(effects, names, own)
    for k in distances.argsort():
        people.setdefault(effects[k].subject, distances[k])
    nearest, second, *_ = *people.values(), np.inf, np.inf
    if second < np.inf and nearest < _SAME_PERSON * min(second, 1):
        found.add(next(iter(people)))
    return tuple(one for one in effects if one.subject not in found)


def fingerprint_distances(
    effects: Sequence["Effect"], names: Sequence[str], own: np.ndarray
) -> np.ndarray:
    """Give Riemannian distances on shared electrodes, in any reference and unit."""
    caps, distances = defaultdict(list), np.full(len(effects), np.inf)
    for k, one in enumerate(effects):
        caps[one.ch_names].append(k)
    for theirs, members in caps.items():
        if len(shared := [name for name in names if name in theirs]) >= _LEAST_SHARED:
            white = np.linalg.inv(np.linalg.cholesky(_bipolar(own, names, shared)))
            prints = np.array([effects[k].fingerprint for k in members])
            ratios = np.linalg.eigvalsh(
                white @ _bipolar(prints, theirs, shared) @ white.T
            )
            distances[members] = np.log(ratios).std(axis=1)
    return distances


def _bipolar(
    covariances: np.ndarray, names: Sequence[str], shared: Sequence[str]
) -> np.ndarray:
    chain = np.diff(np.eye(len(names))[[names.index(name) for name in shared]], axis=0)
    bipolar = chain @ covariances @ chain.T
    # Bridged electrodes leave no difference at all.
    ridge = 1e-6 * np.einsum("...ii", bipolar).clip(1e-6)
    return bipolar + ridge[..., None, None] * np.eye(len(chain))
