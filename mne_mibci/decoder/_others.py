"""Other people's recordings, read as the decoder's own."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._base._checks import encode_classes
from .._base._copies import copied_sequences
from .._base._epochs import Layout, read_again
from .._base._overlap import coherent_samples
from .._base._trials import Trials
from ._effects import Effect
from ._reading import session_codes
from ._recognition import subject_label
from ._setting import Setting

_CHANCE_LINKS = 2  # pairs of trials that may seem alike with no copy among them


def read_others(
    others: Sequence[Any],
    setting: Setting,
    layout: Layout,
    own: Trials,
    own_classes: np.ndarray,
) -> list[Effect]:
    """Summarise each recording, and refuse one of the person being decoded."""
    effects = []
    for number, other in enumerate(others):
        X, y = other if isinstance(other, tuple) else (other, None)
        trials = read_again(X, layout)
        subject = subject_label(trials)
        same_label = subject is not None and subject == subject_label(own)
        if same_label or _share_trials(own.data, trials.data):
            raise ValueError(
                f"others[{number}] is of the person being decoded: it has the same "
                f"{'subject' if same_label else 'trials'}. Their scores would not be "
                "held out, so take it out of others."
            )
        labels = trials.labels_like(own_classes) if y is None else y
        classes, codes = encode_classes(labels, len(trials))
        reading = setting.read(
            setting.spectra(trials.data), codes, session_codes(trials)
        )
        effects.append(
            Effect.of(reading, classes, f"others[{number}]", layout.ch_names)
        )
    return effects


def _share_trials(first: np.ndarray, second: np.ndarray) -> bool:
    n_times = min(first.shape[-1], second.shape[-1])
    both = np.concatenate([first[..., :n_times], second[..., :n_times]])
    is_second, rows = np.arange(len(both)) >= len(first), np.arange(len(both))
    links = coherent_samples(both) + copied_sequences(both, 0 * rows, is_second, rows)
    return sum(is_second[a] != is_second[b] for a, b, _ in links) > _CHANCE_LINKS
