"""
CSP against principal components, and class subspaces
=====================================================

Principal components keep the directions of most variance. CSP keeps those whose
variance *differs* between two states (Zheng and Chen 2015).
"""

import matplotlib.pyplot as plt
import numpy as np
from mne.decoding import UnsupervisedSpatialFilter
from sklearn.decomposition import PCA

import mne_mibci as mi

epochs = mi.datasets.load_eegbci(7, [4, 8, 12], l_freq=8, h_freq=30)
train, test = epochs["run < 12"], epochs["run == 12"]
labels = np.where(test.events[:, 2] == test.event_id["left_hand"], "left", "right")

csp = mi.MulticlassCSP(1).fit(train)
pca = UnsupervisedSpatialFilter(PCA(2)).fit(train.get_data())
sources = {
    "Principal components": pca.transform(test.get_data()),
    "CSP components": csp.get_sources(test),
}
_, panels = plt.subplots(1, 2, figsize=(8, 3.5), layout="constrained")
for axes, (title, courses) in zip(panels, sources.items(), strict=True):
    power = np.log((1e6 * courses).var(axis=2))
    for label in ("left", "right"):
        axes.scatter(*power[labels == label].T, label=label)
    axes.set(title=title, xlabel="First, log µV²", ylabel="Second, log µV²")
    axes.legend()

# %%
# These trials are from a run that neither method saw. The two largest principal
# components mix the classes; the two CSP components part nearly all of them.
#
# Each class's own part, at the sensors
# -------------------------------------
# A recording is the sum of a part for each class and a common part.

parts = {name: csp.reconstruct(test, name) for name in [*csp.classes_, "common"]}
total = sum(part.get_data() for part in parts.values())
print("The parts add up:", np.allclose(total, test.get_data(), atol=1e-15))

# %%
# A class's own part is the activity that is *stronger* in that class. Imagining the
# left hand quiets the right hemisphere, so its own part is the rhythm that goes on
# over the left one.

power = (1e6 * parts["left_hand"].get_data()).var(axis=2)
mi.viz.plot_feature_topomaps(power, labels, test.info, label="Left hand's part (µV²)")
