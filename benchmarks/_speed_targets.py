"""Ours against the fastest peer, with a check that the outputs agree."""

import mne
import numpy as np
import pyemd_rs
import pywt
from _speed_work import (
    KERNELS,
    SFREQ,
    as_epochs,
    ceemdan_kernel,
    in_volts,
    seconds,
    trials,
)
from PyEMD import EMD
from pyriemann.channelselection import ElectrodeSelection
from pyriemann.estimation import Covariances
from pyriemann.spatialfilters import CSP
from pyriemann.tangentspace import TangentSpace
from scipy import signal, stats
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import mne_mibci as mi


def row(work, peer, ours, theirs, target=None, agree=None):
    times = {"ours, ms": 1e3 * ours, "peer, ms": 1e3 * theirs}
    return dict(
        work=work, peer=peer, **times, ratio=theirs / ours, target=target, agree=agree
    )


def targets():
    """288 trials × 22 channels × 750 samples, through the transformer on Epochs."""
    data, y = trials()
    for name, kernel in KERNELS.items():
        few = "CEEMDAN" in name
        ours, theirs, agree = kernel.compare(
            data[::24] if few else data, 12 if few else 200
        )
        yield row(name, kernel.peer_name, ours, theirs, kernel.target, agree)
    yield emd_signal(data[::30])
    yield fusion_chain(data, y)
    yield from spatial(*trials(n_channels=64))
    yield decoding(data, y)


def emd_signal(data):
    signals = data.reshape(-1, data.shape[-1])

    def peer():
        sifter, found = EMD(), []
        for x in signals:
            sifter.emd(1e6 * x, max_imf=5)
            found.append(in_volts(sifter.get_imfs_and_residue()[0]))
        return found

    ours = mi.signal.emd(signals)[0]
    agree = np.mean(np.abs(ours - peer()).max(axis=(1, 2)) < 1e-12)
    times = [
        seconds(call) / len(signals) for call in (lambda: mi.signal.emd(signals), peer)
    ]
    return row("EMD, 5 IMFs", "EMD-signal", *times, agree=agree)


def peer_fusion(x, check=False):
    """Give F2 to F4 of one signal, by the fastest peer of each step."""
    tree = pywt.WaveletPacket(x, "db4", maxlevel=4)
    for place, node in enumerate(tree.get_level(4, "freq")):
        node.data = node.data * (1 <= place <= 3)
    x = tree.reconstruct()[: len(x)]
    imfs = pyemd_rs.emd(1e6 * x, max_imf=3)[0]
    analytic = signal.hilbert(imfs)
    hertz = np.gradient(np.unwrap(np.angle(analytic)), axis=1) * SFREQ / (2 * np.pi)
    spectrum = np.histogram(hertz, np.arange(126), weights=np.abs(analytic))[0]
    kernels = [
        KERNELS[f"{kind} entropy"] for kind in ("Approximate", "Fuzzy", "Sample")
    ]
    entropies = [
        (one.oracle if check and one.oracle else one.peer)(x) for one in kernels
    ]
    return [np.log(np.sum(imfs.sum(axis=0) ** 2)), stats.entropy(spectrum), *entropies]


def fusion_chain(data, y):
    chain = mi.make_fusion_pipeline("svm")[:2].set_params(fusion__verbose=False)
    epochs, few = as_epochs(data), data[::36]
    ours = seconds(lambda: chain.fit_transform(epochs, y)) / (len(data) * data.shape[1])
    theirs = seconds(lambda: np.apply_along_axis(peer_fusion, 2, few))
    expected = stats.zscore(np.apply_along_axis(peer_fusion, 2, few, True)).swapaxes(
        1, 2
    )
    errors = np.abs(
        chain.fit_transform(as_epochs(few), y[: len(few)])[:, 1:] - expected
    )
    agree = np.mean(errors.max(axis=1) < 1e-4)  # in standard deviations
    return row(
        "Wavelet filter and fusion",
        "chained",
        ours,
        theirs / few[..., 0].size,
        25,
        agree,
    )


