"""Sizes and times of the networks. Nothing here is stored between runs."""

import time
import timeit

import numpy as np
import torch
from _network_accuracy import NETWORKS, count_parameters, graz_epochs
from _network_scores import print_table
from torch.utils.flop_counter import FlopCounterMode

from mne_mibci import make_fusion_pipeline, make_ghostdsnet_pipeline
from mne_mibci.datasets import simulate_epochs


def fit_seconds(pipeline, X, y):
    start = time.perf_counter()
    pipeline.fit(X, y)
    return time.perf_counter() - start


def trial_milliseconds(pipeline, trials):
    """Give the median time of ``predict`` over the trials, taken one at a time."""
    pipeline.predict(trials[:1])
    singles = [trials[k : k + 1] for k in range(len(trials))]
    times = [timeit.timeit(lambda x=x: pipeline.predict(x), number=1) for x in singles]
    return 1e3 * np.median(times)


def multiply_adds(pipeline, trial):
    """Count those of the convolutions and matrix products, as they are executed."""
    *front, net = [step for _, step in pipeline.steps]
    for step in front:
        trial = step.transform(trial)
    with FlopCounterMode(display=False) as counter:
        net.module_(torch.from_numpy(net.scale(trial)))
    return counter.get_total_flops() // 2


def timing_section():
    epochs = graz_epochs()
    X, y = epochs.get_data(), epochs.events[:, 2]
    rows = []
    for name, entry in NETWORKS.items():
        n_parameters = count_parameters(entry)  # which also warms everything up
        pipeline = entry.pipeline(epochs.info["sfreq"], 0)
        seconds = fit_seconds(pipeline, X, y)
        sizes = [f"{n_parameters:,}", f"{multiply_adds(pipeline, X[:1]):,}"]
        rows.append(
            [name, *sizes, f"{seconds:.1f}", f"{trial_milliseconds(pipeline, X):.2f}"]
        )
    header = ["Network", "Parameters", "Multiply-adds", "Fit, s", "One trial, ms"]
    print_table(header, rows)

    live = simulate_epochs(100, n_classes=4, sfreq=250).filter(4, 32, verbose="error")
    rows = []
    for name, pipeline in {
        "``make_ghostdsnet_pipeline(250)``": make_ghostdsnet_pipeline(250),
        "The same on all 22 channels": make_ghostdsnet_pipeline(250, picks=None),
        '``make_fusion_pipeline("cnn")``': make_fusion_pipeline("cnn"),
    }.items():
        pipeline.set_params(classify__n_passes=2, classify__device="cpu")
        pipeline.fit(live, live.events[:, 2])
        times = [trial_milliseconds(pipeline, form) for form in (live.get_data(), live)]
        rows.append([name, *(f"{one:.2f}" for one in times)])
    print_table(["Pipeline", "From an array, ms", "From Epochs, ms"], rows)
