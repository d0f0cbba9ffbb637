"""MIDecoder beside its peers in several labs, with 95% intervals over people."""

import argparse
import os
import warnings
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from unittest.mock import patch

import _peers
import mne
import numpy as np
import pandas as pd
from _planted import SOURCES, plant
from _scoreboard import Recording, from_folder, from_moabb, held_back

import mne_mibci as mi
from mne_mibci.decoder import _covariances, _linear, _reading
from mne_mibci.evaluation._statistics import mean_interval

SIDES = ["left", "right"]


def own_prior(recording):
    """Leave the scored person out by name, whatever the decoder recognises."""
    prior = mi.DecoderPrior.physionet()
    return (
        prior.without(recording.person) if recording.data_set == "PhysioNet" else prior
    )


def by_day(decoder, recording, test, adapt):
    predicted = np.empty(len(test), recording.y.dtype)
    for day in np.unique(recording.sessions[test]):
        own = recording.sessions[test] == day
        X = recording.epochs[test[own]]
        predicted[own] = (decoder.adapt(X) if adapt else decoder).predict(X)
    return predicted


def ours(
    recording, n_channels=None, per_class=None, adapt=True, afresh=False, **params
):
    epochs, y = recording.epochs, recording.y
    params = dict(prior=own_prior(recording)) | params
    count = n_channels and min(n_channels, len(epochs.ch_names))
    for train, test in recording.folds:
        first = [train[y[train] == label][:per_class] for label in np.unique(y)]
        train = np.sort(np.concatenate(first))
        days = recording.sessions[train] * adapt
        decoder = mi.MIDecoder(count, **params).fit(epochs[train], y[train], days)
        if afresh:
            decoder.set_params(n_channels=None, picks=decoder.selected_)
            decoder.fit(epochs[train], y[train], days)
        yield by_day(decoder, recording, test, adapt and recording.sessions.any())


def pretrained(recording, task="left_right", **params):
    decoder = mi.MIDecoder.pretrained(task, **dict(prior=own_prior(recording)) | params)
    everyone = by_day(decoder, recording, np.arange(len(recording.y)), True)
    return [everyone[test] for _, test in recording.folds]


def as_shipped(method, recording):
    """Score with the whole prior, and nothing that names the person."""
    anonymous = recording.epochs.copy()
    anonymous.metadata = anonymous.metadata.drop(columns="subject")
    return method(replace(recording, epochs=anonymous), prior="physionet")


def left_and_right(recording):
    keep = np.isin(recording.y, SIDES)
    folds = [(train[keep[train]], test[keep[test]]) for train, test in recording.folds]
    return replace(recording, folds=folds)


def table(title, recordings, methods, reference=None):
    """Print accuracies in percent, a person's tasks averaged first."""
    rows = []
    for name, method in methods.items():
        method, change = (
            method if isinstance(method, tuple) else (method, nullcontext())
        )
        with change:
            for one in recordings:
                truth = np.concatenate([one.y[test] for _, test in one.folds])
                right = np.concatenate(list(method(one))) == truth
                rows.append((name, one.data_set, one.person, 100 * right.mean()))
    found = pd.DataFrame(rows, columns=["method", "data", "person", "accuracy"])
    people = found.pivot_table("accuracy", ["data", "person"], "method", sort=False)
    out = people.groupby("data", sort=False).mean().T
    out[f"All {len(people)}"], out["±"] = people.mean(), _half_width(people)
    if reference:
        gains = people.sub(people[reference], axis=0)
        out["Gain"], out["± "] = gains.mean(), _half_width(gains)
    print(f"\n{title}\n{out.round(1).to_string()}", flush=True)
    return people


def _half_width(people):
    mean, _, high = mean_interval(people.to_numpy())
    return high - mean


def calibrated(recordings):
    methods = {
        "Tangent space, not re-centred": partial(_peers.tangent, recentre=False),
        "CSP(6) + shrinkage LDA": _peers.csp,
        "Tangent space": _peers.tangent,
        "Filter-bank tangent": partial(_peers.tangent, bands=_peers.BANK),
        "Delay tangent": partial(_peers.tangent, n_delays=4),
        "MIDecoder()": ours,
        "MIDecoder(8)": partial(ours, n_channels=8),
        "MIDecoder(), five trials a class": partial(ours, per_class=5),
    }
    return table("Calibrated", recordings, methods, "Delay tangent")


