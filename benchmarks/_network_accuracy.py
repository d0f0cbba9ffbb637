"""Accuracy of GhostDSNet, its ablations and its peers, under one recipe."""

from dataclasses import dataclass, field
from functools import cache, partial

import numpy as np
from _network_scores import SEEDS, accuracy, difference, hits, print_table, stored
from _recordings import SUBJECTS, TASKS, graz, physionet
from sklearn.model_selection import LeaveOneGroupOut, StratifiedKFold
from sklearn.pipeline import make_pipeline

from mne_mibci import IMFStacker
from mne_mibci.models import GhostDSNet, NetClassifier

# isort: split
# After ours, which keeps a warning of braindecode's import quiet.
from braindecode.models import Deep4Net, EEGNet, EEGTCNet, ShallowFBCSPNet

BAND = {"l_freq": 4.0, "h_freq": 32.0}  # the paper's
CENTRAL = ("C3", "Cz", "C4")


class RandomStart(GhostDSNet):
    """GhostDSNet whose temporal filters start from torch's random weights."""

    def _temporal_branches(self, rate):
        branches = super()._temporal_branches(rate)
        for branch in branches:
            branch.primary.weigh.reset_parameters()
            branch.primary.filter.reset_parameters()
        return branches


@dataclass
class Entry:
    """A network and its input; ``n_imfs=None`` gives it the signals themselves."""

    module: type = GhostDSNet
    n_imfs: int | None = 5
    picks: tuple = CENTRAL
    settings: dict = field(default_factory=dict)

    def pipeline(self, sfreq, seed):
        net = NetClassifier(
            self.module,
            sfreq=sfreq,
            module_params=self.settings,
            device="cpu",
            random_state=seed,
            verbose=False,
        )
        front = [IMFStacker(self.n_imfs, verbose=False)] if self.n_imfs else []
        return make_pipeline(*front, net)


NETWORKS = {"GhostDSNet": Entry()} | {
    peer.__name__: Entry(peer, None)
    for peer in (EEGNet, ShallowFBCSPNet, EEGTCNet, Deep4Net)
}
ABLATIONS = {
    "Default": Entry(),
    "No EMD": Entry(n_imfs=None),
    "1 IMF": Entry(n_imfs=1),
    "3 IMFs": Entry(n_imfs=3),
    "7 IMFs": Entry(n_imfs=7),
    **{f"{name} alone": Entry(picks=(name,)) for name in CENTRAL},
    "Plain for ghost": Entry(settings={"ghost": False}),
    "Plain for residual": Entry(settings={"residual": False}),
    "Plain for both": Entry(settings={"ghost": False, "residual": False}),
    "Random first filters": Entry(RandomStart),
}


@cache
def graz_epochs():
    return graz(**BAND)


@cache
def subjects_epochs():
    return [physionet(subject, TASKS["left/right"], **BAND) for subject in SUBJECTS]


def on_graz(entry):
    """Give hits (seeds, trials); each seed also draws its own five folds."""
    epochs = graz_epochs()
    X, y = epochs.get_data(list(entry.picks)), epochs.events[:, 2]

    def run(seed):
        folds = StratifiedKFold(5, shuffle=True, random_state=seed).split(X, y)
        return hits(partial(entry.pipeline, epochs.info["sfreq"], seed), X, y, folds)

    return np.array([stored(("graz", entry, s), partial(run, s)) for s in SEEDS])


def across_subjects(entry):
    """Give accuracies (seeds, subjects), each subject being left out in turn."""
    parts = subjects_epochs()
    X = np.concatenate([part.get_data(list(entry.picks)) for part in parts])
    y = np.concatenate([part.events[:, 2] for part in parts])
    owner = np.repeat(SUBJECTS, [len(part) for part in parts])

    def run(seed):
        folds = LeaveOneGroupOut().split(X, y, owner)
        right = hits(partial(entry.pipeline, parts[0].info["sfreq"], seed), X, y, folds)
        return [right[owner == subject].mean() for subject in SUBJECTS]

    return np.array([stored(("subjects", entry, s), partial(run, s)) for s in SEEDS])


def count_parameters(entry):
    """Count the weights of the network that the Graz trials get."""
    epochs = graz_epochs()
    pipeline = entry.pipeline(epochs.info["sfreq"], 0)
    pipeline[-1].set_params(n_passes=1)
    pipeline.fit(epochs.get_data(list(entry.picks)), epochs.events[:, 2])
    return sum(weights.numel() for weights in pipeline[-1].module_.parameters())


def compare(entries, measure):
    ours = measure(entries["GhostDSNet"])
    rows = []
    for name, entry in entries.items():
        scores = measure(entry)
        lead = "" if name == "GhostDSNet" else difference(ours, scores)
        rows.append([name, accuracy(scores), lead])
    print_table(["Network", "Accuracy, %", "GhostDSNet's lead, points"], rows)


def graz_section():
    compare(NETWORKS, on_graz)


def subjects_section():
    compare(NETWORKS, across_subjects)


def ablations_section():
    default = on_graz(Entry())
    rows = []
    for name, entry in ABLATIONS.items():
        scores = on_graz(entry)
        change = "" if name == "Default" else difference(scores, default)
        rows.append([name, f"{count_parameters(entry):,}", accuracy(scores), change])
    print_table(["GhostDSNet", "Parameters", "Accuracy, %", "Change, points"], rows)
