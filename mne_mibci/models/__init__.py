"""Neural networks as braindecode models, and a classifier that trains them."""

import warnings

try:
    with warnings.catch_warnings():
        # braindecode loads a montage by its old name as it is imported.
        warnings.filterwarnings("ignore", "Montage name", FutureWarning)
        import braindecode  # noqa: F401
except ModuleNotFoundError as error:
    raise ImportError(
        f"mne_mibci.models needs braindecode and PyTorch, but {error.name!r} is "
        'missing. In a clone of mne-mibci, run: pip install ".[models]"'
    ) from None

from ._classifier import NetClassifier
from ._fusion_cnn import FusionCNN
from ._ghostdsnet import GhostDSNet

__all__ = ["FusionCNN", "GhostDSNet", "NetClassifier"]