def uncalibrated(recordings):
    sided = [left_and_right(one) for one in recordings if set(SIDES) <= set(one.y)]
    methods = {"Tangent space, calibrated": partial(_peers.tangent, recentre=False)}
    if sum(one.data_set == "PhysioNet" for one in sided) > 1:
        others = partial(_peers.from_other_people, people=sided)
        methods["Tangent space from other people"] = others
    methods["MIDecoder.pretrained"] = pretrained
    table("Left and right, no calibration", sided, methods, "Tangent space, calibrated")


def own_people(recordings):
    for task, label in (("left_right", "left"), ("hands_feet", "feet")):
        people = [
            one for one in recordings if one.data_set == "PhysioNet" and label in one.y
        ]
        ready = partial(pretrained, task=task)
        methods = {
            "Pretrained, left out": ready,
            "Pretrained, as shipped": partial(as_shipped, ready),
            "Calibrated, left out": ours,
            "Calibrated, as shipped": partial(as_shipped, ours),
        }
        if people:
            table(f"The prior's own people, {task}", people, methods)


def planted(recordings):
    methods = {
        "MIDecoder()": ours,
        "MIDecoder(8)": partial(ours, n_channels=8),
        "The same 8, fitted afresh": partial(ours, n_channels=8, afresh=True),
        "MIDecoder(region='all')": partial(ours, region="all"),
        "Tangent space on the strip": _peers.tangent,
    }
    people, changed = [one for one in recordings if one.data_set == "PhysioNet"], []
    for kind in SOURCES:
        for seed, one in enumerate(people):
            epochs, y = plant(one.epochs, kind, seed)
            epochs.events[:, 2], epochs.event_id = y + 1, {"a": 1, "b": 2}
            changed.append(Recording(kind, one.person, epochs, one.folds))
    if changed:
        table("Planted sources, shuffled labels", changed, methods)


def ablation(recordings):
    windows = _covariances._half_windows

    def whole_trial(n_times):
        return np.repeat(np.hypot(*windows(n_times))[None] / 2**0.5, 2, axis=0)

    for title, method in (
        ("All trials", ours),
        ("Five a class", partial(ours, per_class=5)),
    ):
        methods = {
            "MIDecoder()": method,
            "No head model": partial(method, region="all"),
            "No whitening": (
                method,
                patch.object(_reading, "is_personal", lambda *_: False),
            ),
            "No prior": partial(method, prior=None),
            "No templates": (method, patch.object(_linear, "_TEMPLATE_VARIANCE", 0)),
            "No halves": (
                method,
                patch.object(_covariances, "_half_windows", whole_trial),
            ),
            "No delays": (method, patch.object(_linear, "_DELAY_VARIANCE", 0)),
            "No re-centring by day": partial(method, adapt=False),
        }
        table(f"Ablation: {title}", recordings, methods, "MIDecoder()")


def adaptation(recordings):
    """Adapt on some of a test day's trials, and score the whole day."""

    def on_some(recording, count=None, share=0.5):
        epochs, y = recording.epochs, recording.y
        for train, test in recording.folds:
            decoder = mi.MIDecoder(prior=own_prior(recording)).fit(
                epochs[train], y[train]
            )
            for day in np.unique(recording.sessions[test]):
                own = test[recording.sessions[test] == day]
                major, minor = (own[(y[own] == y[own[0]]) == side] for side in (1, 0))
                some = np.r_[major, minor[: round(len(major) * (1 - share) / share)]]
                rows = own[:count] if count else some
                chosen = decoder if count == 0 else decoder.adapt(epochs[rows])
                yield chosen.predict(epochs[own])

    methods = {
        "Not adapted": partial(on_some, count=0),
        "All trials": on_some,
        "The first 2": partial(on_some, count=2),
        "The first 6": partial(on_some, count=6),
        "Nine in ten of one class": partial(on_some, share=0.9),
        "One class alone": partial(on_some, share=1),
    }
    table(
        "Adaptation",
        [r for r in recordings if len(set(r.y)) == 2],
        methods,
        "Not adapted",
    )


SECTIONS = {
    section.__name__: section
    for section in (calibrated, uncalibrated, own_people, planted, ablation, adaptation)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"of {', '.join(SECTIONS)}")
    parser.add_argument("--folder", default=os.environ.get("MNE_DATASETS_EEGBCI_PATH"))
    parser.add_argument("--moabb", nargs="+", help="such as BNCI2014_001 BNCI2014_004")
    parser.add_argument("--held-back", action="store_true", help=held_back.__doc__)
    args = parser.parse_args()
    mne.set_log_level("error")
    warnings.simplefilter("ignore")
    read = held_back if args.held_back else from_folder
    found = list(from_moabb(args.moabb) if args.moabb else read(args.folder))
    for name in args.sections or SECTIONS:
        SECTIONS[name](found)
