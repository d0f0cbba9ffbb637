"""Labelled trials, and splits of them that do not leak."""

import warnings
from typing import Any

import mne
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.model_selection import GroupKFold, LeaveOneGroupOut, StratifiedKFold

from .._base._checks import check_count, encode_classes
from .._base._epochs import EpochsLike, read_first
from .._base._groups import find_sessions
from .._base._picks import Picks
from .._base._trials import Trials
from ._design import find_design

Fold = tuple[np.ndarray, np.ndarray]

_N_FOLDS = 5
_MOST_FOLDS = 10  # leaving each of many groups out costs the square of their number


class LabelledTrials:
    """Checked trials with their classes, groups and independent units."""

    def __init__(
        self,
        epochs: EpochsLike,
        y: ArrayLike | None,
        groups: str | ArrayLike | None,
        picks: Picks,
        sfreq: float | None = None,
        info: mne.Info | None = None,
        unit: str | ArrayLike | None = None,
    ) -> None:
        self.trials, self.layout = read_first(epochs, picks, sfreq, info=info)
        labels = self.trials.event_names() if y is None else y
        self.classes, self.codes = encode_classes(labels, len(self.trials))
        self.y = self.classes[self.codes]
        self.design = design = find_design(self.trials, self.codes, groups, unit)
        self.groups, self.group_name = design.groups, design.group_name
        self.units, self.unit, self.order = design.units, design.unit, design.order
        #: The decoder's spectra by their bands, which need no labels.
        self.spectra: dict[Any, Any] = {}
        self._each_group = groups is not None or self.group_name == "subject"
        # An array becomes Epochs, which tell every later step the rate and positions.
        if not self.trials.parts and info is not None:
            self.trials = _as_epochs(np.asarray(epochs), info, picks)
        elif not self.trials.parts and sfreq is not None:
            bare = mne.create_info(self.layout.ch_names, sfreq, "eeg")
            self.trials = _as_epochs(self.trials.data, bare, None)

    @classmethod
    def of(cls, epochs: Any, *args: Any, **options: Any) -> "LabelledTrials":
        """Check some trials, unless a report has done so for all its analyses."""
        return epochs if isinstance(epochs, cls) else cls(epochs, *args, **options)

    @property
    def sessions(self) -> np.ndarray:
        """Each trial's session, from 0; groups of an unknown kind count as such."""
        sessions = find_sessions(self.trials)
        if self.group_name == "group" and not sessions.any():
            return find_sessions(self.trials, self.groups)
        return sessions

    def rate(self) -> float:
        """Give the sampling rate, for work that cannot do without it."""
        if self.layout.sfreq is None:
            raise ValueError("An array has no sampling rate: pass sfreq in hertz.")
        return self.layout.sfreq

    def split(self, cv: Any = None, bounded: bool = False) -> tuple[list[Fold], str]:
        """Give the folds, and a few words on how they were made.

        Many runs or sessions make five folds. If ``bounded``, so do many people, and
        groups that the user gave.
        """
        everyone = np.arange(len(self.y))
        if cv is not None and not isinstance(cv, int | np.integer):
            if hasattr(cv, "split"):
                with warnings.catch_warnings():  # the groups may be our own finding
                    warnings.filterwarnings("ignore", "The groups parameter is ignored")
                    cv = list(cv.split(everyone, self.y, self.groups))
            folds = [(everyone[train], everyone[test]) for train, test in cv]
            if not folds or not all(len(test) for _, test in folds):
                raise ValueError(
                    "cv must give one or more folds, each with test trials."
                )
            words = f"{len(folds)} given folds"
        elif self.groups is None:
            folds = self._neighbours(everyone, check_count("cv", cv or _N_FOLDS, 2))
            words = f"{len(folds)} blocks of neighbouring trials"
        elif (n_groups := len(set(self.groups))) < max(cv or 0, 2):
            raise ValueError(
                f"{cv or 2} folds need as many groups, but there are only "
                f"{n_groups} ({self.group_name})."
            )
        elif cv is None and (n_groups <= _MOST_FOLDS or self._each_group > bounded):
            folds = list(LeaveOneGroupOut().split(everyone, groups=self.groups))
            words = f"leaving one {self.group_name} out"
        else:
            folds = self._by_group(everyone, int(cv or _N_FOLDS))
            words = f"{len(folds)} folds by {self.group_name}"
        folds = [self.purge(*fold) for fold in folds]
        for number, (train, _) in enumerate(folds):
            if (scarce := self._scarce_class(train)) is not None:
                raise ValueError(
                    f"Fold {number} ({words}) has under two training trials of class "
                    f"{scarce!r}, once those that overlap its test trials are left "
                    f"out. Each class must occur in several {self.group_name}s, or a "
                    "decoder may tell those apart instead of the classes."
                )
        return folds, words

    def split_within(self, rows: np.ndarray, count: int = 3) -> list[Fold]:
        """Split a training set: by group if each fold keeps every class."""
        if self.groups is not None and len(distinct := set(self.groups[rows])) > 1:
            pairs = self._by_group(rows, min(count, len(distinct)))
            folds = [self.purge(*fold) for fold in pairs]
            if all(self._scarce_class(train) is None for train, _ in folds):
                return folds
        folds = [self.purge(*fold) for fold in self._neighbours(rows, count)]
        if any(self._scarce_class(train) is not None for train, _ in folds):
            raise ValueError("A nested score needs at least 5 trials of each class.")
        return folds

    def purge(self, train: np.ndarray, test: np.ndarray) -> Fold:
        """Drop the training trials that share samples or a unit with a test trial.

        If that leaves no class to learn, the units stay split; `Scorer` sees that,
        and makes no claim.
        """
        starts, events = self.design.starts, self.design.events
        tested = np.sort(starts[test])
        first, last = np.searchsorted(tested, starts[train] + [[-0.99], [0.99]])
        train = train[(first == last) & ~np.isin(events[train], events[test])]
        apart = train[~np.isin(self.units[train], self.units[test])]
        return (apart if self._scarce_class(apart) is None else train), test

    def fold_names(self, folds: list[Fold]) -> list[str]:
        """Name each fold after what it leaves out, or else number it."""
        numbered = [f"fold {number}" for number in range(len(folds))]
        if self.groups is None:
            return numbered
        names = []
        for train, test in folds:
            left_out = pd.unique(self.groups[test]).tolist()
            if set(left_out) & set(self.groups[train].tolist()):
                return numbered
            names.append(f"{self.group_name} {', '.join(map(str, left_out))}")
        return names if len(set(names)) == len(names) else numbered

    def shuffled(self, rng: np.random.Generator) -> np.ndarray:
        """Give labels shuffled unit by unit, within each run or other group."""
        _, rows, unit_of = np.unique(self.units, return_index=True, return_inverse=True)
        strata, codes = self.design.strata[rows], np.empty(len(rows), int)
        drawn = np.lexsort((rng.random(len(rows)), strata))
        codes[np.argsort(strata, kind="stable")] = self.codes[rows[drawn]]
        return self.classes[codes[unit_of]]

    def _by_group(self, rows: np.ndarray, count: int) -> list[Fold]:
        assert self.groups is not None
        groups = pd.factorize(self.groups)[0]
        n_kinds = len(np.unique(groups * len(self.classes) + self.codes))
        if n_kinds == groups.max() + 1 and self._fewest(rows, groups) >= count:
            return self._stratified(rows, groups, count)  # each group holds one class
        pairs = GroupKFold(count).split(rows, groups=self.groups[rows])
        return [(rows[train], rows[test]) for train, test in pairs]

    def _neighbours(self, rows: np.ndarray, count: int) -> list[Fold]:
        """Hold out whole units; failing that, whole trials."""
        for pieces in (self.units, self.design.events):
            if (fewest := self._fewest(rows, pieces)) > 1:
                return self._stratified(rows, pieces, min(count, fewest))
        raise ValueError(
            "A class has only one trial, or only overlapping windows of one stretch of "
            "EEG, so none of it can be held out. Record each class several times."
        )

    def _fewest(self, rows: np.ndarray, pieces: np.ndarray) -> int:
        """Count the pieces of the class that has the fewest."""
        firsts = rows[np.unique(pieces[rows], return_index=True)[1]]
        return int(np.bincount(self.codes[firsts], minlength=len(self.classes)).min())

    def _stratified(
        self, rows: np.ndarray, pieces: np.ndarray, count: int
    ) -> list[Fold]:
        """Cut each class's pieces, in order of time, into consecutive folds."""
        timed = self.order[np.isin(self.order, rows)]
        firsts = timed[np.sort(np.unique(pieces[timed], return_index=True)[1])]
        pairs = StratifiedKFold(count).split(firsts, self.codes[firsts])
        held_out = (np.isin(pieces[rows], pieces[firsts[test]]) for _, test in pairs)
        return [(rows[~mask], rows[mask]) for mask in held_out]

    def _scarce_class(self, rows: np.ndarray) -> Any:
        counts = np.bincount(self.codes[rows], minlength=len(self.classes))
        return self.classes.tolist()[counts.argmin()] if counts.min() < 2 else None


def _as_epochs(data: np.ndarray, info: mne.Info, picks: Picks) -> Trials:
    return read_first(mne.EpochsArray(data, info, proj=False, verbose="error"), picks)[
        0
    ]
