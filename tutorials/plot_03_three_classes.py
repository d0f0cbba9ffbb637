"""
Three classes with the CSP tree
===============================

Zhou et al. (2015) tell hands from feet first, and then left from right. Each of the
two contrasts has its own filters and its own best electrodes.
"""

from sklearn.pipeline import make_pipeline

import mne_mibci as mi

epochs = mi.datasets.load_eegbci(7, [4, 6, 8, 10, 12, 14], l_freq=8, h_freq=30)
epochs = epochs["left_hand", "right_hand", "feet"]
tree = (("left_hand", "right_hand"), "feet")

selector = mi.CSPChannelSelector(20, contrasts=tree).fit(epochs)
selector.plot_scores()

# %%
# The contrasts favour different electrodes, and take turns to add their best one.
# Scores come from *filters*, which also weigh electrodes that only cancel noise.
# *Patterns* show where the activity is: in the lower row, the first and third lie over
# opposite hand areas, and the other two over visual cortex.

mi.MulticlassCSP(2, contrasts=tree).fit(epochs).plot_patterns()

# %%
# The paper's classifier just goes to the side with more variance. In these recordings
# feet and single hands come from different runs, so each fold leaves out one run of
# each kind: a ``repetition``. Slow differences between runs can still help the upper
# contrast.

walk = mi.CSPVarianceClassifier(tree)
pipelines = {
    "Tree, 64 electrodes": walk,
    "Tree, 20 chosen": make_pipeline(selector, walk),
    "Tree, 20 by correlation": make_pipeline(mi.CorrelationChannelSelector(20), walk),
    "LDA, 20 chosen": mi.make_selection_pipeline(20, contrasts=tree),
}
result = mi.evaluate(pipelines, epochs, groups="repetition")
print(result)
result.plot_confusion()

# %%
# Right answers lie on the diagonals. With so few trials, look at the intervals before
# calling one pipeline better: any that spans zero is a draw.

print(result.differences().round(2).to_string())
