from importlib.util import find_spec

import pytest

if find_spec("braindecode"):
    import torch

    # First, so that no test meets the warning of braindecode's own import.
    import mne_mibci.models  # noqa: F401

    torch.set_num_threads(1)


@pytest.fixture
def make_classifier():
    """A seeded classifier that trains for a moment only."""
    from mne_mibci.models import GhostDSNet, NetClassifier

    def make(module=GhostDSNet, **options):
        quick = dict(sfreq=128, n_passes=2, random_state=0, verbose=False, device="cpu")
        return NetClassifier(module, **quick | options)

    return make
