"""LiveDecoder beside pyriemann on replayed runs, with 95% intervals over people.

``MNE_DATASETS_EEGBCI_PATH`` names MNE's PhysioNet folder, with the OpenBCI recordings
in ``labs/openbci/sub-01_ses-01_raw.fif.gz`` and so on.
"""

import argparse
import os
import pickle
import resource
import warnings
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from pathlib import Path

import mne
import numpy as np
import pandas as pd
from _live_peer import fit_peer, peer_commands, peer_probabilities

import mne_mibci as mi
from mne_mibci.evaluation._statistics import mean_interval

BOTH_TASKS, ONE_TASK = (1, 4, 5, 7, 9, 11, 13, 15), (2, 3, 19, 20, 21, 22, 23)
PEER_THRESHOLDS = np.arange(0.34, 1, 0.01)
MOST_FALSE = 3


@dataclass
class Task:
    person: str
    name: str
    train: list
    test: list
    events: list  # two classes, then rest
    prior: mi.DecoderPrior
    subject: int | None = None  # in PhysioNet

    def fit(self, **params):
        live = mi.LiveDecoder(**params, prior=self.prior)
        return live.fit(self.train, self.classes, self.events[2])

    @property
    def classes(self):
        return dict(zip(self.name.split("_"), self.events, strict=False))

    @cached_property
    def long_rest(self):
        """The rests of four runs that calibration has not seen; None for OpenBCI."""
        if self.subject is None:
            return None
        runs = [6, 10, 14] if self.name == "left_right" else [4, 8, 12]
        others = runs if self.subject in BOTH_TASKS else [3, 7, 11]
        return join_rests(self.test + physionet(self.subject, others))


def join_rests(raws):
    """Splice each rest from 1.5 s on, forwards and back, into about five minutes."""
    pieces = [
        raw.get_data(tmin=event["onset"] + 1.5, tmax=event["onset"] + 4.1)
        for raw in raws
        for event in raw.annotations
        if event["description"] == "T0"
    ]
    fade = np.linspace(0, np.pi / 2, 16)
    parts = [np.zeros((64, 16))]
    for piece in pieces + pieces[-6::-1]:
        piece = piece - piece.mean(axis=1, keepdims=True)
        piece[:, :16] = parts.pop() * np.cos(fade) + piece[:, :16] * np.sin(fade)
        parts += np.split(piece, [-16], axis=1)
    return mne.io.RawArray(np.hstack(parts), raws[0].info)


def physionet(subject, runs):
    files = mne.datasets.eegbci.load_data([subject], runs, update_path=False)
    raws = [mne.io.read_raw(file, preload=True) for file in files]
    for raw in raws:
        mi.datasets.standardize_electrodes(raw)
    return raws


def physionet_task(subject, name="left_right"):
    raws = physionet(subject, [4, 8, 12] if name == "left_right" else [6, 10, 14])
    prior = mi.DecoderPrior.physionet().without(subject)
    person, events = f"PhysioNet {subject}", ["T1", "T2", "T0"]
    return Task(person, name, raws[:2], raws[2:], events, prior, subject)


