"""Open one file with MNE's readers, and find its cues."""

import re
import warnings
from pathlib import Path

import mne
import numpy as np

# Readers call these channels EEG when the format has no types.
_TYPE_MARKS = {"eog": "eog", "emg": "emg", "ecg": "ecg", "ekg": "ecg"}
_STIM_NAMES = ("sti", "trig", "trg", "status", "marker", "event")


def _truncation_warning(path: Path) -> str:
    """Give the warning with which MNE reads what is left of a file cut short."""
    if path.suffix.lower() == ".vhdr":
        return "Omitted .* outside data range"
    if path.suffix.lower() in (".edf", ".bdf"):
        with path.open("rb") as file:
            # A recorder may leave the number of records at -1, for unknown.
            if file.read(238)[236:] != b"-1":
                return "Number of records from the header"
    return "Invalid tag with only"


def open_recording(path: Path) -> mne.io.BaseRaw | mne.BaseEpochs:
    """Load a whole file, with the channel types that its names imply."""
    try:
        is_epochs = ".fif" in path.suffixes and mne.what(path) == "epochs"
        read = mne.read_epochs if is_epochs else mne.io.read_raw
        # Taken as a stim channel, an EDF trigger of 1.9999 would be cut to 1.
        options = {"stim_channel": None} if path.suffix.lower() == ".edf" else {}
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*conform to MNE naming conventions")
            warnings.filterwarnings("error", _truncation_warning(path))
            recording = read(path, preload=True, verbose="warning", **options)
    except Exception as error:  # each format's reader fails in its own way
        cause = " ".join(str(error).split()) or type(error).__name__
        raise ValueError(f"cannot be read; is it truncated? ({cause})") from error
    types = {}
    for name, kind in zip(
        recording.ch_names, recording.get_channel_types(), strict=True
    ):
        marks = [new for mark, new in _TYPE_MARKS.items() if mark in name.lower()]
        marks += ["stim"] * name.lower().startswith(_STIM_NAMES)
        if kind == "eeg" and marks:
            types[name] = marks[0]
    recording.set_channel_types(types, on_unit_change="ignore", verbose="error")
    return recording


def _whole_codes(trigger: np.ndarray) -> np.ndarray:
    """Undo what storing a trigger as a signal does: rounding, and microvolts."""
    return np.rint(trigger if np.abs(trigger).max() > 0.5 else 1e6 * trigger)


def find_cues(recording: mne.io.BaseRaw | mne.BaseEpochs) -> dict[str, np.ndarray]:
    """Give the samples of each event, from event names, annotations and stim codes."""
    if isinstance(recording, mne.BaseEpochs):
        events, codes = recording.events, recording.event_id
    else:
        # By default MNE refuses a file whose annotations all start with BAD or EDGE.
        events, codes = mne.events_from_annotations(recording, None, regexp=None)
    found = {str(name): events[events[:, 2] == code, 0] for name, code in codes.items()}
    # BrainVision writes "Comment/T1" for T1, and "Stimulus/S  1" for code 1.
    for prefix in (r"^(Comment|Stimulus|Response)/", r"^Stimulus/S *"):
        found = {re.sub(prefix, "", name): found[name] for name in found} | found
    if isinstance(recording, mne.io.BaseRaw):
        stim = mne.pick_types(recording.info, stim=True)
        if not len(stim):
            return found
        recording.apply_function(_whole_codes, stim)
        # BioSemi keeps the amplifier's state above a trigger's 16 bits.
        events = mne.find_events(
            recording,
            consecutive=True,
            shortest_event=1,
            initial_event=True,
            mask=0xFFFF,
        )
    codes = np.unique(events[:, 2])
    return {str(code): events[events[:, 2] == code, 0] for code in codes} | found
