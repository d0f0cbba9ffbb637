"""Starting from other people."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_val_score

import mne_mibci as mi
from mne_mibci.datasets import load_eegbci, simulate_epochs


@pytest.mark.parametrize("sfreq", [64, 250])
@pytest.mark.parametrize("names", [None, ["C3", "Cz", "C4"]])
@pytest.mark.parametrize("task", ["left_right", "hands_feet"])
def test_pretrained_decodes_a_simulated_stranger(task, names, sfreq):
    epochs = simulate_epochs(
        80, n_classes=4, ch_names=names, sfreq=sfreq, difficulty=0.3
    )
    labels = np.array(["left", "right", "feet", "hands"])[epochs.events[:, 2] - 1]
    own = np.isin(labels, task.split("_"))
    decoder = mi.MIDecoder.pretrained(task).adapt(epochs[own])
    assert decoder.score(epochs[own], labels[own]) > 0.8


def test_pretrained_needs_trials_and_positions(epochs):
    decoder = mi.MIDecoder.pretrained("left_right")
    decoder.adapt(epochs)
    with pytest.raises(NotFittedError, match=r"decoder.adapt\(epochs\)"):
        decoder.predict(epochs)
    with pytest.raises(ValueError, match="at least 4 trials"):
        decoder.adapt(epochs[:3])
    with pytest.warns(RuntimeWarning), pytest.raises(ValueError, match="positions"):
        decoder.adapt(epochs.set_montage(None))
    with pytest.raises(ValueError, match="'left_right', 'hands_feet'"):
        mi.MIDecoder.pretrained("tongue")


@pytest.mark.parametrize("picks", ["eeg", slice(21)])
def test_the_priors_own_people_are_left_out_of_it(left_right, picks):
    left_right.metadata = None
    epochs = left_right.pick(picks).set_eeg_reference().filter(8, 30)
    shipped = mi.DecoderPrior.physionet()

    def evidence(prior):
        decoder = mi.MIDecoder.pretrained("left_right", prior=prior).adapt(epochs)
        return decoder.decision_function(epochs)

    assert_array_equal(evidence(shipped), evidence(shipped.without(7)))
    assert not np.allclose(evidence(shipped), evidence(shipped.without(1)))
    assert np.mean((evidence(shipped) > 0) == (epochs.events[:, 2] == 2)) > 0.8


def test_the_shipped_prior_is_what_its_recordings_give(recordings):
    (built,) = mi.DecoderPrior.from_recordings(
        [load_eegbci(1, path=recordings)]
    ).effects
    shipped = mi.DecoderPrior.physionet().effects[0]
    assert (built.subject, built.classes) == (shipped.subject, shipped.classes)
    assert_allclose(built.offsets, shipped.offsets, atol=1e-6)


def few_trials(**params):
    scores = []
    for seed in range(4):
        mine = simulate_epochs(108, n_runs=1, difficulty=0.65, random_state=10 + seed)
        first = [np.flatnonzero(mine.events[:, 2] == code)[:4] for code in (1, 2)]
        train = np.isin(np.arange(108), first)
        scores.append(mi.MIDecoder(**params).fit(mine[train]).score(mine[~train]))
    return np.mean(scores)


def test_other_people_shorten_calibration():
    lab = [simulate_epochs(100, difficulty=0.65, random_state=seed) for seed in (1, 2)]
    alone = few_trials(prior=None)
    assert few_trials() > alone  # real people, whose heads are not the simulated one
    assert few_trials(prior=mi.DecoderPrior.from_recordings(lab)) > alone + 0.03
    assert few_trials(prior=None, others=lab) > alone + 0.03
    assert few_trials(others=lab) > few_trials()


def test_the_classes_names_do_not_matter(epochs, y):
    swapped = np.where(y == "left_hand", "right", "left")
    plain = mi.MIDecoder().fit(epochs, y).decision_function(epochs)
    assert_allclose(
        mi.MIDecoder().fit(epochs, swapped).decision_function(epochs), -plain
    )


@pytest.mark.parametrize("phase", ["zero", "forward"])
@pytest.mark.parametrize("band", [(8, 30), (8, 14)])
def test_the_person_among_others_is_refused(epochs, band, phase):
    again = epochs.copy().filter(*band, method="iir", phase=phase).set_eeg_reference()
    with pytest.raises(ValueError, match=r"others\[0\] .* same trials"):
        mi.MIDecoder(others=[again]).fit(epochs[:20])
    epochs.metadata["subject"] = "a"
    with pytest.raises(ValueError, match="same subject"):
        mi.MIDecoder(others=[epochs[20:]]).fit(epochs[:20])


def test_a_labs_prior_is_saved_and_pooled(epochs, tmp_path):
    lab = mi.DecoderPrior.from_recordings([simulate_epochs(30, n_classes=3)])
    prior = lab + mi.DecoderPrior.physionet()
    prior.save(tmp_path / "lab.h5")
    again = mi.DecoderPrior.read(tmp_path / "lab.h5")
    assert again.subjects[:2] == ["recording 1", "1"]
    found, expected = (mi.MIDecoder(prior=p).fit(epochs) for p in (again, prior))
    assert_array_equal(found.predict_proba(epochs), expected.predict_proba(epochs))
    with pytest.raises(ValueError, match="no electrode positions"):
        mi.DecoderPrior.from_recordings([epochs.set_montage(None)])


def test_cross_validation_leaves_a_pretrained_decoder_uncalibrated(epochs, y):
    ready = mi.MIDecoder.pretrained("left_right")
    assert ready.adapt(epochs).score(epochs) > 0.9  # the events say left_hand
    assert mi.evaluate(ready, epochs).accuracy["MIDecoder"] > 0.9
    swapped = np.where(y == "left_hand", "RIGHT", "left")  # which also sorts them anew
    assert cross_val_score(ready, epochs, swapped).mean() < 0.1
    with pytest.raises(ValueError, match=r"calibrate a plain MIDecoder\(\)"):
        ready.fit(epochs, epochs.events[:, 2])
