"""
From calibration runs to live commands
======================================

Two cued runs calibrate a live decoder. It is saved, read again, and replayed over a
third run through the same code that would run on an amplifier's stream.
"""

import tempfile
from pathlib import Path

import mne

import mne_mibci as mi

*calibration, later = mne.datasets.eegbci.load_data(7, [4, 8, 12], update_path=False)
live = mi.LiveDecoder(false_commands=2)
live.fit(calibration, {"left": "T1", "right": "T2"}, rest="T0")
print(live.held_out_)

# %%
# We accepted two false commands in a minute of rest, and calibration set the threshold
# for that, also in a long rest. Above, each part of the runs was decoded by a
# classifier fitted on the other parts, so these scores are a forecast.
#
# The file holds all that tomorrow's session needs.

with tempfile.TemporaryDirectory() as folder:
    live.save(Path(folder, "subject7.h5"))
    live = mi.read_decoder(Path(folder, "subject7.h5"))

result = live.replay(later)
print(result)
result.plot()

# %%
# The decoder never sees the shaded trials; they only score it. Each triangle is a
# command. The grey ticks below are moments, mostly blinks, in which it would give none.
#
# A lower threshold would have found more trials, and given more commands at rest:

result.plot_trade_off()

# %%
# In your own loop, hand ``push`` the samples as they come, in chunks of any size. Here
# they come ten at a time, and C3 loses contact for a second.

raw = mne.io.read_raw(later, verbose=False).crop(0, 30)
samples = raw.get_data()
samples[raw.ch_names.index("C3.."), 1600:1760] = 0

reason = None
for start in range(0, raw.n_times, 10):
    for decision in live.push(samples[:, start : start + 10]):
        if decision.command:
            print(f"{decision.time:5.1f} s  {decision.command}")
        if decision.reason != reason and "flat" in str(decision.reason):
            print(f"{decision.time:5.1f} s  no commands ({decision.reason})")
        reason = decision.reason

# %%
# With an amplifier on LSL, ``for decision in live.stream("name")`` takes the place of
# both loops, and publishes the commands for other programs. See :doc:`/live`.
