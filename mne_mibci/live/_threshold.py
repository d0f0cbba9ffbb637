"""The threshold that keeps to a rate of false commands."""

from dataclasses import replace

import numpy as np
from scipy import stats

from ._evidence import INDEPENDENT, Rule, Trigger
from ._windows import STEP

_LAG = 4  # steps
_HYSTERESIS = 1.0  # standard deviations at rest
# Rests in calibration are short. A long one moves the reference, and the weak evidence
# of real EEG leaves the log odds about this many deviations too high.
_UNLEARNT = 0.3


def set_rule(
    log_odds: np.ndarray, resting: np.ndarray, classes: list[str], false_commands: float
) -> Rule:
    """Find the threshold that rest crosses ``false_commands`` times a minute.

    A minute of rest holds too few crossings to count, so their rate is that of a
    Gaussian process with the same mean, variance and speed (Rice 1945). Where the
    count clearly contradicts that, the count decides.
    """
    best, seconds = log_odds[:, :-1].max(axis=1), resting.sum() * STEP
    mean, deviation = float(best[resting].mean()), float(best[resting].std()) + 1e-12
    log_odds, mean = log_odds + _UNLEARNT * deviation, mean + _UNLEARNT * deviation
    # Wiggles quicker than this cannot fire twice, so they add no speed.
    both = resting[_LAG:] & resting[:-_LAG]
    changes = (best[_LAG:] - best[:-_LAG])[both]
    speed = np.sqrt(np.mean(changes**2)) / (_LAG * STEP) if both.any() else deviation
    at_mean = 60 * speed / (2 * np.pi * deviation)  # a minute
    distance = float(np.sqrt(2 * np.log(max(at_mean / false_commands, 1))))
    # The mean and deviation are estimates, and too low a one costs more than too high
    # a one saves. Their errors add to the variance.
    distance *= np.sqrt(1 + (1 + distance**2 / 2) * INDEPENDENT / seconds)
    # Below zero, rest would be the more probable.
    threshold = max(float(mean + distance * deviation), 0.0)
    rule = Rule(classes, threshold, _HYSTERESIS * deviation)

    plausible = stats.poisson.ppf(0.95, false_commands * seconds / 60)
    while True:
        trigger = Trigger(rule)
        fired = [
            trigger(odds if rests else None, True)
            for odds, rests in zip(log_odds, resting, strict=True)
        ]
        if len(fired) - fired.count(None) <= plausible:
            return rule
        rule = replace(rule, threshold=rule.threshold + deviation / 10)
