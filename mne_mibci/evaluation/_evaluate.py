"""Cross-validation of several pipelines on the same folds."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import mne
import numpy as np
from numpy.typing import ArrayLike
from sklearn.metrics import check_scoring
from sklearn.pipeline import Pipeline

from .._base._checks import check_count
from .._base._epochs import EpochsLike, join_parts
from .._base._picks import Picks
from .._base._progress import Verbose
from .._base._trials import take_rows
from ._fitting import fresh_copy, name_estimators, run_folds, takes_epochs
from ._scores import Evaluation
from ._splits import Fold, LabelledTrials
from ._statistics import Scorer
from ._strangers import without_the_tested


def evaluate(
    estimators: Any,
    epochs: EpochsLike,
    y: ArrayLike | None = None,
    *,
    groups: str | ArrayLike | None = None,
    unit: str | ArrayLike | None = None,
    cv: Any = None,
    scoring: Any = None,
    adapt: bool = False,
    n_permutations: int = 0,
    picks: Picks = None,
    info: mne.Info | None = None,
    random_state: int | None = 0,
    n_jobs: int | None = None,
    verbose: Verbose = None,
) -> Evaluation:
    """Score one or several pipelines on the same held-out trials.

    Splits, intervals, chance bounds and permutations all follow from the independent
    unit: the trial, with any windows cut from it, or else the block, run, session or
    person that holds a single class. The result names it. See :doc:`/evaluation`.

    Parameters
    ----------
    estimators : classifier | list | dict
        Pipelines that start with one of our steps get Epochs, with their metadata;
        others get an array of the good channels.
    epochs : Epochs | list of Epochs | array, shape (n_epochs, n_channels, n_times)
        The trials. A recording that is given twice is refused.
    y : array, shape (n_epochs,) | None
        Labels; None takes the event names.
    groups : str | array, shape (n_epochs,) | None
        A metadata column or the groups themselves; each is left out in turn. None
        takes the coarsest that varies of ``subject``, the recordings of a list,
        ``session`` and ``run``, and else five folds of neighbouring trials. Over ten
        recordings, sessions or runs make five folds.
    unit : str | array, shape (n_epochs,) | None
        What counts once: a metadata column or its values. ``"trial"`` says that the
        classes came in random order, although the rows are sorted. None finds it.
    cv : int | splitter | list of (train, test) | None
        The number of folds, or your own. Training trials that share samples or a unit
        with a test trial are left out of that fold.
    scoring : str | callable | list of str | dict | None
        More scores, as in :func:`sklearn.model_selection.cross_validate`; each is
        averaged over the folds.
    adapt : bool
        Let each estimator with an ``adapt`` method see the unlabelled test trials of
        each held-out session before it predicts them.
    n_permutations : int
        Reruns with labels shuffled by unit, which then give the p-values.
    picks : str | list | slice | None
        Channels to hand on; None leaves the choice to each of our steps.
    info : Info | None
        The channels, positions and rate of an array.
    random_state : int | None
        Seed of the permutations.
    n_jobs : int | None
        Number of joblib workers, over folds.
    verbose : bool | str | None
        Whether to show a progress bar; None shows one on long work.

    Returns
    -------
    result : Evaluation
        Predictions, scores with intervals, tests and paired differences.

    Examples
    --------
    >>> from mne_mibci import MIDecoder, datasets
    >>> result = evaluate(MIDecoder(), datasets.simulate_epochs(60))
    >>> result.split, result.unit, result.beats_chance["MIDecoder"]
    ('leaving one run out', 'trial', True)
    """
    named = name_estimators(estimators)
    check_count("n_permutations", n_permutations, 0)
    scorers = _check_scoring(scoring)
    adapted = [name for name, one in named.items() if adapt and _can_adapt(one)]
    if adapt and not adapted:
        raise ValueError(
            f"adapt=True, but none of {list(named)} has an adapt method. MIDecoder has "
            "one; for other pipelines, use align_epochs."
        )
    task = LabelledTrials.of(epochs, y, groups, picks, info=info, unit=unit)
    folds, words = task.split(cv)
    scorer = Scorer.of(task, folds)
    rng = np.random.default_rng(random_state)
    shuffles = [task.shuffled(rng) for _ in range(n_permutations)]
    jobs = [(task.y, fold, True) for fold in folds]
    jobs += [(labels, fold, False) for labels in shuffles for fold in folds]
    levels = [one for one in (task.groups, task.design.strata) if one is not None]
    whole = _whole_input(task, picks)

    found: dict[str, dict] = {}
    null = {}
    for name, estimator in named.items():
        estimator = without_the_tested(estimator, task)
        X = whole if takes_epochs(estimator) else task.trials.data
        sessions = task.sessions if name in adapted else None
        tester = _FoldTester(estimator, X, task.classes, levels, sessions, scorers)
        outcomes = run_folds(tester.run, jobs, "Folds", n_jobs, verbose)
        real = outcomes[: len(folds)]
        found[name] = {
            key: np.concatenate([one[key] for one in real])
            for key in real[0]
            if all(key in one for one in real)
        }
        predicted = np.concatenate([one["predict"] for one in outcomes])
        reruns = predicted.reshape(n_permutations + 1, -1)[1:]
        null[name] = np.array(
            [
                _balanced_accuracy(labels[scorer.trials], guesses)
                for labels, guesses in zip(shuffles, reruns, strict=True)
            ]
        )

    def each(key: str) -> dict[str, np.ndarray]:
        return {name: one[key] for name, one in found.items() if key in one}

    return Evaluation(
        task.y[scorer.trials],
        each("predict"),
        np.repeat(np.arange(len(folds)), [len(test) for _, test in folds]),
        task.fold_names(folds),
        words,
        scorer,
        task.classes,
        each("predict_proba"),
        each("decision_function"),
        {key: each(f"score {key}") for key in scorers},
        null if n_permutations else {},
        adapted,
    )


def _balanced_accuracy(y: np.ndarray, predicted: np.ndarray) -> float:
    # scikit-learn's warns if a shuffle leaves a class out of the test trials.
    recalls = [np.mean(predicted[y == label] == label) for label in np.unique(y)]
    return float(np.mean(recalls))


def _check_scoring(scoring: Any) -> dict[str, Any]:
    if scoring is None:
        return {}
    if not isinstance(scoring, Mapping):
        listed = scoring if isinstance(scoring, list | tuple | set) else [scoring]
        scoring = {one if isinstance(one, str) else "score": one for one in listed}
    return {name: check_scoring(scoring=one) for name, one in scoring.items()}


def _whole_input(task: LabelledTrials, picks: Picks) -> Any:
    """Give one loaded Epochs or array, which splits far faster than a list."""
    trials = task.trials
    if not trials.parts:
        return trials.data
    if picks is not None:
        return trials.chosen()
    # Every channel stays where a step's own picks expect it.
    return trials.parts[0] if len(trials.parts) == 1 else join_parts(trials.parts)


def _can_adapt(estimator: Any) -> bool:
    if isinstance(estimator, Pipeline):
        return _can_adapt(estimator[-1])
    return hasattr(estimator, "adapt")


def _adapted(fitted: Any, X: Any) -> Any:
    if not isinstance(fitted, Pipeline):
        return fitted.adapt(X)
    *steps, (name, last) = fitted.steps
    inputs = fitted[:-1].transform(X) if steps else X
    return Pipeline([*steps, (name, _adapted(last, inputs))])


@dataclass(frozen=True)
class _FoldTester:
    """One estimator and its input."""

    estimator: Any
    X: Any
    classes: np.ndarray
    #: Groups for an inner splitter, coarsest first.
    levels: list[np.ndarray]
    #: What to adapt to, if anything.
    sessions: np.ndarray | None
    scorers: dict[str, Any]

    def run(self, y: np.ndarray, fold: Fold, in_full: bool) -> dict[str, np.ndarray]:
        """Give the predictions, and ``in_full`` their confidence and the scores."""
        train, test = fold
        labels, counts = np.unique(y[train], return_counts=True)
        if len(labels) < len(self.classes) or counts.min() < 2:  # a shuffle of blocks
            return dict(predict=np.repeat(labels[counts.argmax()], len(test)))
        copy = fresh_copy(self.estimator, y[train], [one[train] for one in self.levels])
        fitted = copy.fit(take_rows(self.X, train), y[train])
        if self.sessions is None:
            return self._test(fitted, take_rows(self.X, test), y[test], in_full)
        parts, sessions = [], self.sessions[test]
        for session in np.unique(sessions):
            rows = test[sessions == session]
            X = take_rows(self.X, rows)
            parts.append(self._test(_adapted(fitted, X), X, y[rows], in_full))
        back = np.argsort(np.argsort(sessions, kind="stable"))
        joined = {key: np.concatenate([one[key] for one in parts]) for key in parts[0]}
        return {
            key: values.mean(keepdims=True) if key[:6] == "score " else values[back]
            for key, values in joined.items()
        }

    def _test(self, fitted: Any, X: Any, y: np.ndarray, in_full: bool) -> dict:
        found = dict(predict=np.asarray(fitted.predict(X)))
        if in_full:
            methods = ("predict_proba", "decision_function")
            if method := next((one for one in methods if hasattr(fitted, one)), None):
                found[method] = np.asarray(getattr(fitted, method)(X))
            for name, scorer in self.scorers.items():
                found[f"score {name}"] = np.array([scorer(fitted, X, y)])
        return found
