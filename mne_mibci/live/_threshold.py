"""The threshold that keeps to a rate of false commands."""

from dataclasses import replace

import numpy as np
from scipy import stats

from ._evidence import INDEPENDENT, Rule, Trigger
from ._windows import STEP

_LAG = 4  # steps
_HYSTERESIS = 1.0  # standard deviations at rest


def set_rule(
    log_odds: np.ndarray,
    resting: np.ndarray,
    classes: list[str],
    false_commands: float,
    lost: float = 0.0,
) -> Rule:
    """Find the threshold that rest crosses ``false_commands`` times a minute.

    A minute of rest holds too few crossings to count, so their rate is that of a
    Gaussian process with the same mean, variance and speed (Rice 1945). Where the
    count clearly contradicts that, the count decides.

    ``lost`` is how far re-centring would raise the log odds in a long rest, if nothing
    restored them. Rests in calibration are too short to show it.
    """
    best, seconds = log_odds[:, :-1].max(axis=1), resting.sum() * STEP
    mean, deviation = float(best[resting].mean()), float(best[resting].std()) + 1e-12
    # The evidence of real EEG is weak, and restores about half of it.
    log_odds, mean = log_odds + max(lost, 0) / 2, mean + max(lost, 0) / 2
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
