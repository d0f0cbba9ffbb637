"""
One montage for a group
=======================

Which electrodes should a headset have, and what will a new person score with it?
The recordings are PhysioNet's (Schalk et al. 2004).
"""

import mne_mibci as mi


def load(subject):
    """Give one person's trials: both fists against both feet."""
    return mi.datasets.load_eegbci(subject, [6, 10, 14])


# %%
# A montage that is chosen on everyone and then scored on everyone has seen its own test
# trials. `~mne_mibci.group_curve` scores each person on the montage that the *others*
# give. It holds one person in memory at a time; ``n_jobs`` spreads them over workers.

group = mi.group_curve(load, [1, 4, 5, 7, 9, 11, 13, 15])
print(group)
group.plot()

# %%
# The band is wide because people differ. Here the group's montage does not clearly beat
# the textbook one, which is worth knowing before a headset is built.

group.plot_selection()

# %%
# Paired statistics
# -----------------
# Each line is a person. The gaps between methods are small beside those between people,
# so compare within people.

group.plot_people()

# %%
# An interval that spans 0 does not show that two montages are equally good. It shows
# how large a loss these eight people leave possible.

print(group.differences().round(3).to_string())

# %%
# Whose signal is motor?
# ----------------------
# Those near chance have either no signal, or one from somewhere else.

table = group.scores.round(2)
table["origin"] = [mi.check_origin(load(subject)).verdict for subject in table.index]
print(table)

# %%
# For a BIDS data set, one command writes these results and a report for each person:
#
# .. code-block:: console
#
#    mne-mibci BIDS_ROOT --events hands=T1 feet=T2 --out study
