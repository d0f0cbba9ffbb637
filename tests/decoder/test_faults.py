"""What goes wrong after calibration."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import mne_mibci as mi
from mne_mibci.datasets import simulate_epochs


@pytest.mark.parametrize("n_channels", [None, 8])
@pytest.mark.parametrize("fault", [0, 1e-3])
def test_a_failed_electrode_is_named_and_done_without(left_right, n_channels, fault):
    decoder = mi.MIDecoder(n_channels).fit(left_right[:30])
    clean, best = decoder.score(left_right), decoder.ranking_[0]
    noise = np.random.default_rng(0).standard_normal((45, 481))
    left_right.get_data(copy=False)[:, best] = fault * noise
    with pytest.warns(
        RuntimeWarning, match=rf"\['{decoder.ch_names_[best]}'\] have gone"
    ):
        assert decoder.score(left_right) > clean - 0.1
        adapted = decoder.adapt(left_right)
    assert adapted.score(left_right) > clean - 0.1


@pytest.mark.parametrize("kind", ["zeros", "scaled", "spike"])
def test_one_unusable_trial_gets_no_confident_label(epochs, kind):
    decoder, trial = mi.MIDecoder().fit(epochs), epochs.get_data()[:1]
    trial *= dict(zeros=0, scaled=1e4, spike=1)[kind]
    trial[..., 50] += (kind == "spike") * np.linspace(0.1, 1, 8)
    with pytest.warns(RuntimeWarning) as caught:
        assert_allclose(decoder.predict_proba(trial), 0.5)
    assert any("same probability" in str(one.message) for one in caught)


def test_another_unit_is_still_an_error(epochs):
    decoder = mi.MIDecoder().fit(epochs)
    for X in (1e6 * epochs.get_data()[:1], 1e3 * epochs.get_data()):
        for method in (decoder.predict, decoder.adapt):
            with pytest.raises(ValueError, match="unit differs"):
                method(X)


def test_a_filters_stop_band_is_not_read():
    epochs = simulate_epochs(40, difficulty=0.1).filter(62, 75, method="iir")
    with pytest.raises(ValueError, match=r"reads 8-32 Hz, but .* 62-75 Hz"):
        mi.MIDecoder().fit(epochs)
    with pytest.raises(ValueError, match=r"a band around (6|7)\d Hz"):
        mi.MIDecoder(region="all", sfreq=160).fit(
            epochs.get_data(), epochs.events[:, 2]
        )


def test_mains_hum_is_not_taken_for_such_a_filter():
    epochs = simulate_epochs(60, difficulty=0.2)
    gains = np.random.default_rng(0).uniform(0.5, 1, (22, 1))
    epochs.get_data(copy=False)[:] += (
        1e-3 * gains * np.sin(2 * np.pi * 50 * epochs.times)
    )
    assert mi.MIDecoder().fit(epochs[:30]).score(epochs[30:]) > 0.85


def test_channels_that_are_all_one_signal_are_refused(left_right):
    data = left_right.get_data(copy=False)
    data[:] = data[:, :1]
    with pytest.raises(ValueError, match="Every channel holds the same signal"):
        mi.MIDecoder().fit(left_right)


def test_a_strip_of_bridged_electrodes_still_calibrates(left_right):
    strip = [k for k, name in enumerate(left_right.ch_names) if "C" in name]
    data = left_right.get_data(copy=False)
    data[:, strip] = data[:, strip[:1]]
    probabilities = mi.MIDecoder().fit(left_right).predict_proba(left_right)
    assert_allclose(probabilities.sum(axis=1), 1)
