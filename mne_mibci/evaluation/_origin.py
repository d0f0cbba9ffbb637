"""Whether the classes differ in motor cortex, or elsewhere."""

from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import mne
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .._base._epochs import EpochsLike
from .._base._picks import Picks
from .._base._progress import Verbose
from ..decoder._faults import unusable_channels
from ..decoder._head import locate
from ._fitting import run_jobs
from ._leakage import effect_patterns, limiting_gains, mixed, without_patterns
from ._montages import MontageTester
from ._splits import Fold, LabelledTrials
from ._statistics import ALPHA, Scorer, adjust_p

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOTOR = "sensorimotor"
_SOURCES = {
    _MOTOR: "sensorimotor cortex",
    "visual": "visual cortex",
    "eyes": "the eyes",
    "muscle": "the temporal muscles",
}
_VERDICTS = {  # by whether motor cortex decodes, and whether anything else does
    (True, False): _MOTOR,
    (False, True): "elsewhere",
    (True, True): "both",
    (False, False): "none",
}
_LEAST_TO_CENTRE = 8  # trials of a run


@dataclass(frozen=True, repr=False, eq=False)
class Origin:
    """Where the classes differ, as `check_origin` gives it.

    Attributes
    ----------
    verdict : str
        ``"sensorimotor"``, ``"elsewhere"``, ``"both"`` or ``"none"``.
    sources : list of str
        The regions from which the classes can be decoded, strongest first.
    leaks : list of str
        The regions that beat chance only until the patterns of those sources are
        projected out.
    unseen : list of str
        The regions that this cap, or the trials' filter, cannot see. The verdict does
        not rule them out.
    balanced_accuracy : dict
        From each region seen to its held-out score.
    chance_level : float
        One over the number of classes.
    split : str
        How the folds were made.
    caveat : str
        Why the design carries less than its number of trials suggests, if so.
    """

    verdict: str
    sources: list[str]
    leaks: list[str]
    unseen: list[str]
    balanced_accuracy: dict[str, float]
    chance_level: float
    split: str
    caveat: str
    _table: pd.DataFrame

    def to_data_frame(self) -> pd.DataFrame:
        """Give a row for each region; one that is not seen has no score.

        Returns
        -------
        table : DataFrame
            ``region``, ``balanced_accuracy`` with its 95% interval from ``low`` to
            ``high``, ``p_value`` (Holm-corrected over the three other regions),
            ``decodes``, and ``leak`` for a region in ``leaks``.
        """
        return self._table.copy()

    def plot(self, *, axes: Any = None, show: bool = True) -> "Figure":
        """Draw each region's score and interval; those that decode are coloured.

        Parameters
        ----------
        axes : Axes | None
            Where to draw.
        show : bool
            Whether to show the figure.

        Returns
        -------
        figure : Figure
            The figure.
        """
        from ..viz._analyses import plot_origin

        return plot_origin(self, axes, show)

    def summary(self) -> str:
        """Give the verdict in words."""
        named = {
            k: f"{_SOURCES[k]} ({v:.0%})" for k, v in self.balanced_accuracy.items()
        }
        others = " and ".join(named[k] for k in self.sources if k != _MOTOR)
        motor = named.get(_MOTOR)
        verb = "is seen over" if self.unseen else "comes from"
        words = {
            _MOTOR: f"The signal {verb} {motor}.",
            "both": f"The signal comes from {motor}, and also from {others}.",
            "elsewhere": f"The signal comes from {others}"
            + (f", and not from {motor}." if motor else "."),
            "none": "No region tells the classes apart better than chance.",
        }[self.verdict]
        if self.leaks:
            leaks = " and ".join(named[region] for region in self.leaks)
            words += f" What is read from {leaks} has only spread from there."
        if self.unseen:
            unseen = ", ".join(_SOURCES[region] for region in self.unseen)
            words += f" Not checked, as out of sight of this cap or filter: {unseen}."
        return f"{words} {self.caveat}".strip()

    def __repr__(self) -> str:
        table = self._table.to_string(
            index=False, float_format="{:.3f}".format, na_rep=""
        )
        return f"Origin: {self.verdict}. {self.summary()}\n{table}"


