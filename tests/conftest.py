import os
from pathlib import Path

import matplotlib
import matplotlib.pyplot as plt
import mne
import numpy as np
import pytest
from hypothesis import settings

from mne_mibci.datasets import load_eegbci, simulate_epochs

matplotlib.use("agg")
mne.set_log_level("warning")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.fixture(scope="session")
def recordings():
    """The folder of real recordings. No test downloads anything."""
    folder = Path(os.environ.get("MNE_DATASETS_EEGBCI_PATH", ""))
    run = "MNE-eegbci-data/files/eegmmidb/1.0.0/S{0:03}/S{0:03}R{1:02}.edf"
    runs = [run.format(s, r) for s in (1, 7) for r in (4, 6, 8, 10, 12, 14)]
    if not all((folder / name).exists() for name in runs):
        pytest.skip("needs PhysioNet subjects 1 and 7 under MNE_DATASETS_EEGBCI_PATH")
    return folder


@pytest.fixture(scope="session")
def _real(recordings):
    return load_eegbci(7, (6, 10, 14), l_freq=8, h_freq=30, path=recordings)


@pytest.fixture
def real(_real):
    """Subject 7 imagining fists or feet, 8-30 Hz."""
    return _real.copy()


@pytest.fixture(scope="session")
def _simulated():
    names = ["FC3", "FCz", "FC4", "C3", "Cz", "C4", "CP3", "CP4"]
    return simulate_epochs(36, ch_names=names, sfreq=128, duration=1.5, difficulty=0.2)


@pytest.fixture
def epochs(_simulated):
    """A small, easy, simulated two-class recording."""
    return _simulated.copy()


@pytest.fixture
def y(_simulated):
    return np.array(["left_hand", "right_hand"])[_simulated.events[:, 2] - 1]
