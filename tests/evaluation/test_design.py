"""What counts once, and what is left out, in the designs that users bring."""

import mne
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from pyriemann.estimation import Covariances
from pyriemann.tangentspace import TangentSpace
from sklearn.model_selection import StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

import mne_mibci as mi
from mne_mibci.datasets import load_eegbci, simulate_epochs
from mne_mibci.evaluation._splits import LabelledTrials

# It remembers its training trials, so any leak shows.
NEAREST = make_pipeline(Covariances("oas"), TangentSpace(), KNeighborsClassifier(1))


def task_of(X, y=None, groups=None, **options):
    return LabelledTrials(X, y, groups, None, **options)


def drifting(n_trials, seed=0):
    """Noise whose channels' gains wander, as an electrode's contact does."""
    rng = np.random.default_rng(seed)
    gains = np.exp(0.2 * rng.standard_normal((n_trials, 6, 1)).cumsum(axis=0))
    return gains * rng.standard_normal((n_trials, 6, 128))


def as_epochs(data, y, **metadata):
    events = np.c_[256 * np.arange(len(y)), 0 * y, y + 1]
    info = mne.create_info(data.shape[1], 128, "eeg")
    table = pd.DataFrame(metadata) if metadata else None
    return mne.EpochsArray(data, info, events, metadata=table)


def same_partition(first, second):
    return (
        len(set(first)) == len(set(second)) == len(set(zip(first, second, strict=True)))
    )


@pytest.mark.parametrize("cv", [None, StratifiedKFold(5, shuffle=True, random_state=0)])
def test_two_blocks_carry_no_claim(cv):
    X, y = drifting(40), np.repeat([0, 1], 20)
    result = mi.evaluate({"a": NEAREST}, X, y, cv=cv, n_permutations=3)
    assert result.accuracy["a"] > 0.85 and result.p_value["a"] == 1
    assert (result.unit, result.n_units, result.interval["a"]) == ("block", 2, (0, 1))
    assert "Each block holds one class" in repr(result) and "p < 0" not in repr(result)
    curve = mi.channel_curve(
        X, y, sfreq=128, selector=mi.CSPChannelSelector(), estimator=NEAREST
    )
    assert not curve.beats_chance and "Each block holds" in curve.advice()


def test_two_runs_of_one_class_each_are_refused():
    y = np.repeat([0, 1], 20)
    with pytest.raises(ValueError, match="must occur in several runs"):
        mi.evaluate(NEAREST, as_epochs(drifting(40), y, run=y))


