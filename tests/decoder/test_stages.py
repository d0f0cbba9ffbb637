"""Each stage of the decoder against a library or its definition."""

import mne
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import inv, logm, sqrtm
from scipy.signal import csd, windows
from sklearn.linear_model import Ridge

from mne_mibci.decoder._covariances import (
    half_spectra,
    mean_band_covariances,
)
from mne_mibci.decoder._electrodes import eliminate_channels, imitate
from mne_mibci.decoder._features import Readout
from mne_mibci.decoder._head import dipole_grid, lead_field, standard_places
from mne_mibci.decoder._linear import solve_ridge
from mne_mibci.decoder._mixing import Mixing
from mne_mibci.decoder._regions import RHYTHMS

seeds = st.integers(0, 1000)


def unmixed(size):
    return Mixing.whole(np.eye(size), 5)


def covariances(spectra):
    return unmixed(spectra.values.shape[2]).covariances(spectra)


def test_the_lead_field_equals_mnes_sphere_model():
    names = "Fp1 F3 C3 Cz C4 T8 P3 Oz".split()
    places, dipoles = standard_places(" ".join(names)), dipole_grid()[::9]
    montage = mne.channels.make_dig_montage(
        dict(zip(names, 0.1 * places, strict=True)), coord_frame="head"
    )
    info = mne.create_info(names, 100, "eeg").set_montage(montage)
    sphere = mne.make_sphere_model(
        (0, 0, 0), 0.1, relative_radii=(0.87, 0.92, 1), sigmas=(1, 1 / 40, 1)
    )
    space = mne.setup_volume_source_space(pos=dict(rr=0.075 * dipoles, nn=dipoles))
    theirs = mne.make_forward_solution(info, None, space, sphere, meg=False)["sol"]
    ours = lead_field(places, dipoles).reshape(8, -1) / (4 * np.pi * 0.1**2)
    assert np.linalg.norm(ours - theirs["data"]) < 0.02 * np.linalg.norm(ours)


def test_the_halves_add_up_to_the_cross_spectrum():
    x = np.random.default_rng(0).standard_normal((1, 3, 320))
    found = covariances(half_spectra(x, 160, ((8, 13),))).bands[0, :, 0]
    for half, shape in zip(found, (np.cos, np.sin), strict=True):
        window = windows.tukey(320, 0.1) * shape(np.linspace(0, np.pi / 2, 320))
        freqs, cross = csd(x[0, :, None], x[0], 160, window)
        density = cross[..., (freqs >= 8) & (freqs < 13)].real.sum(axis=-1)
        assert_allclose(half, density * np.mean(window**2))


@given(seeds, st.integers(1, 4))
def test_delay_covariances_equal_those_of_delayed_copies(seed, n_channels):
    x = np.random.default_rng(seed).standard_normal((2, n_channels, 160))
    spectra = half_spectra(x, 160, RHYTHMS)
    bins = np.zeros((2, 2, n_channels, 81), complex)
    bins[..., 8:32] = spectra.values.view(complex)
    signals = np.fft.irfft(bins)
    copies = np.concatenate([np.roll(signals, -4 * k, -1) for k in range(4)], axis=2)
    expected = 80 * (copies @ copies.mT).mean(axis=1)
    assert_allclose(covariances(spectra).delays, expected, atol=1e-12)


def test_the_mean_covariance_equals_the_mean_of_covariances():
    rng = np.random.default_rng(0)
    spectra = half_spectra(rng.standard_normal((30, 3, 128)), 128, RHYTHMS)
    rows, weights = rng.permutation(30)[:19], rng.random(19)
    expected = np.tensordot(weights, covariances(spectra).bands[rows].mean(axis=1), 1)
    assert_allclose(mean_band_covariances(spectra, weights, rows), expected)


def test_features_are_log_powers_and_nearly_the_matrix_logarithm():
    x = np.random.default_rng(0).standard_normal((6, 2, 4000))
    trials = covariances(half_spectra(x, 160, RHYTHMS))
    reference = unmixed(2).mean(trials, np.ones(6))
    found = Readout(unmixed(2), np.eye(2), reference)(trials)

    def whitened(one, mean):
        white = inv(sqrtm(mean + 0.1 * mean.trace() / len(mean) * np.eye(len(mean))))
        return white @ one @ white

    powers = whitened(trials.bands[3, 1, 2], reference.bands[2]).diagonal()
    assert_allclose(found[3, :20].reshape(2, 5, 2)[1, 2], np.log(powers), atol=0.01)
    logs = np.array([logm(whitened(one, reference.delays)) for one in trials.delays])
    ours = 4 * (found[0, 20:] - found[1, 20:])
    assert np.linalg.norm(ours) == pytest.approx(np.linalg.norm(logs[0] - logs[1]), 0.1)
    assert np.corrcoef(ours, (logs[0] - logs[1])[np.triu_indices(8)])[0, 1] > 0.97