def tasks():
    yield from map(physionet_task, BOTH_TASKS + ONE_TASK)
    yield from (physionet_task(subject, "hands_feet") for subject in BOTH_TASKS)
    files = sorted(Path(os.environ["MNE_DATASETS_EEGBCI_PATH"]).glob("labs/openbci/*"))
    for person in sorted({file.name[:6] for file in files}):
        raws = [mne.io.read_raw(f, preload=True) for f in files if person in f.name]
        half, prior = -(-len(raws) // 2), mi.DecoderPrior.physionet()
        events = ["left", "right", "rest"]
        yield Task(
            f"OpenBCI {person}", "left_right", raws[:half], raws[half:], events, prior
        )


def count(raw, events, times, probabilities, commands):
    """Tally one run, in the same way for every decoder. Commands are 0, 1 or -1."""
    # Right and all of three states; hits, wrong, trials; false commands, minutes.
    tally = np.zeros(11)
    for event in raw.annotations:
        if event["description"] not in events:
            continue
        state, onset = (
            events.index(event["description"]),
            event["onset"] - raw.first_time,
        )
        ends = onset + np.array([2.5, 3, 3.5, 4])
        steps = times.searchsorted(ends[ends <= times[-1]], "right") - 1
        tally[[state, 3 + state]] += (
            np.sum(probabilities[steps].argmax(1) == state),
            len(steps),
        )
        since = times - onset
        if state < 2:
            first = commands[(since >= 0.5) & (since <= 4.5) & (commands >= 0)][:1]
            tally[6:9] += np.sum(first == state), np.sum(first != state), 1
        else:
            end = max(event["duration"], 4)
            tally[9:] += (
                np.sum(commands[(since >= 2.5) & (since < end)] >= 0),
                (end - 2.5) / 60,
            )
    return tally


def measures(tallies):
    total = np.sum(tallies, axis=0)
    return {
        "accuracy": 100 * np.mean(total[:3] / total[3:6]),
        "hits": 100 * total[6] / total[8],
        "wrong": 100 * total[7] / total[8],
        "false": total[9] / total[10],
    }


def score(live, task):
    tallies, classes = [], list(task.classes)
    for raw in task.test:
        steps = live.replay(raw.copy().set_annotations(None)).to_data_frame()
        commands = pd.Index(classes).get_indexer(steps["command"])
        probabilities = steps[[*classes, "rest"]].to_numpy()
        tallies.append(
            count(raw, task.events, steps["time"].to_numpy(), probabilities, commands)
        )
    scores = measures(tallies)
    if task.long_rest is not None:
        steps = live.replay(task.long_rest).to_data_frame()
        scores["long rest"] = 60 * steps["command"].count() / steps["time"].max()
    return scores


def peer_scores(task):
    peer = fit_peer(task.train, task.events)
    outputs = [(raw, *peer_probabilities(peer, raw)) for raw in task.test]
    idle = task.long_rest and peer_probabilities(peer, task.long_rest)
    for level in PEER_THRESHOLDS:
        scores = measures(
            [
                count(raw, task.events, times, p, peer_commands(times, p, level))
                for raw, times, p in outputs
            ]
        )
        if idle:
            fired = np.sum(peer_commands(*idle, level) >= 0)
            scores["long rest"] = 60 * fired / idle[0][-1]
        yield {"person": task.person, "threshold": level} | scores


def interval(values):
    mean, _, high = mean_interval(values.dropna().to_numpy())
    return f"{mean:.1f} ± {high - mean:.1f}"


def accuracy():
    """Calibrate on the first runs, and replay the others without their labels."""
    ours, peers = [], []
    for task in tasks():
        for asked in (2, 6):
            row = {"decoder": f"{asked} asked", "person": task.person}
            ours.append(row | score(task.fit(false_commands=asked), task))
        peers += peer_scores(task)
    people = pd.DataFrame(ours).groupby(["decoder", "person"]).mean()
    peer = pd.DataFrame(peers).groupby(["threshold", "person"]).mean()
    means, default = peer.groupby("threshold").mean(), people.loc["2 asked"]
    limits = [("false", MOST_FALSE), *default[["false", "long rest"]].mean().items()]
    best = {
        f"peer, {kind} at most {most:.1f}": peer.loc[
            means["hits"][means[kind] <= most].idxmax()
        ]
        for kind, most in limits
    }
    table = pd.concat([people, pd.concat(best, names=["decoder"])])
    print(table.groupby("decoder").agg(interval).to_string(), end="\n\n")
    for asked, (name, scores) in product(people.index.levels[0], best.items()):
        gains = (people.loc[asked] - scores).agg(interval)
        print(f"{asked}, less the {name}:", dict(gains))
    data_sets = table.index.get_level_values("person").str.split().str[0]
    print(table.groupby(["decoder", data_sets]).mean().round(1).to_string())
    print(default.round(1))


def variants():
    """Score eight electrodes, and the pretrained start from one unlabelled minute."""
    rows = []
    for task in tasks():
        minute = task.train[-1].copy().crop(0, 60).set_annotations(None)
        blank = mi.LiveDecoder.pretrained(task.name, prior=task.prior)
        decoders = {"8": task.fit(n_channels=8), "pretrained": blank.adapt(minute)}
        for name, live in decoders.items():
            rows.append({"decoder": name, "person": task.person} | score(live, task))
    people = pd.DataFrame(rows).groupby(["decoder", "person"]).mean()
    print(people.groupby("decoder").agg(interval).to_string())


def endurance():
    """Push one run again and again for eight hours of signal."""
    task = physionet_task(7)
    live, samples = task.fit(), task.test[0].get_data()
    repeats = round(3600 / task.test[0].times[-1])
    for hour in range(1, 9):
        n_commands = sum(
            d.command is not None for _ in range(repeats) for d in live.push(samples)
        )
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        print(
            f"Hour {hour}: {n_commands} commands, {len(pickle.dumps(live._engine))} "
            f"bytes of state, peak resident size {peak}",
            flush=True,
        )


if __name__ == "__main__":
    sections = {one.__name__: one for one in (accuracy, variants, endurance)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("section", choices=sections, nargs="?", default="accuracy")
    mne.set_log_level("error")
    warnings.filterwarnings("ignore", "Channels .* are flat")
    sections[parser.parse_args().section]()