@pytest.mark.parametrize("level", ["run", "session", "subject"])
def test_the_coarsest_level_with_one_class_is_the_unit(level):
    rows = np.arange(48)
    metadata = dict(run=rows // 4) | {level: rows // 8}
    task = task_of(as_epochs(drifting(48), rows // 8 % 2, **metadata))
    assert task.unit == level and same_partition(task.units, rows // 8)
    shuffled = task.shuffled(np.random.default_rng(1)).reshape(6, 8)
    assert (shuffled == shuffled[:, :1]).all() and np.sum(shuffled == "1") == 24
    assert (shuffled.ravel() != task.y).any()


def test_people_listed_by_class_each_count_but_such_runs_do_not():
    X, rows = drifting(48), np.arange(48)
    assert len(set(task_of(as_epochs(X, rows // 24, subject=rows // 4)).units)) == 12
    assert len(set(task_of(as_epochs(X, rows // 24, run=rows // 4)).units)) == 2


@pytest.mark.parametrize("length", [2, 3, 5])
def test_blocks_stay_whole_in_any_split(length):
    blocks = np.arange(60) // length
    task = task_of(drifting(60), blocks % 2)
    assert task.unit == "block" and same_partition(task.units, blocks)
    given = [(np.arange(2, 33), np.arange(33, 60))]
    for train, test in [*task.split()[0], *task.split(given)[0]]:
        assert not set(blocks[train]) & set(blocks[test])


def test_one_long_block_among_shuffled_trials_counts_once():
    y = np.r_[np.arange(61) % 2, np.ones(16, int)]
    assert len(set(task_of(drifting(77), y).units)) == 62


def test_a_random_order_is_seldom_taken_for_blocks():
    X, rng = drifting(40)[:, :2, :12], np.random.default_rng(0)
    units = [task_of(X, rng.permutation(40) % 2).unit for _ in range(150)]
    assert units.count("block") <= 4


def test_sorted_trials_keep_their_claim_by_their_times_or_by_unit(epochs, y):
    order = np.argsort(y, kind="stable")
    epochs.metadata = None
    assert task_of(epochs[order]).unit == "trial"
    X = epochs.get_data()[order]
    assert mi.evaluate({"a": NEAREST}, X, y[order]).p_value["a"] == 1
    classifier = {"a": mi.CSPVarianceClassifier()}
    assert mi.evaluate(classifier, X, y[order], unit="trial").beats_chance["a"]


def test_shuffles_keep_each_runs_classes(epochs):
    task = task_of(epochs)
    shuffled = task.shuffled(np.random.default_rng(0))
    assert (shuffled != task.y).any()
    assert_array_equal(np.sort(shuffled.reshape(3, -1)), np.sort(task.y.reshape(3, -1)))


def cut(epochs, form):
    """Give three windows of each trial, window by window, as users make them."""
    data, sfreq, y = epochs.get_data(), epochs.info["sfreq"], epochs.events[:, 2]
    if form in ("list", "filtered list"):
        parts = [epochs.copy().crop(t, t + 1.5) for t in epochs.tmin + np.r_[0, 0.5, 1]]
        return [
            p.filter(8, 30, method="iir") if "filt" in form else p for p in parts
        ], None
    if form == "list without overlap":
        starts = epochs.tmin + np.arange(3)
        return [epochs.copy().crop(t, t + 0.75) for t in starts], None
    if form in ("moved events", "joined"):
        pieces = np.split(data[..., : 3 * int(sfreq)], 3, axis=-1)
        moved = [epochs.events + np.array([k * int(sfreq), 0, 0]) for k in range(3)]
        if form == "joined":
            pieces, moved = [np.concatenate(pieces)], [np.concatenate(moved)]
        pairs = zip(pieces, moved, strict=True)
        with mne.use_log_level("error"):
            return [mne.EpochsArray(X, epochs.info, at) for X, at in pairs], None
    X = np.concatenate([data[..., at : at + 240] for at in (0, 80, 160)])
    if form == "filtered array":
        X = mne.filter.filter_data(X, sfreq, 8, 30, method="iir")
    return X, np.tile(y, 3)


FORMS = ["list", "filtered list", "list without overlap", "moved events", "joined"]


@pytest.mark.parametrize("form", [*FORMS, "array", "filtered array"])
@pytest.mark.parametrize("n_channels", [3, 22])
def test_windows_of_a_trial_stay_together_and_count_once(form, n_channels):
    epochs = simulate_epochs(30, difficulty=1).pick(slice(n_channels))
    epochs.metadata = None
    result = mi.evaluate({"a": NEAREST}, *cut(epochs, form))
    assert len(set(zip(result.trials % 30, result.folds, strict=True))) == 30
    assert result.n_units == 30 and "30 trials in 90 windows, 5 blocks" in repr(result)
    whole = mi.evaluate({"a": NEAREST}, epochs)
    assert result.balanced_chance_bound == pytest.approx(whole.balanced_chance_bound)
    assert not result.beats_chance["a"]


@pytest.mark.parametrize("form", [*FORMS, "filtered array"])
def test_windows_of_real_trials(real, form):
    task = task_of(*cut(real, form))
    assert same_partition(task.units, np.arange(135) % 45)
    assert task.group_name == ("run" if "list" in form else "block")


def test_windows_named_in_the_metadata_or_by_unit():
    trial = np.arange(60) % 20
    X, y = drifting(60), trial % 2
    for task in (
        task_of(as_epochs(X, y, trial=trial)),
        task_of(X, y, unit=trial),
        task_of(X, y, groups=trial),
    ):
        assert same_partition(task.units, trial)
    with pytest.raises(ValueError, match="unit='cue' is not a metadata column"):
        task_of(X, y, unit="cue")


def test_trials_in_quick_succession_each_count(epochs):
    epochs.events[:, 0] = len(epochs.times) * np.arange(36)
    assert len(set(task_of(epochs).units)) == 36


@pytest.mark.parametrize(
    "change",
    [
        lambda raw: raw,
        lambda raw: raw.apply_function(lambda x: (1e7 * x).round() / 10),
        lambda raw: raw.filter(8, 30),
        lambda raw: raw.filter(7, 14),
        lambda raw: raw.filter(8, 30, method="iir", phase="forward"),
        lambda raw: raw.filter(1, 40).set_eeg_reference(),
    ],
)
@pytest.mark.parametrize("sfreq", [125, 1000])
def test_a_recording_given_twice_is_refused(change, sfreq):
    def run(seed):
        source = simulate_epochs(20, sfreq=sfreq, random_state=seed).pick(slice(8))
        return mne.io.RawArray(np.hstack(source.get_data()), source.info)

    def trials(raw):
        events = np.c_[3 * sfreq * np.arange(1, 19), [0] * 18, np.arange(18) % 2]
        return mne.Epochs(raw, events, tmin=0, tmax=2, baseline=None, preload=True)

    first, second, again = trials(run(1)), trials(run(2)), trials(change(run(1)))
    assert task_of([second, again]).group_name == "recording"
    with pytest.raises(ValueError, match=r"Trials \d+ and \d+ .* given twice"):
        task_of([first, second, again])


@pytest.mark.parametrize("form", ["list", "array", "some dropped"])
def test_copies_that_single_trials_do_not_give_away(form):
    def trials(seed):
        source = simulate_epochs(40, sfreq=125, random_state=seed).pick(slice(8))
        offsets = np.random.default_rng(seed).normal(0, 0.05, (8, 1))
        return source.apply_function(lambda x: x + offsets, channel_wise=False)

    def given(first, second):
        # An amplifier's offset makes a causal filter ring through most of a trial.
        first.filter(8, 30, method="iir", phase="forward")
        second.filter(8, 13, method="iir")
        if form == "some dropped":
            second.drop([1, 4, 9, 15])
        if form != "array":
            return ([first, second],)
        both = mne.concatenate_epochs([first, second])
        return both.get_data(), both.events[:, 2]

    assert task_of(*given(trials(1), trials(2))).unit == "trial"
    with pytest.raises(ValueError, match="given twice"):
        task_of(*given(trials(1), trials(1)))


def test_a_doubled_array_is_refused_but_a_few_copies_count_once(epochs, y):
    rows = np.r_[np.arange(36), np.arange(36)]
    for stop in (72, 48):  # all runs again, or one
        with pytest.raises(ValueError, match="given twice"):
            task_of(epochs.get_data()[rows[:stop]], y[rows[:stop]])
    assert same_partition(
        task_of(epochs.get_data()[rows[:42]], y[rows[:42]]).units, rows[:42]
    )


def test_hum_and_evoked_responses_link_no_trials():
    rng, times = np.random.default_rng(0), np.arange(375) / 125
    for shared in (np.sin(100 * np.pi * times), rng.standard_normal((8, 375))):
        X = rng.standard_normal((60, 8, 375)) + 1e3 * rng.normal(size=(8, 1)) * shared
        assert len(set(task_of(X + 1e5, np.arange(60) % 2).units)) == 60


def test_real_people_share_no_trials(recordings):
    people = [load_eegbci(who, l_freq=None, path=recordings) for who in (1, 7)]
    task = task_of(people)
    assert (task.group_name, len(set(task.units))) == ("subject", 90)


def test_a_list_of_people_is_split_by_person():
    people = [simulate_epochs(24, duration=1, random_state=k) for k in range(3)]
    person = np.arange(72) // 24
    for columns in ({}, dict(run=1), dict(session=np.arange(24) // 12)):
        for one in people:
            one.metadata = one.metadata.assign(**columns)
        task = task_of(people)
        assert task.group_name == "recording" and same_partition(task.groups, person)
    assert "3 recordings" in repr(mi.selection_stability(people, n_channels=4))


def test_a_list_of_runs_or_slices_follows_the_metadata(epochs):
    runs = [epochs[:12], epochs[12:24], epochs[24:]]
    for X in (runs, [epochs[:20], epochs[20:]]):
        task = task_of(X)
        assert task.fold_names(task.split()[0]) == ["run 1", "run 2", "run 3"]
    for run, session in zip(runs, "aab", strict=True):
        run.metadata = run.metadata.assign(session=session)
    assert task_of(runs).split()[1] == "leaving one session out"


def test_many_runs_make_five_folds_but_each_person_is_left_out():
    rows = np.arange(96)
    X, y = drifting(96), rows % 2
    assert task_of(as_epochs(X, y, run=rows // 8)).split()[1] == "5 folds by run"
    for task in (task_of(as_epochs(X, y, subject=rows // 8)), task_of(X, y, rows // 8)):
        assert (len(task.split()[0]), len(task.split(bounded=True)[0])) == (12, 5)
    y = rows // 8 % 2
    for _, test in task_of(as_epochs(X, y, run=rows // 8)).split()[0]:
        assert set(y[test]) == {0, 1}


@pytest.mark.parametrize("block", [1, 5, 10])
def test_meaningless_labels_seldom_beat_chance(block):
    """A small run of benchmarks/calibration.py, on drifting noise."""
    claims = 0
    for seed in range(40):
        y = (np.random.default_rng(seed).permutation(60 // block) % 2).repeat(block)
        claims += mi.evaluate(
            {"a": mi.CSPVarianceClassifier()}, drifting(60, seed), y
        ).beats_chance["a"]
    assert claims <= 4


def test_a_real_effect_in_many_blocks_is_found():
    y = np.arange(80) // 5 % 2
    X = np.random.default_rng(0).standard_normal((80, 4, 100))
    X[:, 0] *= 1 + y[:, None]
    result = mi.evaluate({"a": NEAREST}, X, y, n_permutations=0)
    assert result.beats_chance["a"] and (result.unit, result.n_units) == ("block", 16)
