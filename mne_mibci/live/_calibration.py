"""Fit the classifier to the windows of runs, and the threshold to held-out ones."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from .._base._picks import Picks
from ..datasets._runs import Run
from ..decoder._calibration import Calibration
from ..decoder._effects import TASKS
from ..decoder._linear import Expectation, class_weights, fit_ridge, inverse_temperature
from ._engine import REST, Decider, Model, Step
from ._evidence import Accumulator, Classifier, Rule
from ._replay import Replay
from ._setup import PIECE, Survey, piece_onsets
from ._stretches import Stretch, mean_reference, read_stretch, split
from ._threshold import set_rule
from ._windows import STEP, Setup, WindowStream

_STRIDE = 4  # steps between training windows; nearer ones are nearly the same
_N_FOLDS = 5
_GAIN_DRIFT = 0.1  # in log power: what re-centring may lag behind
_LEAST_REST, _LEAST_UNLABELLED = 10.0, 30.0  # seconds


@dataclass(frozen=True)
class Options:
    """The parameters of `LiveDecoder`."""

    n_channels: int | None
    false_commands: float
    picks: Picks
    region: str
    prior: Any


def calibrate(
    runs: Sequence[Run],
    spans: Sequence[pd.DataFrame],
    classes: list[str],
    options: Options,
) -> tuple[Model, Replay]:
    """Give the model of some cued runs, and a replay of each as held out."""
    states = [*classes, REST]
    onsets = [
        (number, at, states.index(label))
        for number, run in enumerate(runs)
        for onset, stop, label in spans[number].itertuples(index=False)
        for at in piece_onsets(run, onset, stop)
    ]
    for code, state in enumerate(states):
        if sum(onset[2] == code for onset in onsets) < 2:
            raise ValueError(
                f"The runs hold {state!r} less than twice for {PIECE:g} clean seconds. "
                "If the marks misstate the trials' length, give their duration; if an "
                "event marks rest, name it with rest."
            )
    survey = Survey(runs, onsets, options.picks, options.region, options.prior)
    expected = survey.setting.expect(survey.reading, survey.subject)

    def read(setup: Setup) -> tuple[np.ndarray, list[Stretch]]:
        reference = mean_reference(runs, setup)
        pairs = zip(runs, spans, strict=True)
        parts = [read_stretch(run, setup, reference, own, states) for run, own in pairs]
        # A classifier fitted on half the windows scores on a smaller scale than the
        # final one, so few runs are cut into parts.
        n_parts = -(-_N_FOLDS // len(runs))
        return reference, [one for part in parts for one in split(part, n_parts)]

    setup = whole = survey.whole_cap()
    if options.n_channels is not None:
        setup = survey.montage(
            Calibration.fit(survey.reading, expected), options.n_channels
        )
    reference, stretches = read(setup)
    # As in MIDecoder, a few electrodes keep the weights that the whole cap learns.
    level, teachers = (reference, stretches) if setup is whole else read(whole)
    gain = WindowStream(whole, level).gain_direction()
    classifier, rule, held_out = fit_stretches(
        stretches, teachers, expected, gain, states, options.false_commands
    )
    return Model(setup, reference, classifier, rule), held_out


def fit_stretches(
    stretches: list[Stretch],
    teachers: list[Stretch],
    expected: Expectation,
    gain: np.ndarray,
    states: list[str],
    false_commands: float,
) -> tuple[Classifier, Rule, Replay]:
    """Learn weights from ``teachers``, and all else from held-out ``stretches``."""
    resting = np.concatenate([stretch.resting for stretch in stretches])
    if (seconds := resting.sum() * STEP) < _LEAST_REST:
        raise ValueError(
            f"The runs hold {seconds:.1f} s of clean rest, counted from 2.5 s into "
            f"each; the threshold needs {_LEAST_REST:g} s. Record longer rests, name "
            "the event that marks them with rest, or give the trials' duration."
        )

    def fit(chosen: np.ndarray) -> Classifier:
        features, codes = _rows([teachers[k] for k in chosen], states)
        # Training at two gains keeps a drifting one from passing for imagery.
        features += np.outer(_GAIN_DRIFT * (-1) ** np.arange(len(codes)), gain)
        centre = class_weights(codes) @ features
        coef = fit_ridge(features - centre, codes, expected).T
        if teachers is not stretches:
            features, codes = _rows([stretches[k] for k in chosen], states)
            centre = class_weights(codes) @ features
        return _unrestored(coef, -coef @ centre)

    folds = np.arange(len(stretches)) * _N_FOLDS // len(stretches)
    fitted = {fold: fit(np.flatnonzero(folds != fold)) for fold in np.unique(folds)}
    models = [fitted[fold] for fold in folds]
    scores = np.concatenate(list(map(_log_odds, models, stretches)))
    codes = np.concatenate([stretch.codes for stretch in stretches])
    means = np.array([scores[codes == k].mean(axis=0) for k in range(len(states))])
    # Ridge on indicators favours the state that stands apart, which is rest. These
    # offsets put each boundary midway between two states, as a discriminant's are.
    centred = means - means.mean(axis=0)
    offsets = -(centred.diagonal() - centred.mean(axis=1)) / 2
    scores += offsets - offsets[-1]
    factor = inverse_temperature(scores[codes >= 0], codes[codes >= 0])

    spans = pd.concat([stretch.spans for stretch in stretches])
    lengths = (spans["stop"] - spans["onset"]).groupby(spans["label"].to_numpy()).sum()
    shares = lengths[states[:-1]].to_numpy(float) / (len(codes) * STEP)
    shares = np.r_[shares, 1 - shares.sum()]
    shifts = factor * (means - shares @ means)

    def scaled(model: Classifier) -> Classifier:
        intercept = factor * (model.intercept + offsets)
        return Classifier(factor * model.coef, intercept, shares, shifts)

    rule = set_rule(factor * scores, resting, states[:-1], false_commands)
    held_out = _replay(list(map(scaled, models)), stretches, rule)
    return scaled(fit(np.arange(len(stretches)))), rule, held_out


def transfer(runs: Sequence[Run], task: str, options: Options) -> Model:
    """Give the model of other people's effects, scaled to this person's rest."""
    ends = [run.n_times / run.info["sfreq"] for run in runs]
    onsets = [
        (number, at, 0)
        for number, run in enumerate(runs)
        for at in piece_onsets(run, 0, ends[number])
    ]
    if (seconds := (len(onsets) + 1) * PIECE) < _LEAST_UNLABELLED:
        raise ValueError(
            f"{runs[0].name}: a pretrained decoder needs {_LEAST_UNLABELLED:g} s of "
            "clean signal to start from, and a minute is better; got under "
            f"{seconds + PIECE:g} s."
        )
    survey = Survey(runs, onsets, options.picks, options.region, options.prior)
    side, rest = (
        survey.setting.transfer(survey.reading, TASKS[name], survey.subject)
        for name in (task, "imagery_rest")
    )
    setup = survey.whole_cap()
    if options.n_channels is not None:
        setup = survey.montage(side, options.n_channels)
    reference = mean_reference(runs, setup)
    stretches = [
        read_stretch(run, setup, reference, pd.DataFrame([(0, end, REST)]), [REST])
        for run, end in zip(runs, ends, strict=True)
    ]

    # Each state's mean lies one deviation from the next, along these two axes.
    features = _rows(stretches, [REST])[0]
    axes = np.array([side.coef[:, 1], rest.coef[:, 0]])
    axes /= (features @ axes.T).std(axis=0)[:, None]
    means = np.array([(-0.5, 1), (0.5, 1), (0, 0)])
    coef, squares = means @ axes, np.sum(means**2, axis=1)
    plain = _unrestored(coef, -coef @ features.mean(axis=0) - squares / 2)
    scores = np.concatenate([_log_odds(plain, stretch) for stretch in stretches])
    resting = np.concatenate([stretch.resting for stretch in stretches])
    rule = set_rule(scores, resting, list(TASKS[task]), options.false_commands)
    classifier = replace(plain, shares=np.eye(3)[-1], shifts=means @ means.T)
    return Model(setup, reference, classifier, rule)


def _rows(stretches: list[Stretch], states: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """Give the training windows' features and states."""
    rows = [
        (stretch.windows[step].features, code)
        for stretch in stretches
        for code in range(len(states))
        for step in np.flatnonzero(stretch.codes == code)[::_STRIDE]
    ]
    codes = np.array([code for _, code in rows])
    if absent := [state for code, state in enumerate(states) if code not in codes]:
        raise ValueError(
            f"Clean windows of {absent[0]!r} occur in at most one fifth of the "
            "calibration, so none can be held out. Spread its trials over the runs."
        )
    return np.array([features for features, _ in rows], float), codes


