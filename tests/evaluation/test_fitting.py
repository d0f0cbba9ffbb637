"""Whatever works in scikit-learn works in `evaluate`."""

import warnings

import joblib
import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.compose import make_column_transformer
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis as LDA
from sklearn.ensemble import StackingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, LeaveOneGroupOut, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import SVC

import mne_mibci as mi
from mne_mibci._base import _cache
from mne_mibci.datasets import load_eegbci, simulate_epochs

RUNS = np.arange(36) // 12
CSP = make_pipeline(mi.MulticlassCSP(), LDA())


@pytest.fixture
def epochs():
    return simulate_epochs(36, sfreq=128, duration=1, difficulty=0.6).pick(slice(4, 13))


@pytest.fixture
def y(epochs):
    return epochs.events[:, 2]


def test_an_inner_search_gets_the_groups(epochs, y):
    grid = {"svc__C": [0.01, 1, 100]}
    search = GridSearchCV(
        make_pipeline(mi.MulticlassCSP(), SVC()), grid, cv=LeaveOneGroupOut()
    )
    options = dict(groups=RUNS, cv=LeaveOneGroupOut(), params=dict(groups=RUNS))
    expected = cross_val_predict(search, epochs, y, **options)
    for X in (epochs, epochs.get_data()):
        result = mi.evaluate(dict(a=search, b=make_pipeline(search)), X, y, groups=RUNS)
        assert_array_equal(list(result.predictions.values()), [expected] * 2)
    assert np.isfinite(result.to_data_frame()["roc_auc"]).all()


@pytest.mark.parametrize("final", [None, LDA()])
def test_a_stack_scores_as_in_scikit_learn(epochs, y, final):
    epochs.filter(8, 30, method="iir")
    members = [("csp", CSP), ("few", mi.make_selection_pipeline(4)), ("none", "drop")]
    stack = StackingClassifier(members, final, cv=3)
    options = dict(groups=RUNS, cv=LeaveOneGroupOut())
    spelt = clone(stack).set_params(final_estimator=final or LogisticRegression())
    expected = cross_val_predict(spelt, epochs.get_data(), y, **options)
    assert_array_equal(mi.evaluate({"a": stack}, epochs, y).predictions["a"], expected)
    by_run = clone(stack).set_params(cv=LeaveOneGroupOut())
    assert len(mi.evaluate(by_run, epochs).y) == 36


@pytest.mark.parametrize("backend", ["loky", "multiprocessing", "threading"])
def test_workers_get_the_settings_and_give_back_warnings(epochs, y, backend):
    name = mi.MulticlassCSP().fit(epochs).get_feature_names_out()[0]
    pipeline = make_pipeline(
        mi.MulticlassCSP(), make_column_transformer(("passthrough", [name])), LDA()
    )
    with sklearn.config_context(transform_output="pandas"), warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*fork", DeprecationWarning)
        expected = mi.evaluate(pipeline, epochs, n_permutations=2).to_data_frame()
        with joblib.parallel_config(backend=backend):
            found = mi.evaluate(pipeline, epochs, n_permutations=2, n_jobs=2)
            assert found.to_data_frame().equals(expected)
            epochs.get_data(copy=False)[:, 0] = 0
            with pytest.warns(RuntimeWarning, match="FC2.* flat"):
                mi.evaluate(mi.make_selection_pipeline(3), epochs, n_jobs=2)


def test_a_curve_hands_the_rate_and_positions_to_its_estimator(epochs, y):
    options = dict(n_channels=[3], baselines=[], groups=RUNS, region="all")
    options["estimator"] = make_pipeline(mi.WaveletPacketFilter(), *clone(CSP))
    options["selector"] = mi.CSPChannelSelector()
    expected = mi.channel_curve(epochs, **options)
    with_rate = mi.channel_curve(epochs.get_data(), y, sfreq=128, **options)
    assert with_rate.to_data_frame().equals(expected.to_data_frame())
    with_info = mi.channel_curve(epochs.get_data(), y, info=epochs.info, **options)
    assert repr(with_info) == repr(expected)


class Centred(ClassifierMixin, BaseEstimator):
    """The nearest class mean of features, after taking off a centre."""

    def fit(self, X, y):
        self.classes_, self.centre_ = np.unique(y), X.mean(axis=0)
        self.means_ = (
            np.array([X[y == k].mean(0) for k in self.classes_]) - self.centre_
        )
        return self

    def adapt(self, X):
        new = clone(self)
        new.classes_, new.means_, new.centre_ = (
            self.classes_,
            self.means_,
            X.mean(axis=0),
        )
        return new

    def predict(self, X):
        return self.classes_[np.argmax((X - self.centre_) @ self.means_.T, axis=1)]


def test_adapt_sees_each_held_out_session_alone(epochs, y):
    session = np.arange(36) % 3
    data = epochs.get_data(copy=False)
    data[:] = np.random.default_rng(0).standard_normal(data.shape)
    data[:, 0] *= (y * np.array([1, 4, 0.25])[session])[:, None]
    epochs.metadata = epochs.metadata.assign(session=session)
    features = FunctionTransformer(lambda X: np.log(X.var(axis=2)))
    named = dict(a=make_pipeline(features, Centred()), b=CSP)
    options = dict(cv=[(np.flatnonzero(session == 0), np.flatnonzero(session))])
    plain = mi.evaluate(named, epochs, **options)
    assert plain.accuracy["a"] < 0.7 and "adapted" not in repr(plain)
    adapted = mi.evaluate(named, epochs, adapt=True, scoring="accuracy", **options)
    assert adapted.accuracy == dict(a=1, b=plain.accuracy["b"])
    assert adapted.fold_scores["accuracy"]["a"] == 1
    assert "a adapted to the unlabelled trials" in repr(adapted)
    with pytest.raises(ValueError, match="has an adapt method"):
        mi.evaluate(CSP, epochs, adapt=True)