def spatial(data, y):
    epochs, size = as_epochs(data), "{} × {} × {}".format(*data.shape)
    ours = seconds(lambda: mi.MulticlassCSP().fit(epochs, y))
    peer = make_pipeline(Covariances(), CSP(6))
    theirs = seconds(lambda: peer.fit(data, y))
    # The peer gives the same filters once each trial is scaled as we scale it.
    peer.fit(data / np.sqrt(data.var(axis=2).sum(axis=1))[:, None, None], y)
    mine, other = mi.MulticlassCSP(None).fit(data, y).filters_[0], peer[-1].filters_
    cosines = np.abs(other @ mine.T) / np.outer(
        *(np.linalg.norm(w, axis=1) for w in (other, mine))
    )
    agree = np.mean(cosines.max(axis=1) > 1 - 1e-6)
    yield row(f"CSP fit, {size}", "pyriemann", ours, theirs, 2, agree)
    # Unwrapping costs a fixed time, so also give both sides the same input.
    on_array = seconds(lambda: mi.MulticlassCSP().fit(data, y))
    yield row(f"CSP fit, {size}, both on an array", "pyriemann", on_array, theirs)
    theirs = seconds(lambda: peer.fit(epochs.get_data("eeg"), y))
    yield row(f"CSP fit, {size}, both on Epochs", "pyriemann", ours, theirs)
    theirs = seconds(lambda: mne.decoding.CSP(6).fit(data, y))
    yield row(f"CSP fit, {size}", "MNE", ours, theirs)

    # From here on the methods differ, so there is no output to compare.
    count = min(8, data.shape[1] - 1)
    peer = make_pipeline(Covariances("oas"), ElectrodeSelection(count))
    ours = seconds(lambda: mi.CSPChannelSelector(count).fit(epochs, y))
    yield row(
        f"Choosing {count}, {size}",
        "pyriemann",
        ours,
        seconds(lambda: peer.fit(data, y)),
        20,
    )
    yield decoding(data, y)


def decoding(data, y):
    peer = make_pipeline(Covariances("oas"), TangentSpace(), LogisticRegression())
    fitted = [one.fit(data, y) for one in (mi.MIDecoder(sfreq=SFREQ), peer)]
    times = [seconds(lambda one=one: one.predict(data[:1])) for one in fitted]
    return row(
        f"MIDecoder, 1 trial of {data.shape[1]} channels", "pyriemann", *times, 2
    )


def sizes():
    """Small and large inputs; no size may be slower than its peer."""
    shapes = [
        (1, 3, 750),
        (1, 22, 750),
        (2880, 22, 750),
        (28, 128, 750),
        (96, 22, 160),
        (8, 3, 2500),
        (2, 3, 10_000),
    ]
    cases = [(shape, True) for shape in shapes] + [
        ((48, 22, 750), False),
        ((2, 3, 10_000), False),
    ]
    for shape, filtered in cases:
        data = trials(*shape, filtered)[0]
        words = "{} × {} × {}".format(*shape) + ", unfiltered" * (not filtered)
        for name, kernel in KERNELS.items():
            ensemble = "CEEMDAN" in name
            if ensemble and (shape[0] > 96 or shape[2] > 750):
                continue  # minutes of the same work
            if ensemble and shape[2] < 500:
                # Later IMFs run out of extrema, which the two handle differently.
                name, kernel = f"{name}, 3 IMFs", ceemdan_kernel(3)
            n_signals = 2 if ensemble or shape[2] > 750 else 30
            ours, theirs, agree = kernel.compare(
                data[:1] if ensemble else data, n_signals, 0.2
            )
            label = words.replace(str(shape[0]), "1", 1) if ensemble else words
            yield row(f"{name}, {label}", kernel.peer_name, ours, theirs, 1, agree)
    for shape in [(30, 3, 160), (45, 64, 480), (288, 22, 750), (90, 128, 750)]:
        yield from (one | dict(target=1) for one in spatial(*trials(*shape)))
