"""The decoder of continuous signals."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields
from os import PathLike
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import NotFittedError

from .._base._checks import as_real_array, check_option, check_positive
from .._base._picks import Picks
from ..datasets._channels import pick_brain
from ..datasets._cues import Events, parse_events
from ..datasets._runs import Run
from ..decoder._prior import DecoderPrior
from ..decoder._storage import write_state
from ._calibration import Options, calibrate, transfer
from ._engine import REST, Decision, Engine, Model
from ._evidence import Classifier, Rule
from ._replay import COLUMNS, Replay
from ._runs import check_rate, find_spans, read_chunks, read_continuous
from ._windows import Setup

_PARTS = {"setup": Setup, "classifier": Classifier, "rule": Rule}


class LiveDecoder(BaseEstimator):
    """Turn a stream of EEG into commands.

    It runs the model of `MIDecoder` causally, eight times a second, with rest as one
    more state. It re-centres itself as the signal drifts, fires each command once,
    and gives a reason instead of a command when the signal is faulty.

    Parameters
    ----------
    n_channels : int | None
        Choose this many electrodes; the stream then needs only those. None uses all.
    false_commands : float
        How many commands a minute of rest may give. A higher rate buys more hits.
    region : str
        The sources to read, as in `MIDecoder`.
    prior : "physionet" | DecoderPrior | None
        Other people's effects, as in `MIDecoder`.
    picks : str | list | slice | None
        Channels to choose from; None takes the good ones of the one data type present.

    Attributes
    ----------
    classes_ : list of str
        The commands.
    ch_names_ : list of str
        The channels used, in the recording's order.
    sfreq_ : float
        The sampling rate, in hertz.
    threshold_ : float
        The log odds against rest at which a class fires.
    held_out_ : Replay | None
        The calibration runs one after another, each fold replayed by a classifier
        that was fitted without it. The threshold and the choice of electrodes have seen
        them all. None if the decoder is pretrained or was read from a file.

    See Also
    --------
    MIDecoder, Replay, read_decoder

    References
    ----------
    Rice (1945). Mathematical analysis of random noise. Bell System Technical
    Journal 24(1).

    Examples
    --------
    >>> live = LiveDecoder().fit(runs, {"left": "T1", "right": "T2"})  # doctest: +SKIP
    >>> for decision in live.push(samples):  # doctest: +SKIP
    ...     if decision.command:
    ...         print(decision.time, decision.command)
    """

    #: The task of a pretrained decoder that has seen no signal yet.
    _awaited: str | None = None

    def __init__(
        self,
        n_channels: int | None = None,
        false_commands: float = 2,
        *,
        region: str = "sensorimotor",
        prior: DecoderPrior | str | None = "physionet",
        picks: Picks = None,
    ) -> None:
        self.n_channels = n_channels
        self.false_commands = false_commands
        self.region = region
        self.prior = prior
        self.picks = picks

    def fit(
        self,
        runs: Any,
        events: Events,
        rest: str | int | None = None,
        *,
        duration: float | None = None,
        **options: Any,
    ) -> Self:
        """Calibrate on cued runs, through the filters and windows of `push`.

        Parameters
        ----------
        runs : Raw | path | list of them
            Continuous recordings of one person, as the stream will bring them.
        events : sequence | dict
            The classes' annotations or codes, as in `datasets.read_trials`.
        rest : str | int | None
            The event that marks rest; None takes the time between trials.
        duration : float | None
            Seconds of imagery in a trial. None takes each mark's own, or 4 s if it
            is a pulse of up to 1 s. A trial ends at the next cue at the latest.
        **options
            The reading options of `datasets.read_trials`, such as ``montage``.

        Returns
        -------
        self : LiveDecoder
            Ready for the first sample of a stream.
        """
        settings, marks = self._options(), _marks(events, rest)
        read = read_continuous(runs, marks, **options)
        spans = [find_spans(run, REST in marks, duration) for run in read]
        classes = [name for name in marks if name != REST]
        model, held_out = calibrate(read, spans, classes, settings)
        self._keep(model, _layouts(read[0], model), marks, duration, held_out)
        return self

    @classmethod
    def pretrained(cls, task: str, **params: Any) -> Self:
        """Give a decoder that needs no cued runs, only a minute of rest for `adapt`.

        Parameters
        ----------
        task : "left_right" | "hands_feet"
            The two commands.
        **params
            As in `LiveDecoder`, such as ``false_commands``.

        Returns
        -------
        live : LiveDecoder
            For any placed cap over the motor cortex.
        """
        check_option("task", task, ("left_right", "hands_feet"))
        live = cls(**params)
        live._awaited = task
        return live

    def adapt(self, runs: Any, **options: Any) -> Self:
        """Start a `pretrained` decoder from this person's unlabelled signal.

        Parameters
        ----------
        runs : Raw | path | list of them
            About a minute, and at least 30 s, of rest. Any imagery in it counts as
            false commands, and so raises the threshold.
        **options
            The reading options of `datasets.read_trials`.

        Returns
        -------
        live : LiveDecoder
            A new decoder; this one is unchanged.
        """
        if self._awaited is None:
            raise ValueError(
                "adapt starts a decoder from LiveDecoder.pretrained(). A calibrated "
                "one re-centres itself as it runs, also on another day."
            )
        settings, read = self._options(), read_continuous(runs, None, **options)
        model, live = transfer(read, self._awaited, settings), clone(self)
        marks = {name: [name] for name in model.rule.classes}
        live._keep(model, _layouts(read[0], model), marks, None, None)
        return live

    def push(
        self, samples: ArrayLike, timestamps: ArrayLike | None = None
    ) -> list[Decision]:
        """Take the next samples, and give the decisions that they complete.

        How the stream is cut into chunks makes no difference. No value of a sample
        raises an error: a fault gives decisions with a ``reason``.

        Parameters
        ----------
        samples : array, shape (n_channels, n_times) or (n_channels,)
            In volts, as MNE reads the calibration runs. The rows are ``ch_names_``,
            or those runs' EEG channels, or all their channels, in their order.
        timestamps : array, shape (n_times,) | None
            Each sample's time in seconds. Only these show lost samples or a pause.

        Returns
        -------
        decisions : list of Decision
            One for each eighth of a second completed; often none.
        """
        self._check_ready()
        data = as_real_array(samples)
        data = data[:, None] if data.ndim == 1 else data
        if data.ndim != 2 or len(data) not in self._rows:
            raise ValueError(
                f"samples must have shape (n_channels, n_times), with "
                f"{' or '.join(map(str, sorted(self._rows)))} channels; got "
                f"{np.shape(samples)}."
            )
        stamps = None if timestamps is None else np.ravel(timestamps).astype(float)
        if stamps is not None and len(stamps) != data.shape[1]:
            raise ValueError(
                f"Got {len(stamps)} timestamps for {data.shape[1]} samples."
            )
        return [step[0] for step in self._engine(data[self._rows[len(data)]], stamps)]

    def reset(self) -> None:
        """Forget what was pushed, and start again from the calibrated state."""
        self._check_ready()
        self._engine = Engine(self._model)

    def replay(
        self,
        raw: Any,
        events: Events | None = None,
        rest: str | int | None = None,
        *,
        duration: float | None = None,
        **options: Any,
    ) -> Replay:
        """Run over a recording from the calibrated state, as `push` would.

        The decoder is left unchanged. Events serve only to score it.

        Parameters
        ----------
        raw : Raw | path
            A continuous recording at the calibration's rate. Channels are matched
            by name, and one that is marked bad counts as failed.
        events : sequence | dict | None
            As in `fit`; None takes those of the calibration.
        rest : str | int | None
            As in `fit`; None takes that of the calibration, unless ``events`` is given.
        duration : float | None
            As in `fit`; None takes that of the calibration.
        **options
            The reading options of `datasets.read_trials`.

        Returns
        -------
        replay : Replay
            Every step, and the scores if the recording holds the events.
        """
        self._check_ready()
        marks = self._marks if events is None else _marks(events, None)
        if unknown := [name for name in marks if name not in (*self.classes_, REST)]:
            raise ValueError(
                f"events names {unknown}, but the decoder's classes are "
                f"{self.classes_}. Give a dict from each class to its event."
            )
        if rest is not None:
            marks = _marks({k: v for k, v in marks.items() if k != REST}, rest)
        optional = list(marks) if events is None else [REST]
        (run,) = read_continuous([raw], marks, optional=optional, **options)
        check_rate(run.name, run.info["sfreq"], self.sfreq_)
        duration = self._duration if duration is None else duration
        spans, engine = find_spans(run, REST in marks, duration), Engine(self._model)
        steps = [
            step
            for chunk in read_chunks(run, self.ch_names_)
            for step in engine(*chunk)
        ]
        if not steps:
            raise ValueError(f"{run.name}: it is shorter than one step of 0.125 s.")
        return Replay(steps, spans, self._model.rule)

    def stream(
        self,
        name: str,
        *,
        outlet: str = "mne-mibci",
        timeout: float = 10.0,
        unit: str | None = None,
        rename: Mapping[str, str] | Sequence[str] | None = None,
    ) -> Iterator[Decision]:
        """Run on an LSL stream from the calibrated state, for as long as you iterate.

        It needs the extra ``live``. Once connected it raises no error: it gives a
        ``reason`` while the stream is silent or gone, and connects again by itself.

        Parameters
        ----------
        name : str
            The EEG stream's name. Its channels are matched by name.
        outlet : str
            Publish on ``<outlet>-probabilities`` and ``<outlet>-commands``.
        timeout : float
            Seconds to look for the stream at first.
        unit : "V" | "mV" | "uV" | "nV" | None
            None takes the stream's own, or microvolts if it states none.
        rename : dict | list of str | None
            New names for the stream's channels, or the first ones' names in order.

        Returns
        -------
        decisions : iterator of Decision
            Each is published before it is handed over. The first one asked for
            makes the connection.
        """
        self._check_ready()
        from ._lsl import Source, run_stream

        source, timeout = Source(name, unit, rename), check_positive("timeout", timeout)
        return run_stream(self._model, source, outlet, timeout)

    def save(self, path: str | PathLike, *, overwrite: bool = False) -> None:
        """Write the calibrated state to a file that `read_decoder` opens.

        Parameters
        ----------
        path : path
            The HDF5 file, such as ``"me.h5"``. It holds no EEG.
        overwrite : bool
            Whether to replace a file that exists.
        """
        self._check_ready()
        state = {
            "reference": self._model.reference,
            "layouts": list(self._layouts.items()),
            "events": self._marks,
            "duration": self._duration,
            "n_channels": self.n_channels and int(self.n_channels),
            "false_commands": float(self.false_commands),
            "region": self.region,
        }
        for part in _PARTS:
            state |= vars(getattr(self._model, part))
        write_state(path, "LiveDecoder", state, overwrite)

    @classmethod
    def _from_state(cls, state: dict[str, Any]) -> Self:
        parts = {
            part: kind(**{field.name: state[field.name] for field in fields(kind)})
            for part, kind in _PARTS.items()
        }
        live = cls(state["n_channels"], state["false_commands"], region=state["region"])
        model = Model(reference=state["reference"], **parts)
        live._keep(
            model, dict(state["layouts"]), state["events"], state["duration"], None
        )
        return live

    def _options(self) -> Options:
        rate = check_positive("false_commands", self.false_commands)
        return Options(self.n_channels, rate, self.picks, self.region, self.prior)

    def _keep(
        self,
        model: Model,
        layouts: dict[int, list[int]],
        marks: dict[str, list[str]],
        duration: float | None,
        held_out: Replay | None,
    ) -> None:
        self._model, self._engine, self._awaited = model, Engine(model), None
        self._layouts, self._marks = layouts, marks
        self._rows = {count: np.array(rows) for count, rows in layouts.items()}
        self._duration = None if duration is None else float(duration)
        self.classes_, self.threshold_ = list(model.rule.classes), model.rule.threshold
        self.ch_names_, self.sfreq_ = list(model.setup.ch_names), model.setup.sfreq
        self.held_out_ = held_out

    def _check_ready(self) -> None:
        if not hasattr(self, "_model"):
            step = "fit on cued runs" if self._awaited is None else "adapt on rest"
            raise NotFittedError(f"This LiveDecoder is not ready: call {step} first.")


def _marks(events: Events, rest: str | int | None) -> dict[str, list[str]]:
    """Give each class its events, and rest too if it is marked."""
    marks = {name: list(own) for name, own in parse_events(events).items()}
    if taken := [name for name in marks if name in COLUMNS]:
        raise ValueError(
            f"A class cannot be called {taken[0]!r}. Rename it, and name the event "
            "that marks rest with rest=."
        )
    if rest is None:
        return marks
    if any(str(rest) in own for own in marks.values()):
        raise ValueError(f"Event {rest!r} cannot mark both rest and a class.")
    return marks | {REST: [str(rest)]}


def _layouts(run: Run, model: Model) -> dict[int, list[int]]:
    """Give the rows of the channels used, for each number of rows that push takes."""
    names, used = run.info["ch_names"], model.setup.ch_names
    eeg = [[names[k] for k in pick_brain(run.info, exclude=e)] for e in ("bads", ())]
    return {
        len(layout): [layout.index(name) for name in used]
        for layout in (names, *eeg, used)
        if set(used) <= set(layout)
    }
