"""Causality, chunks, adaptation and faults."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import signal

from mne_mibci import LiveDecoder
from mne_mibci.live._filter import BlockFilter


def fired(decisions, start=0, stop=np.inf):
    return [d.command for d in decisions if d.command and start <= d.time < stop]


def reasons(decisions, start, stop):
    return {d.reason for d in decisions if start <= d.time < stop}


def cues(raw, start=0):
    return [a["description"] for a in raw.annotations[1::2] if a["onset"] >= start]


def summary(decisions):
    return [(d.time, d.probabilities, d.command, d.reason) for d in decisions]


@given(st.integers(1, 40), st.integers(1, 4))
def test_block_filter_equals_scipy(n_times, order):
    x = np.random.default_rng(0).standard_normal((3, 6 * n_times))
    bank = [
        signal.butter(order, b, "bandpass", output="sos")
        for b in ((0.1, 0.2), (0.3, 0.6))
    ]
    step = BlockFilter(bank, 3, n_times)
    found = np.concatenate([step(block) for block in np.split(x, 6, axis=1)], axis=-1)
    np.testing.assert_allclose(found, [signal.sosfilt(s, x) for s in bank], atol=1e-11)


@settings(max_examples=8)
@given(st.lists(st.integers(0, 1500), max_size=60))
def test_chunks_make_no_difference(fitted, runs, cuts):
    x, stamps = runs[2].get_data(stop=1500), np.arange(1500) / 128
    x[3, 400], stamps[700:] = np.nan, stamps[700:] + 2
    whole, pieces = (pickle.loads(pickle.dumps(fitted)) for _ in range(2))
    parts = np.split(np.arange(1500), sorted(cuts))
    found = [d for part in parts for d in pieces.push(x[:, part], stamps[part])]
    assert found == whole.push(x, stamps)


def test_single_samples_and_no_look_ahead(live, raw):
    x = raw.get_data(stop=1280)
    first = [d for sample in x[:, :1008].T for d in live.push(sample)]
    x[:, 1008:] *= 3
    live.reset()
    assert summary(first) == summary(live.push(x))[: len(first)]
    assert first[-1].time == 1007 / 128


def test_each_trial_fires_once(live, raw):
    decisions = live.push(raw.get_data())
    assert fired(decisions) == cues(raw)
    assert all(sum(d.probabilities.values()) == pytest.approx(1) for d in decisions)


def test_a_long_rest_is_not_unlearnt(live, simulate, cued):
    raw = simulate([("rest", 300), *cued(4)[1:]], seed=4)
    decisions = live.push(raw.get_data())
    assert len(fired(decisions, 0, 300)) <= 10
    assert np.mean([d.probabilities["rest"] for d in decisions[2000:2400]]) > 0.9
    assert fired(decisions, 300) == cues(raw)


def test_a_held_command_fires_once_and_is_not_unlearnt(live, simulate, cued):
    raw = simulate([("rest", 10), ("left", 90), *cued(4)], seed=5)
    decisions = live.push(raw.get_data())
    assert fired(decisions) == cues(raw)
    assert np.mean([d.probabilities["left"] for d in decisions[640:800]]) > 0.8


@pytest.mark.parametrize("spread", [0, 0.3])
@pytest.mark.parametrize("final", [0.5, 2])
def test_drifting_gains(live, simulate, cued, spread, final):
    raw = simulate(cued(20), seed=6)
    gains = final * np.random.default_rng(0).lognormal(0, spread, (16, 1))
    raw[:] = raw.get_data() * gains ** np.linspace(0, 1, raw.n_times)
    scores = live.replay(raw).scores
    assert scores["hits"] >= 0.9
    assert scores["false_commands"] <= 3


@pytest.mark.parametrize("gain", [0.2, 0.6, 3])
def test_another_gain_from_the_start(live, raw, gain):
    assert fired(live.push(raw.get_data() * gain), 40) == cues(raw, 40)


@pytest.mark.parametrize("asked", [1, 6])
def test_the_rate_of_false_commands_follows_the_request(simulate, cued, asked):
    weak = [simulate(cued(12), seed, depth=0.9) for seed in (1, 2, 3)]
    rest = simulate([("rest", 480)], seed=7)
    live = LiveDecoder(false_commands=asked).fit(weak, ["left", "right"], "rest")
    assert asked / 4 < live.replay(rest).scores["false_commands"] < 1.5 * asked


@pytest.mark.parametrize(
    ("rows", "value", "reason"),
    [
        (slice(None), np.nan, "NaN or infinity: 16 electrodes"),
        (slice(None), 0.0, "flat: 16 electrodes"),
        (slice(None), 1e300, "flat: 16 electrodes"),
        (6, np.inf, "NaN or infinity: C3"),
        (6, 0.01, "flat: C3"),
    ],
)
def test_a_dropout_gives_a_reason_and_passes(live, raw, rows, value, reason):
    x = raw.get_data()
    x[rows, 14 * 128 : 18 * 128] = value  # the second trial
    decisions = live.push(x)
    assert reasons(decisions, 14, 15) == {reason}
    assert None not in reasons(decisions, 14, 18)
    assert not fired(decisions, 14, 22)
    assert fired(decisions, 40) == cues(raw, 40)


@pytest.mark.parametrize("size", [0, 1e-3])
def test_it_goes_on_without_a_failed_electrode(live, raw, size):
    x = raw.get_data()
    x[6, 10 * 128 :] = size * np.random.default_rng(0).standard_normal(
        x[6, 1280:].shape
    )
    decisions = live.push(x)
    assert not fired(decisions, 10, 26)
    assert reasons(decisions, 13, 26) == {"failed: C3"}
    assert decisions[-1].failed == ("C3",)
    assert fired(decisions, 31) == cues(raw, 31)


def test_a_mended_electrode_is_used_again(live, raw):
    x = raw.get_data()
    x[6, 10 * 128 : 30 * 128] = 0
    decisions = live.push(x)
    assert (decisions[8 * 29].failed, decisions[8 * 37].failed) == (("C3",), ())
    assert fired(decisions, 40) == cues(raw, 40)


def test_blinks_give_no_command(live, simulate):
    x = simulate([("rest", 40)], seed=8).get_data()
    reach = np.r_[1, 1, np.full(3, 0.25), np.full(7, 0.12), np.full(4, 0.05)]
    for second in range(5, 40, 3):
        x[:, 128 * second :][:, :40] += 300e-6 * np.outer(reach, np.hanning(40))
    decisions = live.push(x)
    assert not [d.time for d in decisions if d.command]
    for second in range(5, 40, 3):
        assert "artefact: Fp1, Fp2" in reasons(decisions, second, second + 0.4)
        assert reasons(decisions, second + 1.5, second + 3) == {None}


def test_another_unit_is_named_and_stops_nothing(live, raw):
    x = raw.get_data()
    x[:, : 20 * 128] *= 1e6
    decisions = live.push(x)
    assert reasons(decisions, 0, 20) == {"wrong unit: far larger than in calibration"}
    assert not fired(decisions, 0, 22)
    assert fired(decisions, 31) == cues(raw, 31)


@pytest.mark.parametrize("jump", [3 / 128, 600, -600])
def test_lost_packets_pauses_and_new_clocks(live, raw, jump):
    x, stamps = raw.get_data(), raw.times.copy()
    stamps[14 * 128 :] += jump
    x[:, 14 * 128 :] += 0.02  # an amplifier comes back at another offset
    decisions = live.push(x, stamps)
    assert all(r.startswith("lost samples") for r in reasons(decisions, 14, 15.5))
    assert not fired(decisions, 14, 15.5)
    assert fired(decisions, 22) == cues(raw, 22)


def test_jitter_is_not_loss(live, raw):
    late = np.random.default_rng(0).uniform(0, 0.03, raw.n_times // 8).repeat(8)
    decisions = live.push(raw.get_data(), raw.times + late)
    assert reasons(decisions, 3, np.inf) == {None}


def test_the_state_does_not_grow(live, raw):
    x = raw.get_data()
    sizes = [live.push(x) and len(pickle.dumps(live)) for _ in range(4)]
    assert max(sizes) - min(sizes) < 64


def test_wrong_shapes_are_refused_and_change_nothing(live, raw):
    x = raw.get_data(stop=400)
    with pytest.raises(ValueError, match=r"16 channels; got \(400, 16\)"):
        live.push(x.T)
    with pytest.raises(ValueError, match="3 timestamps for 400 samples"):
        live.push(x, [1, 2, 3])
    assert live.push(x)[0].time == 15 / 128
