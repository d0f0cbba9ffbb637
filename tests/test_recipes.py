"""Our steps among those of scikit-learn, MNE and MOABB."""

import pickle
import warnings

import mne
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis as LDA
from sklearn.model_selection import (
    GridSearchCV,
    cross_val_score,
    permutation_test_score,
)
from sklearn.pipeline import make_pipeline, make_union

import mne_mibci as mi
from mne_mibci.datasets import load_eegbci, simulate_epochs

RECIPES = {
    **{
        f"selection-{c}": mi.make_selection_pipeline(4, classifier=c, random_state=0)
        for c in ("lda", "svm", "mlp", "variance")
    },
    **{
        f"fusion-{c}": mi.make_fusion_pipeline(c, random_state=0)
        for c in ("lda", "svm", "mlp")
    },
    "variance": mi.CSPVarianceClassifier(),
    "decoder": mi.MIDecoder(4),
}


@pytest.mark.parametrize("name", RECIPES)
def test_recipes_learn_imagery_and_not_shuffled_labels(name):
    names = ["FC3", "FC4", "C3", "Cz", "C4", "CP3", "CP4"]
    epochs = simulate_epochs(120, ch_names=names, sfreq=128, duration=2, difficulty=0.1)
    assert mi.evaluate(RECIPES[name], epochs).to_data_frame()["accuracy"][0] > 0.75
    shuffled = np.random.default_rng(0).permutation(epochs.events[:, 2])
    assert (
        mi.evaluate(RECIPES[name], epochs, shuffled).to_data_frame()["accuracy"][0]
        < 0.63
    )


def test_scikit_learn_tools_give_the_scores_of_arrays(epochs, y):
    union = make_union(
        mi.MulticlassCSP(1), mi.EntropyFeatures("sample"), mi.HHTFeatures(sfreq=128)
    )
    pipeline = make_pipeline(mi.CSPChannelSelector(3), union, LDA("lsqr", "auto"))
    grid = {"cspchannelselector__n_channels": [2, 4]}

    def scores(X, **options):
        search = GridSearchCV(pipeline, grid, error_score="raise", **options).fit(X, y)
        return [
            *cross_val_score(pipeline, X, y, error_score="raise", **options),
            *search.cv_results_["mean_test_score"],
            *permutation_test_score(pipeline, X, y, n_permutations=2, **options)[1],
            *mne.decoding.cross_val_multiscore(pipeline, X, y, **options),
        ]

    assert_allclose(scores(epochs, cv=2, n_jobs=2), scores(epochs.get_data(), cv=2))


def test_names_and_tables_pass_through_pipelines(epochs, y):
    steps = make_pipeline(
        mi.CSPChannelSelector(2), mi.WaveletPacketFilter(), mi.EntropyFeatures("sample")
    )
    table = steps.set_output(transform="pandas").fit_transform(epochs, y)
    assert list(table) == list(steps.get_feature_names_out())
    assert set(table) == {f"sample_{name}" for name in steps[0].selected_}
    fusion = (
        mi.make_fusion_pipeline("lda")[:-1]
        .set_output(transform="pandas")
        .fit(epochs, y)
    )
    assert fusion.get_feature_names_out()[-1] == "sample_CP4"
    assert fusion.transform(epochs).shape == (36, 48)


def test_real_epochs_in_cross_validation(real):
    y = real.events[:, 2]
    for csp in (mi.MulticlassCSP(), mne.decoding.CSP(6)):
        pipeline = make_pipeline(mi.CSPChannelSelector(20), csp, LDA())
        assert cross_val_score(pipeline, real, y, error_score="raise").mean() > 0.8


