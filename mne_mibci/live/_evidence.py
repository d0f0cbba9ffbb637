"""From the features of windows to probabilities, and from those to commands."""

from dataclasses import dataclass

import numpy as np

from ._windows import STEP, Window

SMOOTHING = 0.5  # the weight of the newest score

# Seconds.
_LONGEST_HOLD = 120.0  # beyond it, a held command is taken for drift
_REFRACTORY = 1.5
INDEPENDENT = 2.0  # between scores that count as separate evidence
# How long each regime is expected to last, and to be waited for.
_ACTIVE, _IDLE, _HOLD, _UNTIL_HOLD = 200.0, 600.0, 20.0, 3000.0


@dataclass(frozen=True)
class Classifier:
    """A linear model of the log probabilities. Rest is the last state."""

    coef: np.ndarray  # (states, features)
    intercept: np.ndarray  # (states,)
    shares: np.ndarray  # (states,) of the time in calibration
    shifts: np.ndarray  # (states, states): each state's mean score less the overall one


@dataclass(frozen=True)
class Rule:
    """When a class fires, in log odds against rest."""

    classes: list[str]
    threshold: float
    hysteresis: float


class Accumulator:
    """Pool scores over time, and restore what re-centring took from them.

    The reference follows whatever lasts, a long rest or a held command too. The
    scores lose that state's mean at the reference's rate, so it is added back at the
    same rate. A hidden Markov model tells which regime lasts: one state alone, or
    all in turn as in calibration. Where the evidence is weak it tends to rest.
    """

    def __init__(self, classifier: Classifier) -> None:
        self._model = classifier
        n_states = len(classifier.intercept)
        self._scores: np.ndarray | None = None
        self._absorbed = np.zeros(n_states)
        # A class that leads from the start is an offset, not a command.
        self._held = np.full(n_states, _LONGEST_HOLD)

        self._mixtures = np.vstack([np.eye(n_states), classifier.shares])
        self._regimes = np.eye(n_states + 1)[-1]
        rates = np.zeros((n_states + 1, n_states + 1))  # classes, idle, active
        rates[:-2, -1], rates[-2:, :-2] = 1 / _HOLD, 1 / _UNTIL_HOLD
        rates[-2, -1], rates[-1, -2] = 1 / _IDLE, 1 / _ACTIVE
        self._transitions = STEP * rates + np.diag(1 - STEP * rates.sum(axis=1))

    def __call__(self, window: Window) -> np.ndarray | None:
        """Give the log odds of each state against rest; None if there is no signal."""
        if not window.valid:
            self._scores = None
        elif window.features is not None:
            scores = self._model.coef @ window.features + self._model.intercept
            scores += self._absorbed
            if self._scores is None:
                self._scores = scores
            self._scores += SMOOTHING * (scores - self._scores)
            self._restore(self._scores, window.rate)
        return None if self._scores is None else self._scores - self._scores[-1]

    def _restore(self, scores: np.ndarray, rate: float) -> None:
        self._held = (self._held + STEP) * (scores > scores[-1])
        likelihoods = np.exp(np.maximum(scores - scores.max(), -50))
        evidence = (self._mixtures @ likelihoods) ** (STEP / INDEPENDENT)
        self._regimes = self._regimes @ self._transitions * evidence
        self._regimes[:-1] *= self._held < _LONGEST_HOLD
        self._regimes /= self._regimes.sum()
        lasting = self._regimes[:-1] @ self._model.shifts
        self._absorbed += rate * (lasting - self._absorbed)


class Trigger:
    """Fire a class once when its log odds pass the threshold.

    It can fire again only after they have fallen by the hysteresis below it.
    """

    def __init__(self, rule: Rule) -> None:
        self._rule, self._release = rule, rule.threshold - rule.hysteresis
        self._armed = [False] * len(rule.classes)
        self._wait = 0.0

    def __call__(self, log_odds: np.ndarray | None, allowed: bool) -> str | None:
        """Give the class that fires at this step, if one does."""
        self._wait -= STEP
        if log_odds is None:
            return None
        odds = log_odds[:-1].tolist()
        self._armed = [
            armed or one < self._release
            for armed, one in zip(self._armed, odds, strict=True)
        ]
        best = odds.index(max(odds))
        ready = allowed and self._armed[best] and self._wait <= 0
        if not ready or odds[best] <= self._rule.threshold:
            return None
        self._armed[best], self._wait = False, _REFRACTORY
        return self._rule.classes[best]