def _unrestored(coef: np.ndarray, intercept: np.ndarray) -> Classifier:
    """Give a classifier that restores nothing after re-centring."""
    n_states = len(coef)
    shares = np.full(n_states, 1 / n_states)
    return Classifier(coef, intercept, shares, np.zeros((n_states, n_states)))


def _log_odds(classifier: Classifier, stretch: Stretch) -> np.ndarray:
    """Give (steps, states), with NaN where there is no signal."""
    missing = np.full(len(classifier.coef), np.nan)
    steps = map(Accumulator(classifier), stretch.windows)
    return np.reshape([missing if s is None else s for s in steps], (-1, len(missing)))


def _replay(models: list[Classifier], stretches: list[Stretch], rule: Rule) -> Replay:
    """Replay each stretch with its own classifier, one after another in time."""
    steps: list[Step] = []
    spans, clock = [], 0.0
    for model, stretch in zip(models, stretches, strict=True):
        if not len(stretch.times):
            continue
        decide, shift = Decider(model, rule), clock + STEP - stretch.times[0]
        steps += map(decide, stretch.windows, stretch.times + shift, stretch.times)
        own = stretch.spans
        spans.append(own.assign(onset=own["onset"] + shift, stop=own["stop"] + shift))
        clock = stretch.times[-1] + shift
    return Replay(steps, pd.concat(spans, ignore_index=True), rule)
