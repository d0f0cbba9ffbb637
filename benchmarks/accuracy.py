"""Our pipelines beside the best peers, on real recordings.

Each PhysioNet subject and task is one recording, cut 0.5-3.5 s after the cue and
scored leaving one run out. MIDecoder gets 4-40 Hz, and everything else 8-30 Hz.
"""

import argparse
from functools import cache
from itertools import product

import mne
import pandas as pd
from _recordings import SUBJECTS, TASKS, graz, physionet
from pyriemann.channelselection import ElectrodeSelection
from pyriemann.estimation import Covariances
from pyriemann.tangentspace import TangentSpace
from scipy import stats
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import mne_mibci as mi

#: MIDecoder's design was chosen on these subjects, and on nothing else.
DEVELOPMENT = (1, 4, 5, 7)
REFERENCE = "tangent, all channels"


def tangent(before=(), between=()):
    return make_pipeline(
        *before, Covariances("oas"), *between, TangentSpace(), LogisticRegression()
    )


def narrow_band_pipelines():
    lda = LinearDiscriminantAnalysis(solver="lsqr", shrinkage="auto")
    named = {
        REFERENCE: tangent(),
        "MNE CSP + LDA": make_pipeline(mne.decoding.CSP(6), lda),
    }
    for count in (20, 8):
        ours = [mi.CSPChannelSelector(count), mi.EpochsToArray()]
        named[f"tangent, pyriemann's {count}"] = tangent(
            (), [ElectrodeSelection(count)]
        )
        named[f"tangent, CSPChannelSelector({count})"] = tangent(ours)
    return named | {
        "make_selection_pipeline()": mi.make_selection_pipeline(),
        "CSPVarianceClassifier()": mi.CSPVarianceClassifier(),
        "make_fusion_pipeline('svm')": mi.make_fusion_pipeline("svm"),
    }


def decoders():
    return {"MIDecoder()": mi.MIDecoder(), "MIDecoder(8)": mi.MIDecoder(8)}


@cache
def wide_band(subject, runs):
    return physionet(subject, runs)


def score(subject, runs, peers, ours, **options):
    narrow = physionet(subject, runs, l_freq=8, h_freq=30)
    return (
        mi.evaluate(peers, narrow, verbose=False, **options).accuracy
        | mi.evaluate(ours, wide_band(subject, runs), verbose=False, **options).accuracy
    )


def summarise(title, rows):
    """Print mean accuracies, and paired differences from the reference."""
    table = 100 * pd.DataFrame(rows)
    gains = table.sub(table[REFERENCE], axis=0)
    half = stats.t.ppf(0.975, len(table) - 1) * gains.sem()
    summary = pd.DataFrame(
        {"accuracy": table.mean(), "gain": gains.mean(), "95% ±": half}
    )
    print(
        f"\n{title}: {len(table)} recordings\n{summary.round(2).to_string()}",
        flush=True,
    )


def two_classes(subjects):
    rows = {}
    for subject in subjects:
        for runs in TASKS.values():
            others = [wide_band(other, runs) for other in subjects if other != subject][
                :10
            ]
            ours = decoders() | {"MIDecoder(others=...)": mi.MIDecoder(others=others)}
            rows[subject, runs] = score(subject, runs, narrow_band_pipelines(), ours)
    summarise("Two classes", list(rows.values()))
    unseen = [row for (subject, _), row in rows.items() if subject not in DEVELOPMENT]
    if 1 < len(unseen) < len(rows):
        summarise("Two classes, subjects not used in the design", unseen)


def four_classes(subjects):
    runs = sum(TASKS.values(), ())
    peers = {
        REFERENCE: tangent(),
        "make_selection_pipeline()": mi.make_selection_pipeline(),
    }
    rows = [
        score(one, runs, peers, decoders(), groups="repetition") for one in subjects
    ]
    summarise("Four classes, leaving out one run of each task", rows)


def references(subjects):
    for reference in ("average", ["Cz"]):
        rows = []
        for subject, runs in product(subjects, TASKS.values()):
            narrow = physionet(subject, runs, l_freq=8, h_freq=30)
            row = {}
            for named, epochs in (
                ({REFERENCE: tangent()}, narrow),
                (decoders(), physionet(subject, runs)),
            ):
                epochs.set_eeg_reference(reference)
                epochs.info["bads"] = [] if reference == "average" else reference
                row |= mi.evaluate(named, epochs, verbose=False).accuracy
            rows.append(row)
        summarise(f"Two classes, reference {reference}", rows)


def graz_file(subjects):
    theirs = mi.evaluate({REFERENCE: tangent()}, graz(8, 30))
    ours = mi.evaluate(mi.MIDecoder(), graz())
    gains = (ours.predictions["MIDecoder"] == ours.y).astype(float)
    gains -= theirs.predictions[REFERENCE] == theirs.y
    half = stats.t.ppf(0.975, len(gains) - 1) * stats.sem(gains)
    print(f"\nGraz, {ours.split}")
    for name, accuracy in (theirs.accuracy | ours.accuracy).items():
        print(f"{name}: {100 * accuracy:.1f}")
    print(f"gain: {100 * gains.mean():.1f} ± {100 * half:.1f}")


if __name__ == "__main__":
    sections = {
        "two": two_classes,
        "four": four_classes,
        "references": references,
        "graz": graz_file,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--subjects", type=int, nargs="+", default=SUBJECTS)
    parser.add_argument("--only", choices=sections, nargs="+", default=list(sections))
    args = parser.parse_args()
    mne.set_log_level("error")
    for name in args.only:
        sections[name](args.subjects)
