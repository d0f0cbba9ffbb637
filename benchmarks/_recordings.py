"""The real recordings that the benchmarks use.

``MNE_DATASETS_EEGBCI_PATH`` names MNE's PhysioNet folder. The Graz rows need
``graz_train-epo.fif`` in it: the training half of BCI Competition II set III.
"""

import os
from pathlib import Path

import mne

from mne_mibci.datasets import load_eegbci

SUBJECTS = (1, 4, 5, 7, 9, 11, 13, 15)
TASKS = {"left/right": (4, 8, 12), "fists/feet": (6, 10, 14)}

physionet = load_eegbci


def graz(l_freq=4.0, h_freq=40.0):
    folder = Path(os.environ["MNE_DATASETS_EEGBCI_PATH"])
    epochs = mne.read_epochs(folder / "graz_train-epo.fif", verbose="error")
    return epochs.filter(l_freq, h_freq, verbose="error")
