"""The fusion CNN against the SVM and the perceptron, with and without fusion."""

from functools import partial

import numpy as np
from _network_scores import SEEDS, accuracy, difference, hits, print_table, stored
from _recordings import SUBJECTS, TASKS, physionet
from sklearn.model_selection import LeaveOneGroupOut

from mne_mibci import make_fusion_pipeline

# The electrodes of BCI Competition IV 2a, which give the paper's 11 × 22 matrix.
ELECTRODES = [
    *("Fz", "FC3", "FC1", "FCz", "FC2", "FC4", "C5", "C3", "C1", "Cz", "C2"),
    *("C4", "C6", "CP3", "CP1", "CPz", "CP2", "CP4", "P1", "Pz", "P2", "POz"),
]
CLASSIFIERS = {"CNN": "cnn", "SVM": "svm", "Perceptron": "mlp"}


def pipeline(classifier, fused, sfreq, seed):
    steps = make_fusion_pipeline(classifier, sfreq=sfreq, random_state=seed)
    if classifier == "cnn":
        steps.set_params(classify__device="cpu", classify__verbose=False)
    return steps if fused else steps.set_params(fusion__blocks=("csp",))


def subject_scores(subject):
    """Give accuracies (classifiers, F1 alone or fused, seeds) for four classes."""
    runs = sorted(run for task in TASKS.values() for run in task)
    epochs = physionet(subject, runs, l_freq=8, h_freq=30)
    X, y = epochs.get_data(ELECTRODES), epochs.events[:, 2]
    # Neighbouring runs hold the two tasks, so each pair of them has all four classes.
    pair = np.searchsorted(runs, epochs.metadata["run"]) // 2
    folds = list(LeaveOneGroupOut().split(X, y, pair))

    def score(*choice, seed):
        make = partial(pipeline, *choice, epochs.info["sfreq"], seed)
        return hits(make, X, y, folds).mean()

    return [
        [[score(name, fused, seed=seed) for seed in SEEDS] for fused in (False, True)]
        for name in CLASSIFIERS.values()
    ]


def fusion_section():
    scores = np.stack(
        [stored(("fusion", s), partial(subject_scores, s)) for s in SUBJECTS], axis=-1
    )
    rows = [
        [
            name,
            accuracy(alone),
            accuracy(fused),
            difference(fused, alone),
            "" if name == "CNN" else difference(scores[0, 1], fused),
        ]
        for name, (alone, fused) in zip(CLASSIFIERS, scores, strict=True)
    ]
    header = [
        "Classifier",
        "F1 alone, %",
        "Fused, %",
        "Gain, points",
        "Fused CNN's lead",
    ]
    print_table(header, rows)