@pytest.mark.parametrize(
    "classifier",
    [
        mi.CSPVarianceClassifier(),
        make_pipeline(mi.CorrelationChannelSelector(), mi.MulticlassCSP(), LDA()),
        make_pipeline(
            mi.CSPChannelSelector(8),
            mi.EMDFilter(method="ceemdan", n_ensembles=4),
            mi.MulticlassCSP(),
            LDA(),
        ),
        make_pipeline(
            mi.CSPChannelSelector(8),
            mi.EntropyFeatures(["spectral", "hjorth"]),
            LDA("lsqr", "auto"),
        ),
        mi.make_fusion_pipeline("svm"),
    ],
    ids=["variance", "correlation", "ceemdan", "antropy", "fusion"],
)
def test_methods_beat_chance_on_a_real_recording(real, classifier):
    result = mi.evaluate(classifier, real)
    assert result.to_data_frame()["accuracy"][0] > result.chance_bound


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")  # ICA's
@pytest.mark.parametrize(
    ("model", "parameter"),
    [
        (mi.MIDecoder(region="all"), "n_channels"),  # every source, like the pipeline
        (mi.make_selection_pipeline(), "select__n_channels"),
    ],
)
def test_a_newcomers_afternoon(recordings, model, parameter):
    def load(*runs):
        files = mne.datasets.eegbci.load_data(
            [7], runs, path=recordings, update_path=False
        )
        raw = mne.concatenate_raws([mne.io.read_raw(f, preload=True) for f in files])
        mi.datasets.standardize_electrodes(raw)
        return raw.filter(7, 40)

    def cut(raw):
        return mne.Epochs(raw, None, ["T1", "T2"], 0.5, 3.5, None, preload=True)

    raw = load(6, 10).set_eeg_reference()
    ica = mne.preprocessing.ICA(8, random_state=0, max_iter=30)
    ica.fit(raw, decim=4, verbose="error").exclude = [0]
    epochs = cut(ica.apply(raw))
    y = epochs.events[:, 2]
    assert mi.CSPChannelSelector(8).fit(epochs).plot_scores().axes[0].images
    assert cross_val_score(model, epochs, y, error_score="raise").mean() > 0.7
    tuned = GridSearchCV(model, {parameter: [6, 12]}, cv=2).fit(epochs, y)
    best = pickle.loads(pickle.dumps(tuned)).best_estimator_
    chosen = (best if isinstance(best, mi.MIDecoder) else best[0]).selected_

    later = cut(ica.apply(load(14).set_eeg_reference()))
    few = later.copy().pick(chosen)
    assert_array_equal(best.predict(few), tuned.predict(later))
    assert best.score(few, few.events[:, 2]) > 0.7
    alone = cut(load(14).pick(chosen))
    for unlike in (alone, alone.copy().set_eeg_reference()):
        with pytest.warns(RuntimeWarning, match="another reference"):
            best.predict(unlike)


def test_scikit_learns_global_settings_change_nothing(epochs, y):
    pipeline = mi.make_fusion_pipeline("svm")
    expected = pipeline.fit(epochs, y).decision_function(epochs)
    with config_context(transform_output="pandas", enable_metadata_routing=True):
        assert_allclose(pipeline.fit(epochs, y).decision_function(epochs), expected)


@pytest.mark.filterwarnings("ignore:::moabb", "ignore:::mne", "ignore:::mne_bids")
@pytest.mark.parametrize("as_epochs", [True, False])
@pytest.mark.parametrize("scheme", ["WithinSession", "CrossSession", "CrossSubject"])
def test_moabb_evaluations(scheme, as_epochs, tmp_path, monkeypatch):
    for variable in ("MNE_DATA", "_MNE_FAKE_HOME_DIR", "MNE_DATASETS_RESULTS_PATH"):
        monkeypatch.setenv(variable, str(tmp_path))
    evaluations = pytest.importorskip("moabb.evaluations")
    from moabb.datasets.fake import FakeDataset
    from moabb.paradigms import LeftRightImagery

    dataset = FakeDataset(
        ["left_hand", "right_hand"], n_subjects=2, n_runs=1, n_events=20, seed=0
    )
    pipelines = {
        "decoder": make_pipeline(mi.MIDecoder(2, sfreq=128)),
        "selection": mi.make_selection_pipeline(2),
        "fusion": mi.make_fusion_pipeline("svm", sfreq=128),
    }
    evaluation = getattr(evaluations, f"{scheme}Evaluation")(
        paradigm=LeftRightImagery(fmin=4, fmax=40),
        datasets=[dataset],
        hdf5_path=str(tmp_path),
        return_epochs=as_epochs,
        error_score="raise",
    )
    results = evaluation.process(pipelines)
    assert len(results) == 12 and results["score"].between(0, 1).all()
    assert 0.3 < results["score"].mean() < 0.7  # the recordings are noise


