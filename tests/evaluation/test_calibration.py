"""Accuracy against the number of calibration trials."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import balanced_accuracy_score

import mne_mibci as mi


@pytest.fixture(scope="module")
def trials():
    return mi.datasets.simulate_epochs(60, sfreq=100, duration=1.5, difficulty=0.6)


def by_hand(trials, fit):
    y, runs = trials.events[:, 2], trials.metadata["run"].to_numpy()
    folds = [(np.flatnonzero(runs != run), runs == run) for run in (1, 2, 3)]
    guesses = [fit(train, y).predict(trials[test]) for train, test in folds]
    return np.concatenate(guesses), y


@pytest.mark.parametrize("electrodes", [None, ["C3", "Cz", "C4"]])
def test_points_are_those_of_the_public_decoder(trials, electrodes):
    def five(train, y):
        first = np.sort([train[y[train] == code][:5] for code in (1, 2)], axis=None)
        return mi.MIDecoder(electrodes=electrodes).fit(trials[first], y[first])

    def none(train, _):
        decoder = mi.MIDecoder.pretrained("left_right", electrodes=electrodes)
        return decoder.adapt(trials[train])

    table = mi.calibration_curve(trials, electrodes=electrodes).to_data_frame()
    assert table["n_trials"].tolist() == [0, 5, 10, 20]
    names, y = by_hand(trials, none)
    whole = mi.evaluate(mi.MIDecoder(electrodes=electrodes), trials)
    expected = [
        balanced_accuracy_score(y, 1 + (names == "right")),
        balanced_accuracy_score(y, by_hand(trials, five)[0]),
        *whole.balanced_accuracy.values(),
    ]
    assert_allclose(table["balanced_accuracy"][[0, 1, 3]], expected)
    assert (table["low"] < table["balanced_accuracy"]).all()


def test_easy_needs_little():
    easy = mi.calibration_curve(mi.datasets.simulate_epochs(60, difficulty=0.1))
    assert easy.needed <= 5 and not easy.still_rising
    legend = easy.plot().axes[0].get_legend()
    assert legend.get_texts()[-1].get_text() == f"needed: {easy.needed}"


def test_noise_is_rarely_enough():
    options = dict(difficulty=1, sfreq=100, duration=1)
    curves = [
        mi.calibration_curve(mi.datasets.simulate_epochs(30, random_state=k, **options))
        for k in range(10)
    ]
    failed = [curve for curve in curves if curve.needed is None]
    assert len(failed) >= 9 and "do not beat chance" in failed[0].summary()


def test_unknown_tasks_and_other_estimators_start_above_zero(trials):
    for options in (
        dict(y=trials.events[:, 2]),
        dict(estimator=mi.make_selection_pipeline(4)),
    ):
        table = mi.calibration_curve(trials, **options).to_data_frame()
        assert table["n_trials"].tolist() == [5, 10, 20]
        with pytest.raises(ValueError, match="n_trials=0 needs"):
            mi.calibration_curve(trials, n_trials=[0], **options)


@pytest.mark.parametrize("count", [1, 21, -1, 2.5])
def test_counts_that_cannot_be_tried_are_refused(trials, count):
    with pytest.raises(ValueError, match="n_trials must be"):
        mi.calibration_curve(trials, n_trials=[count])


def test_all_analyses_adapt_to_a_day_as_evaluate_does(trials):
    days = trials.copy()
    days.metadata = days.metadata.assign(session=days.metadata["run"])
    days.get_data(copy=False)[40:, days.ch_names.index("C3")] *= 2.5
    with pytest.warns(RuntimeWarning, match=r"\['C3'\] have gone flat or wild"):
        plain = mi.evaluate(mi.MIDecoder(), days).balanced_accuracy["MIDecoder"]
    result = mi.evaluate(mi.MIDecoder(), days, adapt=True)
    adapted = result.balanced_accuracy["MIDecoder"]
    curve = mi.calibration_curve(days, adapt=True).to_data_frame()
    other = mi.datasets.simulate_epochs(30, random_state=1)
    group = mi.group_curve([days, other], n_channels=[2], adapt=True)
    found = [
        curve["balanced_accuracy"].iloc[-1],
        group.scores["all channels"][0],
        mi.check_origin(days).balanced_accuracy["sensorimotor"],
    ]
    assert adapted > plain
    assert_allclose(found, adapted)
