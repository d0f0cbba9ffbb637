"""Rank channels on some trials, and decode other trials from a few of them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.base import clone

from ..decoder._calibration import Calibration
from ..decoder._decoder import MIDecoder
from ..decoder._effects import TASKS, common_name
from ..decoder._faults import unusable_channels, warn_of_unusable
from ..decoder._reading import session_codes
from ..decoder._recognition import subject_label
from ..decoder._regions import region_bands
from ..decoder._setting import Setting
from ._fitting import takes_epochs
from ._splits import LabelledTrials
from ._strangers import prior_of_strangers, without_the_tested

Channels = Sequence[int] | np.ndarray


class MontageTester:
    """A selector and a classifier; for either, None stands for `MIDecoder`.

    The decoder runs through the stages that its ``fit`` does. Its spectra need no
    labels, so they are computed once, and one calibration serves all montages.
    With ``adapt`` it re-centres on each test day that it was not trained on.
    If the task's people are ``scored``, no prior holds any of them.
    """

    def __init__(
        self,
        task: LabelledTrials,
        selector: Any,
        estimator: Any,
        region: str = "sensorimotor",
        *,
        adapt: bool = False,
        scored: bool = True,
    ) -> None:
        if selector is not None and not hasattr(selector, "get_support"):
            raise TypeError("selector must be one of our channel selectors, or None.")
        if getattr(selector, "picks", None) is not None:
            raise ValueError("Give picks to this function, and not to its selector.")
        prior: Any = "physionet"
        if scored and estimator is not None:
            estimator = without_the_tested(estimator, task)
        if isinstance(estimator, MIDecoder) and _is_plain(estimator):
            region = region if estimator.region == "sensorimotor" else estimator.region
            prior, estimator = estimator.prior, None
        elif scored and region == "sensorimotor":
            prior = prior_of_strangers(task)
        self.task, self.selector, self.estimator = task, selector, estimator
        self.adapt = adapt
        self._last: tuple[bytes, Calibration] | None = None
        if selector is None or estimator is None:
            names = task.layout.ch_names
            self.setting = Setting.of(
                names, task.rate(), task.layout.info, region, prior
            )
            if (bands := region_bands(self.setting.region)) not in task.spectra:
                task.spectra[bands] = self.setting.spectra(task.trials.data)
            self.spectra = self.setting.for_many_fits(task.spectra[bands])
            self.sessions = session_codes(task.trials)
            self.subject = subject_label(task.trials)
            warn_of_unusable(unusable_channels(self.spectra.powers), names)

    def rank(
        self, rows: np.ndarray, selector: Any = None, codes: np.ndarray | None = None
    ) -> np.ndarray:
        """Order all channels, best first, on the given trials alone.

        ``codes`` replaces the class codes of all the task's trials.
        """
        selector = self.selector if selector is None else selector
        if selector is None:
            return self._calibrate(rows, codes).ranking
        # The ranking does not depend on the count, and the channels are picked already.
        ranker = clone(selector).set_params(n_channels=1, picks=slice(None))
        y = self.task.y if codes is None else self.task.classes[codes]
        return ranker.fit(self.task.trials.chosen(rows), y[rows]).ranking_

    def predict(
        self, train: np.ndarray, test: np.ndarray, channels: Channels | None = None
    ) -> np.ndarray:
        """Give the test trials' class codes, decoded from these channels or all."""
        task = self.task
        if self.estimator is None:
            return self.decide(train, test, channels).argmax(axis=1)
        few = task.trials.with_channels(self._sorted(channels))
        take = few.chosen if takes_epochs(self.estimator) else few.data.__getitem__
        fitted = clone(self.estimator).fit(take(train), task.y[train])
        return task.classes.searchsorted(fitted.predict(take(test)))

    def hits(
        self, train: np.ndarray, test: np.ndarray, channels: Channels | None = None
    ) -> np.ndarray:
        """Mark the test trials that are decoded rightly."""
        return self.predict(train, test, channels) == self.task.codes[test]

    def decide(
        self, train: np.ndarray, test: np.ndarray, channels: Channels | None = None
    ) -> np.ndarray:
        """Give the decoder's scores (test trials, classes), on no fixed scale."""
        return self._scores(self._calibrate(train), test, channels)

    def pretrained(
        self, unlabelled: np.ndarray, test: np.ndarray, channels: Channels | None = None
    ) -> np.ndarray | None:
        """Give class codes with no labels used; None if the task is not a ready one."""
        names = [common_name(label) for label in self.task.classes]
        classes = tuple(sorted(names))
        if classes not in TASKS.values() or not self.setting.effects:
            return None
        same = np.zeros(len(self.spectra), int)
        reading = self.setting.read(self.spectra, same, self.sessions, unlabelled)
        calibration = self.setting.transfer(reading, classes, self.subject)
        return np.argsort(names)[
            self._scores(calibration, test, channels).argmax(axis=1)
        ]

    def _calibrate(
        self, rows: np.ndarray, codes: np.ndarray | None = None
    ) -> Calibration:
        codes = self.task.codes if codes is None else codes
        key, last = rows.tobytes() + codes.tobytes(), self._last
        if last is None or last[0] != key:
            dense = np.unique(codes[rows]).searchsorted(
                codes
            )  # a group may lack a class
            reading = self.setting.read(self.spectra, dense, self.sessions, rows)
            expected = self.setting.expect(reading, self.subject)
            self._last = last = key, Calibration.fit(reading, expected)
        return last[1]

    def _scores(
        self, calibration: Calibration, test: np.ndarray, channels: Channels | None
    ) -> np.ndarray:
        keep, unusable = self._sorted(channels), calibration.reading.unusable
        if unusable[keep].all():  # a baseline may draw only flat channels
            return np.zeros((len(test), len(self.task.classes)))
        days = self.sessions[test]
        new_days: Any = (
            np.setdiff1d(days, calibration.reading.sessions) if self.adapt else []
        )
        few = keep if len(keep) < len(unusable) else None
        model = calibration.model(few, probabilities=len(new_days) > 0)
        spectra = self.spectra.take(test, few)
        if not len(new_days):
            return model.decide(spectra)[0]
        scores = np.empty((len(test), len(model.intercept)))
        if (known := ~np.isin(days, new_days)).any():
            scores[known] = model.decide(spectra[known])[0]
        for day in new_days:
            own = spectra[days == day]
            scores[days == day] = model.adapted(own).decide(own)[0]
        return scores

    def _sorted(self, channels: Channels | None) -> np.ndarray:
        if channels is None:
            return np.arange(len(self.task.layout.ch_names))
        return np.sort(channels)


def _is_plain(decoder: MIDecoder) -> bool:
    settings = (decoder.n_channels, decoder.electrodes, decoder.others, decoder.picks)
    return all(one is None for one in (*settings, decoder._task))
