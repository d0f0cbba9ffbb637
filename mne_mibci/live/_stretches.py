"""Runs, taken through the live filters and windows, with each window's label."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..datasets._runs import Run
from ._engine import REST, Blocks
from ._monitor import Quality
from ._runs import REACTION, SETTLING, read_chunks
from ._windows import CovarianceStream, Setup, Window, WindowStream, block_length

TRAINING_START = 2.0  # seconds into a trial or rest


@dataclass(frozen=True)
class Stretch:
    """The windows of a run or of part of one, and what they should be called."""

    windows: list[Window]
    times: np.ndarray
    spans: pd.DataFrame
    #: The state that each window trains, or -1.
    codes: np.ndarray
    #: Whether a command at each window would be a false one.
    resting: np.ndarray


def _blocks(run: Run, setup: Setup) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    blocks = Blocks(setup)
    for chunk in read_chunks(run, setup.ch_names):
        yield from blocks(*chunk)


def mean_reference(runs: Sequence[Run], setup: Setup) -> np.ndarray:
    """Average the clean blocks' covariances, each at the geometric mean power."""
    total, log_powers = 0.0, []
    for run in runs:
        stream = CovarianceStream(setup)
        for packed, block in (stream(*block) for block in _blocks(run, setup)):
            power = stream.unpack(packed).power
            if block.quality is Quality.CLEAN and power > 0:
                total += packed / power
                log_powers.append(np.log(power))
    if not log_powers:
        raise ValueError(f"{runs[0].name}: it holds no clean signal to calibrate on.")
    return np.asarray(total) / len(log_powers) * np.exp(np.mean(log_powers))


def read_stretch(
    run: Run,
    setup: Setup,
    reference: np.ndarray,
    spans: pd.DataFrame,
    states: list[str],
) -> Stretch:
    """Take a run through the live filters and windows."""
    stream, windows = WindowStream(setup, reference), []
    for window in (stream(*block) for block in _blocks(run, setup)):
        if window.features is not None:  # an hour of them is 100 MB even so
            window = window._replace(features=window.features.astype(np.float32))
        windows.append(window)
    ends = block_length(setup.sfreq) * np.arange(1, len(windows) + 1) - 1
    times = ends / run.info["sfreq"]
    codes, resting = np.full(len(times), -1), np.zeros(len(times), bool)
    for onset, stop, label in spans.itertuples(index=False):
        within = times < stop + REACTION / 2
        codes[within & (times >= onset + TRAINING_START)] = states.index(label)
        resting |= within & (times >= onset + SETTLING) & (label == REST)
    usable = np.array([window.features is not None for window in windows], bool)
    for start, stop in run.bad[["start", "stop"]].to_numpy() / run.info["sfreq"]:
        usable &= (times < start) | (times > stop + SETTLING)
    return Stretch(windows, times, spans, np.where(usable, codes, -1), resting & usable)


def split(run: Stretch, n_parts: int) -> list[Stretch]:
    """Cut a run at cues, into parts that can be held out."""
    onsets = run.spans["onset"][run.spans["label"] != REST].to_numpy()
    cuts = [part[0] for part in np.array_split(onsets, n_parts)[1:] if len(part)]
    parts = []
    for start, stop in zip([-np.inf, *cuts], [*cuts, np.inf], strict=True):
        own = slice(*run.times.searchsorted([start, stop]))
        spans = run.spans[run.spans["onset"].between(start, stop, "left")]
        parts.append(
            Stretch(
                run.windows[own],
                run.times[own],
                spans,
                run.codes[own],
                run.resting[own],
            )
        )
    return parts
