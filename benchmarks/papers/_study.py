"""What the three reruns share: their data, options and output."""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import mne
import numpy as np
import pandas as pd

from mne_mibci.datasets import load_eegbci, read_trials

plt.switch_backend("agg")

PHYSIONET_SUBJECTS = (1, 4, 5, 7, 9, 11, 13, 15)
#: The electrodes of BCI Competition IV 2a.
ELECTRODES_2A = (
    "Fz FC3 FC1 FCz FC2 FC4 C5 C3 C1 Cz C2 C4 C6 CP3 CP1 CPz CP2 CP4 P1 Pz P2 POz"
).split()


def parse(description, argv, networks=False):
    parser = argparse.ArgumentParser(description=description)
    add = parser.add_argument
    add("--data", choices=["physionet", "2a"], default="physionet")
    add(
        "--subjects", type=int, nargs="+", help="default: eight of PhysioNet, all of 2a"
    )
    add(
        "--files",
        nargs="+",
        action="append",
        help="one subject's own files; repeatable",
    )
    add("--events", nargs="+", metavar="NAME=EVENT", help="such as left_hand=769")
    add(
        "--out", type=Path, default="build/papers", help="folder for tables and figures"
    )
    if networks:
        add("--passes", type=int, help="default: NetClassifier's own recipe")
    args = parser.parse_args(argv)
    if bool(args.files) != bool(args.events):
        parser.error("--files and --events go together")
    args.source = "your files" if args.files else args.data
    args.out.mkdir(parents=True, exist_ok=True)
    mne.set_log_level("error")
    return args


def recordings(args, l_freq, h_freq, tmin, tmax):
    """Yield each subject's name and Epochs."""
    cut = dict(l_freq=l_freq, h_freq=h_freq, tmin=tmin, tmax=tmax)
    if args.files:
        events = dict(pair.split("=", 1) for pair in args.events)
        for files in args.files:
            yield Path(files[0]).stem, read_trials(files, events, **cut)
    elif args.data == "2a":
        yield from _competition(args.subjects, **cut)
    else:
        for subject in args.subjects or PHYSIONET_SUBJECTS:
            epochs = load_eegbci(subject, (4, 6, 8, 10, 12, 14), **cut)
            # A run holds two of the classes, so a pair of runs is split off.
            epochs.metadata = epochs.metadata.assign(run=epochs.metadata["repetition"])
            yield f"S{subject}", epochs


def _competition(subjects, l_freq, h_freq, tmin, tmax):
    """Yield the training session of BCI Competition IV 2a, through MOABB."""
    from moabb import datasets, paradigms

    dataset = datasets.BNCI2014_001()
    paradigm = paradigms.MotorImagery(
        n_classes=4, fmin=l_freq, fmax=h_freq, tmin=tmin, tmax=tmax
    )
    for subject in subjects or dataset.subject_list:
        epochs, labels, table = paradigm.get_data(
            dataset, [subject], return_epochs=True
        )
        epochs.metadata = table
        epochs.event_id = dict(
            zip(labels.tolist(), epochs.events[:, 2].tolist(), strict=True)
        )
        yield (
            f"A{subject}",
            epochs[np.flatnonzero(table["session"] == table["session"].min())],
        )


def central(epochs):
    """Cut a large cap down to the papers' 22 electrodes, if it has them."""
    return (
        epochs.pick(ELECTRODES_2A) if {*ELECTRODES_2A} <= {*epochs.ch_names} else epochs
    )


def hold_out_end(epochs, rows=None):
    """Split off the last run, or the last fifth of a single run."""
    rows = np.arange(len(epochs)) if rows is None else rows
    runs = epochs.metadata["run"].to_numpy()[rows]
    late = runs == runs[-1] if len(set(runs)) > 1 else rows >= rows[len(rows) * 4 // 5]
    return [(rows[~late], rows[late])]


def show(args, name, scores, published):
    """Print and save the subjects' scores beside the paper's; give the table."""
    table = pd.DataFrame(scores)
    table["ours"] = table.mean(axis=1)
    table["the paper's"] = pd.Series(published, dtype=float)
    table.to_csv(args.out / f"{name}.csv")
    print(f"\n{name}: ours on {args.source}; the paper's figures are on its own data")
    print(table.to_string(float_format="{:.1f}".format, na_rep=""), flush=True)
    return table


def save(figure, args, name):
    figure.savefig(args.out / f"{name}.png", dpi=120)
    plt.close(figure)
