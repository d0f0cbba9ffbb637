"""Where the classes differ, on sources that are known."""

import mne
import numpy as np
import pytest
from numpy.testing import assert_allclose

import mne_mibci as mi

CAP = mne.channels.make_standard_montage("biosemi32").ch_names


def simulate(difficulty, confound=None, names=CAP):
    return mi.datasets.simulate_epochs(
        60,
        ch_names=names,
        sfreq=100,
        duration=2,
        difficulty=difficulty,
        confound=confound,
    )


@pytest.mark.parametrize(
    ("difficulty", "confound", "verdict", "sources"),
    [
        (0.3, None, "sensorimotor", {"sensorimotor"}),
        (1, None, "none", set()),
        (1, "visual", "elsewhere", {"visual"}),
        (1, "eyes", "elsewhere", {"eyes"}),
        (1, "muscle", "elsewhere", {"muscle"}),
        (0.3, "eyes", "both", {"sensorimotor", "eyes"}),
    ],
)
def test_planted_sources_are_named(difficulty, confound, verdict, sources):
    origin = mi.check_origin(simulate(difficulty, confound))
    assert (origin.verdict, set(origin.sources)) == (verdict, sources)
    assert not origin.unseen and repr(origin).startswith(f"Origin: {verdict}.")


def amplified(confound, gain):
    quiet, epochs = simulate(1), simulate(1, confound)
    data = epochs.get_data(copy=False)
    data += (gain - 1) * (data - quiet.get_data())
    return epochs


@pytest.mark.filterwarnings("ignore:Channels .* are flat, or far")
@pytest.mark.parametrize(  # from 10 on, the decoder drops T7 and T8
    ("gain", "region"), [(4, "visual"), (10, "visual"), (30, "sensorimotor")]
)
def test_a_source_that_spreads_is_counted_once(gain, region):
    origin = mi.check_origin(amplified("muscle", gain))
    assert origin.to_data_frame().set_index("region")["p_value"][region] < 0.05
    assert origin.sources == ["muscle"] and region in origin.leaks
    assert "only spread" in origin.summary()


@pytest.mark.parametrize("confound", ["eyes", "muscle", "visual"])
def test_a_loud_source_does_not_reach_the_decoder(confound):
    result = mi.evaluate(mi.MIDecoder(), amplified(confound, 4))
    assert result.balanced_accuracy["MIDecoder"] < 0.62


def test_the_motor_score_is_that_of_evaluate():
    epochs = simulate(0.7)
    (expected,) = mi.evaluate(mi.MIDecoder(), epochs).balanced_accuracy.values()
    X, y, runs = 1e6 * epochs.get_data(), epochs.events[:, 2], epochs.metadata["run"]
    for origin in (
        mi.check_origin(epochs),
        mi.check_origin(X, y, runs, info=epochs.info),
    ):
        assert_allclose(origin.balanced_accuracy["sensorimotor"], expected)


def test_small_and_bipolar_caps_say_what_they_cannot_see():
    few = simulate(0.2, names="FC3 FC4 C3 Cz C4 CP3 CP4".split())
    pairs = mne.set_bipolar_reference(few, ["C3", "C3", "C4"], ["FC3", "CP3", "CP4"])
    for epochs in few, pairs.pick(["C3-FC3", "C3-CP3", "C4-CP4"]):
        origin = mi.check_origin(epochs)
        assert origin.verdict == "sensorimotor"
        assert origin.unseen == ["visual", "eyes", "muscle"]
        assert "Not checked" in origin.summary()
        texts = [text.get_text() for text in origin.plot().axes[0].texts]
        assert texts[1:] == ["not seen by this cap"] * 3


def test_a_band_that_was_filtered_out_is_not_seen():
    epochs = simulate(0.3).filter(None, 18, method="iir")
    assert mi.check_origin(epochs).unseen == ["muscle"]


def test_positions_are_needed(epochs):
    with pytest.raises(ValueError, match="set_montage"):
        mi.check_origin(epochs.set_montage(None))


def test_runs_of_one_class_carry_no_verdict():
    epochs = simulate(1)
    runs = np.arange(60) // 15
    epochs.get_data(copy=False)[runs % 2 == 1, CAP.index("C3")] *= 3
    origin = mi.check_origin(epochs, runs % 2, runs)
    assert origin.verdict == "none" and "holds one class" in origin.summary()


def test_real_recordings(recordings):
    if not list(recordings.rglob("S011R14.edf")):
        pytest.skip("needs PhysioNet subject 11")
    watcher = mi.datasets.load_eegbci(11, [6, 10, 14], path=recordings)
    origin = mi.check_origin(watcher)
    assert (origin.verdict, origin.sources) == ("elsewhere", ["visual"])
    shuffled = np.random.default_rng(0).permutation(watcher.events[:, 2])
    assert mi.check_origin(watcher, shuffled).verdict == "none"
    imaginer = mi.datasets.load_eegbci(1, [6, 10, 14], path=recordings)
    assert mi.check_origin(imaginer).verdict == "sensorimotor"