@given(seeds, st.integers(1, 14), st.integers(1, 13))
def test_any_montage_gives_the_features_of_its_components(seed, n_channels, size):
    rng = np.random.default_rng(seed)
    x = 1e-5 * rng.standard_normal((5, n_channels, 160))
    filters, sites = rng.standard_normal((size, n_channels)), rng.random((size, 3))
    noise = 1e-6 * rng.standard_normal((5, size, size))
    mixing, weights = Mixing(filters, noise @ noise.mT), rng.dirichlet(np.ones(5))
    trials = mixing.covariances(half_spectra(x, 160, RHYTHMS))
    readout = Readout(mixing, sites, mixing.mean(trials, weights))

    full = covariances(half_spectra(filters @ x, 160, RHYTHMS))
    bands = full.bands + mixing.residual
    delays = full.delays + np.kron(np.eye(4), mixing.residual.sum(axis=0)[:10, :10])
    powers = delays.trace(0, 1, 2)
    scaled = weights * np.prod(powers**weights) / powers
    mean = np.tensordot(scaled, delays, 1)
    assert_allclose(readout.reference.bands, np.tensordot(scaled, bands.mean(1), 1))
    identity = np.eye(len(mean))
    white = inv(sqrtm(mean + 0.1 * mean.diagonal().mean() * identity))
    cayley = -inv(white @ delays[2] @ white + identity) * np.sqrt(2 - identity)
    lengths, at_sites = np.linalg.norm(sites, axis=0), readout.whiteners @ sites
    ratios = (at_sites.mT @ bands[2] @ at_sites).diagonal(0, 2, 3) / lengths**2
    logs = np.log(ratios.clip(0.02, 20)) * lengths
    expected = np.r_[logs.ravel(), cayley[np.triu_indices(len(mean))]]
    assert_allclose(readout(trials)[2], expected, atol=1e-8)
    assert_allclose(readout.mean(trials, weights), weights @ readout(trials), atol=1e-9)


@given(seeds, st.integers(2, 30), st.integers(1, 30))
def test_the_ridge_equals_scikit_learns(seed, n_rows, n_columns):
    rng = np.random.default_rng(seed)
    x, y = rng.standard_normal((n_rows, n_columns)), rng.standard_normal((n_rows, 3))
    expected = Ridge(3, fit_intercept=False).fit(x, y).coef_.T
    assert_allclose(solve_ridge(x, y, 3), expected, atol=1e-10)


@given(seeds)
def test_elimination_equals_refitted_regressions(seed):
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((6, 6)) @ rng.standard_normal((6, 200))
    filters = rng.standard_normal((2, 6))
    left, dropped = list(range(6)), []
    while len(left) > 1:
        errors = [
            np.linalg.lstsq(x[[k for k in left if k != c]].T, (filters @ x).T)[1].sum()
            for c in left
        ]
        dropped.append(left.pop(np.argmin(errors)))
    found = eliminate_channels((x @ x.T)[None], filters[None])
    assert_array_equal(found, left + dropped[::-1])


def test_imitation_is_least_squares():
    rng = np.random.default_rng(0)
    x = (np.eye(6) + rng.random((6, 6))) @ rng.standard_normal((6, 200))
    filters, keep = rng.standard_normal((2, 6)), np.array([1, 2, 5])
    expected, errors = np.linalg.lstsq(x[keep].T, (filters @ x).T)[:2]
    few, missed = imitate(filters, (x @ x.T)[None], keep)
    assert_allclose(few, expected.T, atol=0.01)
    assert_allclose(missed[0].diagonal(), errors, rtol=1e-4)


@pytest.mark.parametrize("n_times", [32, 37, 43])
def test_the_shortest_epochs_have_a_bin_in_every_band(epochs, n_times):
    spectra = half_spectra(epochs.get_data()[..., :n_times], 128, RHYTHMS)
    assert (covariances(spectra).bands.diagonal(axis1=3, axis2=4) > 0).all()