@pytest.mark.parametrize("sfreq", [128, 160, 250, 512, 1000])
def test_the_fusion_pipeline_keeps_its_band_at_any_rate(sfreq):
    wavelet = mi.make_fusion_pipeline("svm", sfreq=sfreq)["wavelet"]
    low, high = wavelet.fit(np.ones((1, 1, 481))).band_
    assert 5 <= low <= 8 and 30 <= high <= 32


@pytest.mark.parametrize("name", ["selection-lda", "selection-variance", "fusion-svm"])
def test_another_gain_changes_nothing(name, epochs, y):
    fitted = clone(RECIPES[name]).fit(epochs, y)
    doubled = epochs.copy().apply_function(lambda x: 2 * x)
    assert_allclose(
        fitted.decision_function(doubled), fitted.decision_function(epochs), atol=1e-6
    )


@pytest.mark.parametrize("name", ["selection-lda", "selection-variance", "fusion-svm"])
def test_drift_and_hum_cost_nothing(name):
    names = ["FC3", "FC4", "C3", "Cz", "C4", "CP3", "CP4"]
    clean = simulate_epochs(120, ch_names=names, sfreq=128, duration=2, difficulty=0.1)
    y, rng = clean.events[:, 2], np.random.default_rng(0)
    t = clean.filter(8, 30, method="iir").times
    stray = [np.ones(len(t)), 3 * t, np.sin(2 * np.pi * 50 * t)]
    sizes = 10 * clean.get_data().std() * rng.standard_normal((120, 7, 3))
    raw = mne.EpochsArray(clean.get_data() + sizes @ stray, clean.info)
    pipeline = clone(RECIPES[name])
    expected = pipeline.fit(clean[:60], y[:60]).score(clean[60:], y[60:])
    assert not pipeline[0].prefiltered_
    with pytest.warns(RuntimeWarning, match="these seem unfiltered"):
        pipeline.predict(raw[60:])
    assert pipeline.fit(raw[:60], y[:60]).score(raw[60:], y[60:]) > expected - 0.06
    if name != "fusion-svm":
        with pytest.warns(RuntimeWarning, match="pass sfreq"):
            pipeline.fit(raw.get_data(), y)


@pytest.mark.parametrize("subject", [2, 7, 13])  # mild drift; hum; little of either
def test_a_real_unfiltered_array_is_named(recordings, subject):
    def fit(**band):
        epochs = load_eegbci(subject, path=recordings, **band)
        clone(RECIPES["selection-lda"]).fit(epochs.get_data(), epochs.events[:, 2])

    with pytest.warns(RuntimeWarning, match="seems unfiltered"):
        fit(l_freq=None, h_freq=None)
    with warnings.catch_warnings(action="error"):
        fit()


@pytest.mark.parametrize("as_array", [False, True])
def test_aligned_and_unaligned_trials_do_not_mix_silently(real, as_array):
    both = [real, mi.align_epochs(real)]
    both = [one.get_data() for one in both] if as_array else both
    for fitted_on, other in (both, both[::-1]):
        classifier = mi.CSPVarianceClassifier().fit(fitted_on, real.events[:, 2])
        classifier.predict(fitted_on[20:])
        with pytest.warns(RuntimeWarning, match="Pass both through align_epochs"):
            classifier.predict(other)