def test_the_cache_serves_steps_that_mix_channels(monkeypatch):
    X, sizes = np.random.default_rng(0).standard_normal((8, 3, 20)), []

    def covariances(some):
        sizes.append(len(some))
        return some @ some.mT

    def check(some, recipe="a"):
        found = _cache.per_trial(covariances, some, recipe)
        assert_allclose(found, some @ some.mT)
        found[:] = 0  # the store is not the caller's to spoil

    with _cache.remembering({}):
        check(X[:5])
        with _cache.remembering({}):
            check(X[::-1])
        check(X)
        check(X.reshape(8, 6, 10))
        monkeypatch.setattr(_cache, "_MOST_BYTES", 0)
        check(X[:2], "b")
        check(X[:2], "b")
    assert sizes == [5, 3, 8, 2, 2]


def test_evaluations_join(epochs):
    first, second = (mi.evaluate({k: CSP}, epochs) for k in "ab")
    both = mi.evaluate(dict(a=CSP, b=CSP), epochs)
    assert first.join(second).to_data_frame().equals(both.to_data_frame())
    with pytest.raises(ValueError, match="differ in their trials"):
        first.join(mi.evaluate(CSP, epochs, cv=2))


def test_a_held_out_person_among_others_is_refused():
    people = [simulate_epochs(24, duration=1, random_state=k) for k in range(4)]
    held_out = [(np.arange(48), np.arange(48, 72))]
    assert mi.evaluate(mi.MIDecoder(others=people[3:]), people[:3], cv=held_out)
    decoder = mi.MIDecoder(others=[people[2].copy().filter(8, 30, method="iir")])
    with pytest.raises(ValueError, match=r"others\[0\] is of the person"):
        mi.evaluate(make_pipeline(decoder), people[:3], cv=held_out)


def test_no_prior_holds_a_person_who_is_scored(recordings):
    def probabilities(prior, X):
        return mi.evaluate({"a": mi.MIDecoder(prior=prior)}, X).probabilities["a"]

    people = [load_eegbci(who, path=recordings) for who in (1, 7)]
    rest = mi.DecoderPrior.physionet().without(1, 7)
    expected = probabilities(rest, people)
    assert not np.allclose(probabilities(None, people), expected)
    for one in people:
        one.metadata = one.metadata[["run"]]
    own = mi.DecoderPrior.from_recordings(people[:1])
    assert_allclose(probabilities(own, people[0]), probabilities(None, people[0]))
    assert_allclose(probabilities("physionet", people), probabilities(rest, people))


@pytest.mark.parametrize(
    "analysis", [mi.calibration_curve, mi.check_origin, mi.channel_curve]
)
def test_no_analysis_scores_a_person_with_their_own_prior(
    recordings, analysis, monkeypatch
):
    people = [load_eegbci(who, path=recordings) for who in (1, 7)]
    found = analysis(people).to_data_frame()
    rest = mi.DecoderPrior.physionet().without(1, 7)
    monkeypatch.setattr(mi.DecoderPrior, "physionet", lambda: rest)
    assert found.equals(analysis(people).to_data_frame())


def test_the_decoder_gets_the_sessions_and_adapts(epochs, y):
    epochs.metadata = epochs.metadata.assign(session=RUNS)
    epochs.get_data(copy=False)[:, 3] *= (1 + RUNS)[:, None]
    result = mi.evaluate({"a": mi.MIDecoder()}, [epochs[:20], epochs[20:]], adapt=True)
    X, decoder = epochs.get_data(), mi.MIDecoder(info=epochs.info)
    decoder.fit(X[:24], y[:24], sessions=RUNS[:24])
    expected = decoder.adapt(X[24:]).predict_proba(X[24:])
    assert_allclose(result.probabilities["a"][24:], expected, atol=1e-6)
    curve = mi.channel_curve(epochs, n_channels=[4], baselines=[], adapt=True)
    assert curve.to_data_frame()["accuracy"].iloc[-1] == result.accuracy["a"]
    assert "adapted" in curve.advice()


def test_curves_and_stability_read_only_their_region():
    names = "FC3 FC4 C5 C3 C1 Cz C2 C4 C6 CP3 CP4 Fz P3 Pz P4 PO7 PO8 O1 Oz O2".split()
    epochs = simulate_epochs(60, ch_names=names, difficulty=1, confound="visual")
    options = dict(n_channels=[4], baselines=[])
    assert mi.channel_curve(epochs, region="all", **options).beats_chance
    assert not mi.channel_curve(epochs, **options).beats_chance
    X, y = epochs.get_data(), epochs.events[:, 2]
    for region, visual in (("all", True), ("sensorimotor", False)):
        found = mi.selection_stability(
            X, y, n_channels=3, region=region, info=epochs.info
        )
        assert any("O" in name for name in found.montage) == visual
