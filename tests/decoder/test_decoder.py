import mne
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.metrics import log_loss, roc_auc_score

import mne_mibci as mi
from mne_mibci.datasets import load_eegbci, simulate_epochs


def test_a_gain_that_drifts_from_trial_to_trial_costs_little():
    epochs = simulate_epochs(330)
    steady = mi.MIDecoder().fit(epochs[:30]).score(epochs[30:])
    gains = np.random.default_rng(0).lognormal(0, 0.7, (330, 1, 1))
    epochs.get_data(copy=False)[:] *= gains
    assert mi.MIDecoder().fit(epochs[:30]).score(epochs[30:]) > steady - 0.03


@pytest.mark.parametrize(
    ("n_train", "n_classes", "floor"), [(30, 2, 0.75), (200, 4, 0.7)]
)
def test_decodes_with_honest_probabilities(n_train, n_classes, floor):
    train = simulate_epochs(n_train, n_classes=n_classes)
    test = simulate_epochs(300, n_classes=n_classes, random_state=1)
    decoder = mi.MIDecoder().fit(train)
    probabilities, accuracy = decoder.predict_proba(test), decoder.score(test)
    assert accuracy > floor
    assert_allclose(probabilities.sum(axis=1), 1)
    assert probabilities.max(axis=1).mean() == pytest.approx(accuracy, abs=0.12)
    assert decoder.ch_names_[decoder.scores_.argmax()] in ("C3", "Cz", "C4")


@pytest.mark.parametrize("n_channels", [None, 8])
def test_a_focal_source_on_a_dense_cap_is_not_taken_for_muscle(n_channels):
    names = mne.channels.make_standard_montage("biosemi64").ch_names
    epochs = simulate_epochs(130, ch_names=names, sfreq=128)
    assert mi.MIDecoder(n_channels).fit(epochs[:30]).score(epochs[30:]) > 0.85


def test_is_unsure_of_noise():
    losses = []
    for seed in range(5):
        noise = simulate_epochs(120, difficulty=1, duration=1, random_state=seed)
        probabilities = mi.MIDecoder().fit(noise[:60]).predict_proba(noise[60:])
        losses.append(log_loss(noise.events[60:, 2], probabilities))
    assert np.mean(losses) < np.log(2) + 0.05


def test_an_artefact_or_a_noisy_electrode_does_not_take_over():
    epochs = simulate_epochs(160, difficulty=0.3)
    clean = mi.MIDecoder().fit(epochs[:40]).score(epochs[40:])
    data = epochs.get_data(copy=False)
    data[3] *= 1e5
    data[:, 0] = 1e-3 * np.random.default_rng(0).standard_normal(data[:, 0].shape)
    with pytest.warns(RuntimeWarning, match=r"\['Fz'\] are flat, or far"):
        assert mi.MIDecoder().fit(epochs[:40]).score(epochs[40:]) > clean - 0.05


def test_needs_only_the_chosen_electrodes(epochs):
    decoder = mi.MIDecoder(3).fit(epochs)
    expected = decoder.predict_proba(epochs)
    assert_array_equal(
        decoder.predict_proba(epochs.copy().pick(decoder.selected_)), expected
    )
    assert_array_equal(
        decoder.predict_proba(epochs.get_data()[:, decoder.get_support()]), expected
    )
    with pytest.raises(ValueError, match="at least 32 samples"):
        decoder.fit(epochs.crop(0, 0.1))


def test_alignment_undoes_a_new_day():
    first, second = (
        simulate_epochs(90, difficulty=0.3),
        simulate_epochs(90, difficulty=0.3, random_state=1),
    )
    second.get_data(copy=False)[:, second.ch_names.index("C3")] *= 1.3
    pipeline, y = mi.make_selection_pipeline(22), first.events[:, 2]
    plain = pipeline.fit(first, y).score(second, second.events[:, 2])
    both = mi.align_epochs([first, second])
    assert_allclose(
        both[90:].get_data(), mi.align_epochs(1e6 * second.get_data()), atol=1e-12
    )
    assert (
        pipeline.fit(both[:90], y).score(both[90:], second.events[:, 2]) > plain + 0.1
    )
    white = np.cov(np.hstack(mi.align_epochs(first.set_eeg_reference()).get_data()))
    assert_allclose(1e10 * white, np.eye(22) - 1 / 22, atol=0.1)


def test_decodes_a_real_recording(recordings):
    epochs = load_eegbci(7, (4, 8, 12), path=recordings)
    assert (
        min(mi.evaluate([mi.MIDecoder(), mi.MIDecoder(8)], epochs).accuracy.values())
        > 0.85
    )


def test_named_electrodes_and_the_decision_function(epochs, y):
    decoder = mi.MIDecoder(electrodes=["c4", "C3"]).fit(epochs)
    assert decoder.selected_ == ["C3", "C4"]
    odds = decoder.decision_function(epochs.pick(["C3", "C4"]))
    assert_allclose(expit(odds), decoder.predict_proba(epochs)[:, 1])
    assert roc_auc_score(y, odds) > 0.95
    with pytest.raises(ValueError, match="not both"):
        decoder.set_params(n_channels=1).fit(epochs)


def test_patterns_show_the_planted_desynchronisation():
    decoder = mi.MIDecoder().fit(simulate_epochs(120, n_classes=3, difficulty=0.3))
    assert decoder.classes_.tolist() == ["feet", "left_hand", "right_hand"]
    weakest = decoder.patterns_[:, 1].argmin(axis=1)
    assert [decoder.ch_names_[k] for k in weakest] == ["Cz", "C4", "C3"]
    assert decoder.band_shares_[:2].sum() > 0.6  # mu is the stronger rhythm
    assert decoder.band_shares_.sum() == pytest.approx(1)
    assert len(decoder.plot_patterns().axes) == 3 * 5 + 1
    heights = [bar.get_height() for bar in decoder.plot_bands().axes[0].patches]
    assert_allclose(heights, 100 * decoder.band_shares_)


def test_curves_decode_as_the_decoder_does():
    epochs = simulate_epochs(45, difficulty=0.8)
    curve = mi.channel_curve(epochs, n_channels=[4], baselines=[]).to_data_frame()
    scores = mi.evaluate([mi.MIDecoder(4), mi.MIDecoder()], epochs).accuracy
    selected = curve.query("method == 'selected'")["accuracy"]
    assert_allclose(selected, list(scores.values()))


def test_aligning_one_day_of_iv_2a_costs_nothing(recordings):
    if not (files := sorted(recordings.glob("labs/iv2a/*-epo.fif*"))):
        pytest.skip("needs BCI Competition IV 2a in labs/iv2a")

    def accuracy(epochs):
        return mi.evaluate(mi.MIDecoder(), epochs, cv=6).accuracy["MIDecoder"]

    days = [mne.read_epochs(file) for file in files]
    changes = [accuracy(mi.align_epochs(day)) - accuracy(day) for day in days]
    assert np.mean(changes) > -0.02


def test_noise_that_is_modest_for_one_electrode_is_named(recordings):
    epochs = load_eegbci(7, path=recordings)
    decoder, later = mi.MIDecoder().fit(epochs[:30]), epochs[30:]
    noise = np.random.default_rng(0).normal(0, 100e-6, (15, len(epochs.times)))
    later.get_data(copy=False)[:, later.ch_names.index("C3")] += noise
    with pytest.warns(RuntimeWarning, match=r"\['C3'\] have gone flat or wild"):
        assert decoder.score(later) > 0.85