def check_origin(
    epochs: EpochsLike,
    y: ArrayLike | None = None,
    groups: str | ArrayLike | None = None,
    *,
    cv: Any = None,
    picks: Picks = None,
    sfreq: float | None = None,
    info: mne.Info | None = None,
    n_jobs: int | None = None,
    verbose: Verbose = None,
) -> Origin:
    """Check whether the classes differ in motor cortex, or follow something else.

    A cue on the screen, a glance or a clenched jaw can give the class away.
    `MIDecoder` is cross-validated four times, through spatial filters that each pass
    one region and cancel the rest: sensorimotor cortex, visual cortex, the eyes
    (4–12 Hz) and the temporal muscles (20–40 Hz). If a region's strongest effect
    peaks in another that decodes, it must beat chance again with that source's scalp
    pattern projected out. The decoder adapts to a held-out session without its labels.

    Parameters
    ----------
    epochs : Epochs | list of Epochs | array, shape (n_epochs, n_channels, n_times)
        The trials at 4–40 Hz, with a montage and with all of the cap's electrodes.
    y : array, shape (n_epochs,) | None
        Labels; None takes the event names.
    groups, cv, n_jobs, verbose
        As in `evaluate`.
    picks, sfreq, info
        As in `MIDecoder`. An array needs ``info``.

    Returns
    -------
    origin : Origin
        The verdict, and each region's score.

    Examples
    --------
    >>> from mne_mibci.datasets import simulate_epochs
    >>> check_origin(simulate_epochs(60, difficulty=0.2)).verdict
    'sensorimotor'
    """
    task = LabelledTrials.of(epochs, y, groups, picks, sfreq, info)
    n_channels = len(task.layout.ch_names)
    if 2 * locate(task.layout.info, n_channels).placed.sum() < n_channels:
        raise ValueError(
            "The origin of a signal needs the positions of EEG electrodes. Set a "
            "montage, such as epochs.set_montage('colin27_1005'), or give an array an "
            "info."
        )
    folds, words = task.split(cv, bounded=True)
    jobs = [(task, folds, region) for region in _SOURCES]
    outcomes = run_jobs(_look, jobs, "Origin", n_jobs, verbose)
    pairs = zip(_SOURCES, outcomes, strict=True)
    seen = {region: one for region, one in pairs if not isinstance(one, ValueError)}
    if not seen:
        raise outcomes[0]

    scorer = Scorer.of(task, folds)
    hits = np.array([one.hits for one in seen.values()])
    low, high = scorer.interval(hits)
    scores = dict(balanced_accuracy=scorer.score(hits), low=low, high=high)
    table = pd.DataFrame(scores | dict(p_value=scorer.p_value(hits)), list(seen))
    # Two questions, each at 5%: is it motor, and is it anything else?
    others = table.index != _MOTOR
    table.loc[others, "p_value"] = adjust_p(table["p_value"][others], "holm")
    table = table.reindex(list(_SOURCES)).rename_axis("region")
    ranked = table.sort_values("balanced_accuracy", ascending=False, kind="stable")
    found = ranked.index[ranked["p_value"] < ALPHA].tolist()
    leaks = _leaks({region: seen[region] for region in found}, folds, scorer)
    sources = [region for region in found if region not in leaks]
    table["decodes"], table["leak"] = table.index.isin(sources), table.index.isin(leaks)
    return Origin(
        _VERDICTS[_MOTOR in sources, bool(set(sources) - {_MOTOR})],
        sources,
        leaks,
        [region for region in _SOURCES if region not in seen],
        table["balanced_accuracy"].dropna().to_dict(),
        scorer.chance,
        words,
        scorer.caveat,
        table.reset_index(),
    )


class _Decoded(NamedTuple):
    tester: MontageTester
    #: Which test trials were right.
    hits: np.ndarray
    #: What the channels were scaled by.
    gains: np.ndarray | float = 1.0


def _leaks(found: dict[str, _Decoded], folds: list[Fold], scorer: Scorer) -> list[str]:
    """Name the regions that decode only through the sources of the others."""
    if len(regions := list(found)) < 2:
        return []
    effects = {k: effect_patterns(v.tester, v.gains, regions) for k, v in found.items()}
    leaks = []
    for region, (tester, _, gains) in found.items():
        foreign = [
            gains * pattern
            for other, own in effects.items()
            for home, pattern in own
            if home == other != region
        ]
        # With channels left out, a pattern's true peak may be among them.
        doubtful = unusable_channels(tester.spectra.powers).any()
        if foreign and (doubtful or effects[region][0][0] != region):
            again = _decode(without_patterns(tester, foreign), folds, region)
            leaks += [region] * (not scorer.beats_chance(again.hits))
    return leaks if leaks != regions else []


def _look(task: LabelledTrials, folds: list[Fold], region: str) -> Any:
    """Decode a region; or give the error, if it is out of sight."""
    try:
        return _decode(task, folds, region)
    except ValueError as error:  # no electrode over it, or its band was filtered out
        # A strong enough source gets its own electrodes dropped as faulty.
        with suppress(ValueError):
            if region != _MOTOR and (gains := limiting_gains(task, region)).min() < 1:
                tester, hits, _ = _decode(mixed(task, np.diag(gains)), folds, region)
                return _Decoded(tester, hits, gains)
        return error


def _decode(task: LabelledTrials, folds: list[Fold], region: str) -> _Decoded:
    tester = MontageTester(task, None, None, region, adapt=True)
    decisions = [tester.decide(*fold) for fold in folds]
    runs = tester.sessions if task.groups is None else task.groups
    # Muscle tone drifts between runs, which would hide it. The motor score stays the
    # one that `evaluate` gives, and centring would erase a block of one class.
    if region != _MOTOR and task.unit == "trial":
        for (_, test), scores in zip(folds, decisions, strict=True):
            for run in pd.unique(runs[test]):
                if (own := runs[test] == run).sum() >= _LEAST_TO_CENTRE:
                    scores[own] -= scores[own].mean(axis=0)
    tested = np.concatenate([test for _, test in folds])
    hits = np.concatenate(decisions).argmax(axis=1) == task.codes[tested]
    return _Decoded(tester, hits)
