"""The standard analysis of one person, which the report and the command show."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import mne
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import signal

from .._base._checks import check_band, check_channel_count, find_channel
from .._base._epochs import EpochsLike
from .._base._picks import Picks
from .._base._progress import Verbose
from ..datasets import list_left_out
from ..decoder._decoder import MIDecoder
from ..evaluation._calibration import CalibrationCurve, calibration_curve
from ..evaluation._curve import ChannelCurve, channel_curve
from ..evaluation._erd import ERD, compute_erd
from ..evaluation._evaluate import evaluate
from ..evaluation._origin import Origin, check_origin
from ..evaluation._scores import Evaluation
from ..evaluation._splits import LabelledTrials
from ..evaluation._stability import SelectionStability, selection_stability
from ..evaluation._time_band import TimeBandScores, time_band_scores
from ..recipes import make_fusion_pipeline, make_selection_pipeline
from ..transformers._align import align_epochs
from ..transformers._selection import CSPChannelSelector
from ._quality import measure_quality

DECODER = "MIDecoder"
PUBLISHED_BAND = (8, 30)


@dataclass
class Analysis:
    """All findings. The fitted steps saw every trial; the scores are held out.

    A part that could not be made is None, and ``skipped`` says why.
    """

    info: mne.Info
    times: np.ndarray
    #: The quality of each channel; and of each trial, with its label and group.
    channels: pd.DataFrame
    trials: pd.DataFrame
    group_name: str
    left_out: pd.DataFrame
    decoder: MIDecoder
    #: The decoder first, then the published pipelines.
    evaluation: Evaluation
    #: What each pipeline is, whatever the number of channels in its name.
    roles: dict[str, str] = field(default_factory=lambda: {DECODER: DECODER})
    selector: CSPChannelSelector | None = None
    origin: Origin | None = None
    curve: ChannelCurve | None = None
    stability: SelectionStability | None = None
    calibration: CalibrationCurve | None = None
    erd: ERD | None = None
    time_band: TimeBandScores | None = None
    skipped: dict[str, str] = field(default_factory=dict)

    def attempt(self, name: str, make: Callable, *args: Any, **options: Any) -> Any:
        """Give what ``make`` gives, or None and a note if the data forbid it."""
        try:
            return make(*args, **options)
        except ValueError as error:
            self.skipped[name] = str(error)
            return None

    @property
    def is_aligned(self) -> bool:
        """Whether the published pipelines got each session whitened."""
        return bool(self.evaluation.adapted) and "alignment" not in self.skipped

    def part(self, name: str) -> Any:
        """Give a part, or raise the reason why it was skipped."""
        if name in self.skipped:
            raise ValueError(self.skipped[name])
        return getattr(self, name)

    def tables(self) -> dict[str, pd.DataFrame | None]:
        """Give the findings as named tables."""
        channels = self.channels.assign(decoder_share=self.decoder.scores_)
        if self.selector:
            channels["csp_score"] = self.selector.scores_
            channels["csp_chosen"] = self.selector.get_support()
        if self.curve:
            channels["recommended"] = channels["channel"].isin(self.curve.recommended)
        names = ("curve", "stability", "origin", "calibration", "erd", "time_band")
        parts = {name: getattr(self, name) for name in names}
        return {k: one and one.to_data_frame() for k, one in parts.items()} | dict(
            scores=self.evaluation.to_data_frame(),
            differences=self.evaluation.differences(),
            channels=channels,
            left_out=self.left_out,
            lateralisation=self.erd.lateralisation if self.erd else None,
        )


def analyse(
    load: Callable[[], tuple[EpochsLike, EpochsLike | None]],
    y: ArrayLike | None = None,
    *,
    n_channels: int | None = None,
    groups: str | ArrayLike | None = None,
    picks: Picks = None,
    sfreq: float | None = None,
    n_jobs: int | None = None,
    verbose: Verbose = None,
) -> Analysis:
    """Run the analysis that `make_report` describes.

    ``load`` gives the trials, and None or the same from before the cue: all of them if
    ``y`` or ``groups`` is given. They are loaded here so that each can be let go early.
    """
    epochs, wide = load()
    left_out = _left_out(epochs)
    task = LabelledTrials(epochs, y, groups, picks, sfreq)
    names, labels = task.layout.ch_names, task.y
    if len(names) < 2:
        raise ValueError("Choosing electrodes needs at least two good channels.")
    half = min(20, (len(names) + 1) // 2)
    count = check_channel_count(half if n_channels is None else n_channels, len(names))
    trials = task.trials.chosen()
    if isinstance(trials, np.ndarray):
        info = mne.create_info(names, task.rate(), "eeg")
        trials = mne.EpochsArray(trials, info, verbose="error")
    if groups is None and task.group_name == "recording":  # which joining forgets
        table = pd.DataFrame() if trials.metadata is None else trials.metadata
        with mne.use_log_level("warning"):
            trials.metadata = table.assign(recording=task.groups)
    channels, rows = measure_quality(task.trials.data, names)
    rows = rows.assign(
        label=labels, group="all" if task.groups is None else task.groups
    )
    group_name = "trials" if task.groups is None else task.group_name
    del epochs, task

    left = "recording" if groups is None and group_name == "recording" else groups
    work: dict[str, Any] = dict(n_jobs=n_jobs, verbose=verbose)
    try:
        decoder = MIDecoder().fit(trials, labels)
    except ValueError:  # a cap that misses motor cortex; any other fault comes again
        decoder = MIDecoder(region="all").fit(trials, labels)
    # On another day a user would re-centre the decoder, which needs no labels.
    new_days = group_name in ("subject", "session")
    shared: Any = LabelledTrials(trials, labels, left, None)
    scores = evaluate(decoder, shared, adapt=new_days, **work)
    found = Analysis(
        trials.info, trials.times, channels, rows, group_name, left_out, decoder, scores
    )
    if wide is None:
        _add_physiology(found, trials, labels, left)
    else:
        _add_physiology(found, wide, y, groups)
    del wide
    found.origin = found.attempt("origin", check_origin, shared, **work)
    _add_costs(found, shared, half, work | dict(region=decoder.region_))
    del shared
    _add_published(found, trials, labels, left, count, work)
    return found


def epochs_in(epochs: EpochsLike) -> list[mne.BaseEpochs]:
    """List the Epochs in an input; an array has none."""
    parts = epochs if isinstance(epochs, list | tuple) else [epochs]
    return [part for part in parts if isinstance(part, mne.BaseEpochs)]


def _left_out(epochs: EpochsLike) -> pd.DataFrame:
    tables = [list_left_out(part) for part in epochs_in(epochs)]
    if not tables:
        return pd.DataFrame(columns=["kind", "source", "name", "onset", "reason"])
    table = pd.concat(tables, ignore_index=True)
    return table[(table["kind"] == "trial") | ~table.duplicated()]


def _add_physiology(
    found: Analysis, wide: EpochsLike, y: ArrayLike | None, groups: Any
) -> None:
    picks, window = found.info["ch_names"], tuple(found.times[[0, -1]])
    end = min(0, window[0])
    baseline = (None, end) if epochs_in(wide)[0].tmin <= end - 0.5 else None
    found.erd = found.attempt(
        "erd", compute_erd, wide, y, baseline=baseline, window=window, picks=picks
    )
    options = dict(picks=picks, groups=groups, region=found.decoder.region_)
    found.time_band = found.attempt("time_band", time_band_scores, wide, y, **options)


def _add_costs(found: Analysis, task: LabelledTrials, half: int, work: dict) -> None:
    """Find how few electrodes and trials will do."""
    names, days = found.info["ch_names"], dict(adapt=bool(found.evaluation.adapted))
    textbook = all(find_channel(name, names) for name in ("C3", "Cz", "C4"))
    found.curve = found.attempt(
        "curve", channel_curve, task, baselines=["C3/Cz/C4"] * textbook, **days, **work
    )
    size = len(found.curve.recommended) if found.curve else half
    size = size if size < len(names) else half  # choosing all leaves nothing to vary
    found.stability = found.attempt(
        "stability",
        selection_stability,
        task,
        n_channels=size,
        n_permutations=3,
        **work,
    )
    found.calibration = found.attempt(
        "calibration", calibration_curve, task, **days, **work
    )


def _add_published(
    found: Analysis,
    trials: mne.BaseEpochs,
    y: np.ndarray,
    groups: Any,
    count: int,
    work: dict,
) -> None:
    """Score the published pipelines on the same folds. ``trials`` are used up."""
    if (narrow := found.attempt("published", _narrow, trials)) is None:
        return
    found.selector = found.attempt("selector", CSPChannelSelector(count).fit, narrow, y)
    if found.evaluation.adapted:  # they may see each day's unlabelled trials too
        narrow = found.attempt("alignment", align_epochs, narrow) or narrow
    task = found.attempt("published", LabelledTrials, narrow, y, groups, None)
    if task is None:
        return
    csp, fusion, total = "CSP + LDA", "Fusion features + SVM", len(narrow.ch_names)
    fused = make_fusion_pipeline("svm").set_params(fusion__verbose=work["verbose"])
    for role, name, pipeline in (
        (csp, f"{csp}, all {total} channels", make_selection_pipeline()[1:]),
        (f"{csp}, chosen", f"{csp}, {count} chosen", make_selection_pipeline(count)),
        (fusion, fusion, fused),
    ):
        found.roles[name] = role
        if scores := found.attempt(name, evaluate, {name: pipeline}, task, **work):
            found.evaluation = found.evaluation.join(scores)


def _narrow(epochs: mne.BaseEpochs) -> mne.BaseEpochs:
    """Filter in place, a trial at a time; `Epochs.filter` goes a signal at a time."""
    check_band(*PUBLISHED_BAND, sfreq := epochs.info["sfreq"])
    sections = signal.butter(5, PUBLISHED_BAND, "bandpass", fs=sfreq, output="sos")
    for trial in epochs.get_data(copy=False):
        trial[:] = signal.sosfiltfilt(sections, trial, padlen=trial.shape[-1] // 4)
    return epochs
