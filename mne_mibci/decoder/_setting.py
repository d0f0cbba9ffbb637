"""What stays the same across the fits on one recording: cap, region and prior."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import mne
import numpy as np

from .._base._checks import check_memory, check_option
from ._calibration import Calibration
from ._covariances import Spectra, half_spectra
from ._effects import Effect, expectation, task_templates
from ._faults import check_passband, unusable_channels
from ._head import Cap, locate
from ._linear import Expectation
from ._mixing import Mixing
from ._prior import DecoderPrior
from ._reading import Reading
from ._recognition import fingerprint, strangers
from ._regions import REGIONS, is_personal, region_bands, region_components

# For the memory needed: components with and without a head model, and the values of
# a trial's delay covariance and of the copies of its features.
_N_READ, _FEATURES = (32, 64), 6000
_FEW_CHANNELS = 12  # on so few, the mean over channels is partly the effect


@dataclass(frozen=True)
class Setting:
    """The channels and their places, the region read, and other people's effects."""

    ch_names: Sequence[str]
    sfreq: float
    info: mne.Info | None
    cap: Cap
    #: The region asked for, or "all" if there are no positions.
    region: str
    effects: Sequence[Effect]
    #: Those of people on this very cap, who count as much as the whole prior.
    peers: tuple[Effect, ...] = ()
    #: Whether the person's own signal may shape the spatial filters.
    whiten: bool = True

    @classmethod
    def of(
        cls,
        ch_names: Sequence[str],
        sfreq: float,
        info: mne.Info | None,
        region: str,
        prior: Any,
    ) -> Self:
        """Check the options, and place the channels."""
        check_option("region", region, (*REGIONS, "all"))
        if not isinstance(prior, DecoderPrior):
            check_option("prior (or a DecoderPrior)", prior, ("physionet", None))
        cap = locate(info, len(ch_names))
        if region != "all" and 2 * cap.placed.sum() < len(ch_names):
            if region != "sensorimotor":
                raise ValueError(f"region={region!r} needs electrode positions.")
            warnings.warn(
                "Without EEG electrode positions the decoder cannot tell where a "
                "signal comes from, and may learn from the eyes, muscles or visual "
                "cortex. Set a montage, give an array an info, or pass region='all'.",
                RuntimeWarning,
                stacklevel=4,
            )
            region = "all"
        effects: Sequence[Effect] = ()
        if region == "sensorimotor" and prior is not None:
            effects = (
                DecoderPrior.physionet() if prior == "physionet" else prior
            ).effects
        return cls(ch_names, sfreq, info, cap, region, effects)

    def spectra(self, data: np.ndarray) -> Spectra:
        """Transform calibration trials, unless their filter has removed the bands."""
        bands = region_bands(self.region)
        n_trials, n_channels, n_times = data.shape
        size = min(n_channels, _N_READ[self.region == "all"])
        n_bins = math.ceil((bands[-1][1] - bands[0][0]) * max(n_times / self.sfreq, 1))
        each = 4 * n_bins * (n_channels + size) + 4 * len(bands) * size**2 + _FEATURES
        check_memory(n_trials * each, "Calibration", "Use fewer trials or channels.")
        spectra = half_spectra(data, self.sfreq, bands)
        check_passband(data, self.sfreq, self.info, bands)
        return spectra

    def for_many_fits(self, spectra: Spectra) -> Spectra:
        """Add the covariances through the filters, if every fold has the same."""
        cap = self.cap.without(unusable_channels(spectra.powers))
        if self.region == "all" or is_personal(cap, self.region):
            return spectra
        filters = region_components(cap, self.region).filters
        trials = Mixing.whole(filters, len(spectra.edges)).covariances(spectra)
        return replace(spectra, known=(filters, trials))

    def read(
        self,
        spectra: Spectra,
        codes: np.ndarray,
        sessions: np.ndarray,
        rows: np.ndarray | None = None,
    ) -> Reading:
        """Give the features of some trials."""
        return Reading(
            spectra, self.cap, self.region, codes, sessions, rows, self.whiten
        )

    def expect(self, reading: Reading, subject: str | None = None) -> Expectation:
        """Pool the effects of everyone but the person who was read."""
        others = strangers(self.effects, *fingerprint(reading, self.ch_names), subject)
        on_strip = self.region == "sensorimotor"
        pools = [expectation(pool, on_strip) for pool in (others, self.peers) if pool]
        if pools:
            spread = np.linalg.norm([pool.spread for pool in pools], axis=0)
            return Expectation(spread, np.hstack([pool.templates for pool in pools]))
        n_powers, n_sites = reading.n_powers, reading.power_shape[-1]
        whole_head = self.region == "all" and n_sites > _FEW_CHANNELS
        return Expectation(
            np.ones(n_powers), np.empty((n_powers, 0)), n_sites * whole_head
        )

    def transfer(
        self, reading: Reading, classes: tuple[str, ...], subject: str | None = None
    ) -> Calibration:
        """Calibrate two classes on other people alone."""
        others = strangers(self.effects, *fingerprint(reading, self.ch_names), subject)
        templates = task_templates((*others, *self.peers), True)
        if (task := tuple(sorted(classes))) not in templates:
            raise ValueError(
                "A pretrained decoder needs electrode positions, region='sensorimotor' "
                f"and a prior in which someone else has the classes {list(classes)}."
            )
        return Calibration.transfer(
            reading, templates[task][0] * (1 if task == classes else -1)
        )
